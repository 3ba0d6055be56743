//! `std.fs` and `std.code`.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use ignore::WalkBuilder;
use nexa_core::source::normalize_text;
use nexa_fs::{WriteOptions, write_atomic};
use serde_json::json;

use super::allocation::{Reservation, replace_bounded};
use super::text::format_counted_list;
use super::{Call, Outcome, ToolOutput, compile_regex, create_tool_error};
use crate::ToolError;
use crate::host::map_file_error;

const MAX_MATCHING_LINES: usize = 30;
const MAX_ENTRIES: usize = 50;
const MAX_LINE_LENGTH: usize = 300;
const MAX_FILE_BYTES: usize = 64 << 20;
const MAX_GLOB_BYTES: usize = 4096;

pub(super) fn read_file(call: &Call) -> Outcome {
    match call.get_text("encoding").to_lowercase().as_str() {
        "" | "utf-8" | "utf8" | "utf-8-sig" | "ascii" => {
            let _reservation = reserve_file_buffers(call, &call.get_path())?;
            call.host.read_text(&call.get_path())
        }
        other => Err(create_tool_error(format_args!(
            "only UTF-8 files can be read, not {other}"
        ))),
    }
}

/// Reserves memory for the content of the file at `path` and for its decoded copies.
fn reserve_file_buffers(call: &Call, path: &Path) -> Outcome<Reservation> {
    // The read that follows reports a file that is missing or too large.
    let byte_count =
        fs::metadata(call.host.resolve_readable(path)?).map_or(0, |file| file.len() as usize);
    Ok(Reservation::for_buffers(
        byte_count.min(MAX_FILE_BYTES) * 3,
    )?)
}

pub(super) fn write_file(call: &Call) -> Outcome {
    write_content(call, &call.get_text("content"), false)?;
    Ok(format!("Wrote {}", call.get_path().display()))
}

pub(super) fn append_to_file(call: &Call) -> Outcome {
    write_content(call, &call.get_text("content"), true)?;
    Ok(format!("Appended to {}", call.get_path().display()))
}

fn write_content(call: &Call, content: &str, append: bool) -> Result<(), ToolError> {
    let real_path = call.host.resolve_writable(&call.get_path())?;
    tracing::debug!(path = %real_path.display(), append, byte_count = content.len(), "writing file");
    let write = || {
        match fs::metadata(&real_path) {
            // Opening a pipe or a device could block indefinitely.
            Ok(metadata) if !metadata.is_file() => {
                return Err(io::Error::other("it is not a regular file"));
            }
            Ok(_) if !append => {
                // A rename would also replace a read-only file.
                fs::File::options().write(true).open(&real_path)?;
                return write_atomic(&real_path, content, WriteOptions::USER_FILE);
            }
            Ok(_) | Err(_) => fs::create_dir_all(real_path.parent().unwrap_or(&real_path))?,
        }
        let mut file = fs::File::options()
            .create(true)
            .append(true)
            .open(&real_path)?;
        file.write_all(content.as_bytes())
    };
    write().map_err(map_file_error(&call.get_path()))
}

/// Deletes a file. For a symlink, deletes the link and not its target.
pub(super) fn delete_path(call: &Call) -> Outcome {
    let path = call.get_path();
    let (parent_directory, name) = path
        .parent()
        .zip(path.file_name())
        .ok_or_else(|| create_tool_error("the path names no file"))?;
    call.host.resolve_readable(&path)?;
    fs::remove_file(call.host.resolve_writable(parent_directory)?.join(name))
        .map_err(map_file_error(&path))?;
    Ok(format!("Deleted {}", path.display()))
}

/// Replaces `old_text` in a file. Preserves the byte order mark and line endings, which `read`
/// normalizes.
pub(super) fn edit_file(call: &Call) -> Outcome {
    let path = call.get_path();
    let _reservation = reserve_file_buffers(call, &path)?;
    let content = call.host.read_exact_text(&path)?;
    let [old, new] = ["old_text", "new_text"].map(|name| {
        let text = call.get_text(name);
        if content.contains("\r\n") {
            replace_bounded(&replace_bounded(&text, "\r\n", "\n")?, "\n", "\r\n").map(Cow::Owned)
        } else {
            Ok(text)
        }
    });
    let (old, new) = (old?, new?);
    if old.is_empty() || !content.contains(&*old) {
        return Err(create_tool_error(format_args!(
            "old_text does not occur in {}",
            path.display()
        )));
    }
    let count = content.matches(&*old).count();
    write_content(call, &replace_bounded(&content, &old, &new)?, false)?;
    Ok(format!(
        "Replaced {count} occurrence(s) in {}",
        path.display()
    ))
}

