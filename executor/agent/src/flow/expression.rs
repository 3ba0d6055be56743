//! Expression evaluation.

use nexa_core::agent::Declared;
use nexa_core::agent::names::BUILTINS;
use nexa_core::agent::tree::{Argument, Expr, ExprKind, Operator, Step};
use nexa_core::diagnostic::find_closest_match;

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult, Outcome, Unwind};
use super::frame::Frame;
use super::operators;
use super::value::{Handle, Value};
use crate::stdlib::allocation::{BoundedString, Reservation};

impl Frame {
    pub fn evaluate_expression(&mut self, expr: &Expr) -> Outcome {
        let outcome = self.evaluate_kind(&expr.kind).and_then(|value| {
            value.check_limits()?;
            Ok(value)
        });
        self.attach_outcome_span(outcome, expr.span)
    }

    pub fn evaluate_all(&mut self, exprs: &[Expr]) -> Outcome<Vec<Value>> {
        exprs
            .iter()
            .map(|expr| self.evaluate_expression(expr))
            .collect()
    }

    fn evaluate_kind(&mut self, kind: &ExprKind) -> Outcome {
        match kind {
            ExprKind::Null => Ok(Value::Null),
            ExprKind::Bool(boolean) => Ok(Value::Bool(*boolean)),
            ExprKind::Int(digits) => Ok(Value::parse_integer(digits)?),
            ExprKind::Float(number) => Ok(Value::Float(*number)),
            ExprKind::Text(text) => Ok(text.as_str().into()),
            ExprKind::Template(parts) => self.evaluate_template(parts),
            ExprKind::Name(name) => Ok(self.look_up_name(name)?),
            ExprKind::Variant(names) => Ok(self.context.create_variant(names, Vec::new())?),
            ExprKind::List(items) => items
                .iter()
                .map(|item| self.evaluate_expression(item))
                .collect(),
            ExprKind::Map(entries) => self.evaluate_map(entries),
            ExprKind::Access(base, steps) => self.evaluate_access(base, steps),
            ExprKind::Not(operand) => {
                Ok(Value::Bool(!self.evaluate_expression(operand)?.is_truthy()))
            }
            ExprKind::Negate(operand) => Ok(operators::negate_value(
                &self.evaluate_expression(operand)?,
            )?),
            ExprKind::Chain(first, rest) => self.evaluate_chain(first, rest),
            ExprKind::Pipeline(input, stages) => self.evaluate_pipeline(input, stages),
            ExprKind::Route(parts) => self.evaluate_route(parts),
            ExprKind::Propagate(value) => self.propagate_error(value),
            ExprKind::Otherwise(value, handler) => self.evaluate_otherwise(value, handler),
            ExprKind::Block(block) => self.execute_block(block),
            ExprKind::Match(subject, arms) => self.evaluate_match(subject, arms),
            ExprKind::MatchIntent(subject, arms) => self.evaluate_intent_match(subject, arms),
            ExprKind::Snapshot => Ok(self.take_snapshot()?),
            ExprKind::Spawn(agent, arguments) => self.spawn_actor(agent, arguments),
            ExprKind::Await(actor) => Ok(self.await_actor(actor)?),
            ExprKind::Fork(branches, strategy) => Ok(self.run_fork(branches, strategy)?),
        }
    }

    pub fn look_up_name(&self, name: &str) -> FlowResult {
        if let Some(value) = self.variables.get(name) {
            return Ok(value.clone());
        }
        if let Some(live_agent) = self.context.interpreter.find_live_agent(name) {
            return Ok(Value::Agent(live_agent));
        }
        let is_declared = self.context.program().get(name).is_some();
        if name == "runtime" && !is_declared {
            let meta = Value::from_entries([("loop_count", self.loop_count.into())]);
            return Ok(Value::from_entries([("meta", meta)]));
        }
        if is_declared || BUILTINS.contains(&name) {
            return Ok(Handle::Named(name.to_owned()).into());
        }
        Err(self.create_undefined_error(name))
    }

    pub fn create_undefined_error(&self, name: &str) -> FlowError {
        let error = FlowError::new("NameError", format!("`{name}` is not defined"));
        let declared = self
            .context
            .program()
            .list_declarations()
            .map(Declared::name);
        match find_closest_match(
            name,
            declared.chain(self.variables.keys().map(String::as_str)),
        ) {
            Some(suggestion) => error.with_hint(format!("did you mean `{suggestion}`?")),
            None => error,
        }
    }

    fn evaluate_template(&mut self, parts: &[Expr]) -> Outcome {
        let mut text = BoundedString::default();
        for part in parts {
            self.evaluate_expression(part)?
                .interpolate_into(&mut text)?;
        }
        let text = text.into_string();
        self.context.budget.count_bytes(text.len());
        Ok(text.into())
    }

    fn evaluate_map(&mut self, entries: &[(Expr, Expr)]) -> Outcome {
        let mut reservation = Reservation::default();
        let entries = entries.iter().map(|(key, value)| {
            let key = self.evaluate_expression(key)?.to_text()?;
            reservation.reserve_more(key.len())?;
            Ok((key, self.evaluate_expression(value)?))
        });
        Ok(Value::from_entries(entries.collect::<Outcome<Vec<_>>>()?))
    }

