//! Parses and validates structured output.

use nexa_core::json::{Json, Quoted};
use nexa_model::extract_json;
use serde_json::Value;

use crate::OutputFormat;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// The unmodified reply.
    pub text: String,
    /// The validated JSON of a structured output, with exact integers.
    pub json: Option<String>,
}

impl OutputFormat {
    pub(crate) fn get_schema(&self) -> Option<Value> {
        match self {
            Self::Text => None,
            Self::Json => Some(true.into()),
            Self::Schema(schema) | Self::Protocol(schema) => Some(schema.clone()),
        }
    }

    /// Parses the reply `text`. The error message is sent to the model.
    pub fn parse_reply(&self, text: &str) -> Result<Output, String> {
        let json = || extract_json(text).map_err(|error| format!("the reply is not JSON: {error}"));
        let json = match self {
            Self::Text => None,
            Self::Json => Some(json()?.to_owned()),
            Self::Schema(schema) => Some(validate_json_text(schema, json()?.to_owned())?),
            Self::Protocol(schema) => {
                let value = Json::parse(json()?).map_err(|error| error.to_string())?;
                Some(validate_json_text(schema, normalize_value(schema, &value))?)
            }
        };
        Ok(Output {
            text: text.to_owned(),
            json,
        })
    }
}

fn validate_json_text(schema: &Value, json: String) -> Result<String, String> {
    validate_schema(
        schema,
        &serde_json::from_str(&json).map_err(|error| error.to_string())?,
    )?;
    Ok(json)
}

/// Validates `value` against `schema`. External references are not resolved.
pub(crate) fn validate_schema(schema: &Value, value: &Value) -> Result<(), String> {
    const MAX_REPORTED_ERRORS: usize = 5;
    let validator = jsonschema::options()
        .offline()
        .build(schema)
        .map_err(|error| format!("the schema is invalid: {error}"))?;
    let errors = validator
        .iter_errors(value)
        .take(MAX_REPORTED_ERRORS)
        .map(|error| {
            let instance_path = error.instance_path().to_string();
            error
                .masked_with(if instance_path.is_empty() {
                    "the value"
                } else {
                    &instance_path
                })
                .to_string()
        });
    let errors: Vec<_> = errors.collect();
    if errors.is_empty() {
        Ok(())
    } else {
        Err(errors.join("; "))
    }
}

/// Returns `value` as JSON with only the declared fields, in declaration order. Quoted numbers and
/// booleans are converted where `schema` allows no string.
fn normalize_value(schema: &Value, value: &Json) -> String {
    let Some(schema) = select_branch(schema, value) else {
        return value.to_canonical();
    };
    match (value, schema.get("properties"), schema.get("items")) {
        (Json::Object(members), Some(Value::Object(fields)), _) => {
            let present = fields.iter().filter_map(|(name, field)| {
                Some(format!(
                    "{}:{}",
                    Quoted(name),
                    normalize_value(field, members.get(name)?)
                ))
            });
            format!("{{{}}}", present.collect::<Vec<_>>().join(","))
        }
        (Json::Array(items), _, Some(item_schema)) => {
            let items: Vec<_> = items
                .iter()
                .map(|item| normalize_value(item_schema, item))
                .collect();
            format!("[{}]", items.join(","))
        }
        (Json::String(text), ..)
            if schema.get("type").is_some() && !allows_type(schema, "string") =>
        {
            match Json::parse(text.trim()) {
                Ok(scalar @ (Json::Int(_) | Json::Float(_) | Json::Bool(_))) => {
                    normalize_value(schema, &scalar)
                }
                _ => value.to_canonical(),
            }
        }
        // A field's declared type is the type that `verify` sees.
        (Json::Int(_), ..) if allows_type(schema, "number") && !allows_type(schema, "integer") => {
            format!("{value}.0")
        }
        (Json::Float(number), ..)
            if !allows_type(schema, "number")
                && allows_type(schema, "integer")
                && number.get().fract() == 0.0 =>
        {
            format!("{:.0}", number.get())
        }
        _ => value.to_canonical(),
    }
}

/// Returns the non-null branch of an optional type, or `None` for a wider union, which is not
/// normalized.
fn select_branch<'a>(schema: &'a Value, value: &Json) -> Option<&'a Value> {
    let Some(Value::Array(branches)) = schema.get("anyOf") else {
        return Some(schema);
    };
    let mut non_null_branches = branches
        .iter()
        .filter(|branch| branch.get("type").is_none_or(|kind| kind != "null"));
    non_null_branches
        .next()
        .filter(|_| non_null_branches.next().is_none() && !value.is_null())
}

fn allows_type(schema: &Value, name: &str) -> bool {
    schema.get("type").is_some_and(|kind| {
        kind == name
            || kind
                .as_array()
                .is_some_and(|kinds| kinds.contains(&name.into()))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn get_schema() -> Value {
        json!({
            "type": "object",
            "properties": {
                "score": {"type": "number"},
                "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
                "codes": {"type": "array", "items": {"type": "string"}},
            },
            "required": ["score", "count", "codes"],
            "additionalProperties": false,
        })
    }

    #[test]
    fn protocol_drops_extra_fields_and_converts_quoted_numbers() {
        let reply = r#"{"codes": ["7"], "extra": 1, "count": "123456789012345678901234567890", "score": "4"}"#;
        let json = OutputFormat::Protocol(get_schema())
            .parse_reply(reply)
            .unwrap()
            .json
            .unwrap();
        assert_eq!(
            json,
            r#"{"score":4.0,"count":123456789012345678901234567890,"codes":["7"]}"#
        );
        assert!(
            OutputFormat::Schema(get_schema())
                .parse_reply(reply)
                .is_err()
        );
    }

    #[test]
    fn validation_error_names_its_field() {
        let error = OutputFormat::Protocol(get_schema())
            .parse_reply(r#"{"score": "high", "count": null}"#)
            .unwrap_err();
        assert!(
            error.contains(r#"/score is not of type "number""#)
                && error.contains(r#""codes" is a required"#),
            "{error}"
        );
    }
}
