//! Exact JSON values: integers of any size, sorted keys and one canonical text.

pub mod as_text;
mod canonical;
mod comments;
pub(crate) mod lenient;
mod number;
mod parse;
mod path;
#[cfg(test)]
pub(crate) mod tests;
mod wire;

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

pub use canonical::{to_canonical, to_canonical_without};
pub use comments::blank_comments;
pub use number::{Float, Integer};
pub use parse::{JsonError, JsonErrorKind, MAX_DEPTH};
pub use path::{Member, Path, Step, list_children, locate_path};

/// The members of an object, in code point order.
pub type Object = BTreeMap<String, Json>;

/// A JSON value. Two values are equal when their canonical texts are, so `3` is not `3.0`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Int(Integer),
    Float(Float),
    String(String),
    Array(Vec<Json>),
    Object(Object),
}

impl Json {
    /// Reads strict JSON, nested at most [`MAX_DEPTH`] deep. Of duplicate keys the last wins.
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        parse::parse_json(text, MAX_DEPTH, parse::ConflictingKeys::KeepLast)
    }

    /// Like [`Self::parse`], but fails if an object repeats a key with another value.
    pub fn parse_unambiguous(text: &str) -> Result<Self, JsonError> {
        parse::parse_json(text, MAX_DEPTH, parse::ConflictingKeys::Reject)
    }

    /// Converts `value` to JSON. See [`to_canonical`].
    #[expect(clippy::expect_used, reason = "a fault of the type, not of any input")]
    pub fn from_value(value: &(impl Serialize + ?Sized)) -> Self {
        parse::parse_json(
            &to_canonical(value),
            usize::MAX,
            parse::ConflictingKeys::KeepLast,
        )
        .expect("serde_json writes JSON")
    }

    pub fn object<K: Into<String>>(members: impl IntoIterator<Item = (K, Json)>) -> Self {
        let members = members.into_iter().map(|(key, value)| (key.into(), value));
        Self::Object(members.collect())
    }

    /// Returns the canonical JSON: no whitespace, sorted keys and minimal escapes.
    pub fn to_canonical(&self) -> String {
        to_canonical(self)
    }

    /// Returns the canonical JSON, truncated to about `limit` characters.
    pub fn format_excerpt(&self, limit: usize) -> String {
        let mut text = self.to_canonical();
        if let Some((cut, _)) = text.char_indices().nth(limit) {
            text.replace_range(cut.., "…");
        }
        text
    }

    /// Returns a member of an object.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    /// Returns the items of an array, or the member values of an object.
    pub fn list_children(&self) -> impl Iterator<Item = &Json> {
        let members = self.as_object().into_iter().flat_map(Object::values);
        self.as_array().unwrap_or_default().iter().chain(members)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    /// Returns any number as the nearest float.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(value.to_f64()),
            Self::Float(value) => Some(value.get()),
            Self::Null | Self::Bool(_) | Self::String(_) | Self::Array(_) | Self::Object(_) => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_array(&self) -> Option<&[Json]> {
        if let Self::Array(items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(members) = self {
            Some(members)
        } else {
            None
        }
    }

    pub fn as_object_mut(&mut self) -> Option<&mut Object> {
        if let Self::Object(members) = self {
            Some(members)
        } else {
            None
        }
    }
}

/// Writes the canonical text.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_canonical())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Displays text as a canonical JSON string.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_canonical(self.0))
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Json {
    fn from(value: i64) -> Self {
        Self::Int(value.into())
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<Vec<Json>> for Json {
    fn from(items: Vec<Json>) -> Self {
        Self::Array(items)
    }
}

impl From<Object> for Json {
    fn from(members: Object) -> Self {
        Self::Object(members)
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
