//! Run checkpoints. Each save appends a delta, so its cost does not depend on the history's length.

use std::mem::take;
use std::path::Path;

use nexa_store::{OperationLock, Store, StoreError, Transaction};
use serde::{Deserialize, Serialize};

use crate::{AgentError, RunState, RunStatus};

pub const DEFAULT_CHECKPOINTS: &str = ".nexa/agent-runs.sqlite3";

/// The checkpoint store. Entries are authenticated with the user's key, so a store in a cloned
/// repository cannot supply approvals.
#[derive(Clone)]
pub struct Checkpoints {
    store: Store,
}

/// The fields of a [`RunState`] that `nexa agent --list` prints.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedRun {
    pub run_id: String,
    pub agent_name: String,
    pub status: SavedStatus,
    pub created_at: f64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SavedStatus {
    /// The run was last saved as `running`, and its process has ended. It can be resumed.
    Interrupted,
    #[serde(untagged)]
    Recorded(RunStatus),
}

impl Checkpoints {
    pub fn open(path: &Path) -> Result<Self, AgentError> {
        Ok(Self {
            store: Store::open(path)?,
        })
    }

    /// Returns the run whose id starts with `prefix`, which must match exactly one.
    pub fn load_run(&self, prefix: &str) -> Result<RunState, AgentError> {
        let stream_prefix = get_stream_name(&prefix.to_ascii_lowercase());
        let streams = self
            .store
            .read(|transaction| transaction.list_pointers::<u64>(&stream_prefix))?;
        let name = match streams.as_slice() {
            [(name, _)] if !prefix.is_empty() => name,
            [_, _, ..] => {
                let (kind, prefix) = ("run".to_owned(), prefix.to_owned());
                return Err(StoreError::Ambiguous { kind, prefix }.into());
            }
            _ => return Err(AgentError::RunMissing(prefix.to_owned())),
        };
        let entries = self
            .store
            .read(|transaction| transaction.list_entries::<RunState>(name, 0))?;
        let state = entries
            .into_iter()
            .map(|entry| entry.value)
            .reduce(apply_delta);
        let state = state.ok_or_else(|| AgentError::RunMissing(prefix.to_owned()))?;
        state.check_version()?;
        Ok(state)
    }

    /// Returns every saved run, newest first.
    pub fn list_runs(&self) -> Result<Vec<SavedRun>, AgentError> {
        let read_last_entries = |transaction: &Transaction| -> Result<Vec<_>, StoreError> {
            let streams = transaction.list_pointers::<u64>(&get_stream_name(""))?;
            streams
                .iter()
                .filter_map(|(name, _)| transaction.get_last_entry(name).transpose())
                .map(|entry| Ok(entry?.value))
                .collect()
        };
        let mut runs: Vec<SavedRun> = self.store.read(read_last_entries)?;
        for run in &mut runs {
            if run.status == SavedStatus::Recorded(RunStatus::Running) {
                self.detect_interruption(run)?;
            }
        }
        runs.sort_by(|left, right| right.created_at.total_cmp(&left.created_at));
        Ok(runs)
    }

    /// Marks `run` as interrupted if no process holds its lock.
    fn detect_interruption(&self, run: &mut SavedRun) -> Result<(), StoreError> {
        let name = get_stream_name(&run.run_id);
        match self.store.try_lock(&name) {
            Err(StoreError::Busy { .. }) => return Ok(()),
            lock => drop(lock?),
        }
        // The run may have finished since it was listed.
        let last_entry = self
            .store
            .read(|transaction| transaction.get_last_entry::<SavedRun>(&name))?;
        run.status = match last_entry.map(|entry| entry.value.status) {
            Some(SavedStatus::Recorded(RunStatus::Running)) | None => SavedStatus::Interrupted,
            Some(status) => status,
        };
        Ok(())
    }

    /// Records the operator's result for a call with an unknown outcome, so that the run can
    /// resume.
    pub fn resolve_tool(
        &self,
        run_id: &str,
        call_id: &str,
        content: String,
        success: bool,
    ) -> Result<RunState, AgentError> {
        let mut state = self.load_run(run_id)?;
        let mut writer = self.acquire_writer(&state)?;
        state.resolve_tool(call_id, content, success)?;
        writer.save_state(&mut state, Durability::PowerLoss)?;
        Ok(state)
    }

