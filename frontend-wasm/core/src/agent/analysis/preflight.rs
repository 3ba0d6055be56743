//! Finds what a run is certain to reach unless it fails earlier.
//!
//! The search follows only code that every successful run executes. It skips conditional code and
//! code whose errors are caught, and it stops wherever the run could end successfully.

use std::collections::HashSet;

use super::error::RuntimeError;
use super::scope::Scope;
use super::tools::check_agent_tools;
use crate::agent::program::{Declared, Program};
use crate::agent::tree::{Block, DeclarationKind, Expr, ExprKind, Operator, StatementKind};
use crate::agent::walk::Node;
use crate::source::{Location, Span};

/// The maximum depth of nested calls that the search follows.
const MAX_CALL_DEPTH: usize = 16;

type Failure = Box<(RuntimeError, Location)>;

/// What running some flows is certain to involve.
#[derive(Debug)]
pub struct Preflight<'a> {
    /// An error that no run can avoid or catch.
    pub error: Option<(RuntimeError, Location)>,
    /// The agents that every successful run uses, each with the location of its first use.
    pub agents: Vec<(Declared<'a>, Location)>,
}

impl<'a> Preflight<'a> {
    /// Analyzes a run that calls the flows, tools or tests in `entry_points` in order.
    pub fn new(program: &'a Program, entry_points: &[Declared<'a>]) -> Self {
        let mut exiting = program.get_exiting_declarations().iter();
        // The search itself sees where a single entry point exits.
        let can_callee_exit =
            exiting.any(|name| !matches!(entry_points, [only] if only.name() == name));
        let mut search = Search {
            program,
            can_callee_exit,
            visited: HashSet::new(),
            agents: Vec::new(),
            call_depth: 0,
        };
        let entry_count = if can_callee_exit {
            1
        } else {
            entry_points.len()
        };
        let result = entry_points
            .iter()
            .take(entry_count)
            .try_for_each(|entry| search.visit_body(*entry));
        Self {
            error: result.err().map(|failure| *failure),
            agents: search.agents,
        }
    }
}

/// Returns the names of the flows and tools that may end the process without an error.
pub fn find_exiting_declarations(program: &Program) -> Vec<String> {
    let declarations = program.list_declarations().filter(|declared| {
        let code = declared.declaration.get_code();
        !matches!(declared.kind(), DeclarationKind::Test(_))
            && code.is_some_and(|(_, body)| can_exit(Node::Block(body)))
    });
    declarations
        .map(|declared| declared.name().to_owned())
        .collect()
}

struct Search<'a> {
    program: &'a Program,
    /// Whether calling a flow, a tool or an agent may end the run successfully.
    can_callee_exit: bool,
    visited: HashSet<&'a str>,
    agents: Vec<(Declared<'a>, Location)>,
    call_depth: usize,
}

/// The declaration that is being searched.
struct Frame<'a> {
    declared: Declared<'a>,
    scope: Scope<'a>,
}

impl Frame<'_> {
    fn locate_error(&self, error: RuntimeError, span: Span) -> Failure {
        Box::new((error, self.declared.file.get_location(span)))
    }
}

impl<'a> Search<'a> {
    fn visit_body(&mut self, declared: Declared<'a>) -> Result<(), Failure> {
        if self.call_depth < MAX_CALL_DEPTH
            && let Some((scope, body)) = Scope::new(self.program, declared)
        {
            self.call_depth += 1;
            self.visit_node(&Frame { declared, scope }, Node::Block(body))?;
            self.call_depth -= 1;
        }
        Ok(())
    }

    /// Searches `node`, on the assumption that its evaluation starts.
    fn visit_node(&mut self, frame: &Frame<'a>, node: Node<'a>) -> Result<(), Failure> {
        for child in list_unconditional_children(node) {
            self.visit_node(frame, child)?;
            if self.can_leave(child, false) {
                return Ok(());
            }
        }
        if let Some((name, span)) = find_undefined_name(&frame.scope, node) {
            let suggestion = frame.scope.find_similar_name(name).map(str::to_owned);
            let name = name.to_owned();
            return Err(frame.locate_error(RuntimeError::UndefinedName { name, suggestion }, span));
        }
        // An earlier stage of a pipeline may exit before a later stage starts.
        if self.can_callee_exit
            && matches!(
                node,
                Node::Expr(Expr {
                    kind: ExprKind::Pipeline(..),
                    ..
                })
            )
        {
            return Ok(());
        }
        let mut callees = Vec::new();
        let result = frame
            .scope
            .check_node(node, &mut |callee, span| callees.push((callee, span)));
        // An unawaited actor fails its flow only at the end, which the run may never reach.
        if let Err((error, span)) = result
            && !matches!(*error, RuntimeError::UnawaitedActor(_))
        {
            return Err(frame.locate_error(*error, span));
        }
        for (callee, span) in callees {
            self.visit_callee(frame, callee, span)?;
        }
        self.visit_branches(frame, node)
    }

    fn visit_callee(
        &mut self,
        frame: &Frame<'a>,
        callee: Declared<'a>,
        span: Span,
    ) -> Result<(), Failure> {
        if !self.visited.insert(callee.name()) {
            return Ok(());
        }
        let DeclarationKind::Agent(agent) = callee.kind() else {
            return self.visit_body(callee);
        };
        self.agents
            .push((callee, frame.declared.file.get_location(span)));
        match check_agent_tools(self.program, callee.name(), agent)
            .into_iter()
            .next()
        {
            Some((error, _)) => Err(frame.locate_error(error, span)),
            None => Ok(()),
        }
    }

