//! Tools from Model Context Protocol servers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_model::{Tool, create_http_client_builder, format_error_chain};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ContentBlock, Implementation,
    PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, Peer, RoleClient, RunningService, ServiceError,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::host::create_forbidden_error;
use crate::{Host, ToolError};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 100;

/// The environment variables that a server inherits, in addition to those in its `env`.
const INHERITED_VARIABLES: [&str; 8] = [
    "HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER",
];

type Connection = RunningService<RoleClient, ClientConfig>;

/// A program's open connections. Agents that name the same server share one.
#[derive(Default)]
pub(crate) struct McpServers(Mutex<HashMap<Digest, (Arc<Server>, Connection)>>);

pub(crate) struct Server {
    /// The digest of the server's `ServerConfig`.
    pub identity: Digest,
    /// The tools, with names that model providers accept.
    pub tools: Vec<Tool>,
    /// The server's name for each tool in `tools`.
    original_names: HashMap<String, String>,
    peer: Peer<RoleClient>,
}

pub(crate) enum ToolSource {
    Server(Arc<Server>),
    /// A file that lists tools and names no server.
    Schemas(Vec<Tool>),
}

#[derive(Deserialize)]
struct ServerFile {
    #[serde(default, rename = "mcpServers")]
    servers: BTreeMap<String, ServerConfig>,
    tools: Option<Vec<ListedTool>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ServerConfig {
    url: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// Sent with each HTTP request. `${NAME}` in a value stands for that environment variable.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct ListedTool {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(alias = "inputSchema", alias = "input_schema")]
    parameters: Option<Value>,
}

impl McpServers {
    pub(crate) async fn connect_server(
        &self,
        host: &Host,
        target: &str,
        base_directory: &Path,
    ) -> Result<ToolSource, String> {
        if !host.permissions.host_programs {
            return Err(create_forbidden_error("uses an MCP server").to_string());
        }
        let server_config = if target.starts_with("http://") || target.starts_with("https://") {
            ServerConfig {
                url: Some(target.to_owned()),
                ..ServerConfig::default()
            }
        } else {
            let text = host
                .read_text(&base_directory.join(target))
                .map_err(|error| error.to_string())?;
            let mut file: ServerFile =
                serde_json::from_str(&text).map_err(|error| format!("{target}: {error}"))?;
            match (file.servers.pop_first(), file.tools) {
                (Some((_, server_config)), _) if file.servers.is_empty() => server_config,
                (None, Some(tools)) => {
                    host.operator.print_warning(&format!(
                        "{target} lists tools and no server, which is deprecated; use `mcpServers`"
                    ));
                    return Ok(ToolSource::Schemas(
                        tools.into_iter().map(Tool::from).collect(),
                    ));
                }
                _ => {
                    return Err(format!(
                        "{target} must have exactly one entry in `mcpServers`"
                    ));
                }
            }
        };
        let identity = Digest::from_value(&server_config);
        let mut connections = self.0.lock().await;
        if let Some((server, _)) = connections.get(&identity) {
            return Ok(ToolSource::Server(server.clone()));
        }
        tracing::debug!(server = %identity, "connecting to MCP server");
        let connect = async {
            let connection = server_config.open_connection(host).await?;
            Ok((list_tools(connection.peer()).await?, connection))
        };
        let result: Result<_, String> = timeout(TIMEOUT, connect)
            .await
            .unwrap_or_else(|_| Err(format_timeout_message()));
        let (mut tools, connection) =
            result.map_err(|cause| format!("the MCP server of {target} failed: {cause}"))?;
        let server = Arc::new(Server {
            identity,
            original_names: rename_tools(&mut tools),
            tools,
            peer: connection.peer().clone(),
        });
        connections.insert(identity, (server.clone(), connection));
        Ok(ToolSource::Server(server))
    }

    pub async fn close_all(&self) {
        for (_, (_, connection)) in self.0.lock().await.drain() {
            if let Err(error) = connection.cancel().await {
                tracing::debug!(
                    is_panic = error.is_panic(),
                    "MCP connection failed to close"
                );
            }
        }
    }
}

impl ServerConfig {
    async fn open_connection(&self, host: &Host) -> Result<Connection, String> {
        let client_config = ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("nexa", env!("CARGO_PKG_VERSION")),
        );
        // A current server answers `server/discover`, and an older one needs `initialize`.
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let connection = match (&self.url, &self.command) {
            (Some(url), None) => {
                let parsed = url
                    .parse()
                    .map_err(|error| format!("its URL is invalid: {error}"))?;
                let client = create_http_client_builder(&parsed)
                    .build()
                    .map_err(|error| format_error_chain(&error))?;
                // After a 404 for an expired session, the transport starts a new one, as the
                // specification requires. It repeats only a request that the server rejected.
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(self.resolve_headers(host)?)
                    .reinit_on_expired_session(true);
                client_config
                    .serve_with_lifecycle(
                        StreamableHttpClientTransport::with_client(client, config),
                        lifecycle,
                    )
                    .await
            }
            (None, Some(program)) => {
                let inherited = host
                    .variables
                    .iter()
                    .filter(|(name, _)| INHERITED_VARIABLES.contains(&name.as_str()));
                let mut command = Command::new(program);
                command
                    .args(&self.args)
                    .current_dir(&host.working_directory)
                    .env_clear()
                    .envs(inherited)
                    .envs(&self.env);
                let transport = TokioChildProcess::new(command)
                    .map_err(|error| format!("cannot start `{program}`: {error}"))?;
                client_config
                    .serve_with_lifecycle(transport, lifecycle)
                    .await
            }
            _ => return Err("its entry needs either `url` or `command`".into()),
        };
        connection.map_err(|error| error.to_string())
    }

