//! The model's tools, and the history that it receives.

use nexa_tests::model::RecordedRequest;

use super::*;

fn get_messages(request: &RecordedRequest) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}

fn create_submit_reply() -> MockResponse {
    MockResponse::tool_call("edit", create_fix_edit()).and_tool_call("submit", json!({}))
}

#[test]
fn native_tools_inspect_edit_test_and_submit_a_draft() {
    let repository = Repository::new();
    let replies = [
        MockResponse::tool_call("list", json!({"path": "."}))
            .and_tool_call("search", json!({"pattern": r"def \w+\(.*\):\s+return"}))
            .and_tool_call("unknown", json!({})),
        MockResponse::tool_call(
            "edit",
            create_replace_edit("/tmp/repository/pkg/calc.py", "a-b", "a * b"),
        )
        .and_tool_call("read", json!({"path": "pkg/calc.py:2"}))
        .and_tool_call("run_tests", json!({})),
        MockResponse::tool_call("edit", create_replace_edit("pkg/calc.py", "absent", ""))
            .and_tool_call("submit", json!({})),
        MockResponse::tool_call("submit", json!({})),
        MockResponse::tool_call("edit", create_replace_edit("pkg/calc.py", "a * b", "a + b")),
        MockResponse::text("The sum is fixed."),
    ];
    let report = repository
        .run_request(replies, &[])
        .assert_success()
        .parse_json();
    assert_eq!(report["result"]["basis"], "verified");
    let requests = repository.model.get_requests();
    for (index, expected_text) in [
        (1, "pkg/\ntests/\n"),
        (
            1,
            "pkg/calc.py:1:def add(a, b):\npkg/calc.py:2:    return a - b",
        ),
        (1, "unknown variant `unknown`"),
        (2, "```\n    return a * b\n```"),
        (2, "AssertionError: got 6"),
        (3, "nothing was submitted"),
        (4, "That answer is wrong"),
    ] {
        let prompt = requests[index].get_prompt();
        assert!(prompt.contains(expected_text), "{expected_text}\n{prompt}");
    }
    for pair in requests.windows(2) {
        assert!(get_messages(&pair[1]).starts_with(get_messages(&pair[0])));
        assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
    }
}

#[test]
fn model_without_native_tools_is_asked_for_json_replies() {
    for first_reply in [
        MockResponse::http_error(400, "this model does not support tools"),
        MockResponse::text("I would read the file."),
    ] {
        let repository = Repository::new();
        let replies = [
            first_reply,
            create_implementation_reply("list", "pkg"),
            create_edits_reply(&[create_fix_edit()]),
        ];
        repository.run_request(replies, &[]).assert_success();
        let requests = repository.model.get_requests();
        assert!(requests[0].body["tools"].is_array() && requests[1].body["tools"].is_null());
        let format = &requests[1].body["response_format"]["json_schema"];
        let variants = &format["schema"]["properties"]["implementation"]["anyOf"];
        assert_eq!(format["strict"], true);
        assert_eq!(variants[0]["properties"]["body"]["type"], "array");
        assert_eq!(requests[2].get_last_message(), "pkg/calc.py\n");
    }
}

#[test]
fn long_conversation_drops_old_turns_and_keeps_the_first_message_and_the_edits() {
    let repository = Repository::new();
    repository
        .project
        .write_file("long.txt", "a line of text\n".repeat(1000));
    let read = || MockResponse::tool_call("read", json!({"path": "long.txt"}));
    let replies = [
        MockResponse::tool_call("edit", create_fix_edit()),
        read(),
        read(),
        read(),
        read(),
    ];
    // The budget ends before `submit`, so the last edits are verified without it.
    repository
        .run_request(replies, &["--max-model-calls", "5"])
        .assert_success();
    let requests = repository.model.get_requests();
    assert!(
        requests
            .iter()
            .all(|request| request.get_prompt().len() < 16_000)
    );
    assert_eq!(get_messages(&requests[4])[0], get_messages(&requests[0])[0]);
    assert!(
        requests[4]
            .get_prompt()
            .contains("The edits so far:\ndiff --git a/pkg/calc.py")
    );
}

#[test]
fn file_with_an_identifier_of_the_request_is_ranked_first_and_shown() {
    let repository = Repository::new();
    repository.set_check(json!({"cases": [{"argv": ["true"]}]}));
    repository
        .project
        .write_file("zoo/util.py", "def round_half_even(): ...\n");
    for language in ["de", "en", "fr"] {
        repository
            .project
            .write_file(&format!("locale/{language}/wrong.po"), "round_half_even\n");
    }
    repository.project.run_nexa(&[
        "run",
        "--repository",
        ".",
        "--include",
        ".",
        "--request",
        "round_half_even is wrong",
    ]);
    let prompt = &repository.list_prompts()[0];
    assert!(
        prompt.contains("Files you may change:\nzoo/util.py\n")
            && prompt.contains("def round_half_even"),
        "{prompt}"
    );
}

#[test]
fn tool_calls_work_in_the_other_protocols_and_anthropic_is_asked_to_cache() {
    for (protocol, cache_control) in [
        ("anthropic", json!({"type": "ephemeral"})),
        ("responses", json!(null)),
    ] {
        let mut repository = Repository::new();
        repository
            .project
            .set_variable("ANTHROPIC_BASE_URL", repository.model.url());
        repository.project.replace_text(
            "nexa.json",
            r#""provider": {}"#,
            &format!(r#""provider": {{"protocol": "{protocol}"}}"#),
        );
        let replies = [
            MockResponse::tool_call("read", json!({"path": "pkg/calc.py"})),
            create_submit_reply(),
        ];
        repository.run_request(replies, &[]).assert_success();
        let request = &repository.model.get_requests()[1];
        assert!(
            request.get_last_message().contains("return a - b"),
            "{protocol}"
        );
        assert_eq!(request.body["cache_control"], cache_control);
    }
}

#[test]
fn recorded_tool_calls_are_replayed() {
    let repository = Repository::new();
    repository
        .run_request([create_submit_reply()], &["--record", "../replies.json"])
        .assert_success();
    fs::rename(
        repository.project.path("../replies.json"),
        repository.project.path("replies.json"),
    )
    .unwrap();
    repository.project.replace_text(
        "nexa.json",
        r#""provider": {}"#,
        r#""provider": {"protocol": "fixture", "file": "replies.json"}"#,
    );
    let report = repository
        .run_request([], &["--fresh"])
        .assert_success()
        .parse_json();
    assert_eq!(
        (&report["replayed"], &report["result"]["basis"]),
        (&json!(true), &json!("verified"))
    );
}
