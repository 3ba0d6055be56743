//! Summarises what the cases and properties of a goal constrain: its strength, and marks in its code.

use std::collections::BTreeSet;

use nexa_sandbox::SourceEdit;

use super::marks::CodeMark;
use super::report::Strength;
use crate::target::coverage::Branch;

pub struct Measurement<'a> {
    pub input_count: usize,
    pub branches: &'a [Branch],
    /// Indexes into `branches`.
    pub covered_branches: BTreeSet<usize>,
    pub mutant_count: usize,
    pub killed_count: usize,
    /// The mutants that pass, although they differ from the code on a generated input.
    pub survivors: Vec<&'a SourceEdit>,
}

impl Measurement<'_> {
    pub fn compute_strength(&self) -> Strength {
        let distinguishable_count = self.killed_count + self.survivors.len();
        let percent = (100 * self.killed_count).checked_div(distinguishable_count);
        Strength {
            input_count: self.input_count,
            mutants_killed: self.killed_count,
            mutants_survived: self.survivors.len(),
            mutants_indistinguishable: self.mutant_count - distinguishable_count,
            branches_covered: self.covered_branches.len(),
            branch_count: self.branches.len(),
            score: percent.map_or(1.0, |percent| percent as f64 / 100.0),
        }
    }

    /// Returns the uncovered branches and the survivors, sorted by their line in `code`.
    pub fn list_marks(&self, code: &str) -> Vec<CodeMark> {
        let branches = self.branches.iter().enumerate();
        let uncovered = branches.filter(|(index, _)| !self.covered_branches.contains(index));
        let branch_marks = uncovered.map(|(_, branch)| CodeMark::from_branch(code, branch));
        let mutant_marks = self
            .survivors
            .iter()
            .map(|mutant| CodeMark::from_mutant(code, mutant));
        let mut marks: Vec<CodeMark> = branch_marks.chain(mutant_marks).collect();
        marks.sort_by_key(|mark| mark.line);
        marks
    }
}
