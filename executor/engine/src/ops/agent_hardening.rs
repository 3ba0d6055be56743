//! Hardens one function for a coding agent, which passes the questions on to the user.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::Lock;

use crate::harden::report::GoalHardening;
use crate::ops::audience::withhold_case_details;
use crate::ops::harden::{HardenOptions, harden_program};
use crate::session::Session;

pub(crate) async fn get_hardening_questions(
    session: &Session,
    program: &CheckedProgram,
    lock: &Lock,
    goal: &str,
) -> Result<GoalHardening, Failure> {
    let options = HardenOptions {
        goal: Some(goal.to_owned()),
        ..HardenOptions::default()
    };
    let mut hardening = harden_program(session, program, lock, &options)
        .await?
        .goals
        .pop()
        .unwrap_or_default();
    let Some(failure) = hardening.failure.take() else {
        return Ok(hardening);
    };
    Err(match failure.code {
        // The original message has the names of exceptions that hidden cases raised.
        code @ (ErrorCode::NotBuilt | ErrorCode::EvidenceStale) => Failure::new(
            code,
            format!("`{goal}` has no locked code that passes its checks"),
        )
        .with_hint("submit its code first"),
        _ => withhold_case_details(failure),
    })
}
