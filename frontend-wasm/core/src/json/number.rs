//! The two kinds of JSON number, each with one canonical text.

use std::fmt;
use std::hash::{Hash, Hasher};

/// An integer of any size.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Integer(Box<str>);

impl Integer {
    /// `digits` must be an integer as JSON writes it.
    pub(super) fn from_digits(digits: &str) -> Self {
        Self(if digits == "-0" { "0" } else { digits }.into())
    }

    pub fn digits(&self) -> &str {
        &self.0
    }

    pub fn to_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// Returns the nearest float, which is infinite if the integer is out of range.
    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }
}

impl From<i64> for Integer {
    fn from(value: i64) -> Self {
        Self(value.to_string().into())
    }
}

/// A finite binary64 number. Equality compares bits, so `0.0` and `-0.0` differ as their texts do.
#[derive(Clone, Debug)]
pub struct Float {
    bits: u64,
    /// The literal, if the canonical text may lack some of its digits. Only a `Decimal` uses it.
    literal: Option<Box<str>>,
}

impl Float {
    pub fn new(value: f64) -> Option<Self> {
        value.is_finite().then_some(Self {
            bits: value.to_bits(),
            literal: None,
        })
    }

    /// `literal` must be a number as JSON writes it.
    pub(super) fn from_literal(literal: &str) -> Option<Self> {
        let may_lose_digits = literal.len() > f64::DIGITS as usize
            || literal.ends_with('0')
            || literal.contains(['e', 'E']);
        Some(Self {
            literal: may_lose_digits.then(|| literal.into()),
            ..Self::new(literal.parse().ok()?)?
        })
    }

    pub fn get(&self) -> f64 {
        f64::from_bits(self.bits)
    }

    /// Returns the number with every digit that was written.
    pub fn to_exact_text(&self) -> String {
        self.literal
            .as_deref()
            .map_or_else(|| self.to_string(), str::to_owned)
    }
}

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
    }
}

impl Eq for Float {}

impl Hash for Float {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits.hash(state);
    }
}

/// Formats as Python's `repr` does.
impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Of two equally short texts, serde_json takes the even one as Python does; `std` does not.
        let text = serde_json::to_string(&self.get()).map_err(|_| fmt::Error)?;
        let unsigned = text.trim_start_matches('-');
        if let Some((digits, exponent)) = text.split_once('e') {
            let exponent: i32 = exponent.parse().map_err(|_| fmt::Error)?;
            write!(f, "{digits}e{exponent:+03}")
        } else if let Some((first, rest)) = unsigned
            .strip_prefix("0.0000")
            .and_then(|digits| digits.split_at_checked(1))
        {
            // Python switches to exponent notation one power of ten earlier.
            let sign = if self.get() < 0.0 { "-" } else { "" };
            let point = if rest.is_empty() { "" } else { "." };
            write!(f, "{sign}{first}{point}{rest}e-05")
        } else {
            f.write_str(&text)
        }
    }
}
