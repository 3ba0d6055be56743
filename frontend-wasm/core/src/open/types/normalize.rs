//! Converts values to the form in which they are stored and sent to a sandbox.

use super::scalars::get_decimal_text;
use super::{Parameter, Type, Types};
use crate::json::Json;

impl Types {
    /// Replaces each number of type `Decimal` in `value` with a string, which keeps every digit
    /// through canonical JSON. Mistyped parts are unchanged.
    pub fn quote_decimals(&self, value: &mut Json, ty: &Type) {
        match (self.resolve_type(ty), value) {
            (Type::Decimal, value) => {
                if let Some(text) = get_decimal_text(value) {
                    *value = text.into();
                }
            }
            (Type::Optional(inner), value) => self.quote_decimals(value, inner),
            (Type::List(item), Json::Array(items)) => {
                for value in items {
                    self.quote_decimals(value, item);
                }
            }
            (Type::Tuple(types), Json::Array(items)) => {
                for (value, item) in items.iter_mut().zip(types) {
                    self.quote_decimals(value, item);
                }
            }
            (Type::Map(_, item), Json::Object(members)) => {
                for value in members.values_mut() {
                    self.quote_decimals(value, item);
                }
            }
            (Type::Named(name), value) => self.quote_member_decimals(value, self.get_fields(name)),
            _ => {}
        }
    }

    /// Applies [`Self::quote_decimals`] to each of `fields` in the object `value`.
    pub fn quote_member_decimals(&self, value: &mut Json, fields: &[Parameter]) {
        let Some(members) = value.as_object_mut() else {
            return;
        };
        for field in fields {
            if let Some(member) = members.get_mut(&field.name) {
                self.quote_decimals(member, &field.ty);
            }
        }
    }

    /// Adds the default of each of `parameters` that `inputs` omits, and quotes its decimals.
    pub fn complete_inputs(&self, inputs: &mut Json, parameters: &[Parameter]) {
        self.quote_member_decimals(inputs, parameters);
        let Some(members) = inputs.as_object_mut() else {
            return;
        };
        for parameter in parameters {
            if let Some(default) = &parameter.default {
                members
                    .entry(parameter.name.clone())
                    .or_insert_with(|| default.clone());
            }
        }
    }
}
