//! The compile errors of language 2.4, with their codes and hints.

use std::borrow::Cow;

use crate::detection::{EMPTY_SOURCE_HINT, EMPTY_SOURCE_MESSAGE};
use crate::diagnostic::Diagnostic;
use crate::error::{Coded, ErrorCode};
use crate::source::{MAX_SOURCE_BYTES, Span};

/// How deep blocks, brackets and operands may nest.
pub(super) const MAX_NESTING: usize = 100;
pub(super) const MAX_INCLUDE_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DiagnosticKind {
    #[error("expected {expected}, found {found}")]
    Expected {
        expected: &'static str,
        found: String,
    },
    #[error("this {} is never closed", if *.comment { "comment" } else { "string" })]
    Unclosed { comment: bool },
    #[error("`{0}` is not an escape")]
    InvalidEscape(String),
    #[error("this number is too large for a float")]
    FloatTooLarge,
    #[error("`{0}` is a reserved word")]
    ReservedWord(String),
    #[error("only a variable, or a field or item of one, can be assigned")]
    NotAssignable,
    #[error("comparisons cannot be chained")]
    ChainedComparison,
    #[error("`{name}` must be {expected}")]
    InvalidSetting {
        name: String,
        expected: &'static str,
    },
    #[error("`{0}` is no option of a tool")]
    MisspelledOption(String),
    #[error("a stage must be an agent")]
    InvalidStage,
    #[error("`//` starts a comment, so this does not divide by `{0:.40}`")]
    FloorDivision(String),
    #[error("{EMPTY_SOURCE_MESSAGE}")]
    EmptySource,
    #[error("`{0}` is outside a loop")]
    OutsideLoop(&'static str),
    #[error("`python!` must be the whole body of a sandboxed tool")]
    SandboxedPythonNotAlone,
    #[error("the source nests deeper than {MAX_NESTING} levels")]
    TooDeep,
    #[error("the program is larger than {} MiB", MAX_SOURCE_BYTES >> 20)]
    TooLarge,
    #[error("{0} is not supported")]
    Unsupported(Cow<'static, str>),
    #[error("`program` belongs to language 3.0")]
    OpenProgram,
    #[error("the source declares language 3.0, but an agent program is language 2.4")]
    VersionConflict,
    #[error("language {0:?} is not known")]
    UnsupportedLanguage(String),
    #[error("{directory}: included file '{name}' not found")]
    IncludeNotFound { directory: String, name: String },
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: String, cause: String },
    #[error("Include cycle: {}", .0.join(" -> "))]
    IncludeCycle(Vec<String>),
    #[error("'{0}' is not a module")]
    NotAModule(String),
    #[error("includes nest deeper than {MAX_INCLUDE_DEPTH} files")]
    IncludesTooDeep,
}

impl Coded for DiagnosticKind {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Expected { .. }
            | Self::Unclosed { .. }
            | Self::ReservedWord(_)
            | Self::NotAssignable
            | Self::ChainedComparison
            | Self::OutsideLoop(_)
            | Self::SandboxedPythonNotAlone
            | Self::EmptySource
            | Self::OpenProgram => ErrorCode::SyntaxError,
            Self::InvalidEscape(_) | Self::FloatTooLarge => ErrorCode::InvalidLiteral,
            Self::InvalidSetting { .. } | Self::MisspelledOption(_) => ErrorCode::InvalidSetting,
            Self::InvalidStage => ErrorCode::InvalidStage,
            Self::FloorDivision(_) => ErrorCode::FloorDivision,
            Self::TooDeep | Self::IncludesTooDeep => ErrorCode::NestingLimit,
            Self::TooLarge => ErrorCode::SourceTooLarge,
            Self::Unsupported(_) => ErrorCode::UnsupportedFeature,
            Self::VersionConflict => ErrorCode::VersionConflict,
            Self::UnsupportedLanguage(_) => ErrorCode::UnsupportedLanguage,
            Self::IncludeNotFound { .. } => ErrorCode::IncludeNotFound,
            Self::Unreadable { .. } | Self::NotAModule(_) => ErrorCode::SourceUnreadable,
            Self::IncludeCycle(_) => ErrorCode::IncludeCycle,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Expected { expected, found } => suggest_syntax(expected, found)?,
            Self::InvalidEscape(_) => "write `\\\\` for a backslash, or use a `\"\"\"` string",
            Self::FloorDivision(_) => {
                "to divide `a` by `b` and round down, write `int((a - a % b) / b)`; if this is a comment, write it as `/* … */`"
            }
            Self::EmptySource => EMPTY_SOURCE_HINT,
            Self::ReservedWord(_) => "choose another name",
            Self::ChainedComparison => "join two comparisons with `and`",
            Self::InvalidStage => {
                "name an agent here; `|>` passes a value to a flow or a tool, and `and` joins conditions"
            }
            Self::SandboxedPythonNotAlone => "move the other statements into the Python",
            Self::TooDeep => "move the inner part into a flow or a variable",
            Self::OpenProgram => "start the file with `language \"3.0\"`",
            Self::VersionConflict => "build it as an open program, with `nexa build`",
            Self::UnsupportedLanguage(_) => "the versions are \"2.4\" and \"3.0\"",
            Self::IncludeNotFound { .. } => "the path is relative to the file that includes it",
            Self::IncludeCycle(_) => "move what the files share into a third one",
            Self::NotAModule(_) => "a module's name ends in `.nx` or `.nxlib`",
            Self::Unclosed { .. }
            | Self::FloatTooLarge
            | Self::InvalidSetting { .. }
            | Self::MisspelledOption(_)
            | Self::NotAssignable
            | Self::OutsideLoop(_)
            | Self::TooLarge
            | Self::Unsupported(_)
            | Self::Unreadable { .. }
            | Self::IncludesTooDeep => return None,
        };
        Some(hint.to_owned())
    }
}

/// Returns the 2.4 spelling of syntax that probably comes from another language.
fn suggest_syntax(expected: &str, found: &str) -> Option<&'static str> {
    Some(match (expected, found) {
        (_, "`'`" | "`“`" | "`”`" | "`‘`") => "strings take straight double quotes",
        (_, "`#`") => "comments start with `//`",
        (_, "`in`") => "write `whole.contains(part)`",
        ("an expression", "`!`") => "write `not`",
        ("an expression", "`=`") => "there is no `+=`: write `x = x + 1`",
        ("a list of agents", _) => "`||` runs agents side by side, and `or` joins conditions",
        _ => return None,
    })
}

impl DiagnosticKind {
    pub fn with_span(&self, span: Span) -> Diagnostic {
        Diagnostic {
            hint: self.hint(),
            ..Diagnostic::error(self.code(), span, self.to_string())
        }
    }
}
