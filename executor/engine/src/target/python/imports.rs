//! The import block of a module: adds imports without shadowing a name, and sorts it as isort does.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use nexa_core::open::python::{NEWEST_MINOR_VERSION, list_names, parse_code, visit_nodes};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{Alias, AnyNodeRef, Stmt};
use ruff_python_stdlib::sys::is_known_standard_library;
use ruff_text_size::{Ranged, TextLen, TextRange};

use crate::target::edits::get_text;

const FUTURE_MODULE: &str = "__future__";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Import {
    module: String,
    /// `None` for `import module`.
    member: Option<String>,
    alias: Option<String>,
}

impl Import {
    fn get_bound_name(&self) -> &str {
        let package = self.module.split('.').next().unwrap_or_default();
        self.alias
            .as_deref()
            .or(self.member.as_deref())
            .unwrap_or(package)
    }
}

#[derive(Default)]
pub struct Imports {
    imports: BTreeSet<Import>,
    /// Every name that the module binds at its top level.
    bound_names: HashSet<String>,
}

/// A module, split around its leading imports.
pub struct SplitModule {
    /// The comments and the docstring.
    pub header: String,
    pub imports: Imports,
    pub body: String,
}

impl Imports {
    /// Returns no imports, for a module that defines `names`.
    pub fn with_bound_names(names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            imports: BTreeSet::new(),
            bound_names: names.into_iter().map(Into::into).collect(),
        }
    }

    pub fn is_bound(&self, name: &str) -> bool {
        self.bound_names.contains(name)
    }

    /// Adds `from module import member as name`.
    pub fn import_as(&mut self, module: &str, member: &str, name: &str) {
        self.bound_names.insert(name.to_owned());
        self.imports.insert(Import {
            module: module.to_owned(),
            member: Some(member.to_owned()),
            alias: (name != member).then(|| name.to_owned()),
        });
    }

    pub fn defer_annotations(&mut self) {
        self.import_as(FUTURE_MODULE, "annotations", "annotations");
    }

    /// Returns an expression for `member` of `module`, and imports it if necessary.
    pub fn qualify_name(&mut self, module: &str, member: &str) -> String {
        if module == "builtins" && !self.is_bound(member) {
            return member.to_owned();
        }
        let mut existing = self.imports.iter().filter(|import| import.module == module);
        match existing.find(|import| import.member.as_deref().is_none_or(|other| other == member)) {
            Some(import) if import.member.is_some() => return import.get_bound_name().to_owned(),
            Some(import) => return format!("{}.{member}", import.get_bound_name()),
            None => {}
        }
        let mut name = member.to_owned();
        while self.is_bound(&name) {
            name.push('_');
        }
        self.import_as(module, member, &name);
        name
    }

    /// Returns the sorted import statements, with an empty line between sections.
    pub fn render_block(&self) -> String {
        let mut statements: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for Import {
            module,
            member,
            alias,
        } in &self.imports
        {
            let package = module.split('.').next().unwrap_or_default();
            let section = match package {
                FUTURE_MODULE => 0,
                "" => 3,
                _ if is_known_standard_library(NEWEST_MINOR_VERSION, package) => 1,
                _ => 2,
            };
            // Members without an alias share one statement.
            let aliased = alias
                .as_deref()
                .map(|alias| (member.as_deref().map(rank_member), alias));
            let key = (
                section,
                member.is_some(),
                rank_naturally(&module.to_lowercase()),
                module,
                aliased,
            );
            statements.entry(key).or_default().extend(member.as_deref());
        }
        let mut lines: Vec<_> = statements
            .into_iter()
            .map(|((section, is_from, rank, module, aliased), mut members)| {
                members.sort_by_key(|member| rank_member(member));
                let alias = aliased
                    .map(|(_, alias)| format!(" as {alias}"))
                    .unwrap_or_default();
                let line = if is_from {
                    format!("from {module} import {}{alias}\n", members.join(", "))
                } else {
                    format!("import {module}{alias}\n")
                };
                (
                    section,
                    (
                        is_from,
                        rank,
                        members.first().map(|member| rank_member(member)),
                    ),
                    line,
                )
            })
            .collect();
        lines.sort_by(|one, other| (one.0, &one.1).cmp(&(other.0, &other.1)));
        let sections = lines.chunk_by(|one, other| one.0 == other.0);
        let sections: Vec<String> = sections
            .map(|lines| lines.iter().map(|line| line.2.as_str()).collect())
            .collect();
        sections.join("\n")
    }
}

/// Returns the sort key of an imported name: constants, then classes, then the rest.
fn rank_member(name: &str) -> (u8, String) {
    (classify_name(name), rank_naturally(&name.to_lowercase()))
}

