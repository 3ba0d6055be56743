//! A file and everything that it includes, in one namespace.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::LANGUAGE_VERSION;
use super::analysis::find_exiting_declarations;
use super::diagnostics::{DiagnosticKind, MAX_INCLUDE_DEPTH};
use super::file_diagnostic::{Category, FileDiagnostics};
use super::lexer::TokenKind;
use super::names::get_test_name;
use super::parser::{Parsed, parse_module};
use super::sources::{Sources, find_bundled_module};
use super::tree::{Declaration, DeclarationKind, Label};
use crate::detection::{is_empty_source, is_library_path};
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::error::ErrorCode;
use crate::source::{LineIndex, Location, MAX_SOURCE_BYTES, Span, normalize_text};

/// The path of a source that has none.
pub const PATHLESS: &str = "<source>";

#[derive(Debug, Default)]
pub struct Program {
    files: Vec<File>,
    /// Each name's file, and its index among that file's declarations.
    namespace: IndexMap<String, (usize, usize)>,
    configs: Vec<String>,
    exiting_declarations: OnceLock<Vec<String>>,
}

#[derive(Debug)]
pub struct File {
    pub path: Arc<str>,
    pub text: String,
    pub parsed: Arc<Parsed>,
    /// Each include as written, and the index of the file that it means.
    pub includes: Vec<(String, usize)>,
    lines: OnceLock<LineIndex>,
}

impl File {
    pub fn get_line_index(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.text))
    }

    pub fn get_location(&self, span: Span) -> Location {
        self.get_line_index().get_location(&self.path, span)
    }
}

/// A declaration, and the file that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Declared<'a> {
    pub file: &'a File,
    pub file_index: usize,
    pub declaration: &'a Declaration,
}

impl<'a> Declared<'a> {
    pub fn name(self) -> &'a str {
        &self.declaration.name.text
    }

    pub fn kind(self) -> &'a DeclarationKind {
        &self.declaration.kind
    }
}

impl Program {
    /// The root first, then its includes in the order that they loaded.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The declarations that no later one replaced, included ones first.
    pub fn list_declarations(&self) -> impl Iterator<Item = Declared<'_>> {
        self.namespace
            .values()
            .filter_map(|at| self.get_declared(*at))
    }

    pub fn get(&self, name: &str) -> Option<Declared<'_>> {
        self.get_declared(*self.namespace.get(name)?)
    }

    /// Returns the test that `nexa test` reports as `name`.
    pub fn find_test(&self, name: &str) -> Option<Declared<'_>> {
        self.get(&get_test_key(name))
    }

    /// Returns the field count of `ENUM_NAME::NAME`, or `None` if there is no such variant.
    pub fn get_variant_arity(&self, enum_name: &str, name: &str) -> Option<usize> {
        match (self.get(enum_name).map(Declared::kind), enum_name, name) {
            (Some(DeclarationKind::Enum(variants)), ..) => {
                let variant = variants.iter().find(|variant| variant.name.text == name);
                variant.map(|variant| variant.fields.len())
            }
            (None, "Option", "None") => Some(0),
            (None, "Option", "Some") | (None, "Result", "Ok" | "Err") => Some(1),
            _ => None,
        }
    }

    /// Returns the names of the flows and tools that may end the process without an error.
    pub(super) fn get_exiting_declarations(&self) -> &[String] {
        self.exiting_declarations
            .get_or_init(|| find_exiting_declarations(self))
    }

    /// Every `use config` in order. The first is the active one.
    pub fn list_configs(&self) -> &[String] {
        &self.configs
    }

    /// Returns the digest of the tokens of the program and its includes, without paths or comments.
    pub fn compute_digest(&self) -> Digest {
        let tokens = |file: &File| -> Vec<String> {
            let texts = file.parsed.tokens.iter().map(|token| {
                // Only before a bracket does a line break change the meaning.
                let opens = matches!(token.kind, TokenKind::OpenParen | TokenKind::OpenBracket);
                let line_break = if opens && token.starts_line { "\n" } else { "" };
                format!(
                    "{line_break}{}",
                    normalize_text(token.span.get_text(&file.text))
                )
            });
            texts.collect()
        };
        Digest::from_value(&self.files.iter().map(tokens).collect::<Vec<_>>())
    }

    fn get_declared(&self, (file_index, index): (usize, usize)) -> Option<Declared<'_>> {
        let file = self.files.get(file_index)?;
        Some(Declared {
            file,
            file_index,
            declaration: file.parsed.module.declarations.get(index)?,
        })
    }
}

/// No name contains a space, so a test cannot replace a flow.
fn get_test_key(name: &str) -> String {
    format!(" {name}")
}

/// Loads a program. `parsed` is the root's tree, if the caller has it already.
pub(super) fn link_program(
    path: &str,
    text: String,
    parsed: Option<Arc<Parsed>>,
    sources: &dyn Sources,
) -> (Program, FileDiagnostics) {
    let mut linker = Linker {
        sources,
        program: Program::default(),
        findings: FileDiagnostics::default(),
        loaded: HashMap::new(),
        loading: Vec::new(),
        bytes: 0,
    };
    let canonical = (path != PATHLESS).then(|| sources.locate_file(None, path));
    let canonical = canonical.flatten().unwrap_or_else(|| path.to_owned());
    if is_empty_source(&text) && !is_library_path(path) {
        linker.report_problem(0, &DiagnosticKind::EmptySource, Span::default());
    }
    linker.load_file(path, canonical, text, parsed);
    (linker.program, linker.findings)
}

