//! The conversation of a persistent agent, as an append-only log of JSON lines.
//!
//! The first line is a [`Header`], and each later line is a [`Record`]. A writer holds an exclusive
//! file lock, so concurrent processes interleave whole turns. A record that a crash left incomplete
//! is ignored by readers and truncated by the next writer.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nexa_core::digest::Digest;
use nexa_core::source::BOM;
use nexa_fs::{WriteOptions, read_text, write_atomic};
use nexa_model::Message;
use rustix::fs::{Mode, OFlags};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{create_cache_directory, get_cache_directory};
use crate::config::redaction::PLACEHOLDER;
use crate::{AgentDefinition, AgentError, Runtime};

const VERSION: u32 = 2;
const FILE_SUFFIX: &str = ".memory.jsonl";
const MAX_FILE_STEM_BYTES: usize = 200;
const MAX_RECORD_BYTES: usize = 256 << 20;

/// Version 1 is one JSON document for each agent name, whichever program declares it.
const V1_FILE_SUFFIX: &str = "_memory.json";
const MAX_V1_FILE_BYTES: usize = 1 << 30;
/// Version 1 does not record which setting a placeholder stands for.
const V1_REDACTED_SETTING: &str = "a secret setting";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct TurnId(u64);

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record<'a> {
    Turn(Turn<'a>),
    /// A flow's `restore`, which can undo turns and also an earlier `restore`.
    Restore {
        removed: Vec<TurnId>,
        reinstated: Vec<TurnId>,
    },
}

#[derive(Serialize, Deserialize)]
struct Turn<'a> {
    id: TurnId,
    messages: Cow<'a, [Message]>,
    /// The settings that a placeholder in `messages` may stand for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    redacted_settings: BTreeSet<String>,
}

#[derive(Deserialize)]
struct V1Memory {
    version: u32,
    messages: Vec<Message>,
}

pub(crate) struct MemoryLog {
    runtime: Runtime,
    agent: String,
    path: PathBuf,
    v1_path: PathBuf,
}

impl MemoryLog {
    /// Returns the log of the agent `definition`, and the messages in it. Writes nothing.
    pub fn load_messages(
        runtime: &Runtime,
        definition: &AgentDefinition,
    ) -> Result<(Self, Vec<Message>), String> {
        let directory = get_cache_directory(runtime).map_err(|error| error.to_string())?;
        let log = Self {
            runtime: runtime.clone(),
            agent: definition.name.clone(),
            path: directory.join(get_file_name(&runtime.host().working_directory, definition)),
            v1_path: directory.join(get_v1_file_name(&definition.name)),
        };
        tracing::debug!(path = %log.path.display(), "loading memory");
        let (path, turns) = match read_turns(&log.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                (&log.v1_path, log.read_v1_turns())
            }
            turns => (&log.path, turns),
        };
        let turns = turns.map_err(|error| {
            format!(
                "its memory file {} is unreadable: {error}. Repair the file, or move it away to start a new conversation",
                path.display()
            )
        })?;
        let mut messages = Vec::new();
        for turn in turns {
            runtime
                .redactor()
                .add_redacted_settings(&turn.redacted_settings);
            messages.extend(turn.messages.into_owned());
        }
        // A value may have become a secret after it was stored.
        for message in &mut messages {
            runtime.redact_secrets(&mut message.content);
        }
        Ok((log, messages))
    }

    /// Creates the log if necessary, so that an unwritable one fails before a model request.
    pub fn check_writable(&self) -> Result<(), AgentError> {
        self.open_for_append()
            .map(drop)
            .map_err(|cause| self.to_write_error(cause))
    }

    pub fn append_turn(&self, messages: &[Message]) -> Result<TurnId, AgentError> {
        let turn = Turn::new(
            messages.into(),
            self.runtime.redactor().get_redacted_settings(),
        );
        let id = turn.id;
        self.append_record(&Record::Turn(turn))?;
        Ok(id)
    }

    /// Records that this process's turns change from `current` to `restored`.
    pub fn append_restore(
        &self,
        current: &[TurnId],
        restored: &[TurnId],
    ) -> Result<(), AgentError> {
        let pairs = current.iter().zip(restored);
        let common_count = pairs.take_while(|(left, right)| left == right).count();
        let [removed, reinstated] =
            [current, restored].map(|ids| ids.split_at(common_count).1.to_vec());
        if removed.is_empty() && reinstated.is_empty() {
            return Ok(());
        }
        self.append_record(&Record::Restore {
            removed,
            reinstated,
        })
    }

    fn append_record(&self, record: &Record<'_>) -> Result<(), AgentError> {
        tracing::debug!(path = %self.path.display(), "appending memory record");
        let write_line = || append_line(&self.open_for_append()?, &encode_record(record)?);
        write_line().map_err(|cause| self.to_write_error(cause))
    }

    fn open_for_append(&self) -> io::Result<File> {
        // A symlink in a cloned repository could point at any file of the user's.
        let open =
            || open_regular_file(&self.path, OFlags::RDWR | OFlags::APPEND | OFlags::NOFOLLOW);
        match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.create_log().and_then(|()| open())
            }
            file => file,
        }
    }

    /// Creates the log atomically, with a copy of the version 1 memory. That file is kept, since
    /// other programs may have shared it.
    fn create_log(&self) -> io::Result<()> {
        create_cache_directory(&self.runtime)?;
        let mut content = serde_json::to_vec(&Header { version: VERSION })?;
        content.push(b'\n');
        for turn in self.read_v1_turns()? {
            content.extend(encode_record(&Record::Turn(turn))?);
        }
        let options = WriteOptions {
            overwrite: false,
            ..WriteOptions::PRIVATE_FILE
        };
        match write_atomic(&self.path, content, options) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            result => result,
        }
    }

    /// Returns a record for each message of the version 1 file, which may not exist.
    fn read_v1_turns(&self) -> io::Result<Vec<Turn<'static>>> {
        let file = match open_regular_file(&self.v1_path, OFlags::RDONLY) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => file?,
        };
        if file.metadata()?.len() > MAX_V1_FILE_BYTES as u64 {
            return Err(io::Error::other(format!(
                "it is larger than {} MiB",
                MAX_V1_FILE_BYTES >> 20
            )));
        }
        let text = read_text(file, MAX_V1_FILE_BYTES)?;
        let memory: V1Memory = serde_json::from_str(text.trim_start_matches(BOM))?;
        check_version(memory.version, 1)?;
        let to_turn = |mut message: Message| {
            self.runtime.redact_secrets(&mut message.content);
            Turn::new(
                vec![message].into(),
                [V1_REDACTED_SETTING.to_owned()].into(),
            )
        };
        Ok(memory.messages.into_iter().map(to_turn).collect())
    }

    fn to_write_error(&self, cause: io::Error) -> AgentError {
        AgentError::MemoryUnwritable {
            agent: self.agent.clone(),
            path: self.path.clone(),
            cause,
        }
    }
}

