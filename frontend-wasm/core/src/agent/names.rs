//! Predeclared names.

/// Functions and objects that every flow can use.
#[rustfmt::skip]
pub const BUILTINS: &[&str] = &[
    "abs", "bool", "exit", "float", "img", "input", "int", "join", "len", "max", "min", "print",
    "range", "round", "runtime", "secret", "secrets", "sorted", "std", "str", "sum", "Option",
    "Result",
];

/// Namespaces of `std` that are recognised only to be rejected.
#[rustfmt::skip]
pub(super) const UNSUPPORTED_NAMESPACES: &[&str] = &[
    "auth", "concurrent", "db", "defer", "enum", "kv", "match", "null_coalesce", "pipe", "string",
    "struct", "template", "trait",
];

/// Functions for tasks and channels, rejected unless the program declares its own.
#[rustfmt::skip]
pub(super) const UNSUPPORTED_FUNCTIONS: &[&str] = &[
    "after", "channel", "parallel", "race", "receive", "schedule", "select", "spawn",
];

/// How `fork` may merge its branches.
pub const MERGE_STRATEGIES: &[&str] = &["all", "best", "best_of", "first", "vote"];

/// How `with_context` and `context_policy` may enforce their limit.
pub(super) const CONTEXT_STRATEGIES: &[&str] = &["sliding_window", "importance_weighted", "strict"];

/// The name under which `nexa test` reports the test with this title.
pub fn get_test_name(title: &str) -> String {
    format!("test_{}", title.replace([' ', '-', '.'], "_"))
}
