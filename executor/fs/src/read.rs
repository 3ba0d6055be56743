//! Reads with a size limit. The limit applies to the bytes read, because a pipe or a device
//! reports no size.

use std::io::{self, ErrorKind, Read};

const MEBIBYTE: usize = 1 << 20;

/// Reads `input` to its end. Fails with [`ErrorKind::FileTooLarge`] after `max_bytes` bytes.
pub fn read_bytes(input: impl Read, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input
        .take((max_bytes as u64).saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() <= max_bytes {
        return Ok(bytes);
    }
    let message = if max_bytes.is_multiple_of(MEBIBYTE) {
        format!("it is larger than {} MiB", max_bytes / MEBIBYTE)
    } else {
        format!("it is larger than {max_bytes} bytes")
    };
    Err(io::Error::new(ErrorKind::FileTooLarge, message))
}

/// Like [`read_bytes`], and fails with [`ErrorKind::InvalidData`] unless `input` is UTF-8.
pub fn read_text(input: impl Read, max_bytes: usize) -> io::Result<String> {
    String::from_utf8(read_bytes(input, max_bytes)?)
        .map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not UTF-8 text"))
}
