//! Selects the sandbox of a new project.

use std::env;

use nexa_core::error::Failure;
use nexa_core::open::Target;
use nexa_core::open::environment::FILE_NAME;
use nexa_sandbox::{SandboxConfig, SandboxError, SandboxPool, get_default_image, pin_image};

use crate::output::{self, BOLD, escape_control_chars};

/// Returns a pinned Docker image if only the Docker sandbox starts. If neither sandbox starts,
/// prints a warning with the commands that fix this system.
pub async fn select_image(target: Target) -> Option<String> {
    let embedded_error = Failure::from(
        SandboxPool::new(SandboxConfig::default())
            .with_target(target)
            .probe_sandbox()
            .await
            .err()?,
    );
    let embedded_message = escape_control_chars(&embedded_error.message);
    match find_working_image(target).await {
        Ok((image, engine)) => {
            output::print_stderr(format_args!(
                "Selected {}, because {embedded_message}\nPinned the image {} in {FILE_NAME}",
                escape_control_chars(&engine),
                escape_control_chars(&image)
            ));
            Some(image)
        }
        Err(docker_error) => {
            output::print_stderr(format_args!(
                "{BOLD}warning{BOLD:#}: no sandbox starts, so `nexa build` will fail\n  \
                 {embedded_message}\n  {}\n{BOLD}hint{BOLD:#}: {}",
                escape_control_chars(&docker_error.to_string()),
                escape_control_chars(embedded_error.hint.as_deref().unwrap_or_default())
            ));
            None
        }
    }
}

/// Pins the default image of `target` and starts a sandbox in it. Returns the image and the engine's description.
async fn find_working_image(target: Target) -> Result<(String, String), SandboxError> {
    let configured_name = env::var("NEXA_SANDBOX_IMAGE")
        .ok()
        .filter(|name| !name.is_empty());
    let name = configured_name
        .as_deref()
        .unwrap_or(get_default_image(target));
    let report_pull = || {
        output::print_stderr(format_args!(
            "Pulling the Docker image {}",
            escape_control_chars(name)
        ))
    };
    let image = pin_image(name, report_pull).await?;
    let config = SandboxConfig {
        image: Some(image.clone()),
        ..SandboxConfig::default()
    };
    let probe = SandboxPool::new(config)
        .with_target(target)
        .probe_sandbox()
        .await?;
    Ok((image, probe.description))
}
