// Writes a project's package-lock.json, and serves its packages as an npm registry. It prints the
// registry's URL, and exits when its stdin closes.

import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";

const VERSION = "1.2.3";
const PACKAGES = {
  shapes: {
    manifest: {
      exports: { import: "./index.mjs", require: "./missing.cjs" },
      dependencies: { sides: VERSION },
      scripts: { postinstall: `touch ${process.cwd()}/ran` },
    },
    "index.mjs": `import sides from "sides";
      export const state = { sides: await Promise.resolve(sides.count) };
      export default import.meta.filename;`,
  },
  sides: { manifest: {}, "index.js": "exports.count = 4;" },
  linter: { manifest: {}, "index.js": "" },
};

const root = { dependencies: { shapes: VERSION }, devDependencies: { linter: VERSION } };
const lockedPackages = { "": root };
const responses = new Map();
const server = createServer((request, response) => {
  response.statusCode = responses.has(request.url) ? 200 : 404;
  response.end(responses.get(request.url));
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const url = `http://127.0.0.1:${server.address().port}`;

for (const [name, { manifest, ...files }] of Object.entries(PACKAGES)) {
  const packageJson = { name, version: VERSION, ...manifest };
  files["package.json"] = JSON.stringify(packageJson);
  mkdirSync(`registry/${name}/package`, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    writeFileSync(`registry/${name}/package/${path}`, text);
  }
  const tarball = execFileSync("tar", ["-cz", "-C", `registry/${name}`, "package"]);
  const integrity = `sha512-${hash("sha512", tarball, "base64")}`;
  const dist = { tarball: `${url}/${name}.tgz`, integrity };
  responses.set(`/${name}.tgz`, tarball);
  responses.set(`/${name}`, JSON.stringify({ name, versions: { [VERSION]: { ...packageJson, dist } } }));
  lockedPackages[`node_modules/${name}`] = {
    version: VERSION,
    integrity,
    dependencies: manifest.dependencies,
    hasInstallScript: "scripts" in manifest,
  };
}
writeFileSync("package-lock.json", JSON.stringify({ lockfileVersion: 3, packages: lockedPackages }));
console.log(url);
process.stdin.resume().on("end", () => process.exit());
