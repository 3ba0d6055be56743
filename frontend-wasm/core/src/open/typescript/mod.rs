//! The rules of TypeScript that need no parser, and the interface to the executor's parser.

mod bundle;
mod declarations;
mod literals;
mod modules;
mod packages;

use std::sync::OnceLock;

use super::code_error::CodeError;
use super::program::Goal;
pub use bundle::{Bundle, BundleInputs, bundle_program};
pub use declarations::{
    format_definition, format_doc_comment, format_signature, format_type, format_type_declarations,
};
pub use literals::{format_string, format_value, format_wrapped_value};
pub use modules::{INDEX_MODULE, LinkableCode, ModuleGraph, format_intent};
pub use packages::compute_packages_digest;

/// `Number.MAX_SAFE_INTEGER`.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The words that cannot name a binding in a module.
const RESERVED_WORDS: &str = "arguments await break case catch class const continue debugger \
    default delete do else enum eval export extends false finally for function if implements \
    import in instanceof interface let new null package private protected public return static \
    super switch this throw true try typeof undefined var void while with yield";
/// The predefined types, and the global ones that declarations of a contract's types refer to.
const RESERVED_TYPE_NAMES: &str = "any bigint boolean never number object string symbol unknown \
    Record Partial Temporal Uint8Array";

pub fn is_reserved_word(name: &str) -> bool {
    RESERVED_WORDS.split(' ').any(|word| word == name)
}

pub fn is_reserved_type_name(name: &str) -> bool {
    is_reserved_word(name) || RESERVED_TYPE_NAMES.split(' ').any(|word| word == name)
}

/// The checks that need a TypeScript parser, which is too large for the wasm.
pub struct SyntaxChecks {
    pub check_code: fn(&str, &Goal) -> Result<(), CodeError>,
    pub check_expression: fn(&str, &[&str]) -> Result<(), CodeError>,
}

static SYNTAX_CHECKS: OnceLock<SyntaxChecks> = OnceLock::new();

/// Makes every later check in this process apply `checks`. Without them, the checker accepts any
/// TypeScript text, and the executor reports its errors when it validates the plan.
pub fn install_syntax_checks(checks: SyntaxChecks) {
    SYNTAX_CHECKS.get_or_init(|| checks);
}

pub(super) fn check_code(code: &str, goal: &Goal) -> Result<(), CodeError> {
    let checks = SYNTAX_CHECKS.get();
    checks.map_or(Ok(()), |checks| (checks.check_code)(code, goal))
}

pub(super) fn check_expression(expression: &str, scope: &[&str]) -> Result<(), CodeError> {
    let checks = SYNTAX_CHECKS.get();
    checks.map_or(Ok(()), |checks| {
        (checks.check_expression)(expression, scope)
    })
}
