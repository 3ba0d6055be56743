//! An environment is rejected with a valid span, or it round-trips with the same digest.

#![cfg_attr(not(test), no_main)]

use nexa_core::open::environment::{Environment, find_check_name_spans};

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    for (_, span) in find_check_name_spans(text) {
        assert!(text.get(span.range()).is_some(), "{span:?}");
    }
    match Environment::parse(text) {
        Ok(environment) => {
            let serialized = serde_json::to_string(&environment).unwrap();
            assert_eq!(
                Environment::parse(&serialized).unwrap().compute_digest(),
                environment.compute_digest()
            );
        }
        Err(error) => {
            assert!(
                text.get(error.to_diagnostic().span.range()).is_some(),
                "{error}"
            );
            assert!(Environment::parse_discovered(text).is_err());
        }
    }
}
