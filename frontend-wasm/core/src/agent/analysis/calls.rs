//! Checks the calls and other operations of one syntax node.

use super::error::{ArgumentMismatch, RuntimeError};
use super::scope::{Scope, Target};
use crate::agent::condition::Condition;
use crate::agent::names::{CONTEXT_STRATEGIES, MERGE_STRATEGIES};
use crate::agent::program::Declared;
use crate::agent::signatures::{
    AGENT_METHODS, BUILTIN_FUNCTIONS, PURE_NAMESPACES, Signature, VALUE_METHODS, find_builtin_tool,
    find_namespace, find_standard_function,
};
use crate::agent::tree::{
    Argument, DeclarationKind, Expr, ExprKind, Name, Stage, StatementKind, Step, Type,
};
use crate::agent::walk::Node;
use crate::source::Span;

type CheckResult<T = ()> = Result<T, (Box<RuntimeError>, Span)>;

/// Receives each agent, flow or tool that a node runs, with the span of the call.
type CalleeVisitor<'a, 'v> = &'v mut dyn FnMut(Declared<'a>, Span);

fn fail_at<T>(span: Span, error: RuntimeError) -> CheckResult<T> {
    Err((Box::new(error), span))
}

#[derive(Clone, Copy)]
struct Call<'a> {
    arguments: &'a [Argument],
    /// The number of positional arguments that `|>` inserts before `arguments`.
    piped_count: usize,
    span: Span,
}

impl<'a> Scope<'a> {
    /// Returns the error that evaluating `node` raises even if its children succeed. Undefined
    /// names are not checked here.
    pub fn check_node(&self, node: Node<'a>, visit_callee: CalleeVisitor<'a, '_>) -> CheckResult {
        match node {
            Node::Statement(statement) => check_statement(&statement.kind),
            Node::Expr(expr) => self.check_expr(expr, visit_callee),
            Node::Block(_) | Node::Pattern(_) => Ok(()),
        }
    }

    fn check_expr(&self, expr: &'a Expr, visit_callee: CalleeVisitor<'a, '_>) -> CheckResult {
        match &expr.kind {
            ExprKind::Access(base, steps) => self.check_access(expr, base, steps, visit_callee),
            ExprKind::Name(_) => self.check_access(expr, expr, &[], visit_callee),
            ExprKind::Variant(names) => self.check_variant(expr, &names.0, &names.1),
            ExprKind::Pipeline(_, stages) => {
                for name in stages.iter().flat_map(Stage::list_agents) {
                    if let Some(agent) = self.resolve_agent(name)? {
                        visit_callee(agent, name.span);
                    }
                }
                Ok(())
            }
            ExprKind::Spawn(agent, _) => {
                self.resolve_agent(agent)?;
                if self.has_await {
                    return Ok(());
                }
                fail_at(agent.span, RuntimeError::UnawaitedActor(agent.text.clone()))
            }
            ExprKind::Fork(_, strategy) if !MERGE_STRATEGIES.contains(&strategy.text.as_str()) => {
                fail_at(
                    strategy.span,
                    RuntimeError::UnknownMergeStrategy(strategy.text.clone()),
                )
            }
            _ => Ok(()),
        }
    }

