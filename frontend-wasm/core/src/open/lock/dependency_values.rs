//! The dependency values for which a model's answer is valid.

use std::collections::HashMap;

use super::LockedGoal;
use crate::digest::Digest;
use crate::json::Object;
use crate::open::program::{DEPENDENCIES, Goal, Implementation, ImplementationKind};

/// Returns the digest of `values` if a model's `implementation` of `goal` is valid only for them.
///
/// The prompt shows the values. A literal, or code that never reads them, can have
/// them built in, and running it again would not reveal that they changed.
pub fn compute_dependency_digest(
    goal: &Goal,
    implementation: &Implementation,
    values: &Object,
) -> Option<Digest> {
    let is_called = |name| implementation.body.contains(&format!("{name}()"));
    let reads_dependencies = match implementation.kind {
        ImplementationKind::Value => false,
        ImplementationKind::TypeScript => values.keys().all(is_called),
        ImplementationKind::Python => {
            implementation.body.contains(DEPENDENCIES) || values.keys().all(is_called)
        }
    };
    (goal.is_open() && !values.is_empty() && !reads_dependencies)
        .then(|| Digest::from_value(values))
}

/// Returns the build values that `entries` hold for the dependencies of `goal`.
pub(super) fn collect_dependency_values(
    goal: &Goal,
    entries: &HashMap<&str, &LockedGoal>,
) -> Object {
    goal.depends_on
        .iter()
        .filter_map(|name| entries.get(name.as_str()))
        .filter(|entry| entry.output_json.is_some())
        .map(|entry| (entry.name.clone(), entry.parse_output()))
        .collect()
}

impl super::Lock {
    /// Returns, by goal name, the digest of the dependency values that each entry was generated for.
    ///
    /// A version 1 entry without `dependency_digest` takes it from the other entries, provided that one
    /// build wrote them all. After a merge or an edit the values are unknown, so it is omitted.
    pub fn collect_dependency_digests<'a>(&'a self, goals: &[Goal]) -> HashMap<&'a str, Digest> {
        let entries = self.index_goals_by_name();
        let find_digest = |goal: &Goal| {
            let entry = entries.get(goal.name.as_str())?;
            let digest = entry.dependency_digest.or_else(|| {
                let values = collect_dependency_values(goal, &entries);
                compute_dependency_digest(goal, &entry.to_implementation(), &values)
                    .filter(|_| self.is_intact_version_1)
            })?;
            Some((entry.name.as_str(), digest))
        };
        goals
            .iter()
            .filter(|goal| goal.is_open() && !goal.depends_on.is_empty())
            .filter_map(find_digest)
            .collect()
    }
}
