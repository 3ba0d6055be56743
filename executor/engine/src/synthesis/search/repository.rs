//! Runs the model's conversation for a goal that has a repository, and verifies what it submits.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::program::Implementation;

use super::{Search, SearchOutcome};
use crate::error::EngineError;
use crate::event::Purpose;
use crate::patch::conversation::{ContextSize, RepositoryConversation, TurnOutcome};
use crate::result::UnboundCandidate;
use crate::synthesis::model_client::is_budget_error;
use crate::synthesis::prompt::{PreviousAttempt, create_workspace_prompt};
use crate::target::create_candidate;
use crate::task::Workspace;

impl Search<'_> {
    /// A patch that no test shows to work is accepted after the model was asked for one such test.
    pub(super) async fn search_repository(
        &mut self,
        workspace: &dyn Workspace,
    ) -> Result<SearchOutcome, Failure> {
        let task = self.plan.task;
        let contract = create_workspace_prompt(task, &self.conversation);
        let size = ContextSize::from_output_cap(self.model_client.budget.get_output_cap());
        let mut conversation = workspace.start_conversation(&contract, size);
        let mut is_accepted = false;
        loop {
            let implementation = match self.run_repository_turn(&mut conversation).await {
                Ok(TurnOutcome::Continue) => continue,
                Ok(TurnOutcome::Propose(implementation)) => implementation,
                Ok(TurnOutcome::Python(body)) => create_candidate(&body, task.goal, task.types),
                Ok(TurnOutcome::Question(_) | TurnOutcome::Unusable(_)) if is_accepted => {
                    return Ok(SearchOutcome::Accepted);
                }
                Ok(TurnOutcome::Question(question)) => {
                    return Ok(SearchOutcome::Question(question));
                }
                Ok(TurnOutcome::Unusable(reason)) => {
                    self.model_client
                        .emit_notice(EngineError::InvalidProposal(reason.clone()).to_string());
                    self.conversation.last_reply_error = Some(reason);
                    if self.model_client.last_cut_off.is_none() {
                        conversation.disable_unused_tools();
                    }
                    continue;
                }
                // Verifying the last edits takes no model call.
                Err(failure) => match conversation.take_unsubmitted_patch() {
                    Some(implementation) if is_budget_error(&failure) && !is_accepted => {
                        implementation
                    }
                    _ if is_accepted && failure.code != ErrorCode::Cancelled => {
                        self.model_client
                            .emit_notice(format!("the model added no test: {failure}"));
                        return Ok(SearchOutcome::Accepted);
                    }
                    Some(_) | None => return self.classify_budget_error(failure),
                },
            };
            is_accepted = self
                .verify_submission(implementation, &mut conversation)
                .await?;
            let verification = self.last_verification.as_ref().filter(|_| is_accepted);
            if let Some(patch) = verification.and_then(|verification| verification.output.as_ref())
            {
                if conversation.has_requested_test() || !workspace.is_change_untested(patch).await?
                {
                    return Ok(SearchOutcome::Accepted);
                }
                conversation.request_test(patch)?;
            }
        }
    }

    async fn run_repository_turn(
        &mut self,
        conversation: &mut RepositoryConversation<'_>,
    ) -> Result<TurnOutcome, Failure> {
        let (request, new_text) = conversation.create_request();
        let reply = self
            .model_client
            .send_with_retries(Purpose::Implement, new_text, request)
            .await?;
        self.conversation.last_reply_error = None;
        conversation.handle_reply(reply).await
    }

    /// Verifies `implementation`, and adds the feedback on a failure to `conversation`.
    async fn verify_submission(
        &mut self,
        implementation: Implementation,
        conversation: &mut RepositoryConversation<'_>,
    ) -> Result<bool, Failure> {
        let candidate = UnboundCandidate {
            implementation,
            origin: self.plan.session.environment().model.clone(),
        };
        if self.verify_new_candidate(candidate).await? {
            return Ok(true);
        }
        self.conversation.history = PreviousAttempt::None;
        self.record_failure(None)?;
        match &self.conversation.history {
            PreviousAttempt::Failed { feedback, .. } => {
                conversation.report_failure(feedback, false)
            }
            PreviousAttempt::Repeated { feedback } => conversation.report_failure(feedback, true),
            PreviousAttempt::None | PreviousAttempt::Outdated(_) => {}
        }
        Ok(false)
    }
}
