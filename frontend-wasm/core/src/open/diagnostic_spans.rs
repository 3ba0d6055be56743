//! Maps the rules' problems to source spans, and creates their fixes.

use super::CodeError;
use super::diagnostics::DiagnosticKind;
use super::program::Capability;
use super::rules::{FieldPart, GoalPart, HandlerPart, NodePath};
use super::syntax::{FieldSpans, GoalSpans, Kind, ProgramSpans, Syntax, strings};
use super::types::MismatchKind;
use crate::diagnostic::{Diagnostic, Edit, Fix};
use crate::source::{Span, detect_line_ending, get_indent_at};

/// Returns the diagnostic for `problem`, whose `node_path` indexes the lists of `syntax`.
pub(super) fn locate_problem(
    syntax: &Syntax,
    source: &str,
    node_path: NodePath,
    problem: &DiagnosticKind,
) -> Diagnostic {
    let (spans, program) = (&syntax.spans, &syntax.program);
    // A problem is reported even if its node has no span.
    let at = |span: Option<Span>| {
        let span = span.map(|span| narrow_span(syntax, source, span, problem));
        problem.with_span(span.unwrap_or(spans.name))
    };
    match node_path {
        NodePath::Parameter(index, part) => at(get_field_span(&spans.parameters, index, part)),
        NodePath::Record(index, part) => {
            at(spans.records.get(index).and_then(|record| match part {
                Some((index, part)) => get_field_span(&record.fields, index, part),
                None => Some(record.name),
            }))
        }
        NodePath::Alias(index) => at(spans
            .records
            .get(index)
            .and_then(|record| record.alias.or(record.fields.first().map(|field| field.ty)))),
        NodePath::Goal(index, part) => {
            let goal = spans.goals.get(index);
            let span = goal.and_then(|goal| get_goal_part_span(goal, part));
            Diagnostic {
                obligation: program
                    .goals
                    .get(index)
                    .map(|goal| goal.name.clone())
                    .unwrap_or_default(),
                ..at(span)
            }
            .with_fixes(goal.and_then(|goal| create_fix(syntax, source, goal, part, problem)))
        }
        NodePath::Handler(index, part) => Diagnostic {
            obligation: program
                .handlers
                .get(index)
                .map(|handler| handler.goal.clone())
                .unwrap_or_default(),
            ..at(spans.handlers.get(index).map(|handler| match part {
                HandlerPart::Event => handler.event,
                HandlerPart::Goal => handler.goal,
                HandlerPart::Result => handler.result,
                HandlerPart::Repository => handler.repository,
            }))
        },
    }
}

/// Returns whether a reported syntax error may be the cause of `problem`. `spans` is of the file
/// with the node at `node_path`, and `is_damaged` is whether any file lost a declaration.
pub(super) fn is_caused_by_syntax_error(
    spans: &ProgramSpans,
    is_damaged: bool,
    node_path: NodePath,
    problem: &DiagnosticKind,
) -> bool {
    let damaged_goal = match node_path {
        NodePath::Goal(index, _) => spans
            .goals
            .get(index)
            .is_some_and(|goal| goal.has_syntax_error),
        NodePath::Handler(..) => spans.has_invalid_goal,
        NodePath::Parameter(..) | NodePath::Record(..) | NodePath::Alias(_) => false,
    };
    match problem {
        DiagnosticKind::UnknownType { .. }
        | DiagnosticKind::UnknownDependency { .. }
        | DiagnosticKind::UnknownGoal { .. }
        | DiagnosticKind::UnknownContext { .. }
        | DiagnosticKind::UnknownRepository { .. } => is_damaged,
        DiagnosticKind::Mismatch(_) | DiagnosticKind::MistypedCase { .. } => {
            spans.has_invalid_record
        }
        DiagnosticKind::MissingIntent { .. }
        | DiagnosticKind::UnusedInput { .. }
        | DiagnosticKind::CodeWithoutExec { .. }
        | DiagnosticKind::FunctionWithoutExec { .. }
        | DiagnosticKind::FunctionWithoutCases { .. }
        | DiagnosticKind::TypeOnly { .. }
        | DiagnosticKind::PropertyWithoutFunction { .. }
        | DiagnosticKind::Expression(CodeError::UnknownName { .. })
        | DiagnosticKind::Code(CodeError::Parameters { .. })
        | DiagnosticKind::BuildNeedsRuntime { .. }
        | DiagnosticKind::HandlerNeedsRuntime { .. }
        | DiagnosticKind::HandlerSignature { .. }
        | DiagnosticKind::RepositoryCheck { .. } => damaged_goal,
        _ => false,
    }
}

fn get_field_span(fields: &[FieldSpans], index: usize, part: FieldPart) -> Option<Span> {
    fields.get(index).map(|field| match part {
        FieldPart::Name => field.name,
        FieldPart::Type => field.ty,
        FieldPart::Default => field.default.unwrap_or(field.name),
    })
}

