//! The JSON body extractor, which reports every rejection as an [`ApiError`].

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::error::{ApiError, RequestError};

pub const MAX_BODY_BYTES: usize = 16 << 20;

/// A JSON request body. A deserialization error names the path of the invalid field.
pub struct JsonBody<T>(pub T);

impl<S: Sync + Send, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => RequestError::TooLarge(MAX_BODY_BYTES),
            _ => RequestError::Unreadable(rejection.body_text()),
        })?;
        // Some editors and shells on Windows start a file with a byte order mark.
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let convert_syntax_error =
            |error: &serde_json::Error| RequestError::Unreadable(error.to_string());
        let mut deserializer = serde_json::Deserializer::from_slice(text);
        let value =
            serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
                match error.inner().classify() {
                    Category::Data => RequestError::Invalid(error.to_string()),
                    Category::Io | Category::Syntax | Category::Eof => {
                        convert_syntax_error(error.inner())
                    }
                }
            })?;
        deserializer
            .end()
            .map_err(|error| convert_syntax_error(&error))?;
        Ok(Self(value))
    }
}
