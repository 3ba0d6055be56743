//! The public API: [`Engine`], with one method for each user operation.
//!
//! An interface parses a request, calls one method and renders the response. Every other module of
//! this crate is private, so no interface can assemble a workflow of its own.

mod add_case;
mod agent_hardening;
mod audience;
mod build;
pub(crate) mod call;
mod clear;
mod diagnostics;
mod diff;
mod harden;
mod patch;
mod run;
mod status;
mod submit;
mod submit_patch;
mod task;
mod test;
mod types;

use std::path::{Path, PathBuf};

use nexa_core::agent::Sources;
use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::CheckedProgram;
use nexa_core::open::case_files::bind_checks;
use nexa_core::open::environment::Check;
use nexa_core::open::lock::{Lock, LockedGoal};
use nexa_core::open::program::Program;
use nexa_store::Store;

use crate::activity::record::{cancel_activity, get_activity, list_activities, resume_program};
use crate::build::lockfile::LoadedLockfile;
use crate::case_files::read_case_file;
use crate::case_files::unused::find_unused_checks;
use crate::evidence::store::find_evidence_details;
use crate::harden::strength_cache::find_strength;
use crate::ops::add_case::{add_case, prepare_case};
use crate::ops::agent_hardening::get_hardening_questions;
use crate::ops::build::{activate_program, build_program};
use crate::ops::call::{call_goal, call_locked_goal};
use crate::ops::clear::clear_records;
use crate::ops::diagnostics::run_diagnostics;
use crate::ops::diff::diff_locks;
use crate::ops::harden::harden_program;
use crate::ops::patch::{propose_patch, revise_proposal};
use crate::ops::run::{run_goal, start_draft_run};
use crate::ops::status::compute_goal_statuses;
use crate::ops::submit::submit_candidate;
use crate::ops::submit_patch::submit_patch;
use crate::ops::task::{get_task, list_goals};
use crate::ops::test::test_program;
use crate::patch::apply::{apply_proposal, recover_proposal, undo_proposal};
use crate::patch::closure::reject_proposal;
use crate::patch::grant::{approve_proposal, revoke_grant};
use crate::patch::status::list_proposals;
use crate::revision::history::read_history;
use crate::revision::program_id::Registration;
use crate::revision::question::{answer_question, list_questions};
use crate::revision::{get_head, propose_revision};
use crate::session::Session;
use crate::synthesis::submission::{CodeSource, Submission};
use crate::target::export::export_package;

pub use types::*;

/// The environment, budget, event listener and cancellation token of one operation.
#[derive(Clone)]
pub struct OperationContext {
    pub environment: LoadedEnvironment,
    pub options: OperationOptions,
}

/// Runs operations against one store. Clones share the store's connection.
#[derive(Clone)]
pub struct Engine {
    store: Store,
}

