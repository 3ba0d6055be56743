//! Generates, classifies and shrinks inputs, and runs code on them in batches. Properties and
//! hardening share it. Only `explorer` depends on the target language.

pub(crate) mod classes;
pub(crate) mod constants;
pub(crate) mod explorer;
pub(crate) mod generator;
pub(crate) mod inference;
mod mutation;
mod scalars;
pub(crate) mod shrinker;
#[cfg(test)]
mod tests;
pub(crate) mod values;
