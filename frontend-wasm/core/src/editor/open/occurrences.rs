//! The names in a 3.0 program: in its own syntax, in examples, and in Python code and intents.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::AnyNodeRef;

use crate::editor::references::{Namespace, Occurrence};
use crate::open::program::{Goal, ImplementationKind, Program};
use crate::open::python::{
    Convention, check_candidate, convert_range, find_function, is_keyword, list_free_names,
    parse_code, visit_nodes,
};
use crate::open::syntax::{GoalSpans, Kind, Role, Syntax, strings};
use crate::source::Span;

/// Returns the occurrences in `syntax`, the file with the index `file`. Its goals start at the index
/// `first_goal` of the linked `program`.
pub fn collect_occurrences(
    program: &Program,
    syntax: &Syntax,
    source: &str,
    file: usize,
    first_goal: usize,
) -> Vec<Occurrence> {
    let mut occurrences = Vec::new();
    let mut add = |span, namespace, declares| {
        occurrences.push(Occurrence {
            file,
            span,
            namespace,
            declares,
        })
    };
    let goals = &syntax.spans.goals;
    let mut after_dot = false;
    for (token, role) in syntax.tokens.iter().zip(&syntax.roles) {
        // Handlers are numbered after the goals.
        let handler = || {
            program.goals.len()
                + syntax
                    .spans
                    .handlers
                    .partition_point(|handler| handler.whole.end <= token.span.start)
        };
        match role {
            Role::GoalName | Role::GoalUse => {
                add(token.span, Namespace::Global, *role == Role::GoalName)
            }
            Role::RecordName | Role::TypeUse => {
                add(token.span, Namespace::Types, *role == Role::RecordName)
            }
            Role::ProgramParameter | Role::ProgramParameterUse
                if token.kind == Kind::Name && !after_dot =>
            {
                add(
                    token.span,
                    Namespace::ProgramParameters,
                    *role == Role::ProgramParameter,
                );
            }
            Role::Binding | Role::BindingUse => add(
                token.span,
                Namespace::Local(handler()),
                *role == Role::Binding,
            ),
            _ => {}
        }
        after_dot = token.kind == Kind::Dot;
    }
    let goal_indexes: HashMap<&str, usize> = program
        .goals
        .iter()
        .map(|goal| goal.name.as_str())
        .zip(0..)
        .collect();
    let definitions = program
        .types
        .iter()
        .filter(|definition| definition.alias.is_some());
    let aliases: HashSet<&str> = definitions.map(|alias| alias.name.as_str()).collect();
    for record in &syntax.spans.records {
        // The only field of `type T = {Key: Value}` is the key type of a map.
        if let [key] = record.fields.as_slice()
            && aliases.contains(record.name.get_text(source))
        {
            add(key.name, Namespace::Types, false);
        }
    }
    for (index, (goal, spans)) in (first_goal..).zip(syntax.program.goals.iter().zip(goals)) {
        let local = Namespace::Local(index);
        spans
            .parameters
            .iter()
            .for_each(|parameter| add(parameter.name, local, true));
        spans
            .checks
            .iter()
            .for_each(|check| add(check.value, Namespace::Checks, false));
        for (key, _) in spans
            .examples
            .iter()
            .flat_map(|example| syntax.list_items(example.input))
        {
            key.into_iter()
                .for_each(|key| add(strip_quotes(key, source), local, false));
        }
        let dependencies: HashMap<&str, usize> = goal
            .depends_on
            .iter()
            .filter_map(|name| Some((name.as_str(), *goal_indexes.get(name.as_str())?)))
            .collect();
        for (text, string, names) in list_python_names(goal, spans) {
            let origins = strings::Origins::new(source, string);
            for (span, is_in_scope) in names {
                let name = span.get_text(text);
                if is_in_scope
                    && goal
                        .parameters
                        .iter()
                        .any(|parameter| parameter.name == name)
                {
                    add(origins.map_span(span), local, false);
                } else if name == goal.name || dependencies.contains_key(name) {
                    add(origins.map_span(span), Namespace::Global, false);
                }
            }
        }
        for (text, string) in list_embedded_texts(goal, spans) {
            let origins = strings::Origins::new(source, string);
            scan_references(text, local, &dependencies, &mut |word, namespace| {
                add(origins.map_span(word), namespace, false)
            });
        }
    }
    occurrences
}

fn strip_quotes(key: Span, source: &str) -> Span {
    let text = key.get_text(source);
    let start = key.range().end - text.trim_start_matches('"').len();
    Span::new(start, start + text.trim_matches('"').len())
}

/// The span of a name in Python code, and whether the goal's parameters are in scope there.
type PythonName = (Span, bool);

/// Returns each expression and native implementation of `goal`, with the span of its string literal
/// and its names.
fn list_python_names<'a>(
    goal: &'a Goal,
    spans: &GoalSpans,
) -> Vec<(&'a str, Span, Vec<PythonName>)> {
    let requires = goal.requires.iter().zip(spans.requires.iter().copied());
    let requires = requires.map(|(expression, span)| (expression, span, &[][..]));
    let properties = goal.properties.iter().zip(&spans.properties);
    let properties = properties.map(|(property, spans)| {
        (
            &property.expression,
            spans.expression,
            &property.variables[..],
        )
    });
    let mut texts: Vec<_> = requires
        .chain(properties)
        .map(|(expression, string, variables)| {
            let mut names = list_free_names(expression).unwrap_or_default();
            names.retain(|(name, _)| variables.iter().all(|variable| variable.name != *name));
            let names = names
                .into_iter()
                .map(|(_, span)| (span, variables.is_empty()));
            (expression.as_str(), string, names.collect())
        })
        .collect();
    if let Some((code, string)) = get_inline_code(goal, spans) {
        texts.push((code, string, list_native_names(code, goal)));
    }
    texts
}

