//! Writes values as TypeScript expressions.

use crate::json::{Json, Quoted};
use crate::open::types::scalars::{get_decimal_text, parse_bytes};
use crate::open::types::{Type, Types, is_identifier, join_items};

/// Maps a scalar's value, resolved type and expression to the expression that replaces it.
pub type ScalarWrapper<'a> = &'a dyn Fn(&Json, &Type, String) -> String;

/// Returns an expression for the native value of `value`. A part that does not match `ty` is written
/// as JSON data.
pub fn format_value(value: &Json, ty: &Type, types: &Types) -> String {
    format_wrapped_value(value, ty, types, &|_, _, expression| expression)
}

/// Like [`format_value`], but passes each scalar other than `null` through `wrap_scalar`.
pub fn format_wrapped_value(
    value: &Json,
    ty: &Type,
    types: &Types,
    wrap_scalar: ScalarWrapper,
) -> String {
    let format_part = |value: &Json, ty: &Type| format_wrapped_value(value, ty, types, wrap_scalar);
    match (types.resolve_type(ty), value) {
        (_, Json::Null) => "null".to_owned(),
        (Type::Optional(inner), _) => format_part(value, inner),
        (ty, Json::Array(items)) => {
            let format_item = |(index, item): (usize, &Json)| match ty {
                Type::List(item_type) => format_part(item, item_type),
                Type::Tuple(item_types) => {
                    format_part(item, item_types.get(index).unwrap_or(&Type::Json))
                }
                _ => format_part(item, &Type::Json),
            };
            let items = items.iter().enumerate().map(format_item);
            format!("[{}]", join_items(items, ", "))
        }
        (_, Json::Object(members)) if members.is_empty() => "{}".to_owned(),
        (ty, Json::Object(members)) => {
            let format_member = |(key, member): (&String, &Json)| {
                let member_type = match ty {
                    Type::Map(_, value_type) => value_type,
                    Type::Named(record) => {
                        let mut fields = types.get_fields(record).iter();
                        let field = fields.find(|field| field.name == *key);
                        field.map_or(&Type::Json, |field| &field.ty)
                    }
                    _ => &Type::Json,
                };
                format!("{}: {}", format_key(key), format_part(member, member_type))
            };
            let members = members.iter().map(format_member);
            format!("{{ {} }}", join_items(members, ", "))
        }
        (ty, Json::Bool(_) | Json::Int(_) | Json::Float(_) | Json::String(_)) => {
            wrap_scalar(value, ty, format_scalar(value, ty))
        }
    }
}

fn format_scalar(value: &Json, ty: &Type) -> String {
    match (ty, value) {
        (Type::Decimal, _) if let Some(digits) = get_decimal_text(value) => format_string(&digits),
        (Type::Date, Json::String(text)) => {
            format!("Temporal.PlainDate.from({})", format_string(text))
        }
        (Type::DateTime, Json::String(text)) => {
            format!("Temporal.Instant.from({})", format_string(text))
        }
        (Type::Bytes, Json::String(text)) if let Some(bytes) = parse_bytes(text) => {
            format!("new Uint8Array([{}])", join_items(bytes, ", "))
        }
        (_, Json::String(text)) => format_string(text),
        _ => value.to_canonical(),
    }
}

/// Returns the name of a property in an object literal or an object type.
pub(super) fn format_key(key: &str) -> String {
    if key == "__proto__" {
        // Any other spelling sets the object's prototype.
        format!("[{}]", format_string(key))
    } else if is_identifier(key) {
        key.to_owned()
    } else {
        format_string(key)
    }
}

pub fn format_string(text: &str) -> String {
    let mut literal = String::new();
    for character in Quoted(text).to_string().chars() {
        match character {
            // These are invisible, or change the direction of the text around them.
            '\u{7f}'..='\u{9f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{feff}' => literal += &format!("\\u{:04x}", u32::from(character)),
            _ => literal.push(character),
        }
    }
    literal
}
