use super::*;
use crate::error::ErrorCode;
use crate::language::Language;

fn parse_intent(string: &str) -> String {
    assert_valid(&create_program(&format!(
        "goal g() -> Int {{ intent {string} }}"
    )))
    .goals[0]
        .intent
        .clone()
}

#[test]
fn every_form_checks_cleanly() {
    assert_eq!(check_text(EVERY_FORM).diagnostics, []);
}

#[test]
fn no_word_is_reserved() {
    check_members(
        r#"
goal goal(
    intent: Int,
    context: Int,
) -> Int { intent "x" ensure ensure.review implementation value 1 }
goal type() -> Int { depends [
    goal,
] intent "x" implementation value 1 }"#,
    );
}

#[test]
fn triple_quoted_strings_are_raw_and_lose_their_common_indent() {
    assert_eq!(
        parse_intent("\"\"\"\n    a \\n\n\n      \"b\"\n  \"\"\""),
        "a \\n\n\n  \"b\""
    );
    assert_eq!(parse_intent("\"\"\"\r\n\ta\r\n\t\tb\r\n\"\"\""), "a\n\tb");
    assert_eq!(
        parse_intent("\"\"\"first\n  second\"\"\""),
        "first\n  second"
    );
    assert_eq!(parse_intent(r#""""say "hi"""""#), "say \"hi\"");
}

#[test]
fn each_error_is_reported_exactly_once() {
    check_members(
        r#"
goal a() -> Int {
    intnet "x"
//  ^^^^^^ syntax_error: `intnet` is not a keyword
    ensure
//  ^^^^^^ syntax_error: expected a check's name, found `depends`
    depends [b c]
//             ^ syntax_error: expected `,`, found `c`
    example {"n": [1, 2} -> 3
//                     ^ syntax_error: expected `]`, found `}`
    capabilities [sandbox.exec
//                        ^^^^ syntax_error: expected `]`, found `}`
}
goal b(n Int) -> Int {
//       ^^^ syntax_error: expected `:`, found `Int`
    intent "no end
//         ^^^^^^^ syntax_error: the string has no closing quote
    implementation value 01
//                       ^^ invalid_literal: the number is not written as JSON requires
}
goal c() -> Itn {
//          ^^^ unknown_type: there is no type `Itn`
    intent "x"
    implementation value 1
//                       ^ syntax_error: expected `}`, found `goal`
goal d() {
//       ^ syntax_error: expected `->` and the result's type, found `{`
    intent "\d"
//         ^^^^ invalid_literal: the string holds a control character, an unknown escape or half a surrogate pair
}"#,
    );
}

#[test]
fn adjacent_errors_are_all_reported() {
    check_members(
        r#"
type Row = {tags: list[str]}
//                ^^^^ syntax_error: a type takes no arguments
goal größe() -> Int {}
//     ^ syntax_error: expected `(`, found `ö`
goal a() -> Int {
    intent: "x"
//        ^ syntax_error: expected the intent, in double quotes, found `:`
    capabilities sandbox.exec
//               ^^^^^^^ syntax_error: expected `[`, found `sandbox`
    ensure "checks.a"
//         ^^^^^^^^^^ syntax_error: expected a check's name, found `"checks.a"`
}"#,
    );
    assert_eq!(
        crate::compile::check_source(" \n", &Default::default()).diagnostics[0].code,
        ErrorCode::SyntaxError
    );
}

#[test]
fn docstring_that_ends_the_code_is_one_error() {
    check_members(
        r#"
goal a() -> Int {
    intent "x"
    implementation python """
        def solve(inputs):
            """Gives one."""
//          ^^^ syntax_error: these quotes end the Python code
            return {"a": 1}["a"]
    """
}"#,
    );
}

#[test]
fn version_is_checked_before_anything_else() {
    check_file(
        "language \"4.0\"\n//       ^^^^^ unsupported_language: language \"4.0\" is not supported\nwhatever",
        None,
    );
    for (source, language) in [
        ("\u{feff}// note\nlanguage \"3.0\"", Language::Open),
        ("language \"9\"", Language::Open),
        ("program P {}", Language::Open),
        ("/* note */ language \"2.4\"", Language::Agent),
        ("flow main {}", Language::Agent),
    ] {
        assert_eq!(Language::detect_from_source(source), language, "{source}");
    }
}

#[test]
fn syntax_from_other_languages_has_fixes() {
    assert_fixes(
        "// note\r\nprogram P {}",
        "// note\r\nlanguage \"3.0\"\r\nprogram P {}",
    );
    assert_fixes(
        &create_program(
            r#"goal g() -> dict { intent "x"; implementation value {a: [True None]} }"#,
        ),
        &create_program(
            r#"goal g() -> Json { intent "x" implementation value {"a": [true, null]} }"#,
        ),
    );
}

#[test]
fn garbage_gets_a_bounded_number_of_diagnostics() {
    let numbers = format!(
        "goal g() -> Json {{ intent \"x\" implementation value [{}] }}",
        "1 ".repeat(30_000)
    );
    assert_eq!(
        check_text(&create_program(&numbers)).diagnostics.len(),
        20_000
    );
    let long_name = create_program(&format!("goal {}() -> Int {{}}", "g".repeat(1001)));
    assert_eq!(
        check_text(&long_name).diagnostics[0].message,
        "the name is longer than 1000 characters"
    );
}

#[test]
fn deep_input_is_rejected_without_recursion() {
    let deep = |open: &str, inner: &str, close: &str| {
        format!("{}{inner}{}", open.repeat(50_000), close.repeat(50_000))
    };
    let goal = |result: &str, value: &str| {
        create_program(&format!(
            "goal g() -> {result} {{ intent \"x\" implementation value {value} }}"
        ))
    };
    for (source, code) in [
        (goal("Json", &deep("[", "", "]")), "invalid_literal"),
        (goal("Json", &deep("{\"a\":", "1", "}")), "invalid_literal"),
        (goal(&deep("[", "Int", "]"), "[]"), "syntax_error"),
    ] {
        let codes: Vec<_> = check_text(&source)
            .diagnostics
            .iter()
            .map(|diagnostic| diagnostic.code.as_str())
            .collect();
        assert_eq!(codes, [code]);
    }
    assert_valid(&goal("Json", &("[".repeat(500) + &"]".repeat(500))));
}
