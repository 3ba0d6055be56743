//! `nexa prepare`: installs the environment's packages for its sandbox.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use nexa_core::error::Failure;
use nexa_engine::ops::LoadedEnvironment;
use serde_json::json;

use crate::args::EnvironmentFlags;
use crate::output::{self, SUCCESS, WARNING, escape_control_chars, format_count};
use crate::{CommandResult, runtime};

#[derive(Args)]
pub struct Prepare {
    /// A program whose directory contains nexa.json [default: the working directory]
    file: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    environment: EnvironmentFlags,
}

impl Prepare {
    pub fn run_command(self) -> CommandResult {
        if let Some(file) = &self.file {
            // A mistyped path must fail, not be reported as a project without packages.
            nexa_fs::user_file::read_text(file)?;
        }
        let source = self.file.unwrap_or_default();
        resolve_generated_requirements(&self.environment, &source)?;
        let environment = self.environment.load_environment(&source)?;
        let sandbox = environment.sandboxes().launcher_kind();
        let prepare = async || {
            let package_count = environment.sandboxes().list_packages().await?.len();
            if package_count > 0 && !self.json {
                let packages = format_count(package_count, "package");
                output::print_stderr(format_args!(
                    "Preparing {packages} for the {sandbox} sandbox"
                ));
            }
            environment.sandboxes().prepare_packages().await
        };
        let prepared = runtime::block_on(async |cancel| {
            let prepared = cancel.run_until_cancelled(prepare());
            Ok(prepared.await.ok_or_else(Failure::cancelled)??)
        })?;
        let (packages, installed) = (prepared.packages, prepared.installed);
        if self.json {
            let report = json!({"sandbox": sandbox, "packages": packages, "installed": installed});
            output::print_json(&report)?;
        } else if packages.is_empty() {
            output::print_line(
                "Nothing to prepare: the environment's `requirements` name no package for this sandbox",
            )?;
        } else {
            let verb = if installed {
                "Installed"
            } else {
                "Already prepared"
            };
            output::print_line(format_args!(
                "{SUCCESS}{verb}{SUCCESS:#}: {}",
                escape_control_chars(&packages.join(", "))
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Pins a repository's test dependencies, if its generated requirements file has yet to be resolved.
fn resolve_generated_requirements(flags: &EnvironmentFlags, source: &Path) -> Result<(), Failure> {
    let mut file = flags.load_file(source)?;
    let Some(path) = file
        .get_requirements_path()
        .filter(|path| nexa_sandbox::needs_resolution(path))
    else {
        return Ok(());
    };
    file.environment.requirements = None;
    let environment = LoadedEnvironment::new(file, flags.docker_context.clone())?;
    let name = escape_control_chars(&path.display().to_string()).to_string();
    output::print_stderr(format_args!("Resolving the test dependencies into {name}"));
    let resolved = runtime::block_on(async |cancel| {
        let resolved = cancel.run_until_cancelled(environment.sandboxes().resolve_packages(&path));
        Ok(resolved.await.ok_or_else(Failure::cancelled)??)
    })?;
    if !resolved.skipped_names.is_empty() {
        output::print_stderr(format_args!(
            "{WARNING}warning{WARNING:#}: these dependencies are not on a registry, and are omitted: {}",
            escape_control_chars(&resolved.skipped_names.join(", "))
        ));
    }
    Ok(nexa_fs::user_file::replace_file(&path, &resolved.content)?)
}
