//! `std.http` and `web_search`.

use std::time::Duration;

use nexa_model::{create_http_client_builder, format_error_chain};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, StatusCode, Url, redirect};
use serde_json::{Map, Value};

use super::allocation::{JsonString, Reservation, format_bounded};
use super::{Call, Outcome, create_tool_error};
use crate::ToolError;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 16 << 20;
const EXCERPT_CHARACTERS: usize = 2000;
const MAX_REDIRECTS: usize = 10;

pub(super) async fn send_get(call: &Call<'_>) -> Outcome {
    fetch_url(
        call,
        parse_url(&call.get_text("url"))?,
        call.get_duration("timeout")?,
    )
    .await
}

pub(super) async fn send_post(call: &Call<'_>) -> Outcome {
    send_with_body(call, Method::POST, Some(&call.get_text("content_type"))).await
}

pub(super) async fn send_put(call: &Call<'_>) -> Outcome {
    send_with_body(call, Method::PUT, Some("application/json")).await
}

pub(super) async fn send_delete(call: &Call<'_>) -> Outcome {
    send_with_body(call, Method::DELETE, None).await
}

/// Sends the query to the service in `WEB_SEARCH_URL`. There is no default service.
pub(super) async fn search_web(call: &Call<'_>) -> Outcome {
    let Some(Value::String(service)) = call.runtime.config().get("WEB_SEARCH_URL") else {
        return Err(create_tool_error(
            "no search service is configured; set WEB_SEARCH_URL to one that takes the parameter `q`",
        ));
    };
    let mut url = parse_url(&service)?;
    url.query_pairs_mut()
        .append_pair("q", &call.get_text("query"));
    fetch_url(call, url, DEFAULT_TIMEOUT).await
}

async fn fetch_url(call: &Call<'_>, url: Url, timeout: Duration) -> Outcome {
    match send_request(call, Method::GET, url, None, timeout).await? {
        (status, body) if status.is_success() => Ok(body),
        (status, body) => Err(create_status_error(status, &body)),
    }
}

fn create_status_error(status: StatusCode, body: &str) -> ToolError {
    let excerpt = nexa_fs::truncate_end(body, EXCERPT_CHARACTERS);
    create_tool_error(format_args!("HTTP {status}: {excerpt}"))
}

async fn send_with_body(call: &Call<'_>, method: Method, content_type: Option<&str>) -> Outcome {
    let (status, body) = send_request(
        call,
        method,
        parse_url(&call.get_text("url"))?,
        content_type,
        DEFAULT_TIMEOUT,
    )
    .await?;
    Ok(format_bounded(format_args!(
        r#"{{"status":{},"body":{}}}"#,
        status.as_u16(),
        JsonString(&body)
    ))?)
}

/// Sends a request and returns the status and body. A 4xx or 5xx status is an error.
async fn send_request(
    call: &Call<'_>,
    method: Method,
    url: Url,
    content_type: Option<&str>,
    timeout: Duration,
) -> Result<(StatusCode, String), ToolError> {
    let policy = if method == Method::GET {
        redirect::Policy::custom(follow_same_origin)
    } else {
        redirect::Policy::none()
    };
    let client = create_http_client_builder(&url)
        .redirect(policy)
        .timeout(timeout)
        .build()
        .map_err(convert_request_error)?;
    let mut headers = parse_headers(&call.get_text("headers"))?;
    tracing::debug!(%method, ?timeout, "sending HTTP request");
    let mut request = client.request(method, url);
    let mut buffers = Reservation::for_buffers(call.get_text("data").len())?;
    if let Some(content_type) = content_type {
        headers
            .entry(CONTENT_TYPE)
            .or_insert(content_type.parse().map_err(create_tool_error)?);
        request = request.body(call.get_text("data").into_owned());
    }
    let mut response = request
        .headers(headers)
        .send()
        .await
        .map_err(convert_request_error)?;
    tracing::debug!(
        status = response.status().as_u16(),
        "received HTTP response"
    );
    if let Some(location) = response
        .headers()
        .get(LOCATION)
        .filter(|_| response.status().is_redirection())
    {
        return Ok((
            response.status(),
            format!(
                "redirected to {}",
                String::from_utf8_lossy(location.as_bytes())
            ),
        ));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(convert_request_error)? {
        buffers.reserve_more(chunk.len() * 2)?;
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(create_tool_error(format_args!(
                "the response, HTTP {}, is over {} MiB",
                response.status(),
                MAX_BODY_BYTES >> 20
            )));
        }
    }
    let status = response.status();
    if status.is_client_error() || status.is_server_error() {
        return Err(create_status_error(status, &String::from_utf8_lossy(&body)));
    }
    let text = decode_body(body, response.headers()).ok_or_else(|| {
        create_tool_error(format_args!(
            "the request completed with HTTP {status}, but the response body is not UTF-8 or ISO-8859-1 text"
        ))
    })?;
    Ok((status, text))
}

/// Decodes `body` as UTF-8, or else as ISO-8859-1 if `Content-Type` declares that charset.
fn decode_body(body: Vec<u8>, headers: &HeaderMap) -> Option<String> {
    let bytes = match String::from_utf8(body) {
        Ok(text) => return Some(text),
        Err(error) => error.into_bytes(),
    };
    let content_type = headers.get(CONTENT_TYPE)?.to_str().ok()?.to_lowercase();
    let charset = content_type.split_once("charset=")?.1.split(';').next()?;
    matches!(charset.trim_matches(['"', ' ']), "iso-8859-1" | "latin1")
        .then(|| bytes.into_iter().map(char::from).collect())
}

/// Follows a redirect only within one origin, or from HTTP to HTTPS on the same host, because the
/// approval and the headers apply to one server.
fn follow_same_origin(attempt: redirect::Attempt) -> redirect::Action {
    let to = attempt.url();
    let is_same_server = attempt.previous().last().is_some_and(|from| {
        from.origin() == to.origin()
            || (from.host() == to.host()
                && to.scheme() == "https"
                && from.port().or(to.port()).is_none())
    });
    if is_same_server && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

fn parse_url(text: &str) -> Result<Url, ToolError> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| create_tool_error(format_args!("{text:?} is not an http or https URL")))
}

fn parse_headers(json: &str) -> Result<HeaderMap, ToolError> {
    if json.trim().is_empty() {
        return Ok(HeaderMap::new());
    }
    let fields: Map<_, _> = serde_json::from_str(json)
        .map_err(|_| create_tool_error("`headers` must be a JSON object"))?;
    let header = |(name, value): (String, Value)| {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        let header = HeaderName::try_from(&name)
            .ok()
            .zip(HeaderValue::try_from(text).ok());
        header.ok_or_else(|| {
            create_tool_error(format_args!(
                "the header {name:?} has a character that HTTP does not allow"
            ))
        })
    };
    fields.into_iter().map(header).collect()
}

/// Converts `error`. After a connection is open, the server may have processed the request, so the
/// outcome is unknown.
fn convert_request_error(error: reqwest::Error) -> ToolError {
    let never_sent = error.is_builder() || error.is_connect();
    let cause = format_error_chain(&error.without_url());
    if never_sent {
        ToolError::Failed(cause)
    } else {
        ToolError::OutcomeUnknown(cause)
    }
}