/// Building, and using what was built.
impl Engine {
    /// Opens the store at `path`, and creates it if it is missing.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        Ok(Self {
            store: Store::open(path)?,
        })
    }

    /// Like [`Engine::open`], for an operation whose records can be recomputed. If the store is
    /// read-only, the operation runs on an in-memory copy.
    pub fn open_allowing_read_only(path: &Path) -> Result<Self, Failure> {
        Ok(Self {
            store: Store::open_allowing_read_only(path)?,
        })
    }

    /// Checks the store, environment, program, sandbox and model. Creates no store, and sends no request.
    pub async fn run_diagnostics(request: DoctorInput<'_>) -> Vec<DoctorFinding> {
        run_diagnostics(request).await
    }

    /// Resolves every build goal, and writes the lockfile if all are accepted.
    /// An `Err` means that no goal was started, or that the lockfile could not be written.
    pub async fn build_program(
        &self,
        request: &BuildRequest,
        context: OperationContext,
    ) -> Result<BuildResponse, Failure> {
        build_program(&self.start_build_session(context, request)?, request).await
    }

    /// Builds the program, and makes it the active revision.
    pub async fn activate_program(
        &self,
        request: &BuildRequest,
        context: OperationContext,
    ) -> Result<Head, Failure> {
        Ok(
            activate_program(&self.start_build_session(context, request)?, request)
                .await?
                .head,
        )
    }

    /// Returns the code, evidence and staleness of every build goal, or only of `goal`. Runs nothing.
    pub fn get_goal_statuses(
        &self,
        project: ProjectFiles<'_>,
        goal: Option<&str>,
        context: OperationContext,
    ) -> Result<Vec<GoalStatusReport>, Failure> {
        let lockfile = LoadedLockfile::open(project.lockfile)?;
        let session = self.start_locked_session(context, project)?;
        compute_goal_statuses(
            &session,
            project.program,
            lockfile.get_reusable_lock()?,
            goal,
        )
    }

    /// Fails if a case file of `program` beside `source_file` is invalid. Opens no store.
    pub fn check_case_files(
        program: &CheckedProgram,
        source_file: &Path,
    ) -> Result<(), InvalidCaseFile> {
        let find_file = |name: &str| read_case_file(source_file, name);
        bind_checks(|_| None, &program.goals, program.types(), &find_file).map(drop)
    }

    /// Returns a warning for each check that no goal uses, with the file that declares it.
    /// `declared` has the path of the environment file and its checks. Opens no store.
    pub fn find_unused_checks(
        program: &CheckedProgram,
        source_file: &Path,
        declared: Option<(&Path, &[Check])>,
        sources: &dyn Sources,
    ) -> Vec<(PathBuf, Failure)> {
        find_unused_checks(program, source_file, declared, sources)
    }

    /// Runs the examples, checks and properties of every build goal against the lockfile's code,
    /// including checks that changed since it was written. Calls no model, and writes no lockfile.
    pub async fn test_program(
        &self,
        project: ProjectFiles<'_>,
        context: OperationContext,
    ) -> Result<Vec<GoalTestReport>, Failure> {
        let lockfile = LoadedLockfile::open(project.lockfile)?;
        let lock = lockfile.require_lock()?;
        test_program(
            &self.start_locked_session(context, project)?,
            project.program,
            lock,
        )
        .await
    }

    /// Verifies the lockfile, and writes its code to `output_directory` as a package.
    pub async fn export_package(
        &self,
        request: ExportRequest<'_>,
        context: OperationContext,
    ) -> Result<ExportResponse, Failure> {
        let lockfile = LoadedLockfile::open(request.project.lockfile)?;
        let lock = lockfile.require_lock()?;
        export_package(
            &self.start_locked_session(context, request.project)?,
            &request,
            lock,
        )
        .await
    }

    /// Calls `goal` with `inputs`. `lock` must come from a build of `program`.
    pub async fn call_goal(
        &self,
        program: &CheckedProgram,
        lock: &Lock,
        goal: &str,
        inputs: Json,
        context: OperationContext,
    ) -> Result<CallOutput, Failure> {
        call_goal(&self.start_session(context)?, program, lock, goal, inputs).await
    }

    /// Returns the evidence record whose id starts with `record_id`, with its cases.
    pub fn get_evidence(&self, record_id: &str) -> Result<EvidenceDetails, Failure> {
        Ok(find_evidence_details(&self.store, record_id)?)
    }

    fn start_session(&self, context: OperationContext) -> Result<Session, Failure> {
        Session::new(context.environment, self.store.clone(), context.options)
    }

    fn start_build_session(
        &self,
        mut context: OperationContext,
        request: &BuildRequest,
    ) -> Result<Session, Failure> {
        context.environment = context
            .environment
            .with_program_cases(&request.program, request.source_file.as_deref())?;
        self.start_session(context)
    }

    fn start_locked_session(
        &self,
        mut context: OperationContext,
        project: ProjectFiles,
    ) -> Result<Session, Failure> {
        context.options.mode = Mode::Locked;
        context.environment = context
            .environment
            .with_program_cases(project.program, Some(project.source_file))?;
        self.start_session(context)
    }
}

/// Hardening. `source_file` locates the case files, and is `None` for a plan that a client sent.
impl Engine {
    /// Reads the lockfile at `path`. Fails if it is missing or invalid.
    pub fn read_lockfile(path: &Path) -> Result<Lock, Failure> {
        LoadedLockfile::open(path)?.require_lock().cloned()
    }

