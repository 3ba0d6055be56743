//! The types of values that enter and leave a goal.

mod compare;
mod normalize;
pub mod scalars;
mod validate;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Target;
use crate::json::{Json, Quoted, as_text};
pub use validate::{MAX_PATCH_CHANGES, Mismatch, MismatchKind};

pub const MAX_NAME_LENGTH: usize = 1000;

/// The maximum nesting depth of one type, and of a chain of aliases.
pub const MAX_TYPE_DEPTH: usize = 32;

/// Written as in source: `Int`, `[Address]`, `String?`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    Float,
    String,
    Bool,
    Unit,
    Json,
    Repository,
    ChangeRequest,
    Patch,
    // A declaration can shadow the next four, so only `Types::resolve_type` returns them.
    Decimal,
    Date,
    DateTime,
    Bytes,
    /// The name of a record, of an alias or of a built-in type that can be shadowed.
    Named(String),
    List(Box<Type>),
    Optional(Box<Type>),
    /// The key type and the value type.
    Map(Box<Type>, Box<Type>),
    /// At least two items.
    Tuple(Vec<Type>),
    Enum(Vec<String>),
}

static RESERVED_TYPES: [(&str, Type); 9] = [
    ("Int", Type::Int),
    ("Float", Type::Float),
    ("String", Type::String),
    ("Bool", Type::Bool),
    ("Unit", Type::Unit),
    ("Json", Type::Json),
    ("Repository", Type::Repository),
    ("ChangeRequest", Type::ChangeRequest),
    ("Patch", Type::Patch),
];

static SHADOWABLE_TYPES: [(&str, Type); 4] = [
    ("Decimal", Type::Decimal),
    ("Date", Type::Date),
    ("DateTime", Type::DateTime),
    ("Bytes", Type::Bytes),
];

impl Type {
    pub fn list_built_in() -> impl Iterator<Item = &'static (&'static str, Type)> {
        RESERVED_TYPES.iter().chain(&SHADOWABLE_TYPES)
    }

    /// Returns the reserved type `name`, or else a reference to that name.
    pub fn from_name(name: &str) -> Self {
        let reserved = RESERVED_TYPES.iter().find(|(known, _)| *known == name);
        reserved.map_or_else(|| Self::Named(name.to_owned()), |(_, ty)| ty.clone())
    }

    /// Returns whether no declaration may have `name`.
    pub fn is_reserved_name(name: &str) -> bool {
        RESERVED_TYPES.iter().any(|(known, _)| *known == name)
    }

    /// Returns this type and each type written inside it, in source order. Names are not followed.
    pub fn list_parts(&self) -> impl Iterator<Item = &Type> {
        let mut pending = Vec::new();
        std::iter::successors(Some(self), move |ty| {
            match ty {
                Self::List(inner) | Self::Optional(inner) => pending.push(&**inner),
                Self::Map(key, value) => pending.extend([&**value, &**key]),
                Self::Tuple(items) => pending.extend(items.iter().rev()),
                _ => {}
            }
            pending.pop()
        })
    }

    /// Returns the names that this type references, in source order.
    pub fn list_names(&self) -> impl Iterator<Item = &str> {
        self.list_parts().filter_map(|part| match part {
            Self::Named(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::List(item) => write!(f, "[{item}]"),
            Self::Optional(inner) if matches!(**inner, Self::Enum(_)) => write!(f, "({inner})?"),
            Self::Optional(inner) => write!(f, "{inner}?"),
            Self::Map(key, value) => write!(f, "{{{key}: {value}}}"),
            Self::Tuple(items) => write!(f, "({})", join_items(items, ", ")),
            Self::Enum(variants) => {
                f.write_str(&join_items(variants.iter().map(|text| Quoted(text)), " | "))
            }
            built_in => {
                let entry = Self::list_built_in().find(|(_, ty)| ty == built_in);
                f.write_str(entry.ok_or(fmt::Error)?.0)
            }
        }
    }
}

/// Returns the text of `items`, separated by `separator`.
pub fn join_items(items: impl IntoIterator<Item: fmt::Display>, separator: &str) -> String {
    let texts: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(separator)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a type is written as in source, nested at most {MAX_TYPE_DEPTH} deep")]
pub struct InvalidType;

impl FromStr for Type {
    type Err = InvalidType;

    fn from_str(text: &str) -> Result<Self, InvalidType> {
        if is_identifier(text) {
            return Ok(Self::from_name(text));
        }
        super::syntax::parse_type_text(text).ok_or(InvalidType)
    }
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.len() <= MAX_NAME_LENGTH
        && text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn is_dotted_name(text: &str) -> bool {
    text.split('.').all(is_identifier)
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(de::Error::custom)
    }
}

impl JsonSchema for Type {
    fn schema_name() -> Cow<'static, str> {
        "Type".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// A parameter of a program, goal or property, or a field of a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    /// The value of a goal's parameter that a call omits.
    #[serde(
        rename = "default_json",
        default,
        skip_serializing_if = "Option::is_none",
        with = "as_text::optional"
    )]
    #[schemars(with = "Option<String>")]
    pub default: Option<Json>,
}

