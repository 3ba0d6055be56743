//! Tests of the prompts and reply repairs that accommodate small models.

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::json;

use crate::build::{create_code_reply, create_program, create_project_with_model};

const REPEAT_GOAL: &str = r#"goal repeat(text: String, times: Int?) -> String {
    intent "The text, so many times, or once."
    capabilities [sandbox.exec]
    example {"text": "it's \"", "times": null} -> "it's \""
    example {"text": "ab", "times": 2} -> "abab"
}"#;
const CORRECT_CODE: &str =
    "def repeat(text: str, times: int | None) -> str:\n    return text * (times or 1)\n";
const INCORRECT_CODE: &str =
    "def repeat(text: str, times: int | None) -> str:\n    return text  # Once is enough.\n";

fn create_project(goal: &str, bodies: &[&str]) -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_replies(bodies.iter().copied().map(create_code_reply));
    let project = create_project_with_model(&model, json!({}));
    project.write_file("p.nx", create_program(goal));
    (project, model)
}

/// Builds `project` and returns the accepted code.
fn build_code(project: &Project) -> String {
    let report = project
        .run_nexa(&["build", "--json"])
        .assert_success()
        .parse_json();
    let body = &report["results"][0]["candidate"]["implementation"]["body"];
    body.as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_prompt(
    model: &ScriptedModel,
    request_index: usize,
    expected: &[&str],
    forbidden: &[&str],
) {
    let prompt = model.get_requests()[request_index].get_prompt();
    for text in expected {
        assert!(prompt.contains(text), "{text:?} is not in:\n{prompt}");
    }
    for text in forbidden {
        assert!(!prompt.contains(text), "{text:?} is in:\n{prompt}");
    }
}

#[test]
fn function_is_requested_by_goal_name_and_is_annotated_and_formatted() {
    let body = "def repeat(text,times): return text*(times or 1)";
    let (project, model) = create_project(REPEAT_GOAL, &[body]);
    assert_eq!(build_code(&project), CORRECT_CODE);
    let expected = [
        "def repeat(text: str, times: int | None) -> str:",
        r#"repeat('it\'s "', None)"#,
    ];
    assert_prompt(&model, 0, &expected, &["solve", "passed"]);
}

#[test]
fn code_that_defines_solve_is_unchanged_except_for_fences_and_formatting() {
    let code_with_solve =
        format!("{CORRECT_CODE}\n\ndef solve(given):\n    return repeat(**given)\n");
    for body in [
        code_with_solve.clone(),
        format!("```python\r\n{code_with_solve}```\n"),
    ] {
        assert_eq!(
            build_code(&create_project(REPEAT_GOAL, &[&body]).0),
            code_with_solve
        );
    }
}

#[test]
fn unescaped_regex_word_boundary_is_restored() {
    let goal = r#"goal cats(text: String) -> Int {
        intent "Count the word cat." capabilities [sandbox.exec] example {"text": "cat, cats"} -> 1
    }"#;
    let body = "import re\ndef cats(text): return len(re.findall(r'\u{8}cat\u{8}', text))";
    assert!(build_code(&create_project(goal, &[body]).0).contains(r#"r"\bcat\b""#));
}

#[test]
fn reserved_names_are_read_from_inputs() {
    for (name, parameter) in [("next", "from"), ("pass", "n"), ("solve", "n")] {
        let goal = format!(
            r#"goal {name}({parameter}: Int) -> Int {{
                intent "One more." capabilities [sandbox.exec] example {{"{parameter}": 1}} -> 2
            }}"#
        );
        let body = format!("def solve(inputs):\n    return inputs[\"{parameter}\"] + 1\n");
        let (project, model) = create_project(&goal, &[&body]);
        assert_eq!(build_code(&project), body);
        let argument = format!("inputs['{parameter}'] is an int");
        let expected: &[&str] = if name == "solve" {
            &["def solve(n: int) -> int:"]
        } else {
            &["def solve(inputs):", &argument]
        };
        assert_prompt(&model, 0, expected, &[]);
    }
}

#[test]
fn feedback_shows_the_code_and_the_failing_example() {
    let (project, model) = create_project(
        REPEAT_GOAL,
        &["def other(a, b): return a", INCORRECT_CODE, CORRECT_CODE],
    );
    build_code(&project);
    assert_prompt(
        &model,
        1,
        &["lacks `def repeat(text: str, times: int | None) -> str:`"],
        &["solve"],
    );
    let expected = [
        INCORRECT_CODE,
        "repeat('ab', 2) gives 'ab'",
        "expects: 'abab'",
    ];
    assert_prompt(&model, 2, &expected, &["solve", "passed"]);
}

#[test]
fn feedback_after_a_repeated_candidate_omits_previous_code() {
    let (project, model) = create_project(
        REPEAT_GOAL,
        &[
            INCORRECT_CODE,
            INCORRECT_CODE,
            &format!("{INCORRECT_CODE}# Again."),
            CORRECT_CODE,
        ],
    );
    build_code(&project);
    for request_index in [2, 3] {
        assert_prompt(
            &model,
            request_index,
            &["repeat('ab', 2) gives 'ab'"],
            &["is enough"],
        );
    }
}

#[test]
fn prompt_after_signature_change_has_previous_code() {
    let changed =
        "def repeat(text: str, times: int | None) -> str | None:\n    return text * (times or 1)\n";
    let (project, model) = create_project(REPEAT_GOAL, &[CORRECT_CODE, changed]);
    build_code(&project);
    project.replace_text("p.nx", "-> String", "-> String?");
    assert_eq!(build_code(&project), changed);
    assert_prompt(&model, 1, &[CORRECT_CODE], &["solve"]);
}
