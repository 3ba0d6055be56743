// The examples and frozen cases that the goals were verified on. Run `node --test`.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import * as goals from "./index.ts";

/** An expected value that is compared by `isMatch` instead of by equality. */
class Matcher {
  constructor(description, isMatch) {
    this.isMatch = isMatch;
    this[inspect.custom] = () => description;
  }
}

function matchFloat(expected, tolerance) {
  const isMatch = (value) => typeof value === "number" && Math.abs(value - expected) <= tolerance;
  return new Matcher(`${expected} ± ${tolerance}`, isMatch);
}

function matchDecimal(expected) {
  const isMatch = (value) =>
    typeof value === "string" && normalizeDecimal(value) === normalizeDecimal(expected);
  return new Matcher(inspect(expected), isMatch);
}

/** Returns one spelling for all decimal strings of equal value, or `undefined` for other text. */
function normalizeDecimal(text) {
  const [, sign, whole, fraction, exponent = 0] =
    /^(?:(-)|\+)?(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const digits = (whole + fraction).replace(/0+$/, "");
  const scale = Number(exponent) + whole.length - digits.length;
  return digits === "" ? "0" : `${sign ?? ""}${BigInt(digits)}e${scale}`;
}

/** Compares as a build does. `assert.deepEqual` tells 0 from -0, and objects by their prototype. */
function isEqual(observed, expected) {
  if (expected instanceof Matcher) return expected.isMatch(observed);
  if (typeof expected !== "object" || expected === null) return observed === expected;
  if (typeof observed !== "object" || observed === null) return false;
  if (expected instanceof Temporal.PlainDate || expected instanceof Temporal.Instant) {
    return observed instanceof expected.constructor && expected.equals(observed);
  }
  const getTag = (value) => Object.prototype.toString.call(value);
  const keys = Object.keys(expected);
  return (
    getTag(observed) === getTag(expected) &&
    Object.keys(observed).length === keys.length &&
    keys.every((key) => Object.hasOwn(observed, key) && isEqual(observed[key], expected[key]))
  );
}

function assertReturns(observed, expected) {
  if (isEqual(observed, expected)) return;
  const format = (value) => inspect(value, { depth: null });
  assert.fail(`expected ${format(expected)}, got ${format(observed)}`);
}

function assertThrows(callGoal, className) {
  assert.throws(callGoal, (thrown) => {
    for (let object = Object(thrown); object; object = Object.getPrototypeOf(object)) {
      if (object.constructor?.name === className) return true;
    }
    assert.fail(`expected ${className}, got ${inspect(thrown)}`);
  });
}
