//! Checks and compiles a source in either language.

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::{self, HarnessMode, PATHLESS, Sources};
use crate::diagnostic::ReportedDiagnostic;
use crate::language::Language;
use crate::open::environment::Environment;
use crate::open::{self, CheckOptions, CheckReport};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The path that spans report, and the base of relative includes.
    pub path: &'a str,
    /// For language 3.0: enables warnings about goals that cannot be built in this environment.
    pub environment: Option<&'a Environment>,
    /// The files that the source can name.
    pub sources: &'a dyn Sources,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            path: PATHLESS,
            environment: None,
            sources: &NoSources,
        }
    }
}

impl<'a> Options<'a> {
    pub fn get_check_options(&self) -> CheckOptions<'a> {
        CheckOptions {
            path: self.path,
            environment: self.environment,
            sources: self.sources,
        }
    }

    pub(crate) fn check_agent(&self, source: &str) -> agent::Checked {
        agent::check_source(source, Some(self.path), self.sources, HarnessMode::Warn)
    }
}

pub(crate) struct NoSources;

impl Sources for NoSources {
    fn locate_file(&self, _: Option<&str>, _: &str) -> Option<String> {
        None
    }

    fn read_file(&self, _: &str) -> Result<String, String> {
        Err("no files were given".to_owned())
    }
}

/// The report of `nexa check --json`.
pub fn check_source(source: &str, options: &Options) -> CheckReport {
    match Language::detect_for_file(source, options.path) {
        Language::Open => open::check_source(source, &options.get_check_options())
            .create_report(source, options.path),
        Language::Agent => create_agent_report(source, &options.check_agent(source)),
    }
}

pub(crate) fn create_agent_report(source: &str, checked: &agent::Checked) -> CheckReport {
    CheckReport {
        program: None,
        diagnostics: checked.report_diagnostics(),
        obligations: Vec::new(),
        source_digest: open::compute_source_digest(source),
        language_version: Some(Language::Agent),
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Compilation {
    pub language: Language,
    /// Null if there is an error.
    pub plan: Option<AnyPlan>,
    pub diagnostics: Vec<ReportedDiagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum AnyPlan {
    Open(open::Plan),
    Agent(agent::Plan),
}

/// The plan to send to an executor.
pub fn compile_program(source: &str, options: &Options) -> Compilation {
    let language = Language::detect_for_file(source, options.path);
    let (diagnostics, plan) = match language {
        Language::Open => {
            let checked = open::check_source(source, &options.get_check_options());
            let plan = checked
                .program
                .as_ref()
                .map(|program| AnyPlan::Open(program.to_plan()));
            (
                checked.create_report(source, options.path).diagnostics,
                plan,
            )
        }
        Language::Agent => {
            let checked = options.check_agent(source);
            (
                checked.report_diagnostics(),
                checked
                    .into_valid()
                    .ok()
                    .map(|program| AnyPlan::Agent(program.to_plan())),
            )
        }
    };
    Compilation {
        language,
        plan,
        diagnostics,
    }
}
