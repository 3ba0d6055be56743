//! Converts between values and JSON, preserving integer precision and key order.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::heap::{MAX_DEPTH, create_depth_error};
use super::{FALSY_TEXT_KEY, Value};
use crate::flow::error::{FlowError, FlowResult};
use crate::stdlib::ToolOutput;

impl Value {
    pub fn from_json(text: &str) -> FlowResult {
        convert_raw(parse_json(text)?, 1, Value::from_entries)
    }

    /// Parses the format that [`Self::to_python_json`] writes.
    pub fn from_python_json(text: &str) -> FlowResult {
        convert_raw(parse_json(text)?, 1, |entries| match entries.as_slice() {
            [(key, Value::Text(text))] if key == FALSY_TEXT_KEY => {
                ToolOutput::with_truth(String::clone(text), false).into()
            }
            _ => Value::from_entries(entries),
        })
    }

    pub fn from_serde(value: &impl serde::Serialize) -> FlowResult {
        Self::from_json(&serde_json::to_string(value).map_err(create_json_error)?)
    }

    pub fn to_serde<T: serde::de::DeserializeOwned>(&self) -> FlowResult<T> {
        parse_json(&self.to_json()?)
    }
}

fn convert_raw(
    raw: &RawValue,
    depth: usize,
    convert_object: fn(Vec<(String, Value)>) -> Value,
) -> FlowResult {
    let text = raw.get();
    let value = match text.bytes().next() {
        _ if depth > MAX_DEPTH => return Err(create_depth_error()),
        Some(b'n') => Value::Null,
        Some(b't' | b'f') => Value::Bool(text == "true"),
        Some(b'"') => parse_json::<String>(text)?.into(),
        Some(b'[') => {
            let items = parse_json::<Vec<&RawValue>>(text)?.into_iter();
            items
                .map(|item| convert_raw(item, depth + 1, convert_object))
                .collect::<FlowResult>()?
        }
        Some(b'{') => {
            let members = parse_json::<IndexMap<String, &RawValue>>(text)?.into_iter();
            let entries =
                members.map(|(key, item)| Ok((key, convert_raw(item, depth + 1, convert_object)?)));
            convert_object(entries.collect::<FlowResult<Vec<_>>>()?)
        }
        _ if text.contains(['.', 'e', 'E']) => Value::Float(parse_json(text)?),
        _ => Value::parse_integer(text)?,
    };
    value.check_limits()?;
    Ok(value)
}

fn parse_json<'a, T: Deserialize<'a>>(text: &'a str) -> FlowResult<T> {
    serde_json::from_str(text).map_err(create_json_error)
}

fn create_json_error(error: serde_json::Error) -> FlowError {
    FlowError::value_error(format!("invalid JSON: {error}"))
}
