//! Decoding of string tokens.

use super::lexer::TRIPLE_QUOTE;
use crate::json::{Json, JsonErrorKind};
use crate::source::Span;

pub fn decode_string(token: &str) -> Result<String, JsonErrorKind> {
    if let Some(rest) = token.strip_prefix(TRIPLE_QUOTE) {
        let body = rest
            .strip_suffix(TRIPLE_QUOTE)
            .ok_or(JsonErrorKind::UnclosedString)?;
        let lines: Vec<&str> = split_block_lines(body)
            .into_iter()
            .map(|(_, line)| line)
            .collect();
        return Ok(lines.join("\n"));
    }
    match Json::parse(token) {
        Ok(Json::String(text)) => Ok(text),
        Ok(_) => Err(JsonErrorKind::InvalidString),
        Err(error) => Err(error.fault),
    }
}

/// Maps offsets in a decoded string to offsets in the source.
pub struct Origins {
    /// The decoded offset and the source offset at which each run of unescaped text starts.
    runs: Vec<(usize, usize)>,
    string: Span,
}

impl Origins {
    pub fn new(source: &str, string: Span) -> Self {
        let (token, start) = (string.get_text(source), string.range().start);
        let (mut runs, mut decoded) = (Vec::new(), 0);
        if let Some(rest) = token.strip_prefix(TRIPLE_QUOTE) {
            for (offset, line) in split_block_lines(rest.strip_suffix(TRIPLE_QUOTE).unwrap_or(rest))
            {
                runs.push((decoded, start + TRIPLE_QUOTE.len() + offset));
                decoded += line.len() + 1;
            }
        } else {
            let mut source_offset = 1;
            while let Some(rest) = token.get(source_offset..).filter(|rest| !rest.is_empty()) {
                runs.push((decoded, start + source_offset));
                let (source_length, decoded_length) = measure_next_run(rest);
                (source_offset, decoded) =
                    (source_offset + source_length, decoded + decoded_length);
            }
        }
        Self { runs, string }
    }

    pub fn map_span(&self, decoded: Span) -> Span {
        let [start, end] = [decoded.range().start, decoded.range().end].map(|offset| {
            let run = self
                .runs
                .partition_point(|(from, _)| *from <= offset)
                .checked_sub(1);
            let source_offset = run
                .and_then(|run| self.runs.get(run))
                .map(|(from, at)| at + offset - from);
            source_offset
                .unwrap_or(self.string.range().start)
                .min(self.string.range().end)
        });
        Span::new(start, end)
    }
}

/// Returns the source length and the decoded length of the next escape or unescaped run in `rest`.
fn measure_next_run(rest: &str) -> (usize, usize) {
    if let Some(escape) = rest.strip_prefix("\\u") {
        let unit = escape
            .get(..4)
            .and_then(|digits| u32::from_str_radix(digits, 16).ok());
        // Half of a surrogate pair is not a character, and counts as two of the four bytes.
        (6, unit.and_then(char::from_u32).map_or(2, char::len_utf8))
    } else if rest.starts_with('\\') {
        (2, 1)
    } else {
        let width = rest.find('\\').unwrap_or(rest.len());
        (width, width)
    }
}

/// Returns the lines between triple quotes, without their common indent, each with its offset in `body`.
fn split_block_lines(body: &str) -> Vec<(usize, &str)> {
    let mut lines = Vec::new();
    let mut rest = body;
    while let Some((line, after)) = rest.split_once(['\n', '\r']) {
        lines.push((body.len() - rest.len(), line));
        let crlf = rest.as_bytes().get(line.len()) == Some(&b'\r') && after.starts_with('\n');
        rest = after.get(usize::from(crlf)..).unwrap_or_default();
    }
    if lines.is_empty() {
        return vec![(0, body)];
    }
    let is_blank = |line: &str| get_indent(line).len() == line.len();
    if !is_blank(rest) {
        lines.push((body.len() - rest.len(), rest));
    }
    if lines.first().is_some_and(|(_, line)| is_blank(line)) {
        lines.remove(0);
    }
    let indents = lines
        .iter()
        .filter(|(_, line)| !is_blank(line))
        .map(|(_, line)| get_indent(line));
    let common = indents
        .reduce(find_common_prefix)
        .map_or(usize::MAX, str::len);
    for (start, line) in &mut lines {
        *start += common.min(line.len());
        *line = line.get(common..).unwrap_or_default();
    }
    lines
}

fn get_indent(line: &str) -> &str {
    line.strip_suffix(line.trim_start_matches([' ', '\t']))
        .unwrap_or_default()
}

fn find_common_prefix<'a>(first: &'a str, second: &'a str) -> &'a str {
    let shared = first
        .bytes()
        .zip(second.bytes())
        .take_while(|(a, b)| a == b)
        .count();
    first.get(..shared).unwrap_or_default()
}