/// Returns whether a symbol of `namespace` that is called `name` would collide with a name in the
/// code or the expressions of `goal`.
pub fn has_python_name(goal: &Goal, name: &str, namespace: Namespace) -> bool {
    let properties = goal.properties.iter().map(|property| &property.expression);
    let mut texts: Vec<String> = goal
        .requires
        .iter()
        .chain(properties)
        .map(|expression| format!("({expression}\n)"))
        .collect();
    let code = goal
        .implementation
        .iter()
        .filter(|code| code.kind.is_executable());
    // The parameters of `solve(inputs)` are keys, not names.
    let code = code.filter(|code| {
        namespace == Namespace::Global
            || check_candidate(&code.body, goal) == Ok(Convention::Native)
    });
    texts.extend(code.map(|code| code.body.clone()));
    let mut is_found = !texts.is_empty() && is_keyword(name);
    for module in texts.iter().flat_map(|text| parse_code(text)) {
        visit_nodes(module.syntax().into(), &mut |node| {
            is_found |= match node {
                AnyNodeRef::ExprName(other) => other.id == name,
                AnyNodeRef::Parameter(parameter) => parameter.name.as_str() == name,
                AnyNodeRef::StmtFunctionDef(function) => function.name.as_str() == name,
                _ => false,
            };
            !is_found
        });
    }
    is_found
}

/// Returns the names in `code`, if it defines the goal's own function.
fn list_native_names(code: &str, goal: &Goal) -> Vec<PythonName> {
    let Ok(module) = parse_code(code) else {
        return Vec::new();
    };
    let function = find_function(module.suite(), &goal.name);
    let Some(function) = function.filter(|_| check_candidate(code, goal) == Ok(Convention::Native))
    else {
        return Vec::new();
    };
    let mut names = vec![(convert_range(function.name.range), false)];
    visit_nodes(module.syntax().into(), &mut |node| {
        let range = match node {
            AnyNodeRef::ExprName(name) => name.range,
            AnyNodeRef::Parameter(parameter) => parameter.name.range,
            _ => return true,
        };
        names.push((convert_range(range), function.range.contains_range(range)));
        true
    });
    names
}

/// Returns the Python code that is written in the source, with the span of its string literal.
fn get_inline_code<'a>(goal: &'a Goal, spans: &GoalSpans) -> Option<(&'a str, Span)> {
    let code = goal.implementation.as_ref().filter(|code| match code.kind {
        ImplementationKind::Python => spans.implementation_file.is_none(),
        // Renaming in TypeScript needs a parser, which the wasm lacks.
        ImplementationKind::TypeScript | ImplementationKind::Value => false,
    });
    Some(code?.body.as_str()).zip(spans.implementation)
}

/// Returns the goal's intent and Python code, each with the span of its string literal.
fn list_embedded_texts<'a>(
    goal: &'a Goal,
    spans: &GoalSpans,
) -> impl Iterator<Item = (&'a str, Span)> {
    spans
        .intent
        .map(|span| (goal.intent.as_str(), span))
        .into_iter()
        .chain(get_inline_code(goal, spans))
}

/// Finds `inputs["parameter"]`, `["dependencies"]["goal"]` and `function(parameter=…)`.
/// `dependencies` has the index of each goal that this one depends on.
fn scan_references(
    text: &str,
    local: Namespace,
    dependencies: &HashMap<&str, usize>,
    visit: &mut dyn FnMut(Span, Namespace),
) {
    const QUOTES: [char; 2] = ['"', '\''];
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let inputs = text
        .split_once("def solve(")
        .and_then(|(_, rest)| rest.trim_start().split(is_separator).next());
    // For each open parenthesis, the function that it calls.
    let mut calls: Vec<Option<usize>> = Vec::new();
    let mut offset = 0;
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let span = Span::new(offset, offset + word.len());
        let (before, after) = (
            text.get(..offset).unwrap_or_default(),
            text.get(span.range().end..).unwrap_or_default(),
        );
        offset += piece.len();
        let indexed = before
            .strip_suffix(QUOTES)
            .filter(|_| after.starts_with(QUOTES));
        let container =
            indexed.and_then(|before| before.strip_suffix('[').or(before.strip_suffix(".get(")));
        let called = (after.starts_with('(') && !before.ends_with('.'))
            .then(|| dependencies.get(word).copied())
            .flatten();
        let from_dependencies = container.is_some_and(|container| {
            container
                .trim_end_matches([']', ')', '"', '\''])
                .ends_with("dependencies")
        });
        if called.is_some() || from_dependencies && dependencies.contains_key(word) {
            visit(span, Namespace::Global);
        } else if let Some(variable) =
            container.and_then(|container| container.rsplit(is_separator).next())
            && (variable == "inputs" || !variable.is_empty() && Some(variable) == inputs)
        {
            visit(span, local);
        } else if let Some(Some(function)) = calls.last()
            && !word.is_empty()
            && after
                .trim_start()
                .strip_prefix('=')
                .is_some_and(|value| !value.starts_with('='))
        {
            visit(span, Namespace::Local(*function));
        }
        if after.starts_with('(') {
            calls.push(called);
        } else if after.starts_with(')') {
            calls.pop();
        }
    }
}
