//! Static checks of the expression in a `property` or `requires`.

use std::collections::HashSet;

use ruff_python_ast::AnyNodeRef;
use ruff_python_parser::parse_parenthesized_expression_range;
use ruff_python_stdlib::builtins::is_python_builtin;
use ruff_text_size::{TextLen, TextRange};

use super::{
    CodeError, NEWEST_MINOR_VERSION, check_depth, convert_range, convert_syntax_error, visit_nodes,
};
use crate::diagnostic::find_closest_match;
use crate::source::Span;

/// Each name that an expression can use without an import, and its module. A name without a module
/// is itself a module.
pub const PROPERTY_IMPORTS: [(&str, Option<&str>); 12] = [
    ("Counter", Some("collections")),
    ("Decimal", Some("decimal")),
    ("Fraction", Some("fractions")),
    ("date", Some("datetime")),
    ("datetime", Some("datetime")),
    ("timedelta", Some("datetime")),
    ("timezone", Some("datetime")),
    ("itertools", None),
    ("json", None),
    ("math", None),
    ("re", None),
    ("string", None),
];

/// Checks that `expression` parses, and uses only the names in `scope`, built-in names and
/// [`PROPERTY_IMPORTS`].
pub fn check_expression(expression: &str, scope: &[&str]) -> Result<(), CodeError> {
    let imports = PROPERTY_IMPORTS.map(|(name, _)| name);
    let known = || scope.iter().chain(&imports).copied();
    for (name, span) in list_free_names(expression)? {
        if !known().any(|known| known == name)
            && !is_python_builtin(&name, NEWEST_MINOR_VERSION, false)
        {
            return Err(CodeError::UnknownName {
                suggestion: find_closest_match(&name, known()).map(str::to_owned),
                name,
                span,
            });
        }
    }
    Ok(())
}

/// Returns each use of a name that no comprehension, lambda or `:=` in `expression` binds.
pub fn list_free_names(expression: &str) -> Result<Vec<(String, Span)>, CodeError> {
    check_depth(expression)?;
    let range = TextRange::up_to(expression.text_len());
    let parsed = parse_parenthesized_expression_range(expression, range)
        .map_err(|error| convert_syntax_error(expression, &error))?;
    let (mut bound, mut used) = (HashSet::new(), Vec::new());
    visit_nodes(parsed.expr().into(), &mut |node| {
        match node {
            AnyNodeRef::ExprName(name) if name.ctx.is_load() => used.push(name),
            AnyNodeRef::ExprName(name) => drop(bound.insert(name.id.as_str())),
            AnyNodeRef::Parameter(parameter) => drop(bound.insert(parameter.name.as_str())),
            _ => {}
        }
        true
    });
    used.retain(|name| !bound.contains(name.id.as_str()));
    let names = used.iter();
    Ok(names
        .map(|name| (name.id.to_string(), convert_range(name.range)))
        .collect())
}
