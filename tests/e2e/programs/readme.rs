//! Runs the README's first example verbatim.

use nexa_tests::Project;
use nexa_tests::markdown::Page;
use nexa_tests::model::ScriptedModel;

use super::run_python;
use crate::build::create_code_reply;

#[test]
fn readme_example_builds_and_prints_the_stated_output() {
    let readme = Page::read_file("README.md");
    let script = readme.get_code("python")[0];
    let model = ScriptedModel::with_replies([create_code_reply(
        "import re\ndef solve(inputs): return '-'.join(re.findall('[a-z0-9]+', inputs['title'].lower()))",
    )]);
    let mut project = Project::new();
    project.set_variable("OLLAMA_BASE_URL", model.url());
    project
        .run_nexa(&["init", "--provider", "ollama", "--model", "small"])
        .assert_success();
    project.write_file("main.nx", readme.get_code("nexa")[0]);
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&["export", "--out", "text"])
        .assert_success();
    let (_, expected_stdout) = script.split_once("# ").unwrap();
    assert_eq!(
        run_python(&project, &["-c", script])
            .assert_success()
            .stdout,
        expected_stdout
    );
}
