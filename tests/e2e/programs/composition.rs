//! Goals that call the functions they depend on.

use nexa_tests::model::ScriptedModel;
use serde_json::{Value, json};

use super::{call_goal, run_python};
use crate::build::{
    create_code_reply, create_program, create_project_with_model, create_review_reply,
    list_newly_accepted, on_both_sandboxes,
};

on_both_sandboxes!(caller_of_a_changed_goal_is_retested_and_regenerated_only_if_it_fails);

/// `scale` and `CALLER` each define a different function named `helper`.
const GOALS: &str = r#"
    goal factor() -> Int { intent "Two." implementation value 2 }
    goal scale(n: Int) -> Int {
        intent "Scale n." capabilities [sandbox.exec] depends [factor] example {"n": 0} -> 0
        implementation python """
            def helper(n, factor): return n * factor
            def solve(inputs): return helper(inputs["n"], inputs["dependencies"]["factor"])
        """
    }
    goal quadruple(n: Int) -> Int {
        intent "Four times n." capabilities [sandbox.exec] depends [scale] example {"n": 3} -> 12
        review model("Uses scale.")
    }"#;
const CALLER: &str =
    "def helper(n): return scale(n=n)\ndef solve(inputs): return helper(scale(inputs['n']))";

fn caller_of_a_changed_goal_is_retested_and_regenerated_only_if_it_fails(sandbox: Value) {
    let model = ScriptedModel::with_replies([create_code_reply(CALLER), create_review_reply(true)]);
    let project = create_project_with_model(&model, sandbox);
    project.write_file("p.nx", create_program(GOALS));
    project.run_nexa(&["build"]).assert_success();
    let prompt = model.get_requests()[0].get_prompt();
    assert!(
        prompt.contains("scale(n: int) -> int") && !prompt.contains("helper"),
        "{prompt}"
    );
    assert_eq!(call_goal(&project, "quadruple", r#"{"n": 5}"#), "20");
    project
        .run_nexa(&["export", "--out", "lib"])
        .assert_success();
    assert_eq!(
        run_python(&project, &["-c", "import lib; print(lib.quadruple(n=5))"])
            .assert_success()
            .stdout,
        "20\n"
    );

    project.replace_text("p.nx", "n * factor", "factor * n");
    project
        .run_nexa(&["show", "--goal", "quadruple"])
        .assert_success()
        .assert_stdout_contains("`scale`, which is stale");
    let rebuilt = project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("0 model calls");
    assert_eq!(list_newly_accepted(&rebuilt), ["quadruple", "scale"]);

    project.replace_text("p.nx", "value 2", "value 4");
    model.push_reply(create_code_reply(
        "def solve(inputs): return scale(n=inputs['n'])",
    ));
    model.push_reply(create_review_reply(true));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("observed: 48")
        .assert_stderr_contains("2 model calls");
    assert_eq!(
        call_goal(
            &project,
            "scale",
            &json!({"n": 1, "dependencies": {"factor": 9}}).to_string()
        ),
        "4"
    );
}
