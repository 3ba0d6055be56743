//! `nexa init --repository` and `nexa prepare` on ordinary projects, with packages from the registries.

use super::*;

fn create_project(files: &[(&str, &str)]) -> Repository {
    let model = ScriptedModel::with_replies([]);
    let mut project = Project::new();
    project.set_variable("LLAMA_CPP_BASE_URL", model.url());
    for (path, content) in files {
        project.write_file(path, content);
    }
    project
        .run_nexa(&[
            "init",
            "--repository",
            "--provider",
            "llama.cpp",
            "--model",
            "m",
        ])
        .assert_success();
    Repository { project, model }
}

fn prepare_and_submit(repository: &Repository, edits: &[Value]) -> Value {
    repository.project.run_nexa(&["prepare"]).assert_success();
    repository
        .run_request([create_edits_reply(edits)], &[])
        .assert_success()
        .parse_json()
}

#[test]
fn python_project_gets_its_test_dependencies_and_the_metadata_of_the_patched_tree() {
    let pyproject = r#"
[build-system]
requires = []
build-backend = "absent"
[project]
name = "My.Calc"
version = "1.0"
dependencies = ["six", "colorama; sys_platform == 'win32'"]
optional-dependencies = {names = ["idna"], docs = ["sphinx"]}
scripts = {calc = "my_calc:main"}
[dependency-groups]
base = ["my-calc[names]", "remote @ https://example.invalid/remote.zip"]
test = [{include-group = "base"}]
dev = ["mypy"]
[tool.pytest.ini_options]
addopts = "-x"
"#;
    let lockfile = "[[package]]\nname = 'six'\nversion = '1.16.0'\nsource = {registry = 'https://pypi.org/simple'}\n";
    let tests = r#"import importlib.metadata, subprocess
import idna, six
def test_broken():
    assert False
def test_version():
    assert importlib.metadata.version("my-calc") == "1.1"
def test_script():
    assert subprocess.check_output(["calc"], cwd="/") == b"5\n"
"#;
    let repository = create_project(&[
        ("pyproject.toml", pyproject),
        ("uv.lock", lockfile),
        ("src/my_calc/__init__.py", "def main():\n    print(2 - 3)\n"),
        ("tests/test_calc.py", tests),
    ]);
    repository
        .run_request([], &[])
        .assert_error_code("packages_missing");
    let edits = [
        create_replace_edit("src/my_calc/__init__.py", "2 - 3", "2 + 3"),
        create_replace_edit("pyproject.toml", "1.0", "1.1"),
    ];
    let report = prepare_and_submit(&repository, &edits);
    assert_eq!(
        report["tests"]["fixed"],
        json!([
            "tests/test_calc.py::test_script",
            "tests/test_calc.py::test_version"
        ])
    );
    assert_eq!(
        report["tests"]["already_failing"],
        json!(["tests/test_calc.py::test_broken"])
    );
    let pins = repository.project.read_file("nexa-requirements.txt");
    assert!(
        pins.contains("\nsix==1.16.0\n") && pins.contains("\nidna=="),
        "{pins}"
    );
    assert!(
        ["colorama", "sphinx", "mypy", "remote"]
            .iter()
            .all(|name| !pins.contains(name)),
        "{pins}"
    );
}

#[test]
fn setup_py_never_runs_and_requirements_files_and_selected_tests_are_used() {
    let repository = create_project(&[
        (
            "setup.py",
            "open('ran', 'w')\nsetup(name='calc', install_requires=['six>=1'])\n",
        ),
        ("requirements/test.txt", "-e .\n-r base.txt\n"),
        ("requirements/base.txt", "idna  # Names.\n"),
        ("calc.py", BUGGY),
        (
            "test_calc.py",
            "import calc, idna, six\ndef test_add():\n    assert calc.add(2, 3) == 5\ndef test_other():\n    pass\n",
        ),
    ]);
    repository.model.push_reply(MockResponse::tool_call(
        "run_tests",
        json!({"tests": ["test_calc.py::test_other"]}),
    ));
    let report = prepare_and_submit(
        &repository,
        &[create_replace_edit("calc.py", "a - b", "a + b")],
    );
    assert!(
        repository.model.get_requests()[1]
            .get_last_message()
            .contains("0 failed, 1 passed")
    );
    assert_eq!(report["tests"]["fixed"], json!(["test_calc.py::test_add"]));
    assert!(!repository.project.path("ran").exists());
}

fn assert_javascript_project_is_fixed(runner: &str, script: &str, imports: &str) {
    let manifest = json!({
        "name": "calc",
        "scripts": {"test": "npm run lint && nyc npm run unit", "unit": script, "postinstall": "exit 1"},
        "devDependencies": {runner: "latest"},
    });
    let tests = format!(
        "{imports}\ndescribe('calc', () => {{\n  it('is broken', () => assert.fail());\n  it('adds', () => assert.equal(calc.add(2, 3), 5));\n}});\n"
    );
    let repository = create_project(&[
        ("package.json", &manifest.to_string()),
        ("calc.js", "exports.add = (a, b) => a - b;\n"),
        ("test/calc.test.js", &tests),
    ]);
    let report = prepare_and_submit(
        &repository,
        &[create_replace_edit("calc.js", "a - b", "a + b")],
    );
    let [fixed, already_failing] =
        ["fixed", "already_failing"].map(|key| get_string(&report["tests"][key][0]));
    assert!(
        fixed.starts_with("test/calc.test.js::calc") && fixed.ends_with("adds"),
        "{report}"
    );
    assert!(already_failing.ends_with("is broken"), "{report}");
    assert!(!repository.project.path("node_modules").exists());
}

const COMMONJS_IMPORTS: &str =
    "const assert = require('node:assert');\nconst calc = require('../calc.js');";

#[test]
fn mocha_project_is_fixed() {
    assert_javascript_project_is_fixed("mocha", "c8 mocha --bail --reporter dot", COMMONJS_IMPORTS);
}

#[test]
fn jest_project_is_fixed() {
    assert_javascript_project_is_fixed(
        "jest",
        "NODE_ENV=test jest --coverage --bail",
        COMMONJS_IMPORTS,
    );
}

#[test]
fn vitest_project_is_fixed() {
    let imports = "import assert from 'node:assert';\nimport { describe, it } from 'vitest';\nimport calc from '../calc.js';";
    assert_javascript_project_is_fixed("vitest", "vitest --bail=1", imports);
}

#[test]
fn npm_lockfile_with_a_git_dependency_is_refused() {
    let lockfile = |package: Value| {
        json!({"lockfileVersion": 3, "packages": {"": {}, "node_modules/a": package}}).to_string()
    };
    let repository = create_project(&[
        ("package.json", "{}"),
        ("package-lock.json", &lockfile(json!({"version": "1.0.0"}))),
    ]);
    assert!(
        repository
            .project
            .read_file("nexa.json")
            .contains(r#""requirements": "package-lock.json""#)
    );
    for package in [
        json!({"version": "1.0.0", "resolved": "git+ssh://example.invalid/a.git"}),
        json!({"version": "1.0.0", "dependencies": {"b": "file:../b"}}),
        json!({"link": true}),
    ] {
        repository
            .project
            .write_file("package-lock.json", lockfile(package));
        repository
            .project
            .run_nexa(&["prepare"])
            .assert_error_code("requirements_invalid");
    }
}
