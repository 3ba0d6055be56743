//! Builds a program in steps around one goal, and locks what is accepted while other goals are not.

use std::collections::{HashMap, HashSet};

use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{Lock, LockedGoal};
use nexa_core::open::program::{Goal, Stage};

use crate::build::dependencies::ResolvedGoals;
use crate::build::schedule::resolve_in_order;
use crate::build::{BuildOptions, Builder};
use crate::result::GoalResult;
use crate::session::Session;
use crate::task::{Task, append_answers};

pub(crate) struct PartialBuild<'a> {
    builder: Builder<'a>,
    resolved_goals: ResolvedGoals,
    results: HashMap<String, GoalResult>,
}

impl<'a> PartialBuild<'a> {
    pub fn new(
        session: &'a Session,
        program: &'a CheckedProgram,
        options: &'a BuildOptions,
    ) -> Result<Self, Failure> {
        Ok(Self {
            builder: Builder::new(session, program, options)?,
            resolved_goals: ResolvedGoals::default(),
            results: HashMap::new(),
        })
    }

    /// Resolves the direct and transitive dependencies of `goal`.
    pub async fn resolve_dependencies(&mut self, goal: &'a Goal) -> Result<(), Failure> {
        let program = self.builder.program;
        let mut names = HashSet::new();
        let mut pending: Vec<&Goal> = program.list_dependencies(goal).collect();
        while let Some(dependency) = pending.pop() {
            if names.insert(&dependency.name) {
                pending.extend(program.list_dependencies(dependency));
            }
        }
        let goals = program
            .goals
            .iter()
            .filter(|goal| names.contains(&goal.name))
            .collect();
        self.resolve_goals(goals).await
    }

    /// Resolves the build goals that have no result yet.
    pub async fn resolve_remaining_goals(&mut self) -> Result<(), Failure> {
        let goals = self
            .list_build_goals()
            .filter(|goal| !self.results.contains_key(&goal.name))
            .collect();
        self.resolve_goals(goals).await
    }

    /// Resolves `goals`. Each of their dependencies must be among them, or already accepted.
    pub async fn resolve_goals(&mut self, goals: Vec<&'a Goal>) -> Result<(), Failure> {
        let builder = &self.builder;
        let resolve = |goal, upstream| builder.resolve_build_goal(goal, upstream);
        let results =
            resolve_in_order(builder.session, &goals, &mut self.resolved_goals, resolve).await;
        if builder.session.cancellation().is_cancelled() {
            return Err(Failure::cancelled());
        }
        self.results.extend(
            results
                .into_iter()
                .map(|result| (result.goal_name.clone(), result)),
        );
        Ok(())
    }

    pub fn find_result(&self, goal: &Goal) -> Option<&GoalResult> {
        self.results.get(&goal.name)
    }

    /// Returns the results that are not accepted, each after those of its dependencies.
    pub fn list_unaccepted_results(&self) -> impl Iterator<Item = &GoalResult> {
        let goals = self.builder.program.iter_in_dependency_order();
        goals
            .filter_map(|goal| self.find_result(goal))
            .filter(|result| !result.is_accepted())
    }

    pub fn find_locked_entry(&self, goal: &Goal) -> Option<&'a LockedGoal> {
        self.builder.locked.find_entry(goal)
    }

    /// Calls `inspect` with the task that a model would be prompted with for `goal`.
    pub fn inspect_task<T>(&self, goal: &'a Goal, inspect: impl FnOnce(&Task) -> T) -> T {
        let effective = append_answers(goal, self.builder.get_answers(goal));
        let upstream = self.resolved_goals.get_dependencies(goal);
        inspect(&Task {
            cases_set_dependencies: !upstream.values.is_empty()
                && self.builder.has_case_with_dependencies(goal),
            ..Task::new(String::new(), self.builder.program, &effective, upstream)
        })
    }

    /// Returns a lock of the accepted goals. Every other goal retains its previous entry, so that
    /// its code is not lost.
    pub fn generate_lock(&self) -> Lock {
        let create_entry = |goal: &'a Goal| {
            let result = self.find_result(goal);
            let entry = result.and_then(|result| {
                self.builder
                    .create_entry(goal, result, &self.resolved_goals)
            });
            entry.or_else(|| self.find_locked_entry(goal).cloned())
        };
        Lock::new(self.list_build_goals().filter_map(create_entry).collect())
    }

    fn list_build_goals(&self) -> impl Iterator<Item = &'a Goal> + use<'a> {
        self.builder
            .program
            .goals
            .iter()
            .filter(|goal| goal.stage == Stage::Build)
    }
}
