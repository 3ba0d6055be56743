//! The values and the `solve(inputs)` convention that only Python has.

use nexa_sandbox::{
    Candidate, Function, LoadedSandbox, Outcome, SandboxConfig, SandboxPool, Signature,
};

use crate::{assert_loaded_outcomes, summarize_outcome};

const VALID_CANDIDATES: &str = include_str!("python/valid_candidates.py");

test_on_both_launchers! {
    results_are_exact_json,
    number_protocol_results_are_converted_unless_precision_is_lost,
    each_case_gets_a_private_copy_of_the_dependencies,
    missing_module_raises_in_every_case,
    hash_seed_is_equal_across_sandboxes,
    function_calls_use_separate_modules_and_json_values,
    chain_of_600_functions_does_not_overflow_the_stack,
}

async fn load_source(config: SandboxConfig, source: &str) -> LoadedSandbox {
    let sandbox = SandboxPool::new(config).start_sandbox().await.unwrap();
    sandbox.load_candidate(&Candidate::from_source(source))
}

async fn assert_outcomes(config: SandboxConfig, source: &str, cases: &[(&str, &str)]) {
    assert_loaded_outcomes(&mut load_source(config, source).await, cases).await;
}

async fn results_are_exact_json(config: SandboxConfig) {
    let long_integer = "9".repeat(5000);
    let cases = [
        (
            &*format!(r#"{{"echo": -{long_integer}}}"#),
            &*format!("-{long_integer}"),
        ),
        (r#" {"echo": ["é\n😀", 1e100]}"#, r#"["é\n😀",1e+100]"#),
        (r#""tuple""#, r#"{"1":[2,3.0]}"#),
        (r#""nan""#, "invalid_result"),
        (r#""set""#, "invalid_result"),
        (r#""surrogate""#, "invalid_result"),
    ];
    assert_outcomes(config, VALID_CANDIDATES, &cases).await;
}

async fn number_protocol_results_are_converted_unless_precision_is_lost(config: SandboxConfig) {
    let source = "import array, decimal, fractions
class Index:
    def __index__(self): return 2 ** 70
class Real:
    def __float__(self): return 0.5
def solve(inputs): return eval(inputs)";
    let cases = [
        (
            r#""[Index(), Real(), True]""#,
            "[1180591620717411303424,0.5,true]",
        ),
        (r#""{Real(): array.array('i', [1])}""#, r#"{"0.5":[1]}"#),
        (r#""decimal.Decimal('0.1')""#, "invalid_result"),
        (r#""fractions.Fraction(1, 3)""#, "invalid_result"),
        (r#""1j""#, "invalid_result"),
        (r#""b'1'""#, "invalid_result"),
    ];
    assert_outcomes(config, source, &cases).await;
}

async fn each_case_gets_a_private_copy_of_the_dependencies(config: SandboxConfig) {
    let candidate = Candidate {
        dependencies: Some("[1, 2]".into()),
        ..Candidate::from_source("solve = lambda inputs: [inputs['dependencies'].pop(), inputs]")
    };
    let mut loaded = SandboxPool::new(config)
        .start_sandbox()
        .await
        .unwrap()
        .load_candidate(&candidate);
    for _ in 0..2 {
        loaded.submit_with_dependencies(r#"{"a": 0, "z": 0}"#);
        let result = summarize_outcome(loaded.receive_run().await.unwrap().outcome);
        assert_eq!(result, r#"[2,{"a":0,"dependencies":[1],"z":0}]"#);
    }
    assert_loaded_outcomes(&mut loaded, &[("{}", "KeyError")]).await;
}

async fn missing_module_raises_in_every_case(config: SandboxConfig) {
    let class = "ModuleNotFoundError";
    assert_outcomes(
        config,
        "import no_such_package",
        &[("1", class), ("2", class)],
    )
    .await;
}

async fn hash_seed_is_equal_across_sandboxes(config: SandboxConfig) {
    let compute_hash = async || {
        load_source(config.clone(), VALID_CANDIDATES)
            .await
            .run_case(r#""hash""#)
            .await
    };
    let first = compute_hash().await.unwrap().outcome;
    assert!(matches!(first, Outcome::Returned(_)));
    assert_eq!(first, compute_hash().await.unwrap().outcome);
}

fn create_function(name: &str, source: String, calls: &[&str]) -> Function {
    Function {
        signature: Signature {
            name: name.into(),
            parameters: vec![("x".into(), serde_json::Value::Null)],
            ..Signature::default()
        },
        source,
        calls: calls.iter().map(ToString::to_string).collect(),
        ..Function::default()
    }
}

async fn function_calls_use_separate_modules_and_json_values(config: SandboxConfig) {
    let create_source =
        |module_id, body| format!("own = {module_id}\nsolve = lambda inputs: {body}");
    let mut inner = create_function(
        "inner",
        create_source(2, "[own, inputs['x'].pop(), inputs]"),
        &[],
    );
    inner.signature.dependencies = Some(r#"{"rate": 7}"#.into());
    let candidate = Candidate {
        main: create_function("main", create_source(0, "eval(inputs)"), &["outer"]),
        functions: vec![
            create_function(
                "outer",
                create_source(1, "(own, inner(inputs['x']))"),
                &["inner"],
            ),
            inner,
        ],
        ..Candidate::default()
    };
    let mut loaded = SandboxPool::new(config)
        .start_sandbox()
        .await
        .unwrap()
        .load_candidate(&candidate);
    let cases = [
        (
            r#""[own, outer(x=(5,))]""#,
            r#"[0,[1,[2,5,{"x":[],"dependencies":{"rate":7}}]]]"#,
        ),
        (r#""type(outer([5])).__name__""#, r#""list""#),
        (r#""outer([])""#, "IndexError"),
        (r#""outer(y=[1])""#, "TypeError"),
        (r#""outer([1], x=[1])""#, "TypeError"),
        (r#""inner([1])""#, "NameError"),
    ];
    assert_loaded_outcomes(&mut loaded, &cases).await;
}

async fn chain_of_600_functions_does_not_overflow_the_stack(config: SandboxConfig) {
    let create_caller = |index: usize| {
        let callee = format!("f{}", index - 1);
        let source = format!("solve = lambda inputs: {callee}(inputs['x']) + 1");
        create_function(&format!("f{index}"), source, &[&callee])
    };
    let first = create_function("f0", "solve = lambda inputs: inputs['x']".into(), &[]);
    let candidate = Candidate {
        main: create_function("main", "solve = f600".into(), &["f600"]),
        functions: (1..=600).map(create_caller).chain([first]).collect(),
        ..Candidate::default()
    };
    let mut loaded = SandboxPool::new(config)
        .start_sandbox()
        .await
        .unwrap()
        .load_candidate(&candidate);
    assert_loaded_outcomes(&mut loaded, &[("1", "601")]).await;
}
