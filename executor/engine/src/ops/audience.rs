//! Removes frozen values from the errors that a coding agent receives.

use nexa_core::error::{ErrorCode, Failure};

/// Returns `failure` without its message and hint, if its code is one whose text can quote a case.
pub fn withhold_case_details(failure: Failure) -> Failure {
    let subject = match failure.code {
        ErrorCode::EnvironmentInvalid => "the environment file is invalid",
        ErrorCode::CaseInvalid => "a frozen case is invalid",
        ErrorCode::InputType => {
            "a frozen case or a dependency's value does not match the goal's signature"
        }
        _ => return failure,
    };
    let message =
        format!("{subject}; the details are withheld, because they can quote expected values");
    Failure::new(failure.code, message)
        .with_hint("ask the user to run `nexa check` and `nexa build`, which show them")
}
