//! Reduces an input to a simpler one that a caller still finds interesting.

use std::collections::HashSet;

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::types::scalars::{format_bytes, parse_bytes};
use nexa_core::open::types::{Parameter, Type, Types};

use super::values::{
    create_float, find_field_type, get_integer, list_parts, replace_part, resolve_required,
};

/// The number of simpler inputs that one round tests.
const ROUND_SIZE: usize = 48;

/// Proposes simpler inputs in rounds, because a batch costs about as much as a single call.
pub struct Shrinker<'a> {
    types: &'a Types,
    parameters: &'a [Parameter],
    current: Json,
    tested: HashSet<Json>,
}

/// Decides which inputs preserve what is being shrunk.
pub trait ShrinkPredicate {
    /// Returns the index of the first of `inputs` that does.
    async fn find_first_match(&mut self, inputs: &[Json]) -> Result<Option<usize>, Failure>;
}

impl<'a> Shrinker<'a> {
    pub fn new(types: &'a Types, parameters: &'a [Parameter], input: Json) -> Self {
        Self {
            types,
            parameters,
            current: input,
            tested: HashSet::new(),
        }
    }

    pub async fn shrink_input(
        mut self,
        max_rounds: usize,
        predicate: &mut impl ShrinkPredicate,
    ) -> Result<Json, Failure> {
        for _ in 0..max_rounds {
            let mut inputs = list_simpler_inputs(&self.current, self.parameters, self.types);
            inputs.retain(|input| !self.tested.contains(input));
            inputs.truncate(ROUND_SIZE);
            if inputs.is_empty() {
                break;
            }
            if let Some(index) = predicate.find_first_match(&inputs).await? {
                self.current = inputs
                    .split_off(index)
                    .into_iter()
                    .next()
                    .unwrap_or_default();
            }
            self.tested.extend(inputs);
        }
        Ok(self.current)
    }
}

/// Returns valid inputs with a lower complexity than `input`, simplest first.
pub fn list_simpler_inputs(input: &Json, parameters: &[Parameter], types: &Types) -> Vec<Json> {
    let arguments = input.as_object().into_iter().flatten();
    let parts: Vec<_> = arguments
        .map(|(name, value)| (value, find_field_type(parameters, name)))
        .collect();
    let mut inputs = simplify_parts(input, &parts, types);
    // Collections of one length, and equal scalars, often have to change together.
    let lists: Vec<_> = parts
        .iter()
        .map(|(value, ty)| list_simpler_values(value, ty, types))
        .collect();
    for rank in (0..8).filter(|_| parts.len() > 1) {
        let simplified = lists
            .iter()
            .enumerate()
            .filter_map(|(index, list)| Some((index, list.get(rank)?.clone())));
        inputs.push(simplified.fold(input.clone(), |input, (index, value)| {
            replace_part(&input, index, value)
        }));
    }
    let complexity = compute_complexity(input);
    inputs.retain(|input| {
        compute_complexity(input) < complexity && types.check_inputs(input, parameters).is_ok()
    });
    inputs.sort_by_cached_key(compute_complexity);
    inputs.dedup();
    inputs
}

/// Returns a number that grows with the effort of reading `value`.
pub fn compute_complexity(value: &Json) -> u64 {
    let measure_character = |character| match character {
        'a' | '0' => 100,
        'A' | ' ' | '1' => 102,
        'b'..='z' | 'B'..='Z' | '2'..='9' => 104,
        _ => 110,
    };
    match value {
        Json::Null | Json::Bool(false) => 100,
        Json::Bool(true) => 101,
        Json::Int(_) | Json::Float(_) => {
            let magnitude = value.as_f64().unwrap_or_default().abs();
            (value.to_canonical().len() as u64 * 100)
                .saturating_add((magnitude.ln_1p() * 40.0) as u64)
                + (magnitude as u64).min(1 << 20) / 16
        }
        Json::String(text) => 100 + text.chars().map(measure_character).sum::<u64>(),
        Json::Array(_) | Json::Object(_) => {
            value
                .list_children()
                .map(|child| 100 + compute_complexity(child))
                .sum::<u64>()
                + 100
        }
    }
}

fn simplify_parts(value: &Json, parts: &[(&Json, &Type)], types: &Types) -> Vec<Json> {
    let simplify = |(index, (part, ty)): (usize, &(&Json, &Type))| {
        let simpler = list_simpler_values(part, ty, types).into_iter();
        simpler.map(move |simpler| replace_part(value, index, simpler))
    };
    parts.iter().enumerate().flat_map(simplify).collect()
}

