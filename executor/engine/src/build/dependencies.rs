//! The outputs of accepted goals, for their dependents: a value, or a function to call.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use nexa_core::digest::Digest;
use nexa_core::json::{Json, Object, to_canonical};
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::Lock;
use nexa_core::open::program::{DEPENDENCIES, Goal, Implementation};
use nexa_core::open::types::Type;

/// The outputs of the accepted goals, by name.
#[derive(Clone, Default)]
pub struct ResolvedGoals(HashMap<String, GoalOutput>);

#[derive(Clone)]
enum GoalOutput {
    Value(Json, Type),
    Function(Arc<Function>),
}

/// An accepted function.
pub struct Function {
    pub goal: Goal,
    pub implementation: Implementation,
    /// The JSON object that the function receives as `dependencies`.
    pub dependencies_json: Option<String>,
    pub value_types: BTreeMap<String, Type>,
    pub callees: Vec<Arc<Function>>,
    /// The digest of its code and of its transitive callees.
    digest: Digest,
}

/// A long chain of callees would otherwise be dropped by recursion, and overflow the stack.
impl Drop for Function {
    fn drop(&mut self) {
        while let Some(callee) = self.callees.pop() {
            if let Some(mut callee) = Arc::into_inner(callee) {
                self.callees.append(&mut callee.callees);
            }
        }
    }
}

/// The dependencies of one goal.
#[derive(Clone, Default)]
pub struct GoalDependencies {
    /// The goal's `inputs["dependencies"]`.
    pub values: Object,
    pub value_types: BTreeMap<String, Type>,
    /// The functions that the goal may call.
    pub functions: Vec<Arc<Function>>,
}

impl ResolvedGoals {
    /// Returns the outputs that `lock` records. The caller must have verified it.
    pub fn from_lock(program: &CheckedProgram, lock: &Lock) -> Self {
        let locked = lock.index_goals_by_name();
        let mut resolved_goals = Self::default();
        for goal in program.iter_in_dependency_order() {
            if let Some(locked) = locked.get(goal.name.as_str()) {
                resolved_goals.add_goal(goal, &locked.to_implementation(), locked.parse_output());
            }
        }
        resolved_goals
    }

    /// Adds the output of `goal`. Its dependencies must already be present.
    pub fn add_goal(&mut self, goal: &Goal, implementation: &Implementation, output: Json) {
        let goal_output = if goal.is_function() {
            GoalOutput::Function(Arc::new(Function::new(
                goal,
                implementation,
                &self.get_dependencies(goal),
            )))
        } else {
            GoalOutput::Value(output, goal.return_type.clone())
        };
        self.0.insert(goal.name.clone(), goal_output);
    }

    pub fn get_dependencies(&self, goal: &Goal) -> GoalDependencies {
        let (mut values, mut value_types) = (Object::new(), BTreeMap::new());
        let mut functions = BTreeMap::new();
        for name in &goal.depends_on {
            match self.0.get(name) {
                Some(GoalOutput::Value(value, ty)) => {
                    value_types.insert(name.clone(), ty.clone());
                    values.insert(name.clone(), value.clone());
                }
                Some(GoalOutput::Function(function)) => {
                    functions.insert(name, function.clone());
                }
                None => {}
            }
        }
        GoalDependencies {
            values,
            value_types,
            functions: functions.into_values().collect(),
        }
    }
}

impl Function {
    fn new(goal: &Goal, implementation: &Implementation, upstream: &GoalDependencies) -> Self {
        let dependencies_json = upstream
            .has_bound_values(goal)
            .then(|| to_canonical(&upstream.values));
        Self {
            digest: Digest::from_value(&(
                goal.format_signature(),
                implementation,
                &dependencies_json,
                upstream.compute_functions_digest(),
            )),
            goal: goal.clone(),
            implementation: implementation.clone(),
            dependencies_json,
            value_types: upstream.value_types.clone(),
            callees: upstream.functions.clone(),
        }
    }
}

impl GoalDependencies {
    pub fn compute_functions_digest(&self) -> Option<Digest> {
        let digests: Vec<Digest> = self
            .functions
            .iter()
            .map(|function| function.digest)
            .collect();
        (!digests.is_empty()).then(|| Digest::from_value(&digests))
    }

    /// Returns the `dependencies` member of a call of `goal`, if it has or declares any.
    pub fn get_bound_values(&self, goal: &Goal) -> Option<Json> {
        self.has_bound_values(goal)
            .then(|| self.values.clone().into())
    }

    /// Returns whether a call of `goal` with `inputs` gets the goal's `dependencies` added. It does
    /// not if `inputs` already has that member.
    pub fn adds_dependencies(&self, goal: &Goal, inputs: &Json) -> bool {
        let members = inputs.as_object();
        self.has_bound_values(goal)
            && members.is_some_and(|members| !members.contains_key(DEPENDENCIES))
    }

    pub fn has_bound_values(&self, goal: &Goal) -> bool {
        !self.values.is_empty()
            || goal
                .parameters
                .iter()
                .any(|parameter| parameter.is_dependencies())
    }

    /// Returns the functions that the goal calls, directly or transitively, sorted by name.
    pub(crate) fn list_reachable_functions(&self) -> Vec<&Function> {
        let mut reachable = BTreeMap::new();
        let mut pending: Vec<_> = self.functions.iter().collect();
        while let Some(function) = pending.pop() {
            if reachable.insert(&function.goal.name, &**function).is_none() {
                pending.extend(&function.callees);
            }
        }
        reachable.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use nexa_core::open::{CheckOptions, check_source};

    use super::*;

    #[test]
    fn long_callee_chain_on_small_stack_is_linked_and_dropped() {
        let link = |n: usize| {
            let depends = n
                .checked_sub(1)
                .map(|previous| format!("depends [f{previous}]"));
            let depends = depends.unwrap_or_default();
            format!(
                r#"goal f{n}(x: Int) -> Int {{ intent "One." {depends} example {{"x": 1}} -> 1 }}"#
            )
        };
        let goals: String = (0..5000).map(link).collect();
        let source = format!(r#"language "3.0" program P {{ {goals} }}"#);
        let program = check_source(&source, &CheckOptions::default())
            .program
            .unwrap();
        let mut resolved_goals = ResolvedGoals::default();
        for goal in program.iter_in_dependency_order() {
            resolved_goals.add_goal(goal, &Implementation::from_value(&1.into()), Json::Null);
        }
        let last = resolved_goals.get_dependencies(program.find_goal("f4999").unwrap());
        drop(resolved_goals);
        let thread = std::thread::Builder::new().stack_size(128 << 10);
        let linked = thread.spawn(move || last.list_reachable_functions().len());
        assert_eq!(linked.unwrap().join().unwrap(), 4999);
    }
}
