//! A test is a program and its expected diagnostics, written in comments below each error.

mod identity;
pub mod properties;
mod rules;
mod syntax;
mod values;

use super::environment::Environment;
use super::{CheckOptions, Checked, CheckedProgram};
use crate::diagnostic::Edit;
use crate::source::LineIndex;

pub const EVERY_FORM: &str = include_str!("every_form.nx");

pub fn check_text(source: &str) -> Checked {
    super::check_source(source, &CheckOptions::default())
}

#[track_caller]
pub fn assert_valid(source: &str) -> CheckedProgram {
    let checked = check_text(source);
    checked
        .program
        .unwrap_or_else(|| panic!("{:#?}", checked.diagnostics))
}

/// `members`, in a program that has the repository `repo`.
pub fn create_program(members: &str) -> String {
    format!("language \"3.0\"\nprogram P(repo: Repository) {{\n{members}\n}}\n")
}

#[track_caller]
fn check_members(members: &str) {
    check_file(&create_program(members), None);
}

/// Each diagnostic must be announced by a line `// ^^^ code: message`, and nothing else may be.
#[track_caller]
fn check_file(annotated: &str, environment: Option<&Environment>) {
    let is_note = |line: &&str| {
        line.trim_start()
            .strip_prefix("//")
            .is_some_and(|rest| rest.trim_start().starts_with('^'))
    };
    let source = annotated
        .lines()
        .filter(|line| !is_note(line))
        .collect::<Vec<_>>()
        .join("\n");
    let checked = super::check_source(
        &source,
        &CheckOptions {
            environment,
            ..CheckOptions::default()
        },
    );
    let (index, path) = (LineIndex::new(&source), "".into());
    let mut actual = String::new();
    for (line, number) in source.lines().zip(1..) {
        actual += &format!("{line}\n");
        for diagnostic in &checked.diagnostics {
            let at = index.get_location(&path, diagnostic.span);
            if at.line == number {
                let end = if at.end_line == number {
                    at.end_column
                } else {
                    line.chars().count() as u32 + 1
                };
                let carets = "^".repeat((end - at.column).max(1) as usize);
                let warning = if diagnostic.is_error() {
                    ""
                } else {
                    "warning "
                };
                let gap = (at.column as usize).saturating_sub(3);
                actual += &format!(
                    "//{:gap$}{carets} {warning}{}: {}\n",
                    "", diagnostic.code, diagnostic.message
                );
            }
        }
    }
    assert!(
        actual.trim_end() == annotated.trim_end(),
        "the checker said:\n{actual}"
    );
    assert_eq!(
        checked.program.is_none(),
        checked
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.is_error())
    );
}

/// Applying every fix to `before` gives `after`, which has no error.
#[track_caller]
fn assert_fixes(before: &str, after: &str) {
    let fixes = check_text(before)
        .diagnostics
        .into_iter()
        .flat_map(|diagnostic| diagnostic.fixes);
    let edits: Vec<Edit> = fixes.flat_map(|fix| fix.edits).collect();
    assert_eq!(Edit::apply_all(&edits, before), after);
    assert_eq!(check_text(after).diagnostics, []);
}
