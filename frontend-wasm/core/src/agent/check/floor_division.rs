//! Detects `a // b`, where `//` was meant as floor division but starts a comment.
//!
//! `;` is optional, so a statement may end at a comment. A comment is reported only if it directly
//! follows an operand that may be a number, and its text is an expression over defined names.

use std::collections::BTreeMap;

use crate::agent::analysis::Scope;
use crate::agent::diagnostics::DiagnosticKind;
use crate::agent::lexer::{Token, TokenKind};
use crate::agent::names::BUILTINS;
use crate::agent::parser::parse_leading_expression;
use crate::agent::program::File;
use crate::agent::tree::{Block, Expr, ExprKind, StatementKind, Step};
use crate::agent::walk::Node;
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::Span;

/// What follows the divisor in the comment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Suffix {
    Nothing,
    /// `;`, or a final `,`.
    Separator,
    Bracket,
}

/// The code before the comment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dividend {
    /// The parser found no expression there.
    Missing,
    Literal,
    /// A variable, a field, an item, or the result of arithmetic or of a built-in function.
    Computed,
    /// The result of any other call, after which a comment often shows the expected value.
    Call,
    /// The expression is not a number, or its value is discarded.
    Excluded,
}

/// A comment whose text could be the right operand of a division.
struct Candidate<'a> {
    comment: Span,
    divisor: Expr,
    suffix: Suffix,
    dividend: Dividend,
    previous_text: &'a str,
    /// Whether the comment ends the last item of a list or of a call's arguments.
    is_last_item: bool,
}

/// Returns a diagnostic for each comment in `body` that was probably meant as a division.
pub(super) fn check_comments<'a>(
    file: &'a File,
    scope: &Scope<'a>,
    body: &'a Block,
) -> Vec<Diagnostic> {
    let comments = &file.parsed.comments;
    let first_index = comments.partition_point(|comment| comment.span.start < body.span.start);
    let has_syntax_errors = !file.parsed.problems.is_empty();
    // If the comment contains the closing brace, the body ends just before it.
    let mut candidates: BTreeMap<u32, Candidate> = comments
        .get(first_index..)
        .unwrap_or_default()
        .iter()
        .map(|comment| (comment, find_previous_token(file, comment)))
        .map_while(|(comment, previous)| {
            Some((
                comment,
                previous.filter(|(token, _)| token.span.end <= body.span.end)?,
            ))
        })
        .filter_map(|(comment, (previous, next))| {
            Some((
                previous.span.end,
                parse_candidate(file, scope, comment, previous, next)?,
            ))
        })
        .collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    Node::Block(body)
        .visit_descendants(&mut |node| classify_dividend(scope, node, &mut candidates));
    let diagnostics = candidates.values().filter_map(|candidate| {
        let severity = candidate.get_severity(has_syntax_errors)?;
        let divisor = candidate
            .divisor
            .span
            .get_text(candidate.comment.get_text(&file.text).get(2..)?);
        let problem = DiagnosticKind::FloorDivision(divisor.to_owned());
        Some(Diagnostic {
            severity,
            ..problem.with_span(candidate.comment)
        })
    });
    diagnostics.collect()
}

/// Returns the code token before `comment`, and the kind of the one after it.
fn find_previous_token(file: &File, comment: &Token) -> Option<(Token, TokenKind)> {
    let tokens = &file.parsed.tokens;
    let index = tokens.partition_point(|token| token.span.start < comment.span.start);
    let next_kind = tokens.get(index).map_or(TokenKind::End, |token| token.kind);
    Some((*tokens.get(index.checked_sub(1)?)?, next_kind))
}

fn parse_candidate<'a>(
    file: &'a File,
    scope: &Scope<'a>,
    comment: &Token,
    previous: Token,
    next_kind: TokenKind,
) -> Option<Candidate<'a>> {
    use TokenKind::*;
    if comment.starts_line
        || !matches!(
            previous.kind,
            Name | Int | Float | CloseParen | CloseBracket
        )
    {
        return None;
    }
    let text = comment.span.get_text(&file.text).strip_prefix("//")?;
    let (divisor, rest) = parse_leading_expression(text)?;
    let suffix = match (rest.first().map(|token| token.kind), rest.len()) {
        (None, _) => Suffix::Nothing,
        (Some(Semicolon), _) | (Some(Comma), 1) => Suffix::Separator,
        (Some(CloseParen | CloseBracket | CloseBrace | OpenBrace | Comma), _) => Suffix::Bracket,
        _ => return None,
    };
    let divisor_text = divisor.span.get_text(text);
    let is_plausible = match suffix {
        Suffix::Nothing => !is_annotation(divisor_text),
        Suffix::Separator | Suffix::Bracket => true,
    };
    (is_plausible && is_numeric(scope, &divisor, suffix)).then(|| Candidate {
        comment: comment.span,
        divisor,
        suffix,
        dividend: Dividend::Missing,
        previous_text: previous.span.get_text(&file.text),
        is_last_item: matches!(next_kind, CloseParen | CloseBracket),
    })
}

