//! The entry point for all model requests.

use std::path::PathBuf;
use std::sync::Arc;

use nexa_core::error::Coded;
use tokio::sync::OnceCell;
use tracing::debug;

use crate::endpoint::Target;
use crate::recording::{Recorder, ReplayCursors};
use crate::wire::OnText;
use crate::{Endpoint, ModelError, Reply, Request, transport};

/// Sends requests to one endpoint. Construction does no IO. Clones share the connection pool, the
/// replay cursors and the recorder.
#[derive(Clone, Debug)]
pub struct Client {
    endpoint: Endpoint,
    http_client: Arc<OnceCell<reqwest::Client>>,
    cursors: Arc<ReplayCursors>,
    recorder: Option<Arc<Recorder>>,
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            http_client: Arc::default(),
            cursors: Arc::default(),
            recorder: None,
        }
    }

    /// Records every reply in `path`, for the `fixture` protocol to replay. An existing recording
    /// retains the replies of keys that are not requested again.
    pub fn with_recording(self, path: PathBuf) -> Result<Self, ModelError> {
        Ok(Self {
            recorder: Some(Arc::new(Recorder::open(path)?)),
            ..self
        })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Sends `request` once. The caller owns the budget, and therefore the retries: see
    /// [`ModelError::get_retry_delay`]. Dropping the future aborts the request.
    pub async fn complete_request(&self, request: &Request) -> Result<Reply, ModelError> {
        self.send_request(request, None).await
    }

    /// Like [`Self::complete_request`], but also passes each chunk of text to `on_text`.
    pub async fn complete_streaming(
        &self,
        request: &Request,
        on_text: &mut OnText<'_>,
    ) -> Result<Reply, ModelError> {
        self.send_request(request, Some(on_text)).await
    }

    #[tracing::instrument(name = "model_request", level = "debug", skip_all, fields(model = request.model))]
    async fn send_request(
        &self,
        request: &Request,
        on_text: Option<&mut OnText<'_>>,
    ) -> Result<Reply, ModelError> {
        let completion = match &self.endpoint.0 {
            Target::Remote(remote) => {
                transport::request_completion(remote, &self.http_client, request, on_text)
                    .await
                    .inspect_err(|error| debug!(code = %error.code(), "model request failed"))?
            }
            Target::Fixture(fixture) => {
                let completion = fixture.take_next_reply(&request.key, &self.cursors)?;
                if let Some(on_text) = on_text {
                    on_text(&completion.text);
                }
                completion
            }
        };
        debug!(
            input_tokens = completion.usage.input_tokens,
            output_tokens = completion.usage.output_tokens,
            is_replay = self.endpoint.is_fixture(),
            "received completion"
        );
        if let Some(recorder) = &self.recorder {
            recorder.record_reply(request, &completion)?;
        }
        completion.into_reply(request)
    }
}
