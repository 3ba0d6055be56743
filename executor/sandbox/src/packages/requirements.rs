//! A requirements file, restricted to exact versions from the user's package index.
//!
//! The file may come from an untrusted repository. Options, paths and URLs could make an installer
//! run code or contact other hosts, so the installer receives only lines that this module generates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use nexa_core::digest::Digest;
use pep508_rs::pep440_rs::Operator;
use pep508_rs::{MarkerTree, Requirement, VersionOrUrl};
use serde::Serialize;

use super::RequirementProblem;
use super::npm::{NpmLockfile, is_npm_lockfile};
use super::pep508::{create_marker_environment, parse_requirement};
use super::problem::truncate_for_message;
use crate::SandboxError;
use crate::protocol::PythonInfo;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirements {
    pins: Vec<String>,
    lines: BTreeSet<PinnedRequirement>,
    /// If this is set, there are no Python packages.
    npm_lockfile: Option<NpmLockfile>,
    digest: String,
}

/// The serialised fields determine the digest, so `version` and `marker` keep the file's spelling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct PinnedRequirement {
    name: String,
    version: String,
    marker: Option<String>,
    hashes: BTreeSet<String>,
    #[serde(skip)]
    marker_tree: MarkerTree,
}

impl Requirements {
    /// Parses the `bytes` of the file at `path`, whose name tells an npm lockfile from Python pins.
    pub fn from_file(path: &Path, bytes: &[u8]) -> Result<Self, SandboxError> {
        if !is_npm_lockfile(path) {
            return Self::from_bytes(bytes);
        }
        let lockfile = NpmLockfile::parse(bytes, nexa_fs::get_parent_directory(path))?;
        Ok(Self {
            pins: Vec::new(),
            lines: BTreeSet::new(),
            digest: lockfile.compute_digest().to_string(),
            npm_lockfile: Some(lockfile),
        })
    }

    /// Parses a file's `bytes`: UTF-8, or UTF-16 with a byte order mark. An undecodable byte is an
    /// error only outside a comment.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SandboxError> {
        let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
        Self::parse(&text)
    }

    pub fn parse(text: &str) -> Result<Self, SandboxError> {
        let mut lines_by_key = BTreeMap::new();
        for (line_number, statement) in split_statements(text) {
            let to_error = |problem| SandboxError::RequirementsInvalid {
                line: line_number,
                problem,
            };
            let line = PinnedRequirement::parse(statement.trim()).map_err(to_error)?;
            let key = (line.name.clone(), line.marker.clone());
            if lines_by_key
                .get(&key)
                .is_some_and(|previous| *previous != line)
            {
                return Err(to_error(RequirementProblem::Duplicate(line.name)));
            }
            lines_by_key.insert(key, line);
        }
        let lines: BTreeSet<PinnedRequirement> = lines_by_key.into_values().collect();
        Ok(Self {
            pins: lines
                .iter()
                .map(PinnedRequirement::format_with_marker)
                .collect(),
            digest: Digest::from_value(&lines).to_string(),
            lines,
            npm_lockfile: None,
        })
    }

    /// Returns a digest that is independent of line order, comments, whitespace and line endings.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Returns each Python package as `name==version` followed by any marker, sorted.
    pub fn pins(&self) -> &[String] {
        &self.pins
    }

    pub(crate) fn get_npm_lockfile(&self) -> Option<&NpmLockfile> {
        self.npm_lockfile.as_ref()
    }

    pub(crate) fn has_markers(&self) -> bool {
        self.lines.iter().any(|line| line.marker.is_some())
    }

    /// Returns `name==version` for each package whose marker is true for `python`, or
    /// `name@version` for each direct npm dependency.
    pub(crate) fn select_pins(&self, python: &PythonInfo) -> Result<Vec<String>, SandboxError> {
        if let Some(lockfile) = &self.npm_lockfile {
            return Ok(lockfile.list_direct_pins());
        }
        Ok(self
            .select_lines(python)?
            .map(PinnedRequirement::format_pin)
            .collect())
    }

    /// Returns the requirements file for the installer. If two markers of one package are both
    /// true for `python`, the installer gets both pins and reports the conflict.
    pub(crate) fn format_for_installer(&self, python: &PythonInfo) -> Result<String, SandboxError> {
        Ok(self
            .select_lines(python)?
            .map(|line| line.format_with_hashes() + "\n")
            .collect())
    }

    fn select_lines(
        &self,
        python: &PythonInfo,
    ) -> Result<impl Iterator<Item = &PinnedRequirement>, SandboxError> {
        let environment = create_marker_environment(python)?;
        Ok(self
            .lines
            .iter()
            .filter(move |line| line.marker_tree.evaluate(&environment, &[])))
    }
}

