// Owns the singleton WebAssembly instance. All calls into it go through `callWasm`.

import loadWasm, * as bindings from "../wasm/nexa.js";
import { NexaError } from "./error.js";
import type { Failure, ReportedDiagnostic } from "./generated/wire.js";

/** The URL or the contents of `nexa.wasm`. */
export type WasmSource = string | URL | Response | BufferSource | WebAssembly.Module;

let initPromise: Promise<void> | undefined;
/** Incremented for each new instance. Objects from an earlier generation are invalid. */
let generation = 0;

/** Loads the wasm module. Browsers must call it once; Node loads the module on import. */
export function init(wasm?: WasmSource): Promise<void> {
  initPromise ??= loadWasm({
    module_or_path: wasm ?? new URL("./nexa.wasm", import.meta.url),
  }).then(
    () => {
      generation = 1;
    },
    (cause) => {
      initPromise = undefined;
      throw new NexaError("wasm_unavailable", `nexa.wasm could not be loaded: ${cause}`, {
        cause,
        hint: "serve `@nexa-lang/web/nexa.wasm`, and pass its URL to `init`",
      });
    },
  );
  return initPromise;
}

export function initSync(wasm: BufferSource): void {
  bindings.initSync({ module: wasm });
  initPromise = Promise.resolve();
  generation = 1;
}

/**
 * Runs `operation` on the instance, and resets the instance after an unexpected exception.
 * @internal
 */
export function callWasm<T>(operation: (wasm: typeof bindings, generation: number) => T): T {
  if (generation === 0) {
    throw new NexaError("not_initialized", "the checker is not loaded yet", {
      hint: "call `await init()` first",
    });
  }
  try {
    return operation(bindings, generation);
  } catch (thrown) {
    if (isFrontendFailure(thrown)) {
      const { failure, diagnostics } = thrown;
      throw new NexaError(failure.error, failure.message, { hint: failure.hint, diagnostics });
    }
    // Any other exception aborted the call and may have left the wasm memory inconsistent.
    bindings.__wbg_reset_state();
    generation += 1;
    throw new NexaError("internal_error", `the wasm call was aborted: ${thrown}`, {
      cause: thrown,
    });
  }
}

function isFrontendFailure(
  thrown: unknown,
): thrown is { failure: Failure; diagnostics: ReportedDiagnostic[] } {
  return typeof thrown === "object" && thrown !== null && "failure" in thrown;
}
