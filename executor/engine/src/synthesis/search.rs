//! Verifies fixed and cached candidates, then requests new ones from the model until one is
//! accepted.

mod agent;
mod hardening;
mod repository;

use std::collections::{BTreeSet, HashSet};

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::open::Target;
use nexa_core::open::program::{Capability, Implementation};

use crate::budget::GoalBudget;
use crate::error::EngineError;
use crate::event::{CandidateSource, Event, Purpose};
use crate::result::{AUTHOR, BuildUsage, UnboundCandidate};
use crate::session::Mode;
use crate::synthesis::candidate_cache::CandidateCache;
use crate::synthesis::feedback::FeedbackBuilder;
use crate::synthesis::model_client::{BudgetedModelClient, is_budget_error};
use crate::synthesis::prompt::{
    Conversation, PreviousAttempt, create_implementation_prompt, list_reply_kinds,
};
use crate::synthesis::reply::ModelReply;
use crate::synthesis::submission::CodeSource;
use crate::target::create_candidate;
use crate::target::python::candidate::append_adapter;
use crate::task::ModelAction;
use crate::verify::cases::collect_check_cases;
use crate::verify::plan::{RequirementKind, VerificationPlan};
use crate::verify::properties::validate_properties;
use crate::verify::verifier::Verification;
use nexa_fs::truncate_end;
use nexa_sandbox::HashSeed;
use tracing::debug;

/// The result of a search that ended without an error.
pub enum SearchOutcome {
    Accepted,
    /// A patch was accepted, but no check went from failing to passing.
    AcceptedUntested,
    /// The fixed candidate failed verification.
    Rejected,
    /// An agent's submission failed, with this feedback.
    SubmissionRejected(String),
    Question(String),
    /// The budget with this code was exhausted after a candidate had failed.
    Unsolved(ErrorCode),
}

pub struct Search<'a> {
    plan: &'a VerificationPlan<'a>,
    model_client: BudgetedModelClient<'a>,
    cache: CandidateCache<'a>,
    feedback_builder: FeedbackBuilder,
    conversation: Conversation,
    attempt_count: u32,
    failed_candidates: HashSet<Digest>,
    last_verification: Option<Verification>,
    /// The frozen inputs that were disclosed before the last verified candidate was written.
    disclosed: BTreeSet<Digest>,
    /// The last candidate that failed, and the inputs on which it did.
    last_failure: Option<(Implementation, Vec<Json>)>,
}

impl<'a> Search<'a> {
    pub fn new(plan: &'a VerificationPlan<'a>, budget: GoalBudget) -> Self {
        Self {
            plan,
            model_client: BudgetedModelClient::new(plan.session, &plan.task.goal.name, budget),
            cache: CandidateCache::new(plan),
            feedback_builder: FeedbackBuilder::new(plan),
            conversation: Conversation {
                history: PreviousAttempt::None,
                last_reply_error: None,
            },
            attempt_count: 0,
            failed_candidates: HashSet::new(),
            last_verification: None,
            disclosed: BTreeSet::new(),
            last_failure: None,
        }
    }

    pub async fn run_to_completion(&mut self) -> Result<SearchOutcome, Failure> {
        let outcome = self.find_candidate().await?;
        let output = self
            .last_verification
            .as_ref()
            .and_then(|verification| verification.output.as_ref());
        if let (SearchOutcome::Accepted, Some(workspace), Some(patch)) =
            (&outcome, self.plan.task.workspace, output)
            && workspace.is_change_untested(patch).await?
        {
            return Ok(SearchOutcome::AcceptedUntested);
        }
        Ok(outcome)
    }

