// The Vite and esbuild plugins, with real bundlers and a real browser.

import { existsSync, rmSync } from "node:fs";
import esbuildPlugin from "@nexa-lang/web/esbuild";
import vitePlugin from "@nexa-lang/web/vite";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { describe, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "./support/browser";
import {
  APPLICATION_OUTPUT,
  buildShop,
  createApplication,
  createShop,
  readOutput,
  replaceText,
  runTsc,
} from "./support/shop";

const OUTPUT_PATH = "dist/main.mjs";
const SLUG_APPLICATION = 'import { slug } from "./shop.nx"; export const output = slug("A b");';

function createEsbuildOptions(project, options) {
  return {
    absWorkingDir: project.directory,
    entryPoints: ["main.ts"],
    outfile: OUTPUT_PATH,
    bundle: true,
    format: "esm",
    logLevel: "silent",
    plugins: [esbuildPlugin(options)],
  };
}

function createViteConfig(project, options, buildOptions = {}) {
  const lib = { entry: "main.ts", formats: ["es"], fileName: () => "main.mjs" };
  return {
    root: project.directory,
    logLevel: "silent",
    plugins: [vitePlugin(options)],
    build: { lib, ...buildOptions },
  };
}

const BUNDLERS = [
  {
    name: "Vite",
    bundle: (project, options) => vite.build(createViteConfig(project, options)),
    async watch(project) {
      const watcher = await vite.build(createViteConfig(project, {}, { watch: {} }));
      onTestFinished(() => watcher.close());
    },
  },
  {
    name: "esbuild",
    bundle: (project, options) => esbuild.build(createEsbuildOptions(project, options)),
    async watch(project) {
      const context = await esbuild.context(createEsbuildOptions(project));
      onTestFinished(() => context.dispose());
      await context.watch();
    },
  },
];

const createSlugShop = (files) => createShop({ "main.ts": SLUG_APPLICATION, ...files });

function changeSeparator(project) {
  replaceText(project, "lib/text.nxlib", 'String = "-"', 'String = "~"');
  replaceText(project, "lib/text.nxlib", "hello-world", "hello~world");
  replaceText(project, "shop.nx", "green-tea", "green~tea");
}

describe.each(BUNDLERS)("the $name plugin", ({ bundle, watch }) => {
  test("bundles the locked code, and writes declarations that tsc accepts", async () => {
    const project = createShop({ "main.ts": createApplication("./shop.nx") });
    await bundle(project);
    expect(readOutput(project, OUTPUT_PATH)).toBe(APPLICATION_OUTPUT);
    expect(runTsc(project, "--allowArbitraryExtensions", "main.ts")).toBe("");
  });

  test("omits the goals that are not imported, and every frozen case", async () => {
    const project = createSlugShop();
    await bundle(project, { declarations: false });
    expect(readOutput(project, OUTPUT_PATH)).toBe("a-b");
    expect(project.readFile(OUTPUT_PATH)).not.toMatch(/no price|Temporal|a_b/);
    expect(existsSync(project.resolvePath("shop.d.nx.ts"))).toBe(false);
  });

  test("fails the bundle with the reason for a stale lockfile", async () => {
    const project = createSlugShop();
    replaceText(project, "checks/slug.csv", "a_b", "a+b");
    await expect(bundle(project)).rejects.toThrow(
      /shop.nx: lock_mismatch: .* `slug` is stale: the check `checks.slug` changed .*checks\/slug.csv\)\nhint: run `nexa build`/,
    );
    expect(existsSync(project.resolvePath(OUTPUT_PATH))).toBe(false);
  });

  test("rebuilds in watch mode when a missing lockfile appears, and when it changes", async () => {
    const project = createSlugShop();
    const readBundle = () => project.readFile(OUTPUT_PATH);
    rmSync(project.resolvePath("shop.nx.lock"));
    await watch(project);
    buildShop(project);
    await expect.poll(readBundle).toContain('"-"');
    changeSeparator(project);
    buildShop(project);
    await expect.poll(readBundle).toContain('"~"');
  });
});

