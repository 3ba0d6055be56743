//! Verifies a coding agent's submission as if it were the model's reply.

use nexa_core::error::Failure;

use super::{Search, SearchOutcome};
use crate::result::UnboundCandidate;
use crate::synthesis::prompt::list_reply_kinds;
use crate::synthesis::submission::{Submission, read_disclosed, record_feedback};
use crate::task::ModelAction;
use crate::verify::properties::validate_properties;

impl Search<'_> {
    pub(super) async fn verify_agent_submission(
        &mut self,
        submission: &Submission,
    ) -> Result<SearchOutcome, Failure> {
        let plan = self.plan;
        let action = match plan.task.workspace {
            Some(workspace) => workspace.interpret_edits(&submission.body),
            None => self.interpret_reply(
                list_reply_kinds(plan.task).first().unwrap_or(&""),
                &submission.body,
            ),
        };
        let implementation = match action {
            ModelAction::Propose(implementation) => implementation,
            ModelAction::Refused(reason) => {
                return Ok(SearchOutcome::SubmissionRejected(format!(
                    "- The submission cannot be used: {reason}"
                )));
            }
        };
        self.feedback_builder.disclosed =
            plan.session.store().read(|db| read_disclosed(db, plan))?;
        let candidate = UnboundCandidate {
            implementation,
            origin: submission.origin.clone(),
        };
        if self.verify_new_candidate(candidate).await? {
            return Ok(SearchOutcome::Accepted);
        }
        self.cache.discard_unverified()?;
        // No code can satisfy a property that a case contradicts, so the agent must not retry.
        if !plan.task.goal.properties.is_empty() {
            validate_properties(plan.session, plan.task).await?;
        }
        let feedback = self
            .last_verification
            .as_ref()
            .map(|verification| record_feedback(plan, verification));
        Ok(SearchOutcome::SubmissionRejected(
            feedback.transpose()?.unwrap_or_default(),
        ))
    }
}
