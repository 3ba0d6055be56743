//! Generates the inputs of a function from its types, its known inputs and constants.

use std::collections::HashSet;

use fastrand::Rng;
use nexa_core::digest::Digest;
use nexa_core::json::{Json, Object};
use nexa_core::open::types::{Parameter, Type, Types};

use super::constants::Constants;

/// The largest size, which bounds the length of a collection and the magnitude of a number.
const MAX_SIZE: usize = 12;
/// A value nested deeper than this is as small as its type allows.
const MAX_DEPTH: usize = 5;
/// Larger known inputs are not mutated.
const MAX_SEED_BYTES: usize = 2000;
const MAX_SEEDS: usize = 500;

/// The same seed and arguments give the same sequence of inputs.
pub struct InputGenerator<'a> {
    pub(super) rng: Rng,
    pub(super) types: &'a Types,
    pub(super) constants: Constants,
    pub(super) size: usize,
    /// Whether numbers and lengths may be far larger than `size`.
    pub(super) is_extreme: bool,
    /// Whether the last input was a duplicate, and integers may come from a wider range.
    pub(super) is_saturated: bool,
    widens_integers: bool,
    /// The scalars and lengths in the current input. Reusing them creates duplicates and indexes.
    pub(super) recent: Vec<Json>,
    parameters: &'a [Parameter],
    /// The inputs that new ones are derived from.
    seeds: Vec<Json>,
    seen: HashSet<Json>,
}

impl<'a> InputGenerator<'a> {
    pub fn new(
        seed: Digest,
        types: &'a Types,
        parameters: &'a [Parameter],
        constants: Constants,
    ) -> Self {
        let seed = seed.as_bytes().first_chunk().copied().unwrap_or_default();
        Self {
            rng: Rng::with_seed(u64::from_le_bytes(seed)),
            types,
            constants,
            size: 0,
            is_extreme: false,
            is_saturated: false,
            widens_integers: false,
            recent: Vec::new(),
            parameters,
            seeds: Vec::new(),
            seen: HashSet::new(),
        }
    }

    /// Lets integers grow once the small ones are used up, so that a requested count is reached.
    #[must_use]
    pub fn with_wide_integers(mut self) -> Self {
        self.widens_integers = true;
        self
    }

    /// Derives later inputs from `input` and from its scalars. It is never generated itself.
    pub fn add_known_input(&mut self, input: &Json) {
        self.seen.insert(input.clone());
        if self.seeds.len() < MAX_SEEDS && input.to_canonical().len() <= MAX_SEED_BYTES {
            input
                .list_children()
                .for_each(|argument| self.constants.add_scalars(argument));
            self.add_seed(input);
        }
    }

    pub fn exclude_input(&mut self, input: &Json) {
        self.seen.insert(input.clone());
    }

    /// Derives later inputs from `input`.
    pub fn add_seed(&mut self, input: &Json) {
        if self.seeds.len() < MAX_SEEDS {
            self.seeds.push(input.clone());
        }
    }

    /// Returns at most `count` inputs that were not returned before. It returns fewer if the types
    /// have few values.
    pub fn generate_inputs(&mut self, count: usize) -> Vec<Json> {
        let mut inputs = Vec::with_capacity(count);
        for _ in 0..count * 4 {
            let input = self.generate_input();
            self.is_saturated = self.widens_integers && self.seen.contains(&input);
            if self.types.check_inputs(&input, self.parameters).is_ok()
                && self.seen.insert(input.clone())
            {
                inputs.push(input);
            }
            if inputs.len() == count {
                break;
            }
        }
        inputs
    }

    /// Like [`Self::generate_inputs`], with very large numbers and long collections.
    pub fn generate_extreme_inputs(&mut self, count: usize) -> Vec<Json> {
        self.is_extreme = true;
        let inputs = self.generate_inputs(count);
        self.is_extreme = false;
        inputs
    }

    fn generate_input(&mut self) -> Json {
        self.recent.clear();
        self.size = self
            .rng
            .usize(1..=MAX_SIZE)
            .min(self.rng.usize(2..=2 * MAX_SIZE));
        match self.rng.choice(&self.seeds).cloned() {
            Some(seed) if !self.is_saturated && self.rng.bool() => {
                self.mutate_input(seed, self.parameters)
            }
            _ => self.generate_record(self.parameters, 0),
        }
    }

