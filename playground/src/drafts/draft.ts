/** One case as entered. Values are strings, because JavaScript would round large integers. */
export interface DraftCase {
  input: string;
  /** An `out_of_domain` input is never run. Only a case file can store one. */
  outcome: "returns" | "raises" | "out_of_domain";
  /** The result as JSON, or the exception's name. */
  expected: string;
  note?: string;
  /** The line of a case file that the case was parsed from, until the case is edited. */
  line?: string;
}

export interface DraftCheck {
  name: string;
  cases: DraftCase[];
}

/** A program and its cases, as persisted in local storage and encoded in share links. */
export interface Draft {
  name: string;
  source: string;
  checks: DraftCheck[];
}

/** The size limit of a draft. Checking a larger one on every keystroke would freeze the page. */
export const MAX_DRAFT_MIB = 4;
export const MAX_DRAFT_BYTES = MAX_DRAFT_MIB << 20;

const FORMAT_VERSION = 1;

export function serializeDraft({ name, source, checks }: Draft): string {
  const storedChecks = checks.map(({ name, cases }) => ({
    name,
    cases: listRunnableCases(cases).map(({ input, outcome, expected }) => ({
      input,
      outcome,
      expected,
    })),
  }));
  return JSON.stringify({ version: FORMAT_VERSION, name, source, checks: storedChecks });
}

export function listRunnableCases(cases: DraftCase[]): DraftCase[] {
  return cases.filter(({ outcome }) => outcome !== "out_of_domain");
}

/** Parses and validates the output of `serializeDraft`. `text` may come from an untrusted link. */
export function parseDraft(text: string): Draft {
  const { version, name, source, checks } = expectObject(parseJson(text));
  if (version !== FORMAT_VERSION)
    throw new Error(`unsupported draft format version: expected ${FORMAT_VERSION}`);
  const draft = {
    name: expectString(name),
    source: expectString(source),
    checks: parseArray(checks, parseCheck),
  };
  const distinct = new Set(draft.checks.map(({ name }) => name));
  return distinct.size === draft.checks.length ? draft : throwMalformedDraft();
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return throwMalformedDraft();
  }
}

function parseCheck(value: unknown): DraftCheck {
  const { name, cases } = expectObject(value);
  return { name: expectString(name), cases: parseArray(cases, parseCase) };
}

function parseCase(value: unknown): DraftCase {
  const { input, outcome, expected } = expectObject(value);
  if (outcome !== "returns" && outcome !== "raises") return throwMalformedDraft();
  return { input: expectString(input), outcome, expected: expectString(expected) };
}

function expectObject(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? { ...value } : throwMalformedDraft();
}

function expectString(value: unknown): string {
  return typeof value === "string" ? value : throwMalformedDraft();
}

function parseArray<T>(value: unknown, parse: (item: unknown) => T): T[] {
  return Array.isArray(value) ? value.map(parse) : throwMalformedDraft();
}

function throwMalformedDraft(): never {
  throw new Error("the data is not a valid draft");
}

/** Removes a byte order mark and converts line endings, which CodeMirror counts as one character. */
export function normalizeText(text: string): string {
  return text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
}
