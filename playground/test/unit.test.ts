import { randomBytes } from "node:crypto";
import { deflateSync } from "node:zlib";
import { ChangeSet, Text } from "@codemirror/state";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decodeDraft, encodeDraft } from "../src/drafts/share";
import { computeTextChanges } from "../src/editor/textChanges";
import { computeWhitespaceChanges } from "../src/editor/whitespaceChanges";
import { computeLayout } from "../src/graph/layout";
import { parseCaseLines, serializeCaseLines } from "../src/project/caseLines";
import { parseDiffLines } from "../src/review/diffLines";

test("any draft round-trips through a share link", async () => {
  const text = fc.string({ unit: "binary" });
  const cases = fc.array(
    fc.record({ input: text, outcome: fc.constant("raises"), expected: text }),
  );
  const draft = fc.record({
    name: text,
    source: text,
    checks: fc.uniqueArray(fc.record({ name: text, cases }), { selector: ({ name }) => name }),
  });
  await fc.assert(
    fc.property(draft, async (shared) => {
      expect(await decodeDraft(await encodeDraft(shared))).toEqual(shared);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("decodeDraft rejects oversized or malformed content", async () => {
  const decodeText = (text) => decodeDraft(deflateSync(text).toString("base64url"));
  await expect(decodeText(Buffer.alloc(200 << 20))).rejects.toThrow("size limit of 4 MiB");
  for (const text of ["<html>", "null", "[".repeat(100_000), '{"version":1,"checks":[1]}']) {
    await expect(decodeText(text)).rejects.toThrow("not a valid draft");
  }
});

test("encodeDraft rejects a draft over either size limit", async () => {
  for (const source of [" ".repeat(5 << 20), randomBytes(1 << 20).toString("base64")]) {
    await expect(encodeDraft({ name: "a", source, checks: [] })).rejects.toThrow("too large");
  }
});

test("decodeDraft reads a link of format version 1", async () => {
  expect(
    await decodeDraft(
      "eJw1yssJgDAQhOFe5hwEr7lbhXgI64JBTEIeIgQLsg4bc6PInObjr9g5JusddK_gzMbQMJ07oJB8idT-fcmjhWlN0GP9M2pqEn9oXShZtJ7CvmTybxSNbYUCH4Ep8yw24JxkD8uGKHc",
    ),
  ).toEqual({
    name: "a.nx",
    source: "é",
    checks: [{ name: "c", cases: [{ input: "{}", outcome: "raises", expected: "E" }] }],
  });
});

test.for([computeWhitespaceChanges, computeTextChanges])(
  "%o transforms any text into any other",
  async (computeChanges) => {
    const text = fc.string({ unit: fc.constantFrom("a", "b", " ", "\n", ",", "😀", "😁") });
    await fc.assert(
      fc.property(text, text, (before, after) => {
        const changes = ChangeSet.of(computeChanges(before, after), before.length);
        expect(changes.apply(Text.of(before.split("\n"))).toString()).toBe(after);
      }),
      { seed: 1 },
    );
  },
);

test("parseDiffLines classifies a changed line that resembles a header as changed", () => {
  const diff =
    "--- a/x\n+++ b/x\n@@ -4,2 +4,2 @@\n same\n--- a/y\n+++ b/y\n\\ No newline\n--- a/z\n";
  expect(
    parseDiffLines(diff).map(({ kind, before, after }) => [kind, before, after].join(" ").trim()),
  ).toEqual(["header", "header", "hunk", "context 4 4", "removed 5", "added  5", "hunk", "header"]);
});

test("computeLayout orders nodes whose ids are Object.prototype keys", () => {
  const { positions } = computeLayout(
    [
      ["__proto__", 100],
      ["constructor", 100],
    ],
    [{ from: "constructor", to: "__proto__" }],
  );
  expect(positions.get("__proto__").x).toBeGreaterThan(positions.get("constructor").x + 100);
});

test("computeLayout returns every edge of a dense graph, from left to right", () => {
  const ids = Array.from({ length: 60 }, (_, index) => `g${index}`);
  const edges = ids.flatMap((to, index) =>
    ids.slice(0, index - (index % 2)).map((from) => ({ from, to })),
  );
  const { positions, paths } = computeLayout(
    ids.map((id) => [id, 100]),
    edges,
  );
  expect(paths).toHaveLength(edges.length);
  expect(edges.filter(({ from, to }) => positions.get(from).x >= positions.get(to).x)).toEqual([]);
});

test("any case round-trips through a line of a case file", async () => {
  const json = fc.oneof(fc.json(), fc.bigInt().map(String), fc.constant("1.0"));
  await fc.assert(
    fc.property(json, json, fc.string({ unit: "binary" }), (input, expected, note) => {
      const text = serializeCaseLines([{ input, outcome: "returns", expected, note }]);
      const [parsed] = parseCaseLines(text);
      const reserialized = serializeCaseLines([{ ...parsed, line: undefined }]);
      expect(reserialized.replaceAll(" ", "")).toBe(text.replaceAll(" ", ""));
      expect(parsed.note).toBe(note);
    }),
    { seed: 1 },
  );
});

test("parseCaseLines returns no rows for a line that a row would change", () => {
  for (const line of ["{", "null", '{"input": 1}', '{"input": 1, "expected": 1, "other": 1}']) {
    expect(parseCaseLines(`{"input": 1, "expected": 1}\n${line}\n`)).toBeUndefined();
  }
});
