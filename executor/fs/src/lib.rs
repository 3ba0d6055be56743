//! File and string utilities that the executor's crates share.

mod clock;
mod random;
mod read;
mod truncate;
pub mod user_file;
mod write;

use std::path::Path;

pub use clock::get_unix_seconds;
pub use random::{generate_id, generate_random_bytes};
pub use read::{read_bytes, read_text};
pub use truncate::{truncate_chars, truncate_end, truncate_start};
pub use write::{WriteOptions, write_atomic};

/// Returns the directory that contains `path`, which is `.` for a bare file name. Unlike
/// [`Path::parent`], the result can always be opened.
pub fn get_parent_directory(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent.is_empty() => Path::new("."),
        Some(parent) => parent,
        None => path,
    }
}

#[cfg(test)]
mod tests;
