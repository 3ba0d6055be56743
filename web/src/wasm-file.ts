import { readFileSync } from "node:fs";
import { initSync } from "./instance.js";

/** Instantiates the `nexa.wasm` beside the bundle, unless it is already instantiated. */
export function loadWasmFile(): void {
  initSync(readFileSync(new URL("./nexa.wasm", import.meta.url)));
}
