// A Jest reporter that writes JUnit XML to NEXA_JUNIT_DIR.

const { writeFileSync } = require("node:fs");
const { stripVTControlCharacters } = require("node:util");
const { formatReport } = require("./junit.cjs");

/**
 * @param {import("@jest/reporters").TestResult} fileResult
 * @returns {import("./junit.cjs").Test[]}
 */
function listTests({ testFilePath: file, testResults, testExecError, failureMessage }) {
  const tests = testResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
    file,
    scope: ancestorTitles,
    name: title,
    isSkipped: status !== "passed" && status !== "failed",
    failure: status === "failed" ? stripVTControlCharacters(failureMessages.join("\n")) : undefined,
  }));
  if (!testExecError) return tests;
  const failure = stripVTControlCharacters(failureMessage ?? testExecError.message);
  return [...tests, { file, scope: [], name: file, isSkipped: false, failure }];
}

module.exports = class JunitReporter {
  /**
   * @param {unknown} _contexts
   * @param {import("@jest/reporters").AggregatedResult} results
   */
  onRunComplete(_contexts, results) {
    const report = formatReport(results.testResults.flatMap(listTests));
    writeFileSync(`${process.env.NEXA_JUNIT_DIR}/report.xml`, report);
  }
};
