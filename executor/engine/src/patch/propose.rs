//! Resolves a change request into a proposal. This module writes no repository file.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::open::CheckedProgram;
use nexa_core::open::Target;
use nexa_core::open::environment::{Check, Environment};
use nexa_core::open::program::{Capability, Goal, SCHEMA_VERSION};
use nexa_sandbox::LauncherKind;
use schemars::JsonSchema;
use serde::Serialize;

use crate::activity::execute::{ActivityExecutor, ActivityResults, GoalRequest};
use crate::activity::record::{ActivityHandle, RunReport};
use crate::build::RefreshPolicy;
use crate::capsule::Capsule;
use crate::error::EngineError;
use crate::event::Event;
use crate::patch::error::PatchError;
use crate::patch::proposal::{EnvironmentOrigin, Proposal, RequestScope, StoredProposal};
use crate::patch::review::{collect_warnings, format_notable_exclusions};
use crate::patch::revise::rebase_changes;
use crate::patch::testing::checks::{CheckRun, CheckRunner};
use crate::patch::testing::evidence::TestEvidence;
use crate::patch::workspace::{RepositoryWorkspace, Role};
use crate::repository::exclusions::ExclusionPolicy;
use crate::repository::filter::Selection;
use crate::repository::patch::{Change, Patch};
use crate::repository::protect::ClassifiedChanges;
use crate::repository::snapshot::Snapshot;
use crate::result::{GoalResult, GoalStatus};
use crate::revision::loaded::LoadedRevision;
use crate::session::Session;
use crate::task::Workspace;
use nexa_fs::get_unix_seconds;

pub const DEFAULT_EVENT: &str = "change_request";
pub(crate) const MAX_REQUEST_BYTES: usize = 64 << 10;
pub(crate) const MAX_PATTERNS: usize = 4096;
const UNSOLVED_HINT: &str = "check that --include or --read covers the tests and everything that \
    they import; make --request more specific, or raise --max-model-calls to allow more attempts";

#[derive(Clone)]
pub struct ChangeRequest {
    pub event: String,
    pub description: String,
    pub repository: PathBuf,
    pub selection: Selection,
    pub exclusion_policy: ExclusionPolicy,
    pub capsule: Option<Capsule>,
    pub fresh: RefreshPolicy,
    pub environment: EnvironmentOrigin,
    /// The id and the changes of the proposal to continue from.
    pub revised: Option<(Digest, Vec<Change>)>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ChangeReport {
    pub status: ChangeStatus,
    pub activity_id: String,
    pub revision: Digest,
    pub result: GoalResult,
    pub question_id: Option<Digest>,
    pub sandbox: LauncherKind,
    pub replayed: bool,
    pub proposal_id: Option<Digest>,
    pub diff: Option<String>,
    pub tests: Option<TestEvidence>,
    /// The limitations of the evidence.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    AwaitingApproval,
    Rejected,
    Blocked,
    Cancelled,
}

impl ChangeRequest {
    /// Validates the request and returns its handler's goal. It does no IO, so callers run it
    /// before a build makes any model call.
    pub fn find_handler_goal<'a>(
        &self,
        environment: &Environment,
        program: &'a CheckedProgram,
    ) -> Result<&'a Goal, Failure> {
        validate_description(&self.description)?;
        let Selection { include, read } = &self.selection;
        if include.is_empty() || include.len() + read.len() > MAX_PATTERNS {
            return Err(PatchError::InvalidPatternCount {
                include_count: include.len(),
                read_count: read.len(),
            }
            .into());
        }
        let handler = program.find_handler(&self.event);
        let goal = handler.and_then(|handler| program.find_goal(&handler.goal));
        let goal = goal.ok_or_else(|| PatchError::HandlerMissing(self.event.clone()))?;
        if !goal.has_capability(Capability::RepoRead) {
            return Err(PatchError::ReadDenied(goal.name.clone()).into());
        }
        if !environment.allows_capability(Capability::RepoRead) {
            return Err(EngineError::CapabilityDenied(Capability::RepoRead).into());
        }
        Ok(goal)
    }
}

pub(crate) fn validate_description(description: &str) -> Result<(), PatchError> {
    let byte_count = description.len();
    if description.trim().is_empty() || byte_count > MAX_REQUEST_BYTES {
        return Err(PatchError::InvalidRequest { byte_count });
    }
    Ok(())
}

