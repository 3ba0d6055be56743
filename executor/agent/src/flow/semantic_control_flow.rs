//! Control flow whose conditions a model evaluates.

use nexa_core::agent::tree::{Block, Expr, Label, SemanticIf};

use super::arguments::reserve_request_buffers;
use super::error::{FlowError, FlowResult, Outcome};
use super::frame::Frame;
use super::threads;
use super::value::Value;
use crate::config::escape_for_json;
use crate::stdlib::allocation::replace_bounded;
use crate::stdlib::compile_regex;
use crate::{AgentError, ToolError};

impl Frame {
    pub fn evaluate_semantic_if(&mut self, statement: &SemanticIf) -> Outcome {
        let text = self
            .evaluate_expression(&statement.subject)?
            .to_model_text()?;
        self.context.budget.count_bytes(text.len());
        let is_fast_match = match &statement.fast_match {
            Some(pattern) => self.matches_fast_pattern(pattern, &text)?,
            None => false,
        };
        if is_fast_match || self.judge_condition(&statement.condition.text, &text)? {
            return self.execute_block(&statement.then);
        }
        let otherwise = statement.otherwise.as_ref();
        otherwise.map_or(Ok(Value::Null), |body| self.execute_block(body))
    }

    fn matches_fast_pattern(&self, pattern: &Label, text: &str) -> FlowResult<bool> {
        let (regex, _reservation) = compile_regex(&pattern.text, "i").map_err(|error| {
            let error = match error {
                ToolError::Fatal(failure) => FlowError::from_tool_failure(failure),
                other => FlowError::value_error(format!("`fast_match` is invalid: {other}")),
            };
            self.attach_span(error, pattern.span)
        })?;
        Ok(regex.is_match(text))
    }

    pub fn evaluate_intent_match(
        &mut self,
        subject: &Expr,
        arms: &[(Option<Label>, Expr)],
    ) -> Outcome {
        let subject = self.evaluate_expression(subject)?;
        let labels: Vec<_> = arms
            .iter()
            .filter_map(|(label, _)| Some(label.as_ref()?.text.as_str()))
            .collect();
        let text = subject.to_model_text()?;
        let judge = self.context.interpreter.create_judge();
        let intent = self.wait_for_judge(
            &text,
            judge.classify_intent(&labels, &text, &self.context.cancel),
        )?;
        drop(text);
        let find_arm = |intent: Option<&String>| {
            arms.iter()
                .find(|(label, _)| label.as_ref().map(|label| &label.text) == intent)
        };
        match find_arm(intent.as_ref()).or_else(|| find_arm(None)) {
            Some((_, body)) => self.evaluate_handler(body, subject),
            None => Ok(Value::Null),
        }
    }

    pub fn execute_loop_until(&mut self, body: &Block, condition: &Expr) -> Outcome<()> {
        let outer_loop_count = self.loop_count;
        let outcome = self.repeat_until(body, condition);
        if outer_loop_count > 0 {
            self.loop_count = outer_loop_count;
        }
        outcome
    }

    fn repeat_until(&mut self, body: &Block, condition: &Expr) -> Outcome<()> {
        let initial_turn_count = self.context.budget.turn_count();
        for iteration in 1.. {
            self.context.budget.check_loop_turns(initial_turn_count)?;
            self.loop_count = iteration;
            if self.run_iteration(body)?.is_break() {
                break;
            }
            let is_done = match self.evaluate_expression(condition)? {
                Value::Text(condition) if condition.get_truth_value().is_none() => {
                    self.judge_condition(&condition, &self.serialize_judge_variables()?)?
                }
                value => value.is_truthy(),
            };
            if is_done {
                break;
            }
        }
        Ok(())
    }

    /// Returns the data variables as JSON for the judge. Secrets are redacted, because the program
    /// does not select the variables that are sent.
    fn serialize_judge_variables(&self) -> FlowResult<String> {
        self.redact_secrets(self.collect_data_variables(|_| true).to_json()?)
    }

    fn redact_secrets(&self, json: String) -> FlowResult<String> {
        self.context
            .secrets
            .lock()
            .iter()
            .try_fold(json, |json, secret| {
                Ok(replace_bounded(
                    &json,
                    &escape_for_json(secret),
                    "[secret]",
                )?)
            })
    }

    fn judge_condition(&self, condition: &str, text: &str) -> FlowResult<bool> {
        let _reservation = reserve_request_buffers([condition])?;
        let judge = self.context.interpreter.create_judge();
        self.wait_for_judge(
            text,
            judge.evaluate_condition(condition, text, &self.context.cancel),
        )
    }

    /// Returns the index of the best of `candidates`, which are maps with a `number` and a
    /// `result`.
    pub fn judge_best_candidate(&self, candidates: Vec<Value>) -> FlowResult<usize> {
        let candidate_count = candidates.len();
        let json = self.redact_secrets(Value::from_iter(candidates).to_json()?)?;
        let judge = self.context.interpreter.create_judge();
        self.wait_for_judge(
            &json,
            judge.select_best(&json, candidate_count, &self.context.cancel),
        )
    }

    /// Waits for the judge's `request` about `text`. A failure raises, and never selects a branch.
    fn wait_for_judge<T>(
        &self,
        text: &str,
        request: impl Future<Output = Result<T, AgentError>>,
    ) -> FlowResult<T> {
        self.context.require_host_access("a model")?;
        let _reservation = reserve_request_buffers([text])?;
        self.context.budget.count_turn();
        let result = threads::block_until_cancelled(&self.context.cancel, request)?;
        self.context.count_step()?;
        result.map_err(|error| {
            let class = error.get_class();
            FlowError::from(error).wrap_with_class(class, "the judge failed: ")
        })
    }
}
