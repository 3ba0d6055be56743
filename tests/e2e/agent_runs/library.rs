use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

const SEARCH: &str =
    r#"tool web_search { description: "Searches.", parameters: {"query": "string"} }"#;

/// Runs `cases` in one flow. Each result must equal the expected text, or start with it if that
/// ends in `…`. The result of a call that raises is `Raised: ` and the error message.
#[track_caller]
fn assert_call_results(fixture: &Fixture, cases: &[(&str, &str)]) {
    let prints: String = cases
        .iter()
        .map(|(call, _)| {
            format!(
                "try {{ print({call}) }} catch (e) {{ print(\"Raised:\", e) }} print(\"-----\");\n"
            )
        })
        .collect();
    fixture
        .project
        .write_file("main.nx", format!("{SEARCH}\nflow main {{\n{prints}}}"));
    let output = fixture.run_main().assert_success();
    let results: Vec<_> = output.stdout.split_terminator("\n-----\n").collect();
    assert_eq!(results.len(), cases.len(), "{output}");
    for ((call, expected), result) in cases.iter().zip(results) {
        match expected.strip_suffix('…') {
            Some(prefix) => assert!(result.starts_with(prefix), "{call} gave {result}"),
            None => assert_eq!(result, *expected, "{call}"),
        }
    }
}

