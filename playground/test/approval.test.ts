// Tests the flows that need user input: patch approval, tool approval and cancellation.

import { expect, test } from "vitest";
import {
  createImplementationReply,
  createStreamedReply,
  createTextReply,
  createToolCallReply,
  startScriptedModel,
} from "../../web/test/support/model";
import { Project } from "../../web/test/support/project";
import { signIn, signInWithModel } from "./support/playground";

const BUGGY_SOURCE = "def total(prices):\n    return sum(prices[1:])\n";
const TESTS = `import unittest
from cart import total

class Totals(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)
`;

const FIX = { path: "cart.py", find: "prices[1:])", replace: "prices)" };
const createPatchReply = (...edits) => createImplementationReply("edits", JSON.stringify(edits));

/** Opens the Changes tab for a repository with a failing test, and fills in the request. */
async function openChangeForm(...replies) {
  const project = new Project({
    "shop/cart.py": BUGGY_SOURCE,
    "shop/old.txt": "unused\n",
    "shop/test_cart.py": TESTS,
  });
  const model = await startScriptedModel(...replies);
  project.useModel(model, {
    checks: [{ name: "checks.tests", cases: [{ argv: ["python3", "-m", "unittest"] }] }],
  });
  const { app } = await signIn(project, "--repository", "shop");
  await app.selectMenuItem("Examples", "Repository maintenance");
  await app.selectTab("Changes");
  await app.page.getByLabel("What should change").fill("The total leaves out the first item.");
  await app.getByLabel("May change").fill("cart.py, *.txt");
  await app.getByLabel("May only read").fill("test_*.py");
  return { app, model, project };
}

test("a patch is reviewed, approved, applied and undone", async () => {
  const replace = "prices)  # <b>all</b> \u202e";
  const { app, project } = await openChangeForm(createPatchReply({ ...FIX, replace }));
  await app.saveScreenshots("change");
  await app.getButton("Propose a patch").click();

  await app.expectText(app.getByLabel("Proposal"), "awaiting approval");
  await app.expectText(app.getByLabel("Request"), "The total leaves out the first item.");
  await app.expectText(
    app.getByLabel("Diff of 1 file"),
    "+    return sum(prices)  # <b>all</b> U+202E",
  );
  await app.expectText(app.panel, "Before the patch, checks.tests passed 0 of 1 case");
  await app.expectText(app.getByLabel("Evidence"), "1 of 1 case");
  await app.saveScreenshots("review");

  await app.page.getByLabel("Your name").fill("operator");
  await app.getButton("Approve").click();
  await app.getButton("Revoke").click();
  await app.getButton("Approve").click();
  await app.expectText(app.getByLabel("Decision"), "Approved by operator");
  expect(project.readFile("shop/cart.py")).toBe(BUGGY_SOURCE);

  await app.getButton("Apply to shop").click();
  await app.expectText(app.getByLabel("Proposal"), "applied");
  expect(project.readFile("shop/cart.py")).toContain("return sum(prices)  #");

  await app.getButton("Undo").click();
  await app.expectText(app.getByLabel("Proposal"), "undone");
  expect(project.readFile("shop/cart.py")).toBe(BUGGY_SOURCE);
  await app.getButton("All changes").click();
  await app.expectText(app.getByLabel("Proposals"), "The total leaves out the first item.");
});

test("the second click of a double-click on Approve does not apply the patch", async () => {
  const { app, project } = await openChangeForm(createPatchReply(FIX));
  await app.getButton("Propose a patch").click();
  await app.page.getByLabel("Your name").fill("operator");
  await app.doubleClick(app.getButton("Approve"), () => app.getButton("Apply to shop").hover());
  await app.getButton("Revoke").click();
  await app.expectText(app.getByLabel("Proposal"), "awaiting approval");
  expect(project.readFile("shop/cart.py")).toBe(BUGGY_SOURCE);
});

test("a review lists the changed files and shows every invisible character", async () => {
  const { app } = await openChangeForm(
    createPatchReply(
      { ...FIX, replace: "prices)  # a\u200c\u200d\u00ad\u2062\ufe0f\u{e0041}b" },
      { path: "new.txt", replace: "one\ntwo\n" },
      { path: "old.txt", replace: null },
    ),
  );
  await app.getButton("Propose a patch").click();
  await app.expectText(
    app.getByLabel("Diff of 3 files"),
    "aU+200CU+200DU+00ADU+2062U+FE0FU+E0041b",
  );
  expect(await app.getByLabel("Changed files").locator("li").allTextContents()).toEqual([
    "modifiedcart.py+1 −1",
    "addednew.txt+2 −0",
    "deletedold.txt+0 −1",
  ]);
  await app.saveScreenshots("changed-files");
});

