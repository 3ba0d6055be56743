/**
 * Runs variants of a candidate, or an expression, on many inputs.
 *
 * The case's process runs no untrusted code. A worker does, and writes a line for each call to
 * shared memory. If a call ends the worker or stalls, another worker continues after that call.
 */

import { Caller, classifyExit, redirectOutput } from "./calls.mjs";
import { Evaluator } from "./expressions.mjs";
import { SKIPPED, TIMED_OUT, TOO_LARGE } from "./outcomes.mjs";
import {
  createCpuTimer,
  createPipe,
  forkProcess,
  libc,
  lowerDataLimit,
  mapSharedMemory,
  PR_SET_CHILD_SUBREAPER,
  readExactly,
  SIGKILL,
  setProcessOption,
  waitForChild,
  waitUntilReadable,
  writeAll,
} from "./system.mjs";

const { openSync, readFileSync } = process.getBuiltinModule("node:fs");

/**
 * @typedef {object} BatchRequest `BatchOptions` in `src/batch.rs` describes the options.
 * @property {([start: number, end: number, text: string] | null)[]} variants
 * @property {string[]} inputs
 * @property {number} seconds
 * @property {number} max_slow_calls
 * @property {number} max_result_bytes
 * @property {boolean} limits_memory
 * @property {boolean} checks_effects
 * @property {boolean} traces_branches
 * @property {import("./expressions.mjs").Expression | null} expression
 */

/**
 * @typedef {object} Limits The sandbox's limits, and those in `supervisor/nexa_cases.py`.
 * @property {number} case_seconds
 * @property {number} output_kib
 * @property {number} batch_seconds
 * @property {number} stall_seconds
 * @property {number} stall_factor
 * @property {number} worker_bytes
 * @property {number} max_worker_exits
 */

const NEWLINE = 10;
const SLOW_OUTCOME = /^C?[TXM]/;
const LINE_TERMINATORS = /[\n\0]/g;

/**
 * Writes a line for each variant and input, in that order, until space or time runs out.
 * @param {import("./program.mjs").Program} program
 * @param {BatchRequest} request
 * @param {Limits} limits
 * @param {number} resultDescriptor
 */
export function runBatch(program, request, limits, resultDescriptor) {
  setProcessOption(PR_SET_CHILD_SUBREAPER, 1);
  const batch = new Batch(program, request, limits);
  for (let count = 0; count < limits.max_worker_exits; count++) {
    if (!batch.runWorker(resultDescriptor)) break;
  }
  writeAll(resultDescriptor, batch.readLines());
}

class Batch {
  /** The offset in `memory` of the next line that this process writes. */
  #offset = 0;

  /**
   * @param {import("./program.mjs").Program} program
   * @param {BatchRequest} request
   * @param {Limits} limits
   */
  constructor(program, request, limits) {
    this.program = program;
    this.request = request;
    this.limits = limits;
    this.memory = mapSharedMemory(limits.output_kib * 1024);
    this.deadline = process.uptime() + limits.batch_seconds;
  }

  /** Returns the complete lines. The memory after them is zero. */
  readLines() {
    const { bytes } = this.memory;
    const end = bytes.indexOf(0);
    return bytes.subarray(0, bytes.lastIndexOf(NEWLINE, end) + 1);
  }

