//! The commands through which a coding agent writes code: `mcp`, `task` and `submit`.

mod mcp;
mod submit;
mod task;

use std::path::{self, Path, PathBuf};

use nexa_core::diagnostic::ReportedDiagnostic;
use nexa_core::error::Failure;
use nexa_engine::ops::{EnvironmentOrigin, withhold_case_details};
use nexa_rpc::mcp::{Project, ProjectLoader};

use crate::args::ProjectFlags;
use crate::source::Source;

pub use mcp::Mcp;
pub use submit::Submit;
pub use task::Task;

/// The paths of a project, as the user gave them.
struct ProjectPaths {
    source_file: Option<PathBuf>,
    flags: ProjectFlags,
}

impl ProjectLoader for ProjectPaths {
    fn load_project(&self) -> Result<Project, Failure> {
        let source = Source::read_file(self.source_file.as_deref())?;
        let flags = &self.flags.environment;
        let to_absolute = |path: &Path| path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Ok(Project {
            program: source.require_program()?,
            lockfile: self.flags.get_lockfile_path(&source),
            environment: flags
                .load_environment(&source.path)
                .map_err(withhold_case_details)?,
            environment_origin: EnvironmentOrigin {
                named: flags.environment.as_deref().map(to_absolute),
                source: to_absolute(&source.path),
                docker_context: flags.docker_context.clone(),
            },
            source_file: source.path,
        })
    }

    fn check_source(&self) -> Result<Vec<ReportedDiagnostic>, Failure> {
        // The environment is not checked, because its diagnostics can quote frozen cases.
        let source = Source::read_file(self.source_file.as_deref())?;
        let report = source
            .check_source()
            .create_report(&source.text, &source.display_name());
        Ok(report.diagnostics)
    }
}
