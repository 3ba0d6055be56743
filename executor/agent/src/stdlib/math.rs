//! `std.math`: arithmetic expressions with Python's operator semantics and exact integers.

use std::f64::consts;

use nexa_core::json::Quoted;
use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};
use serde_json::json;

use super::{Call, Outcome, create_tool_error};

const MAX_DEPTH: usize = 64;
const MAX_ARGUMENTS: usize = 1000;
const MAX_BITS: u64 = 100_000;
const TOO_LARGE: &str = "the result is too large, or is not a real number";

type MathResult = Result<Number, String>;

pub(super) fn calculate_expression(call: &Call) -> Outcome {
    let expression = call.get_text("expression");
    let result = evaluate_expression(&expression).map_err(create_tool_error)?;
    Ok(format!(
        r#"{{"result":{result},"expression":{}}}"#,
        Quoted(&expression)
    ))
}

pub(super) fn generate_random(call: &Call) -> Outcome {
    let range = call.get_number::<i128>("min_val")?..=call.get_number("max_val")?;
    if range.is_empty() {
        return Err(create_tool_error("`min_val` is greater than `max_val`"));
    }
    Ok(fastrand::i128(range).to_string())
}

/// Evaluates `expression`, and returns the result as JSON.
fn evaluate_expression(expression: &str) -> Result<String, String> {
    let mut parser = Parser { rest: expression };
    let result = parser.parse_expression(0, 0)?;
    match (parser.rest.trim(), result) {
        ("", Number::Int(value)) => Ok(value.to_string()),
        ("", Number::Float(value)) => Ok(json!(value).to_string()),
        (rest, _) => Err(format!("unexpected {:?}", format!("{rest:.20}"))),
    }
}

#[derive(Clone)]
enum Number {
    Int(BigInt),
    Float(f64),
}

impl Number {
    fn to_f64(&self) -> f64 {
        match self {
            Self::Int(value) => value.to_f64().unwrap_or(f64::NAN),
            Self::Float(value) => *value,
        }
    }

    fn check_bounds(self) -> MathResult {
        let fits = match &self {
            Self::Int(value) => value.bits() <= MAX_BITS,
            Self::Float(value) => value.is_finite(),
        };
        if fits {
            Ok(self)
        } else {
            Err(TOO_LARGE.into())
        }
    }

    fn round_to_integer(&self, round: fn(f64) -> f64) -> MathResult {
        match self {
            Self::Int(_) => Ok(self.clone()),
            Self::Float(value) => BigInt::from_f64(round(*value))
                .map(Self::Int)
                .ok_or_else(|| TOO_LARGE.into()),
        }
    }

