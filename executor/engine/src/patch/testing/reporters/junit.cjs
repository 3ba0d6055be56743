// Formats test results as JUnit XML, for the reporters beside this file.

/** @typedef {{file: string, scope: string[], name: string, isSkipped: boolean, failure?: string}} Test */

/** @param {string} text */
function escapeXml(text) {
  return text.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** @param {Test} test */
function formatTestCase({ file, scope, name, isSkipped, failure }) {
  const attributes = Object.entries({ file, classname: scope.join(" > "), name })
    .map(([key, value]) => `${key}="${escapeXml(value)}"`)
    .join(" ");
  const skippedElement = isSkipped ? "<skipped/>" : "";
  const failureElement = failure === undefined ? "" : `<failure>${escapeXml(failure)}</failure>`;
  return `<testcase ${attributes}>${skippedElement}${failureElement}</testcase>`;
}

/** @param {Test[]} tests */
exports.formatReport = (tests) =>
  `<testsuite>\n${tests.map(formatTestCase).join("\n")}\n</testsuite>\n`;
