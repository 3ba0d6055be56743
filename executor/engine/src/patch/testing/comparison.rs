//! Compares the per-test results of the trees that decide a patch. It runs nothing.

use std::collections::BTreeSet;

use crate::evidence::record::CaseReport;
use crate::patch::review::format_truncated_list;
use crate::patch::testing::declarations::find_declaration_lines;
use crate::patch::testing::evidence::TestOutcome::{Failed, Flaky, Passed, Skipped};
use crate::patch::testing::evidence::{ChangedTest, TestChange, TestEvidence};
use crate::patch::testing::results::{CaseResults, TestResult};
use crate::repository::patch::Change;
use crate::repository::protect::ClassifiedChanges;
use crate::repository::snapshot::Snapshot;

const MAX_SHOWN_MESSAGES: usize = 2;

/// A test, or a whole command, that prevents a patch from being accepted.
pub(crate) struct Regression {
    pub id: String,
    pub reason: &'static str,
}

pub(crate) struct Comparison<'a> {
    pub snapshot: &'a Snapshot,
    pub changes: &'a ClassifiedChanges<'a>,
    pub baseline: &'a CaseResults,
    /// The baseline with the patch's test changes. It is `baseline` if there are none.
    pub without_fix: &'a CaseResults,
    pub patched: &'a CaseResults,
}

