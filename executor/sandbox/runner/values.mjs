/** Converts between a goal's JSON values and its JavaScript values. No integer is ever rounded. */

/**
 * A type is described by `null` for a scalar that needs no conversion, by a name such as "Decimal",
 * or by a kind and its arguments. Any type may be optional, which the engine validates.
 * @typedef {null | string | CompositeType} Type
 * @typedef {["List", Type] | ["Tuple", Type[]] | ["Map", string, Type] | ["Named", string]
 *   | ["Record", {[field: string]: Type}]} CompositeType
 */

/**
 * @typedef {object} SignatureFields
 * @property {string} name
 * @property {[string, Type][]} parameters
 * @property {Type} result
 * @property {Record<string, string>} defaults The JSON text of each default.
 * @property {string | null} dependencies The JSON text of a called function's dependency values.
 * @property {Record<string, Type>} definitions
 */

const { stringify } = JSON;
const MAX_PLAIN_EXPONENT = 100;
const MAX_QUOTED_CHARACTERS = 40;
/** `String` uses an exponent from this magnitude on. */
const MIN_EXPONENT_FORM = 1e21;
const INTEGER = /^-?\d+$/;
/** This matches every integer literal that a double may not hold. */
const LONG_INTEGER = /(?<![.\d])\d{16}/;
const SAFE_INTEGER = `a safe integer (at most ${Number.MAX_SAFE_INTEGER} in magnitude)`;

/** A value is not the JavaScript form of its declared type. */
export class ValueTypeError extends TypeError {
  /** @param {string} subject What contains the value, such as "the result". */
  setSubject(subject) {
    this.message = `${subject} has ${this.message}`;
    return this;
  }
}

/** An integer is valid in a contract, but a double cannot hold it. */
export class IntegerRangeError extends ValueTypeError {}

/** A JSON number with its exact text. */
class NumberLiteral {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** The types of one goal. */
export class Signature {
  /** @param {SignatureFields} fields */
  constructor(fields) {
    this.name = fields.name;
    this.parameters = fields.parameters;
    this.result = fields.result;
    this.defaults = new Map(Object.entries(fields.defaults));
    this.dependencies = fields.dependencies;
    this.definitions = new Map(Object.entries(fields.definitions));
    this.hasDecimal = this.usesType("Decimal");
  }

  /** @param {string} name */
  usesType(name) {
    const types = [this.parameters, this.result, [...this.definitions.values()]];
    return stringify(types).includes(`"${name}"`);
  }

  /**
   * Returns the JavaScript form of the JSON `value`, which is the result of `parseJson`.
   * @param {unknown} value
   * @param {Type} type
   * @returns {unknown}
   */
  decodeValue(value, type) {
    if (value === null || (type === null && typeof value === "string")) return value;
    if (type === "Int" && typeof value === "number") return validateNumber(value, type);
    if (isIntegerList(value, type)) return value.map((item) => item + 0);
    if (Array.isArray(type) && type[0] === "Named") {
      return this.decodeValue(value, this.definitions.get(type[1]) ?? null);
    }
    if (Array.isArray(value)) {
      return value.map((item, index) => this.decodeValue(item, getItemType(type, index)));
    }
    if (typeof value !== "object" || value instanceof NumberLiteral) {
      return decodeScalar(value, type);
    }
    // Unlike an assignment, this defines the key `__proto__`.
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        validateKey(key, type),
        this.decodeValue(item, getMemberType(type, key)),
      ]),
    );
  }

  /**
   * Returns the JSON text of the JavaScript `value`. `null`, strings, booleans and the members of
   * records are left for the engine to validate.
   * @param {unknown} value
   * @param {Type} type
   * @returns {string}
   */
  encodeValue(value, type) {
    if (value === null) return "null";
    if (typeof value !== "object" && !Array.isArray(type)) return encodeScalar(value, type);
    if (isIntegerList(value, type)) return stringify(value);
    if (Array.isArray(type) && type[0] === "Named") {
      return this.encodeValue(value, this.definitions.get(type[1]) ?? null);
    }
    const isAnyJson = type === null || type === "Json";
    const isSequence = Array.isArray(type) && (type[0] === "List" || type[0] === "Tuple");
    if (isPlainArray(value) && (isAnyJson || isSequence)) {
      let text = "";
      for (let index = 0; index < value.length; index++) {
        text += (index > 0 ? "," : "") + this.encodeValue(value[index], getItemType(type, index));
      }
      return `[${text}]`;
    }
    if (isSequence) throw createTypeError(value, "an array");
    if (isPlainObject(value) && (isAnyJson || Array.isArray(type))) {
      const members = Object.keys(value).map((key) => {
        const item = this.encodeValue(value[key], getMemberType(type, key));
        return `${encodeString(validateKey(key, type))}:${item}`;
      });
      return `{${members.join(",")}}`;
    }
    if (Array.isArray(type)) throw createTypeError(value, "a plain object");
    return encodeScalar(value, type);
  }

  /**
   * Returns the value of each of `variables` in the JSON object `text`.
   * @param {string} text
   * @param {[string, Type][]} variables
   * @param {boolean} hasDecimal Whether a type of `variables` may contain `Decimal`.
   */
  decodeVariables(text, variables = this.parameters, hasDecimal = this.hasDecimal) {
    const members = /** @type {Record<string, unknown>} */ (parseJson(text, hasDecimal));
    return variables.map(([name, type]) => {
      try {
        if (!Object.hasOwn(members, name)) return this.decodeDefault(name, type);
        return this.decodeValue(members[name], type);
      } catch (error) {
        throw error instanceof ValueTypeError
          ? error.setSubject(`the argument \`${name}\``)
          : error;
      }
    });
  }

  /**
   * Returns the value of each parameter: the one in `values`, or else its default.
   * @param {unknown[]} values
   */
  bindArguments(values) {
    return this.parameters.map(([name, type], index) =>
      values[index] === undefined ? this.decodeDefault(name, type) : values[index],
    );
  }

  /**
   * Returns the JSON object of a call with the arguments `values`.
   * @param {unknown[]} values
   */
  encodeArguments(values) {
    const bound = this.bindArguments(values);
    const members = this.parameters.map(([name, type], index) => {
      try {
        return `${stringify(name)}:${this.encodeValue(bound[index], type)}`;
      } catch (error) {
        const subject = `the argument \`${name}\` of ${this.name}()`;
        throw error instanceof ValueTypeError ? error.setSubject(subject) : error;
      }
    });
    return `{${members.join(",")}}`;
  }

  /**
   * @param {string} name
   * @param {Type} type
   */
  decodeDefault(name, type) {
    const text = this.defaults.get(name);
    return text === undefined ? undefined : this.decodeValue(parseJson(text, true), type);
  }
}

