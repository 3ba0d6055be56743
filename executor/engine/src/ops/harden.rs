//! Hardens the locked functions of a program, and assesses those that a build generated.

use futures_util::{StreamExt, TryStreamExt, stream};
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{Lock, LockedGoal, Staleness};
use nexa_core::open::program::{Goal, Stage};

use crate::build::dependencies::ResolvedGoals;
use crate::error::{EngineError, require_goal};
use crate::harden::alternatives::{Suggestions, consult_models};
use crate::harden::examination::{DEFAULT_MAX_QUESTIONS, SearchLimits, examine_function};
use crate::harden::function::FunctionUnderTest;
use crate::harden::report::{GoalAssessment, GoalHardening, HardenReport};
use crate::harden::strength_cache::save_strength;
use crate::ops::diff::LockComparison;
use crate::ops::test::NoReviewer;
use crate::result::{AUTHOR, BuildUsage, GoalResult, UnboundCandidate};
use crate::session::Session;
use crate::task::{Task, append_answers};
use crate::verify::plan::VerificationPlan;
use crate::verify::verifier::Verification;

/// The number of inputs on which a build compares new code with the code that it replaces.
const BUILD_COMPARISON_INPUT_COUNT: usize = 300;
const MAX_QUESTIONS: usize = 50;

#[derive(Clone, Default)]
pub struct HardenOptions {
    /// By default, every function that has code.
    pub goal: Option<String>,
    /// The maximum number of questions about each goal. By default, 5.
    pub max_questions: Option<usize>,
}

pub(crate) async fn harden_program(
    session: &Session,
    program: &CheckedProgram,
    lock: &Lock,
    options: &HardenOptions,
) -> Result<HardenReport, Failure> {
    lock.verify_digests()?;
    let search_limits = SearchLimits {
        max_questions: options
            .max_questions
            .unwrap_or(DEFAULT_MAX_QUESTIONS)
            .min(MAX_QUESTIONS),
        ..SearchLimits::FULL
    };
    let (resolved_goals, entries) = (
        &ResolvedGoals::from_lock(program, lock),
        &lock.index_goals_by_name(),
    );
    let goals = match &options.goal {
        Some(name) => vec![require_function(program, name)?],
        None => program
            .goals
            .iter()
            .filter(|goal| is_build_function(goal))
            .collect(),
    };
    let jobs = goals.into_iter().map(|goal| async move {
        let (mut usage, entry) = (BuildUsage::default(), entries.get(goal.name.as_str()));
        let hardening = async {
            let entry = entry
                .ok_or_else(|| Failure::from(Staleness::NotBuilt).with_hint("run `nexa build`"))?;
            harden_goal(
                session,
                program,
                resolved_goals,
                (goal, entry),
                search_limits,
                &mut usage,
            )
            .await
        };
        match session
            .run_with_timeout("hardening the goal", hardening)
            .await
        {
            Ok(hardening) => Ok((hardening, usage)),
            Err(failure) if failure.code == ErrorCode::Cancelled => Err(failure),
            Err(failure) => Ok((
                GoalHardening {
                    goal: goal.name.clone(),
                    failure: Some(failure),
                    ..GoalHardening::default()
                },
                usage,
            )),
        }
    });
    let results: Vec<_> = stream::iter(jobs.collect::<Vec<_>>())
        .buffered(session.get_job_count())
        .try_collect()
        .await?;
    let mut report = HardenReport::default();
    for (hardening, usage) in results {
        report.usage += usage;
        report.goals.push(hardening);
    }
    Ok(report)
}

fn is_build_function(goal: &Goal) -> bool {
    goal.stage == Stage::Build && goal.is_function()
}

/// Returns the goal `name`. Fails unless it is a build goal with arguments.
pub(crate) fn require_function<'a>(
    program: &'a CheckedProgram,
    name: &str,
) -> Result<&'a Goal, Failure> {
    let goal = require_goal(program, name)?;
    if is_build_function(goal) {
        return Ok(goal);
    }
    Err(Failure::new(
        ErrorCode::CaseInvalid,
        format!("`{name}` is not a build goal with parameters, so it has no inputs to ask about"),
    ))
}

