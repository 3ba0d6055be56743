//! Pattern matching.

use nexa_core::agent::tree::{Arm, Expr, Name, Pattern};

use super::error::{FlowError, Outcome};
use super::frame::Frame;
use super::value::Value;
use crate::stdlib::allocation::Reservation;

type Bindings<'p> = Vec<(&'p Name, Value)>;

impl Frame {
    pub fn evaluate_match(&mut self, subject: &Expr, arms: &[Arm]) -> Outcome {
        let subject = self.evaluate_expression(subject)?;
        for arm in arms {
            let mut bindings = Vec::new();
            if !self.matches_pattern(&arm.pattern, &subject, &mut bindings)? {
                continue;
            }
            let names = bindings.iter().map(|(name, _)| &name.text);
            let previous_values: Vec<_> = names
                .map(|name| (name, self.variables.get(name).cloned()))
                .collect();
            self.bind_variables(&bindings);
            let guard = arm
                .guard
                .as_ref()
                .map(|guard| self.evaluate_expression(guard));
            if guard.transpose()?.is_none_or(|value| value.is_truthy()) {
                return self.evaluate_expression(&arm.body);
            }
            // The guard failed, so the variables that the pattern overwrote are restored.
            for (name, value) in previous_values {
                match value {
                    Some(value) => self.set_variable(name, value),
                    None => drop(self.variables.shift_remove(name)),
                }
            }
        }
        Ok(Value::Null)
    }

    pub fn execute_let_pattern(&mut self, pattern: &Pattern, value: &Expr) -> Outcome<()> {
        let value = self.evaluate_expression(value)?;
        self.destructure_value(pattern, &value)
    }

    /// Binds the variables of `pattern`, or fails if `value` does not match it.
    pub fn destructure_value(&mut self, pattern: &Pattern, value: &Value) -> Outcome<()> {
        let mut bindings = Vec::new();
        if !self.matches_pattern(pattern, value, &mut bindings)? {
            let message = format!("{} does not match the pattern", value.format_excerpt());
            return Err(FlowError::value_error(message).into());
        }
        self.bind_variables(&bindings);
        Ok(())
    }

    fn bind_variables(&mut self, bindings: &Bindings<'_>) {
        for (name, value) in bindings {
            self.set_variable(&name.text, value.clone());
        }
    }

    fn matches_pattern<'p>(
        &mut self,
        pattern: &'p Pattern,
        value: &Value,
        bindings: &mut Bindings<'p>,
    ) -> Outcome<bool> {
        match (pattern, value) {
            (Pattern::Wildcard, _) => Ok(true),
            (Pattern::Literal(literal), _) => Ok(self.evaluate_expression(literal)? == *value),
            (Pattern::Binding(name), _) => {
                bindings.push((name, value.clone()));
                Ok(true)
            }
            (Pattern::Variant(names, fields), Value::Variant(variant))
                if names.0.text == variant.enumeration && names.1.text == variant.name =>
            {
                let fields = fields.as_ref();
                fields.map_or(Ok(true), |patterns| {
                    self.matches_all(patterns, &variant.fields, bindings)
                })
            }
            (Pattern::List(patterns, None), Value::List(items)) => {
                self.matches_all(patterns, items, bindings)
            }
            (Pattern::List(patterns, Some(rest)), Value::List(items)) => {
                let Some((head, tail)) = items.split_at_checked(patterns.len()) else {
                    return Ok(false);
                };
                self.context.budget.count_bytes(size_of_val(tail));
                let _reservation = Reservation::for_value(size_of_val(tail))?;
                bindings.push((rest, tail.iter().cloned().collect()));
                self.matches_all(patterns, head, bindings)
            }
            (Pattern::Map(patterns, rest), Value::Map(map)) => {
                for (key, pattern) in patterns {
                    match map.entries.get(&key.text) {
                        Some(item) if self.matches_pattern(pattern, item, bindings)? => {}
                        _ => return Ok(false),
                    }
                }
                if let Some(rest) = rest {
                    self.context.budget.count_bytes(value.estimate_bytes());
                    let _reservation = value.reserve_items()?;
                    let mut remaining_entries = map.entries.clone();
                    remaining_entries.retain(|key, _| {
                        patterns
                            .iter()
                            .all(|(pattern_key, _)| pattern_key.text != *key)
                    });
                    bindings.push((rest, Value::from_entries(remaining_entries)));
                }
                Ok(true)
            }
            (Pattern::Variant(..) | Pattern::List(..) | Pattern::Map(..), _) => Ok(false),
        }
    }

    fn matches_all<'p>(
        &mut self,
        patterns: &'p [Pattern],
        values: &[Value],
        bindings: &mut Bindings<'p>,
    ) -> Outcome<bool> {
        let mut is_match = patterns.len() == values.len();
        for (pattern, value) in patterns.iter().zip(values) {
            is_match = is_match && self.matches_pattern(pattern, value, bindings)?;
        }
        Ok(is_match)
    }
}
