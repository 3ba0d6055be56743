//! Reads a Python project's packaging files. Its build back end and `setup.py` never run.

mod dependencies;
mod installation;

use std::path::Path;

use configparser::ini::Ini;
use regex::Regex;
use serde_json::Value;

pub(crate) use dependencies::TestDependencies;
pub use installation::EditableInstallation;

use crate::SandboxError;

/// Read access to a project, by paths relative to its root.
pub trait ProjectFiles {
    fn read_text(&self, path: &str) -> Option<String>;

    /// Returns the names of the entries of `directory`, which is empty for the root.
    fn list_names(&self, directory: &str) -> Vec<String>;
}

/// A project on disk. A path that leads out of the directory is absent.
impl ProjectFiles for &Path {
    fn read_text(&self, path: &str) -> Option<String> {
        let path = self.join(path).canonicalize().ok()?;
        if !path.starts_with(self.canonicalize().ok()?) || !path.is_file() {
            return None;
        }
        let bytes = std::fs::read(path).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    fn list_names(&self, directory: &str) -> Vec<String> {
        let entries = self.join(directory).read_dir().into_iter().flatten();
        let mut names: Vec<String> = entries
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .collect();
        names.sort();
        names
    }
}

pub struct PythonProject<'a> {
    files: &'a dyn ProjectFiles,
    pyproject: Value,
    setup_cfg: Ini,
    setup_py: String,
    /// The core metadata that a source distribution has.
    pkg_info: String,
}

impl<'a> PythonProject<'a> {
    /// Fails only if `pyproject.toml` is not TOML.
    pub fn from_files(files: &'a dyn ProjectFiles) -> Result<Self, SandboxError> {
        let read_text = |path| files.read_text(path).unwrap_or_default();
        Ok(Self {
            files,
            pyproject: parse_toml("pyproject.toml", &read_text("pyproject.toml"))?,
            setup_cfg: parse_ini(read_text("setup.cfg")),
            setup_py: read_text("setup.py"),
            pkg_info: read_text("PKG-INFO"),
        })
    }

    /// Returns the distribution's name, or `None` if the directory is not an installable project.
    pub fn find_name(&self) -> Option<String> {
        let name = (self.get_string("/project/name"))
            .or_else(|| self.get_string("/tool/poetry/name"))
            .or_else(|| self.setup_cfg.get("metadata", "name"))
            .or_else(|| self.list_headers("Name:").next())
            .or_else(|| find_capture(r#"\bname\s*=\s*["']([^"']+)["']"#, &self.setup_py))?;
        let is_allowed =
            |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
        (!name.is_empty() && name.chars().all(is_allowed)).then_some(name)
    }

    fn get_string(&self, pointer: &str) -> Option<String> {
        Some(self.pyproject.pointer(pointer)?.as_str()?.to_owned())
    }

    fn list_strings(&self, pointer: &str) -> Vec<String> {
        self.pyproject
            .pointer(pointer)
            .map_or_default(collect_strings)
    }

    fn list_members(&self, pointer: &str) -> impl Iterator<Item = (&String, &Value)> + use<'_> {
        let table = self.pyproject.pointer(pointer).and_then(Value::as_object);
        table.into_iter().flatten()
    }

    /// Returns the keys of the `section` of `setup.cfg`, each with the lines of its value.
    fn list_setup_cfg_members(&self, section: &str) -> Vec<(String, Vec<String>)> {
        let members = self.setup_cfg.get_map_ref().get(section).into_iter();
        let mut members: Vec<_> = members
            .flatten()
            .map(|(key, value)| (key.clone(), split_lines(value.clone())))
            .collect();
        members.sort();
        members
    }

    fn list_headers(&self, header: &'static str) -> impl Iterator<Item = String> {
        let lines = self.pkg_info.lines().take_while(|line| !line.is_empty());
        lines.filter_map(move |line| Some(line.strip_prefix(header)?.trim().to_owned()))
    }
}

/// Parses the `text` of the TOML file `name`.
pub fn parse_toml(name: &'static str, text: &str) -> Result<Value, SandboxError> {
    toml::from_str(text).map_err(|error| SandboxError::ProjectFileInvalid {
        name,
        cause: error.to_string(),
    })
}

fn parse_ini(text: String) -> Ini {
    let mut ini = Ini::new();
    ini.set_multiline(true);
    // A semicolon starts an environment marker, not a comment.
    ini.set_comment_symbols(&['#']);
    if let Err(error) = ini.read(text) {
        tracing::debug!(error, "cannot parse an INI file");
    }
    ini
}

fn split_lines(text: Option<String>) -> Vec<String> {
    let text = text.unwrap_or_default();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(str::to_owned).collect()
}

fn collect_strings(list: &Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items
        .filter_map(|item| Some(item.as_str()?.to_owned()))
        .collect()
}

/// Returns the first group of each match of `pattern` in `text`.
fn list_captures(pattern: &str, text: &str) -> Vec<String> {
    let Ok(pattern) = Regex::new(pattern) else {
        return Vec::new();
    };
    let groups = pattern
        .captures_iter(text)
        .filter_map(|captures| captures.get(1));
    groups.map(|group| group.as_str().to_owned()).collect()
}

fn find_capture(pattern: &str, text: &str) -> Option<String> {
    if text.is_empty() {
        return None;
    }
    list_captures(pattern, text).into_iter().next()
}
