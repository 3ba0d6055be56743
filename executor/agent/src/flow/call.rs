//! Calls to flows, tools, constructors and the standard library.

use nexa_core::agent::Declared;
use nexa_core::agent::signatures::PURE_NAMESPACES;
use nexa_core::agent::tree::{
    Block, DeclarationKind, ExprKind, Field, Name, Parameter, StatementKind, Type,
};
use nexa_core::error::{ErrorCode, Failure};

use super::arguments::{Arguments, create_missing_argument_error};
use super::error::{FlowError, FlowResult, Outcome};
use super::frame::{ExecutionContext, Frame};
use super::limits::MAX_CALL_DEPTH;
use super::value::{Handle, Map, Value, Variant};
use super::{methods, threads};
use crate::stdlib::ToolOutput;
use crate::stdlib::allocation::Reservation;

impl Frame {
    pub fn call_value(&mut self, callee: &Value, arguments: Arguments) -> FlowResult {
        match (callee, callee.as_handle()) {
            (Value::Agent(_), _) => self.call_method(callee, "run", arguments),
            (_, Some(Handle::Named(path))) => self.call_named(path, arguments),
            _ => Err(callee.create_type_error("be called")),
        }
    }

    pub fn call_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: Arguments,
    ) -> FlowResult {
        match (receiver, receiver.as_handle()) {
            (Value::Agent(live_agent), _) => self.call_agent_method(live_agent, name, arguments),
            (_, Some(Handle::Named(path))) => self.call_named(&format!("{path}.{name}"), arguments),
            (_, Some(Handle::Join(agents))) => self.evaluate_join(agents, name, arguments),
            _ => match receiver.get(name).filter(|member| !member.is_data()) {
                Some(member) => self.call_value(member, arguments),
                None => methods::call_method(receiver, name, arguments, &self.context.budget),
            },
        }
    }

    /// Calls the function or method at the dotted `path`, such as `Writer.run`.
    pub fn call_path(&mut self, path: &str, arguments: Arguments) -> FlowResult {
        let Some((receiver_path, method)) = path.rsplit_once('.') else {
            return self.call_value(&self.look_up_name(path)?, arguments);
        };
        let mut names = receiver_path.split('.');
        let first = self.look_up_name(names.next().unwrap_or_default())?;
        let receiver = names.try_fold(first, |receiver, name| self.get_field(&receiver, name))?;
        self.call_method(&receiver, method, arguments)
    }

    fn call_named(&mut self, path: &str, arguments: Arguments) -> FlowResult {
        if let Some(declared) = self.context.program().get(path) {
            return self.context.call_declared(declared, arguments);
        }
        match path.strip_prefix("std.") {
            Some(function) => self.call_standard(function, arguments),
            None => self.call_builtin(path, arguments),
        }
    }

    fn call_standard(&mut self, path: &str, arguments: Arguments) -> FlowResult {
        let (namespace, function) = path.split_once('.').unwrap_or((path, path));
        if self.context.is_sandboxed && namespace == "shell" && matches!(function, "exec" | "run") {
            return self.run_sandboxed_command(arguments);
        }
        if !PURE_NAMESPACES.contains(&namespace) {
            self.context
                .require_host_access(&format!("`std.{namespace}`"))?;
        }
        self.context.budget.count_bytes(arguments.estimate_bytes());
        let mut reservation = Reservation::default();
        let (positional, named) = convert_to_json_arguments(arguments, &mut reservation)?;
        let (runtime, cancel) = (self.context.runtime(), &self.context.cancel);
        let call = runtime.call_standard(
            namespace,
            function,
            positional,
            named,
            self.context.unapproved_call.is_none(),
            cancel,
        );
        let output = self.context.wait_for_tool_output(call)?;
        self.context.budget.count_bytes(output.text.len());
        if matches!(function, "ask_human" | "input") && !output.text.is_empty() {
            self.context.budget.reset_counters();
        }
        Ok(output.into())
    }

    /// Binds `arguments` to `parameters`. A default expression can read the preceding parameters.
    fn bind_arguments(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        arguments: Arguments,
    ) -> Outcome<()> {
        let names: Vec<_> = parameters
            .iter()
            .map(|parameter| parameter.name.text.as_str())
            .collect();
        for (parameter, slot) in parameters
            .iter()
            .zip(arguments.bind_parameters(name, &names)?)
        {
            let value = match (slot, &parameter.default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.evaluate_expression(default)?,
                (None, None) => {
                    return Err(create_missing_argument_error(name, &parameter.name.text).into());
                }
            };
            self.set_variable(&parameter.name.text, value);
        }
        Ok(())
    }

    fn run_body(&mut self, declared: Declared<'_>, arguments: Arguments) -> Outcome {
        let Some((parameters, body)) = declared.declaration.get_code() else {
            return Err(
                FlowError::type_error(format!("`{}` cannot be called", declared.name())).into(),
            );
        };
        self.bind_arguments(declared.name(), parameters, arguments)?;
        let is_flow = matches!(declared.kind(), DeclarationKind::Flow(_));
        if is_flow {
            self.check_arguments(declared.name(), parameters)?;
        }
        self.execute_block(body)?;
        let result = find_result_variable(body).filter(|_| is_flow);
        let value = result.and_then(|name| self.variables.get(&name.text));
        Ok(value.cloned().unwrap_or_default())
    }
}

