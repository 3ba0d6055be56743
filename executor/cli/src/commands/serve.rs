//! `nexa serve`: runs the sidecar, which serves the playground and the HTTP API.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use clap::{Args, ValueEnum};
use nexa_agent::{FileAccess, Permissions};
use nexa_core::error::Failure;
use nexa_engine::ops::EnvironmentFile;
use nexa_server::{Address, Options, ServeError, Server, SignInLink};
use serde_json::json;
use tokio::process::Command;

use crate::args::{BudgetFlags, StateFlag};
use crate::output::{self, BOLD, SUCCESS, WARNING, escape_control_chars};
use crate::{CommandResult, runtime};

const OPENED_LINK_LIFETIME: Duration = Duration::from_secs(120);
const PRINTED_LINK_LIFETIME: Duration = Duration::from_secs(12 * 3600);
const SYSTEM_OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

#[derive(Args)]
pub struct Serve {
    /// A language 2.4 program with a `server` block, which fails with `unsupported_feature`
    #[arg(hide = true)]
    file: Option<PathBuf>,
    /// An environment that clients may choose (repeatable) [default: nexa.json in this directory]
    #[arg(long, value_name = "FILE")]
    environment: Vec<PathBuf>,
    /// A repository that clients may propose changes to (repeatable)
    #[arg(long, value_name = "DIR")]
    repository: Vec<PathBuf>,
    /// The permissions of clients' agent programs on this machine [default: none]
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    agent_allow: Vec<AgentPermission>,
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 7345)]
    port: u16,
    /// Listen on a Unix socket instead
    #[arg(long, value_name = "PATH", conflicts_with_all = ["port", "open"])]
    socket: Option<PathBuf>,
    /// Let pages from exactly this origin call the API (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Open the playground in a browser, signed in
    #[arg(long)]
    open: bool,
    /// Print the URL and the token file as one line of JSON
    #[arg(long)]
    pub json: bool,
    /// Print the OpenAPI document, and exit
    #[arg(long)]
    openapi: bool,
    /// The Docker context [default: the current context]
    #[arg(long, value_name = "NAME")]
    docker_context: Option<String>,
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    budget: BudgetFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum AgentPermission {
    /// Read the working directory, except its secrets files
    Read,
    /// Also change those files
    Write,
    /// Run any program as the current user
    Commands,
    /// Send HTTP requests to any address
    Requests,
}

impl Serve {
    pub fn run_command(self) -> CommandResult {
        if self.file.is_some() {
            return Err(super::agent_language::create_unsupported_error(
                "nexa serve FILE",
                "the web server",
            ));
        }
        if self.openapi {
            output::print_json(&nexa_server::generate_openapi())?;
            return Ok(ExitCode::SUCCESS);
        }
        let options = self.create_options()?;
        runtime::block_on_all_cores(async |stop| {
            let server = Server::bind_listener(options).await?;
            self.print_address(&server)?;
            if self.open {
                open_browser(&server)?;
            }
            // A link grants approval rights, so it is printed only to a terminal, never to a log
            // file.
            if !self.json && self.socket.is_none() && io::stdout().is_terminal() {
                tokio::spawn(print_sign_in_links(server.create_link_factory()));
            }
            server.serve_until(stop).await;
            Ok(ExitCode::SUCCESS)
        })
    }

    fn create_options(&self) -> Result<Options, Failure> {
        let load = |path| EnvironmentFile::load_for_source(path, Path::new(""));
        let environments = if self.environment.is_empty() {
            vec![load(None)?]
        } else {
            self.environment
                .iter()
                .map(|path| load(Some(path.as_path())))
                .collect::<Result<_, _>>()?
        };
        Ok(Options {
            address: self
                .socket
                .clone()
                .map_or(Address::Port(self.port), Address::Socket),
            environments,
            has_named_environments: !self.environment.is_empty(),
            repositories: self.repository.clone(),
            agent_permissions: self.create_agent_permissions(),
            state: self.state.state.clone(),
            allowed_origins: self.allow_origin.clone(),
            docker_context: self.docker_context.clone(),
            budget: self.budget.to_budget(),
        })
    }

    fn create_agent_permissions(&self) -> Permissions {
        let allows = |permission| self.agent_allow.contains(&permission);
        let can_read = allows(AgentPermission::Read) || allows(AgentPermission::Write);
        Permissions {
            read: if can_read {
                FileAccess::WorkingDirectory
            } else {
                FileAccess::Nowhere
            },
            write: allows(AgentPermission::Write),
            commands: allows(AgentPermission::Commands),
            requests: allows(AgentPermission::Requests),
            ..Permissions::default()
        }
    }

    fn print_address(&self, server: &Server) -> Result<(), Failure> {
        let (url, token_file) = (server.url(), server.token_file().to_string_lossy());
        if self.json {
            return output::print_json(&json!({"url": url, "token_file": token_file}));
        }
        output::print_line(format_args!(
            "{SUCCESS}Listening{SUCCESS:#} on {}; Ctrl-C stops it\nThe token is in {}",
            escape_control_chars(url),
            escape_control_chars(&token_file)
        ))
    }
}

fn open_browser(server: &Server) -> Result<(), Failure> {
    let mut link = server.create_link_factory()()?;
    let page = link.write_page(server.token_file().with_extension("html"))?;
    let page = url::Url::from_file_path(page)
        .map_or_else(|()| page.into(), |url| OsString::from(url.as_str()));
    let browser = std::env::var("BROWSER")
        .ok()
        .filter(|name| !name.is_empty());
    let mut command = Command::new(browser.as_deref().unwrap_or(SYSTEM_OPENER));
    // A separate process group lets the browser survive the Ctrl-C that stops the sidecar.
    command.arg(page).process_group(0).stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    tokio::spawn(link.expire_after(OPENED_LINK_LIFETIME));
    tokio::spawn(async move {
        let status = command.status().await;
        tracing::debug!(?status, "browser command finished");
        if !status.is_ok_and(|status| status.success()) {
            output::print_stderr(format_args!(
                "{WARNING}warning{WARNING:#}: cannot open a browser; set BROWSER to a browser's executable"
            ));
        }
    });
    Ok(())
}

async fn print_sign_in_links(create_link: impl Fn() -> Result<SignInLink, ServeError>) {
    while let Ok(link) = create_link() {
        let url = link.url();
        let message = format!("To sign a browser in (works once): {BOLD}{url}{BOLD:#}");
        if output::print_line(message).is_err() {
            return;
        }
        link.expire_after(PRINTED_LINK_LIFETIME).await;
    }
}
