use super::*;

#[test]
fn reply_cache_hits_only_for_an_identical_request_without_tools() {
    let fixture = Fixture::new(
        r#"agent A { prompt: "Be brief." cache: true }"#,
        (0..9).map(|_| create_final_reply()),
    );
    let calls = |arguments: &[&str]| {
        fixture.run_agent(arguments).assert_success().parse_json()["model_calls"].clone()
    };
    assert_eq!([calls(&["hi"]), calls(&["hi"]), calls(&["ho"])], [1, 0, 1]);

    let parent = fixture.run_agent(&["hi"]).parse_json();
    let continued = ["more", "--continue", get_run_id(&parent)];
    assert_eq!([calls(&continued), calls(&continued)], [1, 1]);

    for (from, to) in [
        ("brief", "long"),
        ("cache:", "max_tokens: 5 cache:"),
        ("cache:", "model: \"other\" cache:"),
    ] {
        fixture.project.replace_text("main.nx", from, to);
        assert_eq!([calls(&["hi"]), calls(&["hi"])], [1, 0], "{to}");
    }
    fixture
        .project
        .replace_text("main.nx", "agent A", "agent A uses std.math");
    assert_eq!([calls(&["hi"]), calls(&["hi"])], [1, 1]);

    fixture
        .project
        .run_nexa(&["cache", "clear"])
        .assert_success()
        .assert_stdout_contains("5 files");
    assert!(!fixture.project.path(".nexa_cache").exists());
    fixture
        .project
        .run_nexa(&["cache", "clear"])
        .assert_success();
}

/// Runs the flow twice, and returns the number of model requests of each run.
fn count_requests_of_two_runs(fixture: &Fixture) -> [usize; 2] {
    [(); 2].map(|()| {
        let previous_count = fixture.model.get_requests().len();
        fixture.run_main().assert_success();
        fixture.model.get_requests().len() - previous_count
    })
}

#[test]
fn reply_cache_misses_after_any_request_input_changes() {
    let source = r#"protocol Grade { score: int }
        agent Grader implements Grade { model: "small" cache: true }
        flow main { Grader.run("Grade it.", img("page.png")); }"#;
    let create_replies = || (0..10).map(|_| MockResponse::json(json!({"score": 1})));
    let mut fixture = Fixture::new(source, create_replies());
    for image in ["first", "second"] {
        fixture.project.write_file("page.png", image);
        assert_eq!(count_requests_of_two_runs(&fixture), [1, 0], "{image}");
    }
    for (old, new) in [
        ("score: int", "score: float"),
        ("Grader", "Critic"),
        ("small", "acme/small"),
    ] {
        let source = fixture.project.read_file("main.nx").replace(old, new);
        fixture.project.write_file("main.nx", source);
        assert_eq!(count_requests_of_two_runs(&fixture), [1, 0], "{new}");
    }
    let other_endpoint = ScriptedModel::with_replies(create_replies());
    fixture
        .project
        .set_variable("BASE_URL", other_endpoint.url());
    let _first_endpoint = std::mem::replace(&mut fixture.model, other_endpoint);
    assert_eq!(count_requests_of_two_runs(&fixture), [1, 0]);

    fixture
        .project
        .replace_text("main.nx", "cache:", "provider_api: responses cache:");
    assert_eq!(count_requests_of_two_runs(&fixture), [1, 1]);
}

#[test]
fn reply_to_a_remote_image_is_not_cached() {
    let source = r#"agent A { cache: true }
        flow main { A.run("Describe it.", {"type": "image_url", "image_url": {"url": secret("BASE_URL")}}); }"#;
    let fixture = Fixture::new(source, [create_final_reply(), create_final_reply()]);
    assert_eq!(count_requests_of_two_runs(&fixture), [1, 1]);
}

const DIARY: &str =
    r#"agent A { memory: persistent experience: "tips.md" } flow main { A.run("hello"); }"#;

#[test]
fn persistent_memory_survives_a_restart_and_a_default_cache_clear() {
    let fixture = Fixture::new(
        DIARY,
        [
            MockResponse::text("first"),
            create_final_reply(),
            create_final_reply(),
        ],
    );
    fixture.run_main().assert_success();
    fixture
        .project
        .run_nexa(&["cache", "clear"])
        .assert_success()
        .assert_stdout_contains("Kept the memory of 1 agent");
    fixture.run_main().assert_success();
    assert_eq!(
        fixture.model.get_requests()[1].get_prompt(),
        "hello\nfirst\nhello"
    );
    assert_eq!(fixture.project.read_file(".nexa_cache/.gitignore"), "*\n");

    fixture
        .project
        .run_nexa(&["cache", "clear", "--all"])
        .assert_success();
    fixture
        .project
        .write_file("tips.md", "\u{feff}Smile.\r\nWave.");
    fixture.run_main().assert_success();
    assert_eq!(
        fixture.model.get_requests()[2].get_prompt(),
        "\n\n[Experience / Long-term Memory]:\nSmile.\nWave.\nhello"
    );
}