describe("a bundle", () => {
  const bundle = (project, options) => esbuild.build(createEsbuildOptions(project, options));

  test("fails with the cause after a change to any input file", async () => {
    const project = createSlugShop();
    const edits = [
      ["shop.nx", "Divide total.", "Split.", "`share` is stale: its contract changed"],
      ["lib/text.nxlib", "a-z0-9", "a-z", "`slug` is stale: its contract changed"],
      ["share.ts", "total / parts", "total", "`share` is stale: its contract changed"],
      ["checks/slug.jsonl", "?!", "!", "the check `checks.slug` changed"],
      ["checks/slug.jsonl", "title", "name", "case_invalid: checks/slug.jsonl: line 1"],
      ["nexa.json", "0.33", "0.34", "the check `checks.share` changed"],
      ["nexa.json", "checks.share", "checks.other", "checker_missing: the check `checks.share`"],
      ["nexa.json", "{", '{"limits": {"case_seconds": 1},', "`image` or `limits` changed"],
      ["nexa.json", "{", '{"requirements": "package-lock.json",', "the pinned packages changed"],
      ["shop.nx.lock", "total / parts", "total", "lock_invalid: the lock was edited"],
      ["shop.nx.lock", "{", "<<<<<<< ours\n=======\n>>>>>>> theirs\n{", "merge conflict"],
      ["lib/text.nxlib", "-> String", "-> Strng", /text.nxlib:4:\d+: unknown_type/],
    ];
    project.writeFile("package-lock.json", { packages: {} });
    for (const [name, from, to, expectedMessage] of edits) {
      const original = project.readFile(name);
      replaceText(project, name, from, to);
      await expect(bundle(project), `${name}: ${to}`).rejects.toThrow(expectedMessage);
      project.writeFile(name, original);
    }
    await bundle(project);
  });

  test("fails for explicit code that builds but keeps state between calls", async () => {
    const project = createSlugShop();
    const statefulResult = "++callCount > 1 ? 0 : total / parts;\n}\nlet callCount = 0;";
    replaceText(project, "share.ts", "total / parts;\n}", statefulResult);
    buildShop(project);
    await expect(bundle(project)).rejects.toThrow("inconsistent_code: `share` cannot be bundled");
  });

  test("fails for a Python program", async () => {
    const project = createSlugShop();
    project.writeFile("shop.nx", 'language "3.0"\nprogram Shop {}\n');
    await expect(bundle(project)).rejects.toThrow("hint: write `target typescript`");
  });

  test("reads the environment file that the options name", async () => {
    const project = createSlugShop();
    project.writeFile("other.json", project.readFile("nexa.json"));
    project.writeFile("nexa.json", {});
    await bundle(project, { environment: project.resolvePath("other.json") });
    expect(readOutput(project, OUTPUT_PATH)).toBe("a-b");
  });

  test("fails instead of replacing a handwritten declaration file", async () => {
    const project = createSlugShop({ "shop.d.nx.ts": "export {};\n" });
    await expect(bundle(project)).rejects.toThrow("export_conflict");
    expect(project.readFile("shop.d.nx.ts")).toBe("export {};\n");
  });
});

test("Vite's development server shows a stale lockfile, and reloads after the build", async () => {
  const project = createSlugShop({
    "index.html": `<output></output><script type="module">
      import { output } from "./main.ts";
      document.querySelector("output").textContent = output;
    </script>`,
  });
  const config = { ...createViteConfig(project), build: {}, server: { port: 0 } };
  const server = await vite.createServer(config);
  onTestFinished(() => server.close());
  await server.listen();
  await using browser = await launchBrowser();
  const page = await browser.newPage();
  await page.goto(server.resolvedUrls.local[0]);
  await page.locator("output", { hasText: "a-b" }).waitFor();
  const waitForError = (text) =>
    page.locator("vite-error-overlay").getByText(text).first().waitFor();

  project.writeFile("checks/share.jsonl", '{"input": {"total": 3}, "expected": 1}\n');
  await waitForError("the check `checks.share` changed");
  changeSeparator(project);
  await waitForError("`slug` is stale: its contract changed");
  buildShop(project);
  await page.locator("output", { hasText: "a~b" }).waitFor();
  expect(await page.locator("vite-error-overlay").count()).toBe(0);
});
