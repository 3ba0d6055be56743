// Packs the library, and the package that contains the executable for one Rust target.
// usage: node tools/pack.ts TARGET OUTPUT_DIRECTORY EXECUTABLE [LICENCE_FILE]...

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { getPackageName, PLATFORMS } from "../src/platforms.ts";

const [target, outputDirectory, executable, ...licenceFiles] = process.argv.slice(2);
assert(
  target && outputDirectory && executable,
  "usage: node tools/pack.ts TARGET OUTPUT_DIRECTORY EXECUTABLE [LICENCE_FILE]...",
);
const platform = PLATFORMS[target];
assert(platform, `unsupported target ${target}: expected ${Object.keys(PLATFORMS).join(", ")}`);

/** Writes the tarball of a package that has `manifest`, `paths` and the licence files. */
const packFiles = (manifest: object, paths: string[]): void => {
  using staging = mkdtempDisposableSync(join(tmpdir(), "nexa-pack-"));
  const allPaths = [...paths, ...licenceFiles];
  for (const path of allPaths)
    cpSync(path, join(staging.path, basename(path)), { recursive: true });
  const files = allPaths.map((path) => basename(path));
  writeFileSync(
    join(staging.path, "package.json"),
    JSON.stringify({ ...manifest, files }, null, 2),
  );
  execFileSync("npm", ["pack", "--silent", "--pack-destination", outputDirectory], {
    cwd: staging.path,
    stdio: "inherit",
  });
};

const library = JSON.parse(readFileSync(join(import.meta.dirname, "../package.json"), "utf8"));
const { version, license } = library;

// These dependencies are not in package.json, because `npm ci` requires each one in the lockfile,
// and a version cannot be locked before it is published.
const optionalDependencies = Object.fromEntries(
  Object.values(PLATFORMS).map((supported) => [getPackageName(supported), version]),
);
packFiles(
  { ...library, optionalDependencies },
  ["../dist", "../README.md"].map((path) => join(import.meta.dirname, path)),
);

packFiles(
  {
    name: getPackageName(platform),
    version,
    description: `The nexa executable for ${target}, which ${library.name} launches`,
    license,
    os: [platform.os],
    cpu: [platform.cpu],
    libc: platform.libc && [platform.libc],
    // Yarn must extract the package, because an executable cannot run from an archive.
    preferUnplugged: true,
  },
  [executable],
);
