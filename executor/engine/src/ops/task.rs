//! Describes goals to a coding agent. No response contains a frozen case.

use std::collections::HashMap;

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{Lock, VerificationLevel};
use nexa_core::open::program::{Example, Goal, Property, Stage};
use serde::Serialize;

use crate::build::BuildOptions;
use crate::build::lockfile::LoadedLockfile;
use crate::build::partial::PartialBuild;
use crate::error::require_goal;
use crate::ops::ProjectFiles;
use crate::ops::status::{GoalState, compute_goal_statuses};
use crate::revision::ExpectedRevision;
use crate::revision::transaction::RevisionTransaction;
use crate::session::Session;
use crate::synthesis::prompt::{create_agent_instructions, list_reply_kinds};

#[derive(Serialize)]
pub struct GoalListing {
    pub name: String,
    pub signature: String,
    pub intent: String,
    /// Whether the goal accepts submissions. Otherwise its code is in the source.
    pub is_open: bool,
    pub state: GoalState,
    /// The reasons that the goal is stale.
    pub reasons: Vec<String>,
    pub basis: Option<VerificationLevel>,
    pub depends_on: Vec<String>,
}

#[derive(Serialize)]
pub struct TaskDescription {
    pub goal: String,
    pub signature: String,
    /// The intent, with the author's answers to earlier questions.
    pub intent: String,
    /// What to submit: the name of a language, or `value` for the result as JSON text.
    pub kind: &'static str,
    /// The prompt that a model would get, without the format of its reply.
    pub instructions: String,
    pub examples: Vec<Example>,
    pub requires: Vec<String>,
    pub properties: Vec<Property>,
    pub reviews: Vec<String>,
    pub dependencies: Vec<DependencyDescription>,
    pub packages: Vec<String>,
    /// The locked code, which may be for an earlier contract.
    pub current_code: Option<String>,
}

#[derive(Serialize)]
pub struct DependencyDescription {
    pub name: String,
    pub signature: String,
    pub intent: String,
    pub is_accepted: bool,
}

/// Returns the build goals, each after its dependencies.
pub(crate) fn list_goals(
    session: &Session,
    program: &CheckedProgram,
    lock: Option<&Lock>,
) -> Result<Vec<GoalListing>, Failure> {
    let statuses = compute_goal_statuses(session, program, lock, None)?;
    let mut statuses: HashMap<_, _> = statuses
        .into_iter()
        .map(|status| (status.name.clone(), status))
        .collect();
    let create_listing = |goal: &Goal| {
        let status = statuses.remove(&goal.name)?;
        Some(GoalListing {
            name: status.name,
            signature: status.signature,
            intent: goal.intent.clone(),
            is_open: goal.is_open(),
            state: status.state,
            reasons: status.reasons,
            basis: status.basis,
            depends_on: goal.depends_on.clone(),
        })
    };
    Ok(program
        .iter_in_dependency_order()
        .filter_map(create_listing)
        .collect())
}

pub(crate) async fn get_task(
    session: &Session,
    project: ProjectFiles<'_>,
    goal_name: &str,
) -> Result<TaskDescription, Failure> {
    let goal = require_open_goal(project.program, goal_name)?;
    let options = create_build_options(session, project, &LoadedLockfile::open(project.lockfile)?)?;
    let mut build = PartialBuild::new(session, project.program, &options)?;
    build.resolve_dependencies(goal).await?;
    let packages = session
        .loaded_environment()
        .sandboxes()
        .with_target(project.program.target)
        .list_packages()
        .await?;
    let describe_dependency = |dependency: &Goal| DependencyDescription {
        name: dependency.name.clone(),
        signature: dependency.format_signature(),
        intent: dependency.intent.clone(),
        is_accepted: build
            .find_result(dependency)
            .is_some_and(|result| result.is_accepted()),
    };
    Ok(build.inspect_task(goal, |task| TaskDescription {
        goal: goal.name.clone(),
        signature: goal.format_signature(),
        intent: task.goal.intent.clone(),
        kind: list_reply_kinds(task).first().copied().unwrap_or_default(),
        instructions: create_agent_instructions(task, &packages),
        examples: goal.examples.clone(),
        requires: goal.requires.clone(),
        properties: goal.properties.clone(),
        reviews: goal.reviews.clone(),
        dependencies: project
            .program
            .list_dependencies(goal)
            .map(describe_dependency)
            .collect(),
        packages,
        current_code: build
            .find_locked_entry(goal)
            .map(|entry| entry.to_implementation().body),
    }))
}

/// Returns the goal `name`. Fails unless it is a build goal with no code in the source.
pub(crate) fn require_open_goal<'a>(
    program: &'a CheckedProgram,
    name: &str,
) -> Result<&'a Goal, Failure> {
    let goal = require_goal(program, name)?;
    if goal.stage == Stage::Runtime {
        let message = format!("`{name}` is a runtime goal, so its code is not locked");
        return Err(Failure::new(ErrorCode::InputInvalid, message)
            .with_hint("for a handler's goal, use the MCP tool `propose_patch`"));
    }
    reject_explicit_goal(goal)?;
    Ok(goal)
}

pub(crate) fn reject_explicit_goal(goal: &Goal) -> Result<(), Failure> {
    if goal.is_open() {
        return Ok(());
    }
    let message = format!(
        "`{}` has its code in the source, so it accepts no submission",
        goal.name
    );
    Err(Failure::new(ErrorCode::CandidateMismatch, message)
        .with_hint("edit that code, or replace it with `implementation open`"))
}

/// Returns the previous lock and the author's answers, as a build of `project` would use them.
pub(crate) fn create_build_options(
    session: &Session,
    project: ProjectFiles,
    lockfile: &LoadedLockfile,
) -> Result<BuildOptions, Failure> {
    let transaction = RevisionTransaction::begin_revision(
        session,
        project.program,
        Some(project.source_file),
        None,
        &ExpectedRevision::Any,
    )?;
    Ok(BuildOptions {
        lock: lockfile.get_merged_lock()?.cloned(),
        answers: transaction.group_answers(),
        ..BuildOptions::default()
    })
}