/// Runs `request` as an activity, and stores a proposal if a patch is accepted. An error that
/// occurs before the activity starts leaves no activity record.
pub async fn request_change(
    session: &Session,
    loaded_revision: &LoadedRevision,
    request: &ChangeRequest,
) -> Result<ChangeReport, Failure> {
    let goal = request.find_handler_goal(session.environment(), &loaded_revision.program)?;
    tracing::info!(goal = %goal.name, repository = %request.repository.display(), "requesting change");
    let snapshot = take_snapshot(session, request).await?;
    for path in snapshot.creatable_paths() {
        session.emit_event(|| Event::Notice {
            goal: goal.name.clone(),
            message: format!("`{path}` does not exist; the patch may create it"),
        });
    }
    let revised_changes = request
        .revised
        .as_ref()
        .map_or(&[][..], |(_, changes)| changes);
    let initial_changes = rebase_changes(&snapshot, revised_changes)?;
    let checks = list_repository_checks(session, goal);
    let change_run = ChangeRun {
        session,
        loaded_revision,
        request,
        goal,
        goal_request: create_goal_request(request, goal, &snapshot, &initial_changes),
        snapshot: &snapshot,
        initial_changes,
        check_runner: CheckRunner::new(session, &snapshot, checks, request.fresh.applies_to(goal)),
    };
    let description = Some(request.description.as_str());
    let activity = ActivityHandle::start_activity(
        session,
        loaded_revision,
        &change_run.goal_request,
        description,
    )?;
    let outcome = activity
        .run_cancellable(session, change_run.resolve_goals(activity.id()))
        .await;
    let (mut results, baseline_runs) = outcome.unwrap_or_else(|failure| {
        (
            ActivityResults::from_result(GoalResult::from_failure(goal, failure)),
            Vec::new(),
        )
    });
    let failure = results.result.failure.as_mut();
    if let Some(failure) =
        failure.filter(|failure| failure.code == ErrorCode::BuildBlocked && goal.is_open())
    {
        let exclusions = format_notable_exclusions(snapshot.excluded_files());
        let exclusions = exclusions.map_or_default(|text| format!("\n{text}"));
        failure.hint = Some(format!("{UNSOLVED_HINT}{exclusions}"));
    }
    let inputs = results.collect_inputs(loaded_revision, goal, &change_run.goal_request);
    let report = activity.record_result(session, loaded_revision, results)?;
    let stored = change_run.save_proposal(&report, &inputs, baseline_runs)?;
    Ok(ChangeReport {
        status: match report.status {
            GoalStatus::Accepted => ChangeStatus::AwaitingApproval,
            GoalStatus::Rejected => ChangeStatus::Rejected,
            GoalStatus::Blocked => ChangeStatus::Blocked,
            GoalStatus::Cancelled => ChangeStatus::Cancelled,
        },
        activity_id: report.activity_id,
        revision: report.revision,
        result: report.result,
        question_id: report.question_id,
        sandbox: report.sandbox,
        replayed: report.replayed,
        proposal_id: stored.as_ref().map(StoredProposal::id),
        warnings: stored
            .iter()
            .flat_map(|stored| collect_warnings(&stored.proposal))
            .collect(),
        tests: stored
            .as_ref()
            .and_then(|stored| stored.proposal.tests.clone()),
        diff: stored.map(|stored| stored.proposal.diff),
    })
}

async fn take_snapshot(session: &Session, request: &ChangeRequest) -> Result<Snapshot, Failure> {
    let repository = request.repository.clone();
    let selection = request.selection.clone();
    let mut policy = request.exclusion_policy.clone();
    policy
        .excluded_paths
        .push(nexa_store::get_user_state_directory()?);
    policy.excluded_paths.extend(session.store().list_files());
    policy
        .excluded_paths
        .extend_from_slice(session.loaded_environment().files());
    let task = tokio::task::spawn_blocking(move || {
        Snapshot::capture_files(&repository, &selection, &policy)
    });
    let snapshot = task.await.map_err(|error| {
        Failure::new(
            ErrorCode::InternalError,
            format!("cannot take the snapshot: {error}"),
        )
    })??;
    session.emit_event(|| Event::SnapshotTaken {
        files: snapshot.files().len(),
        bytes: snapshot
            .files()
            .values()
            .map(|file| file.content.len())
            .sum(),
        left_out: snapshot.excluded_files().to_vec(),
    });
    Ok(snapshot)
}

/// Builds the goal's inputs. They identify the snapshot by digest; only Python code receives the
/// file contents.
fn create_goal_request(
    request: &ChangeRequest,
    goal: &Goal,
    snapshot: &Snapshot,
    initial_changes: &[Change],
) -> GoalRequest {
    let digest = Json::from(snapshot.digest().to_string());
    let description = Json::object([("description", request.description.as_str().into())]);
    let parameters = goal
        .parameters
        .iter()
        .map(|parameter| (parameter.name.as_str(), description.clone()));
    let mut repository = vec![
        ("repository", Json::object([("digest", digest.clone())])),
        ("repository_digest", digest),
    ];
    if !initial_changes.is_empty() {
        let digest = Digest::from_value(&initial_changes).to_string();
        repository.push(("revised_patch_digest", digest.into()));
    }
    GoalRequest {
        goal: goal.name.clone(),
        inputs: Some(Json::object(repository.into_iter().chain(parameters))),
        capsule: request.capsule.clone(),
        fresh: request.fresh.clone(),
    }
}

/// Returns the repository checks of `goal`. Returns none if it lacks a capability to run them;
/// resolving the goal then reports the error.
fn list_repository_checks<'a>(session: &'a Session, goal: &Goal) -> Vec<&'a Check> {
    let is_allowed = |capability: &Capability| session.environment().allows_capability(*capability);
    let may_run =
        goal.has_capability(Capability::SandboxWrite) && goal.capabilities.iter().all(is_allowed);
    let checks = goal
        .checks
        .iter()
        .filter_map(|name| session.loaded_environment().find_check(name));
    checks
        .filter(|check| may_run && check.is_repository())
        .collect()
}

