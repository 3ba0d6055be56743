//! Language 3.0: programs of goals whose code may be left open.

pub mod case_files;
mod code_error;
mod diagnostic_spans;
mod diagnostics;
pub mod environment;
pub(crate) mod link;
pub mod lock;
mod plan;
pub mod program;
pub mod python;
mod report;
mod rules;
pub(crate) mod syntax;
mod target;
#[cfg(test)]
pub(crate) mod tests;
pub mod types;
pub mod typescript;

pub use code_error::{CodeError, MAX_CODE_DEPTH};
pub use link::IncludedFile;
pub use plan::{CheckedProgram, InvalidPlan, PLAN_VERSION, Plan};
pub(crate) use report::analyze_source;
pub use report::{
    CheckOptions, CheckReport, Checked, check_source, compute_source_digest, find_goal_end,
    find_program_name,
};
pub use target::Target;
