//! Detects the schemas that providers support in strict mode. They reject any other in that mode.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{get_field, get_list};

/// The keywords that both OpenAI and Anthropic enforce.
const STRICT_KEYWORDS: [&str; 12] = [
    "$defs",
    "$ref",
    "additionalProperties",
    "anyOf",
    "const",
    "description",
    "enum",
    "items",
    "properties",
    "required",
    "title",
    "type",
];

/// Returns whether `root` is an object schema in which every value has a type, every object is
/// closed and requires all its properties, and no other constraint occurs.
pub fn can_enforce(root: &Value) -> bool {
    get_field(root, "/type") == "object"
        && root.get("properties").is_some()
        && root.get("anyOf").is_none()
        && is_strict(root, root)
}

fn is_strict(schema: &Value, root: &Value) -> bool {
    let has_type = |name: &str| {
        let kind = get_field(schema, "/type");
        kind == name || get_list(kind, "").iter().any(|kind| kind == name)
    };
    let get_members = |pointer| get_field(schema, pointer).as_object().into_iter().flatten();
    let get_keywords = || schema.as_object().into_iter().flat_map(Map::keys);
    let required: HashSet<_> = get_list(schema, "/required")
        .iter()
        .map(Value::as_str)
        .collect();
    let property_names: HashSet<_> = get_members("/properties")
        .map(|(name, _)| Some(name.as_str()))
        .collect();
    let is_closed =
        get_field(schema, "/additionalProperties") == false && required == property_names;
    let is_plain_reference = |reference: &Value| {
        let pointer = reference
            .as_str()
            .and_then(|reference| reference.strip_prefix('#'));
        pointer.is_some_and(|pointer| root.pointer(pointer).is_some())
            && get_keywords()
                .all(|keyword| ["$ref", "description", "title"].contains(&keyword.as_str()))
    };
    let mut literals = get_list(schema, "/enum").iter().chain(schema.get("const"));
    let named_schemas = get_members("/properties").chain(get_members("/$defs"));
    let mut subschemas = named_schemas
        .map(|(_, subschema)| subschema)
        .chain(get_list(schema, "/anyOf"));
    get_keywords()
        .any(|keyword| ["type", "anyOf", "enum", "const", "$ref"].contains(&keyword.as_str()))
        && get_keywords().all(|keyword| STRICT_KEYWORDS.contains(&keyword.as_str()))
        && schema.get("$ref").is_none_or(is_plain_reference)
        && literals.all(|literal| !literal.is_array() && !literal.is_object())
        && (!has_type("object") || is_closed)
        && (!has_type("array") || is_strict(get_field(schema, "/items"), root))
        && subschemas.all(|subschema| is_strict(subschema, root))
}
