//! Describes a candidate, its signature and its callees for the sandbox.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexa_core::json::{Json, to_canonical};
use nexa_core::open::program::{Goal, Implementation};
use nexa_core::open::python::{Convention, check_candidate};
use nexa_core::open::types::{Type, TypeDefinition, Types};
use nexa_core::open::{Target, typescript};
use nexa_sandbox::{Candidate, Signature};
use serde_json::{Map, Value, json};

use crate::build::dependencies::Function;
use crate::target::python;
use crate::target::typescript::stripping::strip_types;
use crate::task::Task;

/// Returns `implementation` with its transitive callees, as the sandbox loads it.
pub fn link_candidate(task: &Task, implementation: &Implementation) -> Candidate {
    let (types, upstream) = (task.types, &task.upstream);
    let main = link_function(
        types,
        task.goal,
        implementation,
        &upstream.functions,
        &upstream.value_types,
    );
    let reachable = upstream.list_reachable_functions();
    let link_callee = |callee: &&Function| {
        let mut function = link_function(
            types,
            &callee.goal,
            &callee.implementation,
            &callee.callees,
            &callee.value_types,
        );
        function
            .signature
            .dependencies
            .clone_from(&callee.dependencies_json);
        function
    };
    let functions: Vec<_> = reachable.iter().map(link_callee).collect();
    let imports = match types.target {
        Target::Python => {
            let sources = functions
                .iter()
                .chain([&main])
                .map(|function| function.source.as_str());
            python::link::list_imports(sources, task.goal, types)
        }
        Target::TypeScript => Vec::new(),
    };
    Candidate {
        main,
        functions,
        imports,
        dependencies: Some(to_canonical(&upstream.values)),
    }
}

fn link_function(
    types: &Types,
    goal: &Goal,
    implementation: &Implementation,
    callees: &[Arc<Function>],
    value_types: &BTreeMap<String, Type>,
) -> nexa_sandbox::Function {
    let mut signature = describe_signature(goal, types);
    let callee_types = callees
        .iter()
        .flat_map(|callee| callee.goal.list_signature_types());
    let others = types.collect_reachable(value_types.values().chain(callee_types));
    signature
        .definitions
        .extend(describe_definitions(&others, types));
    let value_types = value_types
        .iter()
        .map(|(name, ty)| (name.clone(), describe_type(ty, types)));
    nexa_sandbox::Function {
        signature,
        calls: callees
            .iter()
            .map(|callee| callee.goal.name.clone())
            .collect(),
        value_types: value_types.collect(),
        ..link_source(implementation, goal, types)
    }
}

/// Returns a function that has only the members that depend on the code.
fn link_source(
    implementation: &Implementation,
    goal: &Goal,
    types: &Types,
) -> nexa_sandbox::Function {
    let (source, is_native, import_bindings) = match types.target {
        Target::Python => {
            let source = python::link::convert_to_source(implementation);
            let is_native = check_candidate(&source, goal) == Ok(Convention::Native);
            (source, is_native, Vec::new())
        }
        Target::TypeScript if implementation.kind.is_executable() => {
            let module = strip_types(&implementation.body);
            (module.source, true, module.import_bindings)
        }
        Target::TypeScript => {
            let value = Json::parse(&implementation.body).unwrap_or_default();
            let literal = typescript::format_value(&value, &goal.return_type, types);
            let code = format!("function {}() {{ return {literal}; }}", goal.name);
            (strip_types(&code).source, true, Vec::new())
        }
    };
    nexa_sandbox::Function {
        source,
        is_native,
        import_bindings,
        ..Default::default()
    }
}

pub fn describe_signature(goal: &Goal, types: &Types) -> Signature {
    let defaults = goal.list_arguments().filter_map(|parameter| {
        Some((
            parameter.name.clone(),
            parameter.default.as_ref()?.to_canonical(),
        ))
    });
    Signature {
        name: goal.name.clone(),
        parameters: goal
            .list_arguments()
            .map(|parameter| (parameter.name.clone(), describe_type(&parameter.ty, types)))
            .collect(),
        result: describe_type(&goal.return_type, types),
        defaults: defaults.collect(),
        dependencies: None,
        definitions: describe_definitions(&goal.collect_records(types), types),
    }
}

fn describe_definitions(definitions: &[&TypeDefinition], types: &Types) -> BTreeMap<String, Value> {
    let describe = |definition: &&TypeDefinition| {
        let fields = definition.fields.iter();
        let fields = fields.map(|field| (field.name.clone(), describe_type(&field.ty, types)));
        let description = match &definition.alias {
            Some(aliased) => describe_type(aliased, types),
            None => json!(["Record", fields.collect::<Map<_, _>>()]),
        };
        (definition.name.clone(), description)
    };
    definitions.iter().map(describe).collect()
}

/// Returns the description of `ty` that the sandbox's value conversion reads.
pub fn describe_type(ty: &Type, types: &Types) -> Value {
    match ty {
        // The sandbox checks the range of a bounded integer.
        Type::Int if types.target.get_max_integer().is_some() => "Int".into(),
        Type::Int | Type::String | Type::Bool | Type::Unit | Type::Enum(_) => Value::Null,
        Type::Json | Type::Repository | Type::ChangeRequest | Type::Patch => "Json".into(),
        Type::Float | Type::Decimal | Type::Date | Type::DateTime | Type::Bytes => {
            ty.to_string().into()
        }
        Type::Named(name) if types.get(name).is_some() => json!(["Named", name]),
        Type::Named(name) => name.as_str().into(),
        Type::Optional(inner) => describe_type(inner, types),
        Type::List(item) => json!(["List", describe_type(item, types)]),
        Type::Tuple(items) => {
            let items: Vec<_> = items
                .iter()
                .map(|item| describe_type(item, types))
                .collect();
            json!(["Tuple", items])
        }
        Type::Map(key, value) => {
            let key = if *types.resolve_type(key) == Type::Int {
                "Int"
            } else {
                "String"
            };
            json!(["Map", key, describe_type(value, types)])
        }
    }
}
