//! Random values from the operating system's cryptographic generator.

use std::io;

/// Returns `N` random bytes, suitable for a key.
pub fn generate_random_bytes<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}

/// Returns 128 random bits as 32 hexadecimal digits.
pub fn generate_id() -> io::Result<String> {
    generate_random_bytes::<16>().map(hex::encode)
}
