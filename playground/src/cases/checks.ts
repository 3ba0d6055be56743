import { type Capability, check, type Failure, type Goal, type Program } from "@nexa-lang/web";
import { type DraftCase, type DraftCheck, listRunnableCases } from "../drafts/draft";
import { memoize } from "../memoize";
import { toFailure } from "../ui/failure";

interface CaseErrors {
  input?: string;
  expected?: string;
}

function validateCase({ input, outcome, expected }: DraftCase): CaseErrors {
  if (outcome === "out_of_domain") return { input: getJsonError(input) };
  const exceptionNameError = expected.trim()
    ? undefined
    : "Name an exception, such as ValueError or RangeError.";
  return {
    input: getJsonError(input),
    expected: outcome === "raises" ? exceptionNameError : getJsonError(expected),
  };
}

/** Returns whether `draft` is valid input for the checker and the sidecar. */
export const isComplete = memoize(
  (draft: DraftCheck): boolean => draft.cases.every(hasValidJson) && !findCheckerError(draft),
);

/** Returns the first error of `draftCase`, and the part that it is in if that is known. */
export const findCaseError = memoize(
  (draftCase: DraftCase): { message: string; part?: keyof CaseErrors } | undefined => {
    const { input, expected } = validateCase(draftCase);
    if (input) return { message: input, part: "input" };
    if (expected) return { message: expected, part: "expected" };
    const failure = findCheckerError({ name: "checks.row", cases: [draftCase] });
    return failure && { message: failure.message.replace(CHECKER_LOCATION, "") };
  },
);

/** The position in the generated environment file, which the user has never seen. */
const CHECKER_LOCATION = /^.*cases\[0\]\S*:? | at line \d+,? column \d+/g;

/** Returns the checker's error for valid JSON, such as an invalid exception name. */
export function findCheckerError(draft: DraftCheck): Failure | undefined {
  if (listRunnableCases(draft.cases).length === 0) return undefined;
  try {
    check("", { environment: serializeEnvironment([draft]) });
    return undefined;
  } catch (error) {
    return toFailure(error);
  }
}

function hasValidJson(draftCase: DraftCase): boolean {
  const { input, expected } = validateCase(draftCase);
  return !input && !expected;
}

export function serializeEnvironment(checks: DraftCheck[], capabilities?: Capability[]): string {
  const capabilitiesField = capabilities ? `, "capabilities": ${JSON.stringify(capabilities)}` : "";
  return `{"checks": ${serializeChecks(checks)}${capabilitiesField}}\n`;
}

function getJsonError(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    if (!text.trim()) return "Write a JSON value.";
    if (/^\s*['\p{L}]/u.test(text)) return 'This is not JSON. Text needs "double quotes".';
    return `This is not JSON: ${(error as SyntaxError).message}`;
  }
}

/**
 * Serializes complete `checks` in the environment file format. Values are copied verbatim, because
 * parsing would round large integers and convert 1.0 to 1.
 */
export function serializeChecks(checks: DraftCheck[]): string {
  const formatArray = (items: string[], indent: string) =>
    `[${items.map((item) => `\n${indent}  ${item}`).join(",")}\n${indent}]`;
  const serializeCase = ({ input, outcome, expected }: DraftCase) =>
    outcome === "raises"
      ? `{"input": ${input.trim()}, "raises": ${JSON.stringify(expected.trim())}}`
      : `{"input": ${input.trim()}, "expected": ${expected.trim()}}`;
  const serializeCheck = ({ name, cases }: DraftCheck) =>
    `{"name": ${JSON.stringify(name)}, "cases": ${formatArray(listRunnableCases(cases).map(serializeCase), "  ")}}`;
  return formatArray(checks.map(serializeCheck), "");
}

/**
 * Returns the input of the first example of `goal`, or else a placeholder of the parameter types.
 */
export function createSampleInput(goal: Goal, program: Program): string {
  const example = goal.examples?.[0]?.input_json;
  return example ?? createSampleFields(getCallerParameters(goal), program, 0);
}

export function createSampleResult(goal: Goal, program: Program): string {
  return createSampleValue(goal.return_type, program, 0);
}

/** Returns the parameters of `goal`, except the injected `dependencies`. */
export function getCallerParameters(goal: Goal): Goal["parameters"] {
  return goal.parameters.filter(({ name }) => name !== "dependencies");
}

const SAMPLES = new Map([
  ["Int", "0"],
  ["Float", "0.0"],
  ["String", '""'],
  ["Bool", "false"],
  ["Decimal", '"0"'],
  ["Date", '"2000-01-01"'],
  ["DateTime", '"2000-01-01T00:00:00Z"'],
  ["Bytes", '""'],
]);
const MAX_SAMPLE_DEPTH = 3;

function createSampleValue(type: string, program: Program, depth: number): string {
  const definition = program.types?.find(({ name }) => name === type);
  if (definition && depth < MAX_SAMPLE_DEPTH) {
    return definition.alias
      ? createSampleValue(definition.alias, program, depth + 1)
      : createSampleFields(definition.fields, program, depth + 1);
  }
  if (type.endsWith("?")) return "null";
  const firstVariant = /^"(?:[^"\\]|\\.)*"/.exec(type)?.[0];
  // A tuple gets an empty array, which shows its form but not its items.
  const emptyCollection = { "[": "[]", "(": "[]", "{": "{}" }[type.charAt(0)];
  return SAMPLES.get(type) ?? firstVariant ?? emptyCollection ?? "null";
}

function createSampleFields(fields: Goal["parameters"], program: Program, depth: number): string {
  const members = fields.map(
    ({ name, type, default_json }) =>
      `"${name}": ${default_json ?? createSampleValue(type, program, depth)}`,
  );
  return `{${members.join(", ")}}`;
}
