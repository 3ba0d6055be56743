//! Errors in the `uses` list of an agent.

use super::error::RuntimeError;
use crate::agent::program::{Declared, Program};
use crate::agent::signatures::{find_builtin_tool, find_namespace};
use crate::agent::tree::{Agent, DeclarationKind, Use};
use crate::source::Span;

/// Returns the errors that prevent the agent `agent_name` from starting, each with the span of
/// its `uses` entry.
pub fn check_agent_tools(
    program: &Program,
    agent_name: &str,
    agent: &Agent,
) -> Vec<(RuntimeError, Span)> {
    let mut errors = Vec::new();
    for entry in &agent.uses {
        let Use::Tool(name) = entry else { continue };
        let is_function = matches!(
            program.get(&name.text).map(Declared::kind),
            Some(DeclarationKind::Tool(_))
        );
        let is_builtin = find_builtin_tool(&name.text).is_some();
        let (agent_name, tool) = (agent_name.to_owned(), name.text.clone());
        if !is_function && !is_builtin {
            errors.push((
                RuntimeError::UnimplementedAgentTool {
                    agent: agent_name,
                    tool,
                },
                name.span,
            ));
        } else if is_function && is_builtin && uses_standard_tool(agent, &tool) {
            errors.push((
                RuntimeError::DuplicateAgentTool {
                    agent: agent_name,
                    tool,
                },
                name.span,
            ));
        }
    }
    errors
}

/// Returns whether a `std` namespace that `agent` uses has a tool named `tool_name`.
fn uses_standard_tool(agent: &Agent, tool_name: &str) -> bool {
    let namespaces = agent.uses.iter().filter_map(|entry| match entry {
        Use::Standard(namespace) => find_namespace(&namespace.text),
        Use::Tool(_) | Use::File(_) | Use::Mcp(_) => None,
    });
    namespaces
        .flatten()
        .any(|function| function.tool_name == tool_name)
}
