// Tests that no action on a draft loses work.

import { expect, test } from "vitest";
import { createProgram } from "../../web/test/support/examples";
import { openPlayground } from "./support/playground";

const SOURCE = createProgram('goal one() -> Int { intent "The first." implementation value 1 }');

async function listDraftNames(app) {
  await app.page.getByRole("button", { name: "Programs" }).click();
  const names = await app.page.getByRole("menuitem", { name: /\.nx$/ }).allTextContents();
  await app.pressKeys("Escape");
  return names;
}

async function renameDraft(app, name) {
  await app.selectMenuItem("Programs", "Rename");
  await app.getByLabel("Name").fill(name);
  await app.pressKeys("Enter");
}

async function typeAtEnd(app, text) {
  await app.editor.click();
  await app.pressKeys("ControlOrMeta+End");
  await app.page.keyboard.type(text);
}

test("programs with equal text remain separate", async () => {
  const app = await openPlayground();
  for (const name of ["a.nx", "b.nx", "c.nx"]) {
    await app.selectMenuItem("Programs", "New program");
    await renameDraft(app, name);
  }
  for (const name of ["d.nx", "e.nx"]) {
    await app.openFile(name, SOURCE);
    await app.getButton(`Programs: ${name}`).waitFor();
  }
  await app.page.reload();
  expect(await listDraftNames(app)).toEqual(["a.nx", "b.nx", "c.nx", "d.nx", "e.nx"]);
});

test("a draft that version 3.1.0 stored under its name opens with its cases", async () => {
  const app = await openPlayground();
  const cases = [{ input: "{}", outcome: "returns", expected: "1" }];
  const draft = { version: 1, name: "old.nx", source: SOURCE, checks: [{ name: "c", cases }] };
  await app.page.evaluate((text) => {
    localStorage.setItem("nexa.draft.old.nx", text);
    localStorage.setItem("nexa.current", "old.nx");
  }, JSON.stringify(draft));
  await app.page.reload();
  await expect.poll(() => app.getSource()).toBe(SOURCE);
  await app.selectTab("Cases");
  expect(await app.getByLabel("Result of case 1").inputValue()).toBe("1");
});

test("undo keeps another tab's edit, and a rename and a deletion reach that tab", async () => {
  const first = await openPlayground();
  await first.openFile("a.nx", SOURCE);
  await first.getButton("Programs: a.nx").waitFor();
  const second = await first.openSecondTab();
  await typeAtEnd(first, "// from first");
  await second.expectText(second.editor, "// from first");
  await second.editor.click();
  await second.pressKeys("ControlOrMeta+Home");
  await second.page.keyboard.type("// from second\n");
  await first.expectText(first.editor, "// from second");
  await first.pressKeys(...Array(20).fill("ControlOrMeta+z"));
  await expect.poll(() => second.getSource()).toBe(`// from second\n${SOURCE}`);

  await renameDraft(first, "b.nx");
  await second.getButton("Programs: b.nx").waitFor();
  await typeAtEnd(second, "// renamed");
  await first.expectText(first.editor, "// renamed");
  expect(await listDraftNames(first)).toEqual(["b.nx"]);

  await first.selectMenuItem("Programs", "Delete");
  await second.expectText(second.page.locator(".toast"), "Deleted b.nx");
  await typeAtEnd(second, "// another program");
  expect(await listDraftNames(second)).toEqual(["slug.nx"]);
});

test("a program that storage rejects is kept when another tab saves", async () => {
  const first = await openPlayground();
  await first.openFile("small.nx", SOURCE);
  await first.getButton("Programs: small.nx").waitFor();
  const second = await first.openSecondTab();
  await first.page.evaluate(() => localStorage.setItem("filler", "x".repeat(5_000_000)));
  await first.openFile("large.nx", `${"// padding\n".repeat(50_000)}${SOURCE}`);
  await first.expectText(first.page.getByRole("contentinfo"), "Not saved");
  await first.selectMenuItem("Programs", "small.nx");
  await typeAtEnd(second, "// saved");
  await first.expectText(first.editor, "// saved");
  expect(await listDraftNames(first)).toEqual(["large.nx", "small.nx"]);
});

test("a double-click on Delete removes one case, and Undo restores it", async () => {
  const app = await openPlayground();
  const listResults = () =>
    app.page.getByLabel("Result of").evaluateAll((fields) => fields.map(({ value }) => value));
  await app.selectTab("Cases");
  const results = await listResults();
  await app.getButton("Delete case 1").dblclick();
  await expect.poll(listResults).toEqual(results.slice(1));
  await app.getButton("Undo").click();
  await expect.poll(listResults).toEqual(results);
});

test("the undo history survives a switch of program", async () => {
  const app = await openPlayground();
  const original = await app.getSource();
  await app.pasteSource(SOURCE);
  await app.selectMenuItem("Programs", "New program");
  await app.selectMenuItem("Programs", "slug.nx");
  await app.editor.press("ControlOrMeta+z");
  expect(await app.getSource()).toBe(original);
});
