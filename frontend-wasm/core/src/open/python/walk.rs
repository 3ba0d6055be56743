//! Traversal of a Python syntax tree.

use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal, walk_node};
use ruff_python_ast::{AnyNodeRef, ExprName};

/// Calls `visit` with `root` and each of its descendants, in source order. The descendants of a
/// node for which it returns `false` are skipped.
pub fn visit_nodes<'a>(root: AnyNodeRef<'a>, visit: &mut dyn FnMut(AnyNodeRef<'a>) -> bool) {
    walk_node(&mut CallbackVisitor(visit), root);
}

/// Returns every name expression in `root`.
pub fn list_names(root: AnyNodeRef<'_>) -> Vec<&ExprName> {
    let mut names = Vec::new();
    visit_nodes(root, &mut |node| {
        if let AnyNodeRef::ExprName(name) = node {
            names.push(name);
        }
        true
    });
    names
}

struct CallbackVisitor<'a, 'f>(&'f mut dyn FnMut(AnyNodeRef<'a>) -> bool);

impl<'a> SourceOrderVisitor<'a> for CallbackVisitor<'a, '_> {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        if self.0(node) {
            TraversalSignal::Traverse
        } else {
            TraversalSignal::Skip
        }
    }
}