fn get_goal_part_span(goal: &GoalSpans, part: GoalPart) -> Option<Span> {
    match part {
        GoalPart::Name => Some(goal.name),
        GoalPart::Parameter(index, part) => get_field_span(&goal.parameters, index, part),
        GoalPart::ReturnType => Some(goal.return_type),
        GoalPart::Intent => goal.intent.or(Some(goal.name)),
        GoalPart::Context => goal.context,
        GoalPart::Capability(index) => goal.capabilities.get(index).copied(),
        GoalPart::Check(index) => goal.checks.get(index).map(|check| check.value),
        GoalPart::Review(index) => goal.reviews.get(index).map(|review| review.value),
        GoalPart::Dependency(index) => goal.depends_on.get(index).copied(),
        GoalPart::Requires(index) => goal.requires.get(index).copied(),
        GoalPart::Property(index) => goal
            .properties
            .get(index)
            .map(|property| property.expression),
        GoalPart::Variable(property, index, part) => {
            get_field_span(&goal.properties.get(property)?.variables, index, part)
        }
        GoalPart::Implementation => goal.implementation,
        GoalPart::ExampleInput(index) => goal.examples.get(index).map(|example| example.input),
        GoalPart::ExampleResult(index) => goal.examples.get(index).map(|example| example.expected),
    }
}

/// Returns the span of `problem` inside the type, literal or code at `span`.
fn narrow_span(syntax: &Syntax, source: &str, span: Span, problem: &DiagnosticKind) -> Span {
    match problem {
        DiagnosticKind::Mismatch(mismatch) => {
            let (key, value) =
                syntax.locate_path(source, span, mismatch.path.0.get(1..).unwrap_or_default());
            key.filter(|_| matches!(mismatch.kind, MismatchKind::Unexpected { .. }))
                .unwrap_or(value)
        }
        DiagnosticKind::UnusedInput { name, .. } => syntax
            .locate_path(source, span, &[name.as_str().into()])
            .0
            .unwrap_or(span),
        DiagnosticKind::UnknownType { name, .. } => {
            let mut tokens = syntax.get_tokens_in(span).iter();
            tokens
                .find(|token| token.kind == Kind::Name && token.span.get_text(source) == name)
                .map_or(span, |token| token.span)
        }
        DiagnosticKind::Code(error) | DiagnosticKind::Expression(error) => {
            error.get_span().map_or(span, |inner| {
                strings::Origins::new(source, span).map_span(inner)
            })
        }
        _ => span,
    }
}

fn create_fix(
    syntax: &Syntax,
    source: &str,
    goal: &GoalSpans,
    part: GoalPart,
    problem: &DiagnosticKind,
) -> Option<Fix> {
    let (title, edit) = match (problem, part) {
        (
            DiagnosticKind::CodeWithoutExec { .. } | DiagnosticKind::FunctionWithoutExec { .. },
            _,
        ) => {
            let capability = Capability::SandboxExec;
            let edit = match goal.capability_list {
                Some(list) => {
                    let separator = if syntax.get_tokens_in(list).len() > 2 {
                        ", "
                    } else {
                        ""
                    };
                    let inside = Span {
                        start: list.start + 1,
                        ..list
                    }
                    .at_start();
                    Edit {
                        span: inside,
                        text: format!("{capability}{separator}"),
                    }
                }
                None => {
                    create_clause_insertion(source, goal, &format!("capabilities [{capability}]"))?
                }
            };
            (format!("Grant `{capability}`"), edit)
        }
        (
            DiagnosticKind::ReservedCheck | DiagnosticKind::DuplicateCheck { .. },
            GoalPart::Check(index),
        ) => (
            "Remove the clause".to_owned(),
            create_clause_removal(source, goal.checks.get(index)?.clause),
        ),
        (DiagnosticKind::DuplicateReview, GoalPart::Review(index)) => (
            "Remove the clause".to_owned(),
            create_clause_removal(source, goal.reviews.get(index)?.clause),
        ),
        _ => return None,
    };
    Some(Fix {
        title,
        edits: vec![edit],
    })
}

/// Adds a clause after the intent.
fn create_clause_insertion(source: &str, goal: &GoalSpans, clause: &str) -> Option<Edit> {
    let text = match get_indent_at(source, goal.whole.range().start) {
        Some(indent) if goal.whole.get_text(source).contains(['\n', '\r']) => {
            let step = if indent.contains('\t') { "\t" } else { "    " };
            format!(
                "{}{indent}{step}{clause}",
                detect_line_ending(goal.whole.get_text(source))
            )
        }
        _ => format!(" {clause}"),
    };
    Some(Edit {
        span: goal.intent.or(goal.open)?.at_end(),
        text,
    })
}

/// Removes a clause, and its line if nothing else is on it.
fn create_clause_removal(source: &str, clause: Span) -> Edit {
    let (before, after) = (
        source.get(..clause.range().start),
        source.get(clause.range().end..),
    );
    let ends_line = after.is_some_and(|after| after.starts_with(['\n', '\r']));
    let start = before
        .filter(|_| ends_line)
        .map_or(clause.range().start, |before| before.trim_end().len());
    Edit {
        span: Span::new(start, clause.range().end),
        text: String::new(),
    }
}
