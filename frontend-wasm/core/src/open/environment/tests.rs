use super::*;
use crate::error::Coded;
use crate::error::ErrorCode;
use crate::json::Json;
use crate::open::program::Expected;

const IMAGE: &str =
    "python@sha256:a0f57064cbdcd6285fa45f51237ab0b35ea8ebaed06a1f5973e89e19dfb86704";

const SUM: &str = r#"{"image": "python@sha256:a0f57064cbdcd6285fa45f51237ab0b35ea8ebaed06a1f5973e89e19dfb86704",
 "model": "qwen3.8-max-0902", "model_pinned": true, "allow_model": true,
 "provider": {"protocol": "chat", "api_key_env": "ALIYUN_API_KEY", "base_url_env": "ALIYUN_BASE_URL", "enable_thinking": false},
 "checks": [{"name": "checks.sum", "cases": [
   {"input_json": "{\"values\":[]}", "expected_json": "0"},
   {"input_json": "{\"values\":[-8,3,7]}", "expected_json": "2"},
   {"input_json": "{\"values\":[10,20,30,40]}", "expected_json": "100"}]}]}"#;

fn with_case(case: &str) -> String {
    format!(r#"{{"checks": [{{"name": "c", "cases": [{case}]}}]}}"#)
}

fn output_cases(environment: &Environment) -> Vec<OutputCase> {
    match environment.checks[0].parse_cases().unwrap() {
        Cases::Output(cases) => cases,
        Cases::Repository(_) => panic!("these are repository cases"),
    }
}

#[test]
fn file_with_a_provider_and_json_in_strings_loads() {
    let environment = Environment::parse(SUM).unwrap();
    assert!(environment.allow_model && environment.model_pinned);
    assert_eq!(
        environment.provider.as_ref().unwrap().enable_thinking,
        Some(false)
    );
    let expected = OutputCase {
        input: Json::parse(r#"{"values": [-8, 3, 7]}"#).unwrap(),
        expected: Expected::Returns(2.into()),
        gets_dependencies: false,
    };
    assert_eq!(output_cases(&environment)[1], expected);
    assert_eq!(
        Environment::parse_discovered(SUM).unwrap_err().code(),
        ErrorCode::EnvironmentUntrusted
    );
}

#[test]
fn file_with_only_an_image_has_the_defaults() {
    let environment = Environment::parse(&format!(r#"{{"image": "{IMAGE}"}}"#)).unwrap();
    assert_eq!(
        environment,
        Environment {
            image: Some(IMAGE.into()),
            ..Environment::default()
        }
    );
}

#[test]
fn file_encoding_does_not_change_the_digest() {
    let saved = format!(
        "\u{feff}{}",
        SUM.replacen('{', "{\"$schema\": \"s.json\",", 1)
            .replace('\n', "\r\n")
    );
    assert_eq!(
        Environment::parse(&saved).unwrap().compute_digest(),
        Environment::parse(SUM).unwrap().compute_digest()
    );
    let (name, span) = find_check_name_spans(&saved).remove(0);
    assert_eq!(
        (name.as_str(), span.get_text(&saved)),
        ("checks.sum", "\"checks.sum\"")
    );
}

#[test]
fn lenient_booleans_and_integers_are_accepted() {
    let text = r#"{"allow_model": "Yes", "model_pinned": 0, "model": "b", "model": "b",
        "checks": [{"name": "c", "cases": [{"argv": ["x"], "expected_exit": "3"}]}]}"#;
    let environment = Environment::parse(text).unwrap();
    assert_eq!(
        (
            environment.allow_model,
            environment.model_pinned,
            environment.model.as_str()
        ),
        (true, false, "b")
    );
    assert_eq!(environment.checks[0].cases[0].expected_exit, Some(3));
}

#[test]
fn key_repeated_with_another_value_is_rejected_at_its_line() {
    let text = "{\"checks\": [{\"name\": \"c\", \"cases\": [{\"expected\": 1}],\n\"cases\": [{\"expected\": 2}]}]}";
    assert_eq!(
        Environment::parse(text).unwrap_err().to_string(),
        "the environment is ambiguous: an object repeats a key with another value (line 2)"
    );
}

#[test]
fn plain_cases_keep_null_and_large_integers() {
    let cases = r#"{"input": {"n": 123456789012345678901234567890}, "expected": null}, {"raises": "ValueError"}"#;
    let cases = output_cases(&Environment::parse(&with_case(cases)).unwrap());
    assert_eq!(
        cases[0].input.to_canonical(),
        r#"{"n":123456789012345678901234567890}"#
    );
    assert_eq!(cases[0].expected, Expected::Returns(Json::Null));
    assert_eq!(cases[1].expected, Expected::Raises("ValueError".into()));
    assert!(cases.iter().all(|case| case.gets_dependencies));
}

#[test]
fn broken_json_in_a_string_stops_only_its_check() {
    let environment = Environment::parse(&with_case(r#"{"expected_json": "{"}"#)).unwrap();
    let error = environment.checks[0].parse_cases().unwrap_err().to_string();
    assert!(
        error.starts_with("`cases[0].expected_json` of check `c` is not JSON"),
        "{error}"
    );
}

#[test]
fn error_names_the_field_its_line_and_the_nearest_valid_name() {
    let reported = |text: &str| {
        let error = Environment::parse(text).unwrap_err();
        format!("{error}; {}", error.hint().unwrap_or_default())
    };
    for (text, expected) in [
        (
            "{\n\"allow_modle\": true}",
            "`allow_modle` is not a known field (line 2); did you mean `allow_model`?",
        ),
        (
            "{\"provider\": {\n\n\"preset\": \"olama\"}}",
            "`provider.preset` is not a known value (line 3); did you mean `ollama`?",
        ),
        (
            r#"{"capabilities": ["repo.read", "sandbox.exe"]}"#,
            "`capabilities[1]` is not a known value (line 1); did you mean `sandbox.exec`?",
        ),
        (
            r#"{"limits": {"cpus": 0}}"#,
            "`limits.cpus` must be a whole number from 1 to 256",
        ),
        (
            r#"{"limits": {"memory_mb": 64}}"#,
            "did you mean `memory_mib`?",
        ),
        (
            r#"{"allow_model": "maybe"}"#,
            "`allow_model` must be `true` or `false`",
        ),
        (
            r#"{"provider": "sk-secret"}"#,
            "`provider` must be an object (line 1); ",
        ),
        (r#"{"checks": {}}"#, "`checks` must be a list"),
        (
            r#"{"checks": [{"name": "c"}]}"#,
            "`checks[0].cases` needs at least one case",
        ),
        (
            r#"{"image": "python:3.12"}"#,
            "`image` must be pinned by its digest",
        ),
        (
            r#"{"dependencies": [{"name": "goal", "digest": "1"}]}"#,
            "`dependencies[0].name` must differ",
        ),
        (
            r#"{"model": "a",,}"#,
            "is not JSON: expected a key in double quotes (line 1)",
        ),
        ("[]", "the environment must be a JSON object"),
        (&with_case(""), "`checks[0].cases` needs at least one case"),
        (
            &with_case(r#"{"input": {}}"#),
            "`checks[0].cases[0]` needs `expected`",
        ),
        (
            &with_case(r#"{"expect": 1}"#),
            "`checks[0].cases[0].expect` is not a known field (line 1); did you mean `expected`?",
        ),
        (
            &with_case(r#"{"expected ": 1}"#),
            "did you mean `expected`?",
        ),
        (
            &with_case(r#"{"expected": 1, "raises": "E"}"#),
            "`checks[0].cases[0].raises` is a second outcome",
        ),
        (
            &with_case(r#"{"expected": 1}, {"argv": ["x"]}"#),
            "`checks[0].cases[1]` is of another kind",
        ),
        (
            &with_case(r#"{"argv": []}"#),
            "`checks[0].cases[0].argv` must have 1 to 32 items",
        ),
    ] {
        assert!(
            reported(text).contains(expected),
            "{text}\n{}",
            reported(text)
        );
    }
}
