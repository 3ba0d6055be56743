//! `nexa harden`: reports the strength of each function, and asks about the inputs that matter most.

mod keyboard;
mod prompt_loop;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckedProgram;
use nexa_engine::ops::{Engine, GoalHardening, HardenOptions, HardenReport, Mode};
use tokio_util::sync::CancellationToken;

use super::check::ci::format_goal_annotation;
use crate::args::{BudgetFlags, BuildFlags, ProjectFlags};
use crate::progress::hardening::{format_question, format_summary};
use crate::source::Source;
use crate::{CommandResult, output, runtime};

#[derive(Args)]
pub struct Harden {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The goal to harden [default: every function]
    #[arg(long, value_name = "NAME")]
    goal: Option<String>,
    /// Maximum number of questions about each goal
    #[arg(long, value_name = "N", default_value_t = nexa_engine::ops::DEFAULT_MAX_QUESTIONS)]
    max_questions: usize,
    /// Fail if the strength of a goal is lower, from 0 to 1
    #[arg(long, value_name = "X", value_parser = parse_score)]
    min_score: Option<f64>,
    /// Print the strengths and questions as JSON, and ask nothing
    #[arg(long)]
    pub json: bool,
    /// The format of the report
    #[arg(long, value_enum, default_value_t, conflicts_with = "json")]
    format: Format,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    budget: BudgetFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// At a terminal, ask each question
    #[default]
    Text,
    /// Annotations for GitHub Actions
    Github,
}

fn parse_score(text: &str) -> Result<f64, String> {
    let score = text
        .parse()
        .ok()
        .filter(|score| (0.0..=1.0).contains(score));
    score.ok_or_else(|| "expected a number from 0 to 1, such as 0.9".to_owned())
}

impl Harden {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        let program = source.require_program()?;
        let is_interactive = !self.json && self.format == Format::Text && output::is_interactive();
        let goals = runtime::block_on(async |cancel| {
            if is_interactive {
                return prompt_loop::run_prompt_loop(&self, source.path.clone(), cancel).await;
            }
            let report = self
                .harden_goals(
                    &source,
                    self.goal.clone(),
                    &self.create_build_flags(),
                    cancel,
                )
                .await?;
            self.print_report(&program, &report)?;
            Ok(report.goals)
        })?;
        self.require_success(&goals)
    }

    fn create_build_flags(&self) -> BuildFlags {
        BuildFlags {
            project: self.project.clone(),
            budget: self.budget.clone(),
            locked: false,
            fresh: Vec::new(),
            jobs: None,
            record: None,
            program_id: None,
            json: false,
        }
    }

    async fn harden_goals(
        &self,
        source: &Source,
        goal: Option<String>,
        flags: &BuildFlags,
        cancel: CancellationToken,
    ) -> Result<HardenReport, Failure> {
        let program = source.require_program()?;
        let lock = Engine::read_lockfile(&self.project.get_lockfile_path(source))?;
        let listener = (!self.json).then(crate::progress::create_request_listener);
        let context = flags.create_context(source, Mode::Resolve, listener, cancel)?;
        let options = HardenOptions {
            goal,
            max_questions: Some(self.max_questions),
        };
        let engine = self.project.state.open_allowing_read_only()?;
        engine
            .harden_program(&program, Some(&source.path), &lock, &options, context)
            .await
    }

    fn print_report(&self, program: &CheckedProgram, report: &HardenReport) -> Result<(), Failure> {
        if self.json {
            return output::print_json(report);
        }
        for hardening in &report.goals {
            let questions = hardening.questions.iter().map(format_question);
            let text = [format_summary(hardening)]
                .into_iter()
                .chain(questions)
                .collect::<Vec<_>>()
                .join("\n");
            match program
                .find_goal(&hardening.goal)
                .filter(|_| self.format == Format::Github)
            {
                Some(goal) => {
                    let level = if hardening.failure.is_some() || self.is_below_minimum(hardening) {
                        "error"
                    } else {
                        "notice"
                    };
                    let message = anstream::adapter::strip_str(&text).to_string();
                    output::print_line(format_goal_annotation(
                        level, &goal.span, "strength", &message,
                    ))?;
                }
                None => output::print_line(text + "\n")?,
            }
        }
        let question_count: usize = report.goals.iter().map(|goal| goal.questions.len()).sum();
        let next_step = if question_count > 0 {
            "; answer with `nexa case add`, or run `nexa harden` at a terminal"
        } else {
            ""
        };
        output::print_line(format_args!(
            "{}{next_step}",
            output::format_count(question_count, "open question")
        ))
    }

    fn is_below_minimum(&self, hardening: &GoalHardening) -> bool {
        hardening
            .strength
            .zip(self.min_score)
            .is_some_and(|(strength, minimum)| strength.score < minimum)
    }

    /// Fails if a goal could not be hardened, or is weaker than `--min-score`.
    fn require_success(&self, goals: &[GoalHardening]) -> CommandResult {
        if self.json && self.min_score.is_none() {
            return Ok(ExitCode::SUCCESS);
        }
        if let Some((goal, failure)) = goals
            .iter()
            .find_map(|goal| Some((&goal.goal, goal.failure.clone()?)))
        {
            return Err(failure.with_context(goal));
        }
        let weak = goals.iter().filter(|goal| self.is_below_minimum(goal));
        let weak: Vec<String> = weak
            .map(|goal| {
                format!(
                    "`{}` ({:.2})",
                    goal.goal,
                    goal.strength.unwrap_or_default().score
                )
            })
            .collect();
        if weak.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        let message = format!(
            "the strength is below --min-score {}: {}",
            self.min_score.unwrap_or_default(),
            weak.join(", ")
        );
        Err(Failure::new(ErrorCode::ScoreTooLow, message)
            .with_hint("answer the questions of `nexa harden`, or add cases or properties"))
    }
}
