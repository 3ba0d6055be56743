//! Classifies inputs. A class that no known input has is worth a question, and may be invalid.

use std::collections::{BTreeSet, HashSet};

use nexa_core::json::Json;
use nexa_core::open::types::scalars::{OffsetDateTime, parse_date};
use nexa_core::open::types::{Parameter, Type, Types};

use super::values::{get_integer, get_length, list_parts, resolve_required};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
pub enum ClassKind {
    #[strum(serialize = "is null")]
    Null,
    #[strum(serialize = "is true")]
    True,
    #[strum(serialize = "is false")]
    False,
    #[strum(serialize = "is zero")]
    Zero,
    #[strum(serialize = "is 1")]
    One,
    #[strum(serialize = "is negative")]
    Negative,
    #[strum(serialize = "is even")]
    Even,
    #[strum(serialize = "is odd")]
    Odd,
    #[strum(serialize = "has a fraction")]
    Fractional,
    #[strum(serialize = "is 10 or more")]
    Large,
    #[strum(serialize = "is empty")]
    Empty,
    #[strum(serialize = "has length 1")]
    Single,
    #[strum(serialize = "has length 2")]
    Pair,
    #[strum(serialize = "is longer than 2")]
    Long,
    #[strum(serialize = "has an even length")]
    EvenLength,
    #[strum(serialize = "has an odd length")]
    OddLength,
    #[strum(serialize = "has duplicates")]
    Duplicates,
    #[strum(serialize = "has no duplicates")]
    Distinct,
    #[strum(serialize = "is not sorted")]
    Unsorted,
    #[strum(serialize = "has items of different lengths")]
    Ragged,
    #[strum(serialize = "has an upper-case letter")]
    Uppercase,
    #[strum(serialize = "has a lower-case letter")]
    Lowercase,
    #[strum(serialize = "has a digit")]
    Digit,
    #[strum(serialize = "has white space")]
    Whitespace,
    #[strum(serialize = "starts or ends with white space")]
    Padded,
    #[strum(serialize = "has consecutive spaces")]
    RepeatedSpace,
    #[strum(serialize = "has punctuation")]
    Punctuation,
    #[strum(serialize = "has a control character")]
    Control,
    #[strum(serialize = "is not ASCII")]
    NonAscii,
    #[strum(serialize = "is the last day of a month")]
    MonthEnd,
    #[strum(serialize = "is 29 February")]
    LeapDay,
    #[strum(serialize = "is not in UTC")]
    Offset,
    #[strum(serialize = "is less than")]
    Less,
    #[strum(serialize = "equals")]
    Equal,
    #[strum(serialize = "is greater than")]
    Greater,
    #[strum(serialize = "is shorter than")]
    Shorter,
    #[strum(serialize = "is longer than")]
    Longer,
    #[strum(serialize = "is less than the length of")]
    BelowLength,
    #[strum(serialize = "equals the length of")]
    AtLength,
    #[strum(serialize = "exceeds the length of")]
    AboveLength,
    /// The `other` of the class is the variant.
    #[strum(serialize = "is")]
    Variant,
}

/// A fact about one part of an input, such as "`items[]` is negative".
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InputClass {
    pub path: String,
    pub kind: ClassKind,
    /// The second operand of a relation, or else empty.
    pub other: String,
}

impl InputClass {
    /// Returns whether the class is about the items of a collection.
    pub fn is_nested(&self) -> bool {
        self.path.contains("[]")
    }
}

