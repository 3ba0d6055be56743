//! The comment at the start of a package's entry module, which names the exported program.

use std::path::Path;

use nexa_core::open::typescript::INDEX_MODULE;
use nexa_fs::user_file::read_text;

use super::writer::{ExportError, has_generated_marker};
use crate::ops::ExportRequest;

const PROGRAM_PREFIX: &str = "The goals of the Nexa program ";
const ENTRY_MODULES: [&str; 2] = ["__init__.py", INDEX_MODULE];

fn describe_program(request: &ExportRequest) -> String {
    let project = &request.project;
    let source_name = project.source_file.file_name().unwrap_or_default();
    let is_plain = |character: char| character.is_alphanumeric() || "._- ".contains(character);
    format!(
        "{}, from {}",
        project.program.name,
        (source_name.to_string_lossy()).replace(|character| !is_plain(character), "_")
    )
}

pub fn render_summary(request: &ExportRequest) -> String {
    format!(
        "{PROGRAM_PREFIX}{}.\n\nThis code runs outside the sandbox, with the privileges of the process that imports it.",
        describe_program(request)
    )
}

/// Returns the rest of the sentence that starts with `prefix` in the export in `directory`.
pub fn read_summary_field(directory: &Path, prefix: &str) -> Option<String> {
    ENTRY_MODULES.iter().find_map(|name| {
        let text = read_text(&directory.join(name)).ok();
        let text = text.filter(|text| has_generated_marker(text))?;
        let (_, rest) = text.split_once(prefix)?;
        Some(rest.lines().next()?.strip_suffix('.')?.to_owned())
    })
}

/// Fails if the output directory has the export of another program, which this one would remove.
pub(super) fn reject_other_program(request: &ExportRequest) -> Result<(), ExportError> {
    // An export of Nexa 3.1.0 names no source file.
    let own_names = [
        request.project.program.name.clone(),
        describe_program(request),
    ];
    match read_summary_field(request.output_directory, PROGRAM_PREFIX) {
        Some(program) if !own_names.contains(&program) => Err(ExportError::OtherProgram {
            directory: request.output_directory.into(),
            program,
        }),
        Some(_) | None => Ok(()),
    }
}
