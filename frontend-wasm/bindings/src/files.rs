//! The files that an agent program can include.

use std::collections::HashMap;

use js_sys::{Array, Object};
use nexa_core::agent::{MemorySources, Sources};
use nexa_core::error::Failure;
use wasm_bindgen::prelude::*;

use crate::result::invalid_argument;
use crate::text::Text;

pub fn create_sources(files: JsValue) -> Result<Box<dyn Sources>, Failure> {
    if files.is_null_or_undefined() {
        return Ok(Box::new(MemorySources::default()));
    }
    if !files.is_object() {
        return Err(invalid_argument("`files` must be an object".to_owned()));
    }
    let provider: Provider = files.unchecked_into();
    if provider.read_method().is_function() {
        return Ok(Box::new(provider));
    }
    Ok(Box::new(FileTable::new(provider.unchecked_ref())?))
}

/// Texts by path. Each stays in JavaScript until it is included.
struct FileTable {
    /// Resolves paths. Its text for a file is that file's key in `texts`.
    keys: MemorySources,
    texts: HashMap<String, JsValue>,
}

impl FileTable {
    fn new(files: &Object) -> Result<Self, Failure> {
        let texts: HashMap<_, _> = Object::entries(files)
            .into_iter()
            .map(JsCast::unchecked_into::<Array>)
            .map(|entry| (entry.get(0).as_string().unwrap_or_default(), entry.get(1)))
            .collect();
        if !texts.values().all(JsValue::is_string) {
            return Err(invalid_argument(
                "the text of a file must be a string".to_owned(),
            ));
        }
        let keys = texts.keys().map(|key| (key.clone(), key.clone())).collect();
        Ok(Self { keys, texts })
    }
}

impl Sources for FileTable {
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String> {
        self.keys.locate_file(importer, name)
    }

    fn read_file(&self, path: &str) -> Result<String, String> {
        let key = self.keys.read_file(path)?;
        convert_file_text(self.texts.get(&key).unwrap_or(&JsValue::UNDEFINED))
    }
}

#[wasm_bindgen]
extern "C" {
    /// The npm package's `SourceProvider`.
    type Provider;

    #[wasm_bindgen(method, getter = read)]
    fn read_method(this: &Provider) -> JsValue;

    #[wasm_bindgen(method, catch, js_name = locate)]
    fn call_locate(this: &Provider, name: &str, importer: Option<&str>)
    -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, catch, js_name = read)]
    fn call_read(this: &Provider, path: &str) -> Result<JsValue, JsValue>;
}

impl Sources for Provider {
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String> {
        self.call_locate(name, importer).ok()?.as_string()
    }

    fn read_file(&self, path: &str) -> Result<String, String> {
        let text = self.call_read(path).map_err(|thrown| {
            let error = thrown.dyn_into::<js_sys::Error>().ok();
            let message = error.and_then(|error| error.message().as_string());
            message.unwrap_or_else(|| "it cannot be read".to_owned())
        })?;
        convert_file_text(&text)
    }
}

fn convert_file_text(value: &JsValue) -> Result<String, String> {
    let text = Text::new(value, "file").and_then(|text| text.as_valid_str().map(str::to_owned));
    text.map_err(|failure| failure.message)
}
