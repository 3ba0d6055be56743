import { closeSync, openSync, readSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { NexaError } from "./error.js";
import type { SourceProvider } from "./options.js";

const MAX_SOURCE_MIB = 64;

export const fileSystemProvider: SourceProvider = {
  locate(name, importer) {
    const path = resolve(dirname(importer ?? "."), name);
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? realpathSync(path) : undefined;
  },
  read: (path) => decodeText(readFileWithLimit(path, MAX_SOURCE_MIB)),
};

/** Reads the UTF-8 file at `path`, of at most `maxMib` MiB. Its errors name the path. */
export function readTextFile(path: string, maxMib = MAX_SOURCE_MIB): string {
  try {
    return decodeText(readFileWithLimit(path, maxMib));
  } catch (cause) {
    const message = `cannot read ${path}: ${(cause as Error).message}`;
    throw new NexaError("file_unreadable", message, { cause });
  }
}

function decodeText(bytes: Buffer): string {
  return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
}

/** Reads the file at `path`. Throws after `maxMib` MiB, regardless of the size in its metadata. */
function readFileWithLimit(path: string, maxMib: number): Buffer {
  const descriptor = openSync(path, "r");
  try {
    const chunks: Buffer[] = [];
    for (let total = 0; total <= maxMib << 20;) {
      const chunk = Buffer.allocUnsafe(1 << 16);
      const length = readSync(descriptor, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, length));
      total += length;
    }
    throw new Error(`the file exceeds the size limit of ${maxMib} MiB`);
  } finally {
    closeSync(descriptor);
  }
}
