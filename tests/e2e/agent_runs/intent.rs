use super::*;

const GUIDE: &str =
    "protocol Trip { city: str }\n// @implements: feature.trips\nagent A { prompt: \"Advise.\" }";

const TRIPS: &str = r#"## Glossary
| Term | Means |
|---|---|
| it names {city} | [output contains {city}, no errors] |
---
Feature: Trip advice
  id: feature.trips
  description: "Suggests a destination"
  Scenario: Coast
    When a user asks "Where is warm?"
    → it names "Faro"
"#;

fn create_intent_fixture(text: &str, replies: impl IntoIterator<Item = MockResponse>) -> Fixture {
    let fixture = Fixture::new(GUIDE, replies);
    fixture.project.write_file("main.nxintent", text);
    fixture
}

fn run_intent_check(fixture: &Fixture) -> Output {
    fixture.project.run_nexa(&["intent", "check", "main.nx"])
}

#[test]
fn scenario_runs_with_bom_crlf_or_unicode_punctuation() {
    let windows = format!(
        "\u{feff}{}",
        TRIPS
            .replace('\n', "\r\n")
            .replace('→', "->")
            .replace("\"Faro\"", "“Faro”")
    );
    for text in [
        TRIPS,
        &windows,
        &TRIPS.replace("it names \"", "it\u{a0}names \""),
    ] {
        let fixture = create_intent_fixture(text, [MockResponse::text("Try Faro.")]);
        run_intent_check(&fixture)
            .assert_success()
            .assert_stdout_contains(
                "1 of 1 feature passed; checks: 1 pass, 0 fail, 0 skip, 0 error",
            );
        assert_eq!(fixture.get_last_sent_message(), "Where is warm?");
    }
}

#[test]
fn report_counts_each_check_status_separately() {
    let more = r#"    → output matches ^Try
    → output is about holidays
    → output equals "faro"
    → the response follows Trip
    → the response is valid
    → output matches (
    → response mentions prices
  Scenario: Refused
    When a user asks "And cold?"
    → no errors
  Scenario: Empty
Feature: Not Written
  Scenario: Later
    When a user asks "When?"
    → no errors
"#;
    let create_judge_reply =
        |matched: Value| MockResponse::json(json!({"matched": matched, "confidence": 1}));
    let create_invalid_reply = || create_judge_reply(json!("yes"));
    let replies = [
        MockResponse::text("Try Faro."),
        create_judge_reply(json!(true)),
        create_invalid_reply(),
        create_invalid_reply(),
        create_invalid_reply(),
        MockResponse::refusal("No."),
    ];
    let fixture = create_intent_fixture(&format!("{TRIPS}{more}"), replies);
    insta::assert_snapshot!(run_intent_check(&fixture).assert_exit_code(1).stdout);
    assert_eq!(
        fixture.model.get_requests()[5].get_prompt(),
        "Advise.\nAnd cold?"
    );
    fixture
        .project
        .run_nexa(&["intent", "coverage", "main.nx"])
        .assert_success()
        .assert_stdout_contains("✗ feature.not_written\nCoverage: 50%");
}

#[test]
fn checks_without_a_model_are_skipped_and_fail_the_command() {
    let mut fixture = create_intent_fixture(TRIPS, []);
    fixture.project.unset_variable("BASE_URL");
    let report = fixture
        .project
        .run_nexa(&["intent", "check", "main.nx", "--json"])
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(
        (&report["skip"], &report["passed"]),
        (&json!(1), &json!(false))
    );
}

#[test]
fn missing_empty_or_malformed_intent_file_fails() {
    let fixture = Fixture::new(GUIDE, []);
    run_intent_check(&fixture).assert_error_code("intent_missing");
    fixture.project.write_file("other.nxintent", "");
    run_intent_check(&fixture).assert_error_code("intent_invalid");
    fixture
        .project
        .write_file("other.nxintent", TRIPS.replace('→', "=>"));
    run_intent_check(&fixture)
        .assert_error_code("intent_invalid")
        .assert_stderr_contains("other.nxintent:11");
}
