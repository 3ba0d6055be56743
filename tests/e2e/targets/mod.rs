//! The behaviour that every target shares, and what is particular to TypeScript.

mod conformance;
mod typescript;

use nexa_core::open::Target;
use nexa_tests::Project;
use nexa_tests::model::{MockResponse, ScriptedModel};
use serde_json::{Value, json};

use crate::build::{create_program, create_project_with_model};

/// A target, and the environment fields that select a sandbox.
struct Setup {
    target: Target,
    environment: Value,
}

impl Setup {
    fn select<T>(&self, python: T, typescript: T) -> T {
        match self.target {
            Target::Python => python,
            Target::TypeScript => typescript,
        }
    }

    fn create_reply(&self, body: &str) -> MockResponse {
        let implementation = json!({"kind": self.target, "body": body});
        MockResponse::json(json!({"implementation": implementation, "clarification": ""}))
    }

    /// Returns a project with `members` in `p.nx`, whose model replies with each of `bodies`.
    fn create_project(&self, members: &str, bodies: &[&str]) -> (Project, ScriptedModel) {
        let model = ScriptedModel::with_replies(bodies.iter().map(|body| self.create_reply(body)));
        let project = create_project_with_model(&model, self.environment.clone());
        let target = self.target.get_keyword();
        project.write_file(
            "p.nx",
            create_program(&format!("target {target}\n{members}")),
        );
        (project, model)
    }

    /// Returns a goal whose implementation is `code`.
    fn create_explicit_goal(&self, signature: &str, clauses: &str, code: &str) -> String {
        let implementation = format!(
            "implementation {} {}",
            self.target.get_keyword(),
            json!(code)
        );
        create_goal(signature, &format!("{clauses}\n{implementation}"))
    }
}

fn create_goal(signature: &str, clauses: &str) -> String {
    format!(
        "goal {signature} {{ intent \"As its name says.\" capabilities [sandbox.exec] {clauses} }}\n"
    )
}

/// Returns the first failed case of the first goal, after a build that failed.
fn build_and_get_failed_case(project: &Project) -> Value {
    project.run_nexa(&["build"]).assert_exit_code(1);
    let report = project.run_nexa(&["show", "--json"]).parse_json();
    let evidence = report["goals"][0]["evidence"].as_array().unwrap().iter();
    let mut cases = evidence.flat_map(|record| record["cases"].as_array().into_iter().flatten());
    cases
        .find(|case| case["passed"] == false)
        .unwrap_or_else(|| panic!("{report}"))
        .clone()
}
