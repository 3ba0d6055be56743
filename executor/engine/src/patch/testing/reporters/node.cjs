// A reporter for `node --test` that yields JUnit XML.

const { resolve } = require("node:path");
const { inspect } = require("node:util");
const { formatReport } = require("./junit.cjs");

/** @param {AsyncIterable<import("node:test/reporters").TestEvent>} events */
module.exports = async function* reportJunit(events) {
  /** @type {import("./junit.cjs").Test[]} */
  const tests = [];
  /** @type {string[]} */
  const startedNames = [];
  /** @type {Map<string, string>} */
  const stderrByFile = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") startedNames[data.nesting] = data.name;
    if (type === "test:stderr") {
      const file = resolve(data.file);
      stderrByFile.set(file, (stderrByFile.get(file) ?? "") + data.message);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, type: kind } = data.details;
    // A suite is listed only for a failure of its own, such as in a hook.
    if (kind === "suite" && (!error || error.failureType === "subtestsFailed")) continue;
    const file = resolve(data.file ?? "");
    // The cause of a file's failure to load is only in its stderr.
    const loadError = resolve(data.name) === file ? stderrByFile.get(file) : undefined;
    tests.push({
      file,
      scope: startedNames.slice(0, data.nesting),
      name: data.name,
      isSkipped: Boolean(data.skip || data.todo),
      failure: error && (loadError ?? inspect(error.cause ?? error)),
    });
  }
  yield formatReport(tests);
};
