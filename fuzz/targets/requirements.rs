//! A requirements file is rejected, or its pins parse again to the same pins.

#![cfg_attr(not(test), no_main)]

use nexa_sandbox::Requirements;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check_input(bytes));

pub fn check_input(bytes: &[u8]) {
    let Ok(requirements) = Requirements::from_bytes(bytes) else {
        return;
    };
    let reparsed = Requirements::parse(&requirements.pins().join("\n")).unwrap();
    assert_eq!(reparsed.pins(), requirements.pins());
}
