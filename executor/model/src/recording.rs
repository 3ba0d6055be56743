//! Recorded replies: the file that `--record` writes and the `fixture` protocol replays.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use nexa_core::digest::Digest;
use nexa_core::source::{BOM, MAX_SOURCE_BYTES};
use nexa_fs::WriteOptions;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracing::debug;

use crate::reply::Completion;
use crate::{ModelError, Request};

const FORMAT_VERSION: u32 = 1;

/// The file format. Keys are sorted, so the file does not depend on the order of concurrent
/// requests.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Recording {
    nexa_recording: u32,
    replies: BTreeMap<String, Vec<Completion>>,
}

impl Recording {
    fn read_file(path: &Path) -> Result<Self, ModelError> {
        #[derive(Deserialize)]
        struct Header {
            nexa_recording: u32,
        }
        let create_error = |cause: &dyn ToString| ModelError::FixtureInvalid {
            path: path.to_owned(),
            cause: cause.to_string(),
        };
        let text = fs::File::open(path).and_then(|file| nexa_fs::read_text(file, MAX_SOURCE_BYTES));
        let text = text.map_err(|error| create_error(&error))?;
        let text = text.trim_start_matches(BOM);
        match serde_json::from_str(text).map_err(|error| create_error(&error))? {
            Header {
                nexa_recording: FORMAT_VERSION,
            } => serde_json::from_str(text).map_err(|error| create_error(&error)),
            Header { nexa_recording } => Err(create_error(&format!(
                "unsupported format version {nexa_recording}, expected {FORMAT_VERSION}"
            ))),
        }
    }

    fn write_file(&self, path: &Path) -> io::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        debug!(path = %path.display(), byte_count = text.len(), "writing recording");
        nexa_fs::write_atomic(path, text, WriteOptions::USER_FILE)
    }
}

#[derive(Debug)]
pub(crate) struct Fixture {
    path: PathBuf,
    recording: Recording,
}

/// The number of replies that a client has consumed, by request key.
pub(crate) type ReplayCursors = Mutex<HashMap<String, usize>>;

impl Fixture {
    pub fn load_file(path: PathBuf) -> Result<Self, ModelError> {
        Ok(Self {
            recording: Recording::read_file(&path)?,
            path,
        })
    }

    /// Returns the digest of the parsed content, so a change of line endings does not invalidate a
    /// lock.
    pub fn compute_digest(&self) -> Digest {
        Digest::from_value(&self.recording)
    }

    pub fn take_next_reply(
        &self,
        key: &str,
        cursors: &ReplayCursors,
    ) -> Result<Completion, ModelError> {
        let mut cursors = cursors.lock();
        let cursor = cursors.entry(key.to_owned()).or_default();
        let reply = self
            .recording
            .replies
            .get(key)
            .and_then(|replies| replies.get(*cursor));
        *cursor += 1;
        reply.cloned().ok_or_else(|| ModelError::FixtureExhausted {
            path: self.path.clone(),
            key: key.to_owned(),
            number: *cursor,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Recorder {
    path: PathBuf,
    state: Mutex<RecorderState>,
}

#[derive(Debug)]
struct RecorderState {
    recording: Recording,
    recorded_keys: HashSet<String>,
}

impl Recorder {
    /// Opens the recording at `path` and writes it immediately, so an unwritable path fails before
    /// any model call. An existing file that is not a recording is an error, and is not modified.
    pub fn open(path: PathBuf) -> Result<Self, ModelError> {
        let recording = if path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            Recording::read_file(&path)?
        } else {
            Recording {
                nexa_recording: FORMAT_VERSION,
                replies: BTreeMap::new(),
            }
        };
        save_recording(&recording, &path)?;
        Ok(Self {
            path,
            state: Mutex::new(RecorderState {
                recording,
                recorded_keys: HashSet::new(),
            }),
        })
    }

    pub fn record_reply(
        &self,
        request: &Request,
        completion: &Completion,
    ) -> Result<(), ModelError> {
        let mut state = self.state.lock();
        let is_first_reply = state.recorded_keys.insert(request.key.clone());
        let replies = state
            .recording
            .replies
            .entry(request.key.clone())
            .or_default();
        if is_first_reply {
            replies.clear();
        }
        let mut completion = completion.clone();
        if !completion.text.trim().is_empty() || !completion.tool_calls.is_empty() {
            completion.reasoning.clear();
        }
        replies.push(completion);
        save_recording(&state.recording, &self.path)
    }
}

fn save_recording(recording: &Recording, path: &Path) -> Result<(), ModelError> {
    recording
        .write_file(path)
        .map_err(|source| ModelError::Record {
            path: path.to_owned(),
            source,
        })
}
