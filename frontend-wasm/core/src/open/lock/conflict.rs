//! Reads both sides of a lockfile with merge conflict markers.

use super::{Lock, LockError};

const OURS_MARKER: &str = "<<<<<<<";
const BASE_MARKER: &str = "|||||||";
const THEIRS_MARKER: &str = "=======";
const END_MARKER: &str = ">>>>>>>";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Common,
    Ours,
    Base,
    Theirs,
}

/// No line of JSON starts with a marker, since strings contain no line break.
pub(super) fn has_markers(text: &str) -> bool {
    text.lines().any(|line| line.starts_with(OURS_MARKER))
}

impl Lock {
    /// Returns the entries of both sides of the conflicts in `text`. A goal that the sides lock
    /// differently has two entries, ours first.
    pub fn parse_conflicted(text: &str) -> Result<Self, LockError> {
        let parse_side = |side| {
            Self::parse(&select_side(text, side)).map_err(|error| match error {
                LockError::Malformed(_) | LockError::Foreign => LockError::Unresolvable,
                other => other,
            })
        };
        let mut entries = parse_side(Section::Ours)?.goals;
        entries.extend(parse_side(Section::Theirs)?.goals);
        let mut lock = Self::new(entries);
        lock.goals.dedup();
        Ok(lock)
    }
}

fn select_side(text: &str, side: Section) -> String {
    let mut section = Section::Common;
    let mut selected = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        match line
            .trim_start_matches(crate::source::BOM)
            .get(..OURS_MARKER.len())
        {
            Some(OURS_MARKER) => section = Section::Ours,
            Some(BASE_MARKER) => section = Section::Base,
            Some(THEIRS_MARKER) => section = Section::Theirs,
            Some(END_MARKER) => section = Section::Common,
            _ if section == Section::Common || section == side => selected.push_str(line),
            _ => {}
        }
    }
    selected
}
