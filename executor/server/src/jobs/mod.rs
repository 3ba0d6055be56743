//! Background jobs, with a bounded queue, resumable events and cancellation.

mod archive;
mod index;
mod log;

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, debug, info, info_span};

use self::archive::Archive;
pub use self::index::{JobIndex, JobSummary, JobTag};
pub use self::log::{JobLog, JobResult};
use crate::credentials::generate_secret;
use crate::error::{ApiError, RequestError};

/// The worker count of [`JobQueue::Default`]. Further jobs wait in the queue.
const MAX_CONCURRENT_JOBS: usize = 8;
const MAX_AGENT_PROGRAMS: usize = 32;
const MAX_QUEUED_JOBS: usize = 256;

/// A worker pool. Agent programs have a separate one, because they can wait minutes for user input
/// and must not block builds.
#[derive(Clone, Copy)]
pub enum JobQueue {
    Default,
    AgentPrograms,
}

#[derive(Serialize, JsonSchema)]
pub struct Started {
    pub id: String,
}

impl IntoResponse for Started {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self)).into_response()
    }
}

/// The handle through which a running job emits events and observes cancellation.
#[derive(Clone)]
pub struct Job {
    id: String,
    log: watch::Sender<JobLog>,
    cancel: CancellationToken,
}

impl Job {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn emit_event(&self, event: &impl Serialize) {
        let event = log::to_raw_json(event);
        self.log.send_modify(|log| log.push_event(event));
    }

    /// Returns the token that tells the job to stop. It may fire before the job starts.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancel
    }
}

#[derive(Clone)]
pub struct Jobs(Arc<JobsState>);

struct JobsState {
    /// Jobs by URL path, such as `/v1/builds/ID`. A job is archived before it is removed.
    active_jobs: Mutex<HashMap<String, Job>>,
    archive: Mutex<Archive>,
    queue_slots: Arc<Semaphore>,
    default_workers: Arc<Semaphore>,
    agent_workers: Arc<Semaphore>,
    shutdown: CancellationToken,
}

impl Jobs {
    /// Creates a queue that archives finished jobs in `archive_directory`.
    pub fn new(archive_directory: &Path) -> Self {
        Self(Arc::new(JobsState {
            active_jobs: Mutex::default(),
            archive: Archive::new(archive_directory).into(),
            queue_slots: Semaphore::new(MAX_QUEUED_JOBS).into(),
            default_workers: Semaphore::new(MAX_CONCURRENT_JOBS).into(),
            agent_workers: Semaphore::new(MAX_AGENT_PROGRAMS).into(),
            shutdown: CancellationToken::new(),
        }))
    }

