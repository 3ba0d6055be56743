//! Unpacks wheels for the sandbox's interpreter with the host's pip or uv. No package code runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;
use std::{fs, io};

use pep508_rs::PackageName;
use pep508_rs::pep440_rs::{VersionSpecifier, VersionSpecifiers};
use tokio::process::Command;
use tracing::debug;

use super::distribution::{Distribution, find_version_conflicts, read_distributions};
use super::pep508::create_marker_environment;
use crate::protocol::PythonInfo;
use crate::{Requirements, SandboxError};

/// Installs `requirements` into `directory`, whose parent must be an empty staging directory.
pub async fn install_packages(
    requirements: &Requirements,
    python: &PythonInfo,
    directory: &Path,
) -> Result<(), SandboxError> {
    let to_error = SandboxError::from_cache_io(directory);
    fs::create_dir_all(directory).map_err(&to_error)?;
    if let Some(lockfile) = requirements.get_npm_lockfile() {
        return lockfile.install_packages(python, directory).await;
    }
    let requirements_text = requirements.format_for_installer(python)?;
    if requirements_text.is_empty() {
        return Ok(());
    }
    let installer = Installer::find_available(directory).await?;
    let distributions = installer
        .install_wheels(&requirements_text, python, directory)
        .await?;
    let conflicts = find_version_conflicts(&distributions);
    if !conflicts.is_empty() {
        return Err(SandboxError::RequirementsConflict { conflicts });
    }
    let missing = installer
        .find_missing_pins(distributions, python, directory)
        .await?;
    if !missing.is_empty() {
        return Err(SandboxError::RequirementsIncomplete { missing });
    }
    rewrite_shebangs(directory).map_err(&to_error)
}

#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Installer {
    Pip,
    Uv,
}

impl Installer {
    /// Returns the first installer that runs. pip is preferred, because uv ignores pip's index
    /// configuration.
    async fn find_available(directory: &Path) -> Result<Self, SandboxError> {
        for installer in [Self::Pip, Self::Uv] {
            let output = installer
                .create_command(directory)
                .arg("--version")
                .output()
                .await;
            let is_available = output.is_ok_and(|output| output.status.success());
            debug!(?installer, is_available, "probed an installer");
            if is_available {
                return Ok(installer);
            }
        }
        Err(SandboxError::InstallerMissing)
    }

