//! Comments and trailing commas, which people write in configuration files.

use std::borrow::Cow;
use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use crate::source::BOM;

/// Returns `text` with each comment and trailing comma replaced by spaces, so that every byte
/// offset is unchanged. Scanning stops at an invalid token, which the JSON parser then reports.
pub fn blank_comments(text: &str) -> Cow<'_, str> {
    let body = text.trim_start_matches(BOM);
    let body_offset = text.len() - body.len();
    let mut scanner = Scanner::new(body, &ScannerOptions::default());
    let mut result = Cow::Borrowed(text);
    let mut blank_range = |range: Range<usize>| {
        result
            .to_mut()
            .replace_range(range.clone(), &" ".repeat(range.len()))
    };
    let (mut pending_comma, mut follows_value) = (None, false);
    while let Ok(Some(token)) = scanner.scan() {
        let range = body_offset + scanner.token_start()..body_offset + scanner.token_end();
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => {
                blank_range(range);
                continue;
            }
            Token::Comma => pending_comma = follows_value.then_some(range),
            Token::CloseBrace | Token::CloseBracket => {
                pending_comma.take().into_iter().for_each(&mut blank_range)
            }
            _ => pending_comma = None,
        }
        follows_value = !matches!(
            token,
            Token::Comma | Token::OpenBrace | Token::OpenBracket | Token::Colon
        );
    }
    result
}