    /// Measures the strength of each function in `lock`, and selects the questions to ask about it.
    /// It calls models only as far as the budget allows, and writes no file.
    pub async fn harden_program(
        &self,
        program: &CheckedProgram,
        source_file: Option<&Path>,
        lock: &Lock,
        options: &HardenOptions,
        mut context: OperationContext,
    ) -> Result<HardenReport, Failure> {
        context.environment = context
            .environment
            .with_program_cases(program, source_file)?;
        harden_program(&self.start_session(context)?, program, lock, options).await
    }

    /// Appends `case` to the goal's case file, and adds the `ensure` if it is missing. Opens no store.
    /// `load_program` is called while other processes are excluded from doing the same.
    pub fn add_case(
        load_program: impl FnOnce() -> Result<CheckedProgram, Failure>,
        source_file: &Path,
        case: &NewCase,
        environment: LoadedEnvironment,
    ) -> Result<PreparedCase, Failure> {
        add_case(environment, load_program, source_file, case)
    }

    /// Like [`Engine::add_case`] for a client that keeps the files itself: it writes nothing.
    pub fn prepare_case(
        program: &CheckedProgram,
        case: &NewCase,
        environment: LoadedEnvironment,
    ) -> Result<PreparedCase, Failure> {
        prepare_case(
            &environment.with_program_cases(program, None)?,
            program,
            case,
        )
    }

    /// Returns each goal that differs between the `old` and the `new` lock, with the smallest inputs
    /// that show it. Calls no model.
    pub async fn diff_lockfiles(
        &self,
        program: &CheckedProgram,
        source_file: Option<&Path>,
        [old, new]: [&Lock; 2],
        mut context: OperationContext,
    ) -> Result<Vec<GoalDifference>, Failure> {
        context.environment = context
            .environment
            .with_program_cases(program, source_file)?;
        diff_locks(&self.start_session(context)?, program, old, new).await
    }

    /// Returns the strength that was last measured for `entry`.
    pub fn find_strength(&self, entry: &LockedGoal) -> Result<Option<Strength>, Failure> {
        Ok(find_strength(&self.store, entry)?)
    }
}

/// The operations for coding agents. No response or error contains a frozen expected value, and no
/// model is asked for code.
impl Engine {
    /// Returns the state of each build goal, after those of its dependencies. Runs nothing.
    pub fn list_goals(
        &self,
        project: ProjectFiles<'_>,
        context: OperationContext,
    ) -> Result<Vec<GoalListing>, Failure> {
        let lockfile = LoadedLockfile::open(project.lockfile)?;
        let session = self.start_agent_session(context, project)?;
        list_goals(&session, project.program, lockfile.get_merged_lock()?)
    }

    /// Returns what a model would be told about the open goal `goal`, and its locked code.
    pub async fn get_task(
        &self,
        project: ProjectFiles<'_>,
        goal: &str,
        context: OperationContext,
    ) -> Result<TaskDescription, Failure> {
        get_task(&self.start_agent_session(context, project)?, project, goal).await
    }

    /// Verifies code as a model's candidate, and locks it if it is accepted, even while other goals
    /// are not built. A rejection is a response, not an `Err`.
    pub async fn submit_candidate(
        &self,
        request: SubmitRequest<'_>,
        context: OperationContext,
    ) -> Result<SubmitResponse, Failure> {
        let submission = Submission::new(request.goal, request.code, request.agent_name)?;
        let session = self
            .start_agent_session(context, request.project)?
            .with_code_source(CodeSource::Agent(submission))
            .with_sandboxes(request.sandboxes);
        submit_candidate(&session, request.project, request.goal)
            .await
            .map_err(withhold_case_details)
    }

    /// Verifies edits as a model's patch, and stores a proposal if it is accepted.
    pub async fn submit_patch(
        &self,
        request: PatchSubmission<'_>,
        context: OperationContext,
    ) -> Result<PatchSubmissionResponse, Failure> {
        let session = self.start_agent_session(context, request.project)?;
        submit_patch(session, request)
            .await
            .map_err(withhold_case_details)
    }

    /// Calls the lockfile's code of `goal` with `inputs`. Fails if that goal is stale.
    pub async fn call_locked_goal(
        &self,
        project: ProjectFiles<'_>,
        goal: &str,
        inputs: Json,
        context: OperationContext,
    ) -> Result<CallOutput, Failure> {
        let lockfile = LoadedLockfile::open(project.lockfile)?;
        call_locked_goal(
            &self.start_session(context)?,
            project.program,
            lockfile.get_reusable_lock()?,
            goal,
            inputs,
        )
        .await
    }

