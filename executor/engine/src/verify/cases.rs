//! Converts a goal's examples and a check's frozen cases to the cases that a candidate runs.

use std::collections::{BTreeSet, HashSet};

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::limits::Limits;
use nexa_core::open::environment::Check;
use nexa_core::open::lock::VerificationLevel;
use nexa_core::open::program::{Expected, Goal};
use nexa_core::open::types::Type;

use crate::environment::LoadedEnvironment;
use crate::error::EngineError;
use crate::task::Task;
use crate::verify::comparison::matches_expected;
use crate::verify::execution::{CallInputs, CallOutcome};

/// The goal's examples, or the cases of one check.
pub struct CaseGroup {
    pub name: String,
    pub cases: Vec<Case>,
    pub limits: Limits,
}

pub struct Case {
    pub inputs: Json,
    /// Whether the call gets the goal's `dependencies` in addition to `inputs`. Cases share that
    /// value, since it can be large.
    pub adds_dependencies: bool,
    pub expected: Expected,
    pub tolerance: Option<f64>,
}

impl Case {
    pub(crate) fn matches_outcome(&self, task: &Task, outcome: &CallOutcome) -> bool {
        matches_expected(
            outcome,
            &self.expected,
            task.types,
            &task.goal.return_type,
            self.tolerance,
        )
    }

    pub(crate) fn encode_inputs(&self) -> CallInputs {
        CallInputs {
            json: self.inputs.to_canonical(),
            adds_dependencies: self.adds_dependencies,
        }
    }
}

/// Returns the digest that identifies `inputs`. For a function it survives a rename.
pub fn compute_input_digest(goal: &Goal, inputs: &Json) -> Digest {
    if !goal.is_function() {
        return Digest::from_value(inputs);
    }
    let arguments: Vec<_> = goal
        .list_arguments()
        .map(|parameter| inputs.get(&parameter.name))
        .collect();
    Digest::from_value(&arguments)
}

/// Returns the examples, then each output check.
pub fn collect_case_groups(
    task: &Task,
    environment: &LoadedEnvironment,
) -> Result<Vec<CaseGroup>, Failure> {
    let limits = environment.environment().limits;
    let mut groups = vec![CaseGroup {
        name: "examples".to_owned(),
        cases: collect_example_cases(task),
        limits,
    }];
    for check in task
        .goal
        .checks
        .iter()
        .filter_map(|name| environment.find_check(name))
    {
        groups.push(CaseGroup {
            name: check.name.clone(),
            cases: collect_check_cases(task, check)?,
            limits: limits.with(&check.limits),
        });
    }
    groups.retain(|group| !group.cases.is_empty());
    Ok(groups)
}

/// Returns the examples, then the cases of each output check.
pub fn collect_all_cases(
    task: &Task,
    environment: &LoadedEnvironment,
) -> Result<Vec<Case>, Failure> {
    let groups = collect_case_groups(task, environment)?;
    Ok(groups.into_iter().flat_map(|group| group.cases).collect())
}

/// Returns the out-of-domain inputs of the goal's checks, with their defaults.
pub fn collect_out_of_domain_inputs(task: &Task, environment: &LoadedEnvironment) -> Vec<Json> {
    let checks = task
        .goal
        .checks
        .iter()
        .filter_map(|name| environment.find_check(name));
    let mut inputs: Vec<Json> = checks
        .flat_map(|check| check.out_of_domain.clone())
        .collect();
    for input in &mut inputs {
        task.types.complete_inputs(input, &task.goal.parameters);
    }
    inputs
}

/// Returns the verification level of accepted code, and how many of its frozen cases have inputs
/// with a digest in `disclosed`.
pub fn assess_cases(
    task: &Task,
    environment: &LoadedEnvironment,
    disclosed: &BTreeSet<Digest>,
) -> (VerificationLevel, usize) {
    let goal = task.goal;
    let checks = || {
        goal.checks
            .iter()
            .filter_map(|name| environment.find_check(name))
    };
    let digests = || {
        let cases = checks()
            .flat_map(|check| iter_check_cases(task, check))
            .flatten();
        cases.map(|case| compute_input_digest(goal, &case.inputs))
    };
    let examples = collect_example_cases(task);
    let examples: HashSet<Digest> = examples
        .iter()
        .map(|case| compute_input_digest(goal, &case.inputs))
        .collect();
    let has_hidden_case = checks().any(Check::is_repository)
        || digests().any(|digest| !examples.contains(&digest) && !disclosed.contains(&digest));
    let disclosed_count = if disclosed.is_empty() {
        0
    } else {
        digests()
            .filter(|digest| disclosed.contains(digest))
            .count()
    };
    (
        VerificationLevel::from_goal(goal, has_hidden_case),
        disclosed_count,
    )
}

pub fn collect_example_cases(task: &Task) -> Vec<Case> {
    let examples = task.goal.examples.iter().cloned();
    examples
        .map(|mut example| {
            task.types
                .complete_inputs(&mut example.input, &task.goal.parameters);
            Case {
                adds_dependencies: task.upstream.adds_dependencies(task.goal, &example.input),
                inputs: example.input,
                expected: example.expected,
                tolerance: None,
            }
        })
        .collect()
}

/// Returns the cases of `check`. A case that does not match the goal's signature is an error in the
/// environment, not a failure of the candidate.
pub fn collect_check_cases(task: &Task, check: &Check) -> Result<Vec<Case>, Failure> {
    iter_check_cases(task, check).collect()
}

fn iter_check_cases(task: &Task, check: &Check) -> impl Iterator<Item = Result<Case, Failure>> {
    let (goal, types) = (task.goal, task.types);
    check
        .iter_output_cases()
        .zip(1..)
        .map(move |(case, number)| {
            let mut case = case?;
            types.complete_inputs(&mut case.input, &goal.parameters);
            let type_error = |mismatch| EngineError::CaseType {
                check: check.name.clone(),
                number,
                mismatch,
            };
            if goal.is_function() {
                types
                    .check_inputs(&case.input, goal.list_arguments())
                    .map_err(type_error)?;
            }
            // With `expected_json`, a goal that is not a function may expect a value of any type.
            let is_typed = case.gets_dependencies
                || goal.is_function()
                || matches!(
                    goal.return_type,
                    Type::Named(_) | Type::List(_) | Type::Optional(_)
                );
            if let (Expected::Returns(value), true) = (&case.expected, is_typed) {
                types
                    .validate_value("expected", value, &goal.return_type)
                    .map_err(type_error)?;
            }
            Ok(Case {
                adds_dependencies: case.gets_dependencies
                    && task.upstream.adds_dependencies(goal, &case.input),
                inputs: case.input,
                expected: case.expected,
                tolerance: check.tolerance,
            })
        })
}
