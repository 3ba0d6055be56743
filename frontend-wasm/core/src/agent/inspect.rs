//! What a program declares, for `nexa inspect`.

use serde_json::{Map, Value, json};

use super::ast;
use super::program::{Declared, Program};
use super::tree::DeclarationKind;

impl Program {
    /// The declarations by kind, without their code, then `imports` and a `summary` of counts.
    pub fn describe_declarations(&self) -> Map<String, Value> {
        let mut report = Map::new();
        for group in ["agents", "tools", "protocols", "flows", "tests", "types"] {
            let members = self
                .list_declarations()
                .filter(|declared| get_group_name(declared.kind()) == group);
            report.insert(
                group.to_owned(),
                members.map(describe_declaration).collect(),
            );
        }
        let includes = self
            .files()
            .iter()
            .flat_map(|file| &file.parsed.module.includes);
        let imports = includes.map(|include| include.text.as_str()).collect();
        report.insert("imports".to_owned(), imports);
        let counts = report.iter().map(|(group, members)| {
            let count = members.as_array().map_or(0, Vec::len);
            (format!("total_{group}"), count)
        });
        let summary = counts.collect();
        report.insert("summary".to_owned(), summary);
        report
    }
}

fn get_group_name(kind: &DeclarationKind) -> &'static str {
    match kind {
        DeclarationKind::Agent(_) => "agents",
        DeclarationKind::Tool(_) | DeclarationKind::ToolSchema(_) => "tools",
        DeclarationKind::Protocol(_) => "protocols",
        DeclarationKind::Flow(_) => "flows",
        DeclarationKind::Test(_) => "tests",
        DeclarationKind::Alias(..) | DeclarationKind::Struct(_) | DeclarationKind::Enum(_) => {
            "types"
        }
    }
}

fn describe_declaration(declared: Declared<'_>) -> Value {
    let location = declared.file.get_location(declared.declaration.span);
    let source = json!({
        "file": location.path,
        "line": location.line,
        "column": location.column,
        "end_line": location.end_line,
        "end_column": location.end_column,
    });
    let fields = ast::convert_declaration(declared).1.into_iter();
    let fields = fields.filter(|(key, _)| *key != "body");
    fields.chain([("source", source)]).collect()
}
