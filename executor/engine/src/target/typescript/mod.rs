//! TypeScript: static checks, type stripping, normalisation of model code, and mutation.

pub(crate) mod checks;
pub(crate) mod coverage;
pub(crate) mod export;
pub(crate) mod inspection;
pub(crate) mod module;
pub(crate) mod mutants;
pub(crate) mod normalization;
pub(crate) mod renaming;
pub(crate) mod stripping;
#[cfg(test)]
mod tests;
