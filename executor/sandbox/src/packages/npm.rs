//! npm packages: validates a lockfile, and installs it with the host's npm. No package code runs.
//!
//! The lockfile may come from an untrusted repository, so npm receives a copy without URLs, and
//! fetches each package from the user's registry. The integrity hashes still apply.

use std::path::Path;
use std::process::Stdio;

use fs_err as fs;
use nexa_core::digest::Digest;
use nexa_core::open::typescript::compute_packages_digest;
use nexa_fs::truncate_end;
use serde_json::{Map, Value};
use tokio::process::Command;
use tracing::debug;

use crate::SandboxError;
use crate::protocol::PythonInfo;

const MANIFEST_NAME: &str = "package.json";
const LOCKFILE_NAME: &str = "package-lock.json";
const DEPENDENCY_KEYS: [&str; 4] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
];
const MAX_QUOTED_CHARS: usize = 200;
const RESTRICTING_ARGUMENTS: &str = "--ignore-scripts --no-audit --no-fund --include=dev \
    --allow-git=none --allow-remote=none --allow-file=none --allow-directory=none";

/// Returns whether the requirements file at `path` is an npm lockfile.
pub fn is_npm_lockfile(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(LOCKFILE_NAME) || name == "npm-shrinkwrap.json"
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpmLockfile {
    lockfile: Value,
    settings: ResolverSettings,
}

/// The project's settings that npm needs to accept the lockfile, which does not record them.
#[derive(Clone, Debug, PartialEq, Eq)]
struct ResolverSettings {
    overrides: Value,
    has_legacy_peers: bool,
}

impl ResolverSettings {
    fn read_from(directory: &Path) -> Result<Self, SandboxError> {
        let manifest = read_manifest(directory).unwrap_or_default();
        let overrides = manifest.get("overrides").cloned();
        let overrides = overrides.unwrap_or_else(|| Map::new().into());
        validate_ranges("overrides", &overrides)?;
        let npmrc = fs::read_to_string(directory.join(".npmrc")).unwrap_or_default();
        let mut lines = npmrc.lines().map(|line| line.replace(' ', ""));
        Ok(Self {
            overrides,
            has_legacy_peers: lines.any(|line| line == "legacy-peer-deps=true"),
        })
    }

    /// Runs npm with `arguments` in `directory`, for a package with the dependencies of `manifest`.
    async fn run_npm(
        &self,
        arguments: &[&str],
        manifest: &Value,
        directory: &Path,
    ) -> Result<(), SandboxError> {
        let keys = DEPENDENCY_KEYS.iter().chain(&["peerDependenciesMeta"]);
        let mut members: Map<String, Value> = keys
            .filter_map(|key| Some((key.to_string(), manifest.get(key)?.clone())))
            .collect();
        members.insert("name".into(), "project".into());
        members.insert("overrides".into(), self.overrides.clone());
        fs::write(
            directory.join(MANIFEST_NAME),
            Value::from(members).to_string(),
        )
        .map_err(SandboxError::from_cache_io(directory))?;
        let output = Command::new("npm")
            .args(arguments)
            .args(RESTRICTING_ARGUMENTS.split_whitespace())
            .arg(format!("--legacy-peer-deps={}", self.has_legacy_peers))
            .current_dir(directory)
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
            .map_err(|error| SandboxError::NpmFailed {
                output: format!("cannot run `npm`: {error}"),
            })?;
        debug!(?arguments, exit_code = output.status.code(), "npm exited");
        if output.status.success() {
            return Ok(());
        }
        Err(SandboxError::NpmFailed {
            output: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        })
    }
}

impl NpmLockfile {
    /// Parses the `bytes` of a lockfile of the project in `directory`.
    pub fn parse(bytes: &[u8], directory: &Path) -> Result<Self, SandboxError> {
        let mut lockfile: Value = serde_json::from_slice(bytes)
            .map_err(|error| create_invalid_error(format!("it is not JSON: {error}")))?;
        let packages = lockfile.get_mut("packages").and_then(Value::as_object_mut);
        let packages = packages.ok_or_else(|| {
            create_invalid_error("it has no `packages`, so its `lockfileVersion` is below 2".into())
        })?;
        for (path, package) in packages.iter_mut() {
            if !path.is_empty() {
                validate_package(path, package)?;
            }
            for ranges in DEPENDENCY_KEYS.iter().filter_map(|key| package.get(key)) {
                validate_ranges(path, ranges)?;
            }
            if let Some(members) = package.as_object_mut() {
                members.remove("resolved");
            }
        }
        // The `dependencies` of version 2 repeat the packages with their URLs, so they are dropped.
        let lockfile = serde_json::json!({"lockfileVersion": 3, "packages": packages});
        Ok(Self {
            lockfile,
            settings: ResolverSettings::read_from(directory)?,
        })
    }

    /// Returns a digest that is independent of the project's own name and version.
    pub fn compute_digest(&self) -> Digest {
        let packages = self.lockfile.get("packages").and_then(Value::as_object);
        packages.map(compute_packages_digest).unwrap_or_default()
    }

    /// Returns `name@version` for each direct dependency.
    pub fn list_direct_pins(&self) -> Vec<String> {
        self.list_pins(&DEPENDENCY_KEYS)
    }

    /// Like [`Self::list_direct_pins`], without those that a deployed application lacks.
    pub fn list_runtime_pins(&self) -> Vec<String> {
        self.list_pins(&["dependencies", "peerDependencies"])
    }

    fn list_pins(&self, keys: &[&str]) -> Vec<String> {
        let root = self.get_root();
        let is_direct = |name: &str| keys.iter().any(|key| root[key].get(name).is_some());
        let pins = self.list_packages().filter_map(|(path, package)| {
            let name = path.strip_prefix("node_modules/")?;
            let version = package.get("version")?.as_str()?;
            is_direct(name).then(|| format!("{name}@{version}"))
        });
        pins.collect()
    }

    /// Creates `node_modules` in `directory`, for the platform on which `python` runs.
    pub async fn install_packages(
        &self,
        python: &PythonInfo,
        directory: &Path,
    ) -> Result<(), SandboxError> {
        fs::write(directory.join(LOCKFILE_NAME), self.lockfile.to_string())
            .map_err(SandboxError::from_cache_io(directory))?;
        let cpu = match python.machine.as_str() {
            "x86_64" => "x64",
            "aarch64" => "arm64",
            machine => machine,
        };
        let libc = python.glibc_minor.map_or("musl", |_| "glibc");
        let arguments = ["ci", "--os", "linux", "--cpu", cpu, "--libc", libc];
        self.settings
            .run_npm(&arguments, self.get_root(), directory)
            .await
    }

    fn get_root(&self) -> &Value {
        self.lockfile.pointer("/packages/").unwrap_or(&Value::Null)
    }

    fn list_packages(&self) -> impl Iterator<Item = (&String, &Value)> {
        let packages = self.lockfile.get("packages").and_then(Value::as_object);
        let packages = packages.into_iter().flatten();
        packages.filter(|(path, _)| !path.is_empty())
    }
}

/// Resolves the `package.json` in `project_directory`, with `staging_directory` as npm's working
/// directory. Returns the lockfile, and the names of the dependencies that are not on a registry.
pub async fn resolve_npm_lockfile(
    project_directory: &Path,
    staging_directory: &Path,
) -> Result<(String, Vec<String>), SandboxError> {
    let mut manifest = read_manifest(project_directory)?;
    let mut skipped_names = Vec::new();
    for key in DEPENDENCY_KEYS {
        if let Some(ranges) = manifest.get_mut(key).and_then(Value::as_object_mut) {
            ranges.retain(|name, range| {
                let is_valid = validate_ranges(name, range).is_ok();
                if !is_valid {
                    skipped_names.push(name.clone());
                }
                is_valid
            });
        }
    }
    let arguments = [
        "install",
        "--package-lock-only",
        "--lockfile-version=3",
        "--omit-lockfile-registry-resolved",
    ];
    ResolverSettings::read_from(project_directory)?
        .run_npm(&arguments, &manifest, staging_directory)
        .await?;
    let lockfile = fs::read_to_string(staging_directory.join(LOCKFILE_NAME))
        .map_err(SandboxError::from_cache_io(staging_directory))?;
    Ok((lockfile, skipped_names))
}

/// Reads the `package.json` in `directory`.
pub fn read_manifest(directory: &Path) -> Result<Value, SandboxError> {
    let read = || -> std::io::Result<Value> {
        let text = fs::read_to_string(directory.join(MANIFEST_NAME))?;
        Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
    };
    read().map_err(|error| SandboxError::ProjectFileInvalid {
        name: MANIFEST_NAME,
        cause: error.to_string(),
    })
}

/// Fails unless the lockfile entry `package` is a version from a registry, below `node_modules`.
fn validate_package(path: &str, package: &Value) -> Result<(), SandboxError> {
    let get_text = |key| package.get(key).and_then(Value::as_str);
    let is_version = |version: &str| {
        version.starts_with(|first: char| first.is_ascii_digit()) && is_registry_range(version)
    };
    let is_from_registry = path.starts_with("node_modules/")
        && !path.split(['/', '\\']).any(|name| name == "..")
        && package.get("link").is_none()
        && get_text("version").is_some_and(is_version)
        && get_text("resolved").is_none_or(|url| url.starts_with("http"));
    if is_from_registry {
        return Ok(());
    }
    Err(create_source_error(path))
}

/// Fails if a version range in `ranges`, which belongs to `name`, is a URL, a path or a repository.
fn validate_ranges(name: &str, ranges: &Value) -> Result<(), SandboxError> {
    match ranges {
        Value::Object(members) => members
            .iter()
            .try_for_each(|(name, range)| validate_ranges(name, range)),
        Value::String(range) if is_registry_range(range) => Ok(()),
        _ => Err(create_source_error(name)),
    }
}

fn is_registry_range(range: &str) -> bool {
    let is_path = range.starts_with('.') || range.ends_with(".tgz") || range.contains(".tar");
    // An alias or a reference to a dependency may have a scope, and npm resolves it on the registry.
    match range.strip_prefix("npm:").or(range.strip_prefix('$')) {
        Some(alias) => !is_path && !alias.contains(':'),
        None => !is_path && !range.contains([':', '/', '\\']),
    }
}

fn create_source_error(name: &str) -> SandboxError {
    create_invalid_error(format!(
        "{:?} is a workspace, a path, a URL or a git repository, not a version from a registry",
        truncate_end(name, MAX_QUOTED_CHARS)
    ))
}

fn create_invalid_error(cause: String) -> SandboxError {
    SandboxError::NpmLockfileInvalid { cause }
}
