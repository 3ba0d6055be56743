//! The structure of each flow, for diagrams: which agents it runs, and in what order.

use schemars::JsonSchema;
use serde::Serialize;

use super::program::{File, Program};
use super::tree::{
    Block, DeclarationKind, Expr, ExprKind, Name, Stage, Statement, StatementKind, Step,
};
use super::walk::Node;
use crate::source::{Location, Span};

const MAX_LABEL_CHARS: usize = 60;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FlowOutline {
    pub name: String,
    pub parameters: Vec<String>,
    pub span: Location,
    pub steps: Vec<OutlineStep>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OutlineStep {
    pub kind: OutlineStepKind,
    /// The name of what is run or called, or else the step's first line of source.
    pub label: String,
    pub span: Location,
    /// The steps inside. `agent`, `call` and `check` have none.
    pub branches: Vec<OutlineBranch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OutlineStepKind {
    /// One run of the agent that the label names.
    Agent,
    /// A call of the flow or tool that the label names.
    Call,
    /// A `verify` or an `assert`.
    Check,
    /// All branches run at once.
    Parallel,
    /// At most one branch runs.
    Choice,
    /// The one branch repeats.
    Loop,
    /// The first branch runs, and any other handles its failure.
    Scope,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OutlineBranch {
    pub label: String,
    pub steps: Vec<OutlineStep>,
}

impl Program {
    pub fn create_outlines(&self) -> Vec<FlowOutline> {
        let flows = self.list_declarations().filter_map(|declared| {
            let DeclarationKind::Flow(flow) = declared.kind() else {
                return None;
            };
            let outliner = Outliner {
                program: self,
                file: declared.file,
            };
            let parameters = flow
                .parameters
                .iter()
                .map(|parameter| parameter.name.text.clone());
            Some(FlowOutline {
                name: declared.name().to_owned(),
                parameters: parameters.collect(),
                span: declared.file.get_location(declared.declaration.span),
                steps: outliner.create_block_branch("", &flow.body).steps,
            })
        });
        flows.collect()
    }
}

struct Outliner<'a> {
    program: &'a Program,
    file: &'a File,
}

type Steps = Vec<OutlineStep>;
type Group = (OutlineStepKind, Vec<OutlineBranch>);

impl Outliner<'_> {
    fn create_branch(&self, label: &str, node: Node<'_>) -> OutlineBranch {
        let mut steps = Vec::new();
        self.add_node(node, &mut steps);
        let label = label.to_owned();
        OutlineBranch { label, steps }
    }

    fn create_block_branch(&self, label: &str, block: &Block) -> OutlineBranch {
        self.create_branch(label, Node::Block(block))
    }

    fn create_agent_branch(&self, label: &str, agent: &Name) -> OutlineBranch {
        OutlineBranch {
            label: label.to_owned(),
            steps: vec![self.create_leaf(OutlineStepKind::Agent, &agent.text, agent.span)],
        }
    }

    fn add_node(&self, node: Node<'_>, steps: &mut Steps) {
        let grouped = match node {
            Node::Statement(parameter) => self
                .add_statement(parameter, steps)
                .map(|group| (group, parameter.span)),
            Node::Expr(parameter) => self
                .add_expr(parameter, steps)
                .map(|group| (group, parameter.span)),
            Node::Block(_) | Node::Pattern(_) => self.add_children(node, steps),
        };
        if let Some(((kind, branches), span)) = grouped {
            let step = self.create_leaf(kind, &self.get_excerpt(span), span);
            steps.push(OutlineStep { branches, ..step });
        }
    }

    fn add_children<T>(&self, node: Node<'_>, steps: &mut Steps) -> Option<T> {
        node.visit_children(&mut |child| self.add_node(child, steps));
        None
    }

    /// Appends the steps that precede the statement, and returns its own group.
    fn add_statement(&self, statement: &Statement, steps: &mut Steps) -> Option<Group> {
        use OutlineStepKind::{Check, Choice, Loop, Scope};
        use StatementKind as S;
        let or_else = |block: &Option<Block>| {
            block
                .as_ref()
                .map(|block| self.create_block_branch("else", block))
        };
        Some(match &statement.kind {
            S::If(arms, otherwise) => {
                (arms.iter()).for_each(|arm| self.add_node(Node::Expr(&arm.0), steps));
                let arms = (arms.iter()).map(|(condition, body)| {
                    self.create_block_branch(&self.get_excerpt(condition.span), body)
                });
                (Choice, arms.chain(or_else(otherwise)).collect())
            }
            S::SemanticIf(condition) => {
                let then = [self.create_block_branch(&condition.condition.text, &condition.then)]
                    .into_iter();
                (Choice, then.chain(or_else(&condition.otherwise)).collect())
            }
            S::For(each) => {
                self.add_node(Node::Expr(&each.items), steps);
                (Loop, vec![self.create_block_branch("", &each.body)])
            }
            S::While(_, body) | S::LoopUntil(body, _) | S::Autoloop(_, body) => {
                (Loop, vec![self.create_block_branch("", body)])
            }
            S::Try(body, catches) => {
                let handlers = catches
                    .iter()
                    .map(|catch| self.create_block_branch("on failure", &catch.body));
                (
                    Scope,
                    [self.create_block_branch("", body)]
                        .into_iter()
                        .chain(handlers)
                        .collect(),
                )
            }
            S::WithContext(_, body) | S::Hook(_, body) | S::Unharnessed(_, body) => {
                (Scope, vec![self.create_block_branch("", body)])
            }
            S::Assert(value) | S::VerifyType(value, _) | S::VerifyThat(_, value) => {
                self.add_node(Node::Expr(value), steps);
                (Check, Vec::new())
            }
            _ => return self.add_children(Node::Statement(statement), steps),
        })
    }

    fn add_expr(&self, expr: &Expr, steps: &mut Steps) -> Option<Group> {
        use OutlineStepKind::{Agent, Choice, Parallel, Scope};
        let of = |label: &str, expr: &Expr| match expr.get_stage_agent() {
            Some(agent) if self.is_agent(&agent.text) => self.create_agent_branch(label, &agent),
            _ => self.create_branch(label, Node::Expr(expr)),
        };
        match &expr.kind {
            ExprKind::Pipeline(input, stages) => {
                self.add_node(Node::Expr(input), steps);
                stages.iter().for_each(|stage| self.add_stage(stage, steps));
                None
            }
            ExprKind::Route(parts) => {
                let [value, truthy, falsy] = &**parts;
                self.add_node(Node::Expr(value), steps);
                Some((Choice, vec![of("true", truthy), of("false", falsy)]))
            }
            ExprKind::Otherwise(value, handler) => {
                let value = self.create_branch("", Node::Expr(value));
                Some((Scope, vec![value, of("on failure", handler)]))
            }
            ExprKind::Match(subject, arms) => {
                self.add_node(Node::Expr(subject), steps);
                Some((Choice, arms.iter().map(|arm| of("", &arm.body)).collect()))
            }
            ExprKind::MatchIntent(_, arms) => {
                let arms = arms.iter().map(|(label, body)| {
                    of(label.as_ref().map_or("else", |label| &label.text), body)
                });
                Some((Choice, arms.collect()))
            }
            ExprKind::Fork(branches, _) => {
                let branches = branches.iter().map(|(name, branch)| {
                    self.create_branch(
                        name.as_ref().map_or("", |name| &name.text),
                        Node::Expr(branch),
                    )
                });
                Some((Parallel, branches.collect()))
            }
            ExprKind::Spawn(agent, _) => {
                steps.push(self.create_leaf(Agent, &agent.text, expr.span));
                None
            }
            ExprKind::Access(base, path) => {
                self.add_children::<()>(Node::Expr(expr), steps);
                self.add_access(expr.span, base.name()?, path, steps);
                None
            }
            _ => self.add_children(Node::Expr(expr), steps),
        }
    }

    fn add_access(&self, span: Span, base: &str, path: &[Step], steps: &mut Steps) {
        match (self.program.get(base).map(|declared| declared.kind()), path) {
            (Some(DeclarationKind::Agent(_)), [Step::Field(method), ..])
                if matches!(method.text.as_str(), "run" | "execute" | "continue_run") =>
            {
                steps.push(self.create_leaf(OutlineStepKind::Agent, base, span));
            }
            (Some(DeclarationKind::Flow(_) | DeclarationKind::Tool(_)), _) => {
                steps.push(self.create_leaf(OutlineStepKind::Call, base, span));
            }
            (None, [Step::Call(agents), Step::Field(last), ..]) if base == "join" => {
                let agents = agents
                    .iter()
                    .filter_map(|argument| argument.value.get_stage_agent());
                self.add_stage(&Stage::FanOut(agents.collect()), steps);
                steps.push(self.create_leaf(OutlineStepKind::Agent, &last.text, last.span));
            }
            _ => {}
        }
    }

    fn add_stage(&self, stage: &Stage, steps: &mut Steps) {
        match stage {
            Stage::Agent(agent) | Stage::Merge(agent) => {
                steps.push(self.create_leaf(OutlineStepKind::Agent, &agent.text, agent.span));
            }
            Stage::Apply(function) => match function.name() {
                Some(name) => self.add_access(function.span, name, &[], steps),
                None => self.add_node(Node::Expr(function), steps),
            },
            Stage::FanOut(agents) => {
                let (Some(first), Some(last)) = (agents.first(), agents.last()) else {
                    return;
                };
                let span = first.span.extend_to(last.span);
                steps.push(OutlineStep {
                    branches: agents
                        .iter()
                        .map(|agent| self.create_agent_branch("", agent))
                        .collect(),
                    ..self.create_leaf(OutlineStepKind::Parallel, &self.get_excerpt(span), span)
                });
            }
        }
    }

    fn is_agent(&self, name: &str) -> bool {
        let declared = self.program.get(name);
        declared.is_some_and(|declared| matches!(declared.kind(), DeclarationKind::Agent(_)))
    }

    fn create_leaf(&self, kind: OutlineStepKind, label: &str, span: Span) -> OutlineStep {
        OutlineStep {
            kind,
            label: label.to_owned(),
            span: self.file.get_location(span),
            branches: Vec::new(),
        }
    }

    fn get_excerpt(&self, span: Span) -> String {
        let text = span.get_text(&self.file.text).chars().take(MAX_LABEL_CHARS);
        let line: String = text
            .take_while(|character| !matches!(character, '\n' | '\r'))
            .collect();
        line.trim_end_matches([' ', '{']).to_owned()
    }
}
