//! Providers of included files.

use std::collections::BTreeMap;

/// Provides files to the compiler, which has no file system access.
pub trait Sources {
    /// Returns the canonical path of `name`, relative to `importer` or else to the working
    /// directory, if the file exists. One file must always have the same path.
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String>;

    /// Reads the file at a canonical path.
    fn read_file(&self, path: &str) -> Result<String, String>;
}

/// Files by path, with `/` between directories.
#[derive(Clone, Debug, Default)]
pub struct MemorySources(BTreeMap<String, String>);

impl FromIterator<(String, String)> for MemorySources {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(files: I) -> Self {
        let files = files.into_iter();
        Self(
            files
                .map(|(path, text)| (normalize_path(&path), text))
                .collect(),
        )
    }
}

impl Sources for MemorySources {
    fn locate_file(&self, importer: Option<&str>, name: &str) -> Option<String> {
        let path = match importer.and_then(|importer| importer.rsplit_once('/')) {
            Some((directory, _)) if !name.starts_with('/') => {
                normalize_path(&format!("{directory}/{name}"))
            }
            _ => normalize_path(name),
        };
        self.0.contains_key(&path).then_some(path)
    }

    fn read_file(&self, path: &str) -> Result<String, String> {
        let text = self.0.get(path).cloned();
        text.ok_or_else(|| "there is no such file".to_owned())
    }
}

/// Resolves `.` and `..` in a path.
fn normalize_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "." => {}
            ".." if parts.last().is_some_and(|last| !matches!(*last, ".." | "")) => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The path and text of a module that ships with Nexa.
pub(super) fn find_bundled_module(name: &str) -> Option<(&'static str, &'static str)> {
    let name = name.strip_prefix("stdlib/").unwrap_or(name);
    (name == "news.nx").then_some(("<stdlib>/news.nx", include_str!("news.nx")))
}
