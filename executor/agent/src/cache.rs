//! The files in `.nexa_cache`: cached replies, and the conversations of persistent agents.

pub(crate) mod memory;

use std::io;
use std::path::{Path, PathBuf};

use fs_err as fs;
use nexa_core::digest::Digest;
use nexa_core::source::MAX_SOURCE_BYTES;
use nexa_fs::{WriteOptions, write_atomic};
use serde::{Deserialize, Serialize};

use crate::Runtime;
use nexa_fs::get_unix_seconds;

pub const CACHE_DIRECTORY: &str = ".nexa_cache";

const IGNORE_FILE: &str = ".gitignore";
const VERSION: u32 = 1;
const TTL_SECONDS: f64 = 24.0 * 3600.0;

#[derive(Serialize, Deserialize)]
struct CachedReply {
    version: u32,
    created_at: f64,
    output: String,
}

/// Returns the cached reply for `key`. A corrupt or expired entry is a miss.
pub(crate) fn load_reply(runtime: &Runtime, key: Digest) -> Option<String> {
    let path = get_cache_directory(runtime)
        .ok()?
        .join(format!("{key}.json"));
    let text = fs::File::open(path)
        .and_then(|file| nexa_fs::read_text(file, MAX_SOURCE_BYTES))
        .inspect_err(|error| tracing::debug!(%key, kind = ?error.kind(), "reply cache miss"))
        .ok()?;
    let entry: CachedReply = serde_json::from_str(&text).inspect_err(|error| tracing::debug!(%key, category = ?error.classify(), "reply cache entry is corrupt")).ok()?;
    (entry.version == VERSION
        && (0.0..TTL_SECONDS).contains(&(get_unix_seconds() - entry.created_at)))
    .then_some(entry.output)
}

/// Caches `output` under `key`. A failure is only a warning, because the request can be repeated.
pub(crate) fn save_reply(runtime: &Runtime, key: Digest, output: &str) {
    tracing::debug!(%key, "saving reply cache entry");
    let name = format!("{key}.json");
    let entry = CachedReply {
        version: VERSION,
        created_at: get_unix_seconds(),
        output: output.to_owned(),
    };
    let result = create_cache_directory(runtime).and_then(|directory| {
        write_atomic(
            &directory.join(&name),
            serde_json::to_vec(&entry)?,
            WriteOptions::PRIVATE_FILE,
        )
    });
    if let Err(error) = result {
        let message = format!("cannot save {CACHE_DIRECTORY}/{name}: {error}");
        runtime.host().operator.print_warning(&message);
    }
}

fn get_cache_directory(runtime: &Runtime) -> io::Result<PathBuf> {
    runtime.get_state_directory(Path::new(CACHE_DIRECTORY))
}

fn create_cache_directory(runtime: &Runtime) -> io::Result<PathBuf> {
    let directory = get_cache_directory(runtime)?;
    exclude_from_git(&directory)?;
    Ok(directory)
}

/// Creates `directory` if necessary, and adds a `.gitignore` unless it has one.
pub(crate) fn exclude_from_git(directory: &Path) -> io::Result<()> {
    let ignore_file = directory.join(IGNORE_FILE);
    if ignore_file.symlink_metadata().is_ok() {
        return Ok(());
    }
    write_atomic(&ignore_file, "*\n", WriteOptions::CACHE_FILE)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CacheClearReport {
    pub removed: usize,
    pub memories_kept: usize,
}

/// Removes the cache in `working_directory`. Conversations cannot be regenerated, so memory files
/// are removed only if `include_memories` is true.
pub fn clear_cache(
    working_directory: &Path,
    include_memories: bool,
) -> io::Result<CacheClearReport> {
    let cache_directory = working_directory.join(CACHE_DIRECTORY);
    let mut report = CacheClearReport::default();
    // A symlink in a cloned repository could point anywhere.
    if cache_directory.is_symlink() {
        fs::remove_file(&cache_directory)?;
    }
    if !cache_directory.try_exists()? {
        return Ok(report);
    }
    for entry in fs::read_dir(&cache_directory)? {
        let entry = entry?;
        if entry.file_name() == IGNORE_FILE {
            continue;
        }
        if !include_memories && memory::is_memory_file(&entry.file_name().to_string_lossy()) {
            report.memories_kept += 1;
            continue;
        }
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else {
            fs::remove_file(entry.path())?;
        }
        report.removed += 1;
    }
    if report.memories_kept == 0 {
        fs::remove_dir_all(cache_directory)?;
    }
    Ok(report)
}
