//! The sandbox that `nexa init` and the demo select.

use nexa_tests::{Output, Project, get_nexa_binary, get_repository_root};

use super::override_program;

/// The behaviour of bubblewrap under Ubuntu 24.04's AppArmor restriction.
const RESTRICTED_BUBBLEWRAP: &str = r#"
[ "$1" = --version ] && echo bubblewrap 0.9.0 && exit
echo 'bwrap: setting up uid map: Permission denied' >&2
exit 1"#;

pub fn restrict_bubblewrap(project: &mut Project) {
    override_program(project, "bwrap", RESTRICTED_BUBBLEWRAP);
}

fn run_demo(project: &Project) -> Output {
    let mut demo = project.create_command(get_repository_root().join("scripts/demo"));
    demo.env("NEXA_BIN", get_nexa_binary())
        .output()
        .unwrap()
        .into()
}

#[test]
fn init_and_demo_with_a_working_embedded_sandbox_need_no_engine() {
    let mut project = Project::new();
    project.set_variable("DOCKER_HOST", "unix://absent.sock");
    assert_eq!(project.run_nexa(&["init"]).assert_success().stderr, "");
    assert!(!project.read_file("nexa.json").contains("image"));
    run_demo(&project)
        .assert_success()
        .assert_stdout_contains(r#""output_json":"42""#);
}

#[test]
fn init_and_demo_without_any_sandbox_print_both_causes_and_the_commands() {
    let mut project = Project::new();
    restrict_bubblewrap(&mut project);
    project.set_variable("DOCKER_HOST", "unix://absent.sock");
    for output in [
        project.run_nexa(&["init"]).assert_success(),
        run_demo(&project).assert_exit_code(1),
    ] {
        let output = output
            .assert_stderr_contains("setting up uid map")
            .assert_stderr_contains("absent.sock");
        output
            .assert_stderr_contains("namespaces")
            .assert_stderr_contains("docker pull python:");
    }
    assert!(!project.read_file("nexa.json").contains("image"));
}

#[cfg(feature = "docker")]
#[test]
fn init_and_demo_without_the_embedded_sandbox_pin_a_docker_image() {
    let mut project = Project::new();
    restrict_bubblewrap(&mut project);
    project.set_variable("NEXA_SANDBOX_IMAGE", nexa_tests::get_test_image());
    let output = project.run_nexa(&["init"]).assert_success();
    output
        .assert_stderr_contains("Selected Docker")
        .assert_stderr_contains("setting up uid map")
        .assert_stderr_contains("Pinned the image");
    assert!(project.read_file("nexa.json").contains("sha256:"));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("verified");
    run_demo(&project)
        .assert_success()
        .assert_stderr_contains("Selected Docker")
        .assert_stdout_contains(r#""output_json":"42""#);
}

#[cfg(feature = "docker")]
#[test]
fn build_without_the_embedded_sandbox_does_not_fall_back_to_docker() {
    let mut project = Project::new();
    project.set_variable("NEXA_SANDBOX_IMAGE", nexa_tests::get_test_image());
    project.run_nexa(&["init"]).assert_success();
    restrict_bubblewrap(&mut project);
    project
        .run_nexa(&["build"])
        .assert_error_code("executor_unavailable");
}

#[cfg(feature = "docker")]
#[test]
fn typescript_init_without_the_embedded_sandbox_pins_an_image_that_builds() {
    let mut project = Project::new();
    restrict_bubblewrap(&mut project);
    project.set_variable("NEXA_SANDBOX_IMAGE", nexa_tests::get_test_image());
    project
        .run_nexa(&["init", "--target", "typescript"])
        .assert_success()
        .assert_stderr_contains("Pinned the image");
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("verified");
}
