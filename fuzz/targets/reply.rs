//! Normalising a model's reply never panics, and never breaks code that parses.

#![cfg_attr(not(test), no_main)]

use nexa_core::open::python::parse_code;
use nexa_core::open::{CheckOptions, check_source};

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

const PROGRAM: &str = r#"language "3.0" program P {
    goal f(x: Int, day: Date = "2027-01-01") -> Int { intent "One." example {"x": 1} -> 1 }
}"#;

pub fn check_input(text: &str) {
    let program = check_source(PROGRAM, &CheckOptions::default())
        .program
        .unwrap();
    let extract =
        |reply: &str| nexa_engine::extract_code(reply, &program.goals[0], program.types());
    extract(text);
    extract(&format!(
        r#"{{"implementation": {{"kind": "python", "body": {text}"#
    ));
    let body = nexa_core::json::Quoted(text);
    let code = extract(&format!(
        r#"{{"implementation": {{"kind": "python", "body": {body}}}}}"#
    ));
    if let Some(code) = code.filter(|_| parse_code(text).is_ok() && !text.contains(['\u{8}', '\r']))
    {
        parse_code(&code).unwrap();
    }
}
