// Tests that the page shows the state that the sidecar has.

import { expect, test } from "vitest";
import { createProgram } from "../../web/test/support/examples";
import {
  createClarificationReply,
  createImplementationReply,
  createTextReply,
  createToolCallReply,
} from "../../web/test/support/model";
import { Project } from "../../web/test/support/project";
import { signIn, signInWithModel } from "./support/playground";

const YEAR = createProgram('goal year() -> Int { intent "The year." }');
const DOUBLE = `goal double(n: Int) -> Int { intent "Twice n." capabilities [sandbox.exec]
  ensure checks.dbl implementation python "def solve(inputs):\\n    return 2 * inputs['n']" }`;
const RUNTIME_GOALS = createProgram(`
goal base() -> Int { intent "The base." stage runtime }
goal total() -> Int { intent "The total." stage runtime depends [base] }`);

const createValueReply = (json) => createImplementationReply("value", json);
const selectGoal = (app, name) =>
  app.getByLabel("Goal graph").getByRole("button", { name }).click();

async function addCase(app, input, result) {
  await app.selectTab("Cases");
  const check = app.getByLabel("checks.dbl");
  await check.getByRole("button", { name: "Add a case" }).click();
  await check.getByLabel("Input of case 1").fill(input);
  await check.getByLabel("Result of case 1").fill(result);
  await app.selectTab("Goals");
}

test("a reload reattaches to a running build, which can be cancelled", async () => {
  const { app, model } = await signInWithModel();
  await app.getButton("Build").click();
  await expect.poll(() => model.prompts).toHaveLength(1);
  await app.page.reload();
  await app.expectText(app.getByLabel("Goal graph"), "asking the model");
  await app.getButton("Cancel").click();
  await app.expectText(app.getByLabel("Build"), "Cancelled");
  expect(model.prompts).toHaveLength(1);
});

test("a reload reattaches to an agent run that waits for approval", async () => {
  const { app } = await signInWithModel(
    createToolCallReply("refund", { order: "A-17", cents: 2400 }),
    createTextReply("Refunded."),
  );
  await app.selectMenuItem("Examples", "A tool that needs approval");
  await app.getButton("Run").click();
  await app.getButton("Approve").waitFor();
  await app.page.reload();
  await app.getButton("Approve").click();
  await app.expectText(app.getByLabel("Printed"), "Refunded.");
});

test("a build stays visible while another program is open, and its result is kept", async () => {
  const { promise: reply, resolve: sendReply } = Promise.withResolvers();
  const { app, model } = await signInWithModel(reply);
  await app.pasteSource(YEAR);
  await app.getButton("Build").click();
  await expect.poll(() => model.prompts).toHaveLength(1);
  await app.selectMenuItem("Examples", "Your own code");
  await app.expectText(app.getByLabel("Build of slug.nx"), "running");
  await app.saveScreenshots("background-job");
  sendReply(createValueReply("1969"));
  await app.expectText(app.getByLabel("Build of slug.nx"), "accepted");
  await app.getButton("Open").click();
  await app.expectText(app.getByLabel("Value"), "1969");
});

test("a double-click on Build does not cancel, and a failed cancel request is an error", async () => {
  const { promise: reply, resolve: sendReply } = Promise.withResolvers();
  const { app } = await signInWithModel(reply);
  await app.pasteSource(YEAR);
  await app.doubleClick(app.getButton("Build"), () =>
    app.expectText(app.getByLabel("Goal graph"), "asking the model"),
  );
  await app.page.route("**/cancel", (route) => route.abort());
  await app.getButton("Cancel").click();
  await app.expectText(app.page.locator(".toast"), "The job was not cancelled");
  expect(await app.getByLabel("Build").textContent()).toBe("Building");
  sendReply(createValueReply("1969"));
  await app.expectText(app.getByLabel("Build"), "Accepted");
});

test("a stopped or restarted sidecar is shown as disconnected, until a new sign-in", async () => {
  const project = new Project();
  const { app, sidecar } = await signIn(project);
  await sidecar.stop();
  await app.expectText(app.getByLabel("Connection"), "has stopped");
  await app.getButton("Disconnected").waitFor();
  await app.saveScreenshots("disconnected");
  const restarted = await project.startSidecar("--port", new URL(sidecar.url).port);
  await app.expectText(app.getByLabel("Connection"), "was restarted. To sign in, run nexa serve");
  await app.page.goto(restarted.link);
  await app.waitUntilConnected();
  expect(await app.getByLabel("Connection").count()).toBe(0);
});

