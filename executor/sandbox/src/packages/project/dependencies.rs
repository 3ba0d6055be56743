//! Finds the packages that a project's tests need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pep508_rs::pep440_rs::Version;
use pep508_rs::{ExtraName, MarkerEnvironment, PackageName, VersionOrUrl};
use serde_json::Value;

use super::{PythonProject, collect_strings, find_capture, list_captures};
use super::{parse_ini, parse_toml, split_lines};
use crate::SandboxError;
use crate::packages::pep508::parse_requirement;
use crate::packages::requirements::split_statements;

/// Names of extras, groups and requirements files. Only the first tier that a project has is used,
/// because development groups add linters and documentation tools.
const GROUP_TIERS: [&[&str]; 3] = [
    &["test", "tests", "testing", "hatch-test"],
    &["tox"],
    &["dev", "develop", "development"],
];
const REQUIREMENTS_DIRECTORIES: [&str; 4] = ["", "requirements", "tests", "test"];
/// The prefix of a line that stands for the lines of another group.
const GROUP_REFERENCE: &str = "--group ";

#[derive(Default)]
pub struct TestDependencies {
    /// Registry requirements without markers, such as `pytest>=8`.
    pub requirements: BTreeSet<String>,
    /// The versions in the project's lockfile, as `name==version`.
    pub constraints: Vec<String>,
    /// The names of the requirements that are URLs, which are never installed.
    pub skipped_names: Vec<String>,
}

/// The requirement lines of each extra, dependency group and requirements file, by its name.
type Groups = BTreeMap<String, Vec<String>>;

