//! A capsule is rejected, or it round-trips through serialization.

#![cfg_attr(not(test), no_main)]

use nexa_core::open::types::Types;
use nexa_engine::ops::Capsule;
use serde_json::Value;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    if let Ok(capsule) = Capsule::parse_text(text) {
        assert_eq!(
            Capsule::parse_text(&capsule.to_text().unwrap()).unwrap(),
            capsule
        );
    }
    // This bypasses the digest check: anyone can compute a valid digest, but a fuzzer cannot guess
    // one.
    if let Ok(envelope) = serde_json::from_str::<Value>(text)
        && let Ok(capsule) = serde_json::from_str::<Capsule>(&envelope["capsule"].to_string())
    {
        capsule
            .goal
            .compute_digest(&Types::from_definitions(&capsule.types));
        if let Ok(reparsed) = Capsule::parse_text(&capsule.to_text().unwrap()) {
            assert_eq!(reparsed.compute_digest(), capsule.compute_digest());
        }
    }
}
