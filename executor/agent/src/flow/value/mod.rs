//! Runtime values. A shared value is copied on write, so a clone behaves as a deep copy.

mod heap;
mod json;
mod render;
mod text;

use std::sync::Arc;

use indexmap::IndexMap;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

pub(super) use self::heap::{Heap, check_integer_bits};
use self::text::Text;
use super::error::{FlowError, FlowResult};
use super::harness::Snapshot;
use super::turn::LiveAgent;
use crate::stdlib::ToolOutput;
use crate::stdlib::allocation::{Reservation, check_value_size};

const ITEM_BYTES: usize = size_of::<Value>();
/// The size of a map entry without its key's text: the key, the value, the hash and the index.
pub(super) const ENTRY_BYTES: usize = 64;
/// The key of the one-member object that represents a falsy string in messages to and from Python.
const FALSY_TEXT_KEY: &str = "\0falsy";

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// An integer outside the range of [`Value::Int`].
    Big(Arc<Heap<BigInt>>),
    /// A finite floating-point number.
    Float(f64),
    Text(Arc<Heap<Text>>),
    List(Arc<Heap<Vec<Value>>>),
    Map(Arc<Heap<Map>>),
    Variant(Arc<Heap<Variant>>),
    Agent(Arc<LiveAgent>),
    Handle(Arc<Heap<Handle>>),
}

pub(super) type Entries = IndexMap<String, Value>;

#[derive(Clone, Default)]
pub(super) struct Map {
    /// The name of the protocol or struct, if this map is a record.
    pub record: Option<String>,
    pub entries: Entries,
}

pub(super) struct Variant {
    pub enumeration: String,
    pub name: String,
    pub fields: Vec<Value>,
}

/// An opaque value that has no JSON representation.
pub(super) enum Handle {
    /// A declaration, a builtin, or a path such as `std.fs`.
    Named(String),
    /// The result of `join(A, B)`.
    Join(Vec<Arc<LiveAgent>>),
    Snapshot(Snapshot),
    Actor(u64),
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(Heap::new_leaf(text.len(), Text::new(text)))
    }
}

