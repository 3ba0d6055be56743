//! An agent's tools: `@tool` functions, standard functions, MCP tools and the artifact reader.

mod arguments;
pub(crate) mod artifacts;

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use nexa_model::{Tool, ToolCall};
use serde_json::{Map, Value, json};

pub(crate) use self::arguments::canonicalize_arguments;
use crate::output::validate_schema;
use crate::stdlib::{self, Call, StandardTool};
use crate::{FunctionTool, Host, Program, RunLimits, Runtime, ToolError, ToolReply, ToolUse, mcp};

#[derive(Default)]
pub(crate) struct ToolSet(IndexMap<String, (Tool, ToolImplementation)>);

enum ToolImplementation {
    Function(FunctionTool),
    Standard(&'static StandardTool),
    Mcp(Arc<mcp::Server>),
    Artifacts,
}

impl ToolSet {
    pub async fn from_uses(runtime: &Runtime, uses: &[ToolUse]) -> Result<Self, String> {
        let mut set = Self::default();
        for tool_use in uses {
            match tool_use {
                ToolUse::Function(function) => {
                    let FunctionTool {
                        name,
                        description,
                        parameters,
                        ..
                    } = function.clone();
                    set.add_tool(
                        Tool {
                            name,
                            description,
                            parameters,
                        },
                        ToolImplementation::Function(function.clone()),
                    )?;
                }
                ToolUse::Named { name, declared } => set.add_builtin(name, declared.clone())?,
                ToolUse::Namespace(namespace) => {
                    let tools = stdlib::find_namespace(namespace)
                        .ok_or_else(|| format!("there is no std.{namespace}"))?;
                    tools.iter().try_for_each(|tool| {
                        set.add_tool(tool.create_schema(), ToolImplementation::Standard(tool))
                    })?;
                }
                ToolUse::Markdown(path) => {
                    set.add_builtins(read_markdown_tools(runtime.host(), path)?)?
                }
                ToolUse::Mcp { target, directory } => match runtime
                    .servers()
                    .connect_server(runtime.host(), target, directory)
                    .await?
                {
                    mcp::ToolSource::Schemas(tools) => set.add_builtins(tools)?,
                    mcp::ToolSource::Server(server) => {
                        server.tools.iter().try_for_each(|tool| {
                            set.add_tool(tool.clone(), ToolImplementation::Mcp(server.clone()))
                        })?;
                    }
                },
            }
        }
        for (tool, _) in set.0.values_mut() {
            runtime.redact_secrets(&mut tool.description);
        }
        if !set.is_empty() {
            set.add_tool(artifacts::create_schema(), ToolImplementation::Artifacts)?;
        }
        Ok(set)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn list_schemas(&self) -> Vec<Tool> {
        self.0.values().map(|(tool, _)| tool.clone()).collect()
    }

    /// Returns the tool definitions that a stored approval depends on.
    pub fn compute_identity(&self) -> Value {
        let identities = self
            .0
            .values()
            .map(|(tool, implementation)| match implementation {
                ToolImplementation::Function(function) => json!(function),
                ToolImplementation::Mcp(server) => json!([tool, server.identity]),
                ToolImplementation::Standard(_) | ToolImplementation::Artifacts => json!(tool),
            });
        identities.collect()
    }

    /// Checks that `call` names one of these tools and that its arguments satisfy the tool's
    /// schema.
    pub fn validate_call(&self, call: &ToolCall) -> Result<CheckedCall<'_>, String> {
        let name = &call.function.name;
        let (tool, implementation) = self.0.get(name).ok_or_else(|| {
            let names: Vec<_> = self.0.keys().collect();
            format!("There is no tool {name:?}; the tools are {names:?}")
        })?;
        let format_error = |error: &dyn std::fmt::Display| {
            format!("The arguments for `{name}` are invalid: {error}")
        };
        let arguments_json = canonicalize_arguments(&call.function.arguments)
            .map_err(|error| format_error(&error))?;
        let arguments: Map<_, _> =
            serde_json::from_str(&arguments_json).map_err(|error| format_error(&error))?;
        validate_schema(&tool.parameters, &arguments.clone().into())
            .map_err(|error| format_error(&error))?;
        Ok(CheckedCall {
            name: &tool.name,
            implementation,
            arguments,
            arguments_json,
        })
    }

    fn add_builtins(&mut self, tools: Vec<Tool>) -> Result<(), String> {
        tools.into_iter().try_for_each(|tool| {
            self.add_builtin(&tool.name, Some((tool.description, tool.parameters)))
        })
    }

    fn add_builtin(&mut self, name: &str, declared: Option<(String, Value)>) -> Result<(), String> {
        let builtin = stdlib::find_builtin(name).ok_or_else(|| {
            format!("its tool `{name}` has no implementation; write it as `@tool(…) fn {name}`")
        })?;
        let tool = match declared {
            Some((description, parameters)) => Tool {
                name: name.to_owned(),
                description,
                parameters,
            },
            None => builtin.create_schema(),
        };
        self.add_tool(tool, ToolImplementation::Standard(builtin))
    }

