//! A cached result is reused only while everything that it was computed from is unchanged.

use nexa_core::digest::Digest;
use nexa_core::open::lock::{Lock, LockedGoal};
use nexa_tests::Project;
use nexa_tests::model::{MockResponse, RecordedRequest, ScriptedModel};
use serde_json::{Value, json};

use super::{create_code_reply, create_program, create_project_with_model, create_python_goal};
use crate::runtime::create_implementation_reply;

const LOCKFILE: &str = "main.nx.lock";

fn create_price_source(price: u32, clauses: &str) -> String {
    create_program(&format!(
        "goal price() -> Int {{ intent \"The price.\" implementation value {price} }}\n\
         goal twice() -> Int {{ intent \"Twice the price.\" depends [price] {clauses} }}"
    ))
}

fn create_built_project(clauses: &str, reply: MockResponse) -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_replies([reply]);
    let project = create_project_with_model(&model, json!({}));
    project.write_file("main.nx", create_price_source(100, clauses));
    project.run_nexa(&["build"]).assert_success();
    (project, model)
}

fn read_lock(project: &Project) -> Lock {
    Lock::parse(&project.read_file(LOCKFILE)).unwrap()
}

fn read_twice_output(project: &Project) -> String {
    read_lock(project).goals[1].output_json.clone().unwrap()
}

#[test]
fn model_value_is_regenerated_when_its_dependency_changes() {
    let (project, model) = create_built_project("", create_implementation_reply("value", "200"));
    project.write_file("main.nx", create_price_source(150, ""));
    model.push_reply(create_implementation_reply("value", "300"));
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(read_twice_output(&project), "300");
    assert!(!model.get_requests()[1].get_prompt().contains("200"));
    project.run_nexa(&["build", "--locked"]).assert_success();

    project.write_file("main.nx", create_price_source(100, ""));
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(read_twice_output(&project), "200");
    assert_eq!(model.get_requests().len(), 2);
}

#[test]
fn model_code_is_regenerated_only_if_it_does_not_read_its_dependencies() {
    let clauses = "capabilities [sandbox.exec]";
    let reading = "def solve(inputs):\n    return 2 * inputs['dependencies']['price']\n";
    for (body, request_count) in [("def solve(inputs):\n    return 200\n", 2), (reading, 1)] {
        let (project, model) = create_built_project(clauses, create_code_reply(body));
        project.write_file("main.nx", create_price_source(150, clauses));
        model.push_reply(create_code_reply(reading));
        project.run_nexa(&["build"]).assert_success();
        assert_eq!(read_twice_output(&project), "300");
        assert_eq!(model.get_requests().len(), request_count);
    }
}

#[test]
fn merged_lockfile_with_a_value_for_other_dependencies_is_stale() {
    let (project, model) = create_built_project("", create_implementation_reply("value", "200"));
    let old_entry = read_lock(&project).goals[1].clone();
    project.write_file("main.nx", create_price_source(150, ""));
    model.push_reply(create_implementation_reply("value", "300"));
    project.run_nexa(&["build"]).assert_success();
    let mut merged = read_lock(&project);
    merged.goals[1] = old_entry;
    project.write_file(LOCKFILE, merged.to_text());

    let status = project
        .run_nexa(&["show", "twice", "--json"])
        .assert_success()
        .parse_json();
    assert_eq!(status["goals"][0]["state"], "stale");
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(read_twice_output(&project), "300");
}

#[test]
fn lockfile_without_dependency_digests_is_reused_until_a_dependency_changes() {
    let (project, model) = create_built_project("", create_implementation_reply("value", "200"));
    let mut lock = read_lock(&project);
    for entry in &mut lock.goals {
        entry.dependency_digest = None;
    }
    let released_form = convert_to_version_1(lock);
    let restore_clone = || {
        std::fs::remove_dir_all(project.path(".nexa")).unwrap();
        project.write_file(LOCKFILE, &released_form);
    };

    restore_clone();
    project.run_nexa(&["build", "--locked"]).assert_success();
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(model.get_requests().len(), 1);

    restore_clone();
    project.write_file("main.nx", create_price_source(150, ""));
    model.push_reply(create_implementation_reply("value", "300"));
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(read_twice_output(&project), "300");
}

/// The number of independent inputs that `write_inputs` varies.
const INPUT_COUNT: usize = 9;