async fn harden_goal(
    session: &Session,
    program: &CheckedProgram,
    resolved_goals: &ResolvedGoals,
    (goal, entry): (&Goal, &LockedGoal),
    search_limits: SearchLimits,
    usage: &mut BuildUsage,
) -> Result<GoalHardening, Failure> {
    let mut goal = append_answers(goal, &entry.answers);
    if !goal.reviews.is_empty() {
        goal.to_mut().reviews.clear();
    }
    let task = Task::new(
        String::new(),
        program,
        &goal,
        resolved_goals.get_dependencies(&goal),
    );
    let candidate = UnboundCandidate::from_locked(entry);
    let plan = VerificationPlan::new(session, &task)?;
    let mut verification = Verification::new(plan.bind_candidate(candidate.clone()));
    if !verification
        .verify_requirements(&plan, &mut NoReviewer, false)
        .await?
    {
        return Err(
            Failure::from(EngineError::EvidenceStale(verification.format_failures()))
                .with_hint("run `nexa build`"),
        );
    }
    if !candidate.implementation.kind.is_executable() {
        return Ok(GoalHardening {
            goal: goal.name.clone(),
            notes: vec!["the implementation is a constant".to_owned()],
            ..GoalHardening::default()
        });
    }
    let function = FunctionUnderTest::new(session, &task, &candidate.implementation)?;
    let contribution = consult_models(&function).await?;
    *usage = contribution.usage;
    let mut hardening = examine_function(
        &function,
        &contribution.alternatives,
        &contribution.suggestions,
        search_limits,
    )
    .await?;
    hardening.notes.extend(contribution.notes);
    if let Some(strength) = &hardening.strength {
        save_strength(session.store(), entry, strength)?;
    }
    Ok(hardening)
}

/// Assesses each function of `lock` whose code is new: a model just wrote it, or it replaces other
/// code in `previous_lock`. An assessment that fails is omitted, since the build has succeeded.
pub(crate) async fn assess_new_functions(
    session: &Session,
    program: &CheckedProgram,
    results: &[GoalResult],
    lock: &Lock,
    previous_lock: Option<&Lock>,
) -> Vec<GoalAssessment> {
    let entries = lock.index_goals_by_name();
    let previous_entries = previous_lock
        .map(Lock::index_goals_by_name)
        .unwrap_or_default();
    let find_new_function = |result: &GoalResult| {
        let name = result.goal_name.as_str();
        let (goal, entry) = (program.find_goal(name)?, *entries.get(name)?);
        let is_new = previous_entries
            .get(name)
            .map_or(result.model_calls > 0, |previous| {
                previous.code != entry.code
            });
        (is_new && goal.is_function() && entry.kind.is_executable() && entry.origin != AUTHOR)
            .then_some((goal, entry))
    };
    let functions: Vec<_> = results.iter().filter_map(find_new_function).collect();
    if functions.is_empty() {
        return Vec::new();
    }
    let resolved_goals = &ResolvedGoals::from_lock(program, lock);
    let comparison =
        &previous_lock.map(|previous| LockComparison::new(session, program, previous, lock));
    let jobs = functions.into_iter().map(|(goal, entry)| {
        session.run_with_timeout("assessing the code", async move {
            let task = Task::new(
                String::new(),
                program,
                goal,
                resolved_goals.get_dependencies(goal),
            );
            let implementation = entry.to_implementation();
            let function = FunctionUnderTest::new(session, &task, &implementation)?;
            let hardening = examine_function(
                &function,
                &[],
                &Suggestions::default(),
                SearchLimits::FOR_BUILD,
            )
            .await?;
            let strength = hardening.strength.unwrap_or_default();
            save_strength(session.store(), entry, &strength)?;
            let difference = match comparison {
                Some(comparison) if comparison.has_old_entry(goal) => {
                    comparison
                        .compare_goal(goal, BUILD_COMPARISON_INPUT_COUNT)
                        .await?
                }
                _ => None,
            };
            Ok(GoalAssessment {
                goal: goal.name.clone(),
                strength,
                question_count: hardening.questions.len(),
                difference,
            })
        })
    });
    let assessments: Vec<_> = stream::iter(jobs.collect::<Vec<_>>())
        .buffered(session.get_job_count())
        .collect()
        .await;
    let log_failure = |failure: &Failure| tracing::warn!(%failure, "cannot assess new code");
    assessments
        .into_iter()
        .flat_map(|assessment| assessment.inspect_err(log_failure))
        .collect()
}
