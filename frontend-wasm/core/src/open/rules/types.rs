//! The rules for types, records and aliases.

use super::{FieldPart, NodePath, Rules, find_duplicates, graph, index_first_occurrences};
use crate::open::diagnostics::DiagnosticKind;
use crate::open::types::{MAX_TYPE_DEPTH, Parameter, Type, TypeDefinition, Types};

/// Returns the usable `definitions`, and the problems of the others by index. An alias is unusable
/// if it is part of a cycle, or expands to more than `MAX_TYPE_DEPTH` aliases in a row.
pub fn collect_types(definitions: &[TypeDefinition]) -> (Types, Vec<(usize, DiagnosticKind)>) {
    let by_name = index_first_occurrences(definitions.iter().map(|other| other.name.as_str()));
    let list_targets = |definition: &TypeDefinition| {
        let names = definition.alias.iter().flat_map(Type::list_names);
        names.map(|name| by_name.get(name).copied()).collect()
    };
    let edges: Vec<Vec<_>> = definitions.iter().map(list_targets).collect();
    let (order, cycles) = graph::sort_topologically(&edges, &|index| {
        definitions.get(index).map_or("", |other| &other.name)
    });
    let mut problems: Vec<_> = cycles
        .into_iter()
        .map(|cycle| {
            let problem = DiagnosticKind::AliasCycle {
                cycle: cycle.description,
            };
            (cycle.node, problem)
        })
        .collect();
    // An alias in a cycle has a target that comes later in `order`, so its depth stays unbounded.
    let mut depths = vec![usize::MAX; definitions.len()];
    for index in order {
        let targets = edges.get(index).into_iter().flatten().flatten();
        let deepest = targets.filter_map(|target| depths.get(*target)).max();
        let depth = deepest.map_or(0, |depth| depth.saturating_add(1));
        if depth == MAX_TYPE_DEPTH + 1 {
            problems.push((index, DiagnosticKind::TypeTooDeep));
        }
        if let Some(slot) = depths.get_mut(index) {
            *slot = depth;
        }
    }
    let usable = definitions.iter().zip(depths);
    let usable =
        usable.filter_map(|(definition, depth)| (depth <= MAX_TYPE_DEPTH).then_some(definition));
    (Types::new(usable), problems)
}

impl Rules<'_> {
    pub(super) fn check_fields(
        &mut self,
        fields: &[Parameter],
        node_path: &dyn Fn(usize, FieldPart) -> NodePath,
        duplicate: fn(String) -> DiagnosticKind,
    ) {
        for (index, name) in find_duplicates(fields.iter().map(|field| field.name.as_str())) {
            self.report_problem(
                node_path(index, FieldPart::Name),
                duplicate(name.to_owned()),
            );
        }
        let mut follows_default = false;
        for (index, field) in fields.iter().enumerate() {
            self.check_type(&field.ty, node_path(index, FieldPart::Type));
            if let Some(default) = &field.default {
                follows_default = true;
                let result = self.types.validate_value(&field.name, default, &field.ty);
                self.report_mismatch(result, node_path(index, FieldPart::Default));
            } else if follows_default && !field.is_dependencies() {
                let name = field.name.clone();
                self.report_problem(
                    node_path(index, FieldPart::Name),
                    DiagnosticKind::MissingDefault { name },
                );
            }
        }
    }

    pub(super) fn check_type(&mut self, ty: &Type, node_path: NodePath) {
        for part in ty.list_parts() {
            let problem = match part {
                Type::Named(name) if !self.is_type_known(name) => {
                    Some(DiagnosticKind::UnknownType {
                        name: name.clone(),
                        suggestion: self.suggest_type(name),
                    })
                }
                Type::Map(key, _) => match self.types.resolve_type(key) {
                    Type::String | Type::Int | Type::Enum(_) => None,
                    Type::Named(name) if self.types.get(name).is_none() => None,
                    _ => Some(DiagnosticKind::InvalidKeyType {
                        key: key.to_string(),
                    }),
                },
                Type::Enum(variants) => find_duplicates(variants.iter().map(String::as_str))
                    .next()
                    .map(|(_, variant)| DiagnosticKind::DuplicateVariant {
                        variant: variant.to_owned(),
                    }),
                _ => None,
            };
            if let Some(problem) = problem {
                self.report_problem(node_path, problem);
            }
        }
    }

    fn is_type_known(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
            || Type::list_built_in().any(|(known, _)| *known == name)
    }

    fn suggest_type(&mut self, name: &str) -> Option<String> {
        let foreign_equivalent = match name.to_ascii_lowercase().as_str() {
            "str" | "text" => Some("String"),
            "integer" | "i64" => Some("Int"),
            "number" | "double" | "f64" => Some("Float"),
            "boolean" => Some("Bool"),
            "none" | "null" | "void" => Some("Unit"),
            "any" | "dict" | "object" => Some("Json"),
            _ => None,
        };
        let declared = self.program.types.iter().map(|record| record.name.as_str());
        let mut names = Type::list_built_in().map(|(name, _)| *name).chain(declared);
        foreign_equivalent
            .map(str::to_owned)
            .or_else(|| self.suggest_name(name, &mut names))
    }

    pub(super) fn check_records(&mut self) {
        let records = &self.program.types;
        let mut contained = Vec::new();
        // For each edge of `contained`, the node that it is written in.
        let mut origins: Vec<Vec<NodePath>> = Vec::new();
        for (index, record) in records.iter().enumerate() {
            if self.definitions.get(record.name.as_str()) != Some(&index)
                || Type::is_reserved_name(&record.name)
            {
                let name = record.name.clone();
                self.report_problem(
                    NodePath::Record(index, None),
                    DiagnosticKind::DuplicateType { name },
                );
            }
            let node_path = |field, part| NodePath::Record(index, Some((field, part)));
            self.check_fields(&record.fields, &node_path, |name| {
                DiagnosticKind::DuplicateField { name }
            });
            if let Some(aliased) = &record.alias {
                self.check_type(aliased, NodePath::Alias(index));
            }
            let fields = record.fields.iter().enumerate();
            let fields = fields
                .map(|(field_index, field)| (&field.ty, node_path(field_index, FieldPart::Type)));
            let usable_alias = record
                .alias
                .iter()
                .filter(|_| self.types.get(&record.name).is_some());
            let (targets, paths) = fields
                .chain(usable_alias.map(|aliased| (aliased, NodePath::Alias(index))))
                .flat_map(|(ty, path)| {
                    list_required_names(ty)
                        .into_iter()
                        .map(move |name| (name, path))
                })
                .map(|(name, path)| (self.definitions.get(name).copied(), path))
                .unzip();
            contained.push(targets);
            origins.push(paths);
        }
        let (_, cycles) = graph::sort_topologically(&contained, &|index| {
            records.get(index).map_or("", |record| &record.name)
        });
        for cycle in cycles {
            if let Some(&node_path) = origins
                .get(cycle.node)
                .and_then(|paths| paths.get(cycle.edge))
            {
                self.report_problem(
                    node_path,
                    DiagnosticKind::RecordCycle {
                        cycle: cycle.description,
                    },
                );
            }
        }
    }
}

/// Returns the names that every value of `ty` contains. A list or map can be empty and an option
/// null, so those cannot make a value infinite.
fn list_required_names(ty: &Type) -> Vec<&str> {
    match ty {
        Type::Named(name) => vec![name],
        Type::Tuple(items) => items.iter().flat_map(list_required_names).collect(),
        _ => Vec::new(),
    }
}
