import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import { chromium } from "playwright-core";
import { listenOnLoopback } from "./server.ts";

export function launchBrowser() {
  const onPath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) =>
      (process.env.PATH ?? "").split(delimiter).map((directory) => join(directory, name)),
    )
    .find((path) => existsSync(path));
  return chromium.launch({
    // If both are undefined, Playwright uses the browser that it installed.
    executablePath: process.env.NEXA_CHROMIUM ?? onPath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
}

const CONTENT_TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** Serves the files in `directory` over HTTP. */
export function serveDirectory(directory: string) {
  return listenOnLoopback(
    createServer(async (request, response) => {
      const path = new URL(request.url ?? "/", "http://site").pathname.replace(
        /\/$/,
        "/index.html",
      );
      const body = await readFile(join(directory, path)).catch(() => undefined);
      const type = CONTENT_TYPES[extname(path)] ?? "application/octet-stream";
      response.writeHead(body ? 200 : 404, { "content-type": type }).end(body);
    }),
  );
}