/**
 * Parses `text`. Its numbers keep their exact text if `hasDecimal`, or if one may be rounded.
 * @param {string} text
 * @param {boolean} hasDecimal
 * @returns {unknown}
 */
export function parseJson(text, hasDecimal) {
  if (!hasDecimal && !LONG_INTEGER.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepLiteral = (_key, value, context) =>
    typeof value === "number" ? new NumberLiteral(context?.source ?? "") : value;
  return JSON.parse(text, keepLiteral);
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isPlainObject(value) {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/**
 * @param {unknown} value
 * @returns {value is unknown[]}
 */
function isPlainArray(value) {
  return Array.isArray(value) && Object.getPrototypeOf(value) === Array.prototype;
}

/**
 * Returns whether `value` is a valid list of `Int`, which needs no call for each item.
 * @param {unknown} value
 * @param {Type} type
 * @returns {value is number[]}
 */
function isIntegerList(value, type) {
  if (type?.[0] !== "List" || type[1] !== "Int" || !isPlainArray(value)) return false;
  // `every` skips holes, and `stringify` calls `toJSON`.
  return value.every(Number.isSafeInteger) && !value.includes(undefined) && !("toJSON" in value);
}

/**
 * @param {Type} type
 * @param {number} index
 */
function getItemType(type, index) {
  if (!Array.isArray(type)) return type;
  if (type[0] === "Tuple") return type[1][index] ?? null;
  return type[0] === "List" ? type[1] : null;
}

/**
 * @param {Type} type
 * @param {string} key
 */
function getMemberType(type, key) {
  if (!Array.isArray(type)) return type;
  if (type[0] === "Map") return type[2];
  return type[0] === "Record" && Object.hasOwn(type[1], key) ? (type[1][key] ?? null) : null;
}

/**
 * Returns `key`, unless it is an `Int` key of the map `type` that a double cannot hold.
 * @param {string} key
 * @param {Type} type
 */
function validateKey(key, type) {
  const isIntKey = Array.isArray(type) && type[0] === "Map" && type[1] === "Int";
  if (isIntKey && INTEGER.test(key) && !Number.isSafeInteger(Number(key))) {
    throw new IntegerRangeError(`the key ${shortenText(key)} in place of ${SAFE_INTEGER}`);
  }
  return key;
}

/**
 * @param {unknown} value
 * @param {Type} type
 */
function decodeScalar(value, type) {
  if (value instanceof NumberLiteral) return decodeLiteral(value.text, type);
  if (typeof value === "number") return validateNumber(value, type);
  if (typeof value !== "string") return value;
  if (type === "Date") return Temporal.PlainDate.from(value);
  if (type === "DateTime") return Temporal.Instant.from(value);
  return type === "Bytes" ? Uint8Array.fromBase64(value) : value;
}

/**
 * @param {string} text
 * @param {Type} type
 */
function decodeLiteral(text, type) {
  if (type === "Decimal") return expandExponent(text);
  const value = Number(text);
  if (type !== "Float" && !Number.isSafeInteger(value) && INTEGER.test(text)) {
    const found = `the integer ${shortenText(text)}`;
    if (type === "Int") throw new IntegerRangeError(`${found} in place of ${SAFE_INTEGER}`);
    if (!Number.isFinite(value) || BigInt(value) !== BigInt(text)) {
      throw new IntegerRangeError(`${found}, which a JavaScript number cannot hold exactly`);
    }
  }
  return validateNumber(value, type);
}

/**
 * Returns `value` if it is a number of `type`. An `Int` has no negative zero.
 * @param {number} value
 * @param {Type} type
 */
function validateNumber(value, type) {
  if (type !== "Int") {
    if (!Number.isFinite(value)) throw createTypeError(value, "a finite number");
    return value;
  }
  if (Number.isSafeInteger(value)) return value + 0;
  if (!Number.isInteger(value)) throw createTypeError(value, "an integer");
  throw new IntegerRangeError(`the integer ${formatNumber(value)} in place of ${SAFE_INTEGER}`);
}

/**
 * Returns the JSON number `text` without its exponent, unless that is very large.
 * @param {string} text
 */
function expandExponent(text) {
  const [, sign, whole, fraction = "", exponent] = /^(-?)(\d+)\.?(\d+)?e(.+)$/i.exec(text) ?? [];
  if (whole === undefined || Math.abs(Number(exponent)) >= MAX_PLAIN_EXPONENT) return text;
  const pointIndex = whole.length + Number(exponent);
  const digits = "0".repeat(Math.max(0, -pointIndex)) + (whole + fraction).padEnd(pointIndex, "0");
  const integerPart = BigInt(digits.slice(0, Math.max(0, pointIndex)));
  const fractionPart = digits.slice(Math.max(0, pointIndex));
  return `${sign}${integerPart}${fractionPart && "."}${fractionPart}`;
}

/**
 * @param {unknown} value
 * @param {string | null} type
 */
function encodeScalar(value, type) {
  switch (type) {
    case "Int":
      if (typeof value === "number") return `${validateNumber(value, type)}`;
      throw createTypeError(value, "a number");
    case "Float":
      if (typeof value === "number") return formatFloat(validateNumber(value, type));
      throw createTypeError(value, "a number");
    case "Decimal":
      if (typeof value === "string") return encodeString(value);
      throw createTypeError(value, "a decimal string");
    case "Date":
      if (value instanceof Temporal.PlainDate) return stringify(value.toString());
      throw createTypeError(value, "a Temporal.PlainDate");
    case "DateTime":
      if (value instanceof Temporal.Instant) return stringify(value.toString());
      throw createTypeError(value, "a Temporal.Instant");
    case "Bytes":
      if (value instanceof Uint8Array) return stringify(value.toBase64());
      throw createTypeError(value, "a Uint8Array");
  }
  if (typeof value === "string") return encodeString(value);
  if (typeof value === "boolean") return `${value}`;
  if (typeof value === "number") return formatNumber(validateNumber(value, type));
  throw createTypeError(value, type === null ? "a string, a boolean or null" : "a JSON value");
}

/** @param {string} text */
function encodeString(text) {
  if (!text.isWellFormed()) throw new Error("a string has a lone surrogate");
  return stringify(text);
}

/**
 * Formats an integer with all of its digits, where `String` would end it with zeros.
 * @param {number} value
 */
function formatNumber(value) {
  const isLong = Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < MIN_EXPONENT_FORM;
  return `${isLong ? BigInt(value) : value}`;
}

/**
 * Formats `value` so that it is not read as an exact integer.
 * @param {number} value
 */
function formatFloat(value) {
  const text = Object.is(value, -0) ? "-0" : `${value}`;
  return INTEGER.test(text) ? `${text}.0` : text;
}

/**
 * @param {unknown} value
 * @param {string} expected
 */
function createTypeError(value, expected) {
  return new ValueTypeError(`${describeValue(value)} in place of ${expected}`);
}

/** @param {unknown} value */
function describeValue(value) {
  if (value === undefined) return "undefined";
  if (typeof value === "number") return Number.isFinite(value) ? `the number ${value}` : `${value}`;
  if (typeof value === "bigint") return `the bigint ${shortenText(`${value}`)}n`;
  if (typeof value !== "object") return `a ${typeof value}`;
  if (isPlainObject(value)) return "a plain object";
  if (isPlainArray(value)) return "an array";
  return `an instance of ${Object.getPrototypeOf(value).constructor?.name || "an anonymous class"}`;
}

/** @param {string} text */
function shortenText(text) {
  return text.length > MAX_QUOTED_CHARACTERS ? `${text.slice(0, MAX_QUOTED_CHARACTERS)}...` : text;
}
