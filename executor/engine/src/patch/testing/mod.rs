//! Runs repository checks, and compares their results per test with and without a patch.

mod baseline;
pub(crate) mod checks;
mod comparison;
mod decision;
mod declarations;
pub(crate) mod evidence;
mod execution;
pub(crate) mod junit;
mod results;
pub(crate) mod runner;
