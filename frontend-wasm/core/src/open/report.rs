//! Checks source text, and reports on it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::diagnostics::DiagnosticKind;
use super::environment::Environment;
use super::link::{IncludedFile, LinkedProgram, link_program};
use super::plan::CheckedProgram;
use super::program::{Program, list_case_files};
use super::rules::{GoalPart, NodePath};
use super::syntax::{self, FileKind};
use super::{diagnostic_spans, rules};
use crate::agent::Sources;
use crate::compile::NoSources;
use crate::detection::{is_empty_source, is_library_path};
use crate::diagnostic::{Diagnostic, ReportedDiagnostic};
use crate::digest::Digest;
use crate::language::Language;
use crate::source::{LineIndex, MAX_SOURCE_BYTES, Span, normalize_text};

#[derive(Clone, Copy)]
pub struct CheckOptions<'a> {
    /// The path that spans report.
    pub path: &'a str,
    /// Enables warnings about goals that cannot be built in this environment.
    pub environment: Option<&'a Environment>,
    /// The files that the source can name.
    pub sources: &'a dyn Sources,
}

impl Default for CheckOptions<'_> {
    fn default() -> Self {
        Self {
            path: "<source>",
            environment: None,
            sources: &NoSources,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Checked {
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// The libraries and implementation files, each with its own diagnostics.
    pub included: Vec<IncludedFile>,
    /// Present unless a file has an error, or the source is a library.
    pub program: Option<CheckedProgram>,
}

/// The output of `nexa check --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CheckReport {
    /// Null if there is an error.
    pub program: Option<Arc<Program>>,
    pub diagnostics: Vec<ReportedDiagnostic>,
    /// The open goals, in source order.
    pub obligations: Vec<String>,
    pub source_digest: Digest,
    /// Present only for an agent program, whose `program` is always null.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language_version: Option<Language>,
}

/// Finds every error of a 3.0 source in one pass.
pub fn check_source(source: &str, options: &CheckOptions) -> Checked {
    analyze_source(source, options, &LineIndex::new(source)).1
}

/// Returns the syntax and the result of a check. The result takes the included files.
pub(crate) fn analyze_source(
    source: &str,
    options: &CheckOptions,
    index: &LineIndex,
) -> (LinkedProgram, Checked) {
    let (parsed_text, unparsable) = if source.len() > MAX_SOURCE_BYTES {
        ("", Some(DiagnosticKind::TooLarge))
    } else {
        (
            source,
            is_empty_source(source).then_some(DiagnosticKind::EmptySource),
        )
    };
    let kind = if is_library_path(options.path) {
        FileKind::Library
    } else {
        FileKind::Program
    };
    let (root, mut diagnostics) = syntax::parse_source(parsed_text, options.path, kind, index);
    if let Some(problem) = unparsable {
        diagnostics = vec![problem.with_span(Span::default())];
    }
    let mut linked = link_program(root, options.path, options.sources, &mut diagnostics);
    let has_case_file = |check: &str| {
        let mut paths = list_case_files(check).into_iter().flatten();
        paths.any(|path| {
            options
                .sources
                .locate_file(Some(options.path), &path)
                .is_some()
        })
    };
    // A library can use the declarations and the checks of the program that includes it.
    let environment = options.environment.filter(|_| kind == FileKind::Program);
    let rule_results = rules::check_program(&linked.root.program, environment, &has_case_file);
    let mut checked = Checked {
        diagnostics,
        included: std::mem::take(&mut linked.files),
        program: None,
    };
    let lacks_declarations = kind == FileKind::Library
        || linked.has_missing_library
        || linked.root.spans.has_syntax_error
        || linked
            .libraries
            .iter()
            .any(|library| library.syntax.spans.has_syntax_error);
    for (node_path, problem) in &rule_results.findings {
        checked.add_finding(&linked, source, lacks_declarations, *node_path, problem);
    }
    let included = checked
        .included
        .iter_mut()
        .map(|file| &mut file.diagnostics);
    let mut has_error = false;
    for diagnostics in included.chain([&mut checked.diagnostics]) {
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        has_error |= diagnostics.iter().any(Diagnostic::is_error);
    }
    if !has_error && kind == FileKind::Program {
        let program = Arc::clone(&linked.root.program);
        checked.program = CheckedProgram::from_rule_results(program, rule_results).ok();
    }
    (linked, checked)
}

impl Checked {
    /// Adds `problem` to the diagnostics of the file that has the node at `node_path`.
    fn add_finding(
        &mut self,
        linked: &LinkedProgram,
        source: &str,
        lacks_declarations: bool,
        node_path: NodePath,
        problem: &DiagnosticKind,
    ) {
        if let NodePath::Goal(goal, GoalPart::Implementation) = node_path
            && let Some((_, file)) = linked.code_files.iter().find(|(other, _)| *other == goal)
        {
            // A file that could not be read has been reported already.
            if let DiagnosticKind::Code(error) = problem
                && let Some(file) = file.and_then(|file| self.included.get_mut(file))
            {
                file.diagnostics
                    .push(problem.with_span(error.get_span().unwrap_or_default()));
            }
            return;
        }
        let (library, node_path) = linked.localize_path(node_path);
        let syntax = library.map_or(&linked.root, |library| &library.syntax);
        if diagnostic_spans::is_caused_by_syntax_error(
            &syntax.spans,
            lacks_declarations,
            node_path,
            problem,
        ) {
            return;
        }
        let (text, diagnostics) =
            match library.and_then(|library| self.included.get_mut(library.file)) {
                Some(file) => (file.text.as_str(), &mut file.diagnostics),
                None => (source, &mut self.diagnostics),
            };
        diagnostics.push(diagnostic_spans::locate_problem(
            syntax, text, node_path, problem,
        ));
    }

    /// Returns the diagnostics of the source at `path`, then those of its included files.
    pub fn report_diagnostics(
        &self,
        path: &Arc<str>,
        index: &LineIndex,
    ) -> Vec<ReportedDiagnostic> {
        let included = self
            .included
            .iter()
            .map(|file| (&file.diagnostics, &file.path, &file.index));
        std::iter::once((&self.diagnostics, path, index))
            .chain(included)
            .flat_map(|(diagnostics, path, index)| {
                diagnostics
                    .iter()
                    .map(|diagnostic| diagnostic.to_reported(path, index))
            })
            .collect()
    }

    /// `source` and `path` must be those that were checked.
    pub fn create_report(&self, source: &str, path: &str) -> CheckReport {
        let index = LineIndex::new(if self.diagnostics.is_empty() {
            ""
        } else {
            source
        });
        let path = Arc::from(path);
        let goals = self.program.iter().flat_map(|program| &program.goals);
        CheckReport {
            program: self.program.as_ref().map(CheckedProgram::to_shared),
            diagnostics: self.report_diagnostics(&path, &index),
            obligations: goals
                .filter(|goal| goal.is_open())
                .map(|goal| goal.name.clone())
                .collect(),
            source_digest: compute_source_digest(source),
            language_version: None,
        }
    }
}

/// Returns the name of the program in `source`, even if it has errors or includes other files.
pub fn find_program_name(source: &str) -> String {
    let (syntax, _) = syntax::parse_source(source, "", FileKind::Program, &LineIndex::new(""));
    syntax.program.name.clone()
}

/// Returns the byte offset of the closing brace of the goal `name` in `source`, whose path is `path`.
pub fn find_goal_end(source: &str, path: &str, name: &str) -> Option<usize> {
    let kind = if crate::language::is_library_path(path) {
        FileKind::Library
    } else {
        FileKind::Program
    };
    let (syntax, _) = syntax::parse_source(source, path, kind, &LineIndex::new(source));
    let index = syntax
        .program
        .goals
        .iter()
        .position(|goal| goal.name == name)?;
    let end = syntax.spans.goals.get(index)?.whole.end as usize;
    Some(source.get(..end)?.strip_suffix('}')?.len())
}

/// A digest of the source that ignores line endings and a byte order mark.
pub fn compute_source_digest(source: &str) -> Digest {
    Digest::from_value(&normalize_text(source))
}
