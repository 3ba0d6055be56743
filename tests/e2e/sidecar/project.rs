//! Tests of the routes that read, write and build the project's files.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::BUILDS_PATH;
use super::signed_in_client::{SignedInClient, get_file_route};

#[test]
fn listing_has_sources_and_their_files_but_no_ignored_or_other_file() {
    let client = SignedInClient::from_new_project();
    client
        .project
        .write_file(".gitignore", "vendor/\nchecks/\n");
    for path in [
        "lib/money.nxlib",
        "checks/a.csv",
        "checks/notes.txt",
        "vendor/b.nx",
        ".hidden/c.nx",
        "app.py",
    ] {
        client.project.write_file(path, "");
    }
    let listing = client.send_get("/v1/project").assert_ok();
    let files = listing["files"].as_array().unwrap();
    let paths: Vec<&str> = files
        .iter()
        .map(|file| file["path"].as_str().unwrap())
        .collect();
    for path in ["checks/a.csv", "lib/money.nxlib", "main.nx", "nexa.json"] {
        assert!(paths.contains(&path), "{path} is not in {paths:?}");
    }
    for path in ["checks/notes.txt", "vendor/b.nx", ".hidden/c.nx", "app.py"] {
        assert!(!paths.contains(&path), "{path} is in {paths:?}");
    }
}

#[test]
fn build_token_cannot_read_write_or_build_project_files() {
    let SignedInClient {
        sidecar, project, ..
    } = SignedInClient::from_new_project();
    let source = json!({"source": "main.nx"});
    for response in [
        sidecar.get("/v1/project"),
        sidecar.get(&get_file_route("main.nx")),
        sidecar.post(&get_file_route("new.nx"), &json!({"text": ""})),
        sidecar.post("/v1/project/status", &source),
        sidecar.post(BUILDS_PATH, &source),
        sidecar.post("/v1/runs", &json!({"source": "main.nx", "goal": "slug"})),
    ] {
        response.assert_error(403, "approval_forbidden");
    }
    assert!(!project.path("new.nx").exists() && !project.path("main.nx.lock").exists());
}

#[test]
fn write_of_other_kind_or_outside_project_is_rejected() {
    let client = SignedInClient::from_new_project();
    let (project, environment) = (&client.project, client.project.read_file("nexa.json"));
    symlink(project.home_directory(), project.path("linked")).unwrap();
    symlink("nexa.json", project.path("alias.nx")).unwrap();
    let absolute_path = project.home_directory().join("a.nx");
    for path in [
        "nexa.json",
        "sub/nexa.json",
        "main.nx.lock",
        "app.py",
        "cases.jsonl",
        ".git/a.nx",
        "../a.nx",
        "linked/a.nx",
        "alias.nx",
        absolute_path.to_str().unwrap(),
    ] {
        client
            .write_file(path, "{}", &Value::Null)
            .assert_error(422, "unsafe_path");
    }
    for path in ["nexa.json", "alias.nx"] {
        client
            .send_get(&get_file_route(path))
            .assert_error(422, "unsafe_path");
    }
    assert_eq!(project.read_file("nexa.json"), environment);
    assert!(!absolute_path.exists());
}

#[test]
fn write_with_outdated_base_digest_leaves_the_file_unchanged() {
    let client = SignedInClient::from_new_project();
    let created = client
        .write_file("checks/a.jsonl", "first", &Value::Null)
        .assert_ok();
    client
        .write_file("checks/a.jsonl", "second", &created["digest"])
        .assert_ok();
    for base_digest in [&created["digest"], &Value::Null] {
        client
            .write_file("checks/a.jsonl", "third", base_digest)
            .assert_error(409, "workspace_conflict");
    }
    assert_eq!(client.project.read_file("checks/a.jsonl"), "second");
}

#[test]
fn build_of_source_uses_the_environment_beside_it_and_passes_locked() {
    let client = SignedInClient::from_new_project();
    client.project.run_nexa(&["init", "sub"]).assert_success();
    client.project.write_file("nexa.json", "not JSON");
    let started = client
        .send_post(BUILDS_PATH, &json!({"source": "sub/main.nx"}))
        .assert_status(202);
    let path = format!(
        "{BUILDS_PATH}/{}",
        started.parse_json()["id"].as_str().unwrap()
    );
    assert_eq!(client.sidecar.wait_for_job(&path)["state"], "accepted");
    client
        .project
        .run_nexa(&["build", "sub/main.nx", "--locked"])
        .assert_success();
    let status = client
        .send_post("/v1/project/status", &json!({"source": "sub/main.nx"}))
        .assert_ok();
    assert_eq!(status["goals"][0]["state"], "current");
}

#[test]
fn source_cannot_name_a_file_outside_the_project_or_of_another_kind() {
    let client = SignedInClient::from_new_project();
    let library = client.project.home_directory().join("outside.nxlib");
    std::fs::write(&library, "language \"3.0\"\n").unwrap();
    let source = format!(
        r#"language "3.0" include {library:?} program P {{
            goal g() -> Int {{ intent "One." capabilities [sandbox.exec] implementation file "nexa.json" }}
        }}"#
    );
    client.project.write_file("other.nx", source);
    let status = client
        .send_post("/v1/project/status", &json!({"source": "other.nx"}))
        .assert_ok();
    assert_eq!(status["failure"]["error"], "source_invalid");
    assert_eq!(status["included_files"], json!({}));
}

#[test]
fn case_is_not_written_through_a_linked_directory() {
    let client = SignedInClient::from_new_project();
    let project = &client.project;
    let source = r#"language "3.0" program P { goal g(n: Int) -> Int { intent "n." capabilities [sandbox.exec] example {"n": 0} -> 0 } }"#;
    project.write_file("sub/main.nx", source);
    symlink(project.home_directory(), project.path("sub/checks")).unwrap();
    let case = json!({"goal": "g", "input_json": r#"{"n": 1}"#, "expected_json": "1"});
    let request = json!({"source": "sub/main.nx", "case": case});
    client
        .send_post("/v1/project/cases", &request)
        .assert_error(422, "unsafe_path");
    assert!(!project.home_directory().join("g.jsonl").exists());
    assert_eq!(project.read_file("sub/main.nx"), source);
}
