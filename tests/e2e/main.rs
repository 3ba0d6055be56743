//! End-to-end tests of Nexa's public interfaces.

// A failing helper panics, which fails its test immediately.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

mod agent_language;
mod agent_runs;
mod authoring;
mod build;
mod coding_agents;
mod command_line;
mod crashes;
mod file_encodings;
mod formats;
mod fuzzing;
mod hardening;
mod limits;
mod logging;
mod maintenance;
mod model;
mod programs;
mod runtime;
mod sandboxes;
mod sidecar;
mod solve_rate;
mod store;
mod targets;
