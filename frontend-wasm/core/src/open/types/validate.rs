//! Validates a value against a type. Values are never converted.

use std::collections::HashSet;
use std::fmt;

use super::scalars::{DecimalValue, OffsetDateTime, is_integer_key, parse_bytes, parse_date};
use super::{Parameter, Type, Types};
use crate::diagnostic::find_closest_match;
use crate::json::{Json, Object, Path, Step};

pub const MAX_PATCH_CHANGES: usize = 512;

/// The first position at which a value does not match its type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Mismatch {
    /// Begins with the name of the whole value: `result.items[2].price`.
    pub path: Path,
    pub kind: MismatchKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MismatchKind {
    Wrong {
        expected: String,
        found: String,
    },
    Missing {
        expected: Type,
    },
    Unexpected {
        nearest: Option<String>,
    },
    /// The type names a record that does not exist, which no checked program does.
    UnknownType,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ", self.path)?;
        match &self.kind {
            MismatchKind::Wrong { expected, found } => {
                write!(f, "should be {expected}, but is {found}")
            }
            MismatchKind::Missing {
                expected: expected @ Type::Optional(_),
            } => {
                write!(
                    f,
                    "is missing: it should be `{expected}`, so `null` when there is none"
                )
            }
            MismatchKind::Missing { expected } => {
                write!(f, "is missing: it should be `{expected}`")
            }
            MismatchKind::UnknownType => f.write_str("has a type that is not declared"),
            MismatchKind::Unexpected { nearest: None } => f.write_str("is not a declared field"),
            MismatchKind::Unexpected {
                nearest: Some(name),
            } => {
                write!(f, "is not a declared field, but `{name}` is")
            }
        }
    }
}

impl Mismatch {
    fn at_root(kind: MismatchKind) -> Self {
        Self {
            path: Path::default(),
            kind,
        }
    }

    fn wrong_type(expected: impl Into<String>, found: &Json) -> Self {
        let found = format!("`{}`", found.format_excerpt(40));
        Self::at_root(MismatchKind::Wrong {
            expected: expected.into(),
            found,
        })
    }

    fn prepend_step(mut self, step: impl Into<Step>) -> Self {
        self.path.0.insert(0, step.into());
        self
    }
}

impl Types {
    /// Validates `value`. A mismatch path starts with `name`.
    pub fn validate_value(&self, name: &str, value: &Json, ty: &Type) -> Result<(), Mismatch> {
        self.match_value(value, ty)
            .map_err(|mismatch| mismatch.prepend_step(name))
    }

