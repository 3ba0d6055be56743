//! Sends one goal's model requests within its budget, and retries transient errors.

use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::open::program::Implementation;
use nexa_model::{Message, ModelError, Reply, Request};
use serde_json::Value;
use tokio::time::Instant;

use crate::budget::{GoalBudget, PromptSize};
use crate::environment::LoadedEnvironment;
use crate::error::EngineError;
use crate::event::{Event, Purpose};
use crate::evidence::store::CheckResult;
use crate::result::BuildUsage;
use crate::session::{Mode, Session};
use crate::synthesis::extraction::extract_reply;
use crate::synthesis::prompt::create_review_prompt;
use crate::synthesis::reply::{
    ModelReply, create_candidate_schema, create_review_schema, parse_review_reply,
};
use crate::task::Task;
use crate::verify::verifier::Reviewer;

/// An allowance for the tokens that a provider adds to the prompt and the schema.
const PROMPT_OVERHEAD_TOKENS: u64 = 256;

pub struct BudgetedModelClient<'a> {
    session: &'a Session,
    /// The environment whose model is used in place of the session's.
    selected_environment: Option<LoadedEnvironment>,
    goal: &'a str,
    pub budget: GoalBudget,
    pub usage: BuildUsage,
    /// Whether a request is in flight, or waiting to be retried.
    pub is_waiting: bool,
    /// The error of the last reply, if it reached the output cap.
    pub last_cut_off: Option<Failure>,
}

impl<'a> BudgetedModelClient<'a> {
    pub fn new(session: &'a Session, goal: &'a str, budget: GoalBudget) -> Self {
        Self {
            session,
            selected_environment: None,
            goal,
            budget,
            usage: BuildUsage::default(),
            is_waiting: false,
            last_cut_off: None,
        }
    }

    pub fn select_model(&mut self, environment: LoadedEnvironment) {
        self.selected_environment = Some(environment);
    }

    fn get_environment(&self) -> &LoadedEnvironment {
        self.selected_environment
            .as_ref()
            .unwrap_or(self.session.loaded_environment())
    }

    /// Fails if no request could be sent, whatever the budget.
    pub fn require_model(&self) -> Result<(), Failure> {
        match self.session.mode() {
            Mode::Resolve => self.get_environment().require_model().map(drop),
            Mode::Locked => Err(EngineError::ModelLockedOut.into()),
            Mode::DryRun => Ok(()),
        }
    }

    pub async fn request_candidate(
        &mut self,
        purpose: Purpose,
        prompt: String,
        kinds: &[&str],
    ) -> Result<ModelReply, Failure> {
        let schema = create_candidate_schema(kinds);
        let reply = self.request_with_retries(purpose, prompt, schema).await?;
        Ok(reply
            .and_then(|reply| extract_reply(&reply.text, kinds))
            .unwrap_or_else(ModelReply::Unusable))
    }

    /// Returns the reply as JSON, or `None` if it is something else.
    pub async fn request_json(
        &mut self,
        purpose: Purpose,
        prompt: String,
        schema: Value,
    ) -> Result<Option<Json>, Failure> {
        let reply = self.request_with_retries(purpose, prompt, schema).await?;
        Ok(reply.and_then(|reply| parse_strictly(&reply)).ok())
    }

    /// Requests a review. An unparsable reply is not a result, so the request is repeated.
    async fn request_review(&mut self, prompt: String) -> Result<CheckResult, Failure> {
        let mut reply = self
            .request_with_retries(Purpose::Review, prompt.clone(), create_review_schema())
            .await?;
        loop {
            let reason = match reply.and_then(|reply| parse_review_reply(&parse_strictly(&reply)?))
            {
                Ok(check_result) => return Ok(check_result),
                Err(reason) => reason,
            };
            let retry_prompt = format!("{prompt}\n\nYour last reply could not be used: {reason}.");
            let invalid = Failure::from(EngineError::InvalidReview(reason));
            self.emit_notice(invalid.message.clone());
            reply = match self
                .request_with_retries(Purpose::Review, retry_prompt, create_review_schema())
                .await
            {
                Err(failure) if is_budget_error(&failure) => return Err(invalid),
                other => other?,
            };
        }
    }

    pub fn emit_notice(&self, message: String) {
        self.session.emit_event(|| Event::Notice {
            goal: self.goal.to_owned(),
            message,
        });
    }

    /// Returns the reply, or why it is unusable although another request may succeed.
    async fn request_with_retries(
        &mut self,
        purpose: Purpose,
        prompt: String,
        schema: Value,
    ) -> Result<Result<Reply, String>, Failure> {
        let request = Request {
            messages: vec![Message::user(prompt.clone())],
            schema: Some(schema),
            ..Request::default()
        };
        self.send_with_retries(purpose, prompt, request).await
    }

