//! Completion for language 3.0. It uses the tokens before the cursor, because the clause that is
//! being typed does not parse yet.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::{OpenSource, keywords};
use crate::editor::{Category, Completion, Keyword, create_keyword_completion};
use crate::open::Target;
use crate::open::program::{Goal, Stage};
use crate::open::syntax::{Kind, Role, Token, is_repeatable};
use crate::open::types::Type;
use crate::source::Span;

impl OpenSource {
    pub(super) fn list_completions(&self, word: Span) -> Vec<Completion> {
        let before = self.syntax.get_tokens_in(Span {
            start: 0,
            end: word.start,
        });
        let Some(last) = before.last() else {
            return complete_keywords(&keywords::FILE);
        };
        if last.span.end > word.start {
            return Vec::new();
        }
        // The current declaration or clause, from its keyword on.
        let roles = self.syntax.roles.get(..before.len()).unwrap_or_default();
        let start = roles
            .iter()
            .rposition(|role| *role == Role::Head)
            .unwrap_or_default();
        let [head, operands @ ..] = before.get(start..).unwrap_or_default() else {
            return Vec::new();
        };
        let depth: i32 = operands
            .iter()
            .map(|token| i32::from(token.kind.is_opening()) - i32::from(token.kind.is_closing()))
            .sum();
        let in_block = roles.iter().skip(start).any(|role| *role == Role::Block);
        let (goal, previous) = (
            self.find_enclosing_goal(word),
            last.span.get_text(&self.root.text),
        );
        let existing = LazyCell::new(|| {
            let texts = operands
                .iter()
                .map(|token| token.span.get_text(&self.root.text));
            texts.collect::<HashSet<_>>()
        });
        let listed = |name: &str| existing.contains(name);
        let is_at_type = matches!(last.kind, Kind::Colon | Kind::Arrow | Kind::OpenBracket)
            || roles.last() == Some(&Role::TypeBracket)
            || (last.kind == Kind::Equals && depth == 0);

        match (head.span.get_text(&self.root.text), operands) {
            ("goal" | "type" | "program" | "property", _) if !in_block && is_at_type => {
                self.complete_types()
            }
            ("include", [_]) if goal.is_none() && !roles.contains(&Role::Block) => {
                complete_keywords(keywords::FILE.get(1..).unwrap_or_default())
            }
            ("goal" | "program" | "on", _) if !in_block => Vec::new(),
            ("type", _) if depth > 0 || operands.len() < 3 => Vec::new(),
            ("capabilities", _) if depth > 0 => {
                complete_as_kind(&keywords::CAPABILITIES, Category::Capability)
            }
            ("depends", _) if depth > 0 => self.complete_goals(&|other| {
                let reachable = goal.is_none_or(|goal| {
                    goal.name != other.name
                        && (goal.stage == Stage::Runtime || other.stage == Stage::Build)
                });
                reachable && !listed(&other.name)
            }),
            ("ensure", []) => {
                let checks = self.checks.iter();
                checks
                    .map(|(name, summary)| Completion::new(name, Category::Check, summary))
                    .collect()
            }
            ("target", []) => Target::ALL
                .map(|target| Completion::new(target.get_keyword(), Category::Keyword, ""))
                .into(),
            ("stage", []) => complete_keywords(&keywords::STAGES),
            ("implementation", []) => complete_keywords(&keywords::IMPLEMENTATIONS),
            ("review", []) => complete_keywords(&keywords::REVIEWERS),
            ("context", []) => self.complete_repositories(".snapshot"),
            ("propose", []) => self.complete_repositories(""),
            ("let", _) if previous == "resolve" => {
                self.complete_goals(&|other| other.stage == Stage::Runtime)
            }
            ("example", _) if previous == "raises" => keywords::EXCEPTIONS
                .map(|name| Completion::new(name, Category::Type, ""))
                .into(),
            ("example", _)
                if depth == 1
                    && matches!(last.kind, Kind::OpenBrace | Kind::Comma)
                    && !has_outcome(operands) =>
            {
                let unset = goal
                    .iter()
                    .flat_map(|goal| goal.list_arguments())
                    .filter(|input| !listed(&format!("\"{}\"", input.name)));
                let keys = unset.map(|input| Completion {
                    snippet: Some(format!("\"{}\": ${{1}}", input.name)),
                    ..Completion::new(&input.name, Category::Parameter, input.ty.to_string())
                });
                keys.collect()
            }
            ("example", _)
                if depth == 0
                    && last.kind == Kind::CloseBrace
                    && !in_block
                    && !has_outcome(operands) =>
            {
                complete_keywords(&keywords::OUTCOMES)
            }
            ("language", _) => complete_keywords(keywords::FILE.get(1..).unwrap_or_default()),
            (_, []) => Vec::new(),
            _ if !in_block && (depth > 0 || last.kind == Kind::Arrow || previous == "value") => {
                Vec::new()
            }
            _ => self.complete_clauses_or_members(word),
        }
    }

