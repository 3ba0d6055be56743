//! Decides one case for a patch, from its runs on the baseline, without the fix and with the patch.

use nexa_core::error::Failure;
use nexa_core::open::environment::{Check, RepositoryCase};

use crate::evidence::record::CaseReport;
use crate::patch::error::PatchError;
use crate::patch::review::format_notable_exclusions;
use crate::patch::testing::baseline::{BaselineCache, BaselineKey};
use crate::patch::testing::comparison::{Comparison, Regression, create_report};
use crate::patch::testing::evidence::{TestEvidence, TestOutcome};
use crate::patch::testing::execution::CaseExecutor;
use crate::patch::testing::results::CaseResults;
use crate::patch::testing::runner::TestRunner;
use crate::repository::patch::Change;
use crate::repository::protect::ClassifiedChanges;
use crate::repository::snapshot::Snapshot;

const EXIT_NOT_FOUND: i32 = 127;

pub(super) struct Verdict {
    pub report: CaseReport,
    pub evidence: TestEvidence,
    pub aborts_remaining_cases: bool,
}

impl Verdict {
    /// Returns the verdict for a failed `report` of `results`, and appends `note` to its detail.
    fn from_failure(results: &CaseResults, mut report: CaseReport, note: Option<String>) -> Self {
        let details = Some(report.detail).filter(|detail| !detail.is_empty());
        report.detail = Vec::from_iter(details.into_iter().chain(note)).join("; ");
        Self {
            report,
            evidence: TestEvidence::default(),
            aborts_remaining_cases: results.aborts_remaining_cases,
        }
    }
}

/// A set of changes, and the results of a case with them.
#[derive(Clone)]
struct TestedTree<'a> {
    changes: Vec<&'a Change>,
    results: CaseResults,
}

pub(super) struct CaseRunner<'a> {
    pub snapshot: &'a Snapshot,
    pub executor: &'a CaseExecutor<'a>,
    pub baseline_cache: &'a BaselineCache<'a>,
    pub check: &'a Check,
    pub case: RepositoryCase,
    pub baseline_key: BaselineKey,
}

