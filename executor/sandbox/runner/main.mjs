/**
 * Serves TypeScript candidates for `supervisor/nexa_node.py`, which enforces the limits.
 *
 * Node.js starts once, as the template. The template forks a loader for each candidate, and the
 * loader forks a process for each case. No candidate's code runs in either of the first two.
 */

import { runBatch } from "./batch.mjs";
import { Program } from "./program.mjs";
import { adaptGlobals, discardRandomBytes } from "./realm.mjs";
import {
  exitProcess,
  forkAndContinue,
  forkProcess,
  libc,
  PR_SET_CHILD_SUBREAPER,
  PR_SET_DUMPABLE,
  PR_SET_PDEATHSIG,
  readExactly,
  reopenEventLoop,
  resetStatusFlags,
  SIGKILL,
  setProcessOption,
  WNOHANG,
  WUNTRACED,
  waitForChild,
  writeAll,
} from "./system.mjs";
import { warmUpCalls, warmUpFeatures } from "./warm_up.mjs";

const { closeSync, openSync, readdirSync, readlinkSync } = process.getBuiltinModule("node:fs");

/**
 * @typedef {object} Settings
 * @property {number} requests The descriptor from which a case reads its request.
 * @property {number} commands The descriptor from which a loader reads the supervisor's commands.
 * @property {number} events The descriptor for messages to the supervisor.
 * @property {number} results The descriptor for a case's result.
 * @property {import("./batch.mjs").Limits} limits
 */

/** @type {Settings} */
const settings = JSON.parse(process.argv.splice(2).join(""));
const [STARTED, LOADED, CASE_EXITED, LOADER_EXITED] = [0, 1, 2, 3];
const BATCH_TAG = "b";
const REQUEST_RECEIVED = Buffer.from("!");

/** @param {[number, number, number, number]} fields The kind of event, and its three values. */
function sendEvent(...fields) {
  writeAll(settings.events, new Uint8Array(Int32Array.from(fields).buffer));
}

/** Returns the size in the supervisor's next command, or 0 if the candidate is unloaded. */
function receiveSize() {
  return readExactly(settings.commands, 4)?.readUInt32BE() ?? 0;
}

function receiveText() {
  return readExactly(settings.commands, receiveSize())?.toString() ?? exitProcess(0);
}

/**
 * Waits for the child `pid`, and reports its exit and whether it left any process running.
 * @param {number} event
 * @param {number} pid
 * @param {number} flags
 */
function reportExit(event, pid, flags) {
  let exit = waitForChild(-1, flags);
  while (exit.pid !== pid) exit = waitForChild(-1, flags);
  let orphan = waitForChild(-1, WNOHANG);
  while (orphan.pid > 0) orphan = waitForChild(-1, WNOHANG);
  sendEvent(event, exit.status, exit.peakKib, Number(orphan.pid === 0));
}

/** Returns the target of each descriptor that Node.js opened for itself. */
function listInternalDescriptors() {
  const { requests, commands, events, results } = settings;
  const inherited = [0, 1, 2, requests, commands, events, results];
  const entries = readdirSync("/proc/self/fd").map(Number);
  const internal = entries.filter((descriptor) => !inherited.includes(descriptor));
  return new Map(internal.map((descriptor) => [descriptor, readDescriptorTarget(descriptor)]));
}

/** @param {number} descriptor */
function readDescriptorTarget(descriptor) {
  try {
    return readlinkSync(`/proc/self/fd/${descriptor}`);
  } catch {
    // This is the closed descriptor of the directory listing.
    return undefined;
  }
}

/**
 * Redirects the descriptors of the template's threads to /dev/null, so that no case reaches them.
 * @param {Map<number, string | undefined>} targets
 */
function detachFromTemplate(targets) {
  // libuv has already replaced the pipe that it uses as a lock.
  const shared = [...targets].filter(
    ([descriptor, target]) => target && readDescriptorTarget(descriptor) === target,
  );
  const devNull = openSync("/dev/null", "r+");
  for (const [descriptor] of shared) libc.dup2(devNull, descriptor);
  closeSync(devNull);
  reopenEventLoop();
}

/** Returns in a new child for each candidate, so that none can affect the next. */
function forkLoaders() {
  const internalDescriptors = listInternalDescriptors();
  for (;;) {
    const pid = forkAndContinue();
    if (pid === 0) break;
    reportExit(LOADER_EXITED, pid, WUNTRACED);
  }
  setProcessOption(PR_SET_PDEATHSIG, SIGKILL);
  setProcessOption(PR_SET_CHILD_SUBREAPER, 1);
  detachFromTemplate(internalDescriptors);
}

/**
 * @param {Program} program
 * @param {number} requestSize
 */
function runCase(program, requestSize) {
  // The case reads its own request, so no input is ever in the loader's memory.
  const request = readExactly(settings.requests, requestSize)?.toString() ?? exitProcess(1);
  libc.close(settings.requests);
  libc.close(settings.commands);
  libc.close(settings.events);
  libc.setpgid(0, 0);
  resetStatusFlags(1);
  resetStatusFlags(settings.results);
  reopenEventLoop();
  writeAll(settings.results, REQUEST_RECEIVED);
  const body = request.slice(1);
  if (request.startsWith(BATCH_TAG)) {
    runBatch(program, JSON.parse(body), settings.limits, settings.results);
    return;
  }
  setProcessOption(PR_SET_DUMPABLE, 1);
  const pid = libc.getpid();
  const outcome = program.runGoal(program.candidate, body);
  // A process that the candidate forked also returns here, and must not write a result.
  if (libc.getpid() === pid) writeAll(settings.results, Buffer.from(outcome));
}

// No case can open the memory or the descriptors of a process that is not dumpable.
setProcessOption(PR_SET_DUMPABLE, 0);
setProcessOption(PR_SET_CHILD_SUBREAPER, 1);
adaptGlobals();
warmUpCalls();
const description = { node_version: process.versions.node, has_temporal: "Temporal" in globalThis };
writeAll(settings.results, Buffer.from(JSON.stringify(description)));
sendEvent(STARTED, 0, 0, 0);
forkLoaders();

const candidateJson = receiveText();
const program = new Program(JSON.parse(candidateJson), receiveText());
warmUpFeatures(candidateJson);
await program.importModules();
discardRandomBytes();
sendEvent(LOADED, libc.getpid(), 0, 0);
for (let size = receiveSize(); size > 0; size = receiveSize()) {
  const pid = forkProcess(() => runCase(program, size));
  reportExit(CASE_EXITED, pid, 0);
}
exitProcess(0);
