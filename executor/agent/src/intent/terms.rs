//! Checks an output against built-in terms, and uses the judge for all other terms.

use regex::Regex;
use tokio_util::sync::CancellationToken;

use super::glossary::Glossary;
use super::tokenizer::parse_argument;
use super::{CheckStatus, StepResult, convert_model_error};
use crate::{Agent, Interpreter, OutputFormat};

const CONTAINS_PREFIXES: [&str; 5] = [
    "output contains",
    "the agent responds with",
    "the agent says",
    "the pipeline produces",
    "pipeline output contains",
];
const EQUALS_PREFIXES: [&str; 2] = ["output equals", "the agent output equals"];

/// Checks terms against one `output` of `agent`.
pub(super) struct OutputChecker<'a> {
    pub interpreter: &'a Interpreter,
    pub agent: &'a Agent,
    pub output: &'a str,
    pub cancel: &'a CancellationToken,
}

impl OutputChecker<'_> {
    /// Expands `text` and checks each term in order. Returns the first result that is not a pass,
    /// or else a pass.
    pub async fn check_term(&self, glossary: &Glossary, text: &str) -> StepResult {
        let terms = match glossary.expand_term(text) {
            Ok(terms) => terms,
            Err(message) => return (CheckStatus::Error, message),
        };
        let mut result = (
            CheckStatus::Error,
            "the glossary expands this term to an empty list".to_owned(),
        );
        for term in terms {
            result = match self.check_builtin_term(&term) {
                Some(result) => result,
                None => self.check_with_judge(&term).await,
            };
            if result.0 != CheckStatus::Pass {
                break;
            }
        }
        result
    }

    fn check_builtin_term(&self, term: &str) -> Option<StepResult> {
        let output = self.output;
        let parse_any_argument = |prefixes: &[&str]| {
            prefixes
                .iter()
                .find_map(|prefix| parse_argument(term, prefix))
        };
        if let Some(text) = parse_any_argument(&CONTAINS_PREFIXES) {
            return Some(create_result(
                output.contains(text),
                format!("the output does not contain {text:?}"),
            ));
        }
        if let Some(text) = parse_any_argument(&EQUALS_PREFIXES) {
            return Some(create_result(
                output.trim() == text,
                format!("the output is not {text:?}"),
            ));
        }
        if let Some(pattern) = parse_argument(term, "output matches") {
            return Some(match Regex::new(pattern) {
                Ok(regex) => create_result(
                    regex.is_match(output),
                    format!("the output does not match {pattern:?}"),
                ),
                Err(error) => (CheckStatus::Error, error.to_string()),
            });
        }
        if let Some(name) = parse_argument(term, "the response follows") {
            return Some(match self.interpreter.get_protocol_schema(name) {
                Some(schema) => self.check_format(&OutputFormat::Protocol(schema)),
                None => (
                    CheckStatus::Skip,
                    format!("protocol `{name}` is not defined"),
                ),
            });
        }
        let check_absent = |words: &[&str]| {
            let found_word = words
                .iter()
                .find(|word| output.to_lowercase().contains(*word));
            create_result(
                found_word.is_none(),
                format!("the output contains {:?}", found_word.unwrap_or(&"")),
            )
        };
        Some(match term.to_lowercase().as_str() {
            "" => (CheckStatus::Error, "the check is empty".into()),
            "no errors" => check_absent(&["error"]),
            "no warnings" => check_absent(&["warning"]),
            "clean output" => check_absent(&["error", "warning"]),
            "the response is valid" | "protocol check passes" => {
                self.check_format(&self.agent.definition().output)
            }
            _ => return None,
        })
    }

    fn check_format(&self, format: &OutputFormat) -> StepResult {
        match (format, format.parse_reply(self.output)) {
            (OutputFormat::Text, _) => (
                CheckStatus::Skip,
                "the agent has no protocol or schema".into(),
            ),
            (_, parsed) => create_result(parsed.is_ok(), parsed.err().unwrap_or_default()),
        }
    }

    async fn check_with_judge(&self, term: &str) -> StepResult {
        match self
            .interpreter
            .create_judge()
            .evaluate_condition(term, self.output, self.cancel)
            .await
        {
            Ok(matched) => create_result(
                matched,
                format!("the judge evaluated this term as false: {term}"),
            ),
            Err(error) => convert_model_error(&error, CheckStatus::Error),
        }
    }
}

fn create_result(passed: bool, failure_detail: String) -> StepResult {
    if passed {
        (CheckStatus::Pass, String::new())
    } else {
        (CheckStatus::Fail, failure_detail)
    }
}
