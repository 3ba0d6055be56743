//! The scalars in a contract, in known inputs and in code, which generated inputs reuse.

use std::collections::BTreeSet;

use nexa_core::json::Json;
use nexa_core::open::program::Goal;

use super::values::visit_values;

const MAX_CONSTANTS: usize = 200;
const MAX_STRING_BYTES: usize = 200;

#[derive(Clone, Default)]
pub struct Constants {
    pub numbers: Vec<Json>,
    pub strings: Vec<String>,
    pub characters: Vec<char>,
    seen: BTreeSet<String>,
}

impl Constants {
    /// Returns the numbers and the quoted words in the intent of `goal`.
    pub fn from_intent(goal: &Goal) -> Self {
        let mut constants = Self::default();
        let words = goal
            .intent
            .split(|character: char| !character.is_ascii_digit() && character != '.');
        for number in words.flat_map(|word| Json::parse(word.trim_matches('.'))) {
            constants.add_scalars(&number);
        }
        for quote in ['"', '`'] {
            for text in goal.intent.split(quote).skip(1).step_by(2) {
                constants.add_scalars(&text.into());
            }
        }
        constants
    }

    /// Adds each number, string and key in `value`.
    pub fn add_scalars(&mut self, value: &Json) {
        visit_values(value, &mut |part| match part {
            Json::Int(_) | Json::Float(_) => {
                if self.numbers.len() < MAX_CONSTANTS && self.seen.insert(part.to_canonical()) {
                    self.numbers.push(part.clone());
                }
            }
            Json::String(text) => self.add_string(text),
            Json::Object(members) => members.keys().for_each(|key| self.add_string(key)),
            Json::Null | Json::Bool(_) | Json::Array(_) => {}
        });
    }

    fn add_string(&mut self, text: &str) {
        if self.strings.len() < MAX_CONSTANTS
            && text.len() <= MAX_STRING_BYTES
            && self.seen.insert(format!("'{text}"))
        {
            self.characters.extend(text.chars());
            self.strings.push(text.to_owned());
        }
    }
}
