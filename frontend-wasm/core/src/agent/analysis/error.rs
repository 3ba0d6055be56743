//! The run-time errors that can be detected statically.

use crate::agent::condition::Condition;
use crate::agent::names::{CONTEXT_STRATEGIES, MERGE_STRATEGIES};
use crate::diagnostic::{Diagnostic, find_closest_match};
use crate::error::{Coded, ErrorCode};
use crate::source::Span;

/// An error that the interpreter raises whenever it evaluates a certain piece of code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuntimeError {
    #[error("`{name}` is not defined")]
    UndefinedName {
        name: String,
        suggestion: Option<String>,
    },
    #[error("`{0}` is not defined")]
    UndefinedVariant(String),
    #[error("`{variant}` holds {expected} value(s), but got {actual}")]
    VariantArity {
        variant: String,
        expected: usize,
        actual: usize,
    },
    #[error("`{0}` is not a function")]
    NotAFunction(String),
    #[error("there is no std.{namespace}.{name}")]
    UnknownStandardFunction {
        namespace: String,
        name: String,
        known: Vec<&'static str>,
    },
    #[error("{owner} has no `{name}`")]
    UnknownMember {
        owner: &'static str,
        name: String,
        known: Vec<&'static str>,
    },
    #[error("`{function}` {mismatch}")]
    InvalidArguments {
        function: String,
        mismatch: ArgumentMismatch,
        parameters: String,
        is_standard: bool,
    },
    #[error("`{0}` is not an agent")]
    NotAnAgent(String),
    #[error("the tool `{0}` has no implementation")]
    UnimplementedToolCall(String),
    #[error("agent {agent} cannot start: its tool `{tool}` has no implementation")]
    UnimplementedAgentTool { agent: String, tool: String },
    #[error("agent {agent} cannot start: two of its tools are called `{tool}`")]
    DuplicateAgentTool { agent: String, tool: String },
    #[error("a sandboxed tool cannot use {0}")]
    HostAccessInSandbox(String),
    #[error("`{0}` cannot be checked")]
    UnknownCondition(String),
    #[error("`{0}` is no context strategy")]
    UnknownContextStrategy(String),
    #[error("`{0}` is no merge strategy")]
    UnknownMergeStrategy(String),
    #[error("the actor of {0} is never awaited")]
    UnawaitedActor(String),
}

/// The reason that the arguments of a call do not bind to the callee's parameters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArgumentMismatch {
    #[error("takes {max_count} argument(s), but got {count}")]
    TooMany { max_count: usize, count: usize },
    #[error("has no parameter `{0}`")]
    Unknown(String),
    #[error("got `{0}` twice")]
    Duplicate(String),
    #[error("needs the argument `{0}`")]
    Missing(String),
}

impl RuntimeError {
    /// Returns the class with which the interpreter raises this error.
    pub fn class(&self) -> &'static str {
        match self {
            Self::UndefinedName { .. } | Self::UndefinedVariant(_) | Self::NotAFunction(_) => {
                "NameError"
            }
            Self::VariantArity { .. }
            | Self::InvalidArguments {
                is_standard: false, ..
            }
            | Self::NotAnAgent(_) => "TypeError",
            Self::UnknownStandardFunction { .. }
            | Self::InvalidArguments {
                is_standard: true, ..
            }
            | Self::UnimplementedToolCall(_) => "ToolError",
            Self::UnknownMember { .. } => "AttributeError",
            Self::UnimplementedAgentTool { .. } | Self::DuplicateAgentTool { .. } => "RunStopped",
            Self::HostAccessInSandbox(_) => "PermissionError",
            Self::UnknownCondition(_) => "AssertionError",
            Self::UnknownContextStrategy(_) | Self::UnknownMergeStrategy(_) => "ValueError",
            Self::UnawaitedActor(_) => "ActorError",
        }
    }

    /// Returns the checker's warning about this error at `span`.
    pub(crate) fn to_warning(&self, span: Span) -> Diagnostic {
        let code = match self {
            Self::UndefinedName { .. } | Self::UndefinedVariant(_) => ErrorCode::UndeclaredName,
            Self::NotAFunction(_)
            | Self::UnknownStandardFunction { .. }
            | Self::UnknownMember { .. } => ErrorCode::UnknownFunction,
            Self::VariantArity { .. } | Self::InvalidArguments { .. } => ErrorCode::BadArguments,
            Self::NotAnAgent(_) => ErrorCode::NotAnAgent,
            Self::UnimplementedToolCall(_) | Self::UnimplementedAgentTool { .. } => {
                ErrorCode::MissingImplementation
            }
            Self::DuplicateAgentTool { .. } => ErrorCode::DuplicateName,
            Self::HostAccessInSandbox(_) => ErrorCode::NotPermitted,
            Self::UnknownCondition(_) => ErrorCode::UnknownCondition,
            Self::UnknownContextStrategy(_) | Self::UnknownMergeStrategy(_) => {
                ErrorCode::UnknownStrategy
            }
            Self::UnawaitedActor(_) => ErrorCode::UnawaitedActor,
        };
        let warning = Diagnostic {
            hint: self.hint(),
            ..Diagnostic::warning(code, span, self.to_string())
        };
        warning.with_suggestion(self.find_suggestion())
    }

    /// Returns the valid name that is closest to the misspelled one.
    fn find_suggestion(&self) -> Option<&str> {
        match self {
            Self::UndefinedName { suggestion, .. } => suggestion.as_deref(),
            Self::UnknownStandardFunction { name, known, .. }
            | Self::UnknownMember { name, known, .. } => {
                find_closest_match(name, known.iter().copied())
            }
            _ => None,
        }
    }
}

