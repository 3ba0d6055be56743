//! Compares the behaviour of the code in two lockfiles.

use std::collections::HashMap;

use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{Lock, LockedGoal};
use nexa_core::open::program::Goal;

use crate::build::dependencies::ResolvedGoals;
use crate::build::locked_entries::LockedEntries;
use crate::harden::difference::compare_versions;
use crate::harden::function::FunctionUnderTest;
use crate::harden::report::{GoalChange, GoalDifference, InputDifference, ObservedOutcome};
use crate::session::Session;
use crate::task::Task;
use crate::verify::execution::CallOutcome;

const INPUT_COUNT: usize = 2000;

pub(crate) struct LockComparison<'a> {
    session: &'a Session,
    program: &'a CheckedProgram,
    /// The old entries by their current names.
    old_entries: LockedEntries<'a>,
    new_entries: HashMap<&'a str, &'a LockedGoal>,
    old_goals: ResolvedGoals,
    new_goals: ResolvedGoals,
}

/// Returns each goal whose code, callees or value differ between `old` and `new`.
pub(crate) async fn diff_locks(
    session: &Session,
    program: &CheckedProgram,
    old: &Lock,
    new: &Lock,
) -> Result<Vec<GoalDifference>, Failure> {
    new.verify_digests()?;
    old.verify_digests()?;
    let comparison = LockComparison::new(session, program, old, new);
    let (mut differences, mut removed) = (Vec::new(), old.index_goals_by_name());
    for goal in &program.goals {
        differences.extend(
            session
                .run_with_timeout(
                    "comparing the code",
                    comparison.compare_goal(goal, INPUT_COUNT),
                )
                .await?,
        );
        if let Some(entry) = comparison.old_entries.find_entry(goal) {
            removed.remove(entry.name.as_str());
        }
    }
    let removed = old
        .goals
        .iter()
        .filter(|entry| removed.contains_key(entry.name.as_str()));
    differences.extend(removed.map(|entry| create_change(&entry.name, GoalChange::Removed)));
    Ok(differences)
}

impl<'a> LockComparison<'a> {
    pub fn new(
        session: &'a Session,
        program: &'a CheckedProgram,
        old: &'a Lock,
        new: &'a Lock,
    ) -> Self {
        let old_entries = LockedEntries::new(program, old);
        let mut old_goals = ResolvedGoals::default();
        for goal in program.iter_in_dependency_order() {
            if let Some(entry) = old_entries.find_entry(goal) {
                old_goals.add_goal(
                    goal,
                    &old_entries.adapt_code(program, goal, entry).implementation,
                    entry.parse_output(),
                );
            }
        }
        Self {
            session,
            program,
            old_entries,
            new_entries: new.index_goals_by_name(),
            old_goals,
            new_goals: ResolvedGoals::from_lock(program, new),
        }
    }

    pub fn has_old_entry(&self, goal: &Goal) -> bool {
        self.old_entries.find_entry(goal).is_some()
    }

    /// Returns `None` if nothing that `goal` executes has changed.
    pub async fn compare_goal(
        &self,
        goal: &Goal,
        input_count: usize,
    ) -> Result<Option<GoalDifference>, Failure> {
        let (old, new) = match (
            self.old_entries.find_entry(goal),
            self.new_entries.get(goal.name.as_str()),
        ) {
            (Some(old), Some(new)) => (old, *new),
            (None, Some(_)) => return Ok(Some(create_change(&goal.name, GoalChange::Added))),
            (_, None) => return Ok(None),
        };
        if !goal.is_function() {
            return Ok((old.output_json != new.output_json).then(|| compare_values(old, new)));
        }
        // A version 1 entry records no types.
        if old
            .type_digest
            .is_some_and(|digest| digest != goal.compute_type_digest(self.program.types()))
        {
            return Ok(Some(create_change(&goal.name, GoalChange::Signature)));
        }
        let create_task = |goals: &ResolvedGoals| {
            Task::new(
                String::new(),
                self.program,
                goal,
                goals.get_dependencies(goal),
            )
        };
        let (old_task, new_task) = (create_task(&self.old_goals), create_task(&self.new_goals));
        let (old_code, new_code) = (
            self.old_entries
                .adapt_code(self.program, goal, old)
                .implementation,
            new.to_implementation(),
        );
        let has_same_dependencies = old_task.upstream.values == new_task.upstream.values
            && old_task.upstream.compute_functions_digest()
                == new_task.upstream.compute_functions_digest();
        if has_same_dependencies && (old.code == new.code || old_code == new_code) {
            return Ok(None);
        }
        let function = FunctionUnderTest::new(self.session, &new_task, &new_code)?;
        Ok(Some(
            compare_versions(&function, &old_task, &old_code, input_count).await?,
        ))
    }
}

fn create_change(goal: &str, change: GoalChange) -> GoalDifference {
    GoalDifference {
        goal: goal.to_owned(),
        change,
        ..GoalDifference::default()
    }
}

fn compare_values(old: &LockedGoal, new: &LockedGoal) -> GoalDifference {
    let get_outcome = |entry: &LockedGoal, source| {
        ObservedOutcome::new(&CallOutcome::Returned(entry.parse_output()), source)
    };
    let difference = InputDifference {
        input_json: "{}".to_owned(),
        call: format!("{}()", new.name),
        old: get_outcome(old, "previous"),
        new: get_outcome(new, "locked"),
    };
    GoalDifference {
        input_count: 1,
        differences: vec![difference],
        ..create_change(&new.name, GoalChange::Code)
    }
}
