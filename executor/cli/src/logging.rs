//! Logging to stderr, enabled by `--verbose` or `NEXA_LOG`.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};

use nexa_core::error::{ErrorCode, Failure};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::{self, escape_control_chars};

/// Installs the global subscriber, unless `verbosity` is 0 and `NEXA_LOG` is unset or empty.
/// `verbosity`, the number of `-v` flags, sets the level of the targets that `NEXA_LOG` omits.
pub fn install_subscriber(verbosity: u8) -> Result<(), Failure> {
    let directives = env::var_os("NEXA_LOG").unwrap_or_default();
    let targets = if directives.is_empty() {
        Targets::new()
    } else {
        parse_targets(&directives.to_string_lossy())?
    };
    let targets = match verbosity {
        0 if directives.is_empty() => return Ok(()),
        0 => targets,
        1 => targets.with_default(LevelFilter::INFO),
        2 => targets.with_default(LevelFilter::DEBUG),
        3.. => targets.with_default(LevelFilter::TRACE),
    };
    let formatter = tracing_subscriber::fmt::layer()
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(|| EscapingWriter);
    tracing_subscriber::registry()
        .with(formatter)
        .with(targets)
        // Third-party crates can log HTTP headers and bodies, which contain secrets.
        .with(filter_fn(|metadata| is_nexa_target(metadata.target())))
        .init();
    Ok(())
}

/// Returns whether any log level is enabled.
pub fn is_enabled() -> bool {
    LevelFilter::current() != LevelFilter::OFF
}

fn parse_targets(directives: &str) -> Result<Targets, Failure> {
    let create_error = |reason: &dyn Display| {
        let message = format!("NEXA_LOG={directives:?} is invalid: {reason}");
        Failure::new(ErrorCode::ConfigInvalid, message).with_hint(
            "use a level (off, error, warn, info, debug, trace) or TARGET=LEVEL pairs, \
             as in NEXA_LOG=info,nexa_sandbox=debug",
        )
    };
    let targets: Targets = directives.parse().map_err(|error| create_error(&error))?;
    // `Targets` parses a misspelt level as a target name, which would log nothing.
    if let Some((target, _)) = targets.iter().find(|(target, _)| !is_nexa_target(target)) {
        let reason = format!("{target:?} is neither a level nor one of Nexa's targets");
        return Err(create_error(&reason));
    }
    Ok(targets)
}

fn is_nexa_target(target: &str) -> bool {
    target == "nexa" || target.starts_with("nexa::") || target.starts_with("nexa_")
}

/// Writes each event to stderr as one line, with control characters escaped. The formatter passes
/// a complete event to each `write` call.
struct EscapingWriter;

impl Write for EscapingWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        output::print_stderr(escape_control_chars(text.trim_end()).replace('\n', "\\n"));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