#[test]
fn pure_functions_return_expected_results_and_errors() {
    assert_call_results(
        &Fixture::new("", []),
        &[
            (
                r#"std.json.parse("{\"b\": 18446744073709551617, \"a\": []}")"#,
                "{\n  \"b\": 18446744073709551617,\n  \"a\": []\n}",
            ),
            (r#"std.json.parse("{")"#, "Raised: the text is not JSON…"),
            (r#"std.json.stringify([1], 1)"#, "[\n 1\n]"),
            (r#"std.json.get("{\"a\": [{\"b\": \"é\"}]}", "a.0.b")"#, "é"),
            (
                r#"std.json.get("{}", "a")"#,
                "Raised: there is nothing at \"a\"",
            ),
            (
                r#"std.text.split("a,b", ",")"#,
                r#"{"parts":["a","b"],"count":2}"#,
            ),
            (r#"std.text.replace("aXa", "a", "b")"#, "bXb"),
            (
                r#"std.regex.match("a(\\d)", "a1 A2", "i")"#,
                r#"{"matches":["1","2"],"count":2}"#,
            ),
            (
                r#"std.regex.replace("(\\d+)", "$\\1x", "5 and 6")"#,
                "$5x and $6x",
            ),
            (
                r#"std.regex.match("(a)|(b)", "ab")"#,
                r#"{"matches":[["a",""],["","b"]],"count":2}"#,
            ),
            (
                r#"std.regex.match("a", "a", "x")"#,
                "Raised: `flags` contains 'x'…",
            ),
            (
                r#"std.regex.replace("(?P<n>a)", "[\\g<n>\\0]", "bab")"#,
                "b[aa]b",
            ),
            (
                r#"std.regex.replace("(a)", "\\2", "a")"#,
                "Raised: `replacement` refers to group `2`…",
            ),
            (
                r#"std.regex.replace("(a)", "\\g<name>", "b")"#,
                "Raised: `replacement` refers to group `name`…",
            ),
            (
                r#"std.json.stringify([1], 65)"#,
                "Raised: `indent` is 65, and the maximum is 64",
            ),
            (
                r#"std.time.format("2024-01-01T09:00[Asia/Tokyo]", "%H %z")"#,
                "09 +0900",
            ),
            (r#"std.regex.match("(", "")"#, "Raised: …"),
            (r#"std.hash.sha256("abc")"#, "ba7816bf8f01cfea…"),
            (
                r#"std.hash.base64_decode(std.hash.base64_encode("né"))"#,
                "né",
            ),
            (r#"std.math.random(4, 4)"#, "4"),
            (
                r#"std.time.format("2024-02-29T23:30:00+09:00", "%d %H:%M %z")"#,
                "29 23:30 +0900",
            ),
            (
                r#"std.time.diff("2024-02-28", "2024-03-01T12:00:00Z", "days")"#,
                r#"{"value":2.5,"unit":"days","days":2,"seconds":216000.0}"#,
            ),
            (r#"std.time.now("%C")"#, "20"),
            (
                r#"std.ask_human.ask_human("Colour?", "blue")"#,
                "Colour? [blue] blue",
            ),
            (r#"std.ui.panel("hi", "Note")"#, "╭─ Note\n│ hi\n╰─…"),
        ],
    );
}

#[test]
fn file_writes_preserve_line_endings_and_stay_in_the_working_directory() {
    let fixture = Fixture::new("", []);
    fixture
        .project
        .write_file("dos.txt", "\u{feff}one\r\ntwo\r\n")
        .write_file("../outside.txt", "kept");
    symlink("../outside.txt", fixture.project.path("link.txt")).unwrap();
    assert_call_results(
        &fixture,
        &[
            (r#"std.fs.read("dos.txt")"#, "one\ntwo\n"),
            (
                r#"std.fs.edit("dos.txt", "one\ntwo", "1\n2")"#,
                "Replaced 1…",
            ),
            (
                r#"std.fs.edit("dos.txt", "three", "3")"#,
                "Raised: old_text does not occur…",
            ),
            (r#"std.fs.write("new dir/é.txt", "a")"#, "Wrote…"),
            (r#"std.fs.append("new dir/é.txt", "b")"#, "Appended…"),
            (r#"std.code.search_files("^ab$")"#, "new dir/é.txt:1: ab"),
            (
                r#"std.fs.list(".", "*/*.txt")"#,
                r#"{"files":["new dir/é.txt"],"count":1}"#,
            ),
            (r#"std.code.list_directory("new dir")"#, "é.txt"),
            (
                r#"std.fs.write("../outside.txt", "lost")"#,
                "Raised: ../outside.txt is outside…",
            ),
            (
                r#"std.fs.write("link.txt", "lost")"#,
                "Raised: link.txt is outside…",
            ),
            (
                r#"std.fs.write("none/../../outside.txt", "lost")"#,
                "Raised: …",
            ),
            (r#"std.fs.delete("../outside.txt")"#, "Raised: …"),
            (r#"std.fs.delete("link.txt")"#, "Deleted…"),
            (
                r#"std.fs.exists("link.txt")"#,
                r#"{"exists":false,"path":"link.txt"}"#,
            ),
            (
                r#"std.fs.read("new dir")"#,
                "Raised: new dir is not a regular file",
            ),
        ],
    );
    assert_eq!(fixture.project.read_file("dos.txt"), "\u{feff}1\r\n2\r\n");
    assert_eq!(fixture.project.read_file("../outside.txt"), "kept");
}

#[test]
fn file_edit_is_atomic_and_preserves_the_mode() {
    let source = r#"flow main {
        try { std.fs.edit("run.sh", "old", "x" * 100000) } catch (e) { print(e, std.fs.read("run.sh")) }
        std.fs.edit("run.sh", "old", "new")
        std.shell.exec("mkfifo pipe")
        try { std.fs.write("pipe", "x") } catch (e) { print(e) }
    }"#;
    let fixture = Fixture::new(source, []);
    let script = fixture
        .project
        .write_file("run.sh", "echo old")
        .path("run.sh");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o750)).unwrap();
    // A file size limit fails a write as a full disk does.
    let mut limited_command = fixture.project.create_command("sh");
    limited_command
        .args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$0\" run main.nx"])
        .arg(nexa_tests::get_nexa_binary());
    Output::from(limited_command.output().unwrap())
        .assert_success()
        .assert_stdout_contains("run.sh: File too large")
        .assert_stdout_contains(") echo old\npipe: it is not a regular file");
    assert_eq!(fixture.project.read_file("run.sh"), "echo new");
    assert_eq!(
        script.metadata().unwrap().permissions().mode() & 0o777,
        0o750
    );
}

#[test]
fn failed_call_stops_the_flow_before_it_overwrites_a_file() {
    let source = r#"flow main {
        text = std.fs.read("latin1.txt")
        std.fs.write("latin1.txt", text.replace("caf", "th"))
        print("saved")
    }"#;
    let fixture = Fixture::new(source, []);
    fixture.project.write_file("latin1.txt", b"caf\xe9");
    let output = fixture
        .run_main()
        .assert_exit_code(1)
        .assert_stderr_contains("main.nx:2:16: ToolError: latin1.txt is not UTF-8 text");
    assert_eq!(output.stdout, "");
    assert_eq!(
        std::fs::read(fixture.project.path("latin1.txt")).unwrap(),
        b"caf\xe9"
    );
}

#[test]
fn failed_call_reaches_the_model_as_text_and_stops_a_tool_body() {
    let source = r#"@tool("Loads.") fn load(): str { std.fs.read("missing.txt"); return "loaded"; }
        agent A uses load, std.fs { }"#;
    let calls = [
        MockResponse::tool_call("load", json!({})),
        MockResponse::tool_call("file_read", json!({"path": "missing.txt"})),
    ];
    for call in calls {
        let fixture = Fixture::new(source, [call, create_final_reply()]);
        fixture.run_agent(&["go"]).assert_success();
        assert!(
            fixture
                .get_last_sent_message()
                .contains("missing.txt: No such file"),
            "{}",
            fixture.get_last_sent_message()
        );
    }
}

#[test]
fn result_is_falsy_when_it_reports_a_negative_answer() {
    let fixture = Fixture::new("", []);
    fixture.project.write_file("full/a.txt", "needle");
    std::fs::create_dir(fixture.project.path("empty")).unwrap();
    let cases = [
        ("std.fs.exists(ARGUMENT)", "full", "missing"),
        ("std.fs.exists(ARGUMENT) == true", "full", "missing"),
        ("std.fs.list(ARGUMENT)", "full", "empty"),
        ("std.code.list_directory(ARGUMENT)", "full", "empty"),
        (
            r#"std.code.search_files("needle", ARGUMENT)"#,
            "full",
            "empty",
        ),
        ("std.shell.which(ARGUMENT)", "sh", "no-such-program"),
        ("std.shell.exec(ARGUMENT)", "true", "false"),
        (r#"std.regex.match(ARGUMENT, "abc")"#, "b", "x"),
        (
            r#"std.json.get(std.fs.exists(ARGUMENT), "exists")"#,
            "full",
            "missing",
        ),
        (r#"std.json.get([1, 0], ARGUMENT)"#, "0", "1"),
        (r#"std.json.get(["false", null], ARGUMENT)"#, "0", "1"),
    ];
    let calls = cases.map(|(call, positive, negative)| {
        let [positive, negative] =
            [positive, negative].map(|argument| call.replace("ARGUMENT", &format!("{argument:?}")));
        format!("bool({positive}), bool({negative})")
    });
    assert_call_results(
        &fixture,
        &calls.each_ref().map(|call| (call.as_str(), "True False")),
    );
}

#[test]
fn search_files_reads_latin1_files_and_marks_truncated_lines() {
    let fixture = Fixture::new("", []);
    fixture
        .project
        .write_file("data/latin1.txt", b"needle caf\xe9")
        .write_file("data/long.txt", "needle".repeat(60));
    let expected = format!(
        "latin1.txt:1: needle caf\u{fffd}\nlong.txt:1: {}……",
        "needle".repeat(50)
    );
    assert_call_results(
        &fixture,
        &[(r#"std.code.search_files("needle", "data")"#, &expected)],
    );
}

#[test]
fn writes_and_commands_require_the_environment_opt_in() {
    let mut fixture = Fixture::new("", []);
    fixture
        .project
        .unset_variable("NEXA_ENABLE_DANGEROUS_TOOLS");
    fixture
        .project
        .write_file("secrets.nxs", "NEXA_ENABLE_DANGEROUS_TOOLS = \"1\"");
    assert_call_results(
        &fixture,
        &[
            (
                r#"std.fs.write("x", "")"#,
                "Raised: `file_write` changes a file, which needs NEXA_…",
            ),
            (r#"std.shell.exec("touch x")"#, "Raised: …"),
        ],
    );
    assert!(!fixture.project.path("x").exists());
}

#[test]
fn commands_run_without_a_shell() {
    let fixture = Fixture::new("", []);
    assert_call_results(
        &fixture,
        &[
            (
                r#"std.shell.run("echo 'a  b' *")"#,
                r#"{"stdout":"a  b *\n","stderr":"","returncode":0,"success":true}"#,
            ),
            (
                r#"std.shell.exec(["sh", "-c", "echo no >&2; exit 3"])"#,
                r#"{"stdout":"","stderr":"no\n","returncode":3,"success":false}"#,
            ),
            (
                r#"std.shell.exec("echo a; touch x")"#,
                "Raised: there is no shell to interpret ';'…",
            ),
            (
                r#"std.shell.exec("sleep 60", 0.1) fallback "unknown""#,
                "unknown",
            ),
            (
                r#"std.shell.exec("head -c 17000000 /dev/zero")"#,
                "Raised: `head` exited with status 0, but its output exceeds 16 MiB…",
            ),
            (
                r#"std.shell.exec(["printf", "\\351"])"#,
                "Raised: `printf` exited with status 0, but its stdout is not UTF-8…",
            ),
            (
                r#"std.shell.which("/bin/sh")"#,
                "Raised: `command` must be a program name…",
            ),
            (
                r#"std.shell.which("no-such-program")"#,
                r#"{"command":"no-such-program","path":null,"found":false}"#,
            ),
        ],
    );
}

#[test]
fn http_request_sends_its_data_and_rejects_cross_origin_redirects() {
    let other_server = ScriptedModel::with_replies([]);
    let redirect = |to: String| MockResponse::raw_body(302, "").with_header("location", to);
    let service = ScriptedModel::with_replies([
        MockResponse::raw_body(201, "é".repeat(3000)),
        redirect("/moved".into()),
        MockResponse::raw_body(200, "here"),
        redirect(other_server.url()),
        MockResponse::raw_body(200, "results"),
        MockResponse::raw_body(500, "x".repeat(3000)),
    ]);
    let mut fixture = Fixture::new("", []);
    fixture
        .project
        .set_variable("URL", service.url())
        .set_variable("WEB_SEARCH_URL", service.url());
    assert_call_results(
        &fixture,
        &[
            (
                r#"std.http.post(secret("URL"), {"n": 1}, {"X-Id": "7"})"#,
                &json!({"status": 201, "body": "é".repeat(3000)}).to_string(),
            ),
            (r#"std.http.get(secret("URL"))"#, "here"),
            (
                r#"std.http.get(secret("URL"))"#,
                "Raised: HTTP 302 Found: redirected to…",
            ),
            (
                r#"std.http.get("notes.txt")"#,
                "Raised: \"notes.txt\" is not an http or https URL",
            ),
            (
                r#"std.http.get(secret("URL"), {"X-Id": "7\r\nX-Other: 8"})"#,
                "Raised: the header…",
            ),
            (r#"web_search("a & b")"#, "results"),
            (
                r#"std.http.put(secret("URL"), "{}")"#,
                &format!(
                    "Raised: HTTP 500 Internal Server Error: {}……",
                    "x".repeat(2000)
                ),
            ),
        ],
    );
    let posted = &service.get_requests()[0];
    assert_eq!(
        (&posted.body, posted.headers["x-id"].as_str()),
        (&json!({"n": 1}), "7")
    );
    assert!(other_server.get_requests().is_empty());
}

#[test]
fn markdown_tool_without_a_schema_prints_a_warning() {
    let fixture = Fixture::new(r#"agent A uses "skills.md" { }"#, [create_final_reply()]);
    fixture
        .project
        .write_file("skills.md", "## Tool: read_file\nReads a file.\n");
    fixture
        .run_agent(&["go"])
        .assert_success()
        .assert_stderr_contains("`read_file` has no fenced JSON schema");
}
