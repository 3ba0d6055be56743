//! Matches the entries of a lockfile to the goals of a program, across renames and merges.

use std::collections::HashMap;

use nexa_core::digest::Digest;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{Lock, LockedGoal};
use nexa_core::open::program::Goal;

use crate::result::{AUTHOR, UnboundCandidate};
use crate::target::{GoalRename, adapt_to_contract};

/// The unedited entries of a lockfile, by the name of the goal that they belong to.
#[derive(Default)]
pub(crate) struct LockedEntries<'a> {
    /// An entry for the current contract comes first. A merge can leave two.
    by_goal: HashMap<&'a str, Vec<&'a LockedGoal>>,
    renames: HashMap<&'a str, GoalRename<'a>>,
}

impl<'a> LockedEntries<'a> {
    pub fn new(program: &'a CheckedProgram, lock: &'a Lock) -> Self {
        let mut entries = Self::default();
        let mut orphans: HashMap<Option<Digest>, Vec<&LockedGoal>> = HashMap::new();
        for entry in lock.goals.iter().filter(|entry| entry.is_intact()) {
            match program.find_goal(&entry.name) {
                Some(goal) => entries.by_goal.entry(&goal.name).or_default().push(entry),
                None => orphans.entry(entry.type_digest).or_default().push(entry),
            }
        }
        for goal in &program.goals {
            if !entries.by_goal.contains_key(goal.name.as_str())
                && !orphans.is_empty()
                && let Some(same_types) =
                    orphans.get_mut(&Some(goal.compute_type_digest(program.types())))
                && let Some(index) = same_types
                    .iter()
                    .position(|entry| has_same_intent(entry, goal, &[]))
            {
                entries
                    .by_goal
                    .insert(&goal.name, vec![same_types.remove(index)]);
            }
            if let Some(candidates) = entries.by_goal.get_mut(goal.name.as_str()) {
                candidates
                    .sort_by_key(|entry| entry.contract_digest != program.get_goal_digest(goal));
                let rename = candidates
                    .first()
                    .and_then(|entry| find_rename(entry, goal));
                entries.renames.extend(
                    rename
                        .filter(|rename| !is_identity(rename))
                        .map(|rename| (rename.new_name, rename)),
                );
            }
        }
        entries
    }

    pub fn find_entry(&self, goal: &Goal) -> Option<&'a LockedGoal> {
        self.by_goal.get(goal.name.as_str())?.first().copied()
    }

    /// Returns each entry whose code a model wrote for the intent and the types of `goal`.
    pub fn list_same_intent(
        &self,
        program: &CheckedProgram,
        goal: &'a Goal,
    ) -> impl Iterator<Item = &'a LockedGoal> {
        let entries = self
            .by_goal
            .get(goal.name.as_str())
            .into_iter()
            .flatten()
            .copied();
        entries.filter(move |entry| {
            entry.contract_digest == program.get_goal_digest(goal)
                || (entry.origin != AUTHOR
                    && entry
                        .kind
                        .get_target()
                        .is_none_or(|target| target == program.target)
                    && entry.type_digest == Some(goal.compute_type_digest(program.types()))
                    && has_same_intent(entry, goal, &self.list_dependency_renames(goal)))
        })
    }

    /// Returns the code of `entry` with the current names, annotations and defaults.
    pub fn adapt_code(
        &self,
        program: &CheckedProgram,
        goal: &Goal,
        entry: &LockedGoal,
    ) -> UnboundCandidate {
        let mut candidate = UnboundCandidate::from_locked(entry);
        let dependencies = self.list_dependency_renames(goal);
        let is_current =
            entry.contract_digest == program.get_goal_digest(goal) && dependencies.is_empty();
        if entry.kind == program.target.get_code_kind()
            && !is_current
            && let Some(own) = find_rename(entry, goal)
        {
            let code = &mut candidate.implementation.body;
            *code = adapt_to_contract(code, goal, program.types(), &own, &dependencies);
        }
        candidate
    }

    pub fn list_dependency_renames(&self, goal: &Goal) -> Vec<&GoalRename<'a>> {
        goal.depends_on
            .iter()
            .filter_map(|name| self.renames.get(name.as_str()))
            .collect()
    }
}

fn is_identity(rename: &GoalRename) -> bool {
    rename.old_name == rename.new_name && rename.parameters.is_empty()
}

/// Returns the renames from `entry` to `goal`, or `None` if a parameter was added, removed or moved.
fn find_rename<'a>(entry: &'a LockedGoal, goal: &'a Goal) -> Option<GoalRename<'a>> {
    let names = goal
        .parameters
        .iter()
        .map(|parameter| parameter.name.as_str());
    let pairs = entry.parameters.iter().map(String::as_str).zip(names);
    let parameters: HashMap<_, _> = pairs
        .filter(|(old_name, new_name)| old_name != new_name)
        .collect();
    let is_moved = parameters
        .values()
        .any(|new_name| parameters.contains_key(new_name));
    (entry.parameters.len() == goal.parameters.len() && !is_moved).then_some(GoalRename {
        old_name: &entry.name,
        new_name: &goal.name,
        parameters,
    })
}

/// Returns whether the intents of `entry` and `goal` differ only in renamed words.
fn has_same_intent(entry: &LockedGoal, goal: &Goal, dependencies: &[&GoalRename]) -> bool {
    let Some(own) = find_rename(entry, goal) else {
        return false;
    };
    let is_renamed = |old_word: &str, new_word: &str| {
        dependencies.iter().copied().chain([&own]).any(|rename| {
            (rename.old_name, rename.new_name) == (old_word, new_word)
                || rename.parameters.get(old_word) == Some(&new_word)
        })
    };
    let (old_words, new_words) = (split_words(&entry.intent), split_words(&goal.intent));
    old_words.len() == new_words.len()
        && old_words
            .into_iter()
            .zip(new_words)
            .all(|(old_word, new_word)| old_word == new_word || is_renamed(old_word, new_word))
}

/// Splits `text` into names and the runs between them.
fn split_words(text: &str) -> Vec<&str> {
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let runs = text
        .as_bytes()
        .chunk_by(|one, other| is_name_byte(one) == is_name_byte(other));
    runs.flat_map(str::from_utf8).collect()
}
