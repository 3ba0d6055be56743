//! An approved patch that changes, creates and deletes files.

use std::fs;
use std::process::Command;

use nexa_tests::Project;
use nexa_tests::model::{MockResponse, ScriptedModel};
use serde_json::json;

use super::{ExitedProcess, Job, Progress};
use crate::build::create_project_with_model;

type Content = Option<&'static str>;

/// The path of each file, and its content before and after the patch.
const FILES: [(&str, Content, Content); 6] = [
    ("a.txt", Some("old a\n"), Some("new a\n")),
    ("b.txt", Some("old b\n"), None),
    ("c.txt", None, Some("new c\n")),
    ("lib/d.txt", Some("old d\n"), Some("new d\n")),
    ("lib/e.txt", Some("old e\n"), Some("new e\n")),
    ("new/f.txt", None, Some("new f\n")),
];

pub struct Apply {
    project: Project,
    proposal: String,
    grant: String,
}

impl Job for Apply {
    fn set_up() -> Self {
        let edits = FILES.map(|(path, _, new)| json!({"path": path, "replace": new}));
        let patch = json!({"implementation": {"kind": "edits", "body": json!(edits).to_string()}});
        let model = ScriptedModel::with_replies([MockResponse::json(patch)]);
        let check = json!({"name": "checks.tests", "cases": [{"argv": ["grep", "new", "a.txt"]}]});
        let project = create_project_with_model(&model, json!({"checks": [check]}));
        project.copy_from_repository("examples/open_programs/maintain.nx", "p.nx");
        for (path, old, _) in FILES {
            if let Some(old) = old {
                project.write_file(path, old);
            }
        }
        let run_and_get_id = |arguments: &[&str], key: &str| {
            let result = project.run_nexa(arguments).assert_success().parse_json();
            result[key].as_str().unwrap().to_owned()
        };
        let run = ["run", "--repository=.", "--include=.", "--request=Renew."];
        let proposal = run_and_get_id(&run, "proposal_id");
        let grant = run_and_get_id(
            &["open", "approve", &proposal, "--actor=tester"],
            "grant_id",
        );
        Self {
            project,
            proposal,
            grant,
        }
    }

    fn project(&self) -> &Project {
        &self.project
    }

    fn create_command(&self) -> Command {
        self.project
            .create_nexa_command(&["open", "apply", &self.proposal, "--grant", &self.grant])
    }

    fn has_first_effect(&self) -> bool {
        let (path, old, _) = FILES[0];
        fs::read_to_string(self.project.path(path)).ok().as_deref() != old
    }

    fn assert_recovers(&self, process: &ExitedProcess) -> Progress {
        let Self {
            project,
            proposal,
            grant,
        } = self;
        let recovered = project.run_nexa(&["open", "recover", proposal]);
        let progress = if recovered.exit_code != Some(0) {
            recovered.assert_error_code("apply_missing");
            assert_eq!(self.count_patched_files(), 0);
            Progress::NotStarted
        } else {
            let journal = recovered.parse_json();
            assert_eq!(
                journal["written"].as_array().unwrap().len(),
                self.count_patched_files()
            );
            match journal["state"].as_str().unwrap() {
                "applied" => Progress::Complete,
                "interrupted" => Progress::Partial,
                _ => panic!("{journal}"),
            }
        };
        assert!(progress == Progress::Complete || process.output.exit_code != Some(0));

        project
            .run_nexa(&["open", "apply", proposal, "--grant", grant, "--resume"])
            .assert_success();
        assert_eq!(self.count_patched_files(), FILES.len());
        // The undo would fail if a file had been replaced twice, because its backup would be lost.
        project
            .run_nexa(&["open", "undo", proposal])
            .assert_success();
        assert_eq!(self.count_patched_files(), 0);
        progress
    }
}

impl Apply {
    /// Returns the number of files with their new content. Asserts that the others have the old
    /// one.
    fn count_patched_files(&self) -> usize {
        let is_new = |(path, old, new): &(&str, Content, Content)| {
            let content = fs::read_to_string(self.project.path(path)).ok();
            assert!(
                [*old, *new].contains(&content.as_deref()),
                "{path}: {content:?}"
            );
            content.as_deref() == *new
        };
        FILES.into_iter().filter(is_new).count()
    }
}