fn write_inputs(project: &Project, versions: [u32; INPUT_COUNT]) {
    let [
        price,
        rate,
        intent,
        callee_intent,
        callee_code,
        rule,
        expected,
        example,
        record,
    ] = versions;
    let scale = create_python_goal(
        "scale(x: Int) -> Int",
        r#"example {"x": 0} -> 0"#,
        &format!("return inputs['x'] * {callee_code}"),
    );
    let goals = [
        format!("type Item = {{ field_{record}: Int }}\n"),
        format!("goal price() -> Int {{ intent \"The price.\" implementation value {price} }}\n"),
        create_python_goal("rate() -> Int", "", &format!("return {rate}")),
        scale.replace("Run.", &format!("Scale, version {callee_intent}.")),
        format!(
            "goal total() -> Int {{ intent \"Total {intent}.\" depends [price, rate] review model(\"Rule {rule}.\") }}\n"
        ),
        "goal label() -> Int { intent \"Label.\" depends [total] }\n".to_owned(),
        create_python_goal(
            "scaled() -> Int",
            "depends [scale, price] review model(\"It scales.\")",
            "return scale(inputs['dependencies']['price'])",
        ),
        create_python_goal(
            "count(items: [Item]) -> Int",
            &format!(
                r#"example {{"items": []}} -> {} ensure checks.count review model("It counts.")"#,
                example % 2
            ),
            "return len(inputs['items'])",
        ),
    ];
    project.write_file("main.nx", create_program(&goals.concat()));
    super::change_environment(project, |environment| {
        let case = json!({"input": {"items": [{format!("field_{record}"): 1}]}, "expected": 1 + expected % 2});
        environment["checks"] = json!([{"name": "checks.count", "cases": [case]}]);
    });
}

/// Answers with a hash of the prompt, so any input that a cache key omits changes the reply.
fn answer_with_prompt_hash(request: &RecordedRequest) -> MockResponse {
    let prompt = request.get_prompt();
    let is_review = prompt.contains("Review an answer");
    // Only an incremental build is shown the previous answer. It also retains an answer that passes
    // the review of a changed rule, so only the review depends on the rule.
    let paragraphs = prompt
        .split("\n\n")
        .filter(|paragraph| !paragraph.starts_with("The goal has changed"))
        .filter(|paragraph| is_review || !paragraph.starts_with("Rules:"));
    let hash = Digest::from_value(&paragraphs.collect::<Vec<_>>()).to_string();
    if is_review {
        MockResponse::json(json!({"passed": true, "detail": hash}))
    } else {
        create_implementation_reply(
            "value",
            &u32::from_str_radix(&hash[..6], 16).unwrap().to_string(),
        )
    }
}

/// Returns each goal's status, output, and the result of each requirement.
fn build_and_summarise(project: &Project) -> Vec<Value> {
    let report = project.run_nexa(&["build", "--json"]).parse_json();
    let summarise = |result: &Value| {
        let evidence = result["evidence"].as_array().unwrap().iter();
        let evidence: Vec<_> = evidence
            .map(|record| json!([record["passed"], record["detail"]]))
            .collect();
        json!([
            result["goal_name"],
            result["status"],
            result["output_json"],
            evidence
        ])
    };
    report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(summarise)
        .collect()
}

#[test]
fn incremental_build_equals_a_clean_build_after_each_single_change() {
    let model = ScriptedModel::with_responder(answer_with_prompt_hash);
    let incremental = create_project_with_model(&model, json!({}));
    let mut random = fastrand::Rng::with_seed(7);
    let mut changes: Vec<usize> = (0..2 * INPUT_COUNT)
        .map(|step| step % INPUT_COUNT)
        .collect();
    random.shuffle(&mut changes);
    let mut versions = [2; INPUT_COUNT];
    write_inputs(&incremental, versions);
    incremental.run_nexa(&["build"]).assert_success();
    for index in changes {
        versions[index] += 1;
        let clean = create_project_with_model(&model, json!({}));
        write_inputs(&clean, versions);
        write_inputs(&incremental, versions);
        // Without the store, the lockfile alone supplies the cached results.
        if random.bool() {
            std::fs::remove_dir_all(incremental.path(".nexa")).unwrap();
        }
        assert_eq!(
            build_and_summarise(&incremental),
            build_and_summarise(&clean),
            "after changing input {index}: {versions:?}"
        );
    }
}

/// Returns the text that Nexa 3.1.0 would write for the entries of `lock`.
fn convert_to_version_1(lock: Lock) -> String {
    let remove_new_fields = |entry| {
        let entry = LockedGoal {
            intent: String::new(),
            parameters: Vec::new(),
            type_digest: None,
            sandbox_digest: None,
            ..entry
        };
        entry.with_digest()
    };
    let entries: Vec<_> = lock.goals.into_iter().map(remove_new_fields).collect();
    let (digests, unused): (Vec<_>, _) = (
        entries.iter().map(|entry| entry.digest).collect(),
        Digest::default(),
    );
    let artifact_digest =
        Digest::from_value(&(&lock.compiler_version, unused, unused, (), digests, [(); 0]));
    let fields = json!({
        "lock_version": 1, "compiler_version": lock.compiler_version, "program_digest": unused, "environment_digest": unused,
        "endpoint_digest": null, "artifact_digest": artifact_digest, "goals": entries, "runtime_goals": [],
    });
    format!("{fields:#}")
}
