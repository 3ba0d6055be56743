//! Pins a repository's test dependencies, with uv or npm. Neither builds or runs a package.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use fs_err as fs;
use tokio::process::Command;
use tracing::{debug, info};

use super::npm::resolve_npm_lockfile;
use super::pep508::create_marker_environment;
use super::project::{PythonProject, TestDependencies};
use super::wheels::get_uv_platform;
use crate::protocol::PythonInfo;
use crate::{SandboxError, cache};

/// The name of the requirements file that `nexa prepare` generates for a Python repository.
pub const GENERATED_REQUIREMENTS_NAME: &str = "nexa-requirements.txt";
/// The name of the lockfile that `nexa prepare` generates for a JavaScript repository without one.
pub const GENERATED_LOCKFILE_NAME: &str = "nexa-package-lock.json";
/// The first line of a requirements file that `nexa prepare` has yet to resolve.
const UNRESOLVED_MARKER: &str = "# nexa: unresolved";
const RESOLVED_HEADER: &str = "\
# The packages that the tests may import in the sandbox, pinned by `nexa prepare`.
# To resolve them again, or to add an unpinned one, make `# nexa: unresolved` the first line.
";
/// pip's settings, and the variables that give uv the same package sources.
const INDEX_VARIABLES: [(&str, &str); 4] = [
    ("index-url", "UV_DEFAULT_INDEX"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ("find-links", "UV_FIND_LINKS"),
    ("cert", "SSL_CERT_FILE"),
];

/// The content for a generated requirements file.
pub struct ResolvedPackages {
    pub content: String,
    /// The dependencies that were omitted because they are not on a registry.
    pub skipped_names: Vec<String>,
}

/// Returns whether `path` is a file that `nexa prepare` generates, and is missing or unresolved.
pub fn needs_resolution(path: &Path) -> bool {
    let names = [GENERATED_REQUIREMENTS_NAME, GENERATED_LOCKFILE_NAME];
    names.iter().any(|name| path.ends_with(name))
        && match fs::read_to_string(path) {
            Ok(text) => text.starts_with(UNRESOLVED_MARKER),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
}

/// Resolves the dependencies of the project that contains the requirements file `path`.
pub(crate) async fn resolve_packages(
    path: &Path,
    python: &PythonInfo,
) -> Result<ResolvedPackages, SandboxError> {
    let project_directory = nexa_fs::get_parent_directory(path);
    let cache_directory = cache::get_cache_directory()?;
    let to_error = SandboxError::from_cache_io(&cache_directory);
    fs::create_dir_all(&cache_directory).map_err(&to_error)?;
    let staging = tempfile::tempdir_in(&cache_directory).map_err(&to_error)?;
    if path.ends_with(GENERATED_LOCKFILE_NAME) {
        let (content, skipped_names) =
            resolve_npm_lockfile(project_directory, staging.path()).await?;
        return Ok(ResolvedPackages {
            content,
            skipped_names,
        });
    }
    let extra_text = fs::read_to_string(path).unwrap_or_default() + "\npytest";
    let dependencies = PythonProject::from_files(&project_directory)?
        .find_test_dependencies(&extra_text, &create_marker_environment(python)?)?;
    let pins = compile_requirements(&dependencies, python, staging.path()).await?;
    Ok(ResolvedPackages {
        content: RESOLVED_HEADER.to_owned() + &pins,
        skipped_names: dependencies.skipped_names,
    })
}

/// Runs `uv pip compile` in `directory`. pip cannot replace it: pip evaluates markers for the
/// host's interpreter, and builds a dependency that is a URL.
async fn compile_requirements(
    dependencies: &TestDependencies,
    python: &PythonInfo,
    directory: &Path,
) -> Result<String, SandboxError> {
    let to_error = SandboxError::from_cache_io(directory);
    let requirements = Vec::from_iter(dependencies.requirements.iter().cloned());
    fs::write(directory.join("tests.in"), requirements.join("\n")).map_err(&to_error)?;
    fs::write(
        directory.join("locked.txt"),
        dependencies.constraints.join("\n"),
    )
    .map_err(&to_error)?;
    let [major, minor, patch] = python.version;
    let mut command = create_command(find_uv(directory).await?, directory);
    command
        .args([
            "pip",
            "compile",
            "tests.in",
            "--constraints=locked.txt",
            "--quiet",
        ])
        .args([
            "--only-binary=:all:",
            "--no-python-downloads",
            "--no-header",
            "--no-annotate",
        ])
        .arg(format!("--python-version={major}.{minor}.{patch}"))
        .arg(format!("--python-platform={}", get_uv_platform(python)));
    copy_pip_settings(&mut command, directory).await;
    let output = require_success("uv", command.output().await)?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Returns the `uv` on `PATH`, or else one that pip installs in `directory`.
async fn find_uv(directory: &Path) -> Result<PathBuf, SandboxError> {
    let version = create_command("uv", directory)
        .arg("--version")
        .output()
        .await;
    if version.is_ok_and(|output| output.status.success()) {
        return Ok("uv".into());
    }
    info!("installing uv with pip");
    let output = create_command("python3", directory)
        .args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-input",
            "--no-user",
            "--no-deps",
        ])
        .args(["--only-binary=:all:", "--target=tools", "uv"])
        .envs([("PIP_REQUIRE_VIRTUALENV", "0"), ("PIP_REQUIRE_HASHES", "0")])
        .output()
        .await;
    require_success("pip, which installs uv,", output)?;
    Ok(directory.join("tools/bin/uv"))
}

/// Gives the uv `command` the package sources of pip, which later installs the pinned versions.
async fn copy_pip_settings(command: &mut Command, directory: &Path) {
    let mut pip = create_command("python3", directory);
    let output = pip.args(["-m", "pip", "config", "list"]).output().await;
    let listing =
        output.map_or_default(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    // A variable overrides a command's section, which overrides the global section.
    let get_setting = |key: &str| {
        [":env:", "download", "install", "global"]
            .iter()
            .find_map(|section| {
                let prefix = format!("{section}.{key}=");
                let value = listing
                    .lines()
                    .find_map(|line| line.strip_prefix(&prefix))?;
                Some(
                    value
                        .trim_matches(['\'', '"'])
                        .replace("\\n", " ")
                        .trim()
                        .to_owned(),
                )
            })
    };
    for (key, variable) in INDEX_VARIABLES {
        if let Some(value) = get_setting(key).filter(|_| std::env::var_os(variable).is_none()) {
            debug!(key, variable, "passing a setting of pip to uv");
            let separator = if key == "find-links" { "," } else { " " };
            command.env(variable, value.replace(' ', separator));
        }
    }
    if get_setting("no-index").is_some_and(|value| !["0", "false", "no", "off"].contains(&&*value))
    {
        command.arg("--no-index");
    }
}

fn create_command(program: impl AsRef<Path>, directory: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command
        .current_dir(directory)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
}

fn require_success(
    program: &'static str,
    output: io::Result<Output>,
) -> Result<Output, SandboxError> {
    let output = match output {
        Ok(output) if output.status.success() => return Ok(output),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(SandboxError::ResolutionFailed { program, output })
}
