//! The Nexa language server. It converts between the protocol and the queries of `nexa_core::editor`.

mod diagnostics;
mod navigation;
mod presentation;
mod protocol;
mod uri;
mod workspace;

use std::path::PathBuf;

use lsp_server::{Connection, ErrorCode as RpcCode, Message, Notification, Request, Response};
use lsp_types::notification::{self, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{InitializeParams, PublishDiagnosticsParams};
use nexa_core::agent::Sources;
use nexa_core::error::{ErrorCode, Failure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use uri::ClientUris;
use workspace::Workspace;

/// The file access that the server needs.
pub struct Host<'a> {
    /// Files that are not open.
    pub disk: &'a dyn Sources,
    /// The environment file to use in place of each source's `nexa.json`.
    pub environment: Option<PathBuf>,
    /// Lists the source files in a directory, to find those that include an edited file.
    pub find_sources: fn(&std::path::Path) -> Vec<PathBuf>,
    /// Returns the measured strength of a lockfile entry of the source at a path.
    pub describe_strength:
        fn(&std::path::Path, &nexa_core::open::lock::LockedGoal) -> Option<String>,
}

/// Serves one editor on stdin and stdout. Returns whether the editor requested shutdown.
pub fn serve_editor(host: Host) -> Result<bool, Failure> {
    let (connection, threads) = Connection::stdio();
    let outcome = run_message_loop(&connection, host);
    drop(connection);
    // After a failure the reader may still be waiting for input, and could not be joined.
    let is_clean_shutdown = outcome?;
    threads.join().map_err(create_protocol_error)?;
    Ok(is_clean_shutdown)
}

fn run_message_loop(connection: &Connection, host: Host) -> Result<bool, Failure> {
    let (id, mut parameters) = connection
        .initialize_start()
        .map_err(create_protocol_error)?;
    let mut client_uris = ClientUris::default();
    client_uris.escape_uris(&mut parameters);
    let client: InitializeParams =
        serde_json::from_value(parameters).map_err(create_protocol_error)?;
    let server_info = json!({"name": "nexa", "version": env!("CARGO_PKG_VERSION")});
    let initialize_result =
        json!({"capabilities": protocol::get_capabilities(), "serverInfo": server_info});
    connection
        .initialize_finish(id, initialize_result)
        .map_err(create_protocol_error)?;
    let send = |message: Message| {
        connection
            .sender
            .send(message)
            .map_err(create_protocol_error)
    };
    if let Some(request) = protocol::create_watch_request(&client) {
        send(request.into())?;
    }

    let mut server = Server {
        workspace: Workspace::new(host, &client),
        supports_snippets: protocol::supports_snippets(&client),
    };
    for message in &connection.receiver {
        match message {
            Message::Request(request)
                if connection
                    .handle_shutdown(&request)
                    .map_err(create_protocol_error)? =>
            {
                return Ok(true);
            }
            Message::Request(mut request) => {
                client_uris.escape_uris(&mut request.params);
                let mut response = server.handle_request(request);
                if let Ok(result) = &mut response.response_result {
                    client_uris.restore_uris(result);
                }
                send(response.into())?;
            }
            Message::Notification(notification)
                if notification.method == notification::Exit::METHOD =>
            {
                break;
            }
            Message::Notification(mut notification) => {
                client_uris.escape_uris(&mut notification.params);
                server.handle_notification(notification);
            }
            Message::Response(_) => {}
        }
        // Diagnostics are computed only once no further edit is queued.
        if connection.receiver.is_empty() {
            for diagnostics in server.collect_changed_diagnostics() {
                let method = notification::PublishDiagnostics::METHOD.to_owned();
                let mut notification = Notification::new(method, diagnostics);
                client_uris.restore_uris(&mut notification.params);
                send(notification.into())?;
            }
        }
    }
    Ok(false)
}

fn create_protocol_error(cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        ErrorCode::LspFailed,
        format!("the conversation with the editor broke down: {cause}"),
    )
    .with_hint("`nexa lsp` is for an editor to start")
}

struct Server<'a> {
    workspace: Workspace<'a>,
    supports_snippets: bool,
}

type RequestResult = Result<Value, (RpcCode, String)>;

