//! Paths into a JSON value, and their spans in its text.

use std::fmt;

use super::parse::Reader;
use super::{MAX_DEPTH, Quoted};
use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Displays as `items[2].price`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Step>);

impl Path {
    #[must_use]
    pub fn join(&self, step: impl Into<Step>) -> Self {
        Self(self.0.iter().cloned().chain([step.into()]).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain =
            |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
        for (index, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if !plain(key) => write!(f, "[{}]", Quoted(key))?,
                Step::Key(key) if index == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(item) => write!(f, "[{item}]")?,
            }
        }
        Ok(())
    }
}

/// The span of an object member or an array item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub key: Option<Span>,
    pub value: Span,
}

/// Returns the span of `path` in a JSON text, or else of its deepest existing ancestor.
pub fn locate_path(text: &str, path: &Path) -> Member {
    let start = text.find(['{', '[']).unwrap_or_default();
    let mut found = Member {
        key: None,
        value: Span::new(start, text.len()),
    };
    for step in &path.0 {
        match list_children(text, found.value)
            .filter(|(at, _)| at == step)
            .last()
        {
            Some((_, member)) => found = member,
            None => break,
        }
    }
    found
}

/// Returns the members or items of the value at `span`.
pub fn list_children(text: &str, span: Span) -> impl Iterator<Item = (Step, Member)> {
    let mut reader = Reader {
        text,
        at: span.range().start,
        ..Reader::default()
    };
    let keyed = reader.consume_byte(b'{');
    let nested = keyed || reader.consume_byte(b'[');
    (0..).map_while(move |index| {
        reader.peek_byte().filter(|_| nested)?;
        let (mut step, mut key) = (Step::Index(index), None);
        if keyed {
            let start = reader
                .peek_byte()
                .filter(|byte| *byte == b'"')
                .map(|_| reader.at)?;
            step = Step::Key(reader.parse_string().ok()?);
            key = Some(Span::new(start, reader.at));
            reader.consume_byte(b':');
            reader.peek_byte();
        }
        let start = reader.at;
        reader.parse_value(MAX_DEPTH).ok()?;
        let value = Span::new(start, reader.at);
        reader.consume_byte(b',');
        Some((step, Member { key, value }))
    })
}