    async fn find_candidate(&mut self) -> Result<SearchOutcome, Failure> {
        if let Some((candidate, source)) = self.get_fixed_candidate() {
            let accepted = self.verify_candidate(candidate, source).await?;
            return Ok(if accepted {
                SearchOutcome::Accepted
            } else {
                SearchOutcome::Rejected
            });
        }
        let code_source = self.plan.session.code_source();
        if let CodeSource::Agent(submission) = code_source
            && submission.goal == self.plan.task.goal.name
        {
            return self.verify_agent_submission(submission).await;
        }
        for candidate in self.cache.list_candidates()? {
            if self
                .verify_candidate(candidate, CandidateSource::Earlier)
                .await?
            {
                return Ok(SearchOutcome::Accepted);
            }
            self.record_failure(None)?;
        }
        if self.try_cached_alternatives().await? {
            return Ok(SearchOutcome::Accepted);
        }
        if let CodeSource::StoredOnly | CodeSource::Agent(_) = code_source {
            return Err(EngineError::NotSubmitted(self.plan.task.goal.name.clone()).into());
        }
        if self.last_verification.is_none()
            && let Some(candidate) = self.cache.find_previous_candidate()?
        {
            self.feedback_builder.disclosed = self.cache.get_disclosed(&candidate)?;
            self.conversation.history = PreviousAttempt::Outdated(candidate.implementation.body);
        }
        self.check_prerequisites().await?;
        if let Some(workspace) = self.plan.task.workspace {
            return self.search_repository(workspace).await;
        }
        loop {
            match self.run_model_turn().await {
                Ok(None) => {}
                Ok(Some(SearchOutcome::Accepted)) => return self.replace_overfitted_code().await,
                Ok(Some(outcome)) => return Ok(outcome),
                Err(failure) => return self.classify_budget_error(failure),
            }
        }
    }

