//! Finds a candidate in a reply that is not the requested JSON.
//!
//! Code and edits are verified by execution, so they are extracted liberally. A literal value is
//! not, so it is accepted only from valid JSON, and only if the reply has no other value.

use std::sync::LazyLock;

use nexa_core::json::Json;
use nexa_core::open::Target;
use nexa_model::extract_json;
use regex::{Captures, Regex};
use serde_json::value::RawValue;

use crate::synthesis::reply::{MAX_BODY_BYTES, ModelReply, parse_candidate_reply};
use crate::target::is_valid_syntax;

const MAX_EMBEDDED_OBJECTS: usize = 16;
/// The repair library recurses once for each open bracket.
const MAX_REPAIRED_BRACKETS: usize = 500;

macro_rules! define_patterns {
    ($($name:ident = $pattern:literal;)+) => {$(
        #[allow(clippy::unwrap_used, reason = "the pattern is a literal, and the tests compile it")]
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).unwrap());
    )+};
}

define_patterns! {
    REPLY_START = r#"\{\s*["']?(?:implementation|clarification)["']?\s*:"#;
    TRIPLE_QUOTED_BODY = r#"(?s)("body"\s*:\s*)"""(.*)""""#;
    ESCAPE = r#"(?s)\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?"#;
    FENCED_BLOCK = r"(?ms)^[ \t]*```[^\n`]*\n(.*?)^[ \t]*```";
    PYTHON_FUNCTION = r"(?m)^\s*def \w+\(";
    TYPESCRIPT_FUNCTION = r"(?m)^\s*(?:export\s+(?:default\s+)?)?(?:function\s+\w+|const\s+\w+.*=>)";
}

/// Returns the proposal in `text`, or why it has none. `kinds` are the implementation kinds that
/// the model was offered.
pub fn extract_reply(text: &str, kinds: &[&str]) -> Result<ModelReply, String> {
    let strict_error = match parse_reply(text) {
        Ok(proposal) => return Ok(proposal),
        Err(error) => error,
    };
    if text.len() > 2 * MAX_BODY_BYTES {
        return Err(strict_error);
    }
    let object_starts: Vec<&str> = REPLY_START
        .find_iter(text)
        .take(MAX_EMBEDDED_OBJECTS)
        .filter_map(|found| text.get(found.start()..))
        .collect();
    let embedded = object_starts
        .iter()
        .rev()
        .find_map(|rest| parse_leading_object(rest));
    let repaired = || {
        object_starts
            .iter()
            .rev()
            .find_map(|rest| repair_reply(rest))
    };
    let code = || {
        let target = kinds.iter().copied().find_map(Target::from_keyword)?;
        let body = find_code(text, target)?;
        Some(ModelReply::Code {
            kind: target.get_keyword().to_owned(),
            body: body.to_owned(),
        })
    };
    embedded
        .filter(|proposal| object_starts.len() == 1 || !is_literal_value(proposal))
        .or_else(|| repaired().filter(|proposal| !is_literal_value(proposal)))
        .or_else(code)
        .ok_or(strict_error)
}

fn parse_reply(text: &str) -> Result<ModelReply, String> {
    let json = extract_json(text).map_err(|error| format!("the reply is not JSON: {error}"))?;
    parse_candidate_reply(&Json::parse(json).map_err(|error| format!("it is not JSON: {error}"))?)
}

/// Parses the object at the start of `text`, and ignores whatever follows it.
fn parse_leading_object(text: &str) -> Option<ModelReply> {
    let object: &RawValue = serde_json::Deserializer::from_str(text)
        .into_iter()
        .next()?
        .ok()?;
    parse_reply(object.get()).ok()
}

fn repair_reply(text: &str) -> Option<ModelReply> {
    let text = text.get(..=text.rfind('}')?)?;
    if text.matches(['[', '{']).count() > MAX_REPAIRED_BRACKETS {
        return None;
    }
    let text = TRIPLE_QUOTED_BODY.replace(text, |captures: &Captures| {
        let (_, [key, code]) = captures.extract();
        format!("{key}{}", Json::from(code).to_canonical())
    });
    // The backslash of an unknown escape belongs to the code, as in the pattern `\d`.
    let text = ESCAPE.replace_all(&text, |captures: &Captures| match captures.get(1) {
        Some(escape) => format!("\\{}", escape.as_str()),
        None => r"\\".to_owned(),
    });
    let options = llm_json::RepairOptions {
        skip_json_loads: true,
        ensure_ascii: false,
        ..Default::default()
    };
    let repaired = llm_json::repair_json(&text, &options).ok()?;
    // The repaired text is compact, so any line break or tab that remains is inside a string.
    parse_reply(
        &repaired
            .replace('\n', "\\n")
            .replace('\r', "\\r")
            .replace('\t', "\\t"),
    )
    .ok()
}

