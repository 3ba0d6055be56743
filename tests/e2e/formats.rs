//! Files that an earlier release stored. They are never regenerated, so every release must open
//! them.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use nexa_core::{agent, open};
use nexa_store::{HmacKey, Store, StoreError};
use nexa_tests::Project;
use nexa_tests::model::{API_KEY, MockResponse, ScriptedModel};
use serde_json::{Value, json};

const STATE_FLAG: &str = "--state=state.sqlite3";
const CHECKPOINT_FLAG: &str = "--checkpoint=agent-runs.sqlite3";

/// Returns a project with the sample files and their HMAC key. The key is public, and authenticates
/// nothing else.
pub fn create_sample_project() -> Project {
    let project = Project::new();
    project.copy_from_repository("tests/formats/1", ".");
    let state = project.home_directory().join("state/nexa");
    fs::create_dir_all(&state).unwrap();
    fs::copy(project.path("test-only-seal.key"), state.join("seal.key")).unwrap();
    project
}

pub fn create_project_with_model() -> (Project, ScriptedModel) {
    let (mut project, model) = (
        create_sample_project(),
        ScriptedModel::with_responder(|_| MockResponse::text("New.")),
    );
    project
        .set_variable("BASE_URL", model.url())
        .set_variable("API_KEY", API_KEY);
    (project, model)
}

fn run_for_json(project: &Project, arguments: &[&str]) -> Value {
    project.run_nexa(arguments).assert_success().parse_json()
}

/// Returns the name, code and basis of each entry of the lockfile `text`.
pub fn list_locked_code(text: &str) -> Vec<Value> {
    let lock: Value = serde_json::from_str(text).unwrap();
    let entries = lock["goals"].as_array().unwrap().iter();
    entries
        .map(|entry| json!([entry["name"], entry["code"], entry["basis"]]))
        .collect()
}

#[test]
fn stored_rows_pass_digest_or_hmac_verification() {
    let project = create_sample_project();
    let key = fs::read(project.path("test-only-seal.key")).unwrap();
    let key = HmacKey::from_bytes(key.try_into().unwrap()).unwrap();
    for name in ["state.sqlite3", "agent-runs.sqlite3"] {
        let store = Store::open_with_key(&project.path(name), key.clone()).unwrap();
        let connection = rusqlite::Connection::open(store.path()).unwrap();
        let query_column = |query: &str| -> Vec<String> {
            let mut query = connection.prepare(query).unwrap();
            let rows = query.query_map([], |row| row.get(0)).unwrap();
            rows.map(Result::unwrap).collect()
        };
        let read = store.read(|transaction| {
            for object in query_column("SELECT kind || ' ' || digest FROM objects") {
                let (kind, digest) = object.rsplit_once(' ').unwrap();
                transaction.get_bytes(kind, digest.parse().unwrap())?;
            }
            let mut authenticated_count = transaction.list_pointers::<Value>("")?.len();
            for stream in query_column("SELECT DISTINCT stream FROM entries") {
                authenticated_count += transaction.list_entries::<Value>(&stream, 0)?.len();
            }
            Ok::<_, StoreError>(authenticated_count)
        });
        let rows = query_column("SELECT name FROM pointers UNION ALL SELECT stream FROM entries");
        assert!(!rows.is_empty());
        assert_eq!(read.unwrap(), rows.len());
    }
}

