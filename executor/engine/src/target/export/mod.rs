//! Exports accepted code as a package of ordinary modules that does not depend on Nexa.

mod summary;
pub(crate) mod writer;

use nexa_core::error::Failure;
use nexa_core::open::lock::{Lock, LockedGoal};
use nexa_core::open::program::Goal;
use nexa_core::open::{CheckedProgram, Target};

pub(super) use self::summary::{read_summary_field, render_summary};
use self::writer::ExportChanges;
use crate::build::dependencies::ResolvedGoals;
use crate::build::{BuildOptions, build_program};
use crate::error::EngineError;
use crate::ops::{ExportRequest, ExportResponse};
use crate::result::UnboundCandidate;
use crate::session::{Mode, Session};
use crate::target::{python, typescript};
use crate::task::{Task, append_answers};
use crate::verify::consistency::describe_inconsistency;

/// A program whose lockfile was just replayed.
pub(super) struct VerifiedProgram<'a> {
    pub session: &'a Session,
    pub request: &'a ExportRequest<'a>,
    pub program: &'a CheckedProgram,
    pub lock: Lock,
    resolved_goals: ResolvedGoals,
}

impl VerifiedProgram<'_> {
    /// Returns each build goal with its entry, sorted by name.
    pub fn list_goals(&self) -> impl Iterator<Item = (&Goal, &LockedGoal)> {
        let entries = self.lock.goals.iter();
        entries.filter_map(|locked| Some((self.program.find_goal(&locked.name)?, locked)))
    }

    pub fn create_task<'a>(&'a self, goal: &'a Goal) -> Task<'a> {
        let upstream = self.resolved_goals.get_dependencies(goal);
        Task::new(String::new(), self.program, goal, upstream)
    }

    async fn require_consistency(&self) -> Result<(), Failure> {
        for (goal, locked) in self.list_goals() {
            let goal = append_answers(goal, &locked.answers);
            let (task, candidate) = (
                self.create_task(&goal),
                UnboundCandidate::from_locked(locked),
            );
            if let Some(detail) = describe_inconsistency(self.session, &task, candidate).await? {
                let goal = goal.name.clone();
                return Err(EngineError::Inconsistent { goal, detail }.into());
            }
        }
        Ok(())
    }
}

/// Returns whether an export's file `name` contains frozen cases.
pub(crate) fn is_test_module(name: &str) -> bool {
    [
        python::export::TEST_MODULE_NAME,
        typescript::export::TEST_MODULE_NAME,
    ]
    .contains(&name)
}

/// Verifies `lock`, and writes or compares its package. `session` must be locked.
pub async fn export_package(
    session: &Session,
    request: &ExportRequest<'_>,
    lock: &Lock,
) -> Result<ExportResponse, Failure> {
    debug_assert_eq!(session.mode(), Mode::Locked);
    let (program, directory) = (request.project.program, request.output_directory);
    let options = BuildOptions {
        lock: Some(lock.clone()),
        ..BuildOptions::default()
    };
    let lock = build_program(session, program, &options).await?.lock?;
    let verified = VerifiedProgram {
        session,
        request,
        program,
        resolved_goals: ResolvedGoals::from_lock(program, &lock),
        lock,
    };
    session
        .run_with_timeout("checking consistency", verified.require_consistency())
        .await?;
    summary::reject_other_program(request)?;
    let package = match program.target {
        Target::Python => python::export::render_package(&verified).await?,
        Target::TypeScript => typescript::export::render_package(&verified).await?,
    };
    let changes = if request.check_only {
        package.check_directory(directory)?;
        ExportChanges::default()
    } else {
        package.write_to_directory(directory)?
    };
    Ok(ExportResponse {
        goal_count: verified.lock.goals.len(),
        changes,
    })
}
