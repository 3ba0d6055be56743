//! Pipelines, which pass a value through agents sequentially or in parallel.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use nexa_core::agent::tree::{Expr, ExprKind, Name, Stage, Step};

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult, Outcome};
use super::frame::Frame;
use super::limits::MAX_CONCURRENCY;
use super::threads;
use super::turn::LiveAgent;
use super::value::Value;
use crate::RunOptions;
use crate::stdlib::allocation::BoundedString;

/// How a failed run affects the other runs of a parallel stage.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FailurePolicy {
    CancelOthers,
    Continue,
}

impl Frame {
    pub fn evaluate_pipeline(&mut self, input: &Expr, stages: &[Stage]) -> Outcome {
        let mut value = self.evaluate_expression(input)?;
        let mut upstream = input
            .get_stage_agent()
            .and_then(|name| self.get_agent(&name).ok());
        for stage in stages {
            let previous = upstream.take();
            value = match stage {
                Stage::Apply(function) => {
                    let outcome = self.apply_function(function, value);
                    self.attach_outcome_span(outcome, function.span)?
                }
                Stage::FanOut(names) => self.run_fan_out(names, value)?,
                Stage::Agent(name) | Stage::Merge(name) => {
                    let input = if matches!(stage, Stage::Merge(_)) {
                        self.merge_outputs(&value)?
                    } else {
                        self.resolve_output(&value)?
                    };
                    let live_agent = upstream.insert(self.get_agent(name)?);
                    let output = self.run_turn(live_agent, input.into(), previous.as_ref());
                    output.map_err(|error| self.attach_span(error, name.span))?
                }
            };
        }
        Ok(value)
    }

    pub fn get_agent(&self, name: &Name) -> FlowResult<Arc<LiveAgent>> {
        let agent = self
            .look_up_name(&name.text)
            .and_then(|value| value.as_agent());
        agent.map_err(|error| self.attach_span(error, name.span))
    }

    /// Returns the last output of `value` if it is an agent, and otherwise `value` itself.
    fn resolve_output(&self, value: &Value) -> FlowResult {
        Ok(match value {
            Value::Agent(live_agent) => self
                .context
                .get_conversation(live_agent)?
                .get_last_output()
                .unwrap_or_default()
                .into(),
            _ => value.clone(),
        })
    }

    fn merge_outputs(&self, value: &Value) -> FlowResult {
        let parts = match value {
            Value::List(parts) => parts.as_slice(),
            single => std::slice::from_ref(single),
        };
        let mut merged = BoundedString::default();
        for part in parts {
            let text = self.resolve_output(part)?.to_interpolated()?;
            if !text.is_empty() && !merged.as_str().is_empty() {
                merged.push_str("\n---\n")?;
            }
            merged.push_str(&text)?;
        }
        Ok(merged.into_string().into())
    }

    /// Evaluates `input |> function(…)`.
    fn apply_function(&mut self, function: &Expr, input: Value) -> Outcome {
        let (base, steps) = match &function.kind {
            ExprKind::Access(base, steps) => (&**base, steps.as_slice()),
            _ => (function, [].as_slice()),
        };
        let (steps, mut arguments) = match steps {
            [callee @ .., Step::Call(arguments)] => (callee, self.evaluate_arguments(arguments)?),
            callee => (callee, Arguments::default()),
        };
        arguments.positional.insert(0, input);
        let result = if let [receiver @ .., Step::Field(method)] = steps {
            let receiver = self.evaluate_access(base, receiver)?;
            self.call_method(&receiver, &method.text, arguments)?
        } else {
            let callee = self.evaluate_access(base, steps)?;
            self.call_value(&callee, arguments)?
        };
        result.check_limits()?;
        Ok(result)
    }

    /// Evaluates `value ?? IfTruthy : IfFalsy`.
    pub fn evaluate_route(&mut self, [value, truthy, falsy]: &[Expr; 3]) -> Outcome {
        let value = self.evaluate_expression(value)?;
        let branch = if value.is_truthy() { truthy } else { falsy };
        match branch
            .get_stage_agent()
            .and_then(|name| self.get_agent(&name).ok())
        {
            Some(live_agent) => Ok(self.run_turn(&live_agent, value.into(), None)?),
            None => self.evaluate_expression(branch),
        }
    }

    fn run_fan_out(&self, names: &[Name], input: Value) -> FlowResult {
        let agents = names.iter().map(|name| self.get_agent(name));
        let agents = agents.collect::<FlowResult<Vec<_>>>()?;
        let input = self.resolve_output(&input)?;
        let results = self.run_in_parallel(&agents, input.into(), FailurePolicy::CancelOthers)?;
        results.into_iter().map(|text| Ok(text?.into())).collect()
    }

    /// Evaluates `join(A, B).Merger(input)`, where `merger_name` is `Merger`.
    pub fn evaluate_join(
        &self,
        agents: &[Arc<LiveAgent>],
        merger_name: &str,
        input: Arguments,
    ) -> FlowResult {
        let merger = self.look_up_name(merger_name)?.as_agent()?;
        let results = self.run_in_parallel(agents, input, FailurePolicy::Continue)?;
        let lines = agents
            .iter()
            .zip(results)
            .map(|(live_agent, result)| match result {
                Ok(text) => format!("Output from {}: {text}", live_agent.name()),
                Err(error) => format!(
                    "Output from {} failed: {}",
                    live_agent.name(),
                    error.message()
                ),
            });
        let input = Value::from(lines.collect::<Vec<_>>().join("\n"));
        self.run_turn(&merger, input.into(), None)
    }

    /// Runs each of `agents` on `input` in an isolated conversation. Returns the output texts in
    /// the order of `agents`.
    fn run_in_parallel(
        &self,
        agents: &[Arc<LiveAgent>],
        input: Arguments,
        failure_policy: FailurePolicy,
    ) -> FlowResult<Vec<FlowResult<String>>> {
        let (input, mut reservation) = input.into_message()?;
        let other_run_count = agents.len().min(MAX_CONCURRENCY).saturating_sub(1);
        reservation.reserve_more(reservation.byte_count() * other_run_count)?;
        let input = self.add_reflections(input);
        let cancel = self.context.cancel.child_token();
        let runs = agents.iter().enumerate().map(|(index, live_agent)| {
            let agent = self.context.get_conversation(live_agent);
            let input = input.clone();
            let mut callbacks = self.create_callbacks();
            callbacks.context.cancel = cancel.clone();
            let run = async move {
                let agent = agent?;
                let state = agent
                    .run_isolated(input, RunOptions::default(), &callbacks.create_scope())
                    .await;
                callbacks.convert_run_result(state.and_then(|state| agent.get_output(&state)))
            };
            async move { (index, run.await.map(|output| output.text)) }
        });
        let mut runs = stream::iter(runs).buffer_unordered(MAX_CONCURRENCY);
        let mut results = Vec::new();
        let mut first_error: Option<FlowError> = None;
        while let Some((index, result)) = threads::block_on(runs.next()) {
            match result {
                Err(error)
                    if !error.is_failed_run() || failure_policy == FailurePolicy::CancelOthers =>
                {
                    first_error.get_or_insert(error);
                    cancel.cancel();
                }
                result => results.push((index, result)),
            }
        }
        match first_error {
            Some(error) if error.is_failed_run() => {
                Err(error.wrap_with_class("ParallelRunError", ""))
            }
            Some(error) => Err(error),
            None => {
                results.sort_by_key(|(index, _)| *index);
                Ok(results.into_iter().map(|(_, result)| result).collect())
            }
        }
    }
}
