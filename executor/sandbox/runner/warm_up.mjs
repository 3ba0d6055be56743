/** Triggers lazy initialization before a fork, so that each case does not repeat it. */

import { Program } from "./program.mjs";

/**
 * Each feature's pattern in a candidate's types or code, and a call that initializes it.
 * @type {[RegExp, () => unknown][]}
 */
const LAZY_FEATURES = [
  [
    /"Date(Time)?"|Temporal/,
    () => globalThis.Temporal?.Instant.from("1970-01-01T00:00Z").toString(),
  ],
  [/localeCompare|Collator/, () => "a".localeCompare("b")],
  [/toLocaleString|NumberFormat/, () => (0).toLocaleString()],
  [/toLocale(Date|Time)String|DateTimeFormat/, () => new Date(0).toLocaleString()],
];

/** @param {string} candidateJson */
export function warmUpFeatures(candidateJson) {
  for (const [pattern, initializeFeature] of LAZY_FEATURES) {
    if (pattern.test(candidateJson)) initializeFeature();
  }
}

/** Runs calls that return and that throw. */
export function warmUpCalls() {
  /** @type {import("./values.mjs").Type} */
  const type = ["Map", "String", ["Tuple", ["Int", "Float", null]]];
  /** @type {import("./program.mjs").FunctionFields} */
  const candidate = {
    source: "const echo = (value) => value ?? value.missing",
    signature: {
      name: "echo",
      parameters: [["value", type]],
      result: type,
      defaults: {},
      dependencies: null,
      definitions: {},
    },
    calls: [],
    value_types: {},
    import_bindings: [],
  };
  const program = new Program({ candidate, functions: [] }, "null");
  // V8 compiles a regular expression to machine code on its second use, for each string width.
  for (const value of ['{"a":[1,2,"b"]}', '{"€":[1,2,null]}', "null"]) {
    program.runGoal(program.candidate, `{"value":${value}}`);
    program.runGoal(program.candidate, `{"value":${value}}`);
  }
}
