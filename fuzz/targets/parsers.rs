//! In both languages, any text compiles to a valid plan or to diagnostics with valid ranges. A BOM
//! and CRLF line endings do not change the result.

#![cfg_attr(not(test), no_main)]

use nexa_core::agent::{HarnessMode, MemorySources, compile_source};
use nexa_core::compile::{AnyPlan, Compilation, Options, compile_program};
use nexa_core::digest::Digest;
use nexa_core::open::{CheckedProgram, Plan};
use nexa_core::source::BOM;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    let compiled = compile_program(text, &Options::default());
    let length = text.encode_utf16().count() as u32;
    let diagnostics = compiled.diagnostics.iter();
    for diagnostic in
        diagnostics.filter(|diagnostic| *diagnostic.span.path == *Options::default().path)
    {
        let edits = diagnostic.fixes.iter().flat_map(|fix| &fix.edits);
        for range in edits.map(|edit| edit.range).chain([diagnostic.range]) {
            assert!(
                range.start <= range.end && range.end <= length,
                "{diagnostic:?}"
            );
        }
    }
    match &compiled.plan {
        Some(AnyPlan::Open(plan)) => {
            let deserialized: Plan =
                serde_json::from_str(&serde_json::to_string(plan).unwrap()).unwrap();
            assert_eq!(
                CheckedProgram::try_from(deserialized).unwrap().to_plan(),
                *plan
            );
        }
        Some(AnyPlan::Agent(_)) => {
            compile_source(text, None, &MemorySources::default(), HarnessMode::Off).unwrap();
        }
        None => assert!(!compiled.diagnostics.is_empty()),
    }
    if !text.contains([BOM, '\r']) {
        let crlf_text = format!("{BOM}{}", text.replace('\n', "\r\n"));
        let crlf_compiled = compile_program(&crlf_text, &Options::default());
        assert_eq!(
            summarize_compilation(&crlf_compiled),
            summarize_compilation(&compiled)
        );
    }
}

/// Returns the program's digest, and the code, line and column of each diagnostic.
fn summarize_compilation(compiled: &Compilation) -> (Option<Digest>, Vec<(&str, u32, u32)>) {
    let digest = compiled.plan.as_ref().map(|plan| match plan {
        AnyPlan::Open(plan) => plan.program.compute_digest(),
        AnyPlan::Agent(plan) => plan.validate_plan().unwrap().compute_digest(),
    });
    let diagnostics = compiled.diagnostics.iter();
    let locations = diagnostics.map(|diagnostic| {
        (
            diagnostic.code.as_str(),
            diagnostic.span.line,
            diagnostic.span.column,
        )
    });
    (digest, locations.collect())
}
