/** Structural equality of a goal's values. */

import { isPlainObject } from "./values.mjs";

/**
 * Returns whether `left` and `right` have the same structure and values. Unlike the function in
 * `node:util`, it compares Temporal values, and treats 0 and -0, a `Buffer` and a `Uint8Array`,
 * and objects with and without a prototype as a contract does: as equal.
 * @param {unknown} left
 * @param {unknown} right
 * @returns {boolean}
 */
export function isDeepStrictEqual(left, right) {
  if (left === right || Object.is(left, right)) return true;
  if (typeof left !== "object" || typeof right !== "object" || !left || !right) return false;
  if (Array.isArray(left) && Array.isArray(right)) {
    if (left.length !== right.length) return false;
    return left.findIndex((item, index) => !isDeepStrictEqual(item, right[index])) < 0;
  }
  if (isPlainObject(left) && isPlainObject(right)) {
    const keys = Object.keys(left);
    return (
      keys.length === Object.keys(right).length &&
      keys.every((key) => Object.hasOwn(right, key) && isDeepStrictEqual(left[key], right[key]))
    );
  }
  if (left instanceof Uint8Array && right instanceof Uint8Array) {
    return Buffer.compare(left, right) === 0;
  }
  const tag = Object.prototype.toString.call(left);
  if (tag !== Object.prototype.toString.call(right)) return false;
  if (tag.startsWith("[object Temporal.")) return left.toString() === right.toString();
  if (left instanceof Map && right instanceof Map) return hasEqualItems([...left], [...right]);
  if (left instanceof Set && right instanceof Set) return hasEqualItems([...left], [...right]);
  return process.getBuiltinModule("node:util").isDeepStrictEqual(left, right);
}

/**
 * Returns whether `left` is a permutation of `right`, which is consumed.
 * @param {unknown[]} left
 * @param {unknown[]} right
 */
function hasEqualItems(left, right) {
  if (left.length !== right.length) return false;
  for (const item of left) {
    const index = right.findIndex((other) => isDeepStrictEqual(item, other));
    if (index < 0) return false;
    right.splice(index, 1);
  }
  return true;
}
