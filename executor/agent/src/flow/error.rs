//! Runtime errors and non-local control flow.

use std::borrow::Cow;
use std::fmt;

use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_core::source::Location;

use super::value::Value;
use crate::AgentError;
use crate::stdlib::allocation::SizeError;

pub(super) type FlowResult<T = Value> = Result<T, FlowError>;

/// The result of code that may execute `return`, `break` or `continue`.
pub(super) type Outcome<T = Value> = Result<T, Unwind>;

pub(super) enum Unwind {
    Error(FlowError),
    Return(Value),
    Break,
    Continue,
}

impl From<FlowError> for Unwind {
    fn from(error: FlowError) -> Self {
        Self::Error(error)
    }
}

/// An error that a running program raised.
#[derive(Clone, Debug)]
pub struct FlowError(Box<FlowErrorInner>);

#[derive(Clone, Debug)]
struct FlowErrorInner {
    class: Cow<'static, str>,
    code: ErrorCode,
    message: String,
    hint: Option<String>,
    location: Option<Location>,
    catchability: Catchability,
    /// Whether the failed operation may still have had its side effect.
    is_outcome_unknown: bool,
    /// For a Python exception, the names of its class and of all base classes.
    python_classes: Vec<String>,
}

/// Which handlers can catch an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Catchability {
    /// `try` and `fallback` catch it.
    Catchable,
    /// `try`, `fallback`, `otherwise` and `?` catch it.
    FailedRun,
    /// No handler catches it, because one could keep a program running after a limit or a
    /// cancellation.
    Fatal,
    /// No handler catches it, and the program exits with this status.
    Exit(i32),
    /// Only the agent loop catches it, and then requests approval with the message as the reason.
    Approval,
}

impl FlowError {
    pub(super) fn new(class: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self(Box::new(FlowErrorInner {
            class: class.into(),
            code: ErrorCode::FlowFailed,
            message: message.into(),
            hint: None,
            location: None,
            catchability: Catchability::Catchable,
            is_outcome_unknown: false,
            python_classes: Vec::new(),
        }))
    }

    pub(super) fn type_error(message: impl Into<String>) -> Self {
        Self::new("TypeError", message)
    }

    pub(super) fn value_error(message: impl Into<String>) -> Self {
        Self::new("ValueError", message)
    }

    pub(super) fn assertion_error(message: impl Into<String>) -> Self {
        Self::new("AssertionError", message).with_code(ErrorCode::AssertionFailed)
    }

    pub(super) fn forbidden_error(message: impl Into<String>) -> Self {
        Self::new("PermissionError", message).with_code(ErrorCode::NotPermitted)
    }

    pub(super) fn limit_error(class: &'static str, message: impl Into<String>) -> Self {
        let error = Self::new(class, message).with_code(ErrorCode::FlowLimit);
        error.with_catchability(Catchability::Fatal)
    }

    pub(super) fn cancelled_error() -> Self {
        let error = Self::new("Cancelled", "the run was cancelled").with_code(ErrorCode::Cancelled);
        error.with_catchability(Catchability::Fatal)
    }

    pub(super) fn approval_request(reason: &str) -> Self {
        Self::forbidden_error(reason).with_catchability(Catchability::Approval)
    }

    pub(super) fn exit_request(status: i32) -> Self {
        let error = Self::new("SystemExit", format!("the program called exit({status})"));
        error.with_catchability(Catchability::Exit(status))
    }

    pub(super) fn from_failure(class: &'static str, failure: Failure) -> Self {
        let mut error = Self::new(class, failure.message);
        error.0.hint = failure.hint;
        error.with_code(failure.code)
    }

    /// Converts the failure of a standard function. An exceeded limit stays uncatchable.
    pub(super) fn from_tool_failure(failure: Failure) -> Self {
        if failure.code == ErrorCode::FlowLimit {
            return Self::limit_error("MemoryError", failure.message);
        }
        Self::from_failure("ToolError", failure)
    }

    pub(super) fn with_python_classes(mut self, classes: Vec<String>) -> Self {
        self.0.python_classes = classes;
        self
    }

    pub(super) fn python_classes(&self) -> &[String] {
        &self.0.python_classes
    }

