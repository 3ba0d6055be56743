//! The results of one command on one tree, merged over identical runs.

use std::collections::BTreeMap;
use std::time::Duration;

use nexa_core::error::Coded;
use nexa_core::open::environment::RepositoryCase;
use nexa_fs::truncate_start;
use nexa_sandbox::CommandRun;
use serde::{Deserialize, Serialize};

use crate::evidence::record::CaseReport;
use crate::patch::testing::evidence::TestOutcome;
use crate::patch::testing::junit::parse_report;

const MAX_LOG_CHARS: usize = 4000;
const MAX_SHOWN_MESSAGES: usize = 3;
/// A result that decides a patch is observed at least this many times.
const MIN_RUN_COUNT: u32 = 2;
/// A fast command runs up to this many times, until its runs have taken `REPETITION_TIME`, or
/// restoring a large tree for them has taken `REPETITION_OVERHEAD`.
const MAX_RUN_COUNT: u32 = 4;
const REPETITION_TIME: Duration = Duration::from_millis(1200);
const REPETITION_OVERHEAD: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub outcome: TestOutcome,
    pub file: Option<String>,
    pub name: String,
    /// The truncated failure message.
    pub message: String,
    /// Whether this entry stands for a file whose tests could not be collected.
    pub is_load_error: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CaseResults {
    /// The first run's report, which passes or fails by exit status and output.
    pub report: CaseReport,
    /// This is `None` if the command exceeded a limit.
    pub exit_code: Option<i32>,
    /// The results by test id. It is empty if the command wrote no JUnit XML.
    pub tests: BTreeMap<String, TestResult>,
    /// Whether identical runs differed in `report.passed`.
    pub is_exit_flaky: bool,
    pub aborts_remaining_cases: bool,
    run_count: u32,
    elapsed: Duration,
    /// The part of `elapsed` in which the command was not running.
    overhead: Duration,
}

impl CaseResults {
    /// `elapsed` includes the time to restore the tree.
    pub fn from_run(case: &RepositoryCase, run: &CommandRun, elapsed: Duration) -> Self {
        let mut results = Self {
            report: create_case_report(case, run),
            exit_code: run.exit.as_ref().ok().copied(),
            tests: BTreeMap::new(),
            is_exit_flaky: false,
            aborts_remaining_cases: (run.exit.as_ref())
                .is_err_and(|error| error.aborts_remaining_cases()),
            run_count: 1,
            elapsed,
            overhead: elapsed.saturating_sub(run.elapsed),
        };
        let reports = run.reports.iter().map(|xml| parse_report(xml));
        match reports.collect::<Result<Vec<_>, _>>() {
            Ok(reports) if run.exit.is_ok() => results.add_tests(reports.into_iter().flatten()),
            Ok(_) => {}
            Err(error) => results.report.detail = format!("its JUnit XML is invalid: {error}"),
        }
        results
    }

    fn add_tests(&mut self, tests: impl Iterator<Item = (String, TestResult)>) {
        let mut occurrence_counts = BTreeMap::<String, usize>::new();
        for (id, test) in tests {
            let count = occurrence_counts.entry(id.clone()).or_default();
            *count += 1;
            let unique_id = if *count == 1 {
                id
            } else {
                format!("{id} #{count}")
            };
            self.tests.insert(unique_id, test);
        }
        if !self.tests.is_empty() {
            let count_tests = |outcome| self.list_ids(outcome).count();
            let (failed, passed) = (
                count_tests(TestOutcome::Failed),
                count_tests(TestOutcome::Passed),
            );
            self.report.observed += &format!(", {failed} failed, {passed} passed");
        }
    }

    pub fn get_outcome(&self, id: &str) -> Option<TestOutcome> {
        self.tests.get(id).map(|test| test.outcome)
    }

    pub fn list_ids(&self, outcome: TestOutcome) -> impl Iterator<Item = &String> {
        let matching = self
            .tests
            .iter()
            .filter(move |(_, test)| test.outcome == outcome);
        matching.map(|(id, _)| id)
    }

