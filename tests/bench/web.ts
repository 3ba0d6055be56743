// Prints the duration of each run of one measurement, as a JSON array of milliseconds. See web.py.

import assert from "node:assert";

declare global {
  /** In the page: resolves to the latency of the last keystroke, in milliseconds. */
  var keystrokeLatency: Promise<number>;
}

const createGoal = (n: number) => `    goal g${n}(x: Int) -> Int {
        intent "Add ${n} to x."
        capabilities [sandbox.exec]
        depends [${n ? `g${n - 1}` : ""}]
        example {"x": 1} -> ${n + 1}
        implementation python """
            def solve(inputs):
                return inputs["x"] + ${n}
        """
    }
`;

const createAgent = (n: number) => `agent A${n} {
    prompt: "Answer question ${n}."
}

flow f${n}(topic: str) {
    reply = A${n}.run("About #{topic}");
    if (reply == "more") {
        print(reply);
    }
}
`;

const createProgram = (goals: string) => `language "3.0"\nprogram P {\n${goals}}\n`;
const createNames = (count: number, prefix = "g") =>
  Array.from({ length: count }, (_, n) => prefix + n);
const createValueGoal = (name: string, depends: string[]) =>
  `goal ${name}() -> Int { intent "é😀 ${depends.join("() ")}" depends [${depends}] implementation value 1 }`;

/** Returns a valid program of about `lines` lines, with a trailing newline. */
function createSource(lines: number, language = "3.0"): string {
  const parts = Array.from({ length: lines / 10 }, (_, n) =>
    language === "3.0" ? createGoal(n) : createAgent(n),
  );
  return language === "3.0" ? createProgram(parts.join("")) : parts.join("");
}

const MEASUREMENTS: Record<string, (argument?: string) => Promise<number[]>> = {
  async timeImport() {
    const started = performance.now();
    const { check } = await import("@nexa-lang/web");
    assert(check(createSource(10)).program);
    return [performance.now() - started];
  },

  async timeVite(sourcePath = "") {
    const { build } = await import("vite");
    const started = performance.now();
    const { default: nexa } = await import("@nexa-lang/web/vite");
    await build({
      plugins: [nexa()],
      logLevel: "silent",
      build: { lib: { entry: sourcePath, formats: ["es"] }, write: false },
    });
    return [performance.now() - started];
  },

  async timeEsbuild(sourcePath = "") {
    const { build } = await import("esbuild");
    const started = performance.now();
    const { default: nexa } = await import("@nexa-lang/web/esbuild");
    await build({ plugins: [nexa()], entryPoints: [sourcePath], bundle: true, write: false });
    return [performance.now() - started];
  },

  async timeCheck() {
    const { check } = await import("@nexa-lang/web");
    const text = createSource(1000);
    const timeRun = () => {
      const started = performance.now();
      assert(check(text).program);
      return performance.now() - started;
    };
    return Array.from({ length: 600 }, timeRun).slice(300);
  },

  /**
   * The program is on one line. Its last goal depends on all others and names each in its intent.
   */
  async timeGrowth() {
    const { Analysis, check, compile, format } = await import("@nexa-lang/web");
    const timeRun = (count: number) => {
      const goalNames = createNames(count);
      const goals = [
        ...goalNames.map((name) => createValueGoal(name, [])),
        createValueGoal("last", goalNames),
      ];
      const text = createProgram(goals.join(" "));
      const [analysis, offset] = [new Analysis(text), text.lastIndexOf("]")];
      const started = performance.now();
      assert(check(text).program && compile(text).plan && format(text));
      for (const query of ["diagnostics", "highlights", "symbols"] as const) analysis[query]();
      for (const query of ["hover", "completions", "references"] as const)
        assert(analysis[query](offset));
      analysis.rename(offset, "other");
      return performance.now() - started;
    };
    return [1000, 10_000].map((count) => Math.min(timeRun(count), timeRun(count), timeRun(count)));
  },

  async timeGraph() {
    await using playground = await openPlayground();
    const { page, pasteSource } = playground;
    const times: number[] = [];
    for (const prefix of "abc") {
      const goalNames = createNames(60, prefix);
      const text = createProgram(
        goalNames.map((name, n) => createValueGoal(name, goalNames.slice(0, n))).join("\n"),
      );
      const started = performance.now();
      await pasteSource(text);
      await page.locator(`.graph-node[title=${prefix}59]`).waitFor();
      times.push(performance.now() - started);
    }

    return times;
  },

  async timeKeystrokes(language) {
    await using playground = await openPlayground();
    const { page, pasteSource } = playground;
    await pasteSource(createSource(5000, language));
    await page.getByText("No problems").waitFor();
    const times: number[] = [];
    for (let round = 0; round < 40; round += 1) {
      for (const [key, expectsError] of [
        ["}", true],
        ["Backspace", false],
      ] as const) {
        await page.evaluate(watchKeystroke, expectsError);
        await page.keyboard.press(key);
        times.push(await page.evaluate(() => globalThis.keystrokeLatency));
      }
    }

    return times.slice(20);
  },
};

async function openPlayground() {
  const { launchBrowser, serveDirectory } = await import("../../web/test/support/browser.ts");
  const [browser, site] = await Promise.all([launchBrowser(), serveDirectory("playground/dist")]);
  const page = await browser.newPage({ permissions: ["clipboard-write"] });
  await page.goto(site.url);
  await page.getByRole("textbox", { name: "Source" }).click();
  return {
    page,
    async pasteSource(text: string) {
      await page.evaluate((text) => navigator.clipboard.writeText(text), text);
      for (const key of ["ControlOrMeta+a", "ControlOrMeta+v"]) await page.keyboard.press(key);
    },
    [Symbol.asyncDispose]: () => browser.close().finally(site.close),
  };
}

/**
 * Runs in the page. Times the next keystroke until the error mark matches `expectsError` and layout
 * is complete.
 */
function watchKeystroke(expectsError: boolean): void {
  const editor = document.querySelector(".cm-content");
  if (!editor) throw new Error("no element matches .cm-content");
  globalThis.keystrokeLatency = new Promise((resolve) => {
    let keydownTime = Number.NaN;
    addEventListener("keydown", ({ timeStamp }) => (keydownTime = timeStamp), {
      capture: true,
      once: true,
    });
    new MutationObserver((_, observer) => {
      if (Boolean(editor.querySelector(".cm-lintRange-error")) !== expectsError) return;
      observer.disconnect();
      editor.getBoundingClientRect();
      resolve(performance.now() - keydownTime);
    }).observe(editor, { childList: true, subtree: true });
  });
}

const [name = "", argument] = process.argv.slice(2);
const runMeasurement = MEASUREMENTS[name];
assert(
  runMeasurement,
  `unknown measurement "${name}": expected one of ${Object.keys(MEASUREMENTS)}`,
);
console.log(JSON.stringify(await runMeasurement(argument)));
