//! Node.js and npm packages in the sandbox of a TypeScript program.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use nexa_tests::{Project, get_repository_root};
use serde_json::{Value, json};

use super::{BUILD, build_and_get_value, override_program};

const IMPORTING_CODE: &str = r#"import path, { state } from "shapes";
export function g(): unknown { return [state.sides, path]; }"#;

fn create_typescript_project(code: &str, environment: &Value) -> Project {
    let project = Project::new();
    write_typescript_goal(
        &project,
        &format!("implementation typescript {}", json!(code)),
    );
    project.write_json("nexa.json", environment);
    project
}

fn write_typescript_goal(project: &Project, clause: &str) {
    let goal =
        format!(r#"goal g() -> Json {{ intent "Run." capabilities [sandbox.exec] {clause} }}"#);
    project.write_file(
        "p.nx",
        format!(r#"language "3.0" program P {{ target typescript {goal} }}"#),
    );
}

/// Writes the project's lockfile, and starts the registry of its packages. The registry exits when
/// the result is dropped.
fn start_registry(project: &mut Project) -> Child {
    let script = get_repository_root().join("tests/e2e/sandboxes/npm_registry.mjs");
    let mut command = project.create_command("node");
    command
        .arg(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut registry = command.spawn().unwrap();
    let mut lines = BufReader::new(registry.stdout.take().unwrap()).lines();
    let npm_cache = project.home_directory().join("npm");
    project
        .set_variable("npm_config_registry", lines.next().unwrap().unwrap())
        .set_variable("npm_config_cache", npm_cache.to_str().unwrap());
    registry
}

fn assert_packages_are_prepared_and_importable(mut environment: Value) {
    environment["requirements"] = json!("package-lock.json");
    let mut project = create_typescript_project(IMPORTING_CODE, &environment);
    let mut registry = start_registry(&mut project);
    project
        .run_nexa(&BUILD)
        .assert_error_code("packages_missing")
        .assert_stderr_contains("nexa prepare");
    project
        .run_nexa(&["prepare", "p.nx"])
        .assert_success()
        .assert_stdout_contains("shapes@1.2.3");
    registry.wait().unwrap();
    assert_eq!(
        build_and_get_value(&project),
        json!([4, "/nexa/packages/node_modules/shapes/index.mjs"])
    );
    assert!(!project.path("ran").exists(), "an install script ran");
}

#[test]
fn embedded_sandbox_imports_prepared_npm_packages() {
    assert_packages_are_prepared_and_importable(json!({}));
}

#[cfg(feature = "docker")]
#[test]
fn docker_sandbox_imports_prepared_npm_packages() {
    assert_packages_are_prepared_and_importable(json!({"image": nexa_tests::get_test_image()}));
}

#[test]
fn python_requirements_for_a_typescript_program_are_rejected() {
    let environment = json!({"requirements": "requirements.txt"});
    let project = create_typescript_project("export const g = () => 1;", &environment);
    project.write_file("requirements.txt", "numpy==2.0.0");
    project
        .run_nexa(&BUILD)
        .assert_error_code("requirements_invalid")
        .assert_stderr_contains("package-lock.json");
}

#[test]
fn missing_or_outdated_node_is_reported_with_the_required_version() {
    let mut project = create_typescript_project("export function g() { return 1; }", &json!({}));
    override_program(
        &mut project,
        "old-node",
        r#"echo '["/opt/bin/node", "x64", {"node": "24.9.0"}]'"#,
    );
    for (program, expected) in [
        ("old-node", "/opt/bin/node is version 24.9.0"),
        ("no-such-node", "`no-such-node` does not run"),
    ] {
        project.set_variable("NEXA_NODE", program);
        project
            .run_nexa(&BUILD)
            .assert_error_code("executor_unavailable")
            .assert_stderr_contains(expected)
            .assert_stderr_contains("install Node.js 26.1 or newer");
    }
}

/// Returns the id of a copy of the test image that the shell command `script` has modified.
#[cfg(feature = "docker")]
fn create_modified_image(script: &str) -> String {
    use super::docker::run_docker;

    let image = nexa_tests::get_test_image();
    let container = run_docker(&["create", "--network=none", &image, "sh", "-ec", script]);
    run_docker(&["start", "--attach", &container]);
    let modified_image = run_docker(&["commit", &container]);
    run_docker(&["rm", &container]);
    modified_image
}

#[cfg(feature = "docker")]
fn remove_image(image: &str) {
    use super::docker::{list_containers, run_docker};

    nexa_tests::wait_until("the image's containers are removed", || {
        list_containers(&format!("ancestor={image}")).is_empty()
    });
    run_docker(&["rmi", image]);
}

#[cfg(feature = "docker")]
#[test]
fn image_without_a_runtime_is_reported_with_the_default_image() {
    let without_temporal = r#"mv "$(command -v node)" /usr/local/bin/real-node
        printf '#!/bin/sh\nexec /usr/local/bin/real-node --no-harmony-temporal "$@"' > /usr/local/bin/node
        chmod 755 /usr/local/bin/node"#;
    for (script, expected) in [
        (
            r#"rm "$(command -v node)""#,
            "there is no `node` on its PATH",
        ),
        (
            r#"rm "$(command -v python3)""#,
            "there is no `python3` on its PATH",
        ),
        (without_temporal, "built without `Temporal`"),
    ] {
        let image = create_modified_image(script);
        let code = "export function g() { return Temporal.PlainDate.from('2024-01-01').year; }";
        let output = create_typescript_project(code, &json!({"image": image})).run_nexa(&BUILD);
        remove_image(&image);
        output
            .assert_error_code("executor_unavailable")
            .assert_stderr_contains(expected)
            .assert_stderr_contains("`node:26`");
    }
}

#[cfg(feature = "docker")]
#[test]
fn image_with_only_python3_runs_typescript() {
    let image = create_modified_image(r#"rm "$(command -v python)""#);
    let project = create_typescript_project(
        "export function g() { return 1; }",
        &json!({"image": image}),
    );
    let value = build_and_get_value(&project);
    remove_image(&image);
    assert_eq!(value, 1);
}