test("an approved proposal whose snapshot was edited is out of date, without Apply", async () => {
  const { app, project } = await openChangeForm(createPatchReply(FIX));
  await app.getButton("Propose a patch").click();
  await app.page.getByLabel("Your name").fill("operator");
  await app.getButton("Approve").click();
  await app.getButton("Apply to shop").waitFor();
  await app.getButton("All changes").click();
  project.writeFile("shop/test_cart.py", `${TESTS}# edited\n`);
  await app.getByLabel("Proposals").getByRole("button").click();
  await app.expectText(app.getByLabel("Proposal"), "out of date");
  await app.expectText(app.getByLabel("Decision"), "test_cart.py");
  expect(await app.getButton("Apply to shop").count()).toBe(0);
  await app.saveScreenshots("out-of-date");
});

test("a repeated change request is stated to be a replay, and can get another patch", async () => {
  const { app, model } = await openChangeForm(
    createPatchReply(FIX),
    createPatchReply({ ...FIX, replace: "prices[0:])" }),
  );
  await app.getButton("Propose a patch").click();
  await app.expectText(app.getByLabel("Proposal"), "awaiting approval");
  expect(await app.getButton("Ask for another patch").count()).toBe(0);
  await app.getButton("All changes").click();
  await app.getButton("Propose a patch").click();
  await app.expectText(app.panel, "an earlier, identical request");
  expect(model.prompts).toHaveLength(1);
  await app.saveScreenshots("replay");
  await app.getButton("Ask for another patch").click();
  await app.expectText(app.getByLabel("Diff of 1 file"), "sum(prices[0:])");
});

test("a change request names its fields in errors, submits on Ctrl+Enter and survives a reload", async () => {
  const { app, model } = await openChangeForm();
  await app.getByLabel("May change").fill(",");
  await app.getButton("Propose a patch").click();
  await app.expectText(app.page.getByRole("alert"), "“May change”");
  expect(await app.page.getByRole("alert").textContent()).not.toContain("--");

  await app.getByLabel("May change").fill("cart.py");
  await app.page.getByLabel("What should change").press("ControlOrMeta+Enter");
  await expect.poll(() => model.prompts).toHaveLength(1);
  expect(app.requests.filter((request) => request.url().endsWith("/builds"))).toEqual([]);
  await app.page.reload();
  await app.expectText(app.panel, "The total leaves out the first item.");
  await app.getButton("Cancel").click();
  await app.expectText(app.getByLabel("Goal change"), "cancelled");
});

test("a streamed reply appears before it ends, and a failed tool call shows its error", async () => {
  const { promise: lastChunk, resolve: sendLastChunk } = Promise.withResolvers();
  const { app } = await signInWithModel(
    createToolCallReply("divide", { n: 0 }),
    createTextReply("It failed."),
    createStreamedReply("The first half", lastChunk),
  );
  await app.pasteSource(`@tool("Divide one by n", risk_level: "low")
fn divide(n: int): float { return 1 / n; }
agent Calculator uses divide { prompt: "Divide." }
agent Writer { prompt: "Write." stream: true }
flow main { Writer.run(Calculator.run("1/0")); }`);
  await app.getButton("Run").click();
  await app.expectText(app.getByLabel("Call of divide"), '{"n": 0}');
  await app.expectText(app.getByLabel("Error"), "zero");
  await app.expectText(app.getByLabel("Turn of Writer"), "The first half");
  await app.saveScreenshots("streaming");
  sendLastChunk(", and the rest.");
  await app.expectText(app.getByLabel("Turn of Writer"), "The first half, and the rest.");
});

test("a prompt shows only the input that was sent, after a tab switch and a reload", async () => {
  const { app } = await signIn(new Project());
  await app.pasteSource('flow main { a = input("First?"); b = input("Second?"); }');
  await app.getButton("Run").click();
  await app.getByLabel("First?").fill("sent line");
  await app.getButton("Send").click();
  await app.getByLabel("Second?").fill("typed line");
  await app.selectTab("Plan");
  await app.selectTab("Run");
  expect(await app.getByLabel("Second?").inputValue()).toBe("typed line");
  await app.getButton("Cancel").click();
  await app.expectText(app.panel, "First? sent lineSecond? not answered");
  await app.page.reload();
  await app.expectText(app.panel, "First? sent lineSecond? not answered");
});

