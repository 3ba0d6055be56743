//! Builds the billing example, with packages from the real index.

use nexa_tests::model::ScriptedModel;
use nexa_tests::{Output, Project};
use serde_json::Value;

use super::{run_git, run_python};
use crate::build::{change_environment, create_code_reply, on_both_sandboxes};

on_both_sandboxes!(billing_example_builds_exports_and_replays_in_a_fresh_clone);

const REPLIES: [(&str, &str); 3] = [
    ("Goal: label", include_str!("replies/label.py")),
    ("Goal: prorate", include_str!("replies/prorate.py")),
    (
        "Goal: parse_address",
        include_str!("replies/parse_address.py"),
    ),
];

fn billing_example_builds_exports_and_replays_in_a_fresh_clone(sandbox: Value) {
    let model = ScriptedModel::with_responder(|request| {
        create_code_reply(
            REPLIES
                .iter()
                .find(|(goal, _)| request.get_prompt().contains(goal))
                .unwrap()
                .1,
        )
    });
    let mut project = Project::new();
    project.set_variable("OLLAMA_BASE_URL", model.url());
    project
        .run_nexa(&["init", "--provider", "ollama", "--model", "qwen2.5-coder"])
        .assert_success();
    project.copy_from_repository("examples/open_programs/billing", ".");
    change_environment(&project, |environment| {
        environment["image"] = sandbox["image"].clone()
    });

    project.run_nexa(&["prepare"]).assert_success();
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("3 model calls");
    assert!(
        model
            .get_requests()
            .iter()
            .all(|request| request.get_prompt().contains("usaddress==0.5.16"))
    );
    project
        .run_nexa(&["export", "--out", "helpers"])
        .assert_success();

    let packages = project
        .home_directory()
        .join("packages")
        .display()
        .to_string();
    run_python(
        &project,
        &[
            "-m",
            "pip",
            "install",
            "-q",
            "--target",
            &packages,
            "-r",
            "helpers/requirements.txt",
        ],
    )
    .assert_success();
    project.set_variable("PYTHONPATH", packages);
    let stdout = run_python(&project, &["app.py"]).assert_success().stdout;
    assert_eq!(
        stdout,
        "Portland\nAccounts / 9 Harbor Road #2 / Portland, ME 04101\n3000\n"
    );
    run_python(&project, &["-m", "unittest"])
        .assert_success()
        .assert_stderr_contains("Ran 6 tests");
    // `usaddress` has no type information.
    project.write_file(
        "mypy.ini",
        "[mypy]\n[mypy-usaddress]\nignore_missing_imports = True\n",
    );
    let mypy_output = project
        .create_command("mypy")
        .args(["--strict", "--cache-dir=/dev/null", "app.py"])
        .output();
    Output::from(mypy_output.unwrap()).assert_success();

    run_git(&project, &["init", "-q"]);
    run_git(&project, &["add", "."]);
    run_git(&project, &["commit", "-qm", "Add the helpers"]);
    let clone = Project::new();
    run_git(
        &clone,
        &[
            "clone",
            "-q",
            "-c",
            "core.autocrlf=true",
            project.directory().to_str().unwrap(),
            ".",
        ],
    );
    assert!(!clone.path(".nexa").exists());
    clone.run_nexa(&["prepare"]).assert_success();
    clone
        .run_nexa(&["build", "--locked"])
        .assert_success()
        .assert_stderr_contains("parse_address: accepted");
    clone
        .run_nexa(&["export", "--out", "helpers", "--check"])
        .assert_success();
    assert_eq!(run_git(&clone, &["status", "--porcelain"]).stdout, "");
    assert_eq!(model.get_requests().len(), 3);
}