/// Splits `text` into statements, each with its first line number. Removes comments, and joins
/// lines that end with a backslash.
pub(super) fn split_statements(text: &str) -> Vec<(usize, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut statements: Vec<(usize, String)> = Vec::new();
    let mut is_continuation = false;
    for (line, line_number) in text.split(['\n', '\r']).zip(1..) {
        let line = line.split('#').next().unwrap_or_default().trim();
        let content = line.trim_end_matches('\\');
        match statements.last_mut() {
            Some((_, statement)) if is_continuation => *statement += &format!(" {content}"),
            _ => statements.push((line_number, content.to_owned())),
        }
        is_continuation = line.ends_with('\\');
    }
    statements.retain(|(_, statement)| !statement.trim().is_empty());
    statements
}

impl PinnedRequirement {
    fn parse(statement: &str) -> Result<Self, RequirementProblem> {
        check_package_source(statement)?;
        let mut parts = statement.split("--hash").map(str::trim);
        let text = parts.next().unwrap_or_default();
        let requirement = parse_requirement(text)?;
        let (pin, marker) = match text.split_once(';') {
            Some((pin, marker)) => (pin, Some(marker.trim())),
            None => (text, None),
        };
        let version = pin.split_once("==").map_or("", |(_, version)| version);
        let version = version.trim_matches([' ', '\t', ')']);
        if !has_exact_version(&requirement) || has_archive_extension(version) {
            return Err(RequirementProblem::Unpinned(truncate_for_message(text)));
        }
        // Extras are dropped, because they only add dependencies, which must be pinned separately.
        Ok(Self {
            name: requirement.name.to_string(),
            version: version.to_owned(),
            marker: marker.map(String::from),
            hashes: parts.map(parse_hash).collect::<Result<_, _>>()?,
            marker_tree: requirement.marker,
        })
    }

    fn format_pin(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    fn format_with_marker(&self) -> String {
        match &self.marker {
            Some(marker) => format!("{} ; {marker}", self.format_pin()),
            None => self.format_pin(),
        }
    }

    fn format_with_hashes(&self) -> String {
        let hashes = self.hashes.iter().map(|hash| format!(" --hash={hash}"));
        self.format_pin() + &String::from_iter(hashes)
    }
}

/// Rejects a `statement` that is an option, a path or a URL.
fn check_package_source(statement: &str) -> Result<(), RequirementProblem> {
    if statement.starts_with('-') {
        Err(RequirementProblem::from_option(statement))
    } else if statement.starts_with(['.', '/']) || statement.contains("file:") {
        Err(RequirementProblem::LocalProject)
    } else if statement.contains("://") || statement.contains('@') {
        Err(RequirementProblem::Url)
    } else {
        Ok(())
    }
}

fn has_exact_version(requirement: &Requirement) -> bool {
    let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &requirement.version_or_url else {
        return false;
    };
    matches!(&**specifiers, [specifier] if *specifier.operator() == Operator::Equal)
}

/// Parses the `argument` after `--hash`, which may start with `=`.
fn parse_hash(argument: &str) -> Result<String, RequirementProblem> {
    let hash = argument.strip_prefix('=').unwrap_or(argument).trim_start();
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || character == ':';
    if hash.is_empty() || !hash.chars().all(is_allowed) {
        return Err(RequirementProblem::InvalidHash(truncate_for_message(hash)));
    }
    Ok(hash.to_owned())
}

/// Returns whether `version` contains an archive extension, which makes pip treat the requirement
/// as a path.
fn has_archive_extension(version: &str) -> bool {
    let version = version.to_ascii_lowercase();
    let extensions = [".whl", ".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz"];
    extensions
        .iter()
        .any(|extension| version.contains(extension))
}
