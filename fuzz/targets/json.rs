//! Nexa's JSON parser agrees with serde_json, and canonicalization is idempotent.

#![cfg_attr(not(test), no_main)]

use nexa_core::json::{self, Json};
use serde_json::Value;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    let result = Json::parse(text);
    // serde_json also rejects large numbers and deep nesting, which Nexa accepts.
    if serde_json::from_str::<Value>(text).is_ok() {
        assert!(result.is_ok(), "{result:?}");
    }
    match result {
        Ok(value) => {
            serde_json::from_str::<serde::de::IgnoredAny>(text).unwrap();
            let canonical = value.to_canonical();
            assert_eq!(Json::parse(&canonical).unwrap().to_canonical(), canonical);
            // serde_json preserves key order, so this tests that canonicalization sorts the keys.
            if let Ok(serde_value) = serde_json::from_str::<Value>(text) {
                let reparsed = Json::parse(&json::to_canonical(&serde_value)).unwrap();
                assert_eq!(reparsed.to_canonical(), json::to_canonical(&serde_value));
            }
            value.format_excerpt(text.len() / 2);
        }
        Err(error) => assert!(text.is_char_boundary(error.offset), "{error:?}"),
    }
}
