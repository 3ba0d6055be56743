//! Type-directed access to the parts of a value.

use nexa_core::json::{Float, Json};
use nexa_core::open::types::{Parameter, Type, Types};

/// Returns each direct part of `value` with its type.
pub fn list_parts<'a>(
    value: &'a Json,
    ty: &'a Type,
    types: &'a Types,
) -> Vec<(&'a Json, &'a Type)> {
    let children = value.list_children();
    match (resolve_required(ty, types), value) {
        (Type::List(item) | Type::Map(_, item), _) => {
            children.map(|child| (child, &**item)).collect()
        }
        (Type::Tuple(items), _) => children.zip(items).collect(),
        (Type::Named(name), Json::Object(members)) => {
            let fields = types.get_fields(name);
            let get_type = |key| find_field_type(fields, key);
            members
                .iter()
                .map(|(key, child)| (child, get_type(key)))
                .collect()
        }
        _ => children.map(|child| (child, &Type::Json)).collect(),
    }
}

pub fn find_field_type<'a>(fields: &'a [Parameter], name: &str) -> &'a Type {
    let field = fields.iter().find(|field| field.name == name);
    field.map_or(&Type::Json, |field| &field.ty)
}

/// Resolves aliases, and returns the inner type of an optional one.
pub fn resolve_required<'a>(ty: &'a Type, types: &'a Types) -> &'a Type {
    match types.resolve_type(ty) {
        Type::Optional(inner) => resolve_required(inner, types),
        resolved => resolved,
    }
}

/// Returns `value` with `part` as its child at `index`.
pub fn replace_part(value: &Json, index: usize, part: Json) -> Json {
    let mut value = value.clone();
    let child = match &mut value {
        Json::Array(items) => items.get_mut(index),
        Json::Object(members) => members.values_mut().nth(index),
        _ => None,
    };
    if let Some(child) = child {
        *child = part;
    }
    value
}

/// Calls `visit` with `value` and each of its descendants.
pub fn visit_values<'a>(value: &'a Json, visit: &mut impl FnMut(&'a Json)) {
    visit(value);
    for child in value.list_children() {
        visit_values(child, visit);
    }
}

/// Returns the number of characters, items or members of `value`.
pub fn get_length(value: &Json) -> Option<usize> {
    match value {
        Json::String(text) => Some(text.chars().count()),
        Json::Array(items) => Some(items.len()),
        Json::Object(members) => Some(members.len()),
        _ => None,
    }
}

pub fn get_integer(value: &Json) -> Option<i64> {
    match value {
        Json::Int(integer) => integer.to_i64(),
        _ => None,
    }
}

/// Returns `value`, or zero if it is not finite.
pub fn create_float(value: f64) -> Json {
    Float::new(value).map_or(0.into(), Json::Float)
}

pub fn parse_integer(value: i128) -> Json {
    Json::parse(&value.to_string()).unwrap_or_default()
}
