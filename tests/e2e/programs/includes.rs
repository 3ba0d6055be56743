//! A program in several files.

use nexa_tests::Project;

use super::{call_goal, run_python};

const LIBRARY: &str = r#"language "3.0"
type Money = Decimal
goal vat(net: Money) -> Money {
    intent "The tax." capabilities [sandbox.exec] example {"net": 100} -> 19 implementation file "vat.py"
}"#;
const CODE: &str = "from decimal import Decimal\ndef vat(net):\n    return net * Decimal('0.19')\n";
const SOURCE: &str = r#"language "3.0"
include "money.nxlib"
program Shop {
    goal gross(net: Money) -> Money {
        intent "With tax." capabilities [sandbox.exec] depends [vat] example {"net": 100} -> 119
        implementation python "def gross(net): return net + vat(net)"
    }
}"#;

fn build_project() -> Project {
    let project = Project::new();
    project
        .write_file("main.nx", SOURCE)
        .write_file("money.nxlib", LIBRARY)
        .write_file("vat.py", CODE);
    project.run_nexa(&["build"]).assert_success();
    project
}

#[test]
fn included_goals_share_one_lockfile_and_one_export() {
    let project = build_project();
    assert_eq!(call_goal(&project, "gross", r#"{"net": 10}"#), r#""11.90""#);
    project
        .run_nexa(&["export", "--out", "shop"])
        .assert_success();
    run_python(
        &project,
        &[
            "-c",
            "import shop; assert shop.gross(100) - shop.vat(100) == 100",
        ],
    )
    .assert_success();
}

#[test]
fn lockfile_depends_on_an_implementation_file_but_not_on_its_encoding() {
    let project = build_project();
    for (name, text) in [("money.nxlib", LIBRARY), ("vat.py", CODE)] {
        project.write_file(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    project.run_nexa(&["build", "--locked"]).assert_success();
    project.replace_text("vat.py", "0.19", "0.190");
    project
        .run_nexa(&["build", "--locked"])
        .assert_error_code("lock_mismatch")
        .assert_stderr_contains("`vat`");
}

#[test]
fn error_is_reported_in_the_file_that_has_it() {
    for (name, from, to, position) in [
        ("money.nxlib", "-> 19", "-> true", "money.nxlib:4:"),
        ("vat.py", "net *", "net * *", "vat.py:3:"),
        ("money.nxlib", "vat.py", "../vat.py", "money.nxlib:4:"),
        ("main.nx", "money.nxlib", "absent.nxlib", "main.nx:2:"),
    ] {
        let project = build_project();
        project
            .write_file("../vat.py", CODE)
            .replace_text(name, from, to);
        project
            .run_nexa(&["check", "main.nx", "--format", "short"])
            .assert_exit_code(1)
            .assert_output_contains(position);
    }
}
