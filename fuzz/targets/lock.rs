//! A lockfile is rejected, or it round-trips through serialization and through a merge conflict.

#![cfg_attr(not(test), no_main)]

use nexa_core::open::lock::{Lock, LockError};

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

pub fn check_input(text: &str) {
    let Ok(lock) = Lock::parse(text).or_else(|_| Lock::parse_conflicted(text)) else {
        return;
    };
    assert_eq!(Lock::parse(&lock.to_text()).unwrap().goals, lock.goals);
    for goal in &lock.goals {
        goal.to_implementation();
        goal.parse_output();
        assert!(goal.is_intact() || lock.verify_digests().is_err());
    }
    let (ours, theirs) = (lock.to_text(), Lock::new(Vec::new()).to_text());
    let conflict = format!("<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n");
    assert_eq!(Lock::parse(&conflict), Err(LockError::Conflicted));
    let mut expected_goals = lock.goals;
    expected_goals.dedup();
    assert_eq!(
        Lock::parse_conflicted(&conflict).unwrap().goals,
        expected_goals
    );
}
