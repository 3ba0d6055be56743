//! Activity records, through which any process can list or cancel a run.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_core::error::{Coded, Failure};
use nexa_core::open::program::SCHEMA_VERSION;
use nexa_sandbox::LauncherKind;
use nexa_store::{OperationLock, Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::activity::execute::{ActivityExecutor, ActivityResults, GoalRequest};
use crate::capsule::Capsule;
use crate::event::Event;
use crate::id::generate_id;
use crate::result::{GoalResult, GoalStatus};
use crate::revision::error::RevisionError;
use crate::revision::history::{HistoryKind, append_history_event};
use crate::revision::loaded::LoadedRevision;
use crate::revision::question::{QUESTIONS, save_question};
use crate::revision::{Head, get_head};
use crate::session::Session;
use crate::table::Table;
use nexa_fs::get_unix_seconds;

const ACTIVITIES: Table<ActivitySummary> = Table::new("activity");
const DETAILS: Table<ActivityDetails> = Table::new("activity-details");
const CANCEL_REQUESTS: Table<bool> = Table::new("cancel");
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_CANCEL_POLLS: u32 = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActivitySummary {
    pub schema_version: u32,
    pub activity_id: String,
    pub program_id: String,
    pub revision: Digest,
    /// Null for a revision that was never built.
    pub artifact_digest: Option<Digest>,
    pub capsule_digest: Option<Digest>,
    pub goal: String,
    /// The description of the change request, if the activity has one.
    pub request: Option<String>,
    pub state: ActivityState,
    /// The id of the question that blocks the activity.
    pub question_id: Option<Digest>,
    pub created_at: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ActivityState {
    Running,
    Completed,
    /// The result was not accepted.
    Blocked,
    Cancelled,
    /// The owning process exited before it recorded a result.
    Interrupted,
}

/// The large fields of an activity. They are stored separately, so that listing does not read them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct ActivityDetails {
    pub input_json: String,
    pub result: Option<GoalResult>,
    pub dependency_results: BTreeMap<String, GoalResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Activity {
    #[serde(flatten)]
    pub summary: ActivitySummary,
    #[serde(flatten)]
    pub details: ActivityDetails,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunReport {
    pub status: GoalStatus,
    pub activity_id: String,
    pub revision: Digest,
    /// The goal's result. Its usage is the total of the activity.
    pub result: GoalResult,
    /// The question that must be answered first, if there is one.
    pub question_id: Option<Digest>,
    pub sandbox: LauncherKind,
    /// Whether the model's replies come from a recording.
    pub replayed: bool,
    /// The last part of the output that a built goal's code printed.
    pub log: String,
}

/// An activity that this process owns. Dropping it before [`Self::record_result`] leaves the
/// activity interrupted.
pub(crate) struct ActivityHandle {
    summary: ActivitySummary,
    input_json: String,
    owner_lock: OperationLock,
}

impl ActivityHandle {
    pub fn start_activity(
        session: &Session,
        loaded_revision: &LoadedRevision,
        request: &GoalRequest,
        change_request: Option<&str>,
    ) -> Result<Self, Failure> {
        let goal = &loaded_revision.get_goal(&request.goal)?.name;
        let id = generate_id()?;
        // The lock is acquired before the record is written, so that no reader sees it as orphaned.
        let owner_lock = session.store().try_lock(&get_lock_name(&id))?;
        let summary = ActivitySummary {
            schema_version: SCHEMA_VERSION,
            activity_id: id.clone(),
            program_id: loaded_revision.program_id.clone(),
            revision: loaded_revision.revision,
            artifact_digest: loaded_revision.get_artifact_digest(),
            capsule_digest: request.capsule.as_ref().map(Capsule::compute_digest),
            request: change_request.map(str::to_owned),
            goal: goal.to_owned(),
            state: ActivityState::Running,
            question_id: None,
            created_at: get_unix_seconds(),
        };
        let details = ActivityDetails {
            input_json: request.get_inputs().to_canonical(),
            ..ActivityDetails::default()
        };
        session.store().write(|db| {
            ACTIVITIES.set(db, &id, &summary)?;
            DETAILS.set(db, &id, &details)?;
            append_history_event(
                db,
                &loaded_revision.program_id,
                HistoryKind::ActivityCreated,
                &id,
                goal,
            )
        })?;
        tracing::info!(activity_id = %id, %goal, "started activity");
        Ok(Self {
            summary,
            input_json: details.input_json,
            owner_lock,
        })
    }

    pub fn id(&self) -> &str {
        &self.summary.activity_id
    }

    /// Resolves `request` for this activity and records the result.
    pub async fn run_to_completion(
        self,
        session: &Session,
        loaded_revision: &LoadedRevision,
        request: &GoalRequest,
    ) -> Result<RunReport, Failure> {
        let executor = ActivityExecutor {
            session,
            loaded_revision,
            activity_id: self.id(),
            request,
            change_request: None,
            workspaces: HashMap::new(),
        };
        let results = self
            .run_cancellable(session, executor.resolve_goals())
            .await?;
        self.record_result(session, loaded_revision, results)
    }

    /// Emits `ActivityStarted` and awaits `operation`. Cancels `session` if any process requests
    /// the cancellation of this activity.
    pub async fn run_cancellable<T>(
        &self,
        session: &Session,
        operation: impl Future<Output = T>,
    ) -> T {
        session.emit_event(|| Event::ActivityStarted {
            activity_id: self.id().to_owned(),
            revision: self.summary.revision,
        });
        let mut operation = std::pin::pin!(operation);
        loop {
            if let Ok(output) = tokio::time::timeout(POLL_INTERVAL, &mut operation).await {
                return output;
            }
            match session
                .store()
                .read(|db| CANCEL_REQUESTS.get(db, self.id()))
            {
                Ok(Some(true)) => session.cancellation().cancel(),
                Ok(Some(false) | None) => {}
                // A persistent store error is reported when the result is recorded.
                Err(error) => tracing::debug!(code = %error.code(), "cannot poll for cancellation"),
            }
        }
    }

    pub fn record_result(
        mut self,
        session: &Session,
        loaded_revision: &LoadedRevision,
        mut results: ActivityResults,
    ) -> Result<RunReport, Failure> {
        let summary = &mut self.summary;
        let (state, kind) = match results.result.status {
            GoalStatus::Accepted => (ActivityState::Completed, HistoryKind::ActivityCompleted),
            GoalStatus::Rejected | GoalStatus::Blocked => {
                (ActivityState::Blocked, HistoryKind::ActivityBlocked)
            }
            GoalStatus::Cancelled => (ActivityState::Cancelled, HistoryKind::ActivityCancelled),
        };
        summary.state = state;
        session.store().write(|db| {
            let (id, program_id) = (&summary.activity_id, &loaded_revision.program_id);
            for result in results
                .dependencies
                .values_mut()
                .chain([&mut results.result])
            {
                let question_id = save_question(
                    db,
                    program_id,
                    &loaded_revision.program,
                    summary.request.as_deref(),
                    result,
                )?;
                summary.question_id = summary.question_id.or(question_id);
            }
            results.propagate_dependency_error();
            let details = ActivityDetails {
                input_json: self.input_json,
                result: Some(results.result.clone()),
                dependency_results: results.dependencies.clone(),
            };
            DETAILS.set(db, id, &details)?;
            ACTIVITIES.set(db, id, summary)?;
            CANCEL_REQUESTS.remove(db, id)?;
            append_history_event(db, program_id, kind, id, &summary.goal)
        })?;
        tracing::info!(activity_id = %self.summary.activity_id, ?state, "finished activity");
        self.owner_lock.release_and_delete();
        Ok(RunReport {
            status: results.result.status,
            activity_id: self.summary.activity_id,
            revision: self.summary.revision,
            result: results.result,
            question_id: self.summary.question_id,
            sandbox: session.loaded_environment().sandboxes().launcher_kind(),
            replayed: session.loaded_environment().is_replaying(),
            log: String::new(),
        })
    }
}

/// Returns all activities, newest first. Orphaned ones are first marked as interrupted.
pub fn list_activities(store: &Store) -> Result<Vec<ActivitySummary>, Failure> {
    let summaries = store.read(|db| ACTIVITIES.list_all(db))?.into_iter();
    let summaries =
        summaries.map(|summary| reconcile_orphaned(store, summary, ActivityState::Interrupted));
    let mut summaries = summaries.collect::<Result<Vec<_>, _>>()?;
    summaries.sort_by(|left, right| right.created_at.total_cmp(&left.created_at));
    Ok(summaries)
}

pub fn get_activity(store: &Store, id: &str) -> Result<Activity, Failure> {
    let summary = reconcile_orphaned(store, find_summary(store, id)?, ActivityState::Interrupted)?;
    let details = store.read(|db| DETAILS.get(db, &summary.activity_id))?;
    Ok(Activity {
        summary,
        details: details.unwrap_or_default(),
    })
}

/// Requests the cancellation of an activity, and waits up to five seconds for its owner to stop.
/// A finished activity is not modified.
pub async fn cancel_activity(store: &Store, id: &str) -> Result<Activity, Failure> {
    let id = find_summary(store, id)?.activity_id;
    tracing::info!(activity_id = %id, "cancelling activity");
    store.write(|db| match ACTIVITIES.get(db, &id)? {
        Some(summary) if summary.state == ActivityState::Running => {
            CANCEL_REQUESTS.set(db, &id, &true)
        }
        Some(_) | None => Ok(()),
    })?;
    for _ in 0..MAX_CANCEL_POLLS {
        let summary =
            reconcile_orphaned(store, find_summary(store, &id)?, ActivityState::Cancelled)?;
        if summary.state != ActivityState::Running {
            break;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    get_activity(store, &id)
}

/// Marks orphaned activities as interrupted and returns the program's head. No activity is rerun.
pub fn resume_program(store: &Store, program_id: &str) -> Result<Head, Failure> {
    list_activities(store)?;
    get_head(store, program_id)
}

/// Removes the finished activities and the questions created up to `cutoff`. Returns the number of
/// activities removed.
pub(crate) fn clear_activities(store: &Store, cutoff: f64) -> Result<usize, Failure> {
    let mut expired = list_activities(store)?;
    expired
        .retain(|summary| summary.created_at <= cutoff && summary.state != ActivityState::Running);
    store.write(|db| {
        for ActivitySummary { activity_id, .. } in &expired {
            ACTIVITIES.remove(db, activity_id)?;
            DETAILS.remove(db, activity_id)?;
        }
        let mut questions = QUESTIONS.list_all(db)?;
        questions.retain(|question| question.asked_at <= cutoff);
        for question in questions {
            QUESTIONS.remove(db, question.question_id)?;
        }
        Ok(expired.len())
    })
}

fn find_summary(store: &Store, id: &str) -> Result<ActivitySummary, Failure> {
    let summary = store.read(|db| ACTIVITIES.find_by_prefix(db, id))?;
    Ok(summary.ok_or_else(|| RevisionError::ActivityMissing(id.to_owned()))?)
}

/// Returns the current summary of the activity in `observed`. If it is running but its owner's lock
/// is free, its state is first set to `orphaned_state`.
fn reconcile_orphaned(
    store: &Store,
    observed: ActivitySummary,
    orphaned_state: ActivityState,
) -> Result<ActivitySummary, StoreError> {
    if observed.state != ActivityState::Running {
        return Ok(observed);
    }
    let id = observed.activity_id.clone();
    let owner_lock = match store.try_lock(&get_lock_name(&id)) {
        Err(StoreError::Busy { .. }) => return Ok(observed),
        result => result?,
    };
    let mark_orphaned = |db: &Transaction| {
        // The owner may have finished after `observed` was read.
        let mut summary = ACTIVITIES.get(db, &id)?.unwrap_or(observed);
        if summary.state == ActivityState::Running {
            tracing::debug!(activity_id = %id, state = ?orphaned_state, "marking orphaned activity");
            summary.state = orphaned_state;
            ACTIVITIES.set(db, &id, &summary)?;
            CANCEL_REQUESTS.remove(db, &id)?;
        }
        Ok(summary)
    };
    let summary = store.write(mark_orphaned);
    owner_lock.release_and_delete();
    summary
}

fn get_lock_name(id: &str) -> String {
    format!("activity {id}")
}
