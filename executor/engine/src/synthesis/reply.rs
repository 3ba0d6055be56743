//! The schemas of candidate and review replies. A provider may ignore a schema, so each reply is
//! validated here.

use nexa_core::json::Json;
use serde_json::{Value, json};

use crate::evidence::store::CheckResult;
use crate::repository::edits::{EDITS_KIND, create_edit_schema};
use nexa_fs::truncate_end;

pub const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_DETAIL_CHARS: usize = 2000;

pub enum ModelReply {
    Code {
        kind: String,
        body: String,
    },
    Question(String),
    /// The reason that the reply is neither code nor a question.
    Unusable(String),
}

pub fn create_candidate_schema(kinds: &[&str]) -> Value {
    let create_variant = |kinds: &[&str], body| {
        create_closed_schema(json!({"kind": {"type": "string", "enum": kinds}, "body": body}))
    };
    let (edits, others): (Vec<&str>, Vec<&str>) =
        kinds.iter().partition(|kind| **kind == EDITS_KIND);
    // Edits are a JSON array and not a string, because models make errors in doubly escaped text.
    let list = json!({"type": "array", "items": create_closed_schema(create_edit_schema())});
    let variants = [
        (!edits.is_empty()).then(|| create_variant(&edits, list)),
        Some(create_variant(&others, json!({"type": "string"}))),
        Some(json!({"type": "null"})),
    ];
    create_closed_schema(json!({
        "implementation": {"anyOf": variants.into_iter().flatten().collect::<Vec<_>>()},
        "clarification": {"type": "string"},
    }))
}

/// Returns the schema of a review. `detail` precedes `passed`, so that the model reasons before it
/// decides.
pub fn create_review_schema() -> Value {
    create_closed_schema(json!({"detail": {"type": "string"}, "passed": {"type": "boolean"}}))
}

pub fn create_suggestion_schema() -> Value {
    let inputs = json!({"type": "array", "items": {"type": "string"}});
    create_closed_schema(json!({"requires": {"type": "string"}, "inputs": inputs}))
}

pub fn parse_candidate_reply(reply: &Json) -> Result<ModelReply, String> {
    let question = reply
        .get("clarification")
        .and_then(Json::as_str)
        .unwrap_or_default()
        .trim();
    let field = |name| reply.get("implementation")?.get(name);
    // Models fill an unused `clarification` with "None", or with a remark on their code.
    let is_question = if field("body").is_some_and(|body| body.as_str() != Some("")) {
        question.contains(['?', '？'])
    } else {
        !["", "none", "null", "n/a"]
            .contains(&question.trim_end_matches('.').to_lowercase().as_str())
    };
    if is_question {
        return Ok(ModelReply::Question(
            truncate_end(question, MAX_DETAIL_CHARS).into_owned(),
        ));
    }
    let (Some(kind), Some(body)) = (field("kind").and_then(Json::as_str), field("body")) else {
        return Err("it has no `implementation` with a `kind` and a `body`".to_owned());
    };
    // Models often send a JSON body as a value instead of a string.
    let body = body
        .as_str()
        .map_or_else(|| body.to_canonical(), str::to_owned);
    if body.len() > MAX_BODY_BYTES {
        return Err("its `body` is over 1 MiB".to_owned());
    }
    Ok(ModelReply::Code {
        kind: kind.to_owned(),
        body,
    })
}

pub fn parse_review_reply(reply: &Json) -> Result<CheckResult, String> {
    let passed = reply.get("passed").and_then(Json::as_bool);
    let detail = reply
        .get("detail")
        .and_then(Json::as_str)
        .unwrap_or_default();
    Ok(CheckResult {
        passed: passed.ok_or("`passed` is neither true nor false")?,
        detail: truncate_end(detail, MAX_DETAIL_CHARS).into_owned(),
        ..CheckResult::default()
    })
}

/// Returns the schema of an object with exactly `properties`, as strict mode requires.
fn create_closed_schema(properties: Value) -> Value {
    let required: Vec<&String> = properties
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys())
        .collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
