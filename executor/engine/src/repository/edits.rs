//! Parses a model's find-and-replace edits, and applies one to a text.

use std::ops::Range;

use nexa_core::source::BOM;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::repository::error::RepositoryError;
use crate::repository::inexact_match::{adapt_replacement, find_ignoring_whitespace};
use nexa_fs::truncate_end;

/// The `kind` of a model reply whose body is a list of edits.
pub(crate) const EDITS_KIND: &str = "edits";
const MAX_EDITS: usize = 2048;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with path, find and replace"
)]
pub(crate) struct Edit {
    pub path: String,
    #[serde(default)]
    find: Option<String>,
    /// The key is required even if its value is null, so that omitting it cannot delete a file.
    #[serde(deserialize_with = "Option::deserialize")]
    replace: Option<String>,
}

/// Returns the JSON Schema `properties` of an edit.
pub(crate) fn create_edit_schema() -> Value {
    let text_or_null = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
    json!({"path": {"type": "string"}, "find": text_or_null, "replace": text_or_null})
}

/// Parses `body`, which is a JSON list of edits or a single edit.
pub(crate) fn parse_edits(body: &str) -> Result<Vec<Edit>, RepositoryError> {
    let edits = if body.trim_start().starts_with('{') {
        serde_json::from_str(body).map(|edit| vec![edit])
    } else {
        serde_json::from_str::<Vec<Edit>>(body)
    };
    let edits = edits.map_err(|error| RepositoryError::PatchInvalid {
        reason: format!("is not a JSON list of {{path, find, replace}}: {error}"),
    })?;
    if edits.len() > MAX_EDITS {
        let limit = format!("it may have at most {MAX_EDITS} edits");
        return Err(RepositoryError::PatchLimit { limit });
    }
    Ok(edits)
}

impl Edit {
    /// Returns the edited `text`. `None` stands for a file that does not exist.
    pub fn apply_to(&self, text: Option<&str>) -> Result<Option<String>, String> {
        match (text, self.find.as_deref(), self.replace.as_deref()) {
            (None, None, None) => Err("there is no file to delete".into()),
            (Some(_), None, None) => Ok(None),
            (_, Some(_), None) => Err("`replace` is null; use \"\" to remove the text".into()),
            (None | Some(""), None | Some(""), Some(new)) => Ok(Some(new.to_owned())),
            (Some(old), None, Some(new)) => Ok(Some(rewrite_content(old, new))),
            (None, Some(_), Some(_)) => {
                Err("there is no such file; a null `find` creates it".into())
            }
            (Some(_), Some(""), Some(_)) => Err("`find` is empty".into()),
            (Some(old), Some(find), Some(new)) => replace_once(old, find, new).map(Some),
        }
    }
}

/// Returns `new` with the byte order mark and the line endings of `old`.
fn rewrite_content(old: &str, new: &str) -> String {
    let mut text = match_line_endings(old, 0, new);
    if old.starts_with(BOM) && !text.starts_with(BOM) {
        text.insert(0, BOM);
    }
    text
}

/// Replaces the only occurrence of `find` in `text` with `new`. Models write LF regardless of the
/// file's line endings, so LF also matches CRLF unless `find` contains a CR.
fn replace_once(text: &str, find: &str, new: &str) -> Result<String, String> {
    let (range, new) = if find.contains('\r') {
        locate_replacement(text, find, new)?
    } else {
        let (lf_range, new) = locate_replacement(&text.replace("\r\n", "\n"), find, new)?;
        let range =
            map_offset_to_crlf(text, lf_range.start)..map_offset_to_crlf(text, lf_range.end);
        let new = match_line_endings(text, range.start, &new);
        (range, new)
    };
    let mut text = text.to_owned();
    text.replace_range(range, &new);
    Ok(text)
}

/// Returns the range of `text` that `find` identifies, and the text that replaces it. Whitespace is
/// ignored only if `find` does not occur exactly.
fn locate_replacement(text: &str, find: &str, new: &str) -> Result<(Range<usize>, String), String> {
    if let (Some(first), Some(last)) = (text.find(find), text.rfind(find)) {
        require_unique_match(text, first, last)?;
        return Ok((first..first + find.len(), new.to_owned()));
    }
    let Some((first, last)) = find_ignoring_whitespace(text, find) else {
        return Err(format!(
            "`find` matches nothing.{}",
            describe_closest_match(text, find)
        ));
    };
    require_unique_match(text, first.start, last.start)?;
    Ok(adapt_replacement(text, first, find, new))
}

/// Fails unless the offsets of the `first` and `last` match in `text` are equal.
fn require_unique_match(text: &str, first: usize, last: usize) -> Result<(), String> {
    if first == last {
        return Ok(());
    }
    let get_line_number = |offset| {
        1 + text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
    };
    let (first, last) = (get_line_number(first), get_line_number(last));
    Err(format!(
        "`find` matches more than once, from line {first} to line {last}. Add a nearby line to it."
    ))
}

/// Quotes the lines of `text` around the first line of `find` that it contains.
fn describe_closest_match(text: &str, find: &str) -> String {
    const MAX_SHOWN_LINES: usize = 12;
    const MAX_LINE_LENGTH: usize = 200;
    let strip_whitespace = |line: &str| line.split_whitespace().collect::<String>();
    let lines: Vec<String> = text.lines().map(strip_whitespace).collect();
    let find_lines = find
        .lines()
        .take(MAX_SHOWN_LINES)
        .map(strip_whitespace)
        .enumerate();
    let start = find_lines
        .filter(|(_, find_line)| !find_line.is_empty())
        .find_map(|(index, find_line)| {
            let line_index = lines.iter().position(|line| line.contains(&find_line))?;
            Some(line_index.saturating_sub(index))
        });
    let Some(start) = start else {
        return " Read the file, and copy the text exactly.".to_owned();
    };
    let excerpt = text.lines().skip(start);
    let excerpt = excerpt.take(find.lines().count().min(MAX_SHOWN_LINES));
    let excerpt: Vec<_> = excerpt
        .map(|line| truncate_end(line, MAX_LINE_LENGTH))
        .collect();
    format!(
        " At line {} the file has:\n{}",
        start + 1,
        excerpt.join("\n")
    )
}

/// Maps `offset` in the LF-normalized form of `text` to the offset in `text`.
fn map_offset_to_crlf(text: &str, offset: usize) -> usize {
    let crlf_matches = text.match_indices("\r\n").enumerate();
    offset
        + crlf_matches
            .take_while(|(crlf_count, (crlf_offset, _))| crlf_offset - crlf_count < offset)
            .count()
}

/// Converts `new` to the line ending of the line at `offset` in `text`, or of the last terminated
/// line if that line has none.
fn match_line_endings(text: &str, offset: usize, new: &str) -> String {
    let next = text.get(offset..).and_then(|rest| rest.find('\n'));
    let end = next.map(|next| offset + next).or_else(|| text.rfind('\n'));
    match end.and_then(|end| text.get(..end)) {
        Some(line) if line.ends_with('\r') => new.replace("\r\n", "\n").replace('\n', "\r\n"),
        Some(_) | None => new.to_owned(),
    }
}
