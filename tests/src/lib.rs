//! The support library of the end-to-end tests.

// A failing helper panics, which fails its test immediately.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used
)]

pub mod markdown;
pub mod model;
mod project;
pub mod sidecar;
pub mod terminal;

#[cfg(feature = "docker")]
pub use project::get_test_image;
pub use project::{Output, Project, get_nexa_binary, get_repository_root};

/// Polls `condition` until it is true. Panics with `description` after 20 seconds.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(
            started.elapsed().as_secs() < 20,
            "timed out waiting until {description}"
        );
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
