//! Methods of strings, lists and maps.

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult};
use super::expression::create_member_error;
use super::limits::Budget;
use super::value::Value;
use crate::stdlib::allocation::{BoundedString, Reservation, replace_bounded};

pub(super) fn call_method(
    receiver: &Value,
    name: &str,
    arguments: Arguments,
    budget: &Budget,
) -> FlowResult {
    if let (Value::Map(map), "get") = (receiver, name) {
        let [key, default] = arguments.take_parameters(name, ["key", "default"], 1)?;
        let value = key.as_str().and_then(|key| map.entries.get(key));
        return Ok(value.cloned().unwrap_or(default));
    }
    if name == "contains" {
        let [item] = arguments.take_parameters(name, ["item"], 1)?;
        if !matches!(receiver, Value::Map(_)) {
            budget.count_bytes(receiver.estimate_bytes());
        }
        return contains_item(receiver, &item).map(Value::Bool);
    }
    budget.count_bytes(receiver.estimate_bytes());
    let entries = match receiver {
        Value::Text(text) => return call_text_method(receiver, text, name, arguments),
        Value::Map(map) if matches!(name, "keys" | "values" | "items") => map.entries.iter(),
        _ => return Err(create_member_error(receiver, name)),
    };
    arguments.take_parameters(name, [], 0)?;
    // `items` allocates a list for each entry, in addition to the key's string.
    let _pair_reservation = (name == "items")
        .then(|| receiver.reserve_items())
        .transpose()?;
    let _reservation = receiver.reserve_items()?;
    let convert_entry = |(key, value): (&String, &Value)| match name {
        "keys" => key.as_str().into(),
        "values" => value.clone(),
        _ => Value::from_iter([key.as_str().into(), value.clone()]),
    };
    Ok(entries.map(convert_entry).collect())
}

pub(super) fn contains_item(container: &Value, item: &Value) -> FlowResult<bool> {
    match container {
        Value::Text(text) => Ok(text.contains(require_text(item)?)),
        Value::List(items) => Ok(items.contains(item)),
        Value::Map(map) => Ok(map.entries.contains_key(require_text(item)?)),
        _ => Err(container.create_type_error("be searched with `contains`")),
    }
}

fn call_text_method(receiver: &Value, text: &str, name: &str, arguments: Arguments) -> FlowResult {
    Ok(match name {
        "upper" => {
            arguments.take_parameters(name, [], 0)?;
            let _reservation = reserve_case_conversion(text, char::to_uppercase)?;
            text.to_uppercase().into()
        }
        "lower" => {
            arguments.take_parameters(name, [], 0)?;
            let _reservation = reserve_case_conversion(text, char::to_lowercase)?;
            text.to_lowercase().into()
        }
        "strip" => {
            let stripped = match arguments.take_parameters(name, ["characters"], 0)? {
                [Value::Null] => text.trim(),
                [characters] => {
                    let characters = require_text(&characters)?;
                    text.trim_matches(|character| characters.contains(character))
                }
            };
            let _reservation = Reservation::for_value(stripped.len())?;
            stripped.into()
        }
        "startswith" => {
            let [prefix] = arguments.take_parameters(name, ["prefix"], 1)?;
            Value::Bool(text.starts_with(require_text(&prefix)?))
        }
        "endswith" => {
            let [suffix] = arguments.take_parameters(name, ["suffix"], 1)?;
            Value::Bool(text.ends_with(require_text(&suffix)?))
        }
        "replace" => {
            let [old, new] = arguments.take_parameters(name, ["old", "new"], 2)?;
            replace_bounded(text, require_text(&old)?, require_text(&new)?)?.into()
        }
        "split" => match arguments.take_parameters(name, ["separator"], 0)? {
            [Value::Null] => collect_pieces(text.split_whitespace())?,
            [separator] if separator.is_truthy() => {
                collect_pieces(text.split(require_text(&separator)?))?
            }
            [_] => {
                return Err(FlowError::value_error(
                    "the separator of `split` must not be empty",
                ));
            }
        },
        "join" => {
            let [items] = arguments.take_parameters(name, ["items"], 1)?;
            let mut joined = BoundedString::default();
            for (index, item) in items.iter_items()?.enumerate() {
                joined.push_str(if index == 0 { "" } else { text })?;
                joined.push_display(item)?;
            }
            joined.into_string().into()
        }
        _ => return Err(create_member_error(receiver, name)),
    })
}

fn collect_pieces<'a>(pieces: impl Iterator<Item = &'a str> + Clone) -> FlowResult {
    let (piece_count, text_bytes) = pieces.clone().fold((0, 0), |(count, bytes), piece| {
        (count + 1, bytes + piece.len())
    });
    let _reservation = Value::reserve_string_list(piece_count, text_bytes)?;
    Ok(pieces.map(Value::from).collect())
}

/// Reserves memory for `text` with `convert` applied, which can triple a character's bytes.
fn reserve_case_conversion<I: Iterator<Item = char>>(
    text: &str,
    convert: fn(char) -> I,
) -> FlowResult<Reservation> {
    let byte_count = if text.is_ascii() {
        text.len()
    } else {
        text.chars().flat_map(convert).map(char::len_utf8).sum()
    };
    Ok(Reservation::for_value(byte_count)?)
}

fn require_text(value: &Value) -> FlowResult<&str> {
    value
        .as_str()
        .ok_or_else(|| value.create_type_error("be used as a string"))
}
