//! The destination of requests: a validated URL with its API key variable, or a recording.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_core::provider::{LOCAL_MAX_OUTPUT_TOKENS, Preset, Protocol, Provider};
use tokio::sync::Semaphore;
use url::Url;

use crate::address::{is_local, parse_url};
use crate::recording::Fixture;
use crate::wire::Dialect;
use crate::{ModelError, Secret};

/// A source of environment variables.
pub trait Variables: Send + Sync {
    fn get(&self, name: &str) -> Option<String>;
}

/// The environment of this process.
#[derive(Clone, Copy, Debug)]
pub struct ProcessVariables;

impl Variables for ProcessVariables {
    fn get(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

impl Variables for HashMap<String, String> {
    fn get(&self, name: &str) -> Option<String> {
        Self::get(self, name).cloned()
    }
}

/// The limits of one goal that apply unless the user sets others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DefaultLimits {
    pub max_output_tokens: u64,
    pub timeout: Duration,
}

impl Default for DefaultLimits {
    fn default() -> Self {
        // OpenAI's and Anthropic's SDKs allow ten minutes for one request.
        Self {
            max_output_tokens: LOCAL_MAX_OUTPUT_TOKENS,
            timeout: Duration::from_mins(10),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint(pub(crate) Target);

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Remote(Arc<Remote>),
    Fixture(Arc<Fixture>),
}

impl Endpoint {
    /// Resolves the URL variable of `provider`, or loads its recording relative to `directory`. The
    /// API key is not read until a request is sent.
    pub fn from_provider(
        provider: &Provider,
        directory: &Path,
        variables: Arc<dyn Variables>,
    ) -> Result<Self, ModelError> {
        let Some(dialect) = Dialect::from_provider(provider) else {
            let path = directory.join(provider.file.as_deref().unwrap_or_default());
            return Ok(Self(Target::Fixture(Arc::new(Fixture::load_file(path)?))));
        };
        let variable = provider.base_url_env();
        let configured_url = variables
            .get(variable)
            .filter(|text| !text.trim().is_empty());
        let is_default = configured_url.is_none();
        let text = configured_url
            .or_else(|| provider.default_url().map(str::to_owned))
            .ok_or_else(|| ModelError::EndpointUnset {
                variable: variable.to_owned(),
            })?;
        let mut base_url = text.trim().trim_end_matches('/').to_owned();
        let url = parse_url(&base_url).map_err(|reason| ModelError::EndpointInvalid {
            variable: variable.to_owned(),
            reason,
        })?;
        // Azure's portal shows the resource root, but the OpenAI-compatible API is at a subpath.
        if provider.preset == Some(Preset::AzureOpenAi) && url.path() == "/" {
            base_url += "/openai/v1";
        }
        let max_output_tokens = match provider.preset {
            None if is_local(&url) => LOCAL_MAX_OUTPUT_TOKENS,
            Some(_) | None => provider.get_defaults().max_output_tokens,
        };
        Ok(Self(Target::Remote(Arc::new(Remote {
            max_output_tokens,
            concurrency_limit: is_local(&url).then(|| Arc::new(Semaphore::new(1))),
            is_default,
            base_url,
            url,
            dialect,
            key_variable: provider.api_key_env().to_owned(),
            variables,
        }))))
    }

    /// Removes the limit of one concurrent request to a local endpoint, for parallel programs.
    #[must_use]
    pub fn allow_concurrent_requests(mut self) -> Self {
        if let Target::Remote(remote) = &mut self.0 {
            Arc::make_mut(remote).concurrency_limit = None;
        }
        self
    }

    /// Returns the digest of the URL without trailing slashes, or of the recording.
    pub fn compute_digest(&self) -> Digest {
        match &self.0 {
            Target::Remote(remote) => Digest::from_value(&remote.base_url),
            Target::Fixture(fixture) => fixture.compute_digest(),
        }
    }

    pub fn url(&self) -> Option<&str> {
        self.as_remote().map(|remote| remote.base_url.as_str())
    }

    pub fn protocol(&self) -> Protocol {
        self.as_remote()
            .map_or(Protocol::Fixture, |remote| remote.dialect.protocol)
    }

    /// Returns whether the URL is the preset's default, because its variable is not set.
    pub fn is_default(&self) -> bool {
        self.as_remote().is_some_and(|remote| remote.is_default)
    }

    pub fn is_fixture(&self) -> bool {
        self.as_remote().is_none()
    }

    /// Returns whether the server is on this machine, or on a private host that the user allowed.
    pub fn is_local(&self) -> bool {
        self.as_remote().is_some_and(|remote| is_local(&remote.url))
    }

    pub fn get_default_limits(&self) -> DefaultLimits {
        let mut limits = DefaultLimits::default();
        if let Some(remote) = self.as_remote() {
            limits.max_output_tokens = remote.max_output_tokens;
        }
        if self.is_local() {
            limits.timeout *= 2;
        }
        limits
    }

    /// Returns the multiplier for default timeouts, which is larger for a slow local model.
    pub fn get_timeout_multiplier(&self) -> u32 {
        if self.is_local() { 10 } else { 1 }
    }

    /// Returns the error of the first request if the API key is invalid, or required and missing.
    pub fn check_key(&self) -> Result<(), ModelError> {
        self.as_remote()
            .map_or(Ok(()), |remote| remote.read_key().map(drop))
    }

    fn as_remote(&self) -> Option<&Remote> {
        match &self.0 {
            Target::Remote(remote) => Some(remote),
            Target::Fixture(_) => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Remote {
    is_default: bool,
    max_output_tokens: u64,
    /// The configured URL, without trailing slashes.
    pub base_url: String,
    pub url: Url,
    pub dialect: Dialect,
    /// Serializes requests to a local server. Such a server handles one request at a time, so
    /// requests in its queue would time out.
    pub concurrency_limit: Option<Arc<Semaphore>>,
    key_variable: String,
    variables: Arc<dyn Variables>,
}

impl Remote {
    pub fn read_key(&self) -> Result<Option<Secret>, ModelError> {
        let variable = self.key_variable.clone();
        match self
            .variables
            .get(&variable)
            .and_then(|value| Secret::new(&value))
        {
            Some(key)
                if !key
                    .expose_value()
                    .bytes()
                    .all(|byte| byte.is_ascii_graphic()) =>
            {
                Err(ModelError::KeyInvalid { variable })
            }
            None if !is_local(&self.url) => Err(ModelError::KeyUnset {
                variable,
                host: self.get_authority(),
            }),
            key => Ok(key),
        }
    }

    pub fn get_authority(&self) -> String {
        self.url.authority().to_owned()
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote")
            .field("base_url", &self.base_url)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use nexa_core::error::Coded;
    use nexa_core::error::ErrorCode;

    use super::*;

    fn create_endpoint(url: &str) -> Result<Endpoint, ModelError> {
        let variables = HashMap::from([("OPENAI_BASE_URL".to_owned(), url.to_owned())]);
        Endpoint::from_provider(&Provider::default(), Path::new("."), Arc::new(variables))
    }

    #[test]
    fn url_with_remote_http_or_credentials_is_rejected() {
        for url in [
            "https://models.example/v1",
            "http://localhost:1/v1",
            "http://127.0.0.2",
            "http://[::1]:1",
        ] {
            assert!(create_endpoint(url).is_ok(), "{url}");
        }
        for url in [
            "http://models.example",
            "http://localhost.example",
            "http://127.0.0.1.example",
            "models.example/v1",
            "localhost:8080",
            "ftp://localhost",
            "https://me:hunter2@models.example",
            "https://models.example?key=hunter2",
            "https://models.example#part",
        ] {
            let error = create_endpoint(url).unwrap_err();
            assert_eq!(error.code(), ErrorCode::EndpointInvalid, "{url}");
            assert!(!error.to_string().contains("hunter2"));
        }
    }

    #[test]
    fn blank_url_variable_counts_as_unset() {
        assert!(matches!(
            create_endpoint(" "),
            Err(ModelError::EndpointUnset { .. })
        ));
    }

    #[test]
    fn digest_needs_no_key_and_ignores_trailing_slashes() {
        let remote = create_endpoint("https://models.example/v1//\n").unwrap();
        assert_eq!(
            remote.compute_digest().to_string(),
            "d108d55152781b73bafd530ac2ad5e66e8bcd4ed8efdec95a5f0f3d91bb7dc1b"
        );
        assert_eq!(
            remote.check_key().unwrap_err().code(),
            ErrorCode::CredentialUnavailable
        );
        assert!(
            create_endpoint("http://localhost:1")
                .unwrap()
                .check_key()
                .is_ok()
        );
    }

    #[test]
    fn every_preset_has_a_valid_url() {
        for preset in Preset::ALL {
            assert!(
                preset
                    .get_service()
                    .url
                    .is_none_or(|url| parse_url(url).is_ok()),
                "{preset:?}"
            );
        }
    }
}
