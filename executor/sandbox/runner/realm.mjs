/** Adapts the globals of Node.js that would misbehave in a forked process. */

import { exitProcess, exitWithError, libc, readExactly, SIGKILL, writeAll } from "./system.mjs";

const { closeSync, openSync } = process.getBuiltinModule("node:fs");

/** A candidate's frame can be below many frames of a package. */
const MAX_STACK_FRAMES = 50;
const RANDOM_POOL_BYTES = 4096;

/** The unused bytes for `Math.random`. */
let randomBytes = Buffer.alloc(0);
let randomOffset = 0;

export function adaptGlobals() {
  Error.stackTraceLimit = MAX_STACK_FRAMES;
  // Every copy of a process would get the same sequence, which would hide nondeterminism.
  Math.random = generateRandomNumber;
  Object.defineProperties(process, {
    pid: { get: () => libc.getpid() },
    stdout: createStreamProperty(1),
    stderr: createStreamProperty(2),
    // `process.exit` ends with this function.
    reallyExit: { value: exitProcess },
    // `SIGABRT` is reserved for V8's report that it is out of memory.
    abort: { value: () => libc.kill(libc.getpid(), SIGKILL) },
  });
  process.on("uncaughtException", exitWithError);
}

/** Makes the random numbers of processes that are forked later differ from each other. */
export function discardRandomBytes() {
  randomOffset = randomBytes.length;
}

function generateRandomNumber() {
  if (randomOffset === randomBytes.length) {
    const source = openSync("/dev/urandom", "r");
    randomBytes = readExactly(source, RANDOM_POOL_BYTES) ?? randomBytes;
    randomOffset = 0;
    closeSync(source);
  }
  const high = randomBytes.readUInt32LE(randomOffset) >>> 11;
  const low = randomBytes.readUInt32LE(randomOffset + 4);
  randomOffset += 8;
  return (high * 2 ** 32 + low) / 2 ** 53;
}

/**
 * Returns a lazy property whose stream writes to `descriptor` synchronously. The default stream
 * leaves data to the event loop if a pipe is full, and a case never runs that loop.
 * @param {number} descriptor
 */
function createStreamProperty(descriptor) {
  /** @type {import("node:stream").Writable | undefined} */
  let stream;
  const createStream = () => {
    const { Writable } = process.getBuiltinModule("node:stream");
    const writable = new Writable({
      write(chunk, _encoding, finishWrite) {
        writeAll(descriptor, chunk);
        finishWrite();
      },
    });
    return Object.assign(writable, { fd: descriptor });
  };
  return { get: () => (stream ??= createStream()) };
}