impl Server<'_> {
    fn handle_request(&self, Request { id, method, params }: Request) -> Response {
        let result = match method.as_str() {
            request::Completion::METHOD => {
                run_query(params, |params| self.list_completions(params))
            }
            request::HoverRequest::METHOD => run_query(params, |params| self.get_hover(params)),
            request::GotoDefinition::METHOD => {
                run_query(params, |params| self.find_definition(params))
            }
            request::References::METHOD => run_query(params, |params| self.find_references(params)),
            request::DocumentHighlightRequest::METHOD => {
                run_query(params, |params| self.find_occurrences(params))
            }
            request::PrepareRenameRequest::METHOD => {
                run_fallible_query(params, |params| self.prepare_rename(params))
            }
            request::Rename::METHOD => {
                run_fallible_query(params, |params| self.rename_symbol(params))
            }
            request::DocumentSymbolRequest::METHOD => {
                run_query(params, |params| self.list_symbols(params))
            }
            request::SemanticTokensFullRequest::METHOD => {
                run_query(params, |params: lsp_types::SemanticTokensParams| {
                    self.list_semantic_tokens(&params.text_document, None)
                })
            }
            request::SemanticTokensRangeRequest::METHOD => {
                run_query(params, |params: lsp_types::SemanticTokensRangeParams| {
                    self.list_semantic_tokens(&params.text_document, Some(params.range))
                })
            }
            request::CodeActionRequest::METHOD => {
                run_query(params, |params| self.list_code_actions(params))
            }
            request::Formatting::METHOD => run_query(params, |params| self.format_document(params)),
            _ => Err((
                RpcCode::MethodNotFound,
                format!("`{method}` is not supported"),
            )),
        };
        match result {
            Ok(result) => Response {
                id,
                response_result: Ok(result),
            },
            Err((code, message)) => Response::new_err(id, code as i32, message),
        }
    }

    fn handle_notification(&mut self, Notification { method, params }: Notification) {
        use serde_json::from_value;
        let workspace = &mut self.workspace;
        let outcome = match method.as_str() {
            notification::DidOpenTextDocument::METHOD => {
                from_value(params).map(|params| workspace.open_document(params))
            }
            notification::DidChangeTextDocument::METHOD => {
                from_value(params).map(|params| workspace.change_document(params))
            }
            notification::DidCloseTextDocument::METHOD => {
                from_value(params).map(|params| workspace.close_document(params))
            }
            notification::DidSaveTextDocument::METHOD
            | notification::DidChangeWatchedFiles::METHOD => {
                workspace.reload_files();
                Ok(())
            }
            _ => Ok(()),
        };
        // A notification cannot be answered, and editors keep the server's stderr in their log.
        if let Err(error) = outcome {
            eprintln!("ignored a malformed {method}: {error}");
        }
    }

    /// Returns the diagnostics of each document that changed since they were last published.
    fn collect_changed_diagnostics(&mut self) -> Vec<PublishDiagnosticsParams> {
        let changed = self.workspace.take_changed_uris();
        let publications =
            changed
                .into_iter()
                .map(|uri| match self.workspace.find_document(&uri) {
                    Some(open) => PublishDiagnosticsParams::new(
                        uri,
                        self.list_diagnostics(open),
                        Some(open.version),
                    ),
                    None => PublishDiagnosticsParams::new(uri, Vec::new(), None),
                });
        publications.collect()
    }
}

fn run_query<P: DeserializeOwned, R: Serialize>(
    params: Value,
    handler: impl FnOnce(P) -> Option<R>,
) -> RequestResult {
    run_fallible_query(params, |params| Ok(handler(params)))
}

fn run_fallible_query<P: DeserializeOwned, R: Serialize>(
    params: Value,
    handler: impl FnOnce(P) -> Result<R, Failure>,
) -> RequestResult {
    let params = serde_json::from_value(params)
        .map_err(|error| (RpcCode::InvalidParams, error.to_string()))?;
    let result = handler(params).map_err(|failure| (RpcCode::RequestFailed, failure.message))?;
    serde_json::to_value(result).map_err(|error| (RpcCode::InternalError, error.to_string()))
}
