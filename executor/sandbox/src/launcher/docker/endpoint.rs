//! Chooses an engine as the `docker` command does, and creates a client for its transport.

use std::path::{Path, PathBuf};
use std::{env, fs};

use bollard::errors::Error;
use bollard::{API_DEFAULT_VERSION, Docker, KnownHosts, SshOptions, context};
use nexa_core::digest::Digest;
use serde_json::Value;

use crate::SandboxError;

const DEFAULT_ENDPOINT: &str = "unix:///var/run/docker.sock";
/// This context selects `DOCKER_HOST`, or else `DEFAULT_ENDPOINT`.
const DEFAULT_CONTEXT: &str = "default";
const CA_FILE_NAME: &str = "ca.pem";
pub const CONTROL_TIMEOUT_SECONDS: u64 = 20;

pub struct Endpoint {
    pub address: String,
    transport: Transport,
}

enum Transport {
    Socket,
    Tcp,
    Tls { certificate_directory: PathBuf },
    Ssh,
}

/// Returns the endpoint of `context_name`, else of `DOCKER_HOST`, else of the current context.
pub fn select_endpoint(context_name: Option<&str>) -> Result<Endpoint, SandboxError> {
    let host = read_variable("DOCKER_HOST");
    let get_current_context = || context::current_context_name().filter(|_| host.is_none());
    let name = context_name.map(String::from).or_else(get_current_context);
    let (address, context_certificates) = match name.filter(|name| name != DEFAULT_CONTEXT) {
        Some(name) => match context::host_for_context(&name, DEFAULT_ENDPOINT) {
            Ok(address) => (address, find_context_certificates(&name)),
            Err(_) => return Err(SandboxError::ContextMissing { name }),
        },
        None => (host.unwrap_or_else(|| DEFAULT_ENDPOINT.into()), None),
    };
    let requires_tls = context_certificates.is_some()
        || address.starts_with("https://")
        || read_variable("DOCKER_TLS_VERIFY")
            .or(read_variable("DOCKER_TLS"))
            .is_some();
    let transport = match address.split_once("://") {
        // The client ignores a socket path, so it would connect to a different engine.
        Some(("ssh", destination)) if destination.trim_end_matches('/').contains('/') => {
            return Err(SandboxError::SshSocketPathUnsupported { endpoint: address });
        }
        Some(("ssh", _)) => Transport::Ssh,
        Some(("tcp" | "http" | "https", _)) if requires_tls => {
            let certificate_directory = context_certificates
                .or_else(|| read_variable("DOCKER_CERT_PATH").map(PathBuf::from))
                .unwrap_or_else(get_config_directory);
            let ca_path = certificate_directory.join(CA_FILE_NAME);
            if !ca_path.is_file() {
                return Err(SandboxError::CaCertificateMissing {
                    endpoint: address,
                    path: ca_path.display().to_string(),
                });
            }
            Transport::Tls {
                certificate_directory,
            }
        }
        Some(("tcp" | "http", _)) => Transport::Tcp,
        Some(_) | None => Transport::Socket,
    };
    Ok(Endpoint { address, transport })
}

impl Endpoint {
    pub fn create_client(&self) -> Result<Docker, Error> {
        let (address, timeout) = (self.address.as_str(), CONTROL_TIMEOUT_SECONDS);
        match &self.transport {
            Transport::Socket => Docker::connect_with_host(address),
            Transport::Tcp => Docker::connect_with_http(address, timeout, API_DEFAULT_VERSION),
            Transport::Tls {
                certificate_directory,
            } => Docker::connect_with_ssl(
                address.trim_start_matches("http://"),
                &certificate_directory.join("key.pem"),
                &certificate_directory.join("cert.pem"),
                &certificate_directory.join(CA_FILE_NAME),
                timeout,
                API_DEFAULT_VERSION,
            ),
            Transport::Ssh => {
                // By default the client would trust an unknown host key, and record it.
                let mut options = SshOptions::default();
                options.known_hosts_check = Some(KnownHosts::Strict);
                Docker::connect_with_ssh_options(address, timeout, API_DEFAULT_VERSION, options)
            }
        }
    }
}

/// Returns the certificate directory of the context `name` if that context uses TLS, which it does
/// if the directory exists or `SkipTLSVerify` is set. The client library reads neither.
fn find_context_certificates(name: &str) -> Option<PathBuf> {
    let contexts_directory = get_config_directory().join("contexts");
    let id = Digest::from_bytes(name);
    let directory = contexts_directory.join(format!("tls/{id}/docker"));
    let metadata_path = contexts_directory.join(format!("meta/{id}/meta.json"));
    (directory.exists() || read_skip_tls_verify(&metadata_path)?).then_some(directory)
}

fn read_skip_tls_verify(metadata_path: &Path) -> Option<bool> {
    let metadata: Value = serde_json::from_slice(&fs::read(metadata_path).ok()?).ok()?;
    metadata
        .pointer("/Endpoints/docker/SkipTLSVerify")?
        .as_bool()
}

fn get_config_directory() -> PathBuf {
    let get_default = || env::home_dir().unwrap_or_default().join(".docker");
    read_variable("DOCKER_CONFIG").map_or_else(get_default, PathBuf::from)
}

fn read_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
