//! Native types, the consistency requirement, and the export as an application uses it.

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::json;

use super::{call_goal, run_python};
use crate::build::{create_code_reply, create_program, create_project_with_model};

const EXPORT: [&str; 3] = ["export", "--out", "lib"];

pub(super) fn format_goal(signature: &str, clauses: &str, code: &str) -> String {
    format!(
        "goal {signature} {{ intent \"Run.\" capabilities [sandbox.exec] {clauses} implementation python {} }}\n",
        json!(code)
    )
}

fn build_project(goals: &[String]) -> Project {
    let project = Project::new();
    project.write_file("p.nx", create_program(&goals.concat()));
    project.run_nexa(&["build"]).assert_success();
    project
}

fn export_service() -> Project {
    let project = build_project(&[
        r#"type Basis = "net" | "gross" type Line = {price: Decimal, unit: Basis}"#.to_owned(),
        format_goal(
            "total(lines: [Line], rate: Decimal = 0.19) -> Decimal",
            r#"example {"lines": [{"price": 0.10, "unit": "net"}]} -> "0.1190" example {"lines": []} raises EmptyError"#,
            "from decimal import Decimal\n\n\nONE = Decimal(1)\nclass EmptyError(ValueError): pass\n\
             def total(lines, rate):\n  if not lines: raise EmptyError\n  \
             return sum((line['price'] for line in lines), Decimal(0)) * (ONE + rate)",
        ),
        format_goal(
            "by_year(days: [Date]) -> {Int: (Date, Bytes)}",
            r#"example {"days": ["2028-02-29"]} -> {"2028": ["2028-02-29", "YQ=="]}"#,
            "def by_year(days): return {day.year: (day, b'a') for day in days}",
        ),
        format_goal(
            "earliest(times: [DateTime]) -> DateTime",
            r#"example {"times": ["2027-01-01T01:00:00+01:00"]} -> "2027-01-01T00:00:00Z""#,
            "def earliest(times): return min(times)",
        ),
        format_goal(
            r#"tags(names: [String]? = ["new"], at: DateTime = "2027-01-01T00:00:00Z") -> [String]?"#,
            r#"example {} -> ["new"]"#,
            "def tags(names, at): return names",
        ),
        format_goal(
            "scale(prices: {String: Decimal} = {}) -> {String: Decimal}",
            r#"example {"prices": {"a": 1}} -> {"a": 1}"#,
            "def solve(inputs): return inputs['prices']",
        ),
    ]);
    project.run_nexa(&EXPORT).assert_success();
    project
}

#[test]
fn exported_functions_use_native_values_and_are_thread_safe() {
    let project = export_service();
    let script = r#"
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
import lib

assert lib.total.__code__.co_filename.endswith("_goal_total.py")
assert "verified on Python 3." in lib.__doc__
assert lib.by_year([date(2028, 2, 29)]) == {2028: (date(2028, 2, 29), b"a")}
assert lib.scale({"a": Decimal("1.10")}) == {"a": Decimal("1.10")} and lib.scale() == {}
lib.tags().append("old")
assert lib.tags() == ["new"] and lib.tags(None) is None
try:
    lib.total([])
except lib.EmptyError:
    print("caught")
sys.setswitchinterval(1e-6)
call = lambda n: [lib.total([{"price": Decimal(n), "unit": "net"}], Decimal(1)), lib.scale({"a": Decimal(n)})]
assert list(ThreadPoolExecutor(8).map(call, range(3000))) == [[2 * n, {"a": n}] for n in range(3000)]
"#;
    assert_eq!(
        run_python(&project, &["-c", script])
            .assert_success()
            .stdout,
        "caught\n"
    );
    let lines = r#"{"lines": [{"price": 0.1000000000000000000001, "unit": "net"}], "rate": 0}"#;
    assert_eq!(
        call_goal(&project, "total", lines),
        r#""0.1000000000000000000001""#
    );
}

