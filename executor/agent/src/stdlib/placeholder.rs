//! Keeps redaction placeholders out of files, commands and HTTP requests.

use serde_json::{Map, Value};

use super::{Effect, StandardTool};
use crate::config::redaction::PLACEHOLDER;
use crate::{Runtime, ToolError};

impl StandardTool {
    /// Fails if a call with `arguments` would store or send a placeholder instead of a secret.
    pub fn reject_placeholders(
        &self,
        runtime: &Runtime,
        arguments: &Map<String, Value>,
    ) -> Result<(), ToolError> {
        if matches!(self.effect, Effect::Pure | Effect::Waits | Effect::Reads) {
            return Ok(());
        }
        for name in arguments.keys().filter(|name| *name != "old_text") {
            let text = self.get_text_argument(arguments, name);
            if text.contains(PLACEHOLDER) && !self.is_already_stored(runtime, arguments, &text) {
                runtime.redactor().reject_placeholder(self.name, &text)?;
            }
        }
        Ok(())
    }

    /// Returns whether the target file already contains each line of `text` that has a placeholder.
    /// Those placeholders are the file's own text.
    fn is_already_stored(
        &self,
        runtime: &Runtime,
        arguments: &Map<String, Value>,
        text: &str,
    ) -> bool {
        let mut lines = text.lines().filter(|line| line.contains(PLACEHOLDER));
        self.effect == Effect::Writes
            && runtime
                .host()
                .find_read_risk(&self.get_path_argument(arguments))
                .is_none()
            && runtime
                .host()
                .read_text(&self.get_path_argument(arguments))
                .is_ok_and(|content| {
                    lines.all(|line| content.lines().any(|stored_line| stored_line == line))
                })
    }
}