test("a build is stale after a source error or a change of environment, also after a reload", async () => {
  const project = new Project({ "first.json": {}, "second.json": {} });
  const flags = ["--environment", "first.json", "--environment", "second.json"];
  const { app } = await signIn(project, ...flags);
  await app.selectMenuItem("Examples", "Your own code");
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Build"), "Accepted");
  await app.pasteSource(`${await app.getSource()} broken`);
  await app.expectText(app.panel, "StaleThe source now has errors.");
  await app.saveScreenshots("stale");
  await app.editor.press("ControlOrMeta+z");
  await app.expectText(app.getByLabel("Build"), "Accepted");

  await app.page.getByRole("button", { name: "Connected" }).click();
  await app.page.getByLabel("Environment").selectOption("second");
  await app.page.reload();
  await app.expectText(app.panel, "StaleThe environment has changed.");
});

test("a runtime goal resolves with the Cases tab's checks, and is stale after an edit", async () => {
  const source = createProgram(`${DOUBLE}
goal four() -> Int { intent "Four." stage runtime depends [double] capabilities [sandbox.exec]
  implementation python "def solve(inputs):\\n    return double(2)" }`);
  const { app } = await signIn(new Project());
  await app.pasteSource(source);
  await app.expectText(app.getByLabel("Goal graph"), "four");
  await addCase(app, '{"n": 1}', "3");
  await selectGoal(app, "four");
  await app.getButton("Resolve").click();
  await app.expectText(app.getByLabel("Goal double"), "0 of 1 case");

  await app.selectTab("Cases");
  await app.getByLabel("checks.dbl").getByLabel("Result of case 1").fill("2");
  await app.selectTab("Goals");
  await app.getButton("Resolve").click();
  await app.expectText(app.getByLabel("Value"), "4");
  await app.pasteSource(source.replace("2 * ", "3 * "));
  await app.expectText(app.getByLabel("Resolution"), "Stale");
});

test("a runtime dependency's question can be answered, and its cost is shown", async () => {
  const { app, model } = await signInWithModel(
    createClarificationReply("Which base?"),
    createValueReply("10"),
  );
  await app.pasteSource(RUNTIME_GOALS);
  await selectGoal(app, "total");
  await app.getButton("Resolve").click();
  await app.getByLabel("Your answer").fill("Decimal.");
  await app.saveScreenshots("runtime-question");
  await app.getButton("Answer and go on").click();
  await app.expectText(app.getByLabel("Goal base").getByLabel("Requests"), "360 tokens");
  await app.expectText(app.getByLabel("Goal base").getByLabel("Evidence"), "type");
  await expect.poll(() => model.prompts).toHaveLength(3);
  expect(model.prompts[1]).toContain("Decimal.");
  await app.getButton("Cancel").click();
  await app.expectText(app.getByLabel("Resolution"), "Cancelled");
});

test("an answer is visible, editable and applies to one program only", async () => {
  const { app, model } = await signInWithModel(
    createClarificationReply("Which year?"),
    ...["1969", "1972", "2000"].map(createValueReply),
  );
  await app.pasteSource(YEAR);
  await app.getButton("Build").click();
  await app.getByLabel("Your answer").fill("The first landing.");
  await app.selectTab("Plan");
  await app.selectTab("Goals");
  await app.getButton("Answer and go on").click();
  await app.expectText(app.getByLabel("Value"), "1969");
  expect(await app.getByLabel("Your answer").inputValue()).toBe("The first landing.");
  await app.saveScreenshots("answers");

  await app.getByLabel("Your answer").fill("The last landing.");
  await app.getButton("Save the answer").click();
  await app.expectText(app.getByLabel("Build"), "Stale");
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Value"), "1972");
  expect(model.prompts[2]).not.toContain("first landing");

  await app.openFile("other.nx", YEAR);
  await app.getButton("Programs: other.nx").waitFor();
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Value"), "2000");
  expect(model.prompts[3]).not.toContain("landing");
  expect(await app.getByLabel("Answers").count()).toBe(0);
});

test("Try it works while another goal is blocked, and survives a switch of tab", async () => {
  const { app } = await signIn(new Project());
  await app.pasteSource(createProgram(`${DOUBLE} goal year() -> Int { intent "The year." }`));
  await app.expectText(app.getByLabel("Goal graph"), "double");
  await addCase(app, '{"n": 1}', "2");
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Build"), "Blocked");
  await selectGoal(app, "double");
  await app.getByLabel("Input").fill('{"n": 21}');
  await app.getButton("Call").click();
  await app.selectTab("Plan");
  await app.selectTab("Goals");
  expect(await app.getByLabel("Input").inputValue()).toBe('{"n": 21}');
  await app.expectText(app.getByLabel("Result"), "42");
});
