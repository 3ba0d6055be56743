//! The arguments of a call.

use nexa_model::Message;

use super::error::{FlowError, FlowResult};
use super::value::Value;
use crate::stdlib::allocation::{BoundedString, Reservation, check_value_size};

#[derive(Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl From<Value> for Arguments {
    fn from(value: Value) -> Self {
        Self {
            positional: vec![value],
            named: Vec::new(),
        }
    }
}

impl Arguments {
    pub fn from_json(positional: &str, named: &str) -> FlowResult<Self> {
        Self::from_values(&Value::from_json(positional)?, &Value::from_json(named)?)
    }

    pub fn from_values(positional: &Value, named: &Value) -> FlowResult<Self> {
        let (Value::List(positional), Value::Map(named)) = (positional, named) else {
            return Err(FlowError::type_error("the arguments must be a JSON object"));
        };
        Ok(Self {
            positional: positional.to_vec(),
            named: named.entries.clone().into_iter().collect(),
        })
    }

    /// Returns one slot for each of `parameters`, filled by position and then by name.
    pub fn bind_parameters(
        self,
        function: &str,
        parameters: &[&str],
    ) -> FlowResult<Vec<Option<Value>>> {
        let reject = |reason: String| Err(FlowError::type_error(format!("`{function}` {reason}")));
        let (argument_count, parameter_count) = (self.positional.len(), parameters.len());
        if argument_count > parameter_count {
            return reject(format!(
                "takes {parameter_count} argument(s), but got {argument_count}"
            ));
        }
        let mut slots: Vec<_> = self.positional.into_iter().map(Some).collect();
        slots.resize(parameter_count, None);
        for (name, value) in self.named {
            let mut pairs = parameters.iter().zip(&mut slots);
            match pairs.find(|(parameter, _)| **parameter == name) {
                Some((_, slot @ None)) => *slot = Some(value),
                Some(_) => return reject(format!("got `{name}` twice")),
                None => return reject(format!("has no parameter `{name}`")),
            }
        }
        Ok(slots)
    }

    /// Returns the value of each of `parameters`. Those after the first `required_count` default to
    /// null.
    pub fn take_parameters<const N: usize>(
        self,
        function: &str,
        parameters: [&str; N],
        required_count: usize,
    ) -> FlowResult<[Value; N]> {
        let slots = self.bind_parameters(function, &parameters)?;
        let mut required_slots = parameters.iter().zip(&slots).take(required_count);
        if let Some((name, _)) = required_slots.find(|(_, slot)| slot.is_none()) {
            return Err(create_missing_argument_error(function, name));
        }
        let mut slots = slots.into_iter();
        Ok(std::array::from_fn(|_| {
            slots.next().flatten().unwrap_or_default()
        }))
    }

    /// Removes the named argument `name` and returns its value, or `None` if it is absent or null.
    pub fn remove_named(&mut self, name: &str) -> Option<Value> {
        let index = self.named.iter().position(|(key, _)| key == name)?;
        Some(self.named.remove(index).1).filter(|value| !matches!(value, Value::Null))
    }

    pub fn estimate_bytes(&self) -> usize {
        let named = self.named.iter().map(|(_, value)| value);
        self.positional
            .iter()
            .chain(named)
            .map(Value::estimate_bytes)
            .sum()
    }

    pub fn into_values(self) -> Vec<Value> {
        let named = self.named.into_iter().map(|(_, value)| value);
        self.positional.into_iter().chain(named).collect()
    }

    /// Converts the values to a user message, with texts joined by spaces and images attached. The
    /// reservation covers the copies that sending the message makes.
    pub fn into_message(self) -> FlowResult<(Message, Reservation)> {
        check_value_size(self.estimate_bytes())?;
        let values = self.into_values();
        let mut content = BoundedString::default();
        let texts = values.iter().filter(|value| get_image_url(value).is_none());
        for (index, value) in texts.enumerate() {
            content.push_str(if index == 0 { "" } else { " " })?;
            content.push_display(value.display_for_model())?;
        }
        let images = values.iter().filter_map(get_image_url);
        let reservation = reserve_request_buffers(images.clone().chain([content.as_str()]))?;
        let mut message = Message::user(content.into_string());
        message.images = images.map(str::to_owned).collect();
        Ok((message, reservation))
    }
}

/// Reserves memory for the copies of `texts` that a request makes, as strings and as escaped JSON.
pub(super) fn reserve_request_buffers<'a>(
    texts: impl IntoIterator<Item = &'a str>,
) -> FlowResult<Reservation> {
    const COPY_COUNT: usize = 6;
    let mut reservation = Reservation::default();
    for text in texts {
        reservation.reserve_more(text.len() * COPY_COUNT)?;
        let control_count = text.bytes().filter(u8::is_ascii_control).count();
        reservation.reserve_more(control_count * "u0000".len() * COPY_COUNT)?;
    }
    Ok(reservation)
}

pub(super) fn create_missing_argument_error(function: &str, parameter: &str) -> FlowError {
    FlowError::type_error(format!("`{function}` needs the argument `{parameter}`"))
}

fn get_image_url(value: &Value) -> Option<&str> {
    let url = value.get("image_url")?.get("url")?.as_str()?;
    (value.get("type")?.as_str()? == "image_url").then_some(url)
}
