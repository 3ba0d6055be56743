//! Recognises a store by its SQLite header.

use crate::database::APPLICATION_ID;

const MAGIC: &[u8] = b"SQLite format 3\0";
const APPLICATION_ID_OFFSET: usize = 68;

/// Returns whether `content` is the beginning of a Nexa store.
pub fn has_store_header(content: &[u8]) -> bool {
    content.starts_with(MAGIC)
        && content
            .get(APPLICATION_ID_OFFSET..)
            .is_some_and(|rest| rest.starts_with(&APPLICATION_ID.to_be_bytes()))
}
