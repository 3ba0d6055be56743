//! What only the TypeScript target does.

use nexa_core::open::Target;
use serde_json::json;

use super::{Setup, build_and_get_failed_case, create_goal};

fn create_setup() -> Setup {
    Setup {
        target: Target::TypeScript,
        environment: json!({}),
    }
}

#[test]
fn implementation_file_may_use_all_erasable_syntax() {
    let clauses = r#"example {"count": 2} -> "2:4:6:shape" implementation file "syntax.ts""#;
    let (project, _) =
        create_setup().create_project(&create_goal("describe(count: Int) -> String", clauses), &[]);
    project.copy_from_repository("tests/e2e/targets/syntax.ts", "syntax.ts");
    project.run_nexa(&["build"]).assert_success();
}

#[test]
fn check_locates_errors_in_code_and_properties() {
    let setup = create_setup();
    let goal = setup.create_explicit_goal(
        "f(n: Int) -> Int",
        r#"property "reslt > 0""#,
        "export function f(n) { return n + ; }",
    );
    let (project, _) = setup.create_project(&goal, &[]);
    let report = project.run_nexa(&["check", "--json"]).parse_json();
    let source = project.read_file("p.nx");
    let get_marked_text = |diagnostic: &serde_json::Value| {
        let get_index = |key: &str| diagnostic["span"][key].as_u64().unwrap() as usize - 1;
        &source.lines().nth(get_index("line")).unwrap()
            [get_index("column")..get_index("end_column")]
    };
    let marked: Vec<_> = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(get_marked_text)
        .collect();
    assert_eq!(marked, ["reslt", ";"]);
}

#[test]
fn integer_outside_the_safe_range_is_an_error_and_is_never_rounded() {
    let setup = create_setup();
    let code = "export const square = (n: number) => n * n;";
    let goal =
        setup.create_explicit_goal("square(n: Int) -> Int", r#"example {"n": 3} -> 9"#, code);
    let (project, _) = setup.create_project(&goal, &[]);
    for (input, code, cause) in [
        ("9007199254740993", "input_type", "9007199254740993"),
        ("94906267", "type_mismatch", "safe"),
    ] {
        let input = format!(r#"{{"n": {input}}}"#);
        let output = project.run_nexa(&["run", "p.nx", "--goal", "square", "--input-json", &input]);
        output.assert_error_code(code).assert_output_contains(cause);
    }
}

#[test]
fn missing_result_is_named_as_undefined() {
    let setup = create_setup();
    let goal = setup.create_explicit_goal(
        "f(n: Int) -> Int?",
        r#"example {"n": 1} -> null"#,
        "export function f(n) {}",
    );
    let case = build_and_get_failed_case(&setup.create_project(&goal, &[]).0);
    assert!(
        case["detail"].as_str().unwrap().contains("undefined"),
        "{case}"
    );
}

#[test]
fn changed_target_makes_the_lockfile_stale_and_replaces_its_code() {
    let setup = create_setup();
    let goal = create_goal("twice(n: Int) -> Int", r#"example {"n": 2} -> 4"#);
    let (project, model) = setup.create_project(&goal, &["function twice(n) { return n * 2; }"]);
    project.run_nexa(&["build"]).assert_success();
    project.replace_text("p.nx", "target typescript", "target python");
    project
        .run_nexa(&["build", "--locked"])
        .assert_stderr_contains("contract changed");
    model.push_reply(crate::build::create_code_reply(
        "def twice(n):\n    return n * 2\n",
    ));
    project.run_nexa(&["build"]).assert_success();
    assert!(
        project
            .read_file("p.nx.lock")
            .contains(r#""kind": "python""#)
    );
}

#[test]
fn dependency_value_keeps_what_json_text_cannot_represent() {
    let setup = create_setup();
    let code = "export const f = (n: number) => `${days()[0].add({ days: n })} ${1 / zero()}`;";
    let clauses = r#"depends [days, zero] example {"n": 1} -> "2027-01-02 -Infinity""#;
    let goals = [
        create_goal("days() -> [Date]", r#"implementation value ["2027-01-01"]"#),
        create_goal("zero() -> Float", "implementation value -0.0"),
        setup.create_explicit_goal("f(n: Int) -> String", clauses, code),
    ];
    let (project, _) = setup.create_project(&goals.concat(), &[]);
    project.run_nexa(&["build"]).assert_success();
}
