//! Matches an edit whose whitespace differs from the file's, and gives its replacement the file's
//! indentation.

use std::collections::BTreeMap;
use std::ops::Range;

const DEFAULT_INDENT_UNIT: &str = "    ";

/// Returns the first and the last range of `text` that equal `find` without their whitespace. A
/// match neither starts nor ends inside a word.
pub(crate) fn find_ignoring_whitespace(
    text: &str,
    find: &str,
) -> Option<(Range<usize>, Range<usize>)> {
    let needle: String = find.split_whitespace().collect();
    let haystack: String = text.split_whitespace().collect();
    // The offset in `text` of each byte of `haystack`.
    let offsets: Vec<usize> = (text.char_indices())
        .filter(|(_, character)| !character.is_whitespace())
        .flat_map(|(offset, character)| offset..offset + character.len_utf8())
        .collect();
    let last_index = needle.len().checked_sub(1)?;
    let to_range = |(index, _): (usize, &str)| {
        let range = *offsets.get(index)?..offsets.get(index + last_index)? + 1;
        (!is_inside_word(text, range.start) && !is_inside_word(text, range.end)).then_some(range)
    };
    let first = haystack.match_indices(&needle).find_map(to_range);
    let last = haystack.rmatch_indices(&needle).find_map(to_range);
    Some((first.clone().or(last.clone())?, last.or(first)?))
}

fn is_inside_word(text: &str, offset: usize) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let (before, after) = text.split_at(offset);
    before.ends_with(is_word) && after.starts_with(is_word)
}

/// Returns the range of `text` to replace and its new content, for an edit from `find` to
/// `replacement` that matched at `range`.
pub(crate) fn adapt_replacement(
    text: &str,
    range: Range<usize>,
    find: &str,
    replacement: &str,
) -> (Range<usize>, String) {
    let (before, after) = (text.split_at(range.start).0, text.split_at(range.end).1);
    let line_prefix = before.rsplit('\n').next().unwrap_or_default();
    let line_suffix = after.split_inclusive('\n').next().unwrap_or_default();
    let starts_line = line_prefix.trim().is_empty();
    let start = range.start - if starts_line { line_prefix.len() } else { 0 };
    if replacement.trim().is_empty() {
        let removes_lines = starts_line && line_suffix.trim().is_empty();
        return (
            if removes_lines {
                start..range.end + line_suffix.len()
            } else {
                range
            },
            String::new(),
        );
    }
    let indentation = Indentation::from_match(text, range.start, find, replacement);
    let count_newlines = |whitespace: &str| whitespace.matches('\n').count();
    let count_leading = |text: &str| count_newlines(get_indent(text));
    let count_trailing = |text: &str| count_newlines(text.split_at(text.trim_end().len()).1);
    let mut content = "\n".repeat(count_leading(replacement).saturating_sub(count_leading(find)));
    let lines = replacement
        .trim_end()
        .lines()
        .skip(count_leading(replacement));
    for (index, line) in lines.enumerate() {
        let indent = match index {
            _ if line.trim().is_empty() => String::new(),
            0 if !starts_line => String::new(),
            0 if Some(get_indent(line)) == list_code_lines(find).next().map(get_indent) => {
                line_prefix.to_owned()
            }
            _ => indentation.convert_indent(get_indent(line)),
        };
        content += &format!(
            "{}{indent}{}",
            if index == 0 { "" } else { "\n" },
            line.trim_start()
        );
    }
    content += &"\n".repeat(count_trailing(replacement).saturating_sub(count_trailing(find)));
    (start..range.end, content)
}

/// The relation between the indentation of an edit and that of the file.
struct Indentation<'a> {
    /// The file's indentation for each indentation width in `find`.
    levels: BTreeMap<usize, &'a str>,
    edit_unit: &'a str,
    file_unit: &'a str,
}

