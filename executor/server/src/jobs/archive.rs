//! Stores finished jobs on disk, so that memory does not grow with their number.
//!
//! Segments are anonymous temporary files, so they are removed however the process exits. When the
//! current segment is full, the previous segment and its jobs are discarded.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use nexa_core::digest::Digest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::debug;

use super::JobLog;

const MAX_SEGMENT_BYTES: u64 = 128 << 20;
const MAX_SEGMENT_JOBS: usize = 5000;

pub struct Archive {
    directory: PathBuf,
    current: Option<Segment>,
    previous: Option<Segment>,
}

struct Segment {
    file: File,
    size: u64,
    /// The byte ranges of each job's log and events, by the digest of the job's URL path.
    ranges: HashMap<Digest, [Range<u64>; 2]>,
}

impl Segment {
    fn append_value(&mut self, value: &impl Serialize) -> io::Result<Range<u64>> {
        let start = self.size;
        let bytes = serde_json::to_vec(value)?;
        self.file.write_all_at(&bytes, start)?;
        self.size += bytes.len() as u64;
        Ok(start..self.size)
    }

    fn read_value<T: DeserializeOwned>(&self, range: &Range<u64>) -> io::Result<T> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut bytes, range.start)?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

impl Archive {
    pub fn new(directory: &Path) -> Self {
        Self {
            directory: directory.to_owned(),
            current: None,
            previous: None,
        }
    }

    pub fn save_log(&mut self, path: &str, log: &JobLog) -> io::Result<()> {
        let is_full = |segment: &mut Segment| {
            segment.size >= MAX_SEGMENT_BYTES || segment.ranges.len() >= MAX_SEGMENT_JOBS
        };
        if let Some(full_segment) = self.current.take_if(is_full) {
            debug!(
                job_count = full_segment.ranges.len(),
                "rotating job archive segment"
            );
            self.previous = Some(full_segment);
        }
        let segment = match &mut self.current {
            Some(segment) => segment,
            slot => slot.insert(Segment {
                file: tempfile::tempfile_in(&self.directory)?,
                size: 0,
                ranges: HashMap::new(),
            }),
        };
        let ranges = [
            segment.append_value(log)?,
            segment.append_value(&log.events)?,
        ];
        segment.ranges.insert(Digest::from_bytes(path), ranges);
        Ok(())
    }

    pub fn load_log(&self, path: &str, with_events: bool) -> io::Result<Option<JobLog>> {
        for segment in self.current.iter().chain(&self.previous) {
            if let Some([log, events]) = segment.ranges.get(&Digest::from_bytes(path)) {
                let mut log: JobLog = segment.read_value(log)?;
                if with_events {
                    log.events = segment.read_value(events)?;
                }
                return Ok(Some(log));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn archive_over_capacity_discards_only_the_oldest_segment() {
        let mut archive = Archive::new(&std::env::temp_dir());
        for number in 0..=2 * MAX_SEGMENT_JOBS {
            archive
                .save_log(&number.to_string(), &JobLog::new(&number))
                .unwrap();
        }
        let load_log = |number: usize| archive.load_log(&number.to_string(), false).unwrap();
        assert!(load_log(MAX_SEGMENT_JOBS - 1).is_none());
        for number in [MAX_SEGMENT_JOBS, 2 * MAX_SEGMENT_JOBS] {
            assert_eq!(
                load_log(number).unwrap().get_status().unwrap(),
                number.to_string()
            );
        }
    }
}
