//! Lenient parsing of booleans and integers in environment files.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Json;

pub fn boolean<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    optional_boolean(deserializer)?.ok_or_else(|| D::Error::custom("expected `true` or `false`"))
}

pub fn optional_boolean<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<bool>, D::Error> {
    let value = Json::deserialize(deserializer)?;
    if value.is_null() {
        return Ok(None);
    }
    match normalize_spelling(&value).to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" | "1.0" => Ok(Some(true)),
        "false" | "f" | "no" | "n" | "off" | "0" | "0.0" => Ok(Some(false)),
        _ => Err(D::Error::custom("expected `true` or `false`")),
    }
}

pub fn optional_integer<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<i32>, D::Error> {
    let value = Json::deserialize(deserializer)?;
    let text = normalize_spelling(&value);
    let whole = text
        .trim()
        .strip_suffix(".0")
        .unwrap_or(text.trim())
        .parse()
        .ok();
    let number = value.as_bool().map(i32::from).or(whole);
    number
        .map(Some)
        .ok_or_else(|| D::Error::custom("expected a whole number"))
}

/// Distinguishes a `null` field from an omitted one.
pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

fn normalize_spelling(value: &Json) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_canonical(), str::to_owned)
}
