//! Sends one HTTP request to a provider and decodes the response.

use std::error::Error;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use nexa_core::error::Coded;
use nexa_core::provider::Provider;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{ClientBuilder, Response, redirect};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::sync::OnceCell;
use tracing::debug;
use url::Url;

use crate::address::is_local;
use crate::endpoint::Remote;
use crate::reasoning::ReasoningFilter;
use crate::reply::{Completion, FinishReason};
use crate::wire::{Decoder, Dialect, OnText, parse_provider_error};
use crate::{ModelError, Reply, Request, Retry, Secret};

/// A stream uses about 300 bytes per token, so this fits the longest replies of current models.
const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_MESSAGE_CHARACTERS: usize = 600;
const MAX_RETRY_DELAY: Duration = Duration::from_millis(i32::MAX as u64);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Returns a client builder for `url`. Redirects are disabled, because they could leak credentials.
pub fn create_http_client_builder(url: &Url) -> ClientBuilder {
    // This fails only if a crypto provider is already installed.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is small and quick to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("nexa/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    match (is_local(url), url.scheme()) {
        // Loading the system's root certificates would take longer than the local request itself.
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}

/// Formats `error` with its sources, because an HTTP library's top-level message omits the cause.
pub fn format_error_chain(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

pub(crate) async fn request_completion(
    remote: &Remote,
    http_client: &OnceCell<reqwest::Client>,
    request: &Request,
    mut on_text: Option<&mut OnText<'_>>,
) -> Result<Completion, ModelError> {
    let key = remote.read_key()?;
    let build_client = || async { create_http_client_builder(&remote.url).build() };
    let http_client = http_client
        .get_or_try_init(build_client)
        .await
        .map_err(|error| convert_connection_error(remote, error))?;
    let _permit = match &remote.concurrency_limit {
        Some(semaphore) => semaphore.acquire().await.ok(),
        None => None,
    };
    let limit = request.timeout.unwrap_or(Duration::MAX);
    let attempt = tokio::time::timeout(limit, async {
        match send_request(
            remote,
            http_client,
            key.as_ref(),
            request,
            on_text.as_deref_mut(),
        )
        .await
        {
            // A rejected request is not billed, so this retry does not count as an attempt.
            Err(error) if remote.dialect.record_tool_choice_rejection(request, &error) => {
                debug!("retrying without a required tool choice");
                send_request(remote, http_client, key.as_ref(), request, on_text).await
            }
            result => result,
        }
    });
    let mut result = attempt.await.map_err(|_| ModelError::Timeout { limit })?;
    if let (Ok(completion), Some(key)) = (&mut result, &key) {
        completion.redact_key(key);
    }
    if let Ok(Completion {
        finish: FinishReason::Refused(message) | FinishReason::Stopped(message),
        ..
    })
    | Err(ModelError::Provider { message, .. } | ModelError::Unreadable { cause: message }) =
        &mut result
    {
        sanitize_message(message, key.as_ref());
    }
    result.map(|completion| Completion {
        model: request.model.clone(),
        ..completion
    })
}

async fn send_request(
    remote: &Remote,
    http_client: &reqwest::Client,
    key: Option<&Secret>,
    request: &Request,
    on_text: Option<&mut OnText<'_>>,
) -> Result<Completion, ModelError> {
    let mut http_request =
        remote
            .dialect
            .build_request(http_client, &remote.base_url, request, on_text.is_some());
    if let Some(key) = key {
        http_request = http_request.bearer_auth(key.expose_value());
    }
    let start_time = Instant::now();
    let response = http_request
        .send()
        .await
        .map_err(|error| convert_connection_error(remote, error))?;
    debug!(host = remote.get_authority(), status = response.status().as_u16(), elapsed = ?start_time.elapsed(), "received response headers");
    let content_type = response.headers().get(CONTENT_TYPE);
    let is_stream =
        content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"));
    let body = ResponseBody { remote, response };
    if !body.response.status().is_success() {
        return Err(body.into_status_error().await);
    }
    let mut decoder = remote.dialect.create_decoder();
    let mut redactor = StreamRedactor {
        on_text,
        key,
        buffer: String::new(),
        reasoning_filter: ReasoningFilter::default(),
    };
    if is_stream {
        let mut push_text = |chunk: &str| redactor.push_text(chunk);
        body.decode_events(decoder.as_mut(), &mut push_text).await?;
    } else {
        decoder.decode_body(parse_response(&body.into_bytes().await?)?);
    }
    let completion = decoder.into_completion()?;
    if !is_stream {
        redactor.push_text(&completion.text);
    }
    redactor.flush_text();
    Ok(completion)
}

/// Decodes `text` as a response body of `provider`, or as one event per line if `is_stream`. It is
/// public for the fuzz target.
#[doc(hidden)]
pub fn decode_response_text(
    provider: &Provider,
    text: &str,
    is_stream: bool,
) -> Result<Reply, ModelError> {
    let dialect = Dialect::from_provider(provider).ok_or(ModelError::Unfinished)?;
    let mut decoder = dialect.create_decoder();
    if is_stream {
        let mut filter = ReasoningFilter::default();
        for line in text.lines() {
            let event = parse_response(line.as_bytes())?;
            decoder.decode_event(event, &mut |chunk| drop(filter.filter_chunk(chunk)));
        }
    } else {
        decoder.decode_body(parse_response(text.as_bytes())?);
    }
    decoder.into_completion()?.into_reply(&Request::default())
}

/// Forwards streamed text to `on_text`, and buffers a chunk that may end with part of the API key.
struct StreamRedactor<'a, 'b> {
    on_text: Option<&'a mut OnText<'b>>,
    key: Option<&'a Secret>,
    buffer: String,
    reasoning_filter: ReasoningFilter,
}

impl StreamRedactor<'_, '_> {
    fn push_text(&mut self, chunk: &str) {
        self.buffer += &self.reasoning_filter.filter_chunk(chunk);
        if !self
            .key
            .is_some_and(|key| key.has_prefix_at_end(&self.buffer))
        {
            self.flush_text();
        }
    }

    fn flush_text(&mut self) {
        let mut text = std::mem::take(&mut self.buffer);
        if let Some(on_text) = self.on_text.as_mut().filter(|_| !text.is_empty()) {
            if let Some(key) = self.key {
                key.redact_text(&mut text);
            }
            on_text(&text);
        }
    }
}

/// A response body, limited to `MAX_RESPONSE_BYTES`.
struct ResponseBody<'a> {
    remote: &'a Remote,
    response: Response,
}

