// The playground as a static site, with no sidecar.

import { expect, test } from "vitest";
import { createProgram } from "../../web/test/support/examples";
import { encodeDraft } from "../src/drafts/share";
import { getStaticUrl, openPlayground } from "./support/playground";

const TWO_GOALS = createProgram(
  'goal one() -> Int { intent "The first." implementation value 1 }\n' +
    'goal two() -> Int { intent "The second." depends [one] implementation value 2 }',
);

const findLastReference = (app) => app.editor.getByText("one", { exact: true }).last();

test("every example opens without errors and renders its graph", async () => {
  const app = await openPlayground();
  await app.expectText(app.panel, "1 open obligation");
  await app.getButton("Examples").click();
  await app.saveScreenshots("menu");
  const count = await app.page.getByRole("menuitem").count();
  await app.pressKeys("Escape");
  expect(count).toBeGreaterThan(5);
  for (let index = 0; index < count; index += 1) {
    await app.pressKeys("Enter", ...Array(index).fill("ArrowDown"), "Enter");
    await app.panel.locator(".graph-node, .flow-step").first().waitFor();
    expect(await app.getByLabel("Problem count").textContent()).not.toContain("error");
    await app.saveScreenshots(`example-${index}`);
  }
});

test("an error is marked, the last valid graph remains, and a shortcut applies the fix", async () => {
  const app = await openPlayground();
  await app.pasteSource(TWO_GOALS);
  await app.expectText(app.getByLabel("Goal graph"), "two");
  await app.pasteSource(TWO_GOALS.replace("[one]", "[onee]"));
  await app.expectText(app.getByLabel("Problems"), "unknown_dependency");
  await app.expectText(app.getByLabel("Goal graph"), "two");
  await app.pressKeys("F8");
  await app.saveScreenshots("error");
  await app.pressKeys("ControlOrMeta+.");
  expect(await app.getSource()).toBe(TWO_GOALS);
  await app.selectTab("Plan");
  await app.expectText(app.panel, '"plan_version": 1');
  await app.saveScreenshots("plan");
});

test("the editor supports hover, go to definition, rename, completion and formatting", async () => {
  const app = await openPlayground();
  await app.pasteSource(TWO_GOALS);
  await findLastReference(app).hover();
  await app.expectText(app.page.getByRole("tooltip"), "The first.");
  await findLastReference(app).click({ modifiers: ["ControlOrMeta"] });
  await app.expectText(app.page.getByRole("contentinfo"), "Line 3, column 9");

  await app.pressKeys("F2");
  await app.page.getByLabel("Rename to").fill("first");
  await app.pressKeys("Enter");
  await expect.poll(() => app.getSource()).toBe(TWO_GOALS.replaceAll("one", "first"));

  await app.pressKeys("End", "ArrowLeft");
  await app.page.keyboard.type("capab");
  await app.page.getByRole("option", { name: "capabilities" }).waitFor();
  // The completion list ignores key presses during its `interactionDelay`.
  await app.page.waitForTimeout(200);
  await app.pressKeys("Tab", "Shift+Alt+F");
  await expect.poll(() => app.getSource()).toMatch(/\n {8}capabilities \[.*\]\n/);
});

test("a draft and its cases persist across a reload, a draft switch and an undone delete", async () => {
  const app = await openPlayground();
  await app.selectTab("Cases");
  await app.getByLabel("Result of case 1").fill("unquoted");
  await app.expectText(app.panel, "double quotes");
  await app.saveScreenshots("cases");
  await app.pasteSource(TWO_GOALS);
  await app.page.reload();
  await expect.poll(() => app.getSource()).toBe(TWO_GOALS);

  await app.selectMenuItem("Examples", "A function");
  await app.expectText(app.editor, "goal slug");
  await app.selectMenuItem("Programs: slug-2.nx", "slug.nx");
  await app.selectMenuItem("Programs", "Delete");
  await app.getButton("Undo").click();
  await expect.poll(() => app.getSource()).toBe(TWO_GOALS);
  await app.selectTab("Cases");
  expect(await app.getByLabel("Result of case 1").inputValue()).toBe("unquoted");
});

