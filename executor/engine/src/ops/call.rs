//! Calls the locked code of a build goal with new inputs. No model is involved.

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::Lock;
use nexa_core::open::program::DEPENDENCIES;

use crate::build::dependencies::ResolvedGoals;
use crate::error::{EngineError, require_goal};
use crate::session::Session;
use crate::task::Task;
use crate::verify::execution::CandidateRunner;

pub struct CallOutput {
    pub output: Json,
    /// The end of the printed output.
    pub log: String,
}

/// Calls the goal `name` with `inputs`, within the session's timeout.
///
/// `lock` must be the result of a build of `program`. The goal's `dependencies` are the locked
/// values, whatever `inputs` contains under that key.
pub async fn call_goal(
    session: &Session,
    program: &CheckedProgram,
    lock: &Lock,
    name: &str,
    mut inputs: Json,
) -> Result<CallOutput, Failure> {
    let goal = require_goal(program, name)?;
    let entry = lock
        .find_entry(name)
        .ok_or_else(|| EngineError::unknown_goal(name, program))?;
    program
        .types()
        .check_inputs(&inputs, goal.list_arguments())
        .map_err(EngineError::InputType)?;
    let upstream = ResolvedGoals::from_lock(program, lock).get_dependencies(goal);
    if let (Some(members), Some(values)) = (inputs.as_object_mut(), upstream.get_bound_values(goal))
    {
        members.insert(DEPENDENCIES.to_owned(), values);
    }
    let implementation = entry.to_implementation();
    let task = Task::new(String::new(), program, goal, upstream);
    let mut runner = CandidateRunner::new(session, &task, &implementation);
    let call = session
        .run_with_timeout("running the goal", runner.call_once(&inputs))
        .await?;
    let log = call.log.clone();
    Ok(CallOutput {
        output: call.into_value()?,
        log,
    })
}

/// Like [`call_goal`], for a `lock` that may be missing, incomplete or stale.
pub async fn call_locked_goal(
    session: &Session,
    program: &CheckedProgram,
    lock: Option<&Lock>,
    name: &str,
    inputs: Json,
) -> Result<CallOutput, Failure> {
    let empty_lock = Lock::new(Vec::new());
    let lock = lock.unwrap_or(&empty_lock);
    let mut statuses = lock.compute_lock_statuses(program).into_iter();
    let staleness = statuses
        .find(|status| status.goal.name == name)
        .and_then(|status| status.stale);
    if let Some(staleness) = staleness {
        let failure =
            Failure::from(staleness).with_context(format_args!("`{name}` cannot be called"));
        return Err(failure.with_hint("submit its code, or run `nexa build`"));
    }
    call_goal(session, program, lock, name, inputs).await
}
