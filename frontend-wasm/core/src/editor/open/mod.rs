//! Editor support for language 3.0.

mod completion;
mod hover;
mod keywords;
mod occurrences;

use super::references::{Namespace, Occurrence};
use super::{
    Category, Completion, DocumentSymbol, File, Hover, LanguageService, Root, find_overlapping,
    highlight_code_string,
};
use crate::compile::Options;
use crate::diagnostic::ReportedDiagnostic;
use crate::error::ErrorCode;
use crate::open::Target;
use crate::open::link::{Library, LinkedProgram};
use crate::open::lock::Lock;
use crate::open::syntax::{FileReference, Kind, Role, Syntax};
use crate::open::types::Type;
use crate::open::{CheckReport, Checked, CheckedProgram, analyze_source};
use crate::source::Span;

pub struct OpenSource {
    root: Root,
    /// The root file, whose `program` also has the libraries' declarations.
    syntax: Syntax,
    libraries: Vec<Library>,
    references: Vec<(FileReference, usize)>,
    checked: Checked,
    /// The name of each of the environment's checks, and a summary of it.
    checks: Vec<(String, String)>,
}

impl OpenSource {
    pub fn new(text: &str, options: &Options) -> Self {
        let root = Root::new(options.path, text);
        let (linked, checked) = analyze_source(text, &options.get_check_options(), &root.index);
        let LinkedProgram {
            root: syntax,
            libraries,
            root_references: references,
            ..
        } = linked;
        let checks = options
            .environment
            .iter()
            .flat_map(|environment| &environment.checks);
        let checks = checks
            .map(|check| (check.name.clone(), hover::summarize_check(check)))
            .collect();
        Self {
            root,
            syntax,
            libraries,
            references,
            checked,
            checks,
        }
    }
}

