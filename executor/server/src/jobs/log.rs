//! The status, result and events of one job. They are stored as JSON text, so numbers stay exact.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::RequestError;

/// A job's oldest events are dropped when its events exceed this size.
const MAX_EVENT_BYTES: usize = 32 << 20;

/// The final status of a job, and its private data.
pub struct JobResult {
    status: Box<RawValue>,
    private_data: Box<RawValue>,
}

impl JobResult {
    pub fn new(status: &impl Serialize) -> Self {
        Self {
            status: to_raw_json(status),
            private_data: Box::default(),
        }
    }

    /// Attaches `private_data`, which later requests for the job read and clients never receive.
    pub fn with_private_data(self, private_data: &impl Serialize) -> Self {
        Self {
            private_data: to_raw_json(private_data),
            ..self
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct JobLog {
    phase: Phase,
    status: Box<RawValue>,
    private_data: Box<RawValue>,
    /// Events are archived separately, because most requests do not read them.
    #[serde(skip)]
    pub(super) events: VecDeque<Box<RawValue>>,
    event_bytes: usize,
    dropped_event_count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    Running,
    Finished,
    Panicked,
}

impl JobLog {
    pub(super) fn new(status: &impl Serialize) -> Self {
        Self {
            phase: Phase::Running,
            status: to_raw_json(status),
            private_data: Box::default(),
            events: VecDeque::new(),
            event_bytes: 0,
            dropped_event_count: 0,
        }
    }

    pub(super) fn push_event(&mut self, event: Box<RawValue>) {
        while self.event_bytes > MAX_EVENT_BYTES
            && let Some(oldest) = self.events.pop_front()
        {
            self.event_bytes -= oldest.get().len();
            self.dropped_event_count += 1;
        }
        self.event_bytes += event.get().len();
        self.events.push_back(event);
    }

    /// Finishes the job with `result`, which is `None` if the job panicked.
    pub(super) fn set_result(&mut self, result: Option<JobResult>) {
        self.phase = match result {
            Some(result) => {
                self.status = result.status;
                self.private_data = result.private_data;
                Phase::Finished
            }
            None => Phase::Panicked,
        };
    }

    pub fn has_finished(&self) -> bool {
        self.phase != Phase::Running
    }

    pub fn get_status(&self) -> Result<&str, RequestError> {
        match self.phase {
            Phase::Running | Phase::Finished => Ok(self.status.get()),
            Phase::Panicked => Err(RequestError::from_internal_error("the job panicked")),
        }
    }

    /// Returns the id and data of the first event after `last_event_id`. Ids start at 1.
    pub fn find_event_after(&self, last_event_id: usize) -> Option<(usize, &str)> {
        let index = last_event_id.saturating_sub(self.dropped_event_count);
        let event = self.events.get(index)?;
        Some((self.dropped_event_count + index + 1, event.get()))
    }

    pub fn parse_final_status<T: DeserializeOwned>(&self) -> Result<T, RequestError> {
        self.parse_if_finished(&self.status)
    }

    /// Parses the value that was passed to [`JobResult::with_private_data`].
    pub fn parse_private_data<T: DeserializeOwned>(&self) -> Result<T, RequestError> {
        self.parse_if_finished(&self.private_data)
    }

    fn parse_if_finished<T: DeserializeOwned>(&self, json: &RawValue) -> Result<T, RequestError> {
        self.get_status()?;
        if !self.has_finished() {
            return Err(RequestError::StillRunning);
        }
        serde_json::from_str(json.get()).map_err(RequestError::from_internal_error)
    }
}

pub(super) fn to_raw_json(value: &impl Serialize) -> Box<RawValue> {
    // Serialization fails only for a map with non-string keys, and no wire type has one.
    serde_json::value::to_raw_value(value).unwrap_or_default()
}