impl From<ToolOutput> for Value {
    fn from(ToolOutput { text, truth }: ToolOutput) -> Self {
        Self::Text(Heap::new_leaf(
            text.len(),
            Text::new(text).with_truth(truth),
        ))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

impl From<BigInt> for Value {
    fn from(integer: BigInt) -> Self {
        match integer.to_i64() {
            Some(integer) => Self::Int(integer),
            None => Self::Big(Heap::new_leaf(integer.bits() as usize / 8, integer)),
        }
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        let key_bytes: usize = map.entries.keys().map(|key| key.len() + ENTRY_BYTES).sum();
        let shallow_bytes = key_bytes + map.record.as_ref().map_or(0, String::len);
        let children = heap::Measure::from_values(map.entries.values());
        Self::Map(Heap::with_children(shallow_bytes, children, map))
    }
}

impl From<Variant> for Value {
    fn from(variant: Variant) -> Self {
        let children = heap::Measure::from_values(&variant.fields);
        let name_bytes = variant.enumeration.len() + variant.name.len();
        let shallow_bytes = ENTRY_BYTES + name_bytes + variant.fields.len() * ITEM_BYTES;
        Self::Variant(Heap::with_children(shallow_bytes, children, variant))
    }
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Self {
        let (shallow_bytes, children) = match &handle {
            Handle::Snapshot(snapshot) => {
                let depth = heap::Measure::from_values(snapshot.iter_values()).depth;
                (
                    snapshot.estimate_bytes(),
                    heap::Measure {
                        deep_bytes: 0,
                        depth,
                    },
                )
            }
            Handle::Named(path) => (path.len(), heap::Measure::default()),
            Handle::Join(agents) => (size_of_val(agents.as_slice()), heap::Measure::default()),
            Handle::Actor(_) => Default::default(),
        };
        Self::Handle(Heap::with_children(shallow_bytes, children, handle))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let children = heap::Measure::from_values(&items);
        Self::List(Heap::with_children(
            items.len() * ITEM_BYTES,
            children,
            items,
        ))
    }
}

impl Value {
    pub fn from_entries<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
        Self::from(Map {
            record: None,
            entries: entries.collect(),
        })
    }

    pub fn from_float(number: f64) -> FlowResult {
        let create_overflow_error =
            || FlowError::new("OverflowError", "the result is too large for a float");
        number
            .is_finite()
            .then_some(Self::Float(number))
            .ok_or_else(create_overflow_error)
    }

    /// Parses decimal `digits` with an optional sign.
    pub fn parse_integer(digits: &str) -> FlowResult {
        if let Ok(integer) = digits.parse() {
            return Ok(Self::Int(integer));
        }
        check_integer_bits(digits.len() as u64 * 10 / 3)?;
        let create_parse_error =
            |_| FlowError::value_error(format!("`{digits:.60}` is not an integer"));
        digits
            .parse::<BigInt>()
            .map(Self::from)
            .map_err(create_parse_error)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_handle(&self) -> Option<&Handle> {
        match self {
            Self::Handle(handle) => Some(handle),
            _ => None,
        }
    }

    pub fn to_big_integer(&self) -> Option<BigInt> {
        match self {
            Self::Int(integer) => Some(BigInt::from(*integer)),
            Self::Big(integer) => Some(BigInt::clone(integer)),
            _ => None,
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(integer) => integer.to_f64(),
            Self::Big(integer) => integer.to_f64(),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Returns the entry for `key` if this value is a map.
    pub fn get(&self, key: &str) -> Option<&Value> {
        match self {
            Self::Map(map) => map.entries.get(key),
            _ => None,
        }
    }

    /// Returns whether this value has a JSON representation.
    pub fn is_data(&self) -> bool {
        !matches!(self, Self::Agent(_) | Self::Handle(_))
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(boolean) => *boolean,
            Self::Int(integer) => *integer != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => text.get_truth_value().unwrap_or(!text.is_empty()),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.entries.is_empty(),
            Self::Big(_) | Self::Variant(_) | Self::Agent(_) | Self::Handle(_) => true,
        }
    }

    /// Returns whether `??` evaluates its right operand instead of this value.
    pub fn is_absent(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Map(map) => map.entries.is_empty(),
            Self::Variant(variant) => variant.enumeration == "Option" && variant.name == "None",
            _ => false,
        }
    }

    pub fn get_length(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.character_count()),
            Self::List(items) => Some(items.len()),
            Self::Map(map) => Some(map.entries.len()),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Big(_) => "int",
            Self::Float(_) => "float",
            Self::Text(_) => "str",
            Self::List(_) => "list",
            Self::Map(map) => map.record.as_deref().unwrap_or("dict"),
            Self::Variant(variant) => &variant.enumeration,
            Self::Agent(_) => "agent",
            Self::Handle(handle) => match ***handle {
                Handle::Named(_) | Handle::Join(_) => "function",
                Handle::Snapshot(_) => "snapshot",
                Handle::Actor(_) => "actor",
            },
        }
    }

