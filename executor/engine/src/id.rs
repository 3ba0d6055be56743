//! Ids of builds, activities and backup directories.

use nexa_core::error::{ErrorCode, Failure};

/// Returns 32 random hexadecimal digits.
pub fn generate_id() -> Result<String, Failure> {
    nexa_fs::generate_id()
        .map_err(|error| Failure::new(ErrorCode::RandomnessUnavailable, error.to_string()))
}
