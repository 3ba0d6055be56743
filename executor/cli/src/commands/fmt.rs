//! `nexa fmt`: formats source files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, process::ExitCode};

use clap::Args;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::format::format_source;
use nexa_core::source::{LineIndex, normalize_text};
use nexa_fs::user_file::{FileError, read_stdin, read_text, replace_file};
use similar::TextDiff;

use crate::output::{self, Format, escape_control_chars};
use crate::{CommandResult, diagnostics, discovery};

#[derive(Args)]
pub struct Fmt {
    /// Sources, and directories to search for them; `-` formats stdin to stdout [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing: print the diff, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn run_command(self) -> CommandResult {
        if self.paths == [Path::new("-")] {
            return self.format_stdin();
        }
        let mut all_formatted = true;
        for path in discovery::find_sources(&self.paths)? {
            all_formatted &= self.format_file(&path).unwrap_or_else(|failure| {
                output::print_failure(&failure, Format::Text) == ExitCode::SUCCESS
            });
        }
        Ok(output::to_exit_code(all_formatted))
    }

    /// Formats the file at `path`, and returns whether it is formatted afterwards.
    fn format_file(&self, path: &Path) -> Result<bool, Failure> {
        let (name, text) = (path.display().to_string(), read_text(path)?);
        let formatted = format_text(&name, &text)?;
        if self.check || formatted == text {
            return print_diff(&name, &text, &formatted);
        }
        // If `path` is a symbolic link, its target is replaced and the link is preserved.
        let target = fs::canonicalize(path).map_err(FileError::from_write(path))?;
        let permissions = fs::metadata(&target)
            .map_err(FileError::from_write(path))?
            .permissions();
        if permissions.readonly() {
            return Err(FileError::from_write(path)(io::ErrorKind::PermissionDenied.into()).into());
        }
        replace_file(&target, &formatted)?;
        output::print_line(format_args!("Formatted {}", escape_control_chars(&name)))?;
        Ok(true)
    }

    fn format_stdin(&self) -> CommandResult {
        let text = read_stdin()?;
        let formatted = format_text("<stdin>", &text)?;
        if self.check {
            return print_diff("<stdin>", &text, &formatted).map(output::to_exit_code);
        }
        io::stdout()
            .write_all(formatted.as_bytes())
            .map_err(FileError::from_write(Path::new("<stdout>")))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_text(name: &str, text: &str) -> Result<String, Failure> {
    format_source(text).map_err(|errors| {
        let index = LineIndex::new(text);
        for error in errors.iter().take(3) {
            output::print_stderr(diagnostics::render_diagnostic(text, &index, name, error) + "\n");
        }
        Failure::new(
            ErrorCode::SourceInvalid,
            format!("{name} cannot be formatted, and is unchanged"),
        )
        .with_hint("fix the errors above, then run `nexa fmt` again")
    })
}

/// Prints the diff between `text` and `formatted`, and returns whether they are equal.
fn print_diff(name: &str, text: &str, formatted: &str) -> Result<bool, Failure> {
    if text != formatted {
        let (before, after) = (normalize_text(text), normalize_text(formatted));
        let diff = TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&*before, &*after);
        output::print_line(escape_control_chars(&format!(
            "Would reformat {name}\n{}",
            diff.unified_diff()
        )))?;
    }
    Ok(text == formatted)
}