    /// Returns the agent that `name` refers to, if that is statically known.
    fn resolve_agent(&self, name: &'a Name) -> CheckResult<Option<Declared<'a>>> {
        match self.resolve_name(&name.text) {
            Target::Agent(agent) => {
                self.check_host_access(name.span, || "an agent".into())?;
                Ok(Some(agent))
            }
            Target::Unknown => Ok(None),
            Target::Declaration(_) | Target::Builtin(_) | Target::Namespace(_) | Target::Data => {
                fail_at(name.span, RuntimeError::NotAnAgent(name.text.clone()))
            }
        }
    }

    fn check_variant(&self, expr: &Expr, enum_name: &Name, name: &Name) -> CheckResult {
        let variant = format!("{}::{}", enum_name.text, name.text);
        let actual = self.get_outer_argument_count(expr).unwrap_or_default();
        match self.program.get_variant_arity(&enum_name.text, &name.text) {
            Some(expected) if expected != actual => fail_at(
                expr.span,
                RuntimeError::VariantArity {
                    variant,
                    expected,
                    actual,
                },
            ),
            None if self.is_defined(&enum_name.text) => {
                fail_at(expr.span, RuntimeError::UndefinedVariant(variant))
            }
            _ => Ok(()),
        }
    }

    fn check_access(
        &self,
        expr: &'a Expr,
        base: &'a Expr,
        mut steps: &'a [Step],
        visit_callee: CalleeVisitor<'a, '_>,
    ) -> CheckResult {
        let piped_count = self.get_outer_argument_count(expr).unwrap_or_default();
        if steps.is_empty() && piped_count == 0 {
            return Ok(());
        }
        let span = expr.span;
        // `|>` extends the last call, or calls the result if there are no parentheses.
        let split_call = |steps: &'a [Step]| match steps {
            [Step::Call(arguments), rest @ ..] => {
                let piped_count = if rest.is_empty() { piped_count } else { 0 };
                Some((
                    Call {
                        arguments,
                        piped_count,
                        span,
                    },
                    rest,
                ))
            }
            [] if piped_count > 0 => Some((
                Call {
                    arguments: &[],
                    piped_count,
                    span,
                },
                steps,
            )),
            _ => None,
        };
        let mut target = self.resolve_base(base);
        loop {
            (target, steps) = match (steps, split_call(steps)) {
                (_, Some((call, rest))) => (self.check_call(target, call, visit_callee)?, rest),
                ([Step::Field(name), rest @ ..], None) => match split_call(rest) {
                    Some((call, rest)) => (
                        self.check_method_call(target, name, call, visit_callee)?,
                        rest,
                    ),
                    None => (resolve_field(target, name)?, rest),
                },
                _ => return Ok(()),
            };
            if steps.is_empty() {
                return Ok(());
            }
        }
    }

