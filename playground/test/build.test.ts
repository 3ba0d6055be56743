// Tests builds against a real sidecar and sandbox. Only the model is scripted.

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createProgram } from "../../web/test/support/examples";
import {
  createClarificationReply,
  createImplementationReply,
  createReviewReply,
} from "../../web/test/support/model";
import { Project } from "../../web/test/support/project";
import { getStaticUrl, openPlayground, signInWithModel } from "./support/playground";

const createPythonReply = (...lines) =>
  createImplementationReply(
    "python",
    `def solve(inputs):\n${lines.map((line) => `    ${line}\n`).join("")}`,
  );

test("a typed program is fixed, built and called, and its lock replays with the CLI", async () => {
  const { app, model, project } = await signInWithModel(
    createPythonReply("return inputs['n'] + 2"),
    createPythonReply("return inputs['n'] * 2"),
    createReviewReply(true, "It only multiplies."),
  );
  expect(app.page.url()).not.toContain("code=");
  await app.selectMenuItem("Programs", "New program");
  await app.editor.click();
  await app.pressKeys("ControlOrMeta+a", "Delete");
  await app.page.keyboard.type(
    'language "3.0" program P { goal double(n: Int) -> Itn { intent "Twice n." capabilities [sandbox.exec] ' +
      'example {"n": 2} -> 4 ensure checks.big review model("It is plain.") } }',
  );
  await app.expectText(app.editor.locator(".cm-lintRange-error"), "Itn");
  await app.getButton("Change to Int").click();
  await app.getButton("Add cases").click();
  await app.getButton("Add a case").click();
  await app.getByLabel("Input of case 1").fill('{"n": 9007199254740993}');
  await app.getByLabel("Result of case 1").fill("18014398509481986");
  await app.expectText(app.getByLabel("Problem count"), "No problems");

  await app.pressKeys("ControlOrMeta+Enter");
  await app.expectText(app.getByLabel("Build"), "Accepted");
  await app.expectText(app.panel, "3 model calls · 1,080 tokens");
  await app.expectText(app.panel, "embedded sandbox");
  // The feedback on the first attempt disclosed the only frozen input.
  await app.expectText(app.getByLabel("Goal graph"), "examples only");
  await app.expectText(app.getByLabel("Evidence"), "It only multiplies.");
  expect(model.prompts.join()).not.toContain("18014398509481986");

  await app.selectTab("Attempt 1");
  await app.expectText(app.panel, 'return inputs["n"] + 2');
  const failed = app.page.getByRole("row").filter({ has: app.getByLabel("failed") });
  expect(await failed.locator("code").allTextContents()).toEqual([
    '{"n": 9007199254740993}',
    "18014398509481986",
    "9007199254740995",
  ]);

  await app.getByLabel("Input").fill('{"n": 21}');
  await app.getButton("Call").click();
  await app.expectText(app.getByLabel("Result"), "42");
  await app.getByLabel("Input").fill('{"n": "x"}');
  await app.pressKeys("Enter");
  await app.expectText(app.page.getByRole("alert"), "Int");

  // The downloaded lock and checks must replay with the CLI.
  await (await app.downloadFile("Lock")).saveAs(project.resolvePath("p.nx.lock"));
  await app.selectTab("Cases");
  const checks = readFileSync(await (await app.downloadFile("Download")).path(), "utf8");
  project.writeFile(
    "nexa.json",
    `${project.readFile("nexa.json").slice(0, -1)},${checks.slice(1)}`,
  );
  project.writeFile("p.nx", await app.getSource());
  expect(project.runNexa("build", "p.nx", "--locked")).toMatchObject({ status: 0 });
});

