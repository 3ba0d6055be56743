import {
  Analysis,
  check,
  compile,
  compileFile,
  compileSource,
  format,
  outline,
  parseValue,
  readLock,
} from "@nexa-lang/web";
import { describe, expect, test } from "vitest";
import { createProgram } from "./support/examples";
import { Project } from "./support/project";

const getCodes = ({ diagnostics }) => diagnostics.map(({ code }) => code);
const matchError = (code) => expect.objectContaining({ name: "NexaError", code });

describe("check", () => {
  test("ranges and fixes are UTF-16 indices into the original string", () => {
    const source =
      `\ufeff${createProgram('// 😀 é\ngoal g() -> Strin { intent "😀" implementation value "a" }')}`.replaceAll(
        "\n",
        "\r\n",
      );
    const [{ range, fixes, span }] = check(source, { path: "a.nx" }).diagnostics;
    expect(source.slice(range.start, range.end)).toBe("Strin");
    expect(span).toMatchObject({ path: "a.nx", line: 4, column: 13 });
    const [edit] = fixes[0].edits;
    const fixedSource =
      source.slice(0, edit.range.start) + edit.text + source.slice(edit.range.end);
    expect(check(fixedSource).diagnostics).toEqual([]);
  });

  test("an environment, as an object or as text, defines the available checks", () => {
    const source = createProgram('goal g() -> Int { intent "x" ensure checks.one }');
    const environment = { checks: [{ name: "checks.one", cases: [{ expected: 1 }] }] };
    expect(getCodes(check(source, { environment: {} }))).toEqual(["checker_missing"]);
    expect(getCodes(check(source, { environment }))).toEqual([]);
    expect(getCodes(check(source, { environment: JSON.stringify(environment) }))).toEqual([]);
    expect(getCodes(check(source, { environment: {}, knownChecks: ["checks.one"] }))).toEqual([]);
    expect(() => check(source, { environment: { modle: "x" } })).toThrow(
      matchError("environment_invalid"),
    );
  });
});

test("a plan preserves large integers and integral floats through JSON", () => {
  const { plan } = compile(
    createProgram(`goal g(n: Int) -> Float { intent "x" capabilities [sandbox.exec]
      example {"n": 123456789012345678901234567890} -> 100.0 }`),
  );
  expect(JSON.parse(JSON.stringify(plan)).program.goals[0].examples).toEqual([
    { input_json: '{"n":123456789012345678901234567890}', expected: { returns_json: "100.0" } },
  ]);
});

test("parseValue preserves large integers and treats __proto__ as an own key", () => {
  const value = parseValue('{"__proto__": [9007199254740991, -9007199254740992, 1.5]}');
  expect(Object.entries(value)).toEqual([
    ["__proto__", [9007199254740991, -9007199254740992n, 1.5]],
  ]);
});

describe("readLock", () => {
  const source = createProgram(`
    goal big() -> Int { intent "Big." implementation value 123456789012345678901234567890 }
    goal names() -> [String] { intent "Names." depends [big] implementation value ["é"] }
    goal apart() -> Unit { intent "Apart." implementation value null }`);

  function buildLock() {
    const project = new Project({ "p.nx": source });
    expect(project.runNexa("build", "p.nx").status).toBe(0);
    return project.readFile("p.nx.lock");
  }

  test("returns built values and omits stale ones", () => {
    const lock = buildLock();
    expect(readLock(source, JSON.parse(lock))).toMatchObject({
      values: { big: 123456789012345678901234567890n, names: ["é"], apart: null },
      stale: [],
    });
    const edited = readLock(source.replace("Big.", "Bigger."), lock);
    expect(edited.values).toEqual({ apart: null });
    expect(edited.goals.map(({ stale }) => stale?.error)).toEqual([
      "contract_changed",
      "dependency_stale",
      undefined,
    ]);
    expect(readLock(source, lock.replaceAll("é", "x")).stale).toEqual(["names"]);
  });

  test("throws a specific code for an invalid lock or source", () => {
    expect(() => readLock(source, "{")).toThrow(matchError("lock_invalid"));
    expect(() => readLock(source.replace("Int", "Nat"), buildLock())).toThrow(
      matchError("unknown_type"),
    );
  });
});

describe("agent programs", () => {
  const main = 'include "lib/crew.nx";\nflow main { print(Helper.run("hi")); }';
  const files = { "main.nx": main, "lib/crew.nx": 'agent Helper { prompt: "Help." }' };

  test("includes resolve from a map, a provider or the file system", () => {
    const provider = {
      locate: (name) => (name in files ? name : undefined),
      read: (path) => files[path],
    };
    expect(compileFile("main.nx", { files }).sources).toEqual(["main.nx", "lib/crew.nx"]);
    expect(compileSource(main, { files: provider }).python_code).toContain("Helper");
    expect(compileFile(new Project(files).resolvePath("main.nx")).ast.body).toHaveLength(2);
    expect(compile(main, { files })).toMatchObject({ language: "2.4", diagnostics: [] });
    expect(outline(main, { files })[0].steps).toMatchObject([{ kind: "agent", label: "Helper" }]);
  });

  test("a source without a path cannot include from the file system", () => {
    const path = new Project(files).resolvePath("lib/crew.nx");
    expect(compile(`include ${JSON.stringify(path)};`).plan).toBeNull();
  });

  test("a provider's error message appears in the diagnostic", () => {
    const read = () => {
      throw new Error("the share is offline");
    };
    const [{ message }] = check(main, { files: { locate: (name) => name, read } }).diagnostics;
    expect(message).toContain("the share is offline");
  });

  test("compileSource rejects language 3.0", () => {
    expect(() => compileSource(createProgram(""))).toThrow(matchError("version_conflict"));
  });
});

describe("editing", () => {
  const source = createProgram(
    'goal one() -> Int { intent "😀" implementation value 1 }\ngoal two() -> Int { intent "2" depends [one] implementation value 2 }',
  );
  const [declarationOffset, referenceOffset] = [source.indexOf("one"), source.lastIndexOf("one")];

  test("interleaved queries on two analyses return correct results", () => {
    const [analysis, other] = [new Analysis(source), new Analysis("flow main {}")];
    expect(analysis.definition(referenceOffset).range.start).toBe(declarationOffset);
    expect(other.language()).toBe("2.4");
    expect(analysis.hover(referenceOffset).signature).toContain("one() -> Int");
    expect(analysis.references(declarationOffset)).toHaveLength(2);
    expect(analysis.rename(referenceOffset, "first").map(({ range }) => range.start)).toEqual([
      declarationOffset,
      referenceOffset,
    ]);
    expect(() => analysis.rename(referenceOffset, "two")).toThrow(matchError("rename_refused"));
    expect(analysis.completions(referenceOffset).items.map(({ label }) => label)).toContain("one");
    expect(analysis.highlights(declarationOffset, declarationOffset + 1)).toMatchObject([
      { kind: "function" },
    ]);
    expect(JSON.stringify(analysis.symbols())).toContain('"two"');
  });

  test("format matches the output of nexa fmt", () => {
    const project = new Project({ "p.nx": source });
    project.runNexa("fmt", "p.nx");
    expect(format(source)).toBe(project.readFile("p.nx"));
    expect(() => format(createProgram("goal ("))).toThrow(matchError("syntax_error"));
  });
});
