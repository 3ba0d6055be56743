// Builds dist/ from src/ and from the output of scripts/wasm. `npm run build` runs this file.

import { execSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { type BuildOptions, buildSync } from "esbuild";

rmSync("dist", { recursive: true, force: true });

const sharedOptions: BuildOptions = {
  bundle: true,
  target: "es2025",
  format: "esm",
  logLevel: "warning",
};

buildSync({ ...sharedOptions, entryPoints: ["src/index.ts"], outfile: "dist/browser.js" });
buildSync({
  ...sharedOptions,
  platform: "node",
  entryPoints: ["src/node.ts", "src/launcher.ts", "src/vite.ts", "src/esbuild.ts"],
  external: ["vite"],
  outdir: "dist",
});
copyFileSync("wasm/nexa_bg.wasm", "dist/nexa.wasm");

execSync("tsc", { stdio: "inherit" });

for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) copyFileSync(`../${licence}`, licence);