test("an invalid case shows the checker's error, and the source is still checked", async () => {
  const app = await openPlayground();
  await app.selectTab("Cases");
  await app.getByLabel("Result of case 1").fill("1e999");
  await app.expectText(app.getByLabel("case 1"), "number");
  expect(await app.getByLabel("case 1").textContent()).not.toMatch(/cases\[|column/);
  await app.pasteSource(createProgram("goal"));
  await app.expectText(app.getByLabel("Problems"), "syntax_error");
});

test("Escape then Tab leaves the editor without indenting a selection", async () => {
  const app = await openPlayground();
  await app.pasteSource(TWO_GOALS);
  await app.pressKeys("ControlOrMeta+a", "Escape", "Tab");
  expect(await app.getSource()).toBe(TWO_GOALS);
  expect(await app.editor.evaluate((editor) => editor === document.activeElement)).toBe(false);
});

test("Tab in a snippet accepts the open completion", async () => {
  const app = await openPlayground();
  const acceptCompletion = async (prefix, name) => {
    await app.page.keyboard.type(prefix);
    await app.page.getByRole("option", { name, selected: true }).waitFor();
    // The completion list ignores key presses during its `interactionDelay`.
    await app.page.waitForTimeout(200);
    await app.pressKeys("Tab");
  };
  await app.pasteSource(createProgram(""));
  await app.pressKeys("ArrowUp", "ArrowUp");
  await acceptCompletion("goa", "goal");
  await app.pressKeys("Tab", "Tab");
  await acceptCompletion("Boo", "Bool");
  expect(await app.getSource()).toContain("-> Bool");
});

test("the share link is shown when the clipboard is denied", async () => {
  const app = await openPlayground();
  await app.page.evaluate(() => {
    navigator.clipboard.writeText = () => Promise.reject(new DOMException("", "NotAllowedError"));
  });
  await app.getButton("Copy a link to this program").click();
  const link = await app.getByLabel("Link").inputValue();
  await app.saveScreenshots("share");
  await (await openPlayground(link)).getButton("Programs: slug.nx").waitFor();
});

test("a file with a byte order mark and CRLF is normalized, and can be included", async () => {
  const app = await openPlayground();
  await app.openFile("équipe.nx", '\ufeff// é\r\nagent Helper { prompt: "Help." }\r\n');
  await expect.poll(() => app.getSource()).toBe('// é\nagent Helper { prompt: "Help." }\n');
  await app.openFile("main.nx", 'include "équipe.nx";\nflow main { Helper.run("hi"); }');
  await app.expectText(app.getByLabel("Flow main"), "Helper");
  await app.editor.getByText("Helper").click({ modifiers: ["ControlOrMeta"] });
  await app.expectText(app.editor, "Help.");
  await app.openFile("latin.nx", Buffer.from([0xe9]));
  await app.expectText(app.page.locator(".toast"), "latin.nx is not UTF-8");
});

test("a corrupted share link shows an error and leaves the playground usable", async () => {
  const app = await openPlayground(`${getStaticUrl()}#program=eJyr`);
  await app.expectText(app.page.locator(".toast"), "truncated or corrupted");
  await app.expectText(app.editor, "goal slug");
});

test("pasted or opened text over 4 MiB is rejected, and the source is unchanged", async () => {
  const app = await openPlayground();
  const [before, oversizedSource] = [await app.getSource(), "// padding\n".repeat(500_000)];
  await app.pasteSource(oversizedSource);
  await app.expectText(app.page.locator(".toast"), "at most 4 MiB");
  await app.openFile("huge.nx", oversizedSource);
  await app.expectText(app.page.locator(".toast"), "huge.nx exceeds the size limit of 4 MiB");
  expect(await app.getSource()).toBe(before);
});

test("a share link with a 1 MiB name and 2,000 cases opens truncated and paginated", async () => {
  const cases = Array(2000).fill({ input: "{}", outcome: "returns", expected: "1" });
  const name = `${"a".repeat(1 << 20)}.nx`;
  const link = await encodeDraft({ name, source: TWO_GOALS, checks: [{ name: "c", cases }] });
  const app = await openPlayground(`${getStaticUrl()}#program=${link}`);
  await app.getButton(`Programs: ${name.slice(-200)}`).waitFor();
  await app.selectTab("Cases");
  await app.getButton("Show more (1,950 left)").click();
  await app.getByLabel("Input of case 200").waitFor();
});

test("an error is listed ahead of any number of warnings", async () => {
  const app = await openPlayground();
  const unverified = Array.from({ length: 60 }, (_, i) => `goal g${i}() -> Int { intent "x" }`);
  await app.pasteSource(
    createProgram(`${unverified.join("\n")}\ngoal last() -> Itn { intent "x" }`),
  );
  await app.expectText(app.getByLabel("Problems").locator("li").first(), "unknown_type");
});

test("a graph of 3,000 goals renders only the 60 nearest to the selection", async () => {
  const app = await openPlayground();
  const createGoal = (i) =>
    `goal g${i}() -> Int { intent "x" depends [${i ? `g${i - 1}` : ""}] implementation value 1 }`;
  await app.pasteSource(
    createProgram(Array.from({ length: 3000 }, (_, i) => createGoal(i)).join("\n")),
  );
  await app.expectText(app.panel, "The 60 of 3000");
  await app.getByLabel("Selection").selectOption("g2999");
  await app.expectText(app.getByLabel("Goal graph"), "g2998");
});

test("a narrow viewport shows one pane at a time without horizontal overflow", async () => {
  const app = await openPlayground(getStaticUrl(), {
    viewport: { width: 340, height: 640 },
    colorScheme: "dark",
  });
  for (const tab of ["Goals", "Cases", "Plan", "Source"]) {
    await app.selectTab(tab);
    expect(await app.editor.isVisible()).toBe(tab === "Source");
    expect(await app.page.evaluate(() => document.documentElement.scrollWidth)).toBe(340);
  }
  await app.getButton("Use the light theme").click();
  await app.page.reload();
  await app.getButton("Use the dark theme").waitFor();
});

test("the code of a TypeScript program is highlighted as TypeScript", async () => {
  const app = await openPlayground();
  await app.selectMenuItem("Examples", "TypeScript");
  await app.expectText(app.editor, "format_duration");
  expect(await app.editor.locator(".tok-keyword").allTextContents()).toEqual(
    expect.arrayContaining(["target", "export", "function", "const", "throw"]),
  );
});
