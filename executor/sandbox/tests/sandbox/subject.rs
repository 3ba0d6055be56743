//! A launcher and a target, and the helpers with which one test runs on both targets.

use nexa_core::open::Target;
use nexa_sandbox::{Candidate, Function, LoadedSandbox, SandboxConfig, SandboxPool, Signature};
use serde_json::{Value, json};

use crate::summarize_outcome;

#[derive(Clone)]
pub struct Subject {
    pub config: SandboxConfig,
    pub target: Target,
}

impl Subject {
    /// Returns the value for this subject's target.
    pub fn select_variant<T>(&self, python: T, typescript: T) -> T {
        match self.target {
            Target::Python => python,
            Target::TypeScript => typescript,
        }
    }

    /// Returns the number of processes in a sandbox that runs a case.
    pub fn get_process_count(&self) -> usize {
        self.select_variant(3, 4)
    }

    pub fn create_pool(&self) -> SandboxPool {
        SandboxPool::new(self.config.clone()).with_target(self.target)
    }

    pub async fn load_candidate(&self, candidate: &Candidate) -> LoadedSandbox {
        let sandbox = self.create_pool().start_sandbox().await.unwrap();
        sandbox.load_candidate(candidate)
    }

    /// Loads `source`, which defines `solve` with one JSON parameter.
    pub async fn load_source(&self, source: &str) -> LoadedSandbox {
        self.load_candidate(&create_candidate(source)).await
    }

    /// Runs each pair of argument and expected outcome in `cases`, in order, in one sandbox.
    pub async fn assert_outcomes(&self, source: &str, cases: &[(&str, &str)]) {
        assert_call_outcomes(&mut self.load_source(source).await, cases).await;
    }

    /// Returns a candidate whose argument is an expression, which it evaluates.
    pub fn create_evaluator(&self) -> Candidate {
        create_candidate(self.select_variant(
            "import os, sys, time\ndef solve(x): return eval(x)",
            "function solve(x) { return eval(x) }",
        ))
    }
}

/// Returns a function whose parameter `x` and whose result have the type `Json`.
pub fn create_function(name: &str, source: &str, calls: &[&str]) -> Function {
    Function {
        source: source.into(),
        is_native: true,
        signature: Signature {
            name: name.into(),
            parameters: vec![("x".into(), json!("Json"))],
            result: json!("Json"),
            ..Signature::default()
        },
        calls: calls.iter().map(ToString::to_string).collect(),
        ..Function::default()
    }
}

pub fn create_candidate(source: &str) -> Candidate {
    Candidate {
        main: create_function("solve", source, &[]),
        ..Candidate::default()
    }
}

/// Sets the types of the parameter and of the result of `candidate`.
pub fn with_types(mut candidate: Candidate, parameter: Value, result: Value) -> Candidate {
    candidate.main.signature.parameters = vec![("x".into(), parameter)];
    candidate.main.signature.result = result;
    candidate
}

/// Returns the input of a call with the JSON text `argument`.
pub fn format_input(argument: &str) -> String {
    format!(r#"{{"x":{argument}}}"#)
}

/// Returns the summary of the outcome for `argument`.
pub async fn run_call(loaded: &mut LoadedSandbox, argument: Value) -> String {
    let run = loaded.run_case(&format_input(&argument.to_string())).await;
    summarize_outcome(run.unwrap().outcome)
}

/// Like [`crate::assert_loaded_outcomes`], for arguments in place of inputs.
pub async fn assert_call_outcomes(loaded: &mut LoadedSandbox, cases: &[(&str, &str)]) {
    let inputs: Vec<String> = cases.iter().map(|case| format_input(case.0)).collect();
    let cases = inputs.iter().zip(cases);
    let cases: Vec<_> = cases.map(|(input, case)| (&**input, case.1)).collect();
    crate::assert_loaded_outcomes(loaded, &cases).await;
}