impl ResponseBody<'_> {
    fn into_chunks(self) -> impl Stream<Item = Result<Bytes, ModelError>> {
        let remote = self.remote;
        let mut received_bytes = 0;
        self.response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| convert_connection_error(remote, error))?;
            received_bytes += chunk.len();
            if received_bytes > MAX_RESPONSE_BYTES {
                return Err(ModelError::TooLarge {
                    limit: MAX_RESPONSE_BYTES,
                });
            }
            Ok(chunk)
        })
    }

    async fn into_bytes(self) -> Result<Vec<u8>, ModelError> {
        let chunks: Vec<Bytes> = self.into_chunks().try_collect().await?;
        Ok(chunks.concat())
    }

    async fn decode_events(
        self,
        decoder: &mut dyn Decoder,
        on_text: &mut OnText<'_>,
    ) -> Result<(), ModelError> {
        // Some servers omit the blank line after their last event.
        let terminator = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let mut events = std::pin::pin!(SseByteStream::new(self.into_chunks().chain(terminator)));
        while let Some(event) = events.try_next().await.map_err(convert_stream_error)? {
            match event.data.as_deref().map(str::trim) {
                Some("[DONE]") => {
                    decoder.end_stream();
                    break;
                }
                Some("") | None => {}
                Some(data) if is_truncated_json(data) => return Err(ModelError::Unfinished),
                Some(data) => decoder.decode_event(parse_response(data.as_bytes())?, on_text),
            }
        }
        Ok(())
    }

    async fn into_status_error(self) -> ModelError {
        let status = self.response.status();
        let headers = self.response.headers();
        let transient_retry = parse_retry_after(headers).map_or(Retry::WithBackoff, Retry::After);
        // OpenAI and Anthropic can override the retry policy with this header.
        let retry_override = match headers.get("x-should-retry").map(HeaderValue::as_bytes) {
            Some(b"true") => Some(transient_retry),
            Some(b"false") => Some(Retry::Never),
            Some(_) | None => None,
        };
        let bytes = self
            .into_bytes()
            .await
            .inspect_err(|error| debug!(code = %error.code(), "cannot read error response body"))
            .unwrap_or_default();
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| match bytes.trim_ascii() {
            b"" => Value::from(status.canonical_reason().unwrap_or("no reason given")),
            text => Value::from(String::from_utf8_lossy(text)),
        });
        let error = body.get("error").unwrap_or(&body);
        let mut error = parse_provider_error(Some(status.as_u16()), error, transient_retry);
        if let (ModelError::Provider { retry, .. }, Some(retry_override)) =
            (&mut error, retry_override)
        {
            *retry = retry_override;
        }
        error
    }
}

