//! The output of the model's `list`, `search`, `read` and `run_tests` tools. They access only the
//! draft, and each error is sent to the model.

use std::collections::BTreeSet;

use nexa_fs::{truncate_end, truncate_start};
use regex::{Regex, RegexBuilder};

use crate::evidence::record::CaseReport;
use crate::repository::draft::Draft;
use crate::repository::path::RepoPath;

const MAX_FILES_PER_READ: usize = 4;
const MAX_HITS_PER_FILE: usize = 8;
const MAX_PATTERN_BYTES: usize = 2000;
const MAX_LINE_CHARS: usize = 160;
const MAX_LINES_PER_HIT: usize = 6;

/// Lists the files and subdirectories of `directory`.
pub(crate) fn list_files(
    draft: &Draft,
    directory: &str,
    max_bytes: usize,
) -> Result<String, String> {
    let prefix = to_directory_prefix(draft, directory);
    let paths = draft
        .list_paths()
        .into_iter()
        .chain(draft.snapshot.symlinks().keys());
    let names: BTreeSet<&str> = paths
        .filter_map(|path| {
            path.as_str()
                .strip_prefix(&prefix)?
                .split_inclusive('/')
                .next()
        })
        .collect();
    if names.is_empty() {
        return Err(format!(
            "`{}` is not a directory",
            truncate_end(directory, MAX_LINE_CHARS)
        ));
    }
    let paths = names.into_iter().map(|name| format!("{prefix}{name}"));
    Ok(join_within_limit(
        paths,
        max_bytes,
        "(more entries are not shown)",
    ))
}

/// Returns `directory` with a trailing slash, or nothing for the root.
fn to_directory_prefix(draft: &Draft, directory: &str) -> String {
    let prefix = draft.resolve_path(&format!("{}/", directory.trim_end_matches('/')));
    if prefix == "/" { String::new() } else { prefix }
}

/// Searches the paths and contents at or below `scope` for `text`, both literally and as a regular
/// expression, ignoring case. Changeable files are listed first.
pub(crate) fn search_files(
    draft: &Draft,
    text: &str,
    scope: &str,
    max_bytes: usize,
) -> Result<String, String> {
    let pattern = compile_pattern(text)?;
    let prefix = to_directory_prefix(draft, scope);
    let mut paths = Vec::from_iter(draft.list_paths());
    paths.retain(|path| format!("{path}/").starts_with(&prefix));
    paths.sort_by_cached_key(|path| !draft.snapshot.may_change(path));
    let hits = paths.into_iter().flat_map(|path| {
        let path_hit = pattern.is_match(path.as_str()).then(|| path.to_string());
        let content = draft.get_text(path.as_str()).unwrap_or_default();
        path_hit
            .into_iter()
            .chain(format_hits(path, content, &pattern))
    });
    let hits = join_within_limit(hits, max_bytes / 2, "(more matches are not shown)");
    let hits = if hits.is_empty() { "(no match)" } else { &hits };
    Ok(format!("Search for {text:?}:\n{hits}"))
}

fn compile_pattern(text: &str) -> Result<Regex, String> {
    if text.trim().is_empty() || text.len() > MAX_PATTERN_BYTES {
        return Err(format!(
            "`search` needs a pattern of 1 to {MAX_PATTERN_BYTES} bytes"
        ));
    }
    let compile = |pattern: &str| {
        RegexBuilder::new(pattern)
            .case_insensitive(true)
            .multi_line(true)
            .crlf(true)
            .build()
    };
    let literal = regex::escape(text);
    let pattern = compile(&format!("{literal}|(?:{text})")).or_else(|_| compile(&literal));
    pattern.map_err(|error| error.to_string())
}

/// Formats the lines of the first matches in `content`, each as `PATH:NUMBER:LINE`.
fn format_hits(path: &RepoPath, content: &str, pattern: &Regex) -> Vec<String> {
    let (mut hits, mut offset) = (Vec::new(), 0);
    while offset < content.len()
        && let Some(found) = pattern.find_at(content, offset)
    {
        if hits.len() == MAX_HITS_PER_FILE {
            hits.push(format!("({path} has more matches)"));
            break;
        }
        let preceding = content.split_at(found.start()).0;
        let line_start = preceding.rfind('\n').map_or(0, |index| index + 1);
        let line_count = found.as_str().lines().count().clamp(1, MAX_LINES_PER_HIT);
        let lines = content
            .split_at(line_start)
            .1
            .split_inclusive('\n')
            .take(line_count);
        let shown_bytes: usize = lines.clone().map(str::len).sum();
        let lines = lines
            .zip(preceding.matches('\n').count() + 1..)
            .map(|(line, number)| {
                format!(
                    "{path}:{number}:{}",
                    truncate_end(line.trim_end(), MAX_LINE_CHARS)
                )
            });
        hits.push(lines.collect::<Vec<_>>().join("\n"));
        offset = found.end().max(line_start + shown_bytes);
    }
    hits
}

