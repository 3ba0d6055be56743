//! Repository changes from request to apply: no data is lost, and no unapproved patch is written.

mod applying;
mod conversation;
mod crashes;
mod evidence;
#[cfg(feature = "registries")]
mod example;
mod grants;
mod proposing;
mod reserved_files;
mod revising;
#[cfg(feature = "registries")]
mod setup;
mod sidecar;
mod snapshots;
mod terminal;
mod upgrade;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nexa_tests::model::{MockResponse, ScriptedModel};
use nexa_tests::{Output, Project};
use serde_json::{Value, json};

use crate::build::create_project_with_model;
use crate::runtime::{create_implementation_reply, get_string};

const BUGGY: &str = "def add(a, b):\n    return a - b\n";
const FIXED: &str = "def add(a, b):\n    return a + b\n";
const TEST: &str = "from pkg.calc import add\nassert add(2, 3) == 5, f'got {add(2, 3)}'\n";
const REQUEST: &str = "Two and three do not make five";

/// A git repository with one bug, and a scripted model.
struct Repository {
    project: Project,
    model: ScriptedModel,
}

/// The mode and content of each file, keyed by path.
type Files = BTreeMap<String, (u32, Vec<u8>)>;

impl Repository {
    fn new() -> Self {
        let model = ScriptedModel::with_replies([]);
        let project = create_project_with_model(&model, json!({}));
        project
            .copy_from_repository("examples/open_programs/maintain.nx", "maintain.nx")
            .write_file("pkg/calc.py", BUGGY)
            .write_file("tests/check.py", TEST);
        let repository = Self { project, model };
        repository.run_git(&["init", "--quiet"]);
        repository.set_check(json!({"cases": [{"argv": ["python3", "-m", "tests.check"]}]}));
        repository
    }

    fn set_check(&self, mut check: Value) {
        check["name"] = json!("checks.tests");
        let environment = json!({
            "model": "scripted", "model_pinned": true, "allow_model": true, "provider": {}, "checks": [check],
        });
        self.project.write_json("nexa.json", &environment);
    }

    fn run_git(&self, arguments: &[&str]) -> String {
        let mut git = self.project.create_command("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]);
        Output::from(git.args(arguments).output().unwrap())
            .assert_success()
            .stdout
    }

    fn create_run_arguments<'a>(extra_arguments: &[&'a str]) -> Vec<&'a str> {
        let mut arguments = vec!["run", "--repository", ".", "--request", REQUEST];
        if !extra_arguments.contains(&"--include") {
            arguments.extend(["--include", "."]);
        }
        [&arguments, extra_arguments].concat()
    }

    fn run_request(
        &self,
        replies: impl IntoIterator<Item = MockResponse>,
        extra_arguments: &[&str],
    ) -> Output {
        for reply in replies {
            self.model.push_reply(reply);
        }
        self.project
            .run_nexa(&Self::create_run_arguments(extra_arguments))
    }

    /// Runs a request to which the model replies with `changes`, and returns the proposal's id.
    fn create_proposal(&self, changes: &[Value]) -> String {
        get_string(
            &self
                .run_request([create_edits_reply(changes)], &[])
                .assert_success()
                .parse_json()["proposal_id"],
        )
    }

    fn run_open(&self, arguments: &[&str]) -> Output {
        self.project.run_nexa(&[&["open"], arguments].concat())
    }

    /// Approves `proposal` and returns the grant's id.
    fn approve_proposal(&self, proposal: &str) -> String {
        let approval = self.run_open(&["approve", proposal, "--actor", "tester"]);
        get_string(&approval.assert_success().parse_json()["grant_id"])
    }

    fn create_approved_proposal(&self, changes: &[Value]) -> (String, String) {
        let proposal = self.create_proposal(changes);
        let grant = self.approve_proposal(&proposal);
        (proposal, grant)
    }

    fn apply_proposal(&self, proposal: &str, grant: &str) -> Output {
        self.run_open(&["apply", proposal, "--grant", grant])
    }

    /// Asserts that the apply fails with `code` and changes no file.
    #[track_caller]
    fn assert_apply_fails(&self, proposal: &str, grant: &str, code: &str) {
        let before = self.read_files();
        self.apply_proposal(proposal, grant).assert_error_code(code);
        assert_eq!(self.read_files(), before);
    }

    fn list_prompts(&self) -> Vec<String> {
        self.model
            .get_requests()
            .iter()
            .map(|request| request.get_prompt())
            .collect()
    }

    /// Returns the status of each proposal, newest first.
    fn list_statuses(&self) -> Vec<String> {
        let listing = self.run_open(&["proposals"]).assert_success().parse_json();
        let proposals = listing["proposals"].as_array().unwrap().iter();
        proposals
            .map(|proposal| get_string(&proposal["status"]))
            .collect()
    }

    fn read_files(&self) -> Files {
        read_directory_files(&self.project.directory())
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.project.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
}

fn read_directory_files(directory: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let (name, metadata) = (
            entry.file_name().into_string().unwrap(),
            entry.metadata().unwrap(),
        );
        if metadata.is_file() {
            let mode = metadata.permissions().mode() & 0o777;
            files.insert(name, (mode, fs::read(entry.path()).unwrap()));
        } else if metadata.is_dir() && name != ".git" && name != ".nexa" {
            let nested_files = read_directory_files(&entry.path()).into_iter();
            files.extend(nested_files.map(|(path, file)| (format!("{name}/{path}"), file)));
        }
    }
    files
}

fn create_edits_reply(changes: &[Value]) -> MockResponse {
    create_implementation_reply("edits", &json!(changes).to_string())
}

fn create_replace_edit(path: &str, find: &str, replace: &str) -> Value {
    json!({"path": path, "find": find, "replace": replace})
}

/// Returns an edit that writes `content` to `path`, or deletes the file if it is `None`.
fn create_write_edit(path: &str, content: Option<&str>) -> Value {
    json!({"path": path, "find": null, "replace": content})
}

fn create_fix_edit() -> Value {
    create_replace_edit("pkg/calc.py", "a - b", "a + b")
}
