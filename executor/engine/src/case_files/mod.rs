//! Reads the case files beside a source.

pub(crate) mod unused;

use std::path::Path;

use nexa_core::open::case_files::CaseFile;
use nexa_fs::user_file::read_text;

/// Returns the case file `name` beside `source_file`, if there is one.
pub(crate) fn read_case_file(source_file: &Path, name: &str) -> Option<CaseFile> {
    let path = source_file.with_file_name(name);
    path.symlink_metadata().is_ok().then(|| CaseFile {
        text: read_text(&path).map_err(Into::into),
        path,
    })
}
