//! Selects the part of the history that a request includes.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;

use nexa_core::error::ErrorCode;
use nexa_core::provider::Protocol;
use nexa_model::{Message, Role};
use serde_json::json;

use super::{CORRECTION_MESSAGE_NAME, Run, StopReason};
use crate::ContextStrategy;

impl Run<'_> {
    /// Returns the complete turns that fit `max_history_turns` and the context limit.
    pub(super) fn select_context(&self) -> Result<Cow<'_, [Message]>, StopReason> {
        let create_overflow_error = |message: String| {
            Err(StopReason::from_message(
                ErrorCode::ContextOverflow,
                message,
            ))
        };
        let history = self.state.messages.as_slice();
        let limit = self.scope.context_limit;
        let system_bytes = limit.map_or(0, |_| {
            let message = json!({"role": "system", "content": self.resolved.system});
            message.to_string().len()
        });
        let max_turns = self.resolved.definition.max_history_turns;
        let selected = match limit
            .map(|limit| (limit.strategy, limit.max_bytes.saturating_sub(system_bytes)))
        {
            None | Some((ContextStrategy::Strict, _)) => {
                Cow::from(select_newest_turns(history, max_turns, None))
            }
            Some((ContextStrategy::SlidingWindow, max_bytes)) => {
                select_newest_turns(history, max_turns, Some(max_bytes)).into()
            }
            Some((ContextStrategy::ImportanceWeighted, max_bytes)) => {
                select_important_turns(select_newest_turns(history, max_turns, None), max_bytes)
                    .into()
            }
        };
        if let Some(limit) = limit {
            let size = system_bytes + measure_json_bytes(&selected);
            if size > limit.max_bytes {
                return create_overflow_error(format!(
                    "The context needs {size} bytes, and its limit is {}",
                    limit.max_bytes
                ));
            }
        }
        if selected.len() < history.len()
            && matches!(
                self.state.provider,
                Protocol::Anthropic | Protocol::Responses
            )
        {
            return create_overflow_error(
                "The context is over its limit, and only the chat protocol allows dropping turns"
                    .into(),
            );
        }
        Ok(selected)
    }
}

/// Returns the last turn and as many preceding turns as `max_turns` and `max_bytes` allow. The cost
/// does not depend on the length of the older history.
pub(crate) fn select_newest_turns(
    messages: &[Message],
    max_turns: Option<usize>,
    max_bytes: Option<usize>,
) -> &[Message] {
    let (mut earlier, mut turns, mut size) = (messages, 0, 0);
    while !earlier.is_empty() {
        let (rest, turn) = earlier.split_at(earlier.iter().rposition(starts_turn).unwrap_or(0));
        turns += 1;
        size += max_bytes.map_or(0, |_| measure_json_bytes(turn));
        let exceeds_limit = max_turns.is_some_and(|limit| turns > limit)
            || max_bytes.is_some_and(|max_bytes| size > max_bytes);
        if exceeds_limit && turns > 1 {
            break;
        }
        earlier = rest;
    }
    messages.split_at(earlier.len()).1
}

/// Returns the current turn and the most important earlier turns that fit in `max_bytes`, in order.
///
/// The first turn ranks highest, because it usually states the task. The others rank by the words
/// that they share with the current input, then by having tool results, then by recency.
fn select_important_turns(messages: &[Message], max_bytes: usize) -> Vec<Message> {
    let mut turns: Vec<_> = messages
        .chunk_by(|_, next| !starts_turn(next))
        .enumerate()
        .collect();
    let Some((_, current_turn)) = turns.pop() else {
        return Vec::new();
    };
    let input_words = collect_words(current_turn.iter().take(1));
    turns.sort_by_cached_key(|&(index, turn)| {
        let shared_word_count = collect_words(turn).intersection(&input_words).count();
        let has_tool_result = turn.iter().any(|message| message.role == Role::Tool);
        Reverse((index == 0, shared_word_count, has_tool_result, index))
    });
    let mut remaining_bytes = max_bytes.saturating_sub(measure_json_bytes(current_turn));
    turns.retain(|(_, turn)| {
        let turn_bytes = measure_json_bytes(turn);
        let fits = turn_bytes <= remaining_bytes;
        if fits {
            remaining_bytes -= turn_bytes;
        }
        fits
    });
    turns.sort_by_key(|(index, _)| *index);
    let earlier_messages = turns.into_iter().flat_map(|(_, turn)| turn);
    earlier_messages.chain(current_turn).cloned().collect()
}

/// Returns the distinct lowercase words of `messages`. Words under four bytes rarely identify a topic.
fn collect_words<'a>(messages: impl IntoIterator<Item = &'a Message>) -> HashSet<String> {
    const MAX_WORDS: usize = 100_000;
    messages
        .into_iter()
        .flat_map(|message| {
            message
                .content
                .split(|character: char| !character.is_alphanumeric())
        })
        .filter(|word| word.len() >= 4)
        .take(MAX_WORDS)
        .map(str::to_lowercase)
        .collect()
}

fn starts_turn(message: &Message) -> bool {
    message.role == Role::User && message.name.as_deref() != Some(CORRECTION_MESSAGE_NAME)
}

/// Returns the size of `messages` as JSON, including one separator for each.
fn measure_json_bytes(messages: &[Message]) -> usize {
    messages
        .iter()
        .map(|message| json!(message).to_string().len() + 1)
        .sum()
}
