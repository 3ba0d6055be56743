//! JavaScript strings, which unlike Rust's can hold half of a surrogate pair.

use js_sys::{JsString, RegExp, Uint8Array};
use nexa_core::diagnostic::{Diagnostic, ReportedDiagnostic};
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::source::{LineIndex, MAX_SOURCE_BYTES, Span};
use wasm_bindgen::prelude::*;

use crate::result::invalid_argument;

pub struct Text {
    name: &'static str,
    text: String,
    /// The UTF-16 offset of the first lone surrogate, for which `text` has U+FFFD.
    lone_surrogate: Option<u32>,
}

impl Text {
    /// Copies the string `value`. Error messages refer to it as `name`.
    pub fn new(value: &JsValue, name: &'static str) -> Result<Self, Failure> {
        Self::with_limit(MAX_SOURCE_BYTES, value, name)
    }

    pub fn with_limit(limit: usize, value: &JsValue, name: &'static str) -> Result<Self, Failure> {
        let string: &JsString = value
            .dyn_ref()
            .ok_or_else(|| invalid_argument(format!("the {name} must be a string")))?;
        // WebAssembly memory never shrinks, so this must be rejected before it is copied.
        if exceeds_byte_limit(string, limit) {
            let message = format!("the {name} is larger than {} MiB", limit >> 20);
            return Err(Failure::new(ErrorCode::InputTooLarge, message));
        }
        let text = String::from(string);
        let surrogate_offset = text
            .contains(char::REPLACEMENT_CHARACTER)
            .then(|| string.search(&RegExp::new(r"\p{Surrogate}", "u")));
        Ok(Self {
            name,
            text,
            lone_surrogate: surrogate_offset.and_then(|offset| offset.try_into().ok()),
        })
    }

    /// Returns the text with U+FFFD for each lone surrogate, which preserves UTF-16 offsets.
    pub fn as_lossy_str(&self) -> &str {
        &self.text
    }

    pub fn as_valid_str(&self) -> Result<&str, Failure> {
        match self.lone_surrogate {
            None => Ok(&self.text),
            Some(offset) => Err(Failure::new(
                ErrorCode::InvalidText,
                format!(
                    "the {} has half of a surrogate pair at index {offset}",
                    self.name
                ),
            )),
        }
    }

    /// Returns the diagnostic for the first lone surrogate, if this is the source at `path`.
    pub fn find_surrogate_error(&self, path: &str) -> Option<ReportedDiagnostic> {
        let offset = self.lone_surrogate?;
        let index = LineIndex::new(&self.text);
        let span = Span::new(
            index.offset_of_utf16(offset),
            index.offset_of_utf16(offset + 1),
        );
        let surrogate_error = Diagnostic::error(
            ErrorCode::InvalidText,
            span,
            "this is half of a surrogate pair",
        );
        let surrogate_error = surrogate_error.with_fix("Remove it", span, "");
        Some(surrogate_error.to_reported(&path.into(), &index))
    }

    pub fn report_diagnostics(
        &self,
        path: &str,
        diagnostics: &[Diagnostic],
    ) -> Vec<ReportedDiagnostic> {
        let (path, index) = (path.into(), LineIndex::new(&self.text));
        diagnostics
            .iter()
            .map(|diagnostic| diagnostic.to_reported(&path, &index))
            .collect()
    }
}

/// Returns whether `string` is longer than `limit` bytes in UTF-8, in which a UTF-16 code unit takes
/// one to three bytes. It allocates at most `limit` bytes, outside the WebAssembly memory.
fn exceeds_byte_limit(string: &JsString, limit: usize) -> bool {
    let unit_count = string.length() as usize;
    if unit_count > limit {
        return true;
    }
    if unit_count <= limit / 3 {
        return false;
    }
    let buffer = Uint8Array::new_with_length(limit as u32);
    TextEncoder::new()
        .encode_into(string, &buffer)
        .read_unit_count()
        < unit_count
}

#[wasm_bindgen]
extern "C" {
    type TextEncoder;
    type EncodeIntoResult;

    #[wasm_bindgen(constructor)]
    fn new() -> TextEncoder;

    #[wasm_bindgen(method, js_name = encodeInto)]
    fn encode_into(this: &TextEncoder, source: &JsString, buffer: &Uint8Array) -> EncodeIntoResult;

    /// The number of UTF-16 code units that fit into the buffer.
    #[wasm_bindgen(method, getter = read)]
    fn read_unit_count(this: &EncodeIntoResult) -> usize;
}