    /// Returns the strength of the locked function `goal`, and questions for the user. Their inputs
    /// are not derived from frozen cases.
    pub async fn get_hardening_questions(
        &self,
        project: ProjectFiles<'_>,
        goal: &str,
        mut context: OperationContext,
    ) -> Result<GoalHardening, Failure> {
        context.options.budget.max_model_calls = Some(0);
        let lockfile = LoadedLockfile::open(project.lockfile)?;
        let lock = lockfile
            .get_reusable_lock()?
            .cloned()
            .unwrap_or_else(|| Lock::new(Vec::new()));
        get_hardening_questions(
            &self.start_agent_session(context, project)?,
            project.program,
            &lock,
            goal,
        )
        .await
    }

    fn start_agent_session(
        &self,
        mut context: OperationContext,
        project: ProjectFiles,
    ) -> Result<Session, Failure> {
        context.environment = context
            .environment
            .with_program_cases(project.program, Some(project.source_file))
            .map_err(withhold_case_details)?;
        Ok(self
            .start_session(context)?
            .with_code_source(CodeSource::StoredOnly))
    }
}

/// Activities, revisions and questions. An id parameter accepts a unique prefix.
impl Engine {
    /// Builds and activates the program, then runs one goal as an activity.
    pub async fn run_goal(
        &self,
        request: &RunRequest,
        context: OperationContext,
    ) -> Result<RunReport, Failure> {
        run_goal(&self.start_build_session(context, &request.build)?, request).await
    }

    /// Starts an activity that resolves a goal of the current revision, without activating it.
    pub fn start_draft_run(
        &self,
        request: DraftRunRequest,
        context: OperationContext,
    ) -> Result<StartedActivity, Failure> {
        start_draft_run(self.start_session(context)?, request)
    }

    /// Returns all activities, newest first.
    pub fn list_activities(&self) -> Result<Vec<ActivitySummary>, Failure> {
        list_activities(&self.store)
    }

    pub fn get_activity(&self, activity_id: &str) -> Result<Activity, Failure> {
        get_activity(&self.store, activity_id)
    }

    /// Cancels a running activity of any process, and waits a few seconds for it to stop.
    pub async fn cancel_activity(&self, activity_id: &str) -> Result<Activity, Failure> {
        cancel_activity(&self.store, activity_id).await
    }

    /// Returns the id under which a build of `program` from `source_file` stores its answers.
    pub fn get_program_id(
        &self,
        program: &CheckedProgram,
        source_file: &Path,
    ) -> Result<String, Failure> {
        Ok(Registration::for_program(&self.store, program, Some(source_file))?.program_id)
    }

    pub fn get_active_revision(&self, program_id: &str) -> Result<Head, Failure> {
        get_head(&self.store, program_id)
    }

    /// Marks activities whose process died as interrupted, and returns the active revision.
    pub fn resume_program(&self, program_id: &str) -> Result<Head, Failure> {
        resume_program(&self.store, program_id)
    }

    /// Stores `program` as the current revision, without building or activating it.
    pub fn propose_revision(
        &self,
        program_id: &str,
        program: &Program,
        expected: &ExpectedRevision,
    ) -> Result<Digest, Failure> {
        propose_revision(&self.store, program_id, program, expected)
    }

    /// Returns the program's events after the cursor `after`, oldest first.
    pub fn read_history(&self, program_id: &str, after: u64) -> Result<Vec<HistoryEntry>, Failure> {
        Ok(read_history(&self.store, program_id, after)?)
    }

    /// Returns the model's questions, newest first.
    pub fn list_questions(&self) -> Result<Vec<Question>, Failure> {
        list_questions(&self.store)
    }

    /// Stores `answer` in a new revision. With `program_id`, only that program's questions match.
    pub fn answer_question(
        &self,
        program_id: Option<&str>,
        question_id: &str,
        answer: &str,
        expected: &ExpectedRevision,
    ) -> Result<AnswerResponse, Failure> {
        answer_question(&self.store, program_id, question_id, answer, expected)
    }

