//! Raises the errors that a run cannot avoid before it starts, and so before any model request.

use nexa_core::agent::tree::{DeclarationKind, Use};
use nexa_core::agent::{Declared, Preflight};

use super::error::{FlowError, FlowResult};
use super::frame::ExecutionContext;
use super::threads;

impl ExecutionContext {
    /// Fails if calling `entry_points` in order is certain to fail.
    pub fn run_preflight(&self, entry_points: &[Declared<'_>]) -> FlowResult<()> {
        let preflight = Preflight::new(self.program(), entry_points);
        if let Some((error, location)) = preflight.error {
            return Err(FlowError::from_failure(error.class(), error.into())
                .with_location(|| Some(location)));
        }
        for (declared, location) in preflight.agents {
            if !reads_files_at_startup(declared)
                && let Some(agent) = self.interpreter.find_agent(declared.name())
            {
                threads::block_until_cancelled(&self.cancel, agent.prepare_agent())?
                    .map_err(|error| FlowError::from(error).with_location(|| Some(location)))?;
            }
        }
        Ok(())
    }
}

/// Returns whether starting the agent reads a file, which the program may create after preflight.
fn reads_files_at_startup(declared: Declared<'_>) -> bool {
    matches!(declared.kind(), DeclarationKind::Agent(agent)
        if agent.properties.get("experience").is_some()
            || agent.properties.get_text("memory") == Some("persistent")
            || agent.uses.iter().any(|entry| matches!(entry, Use::File(_) | Use::Mcp(_))))
}
