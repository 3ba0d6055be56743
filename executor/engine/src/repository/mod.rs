//! Symlink-safe access to a user's repository, snapshots of its files, and patches to them.
//!
//! This module does not call a model or open a store.

pub(crate) mod diff;
pub(crate) mod draft;
pub(crate) mod edits;
pub(crate) mod error;
pub(crate) mod exclusions;
pub(crate) mod file;
pub(crate) mod filter;
mod inexact_match;
pub(crate) mod patch;
pub(crate) mod path;
pub(crate) mod protect;
pub(crate) mod reserved;
pub(crate) mod root;
pub(crate) mod snapshot;
pub(crate) mod walk;

#[cfg(test)]
mod tests;