    /// Queues `task` as a job under the URL path `collection`. Until the job finishes, its status
    /// is `create_status(id)`.
    pub fn start_job<S: Serialize, F: Future<Output = JobResult> + Send + 'static>(
        &self,
        queue: JobQueue,
        collection: &str,
        create_status: impl FnOnce(&str) -> S,
        task: impl FnOnce(Job) -> F + Send + 'static,
    ) -> Result<Started, ApiError> {
        let queue_permit = self.acquire_queue_permit()?;
        let id = generate_secret()?;
        let job = Job {
            log: watch::Sender::new(JobLog::new(&create_status(&id))),
            cancel: self.0.shutdown.child_token(),
            id: id.clone(),
        };
        let jobs = self.clone();
        let path = format!("{collection}/{id}");
        let span = info_span!("job", path);
        self.0.active_jobs.lock().insert(path.clone(), job.clone());
        tokio::spawn(
            async move {
                let worker_permit = jobs.acquire_worker_permit(queue, &job.cancel).await;
                info!("job started");
                let result = AssertUnwindSafe(task(job.clone())).catch_unwind().await;
                drop(worker_permit);
                info!(panicked = result.is_err(), "job finished");
                job.log.send_modify(|log| log.set_result(result.ok()));
                // Waiting clients already have the result, so an archive error does not affect them.
                if let Err(error) = jobs.0.archive.lock().save_log(&path, &job.log.borrow()) {
                    debug!(kind = %error.kind(), "cannot archive job");
                }
                jobs.0.active_jobs.lock().remove(&path);
                drop(queue_permit);
            }
            .instrument(span),
        );
        Ok(Started { id })
    }

    /// Runs `task` in the default queue, and returns its result.
    pub async fn run_queued<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        task: impl FnOnce(CancellationToken) -> F,
    ) -> Result<T, ApiError> {
        let _queue_permit = self.acquire_queue_permit()?;
        let cancel = self.0.shutdown.child_token();
        let _worker_permit = self.acquire_worker_permit(JobQueue::Default, &cancel).await;
        task(cancel).await
    }

    /// Runs a blocking `task` that must not be interrupted. The task retains its permits if the
    /// client disconnects, so a shutdown waits for it.
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, RequestError> {
        let queue_permit = self.acquire_queue_permit()?;
        let worker_permit = self
            .acquire_worker_permit(JobQueue::Default, &self.0.shutdown)
            .await;
        let permits = (
            queue_permit,
            worker_permit.ok_or(RequestError::ShuttingDown)?,
        );
        let handle = tokio::task::spawn_blocking(move || {
            let _permits = permits;
            task()
        });
        handle.await.map_err(RequestError::from_internal_error)
    }

    /// Subscribes to the job's log. The log of an archived job is loaded without its events.
    pub fn watch_status(
        &self,
        collection: &str,
        id: &str,
    ) -> Result<watch::Receiver<JobLog>, RequestError> {
        self.find_log(&format!("{collection}/{id}"), false)
    }

    /// Subscribes to the job's log, including its events.
    pub fn watch_events(
        &self,
        collection: &str,
        id: &str,
    ) -> Result<watch::Receiver<JobLog>, RequestError> {
        self.find_log(&format!("{collection}/{id}"), true)
    }

    fn find_log(
        &self,
        path: &str,
        with_events: bool,
    ) -> Result<watch::Receiver<JobLog>, RequestError> {
        if let Some(job) = self.0.active_jobs.lock().get(path) {
            return Ok(job.log.subscribe());
        }
        let log = self.0.archive.lock().load_log(path, with_events);
        let log = log
            .map_err(RequestError::from_internal_error)?
            .ok_or_else(|| RequestError::JobNotFound(path.to_owned()))?;
        Ok(watch::channel(log).1)
    }

    pub fn cancel_job(&self, collection: &str, id: &str) {
        if let Some(job) = self.0.active_jobs.lock().get(&format!("{collection}/{id}")) {
            job.cancel.cancel();
        }
    }

    /// Cancels all jobs and waits for them to finish.
    pub async fn shut_down(&self) {
        self.0.shutdown.cancel();
        drop(
            self.0
                .queue_slots
                .acquire_many(MAX_QUEUED_JOBS as u32)
                .await,
        );
    }

    fn acquire_queue_permit(&self) -> Result<OwnedSemaphorePermit, RequestError> {
        if self.0.shutdown.is_cancelled() {
            return Err(RequestError::ShuttingDown);
        }
        let queue_permit = self.0.queue_slots.clone().try_acquire_owned();
        queue_permit.map_err(|_| RequestError::QueueFull(MAX_QUEUED_JOBS))
    }

    /// Acquires a worker permit for `queue`. Returns `None` if `cancel` fires first: a cancelled
    /// job runs without a permit, because it only reports its cancellation.
    async fn acquire_worker_permit(
        &self,
        queue: JobQueue,
        cancel: &CancellationToken,
    ) -> Option<OwnedSemaphorePermit> {
        let workers = match queue {
            JobQueue::Default => &self.0.default_workers,
            JobQueue::AgentPrograms => &self.0.agent_workers,
        };
        let worker_permit = workers.clone().acquire_owned();
        cancel.run_until_cancelled(worker_permit).await?.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn shutdown_after_client_disconnect_waits_for_blocking_task() {
        let jobs = Jobs::new(&std::env::temp_dir());
        let (sender, receiver) = std::sync::mpsc::channel();
        // One poll starts the task. Dropping the future then simulates a disconnect.
        assert!(
            jobs.run_blocking(move || receiver.recv())
                .now_or_never()
                .is_none()
        );
        assert!(jobs.shut_down().now_or_never().is_none());
        sender.send(()).unwrap();
        jobs.shut_down().await;
    }
}
