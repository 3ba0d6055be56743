//! Static checks of Python code.

mod convention;
mod expression;
mod walk;

use ruff_python_ast::ModModule;
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, ParseError, Parsed, lexer, parse_module};
use ruff_text_size::TextRange;

pub use convention::{
    Convention, check_candidate, detect_convention, find_function, list_positional,
    supports_native_convention,
};
pub use expression::{PROPERTY_IMPORTS, check_expression, list_free_names};
pub use walk::{list_names, visit_nodes};

use super::{CodeError, MAX_CODE_DEPTH, Target};
use crate::source::Span;

/// The function of the JSON calling convention.
pub const ENTRY_POINT: &str = "solve";

/// The minor version of the newest Python, whose built-in names and modules count as known.
pub const NEWEST_MINOR_VERSION: u8 = 15;

/// The depth that each consecutive prefix operator adds.
const PREFIX_WEIGHT: usize = 3;

/// Parses `code`, unless it nests so deeply that its tree would overflow the stack.
pub fn parse_code(code: &str) -> Result<Parsed<ModModule>, CodeError> {
    check_depth(code)?;
    parse_module(code).map_err(|error| convert_syntax_error(code, &error))
}

/// Dropping a syntax tree recurses, so one that is too deep must never be built.
fn check_depth(code: &str) -> Result<(), CodeError> {
    if code.len() > MAX_CODE_DEPTH / PREFIX_WEIGHT && exceeds_max_depth(code) {
        return Err(CodeError::TooDeep(Target::Python));
    }
    Ok(())
}

fn convert_syntax_error(code: &str, error: &ParseError) -> CodeError {
    let span = convert_range(error.location);
    CodeError::from_syntax(Target::Python, code, span, error.error.to_string())
}

pub fn is_keyword(name: &str) -> bool {
    lexer::lex(name, Mode::Module)
        .next_token()
        .is_non_soft_keyword()
}

pub fn convert_range(range: TextRange) -> Span {
    Span {
        start: range.start().into(),
        end: range.end().into(),
    }
}

/// An upper bound on the nesting depth inside one bracket or block.
#[derive(Default)]
struct Level {
    /// The depth of the enclosing levels.
    outer: usize,
    /// Lambdas nest across the commas of their parameters.
    lambdas: usize,
    operators: usize,
    /// The deepest bracket in the current item.
    inner: usize,
    /// The deepest item so far.
    deepest: usize,
}

fn may_be_prefix(token: TokenKind) -> bool {
    matches!(
        token,
        TokenKind::Minus | TokenKind::Plus | TokenKind::Tilde | TokenKind::Not | TokenKind::Await
    )
}

fn exceeds_max_depth(code: &str) -> bool {
    let mut tokens = lexer::lex(code, Mode::Module);
    let (mut level, mut enclosing) = (Level::default(), Vec::new());
    let mut after_prefix = false;
    loop {
        let token = tokens.next_token();
        let repeats_prefix = after_prefix && may_be_prefix(token);
        if !token.is_trivia() {
            after_prefix = may_be_prefix(token);
        }
        match token {
            // Each takes a large frame, and JavaScript engines give WebAssembly a small stack.
            _ if repeats_prefix => level.operators += PREFIX_WEIGHT,
            TokenKind::EndOfFile => return false,
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace | TokenKind::Indent => {
                level.operators += 1;
                // Parsing one bracket takes about as much stack as four operators do.
                let outer = level.outer + level.lambdas + level.operators + 3;
                enclosing.push(std::mem::replace(
                    &mut level,
                    Level {
                        outer,
                        ..Level::default()
                    },
                ));
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace => {
                let closed = std::mem::replace(&mut level, enclosing.pop().unwrap_or_default());
                level.inner = level.inner.max(closed.deepest);
            }
            TokenKind::Dedent => {
                level = Level {
                    outer: enclosing.pop().unwrap_or_default().outer,
                    ..Level::default()
                }
            }
            TokenKind::Newline => {
                level = Level {
                    outer: level.outer,
                    ..Level::default()
                }
            }
            TokenKind::Comma | TokenKind::Semi => (level.operators, level.inner) = (0, 0),
            TokenKind::Lambda | TokenKind::Yield => level.lambdas += 1,
            other if other.is_operator() || other.is_non_soft_keyword() => level.operators += 1,
            _ => {}
        }
        level.deepest = level
            .deepest
            .max(level.lambdas + level.operators + level.inner);
        if level.outer + level.deepest > MAX_CODE_DEPTH {
            return true;
        }
    }
}
