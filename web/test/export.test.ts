// `nexa export` of a TypeScript program, with the real compiler and test runner.

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import {
  APPLICATION_OUTPUT,
  createApplication,
  createShop,
  readOutput,
  replaceText,
  runCommand,
  runTsc,
} from "./support/shop";

function exportShop(files) {
  const project = createShop(files);
  const { status, stderr } = project.runNexa("export", "shop.nx", "--out", "shop");
  expect(status, stderr).toBe(0);
  return project;
}

test("the export passes tsc --strict, and runs in a CommonJS project with no build step", () => {
  const project = exportShop({
    "package.json": { type: "commonjs" },
    "main.mts": createApplication("./shop/index.ts"),
  });
  expect(runTsc(project, "--module", "nodenext", "--allowImportingTsExtensions", "main.mts")).toBe(
    "",
  );
  expect(readOutput(project, "main.mts")).toBe(APPLICATION_OUTPUT);
  for (const name of readdirSync(project.resolvePath("shop"))) {
    expect(project.readFile(`shop/${name}`)).not.toMatch(/@ts-|-ignore|-disable|JSON\.|\bany\b/);
  }
});

test("the exported tests run every example and case", () => {
  const report = runCommand(exportShop(), "node", "--test", "--test-reporter=tap");
  expect(report).toMatch(/# pass 9\n# fail 0/);
});

test.each([
  ["_goal_parse_line.ts", "size: null, price,", 'size: null, price: "2.51",', "parse_line"],
  ["_goal_parse_line.ts", "tags: []", "tags: {}", "parse_line"],
  ["_goal_parse_line.ts", "new ParseError", "new Error", "parse_line"],
  ["_goal_share_.ts", "total / parts", "total / parts + 0.02", "share"],
  ["_goal_next_day.ts", ".add(", ".subtract(", "next_day"],
  ["_goal_sample.ts", "09:30", "09:31", "sample"],
  ["_goal_sample.ts", "[0, 255]", "[0, 254]", "sample"],
])("the exported tests fail when %s has %s replaced by %s", (name, from, to, goal) => {
  const project = exportShop();
  replaceText(project, `shop/${name}`, from, to);
  const options = { cwd: project.directory, encoding: "utf8" };
  const { stdout } = spawnSync("node", ["--test", "--test-reporter=tap"], options);
  expect(stdout).toMatch(new RegExp(`^not ok \\d+ - ${goal}$`, "m"));
  expect(stdout).toContain("# fail 1\n");
});
