//! Checks, builds and runs agent programs (language 2.4).

mod terminal_operator;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nexa_agent::{DiskSources, Interpreter};
use nexa_core::agent::{self, Checked, Compiled, FileDiagnostic, HarnessMode, ValidProgram};
use nexa_core::error::{ErrorCode, Failure};
use nexa_fs::user_file;
use tokio_util::sync::CancellationToken;

use crate::args::BuildFlags;
use crate::output::{self, Format, escape_control_chars};
use crate::source::Source;

use crate::{CommandResult, diagnostics, runtime};

pub use terminal_operator::TerminalOperator;

/// The excerpt limit. More would scroll the first error, the likeliest cause, off the screen.
const MAX_SHOWN_DIAGNOSTICS: usize = 50;

#[derive(Args)]
pub struct HarnessFlag {
    /// For an agent program: the severity of harness rule violations
    #[arg(long, value_name = "MODE", value_parser = create_harness_parser())]
    pub harness: Option<HarnessMode>,
}

fn create_harness_parser() -> impl TypedValueParser<Value = HarnessMode> {
    PossibleValuesParser::new(["strict", "warn", "off"]).map(|mode| match mode.as_str() {
        "strict" => HarnessMode::Strict,
        "warn" => HarnessMode::Warn,
        _ => HarnessMode::Off,
    })
}

impl HarnessFlag {
    pub fn get_mode(&self) -> HarnessMode {
        self.harness.unwrap_or_default()
    }
}

/// Fails if a flag is set that would restrict or record a language 3.0 run, because an agent
/// program would silently ignore it. `command_flags` adds the calling command's own, each with
/// whether it is set.
pub fn reject_goal_flags(
    build: &BuildFlags,
    command_flags: &[(&str, bool)],
) -> Result<(), Failure> {
    let flags = [
        ("--locked", build.locked),
        ("--record", build.record.is_some()),
        ("--max-model-calls", build.budget.max_model_calls.is_some()),
        ("--max-tokens", build.budget.max_tokens.is_some()),
        (
            "--max-output-tokens",
            build.budget.max_output_tokens.is_some(),
        ),
        ("--timeout", build.budget.timeout.is_some()),
    ];
    let Some((flag, _)) = command_flags
        .iter()
        .chain(&flags)
        .find(|(_, is_set)| *is_set)
    else {
        return Ok(());
    };
    let message = format!("`{flag}` applies only to language 3.0, and this is an agent program");
    let hint = format!("remove `{flag}`, or use a source that starts with `language \"3.0\"`");
    Err(Failure::new(ErrorCode::VersionConflict, message).with_hint(hint))
}

pub fn check_source(source: &Source, mode: HarnessMode) -> Checked {
    agent::check_source(
        &source.text,
        Some(&source.display_name()),
        &DiskSources,
        mode,
    )
}

/// Renders the diagnostics that satisfy `predicate`, errors first, each with a source excerpt.
pub fn render_diagnostics(
    checked: &Checked,
    predicate: impl Fn(&FileDiagnostic) -> bool,
) -> Vec<String> {
    let mut findings: Vec<_> = checked
        .findings
        .iter()
        .filter(|finding| predicate(finding))
        .collect();
    findings.sort_by_key(|finding| !finding.is_error());
    let mut rendered: Vec<_> = findings
        .iter()
        .take(MAX_SHOWN_DIAGNOSTICS)
        .filter_map(|finding| {
            let file = checked.program.files().get(finding.file)?;
            Some(
                diagnostics::render_diagnostic(
                    &file.text,
                    file.get_line_index(),
                    &file.path,
                    &finding.diagnostic,
                ) + "\n",
            )
        })
        .collect();
    if findings.len() > MAX_SHOWN_DIAGNOSTICS {
        rendered.push(format!(
            "and {} more",
            findings.len() - MAX_SHOWN_DIAGNOSTICS
        ));
    }
    rendered
}

/// Returns the checked program at `path`. If it has errors, prints them to stderr and fails.
pub fn load_program(path: &Path, mode: HarnessMode) -> Result<ValidProgram, Failure> {
    require_valid(check_source(&Source::read_file(Some(path))?, mode))
}

pub fn require_valid(checked: Checked) -> Result<ValidProgram, Failure> {
    render_diagnostics(&checked, FileDiagnostic::is_error)
        .into_iter()
        .for_each(output::print_stderr);
    Ok(checked.into_valid()?)
}

/// Runs `work` with an interpreter for `program`, then closes its MCP server connections.
pub fn with_interpreter<T>(
    program: ValidProgram,
    operator: TerminalOperator,
    work: impl AsyncFnOnce(&Interpreter, CancellationToken) -> Result<T, Failure>,
) -> Result<T, Failure> {
    runtime::block_on(async |cancel| {
        let interpreter = Interpreter::load_program(program, operator.into_host()?)?;
        let result = work(&interpreter, cancel).await;
        interpreter.runtime().close_servers().await;
        result
    })
}

/// Runs the main flow of `source`. A failure is printed here as text, like the program's output,
/// because `nexa run` would print it as JSON.
pub fn run_program(source: &Source, mode: HarnessMode) -> ExitCode {
    let result = require_valid(check_source(source, mode)).and_then(|program| {
        with_interpreter(
            program,
            TerminalOperator::new(),
            async |interpreter, cancel| Ok(interpreter.run_main(cancel).await?),
        )
    });
    match result {
        Ok(status) => u8::try_from(status).map_or(ExitCode::FAILURE, ExitCode::from),
        Err(failure) => output::print_failure(&failure, Format::Text),
    }
}

/// Compiles `source` and writes its Python module in the same directory.
pub fn build_module(source: &Source, mode: HarnessMode, json: bool) -> CommandResult {
    let name = source.display_name();
    if !json {
        let findings = render_diagnostics(&check_source(source, mode), |_| true);
        findings.into_iter().for_each(output::print_stderr);
    }
    let compiled = match agent::compile_source(&source.text, Some(&name), &DiskSources, mode) {
        Err(error) if json => return output::print_json(&error).and(Err(error.into())),
        compiled => compiled?,
    };
    let module = source.path.with_extension("py");
    ensure_module_replaceable(&module)?;
    user_file::replace_file(&module, &compiled.python_code)?;
    if json {
        output::print_json(&compiled)?;
    } else {
        let module = module.display().to_string();
        output::print_line(format_args!(
            "Built {}: {}",
            escape_control_chars(&name),
            escape_control_chars(&module)
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Fails if `module` exists and is not an unmodified output of `nexa build`.
fn ensure_module_replaceable(module: &Path) -> Result<(), Failure> {
    let is_replaceable = match fs::symlink_metadata(module) {
        Ok(metadata) => {
            metadata.is_file()
                && user_file::read_text(module).is_ok_and(|text| Compiled::is_generated(&text))
        }
        Err(error) => error.kind() == ErrorKind::NotFound,
    };
    if is_replaceable {
        return Ok(());
    }
    let message = format!(
        "{} exists and is not an unmodified output of `nexa build`",
        module.display()
    );
    Err(Failure::new(ErrorCode::OutputConflict, message)
        .with_hint("move that file, or rename the source"))
}