impl ExecutionContext {
    pub fn call_declared(&self, declared: Declared<'_>, arguments: Arguments) -> FlowResult {
        self.count_step()?;
        let mut context = self.enter_call()?;
        match declared.kind() {
            DeclarationKind::Struct(fields) | DeclarationKind::Protocol(fields) => {
                return create_record(declared.name(), fields, arguments);
            }
            DeclarationKind::ToolSchema(_) => {
                return self.call_tool_schema(declared.name(), arguments);
            }
            DeclarationKind::Tool(tool) => {
                context.is_sandboxed |= tool.options.is_enabled("sandbox")
            }
            _ => {}
        }
        let mut frame = Frame::new(context, declared.file_index);
        let outcome = frame.run_body(declared, arguments);
        frame.finish_call(outcome)
    }

    fn enter_call(&self) -> FlowResult<Self> {
        if self.depth == MAX_CALL_DEPTH || threads::is_stack_low() {
            let message = format!(
                "the maximum call depth was reached at {} nested calls",
                self.depth
            );
            let error = FlowError::limit_error("RecursionError", message);
            return Err(error.with_hint("check that the recursion reaches a base case"));
        }
        threads::reserve_used_stack()?;
        Ok(Self {
            depth: self.depth + 1,
            ..self.clone()
        })
    }

    /// Calls the built-in tool `name`, for which `tool NAME { … }` declares a schema.
    fn call_tool_schema(&self, name: &str, arguments: Arguments) -> FlowResult {
        self.require_host_access(&format!("`{name}`"))?;
        self.budget.count_bytes(arguments.estimate_bytes());
        let mut reservation = Reservation::default();
        let (positional, named) = convert_to_json_arguments(arguments, &mut reservation)?;
        let call = self.runtime().call_builtin(
            name,
            positional,
            named,
            self.unapproved_call.is_none(),
            &self.cancel,
        );
        self.wait_for_tool_output(call).map(Value::from)
    }

    fn wait_for_tool_output(
        &self,
        call: impl Future<Output = Result<ToolOutput, Failure>>,
    ) -> FlowResult<ToolOutput> {
        threads::block_until_cancelled(&self.cancel, call)?.map_err(|failure| {
            if failure.code == ErrorCode::ApprovalNeeded {
                self.create_approval_error(&failure.message)
            } else {
                FlowError::from_tool_failure(failure)
            }
        })
    }

    pub fn create_variant(&self, names: &(Name, Name), fields: Vec<Value>) -> FlowResult {
        let (enumeration, name) = (names.0.text.clone(), names.1.text.clone());
        let Some(arity) = self.program().get_variant_arity(&enumeration, &name) else {
            let message = format!("`{enumeration}::{name}` is not defined");
            return Err(FlowError::new("NameError", message));
        };
        if fields.len() != arity {
            let field_count = fields.len();
            let message =
                format!("`{enumeration}::{name}` holds {arity} value(s), but got {field_count}");
            return Err(FlowError::type_error(message));
        }
        Ok(Value::from(Variant {
            enumeration,
            name,
            fields,
        }))
    }
}

fn create_record(name: &str, fields: &[Field], arguments: Arguments) -> FlowResult {
    let names: Vec<_> = fields
        .iter()
        .map(|field| field.name.text.as_str())
        .collect();
    let slots = fields.iter().zip(arguments.bind_parameters(name, &names)?);
    let entries = slots.map(|(field, slot)| match (slot, &field.annotation) {
        (Some(value), _) => Ok((field.name.text.clone(), value)),
        (None, Some(Type::Optional(_))) => Ok((field.name.text.clone(), Value::Null)),
        (None, _) => Err(create_missing_argument_error(name, &field.name.text)),
    });
    Ok(Value::from(Map {
        record: Some(name.to_owned()),
        entries: entries.collect::<FlowResult<_>>()?,
    }))
}

/// Returns the variable that holds the result of a flow without `return`: the last one assigned at
/// the top level of `body`, if only statements that yield no value follow.
fn find_result_variable(body: &Block) -> Option<&Name> {
    use StatementKind as S;
    for statement in body.statements.iter().rev() {
        match &statement.kind {
            S::Assign(name, _, value) => match value.kind {
                ExprKind::Snapshot => {}
                ExprKind::Spawn(..) => return None,
                _ => return Some(name),
            },
            S::Try(_, catches) if catches.iter().all(|catch| catch.error_type.is_some()) => {}
            S::Expr(_)
            | S::Print(_)
            | S::Autoloop(..)
            | S::WithContext(..)
            | S::Restore(..)
            | S::VerifyType(..)
            | S::VerifyThat(..)
            | S::Reflect(_)
            | S::Hook(..) => {}
            _ => return None,
        }
    }
    None
}

type JsonArguments = (Vec<serde_json::Value>, Vec<(String, serde_json::Value)>);

/// Converts each non-null argument to a JSON string, because the standard library reads arguments
/// as text and a JSON number would lose a large integer's precision. The copies are added to
/// `reservation`.
fn convert_to_json_arguments(
    arguments: Arguments,
    reservation: &mut Reservation,
) -> FlowResult<JsonArguments> {
    let mut convert = |value: Value| -> FlowResult<serde_json::Value> {
        if matches!(value, Value::Null) {
            return Ok(serde_json::Value::Null);
        }
        let text = value.to_interpolated()?;
        reservation.reserve_more(text.len())?;
        Ok(text.into())
    };
    let positional = arguments.positional.into_iter().map(&mut convert);
    let positional = positional.collect::<FlowResult<_>>()?;
    let named = arguments.named.into_iter();
    let named = named.map(|(name, value)| Ok((name, convert(value)?)));
    Ok((positional, named.collect::<FlowResult<_>>()?))
}
