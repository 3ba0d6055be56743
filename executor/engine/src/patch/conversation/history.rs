//! The messages of a conversation. They are only appended to until they exceed the model's context,
//! so that a provider can cache each request as the prefix of the next.

use nexa_core::provider::LOCAL_MAX_OUTPUT_TOKENS;
use nexa_fs::truncate_end;
use nexa_model::{Message, Role};

/// The size of a conversation in a context of 8,192 tokens, which local servers often have.
const LOCAL_CONVERSATION_BYTES: usize = 16_000;
/// About 80,000 tokens, which leaves room for a reply in a context of 128,000.
const MAX_CONVERSATION_BYTES: usize = 256_000;
const LOCAL_TOOL_OUTPUT_BYTES: usize = 6000;
const MAX_SECTION_SCALE: usize = 4;

/// The model's context size, which is estimated from the cap on its replies.
#[derive(Clone, Copy)]
pub(crate) struct ContextSize {
    /// The cap as a multiple of a local model's default.
    scale: usize,
}

impl ContextSize {
    pub fn from_output_cap(max_output_tokens: u64) -> Self {
        let scale =
            (max_output_tokens / LOCAL_MAX_OUTPUT_TOKENS).clamp(1, MAX_SECTION_SCALE as u64);
        Self {
            scale: scale as usize,
        }
    }

    /// Scales the size that a prompt section has for a local model.
    pub fn scale_bytes(self, local_bytes: usize) -> usize {
        local_bytes * self.scale
    }

    pub fn get_tool_output_bytes(self) -> usize {
        self.scale_bytes(LOCAL_TOOL_OUTPUT_BYTES)
    }

    fn get_conversation_bytes(self) -> usize {
        (self.scale_bytes(LOCAL_CONVERSATION_BYTES) * self.scale).min(MAX_CONVERSATION_BYTES)
    }
}

pub(crate) struct History {
    messages: Vec<Message>,
    has_usable_reply: bool,
}

impl History {
    pub fn new(first_message: String) -> Self {
        Self {
            messages: vec![Message::user(first_message)],
            has_usable_reply: false,
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn push_message(&mut self, message: Message) {
        self.messages.push(message);
    }

    pub fn mark_reply_usable(&mut self) {
        self.has_usable_reply = true;
    }

    pub fn is_awaiting_first_usable_reply(&self) -> bool {
        !self.has_usable_reply
    }

    /// Sends `text` as the result of the last `submit` call, or else as a user message.
    pub fn answer_submission(&mut self, text: String) {
        match self.messages.last_mut() {
            Some(message) if message.role == Role::Tool => message.content = text,
            Some(_) | None => self.push_message(Message::user(text)),
        }
    }

    /// Joins the messages after the last reply.
    pub fn format_new_messages(&self) -> String {
        let mut turns = self
            .messages
            .rsplit(|message| message.role == Role::Assistant);
        let texts = turns
            .next()
            .unwrap_or_default()
            .iter()
            .map(|message| message.content.as_str());
        texts.collect::<Vec<_>>().join("\n\n")
    }

    /// If the messages exceed `size`, removes the oldest turns after the first message until half of
    /// the remaining room is free. The last turn stays. `format_diff` returns the draft's changes.
    pub fn compact_to_fit(&mut self, size: ContextSize, format_diff: impl FnOnce() -> String) {
        let Some((first, turns)) = self.messages.split_first() else {
            return;
        };
        let available_bytes = size
            .get_conversation_bytes()
            .saturating_sub(first.content.len());
        let mut remaining_bytes: usize = turns.iter().map(count_bytes).sum();
        if remaining_bytes <= available_bytes {
            return;
        }
        let mut removed_count = 0;
        for (index, message) in turns.iter().enumerate() {
            if message.role == Role::Assistant {
                removed_count = index;
                if remaining_bytes <= available_bytes / 2 {
                    break;
                }
            }
            remaining_bytes -= count_bytes(message);
        }
        if removed_count == 0 {
            return;
        }
        let diff = format_diff();
        let mut note = "Earlier turns were removed to save space.".to_owned();
        if !diff.is_empty() {
            note += &format!(
                " The edits so far:\n{}",
                truncate_end(&diff, available_bytes / 4)
            );
        }
        let summary = [Message::assistant("(earlier turns)"), Message::user(note)];
        self.messages.splice(1..=removed_count, summary);
    }
}

fn count_bytes(message: &Message) -> usize {
    let arguments = message
        .tool_calls
        .iter()
        .map(|call| call.function.arguments.len());
    message.content.len() + arguments.sum::<usize>()
}
