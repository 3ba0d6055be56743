// Tests hardening, properties and behavioural differences through the page.

import { expect, test } from "vitest";
import { createProgram } from "../../web/test/support/examples";
import { createImplementationReply, startScriptedModel } from "../../web/test/support/model";
import { Project } from "../../web/test/support/project";
import { signIn, signInWithModel } from "./support/playground";

const createFeeCode = (comparison) =>
  `def fee(weight: int) -> int:\n    if weight ${comparison} 20:\n        return 9\n    return 5\n`;
const createFeeReply = (comparison) =>
  createImplementationReply("python", createFeeCode(comparison));
const createFeeSource = (clause = "") =>
  createProgram(`goal fee(weight: Int) -> Int {
    intent "Shipping costs 9 for a heavy parcel, and otherwise 5."
    capabilities [sandbox.exec]
    example {"weight": 1} -> 5
    ${clause}
}`);

async function signInToProject(source, ...replies) {
  const [project, model] = [
    new Project({ "main.nx": source }),
    await startScriptedModel(...replies),
  ];
  project.useModel(model);
  return { ...(await signIn(project)), model, project };
}

async function hardenWithoutModel(app) {
  await app.selectTab("Harden");
  await app.page.getByLabel("Ask the model").uncheck();
  await app.saveScreenshots("harden-empty");
  await app.getButton("Harden").click();
  await app.expectText(app.getByLabel("Hardening"), "Finished");
}

const listQuestions = (app) => app.page.getByRole("region", { name: /^Question / });

test("hardening marks the code, and one click writes a case that kills mutants", async () => {
  const { app, model, project } = await signInToProject(createFeeSource(), createFeeReply(">"));
  const getScore = async () => Number(await app.page.getByRole("meter").getAttribute("value"));
  await hardenWithoutModel(app);
  await app.expectText(app.getByLabel("Hardened code"), "Uncovered branch: weight > 20 is true");
  await app.expectText(app.getByLabel("Hardened code"), "return 9Surviving mutant:");
  await app.saveScreenshots("harden");
  const scoreBefore = await getScore();

  await app.page.getByRole("button", { name: "9 this code" }).first().click();
  await app.expectText(app.panel, "Added to checks.fee: 9");
  expect(project.readFile("checks/fee.jsonl")).toMatch(
    /^\{"input": \{"weight":\d+\}, "expected": 9\}\n$/,
  );
  await app.expectText(app.editor, "ensure checks.fee");
  await app.page.reload();
  await app.expectText(app.panel, "Added to checks.fee: 9");
  await app.saveScreenshots("harden-answered");

  await app.getButton("Harden again").click();
  await app.expectText(app.getByLabel("Hardening"), "Finished");
  expect(await getScore()).toBeGreaterThan(scoreBefore);
  expect(await app.getByLabel("Hardened code").textContent()).not.toContain("Uncovered");
  expect(model.prompts).toHaveLength(1);
  expect(project.runNexa("build", "--locked")).toMatchObject({ status: 0 });

  await app.getButton("The input is invalid").first().click();
  await app.expectText(app.panel, "an invalid input");
  expect(project.readFile("checks/fee.jsonl")).toContain('"out_of_domain": true');
});

test("another answer is validated, and is added to a draft with its ensure clause", async () => {
  const { app } = await signInWithModel(createFeeReply(">"));
  await app.pasteSource(createFeeSource());
  await hardenWithoutModel(app);
  const question = listQuestions(app).first();
  await question.getByText("Another answer").click();
  await question.getByLabel("A JSON value").fill('"nine"');
  await app.pressKeys("Enter");
  await app.expectText(question.getByRole("alert"), "Int");
  await question.getByLabel("A JSON value").fill("raises ValueError");
  await app.pressKeys("Enter");
  await app.expectText(question, "Added to checks.fee: raises ValueError");
  await app.expectText(question, "gave another answer");
  expect(await app.getSource()).toContain("    ensure checks.fee\n}");
  await app.selectTab("Cases");
  expect(await app.getByLabel("Exception of case 1").inputValue()).toBe("ValueError");
});

test("a violated property shows its shrunk counterexample", async () => {
  const source = createFeeSource('property "weight < 20 or result == 9"');
  const { app } = await signInToProject(source, createFeeReply(">"), createFeeReply(">="));
  await app.expectText(app.getByLabel("Requirements"), "weight < 20 or result == 9");
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Build"), "Accepted");
  await app.selectTab("Attempt 1");
  await app.expectText(app.getByLabel("Counterexample"), 'Shrunk input{"weight": 20}Observed5');
  await app.getByLabel("Counterexample").scrollIntoViewIfNeeded();
  await app.saveScreenshots("counterexample");
});

test.for(["project", "draft"])(
  "new code for a %s shows where it behaves differently",
  async (kind) => {
    const replies = [createFeeReply(">"), createFeeReply(">=")];
    const { app } = await (kind === "project"
      ? signInToProject(createFeeSource(), ...replies)
      : signInWithModel(...replies));
    if (kind === "draft") await app.pasteSource(createFeeSource());
    await app.getButton("Build").click();
    await app.expectText(app.getByLabel("Strength"), "mutants killed");
    await app.getButton("Ask for new code").click();
    const difference = app.getByLabel("Difference from the replaced code");
    await app.expectText(difference, "20)Before5Now9");
    await difference.scrollIntoViewIfNeeded();
    await app.saveScreenshots("difference");
  },
);
