// Tests that a signed-in page opens, saves and builds the sidecar's project.

import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createProgram } from "../../web/test/support/examples";
import { createImplementationReply, startScriptedModel } from "../../web/test/support/model";
import { Project } from "../../web/test/support/project";
import { openPlayground, signIn } from "./support/playground";

const SOURCE = createProgram(`goal double(n: Int) -> Int {
  intent "Twice n."
  capabilities [sandbox.exec]
  ensure checks.double
}`);
const CASES = '{"input":{"n":9007199254740993},"expected":18014398509481986,"note":"exact"}\n';
const CODE = "def double(n: int) -> int:\n    return 2 * n\n";

async function createProject(files = {}) {
  const project = new Project({ "main.nx": SOURCE, "checks/double.jsonl": CASES, ...files });
  const model = await startScriptedModel(createImplementationReply("python", CODE));
  project.useModel(model);
  return { project, model };
}

async function typeAtStart(app, text) {
  await app.editor.click();
  await app.pressKeys("ControlOrMeta+Home");
  await app.page.keyboard.insertText(text);
}

test("the program of nexa init opens, and its build passes --locked on disk", async () => {
  const project = new Project();
  project.runNexa("init");
  const { app } = await signIn(project);
  await app.getButton("Programs: main.nx").waitFor();
  await app.expectText(app.getByLabel("Problem count"), "No problems");
  await app.saveScreenshots("project");
  await app.getButton("Build").click();
  await app.expectText(app.panel, "main.nx.lock is up to date");
  expect(await app.getByLabel("Build").textContent()).toBe("Accepted");
  expect(project.runNexa("build", "--locked")).toMatchObject({ status: 0 });
});

test("a fresh clone shows its locked code, and builds with no model call", async () => {
  const { project, model } = await createProject();
  const first = await signIn(project);
  await first.app.getButton("Build").click();
  await first.app.expectText(first.app.getByLabel("Build"), "Accepted");
  const lockfile = project.readFile("main.nx.lock");

  const { project: clone } = await createProject({ "main.nx.lock": lockfile });
  clone.useModel(model);
  const { app } = await signIn(clone);
  await app.expectText(app.getByLabel("Locked code"), "return 2 * n");
  await app.saveScreenshots("locked");
  await app.getButton("Build").click();
  await app.expectText(app.panel, "no model calls");
  expect([model.prompts.length, clone.readFile("main.nx.lock")]).toEqual([1, lockfile]);

  rmSync(clone.resolvePath("main.nx.lock"));
  await app.expectText(app.panel, "StaleThe lockfile has changed on disk.");
  clone.writeFile("main.nx.lock", "not a lockfile");
  await app.getButton("Build").click();
  await app.expectText(app.panel, "was saved as main.nx.lock");
});

test("a build saves the source and the cases, and keeps their other bytes", async () => {
  const windowsSource = `\ufeff${SOURCE.replaceAll("\n", "\r\n")}`;
  const csv = "n,expected\n5,10\n";
  const { project } = await createProject({ "main.nx": windowsSource, "checks/double.csv": csv });
  const { app } = await signIn(project);
  await typeAtStart(app, "// edited\n");
  await app.selectTab("Cases");
  expect(await app.getByLabel("Result of case 1").inputValue()).toBe("18014398509481986");
  await app.getButton("Add a case").click();
  await app.getByLabel("Input of case 2").fill('{"n": 2');
  await app.getButton("Save").click();
  await app.expectText(app.page.locator(".toast"), "Fix the invalid cases of checks/double.jsonl");
  await app.getByLabel("Input of case 2").fill('{"n": 2}');
  await app.getByLabel("Result of case 2").fill("4");
  await app.page.getByLabel("checks/double.csv").fill(`${csv}6,12\n`);
  await app.saveScreenshots("project-cases");
  expect(project.readFile("main.nx")).toBe(windowsSource);

  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Evidence"), "4 of 4 cases");
  await app.expectText(app.getByLabel("Build"), "Accepted");
  expect(project.readFile("main.nx")).toBe(windowsSource.replace("\ufeff", "\ufeff// edited\r\n"));
  expect(project.readFile("checks/double.jsonl")).toBe(
    `${CASES}{"input": {"n": 2}, "expected": 4}\n`,
  );
  expect(project.runNexa("build", "--locked")).toMatchObject({ status: 0 });
  expect(await app.getButton("Save").count()).toBe(0);
});

