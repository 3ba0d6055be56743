//! Describes a type in a prompt, in the terms of the program's target.

use nexa_core::open::types::{Type, Types, join_items};
use nexa_core::open::{Target, typescript};

/// Describes the native form of `ty` if `is_native`, and otherwise its JSON form.
pub fn describe_type(ty: &Type, types: &Types, is_native: bool) -> String {
    match types.target {
        Target::TypeScript if is_native => describe_typescript_type(ty, types),
        Target::Python | Target::TypeScript => describe_python_type(ty, types, is_native),
    }
}

fn describe_typescript_type(ty: &Type, types: &Types) -> String {
    let notes = [
        (Type::Int, "; an Int is a whole number"),
        (
            Type::Decimal,
            "; a Decimal is an exact number in a string, such as \"10.50\"",
        ),
    ];
    let notes = notes.into_iter().filter_map(|(noted, note)| {
        types
            .contains_type([ty].into_iter(), |part| *part == noted)
            .then_some(note)
    });
    format!(
        "of type {}{}",
        typescript::format_type(ty, types),
        String::from_iter(notes)
    )
}

fn describe_python_type(ty: &Type, types: &Types, is_native: bool) -> String {
    let describe = |ty| describe_python_type(ty, types, is_native);
    let choose = |native: &str, json: &str| if is_native { native } else { json }.to_owned();
    // An alias of aliases could expand exponentially.
    if let Type::Named(name) = ty
        && let Some(aliased) = types
            .get(name)
            .and_then(|definition| definition.alias.as_ref())
        && aliased
            .list_names()
            .any(|name| types.get(name).is_some_and(|inner| inner.alias.is_some()))
    {
        return format!("of type {name}");
    }
    match types.resolve_type(ty) {
        Type::Int => "an int".to_owned(),
        Type::Float => "a float".to_owned(),
        Type::String => "a str".to_owned(),
        Type::Bool => "a bool".to_owned(),
        Type::Unit => "None".to_owned(),
        Type::Json => "any JSON value".to_owned(),
        Type::Repository | Type::ChangeRequest => "a dict".to_owned(),
        Type::Patch => {
            r#"a dict {"base_digest": str, "changes": [{"path": str, "before_digest": str or None, "content": str or None}]}"#
                .to_owned()
        }
        Type::Decimal => choose("a decimal.Decimal", "a decimal number in a str"),
        Type::Date => choose("a datetime.date", "an ISO 8601 date in a str"),
        Type::DateTime => choose("an aware datetime.datetime", "an ISO 8601 date and time with an offset, in a str"),
        Type::Bytes => choose("bytes", "Base64 in a str"),
        Type::Named(name) => format!("a dict of type {name}"),
        Type::List(item) => format!("a list, each item {}", describe(item)),
        Type::Optional(inner) => format!("None or {}", describe(inner)),
        Type::Map(key, value) => {
            let key = choose(&describe(key), "a str");
            format!("a dict, each key {key} and each value {}", describe(value))
        }
        Type::Tuple(items) => format!("{} of ({})", choose("a tuple", "a list"), join_items(items.iter().map(describe), "; ")),
        ty @ Type::Enum(_) => format!("a str, one of {ty}"),
    }
}
