//! Reads agent source files from the file system.

use std::fs;
use std::path::Path;

use nexa_core::agent::Sources;
use nexa_core::source::MAX_SOURCE_BYTES;

/// Finds includes on the file system, following symbolic links.
#[derive(Clone, Copy, Debug, Default)]
pub struct DiskSources;

impl Sources for DiskSources {
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String> {
        let directory = importer.and_then(|importer| Path::new(importer).parent());
        let path = fs::canonicalize(directory.unwrap_or(Path::new("")).join(name)).ok()?;
        path.is_file().then(|| path.to_string_lossy().into_owned())
    }

    fn read_file(&self, path: &str) -> Result<String, String> {
        fs::File::open(path)
            .and_then(|file| nexa_fs::read_text(file, MAX_SOURCE_BYTES))
            .map_err(|error| error.to_string())
    }
}
