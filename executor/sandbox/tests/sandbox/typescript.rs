//! The values, exceptions and imports that only TypeScript has.

use nexa_core::error::{Coded, ErrorCode};
use nexa_core::open::Target;
use nexa_sandbox::{
    Candidate, ImportBinding, Outcome, Requirements, SandboxConfig, SandboxError, SandboxPool,
};
use serde_json::{Value, json};

use crate::batches::{create_expression_options, run_calls};
use crate::subject::{Subject, create_candidate, format_input, with_types};

const SAFE_INTEGER: &str = "a safe integer (at most 9007199254740991 in magnitude)";

fn create_subject() -> Subject {
    Subject {
        config: SandboxConfig::default(),
        target: Target::TypeScript,
    }
}

/// Returns the result or the message of `candidate` for the JSON text `argument`.
async fn describe_outcome(candidate: &Candidate, argument: &str) -> String {
    let mut loaded = create_subject().load_candidate(candidate).await;
    let run = loaded.run_case(&format_input(argument)).await.unwrap();
    match run.outcome {
        Outcome::Returned(json) => json,
        Outcome::Raised(raised) => {
            format!("{} {:?}: {}", raised.class, raised.bases, raised.message)
        }
        Outcome::Failed(error) => format!("{}: {error}", error.code()),
    }
}

/// Describes the outcome of a goal that returns `code` as `result_type`.
async fn describe_result(code: &str, result_type: Value) -> String {
    let candidate = with_types(
        create_subject().create_evaluator(),
        json!(null),
        result_type,
    );
    describe_outcome(&candidate, &json!(code).to_string()).await
}

async fn describe_echo(argument: &str, ty: Value) -> String {
    let candidate = with_types(create_candidate("const solve = (x) => x"), ty.clone(), ty);
    describe_outcome(&candidate, argument).await
}

#[tokio::test]
async fn argument_that_a_number_would_round_is_an_error_that_names_it() {
    let unsafe_integer = format!("the integer 9007199254740993 in place of {SAFE_INTEGER}");
    let unsafe_key = format!("the key 9007199254740993 in place of {SAFE_INTEGER}");
    for (argument, ty, expected) in [
        ("9007199254740993", json!("Int"), &*unsafe_integer),
        (
            "[0,9007199254740993]",
            json!(["List", "Int"]),
            &unsafe_integer,
        ),
        (
            r#"{"9007199254740993":1}"#,
            json!(["Map", "Int", "Int"]),
            &unsafe_key,
        ),
        (
            r#"{"a":-9007199254740993}"#,
            json!("Json"),
            "the integer -9007199254740993, which a JavaScript number cannot hold exactly",
        ),
        (
            "1e999",
            json!("Float"),
            "Infinity in place of a finite number",
        ),
    ] {
        let expected = format!("type_mismatch: the argument `x` has {expected}");
        assert_eq!(describe_echo(argument, ty).await, expected);
    }
}

#[tokio::test]
async fn decimal_argument_that_is_a_number_arrives_as_its_exact_text() {
    let numbers =
        "[10.50, 0.1234567890123456789012345, 12345678901234567890, 1e3, -1.25e-3, 12.5E+0, 1e500]";
    assert_eq!(
        describe_echo(numbers, json!(["List", "Decimal"])).await,
        r#"["10.50","0.1234567890123456789012345","12345678901234567890","1000","-0.00125","12.5","1e500"]"#
    );
}