struct Linker<'a> {
    sources: &'a dyn Sources,
    program: Program,
    findings: FileDiagnostics,
    /// Files by canonical path.
    loaded: HashMap<String, usize>,
    /// The canonical paths of the files whose includes are being loaded.
    loading: Vec<String>,
    bytes: usize,
}

impl Linker<'_> {
    fn load_file(
        &mut self,
        path: &str,
        canonical: String,
        mut text: String,
        parsed: Option<Arc<Parsed>>,
    ) -> usize {
        let index = self.program.files.len();
        self.bytes += text.len();
        if self.bytes > MAX_SOURCE_BYTES {
            self.report_problem(index, &DiagnosticKind::TooLarge, Span::default());
            text = String::new();
        }
        let parsed = parsed.unwrap_or_else(|| Arc::new(parse_module(&text)));
        self.program.files.push(File {
            path: path.into(),
            text,
            parsed: Arc::clone(&parsed),
            includes: Vec::new(),
            lines: OnceLock::new(),
        });
        self.loaded.insert(canonical.clone(), index);

        let declared = parsed.module.language.as_ref();
        if let Some(language) = declared.filter(|language| language.text != LANGUAGE_VERSION) {
            let problem = match language.text.as_str() {
                "3.0" => DiagnosticKind::VersionConflict,
                other => DiagnosticKind::UnsupportedLanguage(other.to_owned()),
            };
            self.report_problem(index, &problem, language.span);
            return index;
        }
        for (problem, span) in &parsed.problems {
            self.report_problem(index, problem, *span);
        }
        self.loading.push(canonical);
        for include in &parsed.module.includes {
            self.link_include(index, include);
        }
        self.loading.pop();
        self.declare_items(index, &parsed);
        index
    }

    fn link_include(&mut self, importer: usize, include: &Label) {
        // Secrets load with the configuration, and must never enter a plan.
        if include.text.ends_with(".nxs") {
            return;
        }
        // The program is rejected already, and its other files may be as large.
        if self.bytes > MAX_SOURCE_BYTES {
            return;
        }
        match self.resolve_include(&include.text) {
            Ok(index) => {
                if let Some(file) = self.program.files.get_mut(importer) {
                    file.includes.push((include.text.clone(), index));
                }
            }
            Err(problem) => self.report_problem(importer, &problem, include.span),
        }
    }

    fn resolve_include(&mut self, name: &str) -> Result<usize, DiagnosticKind> {
        if !name.ends_with(".nx") && !name.ends_with(".nxlib") {
            return Err(DiagnosticKind::NotAModule(name.to_owned()));
        }
        let importer = self.loading.last().filter(|path| *path != PATHLESS);
        let located = self.sources.locate_file(importer.map(String::as_str), name);
        let (path, text) = match (located, find_bundled_module(name)) {
            (Some(path), _) => (path, None),
            (None, Some((path, text))) => (path.to_owned(), Some(text.to_owned())),
            (None, None) => {
                let directory = importer.and_then(|path| path.rsplit_once(['/', '\\']));
                return Err(DiagnosticKind::IncludeNotFound {
                    directory: directory.map_or(".", |(directory, _)| directory).to_owned(),
                    name: name.to_owned(),
                });
            }
        };
        if self.loading.contains(&path) {
            let cycle = self.loading.iter().skip_while(|open| **open != path);
            return Err(DiagnosticKind::IncludeCycle(
                cycle.chain([&path]).cloned().collect(),
            ));
        }
        if let Some(index) = self.loaded.get(&path) {
            return Ok(*index);
        }
        if self.loading.len() == MAX_INCLUDE_DEPTH {
            return Err(DiagnosticKind::IncludesTooDeep);
        }
        match text.map_or_else(|| self.sources.read_file(&path), Ok) {
            Ok(text) => Ok(self.load_file(&path, path.clone(), text, None)),
            Err(cause) => Err(DiagnosticKind::Unreadable { path, cause }),
        }
    }

    fn declare_items(&mut self, file: usize, parsed: &Parsed) {
        let Program {
            namespace, configs, ..
        } = &mut self.program;
        configs.extend(parsed.module.configs.iter().map(|name| name.text.clone()));
        namespace.reserve(parsed.module.declarations.len());
        for (index, Declaration { name, kind, .. }) in parsed.module.declarations.iter().enumerate()
        {
            let key = match kind {
                DeclarationKind::Test(_) => get_test_key(&get_test_name(&name.text)),
                _ => name.text.clone(),
            };
            // Replacing an included declaration is how a library is customised.
            if namespace.insert(key, (file, index)).map(|at| at.0) == Some(file) {
                let message = format!("`{}` replaces an earlier declaration", name.text);
                let warning = Diagnostic::warning(ErrorCode::DuplicateName, name.span, message);
                self.findings
                    .add_diagnostic(file, Category::Language, warning);
            }
        }
    }

    fn report_problem(&mut self, file: usize, problem: &DiagnosticKind, span: Span) {
        self.findings
            .add_diagnostic(file, Category::Language, problem.with_span(span));
    }
}
