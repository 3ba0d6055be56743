//! `std.json`. These functions build no tree, so numbers keep their digits, keys keep their order,
//! and memory use is proportional to the result.

use std::fmt;

use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::allocation::{BoundedString, JsonString, SizeError, format_bounded};
use super::{Call, Outcome, ToolOutput, create_tool_error};
use crate::ToolError;

const MAX_INDENT_WIDTH: usize = 64;
/// Each path segment parses its part of the text again.
const MAX_PATH_SEGMENTS: usize = 200;

pub(super) fn indent_text(call: &Call) -> Outcome {
    let text = call.get_text("text");
    Ok(format_json(parse_json(&text)?, Some(2))?)
}

pub(super) fn stringify_data(call: &Call) -> Outcome {
    let (data, width) = (call.get_text("data"), call.get_number("indent")?);
    if width > MAX_INDENT_WIDTH {
        return Err(create_tool_error(format_args!(
            "`indent` is {width}, and the maximum is {MAX_INDENT_WIDTH}"
        )));
    }
    Ok(match parse_json(&data) {
        Ok(value) => format_json(value, Some(width))?,
        Err(_) => format_bounded(JsonString(&data))?,
    })
}

/// Returns the value at `path`: a string without its quotes, and any other value as JSON text.
pub(super) fn get_value(call: &Call) -> Outcome<ToolOutput> {
    let (text, path) = (call.get_text("text"), call.get_text("path"));
    let mut segments = path.split('.').filter(|segment| !segment.is_empty());
    if segments.clone().count() > MAX_PATH_SEGMENTS {
        return Err(create_tool_error(format_args!(
            "`path` has more than {MAX_PATH_SEGMENTS} segments"
        )));
    }
    let value = segments
        .try_fold(parse_json(&text)?, find_child)
        .ok_or_else(|| create_tool_error(format_args!("there is nothing at {path:?}")))?;
    if value.get().starts_with('"') {
        let string: String = serde_json::from_str(value.get()).map_err(create_tool_error)?;
        return Ok(string.into());
    }
    let text = format_json(value, None)?;
    let truth = match text.as_str() {
        "true" => Some(true),
        "false" | "null" | "[]" | "{}" => Some(false),
        other => (other.parse() == Ok(0.0)).then_some(false),
    };
    Ok(ToolOutput { text, truth })
}

fn parse_json(text: &str) -> Result<&RawValue, ToolError> {
    serde_json::from_str(text)
        .map_err(|error| create_tool_error(format_args!("the text is not JSON: {error}")))
}

/// Returns the member or element of `parent` that `segment` names. Of duplicate keys the last wins.
fn find_child<'a>(parent: &'a RawValue, segment: &str) -> Option<&'a RawValue> {
    struct ChildVisitor<'s>(&'s str);

    impl<'de> Visitor<'de> for ChildVisitor<'_> {
        type Value = Option<&'de RawValue>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object or an array")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
            let mut child = None;
            while let Some((key, value)) = members.next_entry::<String, _>()? {
                if key == self.0 {
                    child = Some(value);
                }
            }
            Ok(child)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self::Value, A::Error> {
            let child_index = self.0.parse::<usize>().ok();
            let (mut child, mut index) = (None, 0);
            while let Some(element) = elements.next_element()? {
                if child_index == Some(index) {
                    child = Some(element);
                }
                index += 1;
            }
            Ok(child)
        }
    }

    if !parent.get().starts_with(['{', '[']) {
        return None;
    }
    parent.deserialize_any(ChildVisitor(segment)).ok()?
}

/// Rewrites the whitespace of `value`: indented by `indent_width`, or compact for `None`.
fn format_json(value: &RawValue, indent_width: Option<usize>) -> Result<String, SizeError> {
    let indent = indent_width.map(|width| " ".repeat(width));
    let mut output = BoundedString::default();
    let (mut rest, mut depth, mut previous) = (value.get(), 0, "");
    while !rest.is_empty() {
        let (token, suffix) = rest.split_at(get_token_length(rest));
        let (follows_opening, is_closing) =
            (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = depth + usize::from(follows_opening) - usize::from(is_closing);
        if let Some(indent) = &indent {
            // An empty object or array stays on one line.
            if previous == "," || follows_opening != is_closing {
                output.push_str("\n")?;
                if !indent.is_empty() {
                    (0..depth).try_for_each(|_| output.push_str(indent))?;
                }
            } else if previous == ":" {
                output.push_str(" ")?;
            }
        }
        output.push_str(token)?;
        (rest, previous) = (suffix.trim_ascii_start(), token);
    }
    Ok(output.into_string())
}

/// Returns the byte length of the first token of `json`, which is a suffix of valid JSON text.
fn get_token_length(json: &str) -> usize {
    let mut bytes = json.bytes();
    let length = match bytes.next() {
        Some(b'"') => {
            let mut is_escaped = false;
            let closing_quote = bytes.position(|byte| {
                let is_closing = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                is_closing
            });
            closing_quote.map(|index| index + 2)
        }
        Some(b'{' | b'}' | b'[' | b']' | b',' | b':') => Some(1),
        _ => bytes
            .position(|byte| b",]}".contains(&byte) || byte.is_ascii_whitespace())
            .map(|index| index + 1),
    };
    length.unwrap_or(json.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::{RawValue, format_json};

    fn generate_json() -> impl Strategy<Value = Value> {
        let string = || r#"[a"\\,:{}\[\] \né]{0,5}"#;
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<i64>().prop_map(Value::from),
            string().prop_map(Value::from),
        ];
        scalar.prop_recursive(4, 24, 4, move |child| {
            prop_oneof![
                prop::collection::vec(child.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((string(), child), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn format_json_matches_serde_json_for_any_value(value in generate_json()) {
            let (compact, indented) = (format!("{value}"), format!("{value:#}"));
            for input in [&compact, &indented] {
                let raw: &RawValue = serde_json::from_str(input).unwrap();
                prop_assert_eq!(&format_json(raw, None).unwrap(), &compact);
                prop_assert_eq!(&format_json(raw, Some(2)).unwrap(), &indented);
            }
        }
    }
}
