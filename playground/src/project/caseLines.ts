// Converts between the rows of the Cases tab and the lines of `checks/NAME.jsonl`.

import type { DraftCase } from "../drafts/draft";
import { addJsonSpacing, parseExactJson } from "../json";

const ROW_FIELDS = new Set(["input", "expected", "raises", "out_of_domain", "note"]);

/** Returns the cases of `text`, or `undefined` if a line cannot be represented as a row. */
export function parseCaseLines(text: string): DraftCase[] | undefined {
  const lines = text.split("\n").filter((line) => line.trim());
  const cases = lines.map(parseCaseLine).filter((draftCase) => draftCase !== undefined);
  return cases.length === lines.length ? cases : undefined;
}

/** Serializes `cases`. A row that was not edited keeps its line, so a save makes a minimal diff. */
export function serializeCaseLines(cases: DraftCase[]): string {
  return cases.map((draftCase) => `${draftCase.line ?? serializeCaseLine(draftCase)}\n`).join("");
}

function parseCaseLine(line: string): DraftCase | undefined {
  let fields: Record<string, unknown>;
  try {
    fields = { ...(parseExactJson(line) as object) };
  } catch {
    return undefined;
  }
  const { input, expected, raises, out_of_domain, note } = fields;
  const outcomeCount = [expected, raises, out_of_domain].filter(
    (field) => field !== undefined,
  ).length;
  const hasOnlyRowFields = Object.keys(fields).every((name) => ROW_FIELDS.has(name));
  if (input === undefined || outcomeCount !== 1 || !hasOnlyRowFields) return undefined;
  if (note !== undefined && typeof note !== "string") return undefined;
  const row = { input: formatValue(input), note, line };
  if (expected !== undefined)
    return { ...row, outcome: "returns", expected: formatValue(expected) };
  if (typeof raises === "string") return { ...row, outcome: "raises", expected: raises };
  return out_of_domain === true ? { ...row, outcome: "out_of_domain", expected: "" } : undefined;
}

function formatValue(value: unknown): string {
  return addJsonSpacing(JSON.stringify(value));
}

function serializeCaseLine({ input, outcome, expected, note }: DraftCase): string {
  const outcomeField = {
    returns: `"expected": ${expected}`,
    raises: `"raises": ${JSON.stringify(expected.trim())}`,
    out_of_domain: '"out_of_domain": true',
  }[outcome];
  const noteField = note === undefined ? "" : `, "note": ${JSON.stringify(note)}`;
  // In valid JSON, a line break is whitespace between tokens.
  return `{"input": ${input}, ${outcomeField}${noteField}}`.replace(/[\r\n]/g, " ");
}
