//! The package's `__init__.py`, which names its program and exports the goals, types and exceptions.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use nexa_core::open::types::join_items;

use super::Export;
use crate::ops::ExportRequest;
use crate::target::export;
use crate::target::python::annotations::TYPES_MODULE;
use crate::target::python::imports::{Imports, classify_name, rank_naturally};
use crate::target::python::literals::format_docstring;

const VERSION_PREFIX: &str = "It was verified on Python ";
/// Python imports a chain of callees by recursion, so the package imports it in blocks of this
/// length, callees first.
const MAX_IMPORT_DEPTH: usize = 32;

impl Export<'_> {
    pub(super) fn render_interface(&self, summary: &str) -> String {
        let depths = self.compute_dependency_depths();
        let max_depth = depths.values().copied().max().unwrap_or_default();
        let (mut blocks, mut names) = (BTreeMap::<usize, Imports>::new(), Vec::new());
        let mut add_export = |depth: usize, module: &str, member: &str, name: &str| {
            let imports = blocks.entry(depth / MAX_IMPORT_DEPTH).or_default();
            imports.import_as(module, member, name);
            names.push(name.to_owned());
        };
        for exported in &self.goals {
            let (module, function) = exported.locate_function();
            let depth = depths.get(exported.goal().name.as_str());
            add_export(
                *depth.unwrap_or(&max_depth),
                &module,
                function,
                &exported.public_name,
            );
        }
        for name in self.type_names.values() {
            add_export(max_depth, TYPES_MODULE, name, name);
        }
        for (module, name, public_name) in self.exceptions.list_exports() {
            add_export(max_depth, module, name, public_name);
        }
        names.sort_by_key(|name| (classify_name(name), rank_naturally(name)));
        let names: String = names.iter().map(|name| format!("\"{name}\",")).collect();
        format!(
            "{}\n{}\n__all__ = [{names}]\n",
            format_docstring(summary, ""),
            join_items(
                blocks.values().map(Imports::render_block),
                "\n# isort: split\n"
            )
        )
    }

    /// Returns the length of the longest chain of dependencies of each goal.
    fn compute_dependency_depths(&self) -> HashMap<&str, usize> {
        let mut depths = HashMap::new();
        for goal in self.program.iter_in_dependency_order() {
            let names = goal.depends_on.iter();
            let deepest = names.filter_map(|name| depths.get(name.as_str())).max();
            depths.insert(goal.name.as_str(), deepest.map_or(0, |depth| depth + 1));
        }
        depths
    }
}

pub(super) fn render_summary(
    request: &ExportRequest,
    python_version: Option<&str>,
    packages: &[String],
) -> String {
    let mut text = export::render_summary(request);
    if let Some(version) = python_version {
        text += &format!("\n{VERSION_PREFIX}{version}.");
    }
    if !packages.is_empty() {
        text += &format!(
            "\n\nIt was verified with these packages:\n    {}",
            packages.join("\n    ")
        );
    }
    text
}

pub(super) fn read_python_version(directory: &Path) -> Option<String> {
    export::read_summary_field(directory, VERSION_PREFIX)
}
