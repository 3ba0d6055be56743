//! Checks a program of the project, without reading files outside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nexa_agent::DiskSources;
use nexa_core::agent::Sources;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::{CheckOptions, CheckedProgram, check_source};
use parking_lot::Mutex;

use super::path::has_only_visible_components;
use super::{FileKind, ProjectPath, read_file};
use crate::error::RequestError;

/// The extensions of the files that a source may include, or name as its implementation.
const SOURCE_EXTENSIONS: [&str; 4] = ["nx", "nxlib", "py", "ts"];

pub struct CheckedSource {
    /// The program, or its first error.
    pub program: Result<CheckedProgram, Failure>,
    /// The text of each library and implementation file that the source names, by path.
    pub included_files: BTreeMap<String, String>,
}

struct ProjectSources {
    root: PathBuf,
    included_files: Mutex<BTreeMap<String, String>>,
}

impl Sources for ProjectSources {
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String> {
        let canonical_path = DiskSources.locate_file(importer, name)?;
        let path = Path::new(&canonical_path).strip_prefix(&self.root).ok()?;
        let (extension, path) = (path.extension()?.to_str()?, path.to_str()?);
        let is_allowed =
            SOURCE_EXTENSIONS.contains(&extension) && has_only_visible_components(path);
        is_allowed.then(|| path.to_owned())
    }

    fn read_file(&self, path: &str) -> Result<String, String> {
        let text = DiskSources.read_file(path)?;
        self.included_files
            .lock()
            .insert(path.to_owned(), text.clone());
        Ok(text)
    }
}

/// Reads the language 3.0 program at `path`, and checks it.
pub fn check_program(path: &ProjectPath) -> Result<CheckedSource, Failure> {
    if path.kind() != FileKind::Program {
        return Err(path.create_error("is not a program").into());
    }
    check_file(path)
}

/// Returns the text of each file that the library at `path` names.
pub fn read_library_includes(path: &ProjectPath) -> Result<BTreeMap<String, String>, Failure> {
    Ok(check_file(path)?.included_files)
}

fn check_file(path: &ProjectPath) -> Result<CheckedSource, Failure> {
    let text = read_file(path)?.text;
    let sources = ProjectSources {
        root: fs_err::canonicalize(".").map_err(RequestError::from_internal_error)?,
        included_files: Mutex::default(),
    };
    let options = CheckOptions {
        path: path.as_str(),
        environment: None,
        sources: &sources,
    };
    let checked = check_source(&text, &options);
    let program = checked.program.clone().ok_or_else(|| {
        let diagnostics = checked.create_report(&text, path.as_str()).diagnostics;
        let error = diagnostics.iter().find(|diagnostic| diagnostic.is_error());
        let message = error.map_or_else(String::new, |error| {
            format!(
                "{}:{}:{}: {}",
                error.span.path, error.span.line, error.span.column, error.message
            )
        });
        Failure::new(ErrorCode::SourceInvalid, message)
    });
    Ok(CheckedSource {
        program,
        included_files: sources.included_files.into_inner(),
    })
}
