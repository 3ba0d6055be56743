//! `nexa harden`, which caches another model's candidate and the suggested inputs.

use std::process::Command;

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::json;

use super::{ExitedProcess, Job, Progress};
use crate::hardening::alternatives::create_alternative_project;

/// The build that precedes hardening makes one request.
const BUILD_REQUEST_COUNT: usize = 1;

pub struct Harden {
    project: Project,
    model: ScriptedModel,
    lockfile: String,
}

impl Job for Harden {
    fn set_up() -> Self {
        let (project, model) =
            create_alternative_project(json!({"requires": "len(xs) > 0", "inputs": []}));
        assert_eq!(model.get_requests().len(), BUILD_REQUEST_COUNT);
        Self {
            lockfile: project.read_file("p.nx.lock"),
            project,
            model,
        }
    }

    fn project(&self) -> &Project {
        &self.project
    }

    fn create_command(&self) -> Command {
        self.project.create_nexa_command(&["harden"])
    }

    fn has_first_effect(&self) -> bool {
        self.model.get_requests().len() > BUILD_REQUEST_COUNT
    }

    fn assert_recovers(&self, process: &ExitedProcess) -> Progress {
        let progress = match (process.output.exit_code, self.has_first_effect()) {
            (Some(0), _) => Progress::Complete,
            (_, true) => Progress::Partial,
            (_, false) => Progress::NotStarted,
        };
        assert_eq!(self.project.read_file("p.nx.lock"), self.lockfile);
        let report = self
            .project
            .run_nexa(&["harden", "--json"])
            .assert_success()
            .parse_json();
        let goal = &report["goals"][0];
        assert_eq!(goal["suggested_requires"], "len(xs) > 0", "{report}");
        assert_eq!(
            goal["questions"][0]["outcomes"][1]["sources"],
            json!(["other"]),
            "{report}"
        );
        if progress == Progress::Complete {
            assert_eq!(report["usage"]["model_calls"], 0);
            let call = goal["questions"][0]["call"].as_str().unwrap();
            assert!(process.output.stdout.contains(call));
        }
        progress
    }
}
