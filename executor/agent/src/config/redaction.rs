//! Finds the secret values in the configuration, and replaces them in text that is sent to a model or stored.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use reqwest::Url;
use serde_json::Value;

use super::{Config, escape_for_json};
use crate::ToolError;

pub(crate) const PLACEHOLDER: &str = "[redacted]";

/// A shorter value may be an ordinary word, such as `postgres`, whose replacement would corrupt text.
const MIN_SECRET_BYTES: usize = 12;
/// The minimum for a value that has both letters and digits.
const MIN_ALPHANUMERIC_SECRET_BYTES: usize = 8;
const MIN_GENERATED_KEY_BYTES: usize = 20;

/// Suffixes of the names of secret settings, in upper case and without separators.
const SECRET_NAME_SUFFIXES: &[&str] = &[
    "ACCESSKEY",
    "ACCOUNTKEY",
    "APIKEY",
    "AUTHORIZATION",
    "CONNECTIONSTRING",
    "ENCRYPTIONKEY",
    "MASTERKEY",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "SECRETKEYBASE",
    "SIGNINGKEY",
    "TOKEN",
];

/// Replaces secrets with [`PLACEHOLDER`], and records the settings that it has replaced.
#[derive(Default)]
pub(crate) struct Redactor {
    /// Longest first, because one secret may contain another.
    secrets: Vec<SecretText>,
    redacted_settings: Mutex<BTreeSet<String>>,
}

struct SecretText {
    /// The dotted path of the setting, such as `STRIPE.SECRET_KEY`.
    setting: String,
    text: String,
}

impl Redactor {
    pub fn new(config: &Config) -> Self {
        let mut redactor = Self::default();
        for source in &config.sources {
            for (name, value) in source.blocks.values().chain([&source.flat]).flatten() {
                redactor.collect_secrets(name, value, is_secret_setting(name, value));
            }
        }
        redactor
            .secrets
            .sort_by_key(|secret| std::cmp::Reverse(secret.text.len()));
        redactor
    }

    pub fn redact_text(&self, text: &mut String) {
        for secret in &self.secrets {
            if text.contains(&secret.text) {
                *text = text.replace(&secret.text, PLACEHOLDER);
                self.redacted_settings.lock().insert(secret.setting.clone());
            }
        }
    }

    /// Returns the settings that a placeholder in this program's conversations may stand for.
    pub fn get_redacted_settings(&self) -> BTreeSet<String> {
        self.redacted_settings.lock().clone()
    }

    /// Records `settings` that an earlier process redacted from a conversation that continues here.
    pub fn add_redacted_settings(&self, settings: &BTreeSet<String>) {
        self.redacted_settings
            .lock()
            .extend(settings.iter().cloned());
    }

    /// Fails if `text`, which `tool` would store or send, contains a placeholder that may stand for
    /// a secret. Until a secret has been redacted, `[redacted]` is ordinary text.
    pub fn reject_placeholder(&self, tool: &str, text: &str) -> Result<(), ToolError> {
        match self.describe_placeholder() {
            Some(placeholder) if text.contains(PLACEHOLDER) => Err(ToolError::Failed(format!(
                "`{tool}` was not run: its arguments contain {placeholder}. Edit only the text around \
                 the placeholder, or replace it in the flow with the value from `secret()`"
            ))),
            Some(_) | None => Ok(()),
        }
    }

    /// Returns the placeholder and what it may stand for, or `None` if nothing has been redacted.
    pub fn describe_placeholder(&self) -> Option<String> {
        let settings = Vec::from_iter(self.get_redacted_settings()).join(" or ");
        (!settings.is_empty()).then(|| {
            format!("{PLACEHOLDER}, which Nexa substituted for the value of {settings} in text sent to a model")
        })
    }

    /// Adds the secrets in `value`. `is_secret` is true if `setting` or a parent has a secret name.
    fn collect_secrets(&mut self, setting: &str, value: &Value, is_secret: bool) {
        match value {
            Value::Object(members) => {
                for (name, member) in members {
                    let is_secret = is_secret || is_secret_setting(name, member);
                    self.collect_secrets(&format!("{setting}.{name}"), member, is_secret);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.collect_secrets(setting, item, is_secret);
                }
            }
            Value::String(text) => {
                // An environment variable can hold a nested setting only as JSON text.
                if let Ok(nested @ Value::Object(_)) = serde_json::from_str(text) {
                    self.collect_secrets(setting, &nested, false);
                }
                if let Some(password) = Url::parse(text).ok().as_ref().and_then(Url::password) {
                    self.add_secret(setting, password);
                }
                if is_secret {
                    let text = text.trim();
                    self.add_secret(setting, text.strip_prefix("Bearer ").unwrap_or(text));
                }
            }
            Value::Number(number) if is_secret => self.add_secret(setting, &number.to_string()),
            Value::Number(_) | Value::Bool(_) | Value::Null => {}
        }
    }

    fn add_secret(&mut self, setting: &str, value: &str) {
        let min_bytes = if has_letters_and_digits(value) {
            MIN_ALPHANUMERIC_SECRET_BYTES
        } else {
            MIN_SECRET_BYTES
        };
        if value.len() < min_bytes {
            return;
        }
        // A tool result is often JSON, and may wrap the JSON that a command printed.
        let escaped = escape_for_json(value);
        for text in BTreeSet::from([value.to_owned(), escape_for_json(&escaped), escaped]) {
            let setting = setting.to_owned();
            self.secrets.push(SecretText { setting, text });
        }
    }
}

fn is_secret_setting(name: &str, value: &Value) -> bool {
    let uppercase = name.to_uppercase();
    let normalized = uppercase.replace(['_', '-', '.'], "");
    let singular = normalized.strip_suffix('S').unwrap_or(&normalized);
    // `PWD` alone is the working directory, and `KEY` may also name a column or an object.
    SECRET_NAME_SUFFIXES
        .iter()
        .any(|suffix| singular.ends_with(suffix))
        || uppercase.ends_with("_PWD")
        || uppercase.rsplit(['_', '-', '.']).next() == Some("PASS")
        || (normalized.ends_with("KEY")
            && !normalized.contains("PUBLI")
            && value.as_str().is_some_and(is_generated_key))
}

fn is_generated_key(text: &str) -> bool {
    let is_token_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+=".contains(&byte);
    text.len() >= MIN_GENERATED_KEY_BYTES
        && text.bytes().all(is_token_byte)
        && has_letters_and_digits(text)
}

fn has_letters_and_digits(text: &str) -> bool {
    text.contains(char::is_alphabetic) && text.contains(char::is_numeric)
}
