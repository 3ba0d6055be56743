//! A case file is rejected with its position, or has no more cases than lines.

#![cfg_attr(not(test), no_main)]

use std::path::Path;
use std::sync::LazyLock;

use nexa_core::open::case_files::count_case_entries;
use nexa_core::open::{CheckOptions, CheckedProgram, check_source};

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

const SOURCE: &str = r#"language "3.0" program P {
    goal f(a: Decimal, b: Date? = null, c: DateTime? = null, d: {Int: (Bytes, Bool)} = {}, e: Float = 0) -> Int {
        intent "One."
        ensure checks.f
    }
}"#;

static PROGRAM: LazyLock<CheckedProgram> = LazyLock::new(|| {
    let checked = check_source(SOURCE, &CheckOptions::default());
    checked.program.unwrap()
});

pub fn check_input(text: &str) {
    let (goal, types) = (&PROGRAM.goals[0], PROGRAM.types());
    for (path, position_prefix) in [("f.csv", "row "), ("f.jsonl", "line ")] {
        match count_case_entries(Path::new(path), text, goal, types) {
            Ok(entry_count) => assert!(entry_count <= text.split(['\n', '\r']).count()),
            Err(error) => assert!(error.to_string().starts_with(position_prefix), "{error}"),
        }
    }
}
