//! An API key type whose `Debug` output is redacted.

use std::fmt;

use serde_json::Value;

/// Shorter keys are not redacted. Local servers accept placeholders such as `x` or `ollama`, and
/// redacting those would corrupt unrelated text. Real keys are longer.
const MIN_REDACTED_LENGTH: usize = 12;

#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Trims `value`, because pasted keys often end in a newline. Returns `None` if it is blank.
    pub fn new(value: &str) -> Option<Self> {
        let value = value.trim();
        (!value.is_empty()).then(|| Self(value.to_owned()))
    }

    pub(crate) fn expose_value(&self) -> &str {
        &self.0
    }

    /// Replaces every occurrence of the key in `text` with `[redacted]`.
    pub fn redact_text(&self, text: &mut String) {
        if self.0.len() >= MIN_REDACTED_LENGTH && text.contains(&self.0) {
            *text = text.replace(&self.0, "[redacted]");
        }
    }

    pub(crate) fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.redact_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| self.redact_json(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Returns whether `text` ends with a prefix of the key, which the next chunk could complete.
    pub(crate) fn has_prefix_at_end(&self, text: &str) -> bool {
        let mut prefixes = (1..self.0.len()).filter_map(|end| self.0.get(..end));
        self.0.len() >= MIN_REDACTED_LENGTH && prefixes.any(|prefix| text.ends_with(prefix))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[redacted]")
    }
}
