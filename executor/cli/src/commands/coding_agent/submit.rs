//! `nexa submit`: verifies a file's code for a goal, and locks it if it is accepted.

use std::path::{Path, PathBuf};

use clap::Args;
use nexa_engine::ops::{StandbySandboxes, SubmitRequest, SubmitResponse};
use nexa_fs::user_file::{read_stdin, read_text};
use nexa_rpc::mcp::ProjectLoader;

use super::ProjectPaths;
use crate::args::ProjectFlags;
use crate::output::{self, escape_control_chars};
use crate::{CommandResult, runtime};

#[derive(Args)]
pub struct Submit {
    /// The goal that the code implements
    goal: String,
    /// The file with the code; `-` reads stdin
    file: PathBuf,
    /// The program [default: the only .nx file in this directory]
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// The agent's name, which the lockfile records as the code's origin
    #[arg(long, value_name = "NAME")]
    agent_name: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Submit {
    pub fn run_command(self) -> CommandResult {
        let code = if self.file == Path::new("-") {
            read_stdin()?
        } else {
            read_text(&self.file)?
        };
        let paths = ProjectPaths {
            source_file: self.source,
            flags: self.project,
        };
        let project = paths.load_project()?;
        let engine = paths.flags.state.open_engine()?;
        let request = SubmitRequest {
            project: project.get_files(),
            goal: &self.goal,
            code: &code,
            agent_name: self.agent_name.as_deref(),
            sandboxes: StandbySandboxes::default(),
        };
        let response = runtime::block_on(async |cancel| {
            engine
                .submit_candidate(request, project.create_context(&cancel))
                .await
        })?;
        if self.json {
            output::print_json(&response)?;
        } else {
            output::print_line(escape_control_chars(&format_response(&response)))?;
        }
        Ok(output::to_exit_code(response.accepted))
    }
}

fn format_response(response: &SubmitResponse) -> String {
    let goal = &response.goal;
    let Some(basis) = response.basis else {
        return format!("{goal}: rejected\n{}", response.feedback);
    };
    let mut text = format!("{goal}: accepted and locked, {basis}");
    if !response.remaining_goals.is_empty() {
        text += &format!(
            "\nNot accepted yet: {}",
            response.remaining_goals.join(", ")
        );
    }
    if let Some(backup) = &response.lockfile_backup {
        text +=
            &format!("\nThe previous lockfile could not be replayed, and was saved as {backup}");
    }
    text
}
