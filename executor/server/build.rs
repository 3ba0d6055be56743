//! Reruns a build that embeds the playground when the playground changes.

use std::path::Path;

fn main() {
    // With debug assertions, rust-embed reads the files from disk at run time.
    let watched_path = if std::env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() {
        "build.rs"
    } else if Path::new("../../playground/dist").exists() {
        "../../playground/dist"
    } else {
        "../../playground"
    };
    println!("cargo::rerun-if-changed={watched_path}");
}
