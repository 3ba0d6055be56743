//! `nexa mcp`: serves the Model Context Protocol on stdin and stdout.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::ProjectPaths;
use crate::args::ProjectFlags;
use crate::{CommandResult, runtime};

#[derive(Args)]
pub struct Mcp {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The directory for which the agent may propose patches
    #[arg(long, value_name = "DIR", default_value = ".")]
    repository: PathBuf,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Mcp {
    pub fn run_command(self) -> CommandResult {
        let engine = self.project.state.open_engine()?;
        let loader = Box::new(ProjectPaths {
            source_file: self.file,
            flags: self.project,
        });
        runtime::block_on_all_cores(async |cancel| {
            nexa_rpc::mcp::serve_stdio(engine, loader, self.repository, cancel).await?;
            Ok(ExitCode::SUCCESS)
        })
    }
}
