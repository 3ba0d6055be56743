//! Formats Python code as `ruff format` does.

use nexa_core::open::python::parse_code;
use ruff_python_formatter::{PyFormatOptions, format_module_source};

/// The formatter recurses with large frames. Only the pages that it touches are allocated.
const STACK_BYTES: usize = 128 << 20;

/// Returns `code` formatted, or unchanged if it does not parse.
pub fn format_code(code: &str) -> String {
    let format = || {
        parse_code(code).ok()?;
        let printed = format_module_source(code, PyFormatOptions::default());
        printed.ok().map(|printed| printed.into_code())
    };
    let formatted = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, format).ok()?.join().ok()?
    });
    formatted.unwrap_or_else(|| code.to_owned())
}