impl LanguageService for OpenSource {
    fn root(&self) -> File<'_> {
        self.root.file()
    }

    fn get_file(&self, index: usize) -> Option<File<'_>> {
        let Some(included_index) = index.checked_sub(1) else {
            return Some(self.root());
        };
        let file = self.checked.included.get(included_index)?;
        Some(File {
            path: &file.path,
            text: &file.text,
            index: &file.index,
        })
    }

    fn get_diagnostics(&self) -> Vec<ReportedDiagnostic> {
        self.checked
            .report_diagnostics(&self.root.path, &self.root.index)
    }

    fn create_report(&self) -> CheckReport {
        self.checked.create_report(&self.root.text, &self.root.path)
    }

    fn get_program(&self) -> Option<&CheckedProgram> {
        self.checked.program.as_ref()
    }

    fn has_valid_syntax(&self) -> bool {
        let included = self
            .checked
            .included
            .iter()
            .flat_map(|file| &file.diagnostics);
        self.checked
            .diagnostics
            .iter()
            .chain(included)
            .all(|diagnostic| diagnostic.code != ErrorCode::SyntaxError)
    }

    fn get_highlights(&self, span: Span) -> Vec<(Span, Category)> {
        let Syntax {
            tokens,
            roles,
            comments,
            ..
        } = &self.syntax;
        let comments = comments
            .get(find_overlapping(comments, span, |comment| *comment))
            .unwrap_or_default();
        let mut highlights: Vec<_> = comments
            .iter()
            .map(|comment| (*comment, Category::Comment))
            .collect();
        let visible = find_overlapping(tokens, span, |token| token.span);
        for (token, role) in tokens
            .iter()
            .zip(roles)
            .take(visible.end)
            .skip(visible.start)
        {
            match get_category(token.kind, *role, self.syntax.program.target) {
                Some(category) if *role == Role::Code && token.kind == Kind::String => {
                    highlights.extend(highlight_code_string(token.span, &self.root.text, category))
                }
                other => highlights.extend(other.map(|category| (token.span, category))),
            }
        }
        highlights
    }

    fn list_occurrences(&self) -> Vec<Occurrence> {
        let program = &self.syntax.program;
        let mut found =
            occurrences::collect_occurrences(program, &self.syntax, &self.root.text, 0, 0);
        for Library {
            file,
            syntax,
            first_goal,
            ..
        } in &self.libraries
        {
            let text = self.get_file(file + 1).map_or("", |file| file.text);
            found.extend(occurrences::collect_occurrences(
                program,
                syntax,
                text,
                file + 1,
                *first_goal,
            ));
        }
        found
    }

    fn is_reserved(&self, name: &str, namespace: Namespace) -> bool {
        namespace == Namespace::Types && Type::is_reserved_name(name)
    }

    fn is_used_in_code(&self, old_name: &str, new_name: &str, namespace: Namespace) -> bool {
        let mut goals = self.syntax.program.goals.iter().enumerate();
        goals.any(|(index, goal)| {
            let sees_symbol = match namespace {
                Namespace::Global => {
                    goal.name == old_name || goal.depends_on.iter().any(|name| name == old_name)
                }
                _ => namespace == Namespace::Local(index),
            };
            sees_symbol && occurrences::has_python_name(goal, new_name, namespace)
        })
    }

    fn get_completions(&self, word: Span) -> Vec<Completion> {
        self.list_completions(word)
    }

    fn describe_symbol(
        &self,
        name: &str,
        occurrence: &Occurrence,
        lock: Option<&Lock>,
    ) -> Option<Hover> {
        self.create_hover(name, occurrence.namespace, lock)
    }

    fn describe_keyword(&self, offset: usize) -> Option<(Span, &'static str)> {
        let goals = self.syntax.spans.goals.iter();
        let capabilities = goals.flat_map(|goal| goal.capabilities.iter().copied());
        let tokens = self.syntax.tokens.iter().zip(&self.syntax.roles);
        let keywords =
            tokens.filter(|(_, role)| matches!(role, Role::Head | Role::Keyword | Role::Constant));
        let span = capabilities
            .chain(keywords.map(|(token, _)| token.span))
            .find(|span| span.contains_offset(offset))?;
        Some((
            span,
            keywords::get_keyword_documentation(span.get_text(&self.root.text))?,
        ))
    }

    fn find_included_file(&self, offset: usize) -> Option<usize> {
        let mut references = self.references.iter();
        let (_, file) = references.find(|(reference, _)| reference.span.contains_offset(offset))?;
        Some(file + 1)
    }

    fn get_symbols(&self) -> Vec<DocumentSymbol> {
        let (program, spans) = (&self.syntax.program, &self.syntax.spans);
        let symbol = |name, kind, spans, detail| DocumentSymbol {
            detail,
            ..DocumentSymbol::new(&self.root.index, name, kind, spans)
        };
        let records = program
            .types
            .iter()
            .zip(&spans.records)
            .map(|(record, spans)| {
                let fields = record.fields.iter().zip(&spans.fields);
                let fields = fields.map(|(field, field_spans)| {
                    symbol(
                        &field.name,
                        Category::Property,
                        [field_spans.name; 2],
                        field.ty.to_string(),
                    )
                });
                DocumentSymbol {
                    children: fields.collect(),
                    ..symbol(
                        &record.name,
                        Category::Type,
                        [spans.whole, spans.name],
                        String::new(),
                    )
                }
            });
        let goals = program.goals.iter().zip(&spans.goals).map(|(goal, spans)| {
            symbol(
                &goal.name,
                Category::Function,
                [spans.whole, spans.name],
                goal.format_signature(),
            )
        });
        let handlers = program
            .handlers
            .iter()
            .zip(&spans.handlers)
            .map(|(handler, spans)| {
                symbol(
                    &handler.event,
                    Category::Event,
                    [spans.whole, spans.event],
                    format!("resolves {}", handler.goal),
                )
            });
        let mut members: Vec<DocumentSymbol> = records.chain(goals).chain(handlers).collect();
        members.sort_by_key(|member| member.range.start);
        members
    }
}

fn get_category(kind: Kind, role: Role, target: Target) -> Option<Category> {
    Some(match role {
        Role::Head | Role::Keyword => Category::Keyword,
        Role::Constant => Category::Constant,
        Role::ProgramName => Category::Program,
        Role::GoalName | Role::GoalUse => Category::Function,
        Role::Parameter | Role::ProgramParameter | Role::ProgramParameterUse => Category::Parameter,
        Role::RecordName | Role::TypeUse | Role::Exception => Category::Type,
        Role::Field | Role::Key => Category::Property,
        Role::Capability => Category::Capability,
        Role::Check => Category::Check,
        Role::Event => Category::Event,
        Role::Binding | Role::BindingUse | Role::Variable => Category::Variable,
        Role::Code => match target {
            Target::Python => Category::Python,
            Target::TypeScript => Category::TypeScript,
        },
        Role::Plain | Role::Block | Role::TypeBracket => match kind {
            Kind::String => Category::String,
            Kind::Number => Category::Number,
            Kind::Arrow | Kind::Equals | Kind::Question | Kind::Pipe => Category::Operator,
            _ => return None,
        },
    })
}
