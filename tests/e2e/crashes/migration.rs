//! The first commands that write to the files of an earlier release.

use std::fs;
use std::process::Command;

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::Value;

use super::{ExitedProcess, Job, Progress};
use crate::formats::{create_project_with_model, create_sample_project, list_locked_code};

const LOCKFILE: &str = "shop.nx.lock";
const STORE: &str = ".nexa/sample.sqlite3";
const OLD_MEMORY: &str = ".nexa_cache/Diarist_memory.json";
const NEW_MEMORY: &str = ".nexa_cache/chat.nx.Diarist.memory.jsonl";
/// It makes the memory large enough to fill a disk.
const PADDING_LENGTH: usize = 1 << 18;

/// A build that writes to an earlier release's store, and replaces a version 1 lockfile.
pub struct LockfileMigration {
    project: Project,
    old_lockfile: String,
}

impl Job for LockfileMigration {
    fn set_up() -> Self {
        let project = create_sample_project();
        project
            .write_file(STORE, fs::read(project.path("state.sqlite3")).unwrap())
            .write_file(".nexa/.gitignore", "*\n");
        Self {
            old_lockfile: project.read_file(LOCKFILE),
            project,
        }
    }

    fn project(&self) -> &Project {
        &self.project
    }

    fn create_command(&self) -> Command {
        self.project
            .create_nexa_command(&["build", "shop.nx", "--state", STORE])
    }

    fn has_first_effect(&self) -> bool {
        let log = self.project.path(&format!("{STORE}-wal"));
        log.metadata().is_ok_and(|metadata| metadata.len() > 0)
    }

    fn assert_recovers(&self, process: &ExitedProcess) -> Progress {
        let project = &self.project;
        let is_migrated = project.read_file(LOCKFILE) != self.old_lockfile;
        assert!(is_migrated || process.output.exit_code != Some(0));
        let progress = match (is_migrated, self.has_first_effect()) {
            (true, _) => Progress::Complete,
            (false, true) => Progress::Partial,
            (false, false) => Progress::NotStarted,
        };
        self.run_with_store(&["build", "shop.nx", "--locked", "--json"]);
        let report = self.run_with_store(&["build", "shop.nx", "--json"]);
        assert_eq!(report["results"][0]["model_calls"], 0);
        let lockfile = project.read_file(LOCKFILE);
        assert!(lockfile.contains(r#""lock_version": 2"#));
        assert_eq!(
            list_locked_code(&lockfile),
            list_locked_code(&self.old_lockfile)
        );
        let proposals = self.run_with_store(&["open", "proposals"]);
        assert_eq!(proposals["proposals"][0]["status"], "applied");
        let activities = self.run_with_store(&["open", "activities"]);
        assert_eq!(activities["activities"].as_array().unwrap().len(), 2);
        progress
    }
}

impl LockfileMigration {
    fn run_with_store(&self, arguments: &[&str]) -> Value {
        let output = self
            .project
            .run_nexa(&[arguments, &["--state", STORE]].concat());
        output.assert_success().parse_json()
    }
}

/// An agent's turn, which copies its version 1 memory into a log.
pub struct MemoryMigration {
    project: Project,
    model: ScriptedModel,
}

impl Job for MemoryMigration {
    fn set_up() -> Self {
        let (project, model) = create_project_with_model();
        let padded_reply = format!("Noted.{}", "~".repeat(PADDING_LENGTH));
        let memory = project.read_file("memory.json");
        project.write_file(OLD_MEMORY, memory.replace("Noted.", &padded_reply));
        Self { project, model }
    }

    fn project(&self) -> &Project {
        &self.project
    }

    fn create_command(&self) -> Command {
        self.project.create_nexa_command(&["run", "chat.nx"])
    }

    fn has_first_effect(&self) -> bool {
        self.project.path(NEW_MEMORY).exists()
    }

    fn assert_recovers(&self, process: &ExitedProcess) -> Progress {
        let had_log = self.has_first_effect();
        self.project.run_nexa(&["run", "chat.nx"]).assert_success();
        let prompt = self.model.get_requests().last().unwrap().get_prompt();
        assert_eq!(prompt.matches('~').count(), PADDING_LENGTH);
        let prompt = prompt.replace('~', "");
        let (_, conversation) = prompt.split_once("Hello.").unwrap();
        let has_new_turn = conversation == "\nNoted.\nHello.\nNew.\nHello.";
        assert!(
            has_new_turn || conversation == "\nNoted.\nHello.",
            "{prompt}"
        );
        assert!(has_new_turn || process.output.exit_code != Some(0));
        match (has_new_turn, had_log) {
            (true, _) => Progress::Complete,
            (false, true) => Progress::Partial,
            (false, false) => Progress::NotStarted,
        }
    }
}
