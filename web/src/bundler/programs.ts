// Loads `.nx` programs for a bundler. The plugins only adapt this file to their bundler's hooks.

import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { NexaError } from "../error.js";
import { fileSystemProvider, readTextFile } from "../fs-provider.js";
import { callWasm } from "../instance.js";
import type { SourceProvider } from "../options.js";
import { loadWasmFile } from "../wasm-file.js";
import { writeDeclarations } from "./declarations.js";

export interface PluginOptions {
  /** The path of the environment file. The default is `nexa.json` beside each source. */
  environment?: string | undefined;
  /** Whether to write `NAME.d.nx.ts` beside each imported `NAME.nx`. The default is `true`. */
  declarations?: boolean | undefined;
}

/** The module that an import of a `.nx` file evaluates to. */
export const INDEX_MODULE = "index";

const MAX_LOCKFILE_MIB = 256;
const MAX_REPORTED_DIAGNOSTICS = 10;

interface Bundle {
  /** TypeScript by file name. */
  modules: Record<string, string>;
  declarations: string;
}

/** Loads each program once, until one of its input files changes. */
export class ProgramCache {
  readonly #options: PluginOptions;
  readonly #bundles = new Map<string, Bundle>();
  readonly #inputPaths = new Map<string, Set<string>>();

  constructor(options: PluginOptions) {
    this.#options = options;
    loadWasmFile();
  }

  /** Returns the TypeScript of `moduleName`. Throws unless the lockfile of `sourcePath` is current. */
  loadModule(sourcePath: string, moduleName: string): string {
    const bundle = this.#bundles.getOrInsertComputed(sourcePath, () =>
      this.#loadBundle(sourcePath),
    );
    const code = bundle.modules[`${moduleName}.ts`];
    if (code === undefined) throw new Error(`${sourcePath} has no module named ${moduleName}`);
    return code;
  }

  /** Returns the files that the last load of `sourcePath` read or looked for, even if it failed. */
  listInputPaths(sourcePath: string): string[] {
    return [...(this.#inputPaths.get(sourcePath) ?? [])];
  }

  /** Discards each program that depends on `changedPath`, and returns their source paths. */
  invalidatePath(changedPath: string): string[] {
    const affected = [...this.#inputPaths].filter(([, paths]) => paths.has(changedPath));
    for (const [sourcePath] of affected) this.#bundles.delete(sourcePath);
    return affected.map(([sourcePath]) => sourcePath);
  }

  invalidateAll(): void {
    this.#bundles.clear();
  }

  #loadBundle(sourcePath: string): Bundle {
    const lockPath = `${sourcePath}.lock`;
    const environmentPath = resolve(
      this.#options.environment ?? join(dirname(sourcePath), "nexa.json"),
    );
    const inputPaths = new Set([sourcePath, lockPath, environmentPath]);
    this.#inputPaths.set(sourcePath, inputPaths);
    try {
      const source = readTextFile(sourcePath);
      const lock = existsSync(lockPath) ? readTextFile(lockPath, MAX_LOCKFILE_MIB) : undefined;
      const hasEnvironment = this.#options.environment !== undefined || existsSync(environmentPath);
      const options = { path: sourcePath, files: createRecordingProvider(inputPaths) };
      const bundle: Bundle = callWasm((wasm) =>
        wasm.bundleProgram(source, lock, hasEnvironment ? environmentPath : undefined, options),
      );
      if (this.#options.declarations ?? true) writeDeclarations(sourcePath, bundle.declarations);
      return bundle;
    } catch (error) {
      throw error instanceof NexaError ? describeInMessage(error, sourcePath) : error;
    }
  }
}

/** Returns the name of the module that `specifier` refers to, in a module of the same program. */
export function parseSiblingSpecifier(specifier: string): string | undefined {
  return /^\.\/(_\w+)\.ts$/.exec(specifier)?.[1];
}

/** Returns a provider of files on disk that adds each path that it tries to `inputPaths`. */
function createRecordingProvider(inputPaths: Set<string>): SourceProvider {
  return {
    locate(name, importer) {
      const requestedPath = resolve(dirname(importer ?? "."), name);
      inputPaths.add(requestedPath);
      const path = fileSystemProvider.locate(name, importer);
      inputPaths.add(path ?? requestedPath);
      return path;
    },
    read: fileSystemProvider.read,
  };
}

/** Returns `error` with its diagnostics and hint in its message, which is all that a bundler prints. */
function describeInMessage(error: NexaError, sourcePath: string): NexaError {
  const { code, hint, diagnostics } = error;
  const sourceErrors = diagnostics.filter(({ severity }) => severity === "error");
  const descriptions = sourceErrors
    .slice(0, MAX_REPORTED_DIAGNOSTICS)
    .map(({ span, ...diagnostic }) =>
      formatProblem(`${relative(".", span.path)}:${span.line}:${span.column}`, diagnostic),
    );
  const message = descriptions.join("\n") || formatProblem(relative(".", sourcePath), error);
  return new NexaError(code, message, { hint, diagnostics });
}

function formatProblem(
  location: string,
  { code, message, hint }: { code: string; message: string; hint?: string | null | undefined },
): string {
  return `${location}: ${code}: ${message}${hint ? `\nhint: ${hint}` : ""}`;
}
