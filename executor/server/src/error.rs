//! Startup errors, request errors and their HTTP responses.

use std::io;
use std::path::PathBuf;

use axum::Json;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use nexa_core::error::{Coded, ErrorCode, Failure};

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {address}: {source}")]
    Listen { address: String, source: io::Error },
    #[error(
        "--allow-origin {origin:?} is invalid: expected a scheme, a host and an optional port, with no wildcard or path"
    )]
    Origin { origin: String },
    #[error("two {kind} have the same name, `{name}`")]
    DuplicateName { kind: &'static str, name: String },
    #[error("--repository {} is not a directory", .0.display())]
    Repository(PathBuf),
    #[error("cannot write {}: {source}", .path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot read random bytes from the operating system: {0}")]
    Random(io::Error),
}

impl Coded for ServeError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Listen { .. } => ErrorCode::AddressUnavailable,
            Self::Origin { .. } | Self::DuplicateName { .. } | Self::Repository(_) => {
                ErrorCode::OptionsInvalid
            }
            Self::Write { .. } => ErrorCode::FileUnwritable,
            Self::Random(_) => ErrorCode::InternalError,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Listen { .. } => {
                "choose another address with --port or --socket; --port 0 selects a free port"
            }
            Self::Origin { .. } => {
                "use the value of the browser's Origin header, such as http://localhost:5173"
            }
            Self::DuplicateName { .. } => {
                "the name is the last component of the path; rename one of them"
            }
            Self::Repository(_) | Self::Write { .. } | Self::Random(_) => return None,
        };
        Some(hint.into())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the request has no valid bearer token")]
    Unauthorized,
    #[error("the sign-in code is invalid, already used or expired")]
    CodeInvalid,
    #[error("this route requires the approval token, but the request has the build token")]
    NotApprover,
    #[error("the request's host must be exactly one of {allowed_hosts:?}")]
    HostForbidden { allowed_hosts: Vec<String> },
    #[error("the origin {0:?} is not allowed")]
    OriginForbidden(String),
    #[error("no route matches {method} {path}")]
    RouteNotFound { method: Method, path: String },
    #[error("{path} does not support the method {method}")]
    MethodNotAllowed { method: Method, path: String },
    #[error("no job exists at {0:?}")]
    JobNotFound(String),
    #[error("the sidecar has no {kind} {name:?}; available: {available_names:?}")]
    UnknownName {
        kind: &'static str,
        name: String,
        available_names: Vec<String>,
    },
    #[error("cannot parse the request: {0}")]
    Unreadable(String),
    #[error("{0}")]
    Invalid(String),
    #[error("the request body exceeds the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("the queue is full: the limit is {0} running or waiting requests")]
    QueueFull(usize),
    #[error("the sidecar is shutting down")]
    ShuttingDown,
    #[error("the job is still running")]
    StillRunning,
    #[error("the build was not accepted, so it has no lock")]
    NotAccepted,
    #[error("internal sidecar error: {0}")]
    Internal(String),
}

impl RequestError {
    pub fn from_internal_error(cause: impl ToString) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl Coded for RequestError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Unauthorized | Self::CodeInvalid => ErrorCode::Unauthorized,
            Self::NotApprover => ErrorCode::ApprovalForbidden,
            Self::HostForbidden { .. } => ErrorCode::HostForbidden,
            Self::OriginForbidden(_) => ErrorCode::OriginForbidden,
            Self::RouteNotFound { .. } | Self::JobNotFound(_) => ErrorCode::NotFound,
            Self::MethodNotAllowed { .. } => ErrorCode::MethodNotAllowed,
            Self::UnknownName { .. } => ErrorCode::NameUnknown,
            Self::Unreadable(_) => ErrorCode::RequestUnreadable,
            Self::Invalid(_) => ErrorCode::RequestInvalid,
            Self::TooLarge(_) => ErrorCode::RequestLimit,
            Self::QueueFull(_) => ErrorCode::QueueFull,
            Self::ShuttingDown => ErrorCode::ShuttingDown,
            Self::StillRunning => ErrorCode::StillRunning,
            Self::NotAccepted => ErrorCode::NotAccepted,
            Self::Internal(_) => ErrorCode::InternalError,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unauthorized => {
                "send `Authorization: Bearer` followed by the content of the token file"
            }
            Self::CodeInvalid | Self::NotApprover => {
                "open the newest link that `nexa serve` printed, or start it with --open"
            }
            Self::OriginForbidden(_) => "start the sidecar with --allow-origin ORIGIN",
            Self::HostForbidden { .. } => "use the URL that `nexa serve` printed",
            Self::JobNotFound(_) => {
                "check the id; a restart discards all jobs, and the oldest finished jobs expire"
            }
            Self::StillRunning => "request the job's status with `?wait=60` until it finishes",
            Self::NotAccepted => "the build's status has the cause in `failure`",
            Self::RouteNotFound { .. } | Self::MethodNotAllowed { .. } => {
                "GET /v1/openapi.json lists the routes"
            }
            Self::QueueFull(_) => "retry after the delay in the Retry-After header",
            Self::UnknownName { .. }
            | Self::Unreadable(_)
            | Self::Invalid(_)
            | Self::TooLarge(_)
            | Self::ShuttingDown
            | Self::Internal(_) => return None,
        };
        Some(hint.into())
    }
}

/// A [`Failure`] as an HTTP response, with the status of its error code.
pub struct ApiError(pub Failure);

impl<E: Into<Failure>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.code.get_http_status())
            .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, Json(self.0)).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
        response
    }
}
