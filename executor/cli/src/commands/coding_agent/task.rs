//! `nexa task`: prints what a goal's code must do, or lists the goals.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use nexa_engine::ops::{GoalListing, GoalState, TaskDescription};
use nexa_rpc::mcp::ProjectLoader;
use serde_json::json;

use super::ProjectPaths;
use crate::args::ProjectFlags;
use crate::output::{self, escape_control_chars, indent_lines};
use crate::{CommandResult, runtime};

#[derive(Args)]
pub struct Task {
    /// The goal to describe [default: list the goals]
    goal: Option<String>,
    /// The program [default: the only .nx file in this directory]
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Task {
    pub fn run_command(self) -> CommandResult {
        let paths = ProjectPaths {
            source_file: self.source,
            flags: self.project,
        };
        let project = paths.load_project()?;
        let engine = paths.flags.state.open_allowing_read_only()?;
        let (report, text) = runtime::block_on(async |cancel| {
            let (files, context) = (project.get_files(), project.create_context(&cancel));
            if let Some(goal) = &self.goal {
                let task = engine.get_task(files, goal, context).await?;
                return Ok((json!(task), format_task(&task)));
            }
            let goals = engine.list_goals(files, context)?;
            let lines: Vec<String> = goals.iter().map(format_listing).collect();
            Ok((json!({ "goals": goals }), lines.join("\n")))
        })?;
        if self.json {
            output::print_json(&report)?;
        } else {
            output::print_line(escape_control_chars(&text))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn format_listing(goal: &GoalListing) -> String {
    let state = match goal.state {
        GoalState::Current | GoalState::Unchecked => "locked".to_owned(),
        GoalState::Stale => format!("stale, because {}", goal.reasons.join("; ")),
        GoalState::NotBuilt => "not built".to_owned(),
    };
    let note = if goal.is_open {
        ""
    } else {
        " (its code is in the source)"
    };
    format!("{}: {state}{note}", goal.signature)
}

fn format_task(task: &TaskDescription) -> String {
    let mut sections = vec![task.instructions.clone()];
    if let Some(code) = &task.current_code {
        sections.push(format!("The current code:\n{}", indent_lines(code, 4)));
    }
    let blocking = task
        .dependencies
        .iter()
        .filter(|dependency| !dependency.is_accepted);
    sections.extend(blocking.map(|dependency| {
        format!(
            "The dependency `{}` must be accepted first.",
            dependency.name
        )
    }));
    sections.push(format!(
        "Save it in a file, and run: nexa submit {} FILE",
        task.goal
    ));
    sections.join("\n\n")
}