fn list_simpler_values(value: &Json, ty: &Type, types: &Types) -> Vec<Json> {
    let mut values: Vec<Json> = match (resolve_required(ty, types), value) {
        (_, Json::Bool(_)) => vec![false.into()],
        (_, Json::Int(integer)) => match get_integer(value) {
            Some(integer) => list_smaller_integers(integer).map(Json::from).collect(),
            None => vec![0.into(), (integer.to_f64() as i64).into()],
        },
        (_, Json::Float(float)) => {
            let number = float.get();
            let numbers = [
                0.0,
                1.0,
                0.5,
                -1.0,
                number.trunc(),
                (number / 2.0).trunc(),
                (number * 10.0).round() / 10.0,
                -number,
            ];
            numbers.map(create_float).into()
        }
        (Type::Enum(variants), Json::String(_)) => variants
            .iter()
            .take(2)
            .map(|variant| variant.as_str().into())
            .collect(),
        (Type::Decimal, Json::String(text)) => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
            let wholes = list_smaller_integers(whole.parse().unwrap_or_default());
            let rounded = [
                "0",
                "1",
                whole,
                text.get(..text.len().saturating_sub(1))
                    .unwrap_or_default()
                    .trim_end_matches('.'),
            ];
            rounded
                .map(Json::from)
                .into_iter()
                .chain(wholes.map(|whole| format!("{whole}.{fraction}").into()))
                .collect()
        }
        (Type::Date | Type::DateTime, Json::String(text)) => {
            let replacements = [
                (0, "2000"),
                (5, "01"),
                (8, "01"),
                (11, "00:00:00"),
                (19, "+00:00"),
            ];
            let replace = |(start, part): (usize, &str)| {
                Some(
                    format!(
                        "{}{part}{}",
                        text.get(..start)?,
                        text.get(start + part.len()..)?
                    )
                    .into(),
                )
            };
            replacements.into_iter().filter_map(replace).collect()
        }
        (Type::Bytes, Json::String(text)) => {
            let shorter = list_shorter_sequences(&parse_bytes(text).unwrap_or_default());
            shorter
                .iter()
                .map(|bytes| format_bytes(bytes).into())
                .collect()
        }
        (_, Json::String(text)) => list_simpler_strings(text),
        (Type::List(_) | Type::Json, Json::Array(items)) => list_shorter_sequences(items)
            .into_iter()
            .map(Json::from)
            .collect(),
        (Type::Map(..) | Type::Json, Json::Object(members)) => {
            let members: Vec<_> = members.clone().into_iter().collect();
            list_shorter_sequences(&members)
                .into_iter()
                .map(Json::object)
                .collect()
        }
        _ => Vec::new(),
    };
    if matches!(types.resolve_type(ty), Type::Optional(_)) {
        values.push(Json::Null);
    }
    // The parts of a long collection are simplified after it has been shortened.
    let parts = list_parts(value, ty, types);
    if parts.len() <= 16 {
        values.extend(simplify_parts(value, &parts, types));
    }
    values
}

fn list_smaller_integers(integer: i64) -> impl Iterator<Item = i64> {
    let steps = (1..i64::BITS)
        .map(move |shift| integer / (1 << shift).max(1))
        .take_while(|step| *step != 0);
    let nearer = steps
        .take(6)
        .chain([integer.signum()])
        .map(move |step| integer - step);
    [
        0,
        1,
        -1,
        2,
        3,
        integer / 1000,
        integer / 10,
        integer.saturating_neg(),
    ]
    .into_iter()
    .chain(nearer)
}

fn list_simpler_strings(text: &str) -> Vec<Json> {
    let characters: Vec<char> = text.chars().collect();
    let mut texts: Vec<String> = list_shorter_sequences(&characters)
        .iter()
        .map(String::from_iter)
        .collect();
    for character in characters.iter().take(12) {
        let simplest = match character {
            '0'..='9' => "1",
            'A'..='Z' => "A",
            _ => "a",
        };
        texts.extend(["a", simplest].map(|replacement| text.replace(*character, replacement)));
    }
    texts.into_iter().map(Json::from).collect()
}

/// Returns `items` without all of them, each half, each quarter and so on.
fn list_shorter_sequences<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let mut sequences = Vec::new();
    let mut removed_count = items.len();
    while removed_count > 0 && sequences.len() < 32 {
        for start in (0..items.len()).step_by(removed_count) {
            let retained = items
                .iter()
                .take(start)
                .chain(items.iter().skip(start + removed_count));
            sequences.push(retained.cloned().collect());
        }
        removed_count /= 2;
    }
    sequences
}
