/** Describes a thrown value. */

import { OUT_OF_MEMORY, OUT_OF_PROCESSES, RAISED } from "./outcomes.mjs";

export const CANDIDATE_FILENAME = "<candidate>";
const MAX_MESSAGE_CHARACTERS = 2000;
const MAX_SOURCE_CHARACTERS = 200;
const MAX_TRACEBACK_FRAMES = 8;
/** This matches a frame of a goal, or the location that precedes the stack of a syntax error. */
const FRAME = /^(?: +at (?:(.+) \()?)?(<candidate>|<function \w+>):(\d+)(?::\d+\)?)?$/gm;

/**
 * Returns the outcome of a call that threw `thrown`.
 * @param {unknown} thrown
 * @param {ReadonlyMap<string, {source: string}>} goals The goals by file name.
 */
export function describeException(thrown, goals) {
  const message = formatMessage(thrown);
  if (message === "Array buffer allocation failed") return OUT_OF_MEMORY;
  const code = readText(thrown, "code");
  const isSpawnFailure = code === "EAGAIN" && readText(thrown, "syscall").startsWith("spawn");
  if (isSpawnFailure || code === "ERR_WORKER_INIT_FAILED") return OUT_OF_PROCESSES;

  const frames = [...readText(thrown, "stack").matchAll(FRAME)].map(
    ([, name = "<module>", filename = "", line]) => ({ name, filename, line: Number(line) }),
  );
  const formattedFrames = frames.slice(0, MAX_TRACEBACK_FRAMES).map(({ name, filename, line }) => {
    const text = goals.get(filename)?.source.split("\n")[line - 1]?.trim() ?? "";
    return `${filename}, line ${line}, in ${name}\n    ${text.slice(0, MAX_SOURCE_CHARACTERS)}\n`;
  });
  const [className = typeof thrown, ...bases] = listClassNames(thrown);
  const exception = {
    class: className,
    bases: bases.filter((base) => base !== "Object"),
    message,
    line: frames.find((frame) => frame.filename === CANDIDATE_FILENAME)?.line ?? null,
    traceback: `${formattedFrames.reverse().join("")}${className}: ${message}`.toWellFormed(),
  };
  return RAISED + JSON.stringify(exception);
}

/** @param {unknown} thrown */
export function formatMessage(thrown) {
  let message = "";
  if (thrown instanceof Error) message = readText(thrown, "message");
  else if (typeof thrown === "string") message = thrown;
  else message = process.getBuiltinModule("node:util").inspect(thrown, { customInspect: false });
  return message.slice(0, MAX_MESSAGE_CHARACTERS).toWellFormed();
}

/**
 * Returns the class of each prototype of `thrown`, from the nearest.
 * @param {unknown} thrown
 */
function listClassNames(thrown) {
  if (thrown === null || thrown === undefined) return [`${thrown}`];
  const names = [];
  for (let object = Object.getPrototypeOf(thrown); object; object = Object.getPrototypeOf(object)) {
    names.push(readText(Object.getOwnPropertyDescriptor(object, "constructor")?.value, "name"));
  }
  return names.filter((name) => name !== "");
}

/**
 * Returns the property `key` of `object`, or "" if it is not a string or its getter throws.
 * @param {unknown} object
 * @param {string} key
 */
function readText(object, key) {
  try {
    const value = Reflect.get(Object(object), key);
    return typeof value === "string" ? value : "";
  } catch {
    return "";
  }
}
