//! Turns the code in a reply into a module that can be verified and shipped.

use nexa_core::open::program::Goal;
use nexa_core::open::types::Types;
use nexa_core::open::typescript::format_type;
use oxc::ast::ast::{ExportDefaultDeclarationKind, Expression, Statement, TSTypeAnnotation};
use oxc::span::{GetSpan, Span};
use ruff_text_size::TextRange;

use super::module::{Module, get_range, inspect_module, is_valid_syntax};
use super::renaming::rename_in_code;
use crate::target::GoalRename;
use crate::target::edits::Edits;
use crate::target::repair::repair_formatting;

/// Converts a reply's `body` to the code that is verified and locked.
pub fn create_candidate(body: &str, goal: &Goal, types: &Types) -> String {
    let code = match_function_name(&repair_formatting(body, is_valid_syntax), goal);
    let code = edit_module(&code, |module, edits| {
        normalize_statements(module, goal, edits)
    });
    let code = edit_module(&code, |module, edits| export_function(module, goal, edits));
    conform_to_contract(&format!("{}\n", code.trim()), goal, types)
}

/// Returns `code` with the contract's types on the goal's function.
pub fn conform_to_contract(code: &str, goal: &Goal, types: &Types) -> String {
    edit_module(code, |module, edits| {
        let Some(function) = module.find_function(&goal.name) else {
            return;
        };
        // The only parameter of an arrow function can lack the parentheses that a type needs.
        let has_parentheses = module.get_text(function.parameters).starts_with('(');
        if !has_parentheses {
            edits.insert_text(get_range(function.parameters).start(), "(");
        }
        let annotate =
            |edits: &mut Edits, offset: u32, annotation: Option<&TSTypeAnnotation>, ty| {
                let end = annotation.map_or(offset, |annotation| annotation.span.end);
                edits.replace_range(
                    get_range(&Span::new(offset, end)),
                    format!(": {}", format_type(ty, types)),
                );
            };
        for (declared, parameter) in function.parameters.items.iter().zip(goal.list_arguments()) {
            let annotation = declared.type_annotation.as_deref();
            let offset =
                declared.pattern.span().end + u32::from(declared.optional && annotation.is_none());
            annotate(
                edits,
                annotation.map_or(offset, |annotation| annotation.span.start),
                annotation,
                &parameter.ty,
            );
        }
        if !has_parentheses {
            edits.insert_text(get_range(function.parameters).end(), ")");
        }
        annotate(
            edits,
            function.parameters.span.end,
            function.return_type,
            &goal.return_type,
        );
    })
}

/// Returns `code` with the edits that `collect_edits` adds, unless either version does not parse.
fn edit_module(code: &str, collect_edits: impl FnOnce(&Module, &mut Edits)) -> String {
    let edited = inspect_module(code, |module| {
        let mut edits = Edits::default();
        collect_edits(module, &mut edits);
        edits.apply_to(code)
    });
    let edited = edited
        .ok()
        .filter(|edited| edited == code || is_valid_syntax(edited));
    edited.unwrap_or_else(|| code.to_owned())
}

/// Gives the goal's name to a function that differs from it only in case and underscores.
fn match_function_name(code: &str, goal: &Goal) -> String {
    let simplify = |name: &str| name.replace('_', "").to_lowercase();
    let declared_name = inspect_module(code, |module| {
        let mut names = module.semantic.scoping().symbol_names();
        let similar = names.find(|name| {
            simplify(name) == simplify(&goal.name) && module.find_function(name).is_some()
        });
        similar.map(str::to_owned)
    });
    let Ok(Some(old_name)) = &declared_name else {
        return code.to_owned();
    };
    let rename = GoalRename {
        old_name,
        new_name: &goal.name,
        parameters: Default::default(),
    };
    rename_in_code(code, &rename, &[])
}

/// Removes demonstrations, which would run at every import, imports of the goal's dependencies, and
/// default and CommonJS exports.
fn normalize_statements(module: &Module, goal: &Goal, edits: &mut Edits) {
    for statement in module.list_statements() {
        let is_removed = match statement {
            Statement::ExportDefaultDeclaration(export) => match &export.declaration {
                ExportDefaultDeclarationKind::FunctionDeclaration(function)
                    if function.id.is_some() =>
                {
                    edits.replace_range(
                        get_range(&Span::new(export.span.start, function.span.start)),
                        "",
                    );
                    false
                }
                declaration => matches!(declaration, ExportDefaultDeclarationKind::Identifier(_)),
            },
            Statement::ImportDeclaration(import) => {
                import.specifiers.as_ref().is_some_and(|specifiers| {
                    let mut names = specifiers
                        .iter()
                        .map(|specifier| specifier.local().name.as_str());
                    !specifiers.is_empty()
                        && names.all(|name| goal.depends_on.iter().any(|other| other == name))
                })
            }
            Statement::ExpressionStatement(statement) => match &statement.expression {
                Expression::CallExpression(call) => {
                    let callee = module.get_text(&call.callee);
                    callee == goal.name || callee.starts_with("console.")
                }
                Expression::AssignmentExpression(assignment) => {
                    module.get_text(&assignment.left) == "module.exports"
                }
                _ => false,
            },
            _ => false,
        };
        if is_removed {
            edits.replace_range(extend_to_line_end(module.code, get_range(statement)), "");
        }
    }
}

/// Adds the rest of the line to `range`, if that has no code.
fn extend_to_line_end(code: &str, range: TextRange) -> TextRange {
    let rest = code.get(range.end().into()..).unwrap_or_default();
    let line = rest.split_inclusive('\n').next().unwrap_or_default();
    if line.trim().is_empty() || line.trim_start().starts_with("//") {
        range.add_end((line.len() as u32).into())
    } else {
        range
    }
}

fn export_function(module: &Module, goal: &Goal, edits: &mut Edits) {
    let Some(function) = module
        .find_function(&goal.name)
        .filter(|_| !module.is_exported(&goal.name))
    else {
        return;
    };
    let mut statements = module.list_statements().iter();
    if let Some(statement) = statements.find(|statement| {
        statement
            .span()
            .contains_inclusive(function.parameters.span)
    }) {
        edits.insert_text(get_range(statement).start(), "export ");
    }
}