fn is_truncated_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_err_and(|error| error.is_eof())
}

fn convert_stream_error(error: sse_stream::Error) -> ModelError {
    let cause = error.to_string();
    match error {
        sse_stream::Error::Body(source) => source
            .downcast()
            .map_or(ModelError::Unreadable { cause }, |error| *error),
        _ => ModelError::Unreadable { cause },
    }
}

/// Parses a body or an event. An embedded error takes precedence, even in a successful response.
fn parse_response(bytes: &[u8]) -> Result<Value, ModelError> {
    let value: Value = serde_json::from_slice(bytes).map_err(|error| ModelError::Unreadable {
        cause: format!("{error}, in: {}", String::from_utf8_lossy(bytes)),
    })?;
    let error = ["/error", "/response/error", "/choices/0/error"]
        .into_iter()
        .find_map(|pointer| value.pointer(pointer).filter(|error| !error.is_null()))
        .or((value.get("type").is_some_and(|kind| kind == "error")).then_some(&value));
    match error {
        Some(error) => Err(parse_provider_error(None, error, Retry::WithBackoff)),
        None => Ok(value),
    }
}

/// Returns the delay that `headers` request. As in Anthropic's SDK, it must be above zero and below
/// 25 days: immediate retries caused by clock skew would exhaust the call budget.
fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let get_header = |name: &str| headers.get(name)?.to_str().ok();
    let parse_duration = |name: &str, seconds_per_unit: f64| {
        Duration::try_from_secs_f64(get_header(name)?.parse::<f64>().ok()? * seconds_per_unit).ok()
    };
    let parse_date_delay = || {
        let date = httpdate::parse_http_date(get_header("retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    };
    let delays = [
        parse_duration("retry-after-ms", 0.001),
        parse_duration("retry-after", 1.0),
        parse_date_delay(),
    ];
    let is_valid = |delay: &Duration| !delay.is_zero() && *delay <= MAX_RETRY_DELAY;
    delays.into_iter().flatten().find(is_valid)
}

fn convert_connection_error(remote: &Remote, error: reqwest::Error) -> ModelError {
    ModelError::Connection {
        host: remote.get_authority(),
        cause: format_error_chain(error.source().unwrap_or(&error)),
    }
}

/// Redacts `key`, replaces control characters and truncates `message`. Providers can echo the key,
/// and proxies can return entire pages. Redaction comes first, so truncation cannot leave part of
/// the key.
fn sanitize_message(message: &mut String, key: Option<&Secret>) {
    if let Some(key) = key {
        key.redact_text(message);
    }
    let characters = message.chars().map(|character| {
        if character.is_control() {
            ' '
        } else {
            character
        }
    });
    *message = characters.take(MAX_MESSAGE_CHARACTERS).collect();
}
