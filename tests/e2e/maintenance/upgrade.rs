//! A proposal of Nexa 3.1.0. Its evidence depends on the machine's interpreter and its baseline on
//! an inode, so a new proposal is rewritten in the store as that release would have stored it.

use nexa_core::digest::Digest;
use nexa_engine::ops::EvidenceRecord;
use nexa_sandbox::{SandboxConfig, SandboxPool};
use nexa_store::{HmacKey, Store, StoreError};

use super::*;

fn compute_old_sandbox_digest() -> Digest {
    let runtime = SandboxPool::new(SandboxConfig::default())
        .compute_identity()
        .unwrap()
        .runtime;
    Digest::from_value(&json!({
        "launcher": "embedded",
        "runtime": runtime,
        "supervisor": "561c42bfa71dba6ac708768f3bc8154b4d07313a4ea72dfbd56e0d38deffa7a9",
        "limits": {"memory_mib": 128, "cpus": 1, "processes": 64, "output_kib": 1024, "scratch_mib": 64, "case_seconds": 30},
        "packages": null,
    }))
}

/// Creates a proposal in the old format, and returns its id.
fn create_old_proposal(repository: &Repository) -> String {
    let id = repository.create_proposal(&[create_fix_edit()]);
    let key = fs::read(
        repository
            .project
            .home_directory()
            .join("state/nexa/seal.key"),
    )
    .unwrap();
    let key = HmacKey::from_bytes(key.try_into().unwrap()).unwrap();
    let store =
        Store::open_with_key(&repository.project.path(nexa_store::DEFAULT_PATH), key).unwrap();
    let old_id = store.write(|db| {
        let mut proposal: Value = db.get_object("proposal", id.parse().unwrap())?;
        for field in ["tests", "scope", "supervisor", "ran_protected_changes"] {
            proposal.as_object_mut().unwrap().remove(field).unwrap();
        }
        let mut record: EvidenceRecord =
            serde_json::from_value(proposal["evidence"][1].take()).unwrap();
        let sandbox = record
            .dependencies
            .iter_mut()
            .find(|dependency| dependency.name == "nexa.sandbox");
        sandbox.unwrap().digest = compute_old_sandbox_digest().to_string();
        let entry = json!({"record": db.put_object("evidence", &record)?, "inconclusive": false});
        db.append_entry(&format!("evidence/{}", record.compute_key_digest()), &entry)?;
        proposal["evidence"][1] = json!(record);
        let old_id = db.put_object("proposal", &proposal)?;
        let mut metadata: Value = db.get_pointer(&format!("proposal/{id}"))?.unwrap();
        metadata["proposal_id"] = json!(old_id);
        db.set_pointer(&format!("proposal/{old_id}"), &metadata)?;
        Ok::<_, StoreError>(old_id)
    });
    old_id.unwrap().to_string()
}

#[test]
fn old_proposal_opens_applies_undoes_and_is_revised() {
    let repository = Repository::new();
    let proposal = create_old_proposal(&repository);
    let review = repository
        .run_open(&["evidence", &proposal])
        .assert_success()
        .parse_json();
    assert_eq!(
        (&review["admission"]["reasons"], &review["tests"]),
        (&json!([]), &json!(null))
    );
    repository
        .apply_proposal(&proposal, &repository.approve_proposal(&proposal))
        .assert_success();
    assert_eq!(repository.project.read_file("pkg/calc.py"), FIXED);
    repository.run_open(&["undo", &proposal]).assert_success();
    assert_eq!(repository.project.read_file("pkg/calc.py"), BUGGY);

    repository
        .model
        .push_reply(create_edits_reply(&[create_replace_edit(
            "pkg/calc.py",
            "a + b",
            "b + a",
        )]));
    repository
        .run_open(&["revise", &proposal, "--request", "Swap the operands"])
        .assert_success()
        .assert_stdout_contains("+    return b + a");
}
