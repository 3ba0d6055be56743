//! Reads the repository's Markdown pages.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::get_repository_root;

pub struct CodeBlock {
    pub language: String,
    pub text: String,
}

/// The parts of a Markdown file that tests inspect.
#[derive(Default)]
pub struct Page {
    pub code_blocks: Vec<CodeBlock>,
    /// The destinations of links and images.
    pub links: Vec<String>,
    /// The fragments that GitHub generates for the headings.
    pub anchors: HashSet<String>,
}

impl Page {
    /// Parses the file at `path`, which is absolute or relative to the repository root.
    pub fn read_file(path: impl AsRef<Path>) -> Self {
        let markdown = fs::read_to_string(get_repository_root().join(path)).unwrap();
        let mut page = Self::default();
        let mut language = String::new();
        let mut text = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    language = info.into_string();
                    text.clear();
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                Event::End(TagEnd::Heading(_)) => {
                    page.anchors.insert(create_anchor(&text));
                }
                Event::End(TagEnd::CodeBlock) => page.code_blocks.push(CodeBlock {
                    language: std::mem::take(&mut language),
                    text: std::mem::take(&mut text),
                }),
                _ => {}
            }
        }
        page
    }

    /// Returns the text of each code block in `language`.
    pub fn get_code(&self, language: &str) -> Vec<&str> {
        self.code_blocks
            .iter()
            .filter(|block| block.language == language)
            .map(|block| block.text.as_str())
            .collect()
    }
}

fn create_anchor(heading: &str) -> String {
    heading
        .to_lowercase()
        .replace(' ', "-")
        .chars()
        .filter(|character| character.is_alphanumeric() || matches!(character, '-' | '_'))
        .collect()
}

/// Returns the absolute path of each Markdown file that git does not ignore.
pub fn list_pages() -> Vec<PathBuf> {
    ignore::WalkBuilder::new(get_repository_root())
        .require_git(false)
        .build()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}
