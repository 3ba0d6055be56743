//! One candidate cannot affect the next one in a reused sandbox.

use nexa_sandbox::{Candidate, ImportBinding, LoadedSandbox};
use serde_json::json;

use crate::isolation::get_isolation_probes;
use crate::resource_limits::get_limit_violations;
use crate::subject::{Subject, create_candidate, format_input, run_call};

test_on_both_targets! {
    files_and_patched_modules_do_not_reach_the_next_candidate,
    preloaded_modules_do_not_reach_the_next_candidate,
    processes_do_not_outlive_their_candidate,
    memory_contains_no_data_of_the_previous_candidate,
    violated_sandbox_is_not_reused,
    sandbox_with_a_pending_case_is_not_reused,
}

fn replace_candidate(loaded: LoadedSandbox, candidate: &Candidate) -> LoadedSandbox {
    let sandbox = loaded.unload_candidate().expect("the sandbox is reusable");
    sandbox.load_candidate(candidate)
}

async fn files_and_patched_modules_do_not_reach_the_next_candidate(subject: Subject) {
    let candidate = create_candidate(get_isolation_probes(&subject));
    let mut first = subject.load_candidate(&candidate).await;
    assert_eq!(
        run_call(&mut first, json!(["modify_shared_state"])).await,
        "[]"
    );
    let mut second = replace_candidate(first, &candidate);
    assert_eq!(
        run_call(&mut second, json!(["find_modified_state"])).await,
        "[]"
    );
}

async fn preloaded_modules_do_not_reach_the_next_candidate(subject: Subject) {
    let mut importing = subject.create_evaluator();
    importing.imports = vec!["colorsys".into()];
    importing.main.import_bindings = vec![ImportBinding {
        specifier: "node:zlib".into(),
        imported: None,
        local: None,
    }];
    let is_loaded = subject.select_variant(
        "'colorsys' in sys.modules",
        "process.moduleLoadList.includes('NativeModule zlib')",
    );
    let mut loaded = subject.load_candidate(&subject.create_evaluator()).await;
    for (candidate, expected) in [(importing, "true"), (subject.create_evaluator(), "false")] {
        loaded = replace_candidate(loaded, &candidate);
        assert_eq!(run_call(&mut loaded, json!(is_loaded)).await, expected);
    }
}

async fn processes_do_not_outlive_their_candidate(subject: Subject) {
    let candidate = create_candidate(get_limit_violations(&subject));
    let process_count = subject.get_process_count();
    let mut first = subject.load_candidate(&candidate).await;
    let first_count = run_call(&mut first, json!("start_detached_process")).await;
    assert_eq!(first_count, (process_count + 1).to_string());
    let mut second = replace_candidate(first, &candidate);
    let second_count = run_call(&mut second, json!("count_processes")).await;
    assert_eq!(second_count, process_count.to_string());
}

async fn memory_contains_no_data_of_the_previous_candidate(subject: Subject) {
    let probes = get_isolation_probes(&subject);
    let source = format!("{probes}\n{:?}", "confidential ".repeat(100));
    let mut first = subject.load_source(&source).await;
    let copy_count = run_call(&mut first, json!(["search_memory"])).await;
    assert!(copy_count.parse::<usize>().unwrap() > 0);
    let mut second = replace_candidate(first, &create_candidate(probes));
    assert_eq!(run_call(&mut second, json!(["search_memory"])).await, "0");
}

async fn violated_sandbox_is_not_reused(subject: Subject) {
    for (action, expected) in [
        ("renice", "sandbox_damaged"),
        ("renice_loader", "sandbox_damaged"),
        ("kill_loader", "sandbox_damaged"),
        ("stop_loader", "sandbox_damaged"),
        ("flood_stdout", "output_limit"),
    ] {
        let mut loaded = subject.load_source(get_limit_violations(&subject)).await;
        assert_eq!(
            run_call(&mut loaded, json!(action)).await,
            expected,
            "{action}"
        );
        assert!(loaded.unload_candidate().is_none(), "{action}");
    }
}

async fn sandbox_with_a_pending_case_is_not_reused(subject: Subject) {
    let mut loaded = subject.load_source(get_limit_violations(&subject)).await;
    loaded.submit_case(&format_input(r#""sleep""#));
    assert!(loaded.unload_candidate().is_none());
}
