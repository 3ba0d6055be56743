//! Properties, options and the constants that they hold.

use serde_json::Value;

use super::Name;
use crate::source::Span;

/// `name: constant` pairs: properties, options and JSON objects.
#[derive(Clone, Debug, Default)]
pub struct Settings(pub Vec<Setting>);

#[derive(Clone, Debug)]
pub struct Setting {
    pub name: Name,
    pub value: Constant,
    /// The value's span.
    pub span: Span,
}

impl Settings {
    /// The last setting of that name.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.0.iter().rfind(|setting| setting.name.text == name)
    }

    pub fn get_text(&self, name: &str) -> Option<&str> {
        self.get(name)?.value.as_text()
    }

    pub fn get_number(&self, name: &str) -> Option<f64> {
        self.get(name)?.value.as_number()
    }

    pub fn to_json(&self) -> Value {
        let members = self.0.iter();
        members
            .map(|setting| (setting.name.text.clone(), setting.value.to_json()))
            .collect()
    }

    /// Whether the setting is `true`, quoted or not.
    pub fn is_enabled(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|setting| setting.value.is_true())
    }
}

#[derive(Clone, Debug)]
pub enum Constant {
    Text(String),
    /// A bare word, `true` and `false` among them.
    Word(Name),
    Number(String),
    List(Vec<Constant>),
    /// `fallback: "model"` in a list of models.
    Fallback(String),
    Object(Settings),
}

impl Constant {
    pub fn as_number(&self) -> Option<f64> {
        let number = self.as_text()?.trim().parse::<f64>().ok();
        number.filter(|number| number.is_finite())
    }

    pub fn is_true(&self) -> bool {
        self.as_text()
            .is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Word(word) if matches!(word.text.as_str(), "true" | "false") => {
                (word.text == "true").into()
            }
            Self::Text(text) | Self::Word(Name { text, .. }) => text.as_str().into(),
            Self::Number(digits) => match digits.parse::<i64>() {
                Ok(integer) => integer.into(),
                Err(_) => digits.parse::<f64>().ok().into(),
            },
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Fallback(model) => [("fallback", model.as_str())].into_iter().collect(),
            Self::Object(members) => members.to_json(),
        }
    }

    /// A scalar as written. Whether it was quoted makes no difference to a setting.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Number(text) | Self::Word(Name { text, .. }) => Some(text),
            Self::List(_) | Self::Fallback(_) | Self::Object(_) => None,
        }
    }
}
