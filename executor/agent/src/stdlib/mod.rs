//! The standard library. Flows call it as `std.NAMESPACE.function`, and models as tools.

pub(crate) mod allocation;

mod catalog;
mod console;
mod files;
mod http;
mod json;
mod math;
mod placeholder;
mod regex;
mod shell;
mod text;
mod time;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use nexa_core::error::{ErrorCode, Failure};
use nexa_model::Tool;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

pub(crate) use self::regex::compile_regex;
pub use self::shell::kill_commands;
use crate::error::create_cancelled_error;
use crate::host::create_forbidden_error;
use crate::{FileAccess, Host, Runtime, ToolError};

/// The parameters that hold a document. The others hold a path, a pattern or a setting, which is
/// parsed and quoted in error messages, so [`MAX_SETTING_BYTES`] applies to them.
#[rustfmt::skip]
const CONTENT_PARAMETERS: [&str; 11] = [
    "text", "content", "data", "old", "new", "old_text", "new_text", "replacement", "delimiter",
    "code", "reply",
];
const MAX_SETTING_BYTES: usize = 1 << 20;

type Outcome<T = String> = Result<T, ToolError>;

/// The result of a standard function.
pub(crate) struct ToolOutput {
    pub text: String,
    /// The truth value of `text` in a flow, if it reports a yes or a no, as `{"exists":false}` does.
    pub truth: Option<bool>,
}

impl ToolOutput {
    pub fn with_truth(text: String, truth: bool) -> Self {
        Self {
            text,
            truth: Some(truth),
        }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, truth: None }
    }
}

pub(crate) struct StandardTool {
    function: &'static str,
    /// The name that a model sees.
    name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    effect: Effect,
    body: Body,
}

struct Parameter {
    name: &'static str,
    kind: ParameterKind,
    default: Option<&'static str>,
}

#[derive(Clone, Copy)]
enum ParameterKind {
    Text,
    Number,
    /// A JSON value, or its text.
    Data,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Pure,
    Waits,
    /// Reads the path in its `path` or `directory` parameter.
    Reads,
    Writes,
    Runs,
    Sends,
}

enum Body {
    Sync(fn(&Call) -> Outcome<ToolOutput>),
    Async(for<'a> fn(&'a Call<'a>) -> BoxFuture<'a, Outcome<ToolOutput>>),
}

pub(crate) fn find_namespace(name: &str) -> Option<&'static [StandardTool]> {
    catalog::NAMESPACES
        .iter()
        .find(|(namespace, _)| *namespace == name)
        .map(|(_, tools)| *tools)
}

/// Returns the standard tool whose model-facing name is `name`.
pub(crate) fn find_builtin(name: &str) -> Option<&'static StandardTool> {
    let standard = catalog::NAMESPACES.iter().flat_map(|(_, tools)| *tools);
    standard
        .chain(catalog::BUILTINS)
        .find(|tool| tool.name == name)
}

impl StandardTool {
    pub fn create_schema(&self) -> Tool {
        let properties = self.parameters.iter().map(|parameter| {
            let kind = match parameter.kind {
                ParameterKind::Text => json!({"type": "string"}),
                ParameterKind::Number => json!({"type": "number"}),
                ParameterKind::Data => json!({"type": ["string", "object"]}),
            };
            (parameter.name.to_owned(), kind)
        });
        let required: Vec<_> = self
            .parameters
            .iter()
            .filter(|parameter| parameter.default.is_none())
            .map(|parameter| parameter.name)
            .collect();
        Tool {
            name: self.name.into(),
            description: self.description.into(),
            parameters: json!({"type": "object", "properties": properties.collect::<Map<_, _>>(), "required": required}),
        }
    }

    pub fn is_interruptible(&self) -> bool {
        self.effect == Effect::Waits
    }

