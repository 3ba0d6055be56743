//! Builds the feedback on a failed candidate. It never contains a frozen expected value.

use std::collections::BTreeSet;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::CodeError;
use nexa_core::open::program::ImplementationKind;
use nexa_core::open::python::check_candidate;
use nexa_fs::{truncate_end, truncate_start};

use crate::evidence::record::CaseReport;
use crate::evidence::store::StoredEvidence;
use crate::target::entry_point::EntryPointStyle;
use crate::task::Task;
use crate::verify::cases::{
    assess_cases, collect_all_cases, collect_check_cases, compute_input_digest,
};
use crate::verify::plan::{RequirementKind, VerificationPlan};
use crate::verify::report::format_reported_inputs;
use crate::verify::verifier::Verification;

/// The maximum number of failed cases described for one requirement.
const MAX_SHOWN_CASES: usize = 3;
/// The maximum length of a frozen case's values. Examples are not truncated.
const MAX_VALUE_CHARS: usize = 400;
const MAX_LOG_CHARS: usize = 1500;

/// Tracks the frozen cases whose inputs were disclosed to the model for this goal.
pub struct FeedbackBuilder {
    /// How many more inputs this search may disclose.
    remaining_disclosures: usize,
    /// How many new inputs the feedback on one candidate may disclose.
    disclosures_per_feedback: usize,
    /// The digests of the disclosed inputs, including those from before this search.
    pub disclosed: BTreeSet<Digest>,
    /// Whether no budget limits the number of attempts. The exception names and lines of hidden
    /// cases, in which code can encode its input, then accompany only a new disclosure.
    has_unlimited_attempts: bool,
}

impl FeedbackBuilder {
    /// Allows the inputs of a third of the goal's frozen cases to be disclosed. With fewer than
    /// three cases it allows all of them, one at a time.
    pub fn new(plan: &VerificationPlan) -> Self {
        let case_counts = plan.list_requirements().map(|(kind, _)| match kind {
            RequirementKind::Check(check) if !check.is_repository() => check.cases.len(),
            _ => 0,
        });
        let case_count: usize = case_counts.sum();
        Self {
            remaining_disclosures: if case_count < 3 {
                case_count
            } else {
                case_count / 3
            },
            disclosures_per_feedback: (case_count / 3).max(1),
            disclosed: BTreeSet::new(),
            has_unlimited_attempts: false,
        }
    }

    /// Returns a builder for an agent, whose limit is reduced by the frozen inputs in `disclosed`.
    pub fn from_disclosed(plan: &VerificationPlan, disclosed: BTreeSet<Digest>) -> Self {
        let (_, disclosed_count) =
            assess_cases(plan.task, plan.session.loaded_environment(), &disclosed);
        let builder = Self::new(plan);
        Self {
            remaining_disclosures: builder
                .remaining_disclosures
                .saturating_sub(disclosed_count),
            disclosed,
            has_unlimited_attempts: true,
            ..builder
        }
    }

    pub fn build_feedback(
        &mut self,
        plan: &VerificationPlan,
        verification: &Verification,
    ) -> Result<String, Failure> {
        let task = plan.task;
        let mut allowance = self
            .disclosures_per_feedback
            .min(self.remaining_disclosures);
        let code = &verification.candidate.implementation.body;
        let inconsistency = verification.inconsistency.iter();
        let mut lines: Vec<String> = inconsistency
            .map(|evidence| format!("The tests pass separately, but {}.", evidence.record.detail))
            .collect();
        for ((kind, _), evidence) in plan.list_requirements().zip(&verification.evidence) {
            if evidence.record.passed {
                continue;
            }
            let detail = &evidence.record.detail;
            let cases = evidence.cases.iter().enumerate();
            let failed = cases.filter(|(_, case)| !case.passed);
            match kind {
                RequirementKind::Type => {
                    lines.push(format_type_error(plan.task, verification, detail))
                }
                RequirementKind::Examples => lines.extend(failed.map(|(_, case)| {
                    let outcome = format_outcome(task, code, case, usize::MAX);
                    let expected = format_reported_value(task, &case.expected, usize::MAX);
                    format!("{outcome}, but the example expects: {expected}")
                })),
                RequirementKind::Check(check) if check.is_repository() => {
                    lines.extend(failed.take(MAX_SHOWN_CASES).map(|(_, case)| {
                        let (log, detail) = (
                            truncate_start(case.log.trim_end(), MAX_LOG_CHARS),
                            &case.detail,
                        );
                        format!(
                            "`{}` failed ({}):\n{log}\n{detail}",
                            case.input, case.observed
                        )
                    }));
                }
                RequirementKind::Check(check) => {
                    let (summary_index, previous_allowance) = (lines.len(), allowance);
                    let failed_count = failed.clone().count();
                    let cases = collect_check_cases(task, check)?;
                    let disclosed = failed.filter(|(index, _)| {
                        let case = cases.get(*index);
                        case.is_some_and(|case| {
                            self.try_disclose_input(task, &case.inputs, &mut allowance)
                        })
                    });
                    lines.extend(disclosed.take(MAX_SHOWN_CASES).map(|(_, case)| {
                        format!(
                            "{}, which is wrong.",
                            format_outcome(task, code, case, MAX_VALUE_CHARS)
                        )
                    }));
                    let summary = if self.has_unlimited_attempts && allowance == previous_allowance
                    {
                        &format!("{failed_count} of {} cases failed", cases.len())
                    } else {
                        detail
                    };
                    lines.insert(summary_index, format!("Hidden tests: {summary}."));
                }
                RequirementKind::Property(index) => {
                    lines.push(self.describe_violation(
                        plan,
                        index,
                        code,
                        evidence,
                        &mut allowance,
                    )?);
                }
                RequirementKind::Consistency => {}
                RequirementKind::Review(rule) => {
                    lines.push(format!("It breaks the rule \"{rule}\": {detail}"));
                }
            }
        }
        Ok(format!("- {}", lines.join("\n- ")))
    }

