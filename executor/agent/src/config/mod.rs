//! Configuration: every `*.nxs` file near the program, and then the environment.

mod endpoint;
mod parse;
pub(crate) mod redaction;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nexa_core::source::MAX_SOURCE_BYTES;
use serde_json::{Map, Value};

use crate::{AgentError, Host};

/// The number of directories that are searched, from the starting directory upwards.
const MAX_SEARCH_DEPTH: usize = 10;

const DEFAULT_BLOCK: &str = "default";

pub(crate) const TIERS: [&str; 3] = ["strong", "weak", "super"];

/// The default tier models of release 3.1.0, which stored runs may still use.
const PREVIOUS_DEFAULT_MODELS: [&str; 3] = ["minimax-m2.5", "deepseek-chat", "glm-5"];

#[derive(Default)]
pub struct Config {
    /// The files, nearest first, followed by the environment.
    sources: Vec<Source>,
    active_block: Option<String>,
}

/// One file, or the environment.
#[derive(Debug, Default, PartialEq)]
struct Source {
    name: String,
    flat: Map<String, Value>,
    blocks: HashMap<String, Map<String, Value>>,
}

#[derive(Clone, Copy)]
struct Setting<'a> {
    name: &'a str,
    value: &'a Value,
    source: &'a Source,
}

impl Config {
    /// Loads the configuration. `active_block` is the name in the program's `use config`; with one,
    /// the files in `source_directory` and its ancestors are also read.
    pub fn load_files(
        host: &Host,
        source_directory: Option<&Path>,
        active_block: Option<&str>,
    ) -> Result<Self, AgentError> {
        let source_root = active_block
            .and(source_directory)
            .and_then(|directory| host.working_directory.join(directory).canonicalize().ok());
        let mut paths: Vec<PathBuf> = Vec::new();
        for level in 0..MAX_SEARCH_DEPTH {
            let directories = source_root
                .iter()
                .chain([&host.working_directory])
                .filter_map(|start| start.ancestors().nth(level));
            for path in directories.flat_map(list_config_files) {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        paths.retain(|path| {
            let is_foreign = is_foreign_shared_file(path, rustix::process::geteuid().as_raw());
            if is_foreign {
                let path = path.display();
                host.operator.print_warning(&format!(
                    "{path} is ignored: it is in a shared directory and owned by another user"
                ));
            }
            !is_foreign
        });
        let mut sources = paths
            .iter()
            .map(|path| read_config_file(path))
            .collect::<Result<Vec<_>, _>>()?;
        if host.variables.contains_key("NEXA_DEBUG") {
            for source in &sources {
                let names: Vec<_> = source.blocks.keys().chain(source.flat.keys()).collect();
                host.operator
                    .print_warning(&format!("{} configures {names:?}", source.name));
            }
        }
        if let Some(name) = active_block {
            check_block_defined(&sources, name)?;
        }
        sources.push(Source::from_variables(&host.variables));
        Ok(Self {
            sources,
            active_block: active_block.map(str::to_owned),
        })
    }

    /// Returns the setting `name` from the active block, the `default` block, the flat keys or the
    /// environment, in that order.
    pub fn get(&self, name: &str) -> Option<Value> {
        self.find_settings(name)
            .next()
            .map(|setting| setting.value.clone())
    }

    /// Like [`Self::get`], with `block` as the active one.
    pub fn get_in(&self, block: &str, name: &str) -> Option<Value> {
        self.find_settings_from(Some(block), name)
            .next()
            .map(|setting| setting.value.clone())
    }

    /// Returns the model of `tier`: `strong`, `weak` or `super`. A configured `strong` model also
    /// serves as `weak`, because its endpoint may not offer the default.
    pub(crate) fn get_tier_model(&self, tier: &str) -> String {
        let default_model = match tier {
            "weak" => self
                .get_configured_model("strong")
                .unwrap_or("deepseek-v4-flash"),
            "super" => "glm-5.5",
            _ => "minimax-m4",
        };
        self.get_configured_model(tier)
            .unwrap_or(default_model)
            .to_owned()
    }

    /// Returns whether `name` is an unconfigured tier, and `model_id` was formerly a default.
    pub(crate) fn is_previous_default(&self, name: &str, model_id: &str) -> bool {
        TIERS.contains(&name)
            && self.get_configured_model(name).is_none()
            && PREVIOUS_DEFAULT_MODELS.contains(&model_id)
    }

    /// Returns the model that `MODEL_NAME` sets for `tier`.
    pub(crate) fn get_configured_model(&self, tier: &str) -> Option<&str> {
        self.find_settings("MODEL_NAME")
            .find_map(|names| names.value.get(tier).unwrap_or(names.value).as_str())
    }

    fn find_settings<'a>(&'a self, name: &str) -> impl Iterator<Item = Setting<'a>> {
        self.find_settings_from(self.active_block.as_deref(), name)
    }

