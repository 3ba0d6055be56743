//! Model replies, and their validation.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::reasoning::split_reasoning;
use crate::request::estimate_tokens;
use crate::{Message, ModelError, ProviderItems, Request, Role, Secret, ToolCall, Usage};

/// The finish reasons that indicate a transient provider error.
pub(crate) const FAILURE_REASONS: [&str; 3] = [
    "error",
    "insufficient_system_resource",
    "schema_enforcement_failed",
];

/// A complete reply. An incomplete one is a [`ModelError`].
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    /// Reasoning text, separated from the answer.
    pub reasoning: String,
    pub tool_calls: Vec<ToolCall>,
    pub usage: Usage,
    pub items: Option<ProviderItems>,
    /// Warnings to show to the user.
    pub warnings: Vec<String>,
}

impl Reply {
    /// Returns the JSON in the reply as text, so that numbers stay exact.
    pub fn extract_json_text(&self) -> Result<&str, ModelError> {
        extract_json(&self.text).map_err(ModelError::NotJson)
    }

    pub fn parse_json<T: DeserializeOwned>(&self) -> Result<T, ModelError> {
        serde_json::from_str(self.extract_json_text()?).map_err(ModelError::SchemaMismatch)
    }

    /// Converts the reply to an assistant message for the next request.
    pub fn into_message(self) -> Message {
        Message {
            tool_calls: self.tool_calls,
            provider_items: self.items,
            ..Message::assistant(self.text)
        }
    }
}

/// Returns `text` if it is JSON, or else the JSON after its reasoning block or in its code fence.
pub fn extract_json(text: &str) -> Result<&str, serde_json::Error> {
    fn validate_json(text: &str) -> Result<&str, serde_json::Error> {
        serde_json::from_str::<IgnoredAny>(text).map(|_| text.trim())
    }
    validate_json(text).or_else(|_| {
        let answer = strip_reasoning(text);
        validate_json(answer)
            .or_else(|error| find_fenced_block(answer).map_or(Err(error), validate_json))
    })
}

/// Removes a reasoning block. Only `</think>` is required, because some chat templates put the
/// opening tag in the prompt.
fn strip_reasoning(text: &str) -> &str {
    let text = text.trim_start();
    match text.split_once("</think>") {
        Some((_, answer)) if !text.starts_with("```") => answer,
        None if text.starts_with("<think>") => "",
        Some(_) | None => text,
    }
}

fn find_fenced_block(text: &str) -> Option<&str> {
    let (_, after_opening_fence) = text.split_once("```")?;
    let (content, _) = after_opening_fence.rsplit_once("```")?;
    Some(
        content
            .strip_prefix("json")
            .or(content.strip_prefix("JSON"))
            .unwrap_or(content),
    )
}

/// The decoded response to one request, complete or not. Recordings store this type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Completion {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub model: String,
    #[serde(default)]
    pub text: String,
    /// The reasoning is recorded only if it may contain the answer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "FinishReason::is_complete")]
    pub finish: FinishReason,
    #[serde(default)]
    pub usage: Usage,
    #[serde(skip)]
    pub items: Option<ProviderItems>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FinishReason {
    #[default]
    Complete,
    CutOff,
    Refused(String),
    /// A finish reason that is not known to indicate success.
    Stopped(String),
}

impl FinishReason {
    fn is_complete(&self) -> bool {
        *self == Self::Complete
    }
}

