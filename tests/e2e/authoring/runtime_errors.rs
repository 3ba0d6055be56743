//! Agent programs that can only fail at run time.

use nexa_core::agent::signatures::{
    BUILTIN_FUNCTIONS, GLOBAL_TOOLS, STANDARD_LIBRARY, Signature, VALUE_METHODS,
};
use nexa_tests::Project;
use nexa_tests::model::{API_KEY, MockResponse, ScriptedModel};
use serde_json::json;

const DECLARATIONS: &str = r#"
tool lookup { description: "Finds a customer" }
agent Writer { prompt: "Write." }
agent Support uses lookup { prompt: "Help." }
"#;

fn create_project(source: &str) -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_responder(|_| MockResponse::text("draft"));
    let mut project = Project::new();
    project.write_file("main.nx", source);
    project
        .set_variable("BASE_URL", model.url())
        .set_variable("API_KEY", API_KEY);
    (project, model)
}

#[test]
fn unimplemented_tool_is_a_warning_and_fails_before_any_request() {
    let (project, model) = create_project(&format!(
        "flow main {{ Support.run(Writer.run(1)) }} test \"main\" {{ main() }}{DECLARATIONS}"
    ));
    let stderr = project.run_nexa(&["check"]).assert_success().stderr;
    assert!(
        stderr.contains("warning[missing_implementation]") && stderr.contains("main.nx:4:20"),
        "{stderr}"
    );
    project
        .run_nexa(&["check", "--deny-warnings"])
        .assert_exit_code(1);
    project
        .run_nexa(&["run"])
        .assert_error_code("agent_invalid")
        .assert_stderr_contains("its tool `lookup` has no implementation");
    project
        .run_nexa(&["test"])
        .assert_exit_code(1)
        .assert_stdout_contains("ERROR test_main");
    assert_eq!(model.get_requests().len(), 0);
}

/// The interpreter raises the same error class when the statement is in a conditional block.
#[test]
fn unavoidable_error_fails_early_with_the_interpreters_error_class() {
    let sandboxed = r#"@tool("Reads", sandbox: true) fn read(): str { return std.fs.read("a") }"#;
    let duplicate =
        r#"@tool("Reads") fn file_read(): int {} agent Twice uses file_read, std.fs {}"#;
    for (statement, class) in [
        ("print(missing)", "NameError"),
        ("std.fs.raed(1)", "ToolError"),
        ("std.fs.write(1)", "ToolError"),
        ("lookup(1)", "ToolError"),
        ("len(1, 2)", "TypeError"),
        ("Option::Some", "TypeError"),
        ("Result::Fine(1)", "NameError"),
        ("1 >> main", "TypeError"),
        ("reply.trim()", "AttributeError"),
        ("Writer.ask(1)", "AttributeError"),
        ("Twice.run(1)", "RunStopped"),
        ("read()", "PermissionError"),
        ("verify \"is very polite\" against reply", "AssertionError"),
        ("context_policy { strategy: summary }", "ValueError"),
        ("x = fork [1, 2] merge last", "ValueError"),
    ] {
        for (code, request_count) in [
            (statement.to_owned(), 0),
            (format!("if (reply) {{ {statement} }}"), 1),
        ] {
            let (project, model) = create_project(&format!(
                "flow main {{ reply = Writer.run(1); {code} }}{DECLARATIONS}{sandboxed}{duplicate}"
            ));
            project
                .run_nexa(&["run"])
                .assert_exit_code(1)
                .assert_stderr_contains(&format!(": {class}: "));
            assert_eq!(model.get_requests().len(), request_count, "{code}");
        }
    }
}

#[test]
fn agent_with_unconfigured_provider_fails_before_any_request() {
    let (mut project, model) = create_project(
        r#"agent Writer {} agent Reviewer { model: "anthropic/large" } flow main { 1 >> Writer >> Reviewer }"#,
    );
    project.set_variable("ANTHROPIC_BASE_URL", "not a URL");
    project.run_nexa(&["run"]).assert_exit_code(1);
    assert_eq!(model.get_requests().len(), 0);
}

#[test]
fn caught_or_unreached_error_does_not_stop_the_run() {
    let (project, _model) = create_project(&format!(
        "flow main {{
            reply = Support.run(1) otherwise Writer;
            if (reply == \"\") {{ lookup() }}
            print(reply, std.fs.raed(1) fallback \"caught\");
        }}{DECLARATIONS}"
    ));
    assert_eq!(
        project.run_nexa(&["run"]).assert_success().stdout,
        "draft caught\n"
    );
}

#[test]
fn checker_signatures_equal_the_tool_schemas_sent_to_a_model() {
    let global_tools: Vec<_> = GLOBAL_TOOLS.iter().map(|tool| (tool.name, tool)).collect();
    let global_names: Vec<_> = GLOBAL_TOOLS.iter().map(|tool| tool.name).collect();
    let namespaces = STANDARD_LIBRARY.iter().map(|(namespace, functions)| {
        let tools = functions
            .iter()
            .map(|function| (function.tool_name, &function.signature));
        (format!("std.{namespace}"), tools.collect())
    });
    for (uses, tools) in namespaces.chain([(global_names.join(", "), global_tools)]) {
        let (project, model) = create_project(&format!(
            "agent A uses {uses} {{}} flow main {{ A.run(1) }}"
        ));
        project
            .run_nexa(&["check", "--deny-warnings"])
            .assert_success();
        project.run_nexa(&["run"]).assert_success();
        let request = model.get_requests().remove(0);
        let schemas = request.body["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| &tool["function"]);
        let actual: Vec<_> = schemas
            .filter(|function| function["name"] != "__nexa_read_artifact")
            .map(|function| {
                let names: Vec<_> = function["parameters"]["properties"]
                    .as_object()
                    .unwrap()
                    .keys()
                    .collect();
                json!([function["name"], names, function["parameters"]["required"]])
            })
            .collect();
        let expected: Vec<_> = tools
            .iter()
            .map(|(name, signature): &(&str, &Signature)| {
                json!([
                    name,
                    signature.parameters,
                    signature.parameters[..signature.required_count]
                ])
            })
            .collect();
        assert_eq!(actual, expected);
    }
}

/// A call with an unknown keyword makes the interpreter find the function without running it.
#[test]
fn checker_signatures_name_functions_that_the_interpreter_has() {
    let standard = STANDARD_LIBRARY.iter().flat_map(|(namespace, functions)| {
        functions
            .iter()
            .map(move |function| (format!("std.{namespace}."), &function.signature))
    });
    let builtins = BUILTIN_FUNCTIONS
        .iter()
        .map(|signature| (String::new(), signature));
    let methods = VALUE_METHODS.iter().map(|signature| {
        let receiver = match signature.name {
            "append" | "get" | "keys" | "values" | "items" => "table.",
            _ => "\"text\".",
        };
        (receiver.to_owned(), signature)
    });
    let calls: Vec<_> = standard
        .chain(builtins)
        .chain(methods)
        .map(|(prefix, Signature { name, parameters, .. })| {
            let arguments: String = parameters.iter().map(|name| format!("{name}: 1, ")).collect();
            format!("try {{ {prefix}{name}({arguments}unknown: 1) }} catch (error) {{ print(error) }}")
        })
        .collect();
    let (project, _model) = create_project(&format!(
        "flow main {{ table = {{}}; {} }}",
        calls.join("\n")
    ));
    let stdout = project.run_nexa(&["run"]).assert_success().stdout;
    let rejection_count = stdout.matches("has no parameter `unknown`").count();
    assert_eq!(rejection_count, calls.len(), "{stdout}");
}