impl CaseRunner<'_> {
    async fn run_once(&self, changes: &[&Change]) -> Result<CaseResults, Failure> {
        self.executor
            .run_case(self.check, &self.case, changes, &[])
            .await
    }

    pub async fn get_baseline(&self) -> Result<CaseResults, Failure> {
        let cache = self.baseline_cache;
        if let Some(results) = cache.find_results(self.baseline_key)? {
            return Ok(results);
        }
        let results = self.run_once(&[]).await?;
        self.require_tests(&results)?;
        cache.save_results(self.baseline_key, &results)?;
        Ok(results)
    }

    /// Fails if the baseline's `results` show that no patch could be tested.
    fn require_tests(&self, results: &CaseResults) -> Result<(), PatchError> {
        let has_no_test = match TestRunner::from_command(&self.case) {
            Some(_) => {
                results.exit_code.is_some() && results.tests.values().all(|test| test.is_load_error)
            }
            // A patch may create a script, but not a program on `PATH`.
            None => self.case.argv.first().is_some_and(|program| {
                !results.report.passed
                    && results.exit_code == Some(EXIT_NOT_FOUND)
                    && !program.contains('/')
                    && results
                        .report
                        .log
                        .starts_with(&format!("{program}: No such file"))
            }),
        };
        if !has_no_test {
            return Ok(());
        }
        Err(PatchError::TestsUnavailable {
            check: self.check.name.clone(),
            report: Box::new(results.create_plain_report()),
            exclusions: format_notable_exclusions(self.snapshot.excluded_files()),
        })
    }

    async fn test_tree<'c>(&self, parts: &[&[&'c Change]]) -> Result<TestedTree<'c>, Failure> {
        let changes = parts.concat();
        let results = if changes.is_empty() {
            self.get_baseline().await?
        } else {
            self.run_once(&changes).await?
        };
        Ok(TestedTree { changes, results })
    }

    /// Repeats the run of `tree` until its results are confirmed.
    async fn confirm_results(&self, tree: &mut TestedTree<'_>) -> Result<(), Failure> {
        let is_baseline = tree.changes.is_empty();
        if is_baseline {
            tree.results = self.get_baseline().await?;
        }
        while tree.results.needs_repetition() {
            let repetition = self.run_once(&tree.changes).await?;
            // A run that crashes says nothing about any test. With a patch, it is the result.
            match (
                repetition.tests.is_empty() && !tree.results.tests.is_empty(),
                is_baseline,
            ) {
                (false, _) => tree.results.merge_repetition(repetition),
                (true, true) => tree.results.count_repetition(&repetition),
                (true, false) => {
                    tree.results = repetition;
                    break;
                }
            }
            if is_baseline {
                self.baseline_cache
                    .save_results(self.baseline_key, &tree.results)?;
            }
        }
        Ok(())
    }

    pub async fn decide_case(&self, changes: &ClassifiedChanges<'_>) -> Result<Verdict, Failure> {
        let baseline = self.test_tree(&[]).await?;
        if baseline.results.tests.is_empty() {
            self.decide_by_exit_status(baseline, changes).await
        } else {
            self.decide_per_test(baseline, changes).await
        }
    }

    /// The command must succeed without the protected changes, so that the patch cannot weaken a
    /// test, and with them, so that its new tests run.
    async fn decide_by_exit_status<'c>(
        &self,
        baseline: TestedTree<'c>,
        changes: &ClassifiedChanges<'c>,
    ) -> Result<Verdict, Failure> {
        let (protected, unprotected) = (&changes.protected[..], &changes.unprotected[..]);
        let mut patched = self.test_tree(&[unprotected]).await?;
        let mut note = format_omission_note(protected);
        if patched.results.report.passed && !protected.is_empty() {
            patched = self.test_tree(&[unprotected, protected]).await?;
            note = format_inclusion_note(protected);
        }
        let report = patched.results.report.clone();
        if !report.passed {
            return Ok(Verdict::from_failure(&patched.results, report, note));
        }
        let mut without_fix = baseline;
        if without_fix.results.report.passed {
            without_fix = self.test_tree(&[protected]).await?;
        }
        let mut evidence = TestEvidence {
            passed_count: 1,
            ..TestEvidence::default()
        };
        if !without_fix.results.report.passed {
            self.confirm_results(&mut without_fix).await?;
            self.confirm_results(&mut patched).await?;
            let is_flaky = without_fix.results.is_exit_flaky || patched.results.is_exit_flaky;
            let tests = if is_flaky {
                &mut evidence.flaky
            } else {
                &mut evidence.fixed
            };
            tests.push(report.input.clone());
        }
        Ok(Verdict {
            report,
            evidence,
            aborts_remaining_cases: false,
        })
    }

    /// The runs that can show a fix omit the changes to the runner's configuration.
    async fn decide_per_test<'c>(
        &self,
        baseline: TestedTree<'c>,
        changes: &ClassifiedChanges<'c>,
    ) -> Result<Verdict, Failure> {
        let (sources, tests) = (&changes.sources[..], &changes.tests[..]);
        let mut trees = ComparedTrees {
            snapshot: self.snapshot,
            changes,
            baseline,
            without_fix: self.test_tree(&[tests]).await?,
            patched: self.test_tree(&[sources, tests]).await?,
        };
        let mut regressions = self.confirm_regressions(&mut trees).await?;
        if regressions.is_empty() && !trees.compare_results().list_fixed().is_empty() {
            self.confirm_results(&mut trees.without_fix).await?;
            self.confirm_results(&mut trees.patched).await?;
            regressions = trees.compare_results().find_regressions();
        }
        let report = create_report(&trees.patched.results, &regressions);
        if !report.passed {
            let note = format_omission_note(&changes.configuration);
            return Ok(Verdict::from_failure(&trees.patched.results, report, note));
        }
        if trees.compare_results().has_unexplained_removal() {
            self.confirm_results(&mut trees.baseline).await?;
        }
        let mut old_tests = trees.patched.results.clone();
        if !tests.is_empty() {
            old_tests = self.test_tree(&[sources]).await?.results;
        }
        let evidence = trees.compare_results().create_evidence(&old_tests);
        if changes.must_keep_old_tests {
            let old_tests = TestedTree {
                changes: sources.to_vec(),
                results: old_tests,
            };
            let note = format_omission_note(tests);
            if let Some(verdict) = self.find_failure(&trees.baseline, old_tests, note).await? {
                return Ok(verdict);
            }
        }
        if !changes.configuration.is_empty() {
            let whole_patch = self
                .test_tree(&[sources, tests, &changes.configuration])
                .await?;
            let note = format_inclusion_note(&changes.configuration);
            if let Some(verdict) = self.find_failure(&trees.patched, whole_patch, note).await? {
                return Ok(verdict);
            }
        }
        Ok(Verdict {
            report,
            evidence,
            aborts_remaining_cases: false,
        })
    }

    /// Returns the regressions that remain after repeated runs have identified the flaky tests.
    async fn confirm_regressions(
        &self,
        trees: &mut ComparedTrees<'_>,
    ) -> Result<Vec<Regression>, Failure> {
        if !trees.compare_results().find_regressions().is_empty() {
            self.confirm_results(&mut trees.patched).await?;
        }
        let regressions = trees.compare_results().find_regressions();
        let has_passed = |regression: &Regression| {
            trees.baseline.results.get_outcome(&regression.id) == Some(TestOutcome::Passed)
        };
        if regressions.iter().any(has_passed) {
            self.confirm_results(&mut trees.baseline).await?;
        }
        Ok(trees.compare_results().find_regressions())
    }

    /// Returns a failed verdict if `after` has a regression from `before`, or lacks one of its tests.
    async fn find_failure<'c>(
        &self,
        before: &TestedTree<'c>,
        after: TestedTree<'c>,
        note: Option<String>,
    ) -> Result<Option<Verdict>, Failure> {
        let mut trees = ComparedTrees {
            snapshot: self.snapshot,
            changes: &ClassifiedChanges::default(),
            baseline: before.clone(),
            without_fix: before.clone(),
            patched: after,
        };
        let regressions = self.confirm_regressions(&mut trees).await?;
        let results = &trees.patched.results;
        let report = create_report(results, &regressions);
        Ok((!report.passed).then(|| Verdict::from_failure(results, report, note)))
    }
}

struct ComparedTrees<'a> {
    snapshot: &'a Snapshot,
    changes: &'a ClassifiedChanges<'a>,
    baseline: TestedTree<'a>,
    without_fix: TestedTree<'a>,
    patched: TestedTree<'a>,
}

impl ComparedTrees<'_> {
    fn compare_results(&self) -> Comparison<'_> {
        Comparison {
            snapshot: self.snapshot,
            changes: self.changes,
            baseline: &self.baseline.results,
            without_fix: &self.without_fix.results,
            patched: &self.patched.results,
        }
    }
}

fn format_omission_note(changes: &[&Change]) -> Option<String> {
    let path = &changes.first()?.path;
    Some(format!(
        "changes to protected files, such as `{path}`, were left out"
    ))
}

fn format_inclusion_note(changes: &[&Change]) -> Option<String> {
    let path = &changes.first()?.path;
    Some(format!(
        "this run included the changes to protected files, such as `{path}`"
    ))
}
