//! `nexa check`, `nexa schema` and `nexa completions`.

use nexa_tests::Project;
use serde_json::{Value, json};

use super::{ENVIRONMENT, SHOP, create_shop_project};

fn create_invalid_source() -> String {
    SHOP.replace("[rate]", "[rat]").replace("0.25", "\"1\"")
}

#[test]
fn valid_program_is_reported_with_its_obligations() {
    let project = create_shop_project();
    let output = project.run_nexa(&["check", "shop.nx"]).assert_success();
    assert_eq!(
        (&*output.stdout, &*output.stderr),
        ("Checked shop.nx; 0 open obligation(s)\n", "")
    );

    project.copy_from_repository("examples/open_programs/sum.nx", "sum/sum.nx");
    let report = project
        .run_nexa(&["check", "sum/sum.nx", "--json"])
        .assert_success()
        .parse_json();
    let keys: Vec<_> = report.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["program", "diagnostics", "obligations", "source_digest"]
    );
    assert_eq!(report["obligations"], json!(["total"]));
}

#[test]
fn diagnostics_have_the_same_locations_for_any_line_ending() {
    let project = create_shop_project();
    let expected = r#"error[type_mismatch]: `result` should be `Float`, but is `"1"`
 --> shop.nx:5:30
  |
5 |         implementation value "1"
  |                              ^^^

error[unknown_dependency]: there is no goal `rat`
  --> shop.nx:11:18
   |
11 |         depends [rat]
   |                  ^^^
   |
   = help: did you mean `rate`?

"#;
    for line_ending in ["\n", "\r\n", "\r"] {
        project.write_file(
            "shop.nx",
            format!(
                "\u{feff}{}",
                create_invalid_source().replace('\n', line_ending)
            ),
        );
        assert_eq!(
            project
                .run_nexa(&["check", "shop.nx"])
                .assert_exit_code(1)
                .stdout,
            expected
        );
    }
    project
        .run_nexa(&["check", "--format", "short"])
        .assert_stdout_contains("shop.nx:11:18: unknown_dependency: there is no goal `rat`\n");
}

#[test]
fn directory_is_searched_for_sources_of_both_languages() {
    let project = create_shop_project();
    project
        .write_file(
            "agents/main.nx",
            "include \"lib.nxlib\";\nflow main { greet() }",
        )
        .write_file("agents/lib.nxlib", "flow greet { print(\"hi\") }")
        .write_file("bad/shop.nx", create_invalid_source())
        .write_file("ignored/shop.nx", create_invalid_source())
        .write_file("latin1.nx", b"// \xe9")
        .write_file(".gitignore", "ignored/");
    project
        .run_nexa(&["check"])
        .assert_error_code("file_unreadable")
        .assert_stdout_contains("Checked agents/main.nx")
        .assert_stdout_contains("Checked shop.nx")
        .assert_stdout_contains("2 of 5 files failed");

    let lines = project
        .run_nexa(&["check", "--json", "agents", "shop.nx"])
        .assert_success()
        .stdout;
    let paths: Vec<_> = lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["path"].clone())
        .collect();
    assert_eq!(paths, ["agents/lib.nxlib", "agents/main.nx", "shop.nx"]);
    Project::new()
        .run_nexa(&["check"])
        .assert_error_code("source_required");
    project
        .run_nexa(&["check", "--json", "lost.nx"])
        .assert_error_code("file_missing");
}

#[test]
fn source_is_checked_against_its_default_environment_file() {
    let project = create_shop_project();
    project.replace_text("nexa.json", "checks.gross", "checks.gros");
    project
        .run_nexa(&["check"])
        .assert_success()
        .assert_stderr_contains("warning[checker_missing]");
    project
        .run_nexa(&["check", "--deny-warnings"])
        .assert_exit_code(1);
    project.write_file("other.json", ENVIRONMENT);
    project
        .run_nexa(&["check", "--deny-warnings", "--environment", "other.json"])
        .assert_success();

    project.replace_text("nexa.json", "\"expected\"", "\"expcted\"");
    project
        .run_nexa(&["check"])
        .assert_exit_code(1)
        .assert_stdout_contains("--> nexa.json:2:")
        .assert_stdout_contains("did you mean `expected`?");
}

#[test]
fn github_format_prints_one_annotation_for_each_diagnostic() {
    let mut project = Project::new();
    let root = project.directory().canonicalize().unwrap();
    project.set_variable("GITHUB_WORKSPACE", root.parent().unwrap().to_str().unwrap());
    project.write_file("a,b.nx", SHOP.replace("[rate]", "[rat]"));
    assert_eq!(
        project
            .run_nexa(&["check", "--format", "github"])
            .assert_exit_code(1)
            .stdout,
        "::error file=my projét/a%2Cb.nx,line=11,endLine=11,col=18,endColumn=21,title=unknown_dependency\
         ::there is no goal `rat`%0Ahint: did you mean `rate`?\n"
    );
}

#[test]
fn junit_format_has_a_case_for_each_source() {
    let project = create_shop_project();
    project.write_file("<bad>.nx", create_invalid_source());
    let output = project
        .run_nexa(&["check", "--format", "junit", ".", "lost.nx"])
        .assert_exit_code(1);
    output
        .assert_stdout_contains(r#"tests="3""#)
        .assert_stdout_contains(r#"failures="1""#)
        .assert_stdout_contains(r#"errors="1""#)
        .assert_stdout_contains("&lt;bad&gt;.nx:11:18: unknown_dependency");
}

#[test]
fn environment_schema_accepts_the_same_files_as_the_loader() {
    let project = create_shop_project();
    let validator =
        jsonschema::validator_for(&project.run_nexa(&["schema"]).assert_success().parse_json())
            .unwrap();
    let mut environment: Value = serde_json::from_str(ENVIRONMENT).unwrap();
    environment["$schema"] = json!("./nexa.schema.json");
    environment["limits"] = json!({"cpus": 2});
    environment["provider"] = json!({"preset": "ollama"});
    for (pointer, value, valid) in [
        ("/checks/0/cases/0/expected", json!(2.5), true),
        ("/limits/cpus", json!(0), false),
        ("/provider/preset", json!("olama"), false),
        ("/checks/0", json!({"tolerance": 0.5}), false),
        // A case file can supply the cases.
        ("/checks/0", json!({"name": "checks.gross"}), true),
    ] {
        let mut edited = environment.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        project.write_json("nexa.json", &edited);
        assert_eq!(
            (
                validator.is_valid(&edited),
                project.run_nexa(&["check"]).exit_code == Some(0)
            ),
            (valid, valid),
            "{pointer}"
        );
    }
}

#[test]
fn bash_completes_commands_from_the_generated_script() {
    let project = Project::new();
    project.write_file(
        "nexa.bash",
        project
            .run_nexa(&["completions", "bash"])
            .assert_success()
            .stdout,
    );
    let script =
        ". ./nexa.bash; COMP_WORDS=(nexa fm) COMP_CWORD=1; _nexa nexa fm nexa; echo $COMPREPLY";
    assert_eq!(
        project
            .create_command("bash")
            .args(["-c", script])
            .output()
            .unwrap()
            .stdout,
        b"fmt\n"
    );
}