    /// Returns what the search is doing, for a timeout's message.
    pub fn describe_current_step(&self) -> &'static str {
        if self.model_client.is_waiting {
            "waiting for the model"
        } else {
            "running the candidate"
        }
    }

    pub fn into_parts(self) -> (Option<Verification>, BTreeSet<Digest>, BuildUsage) {
        (
            self.last_verification,
            self.disclosed,
            self.model_client.usage,
        )
    }

    fn get_fixed_candidate(&self) -> Option<(UnboundCandidate, CandidateSource)> {
        let task = self.plan.task;
        if let Some(implementation) = task.goal.implementation.clone() {
            let origin = AUTHOR.to_owned();
            return Some((
                UnboundCandidate {
                    implementation,
                    origin,
                },
                CandidateSource::Author,
            ));
        }
        let offered = task
            .offered
            .clone()
            .map(|candidate| (candidate, CandidateSource::Offered));
        offered.or_else(|| {
            Some((
                UnboundCandidate::from_locked(self.plan.get_replayed_entry()?),
                CandidateSource::Earlier,
            ))
        })
    }

    /// Detects invalid cases, a missing model or a missing sandbox before the first model call.
    async fn check_prerequisites(&self) -> Result<(), Failure> {
        let VerificationPlan { session, task, .. } = self.plan;
        for (kind, _) in self.plan.list_requirements() {
            if let RequirementKind::Check(check) = kind {
                collect_check_cases(task, check)?;
            }
        }
        self.model_client.require_model()?;
        let runs_code =
            task.goal.has_capability(Capability::SandboxExec) || task.workspace.is_some();
        if runs_code && session.mode() == Mode::Resolve {
            session.require_sandbox(task.types.target).await?;
            if !task.goal.properties.is_empty() {
                validate_properties(session, task).await?;
            }
        }
        Ok(())
    }

    /// Sends one request and verifies its candidate. Returns `None` if the search continues.
    async fn run_model_turn(&mut self) -> Result<Option<SearchOutcome>, Failure> {
        let VerificationPlan { session, task, .. } = self.plan;
        let kinds = list_reply_kinds(task);
        let (target, can_execute) = (
            task.types.target,
            task.goal.has_capability(Capability::SandboxExec),
        );
        if can_execute && session.mode() == Mode::Resolve && self.model_client.budget.has_calls() {
            session
                .sandboxes()
                .prewarm_sandbox(target, HashSeed::Default);
            if task.goal.is_function() {
                session
                    .sandboxes()
                    .prewarm_sandbox(target, HashSeed::Alternate);
            }
        }
        let packages = if can_execute {
            session
                .loaded_environment()
                .sandboxes()
                .with_target(target)
                .list_packages()
                .await?
        } else {
            Vec::new()
        };
        let prompt = create_implementation_prompt(task, &packages, &self.conversation);
        let (action, body) = match self
            .model_client
            .request_candidate(Purpose::Implement, prompt, &kinds)
            .await?
        {
            ModelReply::Question(question) => return Ok(Some(SearchOutcome::Question(question))),
            ModelReply::Unusable(reason) => (ModelAction::Refused(reason), String::new()),
            ModelReply::Code { kind, body } => (self.interpret_reply(&kind, &body), body),
        };
        self.conversation.last_reply_error = None;
        match action {
            ModelAction::Refused(reason) => {
                self.model_client
                    .emit_notice(EngineError::InvalidProposal(reason.clone()).to_string());
                self.conversation.last_reply_error = Some(reason);
            }
            ModelAction::Propose(implementation) => {
                let is_literal = !implementation.kind.is_executable();
                let candidate = UnboundCandidate {
                    implementation,
                    origin: session.environment().model.clone(),
                };
                if self.verify_new_candidate(candidate).await? {
                    return Ok(Some(SearchOutcome::Accepted));
                }
                self.record_failure(is_literal.then_some(body))?;
            }
        }
        Ok(None)
    }

    async fn verify_new_candidate(&mut self, candidate: UnboundCandidate) -> Result<bool, Failure> {
        self.cache
            .save_unverified(&candidate, &self.feedback_builder.disclosed)?;
        if self
            .verify_candidate(candidate.clone(), CandidateSource::Model)
            .await?
        {
            return Ok(true);
        }
        let Some(implementation) = self.adapt_mistyped_code(&candidate.implementation) else {
            return Ok(false);
        };
        let adapted = UnboundCandidate {
            implementation,
            ..candidate
        };
        self.cache
            .save_unverified(&adapted, &self.feedback_builder.disclosed)?;
        self.verify_candidate(adapted, CandidateSource::Model).await
    }

    /// Returns the code behind a `solve` adapter, if it failed only by returning values such as
    /// tuples or NumPy numbers, which JSON converts. That saves a model call.
    fn adapt_mistyped_code(&self, implementation: &Implementation) -> Option<Implementation> {
        let (task, verification) = (self.plan.task, self.last_verification.as_ref()?);
        let cases = verification
            .list_failures()
            .flat_map(|evidence| &evidence.cases);
        let mut failed = cases.filter(|case| !case.passed).peekable();
        failed.peek()?;
        // Native code gets dependency values in another way than `solve` does.
        if !failed.all(|case| case.observed == ErrorCode::TypeMismatch.as_str())
            || !task.upstream.values.is_empty()
        {
            return None;
        }
        let code = match task.types.target {
            Target::Python => append_adapter(&implementation.body, task.goal, task.types)?,
            Target::TypeScript => return None,
        };
        Some(Implementation::from_code(task.types.target, code))
    }

    fn interpret_reply(&self, kind: &str, body: &str) -> ModelAction {
        let task = self.plan.task;
        let can_execute = task.goal.has_capability(Capability::SandboxExec);
        match (kind, task.workspace) {
            _ if can_execute && kind == task.types.target.get_keyword() => {
                ModelAction::Propose(create_candidate(body, task.goal, task.types))
            }
            // A goal with `sandbox.exec` must work for any input, so a literal is rejected.
            ("value", None) if !can_execute => match Json::parse(body) {
                Ok(value) => ModelAction::Propose(Implementation::from_value(&value)),
                Err(error) => ModelAction::Refused(format!("its `body` is not JSON: {error}")),
            },
            _ => ModelAction::Refused(format!(
                "its `kind` is `{}`, not `{}`",
                truncate_end(kind, 40),
                list_reply_kinds(task).join("` or `")
            )),
        }
    }

    async fn verify_candidate(
        &mut self,
        candidate: UnboundCandidate,
        source: CandidateSource,
    ) -> Result<bool, Failure> {
        let VerificationPlan { session, task, .. } = self.plan;
        self.attempt_count += 1;
        debug!(
            attempt = self.attempt_count,
            ?source,
            "verifying a candidate"
        );
        session.emit_event(|| Event::CandidateProposed {
            goal: task.goal.name.clone(),
            attempt: self.attempt_count,
            source,
            implementation: candidate.implementation.clone(),
        });
        let requires_consistency = match source {
            CandidateSource::Author | CandidateSource::Offered => false,
            CandidateSource::Earlier => !self.cache.is_locked(&candidate),
            CandidateSource::Model => true,
        };
        if task.goal.is_open() {
            self.disclosed = match source {
                CandidateSource::Model => self.feedback_builder.disclosed.clone(),
                _ => self.cache.get_disclosed(&candidate)?,
            };
        }
        let verification = self
            .last_verification
            .insert(Verification::new(self.plan.bind_candidate(candidate)));
        let accepted = verification
            .verify_requirements(self.plan, &mut self.model_client, requires_consistency)
            .await?;
        self.cache.save_last_verification(verification)?;
        if accepted && task.goal.is_open() {
            self.cache
                .save_accepted(&verification.candidate.to_unbound())?;
        }
        Ok(accepted)
    }

    fn record_failure(&mut self, reply_body: Option<String>) -> Result<(), Failure> {
        if let Some(verification) = &self.last_verification {
            if verification
                .list_failures()
                .all(|evidence| evidence.inconclusive)
            {
                self.cache
                    .save_inconclusive(&verification.candidate.to_unbound())?;
            }
            let cases = verification
                .list_failures()
                .flat_map(|evidence| &evidence.cases);
            let inputs = cases
                .filter(|case| !case.passed)
                .flat_map(|case| Json::parse(&case.input));
            self.last_failure = Some((
                verification.candidate.implementation.clone(),
                inputs.collect(),
            ));
            // Line numbers in the feedback refer to the candidate, not to the reply's text.
            let body =
                reply_body.unwrap_or_else(|| verification.candidate.implementation.body.clone());
            self.feedback_builder.disclosed.extend(&self.disclosed);
            let feedback = self
                .feedback_builder
                .build_feedback(self.plan, verification)?;
            let is_repeated = !self.failed_candidates.insert(verification.subject)
                || matches!(self.conversation.history, PreviousAttempt::Repeated { .. });
            self.conversation.history = if is_repeated {
                PreviousAttempt::Repeated { feedback }
            } else {
                PreviousAttempt::Failed { body, feedback }
            };
        }
        Ok(self.cache.discard_unverified()?)
    }

    /// Maps a budget `failure` to its root cause: `Unsolved` if a candidate failed verification, or
    /// the reply error if the last reply was unusable.
    fn classify_budget_error(&self, failure: Failure) -> Result<SearchOutcome, Failure> {
        if !is_budget_error(&failure) {
            return Err(failure);
        }
        let has_failed = self
            .last_verification
            .as_ref()
            .is_some_and(|verification| verification.list_failures().next().is_some());
        match &self.conversation.last_reply_error {
            _ if has_failed => Ok(SearchOutcome::Unsolved(failure.code)),
            Some(reason) => Err(self
                .model_client
                .last_cut_off
                .clone()
                .unwrap_or_else(|| EngineError::InvalidProposal(reason.clone()).into())),
            None => Err(failure),
        }
    }
}
