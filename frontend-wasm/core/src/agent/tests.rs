use crate::error::ErrorCode;
use proptest::prelude::*;

use super::*;

const EVERY_FORM: &str = include_str!("every_form.nx");

fn create_sources(files: &[(&str, &str)]) -> MemorySources {
    let files = files.iter();
    files
        .map(|(path, text)| (path.to_string(), text.to_string()))
        .collect()
}

/// Each finding as `code@text`, where the text is what the finding points at.
fn list_findings(source: &str, mode: HarnessMode) -> Vec<String> {
    let checked = check_source(source, None, &create_sources(&[]), mode);
    let found = checked.findings.iter().map(|finding| {
        let pointed = finding.diagnostic.span.get_text(source);
        format!("{}@{pointed}", finding.diagnostic.code)
    });
    found.collect()
}

fn in_flow(body: &str) -> String {
    format!("agent A {{}} agent B {{}}\nflow main {{\n{body}\n}}")
}

#[test]
fn every_form_compiles_without_a_finding() {
    assert_eq!(list_findings(EVERY_FORM, HarnessMode::Strict), [""; 0]);
    let windows = format!("\u{feff}{}", EVERY_FORM.replace('\n', "\r\n"));
    let digests = [EVERY_FORM, &windows].map(|source| {
        let checked = check_source(source, None, &create_sources(&[]), HarnessMode::Strict);
        checked.into_valid().unwrap().compute_digest()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn every_syntax_error_is_found_in_one_pass() {
    let source = "agent A { prompt \"x\"\n model: }\nflow one {\n x = * 2\n print(1 2)\n if (x) {\n\
                  flow two { pass = \"\\q\"; 1 >> 2; break }";
    assert_eq!(
        list_findings(source, HarnessMode::Off),
        [
            "syntax_error@\"x\"",
            "syntax_error@}",
            "syntax_error@*",
            "syntax_error@2",
            "syntax_error@flow",
            "syntax_error@pass",
            "invalid_literal@\\q",
            "invalid_stage@2",
            "syntax_error@break",
        ]
    );
}

#[test]
fn syntax_from_another_language_gets_a_hint() {
    for (body, way) in [
        ("x = 1; x += 1", "`x = x + 1`"),
        ("print(!true)", "`not`"),
        ("print(true || false)", "`or`"),
        ("print(true && false)", "`and`"),
        ("print(1 in [1])", "contains"),
        ("print(“hi”)", "straight"),
    ] {
        let checked = check_source(&in_flow(body), None, &create_sources(&[]), HarnessMode::Off);
        let hint = checked.findings[0].diagnostic.hint.as_ref().unwrap();
        assert!(hint.contains(way), "{body}: {hint}");
    }
}

#[test]
fn unsupported_feature_is_rejected_by_name() {
    let declarations = [
        ("server 8080 { route GET \"/\" => x }", "`server`"),
        ("job Mail on \"q\" { }", "`job`"),
        ("db main = connect(\"x\")", "`db`"),
        ("auth a = enable()", "`auth`"),
        ("kv store = open()", "`kv`"),
        ("trait Show { }", "`trait`"),
        ("impl Show for A { }", "`impl`"),
        ("match x { _ => 1 }", "`match`"),
        ("flow f(x: int) requires x > 0 { }", "`requires`"),
        ("agent A ensures \"kind\" { }", "`ensures`"),
        ("agent A uses std.db { }", "`std.db`"),
    ];
    let statements = [
        ("x = template \"\"\"hi\"\"\"", "`template`"),
        ("defer close()", "`defer`"),
        ("x = receive()", "`receive(…)`"),
        ("x = spawn(A)", "`spawn(…)`"),
        ("x = race(A, B)", "`race(…)`"),
        ("semantic_if (A, \"c\") { }", "`semantic_if ("),
        ("x = A ?? { \"a\": B }", "`?? {"),
        ("verify A.ok();", "`verify value.method()`"),
        ("std.kv.get(\"k\")", "`std.kv`"),
    ];
    let declarations = declarations.map(|(source, name)| (source.to_owned(), name));
    let statements = statements.map(|(body, name)| (in_flow(body), name));
    for (source, name) in declarations.into_iter().chain(statements) {
        let error =
            compile_source(&source, None, &create_sources(&[]), HarnessMode::Off).unwrap_err();
        assert_eq!(error.code, ErrorCode::UnsupportedFeature, "{source}");
        assert!(error.message.contains(name), "{source}: {error}");
    }
    let own = "flow race(a: int) { } flow main { race(1); after = 2; print(after) }";
    assert_eq!(list_findings(own, HarnessMode::Off), [""; 0]);
}

#[test]
fn each_harness_rule_reports_only_its_violation() {
    let verified = "verify 1 satisfies int";
    let statements = [
        (format!("autoloop timeout: 1 {{}} {verified}"), "E-001"),
        (
            format!("autoloop max_steps: 1001, timeout: 1 {{}} {verified}"),
            "E-002",
        ),
        (format!("autoloop max_steps: 1 {{}} {verified}"), "E-003"),
        (
            "try_agent {} catch_correction(e: ToolError) {}".into(),
            "E-005",
        ),
        ("with_context strategy: strict {}".into(), "C-001"),
        ("with_context max_tokens: 200001 {}".into(), "C-002"),
        ("context_policy { max_tokens: 5 }".into(), "C-003"),
        ("s = 1; restore(s)".into(), "S-001"),
        ("fork [1] merge all".into(), "S-002"),
        ("fork [1, 2] merge last".into(), "S-003"),
        ("before_step {}".into(), "L-001"),
        ("reflect \" \"".into(), "L-003"),
        ("verify \"is true\" against 1".into(), "V-002"),
        ("autoloop max_steps: 1, timeout: 1 {}".into(), "V-003"),
        ("unharnessed {}".into(), "X-001"),
        ("unharnessed(\"why\") { 1; 2; 3; 4; 5; 6 }".into(), "X-001b"),
    ];
    let declarations = [
        ("@tool(\" \") fn t(): int {}", "T-001"),
        (
            "@tool(\"t\", risk_level: high, sandbox: true) fn t(): int {}",
            "T-002",
        ),
        (
            "@tool(\"t\", risk_level: \"critical\", requires_approval: true) fn t(): int {}",
            "T-003",
        ),
        ("@tool(\"t\") fn t() {}", "T-004"),
        (
            "agent A { context { output_schema: X } } agent B { context { input_schema: Y } }
             flow main { A.run(1) >> B }",
            "C-004",
        ),
    ];
    let statements = statements.map(|(body, rule)| (in_flow(&body), rule));
    let declarations = declarations.map(|(source, rule)| (source.to_owned(), rule));
    for (source, rule) in statements.into_iter().chain(declarations) {
        let report =
            |mode| check_source(&source, None, &create_sources(&[]), mode).create_harness_report();
        let rules = |list: Vec<HarnessFinding>| -> Vec<_> {
            list.into_iter().map(|finding| finding.rule_id).collect()
        };
        assert_eq!(
            rules(report(HarnessMode::Warn).warnings),
            [rule],
            "{source}"
        );
        assert_eq!(
            rules(report(HarnessMode::Strict).errors),
            [rule],
            "{source}"
        );
        assert_eq!(list_findings(&source, HarnessMode::Off), [""; 0]);
    }
}

#[test]
fn undeclared_name_is_a_warning_even_in_strict_mode() {
    let source = in_flow("topic = 1; print(\"#{topik}\")");
    let checked = check_source(&source, None, &create_sources(&[]), HarnessMode::Strict);
    assert!(checked.is_valid());
    assert_eq!(
        list_findings(&source, HarnessMode::Strict),
        ["undeclared_name@topik"]
    );
    assert_eq!(
        checked.report_diagnostics()[0].fixes[0].edits[0].text,
        "topic"
    );
}

#[test]
fn misspelled_safety_setting_is_an_error_and_another_setting_a_warning() {
    for option in [
        "require_approval",
        "needs_approval",
        "sandboxed",
        "snadbox",
        "Risk",
    ] {
        let source = format!("@tool(\"t\", {option}: true, owner: ops) fn t(): int {{}}");
        let expected = [format!("invalid_setting@{option}")];
        assert_eq!(list_findings(&source, HarnessMode::Off), expected);
    }
    let source = "agent A { promt: \"x\" team: ops memory: persistant context { sorce: fresh } }
                  agent B { memory: shared } flow main { autoloop max_step: 1 {} }";
    assert_eq!(
        list_findings(source, HarnessMode::Off),
        [
            "unknown_setting@promt",
            "invalid_setting@persistant",
            "unknown_setting@sorce",
            "unknown_setting@max_step",
        ]
    );
}

#[test]
fn warnings_over_the_limit_are_dropped_and_errors_are_not() {
    let found = list_findings(
        &in_flow(&("a();".repeat(30_000) + "break")),
        HarnessMode::Off,
    );
    assert_eq!(found.len(), 20_001);
    assert_eq!(found.last().unwrap(), "syntax_error@break");
}

#[test]
fn no_include_is_read_once_the_program_is_too_large() {
    let sources = create_sources(&[
        ("a.nx", &" ".repeat(crate::source::MAX_SOURCE_BYTES)),
        ("b.nx", ""),
    ]);
    let source = "include \"a.nx\" include \"b.nx\"";
    let checked = check_source(source, None, &sources, HarnessMode::Off);
    assert_eq!(checked.program.files().len(), 2);
    assert_eq!(
        checked.into_valid().unwrap_err().code,
        ErrorCode::SourceTooLarge
    );
}

#[test]
fn includes_load_once_depth_first_and_survive_in_the_plan() {
    let sources = create_sources(&[
        (
            "app/main.nx",
            "include \"lib/a.nx\"; include \"b.nxlib\"; flow main {} flow f { 2 }",
        ),
        (
            "app/lib/a.nx",
            "include \"../b.nxlib\"; include \"keys.nxs\"; use config a; flow f { 1 }",
        ),
        (
            "app/b.nxlib",
            "include \"stdlib/news.nx\"; use config b; agent B {}",
        ),
    ]);
    let compiled = compile_file("app/main.nx", &sources, HarnessMode::Strict).unwrap();
    let paths = [
        "app/main.nx",
        "app/lib/a.nx",
        "app/b.nxlib",
        "<stdlib>/news.nx",
    ];
    assert_eq!(compiled.sources, paths);
    let body = compiled.ast["body"].as_array().unwrap();
    let names: Vec<_> = body
        .iter()
        .map(|declaration| declaration["name"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["search_news", "B", "f", "main"]);
    assert_eq!(body[1]["_source_path"], "app/b.nxlib");
    assert_eq!(body[2]["_source_path"], "app/main.nx");
    assert_eq!(compiled.ast["configs"][0], "b");

    let root = sources.read_file("app/main.nx").unwrap();
    let checked = check_source(&root, Some("app/main.nx"), &sources, HarnessMode::Warn);
    let plan = checked.into_valid().unwrap().to_plan();
    assert_eq!(plan.validate_plan().unwrap().to_plan(), plan);
}

#[test]
fn cycle_and_a_missing_file_have_their_own_errors() {
    let sources = create_sources(&[
        ("/p/a.nx", "include \"b.nx\";"),
        ("/p/b.nx", "include \"a.nx\";"),
        ("/p/c.nx", "include \"gone.nx\";"),
    ]);
    let failure = |path| {
        let error = compile_file(path, &sources, HarnessMode::Warn).unwrap_err();
        format!("{}: {error}", error.code)
    };
    assert_eq!(
        failure("/p/a.nx"),
        "include_cycle: /p/b.nx:1:9: Include cycle: /p/a.nx -> /p/b.nx -> /p/a.nx"
    );
    assert_eq!(
        failure("/p/c.nx"),
        "include_not_found: /p/c.nx:1:9: /p: included file 'gone.nx' not found"
    );
}

#[test]
fn only_language_2_4_compiles() {
    let code = |source| {
        let compiled = compile_source(source, None, &create_sources(&[]), HarnessMode::Warn);
        compiled.err().map(|error| error.code)
    };
    assert_eq!(code(""), Some(ErrorCode::SyntaxError));
    assert_eq!(code("language \"2.4\" flow main {}"), None);
    assert_eq!(
        code("language \"3.0\" program P {}"),
        Some(ErrorCode::VersionConflict)
    );
    assert_eq!(code("language \"9\""), Some(ErrorCode::UnsupportedLanguage));
}

#[test]
fn tampered_plan_is_rejected() {
    let checked = check_source(
        "flow main {}",
        None,
        &create_sources(&[]),
        HarnessMode::Warn,
    );
    let plan = checked.into_valid().unwrap().to_plan();
    let rejection = |change: fn(&mut Plan)| {
        let mut plan = plan.clone();
        change(&mut plan);
        plan.validate_plan().unwrap_err().code
    };
    assert_eq!(
        rejection(|plan| plan.schema_version = 2),
        ErrorCode::InvalidPlan
    );
    assert_eq!(rejection(|plan| plan.files.clear()), ErrorCode::InvalidPlan);
    assert_eq!(
        rejection(|plan| plan.files[0].text += "server 80 {}"),
        ErrorCode::UnsupportedFeature
    );
    assert_eq!(
        rejection(|plan| plan.files[0].text += "include \"x.nx\""),
        ErrorCode::IncludeNotFound
    );
}

#[test]
fn deep_nesting_is_rejected_and_long_chains_are_not() {
    for opening in [
        "(",
        "[",
        "-",
        "not ",
        "f(",
        "if (1) {",
        "match 1 { _ => {",
        "x |> (",
    ] {
        let source = in_flow(&opening.repeat(50_000));
        let checked = check_source(&source, None, &create_sources(&[]), HarnessMode::Off);
        let codes: Vec<_> = checked
            .findings
            .iter()
            .map(|finding| finding.diagnostic.code)
            .collect();
        assert!(
            codes.contains(&ErrorCode::NestingLimit),
            "{opening}: {codes:?}"
        );
        checked.program.create_outlines();
    }
    for link in [" + 1", ".field", " >> A", " fallback 1"] {
        let source = in_flow(&format!("x = main{}", link.repeat(20_000)));
        assert_eq!(list_findings(&source, HarnessMode::Warn), [""; 0], "{link}");
    }
}

#[test]
fn outline_shows_agents_in_running_order() {
    fn render_outline(steps: &[OutlineStep]) -> String {
        let drawn = steps.iter().map(|step| {
            let branches: Vec<_> = step
                .branches
                .iter()
                .map(|branch| render_outline(&branch.steps))
                .collect();
            if branches.is_empty() {
                step.label.clone()
            } else {
                format!("{:?}({})", step.kind, branches.join(" | "))
            }
        });
        drawn.collect::<Vec<_>>().join(" ")
    }
    let source = in_flow("x = A.run(1) |>> [A, B] &>> B; while (x) { x = x ?? A : B } main()");
    let checked = check_source(&source, None, &create_sources(&[]), HarnessMode::Off);
    assert_eq!(
        render_outline(&checked.program.create_outlines()[0].steps),
        "A Parallel(A | B) B Loop(Choice(A | B)) main"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: prop::test_runner::RngSeed::Fixed(24),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn corrupted_program_gets_a_report(
        start in 0..EVERY_FORM.len(),
        length in 0..60_usize,
        inserted in "[\"#{}()\\[\\]\\\\é;.]{0,2}",
    ) {
        let rest = EVERY_FORM.get(start + length..).unwrap_or_default();
        let source = format!("{}{inserted}{rest}", &EVERY_FORM[..start]);
        let checked = check_source(&source, None, &create_sources(&[]), HarnessMode::Warn);
        checked.program.create_outlines();
        for finding in &checked.findings {
            prop_assert!(source.get(finding.diagnostic.span.range()).is_some());
        }
        let compiled = compile_source(&source, None, &create_sources(&[]), HarnessMode::Warn);
        prop_assert_eq!(compiled.is_ok(), checked.is_valid());
    }
}