impl<'a> Indentation<'a> {
    fn from_match(text: &'a str, match_start: usize, find: &'a str, replacement: &'a str) -> Self {
        let mut visible_offsets = (text.char_indices())
            .filter(|(offset, character)| *offset >= match_start && !character.is_whitespace())
            .map(|(offset, _)| offset);
        let mut pairs = Vec::new();
        for line in list_code_lines(find) {
            let visible_count = line
                .chars()
                .filter(|character| !character.is_whitespace())
                .count();
            let offset = visible_offsets
                .by_ref()
                .take(visible_count)
                .min()
                .unwrap_or_default();
            let line_prefix = text
                .split_at(offset)
                .0
                .rsplit('\n')
                .next()
                .unwrap_or_default();
            if pairs.is_empty() || line_prefix.trim().is_empty() {
                pairs.push((get_indent(line), get_indent(line_prefix)));
            }
        }
        // A `find` that starts at its first word has the file's indentation on its other lines.
        if let [("", _), rest @ ..] = &pairs[..]
            && !rest.is_empty()
            && rest.iter().all(|(in_edit, in_file)| in_edit == in_file)
        {
            pairs.remove(0);
        }
        let file_unit = find_indent_unit(text);
        let edit_unit = find_indent_unit(replacement).or(find_indent_unit(find));
        let edit_unit = edit_unit.or_else(|| find_first_dedent(replacement));
        let levels = pairs.into_iter().rev();
        Self {
            levels: levels
                .map(|(in_edit, in_file)| (in_edit.chars().count(), in_file))
                .collect(),
            edit_unit: edit_unit.unwrap_or(DEFAULT_INDENT_UNIT),
            file_unit: file_unit.or(edit_unit).unwrap_or(DEFAULT_INDENT_UNIT),
        }
    }

    /// Returns the file's indentation for a replacement line that has `indent`.
    fn convert_indent(&self, indent: &str) -> String {
        let width = indent.chars().count();
        let nearest = self
            .levels
            .range(..=width)
            .next_back()
            .or(self.levels.first_key_value());
        let Some((level_width, file_indent)) = nearest else {
            return indent.to_owned();
        };
        let difference = self.convert_width(width.abs_diff(*level_width));
        if width >= *level_width {
            return format!("{file_indent}{difference}");
        }
        file_indent
            .chars()
            .skip(difference.chars().count())
            .collect()
    }

    /// Converts a difference of `width` characters in the edit. Between two styles that both use
    /// spaces, a difference other than one level is an alignment, and is kept.
    fn convert_width(&self, width: usize) -> String {
        let unit_width = self.edit_unit.chars().count();
        let has_tabs = self.edit_unit.contains('\t') || self.file_unit.contains('\t');
        if has_tabs || (width.is_multiple_of(unit_width) && unit_width <= DEFAULT_INDENT_UNIT.len())
        {
            self.file_unit.repeat(width / unit_width) + &" ".repeat(width % unit_width)
        } else {
            " ".repeat(width)
        }
    }
}

fn get_indent(line: &str) -> &str {
    line.split_at(line.len() - line.trim_start().len()).0
}

fn list_code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty())
}

/// Returns the most common increase in indentation after a line that opens a block.
fn find_indent_unit(text: &str) -> Option<&str> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (previous, line) in list_code_lines(text).zip(list_code_lines(text).skip(1)) {
        let increase = get_indent(line)
            .strip_prefix(get_indent(previous))
            .unwrap_or_default();
        if !increase.is_empty() && previous.trim_end().ends_with([':', '{', '(', '[']) {
            *counts.entry(increase).or_default() += 1;
        }
    }
    let most_common = counts.into_iter().rev().max_by_key(|(_, count)| *count);
    most_common.map(|(unit, _)| unit)
}

/// Returns the first decrease in indentation, unless it is wider than one usual level.
fn find_first_dedent(text: &str) -> Option<&str> {
    let mut pairs = list_code_lines(text).zip(list_code_lines(text).skip(1));
    pairs.find_map(|(previous, line)| {
        let decrease = get_indent(previous).strip_prefix(get_indent(line))?;
        (1..=DEFAULT_INDENT_UNIT.len())
            .contains(&decrease.len())
            .then_some(decrease)
    })
}
