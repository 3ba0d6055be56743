//! Writes to stdout and stderr, and escapes text that comes from users and models.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use nexa_core::error::{ErrorCode, Failure};
use serde::Serialize;

/// The conventional exit code of a command that SIGINT terminated.
pub const EXIT_INTERRUPTED: u8 = 130;

pub const SUCCESS: Style = AnsiColor::Green.on_default().bold();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// The format in which a command reports its failure on stderr.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Text,
}

impl Format {
    pub fn from_json_flag(json: bool) -> Self {
        if json { Self::Json } else { Self::Text }
    }
}

/// Returns whether the user can read a prompt on stdout, and answer it.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Prints `value` to stdout as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    if io::stdout().is_terminal() {
        return print_line(escape_control_chars(
            &serde_json::to_string(value).unwrap_or_default(),
        ));
    }
    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer(&mut stdout, value).map_err(io::Error::from);
    ignore_broken_pipe(
        written
            .and_then(|()| writeln!(stdout))
            .and_then(|()| stdout.flush()),
    )
}

/// Prints `text` to stdout. Styles are stripped unless stdout supports colour.
pub fn print_line(text: impl Display) -> Result<(), Failure> {
    ignore_broken_pipe(writeln!(anstream::stdout().lock(), "{text}"))
}

/// Prints `text` to stdout unchanged, for a program to read.
pub fn print_raw(text: &str) -> Result<(), Failure> {
    ignore_broken_pipe(io::stdout().lock().write_all(text.as_bytes()))
}

/// Prints `text` to stderr. A write error is ignored, because there is no stream to report it on.
pub fn print_stderr(text: impl Display) {
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}

/// Prints `failure` to stderr and returns the exit code for it.
pub fn print_failure(failure: &Failure, format: Format) -> ExitCode {
    tracing::debug!(code = %failure.code, "reporting a failure");
    // A terminal gets text even in JSON format, because no program parses its output.
    if format == Format::Json && !io::stderr().is_terminal() {
        print_stderr(escape_control_chars(
            &serde_json::json!(failure).to_string(),
        ));
    } else {
        print_stderr(format_args!(
            "{ERROR}{}{ERROR:#}: {}",
            failure.code,
            escape_control_chars(&failure.message)
        ));
        if let Some(hint) = &failure.hint {
            print_stderr(format_args!(
                "{BOLD}hint{BOLD:#}: {}",
                escape_control_chars(hint)
            ));
        }
    }
    ExitCode::from(if failure.code == ErrorCode::Cancelled {
        EXIT_INTERRUPTED
    } else {
        1
    })
}

pub fn to_exit_code(succeeded: bool) -> ExitCode {
    if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Returns `text` with control characters escaped and each line indented by `columns` spaces.
pub fn indent_lines(text: &str, columns: usize) -> String {
    let text = escape_control_chars(text.trim_end());
    let lines: Vec<_> = text
        .lines()
        .map(|line| format!("{:columns$}{line}", ""))
        .collect();
    lines.join("\n")
}

/// Replaces control characters and bidirectional overrides in `text` with `\uXXXX` escapes.
/// Newlines and tabs are unchanged.
pub fn escape_control_chars(text: &str) -> Cow<'_, str> {
    let needs_escape = |character: char| match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        other => other.is_control(),
    };
    if !text.contains(needs_escape) {
        return text.into();
    }
    let escape = |character| {
        if needs_escape(character) {
            format!("\\u{:04x}", u32::from(character))
        } else {
            character.to_string()
        }
    };
    text.chars().map(escape).collect::<String>().into()
}

/// Returns `number` followed by `noun`, pluralized: "1 goal", "2 goals".
pub fn format_count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

fn ignore_broken_pipe(written: io::Result<()>) -> Result<(), Failure> {
    match written {
        // A reader such as `head` closes the pipe early, which is not an error.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(
            ErrorCode::OutputFailed,
            format!("cannot write the result to stdout: {error}"),
        )),
        Ok(()) | Err(_) => Ok(()),
    }
}