    fn is_less(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a < b,
            _ => self.to_f64() < other.to_f64(),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

/// Each operator, its precedence, and the minimum precedence of its right operand.
const OPERATORS: [(&str, u8, u8); 7] = [
    ("**", 4, 3),
    ("//", 2, 3),
    ("*", 2, 3),
    ("/", 2, 3),
    ("%", 2, 3),
    ("+", 1, 2),
    ("-", 1, 2),
];
const UNARY_PRECEDENCE: u8 = 3;

impl<'a> Parser<'a> {
    fn parse_expression(&mut self, min_precedence: u8, depth: usize) -> MathResult {
        if depth > MAX_DEPTH {
            return Err(format!(
                "the expression is nested more than {MAX_DEPTH} deep"
            ));
        }
        let mut left = self.parse_operand(depth + 1)?.check_bounds()?;
        while let Some((operator, precedence, right_precedence)) = OPERATORS
            .into_iter()
            .find(|(operator, ..)| self.rest.trim_start().starts_with(operator))
            && precedence >= min_precedence
        {
            self.consume_token(operator);
            left = apply_operator(
                operator,
                left,
                self.parse_expression(right_precedence, depth + 1)?,
            )?
            .check_bounds()?;
        }
        Ok(left)
    }

    fn parse_operand(&mut self, depth: usize) -> MathResult {
        if self.consume_token("-") {
            return apply_operator(
                "-",
                Number::Int(BigInt::ZERO),
                self.parse_expression(UNARY_PRECEDENCE, depth)?,
            );
        }
        if self.consume_token("+") {
            return self.parse_expression(UNARY_PRECEDENCE, depth);
        }
        let word = self.take_word();
        if self.consume_token("(") {
            let mut arguments = vec![self.parse_expression(0, depth)?];
            while self.consume_token(",") {
                if arguments.len() == MAX_ARGUMENTS {
                    return Err(format!("`{word}` has more than {MAX_ARGUMENTS} arguments"));
                }
                arguments.push(self.parse_expression(0, depth)?);
            }
            return if self.consume_token(")") {
                call_function(word.trim_start_matches("math."), &arguments)
            } else {
                Err("a `(` is not closed".into())
            };
        }
        match word.trim_start_matches("math.") {
            "pi" => Ok(Number::Float(consts::PI)),
            "e" => Ok(Number::Float(consts::E)),
            "" => Err("a number is missing".into()),
            _ if word.len() as u64 > MAX_BITS => Err(TOO_LARGE.into()),
            _ => word
                .parse()
                .map(Number::Int)
                .or_else(|_| word.parse().map(Number::Float))
                .map_err(|_| format!("`{word}` is not a number")),
        }
    }

    /// Consumes a name or a number, including the sign of its exponent.
    fn take_word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let is_number =
            text.starts_with(|character: char| character.is_ascii_digit() || character == '.');
        let mut previous = ' ';
        let end = text.find(|character: char| {
            let in_exponent = is_number && matches!((previous, character), ('e' | 'E', '+' | '-'));
            previous = character;
            !(character.is_alphanumeric() || character == '.' || character == '_' || in_exponent)
        });
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn consume_token(&mut self, token: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }
}

fn apply_operator(operator: &str, left: Number, right: Number) -> MathResult {
    let (x, y) = (left.to_f64(), right.to_f64());
    if matches!(operator, "/" | "//" | "%") && y == 0.0 {
        return Err("division by zero".into());
    }
    if let (Number::Int(a), Number::Int(b)) = (&left, &right) {
        // The remainder takes the sign of the divisor.
        let remainder = || (a % b + b) % b;
        match operator {
            "+" => return Ok(Number::Int(a + b)),
            "-" => return Ok(Number::Int(a - b)),
            "*" => return Ok(Number::Int(a * b)),
            "%" => return Ok(Number::Int(remainder())),
            "//" => return Ok(Number::Int((a - remainder()) / b)),
            "**" if !b.is_negative() => {
                let exponent = b.to_u32().filter(|&exponent| {
                    a.is_zero() || (a.bits() - 1) * u64::from(exponent) <= MAX_BITS
                });
                return Ok(Number::Int(a.pow(exponent.ok_or(TOO_LARGE)?)));
            }
            _ => {}
        }
    }
    let remainder = || match x % y {
        0.0 => 0_f64.copysign(y),
        remainder if (remainder < 0.0) != (y < 0.0) => remainder + y,
        remainder => remainder,
    };
    Ok(Number::Float(match operator {
        "+" => x + y,
        "-" => x - y,
        "*" => x * y,
        "/" => x / y,
        "//" => ((x - remainder()) / y).round(),
        "%" => remainder(),
        _ => x.powf(y),
    }))
}

fn call_function(name: &str, arguments: &[Number]) -> MathResult {
    let to_float = |result| Ok(Number::Float(result));
    match (name, arguments) {
        ("", [inner]) => Ok(inner.clone()),
        ("abs", [Number::Int(x)]) => Ok(Number::Int(x.abs())),
        ("abs", [x]) => to_float(x.to_f64().abs()),
        ("min", [first, rest @ ..]) => Ok(rest
            .iter()
            .fold(
                first,
                |minimum, x| if x.is_less(minimum) { x } else { minimum },
            )
            .clone()),
        ("max", [first, rest @ ..]) => Ok(rest
            .iter()
            .fold(
                first,
                |maximum, x| if maximum.is_less(x) { x } else { maximum },
            )
            .clone()),
        ("pow", [x, y]) => apply_operator("**", x.clone(), y.clone()),
        ("floor", [x]) => x.round_to_integer(f64::floor),
        ("ceil", [x]) => x.round_to_integer(f64::ceil),
        ("round", [x]) => x.round_to_integer(f64::round_ties_even),
        ("round", [x @ Number::Int(_), Number::Int(digits)]) if !digits.is_negative() => {
            Ok(x.clone())
        }
        ("round", [x, Number::Int(digits)]) => {
            let digits = digits
                .to_u8()
                .ok_or("`round` takes 0 to 255 digits")?
                .into();
            to_float(
                format!("{:.digits$}", x.to_f64())
                    .parse()
                    .unwrap_or(f64::NAN),
            )
        }
        ("sqrt", [x]) => to_float(x.to_f64().sqrt()),
        ("exp", [x]) => to_float(x.to_f64().exp()),
        ("log", [x]) => to_float(x.to_f64().ln()),
        ("log", [x, base]) => to_float(x.to_f64().log(base.to_f64())),
        ("log10", [x]) => to_float(x.to_f64().log10()),
        ("sin", [x]) => to_float(x.to_f64().sin()),
        ("cos", [x]) => to_float(x.to_f64().cos()),
        ("tan", [x]) => to_float(x.to_f64().tan()),
        _ => Err(format!(
            "there is no function `{name}` of {} argument(s)",
            arguments.len()
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::evaluate_expression;

    #[test]
    fn valid_expression_evaluates_as_in_python() {
        for (expression, result) in [
            ("1 + 2 * 3", "7"),
            ("10 - 2 - 3", "5"),
            ("-2 ** 2", "-4"),
            ("2 ** 3 ** 2", "512"),
            ("2 ** -1 * 4", "2.0"),
            ("-7 // 2", "-4"),
            ("-7 % 3", "2"),
            ("6 / 3", "2.0"),
            ("1 // 0.1", "9.0"),
            ("1 % 0.1", "0.09999999999999995"),
            ("-7.5 // 2", "-4.0"),
            ("round(2 ** 64 + 1, 2)", "18446744073709551617"),
            ("1e-3 + .5", "0.501"),
            ("2 ** 64 + 1", "18446744073709551617"),
            ("max(1, math.sqrt(16)) + round(2.5)", "6.0"),
            ("round(pi, 2)", "3.14"),
        ] {
            assert_eq!(
                evaluate_expression(expression).as_deref(),
                Ok(result),
                "{expression}"
            );
        }
    }

    #[test]
    fn invalid_or_oversized_expression_is_rejected() {
        for expression in [
            "1 / 0",
            "9 ** 9 ** 9",
            "sqrt(-1)",
            "inf",
            "__import__(1)",
            "1 +",
            "(1",
            "2 ^ 3",
            &"(".repeat(100_000),
        ] {
            assert!(evaluate_expression(expression).is_err(), "{expression:.20}");
        }
    }
}
