//! Loads the program of a request, which is either a client's plan or a source in the project.

use nexa_core::open::lock::LOCK_EXTENSION;
use nexa_core::open::{CheckedProgram, Plan};
use nexa_engine::ops::{Budget, BuildRequest, Lockfile, OperationContext};

use crate::credentials::Role;
use crate::error::{ApiError, RequestError};
use crate::project::{ProjectPath, check_program};
use crate::state::AppState;

/// The fields of a request that select its program and environment.
pub struct ProgramInput<'a> {
    pub plan: Option<Plan>,
    pub source: Option<&'a str>,
    pub environment: Option<&'a str>,
    pub budget: Budget,
}

impl ProgramInput<'_> {
    /// Returns the build request and its context. For a `source`, they are those of `nexa build`,
    /// so the build writes the lockfile, and `role` must be [`Role::Approver`].
    pub fn prepare_build(
        self,
        state: &AppState,
        role: Role,
    ) -> Result<(BuildRequest, OperationContext), ApiError> {
        let (request, source) = match (self.plan, self.source) {
            (Some(plan), None) => (BuildRequest::new(CheckedProgram::try_from(plan)?), None),
            (None, Some(_)) if role < Role::Approver => {
                return Err(RequestError::NotApprover.into());
            }
            (None, Some(source)) => {
                let source = ProjectPath::parse(source)?;
                let request = BuildRequest {
                    source_file: Some(source.as_path().to_owned()),
                    lockfile: Lockfile::Path(source.as_path().with_extension(LOCK_EXTENSION)),
                    ..BuildRequest::new(check_program(&source)?.program?)
                };
                (request, Some(source))
            }
            (Some(_), Some(_)) | (None, None) => {
                let message = "the request must have exactly one of `plan` and `source`";
                return Err(RequestError::Invalid(message.into()).into());
            }
        };
        let environment = state.load_environment(self.environment, source.as_ref())?;
        let context =
            state.create_context_for(environment, self.budget, request.program.goals.len())?;
        Ok((request, context))
    }
}

/// Rejects `checks` for a source. Its lockfile would depend on cases that are not in the project.
pub fn reject_checks_for_source(
    request: &BuildRequest,
    check_count: usize,
) -> Result<(), RequestError> {
    if request.source_file.is_some() && check_count > 0 {
        let message = "`checks` cannot be sent with `source`; write the cases to checks/NAME.jsonl";
        return Err(RequestError::Invalid(message.into()));
    }
    Ok(())
}
