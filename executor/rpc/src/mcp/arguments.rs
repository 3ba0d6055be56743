//! The arguments of each tool. Doc comments become descriptions in the tool's input schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
// Some model providers reject an object schema without `properties`.
#[schemars(extend("properties" = {}))]
pub struct NoArguments {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GoalArguments {
    /// The goal's name.
    pub goal: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmitArguments {
    /// The goal's name.
    pub goal: String,
    /// A complete module with its imports. If the task's `kind` is `value`, the result as JSON text.
    pub code: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallArguments {
    /// The goal's name.
    pub goal: String,
    /// A JSON object with a member for each parameter. It is text, so that numbers stay exact.
    pub input_json: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PatchArguments {
    /// The purpose of the change, which the user sees beside the diff.
    pub description: String,
    /// The edits, each of which applies to the result of the previous ones.
    pub edits: Vec<Edit>,
    /// The name of the program's handler. The default is `change_request`.
    pub event: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline, extend("required" = ["path", "replace"]))]
pub struct Edit {
    /// The file's path, relative to the repository.
    path: String,
    /// Text that occurs exactly once in the file. Without it, `replace` is the whole file.
    find: Option<String>,
    /// The new text. Null, without `find`, deletes the file.
    // The key is required, so that omitting it cannot delete a file.
    #[serde(deserialize_with = "Option::deserialize")]
    replace: Option<String>,
}
