use proptest::prelude::*;

use super::*;
use crate::agent::MemorySources;
use crate::diagnostic::Edit;
use crate::open::environment::Environment;
use crate::open::tests::properties::corrupt_source;
use crate::open::tests::{EVERY_FORM, create_program};

const EVERY_AGENT_FORM: &str = include_str!("../agent/every_form.nx");
const ENVIRONMENT: &str = r#"{"checks": [{"name": "checks.price", "cases": [{"raises": "E"}]}]}"#;
const LIBRARY: &str = "// é\n@tool(\"Adds\")\nfn add(a: int, b: int): int { return a + b }";

fn create_document(text: &str) -> Document {
    let sources = MemorySources::from_iter([("lib.nx".to_owned(), LIBRARY.to_owned())]);
    let environment = Environment::parse(ENVIRONMENT).unwrap();
    Document::new(
        text,
        &Options {
            path: "main.nx",
            environment: Some(&environment),
            sources: &sources,
        },
    )
}

/// A document, and the offset at which `$` stood in it.
fn parse_cursor_marker(marked: &str) -> (Document, u32) {
    let (before, after) = marked.split_once('$').unwrap();
    (
        create_document(&format!("{before}{after}")),
        before.encode_utf16().count() as u32,
    )
}

/// Puts the cursor into the sample program, where the `$` of `excerpt` is.
fn place_cursor_in_sample(excerpt: &str) -> (Document, u32) {
    parse_cursor_marker(&EVERY_FORM.replacen(&excerpt.replace('$', ""), excerpt, 1))
}

fn get_range_text(file: File<'_>, range: Utf16Range) -> &str {
    &file.text[file.index.offset_of_utf16(range.start)..file.index.offset_of_utf16(range.end)]
}

fn list_completion_labels(marked: &str) -> String {
    let (document, offset) = parse_cursor_marker(marked);
    let labels: Vec<String> = document
        .get_completions(offset)
        .items
        .into_iter()
        .map(|item| item.label)
        .collect();
    labels.join(" ")
}

fn apply_rename((document, offset): (Document, u32), name: &str) -> String {
    let File { path, text, index } = document.root();
    let places = document
        .rename_symbol(offset, name)
        .unwrap()
        .into_iter()
        .filter(|place| place.path == *path);
    let span = |range: Utf16Range| {
        Span::new(
            index.offset_of_utf16(range.start),
            index.offset_of_utf16(range.end),
        )
    };
    Edit::apply_all(
        &places
            .map(|place| Edit {
                span: span(place.range),
                text: name.into(),
            })
            .collect::<Vec<_>>(),
        text,
    )
}

#[test]
fn completion_in_incomplete_source_matches_the_context() {
    let others = "type Item = {n: Int}\ngoal one() -> Int { intent \"x\" }\ngoal late() -> Int { stage runtime }";
    let in_goal = |clause: &str| {
        list_completion_labels(&create_program(&format!(
            "goal g(n: Int, m: Int) -> Int {{\n intent \"x\"\n {clause}\n}}\n{others}"
        )))
    };
    for (clause, available) in [
        (
            "$",
            "example ensure property requires capabilities depends review implementation stage context",
        ),
        (
            "stage build\n ex$",
            "example ensure property requires capabilities depends review implementation context",
        ),
        ("ensure $", "checks.price"),
        ("ensure checks.$\n stage build", "checks.price"),
        ("depends [$", "one"),
        ("depends [one, $]", ""),
        (
            "capabilities [repo.read, s$",
            "sandbox.exec repo.read sandbox.write model.call",
        ),
        ("implementation $", "open python typescript file value"),
        ("context $", "repo.snapshot"),
        ("example {\"n\": 1, $}", "m"),
        ("example {} r$", "raises"),
        ("review model(\"a$\")", ""),
        ("// a$", ""),
    ] {
        assert_eq!(in_goal(clause), available, "{clause}");
    }
    for typed in ["goal g(n: $", "goal g() -> [$", "type T = {n: I$}"] {
        assert!(
            list_completion_labels(&create_program(&format!("{others}\n{typed}"))).contains("Item"),
            "{typed}"
        );
    }
    assert_eq!(
        list_completion_labels(&create_program(&format!("{others}\ng$"))),
        "goal type on target"
    );
    assert_eq!(
        list_completion_labels(&create_program("$")),
        "goal type on target"
    );
    assert!(list_completion_labels("$").starts_with("language "));
}

