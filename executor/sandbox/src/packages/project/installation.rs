//! The files and import paths that an editable installation of a project would have.

use std::collections::BTreeMap;

use pep508_rs::pep440_rs::Version;
use serde_json::json;

use super::{PythonProject, find_capture};
use crate::tree::{FileWrite, SUPPORT_DIRECTORY, TREE_DIRECTORY};

const CONVENTIONAL_ROOTS: [&str; 3] = ["lib", "Lib", "python"];
const VERSION_MODULES: [&str; 5] = [
    "__init__",
    "__about__",
    "_version",
    "__version__",
    "version",
];
const VERSION_ASSIGNMENT: &str =
    r#"(?mi)^_*version_*\s*(?::[^=\n]*)?=\s*(?:\w+\s*=\s*)?["']([^"']+)["']"#;
/// The version of a project that takes it from version control, which the sandbox does not have.
const UNKNOWN_VERSION: &str = "0.0.0+unknown";
/// The settings that name a module which the build generates from version control.
const GENERATED_MODULE_POINTERS: [&str; 3] = [
    "/tool/setuptools_scm/version_file",
    "/tool/setuptools_scm/write_to",
    "/tool/hatch/build/hooks/vcs/version-file",
];

#[derive(Default)]
pub struct EditableInstallation {
    /// The metadata, the console scripts and any generated version module.
    pub files: Vec<FileWrite>,
    /// The absolute directories to add to `PYTHONPATH`.
    pub import_paths: Vec<String>,
}

/// The object references of entry points, by group and name.
type EntryPoints = BTreeMap<String, BTreeMap<String, String>>;