impl<'a> Turn<'a> {
    fn new(messages: Cow<'a, [Message]>, mut redacted_settings: BTreeSet<String>) -> Self {
        if !messages
            .iter()
            .any(|message| message.content.contains(PLACEHOLDER))
        {
            redacted_settings.clear();
        }
        Self {
            // 53 bits survive JSON tools that read numbers as floats.
            id: TurnId(fastrand::u64(..1 << 53)),
            messages,
            redacted_settings,
        }
    }
}

pub(super) fn is_memory_file(name: &str) -> bool {
    name.ends_with(FILE_SUFFIX) || name.ends_with(V1_FILE_SUFFIX)
}

/// Returns `PROGRAM.AGENT.memory.jsonl`, where `PROGRAM` is the percent-encoded path of the source
/// relative to `working_directory`. So the memory survives edits, and a move of the whole project.
fn get_file_name(working_directory: &Path, definition: &AgentDefinition) -> String {
    let program = working_directory.join(&definition.program_path);
    let program = program.canonicalize().unwrap_or(program);
    let program = program.strip_prefix(working_directory).unwrap_or(&program);
    let stem = format!(
        "{}.{}",
        percent_encode(&program.to_string_lossy(), "_-."),
        percent_encode(&definition.name, "_-")
    );
    if stem.len() > MAX_FILE_STEM_BYTES {
        return format!("{}{FILE_SUFFIX}", Digest::from_value(&stem));
    }
    stem + FILE_SUFFIX
}

/// Encodes each ASCII character of `text` that is neither alphanumeric nor in `allowed`.
fn percent_encode(text: &str, allowed: &str) -> String {
    let encode = |character: char| {
        if !character.is_ascii() || character.is_alphanumeric() || allowed.contains(character) {
            character.to_string()
        } else {
            format!("%{:02X}", u32::from(character))
        }
    };
    text.chars().map(encode).collect()
}

fn get_v1_file_name(agent: &str) -> String {
    if agent
        .chars()
        .all(|character| character.is_alphanumeric() || "_-".contains(character))
    {
        format!("{agent}{V1_FILE_SUFFIX}")
    } else {
        format!("{}{V1_FILE_SUFFIX}", Digest::from_value(agent))
    }
}

fn open_regular_file(path: &Path, flags: OFlags) -> io::Result<File> {
    // Without NONBLOCK, opening a named pipe would wait for a writer.
    let flags = flags | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

fn check_version(version: u32, expected: u32) -> io::Result<()> {
    if version == expected {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it has version {version}, and this Nexa reads version {expected}"
    )))
}