    /// Returns whether the command failed although its report has no failed test.
    pub fn has_unexplained_failure(&self) -> bool {
        let mut outcomes = self.tests.values().map(|test| test.outcome);
        !self.report.passed
            && !outcomes.any(|outcome| matches!(outcome, TestOutcome::Failed | TestOutcome::Flaky))
    }

    /// Returns whether `file`, or any file if it is unknown, could not be loaded.
    pub fn has_load_error(&self, file: Option<&str>) -> bool {
        let matches_file = |test: &TestResult| file.is_none() || test.file.as_deref() == file;
        (self.tests.is_empty() && !self.report.passed)
            || self
                .tests
                .values()
                .any(|test| test.is_load_error && matches_file(test))
    }

    /// Formats the messages of the first `max_count` failed tests among `ids`.
    pub fn format_failures<'a>(
        &self,
        ids: impl Iterator<Item = &'a String>,
        max_count: usize,
    ) -> String {
        let failures = ids.filter_map(|id| {
            let test = self
                .tests
                .get(id)
                .filter(|test| test.outcome == TestOutcome::Failed)?;
            Some(format!("FAILED {id}\n{}\n", test.message))
        });
        failures.take(max_count).collect()
    }

    /// Returns the report by exit status, with the messages of the first failed tests as its log.
    pub fn create_plain_report(&self) -> CaseReport {
        let mut report = self.report.clone();
        let messages = self.format_failures(self.tests.keys(), MAX_SHOWN_MESSAGES);
        if !messages.is_empty() {
            report.log = messages;
        }
        report
    }

    /// Returns whether the results need another identical run before they decide a patch.
    pub fn needs_repetition(&self) -> bool {
        let is_fast = self.run_count < MAX_RUN_COUNT
            && self.elapsed < REPETITION_TIME
            && self.overhead < REPETITION_OVERHEAD;
        self.exit_code.is_some() && (self.run_count < MIN_RUN_COUNT || is_fast)
    }

    /// Adds the identical run `other`, and marks each test with another outcome as flaky. A failure
    /// stands if one run lacks the test, because a run that crashes must not excuse it.
    pub fn merge_repetition(&mut self, mut other: Self) {
        self.count_repetition(&other);
        self.is_exit_flaky |= self.report.passed != other.report.passed;
        let is_flaky_if_missing = |test: &TestResult| test.outcome == TestOutcome::Passed;
        for (id, test) in &mut self.tests {
            let repeated = other.tests.remove(id);
            if repeated.map_or(is_flaky_if_missing(test), |repeated| {
                repeated.outcome != test.outcome
            }) {
                test.outcome = TestOutcome::Flaky;
            }
        }
        for (id, mut test) in other.tests {
            if is_flaky_if_missing(&test) {
                test.outcome = TestOutcome::Flaky;
            }
            self.tests.insert(id, test);
        }
    }

    /// Counts the identical run `other` without using its outcomes.
    pub fn count_repetition(&mut self, other: &Self) {
        self.run_count += 1;
        self.elapsed += other.elapsed;
        self.overhead += other.overhead;
    }
}

fn create_case_report(case: &RepositoryCase, run: &CommandRun) -> CaseReport {
    let expected_output = case.expected_output.as_ref();
    let output_matches = expected_output.is_none_or(|expected| *expected == run.output);
    let exit_matches = run
        .exit
        .as_ref()
        .is_ok_and(|code| *code == case.expected_exit);
    let mut report = CaseReport {
        passed: output_matches && exit_matches,
        input: shlex::try_join(case.argv.iter().map(String::as_str)).unwrap_or_default(),
        expected: format!("exit {}", case.expected_exit),
        log: truncate_start(&run.output, MAX_LOG_CHARS).into_owned(),
        ..CaseReport::default()
    };
    if let Some(output) = expected_output {
        report.expected += &format!(", printing {:?}", truncate_start(output, MAX_LOG_CHARS));
    }
    match &run.exit {
        Ok(exit) if output_matches => report.observed = format!("exit {exit}"),
        Ok(exit) => report.observed = format!("exit {exit}, with the wrong output"),
        Err(error) => {
            report.observed = error.code().to_string();
            report.fault = Some(error.code().to_string());
            report.detail = error.to_string();
        }
    }
    report
}
