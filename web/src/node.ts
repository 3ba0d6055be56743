// The Node entry point: loads the wasm on import and resolves includes from the file system.

import { fileSystemProvider } from "./fs-provider.js";
import { setDefaultProvider } from "./options.js";
import { loadWasmFile } from "./wasm-file.js";

export * from "./index.js";

loadWasmFile();

setDefaultProvider(fileSystemProvider);
