//! `nexa build --dry-run`: prints the first prompt of each goal without sending it.

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use nexa_core::error::ErrorCode;
use nexa_core::open::CheckedProgram;
use nexa_engine::ops::{Event, Listener, Mode, Purpose};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::CommandResult;
use crate::args::BuildFlags;
use crate::output::{self, BOLD, escape_control_chars, format_count};
use crate::source::Source;

#[derive(Serialize)]
struct Prompt {
    goal: String,
    purpose: Purpose,
    prompt: String,
}

pub async fn print_prompts(
    flags: &BuildFlags,
    source: &Source,
    program: &CheckedProgram,
    cancel: CancellationToken,
) -> CommandResult {
    let (sender, receiver) = mpsc::channel();
    let listener: Listener = Arc::new(move |event| {
        if let Event::ModelAsked {
            goal,
            purpose,
            prompt,
        } = event
        {
            // Sending cannot fail, because the receiver outlives the build.
            let _ = sender.send((
                goal.clone(),
                Prompt {
                    goal,
                    purpose,
                    prompt,
                },
            ));
        }
    });
    let context = flags.create_context(source, Mode::DryRun, Some(listener), cancel)?;
    let build = super::run_build(flags, source, program, context).await?;
    let results = build.artifact.results;
    let mut prompts_by_goal: HashMap<String, Prompt> = receiver.try_iter().collect();
    let prompts: Vec<Prompt> = results
        .iter()
        .filter_map(|result| prompts_by_goal.remove(&result.goal_name))
        .collect();
    if flags.json {
        output::print_json(&serde_json::json!({ "prompts": prompts }))?;
    } else {
        for Prompt { goal, prompt, .. } in &prompts {
            output::print_line(format_args!(
                "{BOLD}--- {goal}{BOLD:#}\n{}\n",
                escape_control_chars(prompt)
            ))?;
        }
        let blocked = results
            .iter()
            .filter(|result| result.get_stop_code() == Some(ErrorCode::DependencyBlocked));
        let blocked_note = match blocked.count() {
            0 => String::new(),
            goals => format!(
                "; {} blocked by an unresolved dependency",
                format_count(goals, "goal")
            ),
        };
        output::print_stderr(format_args!(
            "{} shown and none sent{blocked_note}",
            format_count(prompts.len(), "prompt")
        ));
    }
    let mut failures = results
        .into_iter()
        .filter_map(|result| Some(result.failure?.with_context(result.goal_name)));
    failures
        .find(|failure| ![ErrorCode::DryRun, ErrorCode::DependencyBlocked].contains(&failure.code))
        .map_or(Ok(ExitCode::SUCCESS), Err)
}
