//! Finds the inputs on which accepted code is most likely wrong, and measures how well its cases
//! constrain it.

pub(crate) mod alternatives;
pub(crate) mod difference;
pub(crate) mod examination;
mod features;
pub(crate) mod function;
pub(crate) mod marks;
mod measurement;
mod mutation_score;
mod observation;
pub(crate) mod overfitting;
mod plausibility;
mod questions;
pub(crate) mod report;
mod selection;
pub(crate) mod strength_cache;
