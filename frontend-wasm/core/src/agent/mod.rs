//! Language 2.4: agents, tools and flows.
//!
//! [`check_source`] loads a file with its includes and reports its diagnostics. A program without
//! errors has a [`Plan`], which an executor checks again before running it.

mod analysis;
mod annotation;
mod ast;
mod check;
mod compile;
pub mod condition;
mod diagnostics;
mod file_diagnostic;
mod inspect;
pub mod lexer;
pub mod names;
mod outline;
pub mod parser;
mod plan;
mod program;
pub mod signatures;
mod sources;
#[cfg(test)]
mod tests;
pub mod tree;
pub mod walk;

pub use analysis::{Preflight, RuntimeError};
pub use annotation::Annotation;
pub use check::{
    Checked, CompilationError, HarnessMode, ValidProgram, check_parsed, check_source,
    find_property_error,
};
pub use compile::{Compiled, HarnessFinding, HarnessReport, compile_file, compile_source};
pub use diagnostics::DiagnosticKind;
pub use file_diagnostic::{Category, FileDiagnostic};
pub use outline::{FlowOutline, OutlineBranch, OutlineStep, OutlineStepKind};
pub use plan::{Plan, PlanFile};
pub use program::{Declared, File, PATHLESS, Program};
pub use sources::{MemorySources, Sources};

/// The version that a `language` line may name for an agent program.
pub const LANGUAGE_VERSION: &str = "2.4";
