// Tests the packed tarball, installed into a separate project.

import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build, createServer } from "vite";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchBrowser, serveDirectory } from "./support/browser";
import { ROOT } from "./support/project";

const project = mkdtempSync(join(tmpdir(), "nexa user é "));
const installed = join(project, "node_modules/@nexa-lang/web");
let tarball;
let browser;

function runCommand(command, ...args) {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd: project, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
  return stdout.trim();
}

function runTool(name, ...args) {
  return runCommand(join(ROOT, "node_modules/.bin", name), ...args);
}

async function readPageOutput(url) {
  const page = await browser.newPage();
  await page.goto(url);
  return page.locator("output:not(:empty)").textContent();
}

beforeAll(async () => {
  cpSync(join(import.meta.dirname, "consumer"), project, { recursive: true });
  tarball = runCommand("npm", "pack", "--silent", join(ROOT, "web"));
  runCommand("npm", "install", "--offline", "--no-audit", "--no-fund", `./${tarball}`);
  browser = await launchBrowser();
});

afterAll(async () => {
  await browser?.close();
  rmSync(project, { recursive: true });
});

test.each(["import.mjs", "require.cjs"])("Node needs no init in %s", (script) => {
  expect(runCommand("node", script)).toBe("unknown_type");
});

test("the nexa command names the missing package when no executable is installed", () => {
  const { status, stderr } = spawnSync(join(project, "node_modules/.bin/nexa"), {
    encoding: "utf8",
  });
  expect(status).toBe(1);
  expect(stderr).toContain(`error: @nexa-lang/cli-${process.platform}-${process.arch}, which`);
});

test("the examples in the package's README run", () => {
  const readme = readFileSync(join(installed, "README.md"), "utf8");
  const [, code, printed] = readme.match(/```js\n(.*?)```\s+```text\n(.*?)\n```/s);
  expect(runCommand("node", "--input-type=module", "--eval", code)).toBe(printed);
});

test("a page without a bundler imports the package", async () => {
  using site = await serveDirectory(project);
  expect(await readPageOutput(`${site.url}/plain.html`)).toBe("not_initialized unknown_type");
});

test("Vite serves the package with no configuration", async () => {
  const server = await createServer({ root: project, logLevel: "warn", server: { port: 0 } });
  await server.listen();
  expect(await readPageOutput(server.resolvedUrls.local[0])).toBe("not_initialized unknown_type");
  await server.close();
});

test("Vite bundles the package with no configuration", async () => {
  await build({ root: project, logLevel: "warn" });
  using site = await serveDirectory(join(project, "dist"));
  expect(await readPageOutput(site.url)).toBe("not_initialized unknown_type");
});

test("the declarations type-check from ESM and CommonJS", () => {
  expect(runTool("tsc")).toBe("");
});

test("publint and attw report no problems", () => {
  expect(runTool("publint", "run", tarball, "--strict")).toContain("All good");
  // attw models Node 16, which cannot `require` an ES module. runTool asserts exit status 0.
  // The plugins' bundlers need `exports`, which the resolver of Node 10 lacks.
  const flags = ["--ignore-rules=cjs-resolves-to-esm", "--exclude-entrypoints=nexa.wasm"];
  runTool("attw", tarball, "--profile=node16", ...flags);
});

test("the package contains one wasm file of at most 1 MB gzipped", () => {
  const files = readdirSync(installed, { recursive: true });
  expect(files.filter((name) => name.endsWith(".wasm"))).toEqual(["dist/nexa.wasm"]);
  expect(gzipSync(readFileSync(join(installed, "dist/nexa.wasm"))).length).toBeLessThan(1_000_000);
});