#[test]
fn completion_in_an_agent_program_matches_the_context() {
    let after = |typed: &str| {
        list_completion_labels(&format!(
            "include \"lib.nx\";\nagent A {{}}\nenum E {{ X, Y }}\n{typed}"
        ))
    };
    assert_eq!(after("flow main { x = 1 >> $"), "A");
    assert_eq!(after("flow main { E::$ }"), "X Y");
    assert_eq!(after("agent B uses $ {}"), "add std");
    assert_eq!(
        after("flow f(p: int) { x = 1; print \"#{$}\"; y = 2 }"),
        "p x"
    );
    assert!(after("flow f(p: int) {\n x = 1\n print($").starts_with("p x add A E f "));
    assert!(after("fl$").contains("flow"));
}

#[test]
fn hover_shows_a_contract() {
    let (document, offset) = place_cursor_in_sample("depends [pr$ice");
    let hover = document.get_hover(offset, None).unwrap();
    assert_eq!(hover.signature, "goal price(item: Item) -> Float");
    assert_eq!(
        hover.evidence.unwrap(),
        "Not built yet. It would count as verified."
    );
    let (document, offset) = place_cursor_in_sample("ensure checks.pr$ice");
    assert_eq!(
        document
            .get_hover(offset, None)
            .unwrap()
            .documentation
            .unwrap(),
        "1 frozen case"
    );
    let (document, offset) = parse_cursor_marker("include \"lib.nx\";\nflow main { a$dd(1, 2) }");
    let hover = document.get_hover(offset, None).unwrap();
    assert_eq!(
        (
            hover.signature.as_str(),
            hover.documentation.unwrap().as_str()
        ),
        ("fn add(a: int, b: int): int", "Adds")
    );
}

#[test]
fn definition_in_another_file_is_found() {
    let (document, offset) = place_cursor_in_sample("ensure checks.pr$ice");
    let place = document
        .find_definition(
            offset,
            Some(EnvironmentFile {
                path: "nexa.json",
                text: ENVIRONMENT,
            }),
        )
        .unwrap();
    assert_eq!(
        (&*place.path, place.ends),
        ("nexa.json", [(0, 21), (0, 35)])
    );
    let (document, offset) = parse_cursor_marker("include \"lib.nx\";\nagent A uses ad$d {}");
    let place = document.find_definition(offset, None).unwrap();
    assert_eq!((&*place.path, place.ends), ("lib.nx", [(2, 3), (2, 6)]));
    assert_eq!(&*document.find_definition(10, None).unwrap().path, "lib.nx");
}

#[test]
fn renaming_reaches_examples_python_and_intents() {
    let expected = EVERY_FORM
        .replace("goal price", "goal cost")
        .replace("[price,", "[cost,")
        .replace("price(item=", "cost(item=");
    assert_eq!(
        apply_rename(place_cursor_in_sample("goal $price"), "cost"),
        expected
    );
    let expected = EVERY_FORM
        .replace("goal rate", "goal tax")
        .replace(", rate]", ", tax]")
        .replace("\"rate\"", "\"tax\"");
    assert_eq!(
        apply_rename(place_cursor_in_sample(", rate$]"), "tax"),
        expected
    );
    let expected = EVERY_FORM
        .replace("(item: ", "(it: ")
        .replace("{\"item\"", "{\"it\"")
        .replace("(item=", "(it=");
    assert_eq!(
        apply_rename(place_cursor_in_sample("($item: "), "it"),
        expected
    );
    let expected = EVERY_FORM
        .replace("(repo:", "(code:")
        .replace(" repo.", " code.");
    assert_eq!(
        apply_rename(place_cursor_in_sample("context re$po"), "code"),
        expected
    );
}

