/** Parses `text` so that `JSON.stringify` reproduces each number exactly. */
export function parseExactJson(text: string): unknown {
  return JSON.parse(text, (_key, value: unknown, { source }: { source?: string } = {}) =>
    typeof value === "number" && source ? JSON.rawJSON(source) : value,
  );
}

/** Adds a space after each comma and colon outside strings. `json` may be truncated. */
export function addJsonSpacing(json: string): string {
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?|([,:])(?! )/g, (match, separator) =>
    separator ? `${separator} ` : match,
  );
}
