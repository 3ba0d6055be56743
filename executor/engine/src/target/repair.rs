//! Undoes the damage that transport in JSON or Markdown does to the code in a reply.

use nexa_core::source::normalize_text;

/// Returns the first repair of `body` that `is_valid_syntax` accepts, or else `body` without a fence.
pub fn repair_formatting(body: &str, is_valid_syntax: fn(&str) -> bool) -> String {
    // A `\b` of a regular expression that the model did not escape for JSON arrives as a backspace.
    let body = normalize_text(body).replace('\u{8}', "\\b");
    let code = strip_fence(&body);
    if is_valid_syntax(code) {
        return code.to_owned();
    }
    let unescaped = serde_json::from_str::<String>(&format!("\"{code}\""))
        .unwrap_or_else(|_| code.replace("\\n", "\n"));
    [textwrap::dedent(code), textwrap::dedent(&unescaped)]
        .into_iter()
        .find(|repaired| is_valid_syntax(repaired))
        .unwrap_or_else(|| code.to_owned())
}

/// No useful module starts with a backtick, so a fence around the whole body is Markdown.
fn strip_fence(body: &str) -> &str {
    let find_content = || {
        let (_language, rest) = body.trim().strip_prefix("```")?.split_once('\n')?;
        rest.strip_suffix("```")
    };
    find_content().unwrap_or(body)
}