    fn resolve_headers(&self, host: &Host) -> Result<HashMap<HeaderName, HeaderValue>, String> {
        let resolve_header = |(name, template): (&String, &String)| {
            let (mut text, mut rest) = (String::new(), template.as_str());
            while let Some((before, after)) = rest.split_once("${")
                && let Some((variable, after)) = after.split_once('}')
            {
                let value = host.variables.get(variable).ok_or_else(|| {
                    format!("its header `{name}` needs the variable {variable}, which is not set")
                })?;
                text.extend([before, value]);
                rest = after;
            }
            match (name.parse(), HeaderValue::try_from(text + rest)) {
                (Ok(name), Ok(mut value)) => {
                    value.set_sensitive(true);
                    Ok((name, value))
                }
                _ => Err(format!(
                    "its header {name:?} has characters that HTTP does not allow"
                )),
            }
        };
        self.headers.iter().map(resolve_header).collect()
    }
}

/// Providers accept only `[A-Za-z0-9_-]{1,64}` as a tool name, while MCP also allows dots and longer
/// names. Renames the `tools` that need it, and returns the original of each name.
fn rename_tools(tools: &mut [Tool]) -> HashMap<String, String> {
    const MAX_NAME_LENGTH: usize = 64;
    let mut taken_names: HashSet<String> = tools.iter().map(|tool| tool.name.clone()).collect();
    let rename_tool = |tool: &mut Tool| {
        let is_invalid = |character: char| !character.is_ascii_alphanumeric() && character != '-';
        let mut name = tool.name.replace(is_invalid, "_");
        let collides = name != tool.name && !taken_names.insert(name.clone());
        if collides || !(1..=MAX_NAME_LENGTH).contains(&name.len()) {
            name = format!("{name:.55}_{:.8}", Digest::from_value(&tool.name));
        }
        (name.clone(), std::mem::replace(&mut tool.name, name))
    };
    tools.iter_mut().map(rename_tool).collect()
}

async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<Tool>, String> {
    if peer
        .peer_info()
        .is_some_and(|server| server.capabilities.tools.is_none())
    {
        return Err("it does not declare the `tools` capability".to_owned());
    }
    let (mut tools, mut names, mut cursors, mut cursor) =
        (Vec::new(), HashSet::new(), HashSet::new(), None);
    for _ in 0..MAX_PAGES {
        let request = PaginatedRequestParams::default().with_cursor(cursor);
        let page = peer
            .list_tools(Some(request))
            .await
            .map_err(|error| error.to_string())?;
        for model::Tool {
            name,
            description,
            input_schema,
            ..
        } in page.tools
        {
            if !names.insert(name.clone()) {
                return Err(format!("it lists the tool {name:?} twice"));
            }
            tools.push(Tool {
                name: name.into(),
                description: description.unwrap_or_default().into(),
                parameters: json!(input_schema),
            });
        }
        cursor = match page.next_cursor {
            None => return Ok(tools),
            Some(next) if !cursors.insert(next.clone()) => {
                return Err("its `tools/list` response repeats a pagination cursor".into());
            }
            next => next,
        };
    }
    Err(format!("its list of tools has more than {MAX_PAGES} pages"))
}

impl Server {
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<String, ToolError> {
        let name = self.original_names.get(name).map_or(name, String::as_str);
        tracing::debug!(server = %self.identity, tool = name, "calling MCP tool");
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let result = match timeout(TIMEOUT, self.peer.call_tool(request)).await {
            Ok(Ok(result)) => result,
            Ok(Err(ServiceError::McpError(error))) => {
                return Err(ToolError::Failed(error.message.into()));
            }
            Ok(Err(error)) => return Err(ToolError::OutcomeUnknown(error.to_string())),
            Err(_) => return Err(ToolError::OutcomeUnknown(format_timeout_message())),
        };
        let blocks = result.content.iter().map(|block| match block {
            ContentBlock::Text(block) => block.text.clone(),
            other => json!(other).to_string(),
        });
        let text = match result.structured_content {
            Some(value) if result.content.is_empty() => value.to_string(),
            Some(_) | None => blocks.collect::<Vec<_>>().join("\n"),
        };
        if result.is_error == Some(true) {
            Err(ToolError::Failed(text))
        } else {
            Ok(text)
        }
    }
}

fn format_timeout_message() -> String {
    format!("the request timed out after {} s", TIMEOUT.as_secs())
}

impl From<ListedTool> for Tool {
    fn from(
        ListedTool {
            name,
            description,
            parameters,
        }: ListedTool,
    ) -> Self {
        Self {
            name,
            description,
            parameters: parameters.unwrap_or_else(|| json!({"type": "object", "properties": {}})),
        }
    }
}