#[test]
fn exported_tests_reject_a_result_of_another_type() {
    let project = export_service();
    run_python(&project, &["-m", "unittest"]).assert_success();
    project.replace_text("lib/_goal_by_year.py", "day.year:", "str(day.year):");
    run_python(&project, &["-m", "unittest"])
        .assert_exit_code(1)
        .assert_stderr_contains("a key of type int");
}

#[cfg(feature = "registries")]
#[test]
fn export_passes_mypy_and_ruff_without_suppressions() {
    let project = export_service();
    for (program, arguments) in [("mypy", ["--strict", "lib"]), ("ruff", ["check", "lib"])] {
        let output = project.create_command(program).args(arguments).output();
        nexa_tests::Output::from(output.unwrap()).assert_success();
    }
    for entry in project.path("lib").read_dir().unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        assert!(
            !text.contains("noqa") && !text.contains("type: ignore"),
            "{text}"
        );
    }
}

#[test]
fn export_of_a_second_program_leaves_the_first_unchanged() {
    let project = export_service();
    let interface = project.read_file("lib/__init__.py");
    let goal = r#"goal one() -> Int { intent "One." implementation value 1 }"#;
    project.write_file("other.nx", create_program(goal));
    project.run_nexa(&["build", "other.nx"]).assert_success();
    project
        .run_nexa(&["export", "other.nx", "--out", "lib"])
        .assert_error_code("export_conflict")
        .assert_stderr_contains("P, from p.nx");
    assert_eq!(project.read_file("lib/__init__.py"), interface);
}

#[test]
fn export_of_a_long_call_chain_is_importable() {
    // The last caller has the first name, so alphabetical imports would recurse through the chain.
    let format_link = |n: usize| {
        let (depends, result) = match n {
            199 => (String::new(), "x".to_owned()),
            _ => (
                format!("depends [f{}]", n + 1),
                format!("x and f{}(x)", n + 1),
            ),
        };
        format_goal(
            &format!("f{n}(x: Int) -> Int"),
            &format!(r#"{depends} example {{"x": 0}} -> 0"#),
            &format!("def f{n}(x): return {result}"),
        )
    };
    let project = build_project(&(0..200).map(format_link).collect::<Vec<_>>());
    project.run_nexa(&EXPORT).assert_success();
    run_python(&project, &["-c", "import lib; assert lib.f0(7) == 7"]).assert_success();
}

const SORT_SIGNATURE: &str = "sort(words: [String]) -> [String]";
const SORT_EXAMPLE: &str = r#"example {"words": ["b", "a"]} -> ["a", "b"]"#;
/// Each passes the example in a fresh process.
const INCONSISTENT_CODE: [(&str, &str); 3] = [
    (
        "def sort(words):\n    words.sort()\n    return words",
        "modifies its argument `words`",
    ),
    (
        "seen = []\ndef sort(words):\n    seen.extend(words)\n    return sorted(seen)",
        "keeps state between calls",
    ),
    (
        "import sys\nsys.stdout.write('!')\ndef sort(words): return sorted(words)",
        "prints output",
    ),
];

#[test]
fn inconsistent_model_code_is_rejected_with_feedback() {
    for (code, reason) in INCONSISTENT_CODE {
        let replies = [code, "def sort(words): return sorted(words)"].map(create_code_reply);
        let model = ScriptedModel::with_replies(replies);
        let project = create_project_with_model(&model, json!({}));
        let goal = format!(
            r#"goal {SORT_SIGNATURE} {{ intent "Sort." capabilities [sandbox.exec] {SORT_EXAMPLE} }}"#
        );
        project.write_file("p.nx", create_program(&goal));
        project.run_nexa(&["build"]).assert_success();
        let prompt = model.get_requests()[1].get_prompt();
        assert!(prompt.contains(reason), "{prompt}");
    }
}

#[test]
fn inconsistent_explicit_code_builds_but_is_not_exported() {
    for (code, reason) in INCONSISTENT_CODE {
        let project = build_project(&[format_goal(SORT_SIGNATURE, SORT_EXAMPLE, code)]);
        project
            .run_nexa(&EXPORT)
            .assert_error_code("inconsistent_code")
            .assert_stderr_contains(reason);
        assert!(!project.path("lib").exists());
    }
}
