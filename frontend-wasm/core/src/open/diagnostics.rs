//! The diagnostics of the 3.0 checker, with their messages and hints.

use super::environment::CaseError;
use super::link::MAX_INCLUDE_DEPTH;
use super::program::{Capability, list_case_files};
use super::types::{MAX_NAME_LENGTH, MAX_TYPE_DEPTH, Mismatch};
use super::{CodeError, Target};
use crate::detection::{EMPTY_SOURCE_HINT, EMPTY_SOURCE_MESSAGE};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Coded, ErrorCode};
use crate::json::JsonErrorKind;
use crate::source::{MAX_SOURCE_BYTES, Span};

/// `suggestion` is always the valid name that is closest to what was written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DiagnosticKind {
    #[error("the source is larger than {} MiB", MAX_SOURCE_BYTES >> 20)]
    TooLarge,
    #[error("expected {expected}, found {}", describe_token(found))]
    Unexpected { expected: String, found: String },
    #[error("`{found}` is not a keyword")]
    UnknownKeyword {
        found: String,
        suggestion: &'static str,
    },
    #[error("comments begin with `//`")]
    BlockComment,
    #[error("the string has no closing quote")]
    UnclosedString,
    #[error("these quotes end the Python code")]
    DocstringEndsString,
    #[error("a program begins with `language \"3.0\"`")]
    MissingLanguage,
    #[error("{EMPTY_SOURCE_MESSAGE}")]
    EmptySource,
    #[error("language {version:?} is not supported")]
    UnsupportedLanguage { version: String },
    #[error("{fault}")]
    InvalidLiteral { fault: JsonErrorKind },
    #[error("JSON writes this as `{suggestion}`")]
    NotJson { suggestion: String },
    #[error("the type nests deeper than {MAX_TYPE_DEPTH} levels")]
    TypeTooDeep,
    #[error("the name is longer than {MAX_NAME_LENGTH} characters")]
    NameTooLong,
    #[error("a type takes no arguments")]
    GenericType,
    #[error("only strings can be joined with `|`")]
    UnionType,
    #[error("there is no file `{name}`")]
    FileNotFound { name: String },
    #[error("`{name}` cannot be read: {cause}")]
    FileUnreadable { name: String, cause: String },
    #[error("`{name}` is not under the directory of this source")]
    FileOutsideDirectory { name: String },
    #[error("files include each other: {cycle}")]
    IncludeCycle { cycle: String },
    #[error("includes nest deeper than {MAX_INCLUDE_DEPTH} files")]
    IncludesTooDeep,
    #[error("`{keyword}` is given twice")]
    RepeatedClause { keyword: String },
    #[error("`{name}` is not a stage")]
    UnknownStage {
        name: String,
        suggestion: Option<&'static str>,
    },
    #[error("`{name}` is not a capability")]
    UnknownCapability {
        name: String,
        suggestion: Option<&'static str>,
    },
    #[error("the handler must pass `{bound}` here, not `{found}`")]
    WrongBinding { found: String, bound: String },

    #[error("there is no type `{name}`")]
    UnknownType {
        name: String,
        suggestion: Option<String>,
    },
    #[error("there is already a type `{name}`")]
    DuplicateType { name: String },
    #[error("the record already has a field `{name}`")]
    DuplicateField { name: String },
    #[error("a record cannot contain itself: {cycle}")]
    RecordCycle { cycle: String },
    #[error("an alias cannot refer to itself: {cycle}")]
    AliasCycle { cycle: String },
    #[error("the key of a map must be `String`, `Int` or an enum, not `{key}`")]
    InvalidKeyType { key: String },
    #[error("the enum has {variant:?} twice")]
    DuplicateVariant { variant: String },
    #[error("`{name}` needs a default, because an earlier parameter has one")]
    MissingDefault { name: String },
    #[error("{0}")]
    Expression(CodeError),
    #[error("`{goal}` is not a function, so it has no inputs to generate")]
    PropertyWithoutFunction { goal: String },
    #[error("{0}")]
    InvalidVariable(String),
    #[error("there is already a parameter `{name}`")]
    DuplicateParameter { name: String },
    #[error("there is already a goal `{name}`")]
    DuplicateGoal { name: String },
    #[error("goal `{goal}` has no intent")]
    MissingIntent { goal: String },
    #[error("every result is type-checked, so `typecheck` cannot name a check")]
    ReservedCheck,
    #[error("`{name}` is already required")]
    DuplicateCheck { name: String },
    #[error("this review is already required")]
    DuplicateReview,
    #[error("the review has nothing to look for")]
    EmptyReview,
    #[error("{0}")]
    Code(CodeError),
    #[error("this is {found}, but the program's target is {expected}")]
    OtherTarget { found: Target, expected: Target },
    #[error("`{name}` is not a target")]
    UnknownTarget {
        name: String,
        suggestion: Option<&'static str>,
    },
    #[error("TypeScript reserves the name `{name}`")]
    ReservedName { name: String },
    #[error("{0}")]
    Mismatch(Mismatch),
    #[error("`{name}` is not a parameter of `{goal}`")]
    UnusedInput { name: String, goal: String },
    #[error("goal `{goal}` has code, but may not run it")]
    CodeWithoutExec { goal: String },
    #[error("function `{goal}` may not run code, so it can only be a constant")]
    FunctionWithoutExec { goal: String },
    #[error("function `{goal}` has no example or check to test it")]
    FunctionWithoutCases { goal: String },
    #[error("any value of the right type would satisfy goal `{goal}`")]
    TypeOnly { goal: String },
    #[error("`{context}` is not the snapshot of one of the program's repositories")]
    UnknownContext {
        context: String,
        suggestion: Option<String>,
    },
    #[error("there is no goal `{name}`")]
    UnknownDependency {
        name: String,
        suggestion: Option<String>,
    },
    #[error("goals depend on each other: {cycle}")]
    GoalCycle { cycle: String },
    #[error("build goal `{goal}` depends on runtime goal `{dependency}`")]
    BuildNeedsRuntime { goal: String, dependency: String },
    #[error("Python code cannot call a function named `{name}`")]
    Uncallable { name: String },
    #[error("`dependencies` holds the values of the goals in `depends`, so it must be an object")]
    DependenciesTaken,
    #[error("event `{event}` already has a handler")]
    DuplicateHandler { event: String },
    #[error("`{name}` already names the request")]
    BindingConflict { name: String },
    #[error("there is no goal `{name}`")]
    UnknownGoal {
        name: String,
        suggestion: Option<String>,
    },
    #[error("a handler resolves a runtime goal, but `{goal}` is a build goal")]
    HandlerNeedsRuntime { goal: String },
    #[error(
        "a handler's goal takes one `ChangeRequest` and returns `Patch`, but this is `{signature}`"
    )]
    HandlerSignature { signature: String },
    #[error("`{name}` is not a `Repository` parameter of the program")]
    UnknownRepository {
        name: String,
        suggestion: Option<String>,
    },

    #[error("the environment has no check `{name}`")]
    UnknownCheck {
        name: String,
        suggestion: Option<String>,
    },
    #[error("the environment does not allow `{0}`")]
    CapabilityDenied(Capability),
    #[error(
        "check `{name}` runs in a repository, which needs a `Patch` goal with `repo.read` and `sandbox.write`"
    )]
    RepositoryCheck { name: String },
    #[error("in `cases[{index}]` of check `{name}`, {mismatch}")]
    MistypedCase {
        name: String,
        index: usize,
        mismatch: Mismatch,
    },
    #[error("{0}")]
    BrokenCase(CaseError),
}

