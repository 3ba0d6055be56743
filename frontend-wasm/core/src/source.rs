//! Spans and positions in source text.
//!
//! Spans are byte ranges of the text as it was saved, byte order mark and carriage returns
//! included, so that an edit made from one applies to the user's own file.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const BOM: char = '\u{feff}';

/// The largest source or environment file that is read.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;

/// Removes a byte order mark, and converts CRLF and CR to LF.
pub fn normalize_text(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// Returns the line ending that `text` uses.
pub fn detect_line_ending(text: &str) -> &'static str {
    if text
        .split_once('\n')
        .is_some_and(|(line, _)| line.ends_with('\r'))
    {
        "\r\n"
    } else {
        "\n"
    }
}

/// Returns the indentation before `offset`, if nothing else precedes it on its line.
pub fn get_indent_at(text: &str, offset: usize) -> Option<&str> {
    let before = text.get(..offset)?;
    let earlier = before.trim_end_matches([' ', '\t']);
    (earlier.is_empty() || earlier.ends_with(['\n', '\r', BOM]))
        .then(|| before.strip_prefix(earlier))?
}

/// A range of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self {
            start: saturate_to_u32(start),
            end: saturate_to_u32(end),
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Returns the text of this span in `source`.
    pub fn get_text(self, source: &str) -> &str {
        source.get(self.range()).unwrap_or_default()
    }

    /// Returns the span from the start of this one to the end of `last`.
    #[must_use]
    pub fn extend_to(self, last: Span) -> Self {
        Self {
            start: self.start,
            end: last.end.max(self.start),
        }
    }

    #[must_use]
    pub fn at_start(self) -> Self {
        Self {
            end: self.start,
            ..self
        }
    }

    #[must_use]
    pub fn at_end(self) -> Self {
        Self {
            start: self.end,
            ..self
        }
    }

    /// Whether a cursor at `offset` is in this span or at either end of it.
    pub fn contains_offset(self, offset: usize) -> bool {
        (self.start..=self.end).contains(&saturate_to_u32(offset))
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self::new(range.start, range.end)
    }
}

fn saturate_to_u32(offset: usize) -> u32 {
    u32::try_from(offset).unwrap_or(u32::MAX)
}

/// A line and a column in code points, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// A range of a file. Lines and columns count code points from 1; the end is exclusive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub path: Arc<str>,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

/// A range of UTF-16 code units from the start of the text, as JavaScript indexes strings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Utf16Range {
    pub start: u32,
    pub end: u32,
}

