//! One file of a snapshot.

use bytes::Bytes;

use crate::repository::root::Fingerprint;

pub(crate) struct SnapshotFile {
    pub content: Bytes,
    pub fingerprint: Fingerprint,
}

impl SnapshotFile {
    pub(crate) fn new(content: Vec<u8>, mode: u32) -> Self {
        Self {
            fingerprint: Fingerprint::from_content(&content, mode),
            content: content.into(),
        }
    }

    /// Returns the content as text, or `None` if it is not UTF-8 or contains NUL.
    pub fn as_text(&self) -> Option<&str> {
        let text = str::from_utf8(&self.content).ok();
        text.filter(|text| !text.contains('\0'))
    }
}
