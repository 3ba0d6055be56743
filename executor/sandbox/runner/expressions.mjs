/**
 * Evaluates a property or a precondition.
 *
 * The evaluating process never runs a candidate's code, so a candidate cannot change the result.
 */

import { CallServer } from "./call_server.mjs";
import { isDeepStrictEqual } from "./equality.mjs";
import { describeException, formatMessage } from "./exceptions.mjs";
import { CALL_FAILED, MISTYPED, RETURNED, UNDECIDED } from "./outcomes.mjs";
import { createValueFunctions } from "./program.mjs";
import { IntegerRangeError, parseJson } from "./values.mjs";

const { compileFunction } = process.getBuiltinModule("node:vm");

/**
 * @typedef {object} Expression
 * @property {string} source
 * @property {[string, import("./values.mjs").Type][]} variables
 * @property {string[]} requires
 *
 * @typedef {import("./program.mjs").Callable} Callable
 * @typedef {import("./program.mjs").GoalModule} GoalModule
 */

/** This is thrown to end an evaluation. */
const STOP = Symbol("the evaluation is stopped");

export class Evaluator {
  #program;
  #variables;
  #hasDecimal;
  #server;
  #evaluateSource;
  #preconditions;
  #isCheckingPreconditions = false;
  /** @type {string | undefined} This outcome stands even if the expression catches `STOP`. */
  #stopOutcome;

  /**
   * @param {import("./program.mjs").Program} program
   * @param {import("./batch.mjs").BatchRequest} request
   * @param {Expression} expression
   * @param {() => void} closeResults
   */
  constructor(program, request, expression, closeResults) {
    const { candidate } = program;
    this.#program = program;
    this.#variables = expression.variables;
    this.#hasDecimal =
      candidate.signature.hasDecimal || JSON.stringify(expression.variables).includes('"Decimal"');
    this.#server = new CallServer(program, request.seconds, closeResults);
    const scope = new Map([
      ["isDeepStrictEqual", isDeepStrictEqual],
      ...createValueFunctions(candidate),
    ]);
    for (const goal of [candidate, ...candidate.calls.map((name) => program.findFunction(name))]) {
      scope.set(goal.signature.name, this.#createProxy(goal));
    }
    this.#evaluateSource = compileExpression(expression.source, expression.variables, scope);
    this.#preconditions = expression.requires.map((source) =>
      compileExpression(source, candidate.signature.parameters, scope),
    );
  }

  /**
   * Returns the outcome of the expression for the members of `variablesJson`.
   * @param {string} variablesJson
   */
  runCall(variablesJson) {
    const { candidate, goals } = this.#program;
    let values;
    try {
      values = candidate.signature.decodeVariables(
        variablesJson,
        this.#variables,
        this.#hasDecimal,
      );
    } catch (error) {
      return MISTYPED + formatMessage(error);
    }
    this.#stopOutcome = undefined;
    try {
      const isTrue = Boolean(this.#evaluateSource(...values));
      return this.#stopOutcome ?? RETURNED + isTrue;
    } catch (error) {
      return this.#stopOutcome ?? describeException(error, goals);
    }
  }

  stopServer() {
    this.#server.stopProcess();
  }

  /**
   * @param {GoalModule} goal
   * @returns {Callable}
   */
  #createProxy(goal) {
    const { signature } = goal;
    return (...values) => {
      if (this.#stopOutcome !== undefined) throw STOP;
      let inputsJson;
      try {
        inputsJson = signature.encodeArguments(values);
      } catch (error) {
        // An integer outside the safe range is not in the domain of a TypeScript function.
        throw error instanceof IntegerRangeError ? this.#stopWith(UNDECIDED) : error;
      }
      if (goal === this.#program.candidate && !this.#isCallable(inputsJson)) {
        throw this.#stopWith(UNDECIDED);
      }
      const outcome = this.#server.callGoal(goal, inputsJson);
      if (!outcome.startsWith(RETURNED)) throw this.#stopWith(CALL_FAILED + outcome);
      const result = parseJson(outcome.slice(1), signature.hasDecimal);
      return signature.decodeValue(result, signature.result);
    };
  }

  /** @param {string} outcome */
  #stopWith(outcome) {
    this.#stopOutcome ??= outcome;
    return STOP;
  }

  /** @param {string} inputsJson */
  #isCallable(inputsJson) {
    const { source, signature } = this.#program.candidate;
    if (source === "") return false;
    if (this.#isCheckingPreconditions || this.#preconditions.length === 0) return true;
    this.#isCheckingPreconditions = true;
    try {
      const values = signature.decodeVariables(inputsJson);
      return this.#preconditions.every((evaluate) => evaluate(...values));
    } catch {
      return false;
    } finally {
      this.#isCheckingPreconditions = false;
    }
  }
}

/**
 * Returns a function of `variables` that evaluates `source`, or throws its syntax error.
 * @param {string} source
 * @param {[string, unknown][]} variables
 * @param {Map<string, unknown>} scope
 * @returns {Callable}
 */
function compileExpression(source, variables, scope) {
  const body = `"use strict"; return (${variables.map(([name]) => name)}) => (${source}\n)`;
  try {
    return compileFunction(body, [...scope.keys()], { filename: "<property>" })(...scope.values());
  } catch (error) {
    return () => {
      throw error;
    };
  }
}
