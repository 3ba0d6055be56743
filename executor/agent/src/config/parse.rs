//! The `.nxs` format: assignments, and `config NAME { … }` blocks of them.

use nexa_core::source::normalize_text;
use serde_json::{Map, Value};

use super::Source;

const MAX_DEPTH: usize = 32;

type SyntaxError = &'static str;

/// Parses `text`. An error includes its one-based line number.
pub(super) fn parse_config(text: &str) -> Result<Source, (usize, SyntaxError)> {
    let text = normalize_text(text);
    let mut parser = Parser { rest: &text };
    parser.parse_file().map_err(|error| {
        let consumed = text
            .get(..text.len() - parser.rest.len())
            .unwrap_or_default();
        (consumed.matches('\n').count() + 1, error)
    })
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn parse_file(&mut self) -> Result<Source, SyntaxError> {
        let mut source = Source::default();
        while !self.skip_trivia().is_empty() {
            let name = self.parse_name()?;
            if name == "config" && !self.rest.trim_start().starts_with('=') {
                let block = self.parse_name()?;
                if !self.consume_token('{') {
                    return Err("expected `{` after the block's name");
                }
                source.blocks.insert(block, self.parse_members(0)?);
            } else {
                source.flat.insert(name, self.parse_assignment(0)?);
            }
        }
        Ok(source)
    }

    fn parse_members(&mut self, depth: usize) -> Result<Map<String, Value>, SyntaxError> {
        let mut members = Map::new();
        while !self.consume_token('}') {
            if self.rest.is_empty() {
                return Err("a `{` is not closed");
            }
            members.insert(self.parse_name()?, self.parse_assignment(depth)?);
        }
        Ok(members)
    }

    fn parse_assignment(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let after = self
            .rest
            .trim_start_matches([' ', '\t'])
            .strip_prefix(['=', ':']);
        self.rest = after.ok_or("expected `=` after the name")?;
        // A bare word on the next line is the next name, not this one's value.
        let value_follows = self.rest.trim_start().starts_with(['{', '[', '"', '\'']);
        if !value_follows
            && self
                .rest
                .lines()
                .next()
                .is_none_or(|line| line.trim().is_empty())
        {
            return Ok(Value::Null);
        }
        self.parse_value(depth)
    }

    fn parse_value(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        if depth > MAX_DEPTH {
            return Err("values are nested more than 32 deep");
        }
        let value = if self.consume_token('{') {
            self.parse_members(depth + 1)?.into()
        } else if self.consume_token('[') {
            let mut items = Vec::new();
            while !self.consume_token(']') {
                items.push(self.parse_value(depth + 1)?);
            }
            items.into()
        } else if self.rest.starts_with(['"', '\'']) {
            self.parse_quoted()?.into()
        } else {
            parse_scalar(
                self.take_word(|character| {
                    !character.is_whitespace() && !",;]}".contains(character)
                })
                .ok_or("expected a value")?,
            )
        };
        let _ = self.consume_token(',') || self.consume_token(';');
        Ok(value)
    }

    fn parse_name(&mut self) -> Result<String, SyntaxError> {
        if self.skip_trivia().starts_with(['"', '\'']) {
            return self.parse_quoted();
        }
        let name =
            self.take_word(|character| character.is_alphanumeric() || "_-.".contains(character));
        name.map(str::to_owned)
            .ok_or("expected a name; put a value that has spaces in quotes")
    }

    /// Parses a quoted string. A backslash escapes only a quote or a backslash, so paths need no
    /// escaping.
    fn parse_quoted(&mut self) -> Result<String, SyntaxError> {
        let mut characters = self.rest.chars();
        let quote = characters.next();
        let mut text = String::new();
        loop {
            match characters.next() {
                None | Some('\n') => return Err("a string is not closed on its line"),
                closing if closing == quote => break,
                Some('\\') if characters.as_str().starts_with(['"', '\'', '\\']) => {
                    text.extend(characters.next())
                }
                Some(character) => text.push(character),
            }
        }
        self.rest = characters.as_str();
        Ok(text)
    }

    fn take_word(&mut self, is_word_character: impl Fn(char) -> bool) -> Option<&'a str> {
        let (word, rest) = self.rest.split_at(
            self.rest
                .find(|character| !is_word_character(character))
                .unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }

    fn consume_token(&mut self, token: char) -> bool {
        self.skip_trivia()
            .strip_prefix(token)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }

    fn skip_trivia(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with("//") || self.rest.starts_with('#') {
            self.rest = self
                .rest
                .split_once('\n')
                .map_or("", |(_, rest)| rest.trim_start());
        }
        self.rest
    }
}

fn parse_scalar(word: &str) -> Value {
    match word.to_lowercase().as_str() {
        "true" => true.into(),
        "false" => false.into(),
        "null" | "none" => Value::Null,
        // A long run of digits is an id or a key, which a float would round.
        _ => serde_json::from_str::<serde_json::Number>(word)
            .ok()
            .filter(|number| !number.is_f64() || word.contains('.'))
            .map_or_else(|| word.into(), Value::Number),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const FILE: &str = r#"// Comment
REGION = "nörth // kept"
EMPTY =
URL = https://models.example/v1
config default {
    LIMITS = [1, 2.5, true, none, 123456789012345678901234567890],
    MODEL_NAME = {
        "strong": 'acme/large', // Why.
    },
    FOLDER = "C:\new \"one\""
}
"#;

    #[test]
    fn parser_accepts_every_value_kind() {
        let source = parse_config(FILE).unwrap();
        assert_eq!(
            json!(source.flat),
            json!({"REGION": "nörth // kept", "EMPTY": null, "URL": "https://models.example/v1"})
        );
        let block = json!({
            "LIMITS": [1, 2.5, true, null, "123456789012345678901234567890"],
            "MODEL_NAME": {"strong": "acme/large"},
            "FOLDER": "C:\\new \"one\"",
        });
        assert_eq!(json!(source.blocks["default"]), block);
    }

    #[test]
    fn bom_and_crlf_do_not_change_the_result() {
        assert_eq!(
            parse_config(&format!("\u{feff}{}", FILE.replace('\n', "\r\n"))),
            parse_config(FILE)
        );
    }

    #[test]
    fn syntax_error_reports_its_line() {
        assert_eq!(
            parse_config("A = 1\nB = \"open\nC = 2"),
            Err((2, "a string is not closed on its line"))
        );
        assert_eq!(
            parse_config("A = two words\nB = 2"),
            Err((1, "expected `=` after the name"))
        );
        assert_eq!(
            parse_config("config a {\nB = 2"),
            Err((2, "a `{` is not closed"))
        );
        assert_eq!(
            parse_config(&format!("A = {}", "[".repeat(100_000))),
            Err((1, "values are nested more than 32 deep"))
        );
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn error_line_is_within_any_input(text in r#"(config |[aé1=:,;{}\[\]"'\\ \n#/]){0,40}"#) {
            if let Err((line, _)) = parse_config(&text) {
                proptest::prop_assert!(line <= text.split('\n').count());
            }
        }
    }
}
