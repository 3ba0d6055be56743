/** One candidate and the functions that it calls. They are compiled once, and run in each case. */

import { CANDIDATE_FILENAME, describeException, formatMessage } from "./exceptions.mjs";
import { resolveBindings } from "./imports.mjs";
import { MISTYPED, NOT_JSON, RETURNED } from "./outcomes.mjs";
import { parseJson, Signature, ValueTypeError } from "./values.mjs";

const { parse } = JSON;
const { compileFunction } = process.getBuiltinModule("node:vm");

/**
 * @typedef {object} FunctionFields
 * @property {string} source
 * @property {import("./values.mjs").SignatureFields} signature
 * @property {string[]} calls
 * @property {Record<string, import("./values.mjs").Type>} value_types
 * @property {import("./imports.mjs").ImportBinding[]} import_bindings
 *
 * @typedef {(...values: unknown[]) => unknown} Callable
 */

/** The source of one goal, which runs in a separate scope. */
export class GoalModule {
  /** @type {Map<string, unknown>} The names that are in scope for the source. */
  scope = new Map();
  /** @type {{error: unknown} | undefined} */
  importFailure;
  /** @type {Callable | undefined} */
  entryPoint;
  /** @type {Function | undefined} The compiled source, which takes the values of `scope`. */
  #factory;

  /**
   * @param {string} filename
   * @param {FunctionFields} fields
   */
  constructor(filename, fields) {
    this.filename = filename;
    this.source = fields.source;
    this.signature = new Signature(fields.signature);
    this.calls = fields.calls;
    this.valueTypes = fields.value_types;
    this.importBindings = fields.import_bindings;
  }

  /** @param {string} source */
  setSource(source) {
    this.source = source;
    this.entryPoint = undefined;
    this.#factory = undefined;
  }

  /** Compiles the source without running it. */
  compileSource() {
    const { name } = this.signature;
    // The inner function lets the source declare a name that is also in `scope`.
    const result = `typeof ${name} === "function" ? ${name} : undefined`;
    const body = `"use strict"; return (() => {${this.source}\n; return ${result} })()`;
    this.#factory ??= compileFunction(body, [...this.scope.keys()], { filename: this.filename });
    return this.#factory;
  }

  /** Runs the top level of the source once, and returns the goal's function. */
  loadEntryPoint() {
    if (this.importFailure) throw this.importFailure.error;
    this.entryPoint ??= this.compileSource()(...this.scope.values());
    if (this.entryPoint) return this.entryPoint;
    throw new ReferenceError(`the code defines no function ${this.signature.name}`);
  }
}

export class Program {
  /**
   * @param {{candidate: FunctionFields, functions: FunctionFields[]}} fields
   * @param {string} dependenciesJson The candidate's dependency values.
   */
  constructor(fields, dependenciesJson) {
    this.candidate = new GoalModule(CANDIDATE_FILENAME, fields.candidate);
    this.candidate.signature.dependencies = dependenciesJson;
    /** The goals by file name. */
    this.goals = new Map([[CANDIDATE_FILENAME, this.candidate]]);
    for (const functionFields of fields.functions) {
      const filename = `<function ${functionFields.signature.name}>`;
      this.goals.set(filename, new GoalModule(filename, functionFields));
    }
    for (const goal of this.goals.values()) {
      goal.scope = createValueFunctions(goal);
      for (const name of goal.calls) goal.scope.set(name, wrapFunction(this.findFunction(name)));
    }
  }

  /** Imports the modules of every goal and compiles it, so that each case inherits both. */
  async importModules() {
    for (const goal of this.goals.values()) {
      try {
        for (const [name, value] of await resolveBindings(goal.importBindings)) {
          goal.scope.set(name, value);
        }
      } catch (error) {
        goal.importFailure = { error };
      }
      try {
        goal.compileSource();
      } catch {
        // Each case compiles it again, and reports the error.
      }
    }
  }

  /** @param {string} name */
  findFunction(name) {
    const goal = this.goals.get(`<function ${name}>`);
    if (goal) return goal;
    throw new Error(`the candidate lacks the function ${name}`);
  }

  /**
   * Calls `goal` with the members of `inputsJson`, and returns its outcome.
   * @param {GoalModule} goal
   * @param {string} inputsJson
   * @param {(values: unknown[]) => void} [inspectArguments] This runs after the call.
   */
  runGoal(goal, inputsJson, inspectArguments) {
    const { signature } = goal;
    let values;
    let result;
    try {
      values = signature.decodeVariables(inputsJson);
    } catch (error) {
      return MISTYPED + formatMessage(error);
    }
    try {
      result = goal.loadEntryPoint()(...values);
    } catch (error) {
      return describeException(error, this.goals);
    } finally {
      inspectArguments?.(values);
    }
    try {
      return RETURNED + signature.encodeValue(result, signature.result);
    } catch (error) {
      if (error instanceof ValueTypeError) return MISTYPED + error.setSubject("the result").message;
      return NOT_JSON + formatMessage(error);
    }
  }
}

/**
 * Returns a function for each value that `goal` depends on. Each call returns a new copy.
 * @param {GoalModule} goal
 * @returns {Map<string, unknown>}
 */
export function createValueFunctions({ signature, valueTypes }) {
  const functions = new Map();
  const types = Object.entries(valueTypes);
  if (types.length === 0) return functions;
  const json = parseJson(signature.dependencies ?? "{}", true);
  const values = /** @type {Record<string, unknown>} */ (json);
  for (const [name, type] of types) {
    const decodeValue = () => {
      try {
        return signature.decodeValue(values[name], type);
      } catch (error) {
        throw error instanceof ValueTypeError ? error.setSubject(`the value \`${name}\``) : error;
      }
    };
    functions.set(name, findJsonCopier(decodeValue) ?? decodeValue);
  }
  return functions;
}

/**
 * Returns a function that parses the result of `decodeValue` from JSON text, if that text
 * represents it exactly. The native parser is much faster than decoding in a forked process.
 * @param {() => unknown} decodeValue
 */
function findJsonCopier(decodeValue) {
  const { isDeepStrictEqual } = process.getBuiltinModule("node:util");
  try {
    const value = decodeValue();
    const text = JSON.stringify(value);
    return isDeepStrictEqual(parse(text), value) ? () => parse(text) : undefined;
  } catch {
    // A call of `decodeValue` reports the error.
    return undefined;
  }
}

/**
 * Returns the function of `goal` with the defaults of its contract. It is loaded when called.
 * @param {GoalModule} goal
 * @returns {Callable}
 */
function wrapFunction(goal) {
  return (...values) => goal.loadEntryPoint()(...goal.signature.bindArguments(values));
}