impl Completion {
    pub fn into_reply(self, request: &Request) -> Result<Reply, ModelError> {
        let usage = self.estimate_usage(request);
        let (inline_reasoning, answer) = split_reasoning(&self.text);
        let reasoning = self.reasoning + inline_reasoning;
        let is_empty = answer.trim().is_empty() && self.tool_calls.is_empty();
        match self.finish {
            FinishReason::Complete => {}
            // The caller validates a structured reply, which reveals a truncated one.
            FinishReason::Stopped(reason)
                if request.schema.is_some()
                    && !is_empty
                    && !FAILURE_REASONS.contains(&reason.as_str()) => {}
            FinishReason::CutOff => {
                return Err(ModelError::CutOff {
                    usage,
                    during_reasoning: is_empty,
                });
            }
            FinishReason::Refused(reason) => return Err(ModelError::Refused { reason, usage }),
            FinishReason::Stopped(reason) => return Err(ModelError::Stopped { reason, usage }),
        }
        let mut warnings: Vec<String> = detect_truncated_prompt(request, usage)
            .into_iter()
            .collect();
        let mut text = answer.to_owned();
        if is_empty {
            let follows_tool_result = request
                .messages
                .last()
                .is_some_and(|message| message.role == Role::Tool);
            if request.schema.is_some() && inline_reasoning.is_empty() && !reasoning.is_empty() {
                // LM Studio can put a structured answer in `reasoning_content`.
                text.clone_from(&reasoning);
            } else if follows_tool_result && reasoning.is_empty() {
                warnings
                    .push("the model ended its turn without text after a tool result".to_owned());
            } else {
                return Err(ModelError::EmptyReply {
                    usage,
                    has_reasoning: !reasoning.is_empty(),
                });
            }
        }
        Ok(Reply {
            text,
            reasoning,
            tool_calls: self.tool_calls,
            usage,
            items: self.items,
            warnings,
        })
    }

    pub fn redact_key(&mut self, key: &Secret) {
        key.redact_text(&mut self.text);
        key.redact_text(&mut self.reasoning);
        for call in &mut self.tool_calls {
            key.redact_text(&mut call.function.arguments);
        }
        let items = self
            .items
            .iter_mut()
            .flat_map(|provider_items| &mut provider_items.items);
        items.for_each(|item| key.redact_json(item));
    }

    /// Returns the reported usage, or an estimate if the server reported none or zero, so that the
    /// request still counts against the budget.
    fn estimate_usage(&self, request: &Request) -> Usage {
        if self.usage.total_tokens() > 0 {
            return self.usage;
        }
        let estimated_output_tokens = estimate_tokens(self.text.len() + self.reasoning.len());
        Usage {
            input_tokens: request.estimate_input_tokens(),
            output_tokens: request.max_output_tokens.unwrap_or(estimated_output_tokens),
            estimated: true,
        }
    }
}

/// Returns a warning if `usage` is too low for the prompt's size. Ollama silently truncates a
/// prompt to its context window.
fn detect_truncated_prompt(request: &Request, usage: Usage) -> Option<String> {
    const SHORT_PROMPT_BYTES: u64 = 4096;
    const MAX_BYTES_PER_TOKEN: u64 = 8;
    let byte_count = request.count_text_bytes() as u64;
    (byte_count > SHORT_PROMPT_BYTES && byte_count / MAX_BYTES_PER_TOKEN > usage.input_tokens).then(|| {
        format!(
            "the endpoint counted only {} tokens in a prompt of {byte_count} bytes, so it may have truncated the prompt; raise its context length",
            usage.input_tokens
        )
    })
}

#[cfg(test)]
mod tests {
    use super::extract_json;

    #[test]
    fn json_after_reasoning_or_in_one_fence_is_extracted() {
        for (text, expected) in [
            (" {\"a\": 1}\n", Some("{\"a\": 1}")),
            ("```json\n[1]\n```", Some("[1]")),
            ("Here it is:\r\n```\r\n[1]\r\n```\r\nDone.", Some("[1]")),
            ("<think>maybe [2]</think>\n[1]", Some("[1]")),
            ("maybe ```[2]```</think>```json\n[1]\n```", Some("[1]")),
            ("[\"</think>```\"]", Some("[\"</think>```\"]")),
            ("```json\n[\"</think>```\"]\n```", Some("[\"</think>```\"]")),
            ("<think>```json\n[2]\n```", None),
            ("<think>```json\n[2]\n```</think>I give up.", None),
            ("```json\n[1]\n```\nor\n```json\n[2]\n```", None),
            ("", None),
        ] {
            assert_eq!(extract_json(text).ok(), expected, "{text}");
        }
    }
}
