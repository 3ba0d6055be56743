//! Runs the repository checks of one change request, and stores their per-test evidence.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::Target;
use nexa_core::open::environment::{Cases, Check, RepositoryCase};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::record::CaseReport;
use crate::patch::testing::baseline::{BaselineCache, BaselineKey};
use crate::patch::testing::decision::CaseRunner;
use crate::patch::testing::evidence::TestEvidence;
use crate::patch::testing::execution::CaseExecutor;
use crate::repository::patch::Change;
use crate::repository::protect::ClassifiedChanges;
use crate::repository::snapshot::Snapshot;
use crate::session::Session;
use crate::table::Table;

/// The evidence of each check that a patch passed, by the digest of both and of the sandbox.
const TEST_EVIDENCE: Table<TestEvidence> = Table::new("test-evidence");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CheckRun {
    pub name: String,
    pub cases: Vec<CaseReport>,
}

pub(crate) fn has_failed_case(runs: &[CheckRun]) -> bool {
    runs.iter()
        .flat_map(|run| &run.cases)
        .any(|case| !case.passed)
}

pub(crate) struct CheckRunner<'a> {
    session: &'a Session,
    snapshot: &'a Snapshot,
    checks: Vec<&'a Check>,
    executor: CaseExecutor<'a>,
    baseline_cache: BaselineCache<'a>,
}

impl<'a> CheckRunner<'a> {
    /// `checks` are the goal's repository checks. With `is_fresh`, no stored baseline is reused.
    pub fn new(
        session: &'a Session,
        snapshot: &'a Snapshot,
        checks: Vec<&'a Check>,
        is_fresh: bool,
    ) -> Self {
        Self {
            session,
            snapshot,
            checks,
            executor: CaseExecutor::new(snapshot, session.loaded_environment().sandboxes()),
            baseline_cache: BaselineCache::new(session.store(), is_fresh),
        }
    }

    pub fn checks(&self) -> &[&'a Check] {
        &self.checks
    }

    /// Runs `check` without a patch, unless its results are cached. Fails if it finds no test.
    pub async fn run_baseline(&self, check: &Check) -> Result<CheckRun, Failure> {
        let mut cases = Vec::new();
        for runner in self.list_case_runners(check)? {
            cases.push(runner.get_baseline().await?.create_plain_report());
        }
        Ok(CheckRun {
            name: check.name.clone(),
            cases,
        })
    }

    /// Returns a report for each case of `check` with `changes`, and stores the test evidence.
    pub async fn run_check(
        &self,
        check: &Check,
        changes: &[Change],
    ) -> Result<Vec<CaseReport>, Failure> {
        let classified = ClassifiedChanges::new(self.snapshot, check.protect.as_deref(), changes)?;
        let (mut reports, mut evidence) = (Vec::new(), TestEvidence::default());
        for runner in self.list_case_runners(check)? {
            let verdict = runner.decide_case(&classified).await?;
            reports.push(verdict.report);
            evidence.append(verdict.evidence);
            if verdict.aborts_remaining_cases {
                break;
            }
        }
        if reports.iter().all(|report| report.passed) {
            let key = self.compute_evidence_key(check, changes)?;
            self.session
                .store()
                .write(|db| TEST_EVIDENCE.set(db, key, &evidence))?;
        }
        Ok(reports)
    }

    /// Returns the test evidence of every check for `changes`, which must have passed them.
    pub fn load_evidence(&self, changes: &[Change]) -> Result<TestEvidence, Failure> {
        let mut evidence = TestEvidence::default();
        for check in &self.checks {
            let key = self.compute_evidence_key(check, changes)?;
            evidence.append(
                self.session
                    .store()
                    .read(|db| TEST_EVIDENCE.get(db, key))?
                    .unwrap_or_default(),
            );
        }
        Ok(evidence)
    }

    /// Runs `selected_tests`, or all tests if it is empty, with `changes`. The reports are no evidence.
    pub async fn run_selected_tests(
        &self,
        changes: &[Change],
        selected_tests: &[String],
    ) -> Result<Vec<CaseReport>, Failure> {
        let changes = Vec::from_iter(changes);
        let mut reports = Vec::new();
        for check in &self.checks {
            for case in parse_repository_cases(check)? {
                let results = self
                    .executor
                    .run_case(check, &case, &changes, selected_tests)
                    .await?;
                reports.push(results.create_plain_report());
            }
        }
        Ok(reports)
    }

    fn compute_inputs_digest(&self, check: &Check) -> Result<Digest, Failure> {
        Ok(Digest::from_value(&(
            self.snapshot.digest(),
            self.session.loaded_environment().get_check_digest(check),
            // Commands run in the same sandbox for every target.
            self.session
                .compute_sandbox_digest(Target::default(), &check.limits)?,
            &self.session.environment().dependencies,
        )))
    }

    fn compute_evidence_key(&self, check: &Check, changes: &[Change]) -> Result<Digest, Failure> {
        Ok(Digest::from_value(&(
            self.compute_inputs_digest(check)?,
            changes,
        )))
    }

    fn list_case_runners<'r>(&'r self, check: &'r Check) -> Result<Vec<CaseRunner<'r>>, Failure> {
        let inputs_digest = self.compute_inputs_digest(check)?;
        let cases = parse_repository_cases(check)?.into_iter().enumerate();
        let runners = cases.map(|(index, case)| CaseRunner {
            snapshot: self.snapshot,
            executor: &self.executor,
            baseline_cache: &self.baseline_cache,
            check,
            case,
            baseline_key: BaselineKey {
                case_id: Digest::from_value(&(self.snapshot.root_path(), &check.name, index)),
                inputs_digest,
            },
        });
        Ok(runners.collect())
    }
}

fn parse_repository_cases(check: &Check) -> Result<Vec<RepositoryCase>, Failure> {
    Ok(match check.parse_cases()? {
        Cases::Repository(cases) => cases,
        Cases::Output(_) => Vec::new(),
    })
}
