//! Builds a program: resolves its build goals, and generates the lock of the accepted code.

pub(crate) mod artifact;
pub(crate) mod dependencies;
pub(crate) mod lock_generation;
pub(crate) mod lock_validation;
pub(crate) mod locked_entries;
pub(crate) mod lockfile;
pub(crate) mod partial;
pub(crate) mod schedule;

use std::collections::{BTreeMap, HashMap};

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::lock::{Lock, LockedGoal};
use nexa_core::open::program::{DEPENDENCIES, Goal, Stage};
use nexa_core::open::{CheckedProgram, Target};

use crate::build::artifact::{Artifact, summarize_failures};
use crate::build::dependencies::{GoalDependencies, ResolvedGoals};
use crate::build::lock_validation::require_current_lock;
use crate::build::locked_entries::LockedEntries;
use crate::build::schedule::resolve_in_order;
use crate::error::EngineError;
use crate::event::Event;
use crate::id::generate_id;
use crate::result::GoalResult;
use crate::session::{Mode, Session};
use crate::synthesis::resolve_goal;
use crate::task::{Task, append_answers};
use crate::verify::consistency::describe_inconsistency;

#[derive(Clone, Default)]
pub struct BuildOptions {
    /// The lock to replay or, outside a locked session, whose candidates are verified first.
    pub lock: Option<Lock>,
    pub fresh: RefreshPolicy,
    /// The author's answers to the model's questions, by goal name. Other goals use the lockfile's
    /// answers.
    pub answers: BTreeMap<String, Vec<String>>,
}

/// The goals whose cached candidates and evidence are ignored.
#[derive(Clone, Default)]
pub enum RefreshPolicy {
    #[default]
    None,
    Goals(Vec<String>),
    All,
}

impl RefreshPolicy {
    pub(crate) fn applies_to(&self, goal: &Goal) -> bool {
        match self {
            Self::None => false,
            Self::Goals(names) => names.contains(&goal.name),
            Self::All => true,
        }
    }
}

pub struct Build {
    pub artifact: Artifact,
    /// The new lock if every goal was accepted; otherwise the most specific reason.
    pub lock: Result<Lock, Failure>,
    /// The entries of the accepted goals, if another goal was not accepted.
    pub partial_lock: Option<Lock>,
}

/// Resolves every build goal. An `Err` means that no goal was started.
#[tracing::instrument(name = "build", skip_all, fields(program = program.name, mode = ?session.mode()))]
pub async fn build_program(
    session: &Session,
    program: &CheckedProgram,
    options: &BuildOptions,
) -> Result<Build, Failure> {
    let builder = Builder::new(session, program, options)?;
    let goals: Vec<&Goal> = program
        .goals
        .iter()
        .filter(|goal| goal.stage == Stage::Build)
        .collect();
    session.emit_event(|| Event::BuildStarted {
        goals: goals.iter().map(|goal| goal.name.clone()).collect(),
        sandbox: session.loaded_environment().sandboxes().launcher_kind(),
    });
    let resolve = |goal, upstream| builder.resolve_build_goal(goal, upstream);
    let mut resolved_goals = ResolvedGoals::default();
    let results = resolve_in_order(session, &goals, &mut resolved_goals, resolve).await;
    let accepted = builder.generate_lock(&goals, &results, &resolved_goals);
    let (lock, partial_lock) = match summarize_failures(&results) {
        Some(failure) => (Err(failure), Some(accepted)),
        None => (Ok(accepted), None),
    };
    let artifact = Artifact::new(session, program, results, lock.as_ref().ok());
    Ok(Build {
        artifact,
        lock,
        partial_lock,
    })
}

struct Builder<'a> {
    id: String,
    session: &'a Session,
    program: &'a CheckedProgram,
    options: &'a BuildOptions,
    locked: LockedEntries<'a>,
    /// By goal name, the digest of the dependency values that the locked answer was generated for.
    dependency_digests: HashMap<&'a str, Digest>,
}

impl<'a> Builder<'a> {
    fn new(
        session: &'a Session,
        program: &'a CheckedProgram,
        options: &'a BuildOptions,
    ) -> Result<Self, Failure> {
        if let RefreshPolicy::Goals(names) = &options.fresh
            && let Some(unknown) = names.iter().find(|name| program.find_goal(name).is_none())
        {
            return Err(EngineError::unknown_goal(unknown, program).into());
        }
        let (locked, dependency_digests) = match &options.lock {
            Some(lock) => (
                LockedEntries::new(program, lock),
                lock.collect_dependency_digests(&program.goals),
            ),
            None => Default::default(),
        };
        let builder = Self {
            id: generate_id()?,
            session,
            program,
            options,
            locked,
            dependency_digests,
        };
        if session.mode() == Mode::Locked {
            require_current_lock(session, program, options.lock.as_ref())?;
        }
        Ok(builder)
    }

