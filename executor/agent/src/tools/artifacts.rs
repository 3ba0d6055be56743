//! Stores oversized tool results in files, which a model reads in chunks.

use std::fs;

use nexa_core::digest::Digest;
use nexa_fs::{WriteOptions, write_atomic};
use nexa_model::Tool;
use serde_json::{Map, Value, json};

use crate::cache::exclude_from_git;
use crate::{RunLimits, Runtime, ToolError};

const READ_TOOL: &str = "__nexa_read_artifact";
const DEFAULT_CHUNK_CHARS: usize = 4000;
const MAX_CHUNK_CHARS: usize = 8000;
const MAX_PREVIEW_CHARS: usize = 512;

pub(super) fn create_schema() -> Tool {
    Tool {
        name: READ_TOOL.into(),
        description: "Reads part of a large tool result. Offset and limit count characters.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "artifact_id": {"type": "string", "pattern": "^[0-9a-f]{64}$"},
                "offset": {"type": "integer", "minimum": 0},
                "limit": {"type": "integer", "minimum": 1},
            },
            "required": ["artifact_id"],
        }),
    }
}

/// Returns `content` if it fits `max_tool_output_chars`. Otherwise stores it and returns a
/// reference.
pub(crate) fn offload_large_result(
    runtime: &Runtime,
    limits: &RunLimits,
    content: String,
) -> String {
    let characters = content.chars().count();
    if characters <= limits.max_tool_output_chars {
        return content;
    }
    let id = Digest::from_bytes(&content);
    let preview: String = content
        .chars()
        .take(MAX_PREVIEW_CHARS.min(limits.max_tool_output_chars / 4))
        .collect();
    tracing::debug!(characters, "saving tool result as an artifact");
    let save_artifact = || {
        let directory = runtime.get_state_directory(&limits.artifact_directory)?;
        // An existing `artifact_directory` may hold the user's own files.
        if !directory.exists() {
            exclude_from_git(&directory)?;
        }
        write_atomic(
            &directory.join(id.to_string()),
            &content,
            WriteOptions::PRIVATE_FILE,
        )
    };
    let reference = match save_artifact() {
        Ok(()) => {
            json!({"artifact_id": id, "characters": characters, "preview": preview, "read_tool": READ_TOOL})
        }
        // The tool has run, so it must have a result.
        Err(error) => {
            json!({"characters": characters, "preview": preview, "error": format!("the rest could not be kept: {error}")})
        }
    };
    reference.to_string()
}

pub(super) fn read_artifact(
    runtime: &Runtime,
    limits: &RunLimits,
    arguments: &Map<String, Value>,
) -> Result<String, ToolError> {
    let get_number = |name: &str| {
        arguments
            .get(name)
            .and_then(Value::as_f64)
            .map(|get_number| get_number as usize)
    };
    let content = || {
        let id: Digest = arguments.get("artifact_id")?.as_str()?.parse().ok()?;
        let path = runtime
            .get_state_directory(&limits.artifact_directory)
            .ok()?
            .join(id.to_string());
        path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        fs::read_to_string(path)
            .ok()
            .filter(|content| Digest::from_bytes(content) == id)
    };
    let content = content().ok_or_else(|| ToolError::Failed("there is no such artifact".into()))?;
    let limit = get_number("limit")
        .unwrap_or(DEFAULT_CHUNK_CHARS)
        .min(MAX_CHUNK_CHARS)
        .min(limits.max_tool_output_chars);
    Ok(content
        .chars()
        .skip(get_number("offset").unwrap_or(0))
        .take(limit)
        .collect())
}
