//! Resolves a goal and its dependencies for one input.

use std::collections::{BTreeMap, HashMap, HashSet};

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::{Json, Object};
use nexa_core::open::program::{DEPENDENCIES, Goal, Stage};

use crate::build::RefreshPolicy;
use crate::build::dependencies::GoalDependencies;
use crate::build::schedule::resolve_in_order;
use crate::capsule::Capsule;
use crate::result::{BuildUsage, GoalResult, GoalStatus};
use crate::revision::loaded::LoadedRevision;
use crate::session::Session;
use crate::synthesis::resolve_goal;
use crate::task::{Task, Workspace};

const DEPENDENCY_EVIDENCE: &str = "dependency_evidence";

#[derive(Clone)]
pub struct GoalRequest {
    pub goal: String,
    /// If `None`, a build goal returns its built value.
    pub inputs: Option<Json>,
    /// A candidate to verify for this goal instead of calling the model.
    pub capsule: Option<Capsule>,
    pub fresh: RefreshPolicy,
}

impl GoalRequest {
    pub(crate) fn get_inputs(&self) -> Json {
        self.inputs.clone().unwrap_or_else(|| Object::new().into())
    }
}

pub(crate) struct ActivityExecutor<'a> {
    pub session: &'a Session,
    pub loaded_revision: &'a LoadedRevision,
    pub activity_id: &'a str,
    pub request: &'a GoalRequest,
    pub change_request: Option<&'a str>,
    /// Workspaces, keyed by goal name.
    pub workspaces: HashMap<&'a str, &'a dyn Workspace>,
}

pub(crate) struct ActivityResults {
    pub result: GoalResult,
    pub dependencies: BTreeMap<String, GoalResult>,
}

impl ActivityExecutor<'_> {
    pub async fn resolve_goals(&self) -> Result<ActivityResults, Failure> {
        let goal = self.loaded_revision.get_goal(&self.request.goal)?;
        let goals = self.list_required_goals(goal);
        let resolve = |goal, dependencies| self.resolve_one_goal(goal, dependencies);
        let mut results = resolve_in_order(
            self.session,
            &goals,
            &mut self.loaded_revision.collect_resolved_goals(),
            resolve,
        )
        .await;
        let mut usage = BuildUsage::default();
        for result in &results {
            usage += result.get_usage();
        }
        // The results are in dependency order, so the requested goal is last.
        let create_blocked_result = || GoalResult::with_status(goal, GoalStatus::Blocked);
        let mut result = results.pop().unwrap_or_else(create_blocked_result);
        result.set_usage(usage);
        let with_name = |result: GoalResult| (result.goal_name.clone(), result);
        Ok(ActivityResults {
            result,
            dependencies: results.into_iter().map(with_name).collect(),
        })
    }

    /// Returns `goal` and its transitive dependencies that are not built, in dependency order.
    fn list_required_goals<'g>(&'g self, goal: &'g Goal) -> Vec<&'g Goal> {
        let program = &self.loaded_revision.program;
        let is_unbuilt =
            |goal: &&Goal| goal.stage == Stage::Runtime || self.loaded_revision.lock.is_none();
        let mut required_names = HashSet::new();
        let mut pending = vec![goal];
        while let Some(goal) = pending.pop() {
            if required_names.insert(&goal.name) {
                pending.extend(program.list_dependencies(goal).filter(is_unbuilt));
            }
        }
        program
            .iter_in_dependency_order()
            .filter(|goal| required_names.contains(&goal.name))
            .collect()
    }

    async fn resolve_one_goal(&self, source: &Goal, dependencies: GoalDependencies) -> GoalResult {
        let GoalRequest { capsule, fresh, .. } = self.request;
        let goal = self
            .loaded_revision
            .apply_answers(source, self.change_request);
        let mut task = Task::new(
            self.activity_id.to_owned(),
            &self.loaded_revision.program,
            &goal,
            dependencies,
        );
        task.fresh = fresh.applies_to(&goal);
        let is_requested = goal.name == self.request.goal;
        if goal.stage == Stage::Runtime || (is_requested && !goal.is_function()) {
            task.inputs =
                add_dependency_inputs(self.request.get_inputs(), &goal, &task.upstream.values);
            task.types
                .complete_inputs(&mut task.inputs, &goal.parameters);
            task.workspace = self.workspaces.get(goal.name.as_str()).copied();
        }
        if let Some(capsule) = capsule.as_ref().filter(|_| is_requested) {
            match capsule.get_matching_candidate(self.session, &task) {
                Ok(candidate) => task.offered = Some(candidate),
                Err(error) => return error.into_result(&goal),
            }
        }
        resolve_goal(self.session, &task).await
    }
}

/// Adds the dependency `values` to `inputs`, overwriting any that the caller supplied.
fn add_dependency_inputs(mut inputs: Json, goal: &Goal, values: &Object) -> Json {
    if let Some(members) = inputs.as_object_mut() {
        members.insert(DEPENDENCIES.to_owned(), values.clone().into());
        if goal.stage == Stage::Runtime {
            let digest = |value| Digest::from_value(value).to_string().into();
            let digests = values.iter().map(|(name, value)| (name, digest(value)));
            members.insert(DEPENDENCY_EVIDENCE.to_owned(), Json::object(digests));
        }
    }
    inputs
}

impl ActivityResults {
    pub fn from_result(result: GoalResult) -> Self {
        Self {
            result,
            dependencies: BTreeMap::new(),
        }
    }

    /// Returns the inputs for which `goal` was resolved, including its dependencies' values.
    pub fn collect_inputs(
        &self,
        loaded_revision: &LoadedRevision,
        goal: &Goal,
        request: &GoalRequest,
    ) -> Json {
        let mut values = loaded_revision
            .collect_resolved_goals()
            .get_dependencies(goal)
            .values;
        for name in &goal.depends_on {
            if let Some(result) = self.dependencies.get(name) {
                values.insert(name.clone(), result.parse_output());
            }
        }
        let mut inputs = add_dependency_inputs(request.get_inputs(), goal, &values);
        loaded_revision
            .program
            .types()
            .complete_inputs(&mut inputs, &goal.parameters);
        inputs
    }

    /// Copies the first dependency's root-cause error, hint and question into the goal's failure.
    pub(crate) fn propagate_dependency_error(&mut self) {
        let mut failures = self
            .dependencies
            .values()
            .filter_map(|result| Some((result, result.failure.as_ref()?)));
        let cause = failures.find(|(_, failure)| failure.code != ErrorCode::DependencyBlocked);
        if let (Some(failure), Some((result, cause))) = (&mut self.result.failure, cause) {
            failure.message += &format!("\n{}: {cause}", result.goal_name);
            failure.hint.clone_from(&cause.hint);
            self.result.clarification.clone_from(&result.clarification);
        }
    }
}
