//! Each limit violation has a distinct error code, and does not affect the next case.

use nexa_core::open::Target;
use nexa_sandbox::SandboxConfig;

use crate::subject::Subject;

test_on_both_targets! {
    infinite_loop_times_out,
    excess_processes_exceed_the_process_limit,
    excess_output_exceeds_the_output_limit,
    excess_allocation_exceeds_the_memory_limit,
    garbage_does_not_count_against_the_memory_limit,
    full_scratch_directory_raises_an_exception,
    early_exit_fails_the_case,
    forged_result_is_rejected,
    case_cannot_signal_or_limit_the_supervisor,
    persistent_tampering_fails_every_later_case,
}

pub fn get_limit_violations(subject: &Subject) -> &'static str {
    subject.select_variant(
        include_str!("python/limit_violations.py"),
        include_str!("javascript/limit_violations.js"),
    )
}

/// Asserts the outcome of each action, and that none of its processes exists afterwards.
async fn assert_action_outcomes(subject: Subject, actions: &[(&str, &str)]) {
    let inputs: Vec<_> = actions
        .iter()
        .map(|(name, _)| format!("{name:?}"))
        .collect();
    let process_count = subject.get_process_count().to_string();
    let cases = inputs.iter().zip(actions);
    let cases = cases.flat_map(|(input, (_, code))| {
        [(&**input, *code), (r#""count_processes""#, &*process_count)]
    });
    subject
        .assert_outcomes(get_limit_violations(&subject), &cases.collect::<Vec<_>>())
        .await;
}

async fn infinite_loop_times_out(mut subject: Subject) {
    subject.config.limits.case_seconds = 1;
    let code = "execution_timeout";
    assert_action_outcomes(subject, &[("loop_forever", code), ("stop_self", code)]).await;
}

async fn excess_processes_exceed_the_process_limit(subject: Subject) {
    let code = "process_limit";
    assert_action_outcomes(
        subject,
        &[("fork_processes", code), ("start_threads", code)],
    )
    .await;
}

async fn excess_output_exceeds_the_output_limit(subject: Subject) {
    let code = "output_limit";
    assert_action_outcomes(subject, &[("flood_stdout", code), ("huge result", code)]).await;
}

async fn excess_allocation_exceeds_the_memory_limit(subject: Subject) {
    let code = "memory_limit";
    assert_action_outcomes(
        subject,
        &[
            ("allocate_memory", code),
            ("allocate_small_objects", code),
            ("allocate_memory_in_children", code),
        ],
    )
    .await;
}

async fn garbage_does_not_count_against_the_memory_limit(subject: Subject) {
    assert_action_outcomes(subject, &[("allocate_garbage", r#""collected""#)]).await;
}

async fn full_scratch_directory_raises_an_exception(subject: Subject) {
    let class = subject.select_variant("OSError", "Error");
    assert_action_outcomes(subject, &[("fill_scratch", class)]).await;
}

async fn early_exit_fails_the_case(subject: Subject) {
    let actions = [
        ("exit 0", "missing_result"),
        ("exit 3", "candidate_failed"),
        ("segfault", "candidate_failed"),
        ("abort", "candidate_failed"),
        ("kill self", "candidate_failed"),
    ];
    assert_action_outcomes(subject, &actions).await;
}

async fn forged_result_is_rejected(subject: Subject) {
    let actions = [
        ("forge_result", "invalid_result"),
        ("return_from_two_processes", r#""parent""#),
    ];
    assert_action_outcomes(subject, &actions).await;
}

async fn case_cannot_signal_or_limit_the_supervisor(subject: Subject) {
    let actions = [
        ("signal_supervisor", r#""ignored""#),
        ("prlimit", "sandbox_damaged"),
    ];
    assert_action_outcomes(subject, &actions).await;
}

async fn persistent_tampering_fails_every_later_case(subject: Subject) {
    let code = "sandbox_damaged";
    let cases = [
        (r#""renice""#, code),
        (r#""count_processes""#, code),
        (r#""count_processes""#, code),
    ];
    subject
        .assert_outcomes(get_limit_violations(&subject), &cases)
        .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn cpu_affinity_limit_applies_only_to_the_violating_case() {
    let cpu_count = rustix::thread::sched_getaffinity(None).unwrap().count();
    let cases = [
        (r#""use_multiple_cpus""#, r#"[1,"denied"]"#),
        (r#""count_cpus""#, &*cpu_count.to_string()),
    ];
    let subject = Subject {
        config: SandboxConfig::default(),
        target: Target::Python,
    };
    subject
        .assert_outcomes(get_limit_violations(&subject), &cases)
        .await;
}
