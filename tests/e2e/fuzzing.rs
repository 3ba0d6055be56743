//! Runs the fuzz targets on sample inputs, which also compiles and lints them without libFuzzer.

#[path = "../../fuzz/targets/capsule.rs"]
mod capsule;
#[path = "../../fuzz/targets/cases.rs"]
mod cases;
#[path = "../../fuzz/targets/editor.rs"]
mod editor;
#[path = "../../fuzz/targets/environment.rs"]
mod environment;
#[path = "../../fuzz/targets/formatter.rs"]
mod formatter;
#[path = "../../fuzz/targets/framing.rs"]
mod framing;
#[path = "../../fuzz/targets/intent.rs"]
mod intent;
#[path = "../../fuzz/targets/json.rs"]
mod json;
#[path = "../../fuzz/targets/junit.rs"]
mod junit;
#[path = "../../fuzz/targets/lock.rs"]
mod lock;
#[path = "../../fuzz/targets/parsers.rs"]
mod parsers;
#[path = "../../fuzz/targets/plan.rs"]
mod plan;
#[path = "../../fuzz/targets/reply.rs"]
mod reply;
#[path = "../../fuzz/targets/requirements.rs"]
mod requirements;
#[path = "../../fuzz/targets/response.rs"]
mod response;
#[path = "../../fuzz/targets/typescript.rs"]
mod typescript;

use std::fs;
use std::path::Path;

use nexa_tests::get_repository_root;

type CheckInput = fn(&str);

const SOURCE_CHECKS: [CheckInput; 3] = [
    parsers::check_input,
    formatter::check_input,
    editor::check_input,
];

/// Runs `check` on the repository file at `path`, and on seven of its prefixes.
fn check_sample(path: impl AsRef<Path>, check: CheckInput) {
    let text = fs::read_to_string(get_repository_root().join(path)).unwrap();
    for eighths in 1..=8 {
        check(&text[..text.floor_char_boundary(text.len() * eighths / 8)]);
    }
}

#[test]
fn fuzz_targets_pass_on_their_seeds_and_their_prefixes() {
    let targets: [(&str, CheckInput); 6] = [
        ("cases", cases::check_input),
        ("intent", intent::check_input),
        ("junit", junit::check_input),
        ("lock", lock::check_input),
        ("reply", reply::check_input),
        ("response", response::check_input),
    ];
    for (name, check) in targets {
        for entry in fs::read_dir(get_repository_root().join("fuzz/seeds").join(name)).unwrap() {
            check_sample(entry.unwrap().path(), check);
        }
    }
}

#[test]
fn fuzz_targets_pass_on_samples_and_their_prefixes() {
    for check in SOURCE_CHECKS {
        check_sample("executor/cli/templates/main.nx", check);
        check_sample("frontend-wasm/core/src/agent/every_form.nx", check);
    }
    for check in [json::check_input, environment::check_input] {
        check_sample("executor/cli/templates/nexa.json", check);
    }
    check_sample("tests/formats/1/capsule.json", capsule::check_input);
    check_sample("tests/formats/1/shop.nx.lock", lock::check_input);
    check_sample("tests/formats/1/plan.json", plan::check_input);
    check_sample("tests/formats/1/agent-plan.json", plan::check_input);
    check_sample("tests/e2e/targets/syntax.ts", typescript::check_input);
    reply::check_input(r#""def solve(x): pass\ndef f(x):\n    return solve(x)\nprint(f(1))",}}"#);
    reply::check_input("import os, re\ndef f(a, b=1):\n    x = a\n    return re.sub(x, b)\n");
    cases::check_input("A;b;Expected\r\n1,5;31.03.2027;2\r\n\"3");
    requirements::check_input(b"Six[a] == 1.0 ; os_name == 'posix' --hash=sha256:aa");
    junit::check_input(r#"a"><failure message="&lt;">&#65;</failure></testcase>"#);
    framing::check_input(b"l\0\0\0\x02hir\0\0\0\x011e\xff\0\0\0");
}
