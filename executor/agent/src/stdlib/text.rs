//! `std.text` and `std.hash`, and the text formats that several functions share.

use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest as _, Md5};
use nexa_core::digest::Digest;

use super::allocation::{BoundedString, JsonString, Reservation, SizeError, replace_bounded};
use super::{Call, Outcome, ToolOutput, create_tool_error};

pub(super) fn split_text(call: &Call) -> Outcome<ToolOutput> {
    let (text, delimiter) = (call.get_text("text"), call.get_text("delimiter"));
    if delimiter.is_empty() {
        return Err(create_tool_error("the delimiter is empty"));
    }
    let parts = text.split(&*delimiter).map(JsonString);
    Ok(format_counted_list("parts", parts)?)
}

pub(super) fn replace_text(call: &Call) -> Outcome {
    let (text, old, new) = (
        call.get_text("text"),
        call.get_text("old"),
        call.get_text("new"),
    );
    Ok(replace_bounded(&text, &old, &new)?)
}

/// Formats `{"KEY": [ITEMS], "count": N}`, which is falsy if it has no items. Each item is JSON.
pub(super) fn format_counted_list(
    key: &str,
    items: impl Iterator<Item = impl Display>,
) -> Result<ToolOutput, SizeError> {
    let (mut json, mut item_count) = (BoundedString::default(), 0_usize);
    json.push_display(format_args!("{{{}:[", JsonString(key)))?;
    for item in items {
        if item_count > 0 {
            json.push_str(",")?;
        }
        json.push_display(item)?;
        item_count += 1;
    }
    json.push_display(format_args!("],\"count\":{item_count}}}"))?;
    Ok(ToolOutput::with_truth(json.into_string(), item_count > 0))
}

pub(super) fn hash_md5(call: &Call) -> Outcome {
    Ok(hex::encode(Md5::digest(call.get_text("text").as_bytes())))
}

pub(super) fn hash_sha256(call: &Call) -> Outcome {
    Ok(Digest::from_bytes(&*call.get_text("text")).to_string())
}

pub(super) fn encode_base64(call: &Call) -> Outcome {
    let text = call.get_text("text");
    let _reservation = Reservation::for_value(text.len().div_ceil(3) * 4)?;
    Ok(BASE64_STANDARD.encode(&*text))
}

pub(super) fn decode_base64(call: &Call) -> Outcome {
    let text = call.get_text("text");
    let _reservation = Reservation::for_buffers(text.len() * 2)?;
    let compact: String = text.split_whitespace().collect();
    String::from_utf8(BASE64_STANDARD.decode(compact).map_err(create_tool_error)?)
        .map_err(create_tool_error)
}