#[test]
fn unreadable_memory_is_not_overwritten() {
    let fixture = Fixture::new(DIARY, [create_final_reply()]);
    fixture
        .project
        .write_file(".nexa_cache/A_memory.json", "[1]");
    fixture
        .run_main()
        .assert_exit_code(1)
        .assert_stderr_contains("A_memory.json");
    assert_eq!(
        fixture.project.read_file(".nexa_cache/A_memory.json"),
        "[1]"
    );
}

#[test]
fn turns_that_are_no_longer_sent_stay_in_the_memory() {
    let source = "agent A { memory: persistent max_history_turns: 2 }
                  flow main { for n in range(4) { A.run(n) } }";
    let fixture = Fixture::new(source, (0..4).map(|_| create_final_reply()));
    fixture.run_main().assert_success();
    assert_eq!(fixture.model.get_requests()[3].get_prompt(), "2\ndone\n3");
    assert_eq!(probe_memory(&fixture), "0 done 1 done 2 done 3 done");
}

const MEMORY_LOG: &str = ".nexa_cache/main.nx.A.memory.jsonl";

/// Returns the conversation that a new process sends for the agent `A` of `main.nx`.
fn probe_memory(fixture: &Fixture) -> String {
    let source = r#"agent A { memory: persistent } flow main { A.run("probe"); }"#;
    fixture.project.write_file("main.nx", source);
    fixture.model.push_reply(create_final_reply());
    fixture.run_main().assert_success();
    let prompt = fixture.model.get_requests().last().unwrap().get_prompt();
    prompt
        .strip_suffix("probe")
        .unwrap()
        .trim_end()
        .replace('\n', " ")
}

#[test]
fn fresh_or_inherited_context_keeps_the_earlier_turns() {
    for (context, expected_prompt) in [
        ("source: fresh", "done"),
        ("inherit: [messages]", "upstream\ndone\ndone"),
    ] {
        let fixture = Fixture::new(DIARY, (0..3).map(|_| create_final_reply()));
        fixture.run_main().assert_success();
        let source = format!(
            r#"agent B {{ context {{ sink: downstream }} }}
            agent A {{ memory: persistent context {{ {context} }} }}
            flow main {{ "upstream" >> B >> A; }}"#
        );
        fixture.project.write_file("main.nx", source);
        fixture.run_main().assert_success();
        assert_eq!(
            fixture.model.get_requests()[2].get_prompt(),
            expected_prompt
        );
        assert_eq!(probe_memory(&fixture), "hello done done done", "{context}");
    }
}

#[test]
fn programs_with_the_same_agent_name_have_separate_memories() {
    let fixture = Fixture::new(DIARY, (0..4).map(|_| create_final_reply()));
    for path in ["other.nx", "sub/main.nx"] {
        fixture
            .project
            .write_file(path, DIARY.replace("hello", path));
        fixture.project.run_nexa(&["run", path]).assert_success();
        assert_eq!(
            fixture.model.get_requests().last().unwrap().get_prompt(),
            path
        );
    }
    fixture.run_main().assert_success();
    let absolute_path = fixture.project.path("sub/../main.nx");
    fixture
        .project
        .run_nexa(&["run", absolute_path.to_str().unwrap()])
        .assert_success();
    assert_eq!(probe_memory(&fixture), "hello done hello done");
}

#[test]
fn version_1_memory_is_copied_once_and_left_unchanged() {
    let fixture = Fixture::new(DIARY, [create_final_reply()]);
    let original = std::fs::read_to_string(
        nexa_tests::get_repository_root().join("tests/formats/1/memory.json"),
    )
    .unwrap();
    fixture
        .project
        .write_file(".nexa_cache/A_memory.json", &original);
    fixture.run_main().assert_success();
    assert_eq!(probe_memory(&fixture), "Hello. Noted. hello done");
    assert_eq!(
        fixture.project.read_file(".nexa_cache/A_memory.json"),
        original
    );
    assert_eq!(fixture.project.read_file(".nexa_cache/.gitignore"), "*\n");
}

