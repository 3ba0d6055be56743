//! The state that all agents of one running program share.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use nexa_core::error::Failure;
use nexa_core::provider::Protocol;
use nexa_model::{Client, Request, Usage};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::config::TIERS;
use crate::config::redaction::Redactor;
use crate::mcp::McpServers;
use crate::{AgentError, Config, FileAccess, Host};

/// A shared handle. Creating one opens no file or connection.
#[derive(Clone)]
pub struct Runtime(Arc<RuntimeInner>);

struct RuntimeInner {
    host: Host,
    config: Config,
    redactor: Redactor,
    is_memory_persistent: AtomicBool,
    models: Models,
    servers: McpServers,
    /// The run id and call id of each approval that has been used.
    consumed_approvals: Mutex<HashSet<(String, String)>>,
    temporary_directory: OnceLock<std::io::Result<TempDir>>,
}

enum Models {
    /// Caches the configured model for each name and protocol.
    Configured(Mutex<HashMap<(String, Option<Protocol>), Model>>),
    Fixed {
        model: Result<Model, Failure>,
        remaining_budget: Mutex<ProgramBudget>,
    },
}

/// The model budget of a program. Each concurrent request can exceed `tokens` by one reply.
#[derive(Clone, Copy, Debug)]
pub struct ProgramBudget {
    pub model_calls: u32,
    pub tokens: u64,
    pub tokens_per_reply: u64,
}

#[derive(Clone)]
pub(crate) struct Model {
    pub client: Client,
    pub id: String,
}

impl Runtime {
    pub fn new(host: Host, config: Config) -> Self {
        Self::with_models(host, config, Models::Configured(Mutex::default()))
    }

    /// Creates a runtime for an untrusted program. It has no configuration, and every model name
    /// resolves to `model`: a client and model id, or the reason that none is available.
    pub fn with_fixed_model(
        host: Host,
        model: Result<(Client, String), Failure>,
        budget: ProgramBudget,
    ) -> Self {
        let models = Models::Fixed {
            model: model.map(|(client, id)| Model { client, id }),
            remaining_budget: budget.into(),
        };
        Self::with_models(host, Config::default(), models)
    }

    fn with_models(host: Host, config: Config, models: Models) -> Self {
        let redactor = Redactor::new(&config);
        Self(Arc::new(RuntimeInner {
            host,
            config,
            redactor,
            is_memory_persistent: true.into(),
            models,
            servers: McpServers::default(),
            consumed_approvals: Mutex::default(),
            temporary_directory: OnceLock::new(),
        }))
    }

    pub fn host(&self) -> &Host {
        &self.0.host
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Closes the MCP connections, and waits for the server processes that this program started.
    pub async fn close_servers(&self) {
        self.0.servers.close_all().await;
    }

    pub(crate) fn servers(&self) -> &McpServers {
        &self.0.servers
    }

    /// Marks the approval of `call_id` as used. Returns false if it was already used.
    pub(crate) fn consume_approval(&self, run_id: &str, call_id: &str) -> bool {
        self.0
            .consumed_approvals
            .lock()
            .insert((run_id.to_owned(), call_id.to_owned()))
    }

    /// Returns the configured model if `name` is a tier, and otherwise `name`.
    pub(crate) fn resolve_model_name(&self, name: &str) -> String {
        if TIERS.contains(&name) {
            self.config().get_tier_model(name)
        } else {
            name.to_owned()
        }
    }

    /// Returns the model for `name`, which may be a tier.
    pub(crate) fn resolve_model(
        &self,
        name: &str,
        protocol: Option<Protocol>,
    ) -> Result<Model, AgentError> {
        let mut cached_models = match &self.0.models {
            Models::Fixed { model, .. } => {
                return model
                    .clone()
                    .map_err(|cause| AgentError::NoModel(cause.into()));
            }
            Models::Configured(cached_models) => cached_models.lock(),
        };
        let name = self.resolve_model_name(name);
        if let Some(model) = cached_models.get(&(name.clone(), protocol)) {
            return Ok(model.clone());
        }
        let (endpoint, id) = self.config().resolve_endpoint(&name, protocol)?;
        let model = Model {
            client: Client::new(endpoint),
            id: id.to_owned(),
        };
        cached_models.insert((name, protocol), model.clone());
        Ok(model)
    }

    /// Charges one call to the program budget, and limits the output cap of `request` to the
    /// remaining tokens. The error names the exhausted budget.
    pub(crate) fn reserve_request(&self, request: &mut Request) -> Result<(), &'static str> {
        let Models::Fixed {
            remaining_budget, ..
        } = &self.0.models
        else {
            return Ok(());
        };
        let mut remaining_budget = remaining_budget.lock();
        let max_output_tokens = remaining_budget
            .tokens
            .saturating_sub(request.estimate_input_tokens())
            .min(remaining_budget.tokens_per_reply);
        if max_output_tokens == 0 {
            return Err("Token");
        }
        remaining_budget.model_calls = remaining_budget
            .model_calls
            .checked_sub(1)
            .ok_or("Model-call")?;
        request.max_output_tokens = Some(
            request
                .max_output_tokens
                .unwrap_or(max_output_tokens)
                .min(max_output_tokens),
        );
        Ok(())
    }

    pub(crate) fn record_usage(&self, usage: Usage) {
        if let Models::Fixed {
            remaining_budget, ..
        } = &self.0.models
        {
            let mut remaining_budget = remaining_budget.lock();
            remaining_budget.tokens = remaining_budget.tokens.saturating_sub(usage.total_tokens());
        }
    }

    /// Replaces configured secrets in `text` before it is sent to a model or stored.
    pub fn redact_secrets(&self, text: &mut String) {
        self.0.redactor.redact_text(text);
    }

    pub(crate) fn redactor(&self) -> &Redactor {
        &self.0.redactor
    }

    /// Makes the agents that are created from now on neither read nor write their memory files.
    pub fn disable_persistent_memory(&self) {
        self.0.is_memory_persistent.store(false, Ordering::Relaxed);
    }

    pub(crate) fn is_memory_persistent(&self) -> bool {
        self.0.is_memory_persistent.load(Ordering::Relaxed)
    }

    /// Returns the state directory `relative`, under the working directory for a trusted program.
    /// An untrusted program gets a temporary directory that is removed with the runtime.
    pub(crate) fn get_state_directory(&self, relative: &Path) -> std::io::Result<PathBuf> {
        if self.host().permissions.read == FileAccess::Anywhere {
            return Ok(self.host().working_directory.join(relative));
        }
        match self.0.temporary_directory.get_or_init(tempfile::tempdir) {
            Ok(temporary_directory) => Ok(temporary_directory.path().to_owned()),
            Err(error) => Err(error.kind().into()),
        }
    }
}
