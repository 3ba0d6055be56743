//! Compares the outcome of a call with the expected one. It runs, truncates and stores nothing.

use nexa_core::open::program::Expected;
use nexa_core::open::types::{Type, Types};

use crate::verify::execution::CallOutcome;

/// Returns whether `outcome` is what `expected` describes. Values are compared as `return_type`,
/// and floats may differ by `tolerance`.
pub fn matches_expected(
    outcome: &CallOutcome,
    expected: &Expected,
    types: &Types,
    return_type: &Type,
    tolerance: Option<f64>,
) -> bool {
    match (expected, outcome) {
        (Expected::Returns(expected), CallOutcome::Returned(observed)) => {
            types.are_values_equal(observed, expected, return_type, tolerance)
        }
        (Expected::Returns(expected), CallOutcome::Mistyped(observed, _)) => observed == expected,
        (Expected::Raises(class), CallOutcome::Raised(raised)) => raised.is_instance_of(class),
        (Expected::Returns(_), CallOutcome::Raised(_))
        | (Expected::Raises(_), CallOutcome::Returned(_) | CallOutcome::Mistyped(..))
        | (_, CallOutcome::Failed(_)) => false,
    }
}
