//! The syntax tree of one file. Chains of operators, stages and accesses are flat lists, so a
//! tree is only as deep as its brackets.

mod settings;

use std::fmt;

pub use self::settings::{Constant, Setting, Settings};
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub language: Option<Label>,
    pub includes: Vec<Label>,
    pub configs: Vec<Name>,
    pub declarations: Vec<Declaration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// A string outside an expression. Its text is verbatim, and its span includes the quotes.
pub type Label = Name;

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: Name,
    pub kind: DeclarationKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum DeclarationKind {
    Agent(Agent),
    Flow(Function),
    /// `@tool(…) fn`
    Tool(Tool),
    /// `tool NAME { … }`, with its `description` and `parameters`, or its `mcp` or `python`.
    ToolSchema(Settings),
    Protocol(Vec<Field>),
    Alias(Type, Option<Label>),
    Test(Block),
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
}

#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub decorators: Vec<(Name, Settings)>,
    pub returns: Option<Type>,
    pub uses: Vec<Use>,
    pub implements: Option<Name>,
    pub properties: Settings,
    pub context: Option<Settings>,
}

impl Agent {
    /// The settings that decorators and the `context` block provide.
    pub fn collect_overrides(&self) -> Settings {
        let decorated = self.decorators.iter().filter_map(|(decorator, settings)| {
            let (argument, property) = match decorator.text.as_str() {
                "limit" => ("max_tokens", "max_tokens"),
                "timeout" => ("seconds", "timeout"),
                "retry" => ("max_attempts", "retry"),
                _ => return None,
            };
            let mut setting = settings.get(argument)?.clone();
            property.clone_into(&mut setting.name.text);
            Some(setting)
        });
        let turns = self
            .context
            .as_ref()
            .and_then(|context| context.get("max_history_turns"));
        Settings(decorated.chain(turns.cloned()).collect())
    }
}

#[derive(Clone, Debug)]
pub enum Use {
    Tool(Name),
    /// `std.NAMESPACE`, holding the namespace.
    Standard(Name),
    File(Label),
    Mcp(Label),
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tool(name) | Self::File(name) => f.write_str(&name.text),
            Self::Standard(namespace) => write!(f, "std.{}", namespace.text),
            Self::Mcp(target) => write!(f, "mcp:{}", target.text),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub returns: Option<Type>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub description: Label,
    pub options: Settings,
    pub function: Function,
}