    /// Returns the text for a handler's variable or a model. It includes the class of a Python
    /// exception, whose message alone can be as little as `'k'`.
    pub(super) fn format_for_handler(&self) -> String {
        match (self.python_classes(), self.message()) {
            ([], message) => message.to_owned(),
            (_, "") => self.class().to_owned(),
            (_, message) => format!("{}: {message}", self.class()),
        }
    }

    /// Replaces the class with `class`, and prepends `prefix` to the message.
    pub(super) fn wrap_with_class(mut self, class: &'static str, prefix: &str) -> Self {
        self.0.class = class.into();
        self.0.message.insert_str(0, prefix);
        self
    }

    pub(super) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Sets the location, unless the error already has one.
    pub(super) fn with_location(mut self, location: impl FnOnce() -> Option<Location>) -> Self {
        self.0.location = self.0.location.take().or_else(location);
        self
    }

    pub(super) fn with_unknown_outcome(mut self) -> Self {
        self.0.is_outcome_unknown = true;
        self
    }

    fn with_code(mut self, code: ErrorCode) -> Self {
        self.0.code = code;
        self
    }

    fn with_catchability(mut self, catchability: Catchability) -> Self {
        self.0.catchability = catchability;
        self
    }

    /// Returns the name by which programs catch this error, such as `AssertionError`.
    pub fn class(&self) -> &str {
        &self.0.class
    }

    /// Returns the message, without the class or the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// Returns the exit status if the program called `exit`.
    pub fn exit_status(&self) -> Option<i32> {
        match self.0.catchability {
            Catchability::Exit(status) => Some(status),
            Catchability::Catchable
            | Catchability::FailedRun
            | Catchability::Fatal
            | Catchability::Approval => None,
        }
    }

    pub(super) fn is_catchable(&self) -> bool {
        matches!(
            self.0.catchability,
            Catchability::Catchable | Catchability::FailedRun
        )
    }

    pub(super) fn is_outcome_unknown(&self) -> bool {
        self.0.is_outcome_unknown
            || self.class() == "ToolOutcomeUnknown"
            || self.0.code == ErrorCode::ToolOutcomeUnknown
    }

    /// Returns whether the host lacks a permission or a dependency, so that a model cannot recover
    /// by calling the tool again.
    pub(super) fn is_host_error(&self) -> bool {
        self.0.code == ErrorCode::NotPermitted
            || matches!(self.class(), "SandboxUnavailable" | "PythonUnavailable")
    }

    pub(super) fn awaits_approval(&self) -> bool {
        self.0.catchability == Catchability::Approval
    }

    pub(super) fn is_failed_run(&self) -> bool {
        self.0.catchability == Catchability::FailedRun
    }

    /// Returns whether a handler for the type `name` catches this error.
    pub(super) fn is_caught_as(&self, name: &str) -> bool {
        let is_base_class = self.python_classes().iter().any(|class| class == name);
        self.is_catchable() && (is_base_class || class_matches(self.class(), name))
    }
}

pub(super) fn class_matches(class: &str, name: &str) -> bool {
    match name {
        "Exception" | "ToolError" => true,
        "RunStopped" => matches!(
            class,
            "RunStopped" | "NexaTimeoutError" | "NexaQuotaExceededError" | "ToolOutcomeUnknown"
        ),
        "TimeoutError" => matches!(class, "TimeoutError" | "NexaTimeoutError"),
        _ => class == name,
    }
}

impl From<SizeError> for FlowError {
    fn from(error: SizeError) -> Self {
        Self::limit_error("MemoryError", error.to_string())
    }
}

impl From<SizeError> for Unwind {
    fn from(error: SizeError) -> Self {
        Self::Error(error.into())
    }
}

impl From<AgentError> for FlowError {
    fn from(error: AgentError) -> Self {
        Self::from_failure(error.get_class(), error.into())
            .with_catchability(Catchability::FailedRun)
    }
}

impl fmt::Display for FlowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(
                f,
                "{}:{}:{}: ",
                location.path, location.line, location.column
            )?;
        }
        write!(f, "{}: {}", self.class(), self.message())
    }
}

impl std::error::Error for FlowError {}

impl Coded for FlowError {
    fn code(&self) -> ErrorCode {
        self.0.code
    }

    fn hint(&self) -> Option<String> {
        self.0.hint.clone()
    }
}
