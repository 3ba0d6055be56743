//! A case cannot observe the host, the supervisor or other cases.

use std::net::TcpListener;

use nexa_core::open::Target;
use nexa_sandbox::SandboxConfig;
use serde_json::json;

use crate::subject::Subject;

test_on_both_targets! {
    case_state_is_reset_before_the_next_case,
    case_memory_contains_no_data_of_other_cases,
    case_inherits_no_privileges_variables_or_descriptors,
    host_ports_and_files_are_inaccessible,
}

pub fn get_isolation_probes(subject: &Subject) -> &'static str {
    subject.select_variant(
        include_str!("python/isolation_probes.py"),
        include_str!("javascript/isolation_probes.js"),
    )
}

async fn case_state_is_reset_before_the_next_case(subject: Subject) {
    let cases = [
        (r#"["modify_shared_state"]"#, "[]"),
        (r#"["find_modified_state"]"#, "[]"),
    ];
    subject
        .assert_outcomes(get_isolation_probes(&subject), &cases)
        .await;
}

async fn case_memory_contains_no_data_of_other_cases(subject: Subject) {
    let secret = json!("confidential ".repeat(100)).to_string();
    let echo = (&*format!(r#"["echo", {secret}]"#), &*secret);
    subject
        .assert_outcomes(
            get_isolation_probes(&subject),
            &[echo, (r#"["search_memory"]"#, "0"), echo],
        )
        .await;
}

async fn case_inherits_no_privileges_variables_or_descriptors(subject: Subject) {
    let expected = json!({
        "user": [65534, 65534, 0, 1],
        "capabilities": [0, 0, 0, 0],
        "variables": ["HOME", "LANG", "PATH", "PYTHONHASHSEED"],
        "stdin": "",
        // Python counts stdin, stdout, stderr, the result pipe and the directory being listed.
        // Node.js has an event loop, so only the pipes for the log and the result are counted.
        "descriptors": subject.select_variant(5, 2),
        "supervisor": [false, false, false, false],
        "terminal": false,
        "namespace": false,
    });
    let cases = [(r#"["describe_process"]"#, &*expected.to_string())];
    subject
        .assert_outcomes(get_isolation_probes(&subject), &cases)
        .await;
}

async fn host_ports_and_files_are_inaccessible(subject: Subject) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = json!(["can_connect", listener.local_addr().unwrap().port()]).to_string();
    let directory = tempfile::tempdir().unwrap();
    let check_path = json!(["path_exists", directory.path()]).to_string();
    subject
        .assert_outcomes(
            get_isolation_probes(&subject),
            &[(&connect, "false"), (&check_path, "false")],
        )
        .await;
}

#[tokio::test]
async fn embedded_sandbox_hides_system_packages() {
    let subject = Subject {
        config: SandboxConfig::default(),
        target: Target::Python,
    };
    subject
        .assert_outcomes(
            get_isolation_probes(&subject),
            &[(r#"["list_site_packages"]"#, "[]")],
        )
        .await;
}
