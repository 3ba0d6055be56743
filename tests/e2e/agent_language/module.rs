//! The Python module that `nexa build` writes.

use nexa_tests::model::MockResponse;
use nexa_tests::{Output, get_nexa_binary};
use serde_json::json;

use super::{Program, create_text_replies};

const SOURCE: &str = r#"
protocol Grade { score: float }
@tool("Pays.", requires_approval: true) fn pay(amount: int): str { print("paying"); return "paid"; }
agent Chat uses pay { prompt: "Quotes \" and \\ and ''' stay text." }
agent Judge implements Grade { }
flow double(n: int) { print("doubling"); return {"twice": n * 2}; }
flow print_name { assert input("name? ") == "Ada"; }
flow main { print("main"); exit(5) }
"#;

fn build_and_run_python(program: &Program, arguments: &[&str]) -> Output {
    program
        .project
        .run_nexa(&["build", "main.nx"])
        .assert_success();
    let mut python = program.project.create_command("python3");
    python
        .env("NEXA_BIN", get_nexa_binary())
        .args(arguments)
        .output()
        .unwrap()
        .into()
}

#[test]
fn generated_module_calls_flows_and_runs_agents() {
    let [one, two, three, four, five] =
        create_text_replies(["one", "two", r#"{"score": 1}"#, "settled", "next"]);
    let pay = MockResponse::tool_call("pay", json!({"amount": 3}));
    let program = Program::with_replies(
        SOURCE,
        [
            one,
            two,
            three,
            pay,
            four,
            five,
            MockResponse::no_response(),
        ],
    );
    program
        .project
        .write_file("uses_module.py", include_str!("uses_module.py"));
    assert_eq!(
        build_and_run_python(&program, &["uses_module.py"])
            .assert_success()
            .stdout,
        "paying\n"
    );

    let prompts: Vec<_> = program
        .model
        .get_requests()
        .iter()
        .map(|request| request.get_prompt())
        .collect();
    assert!(prompts[1].ends_with("\nfirst\none\nsecond"), "{prompts:?}");
    assert!(prompts[3].ends_with("text.\npay it"), "{prompts:?}");
    assert!(
        prompts[5].ends_with("\npaid\nsettled\nand then?"),
        "{prompts:?}"
    );
}

#[test]
fn flow_result_is_falsy_in_python_when_it_is_a_negative_std_result() {
    let program = Program::with_replies(
        "flow has_file(path: str) { return std.fs.exists(path); }",
        [],
    );
    let script = "from main import has_file; print(bool(has_file('main.nx')), bool(has_file('x')))";
    assert_eq!(
        build_and_run_python(&program, &["-c", script])
            .assert_success()
            .stdout,
        "True False\n"
    );
}

#[test]
fn generated_module_runs_as_a_script_and_reports_a_missing_binary() {
    let program = Program::with_replies(SOURCE, []);
    assert_eq!(
        build_and_run_python(&program, &["main.py"])
            .assert_exit_code(5)
            .stdout,
        "main\n"
    );
    let mut python = program.project.create_command("python3");
    let output = python
        .env("NEXA_BIN", "no-such-nexa")
        .arg("main.py")
        .output()
        .unwrap();
    Output::from(output)
        .assert_exit_code(1)
        .assert_stderr_contains("needs `nexa` on the PATH");
}
