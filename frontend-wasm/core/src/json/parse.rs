//! Reads strict JSON. serde_json would round large integers, so numbers and nesting are read here.

use super::{Float, Integer, Json, Object};

/// How deep arrays and objects may nest.
pub const MAX_DEPTH: usize = 512;

/// A JSON syntax error and its position. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} at line {line}, column {column}")]
pub struct JsonError {
    pub fault: JsonErrorKind,
    pub offset: usize,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonErrorKind {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("JSON allows no comma after the last item")]
    TrailingComma,
    #[error("JSON allows no comments")]
    Comment,
    #[error("the string has no closing quote")]
    UnclosedString,
    #[error("the string holds a control character, an unknown escape or half a surrogate pair")]
    InvalidString,
    #[error("an object repeats a key with another value")]
    ConflictingKey,
    #[error("the number is not written as JSON requires")]
    InvalidNumber,
    #[error("the number is too large for a float")]
    FloatOverflow,
    #[error("the value nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
}

/// What to do when an object repeats a key with another value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ConflictingKeys {
    #[default]
    KeepLast,
    Reject,
}

pub(super) fn parse_json(
    text: &str,
    depth: usize,
    conflicting_keys: ConflictingKeys,
) -> Result<Json, JsonError> {
    let mut reader = Reader {
        text,
        at: 0,
        conflicting_keys,
    };
    let value = reader
        .parse_value(depth)
        .and_then(|value| match reader.peek_byte() {
            None => Ok(value),
            Some(_) => Err(JsonErrorKind::Expected("the end of the text")),
        });
    value.map_err(|fault| {
        let commented = matches!(fault, JsonErrorKind::Expected(_))
            && reader.remaining_text().starts_with(['/', '#']);
        let fault = if commented {
            JsonErrorKind::Comment
        } else {
            fault
        };
        let position = crate::source::LineIndex::new(text).get_position(reader.at);
        JsonError {
            fault,
            offset: reader.at,
            line: position.line,
            column: position.column,
        }
    })
}

#[derive(Default)]
pub(super) struct Reader<'a> {
    pub text: &'a str,
    pub at: usize,
    pub conflicting_keys: ConflictingKeys,
}

impl<'a> Reader<'a> {
    fn remaining_text(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Skips whitespace, and returns the first byte of the next token.
    pub fn peek_byte(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.at += 1,
                other => return other.copied(),
            }
        }
    }

    pub fn consume_byte(&mut self, byte: u8) -> bool {
        let found = self.peek_byte() == Some(byte);
        self.at += usize::from(found);
        found
    }

    pub fn parse_value(&mut self, depth: usize) -> Result<Json, JsonErrorKind> {
        match self.peek_byte() {
            Some(b'[' | b'{') if depth == 0 => Err(JsonErrorKind::TooDeep),
            Some(b'[') => self.parse_array(depth - 1),
            Some(b'{') => self.parse_object(depth - 1),
            Some(b'"') => self.parse_string().map(Json::String),
            Some(b'-' | b'+' | b'.' | b'0'..=b'9') => self.parse_number(),
            _ => self.parse_keyword(),
        }
    }

    fn parse_array(&mut self, depth: usize) -> Result<Json, JsonErrorKind> {
        self.at += 1;
        let mut items = Vec::new();
        let mut more = !self.consume_byte(b']');
        while more {
            items.push(self.parse_value(depth)?);
            more = self.parse_separator(b']', "`,` or `]`")?;
        }
        Ok(Json::Array(items))
    }

    fn parse_object(&mut self, depth: usize) -> Result<Json, JsonErrorKind> {
        self.at += 1;
        let mut members = Object::new();
        let mut more = !self.consume_byte(b'}');
        while more {
            self.peek_byte();
            let key_offset = self.at;
            let (key, value) = (self.parse_key()?, self.parse_value(depth)?);
            if self.conflicting_keys == ConflictingKeys::Reject
                && members.get(&key).is_some_and(|earlier| *earlier != value)
            {
                self.at = key_offset;
                return Err(JsonErrorKind::ConflictingKey);
            }
            members.insert(key, value);
            more = self.parse_separator(b'}', "`,` or `}`")?;
        }
        Ok(Json::Object(members))
    }

    fn parse_key(&mut self) -> Result<String, JsonErrorKind> {
        if self.peek_byte() != Some(b'"') {
            return Err(JsonErrorKind::Expected("a key in double quotes"));
        }
        let key = self.parse_string()?;
        self.consume_byte(b':')
            .then_some(key)
            .ok_or(JsonErrorKind::Expected("`:`"))
    }

    /// Consumes a comma or `close`, and returns whether another item follows.
    fn parse_separator(
        &mut self,
        close: u8,
        expected: &'static str,
    ) -> Result<bool, JsonErrorKind> {
        if !self.consume_byte(b',') {
            return self
                .consume_byte(close)
                .then_some(false)
                .ok_or(JsonErrorKind::Expected(expected));
        }
        let comma = self.at - 1;
        if self.peek_byte() == Some(close) {
            self.at = comma;
            return Err(JsonErrorKind::TrailingComma);
        }
        Ok(true)
    }

    pub fn parse_string(&mut self) -> Result<String, JsonErrorKind> {
        let rest = self.remaining_text();
        let mut end = 1;
        let mut plain = true;
        loop {
            match rest
                .as_bytes()
                .get(end)
                .ok_or(JsonErrorKind::UnclosedString)?
            {
                b'"' => break,
                b'\\' => (end, plain) = (end + 2, false),
                b'\n' | b'\r' => return Err(JsonErrorKind::UnclosedString),
                0..0x20 => return Err(JsonErrorKind::InvalidString),
                _ => end += 1,
            }
        }
        let text = if plain {
            rest.get(1..end).map(str::to_owned)
        } else {
            rest.get(..=end)
                .and_then(|quoted| serde_json::from_str(quoted).ok())
        };
        let text = text.ok_or(JsonErrorKind::InvalidString)?;
        self.at += end + 1;
        Ok(text)
    }

    fn parse_number(&mut self) -> Result<Json, JsonErrorKind> {
        let mut pieces = self
            .remaining_text()
            .split(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
        let text = pieces.next().unwrap_or_default();
        serde_json::from_str::<serde::de::IgnoredAny>(text)
            .map_err(|_| JsonErrorKind::InvalidNumber)?;
        let number = if text.contains(['.', 'e', 'E']) {
            Json::Float(Float::from_literal(text).ok_or(JsonErrorKind::FloatOverflow)?)
        } else {
            Json::Int(Integer::from_digits(text))
        };
        self.at += text.len();
        Ok(number)
    }

    fn parse_keyword(&mut self) -> Result<Json, JsonErrorKind> {
        let words = [
            ("null", Json::Null),
            ("true", Json::Bool(true)),
            ("false", Json::Bool(false)),
        ];
        let (word, value) = words
            .into_iter()
            .find(|(word, _)| self.remaining_text().starts_with(word))
            .ok_or(JsonErrorKind::Expected("a value"))?;
        self.at += word.len();
        Ok(value)
    }
}