struct ChangeRun<'a> {
    session: &'a Session,
    loaded_revision: &'a LoadedRevision,
    request: &'a ChangeRequest,
    goal: &'a Goal,
    goal_request: GoalRequest,
    snapshot: &'a Snapshot,
    initial_changes: Vec<Change>,
    check_runner: CheckRunner<'a>,
}

impl ChangeRun<'_> {
    async fn resolve_goals(
        &self,
        activity_id: &str,
    ) -> Result<(ActivityResults, Vec<CheckRun>), Failure> {
        let before = self.session.run_with_timeout(
            "running the checks without a patch",
            self.run_baseline_checks(),
        );
        let before = before.await?;
        // Only `solve(inputs)` can receive the files of a snapshot.
        let can_read_snapshot = match self.loaded_revision.program.target {
            Target::Python => true,
            Target::TypeScript => false,
        };
        let create_workspace = |goal: &Goal| RepositoryWorkspace {
            snapshot: self.snapshot,
            can_execute: can_read_snapshot && goal.has_capability(Capability::SandboxExec),
            request: &self.request.description,
            role: if goal.name == self.goal.name {
                Role::Patcher {
                    check_runner: &self.check_runner,
                    initial_changes: &self.initial_changes,
                    baseline_runs: &before,
                }
            } else {
                Role::Reader
            },
        };
        let goals = self.loaded_revision.program.goals.iter();
        let workspaces: HashMap<&str, RepositoryWorkspace> = goals
            .filter(|goal| goal.has_capability(Capability::RepoRead))
            .map(|goal| (goal.name.as_str(), create_workspace(goal)))
            .collect();
        let workspaces = workspaces
            .iter()
            .map(|(name, workspace)| (*name, workspace as &dyn Workspace));
        let executor = ActivityExecutor {
            session: self.session,
            loaded_revision: self.loaded_revision,
            activity_id,
            request: &self.goal_request,
            change_request: Some(&self.request.description),
            workspaces: workspaces.collect(),
        };
        let results = executor.resolve_goals().await?;
        Ok((results, before))
    }

    async fn run_baseline_checks(&self) -> Result<Vec<CheckRun>, Failure> {
        let mut runs = Vec::new();
        for check in self.check_runner.checks() {
            let run = self.check_runner.run_baseline(check).await?;
            self.session.emit_event(|| Event::BaselineChecked {
                goal: self.goal.name.clone(),
                check: run.name.clone(),
                cases: run.cases.clone(),
            });
            runs.push(run);
        }
        Ok(runs)
    }

    fn save_proposal(
        &self,
        run: &RunReport,
        inputs: &Json,
        before: Vec<CheckRun>,
    ) -> Result<Option<StoredProposal>, Failure> {
        let result = &run.result;
        let (Some(candidate), Some(policy), Some(basis)) = (
            result.get_accepted_candidate(),
            &result.policy,
            result.basis,
        ) else {
            return Ok(None);
        };
        let patch = Patch::from_output(self.snapshot, &result.parse_output())?;
        let mut protected = BTreeSet::new();
        for check in self.check_runner.checks() {
            let changes =
                ClassifiedChanges::new(self.snapshot, check.protect.as_deref(), &patch.changes)?;
            protected.extend(changes.protected.iter().map(|change| change.path.clone()));
        }
        let baseline = self.snapshot.to_baseline();
        let store = self.session.store();
        let proposal = Proposal {
            schema_version: SCHEMA_VERSION,
            program_id: self.loaded_revision.program_id.clone(),
            revision: self.loaded_revision.revision,
            artifact_digest: self.loaded_revision.get_artifact_digest(),
            task_id: run.activity_id.clone(),
            goal: self.goal.name.clone(),
            request: self.request.description.clone(),
            input_json: inputs.to_canonical(),
            output_json: result.output_json.clone(),
            baseline_digest: Digest::from_value(&baseline),
            repository: baseline.root.clone(),
            excluded_files: self.snapshot.excluded_files().to_vec(),
            candidate: candidate.clone(),
            protected: protected.into_iter().collect(),
            ran_protected_changes: true,
            tests: Some(self.check_runner.load_evidence(&patch.changes)?),
            scope: Some(RequestScope {
                event: self.request.event.clone(),
                selection: self.request.selection.clone(),
                is_selected_by_owner: self.request.exclusion_policy.is_selected_by_owner,
            }),
            supervisor: Some(nexa_sandbox::get_supervisor_digest()),
            revises: self.request.revised.as_ref().map(|(id, _)| *id),
            diff: patch.format_diff(self.snapshot),
            changes: patch.changes,
            policy_digest: Digest::from_value(policy),
            basis,
            evidence: result.evidence.clone(),
            before,
            environment: self.request.environment.clone(),
            created_at: get_unix_seconds(),
        };
        Ok(Some(StoredProposal::save_with_baseline(
            store, proposal, &baseline,
        )?))
    }
}
