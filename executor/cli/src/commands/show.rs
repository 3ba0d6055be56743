//! `nexa show`: prints the status, code and evidence of each goal.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use nexa_engine::ops::{EvidenceState, GoalState, GoalStatusReport, ProjectFiles};
use nexa_fs::truncate_end;

use crate::CommandResult;
use crate::args::ProjectFlags;
use crate::output::{self, BOLD, DIM, ERROR, SUCCESS, WARNING, escape_control_chars, indent_lines};
use crate::progress::lines;
use crate::source::Source;

#[derive(Args)]
pub struct Show {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The goal to show [default: every build goal]
    #[arg(long, value_name = "NAME")]
    goal: Option<String>,
    /// The same as --goal
    #[arg(value_name = "GOAL", conflicts_with = "goal")]
    name: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Show {
    pub fn run_command(self) -> CommandResult {
        let (file, goal) = match (self.file, self.goal.or(self.name)) {
            // In `nexa show slug`, the only argument is a goal name, not a path.
            (Some(argument), None) if argument.extension().is_none() && !argument.is_file() => {
                (None, Some(argument.display().to_string()))
            }
            arguments => arguments,
        };
        let source = Source::read_file(file.as_deref())?;
        let program = source.require_program()?;
        let lockfile = self.project.get_lockfile_path(&source);
        let context = self
            .project
            .environment
            .load_environment(&source.path)?
            .into();
        let engine = self.project.state.open_allowing_read_only()?;
        let goals = engine.get_goal_statuses(
            ProjectFiles {
                program: &program,
                source_file: &source.path,
                lockfile: &lockfile,
            },
            goal.as_deref(),
            context,
        )?;
        if self.json {
            output::print_json(&serde_json::json!({ "goals": goals }))?;
        } else {
            output::print_line(
                goals
                    .iter()
                    .map(format_goal_status)
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn format_goal_status(goal: &GoalStatusReport) -> String {
    let basis = goal
        .basis
        .map(|basis| basis.to_string())
        .unwrap_or_default();
    let state = match goal.state {
        GoalState::Current => format!("{SUCCESS}up to date{SUCCESS:#}, {}", basis),
        GoalState::Unchecked => format!(
            "{WARNING}locked{WARNING:#}, {}; `nexa build --locked` checks it here",
            basis
        ),
        GoalState::Stale => format!("{WARNING}stale{WARNING:#}"),
        GoalState::NotBuilt => format!("{WARNING}not built{WARNING:#}"),
    };
    let mut text = vec![format!("{BOLD}{}{BOLD:#}: {state}", goal.signature)];
    text.extend(
        goal.reasons
            .iter()
            .map(|reason| indent_lines(&format!("because {reason}"), 2)),
    );
    if goal.disclosed_cases > 0 {
        text.push(format!(
            "  {}",
            lines::format_disclosure(goal.disclosed_cases)
        ));
    }
    text.extend(goal.strength.map(|strength| format!("  {strength}")));
    if let (Some(code), Some(origin)) = (&goal.implementation, &goal.origin) {
        let heading = if goal.is_locked {
            "Code"
        } else {
            "Last candidate, not in the lock,"
        };
        text.push(format!(
            "\n  {DIM}{heading} by {}{DIM:#}\n{}",
            escape_control_chars(origin),
            indent_lines(&code.body, 4)
        ));
    }
    if let Some(value) = &goal.output_json {
        text.push(format!(
            "\n  {DIM}Value{DIM:#}\n{}",
            indent_lines(&truncate_end(value, 2000), 4)
        ));
    }
    if !goal.evidence.is_empty() {
        text.push(format!("\n  {DIM}Evidence{DIM:#}"));
    }
    for evidence in &goal.evidence {
        let (style, label) = match evidence.state {
            EvidenceState::Passed => (SUCCESS, "passed"),
            EvidenceState::Failed => (ERROR, "failed"),
            EvidenceState::Attested => (WARNING, "attested"),
            EvidenceState::Stale => (WARNING, "stale"),
            EvidenceState::Unchecked => (WARNING, "not run"),
        };
        let requirement =
            lines::format_requirement(&evidence.requirement, evidence.kind, &evidence.detail);
        let cases = lines::format_failed_cases(&evidence.cases, usize::MAX);
        text.push(format!(
            "    {style}{label:8}{style:#} {}",
            (requirement + &cases).replace('\n', "\n    ")
        ));
    }
    text.join("\n")
}
