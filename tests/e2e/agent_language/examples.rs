//! `examples/manifest.json`, and the agent programs that it lists.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use nexa_tests::model::{MockResponse, RecordedRequest, ScriptedModel};
use nexa_tests::{Project, get_repository_root};
use serde_json::{Value, json};

use super::Program;

fn read_manifest() -> Value {
    serde_json::from_slice(&fs::read(get_repository_root().join("examples/manifest.json")).unwrap())
        .unwrap()
}

fn list_examples(category: &str) -> Vec<String> {
    match &read_manifest()[category] {
        Value::Object(reasons) => reasons.keys().cloned().collect(),
        paths => serde_json::from_value(paths.clone()).unwrap(),
    }
}

fn collect_source_paths(directory: &Path, source_paths: &mut BTreeSet<String>) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            collect_source_paths(&path, source_paths);
        } else if path
            .extension()
            .is_some_and(|extension| extension == "nx" || extension == "nxlib")
        {
            let relative = path
                .strip_prefix(get_repository_root().join("examples"))
                .unwrap();
            source_paths.insert(relative.display().to_string());
        }
    }
}

#[test]
fn manifest_lists_every_example_in_the_correct_category() {
    assert_eq!(read_manifest()["schema_version"], 1);
    let categories = ["compiled", "historical_drafts", "open_programs"].map(list_examples);
    let mut source_paths = BTreeSet::new();
    collect_source_paths(&get_repository_root().join("examples"), &mut source_paths);
    let mut manifest_paths = categories.concat();
    manifest_paths.sort();
    assert_eq!(
        manifest_paths,
        Vec::from_iter(source_paths),
        "examples/manifest.json must list each source once"
    );

    let project = Project::new();
    project.copy_from_repository("examples", ".");
    let [compiled, drafts, open_programs] = categories;
    for path in compiled {
        project
            .run_nexa(&["harness-check", &path])
            .assert_success()
            .assert_stdout_contains("0 warnings");
    }
    for path in drafts {
        project.run_nexa(&["validate", &path]).assert_exit_code(1);
    }
    for path in open_programs {
        let report = project
            .run_nexa(&["check", &path, "--json"])
            .assert_success()
            .parse_json();
        assert_eq!(report["program"]["language_version"], "3.0", "{path}");
    }
}

/// Returns a reply that satisfies the response schema of `request`, if it has one.
fn create_conforming_reply(request: &RecordedRequest) -> MockResponse {
    let schema = &request.body["response_format"]["json_schema"]["schema"];
    let Some(fields) = schema["properties"].as_object() else {
        return MockResponse::text("done");
    };
    let create_sample = |field: &Value| match field["type"].as_str() {
        _ if field["enum"].is_array() => field["enum"][0].clone(),
        Some("boolean") => json!(true),
        Some("number" | "integer") => json!(1),
        Some("array") => json!(["one"]),
        _ => json!("done"),
    };
    MockResponse::json(
        fields
            .iter()
            .map(|(name, field)| (name.clone(), create_sample(field)))
            .collect(),
    )
}

#[test]
fn every_agent_example_runs_and_passes_its_tests() {
    let program = Program::new("", ScriptedModel::with_responder(create_conforming_reply));
    program.project.copy_from_repository("examples", ".");
    for path in list_examples("compiled") {
        let stderr = program
            .project
            .run_nexa(&["run", &path])
            .assert_success()
            .stderr;
        assert!(
            stderr.is_empty() || path.ends_with(".nxlib"),
            "{path}: {stderr}"
        );
        program.project.run_nexa(&["test", &path]).assert_success();
    }
}