    async fn resolve_build_goal(&self, goal: &'a Goal, upstream: GoalDependencies) -> GoalResult {
        let answers = self.get_answers(goal);
        let effective = append_answers(goal, answers);
        let locked = self.locked.find_entry(goal);
        let is_usable = |entry: &&LockedGoal| {
            let migrated_digest = || self.dependency_digests.get(entry.name.as_str()).copied();
            let recorded_digest = entry.dependency_digest.or_else(migrated_digest);
            entry.answers == answers
                && entry.is_valid_for_values(goal, &upstream.values, recorded_digest)
        };
        let is_replay = self.session.mode() == Mode::Locked;
        // The code of a caller must follow the renames of its callees.
        let current = self.find_current_entry(goal).filter(|entry| {
            is_usable(entry) && (is_replay || self.locked.list_dependency_renames(goal).is_empty())
        });
        let inherited = self
            .locked
            .list_same_intent(self.program, goal)
            .filter(|entry| goal.is_open() && Some(*entry) != current && is_usable(entry))
            .map(|entry| (self.locked.adapt_code(self.program, goal, entry), entry));
        let task = Task {
            locked,
            lock_is_current: current.is_some(),
            inherited: inherited.collect(),
            cases_set_dependencies: goal.is_open()
                && !upstream.values.is_empty()
                && self.has_case_with_dependencies(goal),
            locked_callees_are_current: upstream.functions.iter().all(|callee| {
                let goal = self.program.find_goal(&callee.goal.name);
                goal.and_then(|goal| self.find_current_entry(goal))
                    .is_some()
            }),
            fresh: self.options.fresh.applies_to(goal),
            ..Task::new(self.id.clone(), self.program, &effective, upstream)
        };
        let result = resolve_goal(self.session, &task).await;
        match self.find_inconsistency(&task, &result).await {
            Ok(inconsistency) => GoalResult {
                inconsistency,
                ..result
            },
            Err(failure) => GoalResult::from_failure(goal, failure),
        }
    }

    /// Returns the inconsistency that the lockfile records for the accepted code of `result`. A
    /// bundler plugin ships TypeScript from the lockfile, with no export to test it.
    async fn find_inconsistency(
        &self,
        task: &Task<'_>,
        result: &GoalResult,
    ) -> Result<Option<String>, Failure> {
        match (self.program.target, result.get_accepted_candidate()) {
            (Target::Python, _) | (_, None) => Ok(None),
            (Target::TypeScript, Some(_)) if self.session.mode() == Mode::Locked => {
                Ok(task.locked.and_then(|entry| entry.inconsistency.clone()))
            }
            (Target::TypeScript, Some(candidate)) => {
                let check = describe_inconsistency(self.session, task, candidate.to_unbound());
                self.session
                    .run_with_timeout("checking consistency", check)
                    .await
            }
        }
    }

    fn has_case_with_dependencies(&self, goal: &Goal) -> bool {
        let checks = goal
            .checks
            .iter()
            .filter_map(|name| self.session.loaded_environment().find_check(name));
        let mut cases = checks.flat_map(|check| check.iter_output_cases().flatten());
        goal.examples
            .iter()
            .any(|example| example.input.get(DEPENDENCIES).is_some())
            || cases.any(|case| case.input.get(DEPENDENCIES).is_some())
    }

    fn get_answers(&self, goal: &'a Goal) -> &'a [String] {
        let given = self
            .options
            .answers
            .get(&goal.name)
            .filter(|_| self.session.mode() != Mode::Locked);
        let locked = || {
            Some(
                &self
                    .locked
                    .list_same_intent(self.program, goal)
                    .next()?
                    .answers,
            )
        };
        given.or_else(locked).map_or(&[], Vec::as_slice)
    }

    /// Returns the lockfile entry of `goal` if it is for the current contract.
    fn find_current_entry(&self, goal: &Goal) -> Option<&'a LockedGoal> {
        let entry = self.locked.find_entry(goal)?;
        (entry.contract_digest == self.program.get_goal_digest(goal)).then_some(entry)
    }
}
