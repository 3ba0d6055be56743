//! `nexa init` and `nexa export` for TypeScript. The npm package's tests run `tsc` on an export.

use nexa_tests::{Output, Project};

const EXPORT: [&str; 3] = ["export", "--out", "lib"];
const CHECK: [&str; 4] = ["export", "--out", "lib", "--check"];

fn export_sample_project() -> Project {
    let project = Project::new();
    project
        .run_nexa(&["init", "--target", "typescript"])
        .assert_success();
    project.run_nexa(&["fmt", "--check"]).assert_success();
    project.run_nexa(&["build"]).assert_success();
    project.run_nexa(&EXPORT).assert_success();
    project
}

fn list_exported_files(project: &Project) -> Vec<String> {
    let entries = std::fs::read_dir(project.path("lib")).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn sample_project_exports_modules_whose_tests_pass() {
    let project = export_sample_project();
    project.run_nexa(&CHECK).assert_success();
    let mut node = project.create_command("node");
    Output::from(
        node.args(["--test", "--test-reporter=tap"])
            .output()
            .unwrap(),
    )
    .assert_success()
    .assert_stdout_contains("# pass 8\n");
}

#[test]
fn agent_project_accepts_submitted_typescript() {
    let project = Project::new();
    project
        .run_nexa(&["init", "--agent", "--target", "typescript"])
        .assert_success();
    project.write_file(
        "slug.ts",
        "export const slug = (title: string) => (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-');",
    );
    project
        .run_nexa(&["submit", "slug", "slug.ts"])
        .assert_success();
    project.run_nexa(&EXPORT).assert_success();
}

#[test]
fn renamed_goal_makes_the_export_stale_and_its_module_is_removed() {
    let project = export_sample_project();
    project.replace_text("main.nx", "goal slug", "goal hyphenate");
    project.replace_text("main.nx", "function slug", "function hyphenate");
    project.run_nexa(&["build"]).assert_success();
    project.run_nexa(&CHECK).assert_error_code("export_stale");
    project.run_nexa(&EXPORT).assert_success();
    assert_eq!(
        list_exported_files(&project),
        [
            "_goal_hyphenate.ts",
            "index.ts",
            "package.json",
            "test-goals.js"
        ]
    );
}

#[test]
fn edited_file_is_not_replaced() {
    for (name, from, to) in [
        ("lib/package.json", "module", "commonjs"),
        ("lib/_goal_slug.ts", "toLowerCase", "toUpperCase"),
    ] {
        let project = export_sample_project();
        project.replace_text(name, from, to);
        project
            .run_nexa(&EXPORT)
            .assert_error_code("export_conflict");
        assert!(project.read_file(name).contains(to));
    }
}

#[test]
fn export_of_another_program_is_not_replaced() {
    let project = export_sample_project();
    project.replace_text("main.nx", "program Main", "program Other");
    project
        .run_nexa(&EXPORT)
        .assert_error_code("export_conflict")
        .assert_stderr_contains("another program: Main, from main.nx");
}

#[test]
fn change_of_target_removes_the_files_of_the_previous_target() {
    let (project, python_project) = (export_sample_project(), Project::new());
    python_project.run_nexa(&["init"]).assert_success();
    project.write_file("main.nx", python_project.read_file("main.nx"));
    project.run_nexa(&["build"]).assert_success();
    project.run_nexa(&EXPORT).assert_success();
    assert_eq!(
        list_exported_files(&project),
        [
            "__init__.py",
            "_goal_slug.py",
            "_values.py",
            "py.typed",
            "test_goals.py"
        ]
    );
}

#[test]
fn code_that_prints_on_import_builds_and_is_not_exported() {
    let project = export_sample_project();
    project.replace_text(
        "main.nx",
        "export function",
        "console.log(1); export function",
    );
    project.run_nexa(&["build"]).assert_success();
    project.run_nexa(&["build", "--locked"]).assert_success();
    project
        .run_nexa(&EXPORT)
        .assert_error_code("inconsistent_code")
        .assert_stderr_contains("importing the code prints output");
}
