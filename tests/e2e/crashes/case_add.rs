//! A goal's first `nexa case add`, which writes a case file and then the source.

use std::process::Command;

use nexa_tests::Project;

use super::{ExitedProcess, Job, Progress};
use crate::hardening::create_explicit_project;

const CASE_FILE: &str = "checks/double.jsonl";
const CASE_LINE: &str = "{\"input\": {\"n\":4}, \"expected\": 8}\n";
const ENSURE_LINE: &str = "    ensure checks.double\n";
const ARGUMENTS: [&str; 5] = [
    "case",
    "add",
    "--goal=double",
    r#"--input-json={"n": 4}"#,
    "--expected-json=8",
];

/// The source ends with a comment of `COMMENT_KIB`, which prolongs its write.
pub struct CaseAdd<const COMMENT_KIB: usize> {
    project: Project,
    original_source: String,
}

impl<const COMMENT_KIB: usize> Job for CaseAdd<COMMENT_KIB> {
    fn set_up() -> Self {
        let project = create_explicit_project(
            "double(n: Int) -> Int",
            r#"example {"n": 1} -> 2"#,
            "def double(n):\n    return 2 * n\n",
        );
        let comment = "x".repeat(COMMENT_KIB << 10);
        let original_source = format!("{}// {comment}\n", project.read_file("p.nx"));
        project.write_file("p.nx", &original_source);
        Self {
            project,
            original_source,
        }
    }

    fn project(&self) -> &Project {
        &self.project
    }

    fn create_command(&self) -> Command {
        self.project.create_nexa_command(&ARGUMENTS)
    }

    fn has_first_effect(&self) -> bool {
        self.project.path(CASE_FILE).exists()
    }

    fn assert_recovers(&self, process: &ExitedProcess) -> Progress {
        let project = &self.project;
        let has_ensure = project.read_file("p.nx").contains(ENSURE_LINE);
        let progress = match (self.has_first_effect(), has_ensure) {
            (false, false) => Progress::NotStarted,
            (true, false) => Progress::Partial,
            (true, true) => Progress::Complete,
            (false, true) => panic!("the source names a check that has no case file"),
        };
        assert!(progress == Progress::Complete || process.output.exit_code != Some(0));

        project.run_nexa(&ARGUMENTS).assert_success();
        assert_eq!(project.read_file(CASE_FILE), CASE_LINE);
        let source = project.read_file("p.nx");
        assert!(source.replacen(ENSURE_LINE, "", 1) == self.original_source);
        project
            .run_nexa(&["build"])
            .assert_success()
            .assert_stderr_contains("checks.double: 1 case");
        progress
    }
}