test("the graph shows goal progress, and an edit marks the affected goals", async () => {
  const { promise: pendingReply, resolve: sendReply } = Promise.withResolvers();
  const { app } = await signInWithModel(
    pendingReply,
    createPythonReply(
      "return '-'.join(__import__('re').findall('[a-z0-9]+', inputs['title'].lower()))",
    ),
  );
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Goal graph"), "asking the model");
  await app.saveScreenshots("asking");
  sendReply(createPythonReply("return inputs['title'].lower().replace(', ', '-')"));
  await app.expectText(app.getByLabel("Build"), "Accepted");
  await app.selectTab("Attempt 1");
  await app.saveScreenshots("rejected-attempt");

  await app.selectMenuItem("Examples", "Your own code");
  await app.getButton("Build").click();
  await app.expectText(app.panel, "3 of 3 goals · no model calls");
  await app.page.getByRole("button", { name: /^primes / }).click();
  await app.expectText(app.getByLabel("Value"), "[2,3,5,7,11,");
  await app.saveScreenshots("accepted");
  await app.pasteSource((await app.getSource()).replace("value 50", "value 60"));
  await app.expectText(app.getByLabel("Build"), "Stale");
  expect(await app.getByLabel("Goal graph").locator("small").allTextContents()).toEqual([
    "stale",
    "verified",
    "stale",
  ]);
  await app.pressKeys("ControlOrMeta+z");
  await app.expectText(app.getByLabel("Build"), "Accepted");
  await app.pasteSource((await app.getSource()).replace(/goal primes.*/s, "}"));
  await app.expectText(app.getByLabel("Build"), "Stale");
});

test("a program with records, expected exceptions and calls between goals builds", async () => {
  const createParserReply = (cents) =>
    createPythonReply(
      'quantity, rest = inputs["text"].split(" x ", 1)',
      'item, price = rest.rsplit(" @ ", 1)',
      `cents = ${cents}(float(price) * 100)`,
      "return dict(item=item, quantity=int(quantity), cents=cents)",
    );
  const code = {
    parse_line: [createParserReply("int"), createParserReply("round")],
    add_tax: [
      createPythonReply(
        'return (inputs["cents"] * (100 + inputs["dependencies"]["tax_percent"]) + 50) // 100',
      ),
    ],
    total: [
      createPythonReply(
        'lines = map(parse_line, inputs["lines"])',
        'return add_tax(sum(line["quantity"] * line["cents"] for line in lines))',
      ),
    ],
  };
  // Independent goals are built concurrently, so the request order is nondeterministic.
  const selectReply = (prompt) =>
    code[prompt.match(/Goal: (\w+)/)[1]].shift() ?? createReviewReply(true, "Integers only.");
  const { app } = await signInWithModel(...Array(5).fill(selectReply));
  await app.selectMenuItem("Examples", "Goals that call each other");
  await app.getButton("Build").click();
  await app.expectText(app.panel, "4 of 4 goals");
  await app.expectText(app.getByLabel("Build"), "Accepted");
  await app.selectTab("Attempt 1");
  await app.expectText(app.getByLabel("Evidence"), '{"cents": 28,');
  await app.expectText(app.getByLabel("Evidence"), "raises ValueError");
  await app.page.setViewportSize({ width: 1360, height: 990 });
  await app.saveScreenshots("invoice");
});

test("cancelling stops the build on the sidecar", async () => {
  const { app, model, sidecar } = await signInWithModel();
  await app.getButton("Build").click();
  await expect.poll(() => model.prompts).toHaveLength(1);
  await app.getButton("Cancel").click();
  await app.expectText(app.getByLabel("Build"), "Cancelled");
  const build = app.requests
    .find((request) => request.url().endsWith("/events"))
    .url()
    .replace("/events", "");
  const status = await fetch(`${build}?wait=20`, {
    headers: { authorization: `Bearer ${sidecar.token}` },
  });
  expect((await status.json()).state).toBe("cancelled");
});

test("answering a clarification question restarts the build with the answer", async () => {
  const { app, model } = await signInWithModel(
    createClarificationReply("Which year?"),
    createImplementationReply("value", "1969"),
  );
  await app.pasteSource(createProgram('goal year() -> Int { intent "The year." }'));
  await app.getButton("Build").click();
  await app.expectText(app.panel, "Which year?");
  await app.getByLabel("Your answer").fill("Of the first Moon landing.");
  await app.saveScreenshots("question");
  await app.getButton("Answer and go on").click();
  await app.expectText(app.getByLabel("Value"), "1969");
  expect(model.prompts[1]).toContain("Of the first Moon landing.");
});