    /// Iterates over a list's items, a map's keys or a string's characters.
    pub fn iter_items(&self) -> FlowResult<Box<dyn Iterator<Item = Value> + '_>> {
        Ok(match self {
            Self::List(items) => Box::new(items.iter().cloned()),
            Self::Map(map) => Box::new(map.entries.keys().map(|key| key.as_str().into())),
            Self::Text(text) => {
                Box::new(text.chars().map(|character| character.to_string().into()))
            }
            _ => return Err(self.create_type_error("be iterated")),
        })
    }

    /// Reserves memory for a list of `item_count` new strings with `text_bytes` bytes in total.
    pub fn reserve_string_list(item_count: usize, text_bytes: usize) -> FlowResult<Reservation> {
        let deep_bytes = item_count * ITEM_BYTES + text_bytes;
        check_value_size(deep_bytes)?;
        Ok(Reservation::for_buffers(
            deep_bytes + item_count * Heap::<Text>::OVERHEAD_BYTES,
        )?)
    }

    /// Reserves memory for a list of the values that [`Self::iter_items`] yields.
    pub fn reserve_items(&self) -> FlowResult<Reservation> {
        match self {
            Self::Text(text) => Self::reserve_string_list(text.character_count(), text.len()),
            Self::Map(map) => Self::reserve_string_list(
                map.entries.len(),
                map.entries.keys().map(String::len).sum(),
            ),
            _ => Ok(Reservation::for_value(
                self.get_length().unwrap_or_default() * ITEM_BYTES,
            )?),
        }
    }

    /// Creates a `TypeError` that says that this value's type cannot perform `operation`.
    pub fn create_type_error(&self, operation: &str) -> FlowError {
        FlowError::type_error(format!(
            "a value of type {} cannot {operation}",
            self.type_name()
        ))
    }

    /// Returns the item at the map key or index `key`. A negative index counts from the end.
    pub fn get_item(&self, key: &Value) -> FlowResult {
        match (self, key) {
            (Self::Map(map), Self::Text(key)) => map
                .entries
                .get(key.as_str())
                .cloned()
                .ok_or_else(|| create_key_error(map, key)),
            (Self::List(items), _) => {
                let item = items.get(resolve_index(key, items.len())?);
                Ok(item.cloned().unwrap_or_default())
            }
            (Self::Text(text), _) => {
                let item = text.char_at(resolve_index(key, text.character_count())?);
                Ok(item.map(String::from).unwrap_or_default().into())
            }
            (Self::Variant(variant), _) => {
                let item = variant
                    .fields
                    .get(resolve_index(key, variant.fields.len())?);
                Ok(item.cloned().unwrap_or_default())
            }
            _ => Err(self.create_type_error(&format!("be indexed by {}", key.type_name()))),
        }
    }

    /// Estimates the number of bytes that [`Self::get_item`] reads for `key`.
    pub fn estimate_access_cost(&self, key: &Value) -> usize {
        match self {
            Self::Text(text) => resolve_index(key, text.character_count())
                .map_or(0, |index| text.get_scan_distance(index)),
            _ => 0,
        }
    }

    /// Stores `item` at the map key or index `key`, and returns the previous item. This value is
    /// copied only if it is shared.
    pub fn replace_item(&mut self, key: &Value, item: Value) -> FlowResult<Option<Value>> {
        let added = item.get_measure();
        let _reservation =
            Reservation::for_buffers(self.count_shared_bytes() + key.estimate_bytes())?;
        match (&mut *self, key) {
            (Self::Map(map), Self::Text(key)) => {
                let map = Arc::make_mut(map);
                let previous_item = map.get_mut().entries.insert(String::clone(key), item);
                let shallow_bytes = if previous_item.is_none() {
                    key.len() + ENTRY_BYTES
                } else {
                    0
                };
                map.update_measure(shallow_bytes, added, previous_item.as_ref());
                map.recount_depth(|map| heap::Measure::from_values(map.entries.values()));
                Ok(previous_item)
            }
            (Self::List(items), _) => {
                let index = resolve_index(key, items.len())?;
                let items = Arc::make_mut(items);
                let previous_item = items
                    .get_mut()
                    .get_mut(index)
                    .map(|slot| std::mem::replace(slot, item));
                items.update_measure(0, added, previous_item.as_ref());
                items.recount_depth(|items| heap::Measure::from_values(items));
                Ok(previous_item)
            }
            _ => Err(self
                .create_type_error(&format!("be assigned to at index {}", key.format_excerpt()))),
        }
    }

    /// Appends `suffix` if both values are strings or both are lists, and returns `false`
    /// otherwise. This value is copied only if it is shared.
    pub fn extend_in_place(&mut self, suffix: &Value) -> FlowResult<bool> {
        let added_bytes = match (&*self, suffix) {
            (Self::Text(_), Self::Text(suffix)) => suffix.len(),
            (Self::List(_), Self::List(suffix)) => suffix.len() * ITEM_BYTES,
            _ => return Ok(false),
        };
        check_value_size(self.estimate_bytes() + suffix.estimate_bytes())?;
        let _reservation = Reservation::for_buffers(self.count_shared_bytes() + added_bytes)?;
        match (self, suffix) {
            (Self::Text(text), Self::Text(suffix)) => {
                let text = Arc::make_mut(text);
                text.get_mut().push_text(suffix);
                text.update_measure(suffix.len(), heap::Measure::default(), None);
            }
            (Self::List(items), Self::List(suffix)) => {
                let items = Arc::make_mut(items);
                items.get_mut().extend_from_slice(suffix);
                items.update_measure(
                    suffix.len() * ITEM_BYTES,
                    heap::Measure::from_values(suffix.iter()),
                    None,
                );
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn resolve_index(index: &Value, length: usize) -> FlowResult<usize> {
    let Value::Int(index) = *index else {
        return Err(index.create_type_error("be used as an index"));
    };
    let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX);
    let resolved_index = if index < 0 {
        length.checked_sub(distance)
    } else {
        Some(distance)
    };
    resolved_index
        .filter(|resolved| *resolved < length)
        .ok_or_else(|| {
            FlowError::new(
                "IndexError",
                format!("index {index} is out of range for length {length}"),
            )
        })
}

fn create_key_error(map: &Map, key: &str) -> FlowError {
    let keys: Vec<_> = map
        .entries
        .keys()
        .take(12)
        .map(|key| format!("{key:.40}"))
        .collect();
    let error = FlowError::new("KeyError", format!("field `{key:.60}` does not exist"));
    if keys.is_empty() {
        return error;
    }
    error.with_hint(format!("the fields include {}", keys.join(", ")))
}
