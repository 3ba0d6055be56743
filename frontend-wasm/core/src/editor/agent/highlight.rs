//! Syntax highlighting for language 2.4.

use std::collections::HashSet;

use super::{AgentSource, get_category};
use crate::agent::lexer::TokenKind::{self, *};
use crate::agent::parser::Parsed;
use crate::editor::{Category, find_overlapping, highlight_code_string};
use crate::source::Span;

impl AgentSource {
    pub(super) fn list_highlights(&self, span: Span) -> Vec<(Span, Category)> {
        let Parsed {
            tokens, comments, ..
        } = &*self.parsed;
        let comments = comments
            .get(find_overlapping(comments, span, |comment| comment.span))
            .unwrap_or_default();
        let mut highlights: Vec<_> = comments
            .iter()
            .map(|comment| (comment.span, Category::Comment))
            .collect();
        let kind_at = |index: Option<usize>| {
            index
                .and_then(|index| tokens.get(index))
                .map_or(End, |token| token.kind)
        };
        let parameters = self.collect_overlapping_parameters(span);
        let visible = find_overlapping(tokens, span, |token| token.span);
        for (index, token) in tokens
            .iter()
            .enumerate()
            .take(visible.end)
            .skip(visible.start)
        {
            let (previous, next) = (kind_at(index.checked_sub(1)), kind_at(Some(index + 1)));
            let category = match token.kind {
                Text if previous == Bang => {
                    highlights.extend(highlight_code_string(
                        token.span,
                        &self.root.text,
                        Category::Python,
                    ));
                    continue;
                }
                Name => self.classify_name(token.span, previous, next, &parameters),
                Str | Text | Raw | UnclosedString => Category::String,
                Int | Float => Category::Number,
                UnclosedComment => Category::Comment,
                At => Category::Decorator,
                Bang => Category::Keyword,
                OpenParen | CloseParen | OpenBracket | CloseBracket | OpenBrace | CloseBrace => {
                    continue;
                }
                Comma | Semicolon | Colon | Dot | Unknown => continue,
                _ => Category::Operator,
            };
            highlights.push((token.span, category));
        }
        highlights
    }

    /// The parameters of the declarations that overlap `span`, each with its declaration's span.
    fn collect_overlapping_parameters(&self, span: Span) -> HashSet<(Span, &str)> {
        let declarations = &self.parsed.module.declarations;
        let near = declarations.get(find_overlapping(declarations, span, |declaration| {
            declaration.span
        }));
        let parameters = near.into_iter().flatten().flat_map(|declaration| {
            let parameters = declaration.get_code().into_iter().flat_map(|(all, _)| all);
            parameters.map(|parameter| (declaration.span, parameter.name.text.as_str()))
        });
        parameters.collect()
    }

    fn classify_name(
        &self,
        span: Span,
        previous: TokenKind,
        next: TokenKind,
        parameters: &HashSet<(Span, &str)>,
    ) -> Category {
        let name = span.get_text(&self.root.text);
        let is_parameter = || {
            self.find_declaration_at(span.range().start)
                .is_some_and(|declaration| parameters.contains(&(declaration.span, name)))
        };
        match (previous, name, next) {
            (At, ..) => Category::Decorator,
            (ColonColon, ..) | (_, "true" | "false" | "null", _) => Category::Constant,
            _ if self.parsed.keywords.binary_search(&span).is_ok() => Category::Keyword,
            (Dot, _, OpenParen) => Category::Function,
            (Dot, ..) => Category::Property,
            _ if is_parameter() => Category::Parameter,
            _ if let Some(declared) = self.checked.program.get(name) => {
                get_category(declared.kind())
            }
            (_, _, Colon) => Category::Property,
            (_, _, OpenParen) => Category::Function,
            (Colon | Arrow | OpenBracket | Comma | Bar | Assign | OpenParen, ..)
                if super::completion::TYPES.contains(&name) =>
            {
                Category::Type
            }
            _ => Category::Variable,
        }
    }
}
