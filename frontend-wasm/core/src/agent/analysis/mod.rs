//! Static detection of code that fails whenever it runs.
//!
//! The checker reports each [`RuntimeError`] as a warning, because the code may be unreachable or
//! the error caught. [`Preflight`] finds the errors that a run cannot avoid.

mod calls;
mod error;
mod preflight;
mod scope;
#[cfg(test)]
mod tests;
mod tools;

pub use self::error::RuntimeError;
pub use self::preflight::Preflight;
pub(super) use self::preflight::find_exiting_declarations;
pub(super) use self::scope::Scope;
pub(super) use self::tools::check_agent_tools;
