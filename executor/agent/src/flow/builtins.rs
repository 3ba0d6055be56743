//! Built-in functions.

use std::cmp::Ordering;

use nexa_core::agent::tree::Operator;
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::arguments::{Arguments, reserve_request_buffers};
use super::error::{FlowError, FlowResult};
use super::frame::{ExecutionContext, Frame};
use super::operators::{self, compare_values};
use super::threads;
use super::value::{Handle, Value};
use crate::stdlib::allocation::{BoundedString, Reservation};

/// Shorter configuration values are not treated as secrets, because redacting them would corrupt
/// unrelated text.
const MIN_SECRET_LENGTH: usize = 8;

/// The size of the largest file that can be read.
const IMAGE_BUFFER_BYTES: usize = 64 << 20;

impl Frame {
    pub fn call_builtin(&mut self, name: &str, arguments: Arguments) -> FlowResult {
        if matches!(name, "input" | "exit" | "img") {
            self.context.require_host_access(&format!("`{name}`"))?;
        }
        match name {
            "print" => self.call_print(arguments).map(|()| Value::Null),
            "input" => {
                let [prompt] = arguments.take_parameters(name, ["prompt"], 0)?;
                let line = self.context.read_line(&prompt.to_interpolated()?)?;
                line.map(Value::from).ok_or_else(|| {
                    FlowError::new("EOFError", "`input` reached the end of the input")
                })
            }
            "exit" => match arguments.take_parameters(name, ["status"], 0)? {
                [Value::Null] => Err(FlowError::exit_request(0)),
                [Value::Int(status @ 0..=255)] => Err(FlowError::exit_request(status as i32)),
                [status] => Err(FlowError::value_error(format!(
                    "the exit status must be an integer from 0 to 255, got {}",
                    status.format_excerpt()
                ))),
            },
            "secret" | "secrets.get" => {
                let [key] = arguments.take_parameters(name, ["name"], 1)?;
                self.context.get_secret(None, &key.to_text()?)
            }
            "img" => {
                let [path] = arguments.take_parameters(name, ["path"], 1)?;
                let path = path.to_text()?;
                self.context.check_read_approval(&path)?;
                self.context.load_image(&path)
            }
            "join" => {
                let agents = arguments.positional.iter().map(Value::as_agent);
                Ok(Handle::Join(agents.collect::<FlowResult<_>>()?).into())
            }
            "len" => {
                let [value] = arguments.take_parameters(name, ["value"], 1)?;
                value
                    .get_length()
                    .map(Value::from)
                    .ok_or_else(|| value.create_type_error("have a length"))
            }
            _ => {
                let argument_bytes = arguments.estimate_bytes();
                let result = call_pure_builtin(name, arguments)?;
                self.context
                    .budget
                    .count_bytes(argument_bytes + result.estimate_bytes());
                Ok(result)
            }
        }
    }

    pub fn call_print(&self, mut arguments: Arguments) -> FlowResult<()> {
        let separator = arguments.remove_named("sep").unwrap_or_else(|| " ".into());
        let end = arguments.remove_named("end").unwrap_or_else(|| "\n".into());
        let mut line = BoundedString::default();
        for (index, value) in arguments.into_values().iter().enumerate() {
            if index > 0 {
                line.push_display(&separator)?;
            }
            line.push_display(value)?;
        }
        line.push_display(end)?;
        self.print_text(line.as_str());
        Ok(())
    }
}

impl ExecutionContext {
    pub fn read_line(&self, prompt: &str) -> FlowResult<Option<String>> {
        let _reservation = reserve_request_buffers([prompt])?;
        let line =
            threads::block_until_cancelled(&self.cancel, self.host().operator.read_line(prompt))?;
        Ok(line.inspect(|_| self.budget.reset_counters()))
    }

    /// Returns the configuration value `key` from `block` or the active configuration, or `""` if
    /// it is unset. Records the value for redaction.
    pub fn get_secret(&self, block: Option<&str>, key: &str) -> FlowResult {
        self.require_host_access("secrets")?;
        let config = self.runtime().config();
        let setting = block.map_or_else(|| config.get(key), |block| config.get_in(block, key));
        let value = setting.map_or(Ok("".into()), |setting| Value::from_serde(&setting))?;
        let mut secrets = self.secrets.lock();
        if let Some(text) = value
            .as_str()
            .filter(|text| text.len() >= MIN_SECRET_LENGTH)
            && !secrets.iter().any(|secret| secret == text)
        {
            secrets.push(text.to_owned());
        }
        Ok(value)
    }

    /// Fails inside an unapproved tool if reading `path` requires approval.
    pub fn check_read_approval(&self, path: &str) -> FlowResult<()> {
        let risk = self
            .unapproved_call
            .as_ref()
            .and_then(|_| self.host().find_read_risk(path.as_ref()));
        risk.map_or(Ok(()), |reason| Err(self.create_approval_error(reason)))
    }

    fn load_image(&self, path: &str) -> FlowResult {
        let _reservation = Reservation::for_buffers(IMAGE_BUFFER_BYTES)?;
        let url = self.host().read_image(path).map_err(|error| {
            let cause = error.to_string();
            FlowError::new("ToolError", format!("cannot read the image: {cause:.400}"))
                .with_hint("pass the path of a PNG, JPEG, GIF or WebP file of at most 64 MiB")
        })?;
        let image = Value::from_entries([("url", url.into())]);
        Ok(Value::from_entries([
            ("type", "image_url".into()),
            ("image_url", image),
        ]))
    }
}