    /// Like [`Self::request_with_retries`], for the messages, tools and schema of `request`.
    /// `prompt` is the text that the request's event shows.
    pub async fn send_with_retries(
        &mut self,
        purpose: Purpose,
        prompt: String,
        request: Request,
    ) -> Result<Result<Reply, String>, Failure> {
        self.require_model()?;
        let goal = self.goal;
        let create_request_event = || Event::ModelAsked {
            goal: goal.to_owned(),
            purpose,
            prompt: prompt.clone(),
        };
        if self.session.mode() == Mode::DryRun {
            self.session.emit_event(create_request_event);
            return Err(EngineError::DryRun.into());
        }
        // No tokeniser produces more than one token per byte, and the estimate assumes three bytes.
        let upper_bound = 3 * request.estimate_input_tokens() + PROMPT_OVERHEAD_TOKENS;
        let mut request = Request {
            key: match purpose {
                Purpose::Implement => format!("implement {goal}"),
                Purpose::Review => format!("review {goal}"),
                Purpose::Compare => format!("compare {goal}"),
                Purpose::Suggest => format!("suggest {goal}"),
            },
            model: self.get_environment().environment().model.clone(),
            ..request
        };
        let size = PromptSize {
            estimate: request.estimate_input_tokens(),
            upper_bound,
        };
        let mut retries = 0;
        loop {
            self.is_waiting = true;
            let outcome = self
                .send_request(&mut request, size, create_request_event)
                .await?;
            let error = match outcome {
                Ok(reply) => {
                    self.is_waiting = false;
                    self.last_cut_off = None;
                    for warning in &reply.warnings {
                        self.emit_notice(warning.clone());
                    }
                    if !reply.tool_calls.is_empty() && request.tools.is_empty() {
                        return Ok(Err("it calls a tool, and none was offered".to_owned()));
                    }
                    return Ok(Ok(reply));
                }
                Err(
                    error @ ModelError::CutOff {
                        during_reasoning: true,
                        ..
                    },
                ) => {
                    let raised_cap = self.budget.raise_output_cap();
                    let Some(cap) = raised_cap.filter(|_| self.budget.has_calls()) else {
                        return Err(error.into());
                    };
                    self.emit_notice(format!("{error}; trying again with a cap of {cap} tokens"));
                    continue;
                }
                Err(error @ ModelError::CutOff { .. }) => {
                    let reason = error.to_string();
                    self.last_cut_off = Some(error.into());
                    return Ok(Err(reason));
                }
                Err(error) if is_tool_rejection(&request, &error) => {
                    self.is_waiting = false;
                    return Ok(Err(error.to_string()));
                }
                Err(error) => error,
            };
            let is_before_deadline =
                |delay: &_| Instant::now() + *delay < self.budget.deadline.expires_at;
            let delay = error.get_retry_delay(retries).filter(is_before_deadline);
            let Some(delay) = delay.filter(|_| self.budget.has_calls()) else {
                return Err(error.into());
            };
            self.emit_notice(format!("{}: {error}; trying again", error.code()));
            tokio::time::sleep(delay).await;
            retries += 1;
        }
    }

    /// Sends one request. The outer error is from the budget or the API key, and the inner one from
    /// the provider.
    async fn send_request(
        &mut self,
        request: &mut Request,
        size: PromptSize,
        create_request_event: impl FnOnce() -> Event,
    ) -> Result<Result<Reply, ModelError>, Failure> {
        let loaded_environment = self.get_environment().clone();
        loaded_environment.endpoint()?.check_key()?;
        let reservation = self.budget.reserve_request(size).await?;
        request.max_output_tokens = Some(reservation.output_tokens);
        self.session.emit_event(create_request_event);
        // The call counts even if it is dropped before its reply.
        self.usage.model_calls += 1;
        let started = Instant::now();
        let outcome = loaded_environment
            .require_model()?
            .complete_request(request)
            .await;
        let charged = outcome
            .as_ref()
            .map_or_else(ModelError::get_usage, |reply| Some(reply.usage));
        let charged = charged.unwrap_or_default();
        let usage = BuildUsage {
            model_calls: 0,
            input_tokens: charged.input_tokens,
            output_tokens: charged.output_tokens,
            tokens_estimated: charged.estimated,
        };
        self.usage += usage;
        self.session.emit_event(|| Event::ModelAnswered {
            goal: self.goal.to_owned(),
            usage: BuildUsage {
                model_calls: 1,
                ..usage
            },
            seconds: started.elapsed().as_secs_f64(),
        });
        reservation.commit_usage(usage.total_tokens());
        Ok(outcome)
    }
}

impl Reviewer for BudgetedModelClient<'_> {
    async fn review_candidate(
        &mut self,
        task: &Task<'_>,
        rule: &str,
        implementation: &Implementation,
        output: Option<&Json>,
    ) -> Result<CheckResult, Failure> {
        self.request_review(create_review_prompt(task, rule, implementation, output))
            .await
    }
}

/// Returns whether `failure` reports an exhausted call or token budget.
pub fn is_budget_error(failure: &Failure) -> bool {
    [ErrorCode::ModelCallBudget, ErrorCode::ModelTokenBudget].contains(&failure.code)
}

/// Returns whether `error`, for a first `request` with tools, suggests that the model has none.
fn is_tool_rejection(request: &Request, error: &ModelError) -> bool {
    let mentions_tools = |message: &str| {
        let message = message.to_lowercase();
        message.contains("tool") || message.contains("function")
    };
    let is_rejection = match error {
        ModelError::Provider { message, .. } => mentions_tools(message),
        ModelError::EmptyReply { .. } | ModelError::Stopped { .. } => true,
        _ => false,
    };
    is_rejection && !request.tools.is_empty() && request.messages.len() == 1
}

/// A review is not verified by execution, so an ambiguous one is never repaired.
fn parse_strictly(reply: &Reply) -> Result<Json, String> {
    let text = reply
        .extract_json_text()
        .map_err(|error| error.to_string())?;
    Json::parse(text).map_err(|error| format!("it is not JSON: {error}"))
}
