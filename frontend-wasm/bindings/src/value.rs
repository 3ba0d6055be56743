//! Exact JSON values as JavaScript ones.

use js_sys::{Array, BigInt, Number, Object};
use nexa_core::error::Failure;
use nexa_core::json::Json;
use wasm_bindgen::JsValue;

use crate::result::invalid_argument;

pub fn parse_json(text: &str) -> Result<JsValue, Failure> {
    let value = Json::parse(text)
        .map_err(|error| invalid_argument(format!("the value is not JSON: {error}")))?;
    Ok(convert_to_js(&value))
}

fn convert_to_js(value: &Json) -> JsValue {
    match value {
        Json::Null => JsValue::NULL,
        Json::Bool(value) => (*value).into(),
        Json::Float(value) => value.get().into(),
        Json::String(text) => text.into(),
        Json::Int(integer) => match integer.to_i64().map(|small| small as f64) {
            Some(number) if number.abs() <= Number::MAX_SAFE_INTEGER => number.into(),
            _ => BigInt::new(&integer.digits().into()).map_or(JsValue::NULL, Into::into),
        },
        Json::Array(items) => items.iter().map(convert_to_js).collect::<Array>().into(),
        // Assigning the members one by one would let a `__proto__` key set the prototype.
        Json::Object(members) => {
            let entry =
                |(key, member): (&String, _)| Array::of2(&key.into(), &convert_to_js(member));
            let entries: Array = members.iter().map(entry).collect();
            Object::from_entries(&entries).map_or(JsValue::NULL, Into::into)
        }
    }
}