    /// Returns a command that runs in the parent of `directory`, where neither the project nor a
    /// package can shadow the installer's modules.
    fn create_command(self, directory: &Path) -> Command {
        let (program, arguments): (_, &[&str]) = match self {
            Self::Pip => ("python3", &["-m", "pip"]),
            Self::Uv => ("uv", &[]),
        };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(nexa_fs::get_parent_directory(directory))
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// Installs the packages of `requirements_text` in `directory`, and returns their metadata.
    async fn install_wheels(
        self,
        requirements_text: &str,
        python: &PythonInfo,
        directory: &Path,
    ) -> Result<Vec<Distribution>, SandboxError> {
        let to_error = SandboxError::from_cache_io(directory);
        let requirements_path = directory.with_extension("txt");
        fs::write(&requirements_path, requirements_text).map_err(&to_error)?;
        let mut command = self.create_command(directory);
        match self {
            Self::Pip => {
                let wheel_paths = download_with_pip(&requirements_path, python, directory).await?;
                // The download has checked the hashes and `Requires-Python`.
                command
                    .args(["install", "--no-compile", "--no-user", "--no-index"])
                    .arg("--ignore-requires-python")
                    .args(wheel_paths)
                    .env("PIP_REQUIRE_HASHES", "0")
            }
            Self::Uv => command
                .args([
                    "pip",
                    "install",
                    "--link-mode=copy",
                    "--no-python-downloads",
                ])
                .arg("-r")
                .arg(requirements_path),
        };
        command.arg("--target").arg(directory);
        self.run_command(command, python, directory).await?;
        read_distributions(directory, &create_marker_environment(python)?).map_err(&to_error)
    }

    /// Runs `command` with the options that select wheels for `python`. Dependencies are never
    /// followed: one may be a URL of source code, which would be built.
    async fn run_command(
        self,
        mut command: Command,
        python: &PythonInfo,
        directory: &Path,
    ) -> Result<(), SandboxError> {
        match self {
            Self::Pip => command
                .arg("--no-input")
                .args(list_pip_platforms(python).map(|tag| format!("--platform={tag}")))
                .env("PIP_REQUIRE_VIRTUALENV", "0"),
            Self::Uv => command.arg(format!("--python-platform={}", get_uv_platform(python))),
        };
        let [major, minor, patch] = python.version;
        command
            .args(["--quiet", "--no-deps", "--only-binary=:all:"])
            .arg(format!("--python-version={major}.{minor}.{patch}"));
        let start_time = Instant::now();
        let output = command
            .output()
            .await
            .map_err(SandboxError::from_cache_io(directory))?;
        debug!(
            installer = ?self,
            exit_code = output.status.code(),
            elapsed = ?start_time.elapsed(),
            "the installer exited"
        );
        if output.status.success() {
            return Ok(());
        }
        Err(SandboxError::InstallFailed {
            installer: self.into(),
            output: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        })
    }

    /// Returns a pin for each transitive dependency of `distributions` that is not among them.
    /// A temporary installation beside `directory` finds its version and its own dependencies.
    async fn find_missing_pins(
        self,
        mut distributions: Vec<Distribution>,
        python: &PythonInfo,
        directory: &Path,
    ) -> Result<Vec<String>, SandboxError> {
        let mut known_names: BTreeSet<PackageName> = distributions
            .iter()
            .map(|distribution| distribution.name.clone())
            .collect();
        let mut missing_pins = Vec::new();
        loop {
            let mut ranges = BTreeMap::<PackageName, Vec<VersionSpecifier>>::new();
            for dependency in distributions
                .into_iter()
                .flat_map(|distribution| distribution.dependencies)
            {
                if !known_names.contains(&dependency.name) {
                    ranges
                        .entry(dependency.name)
                        .or_default()
                        .extend(dependency.specifiers);
                }
            }
            if ranges.is_empty() {
                missing_pins.sort();
                return Ok(missing_pins);
            }
            let mut requirements_text = String::new();
            for (name, range) in ranges {
                requirements_text += &format!("{name}{}\n", VersionSpecifiers::from_iter(range));
                known_names.insert(name);
            }
            let temporary_directory =
                directory.with_file_name(format!("unpinned-{}", known_names.len()));
            distributions = self
                .install_wheels(&requirements_text, python, &temporary_directory)
                .await?;
            missing_pins.extend(distributions.iter().map(Distribution::format_pin));
        }
    }
}

/// Downloads the wheels of `requirements_path` beside `directory`, and returns their paths.
///
/// Before pip 24.2, `pip install` compares `Requires-Python` with the host's interpreter even if
/// `--python-version` is given. `pip download` compares it with `--python-version`.
async fn download_with_pip(
    requirements_path: &Path,
    python: &PythonInfo,
    directory: &Path,
) -> Result<Vec<PathBuf>, SandboxError> {
    let wheel_directory = directory.with_extension("wheels");
    let mut command = Installer::Pip.create_command(directory);
    command.args(["download", "-r"]).arg(requirements_path);
    command.arg("--dest").arg(&wheel_directory);
    Installer::Pip
        .run_command(command, python, directory)
        .await?;
    fs::read_dir(&wheel_directory)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(SandboxError::from_cache_io(&wheel_directory))
}

/// Returns pip's platform tags, newest first. pip matches tags exactly, so every older C library
/// version is included.
fn list_pip_platforms(python: &PythonInfo) -> impl Iterator<Item = String> {
    let tags: Vec<String> = match python.glibc_minor {
        Some(newest) => (5..=newest)
            .rev()
            .map(|minor| format!("manylinux_2_{minor}"))
            .chain(["manylinux2014".into()])
            .collect(),
        None => vec!["musllinux_1_2".into(), "musllinux_1_1".into()],
    };
    tags.into_iter()
        .map(|tag| format!("{tag}_{}", python.machine))
}

/// Returns uv's platform name. uv accepts only certain glibc versions.
pub(super) fn get_uv_platform(python: &PythonInfo) -> String {
    let system = match python.glibc_minor {
        Some(minor @ 31..) => format!("manylinux_2_{}", minor.min(40)),
        Some(28..) => "manylinux_2_28".into(),
        Some(_) => "manylinux_2_17".into(),
        None => "unknown-linux-musl".into(),
    };
    format!("{}-{system}", python.machine)
}

/// Rewrites the shebang of each script in `directory/bin`, which has the host interpreter's path.
fn rewrite_shebangs(directory: &Path) -> io::Result<()> {
    for entry in fs::read_dir(directory.join("bin")).into_iter().flatten() {
        let path = entry?.path();
        if let Ok(script) = fs::read_to_string(&path)
            && let Some((first_line, rest)) = script.split_once('\n')
            && first_line.starts_with("#!")
            && (first_line.contains("python") || rest.starts_with("'''exec'"))
        {
            fs::write(&path, format!("#!/usr/bin/env python\n{rest}"))?;
        }
    }
    Ok(())
}
