// A TypeScript program that uses every kind of type, input file and export.

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { Project, ROOT } from "./project";

const SOURCE = String.raw`language "3.0"
include "lib/text.nxlib"

program Shop {
    target typescript

    type Size = "small" | "large"
    type Line = {item: String, size: Size?, price: Decimal, tags: [("a" | "b")?]}
    type Tree = {children: {String: Tree}}
    type Sample = {
        day: Date, at: DateTime, data: Bytes, pair: (Int, Float), price: Decimal,
        by_size: {Size: Int}, by_id: {Int: Bool}, extra: Json, tree: Tree
    }

    goal sample() -> Sample {
        intent "One of each type. */ is text."
        example {} -> {
            "day": "2027-03-31", "at": "2027-03-31T07:30:00Z", "data": "AP8=", "pair": [1, 2.0],
            "price": "1.5", "by_size": {"small": 1}, "by_id": {"-1": true},
            "extra": {"__proto__": [null, "\u2028"]}, "tree": {"children": {}}
        }
        implementation value {
            "day": "2027-03-31", "at": "2027-03-31 09:30+02:00", "data": "AP8=", "pair": [1, 2.0],
            "price": "1.50", "by_size": {"small": 1}, "by_id": {"-1": true},
            "extra": {"__proto__": [null, "\u2028"]}, "tree": {"children": {}}
        }
    }

    goal parse_line(text: String) -> Line {
        intent "Parse an item and its price."
        capabilities [sandbox.exec]
        depends [slug]
        example {"text": "Green Tea@2.50"} -> {"item": "green-tea", "size": null, "price": "2.5", "tags": []}
        example {"text": "tea"} raises ParseError
        implementation typescript """
            class ParseError extends Error {}

            export function parse_line(text) {
              const [item, price] = text.split("@");
              if (item === undefined || price === undefined) throw new ParseError("no price");
              const line: Line = { item: slug(item), size: null, price, tags: [] };
              return line;
            }
        """
    }

    goal share(total: Float, parts: Int = 3) -> Float {
        intent "Divide total."
        capabilities [sandbox.exec]
        example {"total": 1, "parts": 0} raises ParseError
        ensure checks.share
        implementation file "share.ts"
    }

    goal next_day(days: Int) -> Date {
        intent "Add days to the sample's day."
        capabilities [sandbox.exec]
        depends [sample]
        example {"days": 1} -> "2027-04-01"
        implementation typescript """
            export const next_day = (days: number) => sample().day.add({ days });
        """
    }

    goal Share() -> Float {
        intent "A computed value."
        capabilities [sandbox.exec]
        depends [share]
        implementation typescript "export function Share() { return share(12); }"
    }
}
`;

const LIBRARY = `language "3.0"
target typescript

goal slug(title: String, separator: String = "-") -> String {
    intent "Lower-case the title, and join its words."
    capabilities [sandbox.exec]
    example {"title": "Hello, World"} -> "hello-world"
    ensure checks.slug
    implementation typescript """
        export function slug(title: string, separator: string): string {
          return (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join(separator);
        }
    """
}
`;

const SHARE = `export class ParseError extends RangeError {}

export function share(total: number, parts: number): number {
  if (parts === 0) throw new ParseError("parts is 0");
  return total / parts;
}
`;

/** Returns an application whose `shop.nx` is built. */
export function createShop(files = {}) {
  const project = new Project({
    "shop.nx": SOURCE,
    "lib/text.nxlib": LIBRARY,
    "share.ts": SHARE,
    "checks/slug.csv": 'title,separator,expected\n"A b",_,a_b\n',
    "checks/slug.jsonl": '{"input": {"title": "?!"}, "expected": ""}\n',
    "nexa.json": {
      checks: [
        { name: "checks.share", tolerance: 0.01, cases: [{ input: { total: 1 }, expected: 0.33 }] },
      ],
    },
    ...files,
  });
  buildShop(project);
  return project;
}

export function buildShop(project) {
  const { status, stderr } = project.runNexa("build", "shop.nx");
  expect(status, stderr).toBe(0);
}

export function replaceText(project, name, from, to) {
  const text = project.readFile(name);
  expect(text).toContain(from);
  project.writeFile(name, text.replace(from, to));
}

/** Returns an application that imports the shop from `specifier`, and exports `output`. */
export function createApplication(specifier) {
  return `import { type Line, next_day, ParseError, parse_line, Share, sample, share, slug } from "${specifier}";

function isParseError(call: () => unknown): boolean {
  try {
    call();
    return false;
  } catch (error) {
    return error instanceof ParseError;
  }
}

const line: Line = parse_line("Green Tea@2.50");
sample().pair[0] = 7;
export const output = [
  slug("Hello, World"),
  line.item,
  share(6),
  Share(),
  next_day(1).toString(),
  sample().pair[0],
  sample().at.toString(),
  sample().data.join("+"),
  Object.keys(sample().extra as object),
  isParseError(() => parse_line("tea")),
  isParseError(() => share(1, 0)),
  isParseError(() => JSON.parse("")),
].join(" ");

export function rejectWrongTypes(): void {
  // @ts-expect-error The title is a string.
  slug(1);
  // @ts-expect-error A size is one of the variants.
  line.size = "medium";
}
`;
}

export const APPLICATION_OUTPUT =
  "hello-world green-tea 2 4 2027-04-01 1 2027-03-31T07:30:00Z 0+255 __proto__ true true false";

/** Runs `command` in the project, asserts that it succeeds, and returns its standard output. */
export function runCommand(project, command, ...args) {
  const options = { cwd: project.directory, encoding: "utf8" };
  const { status, stdout, stderr } = spawnSync(command, args, options);
  expect(status, stdout + stderr).toBe(0);
  return stdout.trim();
}

/** Type-checks with the strictest options that an application is likely to have. */
export function runTsc(project, ...args) {
  const flags = "--strict --noEmit --noUnusedLocals --erasableSyntaxOnly --verbatimModuleSyntax";
  const moreFlags = "--noImplicitOverride --noUncheckedIndexedAccess --exactOptionalPropertyTypes";
  const allFlags = `${flags} ${moreFlags}`.split(" ");
  return runCommand(project, join(ROOT, "node_modules/.bin/tsc"), ...allFlags, ...args);
}

/** Returns the `output` that the module `path` exports, in a new Node.js process. */
export function readOutput(project, path) {
  const script = `console.log((await import("./${path}")).output)`;
  return runCommand(project, "node", "--input-type=module", "--eval", script);
}
