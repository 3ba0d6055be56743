import type { Failure } from "@nexa-lang/web";

/** Maps the sidecar's names of inputs, which are those of the command line, to field labels. */
const FIELD_LABELS = new Map([
  ["--request", "“What should change”"],
  ["--include", "“May change”"],
  ["`include`", "“May change”"],
  ["--read", "“May only read”"],
  ["`read`", "“May only read”"],
  ["--repository", "the repository"],
  ["--actor", "“Your name”"],
  ["--input-json", "“Input”"],
  ["`input_json`", "“Input”"],
]);

const INPUT_NAME = new RegExp(`(?:${[...FIELD_LABELS.keys()].join("|")})(?![\\w-])`, "g");

/** Returns `failure` with the page's fields and steps instead of flags and HTTP headers. */
export function adaptToPage({ error, message, hint }: Failure): Failure {
  if (error === "unauthorized") {
    return { error, message, hint: "to sign in, run `nexa serve --open`" };
  }
  const replaceNames = (text: string) =>
    text.replace(INPUT_NAME, (name) => FIELD_LABELS.get(name) ?? name);
  // A hint that quotes a command remains valid as it is.
  const adaptedHint = hint && !hint.includes("`nexa ") ? replaceNames(hint) : hint;
  const isAboutRequest = error.endsWith("request_invalid");
  return { error, message: isAboutRequest ? replaceNames(message) : message, hint: adaptedHint };
}
