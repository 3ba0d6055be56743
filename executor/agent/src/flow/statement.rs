//! Statement execution.

use std::ops::ControlFlow;

use nexa_core::agent::tree::{
    Block, Catch, Expr, ExprKind, For, Name, Operator, Statement, StatementKind, Step,
};

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult, Outcome, Unwind};
use super::frame::Frame;
use super::operators;
use super::value::Value;

impl Frame {
    /// Executes `block`, and returns the value of its last statement if that is an expression.
    pub fn execute_block(&mut self, block: &Block) -> Outcome {
        let mut last_value = Value::Null;
        for statement in &block.statements {
            // Retaining the previous value would make it shared, so its next modification would
            // copy it.
            drop(last_value);
            let outcome = self.execute_statement(statement);
            last_value = self.attach_outcome_span(outcome, statement.span)?;
        }
        Ok(last_value)
    }

    fn execute_statement(&mut self, statement: &Statement) -> Outcome {
        use StatementKind as S;
        let outcome = match &statement.kind {
            S::Expr(expr) => return self.evaluate_expression(expr),
            S::Assign(name, path, value) => self.assign_path(name, path, value),
            S::Let(pattern, value) => self.execute_let_pattern(pattern, value),
            S::Print(values) => self.execute_print(values),
            S::Assert(condition) => self.execute_assert(condition),
            S::Return(None) => Err(Unwind::Return(Value::Null)),
            S::Return(Some(value)) => Err(Unwind::Return(self.evaluate_expression(value)?)),
            S::Break => Err(Unwind::Break),
            S::Continue => Err(Unwind::Continue),
            S::If(branches, otherwise) => return self.execute_if(branches, otherwise.as_ref()),
            S::While(condition, body) => self.execute_while(condition, body),
            S::For(for_loop) => self.execute_for(for_loop),
            S::LoopUntil(body, condition) => self.execute_loop_until(body, condition),
            S::SemanticIf(semantic_if) => return self.evaluate_semantic_if(semantic_if),
            S::Try(body, catches) => return self.execute_try(body, catches),
            S::Autoloop(options, body) => self.run_autoloop(options, body),
            S::WithContext(options, body) => self.execute_with_context(options, body),
            S::ContextPolicy(options) => self.limit_context(options).map_err(Unwind::Error),
            S::VerifyType(value, expected) => self.verify_type(value, expected),
            S::VerifyThat(predicate, value) => self.verify_condition(&predicate.text, value),
            S::Reflect(reflection) => self.execute_reflect(&reflection.text),
            S::Restore(snapshot, condition) => self.restore_snapshot(snapshot, condition.as_ref()),
            S::Pass(message, actor) => self.send_to_actor(message, actor),
            S::Hook(hook, body) => self.register_hook(hook, body),
            S::Unharnessed(_, body) => return self.execute_block(body),
            S::Python(code) => self.run_python_block(code),
        };
        outcome.map(|()| Value::Null)
    }

    fn assign_path(&mut self, name: &Name, path: &[Step], value: &Expr) -> Outcome<()> {
        if self.extend_in_place(name, path, value)? {
            return Ok(());
        }
        let value = self.evaluate_expression(value)?;
        let mut keys = self.evaluate_keys(path)?;
        match keys.pop() {
            None => self.set_variable(&name.text, value),
            Some(last_key) => {
                self.update_variable(&name.text, &keys, |container| {
                    container.replace_item(&last_key, value).map(drop)
                })?;
            }
        }
        Ok(())
    }

