// Builds and calls the Sum example through an installed npm package and an installed sidecar.
// usage: node smoke-test.mts (--playground | --no-playground) COMMAND...

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { compile, Sidecar } from "@nexa-lang/web";

const [mode, command, ...args] = process.argv.slice(2);
assert(command, "usage: node smoke-test.mts (--playground | --no-playground) COMMAND...");
const server = spawn(command, [...args, "serve", "--json", "--port=0", "--state=sidecar.sqlite3"], {
  stdio: ["ignore", "pipe", "inherit"],
  detached: true,
});
// npx starts the sidecar through a shell, which forwards no signal, so the whole group gets it.
using cleanup = new DisposableStack();
cleanup.defer(() => server.pid && process.kill(-server.pid));

const ready = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
assert(!ready.done, "nexa serve exited before printing its URL");
const { url, token_file } = JSON.parse(ready.value);
const sidecar = new Sidecar({ url, token: await readFile(token_file, "utf8") });

const { plan } = compile(await readFile("sum.nx", "utf8"));
assert(plan);
const build = await sidecar.build(plan);
assert.equal(build.state, "accepted");
assert.equal(await sidecar.lock(build.id), await readFile("sum.nx.lock", "utf8"));
const called = await sidecar.call(build.id, "total", { values: [-8, 3, 7] });
assert.equal(called.output_json, "2");

const page = await (await fetch(url)).text();
if (mode === "--playground") {
  const script = page.match(/<script[^>]* src="([^"]+)"/)?.[1];
  assert(script);
  assert.equal((await fetch(new URL(script, url))).status, 200);
} else {
  assert.match(page, /built without the playground/);
}
