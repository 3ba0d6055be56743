//! The source file that a command operates on.

use std::fs;
use std::path::{Path, PathBuf};

use nexa_agent::DiskSources;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::language::{Language, is_library_path};
use nexa_core::open::{self, CheckOptions, Checked, CheckedProgram};
use nexa_fs::user_file::read_text;

use crate::diagnostics::format_single_line;

pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    /// Reads the file at `path`, or by default the only `.nx` file in the working directory.
    pub fn read_file(path: Option<&Path>) -> Result<Self, Failure> {
        let path = path.map_or_else(find_only_source, |path| Ok(path.to_owned()))?;
        tracing::debug!(path = %path.display(), "reading the source");
        Ok(Self {
            text: read_text(&path)?,
            path,
        })
    }

    /// Returns the path as diagnostics show it.
    pub fn display_name(&self) -> String {
        self.path.display().to_string()
    }

    pub fn detect_language(&self) -> Language {
        Language::detect_from_source(&self.text)
    }

    /// Checks the source as a language 3.0 program.
    pub fn check_source(&self) -> Checked {
        open::check_source(
            &self.text,
            &CheckOptions {
                path: &self.display_name(),
                environment: None,
                sources: &DiskSources,
            },
        )
    }

    /// Fails if the source is a library, which has no program.
    pub fn reject_library(&self) -> Result<(), Failure> {
        let name = self.display_name();
        if !is_library_path(&name) {
            return Ok(());
        }
        let failure = Failure::new(ErrorCode::SourceRequired, format!("{name} is a library"));
        Err(failure.with_hint("pass the .nx file that includes it"))
    }

    /// Returns the checked language 3.0 program, or a failure that lists its first 10 errors.
    pub fn require_program(&self) -> Result<CheckedProgram, Failure> {
        self.reject_library()?;
        let checked = self.check_source();
        checked.program.clone().ok_or_else(|| {
            let report = checked.create_report(&self.text, &self.display_name());
            let lines = report
                .diagnostics
                .iter()
                .filter(|diagnostic| diagnostic.is_error())
                .take(10)
                .map(format_single_line);
            Failure::new(
                ErrorCode::SourceInvalid,
                lines.collect::<Vec<_>>().join("\n"),
            )
            .with_hint("run `nexa check` to see each error with its source location")
        })
    }
}

fn find_only_source() -> Result<PathBuf, Failure> {
    let mut sources: Vec<_> = fs::read_dir(".")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| PathBuf::from(entry.file_name()))
        .filter(|path| path.extension().is_some_and(|extension| extension == "nx"))
        .collect();
    sources.sort();
    match sources.as_slice() {
        [path] => Ok(path.clone()),
        [first, ..] => {
            let message = format!("the working directory has {} .nx files", sources.len());
            let hint = format!("pass the path of one, such as {}", first.display());
            Err(Failure::new(ErrorCode::SourceRequired, message).with_hint(hint))
        }
        [] => {
            let message = "the working directory has no .nx file";
            let hint = "pass the path of a source file, or create a project with `nexa init`";
            Err(Failure::new(ErrorCode::SourceRequired, message).with_hint(hint))
        }
    }
}
