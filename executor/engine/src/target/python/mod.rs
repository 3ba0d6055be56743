//! Python: the calling convention, normalisation of model code, and export.

pub(crate) mod annotations;
pub(crate) mod candidate;
pub(crate) mod coverage;
pub(crate) mod export;
pub(crate) mod formatting;
pub(crate) mod imports;
pub(crate) mod inspection;
pub(crate) mod link;
pub(crate) mod literals;
pub(crate) mod mutants;
pub(crate) mod normalization;
pub(crate) mod renaming;
