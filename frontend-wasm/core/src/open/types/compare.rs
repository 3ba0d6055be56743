//! Decides whether an observed result is the expected one.

use super::scalars::{DecimalValue, OffsetDateTime};
use super::{Type, Types};
use crate::json::Json;
use crate::open::Target;

impl Types {
    /// Results must be equal, except where their type is `Float`: there they compare as numbers,
    /// and may differ by `tolerance`. Under `Json`, the tolerance applies between two floats.
    /// A `Decimal` compares as a number, and a `DateTime` as an instant.
    pub fn are_values_equal(
        &self,
        observed: &Json,
        expected: &Json,
        ty: &Type,
        tolerance: Option<f64>,
    ) -> bool {
        if observed == expected {
            return true;
        }
        let ty = self.resolve_type(ty);
        match (ty, observed, expected) {
            (Type::Decimal, _, _) => DecimalValue::from_json(observed)
                .is_some_and(|observed| Some(observed) == DecimalValue::from_json(expected)),
            (Type::DateTime, Json::String(observed), Json::String(expected)) => {
                OffsetDateTime::parse(observed)
                    .zip(OffsetDateTime::parse(expected))
                    .is_some_and(|(observed, expected)| observed.is_same_instant(expected))
            }
            (Type::Tuple(types), Json::Array(observed), Json::Array(expected)) => {
                let mut items = observed.iter().zip(expected).zip(types);
                observed.len() == expected.len()
                    && observed.len() == types.len()
                    && items.all(|((a, b), item)| self.are_values_equal(a, b, item, tolerance))
            }
            (Type::Float, _, _) => are_numbers_equal(observed, expected, tolerance),
            (Type::Json, Json::Int(_) | Json::Float(_), _) if self.has_one_number_type() => {
                are_numbers_equal(observed, expected, tolerance)
            }
            (Type::Json, Json::Float(_), Json::Float(_)) => {
                tolerance.is_some() && are_numbers_equal(observed, expected, tolerance)
            }
            (Type::Optional(inner), _, _) => {
                self.are_values_equal(observed, expected, inner, tolerance)
            }
            (Type::List(_) | Type::Json, Json::Array(observed), Json::Array(expected)) => {
                let item = if let Type::List(item) = ty { item } else { ty };
                observed.len() == expected.len()
                    && observed
                        .iter()
                        .zip(expected)
                        .all(|(a, b)| self.are_values_equal(a, b, item, tolerance))
            }
            (Type::Map(..) | Type::Json, Json::Object(observed), Json::Object(expected)) => {
                let item = if let Type::Map(_, item) = ty {
                    item
                } else {
                    ty
                };
                observed.keys().eq(expected.keys())
                    && observed
                        .values()
                        .zip(expected.values())
                        .all(|(a, b)| self.are_values_equal(a, b, item, tolerance))
            }
            (Type::Named(name), Json::Object(observed), Json::Object(expected))
                if let Some(record) = self.get(name) =>
            {
                observed.len() == record.fields.len()
                    && expected.len() == record.fields.len()
                    && record.fields.iter().all(|field| {
                        let pair = observed.get(&field.name).zip(expected.get(&field.name));
                        pair.is_some_and(|(a, b)| self.are_values_equal(a, b, &field.ty, tolerance))
                    })
            }
            _ => false,
        }
    }

    /// Returns whether code cannot tell `3` from `3.0`.
    fn has_one_number_type(&self) -> bool {
        match self.target {
            Target::Python => false,
            Target::TypeScript => true,
        }
    }
}

fn are_numbers_equal(observed: &Json, expected: &Json, tolerance: Option<f64>) -> bool {
    match (
        convert_to_exact_float(observed),
        convert_to_exact_float(expected),
    ) {
        (Some(observed), Some(expected)) => {
            (observed - expected).abs() <= tolerance.unwrap_or_default()
        }
        _ => false,
    }
}

/// Returns `None` for an integer that no float represents exactly, since rounding would hide a wrong digit.
fn convert_to_exact_float(number: &Json) -> Option<f64> {
    let float = number.as_f64()?;
    let rounded = matches!(number, Json::Int(integer) if format!("{float:.0}") != integer.digits());
    (!rounded).then_some(float)
}
