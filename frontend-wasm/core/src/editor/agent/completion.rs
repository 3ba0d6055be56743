//! What can be written next in an agent program.

use std::collections::BTreeSet;

use super::occurrences::collect_variables;
use super::{AgentSource, format_signature, get_category};
use crate::agent::lexer::Token;
use crate::agent::lexer::TokenKind::*;
use crate::agent::names::{BUILTINS, MERGE_STRATEGIES};
use crate::agent::signatures::STANDARD_LIBRARY;
use crate::agent::tree::DeclarationKind;
use crate::editor::{Category, Completion, Keyword, create_keyword_completion};
use crate::source::Span;

pub const TYPES: [&str; 7] = ["str", "string", "int", "float", "bool", "list", "dict"];

/// A file with only the start of a word is parsed as 2.4, but may become a 3.0 program.
const NEW_PROGRAM: Keyword = (
    "language",
    "Begins a program of goals.",
    "language \"3.0\"\nprogram ${1:Name} {\n\t${2}\n}",
);

#[rustfmt::skip]
const DECLARATIONS: [Keyword; 9] = [
    ("agent", "A model with a prompt and tools.", "agent ${1:Name} {\n\tprompt: \"${2}\"\n}"),
    ("flow", "Steps that can be run. `main` runs first.", "flow ${1:main} {\n\t${2}\n}"),
    ("tool", "A function that agents may call.", "@tool(\"${1:What it does}\")\nfn ${2:name}(${3}): ${4:string} {\n\t${5}\n}"),
    ("protocol", "The fields that an agent's reply must have.", "protocol ${1:Name} {\n\t${2:field}: \"${3:string}\"\n}"),
    ("struct", "A value with named fields.", ""),
    ("enum", "A value that is one of several variants.", ""),
    ("type", "Another name for a type.", ""),
    ("test", "Steps that `nexa test` runs.", "test \"${1}\" {\n\t${2}\n}"),
    ("include", "Adds the declarations of another file.", "include \"${1}\";"),
];

#[rustfmt::skip]
const STATEMENTS: [Keyword; 22] = [
    ("if", "Runs a block if a condition holds.", "if (${1}) {\n\t${2}\n}"),
    ("else", "Runs a block if the condition did not hold.", ""),
    ("for", "Runs a block for each item.", "for each ${1:item} in ${2:items} {\n\t${3}\n}"),
    ("while", "Repeats a block while a condition holds.", "while (${1}) {\n\t${2}\n}"),
    ("loop", "Repeats a block until a condition holds.", "loop {\n\t${1}\n} until (${2})"),
    ("match", "Chooses by a pattern, or by the intent of a text.", ""),
    ("semantic_if", "Runs a block if a model finds that a text fits a description.", "semantic_if \"${1}\" against ${2:text} {\n\t${3}\n}"),
    ("try", "Catches a failure.", "try {\n\t${1}\n} catch (error) {\n\t${2}\n}"),
    ("try_agent", "Catches an agent's failure so that it can be corrected.", ""),
    ("autoloop", "Repeats a block, within limits, until it is done.", "autoloop max_steps: ${1:10}, timeout: ${2:300} {\n\t${3}\n}"),
    ("with_context", "Limits the context of the agents in a block.", ""),
    ("verify", "Requires a value to have a type, or to fit a description.", ""),
    ("reflect", "Adds a note to the agents' context.", ""),
    ("fork", "Runs branches at once, and merges their results.", ""),
    ("spawn", "Starts an agent in the background.", ""),
    ("await", "Waits for a spawned agent's reply.", ""),
    ("pass", "Sends a message to a spawned agent.", ""),
    ("let", "Takes a value apart by a pattern.", ""),
    ("assert", "Fails unless a condition holds.", ""),
    ("return", "Ends the flow or tool with a value.", ""),
    ("break", "Leaves the loop.", ""),
    ("continue", "Goes on to the loop's next round.", ""),
];

#[rustfmt::skip]
const HEADER: [Keyword; 2] = [
    ("uses", "The tools that the agent may call.", ""),
    ("implements", "The protocol that the agent's replies follow.", ""),
];

const PROPERTIES: [&str; 7] = [
    "prompt",
    "role",
    "model",
    "stream",
    "timeout",
    "output_schema",
    "context",
];

pub fn get_keyword_documentation(word: &str) -> Option<&'static str> {
    let mut known = DECLARATIONS.iter().chain(&STATEMENTS).chain(&HEADER);
    known
        .find(|(known, ..)| *known == word)
        .map(|(_, documentation, _)| *documentation)
}

