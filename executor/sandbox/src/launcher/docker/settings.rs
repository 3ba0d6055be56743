//! The requested container settings, and the check that the engine applied them.

use bollard::models::{
    ContainerCreateBody, ContainerInspectResponse, HealthConfig, HostConfig, HostConfigLogConfig,
};
use nexa_core::limits::Limits;
use nexa_core::open::Target;

use super::orphans;
use crate::SandboxError;
use crate::connection::{compute_scratch_bytes, mebibytes_to_bytes};
use crate::protocol::{NOBODY_ID, PYTHON_ARGUMENTS, PYTHON_VARIABLES, SandboxMode};

const HOSTNAME: &str = "sandbox";

pub fn create_sandbox_settings(
    image: &str,
    limits: &Limits,
    mode: SandboxMode,
    target: Target,
) -> ContainerCreateBody {
    let exec_option = match mode {
        SandboxMode::Candidate => "noexec",
        SandboxMode::Tree { .. } => "exec",
    };
    let scratch_bytes = compute_scratch_bytes(limits, mode);
    let tmpfs_options = format!("rw,{exec_option},nosuid,nodev,mode=1777,size={scratch_bytes}");
    // The cgroup is also charged twice for the tree: for its files, and for the supervisor's copy.
    let memory = (mebibytes_to_bytes(limits.memory_mib) + 2 * mode.tree_bytes()).cast_signed();
    let variables = PYTHON_VARIABLES.map(|(name, value)| format!("{name}={value}"));
    let mut settings = create_python_settings(image, target, &PYTHON_ARGUMENTS);
    settings.host_config = settings.host_config.map(|host_config| HostConfig {
        readonly_rootfs: Some(true),
        tmpfs: Some([("/tmp".into(), tmpfs_options)].into()),
        shm_size: Some(mebibytes_to_bytes(limits.scratch_mib).cast_signed()),
        ipc_mode: Some("private".into()),
        memory: Some(memory),
        memory_swap: Some(memory),
        nano_cpus: Some(i64::from(limits.cpus) * 1_000_000_000),
        pids_limit: Some(limits.processes.into()),
        init: Some(false),
        // The connection closes on any exit of the controller, and the supervisor then exits.
        auto_remove: Some(true),
        ..host_config
    });
    if let SandboxMode::Tree { .. } = mode {
        enable_name_resolution(&mut settings);
    }
    ContainerCreateBody {
        hostname: Some(HOSTNAME.into()),
        user: Some(format!("{NOBODY_ID}:{NOBODY_ID}")),
        env: Some(variables.into()),
        working_dir: Some("/tmp".into()),
        open_stdin: Some(true),
        stdin_once: Some(true),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        ..settings
    }
}

/// Makes the engine write `/etc/hosts`, which it leaves empty under `network_disabled`. The network
/// mode stays `none`, so loopback is the only interface.
fn enable_name_resolution(settings: &mut ContainerCreateBody) {
    settings.network_disabled = Some(false);
    let host_config = settings.host_config.get_or_insert_default();
    host_config.extra_hosts = Some(vec![format!("{HOSTNAME}:127.0.0.1")]);
    // The engine copies each unset DNS setting from its host's `/etc/resolv.conf`.
    host_config.dns = Some(vec!["127.0.0.1".into()]);
    host_config.dns_search = Some(vec![".".into()]);
    host_config.dns_options = Some(vec!["ndots:1".into()]);
}

/// Returns the name of the Python interpreter in an image for `target`.
pub fn get_python_program(target: Target) -> &'static str {
    match target {
        Target::Python => "python",
        // The official images of Node.js have no `python`.
        Target::TypeScript => "python3",
    }
}

/// Returns settings that run the Python of `image` with no network and no privileges.
pub fn create_python_settings(
    image: &str,
    target: Target,
    arguments: &[&str],
) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.into()),
        entrypoint: Some(vec![get_python_program(target).into()]),
        cmd: Some(arguments.iter().map(ToString::to_string).collect()),
        labels: Some(orphans::create_owner_labels()),
        // This also skips the engine's network setup, which halves the startup time.
        network_disabled: Some(true),
        healthcheck: Some(HealthConfig {
            test: Some(vec!["NONE".into()]),
            ..Default::default()
        }),
        host_config: Some(HostConfig {
            network_mode: Some("none".into()),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            // A log would copy every result to the engine's disk.
            log_config: Some(HostConfigLogConfig {
                typ: Some("none".into()),
                config: None,
            }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

/// Verifies that the `actual` container has the `requested` isolation settings. An engine drops
/// settings that it cannot enforce, and an image can add volumes.
pub fn verify_settings(
    requested: &ContainerCreateBody,
    actual: ContainerInspectResponse,
) -> Result<(), SandboxError> {
    let expected = requested.host_config.clone().unwrap_or_default();
    let host = actual.host_config.unwrap_or_default();
    let config = actual.config.unwrap_or_default();
    let security_options = host.security_opt.unwrap_or_default();
    let is_no_new_privileges =
        |option: &String| option.trim_end_matches(":true") == "no-new-privileges";
    let mounts = actual.mounts.unwrap_or_default();
    let has_only_scratch_mount = mounts.iter().all(|mount| {
        mount.destination.as_deref() == Some("/tmp")
            && mount.source.as_deref().unwrap_or_default().is_empty()
    });
    let has_no_capabilities =
        host.cap_drop == expected.cap_drop && host.cap_add.unwrap_or_default().is_empty();
    let checks = [
        ("user", config.user == requested.user),
        ("network", host.network_mode == expected.network_mode),
        ("read-only root", host.readonly_rootfs == Some(true)),
        ("privileged mode", host.privileged != Some(true)),
        ("capabilities", has_no_capabilities),
        (
            "no-new-privileges",
            security_options.iter().any(is_no_new_privileges),
        ),
        ("memory limit", host.memory == expected.memory),
        ("swap limit", host.memory_swap == expected.memory_swap),
        ("CPU limit", host.nano_cpus == expected.nano_cpus),
        ("process limit", host.pids_limit == expected.pids_limit),
        ("scratch space", host.tmpfs == expected.tmpfs),
        ("shared memory", host.shm_size == expected.shm_size),
        ("removal on exit", host.auto_remove == expected.auto_remove),
        ("IPC namespace", host.ipc_mode == expected.ipc_mode),
        ("mounts and volumes", has_only_scratch_mount),
    ];
    match checks.iter().find(|(_, is_applied)| !is_applied) {
        Some((setting, _)) => Err(SandboxError::IsolationUnverified {
            cause: format!("the container does not have the requested setting for {setting}"),
        }),
        None => Ok(()),
    }
}
