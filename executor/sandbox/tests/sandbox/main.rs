//! A test that takes a `SandboxConfig` runs on the embedded sandbox and, with the `docker` feature,
//! on Docker. A test that takes a `Subject` also runs for both targets.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use nexa_core::error::Coded;
use nexa_sandbox::{LoadedSandbox, Outcome};

macro_rules! test_on_both_launchers {
    ($($test:ident),* $(,)?) => {
        mod embedded {
            $(#[tokio::test]
            async fn $test() {
                super::$test(nexa_sandbox::SandboxConfig::default()).await;
            })*
        }

        #[cfg(feature = "docker")]
        mod docker {
            $(#[tokio::test]
            async fn $test() {
                super::$test(crate::create_docker_config()).await;
            })*
        }
    };
}

macro_rules! test_on_both_targets {
    ($($test:ident),* $(,)?) => {
        test_on_both_targets!(@module python, Python, $($test),*);
        test_on_both_targets!(@module typescript, TypeScript, $($test),*);
    };
    (@module $module:ident, $target:ident, $($test:ident),*) => {
        mod $module {
            $(async fn $test(config: nexa_sandbox::SandboxConfig) {
                let target = nexa_core::open::Target::$target;
                super::$test(crate::subject::Subject { config, target }).await;
            })*

            test_on_both_launchers! { $($test),* }
        }
    };
}

mod batches;
mod conformance;
mod host_systems;
mod isolation;
mod python;
mod requirements;
mod resource_limits;
mod reuse;
mod subject;
mod trees;
mod typescript;

#[cfg(feature = "docker")]
fn create_docker_config() -> nexa_sandbox::SandboxConfig {
    let image = std::env::var("NEXA_TEST_IMAGE").expect("scripts/test sets NEXA_TEST_IMAGE");
    nexa_sandbox::SandboxConfig {
        image: Some(image),
        ..Default::default()
    }
}

/// Returns the result's JSON, the exception's class, or the error code.
fn summarize_outcome(outcome: Outcome) -> String {
    match outcome {
        Outcome::Returned(json) => json,
        Outcome::Raised(raised) => raised.class,
        Outcome::Failed(error) => error.code().to_string(),
    }
}

/// Runs each pair of input and expected outcome in `cases`, in order, in one sandbox.
async fn assert_loaded_outcomes(loaded: &mut LoadedSandbox, cases: &[(&str, &str)]) {
    for (input, _) in cases {
        loaded.submit_case(input);
    }
    for (input, expected) in cases {
        let run = loaded.receive_run().await.unwrap();
        assert_eq!(
            summarize_outcome(run.outcome.clone()),
            *expected,
            "{input}: {run:?}"
        );
    }
}
