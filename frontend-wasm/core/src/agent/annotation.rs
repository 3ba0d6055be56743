//! Comments that tie a feature of a `.nxintent` file to an agent.

use serde::Serialize;

use super::lexer::Token;
use super::program::{File, Program};
use super::tree::DeclarationKind;

/// `// @implements: ID` or `// @supports: ID`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Annotation {
    pub kind: &'static str,
    pub feature_id: String,
    /// The agent declared on the comment's line or one of the next two.
    pub agent_name: Option<String>,
    pub line: u32,
}

impl Program {
    pub fn list_annotations(&self) -> Vec<Annotation> {
        let annotations = self.files().iter().flat_map(|file| {
            let comments = file.parsed.comments.iter();
            comments.filter_map(move |comment| parse_annotation(file, comment))
        });
        annotations.collect()
    }
}

fn parse_annotation(file: &File, comment: &Token) -> Option<Annotation> {
    let text = comment.span.get_text(&file.text).strip_prefix("//")?;
    let (tag, rest) = text.trim_start().strip_prefix('@')?.split_once(':')?;
    let kind = ["implements", "supports"]
        .into_iter()
        .find(|kind| *kind == tag)?;
    let line = file.get_location(comment.span).line;

    let declarations = &file.parsed.module.declarations;
    let passed = declarations
        .partition_point(|declaration| file.get_location(declaration.name.span).line < line);
    let nearby = declarations.get(passed..)?.iter();
    let agent = nearby
        .take_while(|declaration| file.get_location(declaration.span).line <= line + 2)
        .find(|declaration| matches!(declaration.kind, DeclarationKind::Agent(_)));
    Some(Annotation {
        kind,
        feature_id: rest.split_whitespace().next()?.to_owned(),
        agent_name: agent.map(|declaration| declaration.name.text.clone()),
        line,
    })
}
