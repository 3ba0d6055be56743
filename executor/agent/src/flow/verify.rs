//! The `verify` statement.

use std::cmp::Ordering;

use nexa_core::agent::condition::Condition;
use nexa_core::agent::tree::{Expr, Type};

use super::error::{FlowError, FlowResult, Outcome};
use super::frame::Frame;
use super::operators::compare_numbers;
use super::types::{Strictness, has_type};
use super::value::Value;

impl Frame {
    pub fn verify_type(&mut self, value: &Expr, expected: &Type) -> Outcome<()> {
        let value = self.evaluate_expression(value)?;
        if has_type(&self.context, &value, expected, Strictness::Outermost) {
            return Ok(());
        }
        let (excerpt, actual) = (value.format_excerpt(), value.type_name());
        Err(
            FlowError::assertion_error(format!("{excerpt} has type {actual}, not {expected}"))
                .into(),
        )
    }

    pub fn verify_condition(&mut self, condition: &str, value: &Expr) -> Outcome<()> {
        let value = self.evaluate_expression(value)?;
        self.context.budget.count_bytes(value.estimate_bytes());
        let error = match evaluate_condition(condition, &value)? {
            Some(true) => return Ok(()),
            Some(false) => FlowError::assertion_error(format!(
                "{} fails `{condition}`",
                value.format_excerpt()
            )),
            None => FlowError::assertion_error(format!("`{condition}` cannot be checked"))
                .with_hint(Condition::HINT),
        };
        Err(error.into())
    }
}

/// Returns `None` if `condition` is not supported.
fn evaluate_condition(condition: &str, value: &Value) -> FlowResult<Option<bool>> {
    let Some(condition) = Condition::parse_text(condition) else {
        return Ok(None);
    };
    Ok(match condition {
        Condition::NotEmpty => Some(!matches!(value, Value::Null) && value.get_length() != Some(0)),
        Condition::Is(expected) => Some(*value == Value::Bool(expected)),
        Condition::Contains(substring) => Some(value.to_model_text()?.contains(&substring)),
        Condition::Compares(orderings, bound) => {
            parse_number(&bound).map(|bound| compare_with_bound(value, &bound, orderings))
        }
        Condition::LengthCompares(orderings, bound) => {
            let length = value.get_length().map_or(Value::Null, Value::from);
            parse_number(&bound).map(|bound| compare_with_bound(&length, &bound, orderings))
        }
    })
}

/// Returns whether `value` is a number whose ordering relative to `bound` is in `allowed`.
fn compare_with_bound(value: &Value, bound: &Value, allowed: &[Ordering]) -> bool {
    compare_numbers(value, bound).is_some_and(|ordering| allowed.contains(&ordering))
}

fn parse_number(text: &str) -> Option<Value> {
    let integer = Value::parse_integer(text).ok();
    integer.or_else(|| Value::from_float(text.parse().ok()?).ok())
}
