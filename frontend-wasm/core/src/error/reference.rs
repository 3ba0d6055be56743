//! Generates the manual's page of error codes.

use strum::{EnumMessage, IntoEnumIterator};

use super::ErrorCode;

/// Returns the content of `docs/reference/error-codes.md`.
pub fn render_reference_page() -> String {
    let mut codes: Vec<ErrorCode> = ErrorCode::iter().collect();
    codes.sort_by_key(|code| code.as_str().to_lowercase());
    let rows = codes.into_iter().map(|code| {
        let cause = code.get_documentation().unwrap_or_default();
        match code.get_http_status() {
            422 => format!("|`{code}`|{cause}|\n"),
            status => format!("|`{code}`|{cause} HTTP {status}.|\n"),
        }
    });
    format!(
        "# Error codes\n\n\
         `scripts/generate` writes this page from the `ErrorCode` enum. [Errors](errors.md) describes the\n\
         format. The sidecar's HTTP status is 422 unless another is stated.\n\n\
         |Code|Cause|\n|---|---|\n{}",
        rows.collect::<String>()
    )
}