#[tokio::test]
async fn mistyped_result_names_the_found_and_the_expected_value() {
    let unsafe_integer = format!("the integer 9007199254740992 in place of {SAFE_INTEGER}");
    let map = json!(["Map", "String", "Int"]);
    for (code, ty, expected) in [
        ("2 ** 53", json!("Int"), &*unsafe_integer),
        ("1.5", json!("Int"), "the number 1.5 in place of an integer"),
        ("1n", json!("Int"), "the bigint 1n in place of a number"),
        ("NaN", json!("Float"), "NaN in place of a finite number"),
        (
            "0.1",
            json!("Decimal"),
            "the number 0.1 in place of a decimal string",
        ),
        (
            "new Date(0)",
            json!("Date"),
            "an instance of Date in place of a Temporal.PlainDate",
        ),
        (
            "undefined",
            json!(null),
            "undefined in place of a string, a boolean or null",
        ),
        (
            "[1, , 2]",
            json!(["List", "Int"]),
            "undefined in place of a number",
        ),
        (
            "new Set()",
            json!(["List", "Int"]),
            "an instance of Set in place of an array",
        ),
        (
            "new Map()",
            map.clone(),
            "an instance of Map in place of a plain object",
        ),
        (
            "new (class Point {})()",
            map,
            "an instance of Point in place of a plain object",
        ),
        (
            "[Promise.resolve(1)]",
            json!("Json"),
            "an instance of Promise in place of a JSON value",
        ),
        (
            "({ toJSON: () => 1 })",
            json!("Json"),
            "a function in place of a JSON value",
        ),
    ] {
        let expected = format!("type_mismatch: the result has {expected}");
        assert_eq!(describe_result(code, ty).await, expected);
    }
}

