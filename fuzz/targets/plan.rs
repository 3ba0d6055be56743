//! A client's plan is rejected, or it is a program that the executor can schedule.

#![cfg_attr(not(test), no_main)]

use std::collections::HashSet;

use nexa_core::{agent, open};

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    if let Ok(plan) = serde_json::from_str::<agent::Plan>(text)
        && let Ok(program) = plan.validate_plan()
    {
        assert_eq!(
            program.to_plan().validate_plan().unwrap().compute_digest(),
            program.compute_digest()
        );
    }
    if let Ok(plan) = serde_json::from_str::<open::Plan>(text)
        && let Ok(program) = open::CheckedProgram::try_from(plan)
    {
        let mut scheduled_goals = HashSet::new();
        for goal in program.iter_in_dependency_order() {
            assert!(
                goal.depends_on
                    .iter()
                    .all(|name| scheduled_goals.contains(name))
            );
            scheduled_goals.insert(&goal.name);
            program.get_goal_digest(goal);
        }
        assert_eq!(scheduled_goals.len(), program.goals.len());
    }
}
