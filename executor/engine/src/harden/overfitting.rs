//! Detects a repair that only names the inputs that feedback disclosed.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::Implementation;
use nexa_store::StoreError;
use serde::{Deserialize, Serialize};

use super::function::FunctionUnderTest;
use crate::exploration::explorer::{CallLimits, Explorer};
use crate::exploration::values::{create_float, get_integer, get_length, visit_values};
use crate::session::Session;
use crate::table::Table;
use crate::target::list_literals;
use crate::task::Task;

/// By the digest of the accepted implementation.
const SUSPICIONS: Table<Overfitting> = Table::new("harden/overfitting");
const INPUT_COUNT: usize = 500;
const LIMITS: CallLimits = CallLimits::for_exploration(0.05, 2);

#[derive(Clone, Serialize, Deserialize)]
pub struct Overfitting {
    /// The part of a disclosed input that the repair names.
    pub literal: Json,
    /// A similar input, on which the repair behaves like the code that failed.
    similar_input: Json,
}

impl Overfitting {
    pub fn save_for_code(
        &self,
        session: &Session,
        implementation: &Implementation,
    ) -> Result<(), StoreError> {
        session
            .store()
            .write(|db| SUSPICIONS.set(db, Digest::from_value(implementation), self))
    }
}

/// Returns the first question's input and reason, if the code was found to overfit.
pub fn find_suspected_input(
    function: &FunctionUnderTest,
) -> Result<Option<(Json, String)>, StoreError> {
    let suspicion = function
        .session
        .store()
        .read(|db| SUSPICIONS.get(db, Digest::from_value(function.implementation)))?;
    let open = suspicion.filter(|suspicion| !function.answered.contains(&suspicion.similar_input));
    Ok(open.map(|suspicion| {
        let literal = suspicion.literal.format_excerpt(60);
        (
            suspicion.similar_input,
            format!("after feedback the model special-cased {literal}, and this input is similar"),
        )
    }))
}

/// Returns how `repair` overfits, if it differs from `predecessor` only on inputs that contain a new
/// literal from one of the `failed_inputs`.
pub async fn detect_overfitting(
    session: &Session,
    task: &Task<'_>,
    [predecessor, repair]: [&Implementation; 2],
    failed_inputs: &[Json],
) -> Result<Option<Overfitting>, Failure> {
    let old_literals = list_literals(task.types.target, &predecessor.body);
    let mut literals = list_literals(task.types.target, &repair.body);
    literals.retain(|literal| {
        !old_literals.contains(literal)
            && !is_general(literal, &task.goal.intent)
            && failed_inputs
                .iter()
                .any(|input| contains_literal(input, literal))
    });
    let named = literals.first().and_then(|literal| {
        Some((
            literal,
            failed_inputs
                .iter()
                .find(|input| contains_literal(input, literal))?,
        ))
    });
    let Some((literal, failed_input)) = named else {
        return Ok(None);
    };
    let function = FunctionUnderTest::new(session, task, repair)?;
    let mut explorer = Explorer::new(session, task, repair);
    let mut neighbors: Vec<Json> = list_similar_values(literal)
        .iter()
        .map(|value| replace_literal(failed_input, literal, value))
        .collect();
    neighbors.retain(|input| {
        !function.answered.contains(input)
            && task
                .types
                .check_inputs(input, task.goal.list_arguments())
                .is_ok()
    });
    let mut inputs = explorer.retain_valid(neighbors).await?;
    let similar_input = inputs.first().cloned();
    let mut generator = function.create_generator(&explorer, [predecessor]);
    inputs.extend(
        explorer
            .generate_valid_inputs(&mut generator, INPUT_COUNT)
            .await?,
    );
    inputs.extend(function.known_inputs.iter().cloned());
    inputs.retain(|input| {
        literals
            .iter()
            .all(|literal| !contains_literal(input, literal))
    });
    let new_calls = explorer.call_candidate(&inputs, LIMITS).await?;
    drop(explorer);
    let old_calls = Explorer::new(session, task, predecessor)
        .call_candidate(&inputs, LIMITS)
        .await?;
    let differs_elsewhere =
        old_calls
            .iter()
            .zip(&new_calls)
            .any(|(old, new)| match (&old.outcome, &new.outcome) {
                (Some(old), Some(new)) => !function.are_outcomes_equal(old, new),
                _ => false,
            });
    Ok(similar_input
        .filter(|_| !differs_elsewhere)
        .map(|similar_input| Overfitting {
            literal: literal.clone(),
            similar_input,
        }))
}

/// Returns whether `literal` is a common boundary or is in the `intent`, so that naming it is a rule.
fn is_general(literal: &Json, intent: &str) -> bool {
    match literal {
        Json::String(text) => get_length(literal) < Some(2) || intent.contains(text.as_str()),
        _ => {
            literal.as_f64().is_none_or(|number| number.abs() <= 2.0)
                || intent.contains(&literal.to_canonical())
        }
    }
}

fn contains_literal(input: &Json, literal: &Json) -> bool {
    let mut is_found = false;
    visit_values(input, &mut |part| is_found |= part == literal);
    is_found
}

fn replace_literal(value: &Json, literal: &Json, replacement: &Json) -> Json {
    let replace = |child| replace_literal(child, literal, replacement);
    match value {
        _ if value == literal => replacement.clone(),
        Json::Array(items) => Json::Array(items.iter().map(replace).collect()),
        Json::Object(members) => Json::object(
            members
                .iter()
                .map(|(key, child)| (key.clone(), replace(child))),
        ),
        _ => value.clone(),
    }
}

/// Returns values like `literal`, the most similar first.
fn list_similar_values(literal: &Json) -> Vec<Json> {
    match (literal, get_integer(literal)) {
        // A rule about an integer usually depends on its small divisors.
        (_, Some(integer)) => {
            let divisors = [2, 3, 4, 5, 7, 8, 9, 10, 11, 16, 25, 100, 1000];
            let count_differences = |other: &i64| {
                divisors
                    .iter()
                    .filter(|divisor| (other % *divisor == 0) != (integer % *divisor == 0))
                    .count()
            };
            let mut others: Vec<i64> = (1..=1000)
                .flat_map(|step| [integer.saturating_add(step), integer.saturating_sub(step)])
                .collect();
            others.retain(|other| other.signum() == integer.signum());
            others.sort_by_key(count_differences);
            others.into_iter().take(20).map(Json::from).collect()
        }
        (Json::String(text), _) => {
            let replace_character = |(index, character): (usize, char)| {
                let next = char::from_u32(u32::from(character) + 1)
                    .filter(|next| next.is_alphanumeric() && character.is_alphanumeric())?;
                let mut similar = text.clone();
                similar.replace_range(
                    index..index + character.len_utf8(),
                    next.encode_utf8(&mut [0; 4]),
                );
                Some(similar.into())
            };
            text.char_indices()
                .rev()
                .filter_map(replace_character)
                .take(20)
                .chain([text.repeat(2).into()])
                .collect()
        }
        _ => [1.0, -1.0, 10.0]
            .map(|step| create_float(literal.as_f64().unwrap_or_default() + step))
            .into(),
    }
}
