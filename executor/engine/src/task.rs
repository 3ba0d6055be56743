//! One goal to resolve, with its inputs, dependencies and previous results.

use std::borrow::Cow;

use futures_util::future::BoxFuture;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::CheckedProgram;
use nexa_core::open::environment::Check;
use nexa_core::open::lock::{LockedGoal, compute_dependency_digest};
use nexa_core::open::program::{DEPENDENCIES, Goal, Implementation, Stage};
use nexa_core::open::types::Types;

use crate::build::dependencies::GoalDependencies;
use crate::evidence::record::CaseReport;
use crate::patch::conversation::{ContextSize, RepositoryConversation};
use crate::result::UnboundCandidate;

pub struct Task<'a> {
    /// The activity's id, or the build's.
    pub id: String,
    pub program: &'a CheckedProgram,
    pub types: &'a Types,
    pub goal: &'a Goal,
    /// The complete `inputs` object of the candidate.
    pub inputs: Json,
    pub upstream: GoalDependencies,
    /// A capsule's candidate, which is verified instead of calling the model.
    pub offered: Option<UnboundCandidate>,
    /// The goal's lockfile entry, whose reviews count as attested.
    pub locked: Option<&'a LockedGoal>,
    /// Whether `locked` is for the current contract. Otherwise its code is only shown to the model.
    pub lock_is_current: bool,
    /// Other locked code for the same intent: from before a rename or a new example, or from the
    /// other side of a merge.
    pub inherited: Vec<(UnboundCandidate, &'a LockedGoal)>,
    /// Whether a case has its own `dependencies`, which only `solve(inputs)` can read.
    pub cases_set_dependencies: bool,
    /// Whether the lockfile has the current contract of each function that the goal calls.
    pub locked_callees_are_current: bool,
    /// Whether to ignore cached candidates and evidence.
    pub fresh: bool,
    pub workspace: Option<&'a dyn Workspace>,
    /// Whether the task validates a stored patch's evidence, which needs no `workspace`.
    pub had_workspace: bool,
}

impl<'a> Task<'a> {
    /// Returns a task whose only inputs are the values of its dependencies.
    pub fn new(
        id: String,
        program: &'a CheckedProgram,
        goal: &'a Goal,
        upstream: GoalDependencies,
    ) -> Self {
        Self {
            id,
            program,
            types: program.types(),
            goal,
            inputs: Json::object([(DEPENDENCIES, upstream.values.clone().into())]),
            upstream,
            offered: None,
            locked: None,
            lock_is_current: false,
            inherited: Vec::new(),
            cases_set_dependencies: false,
            locked_callees_are_current: false,
            fresh: false,
            workspace: None,
            had_workspace: false,
        }
    }

    /// Returns whether a model's `implementation` is valid only for this task's `inputs`.
    pub fn is_input_specific(&self, implementation: &Implementation) -> bool {
        let has_arguments = self
            .inputs
            .as_object()
            .is_some_and(|inputs| inputs.len() > 1);
        self.goal.stage == Stage::Runtime
            || (has_arguments && !implementation.kind.is_executable())
            || compute_dependency_digest(self.goal, implementation, &self.upstream.values).is_some()
    }
}

/// The operations that are specific to a goal that patches a repository.
pub trait Workspace: Send + Sync {
    /// Starts the model's conversation. `contract` is the prompt section about the goal.
    fn start_conversation(&self, contract: &str, size: ContextSize) -> RepositoryConversation<'_>;

    /// Applies the JSON list of edits in `body` to the snapshot.
    fn interpret_edits(&self, body: &str) -> ModelAction;

    /// Returns the inputs of a `python` candidate. They must be a function of `inputs`, which is
    /// part of the evidence key.
    fn create_program_inputs(&self, inputs: &Json) -> Json;

    /// Fails unless `output` is a patch that applies. The error is sent to the model.
    fn validate_output(&self, output: &Json) -> Result<(), Failure>;

    /// Returns the patch as it appears in a review prompt.
    fn describe_output(&self, output: &Json) -> String;

    /// Runs `check` on the tree patched with `output`. An `Err` is a sandbox error, and is not
    /// recorded as evidence. The model is shown each failed case, without its expected output.
    fn run_check<'a>(
        &'a self,
        check: &'a Check,
        output: &'a Json,
    ) -> BoxFuture<'a, Result<Vec<CaseReport>, Failure>>;

    /// Returns whether the accepted `output` is a patch that makes no failing test pass.
    fn is_change_untested<'a>(&'a self, output: &'a Json) -> BoxFuture<'a, Result<bool, Failure>>;
}

/// The action that a model's reply requests.
pub enum ModelAction {
    Propose(Implementation),
    /// The reason that the reply is unusable.
    Refused(String),
}

/// Returns `goal` with `answers` appended to its intent.
pub fn append_answers<'a>(goal: &'a Goal, answers: &[String]) -> Cow<'a, Goal> {
    let mut goal = Cow::Borrowed(goal);
    for answer in answers {
        goal.to_mut().intent += &format!("\nAuthor clarification: {answer}");
    }
    goal
}
