//! Formats evidence and build totals as text, with control characters escaped.

use std::time::Duration;

use nexa_core::open::lock::EvidenceKind;
use nexa_engine::ops::{Artifact, CaseReport, EvidenceRecord, GoalResult};
use nexa_fs::{truncate_end, truncate_start};

use crate::output::{escape_control_chars, format_count, indent_lines};

/// The length at which a case's values are truncated.
const MAX_VALUE_CHARS: usize = 200;

/// Formats `record`, for example as `checks.sum: 1 of 3 cases failed`.
pub fn format_record(record: &EvidenceRecord) -> String {
    format_requirement(&record.requirement, record.kind, &record.detail)
}

pub fn format_requirement(requirement: &str, kind: EvidenceKind, detail: &str) -> String {
    let name = match kind {
        EvidenceKind::Deterministic => requirement.to_owned(),
        EvidenceKind::ModelReview => format!("review \"{}\"", truncate_end(requirement, 60)),
    };
    let text = if detail.is_empty() {
        name
    } else {
        format!("{name}: {detail}")
    };
    indent_lines(&text, 4).trim_start().to_owned()
}

pub fn format_failure_count(cases: &[CaseReport]) -> String {
    match cases.iter().filter(|case| !case.passed).count() {
        0 => "none failed".to_owned(),
        failed => format!("{failed} failed"),
    }
}

/// Formats the first `limit` failed `cases`. Each one starts with a newline.
pub fn format_failed_cases(cases: &[CaseReport], limit: usize) -> String {
    let failed: Vec<_> = cases
        .iter()
        .zip(1..)
        .filter(|(case, _)| !case.passed)
        .collect();
    let mut text = String::new();
    for (case, number) in failed.iter().take(limit) {
        let mut block = format!(
            "case {number}:   {}\nexpected: {}\nobserved: {}",
            truncate_end(&case.input, MAX_VALUE_CHARS),
            truncate_end(&case.expected, MAX_VALUE_CHARS),
            truncate_end(&case.observed, MAX_VALUE_CHARS)
        );
        if !case.detail.is_empty() {
            block += &format!(" ({})", truncate_end(&case.detail, MAX_VALUE_CHARS));
        }
        if !case.log.trim().is_empty() {
            block += &format!(
                "\nprinted:\n{}",
                indent_lines(&truncate_start(&case.log, 4 * MAX_VALUE_CHARS), 2)
            );
        }
        text += &format!("\n{}", indent_lines(&block, 4));
    }
    if failed.len() > limit {
        text += &format!(
            "\n    and {} more; `nexa show` lists them",
            failed.len() - limit
        );
    }
    text
}

/// Formats the verification level and evidence of an accepted `result`, for example as `verified
/// (checks.sum: 3 cases, 1 review)`.
pub fn format_basis(result: &GoalResult) -> String {
    let (reviews, tests): (Vec<_>, Vec<_>) = result
        .evidence
        .iter()
        .skip(1)
        .partition(|record| record.kind == EvidenceKind::ModelReview);
    let mut parts: Vec<String> = tests.into_iter().map(format_record).collect();
    if !reviews.is_empty() {
        let attested = reviews.iter().any(|review| review.attested);
        parts.push(format_count(
            reviews.len(),
            if attested {
                "attested review"
            } else {
                "review"
            },
        ));
    }
    if result.disclosed_cases > 0 {
        parts.push(format_disclosure(result.disclosed_cases));
    }
    let basis = result
        .basis
        .map(|basis| basis.to_string())
        .unwrap_or_default();
    match parts.as_slice() {
        [] => basis,
        _ => format!("{basis} ({})", escape_control_chars(&parts.join(", "))),
    }
}

pub fn format_disclosure(case_count: usize) -> String {
    format!(
        "{} disclosed in feedback",
        format_count(case_count, "frozen case")
    )
}

/// Formats the summary line of a build.
pub fn format_totals(artifact: &Artifact, elapsed: Duration) -> String {
    let accepted = artifact
        .results
        .iter()
        .filter(|result| result.is_accepted())
        .count();
    let usage = artifact.usage;
    format!(
        "{accepted} of {} accepted in the {} sandbox: {}{}, {}{}, {:.2} s",
        format_count(artifact.results.len(), "goal"),
        artifact.sandbox,
        format_count(usage.model_calls, "model call"),
        if artifact.replayed && usage.model_calls > 0 {
            " (replayed from a recording)"
        } else {
            ""
        },
        if usage.tokens_estimated { "about " } else { "" },
        format_count(usage.total_tokens(), "token"),
        elapsed.as_secs_f64(),
    )
}
