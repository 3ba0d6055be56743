//! The kinds of interpreter that `NEXA_PYTHON` can select.

use nexa_tests::Project;
use serde_json::json;

use super::{BUILD, build_and_get_value, create_project, override_program, run_shell};

/// Returns a project whose goal reports the prefixes of its interpreter and of a subprocess's.
fn create_prefix_project() -> Project {
    let expression = "[__import__('sys').prefix, \
        __import__('subprocess').getoutput('python -c \"import sys; print(sys.prefix)\"'), \
        __import__('os').listdir('/tmp')]";
    create_project(expression, &json!({}))
}

#[test]
fn virtual_environment_selects_its_base_interpreter() {
    for option in ["--symlinks", "--copies"] {
        let mut project = create_prefix_project();
        run_shell(
            &project,
            &format!("/usr/bin/python3 -m venv --without-pip {option} venv"),
        );
        project.set_variable("NEXA_PYTHON", "venv/bin/python");
        assert_eq!(build_and_get_value(&project), json!(["/usr", "/usr", []]));
    }
}

#[test]
fn shim_on_path_selects_the_interpreter_that_it_runs() {
    let mut project = create_prefix_project();
    override_program(&mut project, "python-shim", r#"exec /usr/bin/python3 "$@""#);
    project.set_variable("NEXA_PYTHON", "python-shim");
    assert_eq!(build_and_get_value(&project), json!(["/usr", "/usr", []]));

    override_program(
        &mut project,
        "python-shim",
        "echo 'version 3.99 is not installed' >&2; exit 1",
    );
    let rejected = project
        .run_nexa(&BUILD)
        .assert_error_code("executor_unavailable");
    rejected.assert_stderr_contains("NEXA_PYTHON=python-shim: version 3.99 is not installed");
}

#[test]
fn installation_in_a_private_directory_under_tmp_is_relocated() {
    let mut project = create_prefix_project();
    let prefix = tempfile::tempdir_in("/tmp").unwrap();
    let script = format!(
        r#"cd '{}'; chmod 700 .; mkdir bin lib
        cp -L /usr/bin/python3 bin/python3
        cp -R "$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" lib"#,
        prefix.path().display()
    );
    run_shell(&project, &script);
    project.set_variable(
        "NEXA_PYTHON",
        prefix.path().join("bin/python3").to_str().unwrap(),
    );
    assert_eq!(
        build_and_get_value(&project),
        json!(["/nexa/python", "/nexa/python", []])
    );
}
