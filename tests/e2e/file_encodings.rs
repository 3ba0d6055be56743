//! A BOM, CRLF line endings and whitespace changes do not affect results. Every project directory
//! also has a space and a non-ASCII letter in its name.

use nexa_tests::Project;
use nexa_tests::model::{API_KEY, MockResponse, ScriptedModel};
use serde_json::{Value, json};

use crate::build::{create_code_reply, create_project_with_model};

type TextTransform = fn(&str) -> String;

const TRANSFORMS: [TextTransform; 5] = [
    |text| format!("\u{feff}{text}"),
    |text| text.replace('\n', "\r\n"),
    |text| format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")),
    |text| text.trim_end().to_owned(),
    |text| format!("\n{}", text.replace("\n  ", "\n\t")),
];

const SOURCE: &str = r#"language "3.0"
program Greeting {
  // Grüße, 你好 🙂
  goal greet(name: String) -> String {
    intent """
      Greet the person with «¡Hola, NAME!».
      Keep accents.
    """
    capabilities [sandbox.exec]
    example {"name": "Zoë"} -> "¡Hola, Zoë!"
    ensure checks.greet
    implementation open
  }
  goal poem() -> String {
    intent "Two lines."
    capabilities [sandbox.exec]
    implementation python """
      def solve(inputs):
          return '''één
      twee'''
    """
  }
}
"#;
const GREET: &str = "def solve(inputs):\n    return f\"¡Hola, {inputs['name']}!\"\n";
const SOURCE_PATH: &str = "mes sources/salut é.nx";
const LOCK_PATH: &str = "mes sources/salut é.nx.lock";

fn transform_files(project: &Project, transform: TextTransform, names: &[&str]) {
    for name in names {
        project.write_file(name, transform(&project.read_file(name)));
    }
}

fn create_greeting_project() -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_responder(|_| create_code_reply(GREET));
    let case = json!({"input": {"name": "李"}, "expected": "¡Hola, 李!"});
    let project = create_project_with_model(
        &model,
        json!({"checks": [{"name": "checks.greet", "cases": [case]}]}),
    );
    project
        .write_file(SOURCE_PATH, SOURCE)
        .write_json("entrée 1.json", &json!({"name": "Ünal 🙂"}));
    (project, model)
}

fn run_for_json(project: &Project, arguments: &[&str]) -> Value {
    let arguments = [
        arguments,
        &[SOURCE_PATH, "--environment=nexa.json", "--json"],
    ]
    .concat();
    project.run_nexa(&arguments).assert_success().parse_json()
}

#[test]
fn transformed_source_environment_and_input_produce_the_same_prompt_lockfile_and_result() {
    let (project, model) = create_greeting_project();
    run_for_json(&project, &["build"]);
    let (lock, environment) = (project.read_file(LOCK_PATH), project.read_file("nexa.json"));
    for (transform, number) in TRANSFORMS.into_iter().zip(1..) {
        project
            .write_file(SOURCE_PATH, SOURCE)
            .write_file("nexa.json", &environment);
        project.write_json("entrée 1.json", &json!({"name": "Ünal 🙂"}));
        transform_files(
            &project,
            transform,
            &[SOURCE_PATH, "nexa.json", "entrée 1.json"],
        );
        std::fs::remove_file(project.path(LOCK_PATH)).unwrap();
        let state = format!("--state=état {number}");
        let report = run_for_json(
            &project,
            &["run", &state, "--goal=greet", "--input=entrée 1.json"],
        );
        assert_eq!(report["result"]["output_json"], "\"¡Hola, Ünal 🙂!\"");
        assert_eq!(project.read_file(LOCK_PATH), lock, "transform {number}");
        assert_eq!(
            model.get_requests()[number].body,
            model.get_requests()[0].body
        );
    }
}

#[test]
fn transformed_lockfile_replays_and_is_not_rewritten() {
    let (project, model) = create_greeting_project();
    run_for_json(&project, &["build"]);
    let lock = project.read_file(LOCK_PATH);
    for (transform, number) in TRANSFORMS.into_iter().zip(1..) {
        project.write_file(LOCK_PATH, transform(&lock));
        let state = format!("--state=état {number}");
        run_for_json(&project, &["build", &state, "--locked"]);
        run_for_json(&project, &["build", &state]);
        assert_eq!(project.read_file(LOCK_PATH), transform(&lock));
    }
    assert_eq!(model.get_requests().len(), 1);
}

