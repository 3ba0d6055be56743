//! Every editor query returns a consistent result at any offset of any text.

#![cfg_attr(not(test), no_main)]

use nexa_core::compile::Options;
use nexa_core::editor::Document;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|text: &str| check_input(text));

/// The number of evenly spaced query offsets, so that the query count is independent of input
/// length.
const OFFSET_COUNT: usize = 12;

pub fn check_input(text: &str) {
    let document = Document::new(text, &Options::default());
    let length = text.encode_utf16().count() as u32;
    let mut previous_end = 0;
    for highlight in document.get_highlights(None) {
        assert!(
            previous_end <= highlight.range.start,
            "{highlight:?} overlaps"
        );
        previous_end = highlight.range.end;
    }
    assert!(previous_end <= length);
    // The Language Server Protocol requires this, and editors drop the outline otherwise.
    for symbol in document.get_symbols() {
        let (symbol_range, name_range) = (symbol.range, symbol.name_range);
        assert!(
            symbol_range.start <= name_range.start && name_range.end <= symbol_range.end,
            "{symbol:?}"
        );
    }
    let step = length as usize / OFFSET_COUNT + 1;
    for offset in (0..length).step_by(step).chain([length, u32::MAX]) {
        let completion_range = document.get_completions(offset).range;
        assert!(completion_range.start <= completion_range.end && completion_range.end <= length);
        document.get_hover(offset, None);
        let references = document.find_references(offset);
        if let Ok(renamed_ranges) = document.rename_symbol(offset, "renamed") {
            assert_eq!(renamed_ranges, references);
            assert!(document.find_definition(offset, None).is_some());
        }
    }
}
