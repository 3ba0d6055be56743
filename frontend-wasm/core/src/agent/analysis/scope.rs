//! The variables of one flow, tool or test, and what its names refer to.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use crate::agent::names::BUILTINS;
use crate::agent::program::{Declared, Program};
use crate::agent::tree::{Block, DeclarationKind, Expr, ExprKind, Stage, StatementKind, Step};
use crate::agent::walk::Node;
use crate::diagnostic::find_closest_match;
use crate::source::Span;

/// What is statically known about the value of an expression.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Agent(Declared<'a>),
    /// A declaration other than an agent.
    Declaration(Declared<'a>),
    /// One of [`BUILTINS`].
    Builtin(&'a str),
    /// `std.NAMESPACE`
    Namespace(&'a str),
    /// A value with no callable member: a scalar, a list or an agent's reply.
    Data,
    Unknown,
}

pub struct Scope<'a> {
    pub(super) program: &'a Program,
    /// Each variable, and whether it only ever holds [`Target::Data`].
    variables: HashMap<&'a str, bool>,
    python_blocks: Vec<&'a str>,
    python_words: OnceCell<HashSet<&'a str>>,
    /// The number of positional arguments that an expression gets from its parent: one for the
    /// function of a `|>` stage, and the field count for a called `Enum::Variant`.
    outer_argument_counts: HashMap<Span, usize>,
    pub(super) has_await: bool,
    pub(super) is_sandboxed: bool,
}

impl<'a> Scope<'a> {
    /// Returns the scope of `declared` and its body, if it contains code.
    pub fn new(program: &'a Program, declared: Declared<'a>) -> Option<(Self, &'a Block)> {
        let (parameters, body) = declared.declaration.get_code()?;
        let names = parameters
            .iter()
            .map(|parameter| parameter.name.text.as_str());
        let mut scope = Self {
            program,
            variables: names.map(|name| (name, false)).collect(),
            python_blocks: Vec::new(),
            python_words: OnceCell::new(),
            outer_argument_counts: HashMap::new(),
            has_await: false,
            is_sandboxed: matches!(declared.kind(), DeclarationKind::Tool(tool) if tool.options.is_enabled("sandbox")),
        };
        let mut assignments = Vec::new();
        Node::Block(body).visit_descendants(&mut |node| scope.record_node(node, &mut assignments));
        for (name, value) in assignments {
            if !scope.is_data(value) {
                scope.variables.insert(name, false);
            }
        }
        Some((scope, body))
    }

    fn record_node(&mut self, node: Node<'a>, assignments: &mut Vec<(&'a str, &'a Expr)>) {
        match node {
            Node::Statement(statement) => match &statement.kind {
                StatementKind::Assign(name, path, value) => {
                    if path.is_empty() {
                        self.variables.entry(&name.text).or_insert(true);
                        assignments.push((&name.text, value));
                    } else if let Some(holds_only_data) = self.variables.get_mut(&*name.text) {
                        *holds_only_data = false;
                    }
                    return;
                }
                StatementKind::Python(code) => self.python_blocks.push(&code.text),
                _ => {}
            },
            Node::Expr(expr) => match &expr.kind {
                ExprKind::Await(_) => self.has_await = true,
                ExprKind::Pipeline(_, stages) => {
                    for stage in stages {
                        if let Stage::Apply(function) = stage {
                            self.outer_argument_counts.insert(function.span, 1);
                        }
                    }
                }
                ExprKind::Access(base, steps) => {
                    if let (ExprKind::Variant(_), [Step::Call(fields), ..]) =
                        (&base.kind, &steps[..])
                    {
                        self.outer_argument_counts.insert(base.span, fields.len());
                    }
                }
                _ => {}
            },
            Node::Block(_) | Node::Pattern(_) => {}
        }
        node.visit_bindings(&mut |name| {
            self.variables.insert(&name.text, false);
        });
    }

    fn is_data(&self, expr: &'a Expr) -> bool {
        match &expr.kind {
            ExprKind::Pipeline(_, stages) => !matches!(stages.last(), Some(Stage::Apply(_))),
            _ => is_data_literal(expr) || self.is_agent_turn(expr),
        }
    }

    /// Returns whether `expr` is `Agent.run(…)`.
    pub fn is_agent_turn(&self, expr: &'a Expr) -> bool {
        matches!(&expr.kind, ExprKind::Access(base, steps)
            if matches!(&steps[..], [Step::Field(method), Step::Call(_)] if method.text == "run")
                && matches!(self.resolve_base(base), Target::Agent(_)))
    }

    pub fn has_python(&self) -> bool {
        !self.python_blocks.is_empty()
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// Returns whether a `python!` block contains the word `name`, and so may assign it.
    pub fn is_python_word(&self, name: &str) -> bool {
        let collect_words = || {
            let blocks = self.python_blocks.iter();
            blocks
                .flat_map(|code| {
                    code.split(|character: char| !character.is_alphanumeric() && character != '_')
                })
                .collect()
        };
        self.has_python() && self.python_words.get_or_init(collect_words).contains(name)
    }

    /// Returns whether `name` is a variable, a built-in or a declaration.
    pub fn is_defined(&self, name: &str) -> bool {
        self.is_variable(name) || BUILTINS.contains(&name) || self.program.get(name).is_some()
    }

    /// Returns the defined name that `name` is most likely a misspelling of.
    pub fn find_similar_name(&self, name: &str) -> Option<&'a str> {
        let declarations = self.program.list_declarations().map(Declared::name);
        let variables = self.variables.keys().copied();
        find_closest_match(
            name,
            declarations
                .chain(variables)
                .chain(BUILTINS.iter().copied()),
        )
    }

    pub(super) fn get_outer_argument_count(&self, expr: &Expr) -> Option<usize> {
        self.outer_argument_counts.get(&expr.span).copied()
    }

    /// Resolves the expression to the left of a field, an index or a call.
    pub(super) fn resolve_base(&self, base: &'a Expr) -> Target<'a> {
        match base.name() {
            Some(name) => self.resolve_name(name),
            None if is_data_literal(base) => Target::Data,
            None => Target::Unknown,
        }
    }

    pub(super) fn resolve_name(&self, name: &'a str) -> Target<'a> {
        if self.is_python_word(name) {
            return Target::Unknown;
        }
        let global = match self.program.get(name) {
            Some(declared) if matches!(declared.kind(), DeclarationKind::Agent(_)) => {
                Some(Target::Agent(declared))
            }
            Some(declared) => Some(Target::Declaration(declared)),
            None => BUILTINS.contains(&name).then_some(Target::Builtin(name)),
        };
        match (self.variables.get(name), global) {
            (None, Some(global)) => global,
            (Some(true), None) => Target::Data,
            // A variable shadows a global only after its first assignment.
            _ => Target::Unknown,
        }
    }
}

fn is_data_literal(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::Text(_)
            | ExprKind::Template(_)
            | ExprKind::List(_)
    )
}
