//! Runs the code blocks of docs/tutorial.md in order. It installs FastAPI from the package index.

use nexa_tests::Project;
use nexa_tests::markdown::Page;
use nexa_tests::model::{MockResponse, RecordedRequest, ScriptedModel};

use super::run_python;
use crate::build::create_code_reply;

const SUBTOTAL: &str = "from decimal import Decimal
def subtotal(lines):
    return sum((line['quantity'] * line['price'] for line in lines), Decimal(0))
";
const SCHEDULE: &str = "from datetime import timedelta
from decimal import Decimal
class PlanError(ValueError): pass
def schedule(total, start, parts):
    if parts < 1:
        raise PlanError('parts must be at least 1')
    cents, extra = divmod(int(total * 100), parts)
    return [(start + timedelta(30 * n), Decimal(cents + (n < extra)).scaleb(-2)) for n in range(parts)]
";

fn create_reply(request: &RecordedRequest) -> MockResponse {
    let is_subtotal = request.get_prompt().contains("Goal: subtotal");
    create_code_reply(if is_subtotal { SUBTOTAL } else { SCHEDULE })
}

#[test]
fn tutorial_steps_succeed_with_one_model_call_for_each_goal() {
    let model = ScriptedModel::with_responder(create_reply);
    let mut project = Project::new();
    let packages = project.home_directory().join("packages");
    let packages = packages.to_str().unwrap();
    project
        .set_variable("OLLAMA_BASE_URL", model.url())
        .set_variable("PYTHONPATH", packages);
    for block in Page::read_file("docs/tutorial.md").code_blocks {
        match block.language.as_str() {
            "nexa" => {
                project.write_file("main.nx", block.text);
            }
            "csv" => {
                project.write_file("checks/schedule.csv", block.text);
            }
            "sh" => {
                for line in block.text.lines() {
                    let words = shlex::split(line).unwrap();
                    let words: Vec<_> = words.iter().map(String::as_str).collect();
                    let output = match words.as_slice() {
                        ["nexa", arguments @ ..] => project.run_nexa(arguments),
                        ["pip", "install", ..] => {
                            let arguments = [&["-m"], &words[..], &["-q", "--target", packages]];
                            run_python(&project, &arguments.concat())
                        }
                        _ => panic!("the tutorial has an untested command: {line}"),
                    };
                    output.assert_success();
                }
            }
            "python" if block.text.starts_with("# app.py") => {
                project.write_file("app.py", block.text);
            }
            "python" => {
                let comments = block
                    .text
                    .lines()
                    .filter_map(|line| line.strip_prefix("# "));
                let output = run_python(&project, &["-c", &block.text]).assert_success();
                assert_eq!(
                    output.stdout.lines().collect::<Vec<_>>(),
                    comments.collect::<Vec<_>>()
                );
            }
            language => panic!("the tutorial has a block in an untested language: {language}"),
        }
    }
    assert_eq!(model.get_requests().len(), 2);
}
