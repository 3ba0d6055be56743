//! Separates the reasoning that some models write at the start of their text from the answer.

const TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
];

/// Returns the reasoning and the answer in `text`. An unclosed block is all reasoning.
pub(crate) fn split_reasoning(text: &str) -> (&str, &str) {
    let trimmed = text.trim_start();
    for (open_tag, close_tag) in TAGS {
        if let Some(block) = trimmed.strip_prefix(open_tag) {
            let (reasoning, answer) = block.split_once(close_tag).unwrap_or((block, ""));
            return (reasoning, answer.trim_start());
        }
    }
    // Some chat templates put the opening tag in the prompt.
    match text.split_once("\n</think>\n") {
        Some((reasoning, answer))
            if !reasoning.contains("<think>") && !reasoning.contains("```") =>
        {
            (reasoning, answer.trim_start())
        }
        Some(_) | None => ("", text),
    }
}

/// Removes a leading reasoning block from streamed text.
#[derive(Default)]
pub(crate) struct ReasoningFilter {
    /// The text received before the answer starts.
    buffer: String,
    /// The offset in `buffer` before which the closing tag does not start.
    search_offset: usize,
    has_answer_started: bool,
}

impl ReasoningFilter {
    /// Returns the part of `chunk`, and of the buffered text, that belongs to the answer.
    pub fn filter_chunk(&mut self, chunk: &str) -> String {
        if self.has_answer_started {
            return chunk.to_owned();
        }
        self.buffer += chunk;
        let trimmed = self.buffer.trim_start();
        let answer = match TAGS
            .iter()
            .find(|(open_tag, _)| trimmed.starts_with(open_tag))
        {
            None if TAGS
                .iter()
                .any(|(open_tag, _)| open_tag.starts_with(trimmed)) =>
            {
                ""
            }
            None => &self.buffer,
            Some((_, close_tag)) => {
                let unsearched = self.buffer.get(self.search_offset..).unwrap_or_default();
                let answer = unsearched
                    .split_once(close_tag)
                    .map(|(_, answer)| answer.trim_start());
                if answer.is_none() {
                    self.search_offset = self
                        .buffer
                        .floor_char_boundary(self.buffer.len().saturating_sub(close_tag.len()));
                }
                answer.unwrap_or_default()
            }
        };
        self.has_answer_started = !answer.is_empty();
        answer.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streamed_answer_equals_the_split_answer_for_every_chunk_size() {
        for (text, expected) in [
            ("<think>Count é.</think>\nSeven.", "Seven."),
            ("\n<thought>a</thought><b>c", "<b>c"),
            ("<think>unfinished", ""),
            ("<this> is text", "<this> is text"),
            (
                "Use <think> and </think> tags.",
                "Use <think> and </think> tags.",
            ),
        ] {
            assert_eq!(split_reasoning(text).1, expected);
            let characters: Vec<char> = text.chars().collect();
            for size in 1..=characters.len() {
                let mut filter = ReasoningFilter::default();
                let chunks = characters.chunks(size).map(String::from_iter);
                assert_eq!(
                    chunks
                        .map(|chunk| filter.filter_chunk(&chunk))
                        .collect::<String>(),
                    expected,
                    "{text} by {size}"
                );
            }
        }
        assert_eq!(split_reasoning("Count.\n</think>\n\nSeven.").1, "Seven.");
    }
}
