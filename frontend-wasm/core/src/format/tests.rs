use crate::error::ErrorCode;
use proptest::prelude::*;
use proptest::sample::select;

use super::format_source;
use crate::agent::lexer::lex_source;
use crate::agent::parser::parse_module;
use crate::json::tests::any_json;
use crate::open::syntax::{Kind, tokenize_source};
use crate::open::tests::properties::corrupt_source;
use crate::open::tests::{EVERY_FORM, assert_valid, check_text, create_program};

const EVERY_AGENT_FORM: &str = include_str!("../agent/every_form.nx");

#[track_caller]
fn assert_formats(source: &str, expected: &str) {
    let formatted = format_source(source).unwrap();
    assert!(formatted == expected, "it became:\n{formatted}");
    assert_eq!(format_source(expected).unwrap(), expected);
}

#[test]
fn formatted_source_is_unchanged() {
    assert_formats(EVERY_FORM, EVERY_FORM);
    let windows = format!("\u{feff}{}", EVERY_FORM.replace('\n', "\r\n"));
    assert_formats(&windows, &windows);
    assert_formats(
        EVERY_AGENT_FORM,
        &EVERY_AGENT_FORM
            .replace("{ }", "{}")
            .replace("y = 2)", "y=2)"),
    );
}

#[test]
fn output_over_the_size_limit_is_rejected() {
    let inside = [
        "\"item\",".repeat(50_000),
        "// note\n".repeat(50_000),
        format!("\"\"\"\n{}\"\"\"", "line\n".repeat(50_000)),
    ];
    for inside in inside {
        let value = "[".repeat(400) + &inside + &"]".repeat(400);
        let goal = format!("goal g() -> Json {{ implementation value {value} }}");
        let faults = format_source(&create_program(&goal)).map(drop).unwrap_err();
        assert_eq!(faults[0].code, ErrorCode::SourceTooLarge);
    }
}

#[test]
fn goals_get_a_line_for_each_clause() {
    assert_formats(
        "language   \"3.0\" program P{goal a ( n:[ Int ] ? , )->Json{ // why\n\n\n intent \"\"\"  \n x\n  y\"\"\" \n\n\n\
         depends[ b, ]\n// last\n}goal b()->Int{}}  // end",
        r#"language "3.0"
program P {
    goal a(n: [Int]?) -> Json { // why
        intent """
            x
             y
        """

        depends [b]
        // last
    }

    goal b() -> Int {}
} // end
"#,
    );
}

#[test]
fn list_over_the_line_width_is_wrapped() {
    let numbers = ["1000000"; 14].join(",");
    let text = "x".repeat(60);
    assert_formats(
        &create_program(&format!(
            r#"goal a() -> Json {{ example {{"n": 1}} -> {{"a": [{numbers}], "b": ["{text}"], "c": {{}}}} }}"#
        )),
        &create_program(&format!(
            r#"    goal a() -> Json {{
        example {{"n": 1}} -> {{
            "a": [
                1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000, 1000000,
                1000000, 1000000, 1000000, 1000000, 1000000
            ],
            "b": ["{text}"],
            "c": {{}}
        }}
    }}"#
        )),
    );
}

#[test]
fn agent_program_keeps_its_line_breaks() {
    assert_formats(
        "agent A->List < B >\nuses x,\ny{prompt:\"p\"}\n\n\n\nflow main{\nx=1- -2\n>>A\nif(x>1 and\nx<3){\nprint (f( x ) [ 0 ] ,{ \"a\" :1 })\n  // why\n   }\n}",
        r#"agent A -> List<B>
    uses x,
    y { prompt: "p" }

flow main {
    x = 1 - -2
        >> A
    if (x > 1 and
        x < 3) {
        print(f(x)[0], {"a": 1})
        // why
    }
}
"#,
    );
}

#[test]
fn source_with_syntax_errors_is_rejected() {
    for source in [
        &create_program("goal a( -> Int {}"),
        "flow main { x = }",
        "language \"4.0\"",
    ] {
        assert!(format_source(source).is_err(), "{source}");
    }
}

/// The tokens with arbitrary white space, and numbered comments, between them.
fn insert_random_gaps(
    tokens: Vec<String>,
    gaps: &'static [&'static str],
) -> impl Strategy<Value = String> {
    prop::collection::vec(prop_oneof![6 => Just(" "), 1 => select(gaps)], tokens.len()).prop_map(
        move |gaps| {
            let pairs = tokens.iter().zip(gaps).enumerate();
            pairs
                .map(|(number, (token, gap))| {
                    format!("{token}{}", gap.replace('N', &number.to_string()))
                })
                .collect()
        },
    )
}

fn generate_spaced_program() -> impl Strategy<Value = String> {
    any_json().prop_flat_map(|value| {
        let goal = format!("goal data() -> Json {{ intent \"x\" depends [rate,] implementation value {value} }} goal rate");
        let source = EVERY_FORM.replace("goal rate", &goal);
        let tokens = tokenize_source(&source).filter(|token| token.kind != Kind::Comment).map(|token| token.span.get_text(&source).to_owned());
        insert_random_gaps(tokens.collect(), &["\n", "\n\n\n", "\t ", " // N\n", "\n// N  \n", "\n\n// N\n\n// N.\n"])
    })
}

fn generate_spaced_agent_program() -> impl Strategy<Value = String> {
    let parsed = parse_module(EVERY_AGENT_FORM);
    let tokens = parsed.tokens.iter().map(|token| {
        format!(
            "{}{}",
            if token.starts_line { "\n" } else { "" },
            token.span.get_text(EVERY_AGENT_FORM)
        )
    });
    insert_random_gaps(tokens.collect(), &["   ", "\t", " /* N */ ", " /* N\n */ "])
}

/// Formats `source` if it parses, and tests all that the formatter promises.
fn check_format_invariants(source: &str) -> bool {
    let Ok(formatted) = format_source(source) else {
        return false;
    };
    let again = format_source(&formatted).unwrap();
    assert!(again == formatted, "first:\n{formatted}\nthen:\n{again}");
    let comments = |text: &str| -> Vec<String> {
        let comments = lex_source(text).filter(|token| token.kind.is_comment());
        comments
            .map(|token| token.span.get_text(text).split_whitespace().collect())
            .collect()
    };
    assert_eq!(comments(&formatted), comments(source));
    let digest = |text: &str| {
        let agent = crate::compile::Options::default()
            .check_agent(text)
            .into_valid();
        check_text(text)
            .program
            .map(|program| program.get_digest())
            .or(agent.ok().map(|program| program.compute_digest()))
    };
    assert_eq!(digest(&formatted), digest(source));
    true
}

proptest! {
    #![proptest_config(crate::create_seeded_config(96))]

    #[test]
    fn any_layout_of_a_program_formats_correctly(source in generate_spaced_program()) {
        assert_valid(&source);
        prop_assert!(check_format_invariants(&source));
    }

    #[test]
    fn any_spacing_of_an_agent_program_formats_correctly(source in generate_spaced_agent_program()) {
        prop_assert!(check_format_invariants(&source));
    }

    #[test]
    fn edited_programs_format_correctly_or_are_rejected(open in corrupt_source(EVERY_FORM), agent in corrupt_source(EVERY_AGENT_FORM)) {
        check_format_invariants(&open);
        check_format_invariants(&agent);
    }
}