/// Converts between byte offsets, lines and UTF-16 offsets, each in logarithmic time.
#[derive(Clone, Debug)]
pub struct LineIndex {
    line_starts: Vec<u32>,
    /// The offsets after each multi-byte character.
    wide: Vec<Counts>,
    length: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    bytes: u32,
    code_points: u32,
    utf16: u32,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let mut line_starts = vec![saturate_to_u32(if text.starts_with(BOM) {
            BOM.len_utf8()
        } else {
            0
        })];
        let mut wide = Vec::new();
        let mut last = Counts::default();
        for (offset, byte) in text.bytes().enumerate() {
            match byte {
                b'\r' if text.as_bytes().get(offset + 1) == Some(&b'\n') => {}
                b'\r' | b'\n' => line_starts.push(saturate_to_u32(offset + 1)),
                0xc0.. => {
                    let (width, ascii) =
                        (byte.leading_ones(), saturate_to_u32(offset) - last.bytes);
                    last = Counts {
                        bytes: saturate_to_u32(offset).saturating_add(width),
                        code_points: last.code_points + ascii + 1,
                        utf16: last.utf16 + ascii + if width == 4 { 2 } else { 1 },
                    };
                    wide.push(last);
                }
                _ => {}
            }
        }
        Self {
            line_starts,
            wide,
            length: saturate_to_u32(text.len()),
        }
    }

    pub fn get_position(&self, offset: usize) -> Position {
        let (line, start, at) = self.locate_in_line(offset);
        Position {
            line: line + 1,
            column: at.code_points.saturating_sub(start.code_points) + 1,
        }
    }

    pub fn get_location(&self, path: &Arc<str>, span: Span) -> Location {
        let (start, end) = (
            self.get_position(span.range().start),
            self.get_position(span.range().end),
        );
        Location {
            path: Arc::clone(path),
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
        }
    }

    pub fn utf16_range(&self, span: Span) -> Utf16Range {
        Utf16Range {
            start: self.count_units(span.start).utf16,
            end: self.count_units(span.end).utf16,
        }
    }

    /// The line and the UTF-16 column, both from 0, as the Language Server Protocol counts.
    pub fn utf16_position(&self, offset: usize) -> (u32, u32) {
        let (line, start, at) = self.locate_in_line(offset);
        (line, at.utf16.saturating_sub(start.utf16))
    }

    /// The byte offset of a UTF-16 offset.
    pub fn offset_of_utf16(&self, utf16: u32) -> usize {
        let passed = self.wide.partition_point(|wide| wide.utf16 <= utf16);
        let last = self.count_wide_before(passed);
        let offset = last.bytes.saturating_add(utf16 - last.utf16);
        // An offset between two surrogates moves to the start of their character.
        let splits_pair = self.wide.get(passed).is_some_and(|next| {
            next.utf16 - utf16 == 1 && next.utf16 - last.utf16 > next.code_points - last.code_points
        });
        (offset - u32::from(splits_pair)).min(self.length) as usize
    }

    /// Converts a line and UTF-16 column to a byte offset. A column past the line's end is clamped.
    pub fn offset_of_utf16_position(&self, line: u32, column: u32) -> usize {
        let start = |line: u32| self.line_starts.get(line as usize).copied();
        let end = start(line.saturating_add(1)).map_or(self.length, |next| next - 1);
        let first = self.count_units(start(line).unwrap_or(self.length)).utf16;
        self.offset_of_utf16(first.saturating_add(column))
            .min(end as usize)
    }

    fn locate_in_line(&self, offset: usize) -> (u32, Counts, Counts) {
        let offset = saturate_to_u32(offset).min(self.length);
        let line = self
            .line_starts
            .partition_point(|start| *start <= offset)
            .saturating_sub(1);
        let start = self.line_starts.get(line).copied().unwrap_or_default();
        (
            saturate_to_u32(line),
            self.count_units(start),
            self.count_units(offset),
        )
    }

    fn count_units(&self, bytes: u32) -> Counts {
        let last = self.count_wide_before(self.wide.partition_point(|wide| wide.bytes <= bytes));
        let ascii = bytes - last.bytes;
        Counts {
            bytes,
            code_points: last.code_points + ascii,
            utf16: last.utf16 + ascii,
        }
    }

    fn count_wide_before(&self, index: usize) -> Counts {
        index
            .checked_sub(1)
            .and_then(|last| self.wide.get(last))
            .copied()
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_line_end_counts_once_and_a_byte_order_mark_not_at_all() {
        let text = "\u{feff}a\r\nb\rc\n😀é!";
        let index = LineIndex::new(text);
        let position = |needle| index.get_position(text.find(needle).unwrap());
        let positions = ['a', 'b', 'c', '!']
            .map(position)
            .map(|at| (at.line, at.column));
        assert_eq!(positions, [(1, 1), (2, 1), (3, 1), (4, 3)]);
        assert_eq!(index.utf16_position(text.len() - 1), (3, 3));
    }

    proptest! {
        #![proptest_config(crate::create_seeded_config(256))]

        #[test]
        fn utf16_offsets_agree_with_the_standard_library(text in "[ab\né€😀]{0,24}") {
            let index = LineIndex::new(&text);
            for (offset, character) in text.char_indices() {
                let units = text[..offset].encode_utf16().count() as u32;
                prop_assert_eq!(index.utf16_range(Span::new(offset, offset)).start, units);
                prop_assert_eq!(index.offset_of_utf16(units), offset);
                prop_assert_eq!(index.offset_of_utf16(units + character.len_utf16() as u32 - 1), offset);
                let (line, column) = index.utf16_position(offset);
                prop_assert_eq!(index.offset_of_utf16_position(line, column), offset);
            }
            prop_assert_eq!(index.offset_of_utf16_position(u32::MAX, u32::MAX), text.len());
        }
    }
}
