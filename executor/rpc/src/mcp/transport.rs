//! Newline-delimited JSON-RPC on stdin and stdout.
//!
//! The SDK's transport sends no response to invalid JSON, nor to an oversized request whose `id` is
//! its last member, so a client would wait until its timeout. This one answers both with an error.

use std::io::{self, BufRead, Read, Write};

use nexa_core::source::BOM;
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tracing::{debug, warn};

/// The maximum length of a message, including its terminator.
const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// An oversized message is buffered up to this length, to find the `id` for its error response.
const MAX_BUFFERED_BYTES: u64 = 64 << 20;

pub struct StdioTransport {
    messages: UnboundedReceiver<ClientJsonRpcMessage>,
}

impl StdioTransport {
    /// Starts the thread that reads stdin.
    pub fn start_reader() -> io::Result<Self> {
        let (sender, messages) = unbounded_channel();
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = forward_messages(&sender) {
                warn!(%error, "stopped reading stdin");
            }
        })?;
        Ok(Self { messages })
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // The write is synchronous, so that dropping the future cannot leave a partial line.
        std::future::ready(write_message(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_message(message: &ServerJsonRpcMessage) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

/// Sends each valid message of stdin to `sender`, and answers each invalid one.
fn forward_messages(sender: &UnboundedSender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    while let Some(line) = read_line(&mut input)? {
        let line = line
            .strip_prefix(BOM.to_string().as_bytes())
            .unwrap_or(&line);
        if line.trim_ascii().is_empty() {
            continue;
        }
        match parse_message(line) {
            Ok(ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)) => {
                debug!("ignoring a response, because this server sends no request");
            }
            Ok(message) => sender.send(message).map_err(io::Error::other)?,
            Err(error) => {
                write_message(&ServerJsonRpcMessage::error(error, find_request_id(line)))?
            }
        }
    }
    Ok(())
}

/// Returns the first `MAX_BUFFERED_BYTES` of the next line, or `None` at the end of `input`.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    if input
        .take(MAX_BUFFERED_BYTES)
        .read_until(b'\n', &mut line)?
        == 0
    {
        return Ok(None);
    }
    if !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(Some(line))
}

fn parse_message(line: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    if line.len() > MAX_MESSAGE_BYTES {
        let message = format!("the message exceeds the limit of {MAX_MESSAGE_BYTES} bytes");
        return Err(ErrorData::invalid_request(message, None));
    }
    serde_json::from_slice(line).map_err(|error| {
        if error.is_data() {
            let message =
                r#"a request must be one object with "jsonrpc": "2.0", an "id" and a "method""#;
            ErrorData::invalid_request(message, None)
        } else {
            ErrorData::parse_error(format!("the message is not JSON: {error}"), None)
        }
    })
}

fn find_request_id(line: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Envelope {
        id: RequestId,
    }

    // serde would also read an array as a struct.
    let is_object = line.trim_ascii_start().starts_with(b"{");
    let envelope: Envelope = serde_json::from_slice(line).ok().filter(|_| is_object)?;
    Some(envelope.id)
}
