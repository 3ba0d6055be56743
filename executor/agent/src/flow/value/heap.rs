//! Size and depth accounting for values, which share one memory limit.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Value;
use crate::flow::error::{FlowError, FlowResult};
use crate::stdlib::allocation::{Reservation, check_total_size, check_value_size};

/// The maximum nesting depth, because dropping, comparing and printing a value are recursive.
pub(super) const MAX_DEPTH: usize = 200;
/// About 300,000 digits. Arithmetic cannot be interrupted, and its cost is superlinear in the
/// operand size.
const MAX_INTEGER_BITS: u64 = 1 << 20;
/// The reference counts of an `Arc`, and the allocator's headers and padding.
const ALLOCATION_OVERHEAD_BYTES: usize = 48;

pub(in crate::flow) struct Heap<T> {
    content: T,
    /// The size of `content`, excluding the values that it contains.
    shallow_bytes: usize,
    reservation: Reservation,
    children: Measure,
    /// The address of the rule that `content` last satisfied in [`Self::check_cached`], or zero.
    satisfied_rule: AtomicUsize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Measure {
    /// The size that the value would have if none of its children were shared.
    pub deep_bytes: usize,
    pub depth: usize,
}

impl Measure {
    pub fn from_values<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let measures = values.into_iter().map(Value::get_measure);
        measures.fold(Self::default(), Self::combine_with)
    }

    fn combine_with(self, other: Self) -> Self {
        Self {
            deep_bytes: self.deep_bytes.saturating_add(other.deep_bytes),
            depth: self.depth.max(other.depth),
        }
    }
}

impl<T> Heap<T> {
    /// The bytes that a value costs in addition to its content.
    pub(super) const OVERHEAD_BYTES: usize = size_of::<Self>() + ALLOCATION_OVERHEAD_BYTES;

    pub(super) fn new_leaf(shallow_bytes: usize, content: T) -> Arc<Self> {
        Self::with_children(shallow_bytes, Measure::default(), content)
    }

    pub(super) fn with_children(shallow_bytes: usize, children: Measure, content: T) -> Arc<Self> {
        Arc::new(Self::new(shallow_bytes, children, content))
    }

    fn new(shallow_bytes: usize, children: Measure, content: T) -> Self {
        let mut reservation = Reservation::default();
        reservation.record_allocated(shallow_bytes + Self::OVERHEAD_BYTES);
        Self {
            reservation,
            content,
            shallow_bytes,
            children,
            satisfied_rule: AtomicUsize::new(0),
        }
    }

    /// Returns the result of `predicate`, and caches a success until the content changes. The
    /// address of `rule` is the cache key, so `rule` must outlive the value.
    pub fn check_cached<R>(&self, rule: &R, predicate: impl FnOnce() -> bool) -> bool {
        let rule_address = std::ptr::from_ref(rule).addr();
        let is_satisfied = self.satisfied_rule.load(Relaxed) == rule_address || predicate();
        if is_satisfied {
            self.satisfied_rule.store(rule_address, Relaxed);
        }
        is_satisfied
    }

    /// Returns the content for modification. The caller must then call [`Self::update_measure`].
    pub(super) fn get_mut(&mut self) -> &mut T {
        *self.satisfied_rule.get_mut() = 0;
        &mut self.content
    }

    pub(super) fn update_measure(
        &mut self,
        shallow_bytes: usize,
        added: Measure,
        removed: Option<&Value>,
    ) {
        self.reservation.record_allocated(shallow_bytes);
        self.shallow_bytes += shallow_bytes;
        self.children = self.children.combine_with(added);
        self.children.deep_bytes -= removed.map_or(0, Value::estimate_bytes);
    }

    /// Recomputes the depth when it is near the limit. [`Self::update_measure`] never decreases it,
    /// so replacing a value's children in a loop would otherwise exceed the limit.
    pub(super) fn recount_depth(&mut self, measure_children: impl FnOnce(&T) -> Measure) {
        if self.children.depth > MAX_DEPTH / 2 {
            self.children.depth = measure_children(&self.content).depth;
        }
    }

    fn get_measure(&self) -> Measure {
        Measure {
            deep_bytes: self.shallow_bytes.saturating_add(self.children.deep_bytes),
            depth: self.children.depth + 1,
        }
    }
}

impl<T> Deref for Heap<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.content
    }
}

impl<T: Clone> Clone for Heap<T> {
    fn clone(&self) -> Self {
        Self::new(self.shallow_bytes, self.children, self.content.clone())
    }
}

impl Value {
    pub(super) fn get_measure(&self) -> Measure {
        match self {
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::Agent(_) => {
                Measure::default()
            }
            Self::Big(heap) => heap.get_measure(),
            Self::Text(heap) => heap.get_measure(),
            Self::List(heap) => heap.get_measure(),
            Self::Map(heap) => heap.get_measure(),
            Self::Variant(heap) => heap.get_measure(),
            Self::Handle(heap) => heap.get_measure(),
        }
    }

    /// Estimates the size of this value, including its children.
    pub fn estimate_bytes(&self) -> usize {
        self.get_measure().deep_bytes
    }

    /// Returns the number of bytes that a modification would copy because this value is shared.
    pub fn count_shared_bytes(&self) -> usize {
        fn count_if_shared<T>(heap: &Arc<Heap<T>>) -> usize {
            if Arc::strong_count(heap) > 1 {
                heap.shallow_bytes
            } else {
                0
            }
        }
        match self {
            Self::Text(heap) => count_if_shared(heap),
            Self::List(heap) => count_if_shared(heap),
            Self::Map(heap) => count_if_shared(heap),
            _ => 0,
        }
    }

    /// Fails if this value exceeds the depth or size limit, or all values exceed the total size
    /// limit.
    pub fn check_limits(&self) -> FlowResult<()> {
        let Measure { deep_bytes, depth } = self.get_measure();
        if depth > MAX_DEPTH {
            return Err(create_depth_error());
        }
        check_value_size(deep_bytes)?;
        Ok(check_total_size()?)
    }
}

pub(in crate::flow) fn check_integer_bits(bits: u64) -> FlowResult<()> {
    if bits <= MAX_INTEGER_BITS {
        return Ok(());
    }
    let message =
        format!("an integer of about {bits} bits exceeds the limit of {MAX_INTEGER_BITS} bits");
    Err(FlowError::new("OverflowError", message))
}

pub(super) fn create_depth_error() -> FlowError {
    FlowError::value_error(format!(
        "a value exceeds the nesting limit of {MAX_DEPTH} levels"
    ))
}
