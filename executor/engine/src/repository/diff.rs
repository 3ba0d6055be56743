//! Exact diffs, in the format that `git apply` reads.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use crate::repository::path::RepoPath;

const CONTEXT_LINES: usize = 3;
/// After this timeout the diff is still correct, but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// Formats the diff of one file. `old` or `new` is `None` if the file does not exist on that side.
pub(crate) fn format_file_diff(
    path: &RepoPath,
    old: Option<&str>,
    new: Option<&str>,
    mode: u32,
) -> String {
    let (old_name, new_name) = (format_path('a', path), format_path('b', path));
    let mut diff = format!("diff --git {old_name} {new_name}\n");
    let git_mode = if mode & 0o100 == 0 { 100_644 } else { 100_755 };
    match (old, new) {
        (None, _) => diff += &format!("new file mode {git_mode}\n"),
        (_, None) => diff += &format!("deleted file mode {git_mode}\n"),
        (Some(_), Some(_)) => {}
    }
    let hunks = format_hunks(old.unwrap_or_default(), new.unwrap_or_default());
    if !hunks.is_empty() {
        diff += &format!("--- {}\n", format_label(old_name, old.is_some()));
        diff += &format!("+++ {}\n", format_label(new_name, new.is_some()));
    }
    diff + &hunks
}

fn format_path(side: char, path: &RepoPath) -> String {
    let name = format!("{side}/{path}");
    if name.contains('"') {
        format!("\"{}\"", name.replace('"', "\\\""))
    } else {
        name
    }
}

fn format_label(name: String, exists: bool) -> String {
    if !exists {
        "/dev/null".to_owned()
    } else if name.contains(' ') {
        // A tab terminates a name that contains spaces.
        name + "\t"
    } else {
        name
    }
}

/// Formats the hunks from `old` to `new`. As in git, only LF ends a line; a CR is line content.
fn format_hunks(old: &str, new: &str) -> String {
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let operations = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let mut text = String::new();
    for hunk in group_diff_ops(operations, CONTEXT_LINES) {
        let (old_span, new_span) = (
            format_range(&hunk, DiffOp::old_range),
            format_range(&hunk, DiffOp::new_range),
        );
        text += &format!("@@ -{old_span} +{new_span} @@\n");
        for (tag, old_range, new_range) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                push_lines(&mut text, ' ', &old, old_range);
            } else {
                push_lines(&mut text, '-', &old, old_range);
                push_lines(&mut text, '+', &new, new_range);
            }
        }
    }
    text
}

fn format_range(hunk: &[DiffOp], side: fn(&DiffOp) -> Range<usize>) -> String {
    let mut ranges = hunk.iter().map(side).filter(|range| !range.is_empty());
    match ranges.next() {
        Some(first) => {
            let count = first.len() + ranges.map(|range| range.len()).sum::<usize>();
            format!("{},{count}", first.start + 1)
        }
        // Every change has context lines, so only an empty file contributes no line to a hunk.
        None => "0,0".to_owned(),
    }
}

fn push_lines(text: &mut String, sign: char, lines: &[&str], range: Range<usize>) {
    for line in lines.get(range).unwrap_or_default() {
        text.push(sign);
        text.push_str(line);
        if !line.ends_with('\n') {
            text.push_str("\n\\ No newline at end of file\n");
        }
    }
}
