//! Tests of hardening through the sidecar.

use nexa_tests::Project;
use nexa_tests::sidecar::{Sidecar, compile_plan};
use serde_json::json;

use super::{CORRECT_MEDIAN, MEDIAN_CLAUSES, UPPER_MEDIAN, create_explicit_project};

#[test]
fn build_is_hardened_answered_and_compared() {
    let project = Project::new();
    let sidecar = Sidecar::start(&project, &[]);
    let build_code = |code| {
        let source = create_explicit_project("median(xs: [Int]) -> Float", MEDIAN_CLAUSES, code)
            .read_file("p.nx");
        let path = sidecar.start_job("/v1/builds", &json!({"plan": compile_plan(&source)}));
        (sidecar.wait_for_job(&path)["id"].clone(), path)
    };
    let (id, old_path) = build_code(UPPER_MEDIAN);
    let job = sidecar.wait_for_job(&sidecar.start_job(
        "/v1/hardenings",
        &json!({"build_id": id, "max_questions": 1}),
    ));
    let questions = job["report"]["goals"][0]["questions"]
        .as_array()
        .unwrap_or_else(|| panic!("{job}"));
    assert_eq!(questions.len(), 1);

    let answer =
        json!({"goal": "median", "input_json": r#"{"xs": [1, 2]}"#, "expected_json": "1.5"});
    let case = sidecar
        .post(&format!("{old_path}/cases"), &answer)
        .assert_ok();
    assert_eq!(
        (&case["line"], &case["needs_ensure"]),
        (
            &json!(r#"{"input": {"xs":[1,2]}, "expected": 1.5}"#),
            &json!(true)
        )
    );

    let old_lock = sidecar.get(&format!("{old_path}/lock")).assert_ok();
    let (_, new_path) = build_code(CORRECT_MEDIAN);
    let report = sidecar
        .post(&format!("{new_path}/diff"), &json!({"lock": old_lock}))
        .assert_ok();
    assert_eq!(report["goals"][0]["differences"][0]["call"], "median([])");
}
