//! Reads the test results in a JUnit XML report.

use nexa_fs::{truncate_chars, truncate_end, truncate_start};
use nexa_sandbox::TREE_DIRECTORY;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::patch::testing::evidence::TestOutcome;
use crate::patch::testing::results::TestResult;

const MAX_NAME_CHARS: usize = 500;
/// Python puts the cause at the end of a traceback, and JavaScript at the start.
const MESSAGE_START_CHARS: usize = 250;
const MESSAGE_END_CHARS: usize = 400;
const PYTEST_COLLECTION_ERROR: &str = "collection failure";

/// Returns the id and the result of each `testcase` element of `xml`, in order.
pub(crate) fn parse_report(xml: &str) -> Result<Vec<(String, TestResult)>, quick_xml::Error> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut tests = Vec::new();
    let mut current: Option<(String, TestResult)> = None;
    loop {
        match reader.read_event()? {
            Event::Start(element) => match (element.local_name().into_inner(), &mut current) {
                ("testcase", _) => current = Some(parse_test_case(&element)),
                // A test that is expected to fail has both `skipped` and `failure`.
                ("skipped", Some((_, test))) => test.outcome = TestOutcome::Skipped,
                ("failure" | "error", Some((_, test))) if test.outcome == TestOutcome::Passed => {
                    let summary = get_attribute(&element, "message");
                    let body = reader.read_text(element.name())?.into_inner();
                    test.outcome = TestOutcome::Failed;
                    test.is_load_error = summary == PYTEST_COLLECTION_ERROR
                        || test.file.as_ref() == Some(&test.name);
                    test.message = format_message(&summary, &body);
                }
                _ => {}
            },
            Event::End(element) if element.local_name().into_inner() == "testcase" => {
                tests.extend(current.take());
            }
            Event::Eof => return Ok(tests),
            _ => {}
        }
    }
}

/// Returns the number of tests in `xml`. It is public for the fuzz target.
#[doc(hidden)]
pub fn count_junit_tests(xml: &str) -> Option<usize> {
    parse_report(xml).ok().map(|tests| tests.len())
}

/// Builds the id `FILE::SCOPE::NAME`, which for pytest is the test's node id.
fn parse_test_case(element: &BytesStart) -> (String, TestResult) {
    let get_text = |name| {
        let text = get_attribute(element, name).replace(&format!("{TREE_DIRECTORY}/"), "");
        truncate_chars(&text, MAX_NAME_CHARS).to_owned()
    };
    let (name, mut scope, mut file) = (get_text("name"), get_text("classname"), get_text("file"));
    let is_script_path = |text: &str| {
        let extension = text.rsplit_once('.').unwrap_or_default().1;
        ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"].contains(&extension)
    };
    // Vitest reports the file as the class name.
    if file.is_empty() && is_script_path(&scope) {
        file = std::mem::take(&mut scope);
    }
    let module = file.strip_suffix(".py").map(|stem| stem.replace('/', "."));
    if let Some(classes) = module.and_then(|module| scope.strip_prefix(&module))
        && (classes.is_empty() || classes.starts_with('.'))
    {
        scope = classes.trim_start_matches('.').replace('.', "::");
    }
    let mut parts = vec![file.as_str(), scope.as_str(), name.as_str()];
    parts.retain(|part| !part.is_empty());
    parts.dedup();
    let id = parts.join("::");
    let test = TestResult {
        outcome: TestOutcome::Passed,
        file: Some(file).filter(|file| !file.is_empty()),
        name,
        message: String::new(),
        is_load_error: false,
    };
    (id, test)
}

/// Returns the attribute `name`, which is empty if it is absent.
fn get_attribute(element: &BytesStart, name: &str) -> String {
    let attribute = element.try_get_attribute(name).ok().flatten();
    attribute.map_or_default(|attribute| {
        let value = attribute.normalized_value(XmlVersion::default());
        value.unwrap_or(attribute.value).into_owned()
    })
}

fn format_message(summary: &str, escaped_body: &str) -> String {
    let body = unescape(escaped_body).unwrap_or(escaped_body.into());
    let text = Some(body.trim()).filter(|body| !body.is_empty());
    let text = text.unwrap_or(summary);
    if text.chars().count() <= MESSAGE_START_CHARS + MESSAGE_END_CHARS {
        return text.to_owned();
    }
    let start = truncate_end(text, MESSAGE_START_CHARS);
    format!("{start}\n{}", truncate_start(text, MESSAGE_END_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_report(cases: &str) -> Vec<String> {
        let tests = parse_report(&format!(
            "<testsuites><testsuite>{cases}</testsuite></testsuites>"
        ));
        let format_test = |(id, test): (String, TestResult)| {
            let load_error = if test.is_load_error { " to load" } else { "" };
            format!("{id} {}{load_error}{}", test.outcome, test.message)
        };
        tests.unwrap().into_iter().map(format_test).collect()
    }

    #[test]
    fn pytest_cases_have_node_ids_and_outcomes() {
        let cases = r#"
            <testcase classname="t.test_a.TestA" name="test_x[a.b]" file="t/test_a.py"/>
            <testcase classname="t.test_a" name="test_y" file="t/test_a.py"><failure>1 &lt; 0</failure></testcase>
            <testcase classname="t.test_ab" name="test_z" file="t/test_a.py"><skipped/></testcase>
            <testcase classname="" name="t.test_b" file="t/test_b.py"><error message="collection failure">!</error></testcase>"#;
        assert_eq!(
            format_report(cases),
            [
                "t/test_a.py::TestA::test_x[a.b] passed",
                "t/test_a.py::test_y failed1 < 0",
                "t/test_a.py::t.test_ab::test_z skipped",
                "t/test_b.py::t.test_b failed to load!",
            ]
        );
    }

    #[test]
    fn javascript_cases_have_relative_files_and_expected_failures_are_skipped() {
        let cases = r#"
            <testcase classname="a.test.js" name="sum &gt; adds"></testcase>
            <testcase classname="b.test.js" name="b.test.js"><failure message="!"/></testcase>
            <testcase classname="sum" name="later" file="/tmp/repository/c.js"><skipped/><failure/></testcase>"#;
        assert_eq!(
            format_report(cases),
            [
                "a.test.js::sum > adds passed",
                "b.test.js failed to load!",
                "c.js::sum::later skipped"
            ]
        );
    }

    #[test]
    fn report_with_mismatched_tags_is_an_error() {
        assert!(parse_report("<testsuite><testcase></testsuite>").is_err());
    }
}
