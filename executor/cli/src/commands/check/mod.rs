//! `nexa check`: reports the diagnostics of each source, without a model or a sandbox.

mod case_files;
pub(crate) mod ci;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use nexa_agent::DiskSources;
use nexa_core::compile::Options;
use nexa_core::diagnostic::ReportedDiagnostic;
use nexa_core::editor::Document;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::language::{Language, is_empty_source, is_library_path};
use nexa_core::open::CheckReport;
use nexa_core::open::environment::{Environment, FILE_NAME};
use nexa_core::source::LineIndex;
use nexa_fs::user_file::read_text;
use serde::Serialize;

use crate::output::{self, escape_control_chars, format_count};
use crate::{CommandResult, diagnostics, discovery};

/// The maximum number of diagnostics in one file that get a source excerpt.
const MAX_EXCERPTS: usize = 50;

#[derive(Args)]
pub struct Check {
    /// Sources, and directories to search for them [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The environment file to check the sources against [default: nexa.json beside each source]
    #[arg(long, value_name = "FILE")]
    environment: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// Each diagnostic with an excerpt of its source
    #[default]
    Text,
    /// One line for each diagnostic
    Short,
    /// One line of JSON for each source
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// JUnit XML, with a test case for each source
    Junit,
}

/// The result of checking one source.
struct FileReport {
    document: Document,
    report: CheckReport,
    /// The text of the environment file, if the report's last diagnostic is about that.
    environment_text: Option<String>,
}

impl Check {
    pub fn is_json(&self) -> bool {
        self.json || self.format == Format::Json
    }

    pub fn run_command(self) -> CommandResult {
        let paths = discovery::find_sources(&self.paths)?;
        let format = if self.json { Format::Json } else { self.format };
        let (mut environments, mut cases, mut failure_count) = (HashMap::new(), Vec::new(), 0);
        for path in &paths {
            let name = path.display().to_string();
            let outcome = self.check_file(path, &name, &mut environments);
            let is_failure =
                |diagnostic: &ReportedDiagnostic| self.deny_warnings || diagnostic.is_error();
            let passed = outcome
                .as_ref()
                .is_ok_and(|file_report| !file_report.report.diagnostics.iter().any(is_failure));
            failure_count += usize::from(!passed);
            match (format, &outcome) {
                (Format::Junit, _) => cases.push(ci::create_test_case(
                    &name,
                    outcome.as_ref().map(|file_report| &file_report.report),
                    passed,
                )),
                (Format::Github, Err(failure)) => {
                    output::print_line(ci::format_failure_annotation(&name, failure))?
                }
                (_, Err(failure)) => drop(output::print_failure(
                    failure,
                    output::Format::from_json_flag(self.is_json()),
                )),
                (Format::Json, Ok(FileReport { report, .. })) => {
                    let is_only_argument = self.paths == [path.as_path()];
                    output::print_json(&NamedReport {
                        report,
                        path: (!is_only_argument).then_some(&name),
                    })?;
                }
                (Format::Text | Format::Short | Format::Github, Ok(file_report)) => {
                    file_report.print_report(format, passed)?
                }
            }
            if paths.last() == Some(path) {
                // The process exits next, which frees a large syntax tree faster than dropping it.
                std::mem::forget(outcome);
            }
        }
        if format == Format::Junit {
            output::print_line(ci::format_junit_report(cases)?.trim_end())?;
        } else if failure_count > 0 && paths.len() > 1 && format != Format::Json {
            output::print_line(format_args!(
                "{failure_count} of {} failed",
                format_count(paths.len(), "file")
            ))?;
        }
        Ok(output::to_exit_code(failure_count == 0))
    }