    fn check_call(
        &self,
        callee: Target<'a>,
        call: Call<'a>,
        visit_callee: CalleeVisitor<'a, '_>,
    ) -> CheckResult<Target<'a>> {
        match callee {
            Target::Agent(agent) => {
                self.check_host_access(call.span, || "an agent".into())?;
                visit_callee(agent, call.span);
                return Ok(Target::Data);
            }
            Target::Declaration(declared) => {
                self.check_declared_call(declared, call)?;
                visit_callee(declared, call.span);
            }
            Target::Builtin(name) => self.check_builtin_call(name, call)?,
            Target::Namespace(_) | Target::Data | Target::Unknown => {}
        }
        Ok(Target::Unknown)
    }

    fn check_method_call(
        &self,
        owner: Target<'a>,
        method: &'a Name,
        call: Call<'a>,
        visit_callee: CalleeVisitor<'a, '_>,
    ) -> CheckResult<Target<'a>> {
        let name = method.text.as_str();
        match owner {
            Target::Agent(_) if name == "run" => return self.check_call(owner, call, visit_callee),
            Target::Agent(_) if !AGENT_METHODS.contains(&name) => {
                return fail_unknown_agent_member(method);
            }
            // `std.ask_human(…)` is short for `std.ask_human.ask_human(…)`.
            Target::Builtin("std") => self.check_standard_call(name, method, call)?,
            Target::Namespace(namespace) => self.check_standard_call(namespace, method, call)?,
            // The interpreter resolves `std.…` and `secrets.…` even if a declaration has that name.
            Target::Declaration(declared) if !matches!(declared.name(), "std" | "secrets") => {
                return fail_at(
                    call.span,
                    RuntimeError::NotAFunction(format!("{}.{name}", declared.name())),
                );
            }
            Target::Data => {
                let Some(signature) = VALUE_METHODS
                    .iter()
                    .find(|signature| signature.name == name)
                else {
                    let known = VALUE_METHODS
                        .iter()
                        .map(|signature| signature.name)
                        .collect();
                    let (owner, name) = ("this value", name.to_owned());
                    return fail_at(
                        method.span,
                        RuntimeError::UnknownMember { owner, name, known },
                    );
                };
                call.check_signature(name, signature, false)?;
            }
            Target::Agent(_) | Target::Declaration(_) | Target::Builtin(_) | Target::Unknown => {}
        }
        Ok(Target::Unknown)
    }

    fn check_declared_call(&self, declared: Declared<'a>, call: Call<'a>) -> CheckResult {
        let name = declared.name();
        let parameters: Vec<_> = match (declared.kind(), declared.declaration.get_code()) {
            (_, Some((parameters, _))) => parameters
                .iter()
                .map(|parameter| (&*parameter.name.text, parameter.default.is_none()))
                .collect(),
            (DeclarationKind::Struct(fields) | DeclarationKind::Protocol(fields), _) => fields
                .iter()
                .map(|field| {
                    (
                        &*field.name.text,
                        !matches!(field.annotation, Some(Type::Optional(_))),
                    )
                })
                .collect(),
            (DeclarationKind::ToolSchema(_), _) => {
                self.check_host_access(call.span, || format!("`{name}`"))?;
                return match find_builtin_tool(name) {
                    Some(signature) => call.check_signature(name, signature, true),
                    None => fail_at(
                        call.span,
                        RuntimeError::UnimplementedToolCall(name.to_owned()),
                    ),
                };
            }
            _ => return fail_at(call.span, RuntimeError::NotAFunction(name.to_owned())),
        };
        call.check_arguments(name, &parameters, false)
    }

    fn check_builtin_call(&self, name: &str, call: Call<'a>) -> CheckResult {
        if matches!(name, "input" | "exit" | "img" | "secret") {
            self.check_host_access(call.span, || format!("`{name}`"))?;
        }
        if let Some(signature) = BUILTIN_FUNCTIONS
            .iter()
            .find(|signature| signature.name == name)
        {
            return call.check_signature(name, signature, false);
        }
        let keyword = call
            .arguments
            .iter()
            .find_map(|argument| argument.name.as_ref());
        match (name, keyword) {
            ("min" | "max", Some(keyword)) => fail_at(
                call.span,
                RuntimeError::InvalidArguments {
                    function: name.to_owned(),
                    mismatch: ArgumentMismatch::Unknown(keyword.text.clone()),
                    parameters: "value, …".to_owned(),
                    is_standard: false,
                },
            ),
            ("std" | "secrets" | "runtime" | "Option" | "Result", _) => {
                fail_at(call.span, RuntimeError::NotAFunction(name.to_owned()))
            }
            _ => Ok(()),
        }
    }

    fn check_standard_call(&self, namespace: &str, function: &Name, call: Call<'a>) -> CheckResult {
        let Some(signature) = find_standard_function(namespace, &function.text) else {
            let functions = find_namespace(namespace).unwrap_or_default().iter();
            return fail_at(
                function.span,
                RuntimeError::UnknownStandardFunction {
                    namespace: namespace.to_owned(),
                    name: function.text.clone(),
                    known: functions.map(|function| function.signature.name).collect(),
                },
            );
        };
        if !PURE_NAMESPACES.contains(&namespace) && (namespace, signature.name) != ("shell", "exec")
        {
            self.check_host_access(call.span, || format!("`std.{namespace}`"))?;
        }
        call.check_signature(signature.name, signature, true)
    }

    fn check_host_access(&self, span: Span, describe: impl FnOnce() -> String) -> CheckResult {
        if self.is_sandboxed {
            return fail_at(span, RuntimeError::HostAccessInSandbox(describe()));
        }
        Ok(())
    }
}

