//! JSON Schemas for model outputs and tool arguments.

use nexa_core::agent::Program;
use nexa_core::agent::tree::{Constant, DeclarationKind, Field, Parameter, Settings, Type};
use serde_json::{Map, Value, json};

use super::types::{ResolvedType, resolve_type};

/// Types can be recursive, so a schema accepts any value beyond these limits.
const MAX_DEPTH: usize = 12;
const MAX_NODES: usize = 5000;

pub(super) fn create_protocol_schema(program: &Program, name: &str) -> Option<Value> {
    match program.get(name)?.kind() {
        DeclarationKind::Protocol(fields) | DeclarationKind::Struct(fields) => Some(
            SchemaBuilder {
                program,
                node_count: 0,
            }
            .build_record(fields, 0),
        ),
        _ => None,
    }
}

/// Returns the schema of a tool's `parameters`. A parameter with a default is optional.
pub(super) fn create_parameters_schema(program: &Program, parameters: &[Parameter]) -> Value {
    let mut builder = SchemaBuilder {
        program,
        node_count: 0,
    };
    let properties = parameters.iter().map(|parameter| {
        (
            parameter.name.text.clone(),
            builder.build_field(parameter.annotation.as_ref(), 0),
        )
    });
    let required = parameters
        .iter()
        .filter(|parameter| parameter.default.is_none());
    let mut schema = create_closed_schema(properties.collect());
    if let Some(slot) = schema.get_mut("required") {
        *slot = required
            .map(|parameter| parameter.name.text.as_str())
            .collect();
    }
    schema
}

/// Returns the schema for `fields`, which is a JSON Schema or a map from field names to types, such
/// as `{"tags": ["string"]}`.
pub(super) fn create_shape_schema(fields: &Settings) -> Value {
    let is_schema = fields.get_text("type") == Some("object") && fields.get("properties").is_some();
    if is_schema {
        return fields.to_json();
    }
    let properties = fields
        .0
        .iter()
        .map(|field| (field.name.text.clone(), convert_shape(&field.value)));
    create_closed_schema(properties.collect())
}

fn convert_shape(constant: &Constant) -> Value {
    match constant {
        Constant::Object(fields) => create_shape_schema(fields),
        Constant::List(items) => {
            json!({"type": "array", "items": items.first().map_or(json!({}), convert_shape)})
        }
        _ => match constant.as_text().unwrap_or_default() {
            "int" | "integer" => json!({"type": "integer"}),
            "float" | "number" => json!({"type": "number"}),
            "bool" | "boolean" => json!({"type": "boolean"}),
            "list" | "array" => json!({"type": "array", "items": {}}),
            "dict" | "object" => json!({"type": "object"}),
            _ => json!({"type": "string"}),
        },
    }
}

fn create_closed_schema(properties: Map<String, Value>) -> Value {
    let required: Vec<_> = properties.keys().cloned().collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

struct SchemaBuilder<'a> {
    program: &'a Program,
    node_count: usize,
}

impl SchemaBuilder<'_> {
    fn build_record(&mut self, fields: &[Field], depth: usize) -> Value {
        let properties = fields.iter().map(|field| {
            (
                field.name.text.clone(),
                self.build_field(field.annotation.as_ref(), depth),
            )
        });
        create_closed_schema(properties.collect())
    }

    fn build_field(&mut self, annotation: Option<&Type>, depth: usize) -> Value {
        annotation.map_or(json!({"type": "string"}), |annotation| {
            self.build_schema(annotation, depth + 1)
        })
    }

    fn build_schema(&mut self, annotation: &Type, depth: usize) -> Value {
        self.node_count += 1;
        if depth > MAX_DEPTH || self.node_count > MAX_NODES {
            return json!({});
        }
        let program = self.program;
        let mut build_nested = |annotation: Option<&Type>| {
            annotation.map_or(json!({}), |annotation| {
                self.build_schema(annotation, depth + 1)
            })
        };
        match resolve_type(program, annotation) {
            ResolvedType::Null => json!({"type": "null"}),
            ResolvedType::Bool => json!({"type": "boolean"}),
            ResolvedType::Int => json!({"type": "integer"}),
            ResolvedType::Float => json!({"type": "number"}),
            ResolvedType::Text | ResolvedType::Unknown(_) | ResolvedType::Result => {
                json!({"type": "string"})
            }
            ResolvedType::Any => json!({}),
            ResolvedType::List(item_type) => {
                json!({"type": "array", "items": build_nested(item_type)})
            }
            ResolvedType::Map(item_type) => {
                json!({"type": "object", "additionalProperties": build_nested(item_type)})
            }
            ResolvedType::Optional(annotation) => {
                json!({"anyOf": [build_nested(Some(annotation)), {"type": "null"}]})
            }
            ResolvedType::Union(members) => {
                json!({"anyOf": members.iter().map(Some).map(build_nested).collect::<Value>()})
            }
            ResolvedType::Record(_, fields) => self.build_record(fields, depth),
            ResolvedType::Enum(_, variants) => {
                let names: Value = variants
                    .iter()
                    .map(|variant| variant.name.text.as_str())
                    .collect();
                json!({"type": "string", "enum": names})
            }
        }
    }
}
