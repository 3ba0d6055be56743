//! Reads a keystroke or a line from the terminal, until the command is cancelled.

use std::io::{self, Write};

use nexa_core::error::{ErrorCode, Failure};
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};
use tokio_util::sync::CancellationToken;

use crate::output;

const END_OF_TRANSMISSION: u8 = 4;

/// Returns the key in lower case, or `None` at the end of input.
pub async fn read_key(cancel: &CancellationToken, prompt: &str) -> Result<Option<char>, Failure> {
    let original = tcgetattr(io::stdin()).map_err(convert_error)?;
    let mut unbuffered = original.clone();
    // Signals stay enabled, so that Ctrl+C cancels.
    unbuffered.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
    unbuffered.special_codes[SpecialCodeIndex::VMIN] = 1;
    // `Flush` discards keys that were pressed before the question appeared.
    tcsetattr(io::stdin(), OptionalActions::Flush, &unbuffered).map_err(convert_error)?;
    let bytes = read_bytes(cancel, prompt).await;
    tcsetattr(io::stdin(), OptionalActions::Now, &original).map_err(convert_error)?;
    let key = match *bytes?.as_slice() {
        [] | [END_OF_TRANSMISSION] => None,
        [byte] if byte.is_ascii_graphic() => Some(char::from(byte.to_ascii_lowercase())),
        // An arrow key or pasted text is no answer.
        _ => Some(' '),
    };
    output::print_line(key.unwrap_or(' '))?;
    Ok(key)
}

pub async fn read_line(cancel: &CancellationToken, prompt: &str) -> Result<String, Failure> {
    Ok(String::from_utf8_lossy(&read_bytes(cancel, prompt).await?)
        .trim()
        .to_owned())
}

/// Reads once, without a buffer. A terminal returns one key or one line of at most 4096 bytes.
async fn read_bytes(cancel: &CancellationToken, prompt: &str) -> Result<Vec<u8>, Failure> {
    output::print_raw(prompt)?;
    io::stdout().flush().map_err(convert_error)?;
    let read_task = tokio::task::spawn_blocking(|| {
        let mut bytes = vec![0; 4096];
        let length = rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut bytes))?;
        bytes.truncate(length);
        io::Result::Ok(bytes)
    });
    let result = cancel
        .run_until_cancelled(read_task)
        .await
        .ok_or_else(Failure::cancelled)?;
    result.map_err(convert_error)?.map_err(convert_error)
}

fn convert_error(error: impl std::fmt::Display) -> Failure {
    Failure::new(
        ErrorCode::InputInvalid,
        format!("cannot read from the terminal: {error}"),
    )
}