/// Returns the turns of the log at `path` that no `restore` has removed.
fn read_turns(path: &Path) -> io::Result<Vec<Turn<'static>>> {
    let file = open_regular_file(path, OFlags::RDONLY)?;
    file.lock_shared()?;
    let mut reader = BufReader::new(file);
    let header: Header = serde_json::from_slice(&read_line(&mut reader)?)?;
    check_version(header.version, VERSION)?;
    let (mut turns, mut removed_ids) = (Vec::new(), HashSet::new());
    for line_number in 2_u64.. {
        let line = read_line(&mut reader)?;
        if is_torn_record(&line) {
            break;
        }
        if line.trim_ascii().is_empty() {
            continue;
        }
        let record = serde_json::from_slice(&line).map_err(|error| {
            io::Error::other(format!(
                "line {line_number} is not a valid record ({error})"
            ))
        })?;
        match record {
            Record::Turn(turn) => turns.push(turn),
            Record::Restore {
                removed,
                reinstated,
            } => {
                removed_ids.extend(removed);
                for id in &reinstated {
                    removed_ids.remove(id);
                }
            }
        }
    }
    turns.retain(|turn| !removed_ids.contains(&turn.id));
    Ok(turns)
}

/// Returns the next line with its newline, which only the last line can lack.
fn read_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader
        .take(MAX_RECORD_BYTES as u64 + 1)
        .read_until(b'\n', &mut line)?;
    check_record_size(&line)?;
    Ok(line)
}

fn check_record_size(line: &[u8]) -> io::Result<()> {
    if line.len() > MAX_RECORD_BYTES {
        return Err(io::Error::other(format!(
            "a turn is larger than {} MiB",
            MAX_RECORD_BYTES >> 20
        )));
    }
    Ok(())
}

/// Returns whether `line` is the end of the file and not a whole JSON value. An editor may have
/// removed the newline after a whole record.
fn is_torn_record(line: &[u8]) -> bool {
    !line.ends_with(b"\n") && serde_json::from_slice::<IgnoredAny>(line).is_err()
}

/// Returns `record` as a line, provided that [`read_turns`] would accept it.
fn encode_record(record: &Record<'_>) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    check_record_size(&line)?;
    // Provider items can nest deeper than the parser's recursion limit.
    serde_json::from_slice::<Record<'_>>(&line)?;
    Ok(line)
}

fn append_line(mut file: &File, line: &[u8]) -> io::Result<()> {
    file.lock()?;
    let length = file.metadata()?.len();
    let mut last_byte = [0];
    file.read_exact_at(&mut last_byte, length.saturating_sub(1))?;
    if last_byte != *b"\n" {
        let mut reader = BufReader::new(file);
        let mut last_line = read_line(&mut reader)?;
        while last_line.ends_with(b"\n") {
            last_line = read_line(&mut reader)?;
        }
        if is_torn_record(&last_line) {
            file.set_len(length - last_line.len() as u64)?;
        } else {
            file.write_all(b"\n")?;
        }
    }
    file.write_all(line)?;
    file.sync_data()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use nexa_core::provider::Protocol;
    use serde_json::json;

    use super::*;

    fn encode_turn(message: Message) -> io::Result<Vec<u8>> {
        encode_record(&Record::Turn(Turn::new(
            vec![message].into(),
            BTreeSet::new(),
        )))
    }

    #[test]
    fn log_truncated_at_any_byte_keeps_whole_turns_and_accepts_an_append() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("log");
        let [first, second, third] =
            ["a", "é\n\"😀", "c"].map(|text| encode_turn(Message::user(text)).unwrap());
        let read_contents = || -> String {
            let turns = read_turns(&path).unwrap();
            turns
                .iter()
                .map(|turn| turn.messages[0].content.as_str())
                .collect()
        };
        for length in 0..=second.len() {
            fs::write(
                &path,
                [b"{\"version\":2}\n", &first[..], &second[..length]].concat(),
            )
            .unwrap();
            let expected = if length + 1 < second.len() {
                "a"
            } else {
                "aé\n\"😀"
            };
            assert_eq!(read_contents(), expected);
            let file = open_regular_file(&path, OFlags::RDWR | OFlags::APPEND).unwrap();
            append_line(&file, &third).unwrap();
            drop(file);
            assert_eq!(read_contents(), format!("{expected}c"));
        }
    }

    #[test]
    fn turn_that_nests_too_deeply_to_parse_is_not_encoded() {
        let item = (0..125).fold(json!(0), |inner, _| json!([inner]));
        let mut message = Message::assistant("a");
        let items = json!({"protocol": Protocol::Anthropic, "items": [item]});
        message.provider_items = serde_json::from_value(items).unwrap();
        let error = encode_turn(message).unwrap_err();
        assert!(error.to_string().contains("recursion limit"), "{error}");
    }
}