fn check_statement(kind: &StatementKind) -> CheckResult {
    match kind {
        StatementKind::VerifyThat(condition, _)
            if Condition::parse_text(&condition.text).is_none() =>
        {
            fail_at(
                condition.span,
                RuntimeError::UnknownCondition(condition.text.clone()),
            )
        }
        StatementKind::WithContext(options, _) | StatementKind::ContextPolicy(options) => {
            if let Some(setting) = options.get("strategy")
                && let Some(strategy) = setting.value.as_text()
                && !CONTEXT_STRATEGIES.contains(&strategy)
            {
                return fail_at(
                    setting.span,
                    RuntimeError::UnknownContextStrategy(strategy.to_owned()),
                );
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn resolve_field<'a>(owner: Target<'a>, field: &'a Name) -> CheckResult<Target<'a>> {
    match owner {
        Target::Builtin("std") => Ok(Target::Namespace(&field.text)),
        Target::Agent(_) if field.text != "name" && !AGENT_METHODS.contains(&&*field.text) => {
            let (owner, name) = ("an agent", field.text.clone());
            fail_at(
                field.span,
                RuntimeError::UnknownMember {
                    owner,
                    name,
                    known: vec!["name"],
                },
            )
        }
        _ => Ok(Target::Unknown),
    }
}

fn fail_unknown_agent_member<T>(method: &Name) -> CheckResult<T> {
    let (owner, name, known) = ("an agent", method.text.clone(), AGENT_METHODS.to_vec());
    fail_at(
        method.span,
        RuntimeError::UnknownMember { owner, name, known },
    )
}

impl Call<'_> {
    fn check_signature(
        self,
        function: &str,
        signature: &Signature,
        is_standard: bool,
    ) -> CheckResult {
        let parameters = signature.parameters.iter().enumerate();
        let parameters: Vec<_> = parameters
            .map(|(index, name)| (*name, index < signature.required_count))
            .collect();
        self.check_arguments(function, &parameters, is_standard)
    }

    /// Each of `parameters` is a name and whether it is required.
    fn check_arguments(
        self,
        function: &str,
        parameters: &[(&str, bool)],
        is_standard: bool,
    ) -> CheckResult {
        let Some(mismatch) = self.find_mismatch(parameters) else {
            return Ok(());
        };
        let names: Vec<_> = parameters.iter().map(|(name, _)| *name).collect();
        let (function, parameters) = (function.to_owned(), names.join(", "));
        fail_at(
            self.span,
            RuntimeError::InvalidArguments {
                function,
                mismatch,
                parameters,
                is_standard,
            },
        )
    }

    fn find_mismatch(self, parameters: &[(&str, bool)]) -> Option<ArgumentMismatch> {
        let keywords = self
            .arguments
            .iter()
            .filter_map(|argument| argument.name.as_ref());
        let count = self.piped_count + self.arguments.len() - keywords.clone().count();
        let max_count = parameters.len();
        if count > max_count {
            return Some(ArgumentMismatch::TooMany { max_count, count });
        }
        let mut is_bound: Vec<_> = (0..max_count).map(|index| index < count).collect();
        for keyword in keywords {
            let mut slots = parameters.iter().zip(&mut is_bound);
            match slots.find(|((name, _), _)| *name == keyword.text) {
                Some((_, is_bound @ false)) => *is_bound = true,
                Some(_) => return Some(ArgumentMismatch::Duplicate(keyword.text.clone())),
                None => return Some(ArgumentMismatch::Unknown(keyword.text.clone())),
            }
        }
        let mut slots = parameters.iter().zip(is_bound);
        let ((name, _), _) =
            slots.find(|((_, is_required), is_bound)| *is_required && !is_bound)?;
        Some(ArgumentMismatch::Missing((*name).to_owned()))
    }
}
