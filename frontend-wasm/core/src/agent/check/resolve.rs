//! Name resolution, and the checks that depend on it. An undeclared name is a warning, because the
//! code that uses it may never run.

use super::floor_division::check_comments;
use crate::agent::analysis::{RuntimeError, Scope, check_agent_tools};
use crate::agent::diagnostics::DiagnosticKind;
use crate::agent::file_diagnostic::{Category, FileDiagnostics};
use crate::agent::names::{UNSUPPORTED_FUNCTIONS, UNSUPPORTED_NAMESPACES};
use crate::agent::program::{Declared, Program};
use crate::agent::signatures::{STANDARD_LIBRARY, find_namespace, list_builtin_tools};
use crate::agent::tree::{
    Agent, Block, DeclarationKind, ExprKind, Name, Statement, StatementKind, Step, Use,
};
use crate::agent::walk::Node;
use crate::diagnostic::{Diagnostic, find_closest_match};
use crate::error::ErrorCode;
use crate::source::Span;

/// Finding a similar name reads every name, so only this many warnings get a suggestion.
const MAX_SUGGESTIONS: usize = 50;

pub(super) struct Resolver<'a> {
    pub findings: FileDiagnostics,
    program: &'a Program,
    /// Whether every file parsed, so that no declaration or variable is missing from the tree.
    is_complete: bool,
    file_index: usize,
    suggestion_count: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(program: &'a Program, is_complete: bool) -> Self {
        Self {
            findings: FileDiagnostics::default(),
            program,
            is_complete,
            file_index: 0,
            suggestion_count: 0,
        }
    }

    pub fn check_declaration(&mut self, declared: Declared<'a>) {
        self.file_index = declared.file_index;
        if let DeclarationKind::Agent(agent) = declared.kind() {
            self.check_agent(declared.name(), agent);
        } else if let Some((scope, body)) = Scope::new(self.program, declared) {
            self.visit_node(&scope, Node::Block(body), false);
            self.check_sandboxed_python(&scope, declared.kind(), body);
            for diagnostic in check_comments(declared.file, &scope, body) {
                self.report_diagnostic(diagnostic);
            }
        }
    }

    fn check_agent(&mut self, agent_name: &str, agent: &'a Agent) {
        for entry in &agent.uses {
            if let Use::Standard(namespace) = entry {
                self.check_namespace(namespace);
            }
        }
        let program = self.program;
        let declared_names = || program.list_declarations().map(Declared::name);
        for (error, span) in check_agent_tools(program, agent_name, agent) {
            match &error {
                RuntimeError::UnimplementedAgentTool { tool, .. }
                    if program.get(tool).is_none() =>
                {
                    let builtin_names = list_builtin_tools().map(|(name, _)| name);
                    self.report_undeclared(tool, span, || {
                        find_closest_match(tool, declared_names().chain(builtin_names))
                    });
                }
                _ => self.report_runtime_error(&error, span),
            }
        }
        if let Some(Name { text, span }) = &agent.implements
            && program.get(text).is_none()
        {
            self.report_undeclared(text, *span, || find_closest_match(text, declared_names()));
        }
    }

    fn visit_node(&mut self, scope: &Scope<'a>, node: Node<'a>, mut is_in_loop: bool) {
        node.visit_references(&mut |name, span| self.check_reference(scope, name, span));
        if let Err((error, span)) = scope.check_node(node, &mut |_, _| {}) {
            self.report_runtime_error(&error, span);
        }
        match node {
            Node::Statement(Statement { kind, span }) => match kind {
                StatementKind::Break if !is_in_loop => {
                    self.report_problem(&DiagnosticKind::OutsideLoop("break"), *span)
                }
                StatementKind::Continue if !is_in_loop => {
                    self.report_problem(&DiagnosticKind::OutsideLoop("continue"), *span)
                }
                StatementKind::While(..)
                | StatementKind::For(_)
                | StatementKind::LoopUntil(..)
                | StatementKind::Autoloop(..) => is_in_loop = true,
                StatementKind::Hook(..) => is_in_loop = false,
                _ => {}
            },
            Node::Expr(expr) => {
                if let ExprKind::Access(base, steps) = &expr.kind
                    && let (Some("std"), Some(Step::Field(name))) = (base.name(), steps.first())
                {
                    self.check_namespace(name);
                }
            }
            Node::Block(_) | Node::Pattern(_) => {}
        }
        node.visit_children(&mut |child| self.visit_node(scope, child, is_in_loop));
    }

    fn check_reference(&mut self, scope: &Scope<'a>, name: &str, span: Span) {
        if scope.is_defined(name) {
            return;
        }
        if UNSUPPORTED_FUNCTIONS.contains(&name) && self.is_called(span) {
            let feature = format!("`{name}(…)`, for tasks and channels,");
            self.report_problem(&DiagnosticKind::Unsupported(feature.into()), span);
        } else if !scope.has_python() {
            self.report_undeclared(name, span, || scope.find_similar_name(name));
        }
    }

    fn is_called(&self, span: Span) -> bool {
        let file = self.program.files().get(self.file_index);
        let rest = file.and_then(|file| file.text.get(span.range().end..));
        rest.is_some_and(|rest| rest.trim_start().starts_with('('))
    }

    /// A sandbox cannot share variables with the statements around a Python block.
    fn check_sandboxed_python(&mut self, scope: &Scope<'a>, kind: &DeclarationKind, body: &Block) {
        if matches!(kind, DeclarationKind::Tool(tool) if tool.options.is_enabled("sandbox"))
            && scope.has_python()
            && body.as_python_block().is_none()
        {
            self.report_problem(&DiagnosticKind::SandboxedPythonNotAlone, body.span);
        }
    }

    fn check_namespace(&mut self, Name { text, span }: &Name) {
        if UNSUPPORTED_NAMESPACES.contains(&text.as_str()) {
            self.report_problem(
                &DiagnosticKind::Unsupported(format!("`std.{text}`").into()),
                *span,
            );
        } else if find_namespace(text).is_none() {
            let message = format!("`std` has no namespace `{text}`");
            let suggestion =
                find_closest_match(text, STANDARD_LIBRARY.iter().map(|(name, _)| *name));
            self.report_diagnostic(
                Diagnostic::warning(ErrorCode::UndeclaredName, *span, message)
                    .with_suggestion(suggestion),
            );
        }
    }

    fn report_undeclared(
        &mut self,
        name: &str,
        span: Span,
        find_suggestion: impl FnOnce() -> Option<&'a str>,
    ) {
        if !self.is_complete {
            return;
        }
        let message = format!("`{name}` is not declared");
        let mut warning = Diagnostic::warning(ErrorCode::UndeclaredName, span, message);
        if self.suggestion_count < MAX_SUGGESTIONS {
            self.suggestion_count += 1;
            warning = warning.with_suggestion(find_suggestion());
        }
        self.report_diagnostic(warning);
    }

    fn report_runtime_error(&mut self, error: &RuntimeError, span: Span) {
        let has_own_rule = match error {
            // Harness rule S-003 reports this.
            RuntimeError::UnknownMergeStrategy(_) => true,
            RuntimeError::UnknownStandardFunction { namespace, .. } => {
                find_namespace(namespace).is_none()
            }
            _ => false,
        };
        if self.is_complete && !has_own_rule {
            self.report_diagnostic(error.to_warning(span));
        }
    }

    fn report_problem(&mut self, problem: &DiagnosticKind, span: Span) {
        self.report_diagnostic(problem.with_span(span));
    }

    fn report_diagnostic(&mut self, diagnostic: Diagnostic) {
        self.findings
            .add_diagnostic(self.file_index, Category::Language, diagnostic);
    }
}
