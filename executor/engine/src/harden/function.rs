//! The function under examination, with its known inputs and a generator of further ones.

use std::collections::HashSet;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::{DEPENDENCIES, Implementation};
use nexa_core::open::types::Parameter;

use crate::exploration::explorer::{CallLimits, ExploredCall, Explorer};
use crate::exploration::generator::InputGenerator;
use crate::exploration::inference::infer_parameters;
use crate::session::Session;
use crate::synthesis::submission::CodeSource;
use crate::target::list_literals;
use crate::task::Task;
use crate::verify::cases::{
    Case, collect_all_cases, collect_example_cases, collect_out_of_domain_inputs,
};
use crate::verify::execution::CallOutcome;

/// Exploration runs an evenly spaced sample of more cases than this.
const MAX_SAMPLED_CASES: usize = 2000;
/// The limits on the CPU time of a call that are tried, until the code passes its cases in one.
const CALL_SECONDS: [f64; 3] = [0.004, 0.05, 1.0];
/// Floats that differ by less than this are the same outcome.
const FLOAT_TOLERANCE: f64 = 1e-9;

pub struct FunctionUnderTest<'a> {
    pub session: &'a Session,
    pub task: &'a Task<'a>,
    pub implementation: &'a Implementation,
    pub cases: Vec<Case>,
    /// The inputs of the sampled cases.
    pub known_inputs: Vec<Json>,
    pub out_of_domain: Vec<Json>,
    /// The inputs of all cases, and those that are out of domain.
    pub answered: HashSet<Json>,
    /// The parameters, with inferred types in place of `Json`.
    pub parameters: Vec<Parameter>,
}

impl<'a> FunctionUnderTest<'a> {
    pub fn new(
        session: &'a Session,
        task: &'a Task<'a>,
        implementation: &'a Implementation,
    ) -> Result<Self, Failure> {
        let environment = session.loaded_environment();
        let mut cases = collect_all_cases(task, environment)?;
        let out_of_domain = collect_out_of_domain_inputs(task, environment);
        let answered = cases
            .iter()
            .map(|case| &case.inputs)
            .chain(&out_of_domain)
            .cloned()
            .collect();
        // A case with its own dependency values is no input of the function as it is exported.
        cases.retain(|case| case.inputs.get(DEPENDENCIES).is_none());
        let step = cases.len().div_ceil(MAX_SAMPLED_CASES).max(1);
        let cases: Vec<Case> = cases.into_iter().step_by(step).collect();
        let known_inputs: Vec<Json> = cases.iter().map(|case| case.inputs.clone()).collect();
        let declared: Vec<Parameter> = task.goal.list_arguments().cloned().collect();
        Ok(Self {
            parameters: infer_parameters(&declared, &known_inputs),
            session,
            task,
            implementation,
            cases,
            known_inputs,
            out_of_domain,
            answered,
        })
    }

    /// Returns a generator that also uses the literals of the code, and of each of `other_code`.
    pub fn create_generator<'c>(
        &'c self,
        explorer: &Explorer,
        other_code: impl IntoIterator<Item = &'c Implementation>,
    ) -> InputGenerator<'c> {
        let mut constants = explorer.collect_contract_constants();
        let other_code = other_code.into_iter().map(|other| other.body.as_str());
        for code in [self.implementation.body.as_str()]
            .into_iter()
            .chain(other_code)
        {
            constants.add_scalars(&list_literals(self.task.types.target, code).into());
        }
        let seed = Digest::from_value(&self.task.goal.format_signature());
        let mut generator = InputGenerator::new(seed, self.task.types, &self.parameters, constants);
        match self.session.code_source() {
            CodeSource::Model => self
                .known_inputs
                .iter()
                .for_each(|input| generator.add_known_input(input)),
            // An agent reads the questions, and a variation of a frozen case would reveal that case.
            CodeSource::StoredOnly | CodeSource::Agent(_) => collect_example_cases(self.task)
                .iter()
                .for_each(|example| generator.add_known_input(&example.inputs)),
        }
        self.out_of_domain
            .iter()
            .for_each(|input| generator.exclude_input(input));
        generator
    }

    /// Returns the shortest time limit in which the code completes every case, and those calls.
    pub async fn calibrate_limits(
        &self,
        explorer: &mut Explorer<'_>,
    ) -> Result<(CallLimits, Vec<ExploredCall>), Failure> {
        let mut calibration = (CallLimits::for_exploration(0.0, 1), Vec::new());
        for seconds in CALL_SECONDS {
            let limits = CallLimits {
                allows_large_results: true,
                ..CallLimits::for_exploration(seconds, 1)
            };
            let calls = explorer.call_candidate(&self.known_inputs, limits).await?;
            let is_complete = calls.iter().all(|call| {
                call.outcome
                    .as_ref()
                    .is_some_and(|outcome| !outcome.exceeds_limit())
            });
            calibration = (limits, calls);
            if is_complete {
                break;
            }
        }
        Ok(calibration)
    }

    pub fn are_outcomes_equal(&self, one: &CallOutcome, other: &CallOutcome) -> bool {
        match (one, other) {
            (CallOutcome::Returned(one), CallOutcome::Returned(other)) => {
                self.task.types.are_values_equal(
                    one,
                    other,
                    &self.task.goal.return_type,
                    Some(FLOAT_TOLERANCE),
                )
            }
            (CallOutcome::Mistyped(one, _), CallOutcome::Mistyped(other, _)) => one == other,
            (CallOutcome::Raised(one), CallOutcome::Raised(other)) => one.class == other.class,
            (CallOutcome::Failed(_), CallOutcome::Failed(_)) => true,
            _ => false,
        }
    }
}
