//! For `#[serde(with = "as_text")]`: serialises a value as a string of canonical JSON, so that
//! JavaScript cannot round its integers.

use serde::{Deserialize, Deserializer, Serializer, de};

use super::Json;

pub fn serialize<S: Serializer>(value: &Json, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&value.to_canonical())
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
    Json::parse(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

/// The same for a field that is omitted if it is `None`.
pub mod optional {
    use super::{Deserializer, Json, Serializer};

    pub fn serialize<S: Serializer>(
        value: &Option<Json>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        super::serialize(value.as_ref().unwrap_or(&Json::Null), serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Json>, D::Error> {
        super::deserialize(deserializer).map(Some)
    }
}
