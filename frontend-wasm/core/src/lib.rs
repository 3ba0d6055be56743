//! Parsers, checkers and plans of the Nexa languages.

pub mod agent;
pub mod compile;
pub mod credentials;
mod detection;
pub mod diagnostic;
pub mod digest;
pub mod editor;
pub mod error;
pub mod format;
pub mod json;
pub mod language;
pub mod limits;
pub mod open;
pub mod provider;
pub mod source;
pub mod token;

/// Seeds property tests, so that every run uses the same inputs.
#[cfg(test)]
fn create_seeded_config(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    }
}
