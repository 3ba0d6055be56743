//! Binds the listener, serves requests and shuts down gracefully.

use std::fs::{self, Permissions};
use std::io;
use std::net::Ipv4Addr;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;
use axum::serve::ListenerExt;
use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use tempfile::TempPath;
use tokio::net::{TcpListener, UnixListener};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info};

use crate::api::reject_unknown_route;
use crate::body::MAX_BODY_BYTES;
use crate::credentials::write_private_file;
use crate::middleware::{self, AccessPolicy};
use crate::state::AppState;
use crate::{Address, Options, ServeError, SignInLink, playground, routes};

const WARM_SANDBOX_COUNT: usize = 3;
/// The time that open connections have to close during shutdown.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, TempPath),
}

/// A sidecar with a bound listener. It handles requests once [`Self::serve_until`] is called.
pub struct Server {
    listener: Listener,
    url: String,
    token_file: TempPath,
    state: AppState,
}

impl Server {
    pub async fn bind_listener(options: Options) -> Result<Self, Failure> {
        let (listener, port, url) = bind_listener(&options.address).await?;
        let access_policy = AccessPolicy::new(port, &options.allowed_origins)?;
        // The token file is outside every workspace, so that no snapshot or agent tool can read it.
        let state_directory = nexa_store::get_user_state_directory()?.join("sidecar");
        let file_stem = port.map_or_else(
            || Digest::from_value(&url).to_short_string(),
            |port| port.to_string(),
        );
        let token_file = state_directory.join(file_stem).with_extension("token");
        Ok(Self {
            token_file: write_private_file(token_file, access_policy.credentials.token())?,
            state: AppState::new(options, access_policy, &state_directory)?,
            listener,
            url,
        })
    }

    /// Returns `http://127.0.0.1:PORT` or `unix:PATH`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token_file(&self) -> &Path {
        &self.token_file
    }

    /// Returns a function that creates sign-in links, and remains usable while the server runs.
    pub fn create_link_factory(&self) -> impl Fn() -> Result<SignInLink, ServeError> + use<> {
        let access_policy = self.state.access_policy.clone();
        let url = self.url.clone();
        move || access_policy.credentials.create_link(&url)
    }

    /// Serves requests until `stop` fires. Then cancels all jobs, and sends their final status to
    /// waiting clients.
    pub async fn serve_until(self, stop: CancellationToken) {
        info!(url = self.url, "sidecar started");
        let state = self.state;
        state.prewarm_sandboxes(WARM_SANDBOX_COUNT);
        let playground_route = get(playground::serve_file).fallback(reject_unknown_route);
        let app = routes::create_api()
            .into_router()
            .route("/", playground_route.clone())
            .route("/{*file}", playground_route)
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(from_fn_with_state(
                state.access_policy.clone(),
                middleware::validate_host_and_origin,
            ))
            .layer(from_fn(middleware::log_request))
            .with_state(state.clone())
            // This builds the routes once, instead of once for each connection.
            .into_make_service();
        let shutdown_signal = stop.clone().cancelled_owned();
        let server_task = tokio::spawn(async move {
            match self.listener {
                Listener::Tcp(listener) => {
                    // Nagle's algorithm would delay small server-sent events.
                    let listener = listener.tap_io(|stream| {
                        if let Err(error) = stream.set_nodelay(true) {
                            debug!(%error, "cannot set TCP_NODELAY");
                        }
                    });
                    axum::serve(listener, app)
                        .with_graceful_shutdown(shutdown_signal)
                        .await
                }
                Listener::Unix(listener, _socket_file) => {
                    axum::serve(listener, app)
                        .with_graceful_shutdown(shutdown_signal)
                        .await
                }
            }
        });
        stop.cancelled().await;
        info!("sidecar shutting down");
        state.prewarm_sandboxes(0);
        state.jobs.shut_down().await;
        if tokio::time::timeout(SHUTDOWN_TIMEOUT, server_task)
            .await
            .is_err()
        {
            debug!(timeout = ?SHUTDOWN_TIMEOUT, "connections still open after shutdown");
        }
    }
}

async fn bind_listener(address: &Address) -> Result<(Listener, Option<u16>, String), ServeError> {
    let to_listen_error = |address: String| move |source| ServeError::Listen { address, source };
    match address {
        Address::Port(requested_port) => {
            let bind = async {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, *requested_port)).await?;
                let port = listener.local_addr()?.port();
                let url = format!("http://127.0.0.1:{port}");
                Ok((Listener::Tcp(listener), Some(port), url))
            };
            bind.await
                .map_err(to_listen_error(format!("port {requested_port}")))
        }
        Address::Socket(path) => {
            listen_on_socket(path).map_err(to_listen_error(path.display().to_string()))
        }
    }
}

fn listen_on_socket(path: &Path) -> io::Result<(Listener, Option<u16>, String)> {
    // A killed sidecar leaves a stale socket. Any other file at `path` is preserved.
    let is_socket =
        fs::symlink_metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket());
    let is_connection_refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    if is_socket && std::os::unix::net::UnixStream::connect(path).is_err_and(is_connection_refused)
    {
        debug!(path = %path.display(), "removing stale socket");
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    let path = TempPath::try_from_path(std::path::absolute(path)?)?;
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    let url = format!("unix:{}", path.display());
    Ok((Listener::Unix(listener, path), None, url))
}
