// No argument may trap the wasm instance. A trap would be thrown as `internal_error`.

import * as nexa from "@nexa-lang/web";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createProgram, EXAMPLES } from "./support/examples";

const { Analysis, check, compile, NexaError } = nexa;

function getThrownCode(operation) {
  try {
    operation();
    return undefined;
  } catch (error) {
    expect(error).toBeInstanceOf(NexaError);
    expect(error.code, error.message).not.toBe("internal_error");
    return error.code;
  }
}

function callEveryApi(source, secondArgument, offset = 0) {
  const functions = [
    "check",
    "compile",
    "compileSource",
    "outline",
    "format",
    "readLock",
    "parseValue",
  ];
  for (const name of functions) getThrownCode(() => nexa[name](source, secondArgument));
  const analysis = new Analysis(source, secondArgument);
  const queries = ["diagnostics", "highlights", "completions", "hover", "definition", "symbols"];
  for (const name of queries) getThrownCode(() => analysis[name](offset));
  getThrownCode(() => analysis.rename(offset, secondArgument));
}

test.each([undefined, null, 1, 1n, {}, ["a"], Symbol(), new Uint8Array(2), Object("a")])(
  "%o is rejected as a source",
  (source) => {
    expect(getThrownCode(() => check(source))).toBe("invalid_argument");
    callEveryApi(source);
  },
);

test("arbitrary options never cause an internal error", async () => {
  const anything = fc.anything({ withBigInt: true, withMap: true, withTypedArray: true });
  const names = fc.constantFrom("path", "environment", "files", "knownChecks", "harness");
  await fc.assert(
    fc.property(fc.oneof(anything, fc.dictionary(names, anything)), (options) => {
      callEveryApi(createProgram(""), options);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("queries at any offset of a truncated example never cause an internal error", async () => {
  const offset = fc.oneof(fc.noBias(fc.nat(1500)), fc.double());
  await fc.assert(
    fc.property(fc.constantFrom(...EXAMPLES), offset, offset, ({ source }, length, queryOffset) => {
      callEveryApi(source.slice(0, length), undefined, queryOffset);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a lone surrogate is reported at its offset and is never replaced", () => {
  const source = createProgram(
    'goal g() -> String { intent "\ufffd😀" implementation value "\ud800" }',
  );
  const start = source.indexOf("\ud800");
  const expectedDiagnostic = { code: "invalid_text", range: { start, end: start + 1 } };
  expect(check(source)).toMatchObject({ program: null, diagnostics: [expectedDiagnostic] });
  expect(compile(source).plan).toBeNull();
  expect(new Analysis(source).diagnostics()).toMatchObject([expectedDiagnostic]);
  expect(getThrownCode(() => nexa.format(source))).toBe("invalid_text");
  expect(check(source.replace("\ud800", "")).diagnostics).toEqual([]);
});

const createPythonProgram = (code) =>
  createProgram(`goal g() -> Int { intent "x" capabilities [sandbox.exec] implementation python """
def solve(inputs):
    return ${code}
""" }`);

const NESTINGS = {
  literal: (n) =>
    createProgram(
      `goal g() -> Json { intent "x" implementation value ${"[".repeat(n)}${"]".repeat(n)} }`,
    ),
  type: (n) => createProgram(`goal g() -> ${"[".repeat(n)}Int${"]".repeat(n)} { intent "x" }`),
  dependencies: (n) =>
    createProgram(
      Array.from(
        { length: n },
        (_, i) => `goal g${i}() -> Int { intent "x" depends [g${i + 1}] }`,
      ).join("\n"),
    ),
  "Python brackets": (n) => createPythonProgram(`${"(".repeat(n)}1${")".repeat(n)}`),
  "Python operators": (n) => createPythonProgram(`${"1 + ".repeat(n)}1`),
  "Python prefixes": (n) => createPythonProgram(`${"-".repeat(n)}1`),
  "Python powers": (n) => createPythonProgram(`${"1**-".repeat(n / 2)}1`),
  "Python open brackets": (n) => createPythonProgram("(".repeat(n)),
  "Python lambdas": (n) => createPythonProgram(`${"lambda: ".repeat(n)}1`),
  "agent brackets": (n) => `flow main { x = ${"(".repeat(n)}1${")".repeat(n)}; }`,
  "agent operators": (n) => `flow main { x = ${"1 + ".repeat(n)}1; }`,
  "agent fields": (n) => `flow main { x = y${".z".repeat(n)}; }`,
  "agent blocks": (n) => `flow main { ${"if (x) { ".repeat(n)}A.run(1);${"}".repeat(n)} }`,
  "agent branches": (n) => `flow main { ${"if (x) { A.run(1); } else ".repeat(n)}{} }`,
  json: (n) => `${"[".repeat(n)}${"]".repeat(n)}`,
};

test.each(Object.keys(NESTINGS))("deep nesting causes no internal error: %s", (kind) => {
  for (const depth of [30, 60, 95, 190, 500, 950, 2500, 6000]) callEveryApi(NESTINGS[kind](depth));
});

test("the instance remains usable after an exception aborts a call", () => {
  const analysis = new Analysis(createProgram("goal"));
  const before = analysis.diagnostics();
  const files = {
    get read() {
      throw new Error("mid-call");
    },
  };
  expect(() => check("", { files })).toThrow("mid-call");
  expect(analysis.diagnostics()).toEqual(before);
});
