//! Formats values as text.

use std::fmt::{self, Display, Formatter, Write};

use nexa_core::json::Float;

use super::{FALSY_TEXT_KEY, Handle, Value};
use crate::flow::error::FlowResult;
use crate::stdlib::allocation::{BoundedString, JsonString, format_bounded};

/// Formats the value as `print` and `str` do.
impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            _ => StyledValue(self, Style::Literal).fmt(f),
        }
    }
}

impl Value {
    /// Returns the same text as `to_string`, or fails at the memory limits.
    pub fn to_text(&self) -> FlowResult<String> {
        Ok(format_bounded(self)?)
    }

    pub fn to_json(&self) -> FlowResult<String> {
        Ok(format_bounded(StyledValue(self, Style::Json))?)
    }

    /// Returns JSON in which a falsy string is tagged, so that it is falsy in Python too.
    pub fn to_python_json(&self) -> FlowResult<String> {
        Ok(format_bounded(StyledValue(self, Style::PythonJson))?)
    }

    /// Returns the text that `#{…}` inserts.
    pub fn to_interpolated(&self) -> FlowResult<String> {
        let mut text = BoundedString::default();
        self.interpolate_into(&mut text)?;
        Ok(text.into_string())
    }

    pub fn interpolate_into(&self, text: &mut BoundedString) -> FlowResult<()> {
        Ok(match self {
            Self::Null => Ok(()),
            Self::Bool(boolean) => text.push_display(boolean),
            _ => text.push_display(self.display_for_model()),
        }?)
    }

    /// Returns the text that is sent to a model.
    pub fn to_model_text(&self) -> FlowResult<String> {
        Ok(format_bounded(self.display_for_model())?)
    }

    pub fn display_for_model(&self) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::List(_) | Self::Map(_) => StyledValue(self, Style::Json).fmt(f),
            _ => self.fmt(f),
        })
    }

    /// Returns the value as JSON, truncated for use in an error message.
    pub fn format_excerpt(&self) -> String {
        const MAX_EXCERPT_CHARS: usize = 80;
        let mut writer = TruncatingWriter {
            text: String::new(),
            remaining_chars: MAX_EXCERPT_CHARS,
        };
        let is_complete = write!(writer, "{}", StyledValue(self, Style::Json)).is_ok();
        writer.text + if is_complete { "" } else { "…" }
    }
}

/// A writer that fails when it is full, which avoids formatting the rest of a large value.
struct TruncatingWriter {
    text: String,
    remaining_chars: usize,
}

impl Write for TruncatingWriter {
    fn write_str(&mut self, chunk: &str) -> fmt::Result {
        for character in chunk.chars() {
            self.remaining_chars = self.remaining_chars.checked_sub(1).ok_or(fmt::Error)?;
            self.text.push(character);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// Python's `repr` syntax, which is the language's established `print` format.
    Literal,
    Json,
    PythonJson,
}

struct StyledValue<'a>(&'a Value, Style);

impl Display for StyledValue<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(value, style) = *self;
        match (value, style) {
            (Value::Null, Style::Literal) => f.write_str("None"),
            (Value::Null, Style::Json | Style::PythonJson) => f.write_str("null"),
            (Value::Bool(true), Style::Literal) => f.write_str("True"),
            (Value::Bool(false), Style::Literal) => f.write_str("False"),
            (Value::Bool(boolean), Style::Json | Style::PythonJson) => boolean.fmt(f),
            (Value::Int(integer), _) => integer.fmt(f),
            (Value::Big(integer), _) => integer.fmt(f),
            (Value::Float(number), _) => Float::new(*number).map_or(Ok(()), |float| float.fmt(f)),
            (Value::Text(text), Style::PythonJson) if text.get_truth_value() == Some(false) => {
                write!(
                    f,
                    "{{{}: {}}}",
                    JsonString(FALSY_TEXT_KEY),
                    JsonString(text)
                )
            }
            (Value::Text(text), _) => style.write_string(f, text),
            (Value::List(items), _) => style.write_sequence(f, ['[', ']'], items),
            (Value::Map(map), _) => {
                let style = if map.record.is_some() && style == Style::Literal {
                    Style::Json
                } else {
                    style
                };
                f.write_char('{')?;
                for (index, (key, item)) in map.entries.iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { ", " })?;
                    style.write_string(f, key)?;
                    write!(f, ": {}", StyledValue(item, style))?;
                }
                f.write_char('}')
            }
            (Value::Variant(variant), Style::Json | Style::PythonJson)
                if variant.fields.is_empty() =>
            {
                JsonString(&variant.name).fmt(f)
            }
            (Value::Variant(variant), Style::Json | Style::PythonJson) => {
                write!(f, "{{{}: ", JsonString(&variant.name))?;
                style.write_sequence(f, ['[', ']'], &variant.fields)?;
                f.write_char('}')
            }
            (Value::Variant(variant), Style::Literal) => {
                write!(f, "{}::{}", variant.enumeration, variant.name)?;
                match variant.fields.as_slice() {
                    [] => Ok(()),
                    fields => style.write_sequence(f, ['(', ')'], fields),
                }
            }
            (Value::Agent(_) | Value::Handle(_), Style::Json | Style::PythonJson) => {
                JsonString(&value.to_string()).fmt(f)
            }
            (Value::Agent(live_agent), Style::Literal) => {
                write!(f, "<agent {}>", live_agent.name())
            }
            (Value::Handle(_), Style::Literal) => match value.as_handle() {
                Some(Handle::Named(name)) => write!(f, "<function {name}>"),
                _ => write!(f, "<{}>", value.type_name()),
            },
        }
    }
}

impl Style {
    fn write_sequence(
        self,
        f: &mut Formatter<'_>,
        [open, close]: [char; 2],
        items: &[Value],
    ) -> fmt::Result {
        f.write_char(open)?;
        for (index, item) in items.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            StyledValue(item, self).fmt(f)?;
        }
        f.write_char(close)
    }

    fn write_string(self, f: &mut Formatter<'_>, text: &str) -> fmt::Result {
        if self != Self::Literal {
            return JsonString(text).fmt(f);
        }
        let quote = if text.contains('\'') && !text.contains('"') {
            '"'
        } else {
            '\''
        };
        f.write_char(quote)?;
        for character in text.chars() {
            match character {
                '\\' | '\n' | '\r' | '\t' => character.escape_default().fmt(f)?,
                _ if character == quote => write!(f, "\\{quote}")?,
                _ if character.is_control() => write!(f, "\\x{:02x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char(quote)
    }
}