    /// Validates that `inputs` is an object with each parameter that has no default. Extra members are allowed.
    pub fn check_inputs<'a>(
        &self,
        inputs: &Json,
        parameters: impl IntoIterator<Item = &'a Parameter>,
    ) -> Result<(), Mismatch> {
        let outcome = match inputs.as_object() {
            Some(members) => parameters
                .into_iter()
                .try_for_each(|field| self.validate_field(members, field)),
            None => Err(Mismatch::wrong_type("an object", inputs)),
        };
        outcome.map_err(|mismatch| mismatch.prepend_step("inputs"))
    }

    fn match_value(&self, value: &Json, ty: &Type) -> Result<(), Mismatch> {
        let ty = self.resolve_type(ty);
        let text = value.as_str().unwrap_or("?");
        let require_form = |is_valid: bool, form: &str| {
            if is_valid {
                Ok(())
            } else {
                Err(Mismatch::wrong_type(format!("`{ty}`, {form}"), value))
            }
        };
        match (ty, value) {
            (Type::Json, _) | (Type::Int, Json::Int(_)) => self.validate_integers(value),
            (Type::Float, Json::Int(_) | Json::Float(_))
            | (Type::String, Json::String(_))
            | (Type::Bool, Json::Bool(_))
            | (Type::Unit | Type::Optional(_), Json::Null)
            | (Type::Repository | Type::ChangeRequest, Json::Object(_)) => Ok(()),
            (Type::Optional(inner), _) => self.match_value(value, inner),
            (Type::List(item), Json::Array(items)) => {
                items.iter().enumerate().try_for_each(|(index, value)| {
                    self.match_value(value, item)
                        .map_err(|mismatch| mismatch.prepend_step(index))
                })
            }
            (Type::Decimal, _) => require_form(
                DecimalValue::from_json(value).is_some(),
                r#"such as "10.50""#,
            ),
            (Type::Date, _) => require_form(parse_date(text).is_some(), r#"such as "2027-03-31""#),
            (Type::DateTime, _) => require_form(
                OffsetDateTime::parse(text).is_some(),
                r#"with an offset, such as "2027-03-31T09:30:00+02:00""#,
            ),
            (Type::Bytes, _) => require_form(parse_bytes(text).is_some(), "in padded Base64"),
            (Type::Enum(variants), Json::String(text)) if variants.contains(text) => Ok(()),
            (Type::Tuple(types), Json::Array(items)) if types.len() == items.len() => {
                let mut pairs = items.iter().zip(types).enumerate();
                pairs.try_for_each(|(index, (value, item))| {
                    self.match_value(value, item)
                        .map_err(|mismatch| mismatch.prepend_step(index))
                })
            }
            (Type::Map(key_type, item), Json::Object(members)) => {
                members.iter().try_for_each(|(key, value)| {
                    self.match_key(key, key_type)
                        .and_then(|()| self.match_value(value, item))
                        .map_err(|mismatch| mismatch.prepend_step(key.as_str()))
                })
            }
            (Type::Patch, Json::Object(members)) => self.validate_patch(members),
            (Type::Named(name), Json::Object(members)) if let Some(record) = self.get(name) => {
                self.validate_record(members, &record.fields)
            }
            (Type::Named(name), _) if self.get(name).is_none() => {
                Err(Mismatch::at_root(MismatchKind::UnknownType))
            }
            _ => Err(Mismatch::wrong_type(format!("`{ty}`"), value)),
        }
    }

    /// Validates that the target can represent each integer in `value` exactly.
    fn validate_integers(&self, value: &Json) -> Result<(), Mismatch> {
        let Some(max) = self.target.get_max_integer() else {
            return Ok(());
        };
        match value {
            Json::Int(integer) if !self.is_in_range(integer.digits()) => {
                let expected = format!("an integer from -{max} to {max} in {}", self.target);
                Err(Mismatch::wrong_type(expected, value))
            }
            _ => value
                .list_children()
                .try_for_each(|child| self.validate_integers(child)),
        }
    }

    /// Returns whether the integer `digits` is in the target's range of `Int`.
    pub fn is_in_range(&self, digits: &str) -> bool {
        self.target.get_max_integer().is_none_or(|max| {
            let integer = digits.parse::<i64>();
            integer.is_ok_and(|integer| integer.unsigned_abs() <= max)
        })
    }

    fn match_key(&self, key: &str, key_type: &Type) -> Result<(), Mismatch> {
        let key_type = self.resolve_type(key_type);
        let is_valid = match key_type {
            Type::Int => is_integer_key(key) && self.is_in_range(key),
            Type::Enum(variants) => variants.iter().any(|variant| variant == key),
            _ => true,
        };
        if is_valid {
            return Ok(());
        }
        Err(Mismatch::wrong_type(
            format!("a key of type `{key_type}`"),
            &key.into(),
        ))
    }

    fn validate_record(&self, members: &Object, fields: &[Parameter]) -> Result<(), Mismatch> {
        let names = || fields.iter().map(|field| field.name.as_str());
        // A misspelt key is also a missing field, and the misspelling is the better report.
        if members.len() != fields.len() || names().any(|name| !members.contains_key(name)) {
            let declared: HashSet<&str> = names().collect();
            if let Some(key) = members.keys().find(|key| !declared.contains(key.as_str())) {
                let absent = names().filter(|name| !members.contains_key(*name));
                let nearest = find_closest_match(key, absent).map(str::to_owned);
                return Err(Mismatch::at_root(MismatchKind::Unexpected { nearest })
                    .prepend_step(key.as_str()));
            }
        }
        fields
            .iter()
            .try_for_each(|field| self.validate_field(members, field))
    }

    fn validate_field(&self, members: &Object, field: &Parameter) -> Result<(), Mismatch> {
        let outcome = match members.get(&field.name) {
            Some(value) => self.match_value(value, &field.ty),
            None if field.default.is_some() => Ok(()),
            None => Err(Mismatch::at_root(MismatchKind::Missing {
                expected: field.ty.clone(),
            })),
        };
        outcome.map_err(|mismatch| mismatch.prepend_step(field.name.as_str()))
    }

    fn validate_patch(&self, members: &Object) -> Result<(), Mismatch> {
        let changes = Type::List(Box::new(Type::Json));
        self.validate_record(
            members,
            &[
                Parameter::new("base_digest", Type::String),
                Parameter::new("changes", changes),
            ],
        )?;
        let changes = members
            .get("changes")
            .and_then(Json::as_array)
            .unwrap_or_default();
        self.validate_changes(changes)
            .map_err(|mismatch| mismatch.prepend_step("changes"))
    }

    fn validate_changes(&self, changes: &[Json]) -> Result<(), Mismatch> {
        if !(1..=MAX_PATCH_CHANGES).contains(&changes.len()) {
            return Err(Mismatch::at_root(MismatchKind::Wrong {
                expected: format!("a list of 1 to {MAX_PATCH_CHANGES} changes"),
                found: format!("a list of {}", changes.len()),
            }));
        }
        let text = || Type::Optional(Box::new(Type::String));
        let fields = [
            Parameter::new("path", Type::String),
            Parameter::new("before_digest", text()),
            Parameter::new("content", text()),
        ];
        let mut paths = HashSet::new();
        let mut test = |change| {
            let members =
                Json::as_object(change).ok_or_else(|| Mismatch::wrong_type("an object", change))?;
            self.validate_record(members, &fields)?;
            match members.get("path").filter(|path| !paths.insert(*path)) {
                Some(path) => Err(
                    Mismatch::wrong_type("a path that no other change has", path)
                        .prepend_step("path"),
                ),
                None => Ok(()),
            }
        };
        let mut numbered = changes.iter().enumerate();
        numbered.try_for_each(|(index, change)| {
            test(change).map_err(|mismatch| mismatch.prepend_step(index))
        })
    }
}
