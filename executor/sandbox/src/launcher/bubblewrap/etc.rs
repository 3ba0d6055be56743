//! The sandbox's `/etc`: fixed files for name and user lookups, with no data from the host.

use std::io::{self, PipeReader, Write};
use std::os::fd::AsRawFd;

use tokio::process::Command;

macro_rules! include_etc_files {
    ($($name:literal),*) => {
        &[$((concat!("/etc/", $name), include_str!(concat!("../../../etc/", $name)))),*]
    };
}

/// Each file must fit in one page, which is the minimum capacity of a pipe.
const FILES: &[(&str, &str)] = include_etc_files![
    "group",
    "host.conf",
    "hostname",
    "hosts",
    "nsswitch.conf",
    "passwd",
    "protocols",
    "resolv.conf",
    "services"
];
/// Pairs of link path and target.
const LINKS: [(&str, &str); 3] = [
    ("/etc/localtime", "/usr/share/zoneinfo/Etc/UTC"),
    ("/etc/mtab", "/proc/self/mounts"),
    ("/etc/os-release", "/usr/lib/os-release"),
];

/// Adds the files to `command`, and returns the pipes from which bubblewrap reads their content.
pub fn add_etc_files(command: &mut Command) -> io::Result<Vec<PipeReader>> {
    for (path, target) in LINKS {
        command.args(["--symlink", target, path]);
    }
    let mut readers = Vec::new();
    for (path, content) in FILES {
        let (reader, mut writer) = io::pipe()?;
        writer.write_all(content.as_bytes())?;
        command.args(["--file", &reader.as_raw_fd().to_string(), path]);
        readers.push(reader);
    }
    Ok(readers)
}
