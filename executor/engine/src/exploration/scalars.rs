//! Generates scalar values, with a bias towards boundaries.

use jiff::civil::{Date, date};
use nexa_core::json::Json;
use nexa_core::open::types::Type;
use nexa_core::open::types::scalars::{DecimalValue, OffsetDateTime, format_bytes, parse_date};

use super::generator::InputGenerator;
use super::values::{create_float, get_integer, parse_integer};

const BOUNDARY_INTEGERS: [i64; 12] = [0, 0, 1, 1, -1, 2, 3, 9, 10, 16, 99, 100];
const WIDE_INTEGER_LIMIT: i64 = 3000;
const EXTREME_INTEGERS: [i128; 9] = [
    255,
    1000,
    65_536,
    1_000_003,
    (1 << 31) - 1,
    1 << 32,
    (1 << 53) + 1,
    1 << 63,
    10_i128.pow(20),
];
const ALPHABETS: [&str; 9] = [
    "ab",
    "abcde",
    "abcdefghijklmnopqrstuvwxyz",
    "aAbBzZ",
    "abc  ",
    "0123456789",
    "abAB019 ",
    "abcXYZ012 _-.,!'/",
    "ab AÉéß中😀\t\n\"\\",
];
const YEARS: [i16; 8] = [1900, 1970, 1999, 2000, 2023, 2024, 2025, 2100];
const OFFSETS: [&str; 6] = ["+00:00", "+00:00", "+01:00", "-08:00", "+05:30", "+14:00"];

