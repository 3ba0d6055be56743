//! Writes values as Python expressions.

use nexa_core::json::Json;
use nexa_core::open::types::scalars::{
    OffsetDateTime, get_decimal_text, is_integer_key, parse_bytes, parse_date,
};
use nexa_core::open::types::{Type, join_items};

use crate::target::python::annotations::ModuleScope;

impl ModuleScope<'_> {
    /// Returns the native value of `value`. A part that does not match `ty` is written as JSON data.
    pub fn render_value(&mut self, value: &Json, ty: &Type) -> String {
        let types = self.types;
        let text = value.as_str().unwrap_or_default();
        match (types.resolve_type(ty), value) {
            (_, Json::Null) => "None".to_owned(),
            (Type::Optional(inner), _) => self.render_value(value, inner),
            (Type::Float, Json::Int(integer)) => format!("{}.0", integer.digits()),
            (decimal @ Type::Decimal, _) if let Some(digits) = get_decimal_text(value) => {
                let argument = if is_integer_key(&digits) && digits.len() < 20 {
                    digits
                } else {
                    format_string(&digits)
                };
                format!("{}({argument})", self.render_type(decimal))
            }
            (ty @ Type::Date, _) if let Some(date) = parse_date(text) => {
                format!(
                    "{}({}, {}, {})",
                    self.render_type(ty),
                    date.year(),
                    date.month(),
                    date.day()
                )
            }
            (ty @ Type::DateTime, _)
                if let Some(OffsetDateTime {
                    local,
                    offset_minutes,
                }) = OffsetDateTime::parse(text) =>
            {
                let precision = if local.subsec_nanosecond() == 0 { 0 } else { 6 };
                let offset = format_offset(offset_minutes);
                format!(
                    "{}.fromisoformat('{local:.precision$}{offset}')",
                    self.render_type(ty)
                )
            }
            (Type::Bytes, Json::String(_)) if let Some(bytes) = parse_bytes(text) => {
                format!("b'{}'", bytes.escape_ascii())
            }
            (Type::Tuple(item_types), Json::Array(items)) if items.len() == item_types.len() => {
                let items = items
                    .iter()
                    .zip(item_types)
                    .map(|(item, ty)| self.render_value(item, ty));
                format!("({})", join_items(items, ", "))
            }
            (ty, Json::Array(items)) => {
                let item_type = if let Type::List(item) = ty {
                    item
                } else {
                    &Type::Json
                };
                format!(
                    "[{}]",
                    join_items(
                        items.iter().map(|item| self.render_value(item, item_type)),
                        ", "
                    )
                )
            }
            (ty, Json::Object(members)) => {
                let members = members.iter().map(|(key, value)| {
                    let (has_integer_key, value_type) = match ty {
                        Type::Map(key_type, value_type) => {
                            (*types.resolve_type(key_type) == Type::Int, &**value_type)
                        }
                        Type::Named(record) => {
                            let field = types
                                .get_fields(record)
                                .iter()
                                .find(|field| field.name == *key);
                            (false, field.map_or(&Type::Json, |field| &field.ty))
                        }
                        _ => (false, &Type::Json),
                    };
                    let key = if has_integer_key && is_integer_key(key) {
                        key.clone()
                    } else {
                        format_string(key)
                    };
                    format!("{key}: {}", self.render_value(value, value_type))
                });
                format!("{{{}}}", join_items(members, ", "))
            }
            (_, Json::Bool(true)) => "True".to_owned(),
            (_, Json::Bool(false)) => "False".to_owned(),
            (_, Json::Int(_) | Json::Float(_)) => value.to_canonical(),
            (_, Json::String(text)) => format_string(text),
        }
    }
}

/// Formats an offset from UTC as `±HH:MM`.
pub fn format_offset(minutes: i16) -> String {
    let sign = if minutes < 0 { '-' } else { '+' };
    format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
}

/// Returns a string literal in single quotes. A model copies the prompt's style, and an unescaped
/// double quote would end its JSON string.
pub fn format_string(text: &str) -> String {
    let body: String = text
        .chars()
        .map(|character| escape_character(character, '\''))
        .collect();
    format!("'{body}'")
}

/// Returns a docstring whose lines all start with `indent`.
pub fn format_docstring(text: &str, indent: &str) -> String {
    let escape_line = |line: &str| {
        let line: String = line
            .chars()
            .map(|character| escape_character(character, '\\'))
            .collect();
        line.replace(r#"""""#, r#"\"\"\""#)
    };
    let lines: Vec<String> = text.trim().split('\n').map(escape_line).collect();
    match lines.as_slice() {
        [only] if !only.ends_with('"') => format!("{indent}\"\"\"{only}\"\"\"\n"),
        _ => {
            let body = textwrap::indent(&(lines.join("\n") + "\n"), indent);
            format!("{indent}\"\"\"{}{indent}\"\"\"\n", body.trim_start())
        }
    }
}

fn escape_character(character: char, quote: char) -> String {
    match character {
        _ if character == quote || character == '\\' => format!("\\{character}"),
        '\n' | '\r' | '\t' => character.escape_default().to_string(),
        _ if character.is_control() => format!("\\x{:02x}", u32::from(character)),
        // These are invisible, or change the direction of the text around them.
        '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{feff}' => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.to_string(),
    }
}