impl Parameter {
    pub fn new(name: &str, ty: Type) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            default: None,
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.ty)?;
        let default = self.default.as_ref();
        default.map_or(Ok(()), |value| write!(f, " = {value}"))
    }
}

/// A named record or an alias. A value of a record has exactly its fields; an optional one may be
/// `null`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TypeDefinition {
    pub name: String,
    /// Empty for an alias.
    pub fields: Vec<Parameter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<Type>,
}

impl TypeDefinition {
    /// Returns the aliased type, or the type of each field.
    pub fn list_types(&self) -> impl Iterator<Item = &Type> {
        let fields = self.fields.iter().map(|field| &field.ty);
        self.alias.iter().chain(fields)
    }
}

impl fmt::Display for TypeDefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "type {} = ", self.name)?;
        match &self.alias {
            Some(ty) => write!(f, "{ty}"),
            None => write!(f, "{{{}}}", join_items(&self.fields, ", ")),
        }
    }
}

/// The types of a program.
#[derive(Clone, Debug, Default)]
pub struct Types {
    /// The records and aliases, by name.
    definitions: HashMap<String, TypeDefinition>,
    /// Decides the range of `Int`, and the native form of each type.
    pub target: Target,
}

impl Types {
    /// Of two `definitions` with one name, the first counts. No alias may be part of a cycle.
    pub(super) fn new<'a>(definitions: impl Iterator<Item = &'a TypeDefinition>) -> Self {
        let mut by_name = HashMap::new();
        for definition in definitions {
            by_name
                .entry(definition.name.clone())
                .or_insert_with(|| definition.clone());
        }
        Self {
            definitions: by_name,
            target: Target::default(),
        }
    }

    #[must_use]
    pub fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Returns the types of unchecked `definitions`, without any alias that cannot be resolved.
    pub fn from_definitions(definitions: &[TypeDefinition]) -> Self {
        super::rules::collect_types(definitions).0
    }

    pub fn get(&self, name: &str) -> Option<&TypeDefinition> {
        self.definitions.get(name)
    }

    /// Follows aliases. The result is `Named` only for a record or an undeclared name.
    pub fn resolve_type<'a>(&'a self, mut ty: &'a Type) -> &'a Type {
        while let Type::Named(name) = ty {
            match self.get(name).map(|definition| &definition.alias) {
                Some(Some(aliased)) => ty = aliased,
                Some(None) => break,
                None => {
                    let built_in = SHADOWABLE_TYPES.iter().find(|(known, _)| known == name);
                    return built_in.map_or(ty, |(_, built_in)| built_in);
                }
            }
        }
        ty
    }

    /// Returns the fields of the record `name`, or none if it is undeclared.
    pub fn get_fields(&self, name: &str) -> &[Parameter] {
        self.get(name).map_or(&[], |record| &record.fields)
    }

    /// Returns the definitions that `types` reference, directly or transitively, sorted by name.
    pub fn collect_reachable<'t>(
        &self,
        types: impl Iterator<Item = &'t Type>,
    ) -> Vec<&TypeDefinition> {
        let mut pending: Vec<&str> = types.flat_map(Type::list_names).collect();
        let mut reached = BTreeMap::new();
        while let Some(name) = pending.pop() {
            if let Some(definition) = self.get(name)
                && reached.insert(&definition.name, definition).is_none()
            {
                pending.extend(definition.list_types().flat_map(Type::list_names));
            }
        }
        reached.into_values().collect()
    }

    /// Returns whether `is_match` accepts a resolved type that a value of one of `types` can
    /// contain.
    pub fn contains_type<'t>(
        &'t self,
        types: impl Iterator<Item = &'t Type> + Clone,
        is_match: impl Fn(&Type) -> bool,
    ) -> bool {
        let definitions = self.collect_reachable(types.clone()).into_iter();
        let written = types.chain(definitions.flat_map(TypeDefinition::list_types));
        written
            .flat_map(Type::list_parts)
            .any(|part| is_match(self.resolve_type(part)))
    }
}
