//! `fork […] merge`: concurrent branches, each with a private copy of every agent.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use nexa_core::agent::names::MERGE_STRATEGIES;
use nexa_core::agent::tree::{Expr, Name};
use nexa_model::Role;
use parking_lot::Mutex;

use super::error::{FlowError, FlowResult};
use super::frame::{ExecutionContext, Frame};
use super::limits::MAX_CONCURRENCY;
use super::operators::compare_numbers;
use super::threads;
use super::turn::LiveAgent;
use super::value::Value;
use crate::Agent;

pub(super) struct BranchAgents {
    parent: Option<Arc<BranchAgents>>,
    /// Each copy is created on first use, because most branches use few of a program's agents.
    copies: Mutex<Vec<(Arc<LiveAgent>, Agent)>>,
}

impl BranchAgents {
    pub fn get_or_fork_agent(&self, live_agent: &Arc<LiveAgent>) -> Agent {
        let mut copies = self.copies.lock();
        if let Some((_, copy)) = copies
            .iter()
            .find(|(original, _)| Arc::ptr_eq(original, live_agent))
        {
            return copy.clone();
        }
        let original = self
            .parent
            .as_ref()
            .map(|parent| parent.get_or_fork_agent(live_agent));
        let copy = original
            .as_ref()
            .unwrap_or(&live_agent.agent)
            .fork_conversation();
        copies.push((Arc::clone(live_agent), copy.clone()));
        copy
    }

    /// Returns the prompt and last input of the agent whose last output in this branch is `result`.
    fn find_task(&self, result: &Value) -> Option<Value> {
        let output = result.as_str()?;
        let copies = self.copies.lock();
        let (_, agent) = copies
            .iter()
            .find(|(_, agent)| agent.get_last_output().as_deref() == Some(output))?;
        let mut history = agent.get_history().into_iter();
        let input = history.rfind(|message| message.role == Role::User)?;
        Some(Value::from_entries([
            ("prompt", agent.definition().prompt.as_str().into()),
            ("input", input.content.into()),
        ]))
    }
}

struct BranchResult {
    value: Value,
    /// The prompt and input of the agent that produced `value`, if the judge may need them.
    task: Option<Value>,
}

impl Frame {
    pub fn run_fork(&mut self, branches: &[(Option<Name>, Expr)], strategy: &Name) -> FlowResult {
        // The strategy is validated first, so that a misspelling costs no model request.
        if !MERGE_STRATEGIES.contains(&strategy.text.as_str()) {
            let error = FlowError::value_error(format!("`{}` is no merge strategy", strategy.text))
                .with_hint(format!("use one of: {}", MERGE_STRATEGIES.join(", ")));
            return Err(self.attach_span(error, strategy.span));
        }
        let selects_best = matches!(strategy.text.as_str(), "best" | "best_of");
        let results = self.run_branches(branches, selects_best)?;
        for ((name, _), result) in branches.iter().zip(&results) {
            if let Some(name) = name {
                self.set_variable(&name.text, result.value.clone());
            }
        }
        if selects_best && results.iter().all(|result| result.value.as_str().is_some()) {
            return self.select_best_text(&results);
        }
        merge_branches(
            &strategy.text,
            results.into_iter().map(|result| result.value).collect(),
        )
    }

    /// Returns the best of `results`. A string has no `score`, so the judge selects one unless all
    /// are equal.
    fn select_best_text(&self, results: &[BranchResult]) -> FlowResult {
        let index = if results.array_windows().all(|[a, b]| a.value == b.value) {
            0
        } else {
            let candidates = results.iter().zip(1_usize..).map(|(result, number)| {
                Value::from_entries([
                    ("number", number.into()),
                    ("task", result.task.clone().unwrap_or_default()),
                    ("result", result.value.clone()),
                ])
            });
            self.judge_best_candidate(candidates.collect())?
        };
        Ok(results
            .get(index)
            .map(|result| result.value.clone())
            .unwrap_or_default())
    }

    fn run_branches(
        &self,
        branches: &[(Option<Name>, Expr)],
        records_tasks: bool,
    ) -> FlowResult<Vec<BranchResult>> {
        let parent = &self.context;
        let captured_scope = self.capture_scope();
        let cancel = parent.cancel.child_token();
        let results: Vec<_> = branches.iter().map(|_| OnceLock::new()).collect();
        let next_index = AtomicUsize::new(0);
        let first_error = OnceLock::new();
        let record_error = |error| {
            first_error.get_or_init(|| error);
            cancel.cancel();
        };
        let run_worker = || {
            let indexes = std::iter::repeat_with(|| next_index.fetch_add(1, Relaxed));
            for ((_, branch), slot) in
                indexes.map_while(|index| branches.get(index).zip(results.get(index)))
            {
                let branch_agents = Arc::new(BranchAgents {
                    parent: parent.branch_agents.clone(),
                    copies: Mutex::default(),
                });
                let mut frame = captured_scope.create_frame(ExecutionContext {
                    cancel: cancel.clone(),
                    calling_agents: Vec::new(),
                    branch_agents: Some(Arc::clone(&branch_agents)),
                    ..parent.clone()
                });
                let outcome = frame.evaluate_expression(branch);
                match frame.finish_call(outcome) {
                    Ok(value) => {
                        let task = records_tasks
                            .then(|| branch_agents.find_task(&value))
                            .flatten();
                        slot.get_or_init(|| BranchResult { value, task });
                    }
                    Err(error) => return record_error(error),
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..branches.len().min(MAX_CONCURRENCY) {
                threads::spawn_scoped(scope, run_worker).unwrap_or_else(record_error);
            }
        });
        match first_error.into_inner() {
            Some(error) => Err(error),
            None => Ok(results
                .into_iter()
                .filter_map(OnceLock::into_inner)
                .collect()),
        }
    }
}

fn merge_branches(strategy: &str, results: Vec<Value>) -> FlowResult {
    if strategy == "all" {
        return Ok(results.into_iter().collect());
    }
    let mut best: Option<(Value, &Value)> = None;
    for result in &results {
        let score = match strategy {
            "first" => Value::Int(0),
            "vote" => results
                .iter()
                .filter(|other| *other == result)
                .count()
                .into(),
            _ => get_score(strategy, result)?,
        };
        if best.as_ref().is_none_or(|(best_score, _)| {
            compare_numbers(&score, best_score).is_some_and(|ordering| ordering.is_gt())
        }) {
            best = Some((score, result));
        }
    }
    Ok(best.map(|(_, result)| result.clone()).unwrap_or_default())
}

fn get_score(strategy: &str, result: &Value) -> FlowResult {
    let score = result.get("score").filter(|score| score.as_f64().is_some());
    score.cloned().ok_or_else(|| {
        let excerpt = result.format_excerpt();
        let message = format!("`{strategy}` requires a numeric `score` in {excerpt}");
        let hint = "add a `score` to every result, or return only strings so that a model chooses";
        FlowError::value_error(message).with_hint(hint)
    })
}