/// Returns the first fenced block that defines a function, or else `text` if that is itself code.
fn find_code(text: &str, target: Target) -> Option<&str> {
    let header = match target {
        Target::Python => &PYTHON_FUNCTION,
        Target::TypeScript => &TYPESCRIPT_FUNCTION,
    };
    FENCED_BLOCK
        .captures_iter(text)
        .filter_map(|captures| Some(captures.get(1)?.as_str()))
        .find(|block| header.is_match(block))
        .or_else(|| (header.is_match(text) && is_valid_syntax(target, text)).then_some(text))
        .filter(|code| code.len() <= MAX_BODY_BYTES)
}

fn is_literal_value(proposal: &ModelReply) -> bool {
    matches!(proposal, ModelReply::Code { kind, .. } if kind == "value")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn extract_body(text: &str) -> Option<String> {
        match extract_reply(text, &["python"]) {
            Ok(ModelReply::Code { body, .. }) => Some(body),
            Ok(ModelReply::Question(_) | ModelReply::Unusable(_)) | Err(_) => None,
        }
    }

    fn create_reply(kind: &str, body_text: &str) -> String {
        format!(
            r#"{{"implementation": {{"kind": "{kind}", "body": {body_text}}}, "clarification": ""}}"#
        )
    }

    #[test]
    fn code_survives_each_malformed_envelope_unchanged() {
        let code = "import re\ndef f(text):\n    # 100% é {x}\n    return re.findall(r'\\S+\\d', text) // 2\n";
        let quoted = Json::from(code).to_canonical();
        let reply = create_reply("python", &quoted);
        for text in [
            format!("Sure, here it is.\n\n{reply}\nAny {{questions}}?"),
            format!(r#"{{"json_input": {reply}}}"#),
            format!("[{reply}]"),
            reply.replace(r#""clarification": """#, r#""clarification": "None""#),
            reply.replace(
                r#""clarification": """#,
                r#""clarification": "I used a pattern.""#,
            ),
            reply.replace(r#""clarification": """#, r#""clarification": "","#),
            reply.replace(r#""clarification": """#, r#""clarification": None"#),
            reply.replace(r"\\", r"\"),
            reply.replace(r"\n", "\n"),
            create_reply("python", &format!(r#""""{code}""""#)),
            format!("```python\n{code}```"),
            format!(
                "Install:\n```sh\npip list\n```\nCode:\n```py\n{code}```\nUse:\n```python\nf('a')\n```"
            ),
            format!("The code:\n```python\ndef old(): pass\n```\nAs JSON:\n```json\n{reply}\n```"),
            code.to_owned(),
        ] {
            assert_eq!(extract_body(&text).as_deref(), Some(code), "{text}");
        }
    }

    #[test]
    fn literal_value_is_never_repaired_or_chosen_among_several() {
        let (first, second) = (
            create_reply("value", "\"1\""),
            create_reply("value", "\"2\""),
        );
        assert_eq!(
            extract_body(&format!("The result: {first}")).as_deref(),
            Some("1")
        );
        assert_eq!(extract_body(&format!("{first} or {second}")), None);
        assert_eq!(extract_body(&create_reply("value", "[1, 2,, 3]")), None);
    }

    #[test]
    fn deeply_nested_reply_is_rejected_without_overflowing_the_stack() {
        assert_eq!(
            extract_body(&create_reply("python", &"[".repeat(1 << 20))),
            None
        );
        assert_eq!(
            extract_body(&format!(
                "{{\"implementation\": {}}}",
                "[".repeat(MAX_REPAIRED_BRACKETS - 1)
            )),
            None
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn trailing_comma_does_not_change_the_body(body in r#"[ -~\né]{1,60}"#) {
            prop_assume!(!body.contains(r#"""""#));
            let reply = create_reply("python", &Json::from(body.as_str()).to_canonical());
            let damaged = format!("{},}}", reply.strip_suffix('}').unwrap());
            prop_assert_eq!(extract_body(&damaged), Some(body));
        }
    }
}