    /// Executes `target = target + …` on a string or a list without a copy, which would make a loop
    /// of such statements quadratic. Returns `false` for any other assignment.
    fn extend_in_place(&mut self, name: &Name, path: &[Step], value: &Expr) -> Outcome<bool> {
        let ExprKind::Chain(first, rest) = &value.kind else {
            return Ok(false);
        };
        if !is_same_location(first, name, path)
            || rest.iter().any(|(operator, _)| *operator != Operator::Add)
        {
            return Ok(false);
        }
        let keys = self.evaluate_keys(path)?;
        let root = self.variables.get(&name.text).cloned();
        let mut suffix = match root.and_then(|root| {
            keys.iter()
                .try_fold(root, |container, key| container.get_item(key).ok())
        }) {
            Some(Value::Text(_)) => Value::from(""),
            Some(Value::List(_)) => Value::from_iter([]),
            _ => return Ok(false),
        };
        for (_, operand) in rest {
            let sum = operators::apply_operator(
                Operator::Add,
                suffix,
                &self.evaluate_expression(operand)?,
            );
            suffix = sum.map_err(|error| self.attach_span(error, value.span))?;
            suffix.check_limits()?;
        }
        self.append_to_path(&name.text, &keys, &suffix)?;
        Ok(true)
    }

    pub fn append_to_path(
        &mut self,
        variable: &str,
        keys: &[Value],
        suffix: &Value,
    ) -> FlowResult<()> {
        self.context.budget.count_bytes(suffix.estimate_bytes());
        self.update_variable(variable, keys, |target| {
            if target.extend_in_place(suffix)? {
                Ok(())
            } else {
                Err(target.create_type_error("be appended to"))
            }
        })
    }

    /// Evaluates the fields and indexes of `path` to keys.
    pub fn evaluate_keys(&mut self, path: &[Step]) -> Outcome<Vec<Value>> {
        let keys = path.iter().map(|step| match step {
            Step::Field(field) => Ok(field.text.as_str().into()),
            Step::Index(index) => self.evaluate_expression(index),
            Step::Call(_) => {
                Err(FlowError::type_error("cannot assign to the result of a call").into())
            }
        });
        keys.collect()
    }

    /// Applies `update` to the nested value that `keys` select in `variable`.
    fn update_variable(
        &mut self,
        variable: &str,
        keys: &[Value],
        update: impl FnOnce(&mut Value) -> FlowResult<()>,
    ) -> FlowResult<()> {
        fn update_nested(
            value: &mut Value,
            keys: &[Value],
            copied_bytes: &mut usize,
            update: impl FnOnce(&mut Value) -> FlowResult<()>,
        ) -> FlowResult<()> {
            *copied_bytes += value.count_shared_bytes();
            let Some((key, rest)) = keys.split_first() else {
                return update(value);
            };
            // The child is removed during the update, so that its container's reference does not
            // force a copy.
            let mut child = value.get_item(key)?;
            value.replace_item(key, Value::Null)?;
            let result = update_nested(&mut child, rest, copied_bytes, update);
            value.replace_item(key, child)?;
            result
        }
        let Some(value) = self.variables.get_mut(variable) else {
            return Err(self.create_undefined_error(variable));
        };
        let mut copied_bytes = 0;
        update_nested(value, keys, &mut copied_bytes, update)?;
        self.context.budget.count_bytes(copied_bytes);
        value.check_limits().inspect_err(|_| *value = Value::Null)
    }

    fn execute_print(&mut self, values: &[Expr]) -> Outcome<()> {
        let positional = self.evaluate_all(values)?;
        Ok(self.call_print(Arguments {
            positional,
            named: Vec::new(),
        })?)
    }

    fn execute_assert(&mut self, condition: &Expr) -> Outcome<()> {
        let (value, detail) = match &condition.kind {
            ExprKind::Chain(left, rest) => match rest.as_slice() {
                [(operator, right)] if operator.is_comparison() => {
                    let left = self.evaluate_expression(left)?;
                    let right = self.evaluate_expression(right)?;
                    self.context
                        .budget
                        .count_bytes(operators::estimate_cost(*operator, &left, &right));
                    let result = operators::apply_operator(*operator, left.clone(), &right)?;
                    (result, Some((left, operator.symbol(), right)))
                }
                _ => (self.evaluate_expression(condition)?, None),
            },
            _ => (self.evaluate_expression(condition)?, None),
        };
        if value.is_truthy() {
            return Ok(());
        }
        let source = self
            .get_source_file()
            .map_or("", |file| condition.span.get_text(&file.text));
        let operands = detail.map(|(left, symbol, right)| {
            format!(
                ": {} {symbol} {}",
                left.format_excerpt(),
                right.format_excerpt()
            )
        });
        let message = format!("`{source:.200}` is false{}", operands.unwrap_or_default());
        Err(FlowError::assertion_error(message).into())
    }

