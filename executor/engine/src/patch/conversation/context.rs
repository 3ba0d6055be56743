//! The repository section of the first prompt. The sizes are for a context of 8,192 tokens, and
//! grow with the model's.

use nexa_fs::{truncate_end, truncate_start};

use crate::patch::conversation::history::ContextSize;
use crate::patch::conversation::inspection::format_excerpt;
use crate::patch::conversation::ranking::{MENTIONED_SCORE, rank_files};
use crate::patch::testing::checks::CheckRun;
use crate::patch::workspace::{RepositoryWorkspace, Role};
use crate::repository::draft::Draft;
use crate::repository::path::RepoPath;

const CHANGEABLE_LIST_BYTES: usize = 1600;
const READ_ONLY_LIST_BYTES: usize = 600;
const MAX_FAILING_CASES: usize = 2;
const FAILURE_BYTES: usize = 1400;
const MENTIONED_FILES_BYTES: usize = 3500;
const DIFF_BYTES: usize = 3500;

pub(crate) fn render_repository_context(
    workspace: &RepositoryWorkspace,
    draft: &Draft,
    size: ContextSize,
) -> String {
    let snapshot = workspace.snapshot;
    let failures = match workspace.role {
        Role::Patcher { baseline_runs, .. } => {
            format_failures(baseline_runs, size.scale_bytes(FAILURE_BYTES))
        }
        Role::Reader => String::new(),
    };
    let ranked_files = rank_files(snapshot, workspace.request, &failures).into_iter();
    let (changeable, read_only): (Vec<_>, Vec<_>) =
        ranked_files.partition(|(path, _)| snapshot.may_change(path));
    let diff = draft
        .create_patch()
        .map(|patch| patch.format_diff(snapshot))
        .unwrap_or_default();
    let mut parts = vec![
        format_section("Request", workspace.request),
        format_section(
            "Files you may change",
            &format_file_list(&changeable, size.scale_bytes(CHANGEABLE_LIST_BYTES)),
        ),
        format_section(
            "Paths you may create",
            &snapshot.creatable_paths().join("\n"),
        ),
        format_section(
            "Read-only files",
            &format_file_list(&read_only, size.scale_bytes(READ_ONLY_LIST_BYTES)),
        ),
        format_section("Failing without a patch", &failures),
        format_section(
            "The files already have this patch, which you are revising",
            &truncate_end(&diff, size.scale_bytes(DIFF_BYTES)),
        ),
    ];
    // Including the small files that the request or a failure mentions saves a `read` round trip.
    let mut remaining_bytes = size.scale_bytes(MENTIONED_FILES_BYTES);
    for (path, _) in changeable
        .iter()
        .take_while(|(_, score)| *score >= MENTIONED_SCORE)
    {
        let text = draft.get_text(path.as_str());
        if let Some(text) = text.filter(|text| !text.is_empty() && text.len() <= remaining_bytes) {
            let excerpt = format_excerpt(path.as_str(), text, 1, usize::MAX, remaining_bytes);
            remaining_bytes = remaining_bytes.saturating_sub(excerpt.len());
            parts.push(excerpt);
        }
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn format_section(title: &str, body: &str) -> String {
    match body.trim_end() {
        "" => String::new(),
        body => format!("{title}:\n{body}"),
    }
}

fn format_file_list(files: &[(&RepoPath, f64)], mut remaining_bytes: usize) -> String {
    let mut lines = Vec::new();
    for (path, _) in files {
        let Some(rest) = remaining_bytes.checked_sub(path.as_str().len() + 1) else {
            let omitted_count = files.len() - lines.len();
            lines.push(format!(
                "… and {omitted_count} more, which `list` and `search` find"
            ));
            break;
        };
        remaining_bytes = rest;
        lines.push(path.to_string());
    }
    lines.join("\n")
}

/// Formats the first failing cases of `baseline_runs`, without their expected values.
fn format_failures(baseline_runs: &[CheckRun], max_bytes: usize) -> String {
    let cases = baseline_runs.iter().flat_map(|run| &run.cases);
    let failed_cases: Vec<_> = cases
        .filter(|case| !case.passed)
        .take(MAX_FAILING_CASES)
        .collect();
    let sections = failed_cases.iter().map(|case| {
        let output = truncate_start(case.log.trim_end(), max_bytes / failed_cases.len());
        format!("$ {}\n{output}\n({})", case.input, case.observed)
    });
    sections.collect::<Vec<_>>().join("\n")
}
