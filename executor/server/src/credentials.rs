//! The two bearer tokens, and the one-time codes that a browser exchanges for them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nexa_fs::WriteOptions;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use subtle::ConstantTimeEq;
use tempfile::TempPath;
use tokio::sync::oneshot;
use tracing::debug;

use crate::ServeError;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Anonymous,
    Builder,
    Approver,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "SignedIn")]
pub struct Tokens {
    /// The build token, which is also in the token file.
    pub token: String,
    /// A bearer token that can also approve. It is never written to disk.
    pub approval_token: String,
}

pub struct Credentials {
    tokens: Tokens,
    /// The issued sign-in codes. A code is valid while its [`SignInLink`] owns the receiver.
    codes: Mutex<Vec<(String, oneshot::Sender<()>)>>,
}

impl Credentials {
    pub fn new() -> Result<Self, ServeError> {
        Ok(Self {
            tokens: Tokens {
                token: generate_secret()?,
                approval_token: generate_secret()?,
            },
            codes: Mutex::default(),
        })
    }

    pub fn token(&self) -> &str {
        &self.tokens.token
    }

    pub fn get_role(&self, bearer: &str) -> Role {
        if equals_in_constant_time(bearer, &self.tokens.approval_token) {
            Role::Approver
        } else if equals_in_constant_time(bearer, &self.tokens.token) {
            Role::Builder
        } else {
            Role::Anonymous
        }
    }

    /// Creates a sign-in link. Its code is in the URL fragment, which a browser does not transmit.
    pub fn create_link(&self, origin: &str) -> Result<SignInLink, ServeError> {
        let code = generate_secret()?;
        let (sender, redeemed) = oneshot::channel();
        let url = format!("{origin}/#code={code}");
        self.codes.lock().push((code, sender));
        Ok(SignInLink {
            url,
            redeemed,
            redirect_page: None,
        })
    }

    pub fn redeem_code(&self, code: &str) -> Option<Tokens> {
        let mut codes = self.codes.lock();
        let index = codes
            .iter()
            .position(|(issued, _)| equals_in_constant_time(code, issued))?;
        codes.swap_remove(index).1.send(()).ok()?;
        Some(self.tokens.clone())
    }
}

/// A single-use sign-in URL. Dropping it invalidates its code.
pub struct SignInLink {
    url: String,
    redeemed: oneshot::Receiver<()>,
    redirect_page: Option<TempPath>,
}

impl SignInLink {
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Writes a private HTML file at `path` that redirects to the link. The browser is launched
    /// with that file, because process arguments are visible to other users.
    pub fn write_page(&mut self, path: PathBuf) -> Result<&Path, ServeError> {
        let redirect_page = include_str!("pages/redirect.html").replace("{url}", &self.url);
        Ok(self
            .redirect_page
            .insert(write_private_file(path, &redirect_page)?))
    }

    /// Keeps the link valid until it is used or `lifetime` elapses.
    pub async fn expire_after(self, lifetime: Duration) {
        if tokio::time::timeout(lifetime, self.redeemed).await.is_err() {
            debug!(?lifetime, "sign-in link expired");
        }
    }
}

/// Writes `content` to a file that only this user can read. Dropping the result removes the file.
pub fn write_private_file(path: PathBuf, content: &str) -> Result<TempPath, ServeError> {
    debug!(path = %path.display(), "writing private file");
    let write = || {
        nexa_fs::write_atomic(&path, content, WriteOptions::PRIVATE_FILE)?;
        TempPath::try_from_path(&path)
    };
    write().map_err(|source| ServeError::Write {
        path: path.clone(),
        source,
    })
}

pub fn generate_secret() -> Result<String, ServeError> {
    let bytes = nexa_fs::generate_random_bytes::<24>().map_err(ServeError::Random)?;
    Ok(hex::encode(bytes))
}

fn equals_in_constant_time(candidate: &str, secret: &str) -> bool {
    candidate.as_bytes().ct_eq(secret.as_bytes()).into()
}