    /// Checks the source at `path`. An environment file's error is reported
    /// with the first source that uses it.
    fn check_file(
        &self,
        path: &Path,
        name: &str,
        environments: &mut HashMap<PathBuf, Option<Environment>>,
    ) -> Result<FileReport, Failure> {
        let text = read_text(path)?;
        let find_default_environment =
            || Some(path.with_file_name(FILE_NAME)).filter(|path| path.exists());
        let environment_path = self
            .environment
            .clone()
            .or_else(find_default_environment)
            .filter(|_| Language::detect_from_source(&text) == Language::Open);
        let mut environment_error = None;
        let environment = match environment_path
            .clone()
            .map(|path| environments.entry(path))
        {
            None => None,
            Some(Entry::Occupied(known)) => known.into_mut().as_ref(),
            Some(Entry::Vacant(new)) => {
                // No variable is read here, so even an untrusted file may name any.
                let text = read_text(new.key())?;
                let parsed = Environment::parse(&text).map_err(|error| {
                    let diagnostic = error
                        .to_diagnostic()
                        .to_reported(&new.key().to_string_lossy().into(), &LineIndex::new(&text));
                    environment_error = Some((diagnostic, text));
                });
                new.insert(parsed.ok()).as_ref()
            }
        };
        let document = Document::new(
            &text,
            &Options {
                path: name,
                environment,
                sources: &DiskSources,
            },
        );
        drop(text);
        let mut report = document.create_report();
        let (diagnostic, environment_text) = environment_error.unzip();
        report.diagnostics.extend(diagnostic);
        if let Some(program) = document.get_program() {
            let declared = environment_path
                .as_deref()
                .zip(environment.map(|environment| environment.checks.as_slice()));
            report
                .diagnostics
                .extend(case_files::check_case_files(program, path, declared));
        }
        Ok(FileReport {
            document,
            report,
            environment_text,
        })
    }
}

impl FileReport {
    fn print_report(&self, format: Format, passed: bool) -> Result<(), Failure> {
        let rendered = self
            .report
            .diagnostics
            .iter()
            .enumerate()
            .map(|(index, diagnostic)| match format {
                Format::Github => ci::format_annotation(diagnostic),
                Format::Text if index < MAX_EXCERPTS => self.format_excerpt(diagnostic) + "\n",
                _ => diagnostics::format_single_line(diagnostic),
            });
        let rendered = rendered.collect::<Vec<_>>().join("\n");
        if !passed || format == Format::Github && !rendered.is_empty() {
            output::print_line(rendered)?;
        } else if !rendered.is_empty() {
            output::print_stderr(rendered);
        }
        let name = escape_control_chars(self.document.root().path);
        match self.document.language() {
            _ if !passed => Ok(()),
            Language::Open if is_library_path(&name) => {
                output::print_line(format_args!("Checked {name}; a library"))
            }
            Language::Open => output::print_line(format_args!(
                "Checked {name}; {} open obligation(s)",
                self.report.obligations.len()
            )),
            Language::Agent if is_empty_source(self.document.root().text) => {
                output::print_line(format_args!("Checked {name}; an empty library"))
            }
            Language::Agent => output::print_line(format_args!("Checked {name}; an agent program")),
        }
    }

    fn format_excerpt(&self, diagnostic: &ReportedDiagnostic) -> String {
        match (
            self.document
                .files()
                .find(|file| *file.path == diagnostic.span.path),
            &self.environment_text,
        ) {
            (Some(file), _) => {
                diagnostics::render_reported_diagnostic(file.text, file.index, diagnostic)
            }
            (None, Some(text))
                if diagnostic.code == ErrorCode::EnvironmentInvalid || diagnostic.range.end > 0 =>
            {
                diagnostics::render_reported_diagnostic(text, &LineIndex::new(text), diagnostic)
            }
            (None, _) => match &diagnostic.hint {
                Some(hint) => format!(
                    "{}\nhint: {}",
                    diagnostics::format_single_line(diagnostic),
                    escape_control_chars(hint)
                ),
                None => diagnostics::format_single_line(diagnostic),
            },
        }
    }
}

#[derive(Serialize)]
struct NamedReport<'a> {
    #[serde(flatten)]
    report: &'a CheckReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
}