test("changes on disk to sources, cases and the environment appear", async () => {
  const { project } = await createProject();
  const { app } = await signIn(project);
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Build"), "Accepted");
  project.writeFile("main.nx", `// from disk\n${SOURCE}`);
  await app.expectText(app.editor, "// from disk");
  expect(await app.getByLabel("Build").textContent()).toBe("Accepted");

  project.writeFile("checks/double.jsonl", `${CASES}{"input": {"m": 1}, "expected": 2}\n`);
  await app.expectText(app.getByLabel("Project error"), "checks/double.jsonl");
  await app.expectText(app.getByLabel("Build"), "Stale");
  await app.saveScreenshots("project-error");
  project.writeFile("checks/double.jsonl", CASES);
  await app.expectText(app.getByLabel("Build"), "Accepted");

  project.writeFile("nexa.json", { limits: { memory_mib: 300 } });
  await app.expectText(app.panel, "The environment has changed.");
  rmSync(project.resolvePath("main.nx"));
  await app.expectText(app.page.locator(".toast"), "main.nx is no longer in the project");
});

test("an unsaved edit survives a reload, and a conflict overwrites neither side", async () => {
  const { project } = await createProject();
  const { app } = await signIn(project);
  await typeAtStart(app, "// from the page\n");
  app.page.on("dialog", (dialog) => dialog.accept());
  await app.page.reload();
  await app.expectText(app.editor, "// from the page");
  project.writeFile("main.nx", `${SOURCE}// from disk\n`);
  await app.pressKeys("ControlOrMeta+s");
  await app.expectText(app.page.locator(".toast"), "was not overwritten");
  expect(project.readFile("main.nx")).toBe(`${SOURCE}// from disk\n`);

  await app.getButton("Compare…").click();
  await app.saveScreenshots("conflict");
  await app.getButton("Merge both").click();
  await app.getButton("Save").click();
  await expect
    .poll(() => project.readFile("main.nx"))
    .toBe(`// from the page\n${SOURCE}// from disk\n`);
});

test.for([
  ["Keep this page's", "// page", "main.nx (from disk)", "// disk"],
  ["Keep the disk's", "// disk", "main.nx (unsaved)", "// page"],
])("%s version of a conflict copies the other to a draft", async ([button, kept, draft, other]) => {
  const { project } = await createProject();
  const { app } = await signIn(project);
  await typeAtStart(app, "// page\n");
  project.writeFile("main.nx", `// disk\n${SOURCE}`);
  await app.getButton("Compare…").click();
  await app.getButton(button).waitFor();
  expect(await app.getButton("Merge both").count()).toBe(0);
  await app.getButton(button).click();
  await app.pressKeys("ControlOrMeta+s");
  await expect.poll(() => project.readFile("main.nx")).toBe(`${kept}\n${SOURCE}`);
  await app.selectMenuItem("Programs", draft);
  await expect.poll(() => app.getSource()).toBe(`${other}\n${SOURCE}`);
});

test("a program with a library and an implementation file builds, and the library opens", async () => {
  const library = `language "3.0"
goal double(n: Int) -> Int {
  intent "Twice n." capabilities [sandbox.exec] example {"n": 1} -> 2
  implementation file "double.py"
}
`;
  const project = new Project({
    "main.nx": 'language "3.0"\ninclude "lib/math.nxlib"\nprogram P {}\n',
    "lib/math.nxlib": library,
    "lib/double.py": CODE,
  });
  const { app } = await signIn(project);
  await app.expectText(app.getByLabel("Problem count"), "No problems");
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Build"), "Accepted");
  project.writeFile("lib/double.py", CODE.replace("2 * n", "n + n"));
  await app.expectText(app.getByLabel("Build"), "Stale");
  await app.selectMenuItem("Programs", "lib/math.nxlib");
  await expect.poll(() => app.getSource()).toBe(library);
  await app.expectText(app.getByLabel("Problem count"), "No problems");
});

test("a draft of the static site is carried to a sidecar and saved in its project", async () => {
  const project = new Project({ "taken.nx": SOURCE });
  const sidecar = await project.startSidecar();
  const site = await openPlayground();
  await site.selectMenuItem("Examples", "Your own code");
  await site.selectMenuItem("Programs", "Open in a sidecar");
  await site.getByLabel("Sign-in link or address").fill(sidecar.link);
  const app = await site.waitForNewTab(() => site.getButton("Open").click());
  await app.waitUntilConnected();
  await app.selectMenuItem("Programs: primes.nx", "Save to the project");
  await app.getByLabel("Path").fill("taken.nx");
  await app.getButton("Save").click();
  await app.expectText(app.page.getByRole("alert"), "taken.nx already exists");
  expect(existsSync(project.resolvePath("checks"))).toBe(false);
  await app.getByLabel("Path").fill("math/primes.nx");
  await app.getButton("Save").click();
  await app.getButton("Programs: math/primes.nx").waitFor();
  expect(project.runNexa("build", "math/primes.nx")).toMatchObject({ status: 0 });
  expect(project.readFile("taken.nx")).toBe(SOURCE);
});
