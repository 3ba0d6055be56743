//! The tree as JSON, for tools outside Rust.

use serde_json::{Map, Value, json};

use super::program::{Declared, File, Program};
use super::tree::{
    Argument, Block, DeclarationKind, Expr, ExprKind, Field, Function, Hook, Name, Pattern,
    Settings, Stage, Statement, StatementKind, Step, Type,
};
use crate::source::Span;

/// A node's `type`, and its other fields.
type Shape = (&'static str, Fields);
type Fields = Vec<(&'static str, Value)>;

/// Builds a [`Shape`], writing each field with [`ToAst`].
macro_rules! shape {
    ($file:expr, $kind:literal $(, $key:ident: $value:expr)*) => {
        ($kind, vec![$((stringify!($key), $value.to_ast($file))),*])
    };
}

pub(super) fn convert_program(program: &Program) -> Value {
    let includes = program.files().iter().flat_map(|file| {
        let includes = file.parsed.module.includes.iter();
        includes.map(|path| {
            convert_node(
                file,
                path.span,
                shape!(file, "IncludeStatement", path: path),
            )
        })
    });
    let body = program.list_declarations().map(|declared| {
        let shape = convert_declaration(declared);
        convert_node(declared.file, declared.declaration.span, shape)
    });
    let fields = vec![
        ("includes", includes.collect()),
        ("configs", program.list_configs().into()),
        ("body", body.collect()),
        ("annotations", json!(program.list_annotations())),
    ];
    convert_shape(("Program", fields)).into()
}

fn convert_shape((kind, fields): Shape) -> Map<String, Value> {
    let fields = [("type", kind.into())].into_iter().chain(fields);
    fields.map(|(key, value)| (key.to_owned(), value)).collect()
}

fn convert_node(file: &File, span: Span, mut shape: Shape) -> Value {
    let at = file.get_location(span);
    let corners = [
        ("line", at.line),
        ("column", at.column),
        ("end_line", at.end_line),
        ("end_column", at.end_column),
    ];
    shape.1.push(("_source_path", (*file.path).into()));
    shape.1.push(("_span", corners.into_iter().collect()));
    convert_shape(shape).into()
}

/// A declaration's kind, then its name and contents.
pub(super) fn convert_declaration(declared: Declared<'_>) -> Shape {
    let f = declared.file;
    let with = |(kind, mut fields): Shape, function: &Function| {
        let parameters = function.parameters.iter().map(|item| {
            let shape =
                shape!(f, "Parameter", name: item.name, annotation: item.annotation, default: item.default);
            convert_node(f, item.name.span, shape)
        });
        fields.push(("parameters", parameters.collect()));
        fields.extend(shape!(f, "", return_type: function.returns, body: function.body).1);
        (kind, fields)
    };
    let (kind, mut fields) = match declared.kind() {
        DeclarationKind::Agent(item) => {
            let uses: Value = item.uses.iter().map(ToString::to_string).collect();
            shape!(f, "AgentDeclaration", decorators: item.decorators, return_type: item.returns,
                uses: uses, implements: item.implements, properties: item.properties,
                context: item.context)
        }
        DeclarationKind::Flow(function) => with(shape!(f, "FlowDeclaration"), function),
        DeclarationKind::Tool(item) => with(
            shape!(f, "ToolAnnotation", description: item.description, options: item.options),
            &item.function,
        ),
        DeclarationKind::ToolSchema(item) => shape!(f, "ToolDeclaration", properties: item),
        DeclarationKind::Protocol(item) => shape!(f, "ProtocolDeclaration", fields: item),
        DeclarationKind::Struct(item) => shape!(f, "StructDeclaration", fields: item),
        DeclarationKind::Alias(item, text) => {
            shape!(f, "TypeDeclaration", definition: item, constraint: text)
        }
        DeclarationKind::Test(body) => shape!(f, "TestDeclaration", body: body),
        DeclarationKind::Enum(variants) => {
            let variants = variants.iter().map(|item| {
                let shape = shape!(f, "Variant", name: item.name, fields: item.fields);
                convert_node(f, item.name.span, shape)
            });
            ("EnumDeclaration", vec![("variants", variants.collect())])
        }
    };
    fields.insert(0, ("name", declared.name().into()));
    (kind, fields)
}

trait ToAst {
    fn to_ast(&self, file: &File) -> Value;
}

macro_rules! to_ast {
    ($($kind:ty => |$item:ident, $file:pat_param| $value:expr;)*) => {$(
        impl ToAst for $kind {
            fn to_ast(&self, $file: &File) -> Value {
                let $item = self;
                $value
            }
        }
    )*};
}

to_ast! {
    Value => |item, _| item.clone();
    str => |item, _| item.into();
    Name => |item, _| item.text.as_str().into();
    Type => |item, _| item.to_string().into();
    Settings => |item, _| item.to_json();
    Block => |item, f| item.statements.to_ast(f);
    Statement => |item, f| convert_node(f, item.span, convert_statement(f, &item.kind));
    Expr => |item, f| convert_node(f, item.span, convert_expr(f, &item.kind));
    Pattern => |item, f| convert_shape(convert_pattern(f, item)).into();
    Field => |item, f| convert_node(f, item.name.span, shape!(f, "Field", name: item.name, annotation: item.annotation));
    Argument => |item, f| convert_node(f, item.value.span, shape!(f, "Argument", name: item.name, value: item.value));
    Step => |item, f| convert_shape(match item {
        Step::Field(name) => shape!(f, "Field", name: name),
        Step::Index(index) => shape!(f, "Index", index: index),
        Step::Call(arguments) => shape!(f, "Call", arguments: arguments),
    }).into();
    Stage => |item, f| convert_shape(match item {
        Stage::Agent(agent) => shape!(f, "AgentStage", agent: agent),
        Stage::Apply(function) => shape!(f, "ApplyStage", function: function),
        Stage::FanOut(agents) => shape!(f, "FanOutStage", agents: agents),
        Stage::Merge(agent) => shape!(f, "MergeStage", agent: agent),
    }).into();
}

impl<T: ToAst> ToAst for Option<T> {
    fn to_ast(&self, file: &File) -> Value {
        self.as_ref().map_or(Value::Null, |item| item.to_ast(file))
    }
}

impl<T: ToAst> ToAst for Vec<T> {
    fn to_ast(&self, file: &File) -> Value {
        self.iter().map(|item| item.to_ast(file)).collect()
    }
}

impl<A: ToAst, B: ToAst> ToAst for (A, B) {
    fn to_ast(&self, file: &File) -> Value {
        vec![self.0.to_ast(file), self.1.to_ast(file)].into()
    }
}

#[rustfmt::skip]
fn convert_statement(f: &File, kind: &StatementKind) -> Shape {
    use StatementKind as S;
    match kind {
        S::Expr(item) => shape!(f, "ExpressionStatement", expression: item),
        S::Assign(name, path, item) => shape!(f, "AssignmentStatement", target: name, path: path, value: item),
        S::Let(pattern, item) => shape!(f, "LetStatement", pattern: pattern, value: item),
        S::Print(values) => shape!(f, "PrintStatement", arguments: values),
        S::Assert(item) => shape!(f, "AssertStatement", expression: item),
        S::Return(item) => shape!(f, "ReturnStatement", value: item),
        S::Break => shape!(f, "BreakStatement"),
        S::Continue => shape!(f, "ContinueStatement"),
        S::If(branches, otherwise) => shape!(f, "IfStatement", branches: branches, otherwise: otherwise),
        S::While(item, body) => shape!(f, "WhileStatement", condition: item, body: body),
        S::For(item) => shape!(f, "ForEachStatement", item: item.item, index: item.index, iterable: item.items, body: item.body),
        S::LoopUntil(body, item) => shape!(f, "LoopUntilStatement", body: body, condition: item),
        S::SemanticIf(item) => shape!(f, "SemanticIfStatement", condition: item.condition,
            fast_match: item.fast_match, subject: item.subject, body: item.then, otherwise: item.otherwise),
        S::Try(body, catches) => {
            let handlers = catches.iter().map(|item| convert_node(f, item.body.span,
                shape!(f, "Catch", binding: item.binding, error_type: item.error_type, body: item.body)));
            ("TryStatement", vec![("body", body.to_ast(f)), ("handlers", handlers.collect())])
        }
        S::Autoloop(options, body) => shape!(f, "AutoLoopStatement", options: options, body: body),
        S::WithContext(options, body) => shape!(f, "WithContextStatement", options: options, body: body),
        S::ContextPolicy(options) => shape!(f, "ContextPolicyStatement", options: options),
        S::VerifyType(item, expected) => shape!(f, "VerifyStatement", value: item, satisfies: expected),
        S::VerifyThat(predicate, item) => shape!(f, "VerifyStatement", value: item, predicate: predicate),
        S::Reflect(text) => shape!(f, "ReflectStatement", text: text),
        S::Restore(name, item) => shape!(f, "RestoreStatement", snapshot: name, condition: item),
        S::Pass(item, actor) => shape!(f, "PassStatement", message: item, actor: actor),
        S::Hook(Hook::BeforeStep, body) => shape!(f, "LifecycleHook", hook: "before_step", body: body),
        S::Hook(Hook::AfterStep, body) => shape!(f, "LifecycleHook", hook: "after_step", body: body),
        S::Hook(Hook::BeforeTool(tool), body) => shape!(f, "LifecycleHook", hook: "before_tool", tool: tool, body: body),
        S::Hook(Hook::AfterTool(tool), body) => shape!(f, "LifecycleHook", hook: "after_tool", tool: tool, body: body),
        S::Hook(Hook::OnError { binding, error_type }, body) => shape!(f, "LifecycleHook",
            hook: "on_error", binding: binding, error_type: error_type, body: body),
        S::Unharnessed(reason, body) => shape!(f, "UnharnessedStatement", reason: reason, body: body),
        S::Python(code) => shape!(f, "PythonEscapeStatement", code: code),
    }
}

#[rustfmt::skip]
fn convert_expr(f: &File, kind: &ExprKind) -> Shape {
    use ExprKind as E;
    match kind {
        E::Null => shape!(f, "NullLiteral"),
        E::Bool(item) => ("BooleanLiteral", vec![("value", (*item).into())]),
        E::Int(digits) => shape!(f, "IntLiteral", digits: digits),
        E::Float(item) => ("FloatLiteral", vec![("value", (*item).into())]),
        E::Text(item) => shape!(f, "StringLiteral", value: item),
        E::Template(parts) => shape!(f, "InterpolatedString", parts: parts),
        E::Name(item) => shape!(f, "Identifier", value: item),
        E::Variant(item) => shape!(f, "VariantExpression", enumeration: item.0, variant: item.1),
        E::List(items) => shape!(f, "ListLiteral", items: items),
        E::Map(entries) => shape!(f, "MapLiteral", entries: entries),
        E::Access(base, steps) => shape!(f, "AccessExpression", base: base, steps: steps),
        E::Not(item) => shape!(f, "UnaryExpression", operator: "not", operand: item),
        E::Negate(item) => shape!(f, "UnaryExpression", operator: "-", operand: item),
        E::Chain(first, rest) => {
            let operators: Value = rest.iter().map(|link| link.0.symbol()).collect();
            let operands = [&**first].into_iter().chain(rest.iter().map(|link| &link.1));
            let operands = operands.map(|item| item.to_ast(f)).collect();
            ("BinaryExpression", vec![("operators", operators), ("operands", operands)])
        }
        E::Pipeline(input, stages) => shape!(f, "PipelineExpression", input: input, stages: stages),
        E::Route(parts) => {
            let [value, truthy, falsy] = &**parts;
            shape!(f, "RouteExpression", value: value, if_true: truthy, if_false: falsy)
        }
        E::Propagate(item) => shape!(f, "PropagateExpression", value: item),
        E::Otherwise(item, handler) => shape!(f, "OtherwiseExpression", value: item, handler: handler),
        E::Block(body) => shape!(f, "BlockExpression", body: body),
        E::Match(subject, arms) => {
            let arms = arms.iter().map(|item| convert_node(f, item.body.span,
                shape!(f, "MatchArm", pattern: item.pattern, guard: item.guard, body: item.body)));
            ("MatchExpression", vec![("subject", subject.to_ast(f)), ("arms", arms.collect())])
        }
        E::MatchIntent(subject, arms) => shape!(f, "MatchIntentExpression", subject: subject, arms: arms),
        E::Snapshot => shape!(f, "SnapshotExpression"),
        E::Spawn(agent, arguments) => shape!(f, "SpawnExpression", agent: agent, arguments: arguments),
        E::Await(actor) => shape!(f, "AwaitExpression", actor: actor),
        E::Fork(branches, strategy) => shape!(f, "ForkExpression", branches: branches, merge: strategy),
    }
}

#[rustfmt::skip]
fn convert_pattern(f: &File, pattern: &Pattern) -> Shape {
    match pattern {
        Pattern::Wildcard => shape!(f, "WildcardPattern"),
        Pattern::Literal(item) => shape!(f, "LiteralPattern", value: item),
        Pattern::Binding(name) => shape!(f, "BindingPattern", name: name),
        Pattern::Variant(item, fields) => shape!(f, "VariantPattern", enumeration: item.0, variant: item.1, fields: fields),
        Pattern::List(items, rest) => shape!(f, "ListPattern", items: items, rest: rest),
        Pattern::Map(entries, rest) => shape!(f, "MapPattern", entries: entries, rest: rest),
    }
}
