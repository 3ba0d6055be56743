//! The languages that a program's code, properties and export can be in.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::code_error::CodeError;
use super::program::{Goal, ImplementationKind};
use super::{python, typescript};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    #[default]
    Python,
    TypeScript,
}

impl Target {
    pub const ALL: [Self; 2] = [Self::Python, Self::TypeScript];

    /// Returns the name after `target` and `implementation`, which also tags a code fence.
    pub fn get_keyword(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::TypeScript => "typescript",
        }
    }

    pub fn from_keyword(keyword: &str) -> Option<Self> {
        let mut targets = Self::ALL.into_iter();
        targets.find(|target| target.get_keyword() == keyword)
    }

    /// The default is not serialised, so a Python program keeps its digest.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn get_code_kind(self) -> ImplementationKind {
        match self {
            Self::Python => ImplementationKind::Python,
            Self::TypeScript => ImplementationKind::TypeScript,
        }
    }

    /// Returns the largest magnitude of an `Int`, if it has one.
    pub fn get_max_integer(self) -> Option<u64> {
        match self {
            Self::Python => None,
            Self::TypeScript => Some(typescript::MAX_SAFE_INTEGER),
        }
    }

    /// Returns whether `name` cannot name a variable or a function.
    pub fn is_keyword(self, name: &str) -> bool {
        match self {
            Self::Python => python::is_keyword(name),
            Self::TypeScript => typescript::is_reserved_word(name),
        }
    }

    /// Checks that `code` parses, and has an entry point for `goal`.
    pub fn check_code(self, code: &str, goal: &Goal) -> Result<(), CodeError> {
        match self {
            Self::Python => python::check_candidate(code, goal).map(drop),
            Self::TypeScript => typescript::check_code(code, goal),
        }
    }

    /// Checks that `expression` parses, and uses only built-in names and those in `scope`.
    pub fn check_expression(self, expression: &str, scope: &[&str]) -> Result<(), CodeError> {
        match self {
            Self::Python => python::check_expression(expression, scope),
            Self::TypeScript => typescript::check_expression(expression, scope),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Python => "Python",
            Self::TypeScript => "TypeScript",
        })
    }
}
