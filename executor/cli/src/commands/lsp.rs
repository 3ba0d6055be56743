//! `nexa lsp`: runs the language server on stdin and stdout.

use std::path::{Path, PathBuf};

use clap::Args;
use nexa_agent::DiskSources;
use nexa_core::open::lock::LockedGoal;
use nexa_engine::ops::Engine;
use nexa_lsp::Host;

use crate::{CommandResult, discovery, output};

#[derive(Args)]
pub struct Lsp {
    /// The environment file [default: nexa.json beside each source]
    #[arg(long, value_name = "FILE")]
    environment: Option<PathBuf>,
    /// Accepted because some editors pass it. Stdio is the only transport.
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn run_command(self) -> CommandResult {
        let find_sources = |directory: &_| discovery::walk_sources(directory).flatten().collect();
        nexa_lsp::serve_editor(Host {
            disk: &DiskSources,
            environment: self.environment,
            find_sources,
            describe_strength,
        })
        .map(output::to_exit_code)
    }
}

/// Reads the default store beside `source`. It creates none.
fn describe_strength(source: &Path, entry: &LockedGoal) -> Option<String> {
    let store =
        Some(source.with_file_name(nexa_store::DEFAULT_PATH)).filter(|path| path.is_file())?;
    let strength = Engine::open_allowing_read_only(&store)
        .ok()?
        .find_strength(entry)
        .ok()?;
    strength.map(|strength| strength.to_string())
}
