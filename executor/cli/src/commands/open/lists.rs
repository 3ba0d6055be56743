//! Lists activities, proposals and questions: as a table at a terminal, otherwise as JSON.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Args;
use nexa_core::json::Json;
use nexa_fs::truncate_end;
use serde::Serialize;

use super::print_result;
use crate::CommandResult;
use crate::args::StateFlag;
use crate::output::{self, BOLD, DIM, escape_control_chars};

/// The length at which a request or question is truncated in a table row.
const MAX_SUBJECT_CHARS: usize = 100;

#[derive(Args)]
pub struct ListFlags {
    /// Print JSON even if stdout is a terminal
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    state: StateFlag,
}

#[derive(Args)]
pub struct Activities {
    /// The id of an activity to show in full, or a unique prefix
    activity: Option<String>,
    #[command(flatten)]
    flags: ListFlags,
}

struct Row {
    id: String,
    status: String,
    timestamp: f64,
    subject: String,
}

impl Activities {
    pub fn run_command(self) -> CommandResult {
        let engine = self.flags.state.open_engine()?;
        if let Some(id) = &self.activity {
            return print_result(engine.get_activity(id)?);
        }
        self.flags
            .print_list("activities", &engine.list_activities()?, |activity| Row {
                id: activity.activity_id.clone(),
                status: get_wire_name(activity.state),
                timestamp: activity.created_at,
                subject: format!(
                    "{}.{} {}",
                    activity.program_id,
                    activity.goal,
                    activity.request.as_deref().unwrap_or("")
                ),
            })
    }
}

impl ListFlags {
    pub fn list_proposals(&self) -> CommandResult {
        let proposals = self.state.open_engine()?.list_proposals()?;
        self.print_list("proposals", &proposals, |proposal| Row {
            id: proposal.metadata.proposal_id.to_string(),
            status: get_wire_name(proposal.status),
            timestamp: proposal.metadata.created_at,
            subject: proposal.metadata.request.clone(),
        })
    }

    pub fn list_questions(&self) -> CommandResult {
        let questions = self.state.open_engine()?.list_questions()?;
        self.print_list("questions", &questions, |question| Row {
            id: question.question_id.to_string(),
            status: if question.answer.is_some() {
                "answered"
            } else {
                "open"
            }
            .to_owned(),
            timestamp: question.asked_at,
            subject: format!("{}: {}", question.goal, question.question),
        })
    }

    fn print_list<T: Serialize>(
        &self,
        name: &str,
        items: &[T],
        create_row: impl Fn(&T) -> Row,
    ) -> CommandResult {
        if self.json || !io::stdout().is_terminal() {
            return print_result(BTreeMap::from([(name, items)]));
        }
        if items.is_empty() {
            output::print_line(format_args!(
                "No {name} in {}",
                escape_control_chars(&self.state.state.to_string_lossy())
            ))?;
        }
        for Row {
            id,
            status,
            timestamp,
            subject,
        } in items.iter().map(create_row)
        {
            let subject = subject.split_whitespace().collect::<Vec<_>>().join(" ");
            output::print_line(format_args!(
                "{BOLD}{id:.12}{BOLD:#}  {status:17}  {DIM}{:>10}{DIM:#}  {}",
                format_age(timestamp),
                escape_control_chars(&truncate_end(&subject, MAX_SUBJECT_CHARS)),
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn get_wire_name(status: impl Serialize) -> String {
    Json::from_value(&status)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

fn format_age(timestamp: f64) -> String {
    let seconds = (nexa_fs::get_unix_seconds() - timestamp).max(0.0);
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    let (unit_seconds, unit) = units
        .into_iter()
        .find(|(unit_seconds, _)| seconds >= *unit_seconds)
        .unwrap_or((1.0, "s"));
    format!("{} {unit} ago", (seconds / unit_seconds).floor())
}