    fn find_goal_index(&self, word: Span) -> Option<usize> {
        let goals = &self.syntax.spans.goals;
        let index = goals
            .partition_point(|goal| goal.whole.start < word.start)
            .checked_sub(1)?;
        let whole = goals.get(index)?.whole;
        let last = self
            .syntax
            .tokens
            .partition_point(|token| token.span.end < whole.end);
        let closed = self.syntax.roles.get(last) == Some(&Role::Block)
            && whole.get_text(&self.root.text).ends_with('}');
        (word.start < whole.end || !closed).then_some(index)
    }

    fn find_enclosing_goal(&self, word: Span) -> Option<&Goal> {
        self.syntax.program.goals.get(self.find_goal_index(word)?)
    }

    fn complete_clauses_or_members(&self, word: Span) -> Vec<Completion> {
        let Some(goal) = self
            .find_goal_index(word)
            .and_then(|index| self.syntax.spans.goals.get(index))
        else {
            return complete_keywords(&keywords::MEMBERS);
        };
        let existing = self
            .syntax
            .get_tokens_in(goal.whole)
            .iter()
            .filter(|token| token.span.start != word.start);
        let available = keywords::CLAUSES.iter().filter(|(clause, ..)| {
            is_repeatable(clause)
                || !existing.clone().any(|token| {
                    token.starts_line && token.span.get_text(&self.root.text) == *clause
                })
        });
        available.map(create_keyword_completion).collect()
    }

    fn complete_types(&self) -> Vec<Completion> {
        let records = self.syntax.program.types.iter();
        let records =
            records.map(|record| Completion::new(&record.name, Category::Type, record.to_string()));
        records
            .chain(complete_as_kind(&keywords::TYPES, Category::Type))
            .collect()
    }

    fn complete_goals(&self, is_match: &dyn Fn(&Goal) -> bool) -> Vec<Completion> {
        let goals = self
            .syntax
            .program
            .goals
            .iter()
            .filter(|goal| is_match(goal));
        goals
            .map(|goal| Completion::new(&goal.name, Category::Function, goal.format_signature()))
            .collect()
    }

    fn complete_repositories(&self, suffix: &str) -> Vec<Completion> {
        let repositories = self
            .syntax
            .program
            .parameters
            .iter()
            .filter(|parameter| parameter.ty == Type::Repository);
        repositories
            .map(|repository| {
                Completion::new(
                    format!("{}{suffix}", repository.name),
                    Category::Parameter,
                    "",
                )
            })
            .collect()
    }
}

/// Returns whether the `operands` of an example include its `->`.
fn has_outcome(operands: &[Token]) -> bool {
    operands.iter().any(|token| token.kind == Kind::Arrow)
}

fn complete_keywords(table: &[Keyword]) -> Vec<Completion> {
    complete_as_kind(table, Category::Keyword)
}

fn complete_as_kind(table: &[Keyword], kind: Category) -> Vec<Completion> {
    table
        .iter()
        .map(|entry| Completion {
            kind,
            ..create_keyword_completion(entry)
        })
        .collect()
}
