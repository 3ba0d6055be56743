//! Runs a candidate, compares its outcomes with the expected ones, and records the evidence.

pub(crate) mod batches;
pub(crate) mod cases;
pub(crate) mod comparison;
pub(crate) mod consistency;
pub(crate) mod execution;
pub(crate) mod plan;
pub(crate) mod properties;
pub(crate) mod report;
pub(crate) mod verifier;