    fn evaluate_chain(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Outcome {
        let mut outcome = self.evaluate_expression(first);
        for (operator, operand) in rest {
            outcome = match (operator, outcome) {
                (Operator::Fallback, Err(Unwind::Error(error))) if error.is_catchable() => {
                    self.evaluate_expression(operand)
                }
                (Operator::And, Ok(left)) if left.is_truthy() => self.evaluate_expression(operand),
                (Operator::Or, Ok(left)) if !left.is_truthy() => self.evaluate_expression(operand),
                (Operator::Coalesce, Ok(left)) if left.is_absent() => {
                    self.evaluate_expression(operand)
                }
                (
                    Operator::Fallback | Operator::And | Operator::Or | Operator::Coalesce,
                    outcome,
                )
                | (_, outcome @ Err(_)) => return outcome,
                (_, Ok(left)) => self.evaluate_binary(*operator, left, operand),
            };
        }
        outcome
    }

    fn evaluate_binary(&mut self, operator: Operator, left: Value, right: &Expr) -> Outcome {
        let right = self.evaluate_expression(right)?;
        let read_bytes = operators::estimate_cost(operator, &left, &right);
        let result = operators::apply_operator(operator, left, &right)?;
        result.check_limits()?;
        self.context
            .budget
            .count_bytes(read_bytes + result.estimate_bytes());
        Ok(result)
    }

    fn propagate_error(&mut self, value: &Expr) -> Outcome {
        match self.evaluate_expression(value) {
            Err(Unwind::Error(error)) if error.is_failed_run() => {
                Err(error.wrap_with_class("ErrorPropagation", "").into())
            }
            other => other,
        }
    }

    fn evaluate_otherwise(&mut self, value: &Expr, handler: &Expr) -> Outcome {
        match self.evaluate_expression(value) {
            Err(Unwind::Error(error)) if error.is_failed_run() => {
                self.evaluate_handler(handler, error.message().into())
            }
            other => other,
        }
    }

    /// Evaluates `handler`. If it is only an agent's name, returns that agent's reply to `input`.
    pub fn evaluate_handler(&mut self, handler: &Expr, input: Value) -> Outcome {
        match self.evaluate_expression(handler)? {
            agent @ Value::Agent(_) if handler.name().is_some() => {
                let reply = self.call_value(&agent, input.into());
                Ok(reply.map_err(|error| self.attach_span(error, handler.span))?)
            }
            value => Ok(value),
        }
    }

    pub fn evaluate_access(&mut self, base: &Expr, steps: &[Step]) -> Outcome {
        let (mut value, mut steps) = match (&base.kind, steps) {
            (ExprKind::Variant(names), [Step::Call(arguments), rest @ ..]) => {
                let fields = self.evaluate_arguments(arguments)?.into_values();
                (self.context.create_variant(names, fields)?, rest)
            }
            (ExprKind::Name(variable), [path @ .., Step::Field(method), Step::Call(arguments)])
                if method.text == "append"
                    && matches!(
                        self.variables.get(variable),
                        Some(Value::List(_) | Value::Map(_))
                    ) =>
            {
                let item =
                    self.evaluate_arguments(arguments)?
                        .take_parameters("append", ["item"], 1)?;
                let keys = self.evaluate_keys(path)?;
                self.append_to_path(variable, &keys, &Value::from_iter(item))?;
                return Ok(Value::Null);
            }
            _ => (self.evaluate_expression(base)?, steps),
        };
        loop {
            (value, steps) = match steps {
                [] => return Ok(value),
                [Step::Field(method), Step::Call(arguments), rest @ ..] => {
                    let arguments = self.evaluate_arguments(arguments)?;
                    (self.call_method(&value, &method.text, arguments)?, rest)
                }
                [Step::Field(field), rest @ ..] => (self.get_field(&value, &field.text)?, rest),
                [Step::Index(index), rest @ ..] => {
                    let index = self.evaluate_expression(index)?;
                    self.context
                        .budget
                        .count_bytes(value.estimate_access_cost(&index));
                    (value.get_item(&index)?, rest)
                }
                [Step::Call(arguments), rest @ ..] => {
                    let arguments = self.evaluate_arguments(arguments)?;
                    (self.call_value(&value, arguments)?, rest)
                }
            };
        }
    }

    pub fn evaluate_arguments(&mut self, arguments: &[Argument]) -> Outcome<Arguments> {
        let mut evaluated = Arguments::default();
        for argument in arguments {
            let value = self.evaluate_expression(&argument.value)?;
            match &argument.name {
                Some(name) => evaluated.named.push((name.text.clone(), value)),
                None => evaluated.positional.push(value),
            }
        }
        Ok(evaluated)
    }

    pub fn get_field(&self, receiver: &Value, name: &str) -> FlowResult {
        match (receiver, receiver.as_handle()) {
            (Value::Map(_), _) => receiver.get_item(&name.into()),
            (Value::Agent(live_agent), _) if name == "name" => Ok(live_agent.name().into()),
            (_, Some(Handle::Named(path))) => match path.strip_prefix("secrets.") {
                Some(block) => self.context.get_secret(Some(block), name),
                None => Ok(Handle::Named(format!("{path}.{name}")).into()),
            },
            _ => Err(create_member_error(receiver, name)),
        }
    }
}

pub(super) fn create_member_error(receiver: &Value, name: &str) -> FlowError {
    let message = format!("a value of type {} has no `{name}`", receiver.type_name());
    FlowError::new("AttributeError", message)
}
