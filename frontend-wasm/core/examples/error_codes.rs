//! Prints `docs/reference/error-codes.md`.

fn main() {
    print!("{}", nexa_core::error::render_reference_page());
}
