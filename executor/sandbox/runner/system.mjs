/** The Linux system calls that Node.js has no API for. */

// An `import` of a built-in module evaluates all of its lazy exports, which slows every start.
const ffi = process.getBuiltinModule("node:ffi");
const { readSync, writeSync } = process.getBuiltinModule("node:fs");

export const { functions: libc } = ffi.dlopen(null, {
  _exit: { arguments: ["int32"] },
  dup: { arguments: ["int32"], return: "int32" },
  dup2: { arguments: ["int32", "int32"], return: "int32" },
  close: { arguments: ["int32"], return: "int32" },
  fcntl: { arguments: ["int32", "int32", "int32"], return: "int32" },
  fork: { arguments: [], return: "int32" },
  getpid: { arguments: [], return: "int32" },
  kill: { arguments: ["int32", "int32"], return: "int32" },
  mmap: {
    arguments: ["pointer", "uint64", "int32", "int32", "int32", "int64"],
    return: "pointer",
  },
  munmap: { arguments: ["pointer", "uint64"], return: "int32" },
  pipe2: { arguments: ["pointer", "int32"], return: "int32" },
  poll: { arguments: ["pointer", "uint64", "int32"], return: "int32" },
  prctl: { arguments: ["int32", "uint64", "uint64", "uint64", "uint64"], return: "int32" },
  setitimer: { arguments: ["int32", "pointer", "pointer"], return: "int32" },
  setpgid: { arguments: ["int32", "int32"], return: "int32" },
  setrlimit: { arguments: ["int32", "pointer"], return: "int32" },
  uv_default_loop: { arguments: [], return: "pointer" },
  uv_loop_fork: { arguments: ["pointer"], return: "int32" },
  wait4: { arguments: ["int32", "pointer", "int32", "pointer"], return: "int32" },
});

export const SIGABRT = 6;
export const SIGKILL = 9;
export const SIGPROF = 27;
export const PR_SET_PDEATHSIG = 1;
export const PR_SET_DUMPABLE = 4;
export const PR_SET_CHILD_SUBREAPER = 36;
export const WNOHANG = 1;
export const WUNTRACED = 2;
export const O_NONBLOCK = 0x800;
const WALL = 0x40000000;
const O_CLOEXEC = 0x80000;
const F_SETFL = 4;
const POLLIN = 1;
const ITIMER_PROF = 2;
const RLIMIT_DATA = 2;
const PROT_READ_WRITE = 3;
const MAP_SHARED_ANONYMOUS = 0x21;
/** V8 compiles and collects garbage on the calling thread, which can pause any call this long. */
const PAUSE_SECONDS = 0.01;

const eventLoop = libc.uv_default_loop();
const waitStatus = new Int32Array(1);
/** A `struct rusage`. */
const resourceUsage = new BigInt64Array(18);
const MAX_RSS_INDEX = 4;

/**
 * Runs `runChild` in a copy of this process, which then exits, and returns the copy's id.
 *
 * The copy has only the calling thread. V8 needs no other under `--single-threaded`.
 * @param {() => void} runChild
 */
export function forkProcess(runChild) {
  const pid = forkAndContinue();
  if (pid !== 0) return pid;
  try {
    runChild();
  } catch (error) {
    exitWithError(error);
  }
  return exitProcess(0);
}

/** Returns the child's id in this process, and 0 in the child. */
export function forkAndContinue() {
  const pid = libc.fork();
  if (pid < 0) throw new Error("fork failed: `limits.processes` is too low for Node.js");
  return pid;
}

/** Replaces the event loop's descriptors, which a forked process shares with its parent. */
export function reopenEventLoop() {
  requireSuccess("uv_loop_fork", libc.uv_loop_fork(eventLoop));
}

/**
 * Exits without the shutdown of Node.js, which waits for threads that a forked process lacks.
 * @param {number} code
 * @returns {never}
 */
export function exitProcess(code) {
  for (;;) libc._exit(code);
}

/**
 * @param {unknown} error
 * @returns {never}
 */
