//! Formatting preserves the program's digest, and is idempotent.

#![cfg_attr(not(test), no_main)]

use nexa_core::compile::{AnyPlan, Options, compile_program};
use nexa_core::digest::Digest;
use nexa_core::format::format_source;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    if let Ok(formatted) = format_source(text) {
        assert_eq!(
            compute_program_digest(&formatted),
            compute_program_digest(text),
            "{formatted}"
        );
        assert_eq!(format_source(&formatted).unwrap(), formatted);
    }
}

fn compute_program_digest(text: &str) -> Option<Digest> {
    Some(match compile_program(text, &Options::default()).plan? {
        AnyPlan::Open(plan) => plan.program.compute_digest(),
        AnyPlan::Agent(plan) => plan.validate_plan().unwrap().compute_digest(),
    })
}