    /// Acquires the exclusive write lock of a run. `state` must be its latest revision.
    pub(crate) fn acquire_writer(&self, state: &RunState) -> Result<CheckpointWriter, AgentError> {
        let lock = self
            .store
            .try_lock(&get_stream_name(&state.run_id))
            .map_err(map_conflict_error(state))?;
        let cursor = if state.revision == 0 {
            CheckpointCursor::default()
        } else {
            CheckpointCursor::from_state(state)
        };
        Ok(CheckpointWriter {
            store: self.store.clone(),
            cursor,
            _lock: lock,
        })
    }
}

pub(crate) struct CheckpointWriter {
    store: Store,
    cursor: CheckpointCursor,
    _lock: OperationLock,
}

/// The kind of failure that a save must survive.
#[derive(Clone, Copy)]
pub(crate) enum Durability {
    ProcessCrash,
    PowerLoss,
}

/// The number of messages and events that are already stored.
#[derive(Default)]
struct CheckpointCursor {
    messages: usize,
    events: usize,
    /// Only a pending call's journal entry and approval can change.
    pending_ids: Vec<String>,
}

impl CheckpointCursor {
    fn from_state(state: &RunState) -> Self {
        Self {
            messages: state.messages.len(),
            events: state.events.len(),
            pending_ids: state
                .pending_calls
                .iter()
                .map(|call| call.id.clone())
                .collect(),
        }
    }
}

impl CheckpointWriter {
    pub fn save_state(
        &mut self,
        state: &mut RunState,
        durability: Durability,
    ) -> Result<(), AgentError> {
        let (name, previous) = (get_stream_name(&state.run_id), state.revision);
        let delta = RunState {
            revision: previous + 1,
            ..compute_delta(state, &self.cursor)
        };
        tracing::debug!(run_id = %state.run_id, revision = delta.revision, "saving checkpoint");
        let append = |transaction: &Transaction| {
            transaction.swap_pointer(
                &name,
                (previous > 0).then_some(&previous),
                &delta.revision,
            )?;
            transaction.append_entry(&name, &delta)
        };
        match durability {
            Durability::ProcessCrash => self.store.write(append),
            Durability::PowerLoss => self.store.write_durably(append),
        }
        .map_err(map_conflict_error(state))?;
        state.revision = delta.revision;
        self.cursor = CheckpointCursor::from_state(state);
        Ok(())
    }
}

/// Returns `state` with only those messages, events, journal entries and approvals that follow
/// `cursor`.
fn compute_delta(state: &mut RunState, cursor: &CheckpointCursor) -> RunState {
    if state.revision == 0 {
        return state.clone();
    }
    let growing_fields = (
        take(&mut state.messages),
        take(&mut state.events),
        take(&mut state.tool_journal),
        take(&mut state.approvals),
    );
    let mut delta = state.clone();
    (
        state.messages,
        state.events,
        state.tool_journal,
        state.approvals,
    ) = growing_fields;
    delta
        .messages
        .extend(state.messages.iter().skip(cursor.messages).cloned());
    delta
        .events
        .extend(state.events.iter().skip(cursor.events).cloned());
    for id in &cursor.pending_ids {
        if let Some(entry) = state.tool_journal.get(id) {
            delta.tool_journal.insert(id.clone(), entry.clone());
        }
        if let Some(&approved) = state.approvals.get(id) {
            delta.approvals.insert(id.clone(), approved);
        }
    }
    delta
}

fn apply_delta(mut earlier: RunState, mut delta: RunState) -> RunState {
    earlier.messages.append(&mut delta.messages);
    earlier.events.append(&mut delta.events);
    // The delta repeats these entries, unless a call's start was reverted to request approval.
    for call in &earlier.pending_calls {
        earlier.tool_journal.shift_remove(&call.id);
    }
    earlier.tool_journal.extend(take(&mut delta.tool_journal));
    earlier.approvals.extend(take(&mut delta.approvals));
    RunState {
        messages: earlier.messages,
        events: earlier.events,
        tool_journal: earlier.tool_journal,
        approvals: earlier.approvals,
        ..delta
    }
}

fn get_stream_name(run_id: &str) -> String {
    format!("run/{run_id}")
}

fn map_conflict_error(state: &RunState) -> impl FnOnce(StoreError) -> AgentError {
    |error| match error {
        StoreError::Conflict { .. } | StoreError::Busy { .. } => {
            AgentError::Conflict(state.run_id.clone())
        }
        other => other.into(),
    }
}
