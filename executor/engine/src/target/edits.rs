//! Applies replacements to source code.

use ruff_text_size::{TextRange, TextSize};

#[derive(Default)]
pub struct Edits(Vec<(TextRange, String)>);

impl Edits {
    pub fn replace_range(&mut self, range: TextRange, text: impl Into<String>) {
        self.0.push((range, text.into()));
    }

    /// Insertions at one `offset` keep their order.
    pub fn insert_text(&mut self, offset: TextSize, text: impl Into<String>) {
        self.replace_range(TextRange::empty(offset), text);
    }

    /// Returns `code` with the edits, which must not overlap.
    pub fn apply_to(mut self, code: &str) -> String {
        self.0
            .sort_by_key(|(range, _)| (range.start(), range.end()));
        let (mut result, mut copied) = (String::with_capacity(code.len()), 0);
        for (range, text) in self.0 {
            result += code.get(copied..range.start().into()).unwrap_or_default();
            result += &text;
            copied = range.end().into();
        }
        result + code.get(copied..).unwrap_or_default()
    }
}

/// Returns the text of `code` in `range`.
pub fn get_text(code: &str, range: TextRange) -> &str {
    code.get(std::ops::Range::from(range)).unwrap_or_default()
}
