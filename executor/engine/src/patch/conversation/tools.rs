//! The definitions of the model's tools, as native tools and as kinds of JSON reply.

use nexa_model::{Tool, ToolCall};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::patch::workspace::{RepositoryWorkspace, Role};
use crate::repository::edits::{EDITS_KIND, Edit, create_edit_schema};

const NATIVE_INSTRUCTIONS: &str = "Use the tools to make the change, and to add or update a test that \
    fails without it. Then call `submit`. The number of replies is limited, so call several tools \
    in one reply when you can.";
const JSON_INSTRUCTIONS: &str = r#"Reply with JSON: {"implementation": {"kind": "KIND", "body": "BODY"}, "clarification": ""}
Leave "clarification" empty. Only if the goal cannot be met without an answer from its author, put your question there.

KIND is one of:"#;

type ReplyKind = (&'static str, &'static str);

const EDITS_REPLY: ReplyKind = (
    EDITS_KIND,
    r#"your change. BODY is a JSON list: [{"path": "a.py", "find": "old text, copied exactly, that occurs once", "replace": "new text"}]. A null find writes the whole file; with a null replace too, it deletes it. Edits start from the files as shown."#,
);
const TESTS_REPLY: ReplyKind = (
    "run_tests",
    "to run tests first. BODY has a test file on each line, or is empty for all.",
);
const VALUE_REPLY: ReplyKind = ("value", "your result. BODY is JSON text.");
const PYTHON_REPLY: ReplyKind = (
    "python",
    r#"your code. BODY defines solve(inputs), and inputs["repository"]["files"] lists each file's path and content."#,
);
const INSPECTION_REPLIES: [ReplyKind; 3] = [
    (
        "read",
        "to see a file first. BODY is its path, or PATH:FIRST-LAST for some lines.",
    ),
    (
        "search",
        "to search all files first. BODY is text or a regular expression.",
    ),
    ("list", "to list a directory first. BODY is its path."),
];

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub(crate) enum ToolRequest {
    List {
        path: Option<String>,
    },
    Search {
        pattern: String,
        path: Option<String>,
    },
    Read {
        path: String,
    },
    Edit(Edit),
    RunTests {
        #[serde(default)]
        tests: Vec<String>,
    },
    Submit {},
    Ask {
        question: String,
    },
}

impl ToolRequest {
    /// Parses `call`. The error is sent to the model.
    pub fn from_call(call: &ToolCall) -> Result<Self, String> {
        let arguments = match call.function.arguments.trim() {
            "" | "null" => Ok(json!({})),
            text => serde_json::from_str(text),
        };
        let parse = |arguments: Value| {
            serde_json::from_value(json!({"name": call.function.name, "arguments": arguments}))
        };
        arguments
            .and_then(parse)
            .map_err(|error| format!("the call is invalid: {error}"))
    }

    /// Returns `None` if `kind` is not a tool.
    pub fn from_json_reply(kind: &str, body: &str) -> Option<Self> {
        let text = body.trim().to_owned();
        match kind {
            "list" => Some(Self::List { path: Some(text) }),
            "search" => Some(Self::Search {
                pattern: text,
                path: None,
            }),
            "read" => Some(Self::Read { path: text }),
            "run_tests" => Some(Self::RunTests {
                tests: text.lines().map(|line| line.trim().to_owned()).collect(),
            }),
            _ => None,
        }
    }
}

pub(crate) fn create_tools() -> Vec<Tool> {
    let create_tool = |name: &str, description: &str, properties: Value, required: &[&str]| Tool {
        name: name.to_owned(),
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let text = json!({"type": "string"});
    vec![
        create_tool(
            "list",
            "Lists the directory `path`, by default the root.",
            json!({"path": text}),
            &[],
        ),
        create_tool(
            "search",
            "Finds text or a regular expression in paths and contents, below `path` if it is given. \
             It ignores case, and can match across lines.",
            json!({"pattern": text, "path": text}),
            &["pattern"],
        ),
        create_tool(
            "read",
            "Shows a file. `path` is PATH, or PATH:FIRST-LAST for some lines.",
            json!({"path": text}),
            &["path"],
        ),
        create_tool(
            "edit",
            "Replaces `find`, which must occur once in the file, with `replace`. A null `find` writes \
             the whole file; with a null `replace` too, it deletes it. Edits accumulate.",
            create_edit_schema(),
            &["path", "find", "replace"],
        ),
        create_tool(
            "run_tests",
            "Runs the test files or test ids in `tests`, by default all, with your edits.",
            json!({"tests": {"type": "array", "items": text}}),
            &[],
        ),
        create_tool(
            "submit",
            "Verifies your edits with all tests, and proposes them.",
            json!({}),
            &[],
        ),
        create_tool(
            "ask",
            "Ends the work with a question. Use it only if the request cannot be met without an answer.",
            json!({"question": text}),
            &["question"],
        ),
    ]
}

/// A patch is also accepted as `python` or `value`, but only edits are offered, because they are
/// shorter.
fn list_replies(workspace: &RepositoryWorkspace) -> Vec<ReplyKind> {
    let result_replies: &[ReplyKind] = match workspace.role {
        Role::Patcher { .. } => &[EDITS_REPLY, TESTS_REPLY],
        Role::Reader if workspace.can_execute => &[PYTHON_REPLY],
        Role::Reader => &[VALUE_REPLY],
    };
    [result_replies, &INSPECTION_REPLIES].concat()
}

pub(crate) fn list_reply_kinds(workspace: &RepositoryWorkspace) -> Vec<&'static str> {
    list_replies(workspace)
        .into_iter()
        .map(|(kind, _)| kind)
        .collect()
}

pub(crate) fn format_instructions(
    workspace: &RepositoryWorkspace,
    has_native_tools: bool,
) -> String {
    if has_native_tools {
        return NATIVE_INSTRUCTIONS.to_owned();
    }
    let usages = list_replies(workspace)
        .into_iter()
        .map(|(kind, usage)| format!("\n- {kind}: {usage}"));
    JSON_INSTRUCTIONS.to_owned() + &String::from_iter(usages)
}
