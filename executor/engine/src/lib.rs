//! Builds, runs and maintains language 3.0 programs. [`ops`] is the only public API.

mod activity;
mod budget;
mod build;
mod capsule;
mod case_files;
mod environment;
mod error;
mod event;
mod evidence;
mod exploration;
mod harden;
mod id;
pub mod ops;
mod patch;
mod repository;
mod result;
mod revision;
mod sandbox_cache;
mod session;
mod synthesis;
mod table;
mod target;
mod task;
mod verify;

pub use target::typescript::checks::enable_typescript_checks;

/// Exposed for their fuzz targets.
#[doc(hidden)]
#[doc(hidden)]
pub use patch::testing::junit::count_junit_tests;
#[doc(hidden)]
pub use synthesis::extract_code;
#[doc(hidden)]
pub use target::typescript::checks::strip_supported_code;