pub(super) fn path_exists(call: &Call) -> Outcome<ToolOutput> {
    let exists = call
        .host
        .resolve_readable(&call.get_path())
        .is_ok_and(|real_path| real_path.exists());
    let result = json!({"exists": exists, "path": call.get_text("path")});
    Ok(ToolOutput::with_truth(result.to_string(), exists))
}

pub(super) fn list_matching_files(call: &Call) -> Outcome<ToolOutput> {
    let pattern = call.get_text("pattern");
    if pattern.len() > MAX_GLOB_BYTES {
        return Err(create_tool_error(format_args!(
            "`pattern` has {} bytes, and the maximum is {MAX_GLOB_BYTES}",
            pattern.len()
        )));
    }
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let glob = glob
        .and_then(|glob| GlobSet::new([glob]))
        .map_err(create_tool_error)?;
    let depth = (!pattern.contains("**")).then(|| pattern.split('/').count());
    let matching = walk_directory(call, |walk| walk.standard_filters(false).max_depth(depth))?
        .filter(|(path, _)| glob.is_match(path));
    let files = matching.map(|(path, _)| json!(path.to_string_lossy()));
    Ok(format_counted_list("files", files)?)
}

pub(super) fn list_directory(call: &Call) -> Outcome<ToolOutput> {
    let entries = walk_directory(call, |walk| walk.standard_filters(false).max_depth(Some(1)))?;
    let lines = entries
        .map(|(path, kind)| format!("{}{}", path.display(), if kind.is_dir() { "/" } else { "" }));
    Ok(truncate_lines(lines, MAX_ENTRIES, "The directory is empty"))
}

/// Searches a directory. Skips hidden, ignored, symlinked and credential files, so that approving
/// the directory is sufficient.
pub(super) fn search_files(call: &Call) -> Outcome<ToolOutput> {
    let (pattern, _reservation) = compile_regex(&call.get_text("pattern"), "")?;
    let files = walk_directory(call, |walk| walk)?.filter(|(path, kind)| {
        kind.is_file() && !call.host.is_credential_path(&call.get_path().join(path))
    });
    let (mut lines, mut skipped_files) = (Vec::new(), Vec::new());
    for (path, _) in files {
        let Ok(real_path) = call.host.resolve_readable(&call.get_path().join(&path)) else {
            continue;
        };
        let _buffers = reserve_file_buffers(call, &real_path)?;
        let bytes = match fs::File::open(real_path)
            .and_then(|file| nexa_fs::read_bytes(file, MAX_FILE_BYTES))
        {
            Ok(bytes) if bytes.contains(&0) => continue,
            Ok(bytes) => bytes,
            Err(error) => {
                skipped_files.push(format!("{} was not searched: {error}", path.display()));
                continue;
            }
        };
        let text = String::from_utf8_lossy(&bytes);
        let text = normalize_text(&text);
        let matching = (1_usize..)
            .zip(text.lines())
            .filter(|(_, line)| pattern.is_match(line));
        for (number, line) in matching.take(MAX_MATCHING_LINES + 1) {
            let line = nexa_fs::truncate_end(line, MAX_LINE_LENGTH);
            lines.push(format!("{}:{number}: {line}", path.display()));
        }
        if lines.len() > MAX_MATCHING_LINES {
            break;
        }
    }
    let mut output = truncate_lines(lines.into_iter(), MAX_MATCHING_LINES, "No matches");
    if !skipped_files.is_empty() {
        output.text += "\n";
        output.text += &truncate_lines(skipped_files.into_iter(), MAX_MATCHING_LINES, "").text;
    }
    Ok(output)
}

/// Returns the entries under the call's directory as sorted relative paths. Symlinks are not
/// followed.
fn walk_directory(
    call: &Call,
    configure: impl FnOnce(&mut WalkBuilder) -> &mut WalkBuilder,
) -> Result<impl Iterator<Item = (PathBuf, fs::FileType)>, ToolError> {
    let root = call.host.resolve_readable(&call.get_path())?;
    fs::read_dir(&root).map_err(map_file_error(&call.get_path()))?;
    let entries = configure(WalkBuilder::new(&root).sort_by_file_path(Path::cmp)).build();
    Ok(entries.flatten().skip(1).filter_map(move |entry| {
        Some((
            entry.path().strip_prefix(&root).ok()?.to_owned(),
            entry.file_type()?,
        ))
    }))
}

fn truncate_lines(
    mut lines: impl Iterator<Item = String>,
    max_lines: usize,
    empty_message: &str,
) -> ToolOutput {
    let mut output_lines: Vec<_> = lines.by_ref().take(max_lines).collect();
    if lines.next().is_some() {
        output_lines.push("… and more".to_owned());
    }
    if output_lines.is_empty() {
        ToolOutput::with_truth(empty_message.to_owned(), false)
    } else {
        ToolOutput::with_truth(output_lines.join("\n"), true)
    }
}
