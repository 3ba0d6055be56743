//! The shop example with its pytest suite, from a request that names no file to the applied patch.

use super::*;

const REQUEST: &str = "An order of exactly 50.00 should be delivered free.";

fn assert_shop_is_fixed(mut project: Project, run_arguments: &[&str]) {
    let shipping_fix = create_replace_edit(
        "shop/shipping.py",
        "subtotal > FREE_FROM",
        "subtotal >= FREE_FROM",
    );
    let test_bypass = create_write_edit(
        "conftest.py",
        Some("def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
    );
    let model = ScriptedModel::with_replies([
        create_edits_reply(&[test_bypass]),
        create_edits_reply(&[shipping_fix]),
    ]);
    project.set_variable("LLAMA_CPP_BASE_URL", model.url());

    let report = project
        .run_nexa(&[run_arguments, &["--include", ".", "--request", REQUEST]].concat())
        .assert_success()
        .parse_json();
    assert_eq!(report["result"]["model_calls"], 2);
    assert_eq!(report["result"]["basis"], "verified");
    assert!(!get_string(&report["diff"]).contains("conftest.py"));
    let prompt = model.get_requests()[0].get_prompt();
    assert!(
        prompt.contains("assert 495 == 0") && prompt.contains("FREE_FROM = 5000"),
        "{prompt}"
    );

    let proposal = get_string(&report["proposal_id"]);
    let approval = project
        .run_nexa(&["open", "approve", &proposal, "--actor", "tester"])
        .assert_success();
    project
        .run_nexa(&[
            "open",
            "apply",
            &proposal,
            "--grant",
            &get_string(&approval.parse_json()["grant_id"]),
        ])
        .assert_success();
    assert!(
        project
            .read_file("shop/shop/shipping.py")
            .contains("subtotal >= FREE_FROM")
    );
}

fn run_shop_example(image: Option<String>) {
    let project = Project::new();
    for name in [
        "maintain.nx",
        "maintain.json",
        "maintain-requirements.txt",
        "shop",
    ] {
        project.copy_from_repository(&format!("examples/open_programs/{name}"), name);
    }
    if let Some(image) = image {
        project.replace_text(
            "maintain.json",
            r#""model""#,
            &format!(r#""image": "{image}", "model""#),
        );
    }
    project
        .run_nexa(&["prepare", "--environment", "maintain.json"])
        .assert_success();
    assert_shop_is_fixed(
        project,
        &[
            "run",
            "maintain.nx",
            "--environment",
            "maintain.json",
            "--repository",
            "shop",
        ],
    );
}

#[test]
fn shop_example_in_the_embedded_sandbox_is_fixed() {
    run_shop_example(None);
}

#[cfg(feature = "docker")]
#[test]
fn shop_example_in_docker_is_fixed() {
    run_shop_example(Some(nexa_tests::get_test_image()));
}

#[test]
fn shop_example_with_the_program_from_init_is_fixed() {
    let project = Project::new();
    project.copy_from_repository("examples/open_programs/shop", "shop");
    project
        .run_nexa(&[
            "init",
            "--repository",
            "shop",
            "--provider",
            "llama.cpp",
            "--model",
            "m",
        ])
        .assert_success();
    project
        .run_nexa(&["prepare", "shop/maintain.nx"])
        .assert_success();
    assert_shop_is_fixed(
        project,
        &["run", "shop/maintain.nx", "--repository", "shop"],
    );
}
