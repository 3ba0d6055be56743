//! Caches the supervisor's bytecode per interpreter, because compiling it slows every sandbox
//! start.

use std::fs;
use std::path::PathBuf;

use nexa_core::digest::Digest;

use crate::cache;
use crate::protocol::{SUPERVISOR_DIGEST, SupervisorKind};

/// The path of one cache file. If it is unusable, each sandbox compiles the supervisor instead.
pub struct BytecodeCache(Option<PathBuf>);

impl BytecodeCache {
    pub fn for_runtime(runtime: &str, kind: SupervisorKind) -> Self {
        let key = Digest::from_value(&(*SUPERVISOR_DIGEST, runtime, kind));
        let directory = cache::get_cache_directory().ok();
        Self(directory.map(|directory| directory.join("supervisors").join(key.to_short_string())))
    }

    /// Returns the cached bytecode if it matches the digest at the start of the file. Executing
    /// corrupted bytecode has undefined behaviour.
    pub fn load_bytecode(&self) -> Option<Vec<u8>> {
        let content = fs::read(self.0.as_ref()?).ok()?;
        let (digest, bytecode) = content.split_first_chunk()?;
        (Digest::from_bytes(bytecode).as_bytes() == digest).then(|| bytecode.to_vec())
    }

    pub fn save_bytecode(&self, bytecode: &[u8]) {
        if let Some(path) = &self.0 {
            cache::try_write_cache_file(
                path,
                [Digest::from_bytes(bytecode).as_bytes(), bytecode].concat(),
            );
        }
    }
}
