//! Records, lists, optionals and expected exceptions, at each boundary.

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::json;

use super::call_goal;
use crate::build::{
    change_environment, create_code_reply, create_program, create_project_with_model,
    create_python_goal,
};

const ORDER: &str = r#"
    type Item = {name: String, price: Float, note: String?}
    type Order = {items: [Item]}
    goal keep(order: Order) -> Order { intent "Keep it." capabilities [sandbox.exec] ensure same }"#;

#[test]
fn type_mismatch_reports_its_path_in_results_inputs_and_cases() {
    let model = ScriptedModel::with_replies([
        create_code_reply(
            "def solve(inputs):\n    inputs['order']['items'][2]['price'] = '3'\n    return inputs['order']",
        ),
        create_code_reply("def solve(inputs): return inputs['order']"),
    ]);
    let items = [1, 2, 3].map(|price| json!({"name": "x", "price": price, "note": null}));
    let order = json!({"items": items});
    let cases = vec![json!({"input": {"order": order}, "expected": order}); 3];
    let project = create_project_with_model(
        &model,
        json!({"checks": [{"name": "same", "cases": cases}]}),
    );
    project.write_file("p.nx", create_program(ORDER));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("result.items[2].price");
    let [first, second] = model.get_requests().try_into().unwrap();
    assert!(
        first
            .get_prompt()
            .contains("Item = {name: String, price: Float, note: String?}")
    );
    assert!(second.get_prompt().contains("result.items[2].price"));

    assert_eq!(
        call_goal(&project, "keep", r#"{"order": {"items": []}}"#),
        r#"{"items":[]}"#
    );
    let inputs = r#"{"order": {"items": [{"name": 1, "price": 1, "note": null}]}}"#;
    let output = project.run_nexa(&["run", "--goal", "keep", "--input-json", inputs]);
    output
        .assert_error_code("input_type")
        .assert_stderr_contains("inputs.order.items[0].name");

    change_environment(&project, |environment| {
        environment["checks"][0]["cases"][1]["input"]["order"]["items"] = json!(null)
    });
    project
        .run_nexa(&["build"])
        .assert_error_code("input_type")
        .assert_stderr_contains("case 2")
        .assert_stderr_contains("inputs.order.items");
    assert_eq!(model.get_requests().len(), 2);
}

#[test]
fn changed_record_type_invalidates_contracts_that_use_it_indirectly() {
    let project = Project::new();
    let goal = create_python_goal(
        "f(n: Int) -> Outer",
        r#"example {"n": 1} -> {"inner": null}"#,
        "return {'inner': None}",
    );
    project.write_file(
        "p.nx",
        create_program(&format!(
            "type Inner = {{x: Int}} type Outer = {{inner: Inner?}} {goal}"
        )),
    );
    project.run_nexa(&["build"]).assert_success();
    project.replace_text("p.nx", "x: Int", "x: String");
    project
        .run_nexa(&["show"])
        .assert_success()
        .assert_stdout_contains("its contract changed");
}

#[test]
fn expected_exception_matches_only_its_class_or_a_subclass() {
    let outcomes = [
        ("ValueError", "raise ValueError('no')", true),
        ("ValueError", "__import__('json').loads('')", true),
        ("json.JSONDecodeError", "__import__('json').loads('')", true),
        ("ValueError", "raise KeyError", false),
        ("ValueError", "return 1", false),
        ("Exception", "__import__('os')._exit(1)", false),
    ];
    for (class, line, accepted) in outcomes {
        let project = Project::new();
        let clauses = format!(r#"example {{"n": 1}} raises {class} ensure frozen"#);
        project.write_file(
            "p.nx",
            create_program(&create_python_goal("f(n: Int) -> Int", &clauses, line)),
        );
        let cases = json!([{"input": {"n": 2}, "raises": class}]);
        project.write_json(
            "nexa.json",
            &json!({"checks": [{"name": "frozen", "cases": cases}]}),
        );
        let evidence =
            project.run_nexa(&["build", "--json"]).parse_json()["results"][0]["evidence"].clone();
        assert_eq!(
            [&evidence[1]["passed"], &evidence[2]["passed"]],
            [accepted; 2],
            "{line}"
        );
    }
}

#[test]
fn floats_compare_as_numbers_and_integers_exactly() {
    let outcomes = [
        ("Float", "3", "3.0", "null", true),
        ("Float", "0.1 + 0.2", "0.3", "null", false),
        ("[Float]", "[0.1 + 0.2]", "[0.3]", "1e-9", true),
        ("Int", "2**70", "1180591620717411303424", "null", true),
        ("Int", "2**70", "1180591620717411303425", "null", false),
        ("Json", "3", "3.0", "null", false),
    ];
    for (result_type, value, expected, tolerance, accepted) in outcomes {
        let project = Project::new();
        project.write_file(
            "p.nx",
            create_program(&create_python_goal(
                &format!("f() -> {result_type}"),
                "ensure c",
                &format!("return {value}"),
            )),
        );
        let check = format!(
            r#"{{"name": "c", "tolerance": {tolerance}, "cases": [{{"expected": {expected}}}]}}"#
        );
        project.write_file("nexa.json", format!(r#"{{"checks": [{check}]}}"#));
        assert_eq!(
            project.run_nexa(&["build"]).exit_code == Some(0),
            accepted,
            "{result_type}: {value} and {expected}"
        );
    }
}
