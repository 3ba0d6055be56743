//! Truncates text to a number of characters.

use std::borrow::Cow;

/// Returns the first `max_chars` characters of `text`.
pub fn truncate_chars(text: &str, max_chars: usize) -> &str {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => text.split_at(end).0,
        None => text,
    }
}

/// Returns the first `max_chars` characters of `text`, followed by `…` if any were removed.
pub fn truncate_end(text: &str, max_chars: usize) -> Cow<'_, str> {
    let prefix = truncate_chars(text, max_chars);
    if prefix.len() < text.len() {
        format!("{prefix}…").into()
    } else {
        text.into()
    }
}

/// Returns the last `max_chars` characters of `text`, preceded by `…` if any were removed.
pub fn truncate_start(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth_back(max_chars) {
        Some((start, removed)) => {
            format!("…{}", text.split_at(start + removed.len_utf8()).1).into()
        }
        None => text.into(),
    }
}
