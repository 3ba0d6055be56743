//! Digests, reports and plans.

use serde_json::{Value, json};

use super::*;
use crate::open::{InvalidPlan, Plan, compute_source_digest};

const VECTOR: &str =
    r#"language "3.0" program P { goal g() -> Float { intent "é" implementation value 1e2 } }"#;

fn goal_digests(source: &str) -> Vec<String> {
    let program = assert_valid(source);
    program
        .goals
        .iter()
        .map(|goal| program.get_goal_digest(goal).to_string())
        .collect()
}

#[test]
fn digests_match_the_known_vectors() {
    assert_eq!(
        compute_source_digest(VECTOR).to_string(),
        "6f0d536689eaab2de374f7320dbfa3cf0f02084f7b7a3d55fb4e41e40c72ea02"
    );
    assert_eq!(
        goal_digests(VECTOR),
        ["cce2730729c3574ccb7623ed5c5cbec51af6aef20f1e03377eefa41bd766cec1"]
    );
    assert_eq!(
        assert_valid(VECTOR).get_digest().to_string(),
        "345e29504a28448e4dfb69c82664953ba119a6784eb2d3f4b3a3579983e4cb34"
    );
}

#[test]
fn report_is_the_same_however_the_file_was_saved() {
    let report = |source: &str| check_text(source).create_report(source, "p.nx");
    for line_end in ["\r\n", "\r"] {
        assert_eq!(
            report(&format!("\u{feff}{}", EVERY_FORM.replace('\n', line_end))),
            report(EVERY_FORM)
        );
    }
    let keys: Vec<String> = json!(report(EVERY_FORM))
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    assert_eq!(
        keys,
        ["program", "diagnostics", "obligations", "source_digest"]
    );
    assert_eq!(report(EVERY_FORM).obligations, ["price", "mend"]);
}

#[test]
fn record_enters_the_digests_of_just_the_goals_that_reach_it() {
    let changed = goal_digests(&EVERY_FORM.replace("y: Float", "y: Int"));
    let same: Vec<bool> = goal_digests(EVERY_FORM)
        .iter()
        .zip(&changed)
        .map(|(a, b)| a == b)
        .collect();
    assert_eq!(same, [true, false, false, true]);
}

#[test]
fn plan_obeys_the_rules_of_source() {
    let plan = json!(assert_valid(EVERY_FORM).to_plan());
    let admit =
        |plan: Value| CheckedProgram::try_from(serde_json::from_value::<Plan>(plan).unwrap());
    assert_eq!(
        admit(plan.clone()).unwrap().get_digest(),
        assert_valid(EVERY_FORM).get_digest()
    );
    let forged = |pointer: &str, value: Value| {
        let mut plan = plan.clone();
        *plan.pointer_mut(pointer).unwrap() = value;
        match admit(plan).unwrap_err() {
            InvalidPlan::Version => "version".to_owned(),
            InvalidPlan::Malformed(_) => "malformed".to_owned(),
            InvalidPlan::Rule { fault, .. } => fault.code.to_string(),
        }
    };
    for (pointer, value, rejection) in [
        ("/plan_version", json!(2), "version"),
        ("/program/goals/0/name", json!("../x"), "malformed"),
        (
            "/program/goals/0/implementation/body",
            json!("2e-1"),
            "malformed",
        ),
        (
            "/program/goals/0/implementation/body",
            json!("\"a\""),
            "type_mismatch",
        ),
        (
            "/program/goals/0/depends_on",
            json!(["total"]),
            "goal_cycle",
        ),
        (
            "/program/goals/1/examples/0/input_json",
            json!("[]"),
            "type_mismatch",
        ),
        (
            "/program/goals/2/capabilities",
            json!([]),
            "capability_denied",
        ),
        ("/program/goals/3/stage", json!("build"), "stage_mismatch"),
        (
            "/program/types/0/fields/0/type",
            json!("[Lost]?"),
            "unknown_type",
        ),
    ] {
        assert_eq!(forged(pointer, value), rejection, "{pointer}");
    }
}
