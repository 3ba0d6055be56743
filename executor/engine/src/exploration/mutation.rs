//! Derives an input from a known one, which preserves most of its structure.

use nexa_core::json::Json;
use nexa_core::open::types::scalars::parse_date;
use nexa_core::open::types::{Parameter, Type};

use super::generator::{InputGenerator, sort_values};
use super::values::{
    create_float, find_field_type, get_integer, get_length, list_parts, replace_part,
    resolve_required, visit_values,
};

impl InputGenerator<'_> {
    pub(super) fn mutate_input(&mut self, mut input: Json, parameters: &[Parameter]) -> Json {
        visit_values(&input, &mut |part| match get_length(part) {
            Some(length) => self.recent.push((length as i64).into()),
            None => self.recent.push(part.clone()),
        });
        for _ in 0..self.rng.choice([1, 1, 1, 2, 2, 3, 5]).unwrap_or(1) {
            let arguments = input.as_object_mut().into_iter().flatten();
            if let Some((name, argument)) = self.rng.choice(arguments.collect::<Vec<_>>()) {
                *argument = self.mutate_value(argument, find_field_type(parameters, name), 0);
            }
        }
        input
    }

    fn mutate_value(&mut self, value: &Json, ty: &Type, depth: usize) -> Json {
        let types = self.types;
        let parts = list_parts(value, ty, types);
        if !parts.is_empty() && self.has_chance(45) {
            let index = self.rng.usize(..parts.len());
            if let Some((part, part_type)) = parts.get(index) {
                return replace_part(value, index, self.mutate_value(part, part_type, depth + 1));
            }
        }
        match (resolve_required(ty, types), value) {
            // A `Json` keeps its kind, which the intent may require.
            (ty, _) if *ty != Type::Json && self.has_chance(15) => self.generate_value(ty, depth),
            (Type::Int | Type::Json, Json::Int(_)) if let Some(integer) = get_integer(value) => {
                self.mutate_integer(integer).into()
            }
            (Type::Float | Type::Json, Json::Float(float)) => {
                let number = float.get();
                let numbers = [
                    -number,
                    number + 1.0,
                    number / 2.0,
                    number.trunc(),
                    number.trunc() + 0.5,
                    0.0,
                ];
                create_float(self.rng.choice(numbers).unwrap_or_default())
            }
            (Type::String | Type::Json, Json::String(text)) => self.mutate_string(text).into(),
            (Type::Date, Json::String(text)) if let Some(date) = parse_date(text) => {
                let days = self
                    .rng
                    .choice([-31, -7, -1, 1, 2, 7, 30, 365])
                    .unwrap_or_default();
                date.saturating_add(jiff::Span::new().days(days))
                    .to_string()
                    .into()
            }
            (Type::List(item), Json::Array(items)) => {
                self.mutate_list(items.clone(), item, depth).into()
            }
            (Type::Json, Json::Array(items)) => {
                self.mutate_list(items.clone(), &Type::Json, depth).into()
            }
            (Type::Map(key, item), Json::Object(members)) => {
                let mut members = members.clone();
                match self.rng.choice(members.keys().cloned().collect::<Vec<_>>()) {
                    Some(removed) if self.rng.bool() => members.remove(&removed),
                    _ => {
                        members.insert(self.generate_key(key), self.generate_value(item, depth + 1))
                    }
                };
                members.into()
            }
            _ => self.generate_value(ty, depth),
        }
    }

    fn mutate_integer(&mut self, integer: i64) -> i64 {
        let recent = self.rng.choice(&self.recent).and_then(get_integer);
        match self.rng.u8(..10) {
            0 | 1 => integer.saturating_add(1),
            2 | 3 => integer.saturating_sub(1),
            4 => integer.saturating_neg(),
            5 => integer.saturating_mul(2),
            6 => integer / 2,
            7 => 0,
            _ => recent.unwrap_or(1),
        }
    }

    fn mutate_list(&mut self, mut items: Vec<Json>, item: &Type, depth: usize) -> Vec<Json> {
        match self.rng.u8(..10) {
            0 => sort_values(&mut items),
            1..=3 => {
                let inserted = match self.rng.choice(&items).cloned() {
                    Some(existing) => self.mutate_value(&existing, item, depth + 1),
                    None => self.generate_value(item, depth + 1),
                };
                items.insert(self.rng.usize(..=items.len()), inserted);
            }
            _ => self.rearrange_items(&mut items),
        }
        items
    }

    fn mutate_string(&mut self, text: &str) -> String {
        let mut characters: Vec<char> = text.chars().collect();
        let index = self.rng.usize(..=characters.len());
        let alphabet = self.choose_alphabet();
        let inserted = self.rng.choice(alphabet);
        match self.rng.u8(..12) {
            0 => return text.to_uppercase(),
            1 => return text.to_lowercase(),
            2 | 3 => characters.splice(index..index, inserted).for_each(drop),
            4 => characters.extend(inserted),
            5 => characters.splice(..0, inserted).for_each(drop),
            6 => characters
                .splice(index.saturating_sub(1)..index, inserted)
                .for_each(drop),
            7 => {
                let other = self.rng.choice(&self.constants.strings);
                characters.extend(other.into_iter().flat_map(|other| other.chars()));
            }
            _ => self.rearrange_items(&mut characters),
        }
        characters.into_iter().collect()
    }

    /// Removes, repeats or reorders some of `items`.
    fn rearrange_items<T: Clone>(&mut self, items: &mut Vec<T>) {
        let start = self.rng.usize(..=items.len());
        let end = self.rng.usize(start..=items.len());
        match self.rng.u8(..7) {
            0 => items.truncate(start),
            1 => items.drain(start..end).for_each(drop),
            2 => items.drain(start.saturating_sub(1)..start).for_each(drop),
            3 => items.reverse(),
            4 => self.rng.shuffle(items),
            5 => items.extend_from_within(start..end),
            _ => {
                let repeated = self.rng.choice(&*items).cloned();
                items.splice(start..start, repeated).for_each(drop);
            }
        }
    }
}