fn describe_token(found: &str) -> String {
    match found.chars().next() {
        None => "the end of the file".to_owned(),
        Some(first) if !first.is_ascii_graphic() && !first.is_alphanumeric() => {
            format!("`{}` (U+{:04X})", first.escape_debug(), u32::from(first))
        }
        Some(_) => format!("`{}`", found.replace(char::is_control, " ")),
    }
}

impl DiagnosticKind {
    pub fn with_span(&self, span: Span) -> Diagnostic {
        let diagnostic = Diagnostic {
            severity: self.severity(),
            hint: self.hint(),
            ..Diagnostic::error(self.code(), span, self.to_string())
        };
        match self {
            Self::NotJson { suggestion }
            | Self::WrongBinding {
                bound: suggestion, ..
            } => diagnostic.with_fix(format!("Change to `{suggestion}`"), span, suggestion),
            _ => diagnostic.with_suggestion(self.get_suggestion()),
        }
    }

    pub fn severity(&self) -> Severity {
        let ambiguous = matches!(
            self,
            Self::UnusedInput { .. }
                | Self::FunctionWithoutExec { .. }
                | Self::TypeOnly { .. }
                // The build may be given another environment.
                | Self::UnknownCheck { .. }
                | Self::CapabilityDenied(_)
                | Self::RepositoryCheck { .. }
                | Self::MistypedCase { .. }
                | Self::BrokenCase(_)
        );
        if ambiguous {
            Severity::Warning
        } else {
            Severity::Error
        }
    }