#[test]
fn stored_lockfile_replays_and_migrates_with_or_without_stored_evidence() {
    for (state, attested) in [(STATE_FLAG, false), ("--state=empty", true)] {
        let project = create_sample_project();
        let lock = project.read_file("shop.nx.lock");
        let report = run_for_json(&project, &["build", "shop.nx", "--locked", "--json", state]);
        let review = report["results"][0]["evidence"]
            .as_array()
            .unwrap()
            .last()
            .unwrap();
        assert_eq!(review["kind"], "model_review");
        assert_eq!(review["attested"] == true, attested);
        assert_eq!(project.read_file("shop.nx.lock"), lock);
        project
            .run_nexa(&["build", "shop.nx", state])
            .assert_success()
            .assert_stderr_contains("0 model calls");
        let migrated = project.read_file("shop.nx.lock");
        assert!(migrated.contains(r#""lock_version": 2"#));
        assert_eq!(list_locked_code(&migrated), list_locked_code(&lock));
        project
            .run_nexa(&["build", "shop.nx", "--locked", state])
            .assert_success();
    }
}

#[test]
fn stored_recording_builds_the_same_code_formatted() {
    let project = create_sample_project();
    project
        .run_nexa(&["build", "shop.nx", "--lock=new.lock"])
        .assert_success()
        .assert_stderr_contains("2 model calls");
    assert_eq!(
        list_locked_code(&project.read_file("new.lock")),
        list_locked_code(&project.read_file("shop.nx.lock").replace('\'', "\\\""))
    );
}

#[test]
fn stored_revision_activities_proposal_grant_and_journal_open() {
    let project = create_sample_project();
    let run_open = |arguments: &[&str]| {
        run_for_json(&project, &[&["open"], arguments, &[STATE_FLAG]].concat())
    };
    let head = run_open(&["status", "shop"]);
    let activities = &run_open(&["activities"])["activities"];
    assert_eq!(activities.as_array().unwrap().len(), 2);
    for listed in activities.as_array().unwrap() {
        let activity = run_open(&["activities", listed["activity_id"].as_str().unwrap()]);
        assert_eq!(activity["revision"], head["revision"]);
        assert_eq!(activity["result"]["status"], "accepted");
    }
    let proposals = run_open(&["proposals"]);
    let id = proposals["proposals"][0]["proposal_id"].as_str().unwrap();
    let review = run_open(&["evidence", id, "--environment=nexa.json"]);
    assert!(
        review["diff"]
            .as_str()
            .unwrap()
            .contains("+open on Sundays")
    );
    assert_eq!(review["grants"][0]["grant"]["actor"], "tester");
    assert_eq!(review["journal"]["state"], "applied");
}

#[test]
fn stored_capsule_runs_without_a_model_call() {
    let run = ["run", "shop.nx", "--goal=count", "--capsule=capsule.json"];
    let input = r#"--input-json={"items": ["tea", "jam", "rye"]}"#;
    let result = &run_for_json(&create_sample_project(), &[&run[..], &[input]].concat())["result"];
    assert_eq!(
        (&result["output_json"], &result["model_calls"]),
        (&json!("3"), &json!(0))
    );
}

#[test]
fn stored_plans_match_their_sources() {
    let project = create_sample_project();
    let plan: open::Plan = serde_json::from_str(&project.read_file("plan.json")).unwrap();
    let source = open::check_source(
        &project.read_file("shop.nx"),
        &open::CheckOptions::default(),
    );
    let program = open::CheckedProgram::try_from(plan).unwrap();
    assert_eq!(program.get_digest(), source.program.unwrap().get_digest());

    let plan: agent::Plan = serde_json::from_str(&project.read_file("agent-plan.json")).unwrap();
    assert!(plan.validate_plan().unwrap().get("Clerk").is_some());
}

#[test]
fn stored_checkpoint_continues_with_its_history() {
    let (project, model) = create_project_with_model();
    let run_id = project.read_file("run-id.txt");
    let agent = [
        "agent",
        "agents.nx",
        "Clerk",
        CHECKPOINT_FLAG,
        "And now?",
        "--continue",
        run_id.trim(),
    ];
    assert_eq!(run_for_json(&project, &agent)["output"], "New.");
    let request = &model.get_requests()[0];
    assert_eq!(request.body["messages"][3]["content"], "5");
    assert!(request.get_prompt().ends_with("It is 5.\nAnd now?"));
}

#[test]
fn stored_memory_is_included_in_the_prompt() {
    let (project, model) = create_project_with_model();
    project.write_file(
        ".nexa_cache/Diarist_memory.json",
        project.read_file("memory.json"),
    );
    project.run_nexa(&["run", "chat.nx"]).assert_success();
    assert!(
        model.get_requests()[0]
            .get_prompt()
            .ends_with("Hello.\nNoted.\nHello.")
    );
}

/// A cache key includes the endpoint and an entry expires after a day, so the test overwrites a new
/// entry with the sample.
#[test]
fn stored_cache_entry_is_returned() {
    let (project, _model) = create_project_with_model();
    let run_agent =
        || run_for_json(&project, &["agent", "chat.nx", "Oracle", "Hello."])["output"].clone();
    assert_eq!(run_agent(), "New.");
    let mut files = fs::read_dir(project.path(".nexa_cache"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let entry = files
        .find(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        })
        .unwrap();
    let mut sample: Value = serde_json::from_str(&project.read_file("cached-reply.json")).unwrap();
    sample["created_at"] = json!(
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap()
            .as_secs()
    );
    fs::write(entry, sample.to_string()).unwrap();
    assert_eq!(run_agent(), "Noted.");
}