    /// Returns the reason that a model's call needs approval, if any. Fails if the call is not
    /// permitted.
    pub fn assess_risk(
        &self,
        host: &Host,
        arguments: &Map<String, Value>,
    ) -> Result<Option<&'static str>, ToolError> {
        self.check_arguments(arguments).map_err(ToolError::Failed)?;
        let permissions = &host.permissions;
        let (allowed, action) = match self.effect {
            Effect::Pure | Effect::Waits => return Ok(None),
            Effect::Reads => {
                let path = self.get_path_argument(arguments);
                return match permissions.read {
                    FileAccess::Anywhere => Ok(host.find_read_risk(&path)),
                    FileAccess::WorkingDirectory | FileAccess::Nowhere => {
                        host.resolve_readable(&path).map(|_| None)
                    }
                };
            }
            Effect::Writes => (permissions.write, "changes a file"),
            Effect::Runs => (permissions.commands, "runs a command"),
            Effect::Sends => (permissions.requests, "sends a request"),
        };
        match (allowed, permissions.read) {
            (true, _) => Ok(Some(action)),
            (false, FileAccess::Anywhere) => Err(ToolError::Failed(format!(
                "`{}` {action}, which needs NEXA_ENABLE_DANGEROUS_TOOLS=1",
                self.name
            ))),
            (false, FileAccess::WorkingDirectory | FileAccess::Nowhere) => {
                Err(create_forbidden_error(action))
            }
        }
    }

    fn check_arguments(&self, arguments: &Map<String, Value>) -> Result<(), String> {
        let create_error = |problem: &str, name: &str| {
            Err(format!(
                "`{}` {problem} `{name}`; it takes ({})",
                self.function,
                self.format_signature()
            ))
        };
        if let Some(unknown) = arguments.keys().find(|name| {
            self.parameters
                .iter()
                .all(|parameter| parameter.name != *name)
        }) {
            return create_error("has no parameter", unknown);
        }
        for name in arguments.keys() {
            let byte_count = self.get_text_argument(arguments, name).len();
            if byte_count > MAX_SETTING_BYTES && !CONTENT_PARAMETERS.contains(&name.as_str()) {
                return Err(format!(
                    "`{}` got {byte_count} bytes for `{name}`, and the maximum is {MAX_SETTING_BYTES}",
                    self.function
                ));
            }
        }
        let is_missing = |parameter: &&Parameter| {
            parameter.default.is_none() && !arguments.contains_key(parameter.name)
        };
        self.parameters
            .iter()
            .find(is_missing)
            .map_or(Ok(()), |missing| create_error("needs", missing.name))
    }

    fn format_signature(&self) -> String {
        self.parameters
            .iter()
            .map(|parameter| parameter.name)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Returns the argument `name` or its default. A non-string value is formatted as JSON.
    fn get_text_argument<'a>(&self, arguments: &'a Map<String, Value>, name: &str) -> Cow<'a, str> {
        let default = self
            .parameters
            .iter()
            .find(|parameter| parameter.name == name)
            .and_then(|parameter| parameter.default);
        match (arguments.get(name), default) {
            (Some(Value::String(text)), _) => text.into(),
            (None, _) | (Some(Value::Null), Some(_)) => default.unwrap_or_default().into(),
            (Some(value), _) => value.to_string().into(),
        }
    }

    fn get_path_argument(&self, arguments: &Map<String, Value>) -> PathBuf {
        let takes_directory = self
            .parameters
            .iter()
            .any(|parameter| parameter.name == "directory");
        Path::new(&*self.get_text_argument(
            arguments,
            if takes_directory { "directory" } else { "path" },
        ))
        .to_owned()
    }
}

/// One call of a standard tool that [`StandardTool::assess_risk`] has permitted.
pub(crate) struct Call<'a> {
    runtime: &'a Runtime,
    host: &'a Host,
    tool: &'a StandardTool,
    arguments: &'a Map<String, Value>,
}

impl<'a> Call<'a> {
    pub fn new(
        runtime: &'a Runtime,
        tool: &'a StandardTool,
        arguments: &'a Map<String, Value>,
    ) -> Self {
        Self {
            runtime,
            host: runtime.host(),
            tool,
            arguments,
        }
    }

    /// Runs a model's call, whose result is only text.
    pub async fn run_for_model(self) -> Outcome {
        Ok(self.run_body().await?.text)
    }

    async fn run_body(self) -> Outcome<ToolOutput> {
        self.tool
            .reject_placeholders(self.runtime, self.arguments)?;
        match self.tool.body {
            Body::Sync(body) => body(&self),
            Body::Async(body) => body(&self).await,
        }
    }