    fn get_suggestion(&self) -> Option<&str> {
        match self {
            Self::UnknownKeyword { suggestion, .. } => Some(suggestion),
            Self::UnknownStage { suggestion, .. }
            | Self::UnknownTarget { suggestion, .. }
            | Self::UnknownCapability { suggestion, .. } => *suggestion,
            Self::UnknownType { suggestion, .. }
            | Self::UnknownContext { suggestion, .. }
            | Self::UnknownDependency { suggestion, .. }
            | Self::UnknownGoal { suggestion, .. }
            | Self::UnknownRepository { suggestion, .. }
            | Self::Expression(CodeError::UnknownName { suggestion, .. })
            | Self::UnknownCheck { suggestion, .. } => suggestion.as_deref(),
            _ => None,
        }
    }
}

impl Coded for DiagnosticKind {
    fn code(&self) -> ErrorCode {
        match self {
            Self::TooLarge => ErrorCode::SourceTooLarge,
            Self::Unexpected { .. }
            | Self::UnknownKeyword { .. }
            | Self::BlockComment
            | Self::UnclosedString
            | Self::DocstringEndsString
            | Self::MissingLanguage
            | Self::EmptySource
            | Self::NotJson { .. }
            | Self::GenericType
            | Self::UnionType
            | Self::NameTooLong
            | Self::TypeTooDeep => ErrorCode::SyntaxError,
            Self::UnsupportedLanguage { .. } => ErrorCode::UnsupportedLanguage,
            Self::InvalidLiteral { .. } => ErrorCode::InvalidLiteral,
            Self::RepeatedClause { .. } | Self::DuplicateField { .. } => ErrorCode::DuplicateField,
            Self::UnknownCapability { .. } => ErrorCode::UnknownCapability,
            Self::WrongBinding { .. } | Self::BindingConflict { .. } => ErrorCode::BindingConflict,
            Self::UnknownType { .. } => ErrorCode::UnknownType,
            Self::DuplicateType { .. } => ErrorCode::DuplicateType,
            Self::RecordCycle { .. } | Self::AliasCycle { .. } => ErrorCode::TypeCycle,
            Self::FileNotFound { .. } => ErrorCode::IncludeNotFound,
            Self::FileUnreadable { .. } | Self::FileOutsideDirectory { .. } => {
                ErrorCode::SourceUnreadable
            }
            Self::IncludeCycle { .. } => ErrorCode::IncludeCycle,
            Self::IncludesTooDeep => ErrorCode::NestingLimit,
            Self::InvalidKeyType { .. }
            | Self::DuplicateVariant { .. }
            | Self::MissingDefault { .. } => ErrorCode::InvalidContract,
            Self::Expression(_)
            | Self::PropertyWithoutFunction { .. }
            | Self::InvalidVariable(_) => ErrorCode::PropertyInvalid,
            Self::DuplicateParameter { .. } => ErrorCode::DuplicateParameter,
            Self::DuplicateGoal { .. } => ErrorCode::DuplicateGoal,
            Self::UnknownStage { .. }
            | Self::UnknownTarget { .. }
            | Self::ReservedName { .. }
            | Self::MissingIntent { .. }
            | Self::EmptyReview
            | Self::FunctionWithoutCases { .. }
            | Self::Uncallable { .. }
            | Self::DependenciesTaken => ErrorCode::InvalidContract,
            Self::ReservedCheck => ErrorCode::ReservedRequirement,
            Self::DuplicateCheck { .. } | Self::DuplicateReview => ErrorCode::DuplicateRequirement,
            Self::Code(error) => error.code(),
            Self::OtherTarget { .. } => ErrorCode::InvalidImplementation,
            Self::Mismatch(_) | Self::HandlerSignature { .. } | Self::MistypedCase { .. } => {
                ErrorCode::TypeMismatch
            }
            Self::UnusedInput { .. } => ErrorCode::UnusedInput,
            Self::CodeWithoutExec { .. }
            | Self::FunctionWithoutExec { .. }
            | Self::CapabilityDenied(_)
            | Self::RepositoryCheck { .. } => ErrorCode::CapabilityDenied,
            Self::TypeOnly { .. } => ErrorCode::UnverifiedGoal,
            Self::UnknownContext { .. } => ErrorCode::UnknownContext,
            Self::UnknownDependency { .. } => ErrorCode::UnknownDependency,
            Self::GoalCycle { .. } => ErrorCode::GoalCycle,
            Self::BuildNeedsRuntime { .. } | Self::HandlerNeedsRuntime { .. } => {
                ErrorCode::StageMismatch
            }
            Self::DuplicateHandler { .. } => ErrorCode::DuplicateHandler,
            Self::UnknownGoal { .. } => ErrorCode::UnknownGoal,
            Self::UnknownRepository { .. } => ErrorCode::UnknownRepository,
            Self::UnknownCheck { .. } => ErrorCode::CheckerMissing,
            Self::BrokenCase(error) => error.code(),
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unexpected { found, .. } => match found.chars().next()? {
                ';' => "clauses need nothing between them",
                '#' => "comments begin with `//`",
                '\'' | '“' | '”' | '‘' | '’' => "strings take straight double quotes",
                first if first.is_whitespace() => "retype this as an ordinary space",
                first if first.is_alphabetic() && !first.is_ascii() => {
                    "names hold only `A`-`Z`, `a`-`z`, digits and `_`"
                }
                _ => return None,
            },
            Self::UnclosedString => {
                "a `\"` string ends on its line; text between `\"\"\"` may span lines"
            }
            Self::GenericType => {
                "write a list as `[T]`, an optional value as `T?`, a map as `{K: V}` and a tuple as `(A, B)`"
            }
            Self::UnionType => "write an optional value as `T?`, and a value of any type as `Json`",
            Self::FileNotFound { .. } => "the path is relative to the file that names it",
            Self::FileOutsideDirectory { .. } => {
                "move the file there, and write a relative path without `..`"
            }
            Self::IncludeCycle { .. } => "move what the files share into a third one",
            Self::AliasCycle { .. } => "only a record can be recursive",
            Self::PropertyWithoutFunction { .. } => "use an `example` or an `ensure`",
            Self::EmptySource => EMPTY_SOURCE_HINT,
            Self::DocstringEndsString => "write docstrings between `'''`",
            Self::UnsupportedLanguage { .. } => {
                "write \"3.0\" for a program of goals, or \"2.4\" for agents and flows"
            }
            Self::InvalidLiteral {
                fault: JsonErrorKind::InvalidString,
            } => {
                "write a backslash as `\\\\`, or put the text between `\"\"\"`, where nothing is escaped"
            }
            Self::InvalidLiteral {
                fault: JsonErrorKind::InvalidNumber,
            } => "write numbers as in `1`, `-0.5` or `1.0e3`",
            Self::RepeatedClause { .. } => "keep one of them",
            Self::UnknownTarget { .. } => "write `python` or `typescript`",
            Self::ReservedName { .. } => "choose another name",
            Self::OtherTarget { found, expected } => {
                let keyword = found.get_keyword();
                return Some(format!(
                    "write `target {keyword}` in the program, or rewrite this in {expected}"
                ));
            }
            Self::UnknownStage { .. } => "write `build` or `runtime`",
            Self::UnknownCapability { .. } => {
                return Some(format!(
                    "write one of `{}`",
                    Capability::ALL.map(Capability::name).join("`, `")
                ));
            }
            Self::UnknownType { name, .. } => {
                return Some(format!(
                    "use a built-in type such as `Int`, `String` or `Json`, or declare `type {name} = {{…}}`"
                ));
            }
            Self::RecordCycle { .. } => "make this field optional with `?`, or a list",
            Self::MissingIntent { .. } => "say what the goal is for: `intent \"…\"`",
            Self::EmptyReview => "say what the reviewer must confirm, or remove the review",
            Self::Code(error) | Self::Expression(error) => return error.hint(),
            Self::UnusedInput { .. } => "declare it as a parameter, or remove it",
            Self::CodeWithoutExec { .. } | Self::FunctionWithoutExec { .. } => {
                "add `sandbox.exec` to its `capabilities`"
            }
            Self::FunctionWithoutCases { .. } => "add an `example`, an `ensure` or a `property`",
            Self::TypeOnly { .. } => "add an `example`, an `ensure` or a `review`",
            Self::UnknownContext { .. } => {
                "declare `program Name(repo: Repository)` and write `context repo.snapshot`"
            }
            Self::GoalCycle { .. } => "remove one of these dependencies",
            Self::BuildNeedsRuntime { goal, .. } => {
                return Some(format!(
                    "add `stage runtime` to `{goal}`, or drop the dependency"
                ));
            }
            Self::Uncallable { .. } => "rename the function",
            Self::DependenciesTaken => "rename the parameter, or make it `Json`",
            Self::DuplicateHandler { .. } => "keep one handler for each event",
            Self::BindingConflict { .. } => "give the result a name of its own",
            Self::HandlerNeedsRuntime { goal } => {
                return Some(format!("add `stage runtime` to `{goal}`"));
            }
            Self::UnknownRepository { name, .. } => {
                return Some(format!("declare it: `program Name({name}: Repository)`"));
            }
            Self::UnknownCheck { name, .. } => match list_case_files(name) {
                Some([jsonl, csv]) => {
                    return Some(format!(
                        "write its cases in {jsonl} or {csv}, or add it to `checks` in the environment file"
                    ));
                }
                None => "add it to `checks` in the environment file",
            },
            Self::CapabilityDenied(_) => "add it to `capabilities` in the environment file",
            Self::BrokenCase(error) => return error.hint(),
            _ => return None,
        };
        Some(hint.to_owned())
    }
}
