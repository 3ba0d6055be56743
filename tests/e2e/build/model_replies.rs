//! Replies as real models write them, and the limits that they need.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nexa_tests::model::{MockResponse, ScriptedModel};
use nexa_tests::{Output, Project};
use serde_json::{Value, json};

use super::{change_environment, create_code_reply, create_program, create_project_with_model};

const COUNT_WORDS: &str = "def count_words(text):\n    return len(text.split())\n";

fn create_project(replies: impl IntoIterator<Item = MockResponse>) -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_replies(replies);
    let project = create_project_with_model(&model, json!({}));
    let goal = r#"goal count_words(text: String) -> Int { intent "Count." capabilities [sandbox.exec] example {"text": "a b"} -> 2 }"#;
    project.write_file("main.nx", create_program(goal));
    (project, model)
}

fn run_exported(project: &Project, script: &str) -> String {
    project
        .run_nexa(&["export", "--out=helpers"])
        .assert_success();
    let output = project
        .create_command("python3")
        .args(["-c", script])
        .output()
        .unwrap();
    Output::from(output).assert_success().stdout
}

fn list_output_caps(model: &ScriptedModel) -> Vec<Value> {
    model
        .get_requests()
        .iter()
        .map(|request| request.body["max_completion_tokens"].clone())
        .collect()
}

#[test]
fn correct_code_in_an_untidy_reply_is_accepted_after_one_call_and_exported_without_demos() {
    for reply in [
        MockResponse::text(format!(
            "<thought>Split.</thought>Here:\n```python\n{COUNT_WORDS}```"
        )),
        create_code_reply(&format!(
            "{COUNT_WORDS}print('demo:', count_words('a'))\nassert count_words('a') == 4\n"
        )),
        create_code_reply("\n    def count_words(text):\n        return len(text.split())\n"),
        create_code_reply(
            "def solve(words):\n    return len(words)\ndef count_words(text):\n    return solve(text.split())\n",
        ),
    ] {
        let (project, _model) = create_project([reply]);
        project.run_nexa(&["build"]).assert_success();
        assert_eq!(
            run_exported(
                &project,
                "import helpers; print(helpers.count_words('a b c'))"
            ),
            "3\n"
        );
    }
}

#[test]
fn exported_function_returns_an_integer_of_any_length() {
    let (project, _model) = create_project([create_code_reply(
        "def count_words(text):\n    return 2 ** (len(text) - 2)\n",
    )]);
    project.run_nexa(&["build"]).assert_success();
    let script = "import helpers; print(helpers.count_words('a' * 20001).bit_length())";
    assert_eq!(run_exported(&project, script), "20000\n");
}

#[test]
fn feedback_quotes_the_line_that_raised() {
    let (project, model) = create_project([
        create_code_reply("def count_words(text):\n    return text.size\n"),
        create_code_reply(COUNT_WORDS),
    ]);
    project.run_nexa(&["build"]).assert_success();
    assert!(
        model.get_requests()[1]
            .get_prompt()
            .contains("on line 2, `return text.size`")
    );
}

#[test]
fn reply_cut_off_while_reasoning_is_retried_with_a_higher_cap() {
    let cut_off = || MockResponse::truncated_text("<think>Hmm.");
    let (project, model) = create_project([cut_off(), create_code_reply(COUNT_WORDS)]);
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(list_output_caps(&model), [4096, 8192]);

    let (project, model) = create_project([cut_off()]);
    project
        .run_nexa(&["build", "--max-output-tokens=100"])
        .assert_error_code("reply_cut_off")
        .assert_stderr_contains("--max-output-tokens");
    assert_eq!(list_output_caps(&model), [100]);
}

#[test]
fn environment_budget_sets_the_limits_and_changes_no_digest() {
    let (project, model) = create_project([
        create_code_reply(COUNT_WORDS),
        create_code_reply(COUNT_WORDS),
    ]);
    change_environment(&project, |environment| {
        environment["budget"] = json!({"max_output_tokens": 777})
    });
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&["build", "--fresh", "--max-output-tokens=555"])
        .assert_success();
    assert_eq!(list_output_caps(&model), [777, 555]);

    change_environment(&project, |environment| {
        environment["budget"] = json!({"max_model_calls": 0})
    });
    project.run_nexa(&["build", "--locked"]).assert_success();
    project
        .run_nexa(&["build", "--fresh"])
        .assert_error_code("model_call_budget")
        .assert_stderr_contains("max_model_calls=0");

    change_environment(&project, |environment| {
        environment["budget"] = json!({"max_model_calls": 21})
    });
    project
        .run_nexa(&["build"])
        .assert_error_code("environment_untrusted")
        .assert_stderr_contains("is above 20");
    project
        .run_nexa(&["build", "--environment=nexa.json"])
        .assert_success();
}

#[test]
fn environment_with_comments_and_trailing_commas_equals_the_strict_one() {
    let (project, _model) = create_project([create_code_reply(COUNT_WORDS)]);
    project.run_nexa(&["build"]).assert_success();
    project
        .replace_text(
            "nexa.json",
            "{\n  \"model\"",
            "// Settings [draft], é\n{ /* the\nmodel */\n  \"model\"",
        )
        .replace_text("nexa.json", "\"chat\"", "\"chat\", // last\n");
    project.run_nexa(&["build", "--locked"]).assert_success();
    project.replace_text("nexa.json", "\"allow_model\"", "\"allow_modle\"");
    project
        .run_nexa(&["build"])
        .assert_error_code("environment_invalid")
        .assert_stderr_contains("(line 5)");
}

#[test]
fn candidate_that_timed_out_is_tried_again_without_a_model_call() {
    let slow_code =
        COUNT_WORDS.replace("    return", "    import time; time.sleep(1.5)\n    return");
    let (project, model) = create_project([create_code_reply(&slow_code)]);
    change_environment(&project, |environment| {
        environment["limits"] = json!({"case_seconds": 1})
    });
    project
        .run_nexa(&["build", "--max-model-calls=1"])
        .assert_error_code("build_blocked");
    change_environment(&project, |environment| {
        environment["limits"] = json!({"case_seconds": 30})
    });
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(model.get_requests().len(), 1);
}

#[test]
fn ssl_cert_file_makes_a_private_authority_trusted() {
    let (mut project, model) = create_project([create_code_reply(COUNT_WORDS)]);
    let mut proxy = project
        .copy_from_repository("tests/e2e/build/tls_proxy.py", "tls_proxy.py")
        .create_command("python3")
        .args(["tls_proxy.py", &model.url()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let url = BufReader::new(proxy.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    project.set_variable("OPENAI_BASE_URL", url);
    project
        .run_nexa(&["build", "--max-model-calls=1"])
        .assert_error_code("provider_failed")
        .assert_stderr_contains("SSL_CERT_FILE");
    project
        .set_variable("SSL_CERT_FILE", "certificate.pem")
        .run_nexa(&["build"])
        .assert_success();
    proxy.wait().unwrap();
}
