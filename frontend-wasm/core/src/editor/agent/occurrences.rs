//! The names in an agent program and the files that it includes.

use std::collections::HashSet;

use crate::agent::Program;
use crate::agent::tree::{
    Block, Constant, Declaration, DeclarationKind, Expr, ExprKind, Function, Hook, Name, Parameter,
    Pattern, StatementKind, Step, Tool, Type, Use,
};
use crate::agent::walk::Node;
use crate::editor::references::{Namespace, Occurrence};
use crate::source::Span;

pub fn collect_occurrences(program: &Program) -> Vec<Occurrence> {
    let mut collector = Collector {
        program,
        file: 0,
        occurrences: Vec::new(),
    };
    for (file, loaded) in program.files().iter().enumerate() {
        collector.file = file;
        loaded
            .parsed
            .module
            .declarations
            .iter()
            .for_each(|declaration| collector.visit_declaration(declaration));
    }
    collector.occurrences
}

/// Returns `parameters`, then each binding of a variable in `body`.
pub fn collect_variables<'a>(parameters: &'a [Parameter], body: &'a Block) -> Vec<&'a Name> {
    let mut names: Vec<&Name> = parameters.iter().map(|parameter| &parameter.name).collect();
    Node::Block(body)
        .visit_descendants(&mut |node| node.visit_bindings(&mut |name| names.push(name)));
    names
}

struct Collector<'a> {
    program: &'a Program,
    file: usize,
    occurrences: Vec<Occurrence>,
}

impl Collector<'_> {
    fn add_occurrence(&mut self, span: Span, namespace: Namespace, declares: bool) {
        self.occurrences.push(Occurrence {
            file: self.file,
            span,
            namespace,
            declares,
        });
    }

    fn add_global_reference(&mut self, name: &Name) {
        self.add_occurrence(name.span, Namespace::Global, false);
    }

    fn visit_declaration(&mut self, declaration: &Declaration) {
        if !matches!(declaration.kind, DeclarationKind::Test(_)) {
            let is_effective = self
                .program
                .get(&declaration.name.text)
                .is_some_and(|declared| std::ptr::eq(declared.declaration, declaration));
            self.add_occurrence(declaration.name.span, Namespace::Global, is_effective);
        }
        match &declaration.kind {
            DeclarationKind::Agent(agent) => {
                let tools = agent.uses.iter().filter_map(|entry| {
                    if let Use::Tool(name) = entry {
                        Some(name)
                    } else {
                        None
                    }
                });
                tools
                    .chain(&agent.implements)
                    .for_each(|name| self.add_global_reference(name));
                self.visit_types(&agent.returns);
                agent
                    .context
                    .iter()
                    .flat_map(|context| &context.0)
                    .for_each(|setting| self.visit_constant(&setting.value));
            }
            DeclarationKind::Flow(function) | DeclarationKind::Tool(Tool { function, .. }) => {
                let Function {
                    parameters,
                    returns,
                    ..
                } = function;
                self.visit_types(
                    parameters
                        .iter()
                        .flat_map(|parameter| &parameter.annotation)
                        .chain(returns),
                );
            }
            DeclarationKind::Protocol(fields) | DeclarationKind::Struct(fields) => {
                self.visit_types(fields.iter().flat_map(|field| &field.annotation));
            }
            DeclarationKind::Alias(ty, _) => self.visit_types([ty]),
            DeclarationKind::Enum(variants) => {
                self.visit_types(variants.iter().flat_map(|variant| &variant.fields))
            }
            DeclarationKind::ToolSchema(_) | DeclarationKind::Test(_) => {}
        }
        if let Some((parameters, body)) = declaration.get_code() {
            self.visit_code(
                parameters,
                body,
                Namespace::Variables(self.file, declaration.span),
            );
        }
    }

    /// Records an agent that another's `context` names.
    fn visit_constant(&mut self, constant: &Constant) {
        if let Constant::Word(name) = constant
            && self.program.get(&name.text).is_some()
        {
            self.add_global_reference(name);
        }
    }

    fn visit_types<'t>(&mut self, types: impl IntoIterator<Item = &'t Type>) {
        let mut pending: Vec<&Type> = types.into_iter().collect();
        while let Some(ty) = pending.pop() {
            match ty {
                Type::Named(name, arguments) => {
                    self.add_global_reference(name);
                    pending.extend(arguments);
                }
                Type::Optional(inner) => pending.push(inner),
                Type::Union(members) => pending.extend(members),
                Type::Quoted(_) => {}
            }
        }
    }

    fn visit_code(&mut self, parameters: &[Parameter], body: &Block, local: Namespace) {
        let mut variable_names = HashSet::new();
        for name in collect_variables(parameters, body) {
            self.add_occurrence(name.span, local, variable_names.insert(name.text.as_str()));
        }
        Node::Block(body).visit_descendants(&mut |node| {
            node.visit_references(&mut |name, span| {
                self.add_occurrence(
                    span,
                    if variable_names.contains(name) {
                        local
                    } else {
                        Namespace::Global
                    },
                    false,
                )
            });
            match node {
                Node::Statement(statement) => match &statement.kind {
                    StatementKind::VerifyType(_, ty) => self.visit_types([ty]),
                    StatementKind::Hook(Hook::BeforeTool(tool) | Hook::AfterTool(tool), _) => {
                        self.add_global_reference(tool)
                    }
                    _ => {}
                },
                Node::Expr(Expr {
                    kind: ExprKind::Access(base, steps),
                    ..
                }) => self.visit_call(base, steps),
                Node::Pattern(Pattern::Map(entries, _)) => {
                    for (key, pattern) in entries {
                        if matches!(pattern, Pattern::Binding(name) if name.span == key.span) {
                            self.add_occurrence(key.span, Namespace::Keys, false);
                        }
                    }
                }
                Node::Block(_) | Node::Expr(_) | Node::Pattern(_) => {}
            }
        });
    }

    /// Records the named arguments of a call to a flow or tool, and the agent in `join(A, B).Agent(…)`.
    fn visit_call(&mut self, base: &Expr, steps: &[Step]) {
        match (base.name(), steps) {
            (Some("join"), [Step::Call(_), Step::Field(agent), ..]) => {
                self.add_global_reference(agent)
            }
            (Some(name), [Step::Call(arguments), ..])
                if let Some(callee) = self.program.get(name) =>
            {
                let parameters = Namespace::Variables(callee.file_index, callee.declaration.span);
                arguments
                    .iter()
                    .flat_map(|argument| &argument.name)
                    .for_each(|name| self.add_occurrence(name.span, parameters, false));
            }
            _ => {}
        }
    }
}
