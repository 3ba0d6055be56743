//! The per-test evidence that a proposal stores and a review shows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    Skipped,
    /// Identical runs had different outcomes.
    Flaky,
}

/// The effect of a patch on the tests. A command without JUnit XML counts as one test.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestEvidence {
    /// The tests that fail without the patch's fix and pass with it.
    pub fixed: Vec<String>,
    /// The tests that the patch adds.
    pub added: Vec<String>,
    /// The existing tests that the patch modifies or removes.
    pub changed: Vec<ChangedTest>,
    /// The tests that fail both without and with the patch.
    pub already_failing: Vec<String>,
    /// The tests whose outcome differed between identical runs. They count for nothing.
    pub flaky: Vec<String>,
    /// The number of tests that pass with the patch.
    pub passed_count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedTest {
    pub id: String,
    pub change: TestChange,
    /// The outcome of the old version without the patch.
    pub before: TestOutcome,
    /// The outcome of the old version on the patched code, or null if it could not run there.
    pub with_patch: Option<TestOutcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TestChange {
    Modified,
    Removed,
}

impl TestEvidence {
    pub(crate) fn append(&mut self, other: Self) {
        self.fixed.extend(other.fixed);
        self.added.extend(other.added);
        self.changed.extend(other.changed);
        self.already_failing.extend(other.already_failing);
        self.flaky.extend(other.flaky);
        self.passed_count += other.passed_count;
    }
}
