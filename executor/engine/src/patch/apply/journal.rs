//! The journal, which records the progress of applying one proposal.

use nexa_core::digest::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::repository::path::RepoPath;
use crate::table::Table;

/// Journals, keyed by proposal id.
pub(crate) const JOURNALS: Table<Journal> = Table::new("journal");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Journal {
    pub schema_version: u32,
    pub proposal_digest: Digest,
    pub grant_digest: Digest,
    pub state: JournalState,
    /// The files that have their patched content.
    pub written: Vec<RepoPath>,
    /// The file that is being replaced.
    pub pending_path: Option<RepoPath>,
    /// The path of the staged content for `pending_path`.
    pub pending_temporary: Option<String>,
    pub preserved: Vec<BackupEntry>,
    /// Why the state is `conflict` or `interrupted`.
    pub reason: String,
    /// The backup directory, relative to the repository.
    #[serde(rename = "vault")]
    pub backup_directory: String,
    /// The directories that the patch creates.
    #[serde(rename = "new_folders")]
    pub new_directories: Vec<RepoPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JournalState {
    Applying,
    Applied,
    /// Each file has either its old or its new content. The apply can be resumed or undone.
    Interrupted,
    /// Another process modified a file. That modification was preserved.
    Conflict,
    Undoing,
    Undone,
}

/// The backup of a replaced or deleted file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BackupEntry {
    pub path: RepoPath,
    /// The path of the backup, relative to the repository.
    pub recovery_path: String,
}
