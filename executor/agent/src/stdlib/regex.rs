//! `std.regex`.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use super::allocation::{BoundedString, JsonString, Reservation};
use super::text::format_counted_list;
use super::{Call, Outcome, ToolOutput, create_tool_error};
use crate::ToolError;

/// The default size limit of the `regex` crate.
const MAX_COMPILED_BYTES: usize = 10 << 20;
/// A search allocates in proportion to the compiled size multiplied by the group count.
const MAX_SEARCH_BYTES: usize = 32 << 20;
/// The parser's memory use for one byte of a pattern, and for one Unicode class such as `\w`.
const SYNTAX_NODE_BYTES: usize = 512;
const UNICODE_CLASS_BYTES: usize = 16 << 10;

/// Compiles `pattern` with `flags`. The reservation covers the memory that a search uses.
pub(crate) fn compile_regex(pattern: &str, flags: &str) -> Outcome<(Regex, Reservation)> {
    let class_count = pattern.matches(['\\', '[']).count();
    let _syntax_tree = Reservation::for_value(
        pattern.len() * SYNTAX_NODE_BYTES + class_count * UNICODE_CLASS_BYTES,
    )?;
    let reservation = Reservation::for_buffers(MAX_COMPILED_BYTES + MAX_SEARCH_BYTES)?;
    let mut builder = RegexBuilder::new(pattern);
    for flag in flags
        .chars()
        .filter(|flag| !matches!(flag, ' ' | ',' | '|'))
    {
        match flag.to_ascii_lowercase() {
            'i' => builder.case_insensitive(true),
            'm' => builder.multi_line(true),
            's' => builder.dot_matches_new_line(true),
            _ => {
                return Err(create_tool_error(format_args!(
                    "`flags` contains {flag:?}; the flags are i, m and s"
                )));
            }
        };
    }
    let mut regex = builder.build().map_err(create_tool_error)?;
    let size_limit = MAX_SEARCH_BYTES / regex.captures_len();
    if size_limit < MAX_COMPILED_BYTES {
        regex = builder.size_limit(size_limit).build().map_err(|_| {
            create_tool_error(format_args!(
                "the pattern is too large for its {} capture groups; use `(?:…)` for groups that are not read",
                regex.captures_len() - 1
            ))
        })?;
    }
    Ok((regex, reservation))
}

/// Like Python's `findall`: a match is its text, its one group, or the list of its groups.
pub(super) fn find_matches(call: &Call) -> Outcome<ToolOutput> {
    let (regex, _reservation) = compile_regex(&call.get_text("pattern"), &call.get_text("flags"))?;
    let text = call.get_text("text");
    // Resolving groups is several times slower than finding a match.
    Ok(if regex.captures_len() == 1 {
        let matches = regex
            .find_iter(&text)
            .map(|found| JsonString(found.as_str()));
        format_counted_list("matches", matches)?
    } else {
        format_counted_list("matches", regex.captures_iter(&text).map(format_groups))?
    })
}

fn format_groups(captures: Captures<'_>) -> impl Display {
    fmt::from_fn(move |f| {
        let quote_group =
            |index| JsonString(captures.get(index).map_or("", |group| group.as_str()));
        if captures.len() == 2 {
            return quote_group(1).fmt(f);
        }
        write!(f, "[{}", quote_group(1))?;
        (2..captures.len()).try_for_each(|index| write!(f, ",{}", quote_group(index)))?;
        f.write_str("]")
    })
}

pub(super) fn replace_matches(call: &Call) -> Outcome {
    let (regex, _reservation) = compile_regex(&call.get_text("pattern"), "")?;
    let (replacement, text) = (call.get_text("replacement"), call.get_text("text"));
    let part_count = replacement.matches('\\').count() * 2 + 1;
    let _parts_reservation = Reservation::for_value(part_count * size_of::<ReplacementPart>())?;
    let parts = parse_replacement(&replacement, &regex)?;
    let (mut result, mut offset) = (BoundedString::default(), 0);
    for captures in regex.captures_iter(&text) {
        result.push_str(&text[offset..captures.get_match().start()])?;
        for part in &parts {
            result.push_str(match *part {
                ReplacementPart::Literal(literal) => literal,
                ReplacementPart::Group(index) => {
                    captures.get(index).map_or("", |group| group.as_str())
                }
            })?;
        }
        offset = captures.get_match().end();
    }
    result.push_str(&text[offset..])?;
    Ok(result.into_string())
}

enum ReplacementPart<'a> {
    Literal(&'a str),
    Group(usize),
}

/// Splits `replacement` at its escapes. A group is written `\1` or `\g<name>`, and `$` is literal.
fn parse_replacement<'a>(replacement: &'a str, regex: &Regex) -> Outcome<Vec<ReplacementPart<'a>>> {
    static ESCAPE: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"\\(?:([0-9]{1,2})|g<([^>]*)>|[nrt\\])"));
    let (mut parts, mut offset) = (Vec::new(), 0);
    for escape in ESCAPE
        .as_ref()
        .map_err(create_tool_error)?
        .captures_iter(replacement)
    {
        let whole = escape.get_match();
        parts.push(ReplacementPart::Literal(
            &replacement[offset..whole.start()],
        ));
        parts.push(match (escape.get(1).or(escape.get(2)), whole.as_str()) {
            (Some(group), _) => ReplacementPart::Group(find_group_index(regex, group.as_str())?),
            (None, r"\n") => ReplacementPart::Literal("\n"),
            (None, r"\r") => ReplacementPart::Literal("\r"),
            (None, r"\t") => ReplacementPart::Literal("\t"),
            (None, _) => ReplacementPart::Literal("\\"),
        });
        offset = whole.end();
    }
    parts.push(ReplacementPart::Literal(&replacement[offset..]));
    Ok(parts)
}

/// Resolves `reference`, which is a group's number or name.
fn find_group_index(regex: &Regex, reference: &str) -> Result<usize, ToolError> {
    let index = match reference.parse() {
        Ok(index) => (index < regex.captures_len()).then_some(index),
        Err(_) => regex
            .capture_names()
            .position(|name| name == Some(reference)),
    };
    index.ok_or_else(|| {
        create_tool_error(format_args!(
            "`replacement` refers to group `{reference:.60}`, which is not among the pattern's {} group(s)",
            regex.captures_len() - 1
        ))
    })
}
