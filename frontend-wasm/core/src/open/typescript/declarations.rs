//! Writes a contract's types and signatures as TypeScript.

use super::literals::{format_key, format_string, format_value};
use crate::open::program::Goal;
use crate::open::types::{Parameter, Type, TypeDefinition, Types, join_items};

/// Returns the TypeScript type of `ty`. `types` tells a declared name from a built-in one.
pub fn format_type(ty: &Type, types: &Types) -> String {
    let format_part = |part| format_type(part, types);
    match ty {
        Type::Int | Type::Float => "number".to_owned(),
        Type::String | Type::Decimal => "string".to_owned(),
        Type::Bool => "boolean".to_owned(),
        Type::Unit => "null".to_owned(),
        Type::Json => "unknown".to_owned(),
        Type::Repository | Type::ChangeRequest | Type::Patch => {
            "Record<string, unknown>".to_owned()
        }
        Type::Date => "Temporal.PlainDate".to_owned(),
        Type::DateTime => "Temporal.Instant".to_owned(),
        Type::Bytes => "Uint8Array".to_owned(),
        Type::Named(name) => match types.resolve_type(ty) {
            built_in if types.get(name).is_none() && built_in != ty => format_part(built_in),
            _ => name.clone(),
        },
        Type::List(item) if matches!(**item, Type::Optional(_) | Type::Enum(_)) => {
            format!("({})[]", format_part(item))
        }
        Type::List(item) => format!("{}[]", format_part(item)),
        Type::Optional(inner) => format!("{} | null", format_part(inner)),
        Type::Map(key, value) => {
            let record = format!("Record<{}, {}>", format_part(key), format_part(value));
            // A map need not have every variant as a key.
            if matches!(types.resolve_type(key), Type::Enum(_)) {
                format!("Partial<{record}>")
            } else {
                record
            }
        }
        Type::Tuple(items) => format!("[{}]", join_items(items.iter().map(format_part), ", ")),
        Type::Enum(variants) => join_items(variants.iter().map(|text| format_string(text)), " | "),
    }
}

/// Returns the declaration of a record or an alias, such as `type Mode = "up" | "down";`.
pub fn format_definition(definition: &TypeDefinition, types: &Types) -> String {
    let format_field = |field: &Parameter| {
        let ty = format_type(&field.ty, types);
        format!("  {}: {ty};\n", format_key(&field.name))
    };
    let body = match &definition.alias {
        Some(aliased) => format_type(aliased, types),
        None if definition.fields.is_empty() => "Record<string, never>".to_owned(),
        None => {
            let fields: String = definition.fields.iter().map(format_field).collect();
            format!("{{\n{fields}}}")
        }
    };
    format!("type {} = {body};", definition.name)
}

/// Returns the declaration of each type that `goal` reaches, each followed by a newline.
pub fn format_type_declarations(goal: &Goal, types: &Types) -> String {
    let definitions = goal.collect_records(types).into_iter();
    definitions
        .map(|definition| format_definition(definition, types) + "\n")
        .collect()
}

/// Returns the header of the goal's function with its defaults, such as
/// `function split(total: string, parts: number = 2): string[]`.
pub fn format_signature(goal: &Goal, types: &Types) -> String {
    let parameters = goal.list_arguments().map(|parameter| {
        let declaration = format!("{}: {}", parameter.name, format_type(&parameter.ty, types));
        match &parameter.default {
            Some(value) => format!(
                "{declaration} = {}",
                format_value(value, &parameter.ty, types)
            ),
            None => declaration,
        }
    });
    format_header(goal, join_items(parameters, ", "), types)
}

/// Like [`format_signature`], for a declaration file, in which a parameter has no initializer.
pub fn format_ambient_signature(goal: &Goal, types: &Types) -> String {
    let parameters = goal.list_arguments().enumerate().map(|(index, parameter)| {
        let (name, ty) = (&parameter.name, format_type(&parameter.ty, types));
        let mut remaining = goal.list_arguments().skip(index);
        if remaining.all(|later| later.default.is_some()) {
            format!("{name}?: {ty}")
        } else if parameter.default.is_some() {
            format!("{name}: {ty} | undefined")
        } else {
            format!("{name}: {ty}")
        }
    });
    format_header(goal, join_items(parameters, ", "), types)
}

fn format_header(goal: &Goal, parameters: String, types: &Types) -> String {
    let result = format_type(&goal.return_type, types);
    format!("function {}({parameters}): {result}", goal.name)
}

/// Returns `text` as a documentation comment that ends with a newline.
pub fn format_doc_comment(text: &str) -> String {
    let text = text.trim().replace("*/", "*\\/");
    let lines: Vec<&str> = text.lines().collect();
    if let [only] = lines.as_slice() {
        return format!("/** {only} */\n");
    }
    let format_line = |line: &&str| format!(" * {line}").trim_end().to_owned() + "\n";
    format!(
        "/**\n{} */\n",
        String::from_iter(lines.iter().map(format_line))
    )
}
