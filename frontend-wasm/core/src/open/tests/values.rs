//! Values against types and against each other, and proposed Python.

use super::*;
use crate::json::Json;
use crate::open::{CodeError, Target};

fn parse_json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

#[test]
fn only_floats_compare_as_numbers() {
    let program = assert_valid(EVERY_FORM);
    for (ty, observed, expected, tolerance, same) in [
        ("Float", "3", "3.0", None, true),
        ("Float", "-0.0", "0", None, true),
        ("Float", "0.30000000000000004", "0.3", None, false),
        ("Float", "0.30000000000000004", "0.3", Some(1e-9), true),
        (
            "Float",
            "9007199254740993",
            "9007199254740992.0",
            None,
            false,
        ),
        ("Float", "true", "1", None, false),
        ("Int", "3", "4", Some(5.0), false),
        ("Json", "3", "3.0", None, false),
        (
            "Json",
            r#"{"a": [1.01, 1]}"#,
            r#"{"a": [1.0, 1]}"#,
            Some(0.1),
            true,
        ),
        (
            "[Point?]",
            r#"[null, {"x": 1, "y": 2.0}]"#,
            r#"[null, {"x": 1.0, "y": 2}]"#,
            None,
            true,
        ),
        ("[Float]", "[1]", "[1, 2]", None, false),
        (
            "Point",
            r#"{"x": 1, "y": 2, "z": 3}"#,
            r#"{"x": 1, "y": 2}"#,
            None,
            false,
        ),
    ] {
        let found = program.types().are_values_equal(
            &parse_json(observed),
            &parse_json(expected),
            &ty.parse().unwrap(),
            tolerance,
        );
        assert_eq!(found, same, "{observed} against {expected} as {ty}");
    }
}

#[test]
fn patch_has_exactly_its_shape() {
    let program = assert_valid(EVERY_FORM);
    let fault = |changes: &str| {
        let patch = parse_json(&format!(
            r#"{{"base_digest": "d", "changes": [{changes}]}}"#
        ));
        program
            .types()
            .validate_value("result", &patch, &"Patch".parse().unwrap())
            .err()
            .map(|mismatch| mismatch.path.to_string())
    };
    let change = r#"{"path": "a", "before_digest": null, "content": "x"}"#;
    assert_eq!(fault(change), None);
    assert_eq!(fault("").unwrap(), "result.changes");
    assert_eq!(
        fault(&[change; 2].join(",")).unwrap(),
        "result.changes[1].path"
    );
    assert_eq!(
        fault(r#"{"path": "a", "content": null}"#).unwrap(),
        "result.changes[0].before_digest"
    );
}

/// Checks `code` as the implementation of a goal that it does not name.
fn check_solve(code: &str) -> Result<(), CodeError> {
    let source = r#"language "3.0" program P { goal g() -> Int { intent "One." } }"#;
    let program = crate::open::check_source(source, &Default::default())
        .program
        .unwrap();
    crate::open::python::check_candidate(code, &program.goals[0]).map(drop)
}

#[test]
fn syntax_error_in_python_names_its_line() {
    let error = check_solve("def solve(inputs):\n    return (1 +\n\nx = = 2").unwrap_err();
    assert!(
        matches!(error, CodeError::Syntax { line: 4, .. }),
        "{error}"
    );
    for code in [
        "def solve(*inputs): pass",
        "def solve(a, b=1, *, c=2): pass",
        "@wrap\ndef solve(): pass",
    ] {
        assert_eq!(check_solve(code), Ok(()), "{code}");
    }
}

#[test]
fn deep_python_is_rejected_and_long_python_is_not() {
    let candidate = |open: &str, close: &str, times| {
        check_solve(&format!(
            "def solve(inputs):\n    return {}1{}",
            open.repeat(times),
            close.repeat(times)
        ))
    };
    for (open, close) in [
        ("(", ")"),
        ("-", ""),
        ("not ", ""),
        ("1+", ""),
        ("", ".a "),
        ("", "()"),
        ("lambda a, b: ", ""),
        ("1 if 1 else ", ""),
        ("f'{", "}'"),
        ("[1,", "]+1"),
    ] {
        assert_eq!(
            candidate(open, close, 100_000),
            Err(CodeError::TooDeep(Target::Python)),
            "{open}{close}"
        );
    }
    assert_eq!(candidate("(", ")", 150), Ok(()));
    let table = "{".to_owned() + &"'a': (-1, lambda x: x + 1),".repeat(5000) + "}";
    assert_eq!(
        check_solve(&format!(
            "T = {table}\n{}def solve(x): pass",
            "if x:\n  y = a.b + 1\n".repeat(5000)
        )),
        Ok(())
    );
}