    fn generate_record(&mut self, fields: &[Parameter], depth: usize) -> Json {
        let generate_field = |field: &Parameter| {
            let value = match &field.default {
                Some(default) if self.has_chance(30) => default.clone(),
                _ => self.generate_value(&field.ty, depth),
            };
            (field.name.clone(), value)
        };
        Json::Object(fields.iter().map(generate_field).collect())
    }

    pub(super) fn generate_value(&mut self, ty: &Type, depth: usize) -> Json {
        let types = self.types;
        match types.resolve_type(ty) {
            Type::Optional(_) if depth >= MAX_DEPTH || self.has_chance(20) => Json::Null,
            Type::Optional(inner) => self.generate_value(inner, depth),
            Type::List(item) => self.generate_list(item, depth),
            Type::Tuple(items) => Json::Array(
                items
                    .iter()
                    .map(|item| self.generate_value(item, depth + 1))
                    .collect(),
            ),
            Type::Map(key, item) => {
                let mut members = Object::new();
                for _ in 0..self.generate_length(depth) {
                    members.insert(self.generate_key(key), self.generate_value(item, depth + 1));
                }
                members.into()
            }
            // A record that contains itself has no finite value.
            Type::Named(_) if depth > 2 * MAX_DEPTH => Json::Null,
            Type::Named(name) => self.generate_record(types.get_fields(name), depth + 1),
            Type::Json => {
                let ty = match self.rng.u8(..if depth < 2 { 12 } else { 10 }) {
                    0..=3 => Type::Int,
                    4..=6 => Type::String,
                    7 => Type::Float,
                    8 => Type::Bool,
                    9 => Type::Unit,
                    10 => Type::List(Type::Json.into()),
                    _ => Type::Map(Type::String.into(), Type::Json.into()),
                };
                self.generate_value(&ty, depth)
            }
            scalar => self.generate_scalar(scalar, depth),
        }
    }

    fn generate_list(&mut self, item: &Type, depth: usize) -> Json {
        let length = self.generate_length(depth);
        let mut items: Vec<Json> = Vec::with_capacity(length);
        let repeat_percent = self.rng.choice([0, 0, 30, 60]).unwrap_or_default();
        for _ in 0..length {
            let repeated = self
                .rng
                .choice(&items)
                .cloned()
                .filter(|_| self.has_chance(repeat_percent));
            items.push(repeated.unwrap_or_else(|| self.generate_value(item, depth + 1)));
        }
        if self.has_chance(20) {
            sort_values(&mut items);
        }
        self.recent.push((length as i64).into());
        items.into()
    }

    pub(super) fn generate_key(&mut self, ty: &Type) -> String {
        match self.generate_value(ty, 1) {
            Json::String(text) => text,
            other => other.to_canonical(),
        }
    }

    pub(super) fn generate_length(&mut self, depth: usize) -> usize {
        let recent = self
            .rng
            .choice(&self.recent)
            .and_then(super::values::get_integer);
        match recent.and_then(|length| usize::try_from(length).ok()) {
            _ if depth >= MAX_DEPTH => 0,
            _ if self.is_extreme && depth == 0 && self.has_chance(20) => self.rng.usize(50..300),
            Some(length) if length <= self.size && depth < 3 && self.has_chance(30) => length,
            _ if self.has_chance(4) => 0,
            _ => self.rng.usize(
                1..=(self.size >> depth.saturating_sub(1))
                    .clamp(1, if depth == 0 { MAX_SIZE } else { 4 }),
            ),
        }
    }

    pub(super) fn has_chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }
}

/// Sorts numbers by value, and other values by their JSON.
pub(super) fn sort_values(values: &mut [Json]) {
    values.sort_by_cached_key(Json::to_canonical);
    let get_number = |value: &Json| value.as_f64().unwrap_or_default();
    values.sort_by(|one, other| get_number(one).total_cmp(&get_number(other)));
}
