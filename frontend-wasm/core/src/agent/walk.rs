//! Visitors for the syntax tree.

use super::tree::{
    Argument, Block, Declaration, DeclarationKind, Expr, ExprKind, Hook, Name, Parameter, Pattern,
    Stage, Statement, StatementKind, Step, Tool,
};
use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub enum Node<'a> {
    Block(&'a Block),
    Statement(&'a Statement),
    Expr(&'a Expr),
    Pattern(&'a Pattern),
}

impl Declaration {
    /// The parameters and body of a flow, a tool or a test.
    pub fn get_code(&self) -> Option<(&[Parameter], &Block)> {
        match &self.kind {
            DeclarationKind::Flow(function) | DeclarationKind::Tool(Tool { function, .. }) => {
                Some((&function.parameters, &function.body))
            }
            DeclarationKind::Test(body) => Some((&[], body)),
            _ => None,
        }
    }
}

impl<'a> Node<'a> {
    /// Visits this node and then all below it, in source order.
    pub fn visit_descendants(self, visit: &mut dyn FnMut(Node<'a>)) {
        visit(self);
        self.visit_children(&mut |child| child.visit_descendants(visit));
    }

    /// Visits the nodes directly below this one.
    pub fn visit_children(self, visit: &mut dyn FnMut(Node<'a>)) {
        let mut children = Children(visit);
        match self {
            Self::Block(block) => block.statements.iter().map(Self::Statement).for_each(visit),
            Self::Statement(statement) => children.visit_statement_children(&statement.kind),
            Self::Expr(expr) => children.visit_expr_children(&expr.kind),
            Self::Pattern(pattern) => children.visit_pattern_children(pattern),
        }
    }

    /// Visits the variables that this node itself sets.
    pub fn visit_bindings(self, visit: &mut dyn FnMut(&'a Name)) {
        match self {
            Self::Statement(statement) => match &statement.kind {
                StatementKind::Assign(name, path, _) if path.is_empty() => visit(name),
                StatementKind::For(each) => each.index.iter().for_each(visit),
                StatementKind::Try(_, catches) => {
                    catches.iter().for_each(|catch| visit(&catch.binding));
                }
                StatementKind::Hook(Hook::OnError { binding, .. }, _) => visit(binding),
                _ => {}
            },
            Self::Expr(Expr {
                kind: ExprKind::Fork(branches, _),
                ..
            }) => branches.iter().flat_map(|branch| &branch.0).for_each(visit),
            Self::Pattern(
                Pattern::Binding(name) | Pattern::List(_, Some(name)) | Pattern::Map(_, Some(name)),
            ) => visit(name),
            Self::Block(_) | Self::Expr(_) | Self::Pattern(_) => {}
        }
    }

    /// Visits the variables and declarations that this node itself names.
    pub fn visit_references(self, visit: &mut dyn FnMut(&'a str, Span)) {
        let mut name = |name: &'a Name| visit(&name.text, name.span);
        match self {
            Self::Statement(statement) => match &statement.kind {
                StatementKind::Assign(target, path, _) if !path.is_empty() => name(target),
                StatementKind::Restore(target, _) | StatementKind::Pass(_, target) => name(target),
                _ => {}
            },
            Self::Expr(expr) => match &expr.kind {
                ExprKind::Name(text) => visit(text, expr.span),
                ExprKind::Variant(names) => name(&names.0),
                ExprKind::Spawn(agent, _) => name(agent),
                ExprKind::Await(actor) => name(actor),
                ExprKind::Pipeline(_, stages) => {
                    stages.iter().flat_map(Stage::list_agents).for_each(name);
                }
                _ => {}
            },
            Self::Pattern(Pattern::Variant(names, _)) => name(&names.0),
            Self::Block(_) | Self::Pattern(_) => {}
        }
    }
}

impl Stage {
    pub fn list_agents(&self) -> &[Name] {
        match self {
            Self::Agent(agent) | Self::Merge(agent) => std::slice::from_ref(agent),
            Self::FanOut(agents) => agents,
            Self::Apply(_) => &[],
        }
    }
}

struct Children<'a, 'v>(&'v mut dyn FnMut(Node<'a>));

impl<'a> Children<'a, '_> {
    fn visit_expr(&mut self, expr: &'a Expr) -> &mut Self {
        self.visit_exprs([expr])
    }

    fn visit_exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> &mut Self {
        exprs.into_iter().map(Node::Expr).for_each(&mut self.0);
        self
    }

    fn visit_blocks(&mut self, blocks: impl IntoIterator<Item = &'a Block>) -> &mut Self {
        blocks.into_iter().map(Node::Block).for_each(&mut self.0);
        self
    }

    fn visit_patterns(&mut self, patterns: impl IntoIterator<Item = &'a Pattern>) -> &mut Self {
        let nodes = patterns.into_iter().map(Node::Pattern);
        nodes.for_each(&mut self.0);
        self
    }

    fn visit_arguments(&mut self, arguments: &'a [Argument]) -> &mut Self {
        self.visit_exprs(arguments.iter().map(|argument| &argument.value))
    }

    fn visit_steps(&mut self, steps: &'a [Step]) -> &mut Self {
        steps.iter().fold(self, |children, step| match step {
            Step::Field(_) => children,
            Step::Index(index) => children.visit_expr(index),
            Step::Call(arguments) => children.visit_arguments(arguments),
        })
    }

    fn visit_statement_children(&mut self, kind: &'a StatementKind) {
        use StatementKind::*;
        match kind {
            Expr(expr)
            | Assert(expr)
            | VerifyType(expr, _)
            | VerifyThat(_, expr)
            | Pass(expr, _) => self.visit_expr(expr),
            Assign(_, path, value) => self.visit_steps(path).visit_expr(value),
            Let(pattern, value) => self.visit_patterns([pattern]).visit_expr(value),
            Print(values) => self.visit_exprs(values),
            Return(expr) | Restore(_, expr) => self.visit_exprs(expr),
            If(branches, otherwise) => {
                for (condition, body) in branches {
                    self.visit_expr(condition).visit_blocks([body]);
                }
                self.visit_blocks(otherwise)
            }
            While(condition, body) => self.visit_expr(condition).visit_blocks([body]),
            For(each) => (self.visit_patterns([&each.item]).visit_expr(&each.items))
                .visit_blocks([&each.body]),
            LoopUntil(body, condition) => self.visit_blocks([body]).visit_expr(condition),
            SemanticIf(branching) => (self
                .visit_expr(&branching.subject)
                .visit_blocks([&branching.then]))
            .visit_blocks(&branching.otherwise),
            Try(body, catches) => {
                (self.visit_blocks([body])).visit_blocks(catches.iter().map(|catch| &catch.body))
            }
            Autoloop(_, body) | WithContext(_, body) | Hook(_, body) | Unharnessed(_, body) => {
                self.visit_blocks([body])
            }
            Break | Continue | ContextPolicy(_) | Reflect(_) | Python(_) => self,
        };
    }

    fn visit_expr_children(&mut self, kind: &'a ExprKind) {
        use ExprKind::*;
        match kind {
            Template(items) | List(items) => self.visit_exprs(items),
            Map(entries) => self.visit_exprs(entries.iter().flat_map(|(key, value)| [key, value])),
            Access(base, steps) => self.visit_expr(base).visit_steps(steps),
            Not(operand) | Negate(operand) | Propagate(operand) => self.visit_expr(operand),
            Chain(first, rest) => self
                .visit_expr(first)
                .visit_exprs(rest.iter().map(|link| &link.1)),
            Pipeline(input, stages) => {
                self.visit_expr(input)
                    .visit_exprs(stages.iter().filter_map(|stage| match stage {
                        Stage::Apply(function) => Some(function),
                        Stage::Agent(_) | Stage::FanOut(_) | Stage::Merge(_) => None,
                    }))
            }
            Route(parts) => self.visit_exprs(parts.iter()),
            Otherwise(value, handler) => self.visit_expr(value).visit_expr(handler),
            Block(block) => self.visit_blocks([block]),
            Match(subject, arms) => arms.iter().fold(self.visit_expr(subject), |children, arm| {
                (children
                    .visit_patterns([&arm.pattern])
                    .visit_exprs(&arm.guard))
                .visit_expr(&arm.body)
            }),
            MatchIntent(subject, arms) => self
                .visit_expr(subject)
                .visit_exprs(arms.iter().map(|arm| &arm.1)),
            Spawn(_, arguments) => self.visit_arguments(arguments),
            Fork(branches, _) => self.visit_exprs(branches.iter().map(|branch| &branch.1)),
            Null | Bool(_) | Int(_) | Float(_) | Text(_) | Name(_) | Variant(_) | Snapshot
            | Await(_) => self,
        };
    }

    fn visit_pattern_children(&mut self, pattern: &'a Pattern) {
        match pattern {
            Pattern::Literal(literal) => self.visit_expr(literal),
            Pattern::Variant(_, fields) => self.visit_patterns(fields.iter().flatten()),
            Pattern::List(items, _) => self.visit_patterns(items),
            Pattern::Map(entries, _) => self.visit_patterns(entries.iter().map(|entry| &entry.1)),
            Pattern::Wildcard | Pattern::Binding(_) => self,
        };
    }
}