test("a runtime goal is resolved for the input that it is given", async () => {
  const { app } = await signInWithModel(createImplementationReply("value", '"Bonjour"'));
  await app.pasteSource(
    createProgram('goal french(text: String) -> String { intent "Translate." stage runtime }'),
  );
  await app.expectText(app.panel, "Translate.");
  await app.getByLabel("Input").fill('{"text": "Hello"}');
  await app.getButton("Resolve").click();
  await app.expectText(app.getByLabel("Value"), "Bonjour");
});

test("HTML from the source, the model and the candidate is rendered as text", async () => {
  const markup = "<img src=x onerror=document.title='run'>";
  const { app } = await signInWithModel(
    createPythonReply(`print("${markup}")`, `return "${markup}\\u202e"`),
    createReviewReply(true, markup),
  );
  await app.pasteSource(
    createProgram(
      `goal g() -> String { intent "${markup}" capabilities [sandbox.exec] review model("${markup}") }`,
    ),
  );
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Value"), `${markup}U+202E`);
  await app.expectText(app.getByLabel("Evidence"), markup);
  await app.editor.getByText("g", { exact: true }).hover();
  await app.expectText(app.page.getByRole("tooltip"), `print("${markup}")`);
  expect(await app.page.locator("img").count()).toBe(1);
  expect(await app.page.title()).toBe("Nexa playground");
});

test("a share link starts no build, even in a page that is signed in", async () => {
  const sender = await openPlayground();
  await sender.selectMenuItem("Examples", "Your own code");
  await sender.getButton("Copy a link to this program").click();
  await sender.expectText(sender.page.locator(".toast"), "Link copied");
  const { hash } = new URL(await sender.page.evaluate(() => navigator.clipboard.readText()));

  const { app, sidecar } = await signInWithModel();
  await app.page.goto("about:blank");
  await app.page.goto(`${sidecar.url}/${hash}`);
  await app.page.getByRole("button", { name: "Connected" }).waitFor();
  await app.expectText(app.panel, "is_prime");
  const countPolls = () => app.requests.filter((request) => request.url().endsWith("/jobs")).length;
  const pollCount = countPolls();
  await expect.poll(countPolls).toBeGreaterThan(pollCount + 1);
  const posts = app.requests.filter((request) => request.method() !== "GET");
  expect(posts.map((request) => new URL(request.url()).pathname)).toEqual(["/v1/sign-in"]);
});

test("a static page connects with a token, and reports an unreachable sidecar", async () => {
  const sidecar = await new Project().startSidecar(
    "--allow-origin",
    new URL(getStaticUrl()).origin,
  );
  const app = await openPlayground();
  await app.getButton("Build").click();
  await app.expectText(app.page.getByRole("dialog"), "nexa serve --open");
  await app.page.getByText("Connect this page instead").click();
  expect(await app.getByLabel("Address").inputValue()).toBe("http://127.0.0.1:7345");
  await app.getByLabel("Address").fill(new URL(sidecar.url).host);
  await app.page.getByLabel("Token").fill("wrong");
  await app.getButton("Connect").click();
  await app.expectText(app.page.getByRole("alert"), "unauthorized");
  await app.saveScreenshots("connect");
  await app.page.getByLabel("Token").fill(sidecar.token);
  await app.getButton("Connect").click();

  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Build"), "Blocked");
  await app.saveScreenshots("blocked");
  await sidecar.stop();
  await app.getButton("Disconnected").waitFor();
});

test("the TypeScript example builds, and its accepted code is highlighted as TypeScript", async () => {
  const { app } = await signInWithModel();
  await app.selectMenuItem("Examples", "TypeScript");
  await app.getButton("Build").click();
  await app.expectText(app.getByLabel("Build"), "Accepted");
  await app.panel.locator(".tok-keyword", { hasText: "throw" }).waitFor();
  await app.saveScreenshots("typescript");
});