test("a patch with a changed test is revised, and its revision is rejected", async () => {
  const oldTest = `const { test } = require("node:test");
test("totals <i>", () => {
  require("node:assert").equal(require("./cart.js")([1, 2]), 2);
});
`;
  const project = new Project({
    "shop/cart.js": "module.exports = (prices) => prices[1];\n",
    "shop/cart.test.js": oldTest,
  });
  const model = await startScriptedModel(
    createPatchReply(
      { path: "cart.js", find: "prices[1]", replace: "prices[0] + prices[1]" },
      { path: "cart.test.js", find: "]), 2)", replace: "]), 3)" },
    ),
    createPatchReply({ path: "cart.js", find: ";", replace: "; // Two items." }),
  );
  const cases = [{ argv: ["node", "--test"] }];
  project.useModel(model, {
    checks: [{ name: "checks.tests", cases, limits: { memory_mib: 512 } }],
  });
  const { app } = await signIn(project, "--repository", "shop");
  await app.selectMenuItem("Examples", "Repository maintenance");
  await app.selectTab("Changes");
  await app.page.getByLabel("What should change").fill("The total leaves out the first item.");
  await app.getByLabel("May change").fill(".");
  await app.getButton("Propose a patch").click();

  await app.expectText(app.getByLabel("From failing to passing"), "cart.test.js::totals <i>");
  await app.expectText(app.getByLabel("Changed tests"), "passed before, and failed with the patch");
  await app.page.getByLabel("What should change about this patch").fill("Add a comment.");
  await app.saveScreenshots("review-tests");
  await app.getButton("Revise").click();
  await app.expectText(app.getByLabel("Diff of 2 files"), "prices[0] + prices[1]; // Two items.");

  await app.getButton("Reject").click();
  await app.expectText(app.getByLabel("Proposal"), "rejected");
  await app.getButton("All changes").click();
  await app.expectText(app.getByLabel("Proposals"), "superseded");
});

test("a high-risk tool call runs only after it is approved", async () => {
  const createRefundCall = () => createToolCallReply("refund", { order: "A-17", cents: 2400 });
  const model = await startScriptedModel(
    createRefundCall(),
    createTextReply("Your $24 is on its way."),
    createRefundCall(),
    createTextReply("I could not."),
  );
  const project = new Project();
  project.useModel(model);
  const { app } = await signIn(project);
  await app.selectMenuItem("Examples", "A tool that needs approval");

  await app.getButton("Run").click();
  await app.expectText(app.getByLabel("Run").first(), "Waiting for you");
  await app.expectText(app.getByLabel("Turn of Support"), '"A-17"');
  expect(model.prompts).toHaveLength(1);
  await app.expectText(app.page.locator(":focus"), "Times out in 9:");
  await app.saveScreenshots("agent-waiting");
  await app.getButton("Approve").click();
  await app.expectText(app.getByLabel("Printed"), "Your $24 is on its way.");
  expect(model.prompts[1]).toContain("Refunded 2400 cents");
  await app.expectText(app.getByLabel("Result"), "Refunded 2400 cents");
  await app.saveScreenshots("agent-done");

  await app.getButton("Run").click();
  await app.getButton("Deny").click();
  await app.expectText(app.panel, "was denied");
  await app.getButton("Run").waitFor();
  expect(model.prompts.slice(2).join()).not.toContain("Refunded");
});

test("a program with unbounded output shows its last lines and can be cancelled", async () => {
  const { app } = await signIn(new Project());
  await app.pasteSource('flow main { n = 0; while (true) { print("line #{n}"); n = n + 1 } }');
  await app.page.getByText("No problems").waitFor();
  await app.getButton("Run").click();
  await app.expectText(app.getByLabel("Printed"), "only the end");
  await app.getButton("Cancel").click();
  await app.expectText(app.getByLabel("Run").first(), "Cancelled");
  const printed = await app.getByLabel("Printed").locator("pre").textContent();
  expect(printed).toMatch(/^line [1-9]\d*\n/);
  expect(printed.length).toBeLessThanOrEqual(100_000);
});
