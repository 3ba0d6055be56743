//! The JSON-RPC envelope.

use std::io;

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::source::BOM;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// The maximum length of a request line, including its terminator.
const MAX_LINE_CHARACTERS: usize = 2_097_152;
const MAX_LINE_BYTES: usize = 4 * MAX_LINE_CHARACTERS;

pub enum RpcError {
    Json(String),
    Envelope(&'static str),
    Params(String),
    Method(String),
    Domain(Failure),
}

impl<E: Into<Failure>> From<E> for RpcError {
    fn from(error: E) -> Self {
        Self::Domain(error.into())
    }
}

pub struct Request {
    /// The id is `None` for a notification, which gets no response.
    pub id: Option<Json>,
    pub method: String,
    pub params: Json,
}

/// Reads one line, or returns `None` at the end of `input`. An oversized line is consumed and
/// reported as an error, without being buffered in full.
pub async fn read_line(
    input: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<Option<Result<String, RpcError>>> {
    let length_error = RpcError::Envelope("the line exceeds the limit of 2,097,152 characters");
    let (mut bytes, mut chunk_count) = (Vec::new(), 0);
    loop {
        let mut chunk = (&mut *input).take(MAX_LINE_BYTES as u64 + 1);
        chunk.read_until(b'\n', &mut bytes).await?;
        chunk_count += 1;
        if bytes.len() <= MAX_LINE_BYTES || bytes.ends_with(b"\n") {
            break;
        }
        bytes.clear();
    }
    Ok(match String::from_utf8(bytes) {
        _ if chunk_count > 1 => Some(Err(length_error)),
        Ok(line) if line.is_empty() => None,
        Ok(line) if line.chars().count() > MAX_LINE_CHARACTERS => Some(Err(length_error)),
        Ok(line) => Some(Ok(line)),
        Err(_) => Some(Err(RpcError::Json("the line is not UTF-8".into()))),
    })
}

impl Request {
    /// Parses a request. Returns `None` if `line` is blank.
    pub fn parse_line(line: &str) -> Result<Option<Self>, RpcError> {
        let line = line.trim_start_matches(BOM).trim();
        if line.is_empty() {
            return Ok(None);
        }
        let reject = |message| Err(RpcError::Envelope(message));
        let Json::Object(mut members) =
            Json::parse(line).map_err(|error| RpcError::Json(error.to_string()))?
        else {
            return reject("a request must be one JSON object; batches are not supported");
        };
        if members.remove("jsonrpc") != Some("2.0".into()) {
            return reject(r#"`jsonrpc` must be "2.0""#);
        }
        let Some(Json::String(method)) = members.remove("method") else {
            return reject("`method` must be a string");
        };
        let id = members.remove("id");
        if !matches!(id, None | Some(Json::Null | Json::Int(_) | Json::String(_))) {
            return reject("`id` must be a string, an integer or null");
        }
        let params = members.remove("params");
        let params @ Json::Object(_) = params.unwrap_or(Json::Object(Default::default())) else {
            return reject("`params` must be an object");
        };
        if !members.is_empty() {
            return reject(
                "a request may have only the members `jsonrpc`, `id`, `method` and `params`",
            );
        }
        Ok(Some(Self { id, method, params }))
    }
}

pub fn create_response(id: Json, outcome: Result<Json, RpcError>) -> Json {
    let outcome = outcome.map_or_else(
        |error| ("error", serialize_error(error)),
        |result| ("result", result),
    );
    Json::object([("jsonrpc", "2.0".into()), ("id", id), outcome])
}

/// Creates the response to a line whose request id could not be parsed.
pub fn create_error_response(error: RpcError) -> Json {
    create_response(Json::Null, Err(error))
}

fn serialize_error(error: RpcError) -> Json {
    let (rpc_code, code, message) = match error {
        RpcError::Json(message) => (-32700, "", message),
        RpcError::Envelope(message) => (-32600, "", message.to_owned()),
        RpcError::Params(message) => (-32602, "", message),
        RpcError::Method(name) => (
            -32601,
            "method_not_found",
            format!("unknown method `{name}`; `initialize` lists the methods"),
        ),
        RpcError::Domain(failure) => (-32000, failure.code.as_str(), failure.message),
    };
    Json::object([
        ("code", rpc_code.into()),
        ("message", message.into()),
        ("data", Json::object([("code", code.into())])),
    ])
}
