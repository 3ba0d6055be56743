//! Parses the arguments of a model's tool call. Nothing is repaired or guessed, since the call has effects.

use std::collections::HashSet;
use std::fmt;

use nexa_core::json::Json;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// Returns the JSON object `text` in canonical form, or the reason why it is invalid or ambiguous.
pub(crate) fn canonicalize_arguments(text: &str) -> Result<String, String> {
    // Some servers send no text for no arguments.
    let text = if text.trim().is_empty() { "{}" } else { text };
    let arguments = Json::parse(text)
        .map_err(|error| format!("they are not valid JSON ({error}): {text:.200}"))?;
    if !matches!(arguments, Json::Object(_)) {
        return Err(format!("they are not a JSON object: {text:.200}"));
    }
    serde_json::from_str::<UniqueKeys>(text).map_err(|error| error.to_string())?;
    Ok(arguments.to_canonical())
}

/// A JSON value in which no object repeats a key.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, Self)) = map.next_entry::<String, Self>()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format_args!(
                    "the key {key:?} is repeated"
                )));
            }
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }
}
