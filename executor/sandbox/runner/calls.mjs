/** Calls a candidate many times in one process, and observes its branches and effects. */

import { isDeepStrictEqual } from "./equality.mjs";
import {
  EXITED,
  MODIFIED_ARGUMENT,
  OUT_OF_MEMORY,
  PRINTED_ON_IMPORT,
  TIMED_OUT,
} from "./outcomes.mjs";
import { createPipe, libc, O_NONBLOCK, SIGABRT, SIGPROF, waitUntilReadable } from "./system.mjs";

/** This character separates an outcome from its coverage. JSON text cannot contain it. */
const COVERAGE_SEPARATOR = "\x1f";

/**
 * Returns the outcome of a call whose process ended with `signal`, which is 0 for an exit.
 * @param {number} signal
 */
export function classifyExit(signal) {
  if (signal === SIGPROF) return TIMED_OUT;
  return signal === SIGABRT ? OUT_OF_MEMORY : EXITED;
}

/** Calls the candidate on inputs as JSON text. */
export class Caller {
  /** @type {Set<number>} */
  #branches = new Set();
  #program;
  #checksEffects;

  /**
   * @param {import("./program.mjs").Program} program
   * @param {import("./batch.mjs").BatchRequest} request
   */
  constructor(program, request) {
    this.#program = program;
    this.#checksEffects = request.checks_effects;
    if (request.traces_branches) {
      const { candidate } = program;
      candidate.scope.set("_nexa_hit", this.#traceBranch.bind(this));
      candidate.scope.set("_nexa_loop", this.#traceLoop.bind(this));
      candidate.setSource(candidate.source);
    }
  }

  /**
   * Returns the outcome of a call, followed by its coverage.
   * @param {string} inputsJson
   */
  runCall(inputsJson) {
    const program = this.#program;
    const outcome = this.#checksEffects
      ? this.#runCheckedCall(inputsJson)
      : program.runGoal(program.candidate, inputsJson);
    if (this.#branches.size === 0) return outcome;
    const coverage = [...this.#branches].join(",");
    this.#branches.clear();
    return outcome + COVERAGE_SEPARATOR + coverage;
  }

  /** @param {number} branch */
  #traceBranch(branch) {
    this.#branches.add(branch);
  }

  /**
   * Records `branch` if `items` has an item, and the next branch if it has none.
   * @param {number} branch
   * @param {Iterable<unknown>} items
   */
  *#traceLoop(branch, items) {
    let isEmpty = true;
    for (const item of items) {
      isEmpty = false;
      this.#branches.add(branch);
      yield item;
    }
    if (isEmpty) this.#branches.add(branch + 1);
  }

  /** @param {string} inputsJson */
  #runCheckedCall(inputsJson) {
    const { candidate } = this.#program;
    const { signature } = candidate;
    if (!candidate.entryPoint && this.#printsOnImport()) return PRINTED_ON_IMPORT;
    /** @type {string | undefined} */
    let modifiedName;
    const outcome = this.#program.runGoal(candidate, inputsJson, (values) => {
      const originals = signature.decodeVariables(inputsJson);
      const index = originals.findIndex((value, index) => !isDeepStrictEqual(value, values[index]));
      modifiedName = signature.parameters[index]?.[0];
    });
    return modifiedName === undefined ? outcome : MODIFIED_ARGUMENT + modifiedName;
  }

  #printsOnImport() {
    const { reader, writer } = createPipe(O_NONBLOCK);
    const original = libc.dup(1);
    redirectOutput(writer);
    try {
      this.#program.candidate.loadEntryPoint();
    } catch {
      // The call loads it again, and reports the error.
    }
    redirectOutput(original);
    const hasOutput = waitUntilReadable(reader, 0);
    for (const descriptor of [reader, writer, original]) libc.close(descriptor);
    return hasOutput;
  }
}

/**
 * Makes `descriptor` the stdout and the stderr of this process.
 * @param {number} descriptor
 */
export function redirectOutput(descriptor) {
  libc.dup2(descriptor, 1);
  libc.dup2(descriptor, 2);
}
