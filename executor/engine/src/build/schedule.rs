//! Schedules goals after their dependencies, in source order among those that are ready.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use nexa_core::error::Failure;
use nexa_core::open::program::Goal;

use crate::build::dependencies::{GoalDependencies, ResolvedGoals};
use crate::event::Event;
use crate::result::GoalResult;
use crate::session::Session;

/// Resolves `goals` concurrently, and returns their results in the same order. Each dependency must
/// be in `goals` or already in `resolved_goals`.
pub(crate) async fn resolve_in_order<'a, F: Future<Output = GoalResult>>(
    session: &Session,
    goals: &'a [&'a Goal],
    resolved_goals: &mut ResolvedGoals,
    resolve: impl Fn(&'a Goal, GoalDependencies) -> F,
) -> Vec<GoalResult> {
    let (jobs, resolve) = (session.get_job_count(), &resolve);
    let mut schedule = Schedule::new(goals);
    let mut results = BTreeMap::new();
    let mut running = FuturesUnordered::new();
    loop {
        while running.len() < jobs
            && let Some(ready) = schedule.pop_ready_goal()
        {
            let upstream = resolved_goals.get_dependencies(ready.goal);
            running.push(async move {
                let result = match ready.blocked_by {
                    Some(dependency) => skip_goal(session, ready.goal, dependency),
                    None => resolve(ready.goal, upstream).await,
                };
                (ready, result)
            });
        }
        let Some((ready, result)) = running.next().await else {
            return results.into_values().collect();
        };
        if let Some(candidate) = result.get_accepted_candidate() {
            resolved_goals.add_goal(ready.goal, &candidate.implementation, result.parse_output());
        }
        schedule.mark_finished(ready.goal, result.is_accepted());
        results.insert(ready.index, result);
        // Goals with valid evidence never await, and would delay a cancellation.
        tokio::task::coop::consume_budget().await;
    }
}

fn skip_goal(session: &Session, goal: &Goal, dependency: &str) -> GoalResult {
    let result = if session.cancellation().is_cancelled() {
        GoalResult::from_failure(goal, Failure::cancelled())
    } else {
        GoalResult::from_blocked_dependency(goal, dependency)
    };
    session.emit_event(|| Event::GoalFinished {
        result: Box::new(result.clone()),
    });
    result
}

#[derive(Clone, Copy)]
struct ReadyGoal<'a> {
    index: usize,
    goal: &'a Goal,
    /// The first of its dependencies that was not accepted.
    blocked_by: Option<&'a str>,
}

struct Schedule<'a> {
    goals: &'a [&'a Goal],
    dependents: HashMap<&'a str, Vec<usize>>,
    /// For each goal, how many of its dependencies are unfinished.
    unfinished: Vec<usize>,
    ready: BTreeSet<usize>,
    failed: HashSet<&'a str>,
}

impl<'a> Schedule<'a> {
    fn new(goals: &'a [&'a Goal]) -> Self {
        let mut dependents: HashMap<&str, Vec<usize>> = HashMap::new();
        let scheduled: HashSet<&String> = goals.iter().map(|goal| &goal.name).collect();
        let (mut ready, mut unfinished) = (BTreeSet::new(), Vec::new());
        for (index, goal) in goals.iter().enumerate() {
            let pending = goal
                .depends_on
                .iter()
                .filter(|name| scheduled.contains(name));
            for name in pending.clone() {
                dependents.entry(name).or_default().push(index);
            }
            let pending = pending.count();
            if pending == 0 {
                ready.insert(index);
            }
            unfinished.push(pending);
        }
        Self {
            goals,
            dependents,
            unfinished,
            ready,
            failed: HashSet::new(),
        }
    }

    fn pop_ready_goal(&mut self) -> Option<ReadyGoal<'a>> {
        let index = self.ready.pop_first()?;
        let goal = *self.goals.get(index)?;
        let blocked_by = goal
            .depends_on
            .iter()
            .map(String::as_str)
            .find(|name| self.failed.contains(name));
        Some(ReadyGoal {
            index,
            goal,
            blocked_by,
        })
    }

    fn mark_finished(&mut self, goal: &'a Goal, accepted: bool) {
        if !accepted {
            self.failed.insert(&goal.name);
        }
        for index in self
            .dependents
            .remove(goal.name.as_str())
            .unwrap_or_default()
        {
            if let Some(unfinished) = self.unfinished.get_mut(index) {
                *unfinished -= 1;
                if *unfinished == 0 {
                    self.ready.insert(index);
                }
            }
        }
    }
}
