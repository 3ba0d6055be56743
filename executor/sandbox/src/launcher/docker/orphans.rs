//! Removes containers whose controller exited between creating and starting them.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{fs, process};

use bollard::models::{ContainerSummary, ContainerSummaryStateEnum};
use bollard::query_parameters::ListContainersOptions;
use nexa_core::digest::Digest;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tracing::info;

use super::engine::{Engine, trace_request};

const MACHINE_LABEL: &str = "nexa.sandbox";
const PID_LABEL: &str = "nexa.pid";
const CONTROLLER_LABEL: &str = "nexa.controller";
/// A stopped container of this age is orphaned, because a running controller would have started or
/// removed it.
const MAX_STOPPED_AGE: Duration = Duration::from_secs(3600);

/// Identifies this boot and PID namespace. Several machines can share an engine, so a PID alone is
/// ambiguous.
static MACHINE_ID: LazyLock<Option<String>> = LazyLock::new(|| {
    let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(Digest::from_bytes(format!("{boot_id}{}", namespace.display())).to_short_string())
});

/// Identifies this process. Unlike a PID, the value is not reused after the process exits.
pub static CONTROLLER_ID: LazyLock<String> =
    LazyLock::new(|| format!("{:032x}", fastrand::u128(..)));

pub fn create_owner_labels() -> HashMap<String, String> {
    HashMap::from([
        (MACHINE_LABEL.into(), MACHINE_ID.clone().unwrap_or_default()),
        (PID_LABEL.into(), process::id().to_string()),
        (CONTROLLER_LABEL.into(), CONTROLLER_ID.clone()),
    ])
}

/// Returns the owner labels with empty values. A committed image inherits its container's labels
/// and passes them to unrelated containers; they can be emptied but not removed.
pub fn create_empty_labels() -> HashMap<String, String> {
    let names = create_owner_labels().into_keys();
    names.map(|name| (name, String::new())).collect()
}

/// Removes the orphaned containers of every controller.
pub async fn remove_orphaned_containers(engine: Engine) {
    remove_matching_containers(&engine, |container| {
        is_owner_dead(container) == Some(true) || exceeds_stopped_age(container) == Some(true)
    })
    .await;
}

/// Removes the containers of `controller_id`, whose process must have exited.
pub async fn remove_controller_containers(engine: &Engine, controller_id: &str) {
    remove_matching_containers(engine, |container| {
        get_label(container, CONTROLLER_LABEL) == Some(controller_id)
    })
    .await;
}

async fn remove_matching_containers(
    engine: &Engine,
    is_orphaned: impl Fn(&ContainerSummary) -> bool,
) {
    let options = ListContainersOptions {
        all: true,
        filters: Some([("label".into(), vec![MACHINE_LABEL.into()])].into()),
        ..Default::default()
    };
    let containers =
        trace_request("list_containers", engine.api.list_containers(Some(options))).await;
    for container in containers.into_iter().flatten() {
        if get_label(&container, PID_LABEL).is_some()
            && is_orphaned(&container)
            && let Some(id) = container.id
        {
            info!(id, "removing an orphaned container");
            engine.remove_container(&id).await;
        }
    }
}

fn get_label<'a>(container: &'a ContainerSummary, name: &str) -> Option<&'a str> {
    let value = container.labels.as_ref()?.get(name)?;
    Some(value.as_str()).filter(|value| !value.is_empty())
}

fn is_owner_dead(container: &ContainerSummary) -> Option<bool> {
    let is_same_machine = get_label(container, MACHINE_LABEL)? == MACHINE_ID.as_ref()?;
    let pid = get_label(container, PID_LABEL)?.parse::<u32>().ok()?;
    let pid = Pid::from_raw(pid.try_into().ok()?)?;
    Some(is_same_machine && test_kill_process(pid) == Err(Errno::SRCH))
}

fn exceeds_stopped_age(container: &ContainerSummary) -> Option<bool> {
    let created = SystemTime::UNIX_EPOCH + Duration::from_secs(container.created?.try_into().ok()?);
    let is_running = container.state == Some(ContainerSummaryStateEnum::RUNNING);
    Some(!is_running && created.elapsed().ok()? > MAX_STOPPED_AGE)
}
