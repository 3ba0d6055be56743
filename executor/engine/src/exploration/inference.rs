//! Infers a narrower type for each `Json` in a signature from the known inputs.

use nexa_core::json::Json;
use nexa_core::open::types::{Parameter, Type};

/// Returns `parameters` with the types that their values in `inputs` have in common.
pub fn infer_parameters(parameters: &[Parameter], inputs: &[Json]) -> Vec<Parameter> {
    let infer = |parameter: &Parameter| {
        let values = inputs.iter().filter_map(|input| input.get(&parameter.name));
        Parameter::new(&parameter.name, infer_type(&parameter.ty, values.collect()))
    };
    parameters.iter().map(infer).collect()
}

fn infer_type(declared: &Type, values: Vec<&Json>) -> Type {
    let list_children = || {
        values
            .iter()
            .flat_map(|value| value.list_children())
            .collect()
    };
    let are_all = |is_match: fn(&Json) -> bool| {
        !values.is_empty() && values.iter().all(|value| is_match(value))
    };
    match declared {
        Type::List(item) => infer_tuple(item, &values)
            .unwrap_or_else(|| Type::List(infer_type(item, list_children()).into())),
        Type::Map(key, item) => Type::Map(key.clone(), infer_type(item, list_children()).into()),
        Type::Json if are_all(|value| matches!(value, Json::Int(_))) => Type::Int,
        Type::Json if are_all(|value| matches!(value, Json::Float(_))) => Type::Float,
        Type::Json if are_all(|value| matches!(value, Json::String(_))) => Type::String,
        Type::Json if are_all(|value| matches!(value, Json::Bool(_))) => Type::Bool,
        Type::Json if are_all(|value| matches!(value, Json::Array(_))) => {
            infer_type(&Type::List(Type::Json.into()), values)
        }
        Type::Json if are_all(|value| matches!(value, Json::Object(_))) => {
            infer_type(&Type::Map(Type::String.into(), Type::Json.into()), values)
        }
        _ => declared.clone(),
    }
}

/// Returns a tuple if `arrays` are several lists of one length whose positions differ in type.
fn infer_tuple(item: &Type, arrays: &[&Json]) -> Option<Type> {
    let arrays: Vec<&[Json]> = arrays
        .iter()
        .map(|array| array.as_array())
        .collect::<Option<_>>()?;
    let length = arrays.first()?.len();
    if arrays.len() < 3 || arrays.iter().any(|array| array.len() != length) {
        return None;
    }
    let infer_position = |index| {
        infer_type(
            item,
            arrays.iter().filter_map(|array| array.get(index)).collect(),
        )
    };
    let items: Vec<Type> = (0..length).map(infer_position).collect();
    let has_several_types = items.iter().any(|ty| Some(ty) != items.first());
    has_several_types.then_some(Type::Tuple(items))
}
