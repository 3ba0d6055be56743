//! Asks the questions at a terminal, stores each answer at once, and rebuilds.

use std::collections::HashSet;
use std::path::PathBuf;

use nexa_core::error::{ErrorCode, Failure};
use nexa_engine::ops::{Engine, GoalHardening, HardenQuestion, Mode, NewCase};
use tokio_util::sync::CancellationToken;

use super::Harden;
use super::keyboard::{read_key, read_line};
use crate::args::BuildFlags;
use crate::commands::build::run_and_report;
use crate::output::{self, DIM, ERROR, escape_control_chars};
use crate::progress::hardening::{format_question, format_summary};
use crate::source::Source;

enum Reply {
    /// The locked code's outcome is correct.
    Confirmed,
    /// Another outcome is correct, or the input is out of domain.
    Changed,
    Skipped,
    Quit,
}

struct PromptLoop<'a> {
    command: &'a Harden,
    path: PathBuf,
    /// The budget is what previous requests have left of the command's.
    flags: BuildFlags,
    cancel: CancellationToken,
    has_new_cases: bool,
    has_quit: bool,
}

/// Returns the final state of each goal.
pub async fn run_prompt_loop(
    command: &Harden,
    path: PathBuf,
    cancel: CancellationToken,
) -> Result<Vec<GoalHardening>, Failure> {
    let mut prompt_loop = PromptLoop {
        command,
        path,
        flags: command.create_build_flags(),
        cancel,
        has_new_cases: false,
        has_quit: false,
    };
    let mut goals = Vec::new();
    for hardening in prompt_loop.harden_goals(command.goal.clone()).await? {
        output::print_line(format_summary(&hardening))?;
        goals.push(prompt_loop.ask_about_goal(hardening).await?);
    }
    Ok(goals)
}

impl PromptLoop<'_> {
    async fn harden_goals(&mut self, goal: Option<String>) -> Result<Vec<GoalHardening>, Failure> {
        let source = Source::read_file(Some(&self.path))?;
        let report = self
            .command
            .harden_goals(&source, goal, &self.flags, self.cancel.clone())
            .await?;
        self.flags.budget.deduct_usage(report.usage);
        Ok(report.goals)
    }

    async fn ask_about_goal(
        &mut self,
        mut hardening: GoalHardening,
    ) -> Result<GoalHardening, Failure> {
        let mut asked = HashSet::new();
        loop {
            let next = hardening
                .questions
                .iter()
                .find(|question| !asked.contains(&question.input_json));
            let reply =
                match next.filter(|_| asked.len() < self.command.max_questions && !self.has_quit) {
                    Some(question) => {
                        asked.insert(question.input_json.clone());
                        Some(self.ask_question(&hardening.goal, question).await?)
                    }
                    None => None,
                };
            self.has_quit |= matches!(reply, Some(Reply::Quit));
            // The remaining questions are outdated once the code or the domain has changed.
            if matches!(reply, None | Some(Reply::Changed))
                && std::mem::take(&mut self.has_new_cases)
            {
                self.rebuild_program().await?;
                hardening = self
                    .harden_goals(Some(hardening.goal.clone()))
                    .await?
                    .pop()
                    .unwrap_or(hardening);
                output::print_line(format_summary(&hardening))?;
            }
            if reply.is_none() {
                return Ok(hardening);
            }
        }
    }

    async fn rebuild_program(&mut self) -> Result<(), Failure> {
        let source = Source::read_file(Some(&self.path))?;
        let listener = crate::progress::create_request_listener();
        let context = self.flags.create_context(
            &source,
            Mode::Resolve,
            Some(listener),
            self.cancel.clone(),
        )?;
        let usage = run_and_report(&self.flags, &source, context).await?;
        self.flags.budget.deduct_usage(usage);
        Ok(())
    }

    async fn ask_question(
        &mut self,
        goal: &str,
        question: &HardenQuestion,
    ) -> Result<Reply, Failure> {
        output::print_line(format_args!(
            "{}\n    {DIM}[v] another value  [e] an exception  [o] out of domain  [s] skip  [q] quit{DIM:#}",
            format_question(question)
        ))?;
        loop {
            let mut case = NewCase {
                goal: goal.to_owned(),
                input_json: question.input_json.clone(),
                ..NewCase::default()
            };
            let mut choices = ('1'..='9').zip(
                question
                    .outcomes
                    .iter()
                    .filter(|outcome| outcome.error.is_none()),
            );
            match read_key(&self.cancel, "  Which is correct? ").await? {
                Some('q') | None => return Ok(Reply::Quit),
                Some('s') => return Ok(Reply::Skipped),
                Some('o') => case.out_of_domain = true,
                Some('v') => {
                    case.expected_json =
                        Some(read_line(&self.cancel, "  The value, as JSON: ").await?)
                }
                Some('e') => {
                    case.raises = Some(read_line(&self.cancel, "  The exception's class: ").await?)
                }
                Some(key) if let Some((_, outcome)) = choices.find(|(digit, _)| *digit == key) => {
                    (case.expected_json, case.raises) =
                        (outcome.expected_json.clone(), outcome.raises.clone());
                }
                Some(_) => continue,
            }
            match self.save_case(&case) {
                Err(failure) if failure.code == ErrorCode::CaseInvalid => {
                    output::print_line(format_args!(
                        "  {ERROR}not saved{ERROR:#}: {}",
                        escape_control_chars(&failure.message)
                    ))?;
                    continue;
                }
                result => result?,
            }
            let is_confirmed = question.outcomes.first().is_some_and(|locked| {
                !case.out_of_domain
                    && (&locked.expected_json, &locked.raises)
                        == (&case.expected_json, &case.raises)
            });
            return Ok(if is_confirmed {
                Reply::Confirmed
            } else {
                Reply::Changed
            });
        }
    }

    fn save_case(&mut self, case: &NewCase) -> Result<(), Failure> {
        let environment = self
            .flags
            .project
            .environment
            .load_environment(&self.path)?;
        let added = Engine::add_case(
            || Source::read_file(Some(&self.path))?.require_program(),
            &self.path,
            case,
            environment,
        )?;
        self.has_new_cases = true;
        output::print_line(format_args!("  {DIM}saved in {}{DIM:#}", added.file))
    }
}
