//! Separates a patch's changes to tests and to the runner's configuration from its fix, so that
//! the patch cannot pass by weakening a check.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use nexa_sandbox::parse_toml;
use serde_json::Value;

use crate::repository::error::RepositoryError;
use crate::repository::patch::Change;
use crate::repository::path::RepoPath;
use crate::repository::snapshot::Snapshot;

const TEST_GLOBS: &[&str] = &[
    "test/",
    "tests/",
    "test.py",
    "tests.py",
    "test_*.py",
    "*_test.py",
    "__tests__/",
    "__mocks__/",
    "__snapshots__/",
    "*.{test,spec}.{js,mjs,cjs,jsx,ts,mts,cts,tsx}",
    "{test,test-*,*-test,*_test}.{js,mjs,cjs,ts,mts,cts}",
];

const CONFIGURATION_GLOBS: &[&str] = &[
    "conftest.py",
    "noxfile.py",
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "setup.cfg",
    "tox.ini",
    ".coveragerc",
    // Python loads these automatically, or they would shadow the test runner.
    "sitecustomize.py",
    "usercustomize.py",
    "*.pth",
    "*.dist-info/",
    "*.egg-info/",
    "pytest.py",
    "pytest/",
    "_pytest/",
    "pluggy.py",
    "pluggy/",
    "unittest.py",
    "unittest/",
    "package.json",
    "{jest,vitest,vite,babel}.{config,setup,workspace}.*",
    "setupTests.*",
    "node.config.json",
    ".mocharc*",
    "mocha.opts",
    ".babelrc*",
];

/// The parts of `pyproject.toml` and `package.json` that can alter how tests run.
const RUNNER_POINTERS: [&str; 8] = [
    "/tool",
    "/project/entry-points",
    "/project/scripts",
    "/scripts",
    "/jest",
    "/mocha",
    "/babel",
    "/config",
];

/// The changes of a patch in two partitions: one for a check that reports per test, and one for a
/// check that has only an exit status.
#[derive(Default)]
pub(crate) struct ClassifiedChanges<'a> {
    pub sources: Vec<&'a Change>,
    pub tests: Vec<&'a Change>,
    pub configuration: Vec<&'a Change>,
    /// Whether the check's own `protect` matches one of `tests`, whose old versions must then pass.
    pub must_keep_old_tests: bool,
    pub protected: Vec<&'a Change>,
    pub unprotected: Vec<&'a Change>,
}

impl<'a> ClassifiedChanges<'a> {
    /// `protect` has the check's globs. `None` protects tests and configuration.
    pub fn new(
        snapshot: &Snapshot,
        protect: Option<&[String]>,
        changes: &'a [Change],
    ) -> Result<Self, RepositoryError> {
        let test_paths = PathMatcher::new(TEST_GLOBS)?;
        let configuration_paths = PathMatcher::new(CONFIGURATION_GLOBS)?;
        let listed_paths = PathMatcher::new(protect.unwrap_or_default())?;
        let mut classified = Self::default();
        for change in changes {
            let is_listed = listed_paths.matches_path(&change.path);
            let is_configuration = configuration_paths.matches_path(&change.path)
                && may_affect_runner(snapshot, change);
            let is_test = is_listed || test_paths.matches_path(&change.path);
            if is_configuration {
                classified.configuration.push(change);
            } else if is_test {
                classified.tests.push(change);
                classified.must_keep_old_tests |= is_listed;
            } else {
                classified.sources.push(change);
            }
            if is_listed || (protect.is_none() && (is_test || is_configuration)) {
                classified.protected.push(change);
            } else {
                classified.unprotected.push(change);
            }
        }
        Ok(classified)
    }
}

/// Returns whether each of `paths` is a test file by default.
pub(crate) fn are_test_paths<'a>(
    mut paths: impl Iterator<Item = &'a RepoPath>,
) -> Result<bool, RepositoryError> {
    let test_paths = PathMatcher::new(TEST_GLOBS)?;
    Ok(paths.all(|path| test_paths.matches_path(path)))
}

/// Returns false if `change` alters only a manifest's metadata, such as its version.
fn may_affect_runner(snapshot: &Snapshot, change: &Change) -> bool {
    let select_settings = |text: &str| {
        let manifest: Value = match change.path.file_name() {
            "pyproject.toml" => parse_toml("pyproject.toml", text).ok()?,
            "package.json" => serde_json::from_str(text).ok()?,
            _ => return None,
        };
        Some(RUNNER_POINTERS.map(|pointer| manifest.pointer(pointer).cloned()))
    };
    let old_text = snapshot
        .files()
        .get(&change.path)
        .and_then(|file| file.as_text());
    let old_settings = old_text.and_then(select_settings);
    old_settings.is_none() || old_settings != change.content.as_deref().and_then(select_settings)
}

struct PathMatcher(Gitignore);

impl PathMatcher {
    /// Compiles `globs` with `.gitignore` syntax.
    fn new(globs: &[impl AsRef<str>]) -> Result<Self, RepositoryError> {
        let build = || {
            let mut builder = GitignoreBuilder::new(".");
            builder.case_insensitive(true)?.allow_unclosed_class(false);
            for glob in globs {
                builder.add_line(None, glob.as_ref())?;
            }
            builder.build()
        };
        build()
            .map(Self)
            .map_err(|error| RepositoryError::InvalidGlob {
                pattern: "protect".to_owned(),
                cause: error.to_string(),
            })
    }

    fn matches_path(&self, path: &RepoPath) -> bool {
        let matched = self.0.matched_path_or_any_parents(path.as_str(), false);
        matched.is_ignore()
    }
}