  /**
   * Runs one worker until it ends, and returns whether another must continue.
   * @param {number} resultDescriptor
   */
  runWorker(resultDescriptor) {
    const { reader, writer } = createPipe();
    const pid = forkProcess(() => {
      libc.close(resultDescriptor);
      libc.close(reader);
      this.#isolateWorker();
      this.#runCalls(() => {
        libc.close(writer);
        this.memory.unmap();
      });
      writeAll(writer, Buffer.from("!"));
    });
    libc.close(writer);
    const hasStalled = !this.#waitForWorker(reader);
    const hasFinished = !hasStalled && readExactly(reader, 1) !== undefined;
    libc.close(reader);
    // The worker may not have created its process group yet.
    libc.kill(pid, SIGKILL);
    libc.kill(-pid, SIGKILL);
    const { signal } = waitForChild(pid);
    while (waitForChild(-pid).pid > 0);
    if (hasFinished) return false;
    this.#offset = this.readLines().length;
    const partialLine = this.memory.bytes.subarray(this.#offset);
    partialLine.fill(0, 0, partialLine.includes(0) ? partialLine.indexOf(0) : undefined);
    return this.#writeLine(hasStalled ? TIMED_OUT : classifyExit(signal));
  }

  /**
   * Returns whether the worker closed or wrote to `exitDescriptor` before it stalled.
   * @param {number} exitDescriptor
   */
  #waitForWorker(exitDescriptor) {
    const { case_seconds, stall_factor, stall_seconds } = this.limits;
    const timeout = Math.min(this.request.seconds * stall_factor + stall_seconds, case_seconds);
    let position = this.#offset;
    let progressTime = process.uptime();
    while (!waitUntilReadable(exitDescriptor, (timeout * 1000) / 4)) {
      const previousPosition = position;
      position = this.memory.bytes.indexOf(0);
      if (position !== previousPosition) progressTime = process.uptime();
      else if (process.uptime() - progressTime >= timeout) return false;
    }
    return true;
  }

  /**
   * Runs in the worker, and continues after the lines that are written.
   * @param {() => void} closeResults Removes a forked process's access to the batch.
   */
  #runCalls(closeResults) {
    const { program, request } = this;
    const { inputs } = request;
    const previousLines = this.memory.bytes.toString("latin1", 0, this.#offset).split("\n");
    previousLines.pop();
    const source = Buffer.from(program.candidate.source);
    const restartTimer = createCpuTimer(request.seconds);
    for (const [index, edit] of request.variants.entries()) {
      const done = previousLines.slice(index * inputs.length, (index + 1) * inputs.length);
      if (done.length === inputs.length) continue;
      restartTimer();
      if (edit !== null || index > 0) {
        const [start, end, text] = edit ?? [0, 0, ""];
        program.candidate.setSource(`${source.subarray(0, start)}${text}${source.subarray(end)}`);
      }
      const caller = request.expression
        ? new Evaluator(program, request, request.expression, closeResults)
        : new Caller(program, request);
      let slowCount = done.filter((line) => SLOW_OUTCOME.test(line)).length;
      for (const inputsJson of inputs.slice(done.length)) {
        restartTimer();
        const outcome = slowCount < request.max_slow_calls ? caller.runCall(inputsJson) : SKIPPED;
        if (SLOW_OUTCOME.test(outcome)) slowCount++;
        if (!this.#writeLine(outcome)) return;
      }
      if (caller instanceof Evaluator) caller.stopServer();
    }
  }

  /**
   * Appends `outcome`, and returns whether the batch continues.
   * @param {string} outcome
   */
  #writeLine(outcome) {
    const { bytes } = this.memory;
    let line = outcome.replace(LINE_TERMINATORS, " ");
    let size = Buffer.byteLength(line);
    if (size >= Math.min(this.request.max_result_bytes, bytes.length)) {
      line = TOO_LARGE;
      size = TOO_LARGE.length;
    }
    if (this.#offset + size >= bytes.length) return false;
    this.#offset += bytes.write(line, this.#offset);
    bytes[this.#offset++] = NEWLINE;
    return process.uptime() < this.deadline;
  }

  #isolateWorker() {
    libc.setpgid(0, 0);
    const devNull = openSync("/dev/null", "w");
    redirectOutput(devNull);
    libc.close(devNull);
    if (this.request.limits_memory) {
      const status = readFileSync("/proc/self/status", "utf8");
      const usedKib = Number.parseInt(status.slice(status.indexOf("VmData:") + 7), 10);
      lowerDataLimit(usedKib * 1024 + this.limits.worker_bytes);
    }
  }
}
