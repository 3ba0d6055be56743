import { NexaError } from "./error.js";
import type { Environment, HarnessMode } from "./generated/wire.js";

/** Resolves and reads the files that an agent program includes. */
export interface SourceProvider {
  /**
   * Returns the canonical path of `name` relative to `importer`, or `undefined` if it is missing.
   */
  locate(name: string, importer: string | undefined): string | undefined;
  /** Returns the contents of a `path` that `locate` returned. */
  read(path: string): string;
}

export interface SourceOptions {
  /** The path reported in spans, and the base for resolving includes. */
  path?: string | undefined;
  /** The includable files. In Node, the default for a source with a `path` is the file system. */
  files?: Record<string, string> | SourceProvider | undefined;
}

export interface CheckOptions extends SourceOptions {
  /** An environment file, parsed or as text. It enables warnings for goals that it cannot build. */
  environment?: Environment | string | undefined;
  /** Names of checks that are defined outside `environment`, for example on a sidecar. */
  knownChecks?: string[] | undefined;
}

export interface AgentOptions extends SourceOptions {
  /** The severity of harness rule violations. The default is `warn`. */
  harness?: HarnessMode | undefined;
}

let defaultProvider: SourceProvider | undefined;

export function setDefaultProvider(provider: SourceProvider): void {
  defaultProvider = provider;
}

/** Converts `options` to the format of the wasm bindings. */
export function toBindingOptions(options: CheckOptions & AgentOptions = {}): object {
  if (typeof options !== "object") {
    throw new NexaError("invalid_argument", `options must be an object, got ${typeof options}`);
  }
  const copiedOptions = { ...options };
  const { path, files, environment } = copiedOptions;
  return {
    ...copiedOptions,
    files: files ?? (path === undefined ? undefined : defaultProvider),
    environment: environment ? toJsonText(environment, "environment") : environment,
  };
}

/** Serializes `value` unless it is already text. `name` identifies it in the error message. */
export function toJsonText(value: object | string, name: string): string {
  try {
    return typeof value === "object" ? JSON.stringify(value) : value;
  } catch (cause) {
    throw new NexaError("invalid_argument", `the ${name} cannot be serialized as JSON: ${cause}`, {
      cause,
    });
  }
}
