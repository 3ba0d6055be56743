//! Validates settings, so that an invalid limit or safeguard is never treated as absent.

use crate::agent::diagnostics::DiagnosticKind;
use crate::agent::tree::{DeclarationKind, Name, Setting, Settings, StatementKind};
use crate::agent::walk::Node;
use crate::diagnostic::{Diagnostic, find_closest_match};
use crate::error::ErrorCode;

type Rule = fn(&Setting) -> Option<DiagnosticKind>;

#[rustfmt::skip]
const PROPERTIES: &[&str] = &[
    "prompt", "role", "model", "provider_api", "timeout", "retry", "max_tool_calls",
    "tool_call_strategy", "max_tokens", "max_history_turns", "stream", "cache", "output_format",
    "output_schema", "memory", "experience",
];
#[rustfmt::skip]
const CONTEXT: &[&str] = &[
    "source", "sink", "inherit", "input_schema", "output_schema", "max_history_turns",
];
const OPTIONS: &[&str] = &[
    "max_steps",
    "exit_when",
    "timeout",
    "max_tokens",
    "strategy",
];
/// A tool's options, each with a substring that identifies a misspelling of it.
const SAFEGUARDS: [(&str, &str); 3] = [
    ("requires_approval", "approv"),
    ("sandbox", "sandbox"),
    ("risk_level", "risk"),
];

pub(super) fn check_declaration(kind: &DeclarationKind, report: &mut impl FnMut(Diagnostic)) {
    match kind {
        DeclarationKind::Agent(agent) => {
            check_settings(&agent.properties, PROPERTIES, find_property_error, report);
            check_settings(
                &agent.collect_overrides(),
                PROPERTIES,
                find_property_error,
                report,
            );
            if let Some(context) = &agent.context {
                check_settings(context, CONTEXT, check_context_setting, report);
            }
        }
        DeclarationKind::Tool(tool) => {
            check_settings(&tool.options, &[], check_tool_option, report);
            let names = tool.options.0.iter().map(|option| &option.name);
            names.filter_map(check_safeguard_spelling).for_each(report);
        }
        _ => {}
    }
}

pub(super) fn check_node(node: Node<'_>, report: &mut impl FnMut(Diagnostic)) {
    if let Node::Statement(statement) = node
        && let StatementKind::Autoloop(options, _)
        | StatementKind::WithContext(options, _)
        | StatementKind::ContextPolicy(options) = &statement.kind
    {
        check_settings(options, OPTIONS, check_statement_option, report);
    }
}

fn check_settings(
    settings: &Settings,
    known: &[&str],
    rule: Rule,
    report: &mut impl FnMut(Diagnostic),
) {
    for setting in &settings.0 {
        let Name { text, span } = &setting.name;
        if let Some(problem) = rule(setting) {
            report(problem.with_span(setting.span));
        } else if !known.contains(&text.as_str())
            && let Some(suggestion) = find_closest_match(text, known.iter().copied())
        {
            let message = format!("`{text}` is no setting, so it has no effect");
            report(
                Diagnostic::warning(ErrorCode::UnknownSetting, *span, message)
                    .with_suggestion(Some(suggestion)),
            );
        }
    }
}

/// Returns an error for a misspelled safeguard, because the tool would run without it.
fn check_safeguard_spelling(Name { text, span }: &Name) -> Option<Diagnostic> {
    let lowercase_name = text.to_ascii_lowercase();
    let by_part = SAFEGUARDS
        .iter()
        .find(|(_, part)| lowercase_name.contains(part));
    let suggestion = by_part
        .map(|(name, _)| *name)
        .or_else(|| find_closest_match(text, SAFEGUARDS.map(|(name, _)| name)))
        .filter(|suggestion| suggestion != text)?;
    let problem = DiagnosticKind::MisspelledOption(text.clone());
    Some(problem.with_span(*span).with_suggestion(Some(suggestion)))
}

/// Returns the error in the agent property `setting`. Unknown properties are ignored.
pub fn find_property_error(setting: &Setting) -> Option<DiagnosticKind> {
    match setting.name.text.as_str() {
        "timeout" | "max_tokens" | "max_history_turns" => require_positive(setting),
        "retry" | "max_tool_calls" => require_non_negative(setting),
        "stream" | "cache" => require_boolean(setting),
        "provider_api" => require_one_of(setting, "`chat`, `responses` or `anthropic`"),
        // Other words have always meant `local`, but this one would lose a conversation.
        "memory" if find_closest_match(setting.value.as_text()?, ["persistent"]).is_some() => {
            require_one_of(setting, "`local` or `persistent`")
        }
        "tool_call_strategy" => require_one_of(setting, "`auto`, `required` or `none`"),
        _ => None,
    }
}

fn check_context_setting(setting: &Setting) -> Option<DiagnosticKind> {
    match setting.name.text.as_str() {
        _ if setting
            .value
            .as_text()
            .is_some_and(|text| text.starts_with("shared:")) =>
        {
            None
        }
        "source" => require_one_of(setting, "`upstream`, `fresh` or \"shared:NAME\""),
        "sink" => require_one_of(setting, "`downstream`, `discard` or \"shared:NAME\""),
        _ => None,
    }
}

fn check_tool_option(setting: &Setting) -> Option<DiagnosticKind> {
    match setting.name.text.as_str() {
        "requires_approval" | "sandbox" => require_boolean(setting),
        "risk_level" => {
            let known = ["low", "medium", "high", "critical"];
            require_valid(
                setting,
                is_among(setting, &known),
                "`low`, `medium`, `high` or `critical`",
            )
        }
        _ => None,
    }
}

fn check_statement_option(setting: &Setting) -> Option<DiagnosticKind> {
    match setting.name.text.as_str() {
        "max_steps" | "timeout" => require_non_negative(setting),
        "max_tokens" => require_positive(setting),
        _ => None,
    }
}

fn require_positive(setting: &Setting) -> Option<DiagnosticKind> {
    let valid = setting.value.as_number().is_some_and(|number| number > 0.0);
    require_valid(setting, valid, "a number above 0")
}

fn require_non_negative(setting: &Setting) -> Option<DiagnosticKind> {
    let valid = setting
        .value
        .as_number()
        .is_some_and(|number| number >= 0.0);
    require_valid(setting, valid, "a number, 0 or more")
}

fn require_boolean(setting: &Setting) -> Option<DiagnosticKind> {
    require_valid(
        setting,
        is_among(setting, &["true", "false"]),
        "`true` or `false`",
    )
}

/// `choices` is the message's text, with each choice between backticks.
fn require_one_of(setting: &Setting, choices: &'static str) -> Option<DiagnosticKind> {
    let mut words = choices.split('`').skip(1).step_by(2);
    require_valid(
        setting,
        words.any(|word| setting.value.as_text() == Some(word)),
        choices,
    )
}

fn is_among(setting: &Setting, words: &[&str]) -> bool {
    let text = setting.value.as_text().unwrap_or_default();
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn require_valid(setting: &Setting, valid: bool, expected: &'static str) -> Option<DiagnosticKind> {
    let name = || setting.name.text.clone();
    (!valid).then(|| DiagnosticKind::InvalidSetting {
        name: name(),
        expected,
    })
}
