//! Determines which paths are selected, and which of them a patch may change.

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::repository::error::RepositoryError;
use crate::repository::path::RepoPath;
use crate::repository::root::{PathEntry, Root};

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// Files, directories and globs, relative to a repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// The paths that a patch may change, create or delete.
    pub include: Vec<String>,
    /// Additional paths that the model and the checks may read.
    pub read: Vec<String>,
}

pub(crate) struct PathFilter {
    pub include: Vec<Pattern>,
    pub read: Vec<Pattern>,
    is_selected_by_owner: bool,
}

impl PathFilter {
    pub fn new(
        selection: &Selection,
        root: &Root,
        is_selected_by_owner: bool,
    ) -> Result<Self, RepositoryError> {
        let parse = |texts: &[String]| -> Result<Vec<Pattern>, RepositoryError> {
            texts.iter().map(|text| Pattern::new(text, root)).collect()
        };
        Ok(Self {
            include: parse(&selection.include)?,
            read: parse(&selection.read)?,
            is_selected_by_owner,
        })
    }

    fn list_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.include.iter().chain(&self.read)
    }

    pub fn is_selected(&self, path: &str) -> bool {
        self.list_patterns()
            .any(|pattern| pattern.matches_path(path))
    }

    /// Returns whether a pattern could match a path inside `directory`.
    pub fn may_select_within(&self, directory: &str) -> bool {
        self.list_patterns().any(|pattern| {
            is_within(directory, &pattern.base) || is_within(&pattern.base, directory)
        })
    }

    /// Returns the literal (non-glob) paths of the selection, if the repository's owner made it.
    pub fn list_owner_named_paths(&self) -> impl Iterator<Item = &str> {
        let is_owner_named = |pattern: &&Pattern| {
            self.is_selected_by_owner && !pattern.is_glob() && !pattern.base.is_empty()
        };
        self.list_patterns()
            .filter(is_owner_named)
            .map(|pattern| pattern.base.as_str())
    }

    pub fn is_named_by_owner(&self, path: &str) -> bool {
        self.list_owner_named_paths().any(|named| named == path)
    }

    /// Returns whether a patch may change `path`. If both kinds of pattern match, `read` takes
    /// precedence unless the `include` pattern is strictly narrower, so that both
    /// `--include src --read .` and `--include . --read tests` work.
    pub fn may_change(&self, path: &str) -> bool {
        let matches = |pattern: &&Pattern| pattern.matches_path(path);
        self.include.iter().filter(matches).any(|include| {
            let mut reads = self.read.iter().filter(matches);
            reads.all(|read| {
                read.contains_pattern(include)
                    || (include.is_exactly(path) && !read.is_exactly(path))
            })
        })
    }

    pub fn to_selection(&self) -> Selection {
        let collect_texts = |patterns: &[Pattern]| {
            patterns
                .iter()
                .map(|pattern| pattern.text.clone())
                .collect()
        };
        Selection {
            include: collect_texts(&self.include),
            read: collect_texts(&self.read),
        }
    }
}

pub(crate) struct Pattern {
    /// The normalized pattern. It is `.` for the repository root.
    pub text: String,
    /// The literal path prefix of every match. It is empty for the repository root.
    base: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    fn new(raw_pattern: &str, root: &Root) -> Result<Self, RepositoryError> {
        let text = normalize_pattern(raw_pattern, root)?;
        if text.is_empty() {
            return Ok(Self::from_literal(".", ""));
        }
        RepoPath::new(&text)?;
        // An existing path is literal even if it contains glob characters, such as `[id].py`.
        if !text.contains(GLOB_CHARACTERS) || !matches!(root.read_entry(&text)?, PathEntry::Absent)
        {
            return Ok(Self::from_literal(&text, &text));
        }
        let glob = GlobBuilder::new(&text).literal_separator(true).build();
        let glob = glob.map_err(|error| RepositoryError::InvalidGlob {
            pattern: raw_pattern.to_owned(),
            cause: error.kind().to_string(),
        })?;
        let is_literal = |name: &&str| !name.contains(GLOB_CHARACTERS);
        let base: Vec<&str> = text.split('/').take_while(is_literal).collect();
        Ok(Self {
            base: base.join("/"),
            glob: Some(glob.compile_matcher()),
            text,
        })
    }

    fn from_literal(text: &str, base: &str) -> Self {
        Self {
            text: text.to_owned(),
            base: base.to_owned(),
            glob: None,
        }
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// Returns whether the pattern matches `path` or one of its ancestor directories.
    pub fn matches_path(&self, path: &str) -> bool {
        let Some(glob) = &self.glob else {
            return is_within(path, &self.base);
        };
        let ends = path.match_indices('/').map(|(end, _)| end);
        let mut directories = ends.filter_map(|end| path.get(..end));
        glob.is_match(path) || directories.any(|directory| glob.is_match(directory))
    }

    fn is_exactly(&self, path: &str) -> bool {
        !self.is_glob() && self.base == path
    }

    fn contains_pattern(&self, other: &Self) -> bool {
        !self.is_glob() && self.text != other.text && is_within(&other.base, &self.base)
    }
}

/// Normalizes `raw_pattern`. Shell completion produces `./src/` and absolute paths, so both are
/// accepted.
fn normalize_pattern(raw_pattern: &str, root: &Root) -> Result<String, RepositoryError> {
    if raw_pattern.is_empty() {
        return Err(RepositoryError::NothingSelected {
            pattern: String::new(),
        });
    }
    let stripped = std::path::Path::new(raw_pattern).strip_prefix(root.path());
    let relative = stripped.ok().and_then(|path| path.to_str());
    let relative = relative.unwrap_or(raw_pattern);
    if relative.starts_with('/') {
        return Err(RepositoryError::unsafe_path(
            raw_pattern,
            "is outside the repository",
        ));
    }
    let names = relative
        .split('/')
        .filter(|name| !matches!(*name, "" | "."));
    Ok(names.collect::<Vec<_>>().join("/"))
}

fn is_within(path: &str, directory: &str) -> bool {
    let rest = path.strip_prefix(directory);
    directory.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
