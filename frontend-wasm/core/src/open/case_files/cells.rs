//! Parses a CSV cell by its type. A spelling with two plausible meanings is an error.

use crate::json::Json;
use crate::open::types::{Type, Types};
use jiff::civil::Date;

const MAX_QUOTED_CHARS: usize = 60;

pub(super) struct CellError {
    pub problem: String,
    pub hint: Option<String>,
}

impl From<String> for CellError {
    fn from(problem: String) -> Self {
        Self {
            problem,
            hint: None,
        }
    }
}

impl CellError {
    fn new(cell: &str, problem: &str, hint: &str) -> Self {
        let mut excerpt = cell.to_owned();
        if let Some((end, _)) = cell.char_indices().nth(MAX_QUOTED_CHARS) {
            excerpt.replace_range(end.., "…");
        }
        Self {
            problem: format!("{excerpt:?} {problem}"),
            hint: Some(hint.to_owned()),
        }
    }
}

/// Returns the JSON value of `cell`. Text is taken as written; other cells may have padding.
pub(super) fn parse_cell(cell: &str, ty: &Type, types: &Types) -> Result<Json, CellError> {
    let (ty, text) = (types.resolve_type(ty), cell.trim());
    let value = match ty {
        Type::String => return Ok(cell.into()),
        Type::Optional(inner) => {
            let is_text = *types.resolve_type(inner) == Type::String;
            if cell.is_empty() || (!is_text && matches!(text, "" | "null")) {
                return Ok(Json::Null);
            }
            return parse_cell(cell, inner, types);
        }
        Type::Unit if text.is_empty() => Json::Null,
        Type::Enum(variants) if variants.iter().any(|variant| variant == cell) => cell.into(),
        Type::Bytes | Type::Enum(_) => text.into(),
        _ if text.is_empty() => {
            return Err(format!("the cell is empty, but should be `{ty}`").into());
        }
        Type::Int | Type::Float | Type::Decimal => parse_number(text, ty)?,
        Type::Bool => match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "1" => true.into(),
            "false" | "no" | "0" => false.into(),
            _ => text.into(),
        },
        Type::Date => parse_date(text)?.map_or_else(|| text.into(), |date| date.to_string().into()),
        Type::DateTime => text.into(),
        _ => Json::parse_unambiguous(text).map_err(|error| {
            let hint = format!(
                "write a value of `{ty}` as JSON, in double quotes if it contains the delimiter"
            );
            CellError::new(text, &format!("is not JSON: {}", error.fault), &hint)
        })?,
    };
    types
        .validate_value("cell", &value, ty)
        .map_err(|mismatch| mismatch.to_string())?;
    Ok(value)
}

fn parse_number(text: &str, ty: &Type) -> Result<Json, CellError> {
    const HINT: &str =
        "write the number with a decimal point and no thousands separator, as in 1234.5";
    let invalid = || CellError::new(text, &format!("is not a number of type `{ty}`"), HINT);
    let unsigned = text.strip_prefix(['-', '+', '−']).unwrap_or(text);
    let sign = if text.starts_with(['-', '−']) {
        "-"
    } else {
        ""
    };
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    // A spreadsheet shows a long number as 1.23457E+11, and saves only those digits.
    if !exponent.is_empty() && *ty == Type::Int {
        return Err(invalid());
    }
    let is_separator = |character| matches!(character, '.' | ',');
    let (whole, fraction) = match mantissa.rmatch_indices(is_separator).next() {
        Some((index, separator)) if mantissa.matches(separator).count() == 1 => {
            let (whole, fraction) = mantissa.split_at(index);
            let may_group = fraction.len() == ",000".len()
                && (1..=3).contains(&whole.len())
                && !whole.starts_with('0');
            if may_group && (separator == "," || *ty == Type::Int) {
                let problem = "is ambiguous: its separator can mark thousands or decimals";
                return Err(CellError::new(text, problem, HINT));
            }
            (whole, fraction.get(1..))
        }
        Some(_) | None => (mantissa, None),
    };
    let digits = remove_grouping(whole)
        .filter(|_| mantissa.contains(|character: char| character.is_ascii_digit()));
    let digits = digits.ok_or_else(invalid)?;
    let digits = digits.trim_start_matches('0');
    let fraction = match fraction {
        Some(zeros) if *ty == Type::Int && zeros.bytes().all(|byte| byte == b'0') => String::new(),
        Some(fraction) => format!(".{fraction}"),
        None => String::new(),
    };
    let literal = format!("{sign}{digits:0>1}{fraction}{exponent}");
    if *ty == Type::Decimal {
        return Ok(literal.into());
    }
    Json::parse(&literal).map_err(|_| invalid())
}

