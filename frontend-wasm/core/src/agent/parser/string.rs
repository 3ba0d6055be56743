//! Strings in expressions: escapes and `#{…}` references.

use winnow::ascii::digit1;
use winnow::combinator::{alt, delimited, opt, preceded, repeat};
use winnow::error::EmptyError;
use winnow::stream::{LocatingSlice, Location};
use winnow::token::{any, one_of, take, take_till, take_while};
use winnow::{Parser as _, Result};

use super::{Parser, push_compact};
use crate::agent::diagnostics::DiagnosticKind;
use crate::agent::tree::{Expr, ExprKind, Name, Step};
use crate::source::{Span, normalize_text};

impl Parser<'_> {
    pub(super) fn parse_string(&mut self) -> ExprKind {
        let span = self.consume_span();
        let content = span.range().start + 1..span.range().end - 1;
        // The input starts where the file does, so that its offsets are the file's.
        let mut input = Input::new(self.source().get(..content.end).unwrap_or_default());
        winnow::stream::Stream::next_slice(&mut input, content.start);

        let mut parts = Vec::new();
        let mut text = String::new();
        let literal = |text| Expr {
            kind: ExprKind::Text(text),
            span,
        };
        while let Ok((piece, range)) = parse_piece.with_span().parse_next(&mut input) {
            match piece {
                Piece::Text(run) => text.push_str(&normalize_text(run)),
                Piece::Character(character) => text.push(character),
                Piece::BadEscape => {
                    let span = Span::from(range);
                    self.report_error(
                        DiagnosticKind::InvalidEscape(self.get_text(span).to_owned()),
                        span,
                    );
                }
                Piece::Reference(reference) => {
                    if !text.is_empty() {
                        push_compact(&mut parts, literal(std::mem::take(&mut text)));
                    }
                    push_compact(&mut parts, reference);
                }
            }
        }
        if parts.is_empty() {
            return ExprKind::Text(text);
        }
        if !text.is_empty() {
            push_compact(&mut parts, literal(text));
        }
        ExprKind::Template(parts)
    }
}

type Input<'a> = LocatingSlice<&'a str>;

enum Piece<'a> {
    Text(&'a str),
    Character(char),
    BadEscape,
    Reference(Expr),
}

fn parse_piece<'a>(input: &mut Input<'a>) -> Result<Piece<'a>, EmptyError> {
    alt((
        take_till(1.., ['\\', '#']).map(Piece::Text),
        "#{}".map(|_| Piece::Text("")),
        delimited("#{", parse_reference, '}').map(Piece::Reference),
        "#".map(Piece::Text),
        preceded('\\', "#{").map(Piece::Text),
        preceded('\\', parse_escape).map(Piece::Character),
        ('\\', opt(any)).map(|_| Piece::BadEscape),
    ))
    .parse_next(input)
}

fn parse_escape(input: &mut Input<'_>) -> Result<char, EmptyError> {
    Ok(match any.parse_next(input)? {
        plain @ ('"' | '\\' | '/') => plain,
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'u' => {
            let first = parse_code_unit(input)?;
            let paired = (0xd800..0xdc00).contains(&first);
            let second = paired.then(|| preceded("\\u", parse_code_unit).parse_next(input));
            let units = [first].into_iter().chain(second.transpose()?);
            let decoded = char::decode_utf16(units).next();
            decoded.and_then(|unit| unit.ok()).ok_or(EmptyError)?
        }
        _ => return Err(EmptyError),
    })
}

fn parse_code_unit(input: &mut Input<'_>) -> Result<u16, EmptyError> {
    take(4_usize)
        .verify(|digits: &str| !digits.starts_with('+'))
        .verify_map(|digits| u16::from_str_radix(digits, 16).ok())
        .parse_next(input)
}

fn parse_reference(input: &mut Input<'_>) -> Result<Expr, EmptyError> {
    let base = parse_variable(input)?;
    let index = digit1.with_span().map(|(digits, range): (&str, _)| Expr {
        kind: ExprKind::Int(digits.to_owned()),
        span: Span::from(range),
    });
    let step = alt((
        preceded('.', parse_name).map(Step::Field),
        delimited('[', alt((index, parse_variable)), ']').map(Step::Index),
    ));
    let steps: Vec<_> = repeat(0.., step).parse_next(input)?;
    if steps.is_empty() {
        return Ok(base);
    }
    Ok(Expr {
        span: Span::from(base.span.range().start..input.previous_token_end()),
        kind: ExprKind::Access(Box::new(base), steps),
    })
}

fn parse_variable(input: &mut Input<'_>) -> Result<Expr, EmptyError> {
    let Name { text, span } = parse_name(input)?;
    let kind = ExprKind::Name(text);
    Ok(Expr { kind, span })
}

fn parse_name(input: &mut Input<'_>) -> Result<Name, EmptyError> {
    let first = one_of(('a'..='z', 'A'..='Z', '_'));
    let rest = take_while(0.., ('a'..='z', 'A'..='Z', '0'..='9', '_'));
    let (text, range) = (first, rest).take().with_span().parse_next(input)?;
    Ok(Name {
        text: text.to_owned(),
        span: Span::from(range),
    })
}