    /// Describes the counterexample of a property. One that is a frozen input is a disclosure.
    fn describe_violation(
        &mut self,
        plan: &VerificationPlan,
        index: usize,
        code: &str,
        evidence: &StoredEvidence,
        allowance: &mut usize,
    ) -> Result<String, Failure> {
        let task = plan.task;
        let (Some(property), Some(case)) =
            (task.goal.properties.get(index), evidence.cases.first())
        else {
            return Ok(format!("A property fails: {}.", evidence.record.detail));
        };
        let summary = format!("`{}` must be true, but", property.expression);
        if !property.variables.is_empty() {
            let cause = case.fault.as_ref().map_or_else(
                || "it is false".to_owned(),
                |fault| {
                    format!(
                        "it fails with {fault} ({})",
                        truncate_end(&case.detail, MAX_VALUE_CHARS)
                    )
                },
            );
            return Ok(format!(
                "{summary} for {} {cause}.",
                truncate_end(&case.input, MAX_VALUE_CHARS)
            ));
        }
        let cases = collect_all_cases(task, plan.session.loaded_environment())?;
        let position = cases
            .iter()
            .position(|known| format_reported_inputs(&known.inputs) == case.input);
        let frozen = position
            .filter(|position| *position >= task.goal.examples.len())
            .and_then(|position| cases.get(position));
        if frozen.is_some_and(|frozen| !self.try_disclose_input(task, &frozen.inputs, allowance)) {
            return Ok(format!(
                "{summary} it fails for the input of a hidden test."
            ));
        }
        Ok(format!(
            "{summary} {}.",
            format_outcome(task, code, case, MAX_VALUE_CHARS)
        ))
    }

    /// Returns whether `inputs` may be shown, and deducts a new disclosure from `allowance`.
    fn try_disclose_input(&mut self, task: &Task, inputs: &Json, allowance: &mut usize) -> bool {
        let digest = compute_input_digest(task.goal, inputs);
        let is_empty = inputs.as_object().is_some_and(|members| members.is_empty());
        if is_empty || self.disclosed.contains(&digest) {
            return true;
        }
        if *allowance == 0 {
            return false;
        }
        *allowance -= 1;
        self.remaining_disclosures -= 1;
        self.disclosed.insert(digest)
    }
}

/// Explains why a candidate returned no value of the goal's type.
fn format_type_error(task: &Task, verification: &Verification, detail: &str) -> String {
    let (style, code) = (
        EntryPointStyle::for_task(task),
        &verification.candidate.implementation,
    );
    let lacks_entry_point = match code.kind {
        ImplementationKind::Python => matches!(
            check_candidate(&code.body, task.goal),
            Err(CodeError::NoEntryPoint { .. })
        ),
        ImplementationKind::TypeScript | ImplementationKind::Value => false,
    };
    if lacks_entry_point {
        format!("It lacks `{}` at the top level.", style.format_header())
    } else if task.goal.is_function() || task.workspace.is_some() {
        detail.to_owned()
    } else {
        let call = style.format_call(&task.inputs, MAX_VALUE_CHARS);
        format!("{call} must give a value, but: {detail}")
    }
}

/// Describes the outcome of one call. It never reads `case.expected`.
fn format_outcome(task: &Task, code: &str, case: &CaseReport, max_chars: usize) -> String {
    let call = match Json::parse(&case.input) {
        Ok(inputs) => EntryPointStyle::for_task(task).format_call(&inputs, max_chars),
        Err(_) => format!("For the inputs {} it", truncate_end(&case.input, max_chars)),
    };
    let observed = format_reported_value(task, &case.observed, max_chars);
    let verb = if observed.starts_with("raises ") {
        ""
    } else {
        "gives "
    };
    let location = case.line.map(|line| {
        let source_line = code
            .lines()
            .nth((line as usize).saturating_sub(1))
            .unwrap_or_default();
        format!(
            " on line {line}, `{}`",
            truncate_end(source_line.trim(), MAX_VALUE_CHARS)
        )
    });
    let cause =
        (!case.detail.is_empty()).then(|| format!(" ({})", truncate_end(&case.detail, max_chars)));
    let (location, cause) = (location.unwrap_or_default(), cause.unwrap_or_default());
    format!("{call} {verb}{observed}{location}{cause}")
}

/// Formats `reported`, which is JSON unless it was truncated or is not a value.
fn format_reported_value(task: &Task, reported: &str, max_chars: usize) -> String {
    Json::parse(reported).map_or_else(
        |_| truncate_end(reported, max_chars).into_owned(),
        |value| {
            EntryPointStyle::for_task(task).format_value(&value, &task.goal.return_type, max_chars)
        },
    )
}
