import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";

export const ROOT = resolve(import.meta.dirname, "../../..");
const NEXA = resolve(ROOT, process.env.NEXA_BIN ?? "target/debug/nexa");

/** A stub for $BROWSER that copies the page that it is called with. */
const BROWSER = '#!/bin/sh\ncp "$(echo "$1" | cut -c8-)" "$0.new" && mv "$0.new" "$0.html"\n';

/** A temporary project directory with empty state and cache directories, removed after the test. */
export class Project {
  #home = mkdtempSync(join(tmpdir(), "nexa-"));
  directory = join(this.#home, "my projét");
  environmentVariables = {
    PATH: process.env.PATH,
    XDG_STATE_HOME: join(this.#home, "state"),
    XDG_CACHE_HOME: join(this.#home, "cache"),
    BROWSER: join(this.#home, "browser"),
  };

  constructor(files = {}) {
    mkdirSync(this.directory);
    writeFileSync(this.environmentVariables.BROWSER, BROWSER, { mode: 0o755 });
    for (const [name, text] of Object.entries(files)) this.writeFile(name, text);
    onTestFinished(() => rmSync(this.#home, { recursive: true, force: true }));
  }

  resolvePath(name) {
    return join(this.directory, name);
  }

  writeFile(name, content) {
    mkdirSync(dirname(this.resolvePath(name)), { recursive: true });
    writeFileSync(
      this.resolvePath(name),
      typeof content === "string" ? content : JSON.stringify(content),
    );
  }

  readFile(name) {
    return readFileSync(this.resolvePath(name), "utf8");
  }

  runNexa(...args) {
    const options = { cwd: this.directory, env: this.environmentVariables, maxBuffer: 1 << 28 };
    return spawnSync(NEXA, args, { ...options, encoding: "utf8" });
  }

  /** Configures the project to use `model`. */
  useModel(model, environment = {}) {
    this.environmentVariables.OPENAI_BASE_URL = `${model.url}/v1`;
    this.writeFile("nexa.json", {
      model: "scripted",
      allow_model: true,
      provider: {},
      ...environment,
    });
  }

  /** Starts a real sidecar, and returns its URL, token and sign-in link. */
  async startSidecar(...args) {
    rmSync(`${this.environmentVariables.BROWSER}.html`, { force: true });
    const portArgs = args.includes("--port") ? [] : ["--port", "0"];
    const sidecar = spawn(NEXA, ["serve", "--json", "--open", ...portArgs, ...args], {
      cwd: this.directory,
      env: this.environmentVariables,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(sidecar, "exit");
    const stop = async () => {
      sidecar.kill();
      await exited;
    };
    onTestFinished(stop);
    const { value: line } = await createInterface(sidecar.stdout)[Symbol.asyncIterator]().next();
    const { url, token_file } = JSON.parse(line);
    const readOpenedPage = () => readFileSync(`${this.environmentVariables.BROWSER}.html`, "utf8");
    await expect.poll(readOpenedPage).toContain("#code=");
    const [, code] = readOpenedPage().match(/#code=(\w+)/);
    return {
      url,
      token: readFileSync(token_file, "utf8"),
      code,
      link: `${url}/#code=${code}`,
      stop,
    };
  }
}
