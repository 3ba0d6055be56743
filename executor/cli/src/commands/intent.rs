//! `nexa intent`: runs `.nxintent` scenarios and reports their coverage.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use nexa_agent::intent::{CheckStatus, FeatureReport, IntentFile, ScenarioReport};
use nexa_core::agent::{HarnessMode, ValidProgram};
use nexa_core::error::Failure;
use nexa_fs::user_file::read_text;
use serde_json::json;

use crate::agent::TerminalOperator;
use crate::output::{
    self, BOLD, DIM, ERROR, SUCCESS, WARNING, escape_control_chars, format_count, indent_lines,
};
use crate::{CommandResult, agent};

#[derive(Subcommand)]
pub enum Intent {
    /// Run an intent file's scenarios. With --verbose, also print passed checks and each output
    Check {
        #[command(flatten)]
        files: IntentArgs,
        #[arg(from_global)]
        verbose: u8,
    },
    /// List the features that no `@implements` comment names
    Coverage(IntentArgs),
}

#[derive(Args)]
pub struct IntentArgs {
    /// The agent program
    file: PathBuf,
    /// The .nxintent file [default: the one with the program's name, or the only one in its directory or the parent]
    #[arg(long, value_name = "FILE")]
    intent: Option<PathBuf>,
    /// Print the report as one line of JSON
    #[arg(long)]
    json: bool,
}

impl Intent {
    pub fn run_command(self) -> CommandResult {
        match self {
            Self::Check { files, verbose } => check_intents(&files, verbose > 0),
            Self::Coverage(files) => print_coverage(&files),
        }
    }

    pub fn is_json(&self) -> bool {
        let (Self::Check { files, .. } | Self::Coverage(files)) = self;
        files.json
    }
}

impl IntentArgs {
    fn read_files(&self) -> Result<(ValidProgram, IntentFile), Failure> {
        let program = agent::load_program(&self.file, HarnessMode::Off)?;
        let path = self
            .intent
            .clone()
            .map_or_else(|| IntentFile::find_for_source(&self.file), Ok)?;
        Ok((
            program,
            IntentFile::parse(&read_text(&path)?, &path.to_string_lossy())?,
        ))
    }
}

fn check_intents(files: &IntentArgs, verbose: bool) -> CommandResult {
    let (program, intent) = files.read_files()?;
    let features = agent::with_interpreter(
        program,
        TerminalOperator::with_stderr_output(),
        async |interpreter, cancel| intent.run_scenarios(interpreter, &cancel).await,
    )?;
    let checks = || {
        features
            .iter()
            .flat_map(|feature| &feature.scenarios)
            .flat_map(|scenario| &scenario.checks)
    };
    let [pass, fail, skip, error] = [
        CheckStatus::Pass,
        CheckStatus::Fail,
        CheckStatus::Skip,
        CheckStatus::Error,
    ]
    .map(|verdict| checks().filter(|check| check.verdict == verdict).count());
    let passed_count = features.iter().filter(|feature| feature.passed).count();
    let passed = passed_count == features.len();
    if files.json {
        output::print_json(
            &json!({"passed": passed, "pass": pass, "fail": fail, "skip": skip, "error": error, "features": features}),
        )?;
    } else {
        features
            .iter()
            .try_for_each(|feature| print_feature(feature, verbose))?;
        output::print_line(format_args!(
            "{passed_count} of {} passed; checks: {pass} pass, {fail} fail, {skip} skip, {error} error",
            format_count(features.len(), "feature")
        ))?;
    }
    Ok(output::to_exit_code(passed))
}

fn print_feature(feature: &FeatureReport, verbose: bool) -> Result<(), Failure> {
    let note = if feature.scenarios.is_empty() {
        ": it has no scenarios"
    } else {
        ""
    };
    output::print_line(format_args!(
        "{} {BOLD}{}{BOLD:#} ({}){note}",
        format_status(feature.passed),
        escape_control_chars(&feature.name),
        escape_control_chars(&feature.id)
    ))?;
    feature
        .scenarios
        .iter()
        .try_for_each(|scenario| print_scenario(scenario, verbose))
}

fn print_scenario(scenario: &ScenarioReport, verbose: bool) -> Result<(), Failure> {
    let note = if scenario.checks.is_empty() {
        ": it has no checks"
    } else {
        ""
    };
    output::print_line(format_args!(
        "  {} {}{note}",
        format_status(scenario.passed),
        escape_control_chars(&scenario.name)
    ))?;
    for check in scenario
        .checks
        .iter()
        .filter(|check| verbose || check.verdict != CheckStatus::Pass)
    {
        let (style, label) = match check.verdict {
            CheckStatus::Pass => (SUCCESS, "pass"),
            CheckStatus::Fail => (ERROR, "fail"),
            CheckStatus::Skip => (WARNING, "skip"),
            CheckStatus::Error => (ERROR, "error"),
        };
        output::print_line(format_args!(
            "    {style}{label:5}{style:#} line {}: {}",
            check.line,
            escape_control_chars(&check.check)
        ))?;
        if !check.detail.is_empty() {
            output::print_line(indent_lines(&check.detail, 10))?;
        }
    }
    match &scenario.output {
        Some(text) if verbose || !scenario.passed => output::print_line(format_args!(
            "    {DIM}output{DIM:#}\n{}",
            indent_lines(text, 10)
        )),
        Some(_) | None => Ok(()),
    }
}

fn format_status(passed: bool) -> String {
    if passed {
        format!("{SUCCESS}✓{SUCCESS:#}")
    } else {
        format!("{ERROR}✗{ERROR:#}")
    }
}

fn print_coverage(files: &IntentArgs) -> CommandResult {
    let (program, intent) = files.read_files()?;
    let features = intent.compute_coverage(&program);
    let annotated = features.iter().filter(|feature| feature.annotated).count();
    let coverage = annotated as f64 / features.len() as f64;
    if files.json {
        output::print_json(&json!({"coverage": coverage, "features": features}))?;
    } else {
        for feature in &features {
            output::print_line(format_args!(
                "{} {}",
                format_status(feature.annotated),
                escape_control_chars(&feature.id)
            ))?;
        }
        output::print_line(format_args!(
            "Coverage: {:.0}% ({annotated} of {})",
            coverage * 100.0,
            format_count(features.len(), "feature")
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
