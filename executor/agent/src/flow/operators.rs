//! Arithmetic and comparison.

use std::cmp::Ordering;
use std::sync::Arc;

use nexa_core::agent::tree::Operator;
use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use super::error::{FlowError, FlowResult};
use super::value::{Value, check_integer_bits};
use crate::stdlib::allocation::Reservation;

/// Applies an `operator` that does not short-circuit.
pub(super) fn apply_operator(operator: Operator, mut left: Value, right: &Value) -> FlowResult {
    let result = match operator {
        Operator::Equal => left == *right,
        Operator::NotEqual => left != *right,
        Operator::Less => compare_values(&left, right)?.is_lt(),
        Operator::LessEqual => compare_values(&left, right)?.is_le(),
        Operator::Greater => compare_values(&left, right)?.is_gt(),
        Operator::GreaterEqual => compare_values(&left, right)?.is_ge(),
        Operator::Add if left.extend_in_place(right)? => return Ok(left),
        _ => return apply_arithmetic(operator, &left, right),
    };
    Ok(Value::Bool(result))
}

/// Estimates the number of bytes that applying `operator` reads.
pub(super) fn estimate_cost(operator: Operator, left: &Value, right: &Value) -> usize {
    match (operator, left, right) {
        (
            Operator::Multiply | Operator::Divide | Operator::Remainder,
            Value::Big(_),
            Value::Big(_),
        ) => left.estimate_bytes() * right.estimate_bytes() / size_of::<u128>(),
        _ => left.estimate_bytes().min(right.estimate_bytes()),
    }
}

pub(super) fn negate_value(value: &Value) -> FlowResult {
    match (value, value.to_big_integer()) {
        (Value::Float(number), _) => Ok(Value::Float(-number)),
        (_, Some(integer)) => Ok((-integer).into()),
        _ => Err(value.create_type_error("be negated")),
    }
}

fn apply_arithmetic(operator: Operator, left: &Value, right: &Value) -> FlowResult {
    if matches!(operator, Operator::Divide | Operator::Remainder)
        && left.as_f64().is_some()
        && right.as_f64() == Some(0.0)
    {
        return Err(FlowError::new("ZeroDivisionError", "division by zero"));
    }
    if let (Value::Int(a), Value::Int(b)) = (left, right)
        && let Some(result) = apply_to_i64(operator, *a, *b)
    {
        return Ok(Value::Int(result));
    }
    if let (Some(a), Some(b)) = (left.to_big_integer(), right.to_big_integer()) {
        return apply_to_big_integers(operator, a, &b);
    }
    if let (Some(a), Some(b)) = (left.as_f64(), right.as_f64()) {
        return Value::from_float(apply_to_floats(operator, a, b));
    }
    if let (Operator::Multiply, Value::Text(text), Value::Int(repeat_count)) =
        (operator, left, right)
    {
        let repeat_count = usize::try_from(*repeat_count).unwrap_or_default();
        let _reservation = Reservation::for_value(text.len().saturating_mul(repeat_count))?;
        return Ok(text.repeat(repeat_count).into());
    }
    let (symbol, a, b) = (operator.symbol(), left.type_name(), right.type_name());
    let error = FlowError::type_error(format!("`{symbol}` cannot combine {a} and {b}"));
    Err(match operator {
        Operator::Add if a == "str" || b == "str" => {
            error.with_hint("convert with `str(…)`, or write \"#{name}\"")
        }
        _ => error,
    })
}

fn apply_to_i64(operator: Operator, a: i64, b: i64) -> Option<i64> {
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::Remainder if b > 0 => a.checked_rem_euclid(b),
        _ => None,
    }
}

fn apply_to_big_integers(operator: Operator, a: BigInt, b: &BigInt) -> FlowResult {
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => {
            check_integer_bits(a.bits() + b.bits())?;
            a * b
        }
        // The remainder takes the divisor's sign.
        Operator::Remainder => (a % b + b) % b,
        _ => return Value::from_float(divide_exactly(&a, b)),
    };
    check_integer_bits(result.bits())?;
    Ok(result.into())
}

/// Returns `a / b` rounded once. Converting the operands to floats first would round three times,
/// or overflow.
fn divide_exactly(a: &BigInt, b: &BigInt) -> f64 {
    let shift = 66 + b.bits().cast_signed() - a.bits().cast_signed();
    let (numerator, denominator) = (a.abs() << shift.max(0), b.abs() << (-shift).max(0));
    let is_inexact = !(&numerator % &denominator).is_zero();
    let scaled = (numerator / denominator).to_u128().unwrap_or_default() | u128::from(is_inexact);
    // The scale is applied as two factors, because a single power of two could overflow when the
    // result does not.
    let power = |exponent: i64| 2_f64.powi(exponent.clamp(-2000, 2000) as i32);
    let magnitude = scaled as f64 * power(-shift / 2) * power(shift / 2 - shift);
    if a.is_negative() == b.is_negative() {
        magnitude
    } else {
        -magnitude
    }
}

fn apply_to_floats(operator: Operator, a: f64, b: f64) -> f64 {
    match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Remainder if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
        Operator::Remainder => a % b,
        _ => a / b,
    }
}

pub(super) fn compare_values(left: &Value, right: &Value) -> FlowResult<Ordering> {
    match (left, right) {
        (Value::Text(a), Value::Text(b)) => Ok(a.as_str().cmp(b)),
        (Value::List(a), Value::List(b)) => match a.iter().zip(b.iter()).find(|(a, b)| a != b) {
            Some((a, b)) => compare_values(a, b),
            None => Ok(a.len().cmp(&b.len())),
        },
        _ => compare_numbers(left, right).ok_or_else(|| {
            let (a, b) = (left.type_name(), right.type_name());
            FlowError::type_error(format!("{a} and {b} cannot be ordered"))
        }),
    }
}

/// Compares two numbers exactly, even an integer with a float. Returns `None` if either is not a
/// number.
pub(super) fn compare_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Float(a), _) => {
            let integer_ordering = BigInt::from_f64(a.trunc())?.cmp(&right.to_big_integer()?);
            Some(integer_ordering.then(a.fract().partial_cmp(&0.0)?))
        }
        (_, Value::Float(_)) => compare_numbers(right, left).map(Ordering::reverse),
        _ => Some(left.to_big_integer()?.cmp(&right.to_big_integer()?)),
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a.as_str() == b.as_str(),
            (Self::Text(text), Self::Bool(boolean)) | (Self::Bool(boolean), Self::Text(text)) => {
                text.get_truth_value() == Some(*boolean)
            }
            (Self::List(a), Self::List(b)) => a.as_slice() == b.as_slice(),
            (Self::Map(a), Self::Map(b)) => a.entries == b.entries,
            (Self::Variant(a), Self::Variant(b)) => {
                (&a.enumeration, &a.name, &a.fields) == (&b.enumeration, &b.name, &b.fields)
            }
            (Self::Agent(a), Self::Agent(b)) => Arc::ptr_eq(a, b),
            (Self::Handle(a), Self::Handle(b)) => Arc::ptr_eq(a, b),
            _ => compare_numbers(self, other) == Some(Ordering::Equal),
        }
    }
}