impl InputGenerator<'_> {
    pub(super) fn generate_scalar(&mut self, ty: &Type, depth: usize) -> Json {
        let reused = if self.has_chance(15) {
            self.rng.choice(&self.recent).cloned()
        } else {
            None
        };
        // A `Float` or a `Decimal` accepts an integer, which is not its usual form.
        let is_usable = |value: &Json| {
            matches!(value, Json::Int(_)) == (*ty == Type::Int)
                && self.types.validate_value("", value, ty).is_ok()
        };
        let value = reused.filter(is_usable).unwrap_or_else(|| match ty {
            Type::Int => self.generate_integer(),
            Type::Float => self.generate_float(),
            Type::Decimal => self.generate_decimal().into(),
            Type::String => self.generate_string(depth).into(),
            Type::Bool => self.rng.bool().into(),
            Type::Date => self.generate_date().to_string().into(),
            Type::DateTime => self.generate_date_time().into(),
            Type::Bytes => self.generate_bytes(depth).into(),
            Type::Enum(variants) => self.rng.choice(variants).cloned().into(),
            _ => Json::Null,
        });
        self.recent.push(value.clone());
        value
    }

    fn generate_integer(&mut self) -> Json {
        if self.is_extreme && self.has_chance(50) {
            let magnitude = self.rng.choice(EXTREME_INTEGERS).unwrap_or_default();
            return parse_integer(if self.has_chance(25) {
                -magnitude
            } else {
                magnitude
            });
        }
        if self.is_saturated {
            return self
                .rng
                .i64(-WIDE_INTEGER_LIMIT..=WIDE_INTEGER_LIMIT)
                .into();
        }
        let size = self.size as i64;
        let constant = self
            .rng
            .choice(&self.constants.numbers)
            .and_then(get_integer);
        Json::from(match (self.rng.u8(..100), constant) {
            (0..20, Some(constant)) => {
                constant.saturating_add(self.rng.choice([0, 0, 1, -1]).unwrap_or_default())
            }
            (0..32, _) => self.rng.choice(BOUNDARY_INTEGERS).unwrap_or_default(),
            (32..44, _) => -self.rng.i64(1..=size),
            (44..56, _) => self.rng.i64(0..=size * size),
            (56..60, _) => self.rng.i64(100..1000),
            _ => self.rng.i64(1..=size + 3),
        })
    }

    fn generate_float(&mut self) -> Json {
        if self.is_extreme && self.has_chance(50) {
            return create_float(
                self.rng
                    .choice([1e-9, 1e9, -1e15, 1e18])
                    .unwrap_or_default(),
            );
        }
        if let Some(constant) = self
            .rng
            .choice(&self.constants.numbers)
            .and_then(Json::as_f64)
            && self.has_chance(15)
        {
            return create_float(constant);
        }
        let divisor = self.rng.choice([1.0, 2.0, 4.0, 10.0, 100.0]).unwrap_or(1.0);
        create_float(self.generate_integer().as_f64().unwrap_or_default() / divisor)
    }

    fn generate_decimal(&mut self) -> String {
        if let Some(text) = self.choose_constant(|text| DecimalValue::parse(text).is_some()) {
            return text;
        }
        let whole = self.generate_integer();
        match self.rng.u8(..6) {
            0 => whole.to_canonical(),
            1 => format!("{whole}.00"),
            2 => format!("{whole}.50"),
            3 => format!("{whole}.{:02}5", self.rng.u8(..100)),
            _ => format!("{whole}.{:02}", self.rng.u8(..100)),
        }
    }

    fn generate_string(&mut self, depth: usize) -> String {
        if let Some(text) = self.choose_constant(|_| true) {
            return text;
        }
        let alphabet = self.choose_alphabet();
        let characters =
            (0..self.generate_length(depth)).filter_map(|_| self.rng.choice(&alphabet).copied());
        characters.collect()
    }

    pub(super) fn choose_alphabet(&mut self) -> Vec<char> {
        if !self.constants.characters.is_empty() && self.has_chance(35) {
            let characters =
                (0..6).filter_map(|_| self.rng.choice(&self.constants.characters).copied());
            return characters.collect();
        }
        self.rng
            .choice(ALPHABETS)
            .unwrap_or_default()
            .chars()
            .collect()
    }

    fn generate_bytes(&mut self, depth: usize) -> String {
        let boundaries = [0, b'\n', b'a', 0x7f, 0x80, 0xff];
        let bytes = (0..self.generate_length(depth)).map(|_| match self.rng.choice(boundaries) {
            Some(byte) if self.rng.bool() => byte,
            _ => self.rng.u8(..),
        });
        format_bytes(&bytes.collect::<Vec<_>>())
    }

    fn generate_date(&mut self) -> Date {
        if let Some(known) = self.choose_constant(|text| parse_date(text).is_some()) {
            return parse_date(&known).unwrap_or_default();
        }
        let year = match self.rng.choice(YEARS) {
            Some(year) if self.has_chance(40) => year,
            _ => self.rng.i16(2020..=2030),
        };
        let month = match self.rng.choice([1, 2, 2, 12]) {
            Some(month) if self.has_chance(40) => month,
            _ => self.rng.i8(1..=12),
        };
        let first_day = date(year, month, 1);
        match self.rng.u8(..4) {
            0 => first_day,
            1 => first_day.last_of_month(),
            _ => date(year, month, self.rng.i8(1..=first_day.days_in_month())),
        }
    }

    fn generate_date_time(&mut self) -> String {
        if let Some(text) = self.choose_constant(|text| OffsetDateTime::parse(text).is_some()) {
            return text;
        }
        let time = match self.rng.choice(["00:00:00", "23:59:59", "12:00:00"]) {
            Some(time) if self.rng.bool() => time.to_owned(),
            _ => format!("{:02}:{:02}:00", self.rng.u8(..24), self.rng.u8(..60)),
        };
        let offset = self.rng.choice(OFFSETS).unwrap_or_default();
        format!("{}T{time}{offset}", self.generate_date())
    }

    /// Sometimes returns a string constant for which `is_usable` is true.
    fn choose_constant(&mut self, is_usable: fn(&str) -> bool) -> Option<String> {
        let is_chosen = self.has_chance(15);
        let text = self.rng.choice(&self.constants.strings)?;
        (is_chosen && is_usable(text)).then(|| text.clone())
    }
}
