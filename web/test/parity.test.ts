// The wasm and the native binary are one frontend, so their reports must be equal.

import { readFileSync } from "node:fs";
import { check } from "@nexa-lang/web";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { EXAMPLES } from "./support/examples";
import { Project } from "./support/project";

const PUNCTUATION = [
  '"',
  '"""',
  "{",
  "}",
  "[",
  "(",
  "\\",
  "//",
  "\r\n",
  "\r",
  "é",
  "😀",
  "\ufeff",
  "\0",
];
const TOKENS = [
  " goal ",
  " agent ",
  " depends [g] ",
  " 1e999 ",
  " 123456789012345678901234567890 ",
];

const edit = fc.record({
  at: fc.noBias(fc.nat(10_000)),
  removed: fc.nat(12),
  inserted: fc.constantFrom("", ...PUNCTUATION, ...TOKENS),
});

// Only the native checker parses TypeScript, so it reports more errors in mutated TypeScript.
const FULLY_CHECKED_EXAMPLES = EXAMPLES.filter(
  ({ source }) => !source.includes("target typescript"),
);

const mutatedProgram = fc
  .tuple(fc.constantFrom(...FULLY_CHECKED_EXAMPLES), fc.array(edit, { minLength: 1, maxLength: 4 }))
  .map(([{ source }, edits]) => {
    const characters = [...source];
    for (const { at, removed, inserted } of edits) {
      characters.splice(at % characters.length, removed, inserted);
    }
    return characters.join("");
  });

function expectEqualReports(project, paths) {
  project.writeFile("environment.json", {});
  const { stdout } = project.runNexa(
    "check",
    "--json",
    "--environment",
    "environment.json",
    ...paths,
  );
  const native = stdout.trim().split("\n").map(JSON.parse);
  const wasm = paths.map((path) => check(readFileSync(path, "utf8"), { path, environment: {} }));
  expect(native).toHaveLength(paths.length);
  for (const [index, report] of wasm.entries()) {
    // With several files, the CLI adds each one's path to its report.
    expect({ path: paths[index], ...report }).toStrictEqual(native[index]);
  }
  return wasm;
}

test("wasm and native reports are equal for every example", () => {
  expect(EXAMPLES.length).toBeGreaterThan(10);
  expectEqualReports(
    new Project(),
    EXAMPLES.map(({ path }) => path),
  );
});

test("wasm and native reports are equal for mutated programs", async () => {
  const project = new Project();
  const sources = await fc.sample(mutatedProgram, { seed: 1, numRuns: 600 });
  const paths = sources.map((source, index) => {
    const name = `${String(index).padStart(3, "0")}.nx`;
    project.writeFile(name, source);
    return project.resolvePath(name);
  });
  const codes = expectEqualReports(project, paths).flatMap(({ diagnostics }) =>
    diagnostics.map(({ code }) => code),
  );
  expect(new Set(codes).size).toBeGreaterThan(8);
});