impl PythonProject<'_> {
    /// Returns an empty installation for a directory that is not an installable project.
    pub fn create_installation(&self) -> EditableInstallation {
        let Some(name) = self.find_name() else {
            return EditableInstallation::default();
        };
        let module = name.to_lowercase().replace(['-', '.'], "_");
        let roots = self.list_source_roots(&module);
        let version = self.find_version(&module, &roots);
        let entry_points = self.collect_entry_points();
        let site_directory = format!("{SUPPORT_DIRECTORY}/site");
        let dist_info = format!("{site_directory}/{module}-{version}.dist-info");
        let mut files = vec![
            FileWrite::from_text(
                format!("{dist_info}/METADATA"),
                self.format_metadata(&name, &version),
            ),
            FileWrite::from_text(
                format!("{dist_info}/entry_points.txt"),
                format_entry_points(&entry_points),
            ),
        ];
        let scripts = entry_points.get("console_scripts").into_iter().flatten();
        files.extend(scripts.filter_map(|(name, reference)| create_script(name, reference)));
        files.extend(self.create_version_module(&version));
        let root_paths = roots.iter().map(|root| format!("{TREE_DIRECTORY}/{root}"));
        EditableInstallation {
            files,
            import_paths: [site_directory].into_iter().chain(root_paths).collect(),
        }
    }

    /// Returns the directories that contain the project's top-level modules.
    fn list_source_roots(&self, module: &str) -> Vec<String> {
        let mut roots = self.list_strings("/tool/setuptools/packages/find/where");
        let pointers = [
            "/tool/setuptools/package-dir/",
            "/tool/pdm/build/package-dir",
            "/tool/uv/build-backend/module-root",
            "/tool/poetry/packages/0/from",
        ];
        roots.extend(
            pointers
                .iter()
                .filter_map(|pointer| self.get_string(pointer)),
        );
        roots.extend(self.setup_cfg.get("options.packages.find", "where"));
        let source_names = self.files.list_names("src");
        if !source_names.is_empty() && !source_names.contains(&"__init__.py".to_owned()) {
            roots.push("src".to_owned());
        }
        let has_module = |root: &&str| {
            let mut names = self.files.list_names(root).into_iter();
            names.any(|name| name.trim_end_matches(".py").eq_ignore_ascii_case(module))
        };
        roots.extend(
            CONVENTIONAL_ROOTS
                .into_iter()
                .filter(has_module)
                .map(String::from),
        );
        let root_names = self.files.list_names("");
        if roots.is_empty() || root_names.iter().any(|name| name == module) {
            roots.push(".".to_owned());
        }
        roots.dedup();
        roots
    }

    fn find_version(&self, module: &str, roots: &[String]) -> Version {
        let declared = [
            self.get_string("/project/version"),
            self.get_string("/tool/poetry/version"),
            self.setup_cfg.get("metadata", "version"),
            find_capture(r#"\bversion\s*=\s*["']([^"']+)["']"#, &self.setup_py),
        ];
        let in_sources = self
            .list_version_files(module, roots)
            .into_iter()
            .map(|path| {
                let text = self.files.read_text(path.trim_start_matches("./"))?;
                find_capture(VERSION_ASSIGNMENT, &text).or_else(|| Some(text.trim().to_owned()))
            });
        (declared.into_iter().chain(in_sources).flatten())
            .chain(self.list_headers("Version:"))
            .chain([UNKNOWN_VERSION.to_owned()])
            .find_map(|version| version.parse().ok())
            .unwrap_or_else(|| Version::new([0]))
    }

    /// Returns the files that may define a dynamic version, the configured ones first.
    fn list_version_files(&self, module: &str, roots: &[String]) -> Vec<String> {
        let pointers = [
            "/tool/hatch/version/path",
            "/tool/pdm/version/path",
            "/tool/setuptools/dynamic/version/file",
            "/tool/setuptools/dynamic/version/file/0",
        ];
        let pointers = pointers.iter().chain(&GENERATED_MODULE_POINTERS);
        let mut paths: Vec<String> = pointers
            .filter_map(|pointer| self.get_string(pointer))
            .collect();
        let attribute = self
            .get_string("/tool/setuptools/dynamic/version/attr")
            .or_else(|| {
                let version = self.setup_cfg.get("metadata", "version")?;
                Some(version.strip_prefix("attr:")?.trim().to_owned())
            });
        let module = (attribute.and_then(|name| Some(name.rsplit_once('.')?.0.to_owned())))
            .or_else(|| self.get_string("/tool/flit/module/name"))
            .map_or_else(|| module.to_owned(), |name| name.replace('.', "/"));
        for root in roots {
            paths.push(format!("{root}/{module}.py"));
            paths.extend(VERSION_MODULES.map(|name| format!("{root}/{module}/{name}.py")));
        }
        paths
    }

    /// Returns the version module that the build would generate, unless the tree has it.
    fn create_version_module(&self, version: &Version) -> Option<FileWrite> {
        let mut paths = GENERATED_MODULE_POINTERS.iter();
        let path = paths.find_map(|pointer| self.get_string(pointer))?;
        let release: String = version
            .release()
            .iter()
            .map(|part| format!("{part}, "))
            .collect();
        let text = format!(
            "__version__ = version = \"{version}\"\n__version_tuple__ = version_tuple = ({release})\n"
        );
        let is_missing = self.files.read_text(&path).is_none();
        is_missing.then(|| FileWrite::from_text(path, text))
    }

    fn format_metadata(&self, name: &str, version: &Version) -> String {
        let optional_headers = [
            ("Summary", self.get_string("/project/description")),
            (
                "Requires-Python",
                self.get_string("/project/requires-python"),
            ),
        ];
        let dependencies = self.list_strings("/project/dependencies").into_iter();
        let headers: String = (optional_headers.into_iter())
            .chain(dependencies.map(|text| ("Requires-Dist", Some(text))))
            .filter_map(|(header, text)| Some(format!("{header}: {}\n", text?.replace('\n', " "))))
            .collect();
        format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}")
    }

    fn collect_entry_points(&self) -> EntryPoints {
        let mut tables = vec![
            (
                "console_scripts",
                self.pyproject.pointer("/project/scripts"),
            ),
            (
                "console_scripts",
                self.pyproject.pointer("/tool/poetry/scripts"),
            ),
            (
                "gui_scripts",
                self.pyproject.pointer("/project/gui-scripts"),
            ),
        ];
        for pointer in ["/project/entry-points", "/tool/poetry/plugins"] {
            let groups = self.list_members(pointer);
            tables.extend(groups.map(|(group, table)| (group.as_str(), Some(table))));
        }
        let mut entry_points = EntryPoints::new();
        for (group, table) in tables {
            let members = table
                .and_then(|table| table.as_object())
                .into_iter()
                .flatten();
            let members = members.filter_map(|(name, reference)| {
                Some((name.clone(), reference.as_str()?.to_owned()))
            });
            entry_points
                .entry(group.to_owned())
                .or_default()
                .extend(members);
        }
        for (group, lines) in self.list_setup_cfg_members("options.entry_points") {
            let members = lines.iter().filter_map(|line| line.split_once('='));
            let members =
                members.map(|(name, reference)| (name.trim().into(), reference.trim().into()));
            entry_points.entry(group).or_default().extend(members);
        }
        entry_points
    }
}

fn format_entry_points(entry_points: &EntryPoints) -> String {
    let mut text = String::new();
    for (group, members) in entry_points {
        text += &format!("[{group}]\n");
        text.extend(
            members
                .iter()
                .map(|(name, reference)| format!("{name} = {reference}\n")),
        );
    }
    text
}

/// Returns the console script `name`, unless that is not a file name.
fn create_script(name: &str, reference: &str) -> Option<FileWrite> {
    let text = format!(
        "#!/usr/bin/env python\nimport sys\nfrom importlib.metadata import EntryPoint\n\
         sys.exit(EntryPoint(\"\", {}, \"\").load()())\n",
        json!(reference)
    );
    let is_file_name = !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\0']);
    is_file_name.then(|| FileWrite {
        path: format!("{SUPPORT_DIRECTORY}/bin/{name}"),
        content: Some(text),
        mode: 0o755,
    })
}
