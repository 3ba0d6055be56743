//! Collects the probes that make code report the branches that a call executes.

use nexa_sandbox::SourceEdit;
use ruff_text_size::TextRange;

use crate::target::edits::{Edits, get_text};

pub struct InstrumentedCode {
    /// Replaces the entire source.
    pub edit: SourceEdit,
    /// A probe reports an index into this list.
    pub branches: Vec<Branch>,
}

pub struct Branch {
    pub description: String,
    /// The byte offset of its condition in the original code.
    pub offset: usize,
}

pub struct Probes<'a> {
    code: &'a str,
    edits: Edits,
    branches: Vec<Branch>,
    conditions: Vec<TextRange>,
}

impl<'a> Probes<'a> {
    pub fn new(code: &'a str) -> Self {
        Self {
            code,
            edits: Edits::default(),
            branches: Vec::new(),
            conditions: Vec::new(),
        }
    }

    /// Adds a branch for true and one for false, unless `condition` has them. `create_wrapper`
    /// gets their indexes, and returns the text before and after the condition.
    pub fn add_condition(
        &mut self,
        condition: TextRange,
        create_wrapper: fn(usize, usize) -> [String; 2],
    ) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
            let index = self.add_branches(condition, &["is true", "is false"]);
            self.wrap_range(condition, create_wrapper(index, index + 1));
        }
    }

    /// Adds a branch for an iteration over `items`, and one for an empty sequence.
    pub fn add_loop(&mut self, items: TextRange) {
        let index = self.add_branches(items, &["has an item", "is empty"]);
        self.wrap_range(items, [format!(" _nexa_loop({index}, ("), "))".to_owned()]);
    }

    /// Adds a branch for the `label` of a `switch`, whose first statement is `statement`.
    pub fn add_label(&mut self, label: TextRange, statement: TextRange) {
        let index = self.add_branches(label, &["matches"]);
        self.edits
            .insert_text(statement.start(), format!("_nexa_hit({index});"));
    }

    pub fn into_instrumented(self) -> InstrumentedCode {
        InstrumentedCode {
            edit: (0, self.code.len(), self.edits.apply_to(self.code)),
            branches: self.branches,
        }
    }

    fn wrap_range(&mut self, range: TextRange, [before, after]: [String; 2]) {
        self.edits.insert_text(range.start(), before);
        self.edits.insert_text(range.end(), after);
    }

    /// Returns the index of the first new branch.
    fn add_branches(&mut self, range: TextRange, outcomes: &[&str]) -> usize {
        let first_index = self.branches.len();
        let words: Vec<&str> = get_text(self.code, range).split_whitespace().collect();
        let text = nexa_fs::truncate_end(&words.join(" "), 60).into_owned();
        for outcome in outcomes {
            self.branches.push(Branch {
                description: format!("`{text}` {outcome}"),
                offset: range.start().into(),
            });
        }
        first_index
    }
}
