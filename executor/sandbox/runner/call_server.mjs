/** A child process that runs goals for an expression. Calls and outcomes are lines in two pipes. */

import { classifyExit } from "./calls.mjs";
import {
  createCpuTimer,
  createPipe,
  forkProcess,
  libc,
  SIGKILL,
  waitForChild,
  writeAll,
} from "./system.mjs";

const { readSync } = process.getBuiltinModule("node:fs");

const CHUNK_BYTES = 1 << 16;
const NEWLINE = 10;

export class CallServer {
  #program;
  #seconds;
  #closeResults;
  /** @type {{pid: number, channel: LineChannel} | undefined} */
  #process;

  /**
   * @param {import("./program.mjs").Program} program
   * @param {number} seconds The limit on the CPU time of one call.
   * @param {() => void} closeResults This runs in the child before any goal.
   */
  constructor(program, seconds, closeResults) {
    this.#program = program;
    this.#seconds = seconds;
    this.#closeResults = closeResults;
  }

  /**
   * Returns the outcome of `goal` for `inputsJson`.
   * @param {import("./program.mjs").GoalModule} goal
   * @param {string} inputsJson
   */
  callGoal(goal, inputsJson) {
    this.#process ??= this.#startProcess();
    const { channel } = this.#process;
    const outcome = channel.sendLine(`${goal.filename}\t${inputsJson}`) && channel.receiveLine();
    return outcome || classifyExit(this.stopProcess());
  }

  /** Ends the child, if there is one, and returns the signal that ended it. */
  stopProcess() {
    if (!this.#process) return 0;
    const { pid, channel } = this.#process;
    this.#process = undefined;
    libc.kill(pid, SIGKILL);
    channel.closeDescriptors();
    return waitForChild(pid).signal;
  }

  #startProcess() {
    const [calls, outcomes] = [createPipe(), createPipe()];
    const parentChannel = new LineChannel(outcomes.reader, calls.writer);
    const childChannel = new LineChannel(calls.reader, outcomes.writer);
    const pid = forkProcess(() => {
      this.#closeResults();
      parentChannel.closeDescriptors();
      this.#serveCalls(childChannel);
    });
    childChannel.closeDescriptors();
    return { pid, channel: parentChannel };
  }

  /** @param {LineChannel} channel */
  #serveCalls(channel) {
    const restartTimer = createCpuTimer(this.#seconds);
    for (let line = channel.receiveLine(); line; line = channel.receiveLine()) {
      restartTimer();
      const separatorIndex = line.indexOf("\t");
      const goal = this.#program.goals.get(line.slice(0, separatorIndex));
      if (!goal) return;
      const outcome = this.#program.runGoal(goal, line.slice(separatorIndex + 1));
      channel.sendLine(outcome.replaceAll("\n", " "));
    }
  }
}

/** Exchanges lines with a process that sends one line for each that it receives. */
class LineChannel {
  #chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  #reader;
  #writer;

  /**
   * @param {number} reader
   * @param {number} writer
   */
  constructor(reader, writer) {
    this.#reader = reader;
    this.#writer = writer;
  }

  /**
   * Sends `line`, and returns whether the other process still reads.
   * @param {string} line
   */
  sendLine(line) {
    try {
      writeAll(this.#writer, Buffer.from(`${line}\n`));
      return true;
    } catch {
      return false;
    }
  }

  /** Returns the next line, or `undefined` if the other process has exited. */
  receiveLine() {
    const chunk = this.#chunk;
    const parts = [];
    for (;;) {
      const count = readSync(this.#reader, chunk, 0, CHUNK_BYTES, null);
      if (count === 0) return undefined;
      const isComplete = chunk[count - 1] === NEWLINE;
      if (isComplete && parts.length === 0) return chunk.toString("utf8", 0, count - 1);
      parts.push(Buffer.copyBytesFrom(chunk, 0, count));
      if (isComplete) return Buffer.concat(parts).toString().slice(0, -1);
    }
  }

  closeDescriptors() {
    libc.close(this.#reader);
    libc.close(this.#writer);
  }
}
