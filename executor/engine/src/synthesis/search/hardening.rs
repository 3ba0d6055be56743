//! The steps of a search that use hardening: trying cached alternatives, and rejecting overfitted repairs.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::program::Implementation;

use super::{Search, SearchOutcome};
use crate::event::CandidateSource;
use crate::harden::alternatives::list_cached_alternatives;
use crate::harden::overfitting::{Overfitting, detect_overfitting};
use crate::synthesis::prompt::PreviousAttempt;

impl Search<'_> {
    /// Returns whether a candidate that `nexa harden` requested is accepted. One that fails is not
    /// shown to the model.
    pub(super) async fn try_cached_alternatives(&mut self) -> Result<bool, Failure> {
        let task = self.plan.task;
        if task.fresh || !task.goal.is_function() {
            return Ok(false);
        }
        for alternative in list_cached_alternatives(self.plan.session.store(), task)? {
            let previous = (self.last_verification.take(), self.disclosed.clone());
            if self
                .verify_candidate(alternative, CandidateSource::Earlier)
                .await?
            {
                return Ok(true);
            }
            (self.last_verification, self.disclosed) = previous;
        }
        Ok(false)
    }

    /// Requests general code once if the accepted code only special-cases the inputs that failed.
    /// Code that still does so is accepted, and gets the first question of `nexa harden`.
    pub(super) async fn replace_overfitted_code(&mut self) -> Result<SearchOutcome, Failure> {
        let Some((failed_code, inputs)) = self.last_failure.clone() else {
            return Ok(SearchOutcome::Accepted);
        };
        let Some((code, overfitting)) = self.record_overfitting(&failed_code, &inputs).await?
        else {
            return Ok(SearchOutcome::Accepted);
        };
        let literal = overfitting.literal.format_excerpt(60);
        self.model_client.emit_notice(format!(
            "the code special-cases {literal}, which the feedback named"
        ));
        if !self.model_client.budget.has_calls() {
            return Ok(SearchOutcome::Accepted);
        }
        let accepted = (self.last_verification.take(), self.disclosed.clone());
        self.conversation.history = PreviousAttempt::Failed {
            body: code.body,
            feedback: format!(
                "- It special-cases {literal}, and is still wrong for similar inputs. Implement the general rule, without naming {literal}."
            ),
        };
        match self.run_model_turn().await {
            Ok(Some(SearchOutcome::Accepted)) => {
                drop(self.record_overfitting(&failed_code, &inputs).await?)
            }
            Err(failure) if failure.code == ErrorCode::Cancelled => return Err(failure),
            _ => (self.last_verification, self.disclosed) = accepted,
        }
        Ok(SearchOutcome::Accepted)
    }

    /// Returns the accepted code, if it overfits to the `inputs` on which `failed_code` failed.
    async fn record_overfitting(
        &mut self,
        failed_code: &Implementation,
        inputs: &[nexa_core::json::Json],
    ) -> Result<Option<(Implementation, Overfitting)>, Failure> {
        let (session, task) = (self.plan.session, self.plan.task);
        let accepted = self
            .last_verification
            .as_ref()
            .map(|verification| verification.candidate.implementation.clone());
        let Some(code) =
            accepted.filter(|code| task.goal.is_function() && code.kind.is_executable())
        else {
            return Ok(None);
        };
        let overfitting = detect_overfitting(session, task, [failed_code, &code], inputs).await?;
        if let Some(overfitting) = &overfitting {
            overfitting.save_for_code(session, &code)?;
        }
        Ok(overfitting.map(|overfitting| (code, overfitting)))
    }
}
