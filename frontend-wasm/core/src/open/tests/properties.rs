use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

/// `source` with random deletions, insertions or truncation, as during editing.
pub fn corrupt_source(source: &'static str) -> impl Strategy<Value = String> {
    let insertions = [
        "", "", "{", "}", "(", ")", "[", "]", "\"", "\"\"\"", ",", ":", ".", "->", "\n", "\r",
        "goal ", "type ", "é", "😀", "\\", "//", "/*", "?", "-1", "x",
    ];
    let edit = (
        any::<Index>(),
        prop_oneof![9 => 0..12_usize, 1 => Just(usize::MAX)],
        select(insertions.to_vec()),
    );
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        edits
            .into_iter()
            .fold(source.to_owned(), |mut text, (at, length, insertion)| {
                let start = text.floor_char_boundary(at.index(text.len() + 1));
                text.replace_range(
                    start..text.floor_char_boundary(start.saturating_add(length)),
                    insertion,
                );
                text
            })
    })
}

proptest! {
    #![proptest_config(crate::create_seeded_config(1500))]

    #[test]
    fn corrupted_source_has_an_error_or_is_a_valid_program(source in corrupt_source(EVERY_FORM)) {
        let checked = check_text(&source);
        for diagnostic in &checked.diagnostics {
            let edits = diagnostic.fixes.iter().flat_map(|fix| &fix.edits);
            for span in edits.map(|edit| edit.span).chain([diagnostic.span]) {
                prop_assert!(source.get(span.range()).is_some(), "{:?}", diagnostic);
            }
        }
        prop_assert_eq!(checked.program.is_none(), checked.diagnostics.iter().any(|diagnostic| diagnostic.is_error()));
        if let Some(program) = checked.program {
            prop_assert_eq!(CheckedProgram::try_from(program.to_plan()).unwrap().get_digest(), program.get_digest());
        }
    }
}
