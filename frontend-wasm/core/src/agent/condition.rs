//! The conditions of `verify "CONDITION" against value`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

/// A parsed condition. A bound is the text of a number, so that a large integer stays exact.
#[derive(Debug, PartialEq, Eq)]
pub enum Condition {
    NotEmpty,
    Is(bool),
    Contains(String),
    /// The value compares to the bound with one of the orderings.
    Compares(&'static [Ordering], String),
    /// The value's length compares to the bound with one of the orderings.
    LengthCompares(&'static [Ordering], String),
}

impl Condition {
    /// The hint for a condition that does not parse.
    pub const HINT: &str = "the conditions are `not empty`, `is true`, `is false`, `is positive`, \
        `is negative`, `is zero`, `is nonzero`, `greater than N`, `less than N`, \
        `contains \"text\"` and `length >= N`; `semantic_if` asks a model";

    /// Returns `None` if `text` is not a supported condition.
    pub fn parse_text(text: &str) -> Option<Self> {
        let text = text.trim();
        let (first_word, operand) = text.split_once(' ').unwrap_or((text, ""));
        if first_word.eq_ignore_ascii_case("contains") {
            // A condition is a verbatim string, so its inner quotes still have their backslashes.
            let quoted = operand.trim().replace("\\\"", "\"");
            let unquote = |quote| quoted.strip_prefix(quote)?.strip_suffix(quote);
            let substring = unquote('"').or_else(|| unquote('\''))?;
            return Some(Self::Contains(substring.to_owned()));
        }
        let lowercase = text.to_lowercase();
        let (orderings, bound): (&[_], _) = match lowercase.split_whitespace().collect::<Vec<_>>()[..]
        {
            ["not", "empty"] | ["is", "not", "empty"] => return Some(Self::NotEmpty),
            ["is", "true"] => return Some(Self::Is(true)),
            ["is", "false"] => return Some(Self::Is(false)),
            ["is", "positive"] => (&[Greater], "0"),
            ["is", "negative"] => (&[Less], "0"),
            ["is", "zero"] => (&[Equal], "0"),
            ["is", "non-zero" | "nonzero"] => (&[Less, Greater], "0"),
            ["greater", "than", bound] => (&[Greater], bound),
            ["less", "than", bound] => (&[Less], bound),
            _ => return parse_length_comparison(lowercase.strip_prefix("length")?.trim_start()),
        };
        Some(Self::Compares(orderings, parse_bound(bound)?))
    }
}

fn parse_length_comparison(comparison: &str) -> Option<Condition> {
    let bound = comparison.trim_start_matches(['<', '>', '=']);
    let orderings: &[_] = match comparison.strip_suffix(bound)? {
        ">=" => &[Greater, Equal],
        "<=" => &[Less, Equal],
        "==" => &[Equal],
        ">" => &[Greater],
        "<" => &[Less],
        _ => return None,
    };
    Some(Condition::LengthCompares(
        orderings,
        parse_bound(bound.trim())?,
    ))
}

/// Returns `text` if it is a number. An integer may contain `_` separators.
fn parse_bound(text: &str) -> Option<String> {
    let is_number = text.replace('_', "").parse::<f64>().is_ok();
    is_number.then(|| text.to_owned())
}