impl Coded for RuntimeError {
    /// Returns the code with which the interpreter raises this error.
    fn code(&self) -> ErrorCode {
        match self {
            Self::UnknownStandardFunction { .. } | Self::UnimplementedToolCall(_) => {
                ErrorCode::UnknownFunction
            }
            Self::InvalidArguments {
                is_standard: true, ..
            } => ErrorCode::BadArguments,
            Self::UnimplementedAgentTool { .. } | Self::DuplicateAgentTool { .. } => {
                ErrorCode::AgentInvalid
            }
            Self::HostAccessInSandbox(_) => ErrorCode::NotPermitted,
            Self::UnknownCondition(_) => ErrorCode::AssertionFailed,
            Self::UndefinedName { .. }
            | Self::UndefinedVariant(_)
            | Self::VariantArity { .. }
            | Self::NotAFunction(_)
            | Self::UnknownMember { .. }
            | Self::InvalidArguments {
                is_standard: false, ..
            }
            | Self::NotAnAgent(_)
            | Self::UnknownContextStrategy(_)
            | Self::UnknownMergeStrategy(_)
            | Self::UnawaitedActor(_) => ErrorCode::FlowFailed,
        }
    }

    fn hint(&self) -> Option<String> {
        if let Some(suggestion) = self.find_suggestion() {
            return Some(format!("did you mean `{suggestion}`?"));
        }
        Some(match self {
            Self::UnknownStandardFunction { known, .. } | Self::UnknownMember { known, .. }
                if !known.is_empty() =>
            {
                format!("use one of `{}`", known.join("`, `"))
            }
            Self::InvalidArguments { parameters, .. } => format!("it takes ({parameters})"),
            Self::NotAnAgent(_) => {
                "name an agent here; `|>` passes a value to a flow or a tool".into()
            }
            Self::UnimplementedToolCall(tool) | Self::UnimplementedAgentTool { tool, .. } => {
                format!("write it as `@tool(\"…\") fn {tool}(…) {{ … }}`")
            }
            Self::DuplicateAgentTool { tool, .. } => format!("rename the function `{tool}`"),
            Self::HostAccessInSandbox(_) => {
                "pass it what it needs as arguments, or drop `sandbox: true`".into()
            }
            Self::UnknownCondition(_) => Condition::HINT.into(),
            Self::UnknownContextStrategy(_) => {
                format!("use one of `{}`", CONTEXT_STRATEGIES.join("`, `"))
            }
            Self::UnknownMergeStrategy(_) => {
                format!("use one of `{}`", MERGE_STRATEGIES.join("`, `"))
            }
            Self::UnawaitedActor(_) => {
                "assign the actor to a variable, and `await` it in this flow".into()
            }
            Self::UndefinedName { .. }
            | Self::UndefinedVariant(_)
            | Self::VariantArity { .. }
            | Self::NotAFunction(_)
            | Self::UnknownStandardFunction { .. }
            | Self::UnknownMember { .. } => return None,
        })
    }
}