/// Returns whether `text` is a useless divisor, or a range, a date or a fraction such as `1-10`.
fn is_annotation(text: &str) -> bool {
    let is_range = text.trim_start_matches('-').contains(['-', '/'])
        && text
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b"-/.".contains(&byte));
    is_range || matches!(text, "0" | "1")
}

/// Returns whether `expr` may start with a number, and refers only to defined names.
fn is_numeric(scope: &Scope<'_>, expr: &Expr, suffix: Suffix) -> bool {
    let is_variable =
        |name| scope.is_variable(name) || suffix != Suffix::Nothing && scope.is_python_word(name);
    match &expr.kind {
        ExprKind::Int(_) | ExprKind::Float(_) => true,
        ExprKind::Name(name) => is_variable(name),
        ExprKind::Negate(operand) => is_numeric(scope, operand, suffix),
        ExprKind::Chain(first, links) => {
            let mut operands = links.iter().map(|(_, operand)| operand);
            is_numeric(scope, first, suffix)
                && operands.all(|operand| is_numeric(scope, operand, suffix))
        }
        ExprKind::Access(base, steps) => base.name().is_some_and(|name| {
            let is_function_call = matches!(steps.first(), Some(Step::Call(_))) && name != "print";
            is_variable(name) || is_function_call && scope.is_defined(name)
        }),
        _ => false,
    }
}

/// Classifies the dividend of the candidate at the end of `node`. Outer nodes come first.
fn classify_dividend<'a>(
    scope: &Scope<'a>,
    node: Node<'a>,
    candidates: &mut BTreeMap<u32, Candidate<'a>>,
) {
    let span = match node {
        Node::Statement(statement) => statement.span,
        Node::Expr(expr) => expr.span,
        Node::Block(_) | Node::Pattern(_) => return,
    };
    let Some(candidate) = candidates
        .get_mut(&span.end)
        .filter(|candidate| candidate.dividend == Dividend::Missing)
    else {
        return;
    };
    let is_call = |expr: &Expr| matches!(&expr.kind, ExprKind::Access(_, steps) if matches!(steps.last(), Some(Step::Call(_))));
    candidate.dividend = match node {
        Node::Statement(statement) => match &statement.kind {
            StatementKind::Expr(expr) if is_call(expr) => Dividend::Excluded,
            StatementKind::Assign(name, ..)
                if candidate.suffix == Suffix::Nothing
                    && candidate.divisor.name() == Some(&name.text) =>
            {
                Dividend::Excluded
            }
            _ => Dividend::Missing,
        },
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) => Dividend::Literal,
            _ if scope.is_agent_turn(expr) => Dividend::Excluded,
            ExprKind::Access(base, _)
                if is_call(expr) && !base.name().is_some_and(|name| BUILTINS.contains(&name)) =>
            {
                Dividend::Call
            }
            ExprKind::Name(_) | ExprKind::Access(..) => Dividend::Computed,
            // Either the last operand or the parenthesized expression is the dividend.
            ExprKind::Chain(_, links)
                if links
                    .last()
                    .is_some_and(|(_, last)| last.span.end != span.end) =>
            {
                Dividend::Computed
            }
            ExprKind::Negate(operand) if operand.span.end != span.end => Dividend::Computed,
            ExprKind::Chain(..) | ExprKind::Negate(_) | ExprKind::Not(_) => Dividend::Missing,
            _ => Dividend::Excluded,
        },
        Node::Block(_) | Node::Pattern(_) => Dividend::Missing,
    };
}

impl Candidate<'_> {
    /// Returns `None` for an ordinary comment, and a warning if both readings are plausible.
    fn get_severity(&self, has_syntax_errors: bool) -> Option<Severity> {
        let is_error = match (self.dividend, self.suffix) {
            (Dividend::Excluded, _) | (Dividend::Missing, Suffix::Nothing) => false,
            // A comment that contains a bracket of the code causes a syntax error too.
            (Dividend::Missing, _) | (_, Suffix::Bracket) => has_syntax_errors,
            (_, Suffix::Separator) => true,
            (_, Suffix::Nothing) if self.divisor.name() == Some(self.previous_text) => false,
            (Dividend::Call, Suffix::Nothing) => return Some(Severity::Warning),
            // `3600 // 60 * 60` explains a constant, and `f(80 // width` names an argument.
            (Dividend::Literal, Suffix::Nothing) => {
                !self.is_last_item && !matches!(self.divisor.kind, ExprKind::Chain(..))
            }
            (Dividend::Computed, Suffix::Nothing) => true,
        };
        is_error.then_some(Severity::Error)
    }
}