    /// Packs the accepted result of an activity.
    pub fn export_capsule(
        &self,
        activity_id: &str,
        origin: CapsuleOrigin,
    ) -> Result<Capsule, Failure> {
        Capsule::from_activity(&self.store, activity_id, origin)
    }

    /// Stores `capsule` under its id. Its evidence is not trusted.
    pub fn import_capsule(&self, capsule: &Capsule) -> Result<CapsuleSummary, Failure> {
        capsule.save_to_store(&self.store)
    }

    pub fn find_capsule(&self, capsule_id: &str) -> Result<Capsule, Failure> {
        Capsule::find_by_id(&self.store, capsule_id)
    }

    /// Removes activities, questions and proposals that are at least `min_age_seconds` old.
    /// Applied proposals, which can still be undone, are removed only with `remove_backups`.
    pub fn clear_records(
        &self,
        min_age_seconds: f64,
        remove_backups: bool,
    ) -> Result<ClearReport, Failure> {
        clear_records(&self.store, min_age_seconds, remove_backups)
    }
}

/// Repository patches. Only `apply_proposal`, `recover_proposal` and `undo_proposal` write to a repository.
impl Engine {
    /// Builds and activates the program, then resolves its handler's goal into a proposal.
    pub async fn propose_patch(
        &self,
        request: &PatchRequest,
        context: OperationContext,
    ) -> Result<ChangeReport, Failure> {
        propose_patch(&self.start_build_session(context, &request.build)?, request).await
    }

    /// Resolves a new proposal that continues from `proposal`, and replaces it.
    pub async fn revise_proposal(
        &self,
        proposal: &StoredProposal,
        request: &ReviseRequest,
        context: OperationContext,
    ) -> Result<ChangeReport, Failure> {
        revise_proposal(&self.start_session(context)?, proposal, request).await
    }

    /// Closes a proposal that is not applied, and revokes its grants.
    pub fn reject_proposal(&self, proposal: &StoredProposal) -> Result<ProposalSummary, Failure> {
        reject_proposal(&self.store, proposal)
    }

    /// Returns all proposals, newest first.
    pub fn list_proposals(&self) -> Result<Vec<ProposalSummary>, Failure> {
        list_proposals(&self.store)
    }

    pub fn find_proposal(&self, proposal_id: &str) -> Result<StoredProposal, Failure> {
        Ok(StoredProposal::find_by_id(&self.store, proposal_id)?)
    }

    /// Returns the diff and the evidence, validated against `environment`.
    pub fn review_proposal(
        &self,
        proposal: &StoredProposal,
        environment: LoadedEnvironment,
    ) -> Result<ProposalReview, Failure> {
        proposal.create_review(&self.start_session(environment.into())?)
    }

    /// Issues a grant for exactly this proposal. No interface that a model drives may call this.
    pub fn approve_proposal(
        &self,
        proposal: &StoredProposal,
        actor: &str,
        lifetime_seconds: f64,
    ) -> Result<Approval, Failure> {
        approve_proposal(&self.store, proposal, actor, lifetime_seconds)
    }

    pub fn revoke_grant(&self, grant_id: &str) -> Result<Approval, Failure> {
        revoke_grant(&self.store, grant_id)
    }

    /// Writes the patch under a grant. With `resume`, continues an interrupted attempt.
    pub fn apply_proposal(
        &self,
        proposal: &StoredProposal,
        grant_id: &str,
        resume: bool,
        environment: LoadedEnvironment,
    ) -> Result<Journal, Failure> {
        apply_proposal(
            &self.start_session(environment.into())?,
            proposal,
            grant_id,
            resume,
        )
    }

    /// After a crash during apply, leaves each file entirely old or entirely new.
    pub fn recover_proposal(&self, proposal: &StoredProposal) -> Result<Journal, Failure> {
        recover_proposal(&self.store, proposal)
    }

    /// Restores the files from before the patch, and revokes its grants.
    pub fn undo_proposal(&self, proposal: &StoredProposal) -> Result<Journal, Failure> {
        undo_proposal(&self.store, proposal)
    }
}

/// A context with the default options.
impl From<LoadedEnvironment> for OperationContext {
    fn from(environment: LoadedEnvironment) -> Self {
        Self {
            environment,
            options: OperationOptions::default(),
        }
    }
}
