//! The static errors of a goal's code, or of an expression, in any target.

use super::Target;
use crate::error::{Coded, ErrorCode};
use crate::source::{LineIndex, Span};

/// How deep blocks, brackets and chains of operators may nest, together.
pub const MAX_CODE_DEPTH: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CodeError {
    #[error("the {target} code has a syntax error on its line {line}: {message}")]
    Syntax {
        target: Target,
        message: String,
        line: u32,
        span: Span,
    },
    #[error("the {0} code nests deeper than {MAX_CODE_DEPTH} levels")]
    TooDeep(Target),
    #[error("the Python code defines neither `{header}` nor `solve(inputs)` at its top level")]
    NoEntryPoint { header: String },
    #[error("`{name}` must not be `async`")]
    Async { name: String, span: Span },
    #[error("`solve` must take exactly one argument")]
    Arity { span: Span },
    #[error("the function's parameters must be those of the goal: `{header}`")]
    Parameters { header: String, span: Span },
    #[error("`{name}` is not defined")]
    UnknownName {
        name: String,
        suggestion: Option<String>,
        span: Span,
    },
    /// The code parses, but breaks a rule of the executor's TypeScript checks.
    #[error("{message}")]
    Unsupported {
        message: String,
        hint: String,
        span: Span,
    },
}

impl CodeError {
    /// Returns the syntax error at `span` of `code`, limited to its first line.
    pub fn from_syntax(target: Target, code: &str, span: Span, message: String) -> Self {
        let (range, text) = (span.range(), span.get_text(code));
        let length = text.find(['\n', '\r']).unwrap_or(range.len());
        Self::Syntax {
            target,
            message,
            line: LineIndex::new(code).get_position(range.start).line,
            span: Span::new(range.start, range.start + length),
        }
    }

    /// The span of the error in the code.
    pub fn get_span(&self) -> Option<Span> {
        self.clone().get_span_mut().copied()
    }

    pub fn get_span_mut(&mut self) -> Option<&mut Span> {
        match self {
            Self::Syntax { span, .. }
            | Self::Async { span, .. }
            | Self::Arity { span }
            | Self::Parameters { span, .. }
            | Self::Unsupported { span, .. }
            | Self::UnknownName { span, .. } => Some(span),
            Self::TooDeep(_) | Self::NoEntryPoint { .. } => None,
        }
    }
}

impl Coded for CodeError {
    fn code(&self) -> ErrorCode {
        ErrorCode::InvalidImplementation
    }

    fn hint(&self) -> Option<String> {
        match self {
            Self::Syntax { .. } | Self::TooDeep(_) | Self::Async { .. } => None,
            Self::NoEntryPoint { header } | Self::Parameters { header, .. } => {
                Some(format!("write `def {header}:`"))
            }
            Self::Arity { .. } => Some(
                "write `def solve(inputs):`, and read each parameter as `inputs[\"name\"]`"
                    .to_owned(),
            ),
            Self::UnknownName { .. } => Some(
                "use the parameters and `result`, or the property's variables, and call only the goal and its `depends`"
                    .to_owned(),
            ),
            Self::Unsupported { hint, .. } => Some(hint.clone()),
        }
    }
}