    /// Fails if `node` chooses between blocks that all fail.
    fn visit_branches(&mut self, frame: &Frame<'a>, node: Node<'a>) -> Result<(), Failure> {
        let branches = list_exhaustive_branches(node);
        if branches.is_empty() || self.can_leave(node, false) {
            return Ok(());
        }
        let mut first_failure = None;
        for branch in branches {
            // What one branch reaches is not certain, so each gets a separate search. It follows
            // calls only to agents, which keeps the total time linear in the size of the program.
            let mut search = Search {
                visited: HashSet::new(),
                agents: Vec::new(),
                call_depth: MAX_CALL_DEPTH,
                ..*self
            };
            match search.visit_node(frame, Node::Block(branch)) {
                Ok(()) => return Ok(()),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        first_failure.map_or(Ok(()), Err)
    }

    /// Returns whether the code after `node` may be skipped without an error. `is_in_loop` tells
    /// whether a `break` or `continue` in `node` stays within the code being examined.
    fn can_leave(&self, node: Node<'a>, is_in_loop: bool) -> bool {
        let mut is_loop = false;
        let mut leaves = is_exit(node);
        if let Node::Statement(statement) = node {
            match &statement.kind {
                StatementKind::Return(_) => return true,
                StatementKind::Break | StatementKind::Continue => return !is_in_loop,
                StatementKind::Python(code) => {
                    leaves |= self.can_callee_exit || code.text.contains("return")
                }
                // An interactive program ends such a loop with an interrupt or the end of input.
                StatementKind::While(condition, body) if is_true(condition) && !has_break(body) => {
                    return true;
                }
                StatementKind::While(..)
                | StatementKind::For(_)
                | StatementKind::LoopUntil(..)
                | StatementKind::Autoloop(..) => is_loop = true,
                _ => {}
            }
        }
        if self.can_callee_exit {
            node.visit_references(&mut |name, _| leaves |= self.program.get(name).is_some());
        }
        node.visit_children(&mut |child| {
            leaves = leaves || self.can_leave(child, is_in_loop || is_loop);
        });
        leaves
    }
}

fn find_undefined_name<'a>(scope: &Scope<'a>, node: Node<'a>) -> Option<(&'a str, Span)> {
    let is_conditional_restore = matches!(node, Node::Statement(statement) if matches!(statement.kind, StatementKind::Restore(_, Some(_))));
    let mut undefined = None;
    if !scope.has_python() && !is_conditional_restore {
        node.visit_references(&mut |name, span| {
            if !scope.is_defined(name) {
                undefined.get_or_insert((name, span));
            }
        });
    }
    undefined
}

/// Returns the children that evaluating `node` evaluates, unless an earlier one leaves, and whose
/// errors it does not catch.
fn list_unconditional_children(node: Node<'_>) -> Vec<Node<'_>> {
    let count = match node {
        Node::Block(_) => usize::MAX,
        Node::Pattern(_) => 0,
        Node::Statement(statement) => match &statement.kind {
            StatementKind::Try(..) | StatementKind::Hook(..) => 0,
            StatementKind::While(condition, _) if is_true(condition) => usize::MAX,
            StatementKind::For(each) if matches!(&each.items.kind, ExprKind::List(items) if !items.is_empty()) => {
                usize::MAX
            }
            StatementKind::For(each) => return vec![Node::Expr(&each.items)],
            StatementKind::Autoloop(options, _)
                if options
                    .get_number("max_steps")
                    .is_some_and(|step_count| step_count < 1.0) =>
            {
                0
            }
            StatementKind::If(..)
            | StatementKind::While(..)
            | StatementKind::SemanticIf(_)
            | StatementKind::LoopUntil(..) => 1,
            _ => usize::MAX,
        },
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Otherwise(..) => 0,
            ExprKind::Chain(_, links) => match links.first() {
                Some((Operator::Fallback, _)) => 0,
                Some((Operator::And | Operator::Or | Operator::Coalesce, _)) => 1,
                _ => usize::MAX,
            },
            ExprKind::Route(_) | ExprKind::Match(..) | ExprKind::MatchIntent(..) => 1,
            _ => usize::MAX,
        },
    };
    let mut children = Vec::new();
    node.visit_children(&mut |child| children.push(child));
    children.truncate(count);
    children
}

/// Returns the blocks of which `node` runs exactly one, if it is a branch with an `else`.
fn list_exhaustive_branches(node: Node<'_>) -> Vec<&Block> {
    let Node::Statement(statement) = node else {
        return Vec::new();
    };
    match &statement.kind {
        StatementKind::If(branches, Some(otherwise)) => branches
            .iter()
            .map(|(_, body)| body)
            .chain([otherwise])
            .collect(),
        StatementKind::SemanticIf(branching) => match &branching.otherwise {
            Some(otherwise) => vec![&branching.then, otherwise],
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn is_true(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Bool(value) => *value,
        ExprKind::Int(digits) => digits.bytes().any(|digit| digit != b'0'),
        _ => false,
    }
}

fn has_break(body: &Block) -> bool {
    let mut has_break = false;
    Node::Block(body).visit_descendants(&mut |node| {
        has_break |= matches!(node, Node::Statement(statement) if matches!(statement.kind, StatementKind::Break));
    });
    has_break
}

/// Returns whether `node` or a descendant may end the process without an error.
fn can_exit(node: Node<'_>) -> bool {
    let mut exits = is_exit(node);
    node.visit_children(&mut |child| exits = exits || can_exit(child));
    exits
}

fn is_exit(node: Node<'_>) -> bool {
    match node {
        Node::Expr(expr) => expr.name() == Some("exit"),
        Node::Statement(statement) => matches!(&statement.kind, StatementKind::Python(code)
            if ["exit", "Exit", "quit"].iter().any(|word| code.text.contains(word))),
        Node::Block(_) | Node::Pattern(_) => false,
    }
}
