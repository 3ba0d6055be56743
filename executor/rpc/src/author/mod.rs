//! The author protocol: newline-delimited JSON-RPC 2.0, for tools that draft programs.
//!
//! It edits no source file and activates no revision.

mod envelope;
mod methods;
mod wire;

use std::io;

use nexa_engine::ops::{Engine, LoadedEnvironment};
use tokio::io::{AsyncBufRead, AsyncWrite, AsyncWriteExt};
use tokio_util::sync::CancellationToken;
use tracing::info;

use methods::AuthorServer;
pub use wire::Protocol;

/// Serves requests until `input` ends or `cancel` fires, then cancels the running activities and
/// waits for them. If `environment` is `None`, `goal/resolve` fails.
pub async fn serve_requests(
    mut input: impl AsyncBufRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    engine: Engine,
    environment: Option<LoadedEnvironment>,
    cancel: &CancellationToken,
) -> io::Result<()> {
    let mut server = AuthorServer::new(engine, environment);
    let request_loop = async {
        while let Some(line) = envelope::read_line(&mut input).await? {
            let response = match line.and_then(|line| envelope::Request::parse_line(&line)) {
                Ok(None) => None,
                Ok(Some(request)) => {
                    let outcome = server
                        .dispatch_method(&request.method, &request.params)
                        .await;
                    info!(
                        method = request.method,
                        is_ok = outcome.is_ok(),
                        "handled request"
                    );
                    request.id.map(|id| envelope::create_response(id, outcome))
                }
                Err(error) => Some(envelope::create_error_response(error)),
            };
            if let Some(response) = response {
                output.write_all(format!("{response}\n").as_bytes()).await?;
                output.flush().await?;
            }
        }
        Ok(())
    };
    let result = cancel.run_until_cancelled(request_loop).await;
    server.cancel_all().await;
    result.unwrap_or(Ok(()))
}
