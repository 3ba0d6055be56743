//! Runtime type checks and conversions for type annotations.

use nexa_core::agent::tree::{DeclarationKind, Field, Parameter, Type, Variant};
use nexa_core::agent::{Declared, Program};

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult};
use super::frame::{ExecutionContext, Frame};
use super::value::{Map, Value};

/// A longer chain of aliases is treated as a cycle.
const MAX_ALIAS_DEPTH: usize = 32;
/// Unions of recursive aliases can branch exponentially. After this many visits, a lenient check
/// succeeds and an exact check fails.
const MAX_VISITS: usize = 10_000_000;

/// An annotation with its outermost name resolved.
pub(super) enum ResolvedType<'a> {
    Null,
    Bool,
    Int,
    Float,
    Text,
    List(Option<&'a Type>),
    /// A map, with the type of its values.
    Map(Option<&'a Type>),
    Optional(&'a Type),
    Union(&'a [Type]),
    Result,
    Record(&'a str, &'a [Field]),
    Enum(&'a str, &'a [Variant]),
    Any,
    Unknown(&'a str),
}

pub(super) fn resolve_type<'a>(program: &'a Program, mut annotation: &'a Type) -> ResolvedType<'a> {
    for _ in 0..MAX_ALIAS_DEPTH {
        let (name, arguments) = match annotation {
            Type::Optional(inner) => return ResolvedType::Optional(inner),
            Type::Union(members) => return ResolvedType::Union(members),
            Type::Quoted(label) => {
                let outermost = label.text.split(['[', '<']).next().unwrap_or_default();
                return resolve_builtin_type(outermost.trim(), &[]).unwrap_or(ResolvedType::Text);
            }
            Type::Named(name, arguments) => (name.text.as_str(), arguments),
        };
        annotation = match program.get(name).map(Declared::kind) {
            Some(DeclarationKind::Alias(aliased, _)) => aliased,
            Some(DeclarationKind::Protocol(fields) | DeclarationKind::Struct(fields)) => {
                return ResolvedType::Record(name, fields);
            }
            Some(DeclarationKind::Enum(variants)) => return ResolvedType::Enum(name, variants),
            _ => {
                return resolve_builtin_type(name, arguments)
                    .unwrap_or(ResolvedType::Unknown(name));
            }
        };
    }
    ResolvedType::Any
}

fn resolve_builtin_type<'a>(name: &str, arguments: &'a [Type]) -> Option<ResolvedType<'a>> {
    Some(match name.to_ascii_lowercase().as_str() {
        "str" | "string" => ResolvedType::Text,
        "int" | "integer" => ResolvedType::Int,
        "float" | "number" => ResolvedType::Float,
        "bool" | "boolean" => ResolvedType::Bool,
        "unit" | "null" | "none" => ResolvedType::Null,
        "list" | "array" => ResolvedType::List(arguments.first()),
        "dict" | "map" | "object" => ResolvedType::Map(arguments.get(1)),
        "option" => arguments
            .first()
            .map_or(ResolvedType::Any, ResolvedType::Optional),
        "result" => ResolvedType::Result,
        "any" => ResolvedType::Any,
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    /// For `verify`: only the outermost type is checked, and it must match exactly.
    Outermost,
    /// For arguments: nested values are checked too. An int is accepted as a float, and a map as a
    /// record.
    Assignable,
}

pub(super) fn has_type(
    context: &ExecutionContext,
    value: &Value,
    expected: &Type,
    strictness: Strictness,
) -> bool {
    let mut validator = TypeValidator {
        program: context.program(),
        is_lenient: strictness == Strictness::Assignable,
        visit_count: 0,
    };
    let is_match = validator.matches_type(value, expected, 0);
    context
        .budget
        .count_bytes(validator.visit_count * size_of::<Value>());
    is_match
}

struct TypeValidator<'a> {
    program: &'a Program,
    is_lenient: bool,
    visit_count: usize,
}

impl TypeValidator<'_> {
    /// Returns whether `value` has the type `expected`. `indirection_count` is the number of unions
    /// and optionals entered since the last descent into a child value.
    fn matches_type(&mut self, value: &Value, expected: &Type, indirection_count: usize) -> bool {
        self.visit_count += 1;
        if self.visit_count > MAX_VISITS || indirection_count > MAX_ALIAS_DEPTH {
            return self.is_lenient;
        }
        match (resolve_type(self.program, expected), value) {
            (ResolvedType::Any, _)
            | (ResolvedType::Null | ResolvedType::Optional(_), Value::Null)
            | (ResolvedType::Bool, Value::Bool(_))
            | (ResolvedType::Int, Value::Int(_) | Value::Big(_))
            | (ResolvedType::Float, Value::Float(_))
            | (ResolvedType::Text, Value::Text(_)) => true,
            (ResolvedType::Float, Value::Int(_) | Value::Big(_)) => self.is_lenient,
            // The result is cached, or each call in a loop would check every item of a large list.
            (ResolvedType::List(Some(item)), Value::List(items)) if self.is_lenient => {
                items.check_cached(item, || self.matches_all(items.iter(), Some(item)))
            }
            (ResolvedType::Map(Some(item)), Value::Map(map)) if self.is_lenient => {
                map.check_cached(item, || self.matches_all(map.entries.values(), Some(item)))
            }
            (ResolvedType::List(_), Value::List(_)) | (ResolvedType::Map(_), Value::Map(_)) => true,
            (ResolvedType::Optional(_), Value::Variant(variant))
                if variant.enumeration == "Option" =>
            {
                true
            }
            (ResolvedType::Optional(inner), _) => {
                self.matches_type(value, inner, indirection_count + 1)
            }
            (ResolvedType::Union(members), _) => members
                .iter()
                .any(|member| self.matches_type(value, member, indirection_count + 1)),
            (ResolvedType::Result, _) => value.type_name() == "Result",
            (ResolvedType::Record(name, _) | ResolvedType::Enum(name, _), _)
                if value.type_name() == name =>
            {
                true
            }
            (ResolvedType::Record(_, fields), Value::Map(map)) if self.is_lenient => {
                fields.iter().all(|field| {
                    let item = map.entries.get(&field.name.text).unwrap_or(&Value::Null);
                    self.matches_all([item].into_iter(), field.annotation.as_ref())
                })
            }
            (ResolvedType::Unknown(name), _) => {
                self.is_lenient || value.type_name().eq_ignore_ascii_case(name)
            }
            _ => false,
        }
    }

    fn matches_all<'v>(
        &mut self,
        mut items: impl Iterator<Item = &'v Value>,
        item_type: Option<&Type>,
    ) -> bool {
        item_type.is_none_or(|item_type| items.all(|item| self.matches_type(item, item_type, 0)))
    }
}

/// Converts `json`, which satisfies the schema of `fields`, to the record `name`. Each field is
/// converted to its declared type.
pub(super) fn convert_record(
    program: &Program,
    name: &str,
    fields: &[Field],
    json: &Value,
) -> Value {
    let entries = fields.iter().map(|field| {
        let item = json.get(&field.name.text).cloned().unwrap_or_default();
        (
            field.name.text.clone(),
            convert_to_type(program, item, field.annotation.as_ref()),
        )
    });
    Value::from(Map {
        record: Some(name.to_owned()),
        entries: entries.collect(),
    })
}

/// Converts a model's `arguments` for `tool` to the variants and records that its parameters
/// declare.
pub(super) fn convert_arguments(program: &Program, tool: &str, arguments: &mut Arguments) {
    let code = program
        .get(tool)
        .and_then(|declared| declared.declaration.get_code());
    for parameter in code.map_or([].as_slice(), |(parameters, _)| parameters) {
        let argument = arguments
            .named
            .iter_mut()
            .find(|(name, _)| *name == parameter.name.text);
        // Numbers are not converted, so an int is accepted as a float, as in a call from a flow.
        if let Some((_, value)) = argument.filter(|(_, value)| value.as_f64().is_none()) {
            *value = convert_to_type(
                program,
                std::mem::take(value),
                parameter.annotation.as_ref(),
            );
        }
    }
}

fn convert_to_type(program: &Program, json: Value, expected: Option<&Type>) -> Value {
    let mut expected = expected.map_or(ResolvedType::Any, |annotation| {
        resolve_type(program, annotation)
    });
    if let ResolvedType::Optional(inner) = expected {
        expected = resolve_type(program, inner);
    }
    match (expected, &json) {
        (ResolvedType::Float, Value::Int(integer)) => Value::Float(*integer as f64),
        (ResolvedType::List(item_type), Value::List(items)) => items
            .iter()
            .map(|item| convert_to_type(program, item.clone(), item_type))
            .collect(),
        (ResolvedType::Map(item_type @ Some(_)), Value::Map(map)) => {
            let entries = map.entries.iter();
            Value::from_entries(entries.map(|(key, item)| {
                (
                    key.as_str(),
                    convert_to_type(program, item.clone(), item_type),
                )
            }))
        }
        (ResolvedType::Record(name, fields), Value::Map(_)) => {
            convert_record(program, name, fields, &json)
        }
        (ResolvedType::Enum(enumeration, _), Value::Text(name))
            if program.get_variant_arity(enumeration, name) == Some(0) =>
        {
            Value::from(super::value::Variant {
                enumeration: enumeration.to_owned(),
                name: name.to_string(),
                fields: Vec::new(),
            })
        }
        _ => json,
    }
}

impl Frame {
    /// Checks the arguments of `flow` against their annotations. `NEXA_TYPE_MODE` selects whether a
    /// mismatch is ignored, a warning or an error.
    pub fn check_arguments(&self, flow: &str, parameters: &[Parameter]) -> FlowResult<()> {
        let host = self.context.host();
        let mode = host
            .variables
            .get("NEXA_TYPE_MODE")
            .map_or("warn", String::as_str);
        if mode.eq_ignore_ascii_case("forgiving") {
            return Ok(());
        }
        for Parameter {
            name, annotation, ..
        } in parameters
        {
            if let (Some(expected), Some(value)) = (annotation, self.variables.get(&name.text))
                && !has_type(&self.context, value, expected, Strictness::Assignable)
            {
                let (name, actual) = (&name.text, value.type_name());
                let message = format!("`{flow}` expects {expected} for `{name}`, but got {actual}");
                if mode.eq_ignore_ascii_case("strict") {
                    return Err(FlowError::new("TypeViolation", message));
                }
                host.operator.print_warning(&message);
            }
        }
        Ok(())
    }
}