#[tokio::test]
async fn equivalent_native_results_are_accepted() {
    for (code, ty, expected) in [
        ("-0", json!("Int"), "0"),
        ("2 ** 60", json!("Float"), "1152921504606847000.0"),
        ("Buffer.from('a')", json!("Bytes"), r#""YQ==""#),
        ("Object.groupBy([1], String)", json!("Json"), r#"{"1":[1]}"#),
        (
            "Temporal.Instant.from('2024-01-01T01:00:00.5+01:00')",
            json!("DateTime"),
            r#""2024-01-01T00:00:00.5Z""#,
        ),
    ] {
        assert_eq!(describe_result(code, ty).await, expected);
    }
}

#[tokio::test]
async fn thrown_value_of_any_type_is_described() {
    for (code, expected) in [
        ("throw 'text'", "String []: text"),
        ("throw null", "null []: null"),
        ("throw { code: 1 }", "Object []: { code: 1 }"),
        (
            "throw Object.create(null)",
            "object []: [Object: null prototype] {}",
        ),
        (
            "undeclared = 1",
            r#"ReferenceError ["Error"]: undeclared is not defined"#,
        ),
        (
            "require",
            r#"ReferenceError ["Error"]: require is not defined"#,
        ),
        ("fs", r#"ReferenceError ["Error"]: fs is not defined"#),
    ] {
        assert_eq!(describe_result(code, json!("Json")).await, expected);
    }
}

fn create_importer(code: &str, bindings: &[(&str, Option<&str>, Option<&str>)]) -> Candidate {
    let mut candidate = create_candidate(&format!("const solve = () => {code}"));
    let bindings = bindings
        .iter()
        .map(|(specifier, imported, local)| ImportBinding {
            specifier: specifier.to_string(),
            imported: imported.map(String::from),
            local: local.map(String::from),
        });
    candidate.main.import_bindings = bindings.collect();
    candidate
}

#[tokio::test]
async fn built_in_modules_and_globals_are_available() {
    let candidate = create_importer(
        "[path.basename('/a/b'), util.format('%d', 1), hash('md5', 'a').slice(0, 4),
        new URL('b', 'http://example.com/a').pathname, new TextEncoder().encode('é') instanceof Uint8Array]",
        &[
            ("node:path", Some("default"), Some("path")),
            ("util", None, Some("util")),
            ("node:crypto", Some("hash"), Some("hash")),
            ("node:os", None, None),
        ],
    );
    assert_eq!(
        describe_outcome(&candidate, "0").await,
        r#"["b","1","0cc1","/b",true]"#
    );
}

#[tokio::test]
async fn import_that_cannot_be_resolved_raises_in_the_case() {
    for (specifier, expected) in [
        ("no-such-package", "Cannot find package 'no-such-package'"),
        (
            "node:path",
            "the module 'node:path' has no export named 'missing'",
        ),
        ("./local.js", "it is not a built-in module or a package"),
        (
            "data:text/javascript,export const missing = 1",
            "it is not a built-in module or a package",
        ),
    ] {
        let candidate = create_importer("1", &[(specifier, Some("missing"), Some("missing"))]);
        let description = describe_outcome(&candidate, "0").await;
        assert!(description.contains(expected), "{description}");
    }
}

#[tokio::test]
async fn deep_equality_in_an_expression_compares_by_value() {
    let options = create_expression_options("isDeepStrictEqual(...eval(x))", &[]);
    let (pairs, expected): (Vec<_>, Vec<_>) = [
        ("[{ a: [0], b: 1 }, { b: 1, a: [-0] }]", "true"),
        ("[{ a: 1 }, { a: 1, b: undefined }]", "false"),
        ("[[1], ['1']]", "false"),
        ("[[], {}]", "false"),
        ("[Uint8Array.of(1), Buffer.of(1)]", "true"),
        ("[Uint8Array.of(1), Uint8Array.of(2)]", "false"),
        (
            "[1, 1].map((day) => [new Temporal.PlainDate(2024, 1, day)])",
            "true",
        ),
        (
            "[1, 2].map((day) => [new Temporal.PlainDate(2024, 1, day)])",
            "false",
        ),
        ("[new Set([[1], [2]]), new Set([[2], [1]])]", "true"),
        ("[new Map([[1, 2]]), new Map([[1, 3]])]", "false"),
    ]
    .into_iter()
    .unzip();
    let calls = run_calls(
        &create_subject(),
        &create_candidate(""),
        json!(pairs),
        &options,
    )
    .await;
    assert_eq!(calls, expected);
}

#[tokio::test]
async fn expression_cannot_catch_a_failed_call() {
    let source = "(() => { try { return solve(x) } catch { return true } })()";
    let (subject, options) = (create_subject(), create_expression_options(source, &[]));
    let calls = run_calls(
        &subject,
        &subject.create_evaluator(),
        json!(["throw 1"]),
        &options,
    )
    .await;
    assert_eq!(calls, ["call: Number"]);
}

#[tokio::test]
async fn expression_that_passes_an_unsafe_integer_is_skipped() {
    let candidate = with_types(
        create_candidate("const solve = (x) => x"),
        json!("Int"),
        json!("Int"),
    );
    let options = create_expression_options("solve(x + 1) > x", &[]);
    let arguments = json!([1, 9_007_199_254_740_991_u64]);
    let calls = run_calls(&create_subject(), &candidate, arguments, &options).await;
    assert_eq!(calls, ["true", "Skipped"]);
}

#[test]
fn identity_includes_node_only_for_typescript() {
    let pool = SandboxPool::new(SandboxConfig::default());
    let has_node = |target| {
        pool.with_target(target)
            .compute_identity()
            .unwrap()
            .node
            .is_some()
    };
    assert_eq!(Target::ALL.map(has_node), [false, true]);
}

#[tokio::test]
async fn python_requirements_are_rejected() {
    let mut subject = create_subject();
    subject.config.requirements = Some(Requirements::parse("numpy==2.0.0").unwrap());
    let pool = subject.create_pool();
    let errors = [
        pool.start_sandbox().await.err(),
        pool.prepare_packages().await.err(),
        pool.list_packages().await.err(),
    ];
    assert_eq!(
        errors,
        [const { Some(SandboxError::RequirementsForPython) }; 3]
    );
    assert_eq!(
        SandboxError::RequirementsForPython.code(),
        ErrorCode::RequirementsInvalid
    );
}

#[tokio::test]
async fn package_list_has_only_direct_runtime_dependencies() {
    let lockfile = json!({"packages": {
        "": {"dependencies": {"@scope/direct": "^1"}, "devDependencies": {"linter": "^2"}},
        "node_modules/@scope/direct": {"version": "1.2.3", "dependencies": {"indirect": "^3"}},
        "node_modules/indirect": {"version": "3.0.0"},
        "node_modules/linter": {"version": "2.0.0"},
    }});
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("package-lock.json");
    let mut subject = create_subject();
    subject.config.requirements =
        Some(Requirements::from_file(&path, lockfile.to_string().as_bytes()).unwrap());
    let packages = subject.create_pool().list_packages().await.unwrap();
    assert_eq!(packages, ["@scope/direct@1.2.3"]);
}