fn call_pure_builtin(name: &str, arguments: Arguments) -> FlowResult {
    let unary_function: fn(Value) -> FlowResult = match name {
        "str" => |value| Ok(value.to_text()?.into()),
        "bool" => |value| Ok(Value::Bool(value.is_truthy())),
        "int" => to_integer,
        "float" => to_float,
        "abs" => |value| match compare_values(&value, &Value::Int(0))? {
            Ordering::Less => operators::negate_value(&value),
            Ordering::Equal | Ordering::Greater => Ok(value),
        },
        "sum" => |values| {
            let add = |sum, item| operators::apply_operator(Operator::Add, sum, &item);
            values.iter_items()?.try_fold(Value::Int(0), add)
        },
        "sorted" => sort_values,
        "min" => return find_extreme(name, arguments, Ordering::Less),
        "max" => return find_extreme(name, arguments, Ordering::Greater),
        "range" => {
            return create_range(arguments.take_parameters(name, ["start", "stop", "step"], 1)?);
        }
        "round" => {
            return round_number(arguments.take_parameters(name, ["number", "digits"], 1)?);
        }
        _ => {
            return Err(FlowError::new(
                "NameError",
                format!("`{name}` is not a function"),
            ));
        }
    };
    let [value] = arguments.take_parameters(name, ["value"], 1)?;
    unary_function(value)
}

fn to_integer(value: Value) -> FlowResult {
    match &value {
        Value::Int(_) | Value::Big(_) => Ok(value),
        Value::Bool(boolean) => Ok(Value::Int(i64::from(*boolean))),
        Value::Float(number) => Ok(BigInt::from_f64(number.trunc()).unwrap_or_default().into()),
        Value::Text(digits) => Value::parse_integer(digits.trim()),
        _ => Err(value.create_type_error("be converted to int")),
    }
}

fn to_float(value: Value) -> FlowResult {
    let number = match value.as_str() {
        Some(text) => text
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite()),
        None => value.as_f64(),
    };
    let create_parse_error =
        || FlowError::value_error(format!("{} is not a number", value.format_excerpt()));
    Value::from_float(number.ok_or_else(create_parse_error)?)
}

fn round_number([number, digits]: [Value; 2]) -> FlowResult {
    match (&number, &digits) {
        (Value::Int(_) | Value::Big(_), Value::Null | Value::Int(0..)) => Ok(number),
        (Value::Float(number), Value::Null) => to_integer(Value::Float(number.round_ties_even())),
        (Value::Float(number), Value::Int(digits @ 0..=300)) => {
            to_float(format!("{number:.*}", *digits as usize).into())
        }
        _ => Err(FlowError::type_error(format!(
            "`round` requires a number and 0 to 300 digits, got {} and {}",
            number.format_excerpt(),
            digits.format_excerpt()
        ))),
    }
}

fn create_range(bounds: [Value; 3]) -> FlowResult {
    let (start, stop, step) = match bounds {
        [Value::Int(stop), Value::Null, Value::Null] => (0, stop, 1),
        [Value::Int(start), Value::Int(stop), Value::Null] => (start, stop, 1),
        [Value::Int(start), Value::Int(stop), Value::Int(step)] if step != 0 => (start, stop, step),
        _ => {
            let arguments = Value::from_iter(bounds).format_excerpt();
            return Err(FlowError::type_error(format!(
                "`range` requires integers and a nonzero step, got {arguments}"
            )));
        }
    };
    let is_nonempty = if step > 0 { start < stop } else { start > stop };
    let count = start.abs_diff(stop).div_ceil(step.unsigned_abs()) * u64::from(is_nonempty);
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    let _reservation = Reservation::for_value(count.saturating_mul(size_of::<Value>()))?;
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    Ok(numbers.take(count).map(Value::Int).collect())
}

fn sort_values(values: Value) -> FlowResult {
    let _reservation = values.reserve_items()?;
    let mut items: Vec<_> = values.iter_items()?.collect();
    items.sort_by(compare_totally);
    // Any incomparable values are now adjacent, so comparing neighbours detects them.
    for (a, b) in items.iter().zip(items.iter().skip(1)) {
        compare_values(a, b)?;
    }
    Ok(items.into_iter().collect())
}

/// Compares `a` and `b` in the total order that sorting requires. Incomparable values are ordered
/// by type.
fn compare_totally(a: &Value, b: &Value) -> Ordering {
    let get_type_rank = |value: &Value| match value {
        Value::Int(_) | Value::Big(_) | Value::Float(_) => 0,
        Value::Text(_) => 1,
        Value::List(_) => 2,
        _ => 3,
    };
    let (Value::List(a), Value::List(b)) = (a, b) else {
        return compare_values(a, b).unwrap_or_else(|_| get_type_rank(a).cmp(&get_type_rank(b)));
    };
    let mut orders = a.iter().zip(b.iter()).map(|(a, b)| compare_totally(a, b));
    orders
        .find(|order| order.is_ne())
        .unwrap_or(a.len().cmp(&b.len()))
}

fn find_extreme(name: &str, arguments: Arguments, preferred_ordering: Ordering) -> FlowResult {
    if let Some((parameter, _)) = arguments.named.first() {
        return Err(FlowError::type_error(format!(
            "`{name}` has no parameter `{parameter}`"
        )));
    }
    let values = match <[Value; 1]>::try_from(arguments.positional) {
        Ok([iterable]) => iterable,
        Err(values) => values.into_iter().collect(),
    };
    let mut items = values.iter_items()?;
    let first = items
        .next()
        .ok_or_else(|| FlowError::value_error(format!("`{name}` requires at least one value")))?;
    items.try_fold(first, |best, item| {
        Ok(if compare_values(&item, &best)? == preferred_ordering {
            item
        } else {
            best
        })
    })
}
