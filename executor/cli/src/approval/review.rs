//! Formats a proposal's diff and evidence for the user who approves it.

use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use nexa_engine::ops::{ProposalReview, TestEvidence};
use regex::Regex;

use crate::output::{BOLD, ERROR, SUCCESS, WARNING, escape_control_chars, indent_lines};
use crate::progress::lines;

const ADDED: Style = AnsiColor::Green.on_default();
const REMOVED: Style = AnsiColor::Red.on_default();
const HUNK_HEADER: Style = AnsiColor::Cyan.on_default();
/// The number of tests that a review names in each list. Modified and removed tests are all named.
const MAX_LISTED_TESTS: usize = 10;

/// Formats the modified and removed tests, with the results of their old versions.
fn format_changed_tests(tests: &TestEvidence) -> String {
    let lines = tests.changed.iter().map(|test| {
        let with_patch = test.with_patch.map_or("did not run".to_owned(), |outcome| outcome.to_string());
        format!(
            "  {WARNING}{:8}{WARNING:#} {}: the old version {} before, and {with_patch} with the patch\n",
            test.change,
            escape_control_chars(&test.id),
            test.before
        )
    });
    let lines: String = lines.collect();
    if lines.is_empty() {
        return lines;
    }
    format!("{BOLD}Changed tests{BOLD:#}\n{lines}\n")
}

fn format_test_lists(tests: &TestEvidence) -> String {
    let mut text = String::new();
    for (title, ids) in [
        ("From failing to passing", &tests.fixed),
        ("Added", &tests.added),
        ("Failing with and without the patch", &tests.already_failing),
        ("Flaky", &tests.flaky),
    ] {
        if !ids.is_empty() {
            text += &format!("\n  {title}:");
        }
        for id in ids.iter().take(MAX_LISTED_TESTS) {
            text += &format!("\n    {}", escape_control_chars(id));
        }
        if ids.len() > MAX_LISTED_TESTS {
            text += &format!("\n    and {} more", ids.len() - MAX_LISTED_TESTS);
        }
    }
    text
}

/// Formats the request, diff and evidence of `review`, with control characters escaped.
pub fn format_review(review: &ProposalReview) -> String {
    let metadata = &review.summary.metadata;
    let mut text = format!(
        "{BOLD}Proposal {}{BOLD:#} for {}\n{}\n\n{}{}\n\n{BOLD}Evidence{BOLD:#}: {}",
        metadata.proposal_id.to_short_string(),
        escape_control_chars(&metadata.repository.to_string_lossy()),
        indent_lines(&metadata.request, 2),
        review.tests.as_ref().map_or_default(format_changed_tests),
        format_diff(&review.diff),
        review.basis,
    );
    for evidence in &review.assessment.evidence {
        let record = &evidence.record;
        let status = match (record.passed, evidence.validity.reasons.is_empty()) {
            (true, true) => format!("{SUCCESS}passed{SUCCESS:#}"),
            (true, false) => format!("{WARNING}stale {WARNING:#}"),
            (false, _) => format!("{ERROR}failed{ERROR:#}"),
        };
        text += &format!("\n  {status} {}", lines::format_record(record));
        if let Some(check) = review
            .checks
            .iter()
            .find(|check| check.name == record.requirement)
        {
            text += &format!(
                "; before the patch, {}",
                lines::format_failure_count(&check.before)
            );
        }
    }
    text.extend(review.tests.as_ref().map(format_test_lists));
    for warning in &review.warnings {
        text += &format!(
            "\n{WARNING}warning{WARNING:#}: {}",
            escape_control_chars(warning)
        );
    }
    let admission = &review.assessment.admission;
    if !admission.accepted {
        let reasons = admission.reasons.join(", ");
        text += &format!(
            "\n{ERROR}It can no longer be applied{ERROR:#}: {}",
            escape_control_chars(&reasons)
        );
    }
    text
}

/// Colours `diff`, and escapes its control characters and invisible characters.
pub fn format_diff(diff: &str) -> String {
    let mut is_header = true;
    let format_line = |line: &str| {
        is_header = line.starts_with("diff ") || (is_header && !line.starts_with('@'));
        let style = match line.chars().next() {
            _ if is_header => BOLD,
            Some('+') => ADDED,
            Some('-') => REMOVED,
            Some('@') => HUNK_HEADER,
            _ => Style::new(),
        };
        let (line, end) = line
            .strip_suffix('\r')
            .map_or((line, ""), |line| (line, "␍"));
        let line: String = escape_control_chars(line)
            .chars()
            .map(escape_invisible_character)
            .collect();
        format!("{style}{line}{end}{style:#}")
    };
    let lines: Vec<String> = diff.split_terminator('\n').map(format_line).collect();
    lines.join("\n")
}

/// Returns `character`, escaped if it is invisible. Such a character is harmless in a message, but
/// can hide code from the user who approves it.
pub fn escape_invisible_character(character: char) -> String {
    // `playground/src/ui/invisible.ts` has the same pattern.
    static INVISIBLE: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]"));
    let text = character.to_string();
    if character.is_ascii()
        || INVISIBLE
            .as_ref()
            .is_ok_and(|pattern| !pattern.is_match(&text))
    {
        return text;
    }
    format!("\\u{:04x}", u32::from(character))
}
