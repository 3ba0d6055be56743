//! An intent file is accepted, or rejected with its path.

#![cfg_attr(not(test), no_main)]

use nexa_agent::intent::IntentFile;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    if let Err(failure) = IntentFile::parse(text, "a.nxintent") {
        assert!(failure.message.starts_with("a.nxintent"), "{failure:?}");
    }
}
