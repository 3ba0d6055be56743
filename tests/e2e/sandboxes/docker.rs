//! Containers on a real Docker engine, and their cleanup.

use std::process::{Child, Command, Stdio};

use nexa_tests::{Output, Project, get_test_image, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{BUILD, SLEEP_EXPRESSION, build_and_get_value, create_project};

pub fn run_docker(arguments: &[&str]) -> String {
    let output = Command::new("docker").args(arguments).output().unwrap();
    Output::from(output)
        .assert_success()
        .stdout
        .trim()
        .to_owned()
}

pub fn list_containers(filter: &str) -> String {
    run_docker(&["ps", "--all", "--quiet", "--filter", filter])
}

/// Starts a build, waits until its case is running, and returns the process and its container id.
fn start_sleeping_build(project: &Project) -> (Child, String) {
    let build = project
        .create_nexa_command(&BUILD)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let label = format!("label=nexa.pid={}", build.id());
    let mut container = String::new();
    wait_until("a container runs", || {
        container = run_docker(&["ps", "--quiet", "--filter", &label]);
        !container.is_empty()
    });
    // The lines are a header, the supervisor, the loader and the case.
    wait_until("a case runs", || {
        run_docker(&["top", &container, "-o", "pid"])
            .lines()
            .count()
            == 4
    });
    (build, container)
}

#[test]
fn build_with_a_local_image_id_succeeds_and_removes_its_container() {
    let id = run_docker(&["image", "inspect", "--format={{.Id}}", &get_test_image()]);
    let project = create_project("[1]", &json!({"image": id}));
    let mut build = project
        .create_nexa_command(&BUILD)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    assert!(build.wait().unwrap().success());
    let label = format!("label=nexa.pid={}", build.id());
    wait_until("the container is removed", || {
        list_containers(&label).is_empty()
    });
    assert_eq!(build_and_get_value(&project), json!([1]));
}

#[test]
fn container_is_removed_when_its_controller_is_signalled() {
    let project = create_project(SLEEP_EXPRESSION, &json!({"image": get_test_image()}));
    for signal in [Signal::INT, Signal::KILL] {
        let (mut build, container) = start_sleeping_build(&project);
        kill_process(Pid::from_child(&build), signal).unwrap();
        build.wait().unwrap();
        wait_until("the container is removed", || {
            list_containers(&format!("id={container}")).is_empty()
        });
    }
}

#[test]
fn reaper_removes_the_unstarted_container_of_a_killed_controller() {
    let project = create_project(SLEEP_EXPRESSION, &json!({"image": get_test_image()}));
    let (mut build, running) = start_sleeping_build(&project);
    let label_format = "--format={{range $k, $v := .Config.Labels}}--label={{$k}}={{$v}} {{end}}";
    let labels = run_docker(&["inspect", label_format, &running]);
    let image = get_test_image();
    let mut create = vec!["create"];
    create.extend(
        labels
            .split(' ')
            .filter(|label| label.starts_with("--label=nexa.")),
    );
    create.extend([&image, "python"]);
    let unstarted = run_docker(&create);
    // The PID exists until `wait`, so no other test's orphan cleanup can remove the container.
    build.kill().unwrap();
    wait_until("the container is removed", || {
        list_containers(&format!("id={unstarted}")).is_empty()
    });
    build.wait().unwrap();
}

#[test]
fn killed_container_is_an_infrastructure_error() {
    let project = create_project(SLEEP_EXPRESSION, &json!({"image": get_test_image()}));
    let (build, container) = start_sleeping_build(&project);
    run_docker(&["kill", &container]);
    let output = Output::from(build.wait_with_output().unwrap());
    output
        .assert_error_code("executor_unavailable")
        .assert_stderr_contains("stopped from outside");
}

#[test]
fn cleanup_removes_only_orphans_of_this_machine() {
    let project = create_project(SLEEP_EXPRESSION, &json!({"image": get_test_image()}));
    let (mut killed_build, container) = start_sleeping_build(&project);
    let label = r#"--format={{index .Config.Labels "nexa.sandbox"}}"#;
    let machine_id = run_docker(&["inspect", label, &container]);
    killed_build.kill().unwrap();
    killed_build.wait().unwrap();
    let create = |machine: &str, pid: u32| {
        let machine = format!("--label=nexa.sandbox={machine}");
        run_docker(&[
            "create",
            &machine,
            &format!("--label=nexa.pid={pid}"),
            &get_test_image(),
            "python",
        ])
    };
    let orphan = create(&machine_id, killed_build.id());
    let active_container = create(&machine_id, std::process::id());
    let remote_container = create("elsewhere", killed_build.id());

    let (mut next_build, _) = start_sleeping_build(&project);
    wait_until("the orphaned container is removed", || {
        list_containers(&format!("id={orphan}")).is_empty()
    });
    next_build.kill().unwrap();
    next_build.wait().unwrap();
    // `docker rm` fails if the cleanup removed either container.
    run_docker(&["rm", &active_container, &remote_container]);
}

#[test]
fn unusable_image_is_rejected_with_the_cause() {
    let container = run_docker(&["create", &get_test_image(), "python"]);
    for (change, code, expected) in [
        ("VOLUME /data", "isolation_unverified", "volumes"),
        ("ENV PATH=/nowhere", "executor_unavailable", "no `python`"),
        (
            "ENV PYTHONHOME=/nowhere",
            "executor_unavailable",
            "Python did not start",
        ),
    ] {
        let image = run_docker(&["commit", "--change", change, &container]);
        let output = create_project("1", &json!({"image": image})).run_nexa(&BUILD);
        wait_until("the container is removed", || {
            list_containers(&format!("ancestor={image}")).is_empty()
        });
        run_docker(&["image", "rm", "--no-prune", &image]);
        output
            .assert_error_code(code)
            .assert_stderr_contains(expected);
    }
    run_docker(&["rm", &container]);
}
