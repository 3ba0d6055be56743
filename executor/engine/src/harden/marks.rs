//! Locates surviving mutants and uncovered branches in the code.

use nexa_fs::truncate_end;
use nexa_sandbox::SourceEdit;
use schemars::JsonSchema;
use serde::Serialize;

use crate::target::coverage::Branch;

const MAX_EXCERPT_CHARS: usize = 60;

/// A line of the code that no case or property constrains.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CodeMark {
    /// Counts from 1.
    pub line: usize,
    pub kind: CodeMarkKind,
    pub description: String,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CodeMarkKind {
    UncoveredBranch,
    SurvivingMutant,
}

impl CodeMark {
    pub(super) fn from_branch(code: &str, branch: &Branch) -> Self {
        Self {
            line: get_line_number(code, branch.offset),
            kind: CodeMarkKind::UncoveredBranch,
            description: branch.description.clone(),
        }
    }

    pub(super) fn from_mutant(code: &str, (start, end, replacement): &SourceEdit) -> Self {
        let original = format_excerpt(code.get(*start..*end).unwrap_or_default());
        let description = match format_excerpt(replacement).as_str() {
            "" => format!("without `{original}`"),
            replacement => format!("`{replacement}` instead of `{original}`"),
        };
        Self {
            line: get_line_number(code, *start),
            kind: CodeMarkKind::SurvivingMutant,
            description,
        }
    }
}

fn get_line_number(code: &str, offset: usize) -> usize {
    code.get(..offset).unwrap_or_default().matches('\n').count() + 1
}

fn format_excerpt(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    truncate_end(&words.join(" "), MAX_EXCERPT_CHARS).into_owned()
}
