//! The embedded sandbox's prerequisites, cache and termination.

use std::fs;
use std::process::Stdio;

use nexa_tests::wait_until;
use serde_json::json;

use super::{BUILD, SLEEP_EXPRESSION, build_and_get_value, create_project, write_goal};

#[test]
fn missing_bubblewrap_or_python_is_named_in_the_error() {
    for (variable, expected) in [
        ("PATH", "apt install bubblewrap"),
        ("NEXA_PYTHON", "needs Python"),
    ] {
        let mut project = create_project("1", &json!({}));
        project.set_variable(variable, "/nowhere");
        project
            .run_nexa(&BUILD)
            .assert_error_code("executor_unavailable")
            .assert_stderr_contains(expected);
    }
}

#[test]
fn sandbox_start_failure_is_not_cached_as_evidence() {
    let mut project = create_project("1", &json!({}));
    project.set_variable("NEXA_PYTHON", "/usr/bin/false");
    project
        .run_nexa(&BUILD)
        .assert_error_code("executor_unavailable");
    project
        .unset_variable("NEXA_PYTHON")
        .run_nexa(&BUILD)
        .assert_success();
}

fn list_descendants(pid: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children")));
    let children = lists.collect::<String>();
    let list_subtree = |child: &str| [vec![child.to_owned()], list_descendants(child)].concat();
    children.split_whitespace().flat_map(list_subtree).collect()
}

#[test]
fn no_process_outlives_a_killed_controller() {
    let project = create_project(SLEEP_EXPRESSION, &json!({}));
    let mut build = project
        .create_nexa_command(&BUILD)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut processes = Vec::new();
    wait_until(
        "bubblewrap, the supervisor, the loader and a case run",
        || {
            processes = list_descendants(&build.id().to_string());
            processes.len() == 4
        },
    );
    build.kill().unwrap();
    build.wait().unwrap();
    let is_running = |pid| {
        fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|command_line| !command_line.is_empty())
    };
    wait_until("every sandbox process has exited", || {
        !processes.iter().any(is_running)
    });
}

#[test]
fn corrupted_or_unusable_cache_does_not_affect_the_build() {
    let mut project = create_project("1", &json!({}));
    assert_eq!(build_and_get_value(&project), 1);
    for kind in ["supervisors", "interpreters"] {
        let mut files =
            fs::read_dir(project.home_directory().join("cache/nexa/v1").join(kind)).unwrap();
        let file = files.next().unwrap().unwrap().path();
        let content = fs::read(&file).unwrap();
        fs::write(file, &content[..content.len() / 2]).unwrap();
    }
    write_goal(&project, "def solve(inputs): return 2");
    assert_eq!(build_and_get_value(&project), 2);
    project.set_variable("XDG_CACHE_HOME", "/dev/null");
    write_goal(&project, "def solve(inputs): return 3");
    assert_eq!(build_and_get_value(&project), 3);
}
