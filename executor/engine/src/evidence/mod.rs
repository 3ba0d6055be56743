//! Evidence: the recorded result of each requirement, and the key under which it stays valid.

pub(crate) mod key;
pub(crate) mod record;
pub(crate) mod store;
pub(crate) mod validate;