    fn get_text(&self, name: &str) -> Cow<'a, str> {
        self.tool.get_text_argument(self.arguments, name)
    }

    fn get_path(&self) -> PathBuf {
        self.tool.get_path_argument(self.arguments)
    }

    fn get_number<T: std::str::FromStr>(&self, name: &str) -> Result<T, ToolError> {
        let text = self.get_text(name);
        let number = text
            .trim()
            .strip_suffix(".0")
            .unwrap_or(text.trim())
            .parse();
        number.map_err(|_| {
            create_tool_error(format_args!("{text:?} is not a usable number for `{name}`"))
        })
    }

    fn get_duration(&self, name: &str) -> Result<Duration, ToolError> {
        Duration::try_from_secs_f64(self.get_number(name)?)
            .map_err(|_| create_tool_error(format_args!("`{name}` must be a number of seconds")))
    }
}

fn create_tool_error(cause: impl ToString) -> ToolError {
    ToolError::Failed(cause.to_string())
}

impl Runtime {
    /// Runs a program's call of `std.NAMESPACE.function`. Unless it is `approved`, a risky call
    /// fails with [`ErrorCode::ApprovalNeeded`] and the reason.
    pub(crate) async fn call_standard(
        &self,
        namespace_name: &str,
        function: &str,
        positional: Vec<Value>,
        named: Vec<(String, Value)>,
        approved: bool,
        cancel: &CancellationToken,
    ) -> Result<ToolOutput, Failure> {
        let function = if (namespace_name, function) == ("shell", "run") {
            "exec"
        } else {
            function
        };
        let tool = find_namespace(namespace_name)
            .and_then(|tools| tools.iter().find(|tool| tool.function == function));
        let tool = tool.ok_or_else(|| {
            Failure::new(
                ErrorCode::UnknownFunction,
                format!("there is no std.{namespace_name}.{function}"),
            )
        })?;
        self.call_directly(tool, positional, named, approved, cancel)
            .await
    }

    /// Like [`Self::call_standard`], by the name that a model would use.
    pub(crate) async fn call_builtin(
        &self,
        name: &str,
        positional: Vec<Value>,
        named: Vec<(String, Value)>,
        approved: bool,
        cancel: &CancellationToken,
    ) -> Result<ToolOutput, Failure> {
        let tool = find_builtin(name).ok_or_else(|| {
            Failure::new(
                ErrorCode::UnknownFunction,
                format!("the tool `{name}` has no implementation"),
            )
        })?;
        self.call_directly(tool, positional, named, approved, cancel)
            .await
    }

    async fn call_directly(
        &self,
        tool: &StandardTool,
        positional: Vec<Value>,
        named: Vec<(String, Value)>,
        approved: bool,
        cancel: &CancellationToken,
    ) -> Result<ToolOutput, Failure> {
        let bad_arguments = |message| Failure::new(ErrorCode::BadArguments, message);
        let argument_count = positional.len() + named.len();
        let names = tool
            .parameters
            .iter()
            .map(|parameter| parameter.name.to_owned());
        let arguments: Map<_, _> = names.zip(positional).chain(named).collect();
        if arguments.len() < argument_count {
            return Err(bad_arguments(format!(
                "`{}` got too many arguments; it takes ({})",
                tool.function,
                tool.format_signature()
            )));
        }
        tool.check_arguments(&arguments).map_err(bad_arguments)?;
        if !approved && let Ok(Some(reason)) = tool.assess_risk(self.host(), &arguments) {
            return Err(Failure::new(ErrorCode::ApprovalNeeded, reason));
        }
        let call = async {
            tool.assess_risk(self.host(), &arguments)?;
            Call::new(self, tool, &arguments).run_body().await
        };
        match cancel.run_until_cancelled(call).await {
            Some(Ok(output)) => Ok(output),
            Some(Err(ToolError::Failed(message))) => {
                Err(Failure::new(ErrorCode::FlowFailed, message))
            }
            Some(Err(ToolError::Fatal(failure))) => Err(failure),
            Some(Err(ToolError::OutcomeUnknown(cause))) => Err(Failure::new(
                ErrorCode::ToolOutcomeUnknown,
                format!("the outcome of `{}` is unknown: {cause}", tool.name),
            )),
            None if matches!(tool.effect, Effect::Runs | Effect::Sends) => Err(Failure::new(
                ErrorCode::ToolOutcomeUnknown,
                format!("`{}` was cancelled while it ran", tool.name),
            )),
            None => Err(create_cancelled_error()),
        }
    }
}