    fn add_tool(
        &mut self,
        mut tool: Tool,
        implementation: ToolImplementation,
    ) -> Result<(), String> {
        if let Value::Object(schema) = &mut tool.parameters {
            schema.entry("additionalProperties").or_insert(false.into());
        }
        let can_insert = match (self.0.get(&tool.name), &implementation) {
            (Some((_, ToolImplementation::Mcp(earlier))), ToolImplementation::Mcp(server)) => {
                Arc::ptr_eq(earlier, server)
            }
            (Some((_, ToolImplementation::Function(_))), ToolImplementation::Function(_))
            | (Some((_, ToolImplementation::Standard(_))), ToolImplementation::Standard(_))
            | (None, _) => true,
            (Some(_), _) => false,
        };
        if !can_insert {
            return Err(format!(
                "two of its tools are named `{}`; rename one or remove it from `uses`",
                tool.name
            ));
        }
        self.0.insert(tool.name.clone(), (tool, implementation));
        Ok(())
    }
}

/// A call with valid arguments, which may still need approval.
pub(crate) struct CheckedCall<'a> {
    name: &'a str,
    implementation: &'a ToolImplementation,
    arguments: Map<String, Value>,
    pub arguments_json: String,
}

impl CheckedCall<'_> {
    /// Returns the reason that the call needs approval, if any. Fails if the call is not permitted.
    pub fn assess_risk(&self, host: &Host) -> Result<Option<&'static str>, ToolError> {
        Ok(match self.implementation {
            ToolImplementation::Function(function) if function.requires_approval => {
                Some("is declared to need approval")
            }
            ToolImplementation::Function(function) => {
                function.high_risk.then_some("is declared to be high-risk")
            }
            ToolImplementation::Standard(tool) => tool.assess_risk(host, &self.arguments)?,
            ToolImplementation::Mcp(_) => Some("goes to an MCP server"),
            ToolImplementation::Artifacts => None,
        })
    }

    /// Fails if this call, which has an effect, would pass on a redaction placeholder.
    pub fn reject_placeholders(&self, runtime: &Runtime) -> Result<(), ToolError> {
        match self.implementation {
            ToolImplementation::Standard(tool) => {
                tool.reject_placeholders(runtime, &self.arguments)
            }
            ToolImplementation::Function(_) | ToolImplementation::Mcp(_) => runtime
                .redactor()
                .reject_placeholder(self.name, &self.arguments_json),
            ToolImplementation::Artifacts => Ok(()),
        }
    }

    pub fn is_sandboxed(&self) -> bool {
        matches!(self.implementation, ToolImplementation::Function(function) if function.sandbox)
    }

    /// Returns whether the tool only waits, so that it can be interrupted safely.
    pub fn is_interruptible(&self) -> bool {
        matches!(self.implementation, ToolImplementation::Standard(tool) if tool.is_interruptible())
    }

    pub async fn run_tool(
        &self,
        runtime: &Runtime,
        program: &dyn Program,
        limits: &RunLimits,
        approved: bool,
    ) -> Result<ToolReply, ToolError> {
        let text = match self.implementation {
            ToolImplementation::Function(_) => {
                return program
                    .call_tool(self.name, &self.arguments_json, approved)
                    .await;
            }
            ToolImplementation::Standard(tool) => {
                Call::new(runtime, tool, &self.arguments)
                    .run_for_model()
                    .await
            }
            ToolImplementation::Mcp(server) => {
                server.call_tool(self.name, self.arguments.clone()).await
            }
            ToolImplementation::Artifacts => {
                artifacts::read_artifact(runtime, limits, &self.arguments)
            }
        };
        text.map(ToolReply::Text)
    }
}

/// Parses each `## Tool: name` heading in `path`, with its description and fenced JSON schema.
fn read_markdown_tools(host: &Host, path: &Path) -> Result<Vec<Tool>, String> {
    let text = match host.read_text(path) {
        Ok(text) => format!("\n{text}"),
        Err(error) => {
            host.operator
                .print_warning(&format!("no tools were read from {error}"));
            return Ok(Vec::new());
        }
    };
    let sections = text.split("\n## Tool:").skip(1).filter_map(|section| {
        let (name, rest) = section.split_once('\n').unwrap_or((section, ""));
        let parts = rest.split_once("```json").and_then(|(description, rest)| {
            Some((name.trim(), description.trim(), rest.split_once("```")?.0))
        });
        if parts.is_none() {
            let (path, name) = (path.display(), name.trim());
            host.operator.print_warning(&format!(
                "{path}: `{name}` has no fenced JSON schema, so it is not offered"
            ));
        }
        parts
    });
    sections
        .map(|(name, description, schema)| {
            let parameters = serde_json::from_str(schema).map_err(|error| {
                format!(
                    "{}: the schema of `{name}` is not JSON: {error}",
                    path.display()
                )
            })?;
            Ok(Tool {
                name: name.to_owned(),
                description: description.to_owned(),
                parameters,
            })
        })
        .collect()
}
