export { Activities } from "./activities.js";
export { Agents } from "./agents.js";
export { Analysis } from "./analysis.js";
export { NexaError } from "./error.js";
export * from "./frontend.js";
// These aliases match the function names in Rust.
export {
  compile as compile_program,
  compileFile as compile_file,
  compileSource as compile_source,
} from "./frontend.js";
export type * from "./generated/wire.js";
export { Hardening } from "./hardening.js";
export { init, type WasmSource } from "./instance.js";
export type { JobOptions } from "./job.js";
export { Maintenance } from "./maintenance.js";
export type { AgentOptions, CheckOptions, SourceOptions, SourceProvider } from "./options.js";
export { ProjectFiles } from "./project.js";
export * from "./sidecar.js";