    /// Returns every value of `name`, in order of precedence.
    fn find_settings_from<'a>(
        &'a self,
        block: Option<&str>,
        name: &str,
    ) -> impl Iterator<Item = Setting<'a>> {
        let in_blocks = [block, Some(DEFAULT_BLOCK)].map(|block| self.find_in_block(block?, name));
        let flat = self
            .sources
            .iter()
            .filter_map(move |source| source.get_setting(&source.flat, name));
        in_blocks.into_iter().flatten().chain(flat)
    }

    /// Returns `name` from the nearest block called `block`, which shadows all others of that name.
    fn find_in_block(&self, block: &str, name: &str) -> Option<Setting<'_>> {
        let (source, table) = self
            .sources
            .iter()
            .find_map(|source| Some((source, source.blocks.get(block)?)))?;
        source.get_setting(table, name)
    }
}

impl Source {
    fn from_variables(variables: &HashMap<String, String>) -> Self {
        let flat = variables
            .iter()
            .map(|(name, value)| (name.clone(), value.as_str().into()));
        Self {
            name: "the environment".into(),
            flat: flat.collect(),
            blocks: HashMap::new(),
        }
    }

    fn get_setting<'a>(&'a self, table: &'a Map<String, Value>, name: &str) -> Option<Setting<'a>> {
        let (name, value) = table.get_key_value(name)?;
        (!value.is_null() && value != "").then_some(Setting {
            name,
            value,
            source: self,
        })
    }
}

/// Fails if `sources` define named blocks and `name` is not among them. Without named blocks, the
/// settings come from the `default` block, the flat keys or the environment.
fn check_block_defined(sources: &[Source], name: &str) -> Result<(), AgentError> {
    let defined_names: BTreeSet<_> = sources
        .iter()
        .flat_map(|source| source.blocks.keys().cloned())
        .filter(|block| block != DEFAULT_BLOCK)
        .collect();
    if name == DEFAULT_BLOCK || defined_names.is_empty() || defined_names.contains(name) {
        return Ok(());
    }
    Err(AgentError::UnknownConfig {
        name: name.to_owned(),
        defined_names: defined_names.into_iter().collect(),
    })
}

/// Returns `text` escaped as a JSON string, without the quotes.
pub(crate) fn escape_for_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted
        .get(1..quoted.len() - 1)
        .unwrap_or_default()
        .to_owned()
}

/// Returns whether `path` is in a sticky directory such as `/tmp` and not owned by `user_id`. Any
/// user could create such a file to redirect requests.
fn is_foreign_shared_file(path: &Path, user_id: u32) -> bool {
    const STICKY: u32 = 0o1000;
    let directory = path
        .parent()
        .and_then(|directory| directory.metadata().ok());
    directory.is_some_and(|directory| directory.mode() & STICKY != 0)
        && !path
            .symlink_metadata()
            .is_ok_and(|file| file.uid() == user_id)
}

fn list_config_files(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| {
            path.extension().is_some_and(|extension| extension == "nxs") && path.is_file()
        })
        .collect();
    paths.sort();
    paths
}

fn read_config_file(path: &Path) -> Result<Source, AgentError> {
    tracing::debug!(path = %path.display(), "reading configuration");
    let to_config_error = |line, message| AgentError::Config {
        path: path.to_owned(),
        line,
        message,
    };
    let text = fs::File::open(path).and_then(|file| nexa_fs::read_text(file, MAX_SOURCE_BYTES));
    let text = text.map_err(|error| to_config_error(1, error.to_string()))?;
    let source = parse::parse_config(&text)
        .map_err(|(line, message)| to_config_error(line, message.to_owned()))?;
    Ok(Source {
        name: path.display().to_string(),
        ..source
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn file_is_foreign_only_in_a_sticky_directory_with_another_owner() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("secrets.nxs");
        fs::write(&path, "").unwrap();
        let owner = path.metadata().unwrap().uid();
        assert!(!is_foreign_shared_file(&path, owner + 1));
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o1777)).unwrap();
        assert!(is_foreign_shared_file(&path, owner + 1));
        assert!(!is_foreign_shared_file(&path, owner));
    }
}
