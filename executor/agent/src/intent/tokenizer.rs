//! Splits the text of a step into its keyword phrase and its argument.

/// Returns the trimmed remainder of `text` if it starts with `prefix`, ignoring ASCII case.
pub(super) fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then(|| rest.trim())
}

/// Returns the unquoted argument that follows the phrase `prefix` in `term`.
pub(super) fn parse_argument<'a>(term: &'a str, prefix: &str) -> Option<&'a str> {
    strip_prefix_ignoring_case(term, &format!("{prefix} ")).map(strip_quotes)
}

/// Removes one pair of enclosing quotes. Curly quotes count, because word processors substitute
/// them for straight quotes.
pub(super) fn strip_quotes(text: &str) -> &str {
    let pairs = [('"', '"'), ('\'', '\''), ('“', '”')];
    pairs
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close))
        .unwrap_or(text)
}