/// Joins the first `items` that fit in `max_bytes`, and adds `footer` if there are more.
fn join_within_limit(
    items: impl Iterator<Item = String>,
    max_bytes: usize,
    footer: &str,
) -> String {
    let mut text = String::new();
    for item in items {
        if !text.is_empty() && text.len() + item.len() > max_bytes {
            return text + footer;
        }
        text += &(item + "\n");
    }
    text
}

/// Formats the result of each command in `reports`, without any expected output.
pub(crate) fn format_test_reports(reports: &[CaseReport], max_bytes: usize) -> String {
    let sections = reports.iter().map(|report| {
        let log = truncate_start(report.log.trim_end(), max_bytes / reports.len());
        format!(
            "$ {}\n{log}\n({}) {}",
            report.input, report.observed, report.detail
        )
    });
    let text = sections.collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        "The goal has no tests to run.".to_owned()
    } else {
        text
    }
}

/// Returns an excerpt for each line of `body`, which is `PATH`, `PATH:FIRST` or `PATH:FIRST-LAST`.
pub(crate) fn read_files(draft: &Draft, body: &str, max_bytes: usize) -> Result<String, String> {
    let file_specs = body.lines().map(str::trim).filter(|line| !line.is_empty());
    let file_specs: Vec<&str> = file_specs.take(MAX_FILES_PER_READ).collect();
    let max_bytes = max_bytes.checked_div(file_specs.len());
    let max_bytes = max_bytes.ok_or("`read` needs the path of a file")?;
    let excerpts = file_specs
        .into_iter()
        .map(|file_spec| read_file(draft, file_spec, max_bytes));
    Ok(excerpts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

fn read_file(draft: &Draft, file_spec: &str, max_bytes: usize) -> Result<String, String> {
    let is_entire_file = draft.has_file(&draft.resolve_path(file_spec));
    let line_range = parse_line_range(file_spec).filter(|_| !is_entire_file);
    let (path, first, last) = line_range.unwrap_or((file_spec, 1, usize::MAX));
    let path = draft.resolve_path(path);
    if let Some(target) = draft.snapshot.symlinks().get(path.as_str()) {
        return Ok(format!(
            "`{path}` is a symlink to `{}`.",
            draft.snapshot.to_sandbox_path(target)
        ));
    }
    // The error does not reveal whether the file exists outside the snapshot.
    if !draft.has_file(&path) {
        return Err(format!(
            "`{}` is not among the files",
            truncate_end(&path, MAX_LINE_CHARS)
        ));
    }
    let text = draft
        .get_text(&path)
        .ok_or_else(|| format!("`{path}` is not text"))?;
    Ok(format_excerpt(&path, text, first, last, max_bytes))
}

fn parse_line_range(file_spec: &str) -> Option<(&str, usize, usize)> {
    let (path, lines) = file_spec.rsplit_once(':')?;
    match lines.split_once('-') {
        Some((first, last)) => Some((path, first.trim().parse().ok()?, last.trim().parse().ok()?)),
        None => Some((path, lines.trim().parse().ok()?, usize::MAX)),
    }
}

/// Formats lines `first` to `last` of `text`, up to about `max_bytes`. The lines are not numbered,
/// so that the model can copy them verbatim into an edit.
pub(crate) fn format_excerpt(
    path: &str,
    text: &str,
    first: usize,
    last: usize,
    max_bytes: usize,
) -> String {
    let first = first.max(1);
    let line_count = text.lines().count();
    let mut body = String::new();
    let mut last_included = None;
    for (line, number) in text.lines().zip(1..).take(last).skip(first - 1) {
        if last_included.is_some() && body.len() + line.len() > max_bytes {
            break;
        }
        body.push_str(&truncate_end(line, max_bytes));
        body.push('\n');
        last_included = Some(number);
    }
    match last_included {
        None => format!("File {path} has {line_count} lines."),
        Some(last_included) if first == 1 && last_included == line_count => {
            format!("File {path}:\n```\n{body}```")
        }
        Some(last_included) => {
            format!("File {path}, lines {first}-{last_included} of {line_count}:\n```\n{body}```")
        }
    }
}