impl Tool {
    pub fn is_high_risk(&self) -> bool {
        let level = self.options.get_text("risk_level").unwrap_or_default();
        level.eq_ignore_ascii_case("high") || level.eq_ignore_ascii_case("critical")
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub annotation: Option<Type>,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Name,
    pub annotation: Option<Type>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: Name,
    pub fields: Vec<Type>,
}

#[derive(Clone, Debug)]
pub enum Type {
    Named(Name, Vec<Type>),
    /// A protocol field's `"int"`.
    Quoted(Label),
    Optional(Box<Type>),
    Union(Vec<Type>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |types: &[Type], separator| {
            let texts: Vec<_> = types.iter().map(Type::to_string).collect();
            texts.join(separator)
        };
        match self {
            Self::Named(name, arguments) if !arguments.is_empty() => {
                write!(f, "{}[{}]", name.text, joined(arguments, ", "))
            }
            Self::Named(name, _) | Self::Quoted(name) => f.write_str(&name.text),
            Self::Optional(inner) => write!(f, "{inner}?"),
            Self::Union(members) => f.write_str(&joined(members, " | ")),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub span: Span,
}

impl Block {
    /// The code of a block that is one `python!` statement.
    pub fn as_python_block(&self) -> Option<&Label> {
        match self.statements.as_slice() {
            [
                Statement {
                    kind: StatementKind::Python(code),
                    ..
                },
            ] => Some(code),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Expr(Expr),
    /// `name = value`, or with a path `name.field[0] = value`.
    Assign(Name, Vec<Step>, Expr),
    Let(Pattern, Expr),
    Print(Vec<Expr>),
    Assert(Expr),
    Return(Option<Expr>),
    Break,
    Continue,
    /// Each condition with its block, then the `else` block.
    If(Vec<(Expr, Block)>, Option<Block>),
    While(Expr, Block),
    For(Box<For>),
    LoopUntil(Block, Expr),
    SemanticIf(Box<SemanticIf>),
    /// `try … catch`, or `try_agent … catch_correction`, whose handlers name an error type.
    Try(Block, Vec<Catch>),
    Autoloop(Settings, Block),
    WithContext(Settings, Block),
    ContextPolicy(Settings),
    VerifyType(Expr, Type),
    VerifyThat(Label, Expr),
    Reflect(Label),
    Restore(Name, Option<Expr>),
    Pass(Expr, Name),
    Hook(Hook, Block),
    Unharnessed(Option<Label>, Block),
    Python(Label),
}

#[derive(Clone, Debug)]
pub struct For {
    pub item: Pattern,
    pub index: Option<Name>,
    pub items: Expr,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct SemanticIf {
    pub condition: Label,
    pub fast_match: Option<Label>,
    pub subject: Expr,
    pub then: Block,
    pub otherwise: Option<Block>,
}

#[derive(Clone, Debug)]
pub struct Catch {
    pub binding: Name,
    pub error_type: Option<Name>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub enum Hook {
    BeforeStep,
    AfterStep,
    BeforeTool(Name),
    AfterTool(Name),
    OnError { binding: Name, error_type: Name },
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    /// Decimal digits, of any number.
    Int(String),
    Float(f64),
    Text(String),
    /// A string with `#{…}`: its texts and references in order.
    Template(Vec<Expr>),
    Name(String),
    /// `Enum::Variant`
    Variant(Box<(Name, Name)>),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Access(Box<Expr>, Vec<Step>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Pipeline(Box<Expr>, Vec<Stage>),
    /// `value ?? IfTruthy : IfFalsy`
    Route(Box<[Expr; 3]>),
    /// `value?`
    Propagate(Box<Expr>),
    Otherwise(Box<Expr>, Box<Expr>),
    /// The body of a match arm or of `otherwise`.
    Block(Block),
    Match(Box<Expr>, Vec<Arm>),
    /// Arms by intent; the arm without a label is `_`.
    MatchIntent(Box<Expr>, Vec<(Option<Label>, Expr)>),
    Snapshot,
    Spawn(Box<Name>, Vec<Argument>),
    Await(Name),
    /// Branches, each with the name it binds, and the merge strategy.
    Fork(Vec<(Option<Name>, Expr)>, Box<Name>),
}

impl Expr {
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Returns the agent of a stage: `A`, or `A.run(…)`.
    pub fn get_stage_agent(&self) -> Option<Name> {
        let agent = match &self.kind {
            ExprKind::Access(base, steps) => match steps.as_slice() {
                [Step::Field(method), Step::Call(_)] if method.text == "run" => base,
                _ => return None,
            },
            _ => self,
        };
        Some(Name {
            text: agent.name()?.to_owned(),
            span: agent.span,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Field(Name),
    Index(Expr),
    Call(Vec<Argument>),
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub enum Stage {
    /// `>> Agent`
    Agent(Name),
    /// `|> function(…)`
    Apply(Expr),
    /// `|>> [A, B]`
    FanOut(Vec<Name>),
    /// `&>> Agent`
    Merge(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Coalesce,
    Fallback,
    And,
    Or,
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        use Operator::*;
        matches!(
            self,
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual
        )
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Coalesce => "??",
            Self::Fallback => "fallback",
            Self::And => "and",
            Self::Or => "or",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Wildcard,
    Literal(Expr),
    Binding(Name),
    /// `Enum::Variant(…)`. Without brackets it matches whatever the variant holds.
    Variant(Box<(Name, Name)>, Option<Vec<Pattern>>),
    /// `(a, b)` or `[a, b ..rest]`
    List(Vec<Pattern>, Option<Name>),
    /// `{key, other: pattern ..rest}`
    Map(Vec<(Name, Pattern)>, Option<Name>),
}
