import durations from "../../examples/durations.nx?raw";
import invoice from "../../examples/invoice.nx?raw";
import maintain from "../../examples/maintain.nx?raw";
import newsroom from "../../examples/newsroom.nx?raw";
import primes from "../../examples/primes.nx?raw";
import refund from "../../examples/refund.nx?raw";
import slug from "../../examples/slug.nx?raw";
import type { Draft, DraftCase } from "./draft";

interface Example {
  label: string;
  detail: string;
  draft: Draft;
}

export const BLANK_DRAFT = createDraft("untitled.nx", 'language "3.0"\n\nprogram Untitled {\n}\n');

export const FIRST_EXAMPLE = createDraft("slug.nx", slug, {
  "checks.slug": [
    createReturnCase('{"title": "  Two   spaces "}', '"two-spaces"'),
    createReturnCase('{"title": "Top 10: C & Rust!"}', '"top-10-c-rust"'),
    createReturnCase('{"title": "---"}', '""'),
  ],
});

export const EXAMPLES: { title: string; examples: Example[] }[] = [
  {
    title: "Goals",
    examples: [
      {
        label: "A function",
        detail: "An intent, an example and frozen cases",
        draft: FIRST_EXAMPLE,
      },
      {
        label: "Goals that call each other",
        detail: "Records, expected exceptions and a review",
        draft: createDraft("invoice.nx", invoice, {
          "checks.lines": [
            createReturnCase(
              '{"text": "1 x green tea @ 0.29"}',
              '{"item": "green tea", "quantity": 1, "cents": 29}',
            ),
            { input: '{"text": "2 x tea @ free"}', outcome: "raises", expected: "ValueError" },
          ],
          "checks.totals": [
            createReturnCase('{"lines": ["2 x tea @ 3.50", "1 x pot @ 18.00"]}', "3000"),
            createReturnCase('{"lines": []}', "0"),
          ],
        }),
      },
      {
        label: "Your own code",
        detail: "Builds with no model and no key",
        draft: createDraft("primes.nx", primes, {
          "checks.primes": [
            createReturnCase('{"n": 1}', "false"),
            createReturnCase('{"n": 2}', "true"),
            createReturnCase('{"n": 91}', "false"),
          ],
        }),
      },
      {
        label: "TypeScript",
        detail: "A goal that Vite and esbuild can import",
        draft: createDraft("durations.nx", durations, {
          "checks.durations": [
            createReturnCase('{"seconds": 0}', '"0:00"'),
            createReturnCase('{"seconds": 3605}', '"60:05"'),
          ],
        }),
      },
      {
        label: "Repository maintenance",
        detail: "A tested patch, applied when you approve it",
        draft: createDraft("maintain.nx", maintain),
      },
    ],
  },
  {
    title: "Agents",
    examples: [
      {
        label: "A flow of agents",
        detail: "Parallel stages and structured output",
        draft: createDraft("newsroom.nx", newsroom),
      },
      {
        label: "A tool that needs approval",
        detail: "The run waits for your decision",
        draft: createDraft("refund.nx", refund),
      },
    ],
  },
];

function createDraft(
  name: string,
  source: string,
  checks: Record<string, DraftCase[]> = {},
): Draft {
  return { name, source, checks: Object.entries(checks).map(([name, cases]) => ({ name, cases })) };
}

function createReturnCase(input: string, expected: string): DraftCase {
  return { input, outcome: "returns", expected };
}
