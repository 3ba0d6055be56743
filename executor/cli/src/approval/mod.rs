//! Prompts the user to apply, revise or reject a patch proposal.

mod review;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use nexa_core::error::Failure;
use nexa_engine::ops::{
    ChangeReport, DEFAULT_GRANT_SECONDS, Engine, OperationContext, RefreshPolicy, ReviseRequest,
    StoredProposal,
};
use rustix::termios::{QueueSelector, tcflush};

pub use self::review::{escape_invisible_character, format_diff, format_review};
use crate::CommandResult;
use crate::args::BuildFlags;
use crate::output::{self, DIM, SUCCESS, format_count};

/// Prints `report` as JSON or, at a terminal, offers its proposal for approval. The revisions that
/// the user then requests are offered in turn.
pub async fn present_report(
    engine: &Engine,
    context: OperationContext,
    mut report: ChangeReport,
    flags: &BuildFlags,
) -> CommandResult {
    if flags.json || !output::is_interactive() {
        output::print_json(&report)?;
        return report.result.failure.map_or(Ok(ExitCode::SUCCESS), Err);
    }
    while let Some(proposal_id) = report.proposal_id {
        let prompt = ApprovalPrompt {
            engine,
            context: context.clone(),
            stored: engine.find_proposal(&proposal_id.to_string())?,
            store_path: &flags.project.state.state,
        };
        prompt.print_review(&report)?;
        let Some(revision) = prompt.ask_for_decision().await? else {
            break;
        };
        if revision.proposal_id.is_none() {
            prompt.print_next_commands()?;
        }
        report = revision;
    }
    report.result.failure.map_or(Ok(ExitCode::SUCCESS), Err)
}

struct ApprovalPrompt<'a> {
    engine: &'a Engine,
    context: OperationContext,
    stored: StoredProposal,
    /// The value of `--state`, which the suggested commands repeat.
    store_path: &'a Path,
}

impl ApprovalPrompt<'_> {
    fn print_review(&self, report: &ChangeReport) -> Result<(), Failure> {
        let review = self
            .engine
            .review_proposal(&self.stored, self.context.environment.clone())?;
        let usage = report.result.get_usage();
        output::print_line(format_args!(
            "\n{}\n{DIM}Checked in the {} sandbox; {}{}, {}{DIM:#}\n",
            format_review(&review),
            report.sandbox,
            format_count(usage.model_calls, "model call"),
            if report.replayed {
                " (replayed from a recording)"
            } else {
                ""
            },
            format_count(usage.total_tokens(), "token"),
        ))
    }

    /// Carries out the user's decision. Returns the report of a revision if they request one.
    async fn ask_for_decision(&self) -> Result<Option<ChangeReport>, Failure> {
        let files = format_count(self.stored.metadata.paths.len(), "file");
        let question = format!("Apply this patch to {files}? Or type `revise` or `reject`. [y/N] ");
        match self.read_answer(question).await?.to_lowercase().as_str() {
            "y" | "yes" => self.apply_proposal(&files)?,
            "revise" => return self.request_revision().await,
            "reject" => {
                self.engine.reject_proposal(&self.stored)?;
                output::print_line("Rejected. Nothing was written.")?;
            }
            _ => self.print_next_commands()?,
        }
        Ok(None)
    }

    async fn request_revision(&self) -> Result<Option<ChangeReport>, Failure> {
        let description = self.read_answer("What should change? ".to_owned()).await?;
        if description.is_empty() {
            return self.print_next_commands().map(|()| None);
        }
        let request = ReviseRequest {
            description,
            is_from_owner: true,
            excluded_paths: Vec::new(),
            refresh: RefreshPolicy::None,
        };
        let revision = self
            .engine
            .revise_proposal(&self.stored, &request, self.context.clone());
        revision.await.map(Some)
    }

    fn apply_proposal(&self, files: &str) -> Result<(), Failure> {
        let actor = std::env::var("USER")
            .ok()
            .filter(|name| !name.trim().is_empty());
        let actor = actor.as_deref().unwrap_or("terminal");
        let approval = self
            .engine
            .approve_proposal(&self.stored, actor, DEFAULT_GRANT_SECONDS)?;
        let (grant_id, environment) = (
            approval.grant_id.to_string(),
            self.context.environment.clone(),
        );
        self.engine
            .apply_proposal(&self.stored, &grant_id, false, environment)?;
        output::print_line(format_args!(
            "{SUCCESS}Applied{SUCCESS:#} to {files}. To revert it, run `nexa open undo {}`.",
            self.format_id_arguments()
        ))
    }

    fn print_next_commands(&self) -> Result<(), Failure> {
        let id = self.format_id_arguments();
        output::print_line(format_args!(
            "Nothing was written. To apply it later:\n  nexa open approve {id} --actor NAME\n  \
             nexa open apply {id} --grant GRANT_ID\nTo revise or close it:\n  \
             nexa open revise {id} --request TEXT\n  nexa open reject {id}"
        ))
    }

    fn format_id_arguments(&self) -> String {
        let id = self.stored.id().to_short_string();
        if self.store_path == Path::new(nexa_store::DEFAULT_PATH) {
            return id;
        }
        format!("{id} --state {:?}", self.store_path)
    }

    /// Returns the trimmed answer to `question`, which is empty at the end of the input.
    async fn read_answer(&self, question: String) -> Result<String, Failure> {
        let read_task = tokio::task::spawn_blocking(move || -> io::Result<String> {
            // Input typed before the diff appeared must not approve it.
            tcflush(io::stdin(), QueueSelector::IFlush)?;
            write!(io::stdout(), "{question}")?;
            io::stdout().flush()?;
            io::stdin().lines().next().unwrap_or(Ok(String::new()))
        });
        let answer = self
            .context
            .options
            .cancel
            .run_until_cancelled(read_task)
            .await;
        let answer = answer
            .ok_or_else(Failure::cancelled)?
            .ok()
            .and_then(Result::ok);
        Ok(answer.unwrap_or_default().trim().to_owned())
    }
}