#[test]
fn memory_larger_than_64_mib_opens_in_both_versions() {
    let source = DIARY.replace("experience", "max_history_turns: 1 experience");
    let fixture = Fixture::new(&source, [create_final_reply(), create_final_reply()]);
    let messages = vec![json!({"role": "user", "content": "x".repeat(1 << 20)}); 65];
    let text = format!(r#"{{"version":1,"messages":{}}}"#, json!(messages));
    fixture
        .project
        .write_file(".nexa_cache/A_memory.json", text);
    fixture.run_main().assert_success();
    assert!(fixture.project.path(MEMORY_LOG).metadata().unwrap().len() > 65 << 20);
    fixture.run_main().assert_success();
}

#[test]
fn test_command_neither_sends_nor_changes_the_memory() {
    let source = format!(r#"{DIARY} test "turns" {{ A.run("one"); A.run("two"); }}"#);
    let fixture = Fixture::new(&source, (0..3).map(|_| create_final_reply()));
    fixture.run_main().assert_success();
    fixture
        .project
        .run_nexa(&["test", "main.nx"])
        .assert_success();
    assert_eq!(
        fixture.model.get_requests()[2].get_prompt(),
        "one\ndone\ntwo"
    );
    assert_eq!(probe_memory(&fixture), "hello done");
}

#[test]
fn restore_is_saved() {
    for (restores, expected) in [
        ("restore(first);", "a done"),
        ("restore(first); restore(second);", "a done b done"),
    ] {
        let source = format!(
            r#"agent A {{ memory: persistent }}
            flow main {{ A.run("a"); first = snapshot(); A.run("b"); second = snapshot(); A.run("c"); {restores} }}"#
        );
        let fixture = Fixture::new(&source, (0..3).map(|_| create_final_reply()));
        fixture.run_main().assert_success();
        assert_eq!(probe_memory(&fixture), expected);
    }
}

#[test]
fn concurrent_runs_keep_every_turn_and_restore_only_their_own() {
    let source = r#"agent A { memory: persistent }
        flow main {
            for index in range(10) { A.run("kept"); saved = snapshot(); A.run("undone"); restore(saved); }
        }"#;
    let fixture = Fixture::new(source, (0..80).map(|_| create_final_reply()));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| fixture.run_main().assert_success());
        }
    });
    assert_eq!(probe_memory(&fixture), ["kept done"; 40].join(" "));
}

#[test]
fn turn_is_appended_after_a_torn_record() {
    let fixture = Fixture::new(DIARY, [create_final_reply(), create_final_reply()]);
    fixture.run_main().assert_success();
    let log = fixture.project.read_file(MEMORY_LOG);
    fixture
        .project
        .write_file(MEMORY_LOG, format!(r#"{log}{{"turn":{{"id":1,"mess"#));
    fixture.run_main().assert_success();
    assert!(fixture.project.read_file(MEMORY_LOG).starts_with(&log));
    assert_eq!(probe_memory(&fixture), "hello done hello done");
}

#[test]
fn corrupt_or_newer_log_is_rejected_and_left_unchanged() {
    for (log, cause) in [
        ("{\"version\":3}\n", "version 3"),
        ("{\"version\":2}\n{\"turn\":\n", "line 2"),
    ] {
        let fixture = Fixture::new(DIARY, []);
        fixture.project.write_file(MEMORY_LOG, log);
        fixture
            .run_main()
            .assert_exit_code(1)
            .assert_stderr_contains(MEMORY_LOG)
            .assert_stderr_contains(cause);
        assert_eq!(fixture.project.read_file(MEMORY_LOG), log);
    }
}

#[test]
fn symlinked_log_fails_before_any_request() {
    let fixture = Fixture::new(DIARY, []);
    fixture.project.write_file(".nexa_cache/.gitignore", "*\n");
    std::os::unix::fs::symlink("../target", fixture.project.path(MEMORY_LOG)).unwrap();
    fixture
        .run_main()
        .assert_exit_code(1)
        .assert_stderr_contains("cannot save its memory");
    assert!(fixture.model.get_requests().is_empty() && !fixture.project.path("target").exists());
}

#[test]
fn version_2_sample_opens() {
    let fixture = Fixture::new(DIARY, []);
    let sample = nexa_tests::get_repository_root().join("tests/formats/2/memory.jsonl");
    fixture
        .project
        .write_file(MEMORY_LOG, std::fs::read(sample).unwrap());
    assert_eq!(probe_memory(&fixture), "Use [redacted]. Noted. Kept. Yes.");
}