#[test]
fn renaming_a_parameter_follows_what_solve_calls_its_argument() {
    let source = create_program(
        r#"goal g($x: Int) -> Int { implementation python """
            def solve(given):
                return given["x"] + given.get('x') + old_inputs["x"] + forgiven["x"]
        """ }"#,
    );
    let expected = source.replace("$x", "n").replace(
        r#"given["x"] + given.get('x')"#,
        r#"given["n"] + given.get('n')"#,
    );
    assert_eq!(apply_rename(parse_cursor_marker(&source), "n"), expected);
}

#[test]
fn renaming_a_variable_stays_in_its_flow() {
    let source = "flow f(x$: int) { x = x + 1; print \"#{x}\" }\nflow g { x = f(x: 1) }";
    assert_eq!(
        apply_rename(parse_cursor_marker(source), "n"),
        "flow f(n: int) { n = n + 1; print \"#{n}\" }\nflow g { x = f(n: 1) }"
    );
}

#[test]
fn rename_that_changes_semantics_is_rejected() {
    let (shorthand, offset) = parse_cursor_marker("flow main { let {key} = 1; print($key) }");
    assert_eq!(
        shorthand.rename_symbol(offset, "k"),
        Err(RenameError::AlsoAKey("key".into()))
    );
    let rejection = |(document, offset): (Document, u32), name| {
        document.rename_symbol(offset, name).unwrap_err()
    };
    assert_eq!(
        rejection(place_cursor_in_sample("goal $price"), "rate"),
        RenameError::Taken("rate".into())
    );
    assert_eq!(
        rejection(place_cursor_in_sample("goal $price"), "a b"),
        RenameError::Invalid("a b".into())
    );
    assert_eq!(
        rejection(place_cursor_in_sample("type $Item"), "Int"),
        RenameError::Invalid("Int".into())
    );
    assert_eq!(
        rejection(place_cursor_in_sample("x: $Float"), "Real"),
        RenameError::NotOurs("Float".into())
    );
    assert_eq!(
        rejection(parse_cursor_marker("agent A {}\nflow main { $x = 1 }"), "A"),
        RenameError::Taken("A".into())
    );
    assert_eq!(
        rejection(
            parse_cursor_marker("flow main { $x = [1]; print(len(x)) }"),
            "len"
        ),
        RenameError::Invalid("len".into())
    );
    assert_eq!(
        rejection(
            parse_cursor_marker("agent $A {}\nflow main { x = ) A }"),
            "B"
        ),
        RenameError::Unreadable
    );
}

#[test]
fn symbols_and_highlights_name_what_they_cover() {
    let document = create_document(EVERY_FORM);
    let names: Vec<_> = document
        .get_symbols()
        .into_iter()
        .map(|symbol| get_range_text(document.root(), symbol.name_range))
        .collect();
    assert_eq!(
        names,
        [
            "Point", "Item", "Order", "rate", "price", "total", "mend", "change"
        ]
    );
    let of_kind = |kind| {
        let found = document
            .get_highlights(None)
            .into_iter()
            .filter(|highlight| highlight.kind == kind);
        found
            .map(|highlight| get_range_text(document.root(), highlight.range))
            .collect::<String>()
    };
    assert_eq!(of_kind(Category::Check), "checks.pricetests");
    assert!(of_kind(Category::Python).trim().starts_with("def solve"));
}

proptest! {
    #![proptest_config(crate::create_seeded_config(150))]

    #[test]
    fn queries_at_any_offset_of_any_source_do_not_panic(
        text in prop_oneof![corrupt_source(EVERY_FORM), corrupt_source(EVERY_AGENT_FORM)],
        offsets in prop::collection::vec(0..3500_u32, 12),
    ) {
        let document = create_document(&text);
        let highlights = document.get_highlights(None);
        prop_assert!(highlights.is_sorted_by(|a, b| a.range.end <= b.range.start));
        for symbol in document.get_symbols() {
            prop_assert!(symbol.range.start <= symbol.name_range.start && symbol.name_range.end <= symbol.range.end);
        }
        for offset in offsets {
            prop_assert!(document.get_completions(offset).range.end <= offset);
            document.get_hover(offset, None);
            let references = document.find_references(offset);
            let declared = document.find_definition(offset, None).filter(|place| place.declares);
            prop_assert!(declared.is_none_or(|place| references.contains(&place)));
        }
    }
}

#[test]
fn rename_to_a_name_that_the_python_code_uses_is_rejected() {
    let source = r#"language "3.0" program P {
        goal $total(n: Int) -> Int {
            intent "x" capabilities [sandbox.exec] property "result >= min(n, 0)"
            implementation python "def total(n):\n    return sum(range(n))"
        }
    }"#;
    let (document, offset) = parse_cursor_marker(source);
    for name in ["n", "range", "min", "lambda"] {
        assert_eq!(
            document.rename_symbol(offset, name),
            Err(RenameError::Taken(name.into()))
        );
    }
    assert!(document.rename_symbol(offset, "triangle").is_ok());
}