#[test]
fn autocrlf_checkout_replays_its_lockfile() {
    let (project, _model) = create_greeting_project();
    run_for_json(&project, &["build"]);
    let run_git = |arguments: &[&str]| {
        let status = project
            .create_command("git")
            .args(arguments)
            .output()
            .unwrap()
            .status;
        assert!(status.success(), "git {arguments:?}");
    };
    run_git(&["init"]);
    run_git(&["add", "."]);
    for name in [SOURCE_PATH, LOCK_PATH, "nexa.json"] {
        std::fs::remove_file(project.path(name)).unwrap();
    }
    run_git(&["-c", "core.autocrlf=true", "checkout-index", "--all"]);
    assert!(project.read_file(LOCK_PATH).contains("\r\n"));
    run_for_json(&project, &["build", "--state=another", "--locked"]);
}

#[test]
fn transformed_requirements_leave_the_lockfile_valid() {
    const REQUIREMENTS: &str = "# Für später\nsix==1.17.0 ; python_version >= \"3\" \\\n  --hash=sha256:4721f391ed90541fddacab5acf947aa0d3dc7d27b2e1e8eda2be8970586c3274\nidna==3.10\n";
    let project = Project::new();
    let goal = r#"goal g() -> Int { intent "One." implementation value 1 }"#;
    project
        .write_file(SOURCE_PATH, crate::build::create_program(goal))
        .write_file("à installer.txt", REQUIREMENTS);
    project.write_json("nexa.json", &json!({"requirements": "à installer.txt"}));
    run_for_json(&project, &["build"]);
    for transform in TRANSFORMS {
        project.write_file("à installer.txt", transform(REQUIREMENTS));
        run_for_json(&project, &["build", "--locked"]);
    }
}

#[test]
fn transformed_agent_source_secrets_and_intents_produce_the_same_requests() {
    const AGENTS: &str = "// @implements: feature.trips\nagent Guide {\n  prompt: \"\"\"Conseille.\nBrièvement.\"\"\"\n}\n";
    const INTENT: &str = "Feature: Trips\n  Scenario: Côte\n    When a user asks \"Où fait-il chaud ?\"\n    → output equals \"À Faro\"\n";
    let model = ScriptedModel::with_responder(|_| MockResponse::text("À Faro"));
    let secrets = format!(
        "API_KEY = {API_KEY}\nconfig default {{\n  MODEL_NAME = \"modèle\"\n}}\nBASE_URL = {}\n",
        model.url()
    );
    for transform in [str::to_owned as TextTransform]
        .into_iter()
        .chain(TRANSFORMS)
    {
        let project = Project::new();
        project
            .write_file("le guide.nx", transform("include \"é/les agents.nx\";\n"))
            .write_file("é/les agents.nx", transform(AGENTS))
            .write_file("le guide.nxintent", transform(INTENT))
            .write_file("secrets.nxs", transform(&secrets));
        project
            .run_nexa(&["intent", "check", "le guide.nx"])
            .assert_success();
    }
    let requests = model.get_requests();
    assert_eq!(requests.len(), 1 + TRANSFORMS.len());
    assert_eq!(requests[0].body["model"], "modèle");
    for request in &requests {
        assert_eq!(request.body, requests[0].body);
        assert_eq!(
            request.headers["authorization"],
            format!("Bearer {API_KEY}")
        );
    }
}

/// Windows PowerShell's `>` writes UTF-16.
#[test]
fn utf16_file_is_rejected_as_not_utf8() {
    for name in [SOURCE_PATH, "nexa.json", "entrée 1.json"] {
        let (project, _model) = create_greeting_project();
        let text = format!("\u{feff}{}", project.read_file(name));
        project.write_file(
            name,
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
        let run = [
            "run",
            SOURCE_PATH,
            "--environment=nexa.json",
            "--goal=greet",
            "--input=entrée 1.json",
        ];
        project
            .run_nexa(&run)
            .assert_error_code("file_unreadable")
            .assert_stderr_contains("UTF-8");
    }
}