impl AgentSource {
    pub(super) fn list_completions(&self, word: Span) -> Vec<Completion> {
        let tokens = &self.parsed.tokens;
        let before = tokens
            .get(..tokens.partition_point(|token| token.span.start < word.start))
            .unwrap_or_default();
        let text = |token: &Token| token.span.get_text(&self.root.text);
        let Some((last, earlier)) = before.split_last() else {
            return [NEW_PROGRAM]
                .iter()
                .chain(&DECLARATIONS)
                .map(create_keyword_completion)
                .collect();
        };
        if last.span.end > word.start {
            let interpolating = last.kind == Str
                && self
                    .root
                    .text
                    .get(..word.range().start)
                    .is_some_and(|typed| typed.ends_with("#{"));
            return if interpolating {
                self.complete_variables(word)
            } else {
                Vec::new()
            };
        }
        // The current declaration, from its keyword on.
        let starts_declaration = |token: &Token| {
            self.parsed.keywords.binary_search(&token.span).is_ok()
                && (text(token) == "fn"
                    || DECLARATIONS
                        .iter()
                        .any(|(keyword, ..)| *keyword == text(token)))
        };
        let current = before
            .get(
                before
                    .iter()
                    .rposition(starts_declaration)
                    .unwrap_or_default()..,
            )
            .unwrap_or_default();
        let keyword = current.first().map_or("", text);
        let depth: i32 = current
            .iter()
            .map(|token| i32::from(token.kind == OpenBrace) - i32::from(token.kind == CloseBrace))
            .sum();
        let in_header = current
            .iter()
            .all(|token| !matches!(token.kind, OpenBrace | Semicolon));
        let has_code = matches!(keyword, "flow" | "fn" | "test");
        let owner = earlier.last().map_or("", text);

        match (last.kind, text(last)) {
            (Dot, _) if owner == "std" => STANDARD_LIBRARY
                .iter()
                .map(|(name, _)| Completion::new(*name, Category::Program, ""))
                .collect(),
            (Dot, _) => match self
                .checked
                .program
                .get(owner)
                .map(|declared| declared.kind())
            {
                Some(DeclarationKind::Agent(_)) => {
                    create_completions(&["run", "clone"], Category::Function)
                }
                _ => Vec::new(),
            },
            (ColonColon, _) => match self
                .checked
                .program
                .get(owner)
                .map(|declared| declared.kind())
            {
                Some(DeclarationKind::Enum(variants)) => variants
                    .iter()
                    .map(|variant| Completion::new(&variant.name.text, Category::Constant, ""))
                    .collect(),
                _ => Vec::new(),
            },
            (At, _) => create_completions(
                &["tool", "limit", "timeout", "retry", "temperature"],
                Category::Decorator,
            ),
            (Then | Merge, _) | (_, "spawn") => {
                self.complete_declarations(&|kind| get_category(kind) == Category::Agent)
            }
            (_, "merge") if has_code => create_completions(MERGE_STRATEGIES, Category::Constant),
            (_, "implements") => {
                self.complete_declarations(&|kind| matches!(kind, DeclarationKind::Protocol(_)))
            }
            (_, "uses" | ",") if keyword == "agent" && in_header => {
                let tools = self.complete_declarations(&|kind| {
                    matches!(
                        kind,
                        DeclarationKind::Tool(_) | DeclarationKind::ToolSchema(_)
                    )
                });
                [tools, create_completions(&["std"], Category::Program)].concat()
            }
            (_, ":" | "->" | "satisfies")
                if in_header
                    || text(last) == "satisfies"
                    || matches!(keyword, "protocol" | "struct") =>
            {
                [
                    self.complete_declarations(&|kind| get_category(kind) == Category::Type),
                    create_completions(&TYPES, Category::Type),
                ]
                .concat()
            }
            _ if keyword == "agent" && in_header && current.len() > 1 => {
                HEADER.iter().map(create_keyword_completion).collect()
            }
            _ if in_header && (has_code || current.len() == 1) => Vec::new(),
            _ if depth <= 0 => DECLARATIONS.iter().map(create_keyword_completion).collect(),
            _ if has_code => {
                let declared =
                    self.complete_declarations(&|kind| !matches!(kind, DeclarationKind::Test(_)));
                let statements = STATEMENTS.iter().map(create_keyword_completion).collect();
                [
                    self.complete_variables(word),
                    declared,
                    create_completions(BUILTINS, Category::Function),
                    statements,
                ]
                .concat()
            }
            _ if keyword == "agent" && depth == 1 && last.kind != Colon => {
                create_completions(&PROPERTIES, Category::Property)
            }
            _ => Vec::new(),
        }
    }

    fn complete_declarations(
        &self,
        is_match: &dyn Fn(&DeclarationKind) -> bool,
    ) -> Vec<Completion> {
        let declarations = self
            .checked
            .program
            .list_declarations()
            .filter(|declared| is_match(declared.kind()));
        declarations
            .map(|declared| {
                Completion::new(
                    declared.name(),
                    get_category(declared.kind()),
                    format_signature(declared),
                )
            })
            .collect()
    }

    fn complete_variables(&self, word: Span) -> Vec<Completion> {
        let declarations = self.parsed.module.declarations.iter();
        let code = declarations
            .take_while(|declaration| declaration.span.start < word.start)
            .last()
            .and_then(|last| last.get_code());
        let names = code
            .into_iter()
            .flat_map(|(parameters, body)| collect_variables(parameters, body));
        let names: BTreeSet<&str> = names
            .filter(|name| name.span.end < word.start)
            .map(|name| name.text.as_str())
            .collect();
        create_completions(&Vec::from_iter(names), Category::Variable)
    }
}

fn create_completions(words: &[&str], kind: Category) -> Vec<Completion> {
    words
        .iter()
        .map(|word| Completion::new(*word, kind, ""))
        .collect()
}
