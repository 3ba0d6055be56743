//! Stripping the types of valid code keeps its offsets, and leaves valid code without types.

#![cfg_attr(not(test), no_main)]

use nexa_core::open::{CheckOptions, check_source};
use nexa_engine::{extract_code, strip_supported_code};

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

const PROGRAM: &str = r#"language "3.0" program P { target typescript
    goal f(x: Int, day: Date = "2027-01-01") -> Int { intent "One." example {"x": 1} -> 1 }
}"#;

pub fn check_input(text: &str) {
    let checked = check_source(PROGRAM, &CheckOptions::default());
    let program = checked.program.unwrap();
    extract_code(text, &program.goals[0], program.types());
    if let Some(stripped) = strip_supported_code(text) {
        assert_eq!(stripped.len(), text.len());
        assert_eq!(strip_supported_code(&stripped), Some(stripped));
    }
}
