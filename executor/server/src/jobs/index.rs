//! The index of tagged jobs, through which a client finds its jobs again after a reload.

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Jobs, Started};
use crate::error::RequestError;

const MAX_KEY_BYTES: usize = 4096;
const MAX_CONTEXT_BYTES: usize = 2 << 20;
const MAX_FINISHED_JOBS: usize = 128;
const RUNNING_STATE: &str = "running";

/// A client's data about a job. The sidecar stores it and does not interpret it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobTag {
    /// A job replaces the finished jobs with the same key in `GET /v1/jobs`. At most 4 KiB.
    #[serde(deserialize_with = "deserialize_bounded::<_, MAX_KEY_BYTES>")]
    key: String,
    /// Any text of at most 2 MiB.
    #[serde(deserialize_with = "deserialize_bounded::<_, MAX_CONTEXT_BYTES>")]
    context: String,
}

fn deserialize_bounded<'de, D: serde::Deserializer<'de>, const MAX_BYTES: usize>(
    deserializer: D,
) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text.len() > MAX_BYTES {
        let message = format!("got {} bytes, but the limit is {MAX_BYTES}", text.len());
        return Err(serde::de::Error::custom(message));
    }
    Ok(text)
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct JobSummary {
    id: String,
    /// The path under which the job's routes are, such as `/v1/builds`.
    collection: &'static str,
    /// The `key` of the job's tag.
    key: String,
    /// The `state` of the job's status.
    state: String,
}

struct Entry {
    summary: JobSummary,
    tag: JobTag,
}

#[derive(Deserialize)]
struct Status {
    state: String,
}

pub struct JobIndex {
    jobs: Jobs,
    /// Oldest first.
    entries: Mutex<Vec<Entry>>,
}

impl JobIndex {
    pub fn new(jobs: Jobs) -> Self {
        Self {
            jobs,
            entries: Mutex::default(),
        }
    }

    /// Adds the job `started` of `collection`, unless `tag` is `None`.
    pub fn add_job(&self, collection: &'static str, started: &Started, tag: Option<JobTag>) {
        let Some(tag) = tag else { return };
        let mut entries = self.entries.lock();
        self.update_states(&mut entries);
        let is_finished = |entry: &Entry| entry.summary.state != RUNNING_STATE;
        entries.retain(|entry| !is_finished(entry) || entry.tag.key != tag.key);
        let finished_count = entries.iter().filter(|entry| is_finished(entry)).count();
        entries
            .extract_if(.., |entry| is_finished(entry))
            .take(finished_count.saturating_sub(MAX_FINISHED_JOBS))
            .for_each(drop);
        let summary = JobSummary {
            id: started.id.clone(),
            collection,
            key: tag.key.clone(),
            state: RUNNING_STATE.to_owned(),
        };
        entries.push(Entry { summary, tag });
    }

    /// Returns the tagged jobs, oldest first.
    pub fn list_jobs(&self) -> Vec<JobSummary> {
        let mut entries = self.entries.lock();
        self.update_states(&mut entries);
        entries.iter().map(|entry| entry.summary.clone()).collect()
    }

    pub fn get_tag(&self, id: &str) -> Result<JobTag, RequestError> {
        let entries = self.entries.lock();
        let entry = entries.iter().find(|entry| entry.summary.id == id);
        let entry = entry.ok_or_else(|| RequestError::JobNotFound(format!("/v1/jobs/{id}")))?;
        Ok(entry.tag.clone())
    }

    /// Copies the final state of each job that has finished, and removes jobs without a status.
    fn update_states(&self, entries: &mut Vec<Entry>) {
        entries.retain_mut(|Entry { summary, .. }| {
            if summary.state != RUNNING_STATE {
                return true;
            }
            let log = self.jobs.watch_status(summary.collection, &summary.id);
            match log.and_then(|log| log.borrow().parse_final_status()) {
                Ok(Status { state }) => summary.state = state,
                Err(RequestError::StillRunning) => {}
                Err(error) => {
                    tracing::debug!(%error, "removing a job from the index");
                    return false;
                }
            }
            true
        });
    }
}
