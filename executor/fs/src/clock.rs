//! Timestamps for stored records.

use std::time::SystemTime;

pub fn get_unix_seconds() -> f64 {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed();
    since_epoch.unwrap_or_default().as_secs_f64()
}