export function exitWithError(error) {
  try {
    writeAll(2, Buffer.from(`${error}\n`));
  } finally {
    exitProcess(1);
  }
}

/**
 * @param {number} option
 * @param {number} value
 */
export function setProcessOption(option, value) {
  requireSuccess(`prctl(${option})`, libc.prctl(option, BigInt(value), 0n, 0n, 0n));
}

/**
 * Waits like `waitpid`. The result's `pid` is negative if no child matches `target`.
 * @param {number} target
 * @param {number} flags
 */
export function waitForChild(target, flags = 0) {
  const pid = libc.wait4(target, waitStatus, flags | WALL, resourceUsage);
  const status = waitStatus[0] ?? 0;
  return { pid, status, signal: status & 0x7f, peakKib: Number(resourceUsage[MAX_RSS_INDEX]) };
}

/** @param {number} flags */
export function createPipe(flags = 0) {
  const descriptors = new Int32Array(2);
  requireSuccess("pipe2", libc.pipe2(descriptors, O_CLOEXEC | flags));
  const [reader = -1, writer = -1] = descriptors;
  return { reader, writer };
}

/**
 * Clears the status flags of `descriptor`, such as `O_NONBLOCK`, which its copies share.
 * @param {number} descriptor
 */
export function resetStatusFlags(descriptor) {
  libc.fcntl(descriptor, F_SETFL, 0);
}

/**
 * Returns whether `descriptor` has data, or is closed, within `milliseconds`.
 * @param {number} descriptor
 * @param {number} milliseconds
 */
export function waitUntilReadable(descriptor, milliseconds) {
  return libc.poll(Int32Array.of(descriptor, POLLIN), 1n, Math.ceil(milliseconds)) > 0;
}

/**
 * Returns `size` bytes from `descriptor`, or `undefined` if it is closed first.
 * @param {number} descriptor
 * @param {number} size
 */
export function readExactly(descriptor, size) {
  const buffer = Buffer.allocUnsafe(size);
  for (let offset = 0; offset < size;) {
    const count = readSync(descriptor, buffer, offset, size - offset, null);
    if (count === 0) return undefined;
    offset += count;
  }
  return buffer;
}

/**
 * @param {number} descriptor
 * @param {Uint8Array} bytes
 */
export function writeAll(descriptor, bytes) {
  for (let offset = 0; offset < bytes.length;) {
    offset += writeSync(descriptor, bytes, offset, bytes.length - offset);
  }
}

/**
 * Returns `size` zero bytes that forked processes share, and a function that unmaps them.
 * @param {number} size
 */
export function mapSharedMemory(size) {
  const address = libc.mmap(null, BigInt(size), PROT_READ_WRITE, MAP_SHARED_ANONYMOUS, -1, 0n);
  if (BigInt.asIntN(64, address) === -1n) throw new Error(`cannot map ${size} bytes`);
  return {
    bytes: ffi.toBuffer(address, size, false),
    unmap: () => requireSuccess("munmap", libc.munmap(address, BigInt(size))),
  };
}

/**
 * Returns a function that restarts a timer, which ends this process with `SIGPROF` after
 * `seconds` of CPU time.
 * @param {number} seconds
 */
export function createCpuTimer(seconds) {
  const microseconds = BigInt(Math.ceil((seconds + PAUSE_SECONDS) * 1e6));
  const setting = BigInt64Array.of(0n, 0n, microseconds / 1_000_000n, microseconds % 1_000_000n);
  return () => libc.setitimer(ITIMER_PROF, setting, null);
}

/**
 * Limits this process's private memory to `bytes`, unless its limit is already lower.
 * @param {number} bytes
 */
export function lowerDataLimit(bytes) {
  libc.setrlimit(RLIMIT_DATA, new BigInt64Array(2).fill(BigInt(Math.floor(bytes))));
}

/**
 * @param {string} operation
 * @param {number} returnValue
 */
function requireSuccess(operation, returnValue) {
  if (returnValue !== 0) throw new Error(`${operation} failed`);
}
