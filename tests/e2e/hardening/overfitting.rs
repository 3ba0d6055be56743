//! Tests of repairs that only name a disclosed input.

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;

use super::{create_generated_project, create_goal, harden_without_model};

const NAIVE_CODE: &str = "def is_leap(year):\n    return year % 4 == 0\n";
const OVERFITTED_CODE: &str = "def is_leap(year):\n    return year % 4 == 0 and year != 1900\n";
const CORRECT_CODE: &str =
    "def is_leap(year):\n    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)\n";

fn build_with_replies(bodies: &[&str]) -> (Project, ScriptedModel) {
    let (project, model) = create_generated_project(
        &create_goal("is_leap(year: Int) -> Bool", "ensure checks.leap"),
        bodies,
    );
    project.write_file(
        "checks/leap.csv",
        "year,expected\n2024,true\n2023,false\n1900,false\n2000,true\n",
    );
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(model.get_requests().len(), bodies.len());
    (project, model)
}

#[test]
fn overfitted_repair_goes_back_to_the_model() {
    let (project, model) = build_with_replies(&[NAIVE_CODE, OVERFITTED_CODE, CORRECT_CODE]);
    assert!(
        model.get_requests()[2]
            .get_prompt()
            .contains("It special-cases 1900")
    );
    assert!(project.read_file("p.nx.lock").contains("year % 400"));
}

#[test]
fn general_repair_is_accepted_at_once() {
    let (project, _) = build_with_replies(&[NAIVE_CODE, CORRECT_CODE]);
    assert!(project.read_file("p.nx.lock").contains("year % 400"));
}

#[test]
fn repair_that_stays_overfitted_gets_the_first_question() {
    for last_reply in [OVERFITTED_CODE, NAIVE_CODE] {
        let (project, _) = build_with_replies(&[NAIVE_CODE, OVERFITTED_CODE, last_reply]);
        let question = &harden_without_model(&project)["questions"][0];
        assert_eq!(question["call"], "is_leap(1700)");
        assert_eq!(question["outcomes"][0]["expected_json"], "true");
    }
}