impl Comparison<'_> {
    pub fn find_regressions(&self) -> Vec<Regression> {
        let create_command_regression = |reason| Regression {
            id: self.patched.report.input.clone(),
            reason,
        };
        // A patch may remove the last test of a runner that then succeeds.
        if self.patched.tests.is_empty() && !self.patched.report.passed {
            return vec![create_command_regression("reports no test")];
        }
        let ids: BTreeSet<&String> = self
            .baseline
            .tests
            .keys()
            .chain(self.patched.tests.keys())
            .collect();
        let mut regressions: Vec<Regression> = (ids.into_iter())
            .filter_map(|id| {
                Some(Regression {
                    reason: self.explain_regression(id)?,
                    id: id.clone(),
                })
            })
            .collect();
        let failed_alike = self.baseline.has_unexplained_failure()
            && self.baseline.exit_code == self.patched.exit_code;
        if self.patched.has_unexplained_failure() && !failed_alike {
            regressions.push(create_command_regression("fails although no test fails"));
        }
        regressions
    }

    fn explain_regression(&self, id: &str) -> Option<&'static str> {
        let Some(test) = self.patched.tests.get(id) else {
            let has_vanished =
                self.baseline.get_outcome(id) == Some(Passed) && !self.is_removed(id);
            return has_vanished.then_some("passed before and no longer runs");
        };
        match (self.baseline.get_outcome(id), test.outcome) {
            (Some(Flaky), _) | (_, Passed | Flaky) | (Some(Failed | Skipped), Skipped) => None,
            (Some(Passed), Failed) => Some("passed before and now fails"),
            (Some(Passed), Skipped) => Some("passed before and is now skipped"),
            (Some(Skipped), Failed) => Some("was skipped before and now fails"),
            (Some(Failed), Failed) => self
                .is_declaration_changed(test)
                .then_some("is modified and still fails"),
            (None, Failed | Skipped) if !self.is_added(test) => None,
            (None, Failed) => Some("is new and fails"),
            (None, Skipped) => Some("is new and is skipped"),
        }
    }

    /// Returns whether `test`, which the baseline lacks, is new. Otherwise its file failed to load.
    fn is_added(&self, test: &TestResult) -> bool {
        let had_load_error =
            test.file.is_some() && self.baseline.has_load_error(test.file.as_deref());
        !had_load_error || self.is_declaration_changed(test)
    }

    /// Returns whether the patch's test changes remove the baseline's test `id`.
    fn is_removed(&self, id: &str) -> bool {
        !self.without_fix.tests.contains_key(id) && !self.patched.tests.contains_key(id)
    }

    /// Returns whether a test disappears although its declaration is unchanged.
    pub fn has_unexplained_removal(&self) -> bool {
        let mut tests = self.baseline.tests.iter();
        tests.any(|(id, test)| self.is_removed(id) && !self.is_declaration_changed(test))
    }

    fn is_declaration_changed(&self, test: &TestResult) -> bool {
        let may_declare = |change: &&&Change| {
            test.file
                .as_ref()
                .is_none_or(|file| file == change.path.as_str())
        };
        self.changes.tests.iter().filter(may_declare).any(|change| {
            let old_file = self.snapshot.files().get(&change.path);
            let old_text = old_file.and_then(|file| file.as_text()).unwrap_or_default();
            let new_text = change.content.as_deref().unwrap_or_default();
            find_declaration_lines(old_text, &test.name)
                != find_declaration_lines(new_text, &test.name)
        })
    }

    /// Returns the tests that fail without the fix and pass with it. Both runs have the same tests,
    /// so removing, skipping or weakening a test fixes nothing.
    pub fn list_fixed(&self) -> Vec<String> {
        let is_fixed = |(id, test): &(&String, &TestResult)| {
            let file = test.file.as_deref();
            // The fix can rewrite a test in its own files, such as a doctest.
            let is_in_fix = self
                .changes
                .sources
                .iter()
                .any(|change| Some(change.path.as_str()) == file);
            let fails_without_fix = match (
                self.without_fix.get_outcome(id),
                self.baseline.get_outcome(id),
            ) {
                (_, Some(Flaky)) => false,
                (Some(outcome), _) => outcome == Failed,
                (None, before) => before.is_none() && self.without_fix.has_load_error(file),
            };
            test.outcome == Passed && fails_without_fix && !is_in_fix
        };
        self.patched
            .tests
            .iter()
            .filter(is_fixed)
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// `old_tests` has the results of the patched code with the baseline's tests.
    pub fn create_evidence(&self, old_tests: &CaseResults) -> TestEvidence {
        let runs = [self.baseline, self.without_fix, self.patched];
        let flaky: BTreeSet<&String> = runs.iter().flat_map(|run| run.list_ids(Flaky)).collect();
        let is_added = |(id, test): &(&String, &TestResult)| {
            !self.baseline.tests.contains_key(*id)
                && self.is_added(test)
                && (test.outcome != Flaky || self.is_declaration_changed(test))
        };
        let changed = self.baseline.tests.iter().filter_map(|(id, test)| {
            Some(ChangedTest {
                change: self.classify_change(id, test, old_tests)?,
                id: id.clone(),
                before: test.outcome,
                with_patch: old_tests.get_outcome(id),
            })
        });
        TestEvidence {
            fixed: self.list_fixed(),
            added: self
                .patched
                .tests
                .iter()
                .filter(is_added)
                .map(|(id, _)| id.clone())
                .collect(),
            changed: changed.collect(),
            already_failing: self
                .patched
                .list_ids(Failed)
                .filter(|id| !flaky.contains(id))
                .cloned()
                .collect(),
            passed_count: self.patched.list_ids(Passed).count(),
            flaky: flaky.into_iter().cloned().collect(),
        }
    }

    /// A test is also modified if a fixture, a helper or a data file changes its outcome.
    fn classify_change(
        &self,
        id: &str,
        test: &TestResult,
        old_tests: &CaseResults,
    ) -> Option<TestChange> {
        // A test whose id contains the time is flaky, and is in no other run.
        if test.outcome == Flaky && !self.is_declaration_changed(test) {
            return None;
        }
        if self.is_removed(id) {
            return Some(TestChange::Removed);
        }
        let differ = |left, right| left != right && left != Some(Flaky) && right != Some(Flaky);
        let without_fix = self.without_fix.get_outcome(id).or(Some(test.outcome));
        let is_modified = self.is_declaration_changed(test)
            || differ(Some(test.outcome), without_fix)
            || differ(old_tests.get_outcome(id), self.patched.get_outcome(id));
        is_modified.then_some(TestChange::Modified)
    }
}

/// Returns the report of `results`, which passes if there are no `regressions`.
pub(crate) fn create_report(results: &CaseResults, regressions: &[Regression]) -> CaseReport {
    let mut report = CaseReport {
        passed: regressions.is_empty(),
        expected: "no regressions".to_owned(),
        ..results.report.clone()
    };
    if report.detail.is_empty() {
        let descriptions = regressions
            .iter()
            .map(|Regression { id, reason }| format!("`{id}` {reason}"));
        report.detail = format_truncated_list(descriptions);
    }
    let ids = regressions.iter().map(|regression| &regression.id);
    let messages = results.format_failures(ids, MAX_SHOWN_MESSAGES);
    if !messages.is_empty() {
        report.log = messages;
    }
    report
}
