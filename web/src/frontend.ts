import type {
  CheckReport,
  Compilation,
  Compiled,
  FlowOutline,
  Lock,
  LockSummary,
} from "./generated/wire.js";
import { callWasm } from "./instance.js";
import {
  type AgentOptions,
  type CheckOptions,
  type SourceOptions,
  toBindingOptions,
  toJsonText,
} from "./options.js";

export interface LockedValues extends LockSummary {
  /**
   * Maps each non-stale build goal to its value. An integer outside the safe range is a `bigint`.
   */
  values: Record<string, unknown>;
}

/** Returns the report of `nexa check --json` for `source`, in either language. */
export function check(source: string, options?: CheckOptions): CheckReport {
  const bindingOptions = toBindingOptions(options);
  return callWasm((wasm) => wasm.check(source, bindingOptions));
}

/** Compiles `source`, in either language, to a plan for the sidecar. */
export function compile(source: string, options?: CheckOptions): Compilation {
  const bindingOptions = toBindingOptions(options);
  return callWasm((wasm) => wasm.compile(source, bindingOptions));
}

/** Compiles an agent program to a Python module and an AST. Throws if `source` has an error. */
export function compileSource(source: string, options?: AgentOptions): Compiled {
  const bindingOptions = toBindingOptions(options);
  return callWasm((wasm) => wasm.compileSource(source, bindingOptions));
}

/**
 * Like `compileSource`, but reads `path` from `options.files` or, in Node, from the file system.
 */
export function compileFile(path: string, options?: Omit<AgentOptions, "path">): Compiled {
  const bindingOptions = toBindingOptions({ ...options, path });
  return callWasm((wasm) => wasm.compileFile(path, bindingOptions));
}

/** Returns the steps of each flow in an agent program. It tolerates syntax errors. */
export function outline(source: string, options?: SourceOptions): FlowOutline[] {
  const bindingOptions = toBindingOptions(options);
  return callWasm((wasm) => wasm.outline(source, bindingOptions));
}

/** Returns the built values in `lock` and the goals that are stale for `source`. No code is run. */
export function readLock(
  source: string,
  lock: Lock | string,
  options?: SourceOptions,
): LockedValues {
  const bindingOptions = toBindingOptions(options);
  const text = toJsonText(lock, "lock");
  const summary: LockSummary = callWasm((wasm) => wasm.readLock(source, text, bindingOptions));
  const values = summary.goals.flatMap(({ name, built }) =>
    built?.output_json ? [[name, parseValue(built.output_json)]] : [],
  );
  return { ...summary, values: Object.fromEntries(values) };
}

/** Parses a `*_json` field like `JSON.parse`, but returns a `bigint` for an unsafe integer. */
export function parseValue(json: string): unknown {
  return callWasm((wasm) => wasm.parseValue(json));
}

/** Formats `source` like `nexa fmt`. Throws if it has a syntax error. */
export function format(source: string): string {
  return callWasm((wasm) => wasm.format(source));
}