impl std::fmt::Display for InputClass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` {}", self.path, <&str>::from(self.kind))?;
        if self.other.is_empty() {
            Ok(())
        } else {
            write!(f, " `{}`", self.other)
        }
    }
}

pub fn classify_input(
    input: &Json,
    parameters: &[Parameter],
    types: &Types,
) -> BTreeSet<InputClass> {
    let mut classifier = Classifier {
        types,
        classes: BTreeSet::new(),
    };
    let arguments: Vec<_> = parameters
        .iter()
        .filter_map(|parameter| Some((parameter, input.get(&parameter.name)?)))
        .collect();
    for (index, (parameter, value)) in arguments.iter().enumerate() {
        classifier.classify_value(&parameter.name, value, &parameter.ty);
        // The number of relations is quadratic, so only near parameters have one.
        for (other, other_value) in arguments.iter().skip(index + 1).take(4) {
            let is_same_type = parameter.ty == other.ty;
            if let Some(kind) = compare_values(
                value,
                other_value,
                is_same_type,
                resolve_required(&other.ty, types),
            ) {
                classifier.add_class(&parameter.name, kind, &other.name);
            } else if let Some(kind) = compare_with_length(other_value, value) {
                classifier.add_class(&other.name, kind, &parameter.name);
            }
        }
    }
    classifier.classes
}

/// Returns the classes of a function's result.
pub fn classify_result(value: &Json, ty: &Type, types: &Types) -> BTreeSet<InputClass> {
    let mut classifier = Classifier {
        types,
        classes: BTreeSet::new(),
    };
    classifier.classify_value("result", value, ty);
    classifier.classes
}

struct Classifier<'a> {
    types: &'a Types,
    classes: BTreeSet<InputClass>,
}

impl Classifier<'_> {
    fn add_class(&mut self, path: &str, kind: ClassKind, other: &str) {
        self.classes.insert(InputClass {
            path: path.to_owned(),
            kind,
            other: other.to_owned(),
        });
    }

    fn classify_value(&mut self, path: &str, value: &Json, ty: &Type) {
        let resolved = resolve_required(ty, self.types);
        let kinds = match (resolved, value) {
            (_, Json::Null) => vec![(ClassKind::Null, true)],
            (_, Json::Bool(value)) => vec![(ClassKind::True, *value), (ClassKind::False, !value)],
            (_, Json::Int(_) | Json::Float(_)) => {
                classify_number(value.as_f64().unwrap_or_default())
            }
            (Type::Decimal, Json::String(text)) => {
                classify_number(text.parse().unwrap_or_default())
            }
            (Type::Enum(_), Json::String(variant)) => {
                return self.add_class(path, ClassKind::Variant, variant);
            }
            (Type::Date | Type::DateTime, Json::String(text)) => classify_date(text),
            (Type::Bytes, Json::String(text)) => vec![(ClassKind::Empty, text.is_empty())],
            (_, Json::String(text)) => [classify_length(value), classify_text(text)].concat(),
            (Type::Named(_) | Type::Tuple(_), _) => Vec::new(),
            (_, Json::Array(_) | Json::Object(_)) => {
                [classify_length(value), classify_items(value)].concat()
            }
        };
        for (kind, _) in kinds.into_iter().filter(|(_, applies)| *applies) {
            self.add_class(path, kind, "");
        }
        let item_path = format!("{path}[]");
        for (index, (part, part_type)) in list_parts(value, ty, self.types).into_iter().enumerate()
        {
            match (
                resolved,
                value
                    .as_object()
                    .and_then(|members| members.keys().nth(index)),
            ) {
                (Type::Named(_), Some(field)) => {
                    self.classify_value(&format!("{path}.{field}"), part, part_type)
                }
                (Type::Tuple(_), _) => {
                    self.classify_value(&format!("{path}[{index}]"), part, part_type)
                }
                _ => self.classify_value(&item_path, part, part_type),
            }
        }
    }
}

/// Each kind, and whether it applies.
type Kinds = Vec<(ClassKind, bool)>;

fn classify_number(number: f64) -> Kinds {
    vec![
        (ClassKind::Zero, number == 0.0),
        (ClassKind::One, number == 1.0),
        (ClassKind::Negative, number < 0.0),
        (ClassKind::Even, number > 1.0 && number % 2.0 == 0.0),
        (ClassKind::Odd, number > 1.0 && number % 2.0 == 1.0),
        (ClassKind::Fractional, number.fract() != 0.0),
        (ClassKind::Large, number >= 10.0),
    ]
}

fn classify_date(text: &str) -> Kinds {
    let date_time = OffsetDateTime::parse(text);
    let date = date_time
        .map(|value| value.local.date())
        .or_else(|| parse_date(text))
        .unwrap_or_default();
    vec![
        (ClassKind::MonthEnd, date == date.last_of_month()),
        (ClassKind::LeapDay, (date.month(), date.day()) == (2, 29)),
        (
            ClassKind::Offset,
            date_time.is_some_and(|value| value.offset_minutes != 0),
        ),
    ]
}

fn classify_length(value: &Json) -> Kinds {
    let kind = match get_length(value) {
        Some(0) | None => ClassKind::Empty,
        Some(1) => ClassKind::Single,
        Some(2) => ClassKind::Pair,
        Some(_) => ClassKind::Long,
    };
    vec![(kind, true)]
}

fn classify_text(text: &str) -> Kinds {
    let distinct_count = text.chars().collect::<HashSet<_>>().len();
    vec![
        (ClassKind::Duplicates, distinct_count < text.chars().count()),
        (ClassKind::Uppercase, text.contains(char::is_uppercase)),
        (ClassKind::Lowercase, text.contains(char::is_lowercase)),
        (ClassKind::Digit, text.contains(char::is_numeric)),
        (ClassKind::Whitespace, text.contains(' ')),
        (ClassKind::Padded, text.trim() != text),
        (ClassKind::RepeatedSpace, text.contains("  ")),
        (
            ClassKind::Punctuation,
            text.contains(|character: char| character.is_ascii_punctuation()),
        ),
        (ClassKind::Control, text.contains(char::is_control)),
        (ClassKind::NonAscii, !text.is_ascii()),
    ]
}

fn classify_items(value: &Json) -> Kinds {
    let items: Vec<&Json> = value.list_children().collect();
    let distinct_count = items.iter().collect::<HashSet<_>>().len();
    let lengths: HashSet<usize> = items
        .iter()
        .filter_map(|item| Some(item.as_array()?.len()))
        .collect();
    let numbers = items.iter().filter_map(|item| item.as_f64());
    vec![
        (ClassKind::Duplicates, distinct_count < items.len()),
        (
            ClassKind::Distinct,
            distinct_count == items.len() && distinct_count > 1,
        ),
        (
            ClassKind::EvenLength,
            items.len() > 1 && items.len().is_multiple_of(2),
        ),
        (
            ClassKind::OddLength,
            items.len() > 1 && !items.len().is_multiple_of(2),
        ),
        (ClassKind::Unsorted, !numbers.is_sorted()),
        (ClassKind::Ragged, lengths.len() > 1),
    ]
}

fn compare_values(value: &Json, other: &Json, is_same_type: bool, ty: &Type) -> Option<ClassKind> {
    let get_number = |value: &Json| {
        value.as_f64().or_else(|| {
            value
                .as_str()
                .filter(|_| *ty == Type::Decimal)?
                .parse()
                .ok()
        })
    };
    let (ordering, kinds) = match (get_number(value), get_number(other)) {
        (Some(number), Some(other)) => (
            number.total_cmp(&other),
            [ClassKind::Less, ClassKind::Greater],
        ),
        _ if !is_same_type => return compare_with_length(value, other),
        _ if matches!(ty, Type::Date | Type::DateTime) => (
            value.as_str().cmp(&other.as_str()),
            [ClassKind::Less, ClassKind::Greater],
        ),
        _ if value == other => return Some(ClassKind::Equal),
        _ if matches!(ty, Type::Enum(_)) => return None,
        _ => (
            Some(get_length(value)?.cmp(&get_length(other)?))
                .filter(|ordering| ordering.is_ne())?,
            [ClassKind::Shorter, ClassKind::Longer],
        ),
    };
    let [less, greater] = kinds;
    Some(select_by_ordering(
        ordering,
        [less, ClassKind::Equal, greater],
    ))
}

fn compare_with_length(number: &Json, collection: &Json) -> Option<ClassKind> {
    let ordering = get_integer(number)?.cmp(&(get_length(collection)? as i64));
    Some(select_by_ordering(
        ordering,
        [
            ClassKind::BelowLength,
            ClassKind::AtLength,
            ClassKind::AboveLength,
        ],
    ))
}

fn select_by_ordering(
    ordering: std::cmp::Ordering,
    [less, equal, greater]: [ClassKind; 3],
) -> ClassKind {
    match ordering {
        std::cmp::Ordering::Less => less,
        std::cmp::Ordering::Equal => equal,
        std::cmp::Ordering::Greater => greater,
    }
}