/// Returns the digits of `whole`, if any separators in it are between groups of three.
fn remove_grouping(whole: &str) -> Option<String> {
    let groups: Vec<&str> = whole
        .split([',', '.', '\'', ' ', '\u{a0}', '\u{202f}'])
        .collect();
    let is_grouped = match groups.as_slice() {
        [first, rest @ ..] if !rest.is_empty() => {
            (1..=3).contains(&first.len()) && rest.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    Some(groups.concat())
        .filter(|digits| is_grouped && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Parses a date with a four-digit year first or last. Returns `None` if `text` is not one.
fn parse_date(text: &str) -> Result<Option<Date>, CellError> {
    let parts: Vec<&str> = text.split(['-', '/', '.']).collect();
    let create_date = |year: &str, month: &str, day: &str| {
        Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
    };
    match parts.as_slice() {
        [year, month, day] if year.len() == 4 => Ok(create_date(year, month, day)),
        [first, second, year] if year.len() == 4 => {
            match (
                create_date(year, first, second),
                create_date(year, second, first),
            ) {
                (Some(one), Some(other)) if one != other => Err(CellError::new(
                    text,
                    &format!("is ambiguous: it can mean {one} or {other}"),
                    "write dates as YYYY-MM-DD",
                )),
                (one, other) => Ok(one.or(other)),
            }
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(cell: &str, ty: &str) -> String {
        match parse_cell(cell, &ty.parse().unwrap(), &Types::default()) {
            Ok(value) => value.to_canonical(),
            Err(error) if error.problem.contains("ambiguous") => "ambiguous".to_owned(),
            Err(_) => "invalid".to_owned(),
        }
    }

    #[test]
    fn cell_has_one_meaning_or_is_rejected() {
        for (cell, ty, expected) in [
            (" 007 ", "Int", "7"),
            ("12.0", "Int", "12"),
            ("12.5", "Int", "invalid"),
            ("1,234", "Int", "ambiguous"),
            ("1.000", "Int", "ambiguous"),
            ("1,234,567", "Int", "1234567"),
            ("1,23,4", "Int", "invalid"),
            ("1.23457E+11", "Int", "invalid"),
            ("-", "Int", "invalid"),
            ("", "Int", "invalid"),
            ("", "Int?", "null"),
            ("1,234", "Decimal", "ambiguous"),
            ("1.234", "Decimal", r#""1.234""#),
            ("0,125", "Decimal", r#""0.125""#),
            ("−12,50", "Decimal", r#""-12.50""#),
            ("1.234,50", "Decimal", r#""1234.50""#),
            ("1,234.50", "Decimal", r#""1234.50""#),
            ("$5", "Decimal", "invalid"),
            ("NaN", "Float", "invalid"),
            (".5", "Float", "0.5"),
            ("TRUE", "Bool", "true"),
            ("03/04/2027", "Date", "ambiguous"),
            ("31.03.2027", "Date", r#""2027-03-31""#),
            ("3/31/2027", "Date", r#""2027-03-31""#),
            ("2027/3/4", "Date", r#""2027-03-04""#),
            ("3/4/27", "Date", "invalid"),
            ("2027-02-30", "Date", "invalid"),
            ("2027-03-04 10:00", "DateTime", "invalid"),
            (" a ", "String", r#"" a ""#),
            ("null", "String?", r#""null""#),
            ("[1, 2]", "(Int, Int)", "[1,2]"),
        ] {
            assert_eq!(parse(cell, ty), expected, "{cell:?} as {ty}");
        }
    }
}
