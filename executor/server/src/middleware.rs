//! Host, origin and bearer token checks.
//!
//! Any web page can send requests to loopback, and DNS rebinding can resolve its own host name to
//! loopback, so neither the address nor the port is a security boundary.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::debug;

use crate::ServeError;
use crate::credentials::{Credentials, Role};
use crate::error::{ApiError, RequestError};

const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'";
const SECURITY_HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (header::VARY, "Origin"),
];
const PREFLIGHT_HEADERS: [(HeaderName, &str); 3] = [
    (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
    (
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        "Authorization, Content-Type, Last-Event-ID",
    ),
    (header::ACCESS_CONTROL_MAX_AGE, "600"),
];

pub struct AccessPolicy {
    hosts: Vec<String>,
    origins: Vec<String>,
    pub credentials: Credentials,
}

impl AccessPolicy {
    /// Allows the sidecar's own origins and `extra_origins`. `port` is `None` for a Unix socket,
    /// which has no web origin.
    pub fn new(port: Option<u16>, extra_origins: &[String]) -> Result<Self, ServeError> {
        let mut hosts = Vec::new();
        let mut origins = Vec::new();
        for host_name in ["127.0.0.1", "localhost"] {
            if let Some(port) = port {
                let origin = normalize_origin(&format!("http://{host_name}:{port}"))?;
                hosts.push(origin.replace("http://", ""));
                origins.push(origin);
            } else {
                hosts.push(host_name.to_owned());
            }
        }
        for origin in extra_origins {
            origins.push(normalize_origin(origin)?);
        }
        Ok(Self {
            hosts,
            origins,
            credentials: Credentials::new()?,
        })
    }

    /// Validates the `Host` and `Origin` headers, and returns the origin if the request has one.
    fn validate_request(&self, request: &Request) -> Result<Option<HeaderValue>, RequestError> {
        let is_allowed = |value: &HeaderValue, allowlist: &[String]| {
            allowlist.iter().any(|entry| value == entry)
        };
        let get_values = |name| request.headers().get_all(name).iter().collect::<Vec<_>>();
        // The authority of an absolute request target overrides the `Host` header.
        let authority = request.uri().authority().map(ToString::to_string);
        let is_host_allowed =
            matches!(get_values(header::HOST)[..], [host] if is_allowed(host, &self.hosts));
        if !is_host_allowed || authority.is_some_and(|authority| !self.hosts.contains(&authority)) {
            return Err(RequestError::HostForbidden {
                allowed_hosts: self.hosts.clone(),
            });
        }
        match get_values(header::ORIGIN)[..] {
            [] => Ok(None),
            [origin] if is_allowed(origin, &self.origins) => Ok(Some(origin.clone())),
            ref origins => {
                let origins: Vec<_> = origins
                    .iter()
                    .map(|origin| String::from_utf8_lossy(origin.as_bytes()))
                    .collect();
                Err(RequestError::OriginForbidden(origins.join(", ")))
            }
        }
    }

    fn authenticate_request(&self, headers: &HeaderMap) -> Option<Role> {
        let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
        let (scheme, token) = authorization.split_once(' ')?;
        let is_bearer = scheme.eq_ignore_ascii_case("bearer");
        is_bearer.then(|| self.credentials.get_role(token.trim()))
    }
}

/// Logs the method, path, status and duration of each request. It omits the query and the headers.
pub async fn log_request(request: Request, next: Next) -> Response {
    let start_time = Instant::now();
    let method = request.method().clone();
    let path = request.uri().path().to_owned();
    let response = next.run(request).await;
    let status = response.status().as_u16();
    debug!(%method, path, status, elapsed = ?start_time.elapsed(), "handled request");
    response
}

/// Rejects a disallowed host or origin, and stores the caller's [`Role`] in the request extensions.
/// Runs before routing.
pub async fn validate_host_and_origin(
    State(policy): State<Arc<AccessPolicy>>,
    mut request: Request,
    next: Next,
) -> Response {
    let validation = policy.validate_request(&request);
    let origin = validation.as_ref().ok().cloned().flatten();
    let mut response = match validation {
        Err(error) => ApiError::from(error).into_response(),
        Ok(Some(_)) if request.method() == Method::OPTIONS => {
            (StatusCode::NO_CONTENT, PREFLIGHT_HEADERS).into_response()
        }
        Ok(_) => {
            let role = policy
                .authenticate_request(request.headers())
                .unwrap_or(Role::Anonymous);
            request.extensions_mut().insert(role);
            next.run(request).await
        }
    };
    let headers = response.headers_mut();
    if let Some(origin) = origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    }
    for (name, value) in SECURITY_HEADERS {
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Rejects a caller whose role is below `required_role`, before the handler reads the body.
pub async fn require_role(
    State(required_role): State<Role>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    match request
        .extensions()
        .get()
        .copied()
        .unwrap_or(Role::Anonymous)
    {
        role if role >= required_role => convert_framework_error(next.run(request).await),
        Role::Anonymous => Err(RequestError::Unauthorized.into()),
        Role::Builder | Role::Approver => Err(RequestError::NotApprover.into()),
    }
}

/// Converts axum's plain-text rejection of a malformed path or query to a JSON error.
fn convert_framework_error(response: Response) -> Result<Response, ApiError> {
    let content_type = response.headers().get(header::CONTENT_TYPE);
    let is_json = content_type.is_some_and(|content_type| content_type == "application/json");
    if response.status() == StatusCode::BAD_REQUEST && !is_json {
        return Err(RequestError::Unreadable("the path or query is malformed".into()).into());
    }
    Ok(response)
}

/// Returns `text` in the form of an `Origin` header. Rejects wildcards and `null`.
fn normalize_origin(text: &str) -> Result<String, ServeError> {
    let is_origin_only = |url: &url::Url| url.path() == "/" && url.origin().is_tuple();
    let url = url::Url::parse(text).ok().filter(is_origin_only);
    match url.filter(|_| !text.contains(['*', '@', '?', '#'])) {
        Some(url) => Ok(url.origin().ascii_serialization()),
        None => Err(ServeError::Origin {
            origin: text.to_owned(),
        }),
    }
}
