//! The reasons for rejecting a line of a requirements file. A URL may contain credentials, so no
//! message quotes one.

use nexa_fs::truncate_chars;

const MAX_QUOTED_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequirementProblem {
    #[error("the option `{0}` selects a package index, which a requirements file may not do")]
    IndexOption(String),
    #[error("the option `{0}` includes another file, which is not supported")]
    IncludeOption(String),
    #[error("the option `{0}` is not allowed")]
    OtherOption(String),
    #[error("an editable or local project cannot be installed in the sandbox")]
    LocalProject,
    #[error("a package cannot be installed from a URL")]
    Url,
    #[error("{text:?} is not a valid requirement: {cause}")]
    Syntax { text: String, cause: String },
    #[error("the requirement has {count} {unit}, and the limit is {limit}")]
    TooComplex {
        unit: &'static str,
        count: usize,
        limit: usize,
    },
    #[error("{0:?} is not a package with an exact version")]
    Unpinned(String),
    #[error("{0:?} is not a hash")]
    InvalidHash(String),
    #[error("`{0}` is pinned twice")]
    Duplicate(String),
}

impl RequirementProblem {
    pub(super) fn create_syntax_error(text: &str, cause: impl ToString) -> Self {
        Self::Syntax {
            text: truncate_for_message(text),
            cause: truncate_for_message(&cause.to_string()),
        }
    }

    /// Classifies a `statement` that starts with `-`, by the name of its option.
    pub(super) fn from_option(statement: &str) -> Self {
        // A short option's value may follow without a separator, as in `-rbase.txt`.
        let option = if statement.starts_with("--") {
            statement.split([' ', '\t', '=']).next().unwrap_or_default()
        } else {
            truncate_chars(statement, 2)
        };
        let name = truncate_for_message(option);
        match option {
            "-e" | "--editable" if statement.contains("+") && statement.contains("://") => {
                Self::Url
            }
            "-e" | "--editable" => Self::LocalProject,
            "-i" | "--index-url" | "--extra-index-url" | "--no-index" | "-f" | "--find-links"
            | "--trusted-host" => Self::IndexOption(name),
            "-r" | "--requirement" | "-c" | "--constraint" => Self::IncludeOption(name),
            _ => Self::OtherOption(name),
        }
    }

    pub(crate) fn get_hint(&self) -> &'static str {
        match self {
            Self::IndexOption(_) => {
                "remove the line, and configure the index in pip (`pip config`, PIP_INDEX_URL, \
                 PIP_EXTRA_INDEX_URL, PIP_FIND_LINKS) or, without pip, in uv (UV_INDEX)"
            }
            Self::IncludeOption(_) => "merge the files with `uv pip compile` or `pip-compile`",
            Self::OtherOption(_) => "remove the line",
            Self::LocalProject => {
                "remove the line, or regenerate the file with `uv export --no-emit-project \
                 --no-emit-local` or `pip freeze --exclude-editable`"
            }
            Self::Url => {
                "write `name==version`; for a package that is on no index, build a wheel with \
                 `pip wheel` and set PIP_FIND_LINKS to the absolute path of its directory"
            }
            Self::TooComplex { .. } => "simplify or remove the marker after `;`",
            Self::InvalidHash(_) => "write each hash as `--hash=sha256:HEX`",
            Self::Duplicate(_) => "keep one line for the package",
            Self::Syntax { .. } | Self::Unpinned(_) => {
                "write one `name==version` per line, as `pip freeze` or `uv pip compile` does"
            }
        }
    }
}

pub(super) fn truncate_for_message(text: &str) -> String {
    truncate_chars(text, MAX_QUOTED_CHARS).to_owned()
}
