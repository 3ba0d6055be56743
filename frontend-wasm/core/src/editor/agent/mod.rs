//! Editor support for language 2.4.

mod completion;
mod highlight;
mod occurrences;

use std::sync::Arc;

use super::references::{Namespace, Occurrence};
use super::{Category, Completion, DocumentSymbol, File, Hover, LanguageService, Root};
use crate::agent::lexer::TokenKind;
use crate::agent::names::BUILTINS;
use crate::agent::parser::{Parsed, RESERVED, parse_module};
use crate::agent::tree::{Declaration, DeclarationKind};
use crate::agent::{Checked, Declared, HarnessMode, check_parsed};
use crate::compile::{Options, create_agent_report};
use crate::diagnostic::ReportedDiagnostic;
use crate::open::CheckReport;
use crate::open::lock::Lock;
use crate::source::{Span, normalize_text};

pub struct AgentSource {
    root: Root,
    parsed: Arc<Parsed>,
    checked: Checked,
}

impl AgentSource {
    pub fn new(text: &str, options: &Options) -> Self {
        let parsed = Arc::new(parse_module(text));
        let checked = check_parsed(
            text,
            Some(Arc::clone(&parsed)),
            Some(options.path),
            options.sources,
            HarnessMode::Warn,
        );
        Self {
            root: Root::new(options.path, text),
            parsed,
            checked,
        }
    }

    /// Returns the declaration of this file that contains `offset`.
    fn find_declaration_at(&self, offset: usize) -> Option<&Declaration> {
        let declarations = &self.parsed.module.declarations;
        let next =
            declarations.partition_point(|declaration| declaration.span.range().end < offset);
        declarations
            .get(next)
            .filter(|declaration| declaration.span.contains_offset(offset))
    }
}

impl LanguageService for AgentSource {
    fn root(&self) -> File<'_> {
        self.root.file()
    }

    fn get_file(&self, index: usize) -> Option<File<'_>> {
        if index == 0 {
            return Some(self.root());
        }
        let file = self.checked.program.files().get(index)?;
        Some(File {
            path: &file.path,
            text: &file.text,
            index: file.get_line_index(),
        })
    }

    fn get_diagnostics(&self) -> Vec<ReportedDiagnostic> {
        self.checked.report_diagnostics()
    }

    fn create_report(&self) -> CheckReport {
        create_agent_report(&self.root.text, &self.checked)
    }

    fn has_valid_syntax(&self) -> bool {
        self.checked
            .program
            .files()
            .iter()
            .all(|file| file.parsed.problems.is_empty())
    }

    fn get_highlights(&self, span: Span) -> Vec<(Span, Category)> {
        self.list_highlights(span)
    }

    fn list_occurrences(&self) -> Vec<Occurrence> {
        occurrences::collect_occurrences(&self.checked.program)
    }

    fn is_reserved(&self, name: &str, _: Namespace) -> bool {
        RESERVED.contains(&name)
            || BUILTINS.contains(&name)
            || matches!(name, "true" | "false" | "null")
            || completion::get_keyword_documentation(name).is_some()
    }

    fn get_completions(&self, word: Span) -> Vec<Completion> {
        self.list_completions(word)
    }

    fn describe_symbol(
        &self,
        name: &str,
        occurrence: &Occurrence,
        _: Option<&Lock>,
    ) -> Option<Hover> {
        if occurrence.namespace != Namespace::Global {
            let (parameters, _) = self
                .find_declaration_at(occurrence.span.range().start)?
                .get_code()?;
            let annotation = parameters
                .iter()
                .find(|parameter| parameter.name.text == name)?
                .annotation
                .as_ref()?;
            return Some(Hover {
                signature: format!("{name}: {annotation}"),
                ..Hover::default()
            });
        }
        let declared = self.checked.program.get(name)?;
        let documentation = match declared.kind() {
            DeclarationKind::Agent(agent) => agent
                .properties
                .get_text("prompt")
                .or(agent.properties.get_text("role")),
            DeclarationKind::Tool(tool) => Some(tool.description.text.as_str()),
            DeclarationKind::ToolSchema(settings) => settings.get_text("description"),
            _ => None,
        };
        Some(Hover {
            signature: format_signature(declared),
            documentation: documentation.map(str::to_owned),
            ..Hover::default()
        })
    }

    fn describe_keyword(&self, offset: usize) -> Option<(Span, &'static str)> {
        let span = *self
            .parsed
            .keywords
            .iter()
            .find(|span| span.contains_offset(offset))?;
        Some((
            span,
            completion::get_keyword_documentation(span.get_text(&self.root.text))?,
        ))
    }

    fn find_included_file(&self, offset: usize) -> Option<usize> {
        let include = self
            .parsed
            .module
            .includes
            .iter()
            .find(|include| include.span.contains_offset(offset))?;
        let resolved = &self.checked.program.files().first()?.includes;
        resolved
            .iter()
            .find(|(name, _)| *name == include.text)
            .map(|(_, file)| *file)
    }

    fn get_symbols(&self) -> Vec<DocumentSymbol> {
        let symbol = |Declaration { name, kind, span }: &Declaration| {
            let members: Vec<_> = match kind {
                DeclarationKind::Protocol(fields) | DeclarationKind::Struct(fields) => {
                    fields.iter().map(|field| &field.name).collect()
                }
                DeclarationKind::Enum(variants) => {
                    variants.iter().map(|variant| &variant.name).collect()
                }
                _ => Vec::new(),
            };
            let members = members.iter().map(|member| {
                DocumentSymbol::new(
                    &self.root.index,
                    &member.text,
                    Category::Property,
                    [member.span; 2],
                )
            });
            DocumentSymbol {
                children: members.collect(),
                ..DocumentSymbol::new(
                    &self.root.index,
                    &name.text,
                    get_category(kind),
                    [*span, name.span],
                )
            }
        };
        self.parsed.module.declarations.iter().map(symbol).collect()
    }
}

fn get_category(kind: &DeclarationKind) -> Category {
    use DeclarationKind::*;
    match kind {
        Agent(_) => Category::Agent,
        Flow(_) | Tool(_) | ToolSchema(_) | Test(_) => Category::Function,
        Protocol(_) | Alias(..) | Struct(_) | Enum(_) => Category::Type,
    }
}

/// Returns the source of a declaration from its keyword on. Only a type includes its body.
fn format_signature(
    Declared {
        file, declaration, ..
    }: Declared,
) -> String {
    let tokens = &file.parsed.tokens;
    let keyword = tokens
        .partition_point(|token| token.span.start < declaration.name.span.start)
        .saturating_sub(1);
    let has_body = get_category(&declaration.kind) != Category::Type;
    let mut header = tokens.iter().skip(keyword).take_while(|token| {
        token.span.end <= declaration.span.end && !(has_body && token.kind == TokenKind::OpenBrace)
    });
    let first = header
        .next()
        .map_or(declaration.name.span, |token| token.span);
    normalize_text(
        first
            .extend_to(header.last().map_or(first, |token| token.span))
            .get_text(&file.text),
    )
    .into_owned()
}
