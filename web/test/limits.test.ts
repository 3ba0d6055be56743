// Input over a limit is rejected with bounded memory and CPU time, and the instance stays usable.

import { execFile } from "node:child_process";
import { truncateSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { createProgram } from "./support/examples";
import { Project, ROOT } from "./support/project";

/** Limits CPU time, which is independent of system load, unlike wall-clock time. */
const RESOURCE_LIMITS = 'ulimit -d 1048576 && ulimit -t 20 && exec "$0" "$@"';

const PRELUDE = `
  import * as nexa from "@nexa-lang/web";
  const { Analysis, check, compile, compileFile, format, parseValue, readLock } = nexa;
  const repeatMib = (count, unit = " ") => unit.repeat(count << 20);
  const nestText = (open, core, close, depth = 1e5) => open.repeat(depth) + core + close.repeat(depth);
  const createProgram = ${createProgram};
  const createGoal = (type, code, name = "g") => createProgram(
    \`goal \${name}() -> \${type} { intent "x" capabilities [sandbox.exec] implementation \${code} }\`,
  );
  const createPythonGoal = (code) => createGoal("Json", \`python "def solve(inputs): return \${code}"\`);
  const validSource = createGoal("Int", "value 1");
`;

/** Evaluates `expression` in a Node subprocess under `RESOURCE_LIMITS`, and returns its errors. */
async function collectErrors(expression) {
  const script = `${PRELUDE}
    let errors;
    try {
      errors = (${expression}).diagnostics.filter(({ severity }) => severity === "error");
    } catch (error) {
      errors = [error];
    }
    if (!check(validSource).program) process.exit(1);
    console.log(errors.slice(0, 3).map(({ code, message }) => code + ": " + message).join("\\n"));
  `;
  const node = [process.execPath, "--input-type=module", "--eval", script];
  return (
    await promisify(execFile)("sh", ["-c", RESOURCE_LIMITS, ...node], { cwd: ROOT })
  ).stdout.trim();
}

test.each([
  ["check(repeatMib(65))", /^input_too_large: the source .* 64 MiB/],
  ['compile(repeatMib(60, "語"))', /^input_too_large/],
  ['format(repeatMib(33, "é"))', /^input_too_large/],
  ["new Analysis(repeatMib(65)).symbols()", /^input_too_large/],
  ["parseValue(repeatMib(65))", /^input_too_large: the value/],
  ["check(validSource, { environment: repeatMib(65) })", /^input_too_large: the environment/],
  ["readLock(validSource, repeatMib(257))", /^input_too_large: the lock .* 256 MiB/],
  ["readLock(validSource, repeatMib(65))", /^lock_invalid/],
  [`check('include "a.nx";', { files: { "a.nx": repeatMib(65) } })`, /64 MiB/],
  [
    `check('include "a.nx"; include "b.nx";', { files: { "a.nx": repeatMib(33), "b.nx": repeatMib(33) } })`,
    /^source_too_large/,
  ],
  [
    `check('include "a.nx";', { files: { locate: (_, from) => from + ".nx", read: () => 'include "a.nx";' } })`,
    /64/,
  ],
  [
    `format(createGoal("Json", "value " + nestText("[", "null,".repeat(1e6), "]", 500)))`,
    /^source_too_large/,
  ],
  ['check(createGoal("Int", "value 1", "g".repeat(1001)))', /^syntax_error.*1,?000/],
  ['check(createGoal("Json", "value " + nestText("[", "", "]")))', /^invalid_literal.*512/],
  ['check(createGoal(nestText("[", "Int", "]"), "value []"))', /32/],
  ['check(createPythonGoal(nestText("(", "1", ")")))', /^invalid_implementation/],
  ['check(createPythonGoal(nestText("-", "1", "")))', /^invalid_implementation/],
  ['check("flow main { x = " + nestText("(", "1", ")") + " }")', /^nesting_limit.*100/],
  ['check(validSource, { environment: nestText("[", "", "]") })', /^environment_invalid.*512/],
  ['parseValue(nestText("[", "", "]"))', /^invalid_argument.*512/],
  [
    `readLock(validSource, '{"lock_version": 1, "goals": ' + nestText("[", "", "]") + "}")`,
    /^lock_invalid/,
  ],
])("%s", async (expression, expectedError) => {
  expect(await collectErrors(expression)).toMatch(expectedError);
});

test("files that are not included are not copied into wasm memory", async () => {
  const files = "{ ...Array(30).fill(repeatMib(60)) }";
  expect(await collectErrors(`check("flow main {}", { files: ${files} })`)).toBe("");
});

test("compileFile rejects a file over the size limit and a device file", async () => {
  const project = new Project({ "sparse.nx": "" });
  truncateSync(project.resolvePath("sparse.nx"), 1500 << 20);
  const collectCompileErrors = (path) => collectErrors(`compileFile(${JSON.stringify(path)})`);
  expect(await collectCompileErrors(project.resolvePath("sparse.nx"))).toContain("64 MiB");
  expect(await collectCompileErrors("/dev/zero")).toContain("/dev/zero");
});
