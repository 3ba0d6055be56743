//! The build workflow: assign the program id, read the lockfile, resolve the goals, write the lockfile.

use std::path::PathBuf;

use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::Lock;

use crate::build::artifact::Artifact;
use crate::build::lockfile::{LoadedLockfile, LockWriteOutcome};
use crate::build::{Build, BuildOptions, RefreshPolicy};
use crate::ops::harden::assess_new_functions;
use crate::revision::loaded::LoadedRevision;
use crate::revision::transaction::RevisionTransaction;
use crate::revision::{ExpectedRevision, Head};
use crate::session::{Mode, Session};

#[derive(Clone)]
pub struct BuildRequest {
    pub program: CheckedProgram,
    /// The file that `program` was read from. `None` for a plan that a client sent.
    pub source_file: Option<PathBuf>,
    /// The id under which revisions and answers are stored. By default the engine assigns it.
    pub program_id: Option<String>,
    pub expected_revision: ExpectedRevision,
    pub lockfile: Lockfile,
    pub refresh: RefreshPolicy,
}

/// Where a build reads previously accepted code.
#[derive(Clone)]
pub enum Lockfile {
    /// The store is the only source, and no lockfile is written.
    None,
    /// This file is read, and replaced after a successful build in [`Mode::Resolve`].
    Path(PathBuf),
    /// This content is used, and no lockfile is written.
    Content(Lock),
}

pub struct BuildResponse {
    pub artifact: Artifact,
    /// The new lock if every goal was accepted, otherwise the most specific error.
    pub lock: Result<Lock, Failure>,
    /// The entries of the accepted goals, if another goal was not accepted. It is never written.
    pub partial_lock: Option<Lock>,
    /// The path to which an invalid lockfile was copied before it was replaced.
    pub lockfile_backup: Option<PathBuf>,
}

pub(crate) struct ActivatedProgram {
    pub build: Build,
    pub head: Head,
    pub revision: LoadedRevision,
}

impl BuildRequest {
    /// Returns a request with no source file, no lockfile and no precondition.
    pub fn new(program: CheckedProgram) -> Self {
        Self {
            program,
            source_file: None,
            program_id: None,
            expected_revision: ExpectedRevision::Any,
            lockfile: Lockfile::None,
            refresh: RefreshPolicy::None,
        }
    }
}

pub(crate) async fn build_program(
    session: &Session,
    request: &BuildRequest,
) -> Result<BuildResponse, Failure> {
    let transaction = begin_revision(session, request)?;
    let (mut response, previous_lock) = build_revision(session, &transaction, request).await?;
    if let (Mode::Resolve, Ok(lock)) = (session.mode(), &response.lock) {
        let results = &response.artifact.results;
        response.artifact.assessments = assess_new_functions(
            session,
            &request.program,
            results,
            lock,
            previous_lock.as_ref(),
        )
        .await;
    }
    Ok(response)
}

pub(crate) async fn activate_program(
    session: &Session,
    request: &BuildRequest,
) -> Result<ActivatedProgram, Failure> {
    let transaction = begin_revision(session, request)?;
    let (BuildResponse { artifact, lock, .. }, _) =
        build_revision(session, &transaction, request).await?;
    let build = Build {
        artifact,
        lock,
        partial_lock: None,
    };
    let (head, revision) = transaction.activate_revision(&build)?;
    Ok(ActivatedProgram {
        build,
        head,
        revision,
    })
}

fn begin_revision<'a>(
    session: &'a Session,
    request: &'a BuildRequest,
) -> Result<RevisionTransaction<'a>, Failure> {
    RevisionTransaction::begin_revision(
        session,
        &request.program,
        request.source_file.as_deref(),
        request.program_id.clone(),
        &request.expected_revision,
    )
}

/// Returns the response, and the lock that the build started from.
async fn build_revision(
    session: &Session,
    transaction: &RevisionTransaction<'_>,
    request: &BuildRequest,
) -> Result<(BuildResponse, Option<Lock>), Failure> {
    let (file, previous_lock) = match &request.lockfile {
        Lockfile::None => (None, None),
        Lockfile::Content(lock) => (None, Some(lock.clone())),
        Lockfile::Path(path) => {
            let file = LoadedLockfile::open(path)?;
            let lock = match session.mode() {
                Mode::Locked => Some(file.require_lock()?.clone()),
                Mode::Resolve | Mode::DryRun => file.get_merged_lock()?.cloned(),
            };
            (Some(file), lock)
        }
    };
    let options = BuildOptions {
        lock: previous_lock.clone(),
        fresh: request.refresh.clone(),
        ..BuildOptions::default()
    };
    let Build {
        artifact,
        lock,
        partial_lock,
    } = transaction.build_program(options).await?;
    let mut lockfile_backup = None;
    if let (Mode::Resolve, Some(file), Ok(lock)) = (session.mode(), file, &lock)
        && let LockWriteOutcome::Replaced(backup) = file.save_if_unchanged(lock)?
    {
        lockfile_backup = Some(backup);
    }
    Ok((
        BuildResponse {
            artifact,
            lock,
            partial_lock,
            lockfile_backup,
        },
        previous_lock,
    ))
}
