//! Replaces the table of Unicode character names, which would be half of the gzipped wasm.
//!
//! The Python parser needs the table only to evaluate `"\N{NAME}"`, and no check depends on that
//! value. The native checker has the real table, and rejects an unknown name in any plan.

/// Returns U+FFFD if `name` has the form of a character's name.
pub fn character(name: &str) -> Option<char> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'-');
    (!name.is_empty() && name.bytes().all(is_name_byte)).then_some(char::REPLACEMENT_CHARACTER)
}
