//! Collects the mutants of code: small changes, each of which its cases should detect.

use nexa_sandbox::SourceEdit;
use ruff_text_size::TextRange;

use crate::target::edits::get_text;

/// Larger code has an evenly spaced sample of its mutants.
const MAX_MUTANTS: usize = 200;

pub struct Mutants<'a> {
    pub code: &'a str,
    edits: Vec<SourceEdit>,
}

impl<'a> Mutants<'a> {
    pub fn new(code: &'a str) -> Self {
        Self {
            code,
            edits: Vec::new(),
        }
    }

    pub fn add_mutant(&mut self, range: TextRange, text: impl Into<String>) {
        self.edits
            .push((range.start().into(), range.end().into(), text.into()));
    }

    /// Replaces the text at `range` with its counterpart in each of `pairs` that has it.
    pub fn add_opposites(&mut self, range: TextRange, pairs: &[(&str, &str)]) {
        let text = get_text(self.code, range);
        for &(one, other) in pairs {
            if text == one || text == other {
                self.add_mutant(range, if text == one { other } else { one });
            }
        }
    }

    pub fn add_number_mutants(&mut self, literal: TextRange) {
        let text = get_text(self.code, literal);
        for operator in ["+", "-"] {
            self.add_mutant(literal, format!("({text} {operator} 1)"));
        }
    }

    pub fn add_string_mutant(&mut self, literal: TextRange, is_empty: bool) {
        self.add_mutant(literal, if is_empty { "\"x\"" } else { "\"\"" });
    }

    /// Returns a sample of the mutants, without those whose code `is_valid_syntax` rejects.
    pub fn into_valid(self, is_valid_syntax: fn(&str) -> bool) -> Vec<SourceEdit> {
        let step = self.edits.len().div_ceil(MAX_MUTANTS).max(1);
        let is_valid = |(start, end, text): &SourceEdit| {
            let mut mutant = self.code.to_owned();
            mutant.replace_range(start..end, text);
            is_valid_syntax(&mutant)
        };
        self.edits
            .into_iter()
            .step_by(step)
            .filter(is_valid)
            .collect()
    }
}