    fn execute_if(&mut self, branches: &[(Expr, Block)], otherwise: Option<&Block>) -> Outcome {
        for (condition, body) in branches {
            if self.evaluate_expression(condition)?.is_truthy() {
                return self.execute_block(body);
            }
        }
        otherwise.map_or(Ok(Value::Null), |body| self.execute_block(body))
    }

    /// Executes one loop iteration.
    pub fn run_iteration(&mut self, body: &Block) -> Outcome<ControlFlow<()>> {
        self.context.count_step()?;
        match self.execute_block(body) {
            Ok(_) | Err(Unwind::Continue) => Ok(ControlFlow::Continue(())),
            Err(Unwind::Break) => Ok(ControlFlow::Break(())),
            Err(unwind @ (Unwind::Error(_) | Unwind::Return(_))) => Err(unwind),
        }
    }

    fn execute_while(&mut self, condition: &Expr, body: &Block) -> Outcome<()> {
        let initial_turn_count = self.context.budget.turn_count();
        while self.evaluate_expression(condition)?.is_truthy() {
            self.context.budget.check_loop_turns(initial_turn_count)?;
            if self.run_iteration(body)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn execute_for(&mut self, for_loop: &For) -> Outcome<()> {
        let items = self.evaluate_expression(&for_loop.items)?;
        let items = items
            .iter_items()
            .map_err(|error| self.attach_span(error, for_loop.items.span))?;
        for (index, item) in items.enumerate() {
            self.destructure_value(&for_loop.item, &item)?;
            if let Some(name) = &for_loop.index {
                self.set_variable(&name.text, index.into());
            }
            if self.run_iteration(&for_loop.body)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn execute_try(&mut self, body: &Block, catches: &[Catch]) -> Outcome {
        let error = match self.execute_block(body) {
            Err(Unwind::Error(error)) => error,
            other => return other,
        };
        let handler = catches.iter().find(|catch| {
            error.is_caught_as(
                catch
                    .error_type
                    .as_ref()
                    .map_or("Exception", |name| &name.text),
            )
        });
        let Some(handler) = handler else {
            return Err(error.into());
        };
        self.set_variable(&handler.binding.text, error.format_for_handler().into());
        self.execute_block(&handler.body)
    }

    fn execute_reflect(&mut self, reflection: &str) -> Outcome<()> {
        let reflections = &mut self.shared_state.lock().reflections;
        if !reflections.iter().any(|existing| existing == reflection) {
            reflections.push(reflection.to_owned());
        }
        Ok(())
    }
}

/// Returns whether `expr` is certain to read the location that `name` and `path` write.
fn is_same_location(expr: &Expr, name: &Name, path: &[Step]) -> bool {
    let (base, steps) = match &expr.kind {
        ExprKind::Access(base, steps) => (&**base, steps.as_slice()),
        _ => (expr, [].as_slice()),
    };
    let is_same_step = |pair: (&Step, &Step)| match pair {
        (Step::Field(a), Step::Field(b)) => a.text == b.text,
        (Step::Index(a), Step::Index(b)) => match (&a.kind, &b.kind) {
            (ExprKind::Name(a), ExprKind::Name(b))
            | (ExprKind::Int(a), ExprKind::Int(b))
            | (ExprKind::Text(a), ExprKind::Text(b)) => a == b,
            _ => false,
        },
        _ => false,
    };
    base.name() == Some(&name.text)
        && steps.len() == path.len()
        && steps.iter().zip(path).all(is_same_step)
}
