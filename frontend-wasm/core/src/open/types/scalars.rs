//! The JSON forms of `Decimal`, `Date`, `DateTime` and `Bytes`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};

use crate::json::Json;

/// Python's `decimal` overflows above this exponent.
const MAX_DECIMAL_EXPONENT: u32 = 999_999;

/// The numeric value of a `Decimal`: `10.50` equals `10.5`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct DecimalValue {
    is_negative: bool,
    /// The digits without leading and trailing zeros.
    digits: String,
    exponent: i64,
}

impl DecimalValue {
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let exponent: i32 = exponent.parse().ok()?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if !is_digits(&digits) || exponent.unsigned_abs() > MAX_DECIMAL_EXPONENT {
            return None;
        }
        let significant = digits.trim_end_matches('0');
        if significant.is_empty() {
            return Some(Self::default());
        }
        let shift = significant.len() as i64 - whole.len() as i64;
        Some(Self {
            is_negative: text.starts_with('-'),
            digits: significant.trim_start_matches('0').to_owned(),
            exponent: i64::from(exponent) - shift,
        })
    }

    pub fn from_json(value: &Json) -> Option<Self> {
        Self::parse(&get_decimal_text(value)?)
    }
}

/// Returns the text of a string, or the exact digits of a number.
pub fn get_decimal_text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Int(integer) => Some(integer.digits().to_owned()),
        Json::Float(float) => Some(float.to_exact_text()),
        Json::Null | Json::Bool(_) | Json::Array(_) | Json::Object(_) => None,
    }
}

/// Parses `YYYY-MM-DD`, from the year 1.
pub fn parse_date(text: &str) -> Option<Date> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    let year = parse_digits(year, 4).filter(|year| *year > 0)?;
    Date::new(year, parse_digits(month, 2)?, parse_digits(day, 2)?).ok()
}

/// A `DateTime`: a local time and its offset from UTC.
#[derive(Clone, Copy, Debug)]
pub struct OffsetDateTime {
    pub local: DateTime,
    pub offset_minutes: i16,
}

impl OffsetDateTime {
    /// Parses `YYYY-MM-DDTHH:MM[:SS[.ffffff]]`, followed by `Z` or `±HH:MM`. A space may replace
    /// the `T`.
    pub fn parse(text: &str) -> Option<Self> {
        let (date, rest) = text.split_once(['T', ' '])?;
        let (time, offset) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let offset_minutes = match offset.split_at(1) {
            ("Z", "") => 0,
            (sign @ ("+" | "-"), magnitude) if magnitude.len() == "HH:MM".len() => {
                let magnitude = parse_time(magnitude)?;
                let minutes = i16::from(magnitude.hour()) * 60 + i16::from(magnitude.minute());
                if sign == "-" { -minutes } else { minutes }
            }
            _ => return None,
        };
        Some(Self {
            local: parse_date(date)?.to_datetime(parse_time(time)?),
            offset_minutes,
        })
    }

    pub fn is_same_instant(self, other: Self) -> bool {
        let offset_difference = self.offset_minutes - other.offset_minutes;
        self.local.duration_since(other.local)
            == SignedDuration::from_mins(offset_difference.into())
    }
}

fn parse_time(text: &str) -> Option<Time> {
    let (hour, rest) = text.split_once(':')?;
    let (minute, rest) = rest.split_once(':').unwrap_or((rest, "00"));
    let (second, fraction) = rest.split_once('.').unwrap_or((rest, "0"));
    let microseconds: i32 = parse_digits(&format!("{fraction:0<6}"), 6)?;
    let (hour, minute) = (parse_digits(hour, 2)?, parse_digits(minute, 2)?);
    Time::new(hour, minute, parse_digits(second, 2)?, microseconds * 1000)
        .ok()
        .filter(|_| !fraction.is_empty())
}

pub fn parse_bytes(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text).ok()
}

pub fn format_bytes(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// Returns whether `text` is an integer in its canonical form, as the key of a map must be.
pub fn is_integer_key(text: &str) -> bool {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    text == "0" || (is_digits(magnitude) && !magnitude.starts_with('0'))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn parse_digits<T: std::str::FromStr>(text: &str, digit_count: usize) -> Option<T> {
    if text.len() == digit_count && is_digits(text) {
        text.parse().ok()
    } else {
        None
    }
}