impl PythonProject<'_> {
    /// Returns the dependencies that apply in `environment`, with those in the requirements file
    /// `extra_text`.
    pub(crate) fn find_test_dependencies(
        &self,
        extra_text: &str,
        environment: &MarkerEnvironment,
    ) -> Result<TestDependencies, SandboxError> {
        let mut groups = self.collect_groups();
        let has_group = |tier: &&[&str]| tier.iter().any(|name| groups.contains_key(*name));
        let tier = GROUP_TIERS.into_iter().find(has_group);
        let tier = tier.or(GROUP_TIERS.first().copied()).unwrap_or_default();
        let extras: Vec<ExtraName> = tier.iter().filter_map(|name| name.parse().ok()).collect();
        let mut pending = self.list_runtime_requirements();
        pending.extend(
            tier.iter()
                .filter_map(|name| groups.remove(*name))
                .flatten(),
        );
        pending.extend(
            split_statements(extra_text)
                .into_iter()
                .map(|(_, line)| line),
        );
        let own_name: Option<PackageName> = self.find_name().and_then(|name| name.parse().ok());
        let mut dependencies = TestDependencies {
            constraints: self.list_locked_versions()?,
            ..TestDependencies::default()
        };
        while let Some(line) = pending.pop() {
            if let Some(group) = line.strip_prefix(GROUP_REFERENCE) {
                pending.extend(groups.remove(&normalize_name(group)).unwrap_or_default());
                continue;
            }
            // Options, paths and the conditional lines of tox are not requirements.
            let text = line.split("--hash").next().unwrap_or_default().trim();
            let Ok(requirement) = parse_requirement(text) else {
                tracing::debug!("skipping a line that is not a requirement");
                continue;
            };
            if !requirement.evaluate_markers(environment, &extras) {
                continue;
            }
            let (name, extras) = (&requirement.name, requirement.extras.iter());
            let extras: Vec<String> = extras.map(ToString::to_string).collect();
            if own_name.as_ref() == Some(name) {
                pending.extend(
                    extras
                        .iter()
                        .map(|extra| format!("{GROUP_REFERENCE}{extra}")),
                );
                continue;
            }
            let specifiers = match &requirement.version_or_url {
                Some(VersionOrUrl::Url(_)) => {
                    dependencies.skipped_names.push(name.to_string());
                    continue;
                }
                Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers.to_string(),
                None => String::new(),
            };
            // The brackets also keep an installer from reading a name such as `a.zip` as a path.
            let line = format!("{name}[{}]{specifiers}", extras.join(","));
            dependencies.requirements.insert(line);
        }
        Ok(dependencies)
    }

    fn list_runtime_requirements(&self) -> Vec<String> {
        let mut lines = self.list_strings("/project/dependencies");
        lines.extend(self.list_headers("Requires-Dist:"));
        lines.extend(list_poetry_names(
            self.pyproject.pointer("/tool/poetry/dependencies"),
        ));
        lines.extend(split_lines(
            self.setup_cfg.get("options", "install_requires"),
        ));
        lines.extend(self.list_setup_py_literals("install_requires"));
        for path in self.list_strings("/tool/setuptools/dynamic/dependencies/file") {
            lines.extend(self.read_requirements(&path));
        }
        if lines.is_empty() && self.pyproject.pointer("/project/dependencies").is_none() {
            return self.read_requirements("requirements.txt");
        }
        lines
    }

    fn collect_groups(&self) -> Groups {
        let mut groups = Groups::new();
        let mut add_group = |name: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                groups
                    .entry(normalize_name(name))
                    .or_default()
                    .extend(lines);
            }
        };
        for pointer in [
            "/project/optional-dependencies",
            "/dependency-groups",
            "/tool/pdm/dev-dependencies",
        ] {
            for (name, list) in self.list_members(pointer) {
                let items = list.as_array().into_iter().flatten();
                let includes = items.filter_map(|item| item.get("include-group")?.as_str());
                add_group(
                    name,
                    includes
                        .map(|name| format!("{GROUP_REFERENCE}{name}"))
                        .collect(),
                );
                add_group(name, collect_strings(list));
            }
        }
        for (name, table) in self.list_members("/tool/hatch/envs") {
            for key in ["dependencies", "extra-dependencies"] {
                add_group(name, table.get(key).map_or_default(collect_strings));
            }
        }
        for (name, table) in self.list_members("/tool/poetry/group") {
            add_group(name, list_poetry_names(table.get("dependencies")));
        }
        add_group(
            "dev",
            list_poetry_names(self.pyproject.pointer("/tool/poetry/dev-dependencies")),
        );
        add_group("dev", self.list_strings("/tool/uv/dev-dependencies"));
        for (name, lines) in self.list_setup_cfg_members("options.extras_require") {
            add_group(&name, lines);
        }
        add_group(
            "test",
            self.list_setup_py_literals(r#"(?:tests_require|["']test(?:s|ing)?["'])"#),
        );
        let tox = parse_ini(self.files.read_text("tox.ini").unwrap_or_default());
        add_group(
            "tox",
            self.expand_includes("", split_lines(tox.get("testenv", "deps"))),
        );
        for directory in REQUIREMENTS_DIRECTORIES {
            for name in self.files.list_names(directory) {
                let path = Path::new(directory).join(&name).display().to_string();
                if let Some(stem) = path
                    .strip_suffix(".txt")
                    .filter(|_| path.contains("requirements"))
                {
                    let group = stem.replace("requirements", "");
                    let group = group.trim_matches(['-', '_', '.', '/']);
                    add_group(group, self.read_requirements(&path));
                }
            }
        }
        groups
    }

    /// Returns the strings of the list literal that `setup.py` assigns to `key_pattern`.
    fn list_setup_py_literals(&self, key_pattern: &str) -> Vec<String> {
        const STRING: &str = r#"("[^"\n]*"|'[^'\n]*')"#;
        let pattern = format!(r#"{key_pattern}\s*[=:]\s*\[((?:{STRING}|[^\]"'])*)\]"#);
        let list = find_capture(&pattern, &self.setup_py).unwrap_or_default();
        let strings = list_captures(STRING, &list);
        let unquoted = strings
            .iter()
            .filter_map(|text| text.get(1..text.len() - 1));
        unquoted.map(str::to_owned).collect()
    }

    fn read_requirements(&self, path: &str) -> Vec<String> {
        self.expand_includes("", vec![format!("-r {path}")])
    }

    /// Replaces each `-r FILE` in `lines`, which is relative to `directory`, with the file's lines.
    fn expand_includes(&self, directory: &str, lines: Vec<String>) -> Vec<String> {
        let mut pending: Vec<_> = lines
            .into_iter()
            .map(|line| (Path::new(directory).to_owned(), line))
            .collect();
        let (mut expanded, mut visited_texts) = (Vec::new(), BTreeSet::new());
        while let Some((directory, line)) = pending.pop() {
            let Some(name) = line
                .strip_prefix("--requirement")
                .or(line.strip_prefix("-r"))
            else {
                expanded.push(line);
                continue;
            };
            let path = directory.join(
                name.trim_matches([' ', '='])
                    .trim_start_matches("{toxinidir}/"),
            );
            let text = self
                .files
                .read_text(&path.to_string_lossy())
                .unwrap_or_default();
            let directory = path.parent().unwrap_or(&directory);
            let statements = split_statements(&text).into_iter();
            if visited_texts.insert(text) {
                pending.extend(statements.map(|(_, line)| (directory.to_owned(), line)));
            }
        }
        expanded
    }

    /// Returns a pin for each package of which the project's lockfile has exactly one version.
    fn list_locked_versions(&self) -> Result<Vec<String>, SandboxError> {
        let mut lockfiles = ["uv.lock", "poetry.lock", "pdm.lock"].into_iter();
        let Some((name, text)) =
            lockfiles.find_map(|name| Some((name, self.files.read_text(name)?)))
        else {
            return Ok(Vec::new());
        };
        let lockfile = parse_toml(name, &text)?;
        let mut versions = BTreeMap::<PackageName, BTreeSet<Version>>::new();
        for package in lockfile
            .get("package")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
        {
            let get_text = |key| package.get(key).and_then(Value::as_str).unwrap_or_default();
            let is_from_registry = package
                .get("source")
                .is_none_or(|source| source.get("registry").is_some());
            if let (true, Ok(name), Ok(version)) = (
                is_from_registry,
                get_text("name").parse(),
                get_text("version").parse(),
            ) {
                versions.entry(name).or_default().insert(version);
            }
        }
        let unique = versions.iter().filter(|(_, versions)| versions.len() == 1);
        Ok(unique
            .filter_map(|(name, versions)| Some(format!("{name}=={}", versions.first()?)))
            .collect())
    }
}

fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// Returns the required registry packages of a Poetry `table`. Poetry's version ranges are not
/// PEP 440, so the versions come from its lockfile.
fn list_poetry_names(table: Option<&Value>) -> Vec<String> {
    let is_required = |(name, range): &(&String, &Value)| {
        *name != "python"
            && ["optional", "path", "git", "url"]
                .iter()
                .all(|key| range.get(key).is_none())
    };
    let members = table.and_then(Value::as_object).into_iter().flatten();
    members
        .filter(is_required)
        .map(|(name, _)| name.clone())
        .collect()
}
