//! Editor queries on one version of a source.

use nexa_core::diagnostic::ReportedDiagnostic;
use nexa_core::editor;
use nexa_core::error::Failure;
use nexa_core::source::Utf16Range;
use wasm_bindgen::prelude::*;

use crate::options::Options;
use crate::parse_lock;
use crate::result::{JsResult, ThrownError, to_js};
use crate::text::Text;

#[wasm_bindgen]
pub struct Document {
    inner: editor::Document,
    surrogate_error: Option<ReportedDiagnostic>,
}

#[wasm_bindgen]
impl Document {
    #[wasm_bindgen(constructor)]
    pub fn new(source: &JsValue, options: JsValue) -> Result<Self, ThrownError> {
        let (source, options) = (Text::new(source, "source")?, Options::new(options)?);
        Ok(Self {
            inner: editor::Document::new(source.as_lossy_str(), &options.to_compile_options()),
            surrogate_error: source.find_surrogate_error(options.path()),
        })
    }

    pub fn language(&self) -> JsResult {
        to_js(&self.inner.language())
    }

    pub fn diagnostics(&self) -> JsResult {
        let all = self
            .surrogate_error
            .iter()
            .cloned()
            .chain(self.inner.get_diagnostics());
        to_js(&all.collect::<Vec<_>>())
    }

    pub fn highlights(&self, start: u32, end: u32) -> JsResult {
        to_js(&self.inner.get_highlights(Some(Utf16Range { start, end })))
    }

    pub fn completions(&self, offset: u32) -> JsResult {
        to_js(&self.inner.get_completions(offset))
    }

    pub fn hover(&self, offset: u32, lock: &JsValue) -> JsResult {
        let lock = (!lock.is_undefined())
            .then(|| parse_lock(lock))
            .transpose()?;
        to_js(&self.inner.get_hover(offset, lock.as_ref()))
    }

    pub fn definition(&self, offset: u32) -> JsResult {
        to_js(&self.inner.find_definition(offset, None))
    }

    pub fn references(&self, offset: u32) -> JsResult {
        to_js(&self.inner.find_references(offset))
    }

    pub fn renamable(&self, offset: u32) -> JsResult {
        to_js(&self.inner.prepare_rename(offset).map_err(Failure::from)?)
    }

    pub fn rename(&self, offset: u32, name: &JsValue) -> JsResult {
        let name = Text::new(name, "name")?;
        to_js(
            &self
                .inner
                .rename_symbol(offset, name.as_valid_str()?)
                .map_err(Failure::from)?,
        )
    }

    pub fn symbols(&self) -> JsResult {
        to_js(&self.inner.get_symbols())
    }
}
