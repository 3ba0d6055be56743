//! The memory limits of flows, which are checked before each large allocation.

use std::fmt::{self, Display, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Quoted;

use crate::ToolError;

const MAX_VALUE_BYTES: usize = 256 << 20;
const MAX_TOTAL_BYTES: usize = 1 << 30;

/// The sum of all reservations in the process, which concurrent runs share.
static RESERVED_BYTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SizeError {
    #[error("a value is larger than {} MiB", MAX_VALUE_BYTES >> 20)]
    Value,
    #[error("values take more than {} MiB in all", MAX_TOTAL_BYTES >> 20)]
    Total,
}

impl From<SizeError> for ToolError {
    fn from(error: SizeError) -> Self {
        Self::Fatal(Failure::new(ErrorCode::FlowLimit, error.to_string()))
    }
}

pub(crate) fn check_value_size(byte_count: usize) -> Result<(), SizeError> {
    if byte_count > MAX_VALUE_BYTES {
        return Err(SizeError::Value);
    }
    Ok(())
}

pub(crate) fn check_total_size() -> Result<(), SizeError> {
    if RESERVED_BYTES.load(Relaxed) > MAX_TOTAL_BYTES {
        return Err(SizeError::Total);
    }
    Ok(())
}

/// A number of bytes that counts towards the total limit until it is dropped.
///
/// A caller holds one while it allocates, so that concurrent branches cannot all pass the same check.
#[derive(Default)]
#[must_use]
pub(crate) struct Reservation(usize);

impl Reservation {
    /// Reserves `byte_count` bytes for one new value.
    pub fn for_value(byte_count: usize) -> Result<Self, SizeError> {
        check_value_size(byte_count)?;
        Self::for_buffers(byte_count)
    }

    /// Reserves `byte_count` bytes to which only the total limit applies.
    pub fn for_buffers(byte_count: usize) -> Result<Self, SizeError> {
        let mut reservation = Self::default();
        reservation.reserve_more(byte_count)?;
        Ok(reservation)
    }

    /// Reserves `byte_count` more bytes. A failure leaves the total unchanged.
    pub fn reserve_more(&mut self, byte_count: usize) -> Result<(), SizeError> {
        let add = |total: usize| {
            total
                .checked_add(byte_count)
                .filter(|sum| *sum <= MAX_TOTAL_BYTES)
        };
        RESERVED_BYTES
            .try_update(Relaxed, Relaxed, add)
            .map_err(|_| SizeError::Total)?;
        self.0 += byte_count;
        Ok(())
    }

    /// Counts `byte_count` bytes that are already allocated, without checking a limit.
    pub fn record_allocated(&mut self, byte_count: usize) {
        RESERVED_BYTES.fetch_add(byte_count, Relaxed);
        self.0 += byte_count;
    }

    pub fn byte_count(&self) -> usize {
        self.0
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED_BYTES.fetch_sub(self.0, Relaxed);
    }
}

/// A string builder that checks both limits before it grows.
#[derive(Default)]
pub(crate) struct BoundedString {
    text: String,
    capacity: Reservation,
    /// The cause of a `fmt::Error`, which carries no data.
    error: Option<SizeError>,
}

impl BoundedString {
    pub fn push_str(&mut self, suffix: &str) -> Result<(), SizeError> {
        let (length, capacity) = (self.text.len() + suffix.len(), self.capacity.byte_count());
        if length > capacity {
            check_value_size(length)?;
            let new_capacity = (capacity * 2).clamp(length, MAX_VALUE_BYTES);
            self.capacity.reserve_more(new_capacity - capacity)?;
            self.text.reserve_exact(new_capacity - self.text.len());
        }
        self.text.push_str(suffix);
        Ok(())
    }

    pub fn push_display(&mut self, value: impl Display) -> Result<(), SizeError> {
        write!(self, "{value}").map_err(|_| self.error.unwrap_or(SizeError::Value))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn into_string(mut self) -> String {
        self.text.shrink_to_fit();
        self.text
    }
}

impl Write for BoundedString {
    fn write_str(&mut self, suffix: &str) -> fmt::Result {
        self.push_str(suffix).map_err(|error| {
            self.error = Some(error);
            fmt::Error
        })
    }
}

/// Splits `text` into chunks of at most 64 KiB.
pub(crate) fn split_into_chunks(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (chunk, rest) = text.split_at(text.floor_char_boundary(64 << 10));
        text = rest;
        Some(chunk).filter(|chunk| !chunk.is_empty())
    })
}

/// Displays a string as JSON. It escapes one chunk at a time, whereas [`Quoted`] allocates the whole result.
pub(crate) struct JsonString<'a>(pub &'a str);

impl Display for JsonString<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for chunk in split_into_chunks(self.0) {
            let quoted = Quoted(chunk).to_string();
            f.write_str(&quoted[1..quoted.len() - 1])?;
        }
        f.write_str("\"")
    }
}

/// Formats `value`, and fails as soon as the text would exceed a limit.
pub(crate) fn format_bounded(value: impl Display) -> Result<String, SizeError> {
    let mut text = BoundedString::default();
    text.push_display(value)?;
    Ok(text.into_string())
}

/// Replaces every occurrence of `old` in `text` with `new`, if the result is within the limits.
pub(crate) fn replace_bounded(text: &str, old: &str, new: &str) -> Result<String, SizeError> {
    let (mut result, mut offset) = (BoundedString::default(), 0);
    for (start, _) in text.match_indices(old) {
        result.push_str(&text[offset..start])?;
        result.push_str(new)?;
        offset = start + old.len();
    }
    result.push_str(&text[offset..])?;
    Ok(result.into_string())
}