/// Returns 0 for a constant, 1 for a class and 2 for any other `name`.
pub fn classify_name(name: &str) -> u8 {
    if name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase) {
        0
    } else {
        2 - u8::from(name.starts_with(char::is_uppercase))
    }
}

/// Pads each number in `name`, so that `f2` sorts before `f10`.
pub fn rank_naturally(name: &str) -> String {
    let runs = name
        .as_bytes()
        .chunk_by(|one, other| one.is_ascii_digit() == other.is_ascii_digit());
    let pad_run = |run: &[u8]| {
        let width = if run.first().is_some_and(u8::is_ascii_digit) {
            20
        } else {
            0
        };
        format!("{:0>width$}", String::from_utf8_lossy(run))
    };
    runs.map(pad_run).collect()
}

impl SplitModule {
    /// Returns `None` if `code` does not parse.
    pub fn parse(code: &str) -> Option<Self> {
        let module = parse_code(code).ok()?;
        let suite = &module.suite()[..];
        let docstring = suite.first().filter(|first| {
            first
                .as_expr_stmt()
                .is_some_and(|text| text.value.is_string_literal_expr())
        });
        let mut imports = Imports::with_bound_names(list_bound_names(module.syntax().into()));
        let start = docstring.map(Ranged::end).unwrap_or_default();
        let (mut end, mut imported_names) = (start, HashSet::new());
        for statement in suite.iter().skip(usize::from(docstring.is_some())) {
            // Sorting must not change which of two imports binds a name.
            let is_sortable = |import: &Import| {
                import.get_bound_name() != "*"
                    && imported_names.insert(import.get_bound_name().to_owned())
            };
            let Some(found) =
                convert_import(statement).filter(|found| found.iter().all(is_sortable))
            else {
                break;
            };
            imports.imports.extend(found);
            end = statement.end();
        }
        let mut header = get_text(code, TextRange::up_to(start)).to_owned();
        for token in module
            .tokens()
            .iter()
            .filter(|token| token.kind() == TokenKind::Comment)
        {
            if TextRange::new(start, end).contains_range(token.range()) {
                header += &format!("\n{}", get_text(code, token.range()));
            }
        }
        let body = get_text(code, TextRange::new(end, code.text_len()));
        Some(Self {
            header,
            imports,
            body: body.trim_start_matches([' ', ';']).to_owned(),
        })
    }

    /// Removes the imports whose names `body` does not use.
    pub fn remove_unused_imports(&mut self) {
        if let Ok(module) = parse_code(&self.body) {
            let used: HashSet<&str> = list_names(module.syntax().into())
                .iter()
                .map(|name| name.id.as_str())
                .collect();
            self.imports
                .imports
                .retain(|import| used.contains(import.get_bound_name()));
        }
    }

    pub fn render_module(&self) -> String {
        format!(
            "{}\n\n{}\n{}",
            self.header,
            self.imports.render_block(),
            // The formatter adds a second empty line only before a definition, as isort does.
            self.body.trim_start_matches('\n')
        )
    }
}

fn convert_import(statement: &Stmt) -> Option<Vec<Import>> {
    let get_alias = |alias: &Alias| alias.asname.as_ref().map(ToString::to_string);
    match statement {
        Stmt::Import(import) if !import.is_lazy => {
            let convert = |alias: &Alias| Import {
                module: alias.name.to_string(),
                member: None,
                alias: get_alias(alias),
            };
            Some(import.names.iter().map(convert).collect())
        }
        Stmt::ImportFrom(import) if !import.is_lazy && import.level == 0 => {
            let module = import.module.as_ref()?;
            let convert = |alias: &Alias| Import {
                module: module.to_string(),
                member: Some(alias.name.to_string()),
                alias: get_alias(alias),
            };
            Some(import.names.iter().map(convert).collect())
        }
        _ => None,
    }
}

/// Returns the names that the statements of `module` bind outside functions and classes.
fn list_bound_names(module: AnyNodeRef<'_>) -> Vec<&str> {
    let mut names = Vec::new();
    visit_nodes(module, &mut |node| {
        names.push(match node {
            AnyNodeRef::StmtFunctionDef(function) => function.name.as_str(),
            AnyNodeRef::StmtClassDef(class) => class.name.as_str(),
            AnyNodeRef::ExprName(name) if name.ctx.is_store() => name.id.as_str(),
            AnyNodeRef::Alias(alias) => {
                let name = alias.asname.as_ref().unwrap_or(&alias.name);
                name.split('.').next().unwrap_or_default()
            }
            _ => return true,
        });
        false
    });
    names
}
