//! Strings whose lengths and indexes count characters instead of bytes.

use std::ops::Deref;

use parking_lot::Mutex;

pub(in crate::flow) struct Text {
    string: String,
    character_count: usize,
    /// The explicit truth value of a `std` function's positive or negative result.
    truth_value: Option<bool>,
    /// The index and the byte offset of the most recently read character. Scanning from the start
    /// for each index would make a loop over the string quadratic.
    cursor: Mutex<(usize, usize)>,
}

impl Text {
    pub fn new(string: String) -> Self {
        Self {
            character_count: string.chars().count(),
            string,
            truth_value: None,
            cursor: Mutex::default(),
        }
    }

    pub fn with_truth(self, truth_value: Option<bool>) -> Self {
        Self {
            truth_value,
            ..self
        }
    }

    pub fn get_truth_value(&self) -> Option<bool> {
        self.truth_value
    }

    pub fn character_count(&self) -> usize {
        self.character_count
    }

    pub fn push_text(&mut self, suffix: &Self) {
        self.string.push_str(suffix);
        self.character_count += suffix.character_count;
        self.truth_value = None;
    }

    pub fn char_at(&self, index: usize) -> Option<char> {
        let (known_index, offset) = self.find_nearest_offset(index);
        let (before, after) = self.string.split_at_checked(offset)?;
        let (offset, character) = match index.checked_sub(known_index) {
            Some(distance) => after
                .char_indices()
                .nth(distance)
                .map(|(relative_offset, character)| (offset + relative_offset, character))?,
            None => before.char_indices().nth_back(known_index - index - 1)?,
        };
        *self.cursor.lock() = (index, offset);
        Some(character)
    }

    /// Returns the number of characters that [`Self::char_at`] scans to reach `index`.
    pub fn get_scan_distance(&self, index: usize) -> usize {
        self.find_nearest_offset(index).0.abs_diff(index)
    }

    /// Returns the character index nearest to `index` whose byte offset is known, and that offset.
    fn find_nearest_offset(&self, index: usize) -> (usize, usize) {
        if self.character_count == self.string.len() {
            return (index, index);
        }
        let known_offsets = [
            *self.cursor.lock(),
            (0, 0),
            (self.character_count, self.string.len()),
        ];
        let nearest = known_offsets
            .into_iter()
            .min_by_key(|(known_index, _)| known_index.abs_diff(index));
        nearest.unwrap_or_default()
    }
}

impl Clone for Text {
    fn clone(&self) -> Self {
        Self::new(self.string.clone()).with_truth(self.truth_value)
    }
}

impl Deref for Text {
    type Target = String;

    fn deref(&self) -> &String {
        &self.string
    }
}

#[cfg(test)]
mod tests {
    use super::Text;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn char_at_in_any_order_returns_the_indexed_character(
            string in "[abé日🙂]{0,12}",
            indexes in proptest::collection::vec(0..14_usize, 10),
        ) {
            let text = Text::new(string.clone());
            for index in indexes {
                proptest::prop_assert_eq!(text.char_at(index), string.chars().nth(index));
            }
        }
    }
}
