//! Flows, types, tools and agents.

use nexa_tests::model::MockResponse;
use serde_json::json;

use super::{Program, create_text_replies};

#[test]
fn flow_result_is_its_returned_or_last_assigned_value() {
    let flows = "flow bare(n: int) { if (n > 0) { return n * 2; } return; }
                 flow assigned { v = 1; print(\"aside\"); verify v satisfies int; }
                 flow branching { v = 1; if (v) { } }
                 flow defaulted(a: int, b: int = a + 1) { sum = a + b }";
    let body =
        "print(bare(2), bare(0), assigned(), branching(), 1 |> defaulted, 1 |> defaulted(b: 5))";
    Program::with_echo_model(body, flows).assert_prints(&["aside", "4 None 1 None 3 6"]);
    Program::with_echo_model("bare()", flows)
        .assert_fails_with("main.nx:2:1: TypeError: `bare` needs the argument `n`");
}

#[test]
fn program_without_main_runs_each_flow_without_required_parameters() {
    Program::with_replies(
        "flow b { print(1) } flow helper(n: int) { } flow a { print(2) }",
        [],
    )
    .assert_prints(&[
        "=== Running flow: b ===",
        "1",
        "=== Running flow: a ===",
        "2",
    ]);
    Program::with_replies("agent A { }", []).assert_prints(&[]);
}

#[test]
fn struct_and_enum_constructors_check_their_arguments() {
    let types = "struct P { x: int, y } enum Shape { Dot, Circle(float) }";
    let body = "p = P(x: 1, y = 2); c = Shape::Circle(1.5)
                verify p satisfies P; verify c satisfies Shape;
                r = match c { Shape::Dot => 0, Shape::Circle(radius) => radius }
                print(p.x + p.y, p == P(1, 2), c, Shape::Dot, r)";
    Program::with_echo_model(body, types)
        .assert_prints(&["3 True Shape::Circle(1.5) Shape::Dot 1.5"]);
    Program::with_echo_model("P(x: 1)", types).assert_fails_with("`P` needs the argument `y`");
    Program::with_echo_model("Shape::Circle", types)
        .assert_fails_with("holds 1 value(s), but got 0");
}

#[test]
fn argument_type_mismatch_warns_passes_or_fails_by_type_mode() {
    let flows =
        "type Id = int @ \"positive\" flow f(ids: list[Id?] | str, scale: float) { print(ids) }";
    let mut program = Program::with_echo_model("f([1, null], 2); f([\"x\"], 1.5)", flows);
    let message = "`f` expects list[Id?] | str for `ids`, but got list";
    let warn_output = program.run_main().assert_success();
    assert_eq!(warn_output.stderr, format!("warning: {message}\n"));

    program.project.set_variable("NEXA_TYPE_MODE", "forgiving");
    assert_eq!(program.run_main().assert_success().stderr, "");

    program.project.set_variable("NEXA_TYPE_MODE", "strict");
    let strict_output = program
        .run_main()
        .assert_exit_code(1)
        .assert_stderr_contains(&format!("TypeViolation: {message}"));
    assert_eq!(strict_output.stdout, "[1, None]\n");
}

#[test]
fn protocol_output_becomes_a_record_with_the_declared_types() {
    let source = r#"enum Mood { Good, Bad } struct Part { weight: float }
        protocol V { ok: "boolean", n: "int", note: "text", parts: list[Part], mood: Mood, extra: str? }
        agent J implements V { }
        flow main { v = J.run("x"); verify v satisfies V; print(v.ok, v.n, v.parts[0].weight, v.mood, v.extra) }"#;
    let reply = r#"{"ok": true, "n": 123456789012345678901, "note": "", "parts": [{"weight": 2}],
                    "mood": "Bad", "extra": null}"#;
    let program = Program::with_replies(source, create_text_replies([reply]))
        .assert_prints(&["True 123456789012345678901 2.0 Mood::Bad None"]);
    let format = &program.model.get_requests()[0].body["response_format"];
    let fields = &format["json_schema"]["schema"]["properties"];
    assert_eq!(fields["ok"], json!({"type": "boolean"}));
    assert_eq!(fields["note"], json!({"type": "string"}));
}

#[test]
fn output_that_violates_its_schema_stops_the_flow() {
    let source = r#"agent J { retry: 1, output_schema: {"tags": ["string"]} }
                    flow main { print(J.run("x").tags); J.run("y"); print("unreached") }"#;
    let program = Program::with_replies(
        source,
        create_text_replies([r#"{"tags": ["a"]}"#, r#"{"tags": 1}"#]),
    );
    assert_eq!(
        program
            .run_main()
            .assert_exit_code(1)
            .assert_stderr_contains("main.nx:2:")
            .stdout,
        "['a']\n"
    );
}

#[test]
fn tool_parameter_with_a_default_is_optional() {
    let source = r#"@tool("Scales.") fn scale(n: int, by: float = 2.5): dict { return {"is": n * by}; }
                    @tool("Fails.") fn broken(): int { return 1 / 0; }
                    agent A { }
                    flow main { print(A.run("go"), scale(2, 2)) }"#;
    let calls =
        MockResponse::tool_call("scale", json!({"n": 2})).and_tool_call("broken", json!({}));
    let program = Program::with_replies(source, [calls, MockResponse::text("done")])
        .assert_prints(&["done {'is': 4}"]);
    let requests = program.model.get_requests();
    let parameters = &requests[0].body["tools"][0]["function"]["parameters"];
    assert_eq!(parameters["required"], json!(["n"]));
    assert_eq!(parameters["properties"]["by"], json!({"type": "number"}));
    let results = requests[1].get_prompt();
    assert!(
        results.contains(r#"{"is": 5.0}"#) && results.contains("division by zero"),
        "{results}"
    );
}

#[test]
fn tool_schema_runs_the_matching_builtin_or_fails_its_agent() {
    let source = r#"tool calculate_hash { description: "Hashes.", parameters: {"text": "string"} }
                    tool invented { description: "Nothing.", parameters: {} }
                    agent A uses calculate_hash { } agent B uses invented { }
                    flow main { if (A.run("go")) { B.run("go") } }"#;
    let replies = [
        MockResponse::tool_call("calculate_hash", json!({"text": "abc"})),
        MockResponse::text("done"),
    ];
    let program = Program::with_replies(source, replies).assert_fails_with("invented");
    assert!(
        program.model.get_requests()[1]
            .get_last_message()
            .starts_with("ba7816bf8f01cfea")
    );
    assert_eq!(program.model.get_requests().len(), 2);
}

#[test]
fn properties_decorators_and_clones_set_request_fields() {
    let source = r#"@limit(max_tokens=7) @temperature(value=0.1)
        agent A { role: "Poet", prompt: "Rhyme.", max_tokens: "99", model: [fallback: "no", "first", "second"], mood: "x" }
        agent Plain { }
        flow main { A.run("a", 1, [true]); B = A.clone(new_name="B", model="other"); B.run("b"); Plain.run("c") }"#;
    let program = Program::with_replies(source, create_text_replies(["1", "2", "3"]));
    program
        .project
        .write_file("secrets.nxs", "MODEL_NAME = {\"strong\": \"chosen\"}\n");
    let requests = program.assert_prints(&[]).model.get_requests();
    let models: Vec<_> = requests
        .iter()
        .map(|request| request.body["model"].clone())
        .collect();
    assert_eq!(models, ["first", "other", "chosen"]);
    assert_eq!(requests[0].body["max_tokens"], 7);
    assert_eq!(requests[0].get_prompt(), "Role: Poet. Rhyme.\na 1 [true]");
    assert_eq!(requests[1].get_prompt(), "Role: Poet. Rhyme.\nb");
}

#[test]
fn image_argument_is_sent_as_an_image_part() {
    let program = Program::with_echo_model(
        r#"A.run("What is it?", img("dot.png")); print(img("gone.png") fallback "unreadable")"#,
        "",
    );
    program.project.write_file("dot.png", b"\x89PNG\r\n\x1a\n");
    let request = program
        .assert_prints(&["unreadable"])
        .model
        .get_requests()
        .remove(0);
    let parts = request.body["messages"][1]["content"].as_array().unwrap();
    let url = parts
        .iter()
        .find_map(|part| part["image_url"]["url"].as_str());
    assert_eq!(url, Some("data:image/png;base64,iVBORw0KGgo="));
}

#[test]
fn tool_that_runs_its_calling_agent_fails_immediately() {
    let source = r#"@tool("Asks again.") fn again(): str { return A.run("inner"); }
                    agent A { } flow main { print(A.run("outer")) }"#;
    let replies = [
        MockResponse::tool_call("again", json!({})),
        MockResponse::text("done"),
    ];
    let program = Program::with_replies(source, replies).assert_prints(&["done"]);
    assert!(
        program.model.get_requests()[1]
            .get_last_message()
            .contains("one of its own tools")
    );
}

#[test]
fn tool_body_waits_for_approval_before_a_side_effect() {
    let bodies = [
        ("std.fs.append(path, \"x\")", "out.txt", "changes a file"),
        (
            "files = std.fs; return files.read(path)",
            "secrets.nxs",
            "reads a secrets file",
        ),
        (
            "python! \"\"\"open(path, 'a').write('x')\"\"\"",
            "out.txt",
            "changes a file",
        ),
        (
            "python! \"\"\"return open(path).read()\"\"\"",
            "../outside",
            "reads outside",
        ),
        (
            "python! \"\"\"import os; os.system('echo >' + path)\"\"\"",
            "out.txt",
            "runs a command",
        ),
    ];
    for (body, path, reason) in bodies {
        let source = format!(
            "@tool(\"Acts.\") fn act(path: str): str {{ {body} }} agent A {{ }}
             flow main {{
                 waiting = A.execute(\"go\")
                 print(waiting.status, waiting.tool_calls, waiting.events[-1].reason)
                 print(std.fs.exists(\"out.txt\").contains(\"true\"))
                 done = A.execute(state: A.decide(waiting, waiting.pending_calls[0].id, true))
                 print(done.status, done.tool_calls)
             }}"
        );
        let replies = [
            MockResponse::tool_call("act", json!({"path": path})),
            MockResponse::text("done"),
        ];
        let mut program = Program::with_replies(&source, replies);
        program
            .project
            .set_variable("NEXA_ENABLE_DANGEROUS_TOOLS", "1");
        let output = program
            .run_main()
            .assert_success()
            .assert_stdout_contains(&format!("waiting_approval 0 {reason}"));
        assert!(
            output.stdout.ends_with("\nFalse\ncompleted 1\n"),
            "{output}"
        );
        assert_eq!(
            program.project.path("out.txt").exists(),
            path == "out.txt",
            "{body}"
        );
    }
}

#[test]
fn run_suspended_in_a_tool_body_resumes_in_another_process() {
    let source =
        r#"@tool("Notes.") fn note(): str { return std.fs.append("out.txt", "x"); } agent A { }"#;
    let mut program = Program::with_replies(
        source,
        [
            MockResponse::tool_call("note", json!({})),
            MockResponse::text("done"),
        ],
    );
    let project = program
        .project
        .set_variable("NEXA_ENABLE_DANGEROUS_TOOLS", "1");
    let waiting = project
        .run_nexa(&["agent", "main.nx", "A", "go"])
        .assert_exit_code(2)
        .parse_json();
    let (run, call) = (
        waiting["run_id"].as_str().unwrap(),
        waiting["pending_calls"][0]["id"].as_str().unwrap(),
    );
    let done = project
        .run_nexa(&["agent", "main.nx", "A", "--resume", run, "--approve", call])
        .assert_success();
    assert_eq!(done.parse_json()["tool_calls"], 1);
    assert_eq!(project.read_file("out.txt"), "x");
}

#[test]
fn tool_arguments_are_converted_to_declared_variants_and_records() {
    let source = r#"enum Size { Small, Large } struct Order { size: Size }
    @tool("Prices.") fn price(size: Size, orders: dict[str, Order]): int {
        verify orders.first satisfies Order
        return match [size, orders.first.size] { [Size::Large, Size::Small] => 9, _ => 0 }
    }
    agent A { } flow main { A.run("go") }"#;
    let arguments = json!({"size": "Large", "orders": {"first": {"size": "Small"}}});
    let replies = [
        MockResponse::tool_call("price", arguments),
        MockResponse::text("done"),
    ];
    let program = Program::with_replies(source, replies).assert_prints(&[]);
    assert_eq!(program.model.get_requests()[1].get_last_message(), "9");
}

#[test]
fn list_argument_is_type_checked_again_after_mutation() {
    let body = r#"xs = [[1]]; take(xs); take(xs); print("fits"); xs[0].append("two"); take(xs)"#;
    let mut program = Program::with_echo_model(body, "flow take(xs: list[list[int]]) { }");
    program.project.set_variable("NEXA_TYPE_MODE", "strict");
    assert_eq!(
        program
            .run_main()
            .assert_exit_code(1)
            .assert_stderr_contains("TypeViolation")
            .stdout,
        "fits\n"
    );
}
