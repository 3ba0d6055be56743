//! Server capabilities, and conversions between protocol positions and offsets.

use std::collections::HashMap;

use lsp_server::Request;
use lsp_types::request::{RegisterCapability, Request as _};
use lsp_types::{
    InitializeParams, Position, Range, SemanticTokenType, TextEdit, Uri, WorkspaceEdit,
};
use nexa_core::editor::FileRange;
use nexa_core::source::{BOM, LineIndex, Utf16Range};
use ropey::Rope;
use serde_json::{Value, json};

/// Only standard types, which every theme has colours for.
pub const TOKEN_TYPES: [SemanticTokenType; 15] = [
    SemanticTokenType::KEYWORD,
    SemanticTokenType::COMMENT,
    SemanticTokenType::STRING,
    SemanticTokenType::NUMBER,
    SemanticTokenType::ENUM_MEMBER,
    SemanticTokenType::OPERATOR,
    SemanticTokenType::NAMESPACE,
    SemanticTokenType::FUNCTION,
    SemanticTokenType::CLASS,
    SemanticTokenType::TYPE,
    SemanticTokenType::PARAMETER,
    SemanticTokenType::VARIABLE,
    SemanticTokenType::PROPERTY,
    SemanticTokenType::EVENT,
    SemanticTokenType::DECORATOR,
];

pub fn get_capabilities() -> Value {
    json!({
        "textDocumentSync": {"openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL, "save": true},
        "completionProvider": {"triggerCharacters": [".", "[", ":", "@"]},
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "renameProvider": {"prepareProvider": true},
        "documentSymbolProvider": true,
        "codeActionProvider": {"codeActionKinds": [lsp_types::CodeActionKind::QUICKFIX]},
        "documentFormattingProvider": true,
        "semanticTokensProvider": {
            "legend": {"tokenTypes": TOKEN_TYPES, "tokenModifiers": []},
            "full": true,
            "range": true,
        },
    })
}

/// Returns the request to watch environment and source files, if the editor supports it.
pub fn create_watch_request(client: &InitializeParams) -> Option<Request> {
    let can_watch = client
        .capabilities
        .workspace
        .as_ref()?
        .did_change_watched_files?
        .dynamic_registration?;
    let registration = json!({
        "id": "files",
        "method": "workspace/didChangeWatchedFiles",
        "registerOptions": {"watchers": [{"globPattern": "**/nexa.json"}, {"globPattern": "**/*.{nx,nxlib}"}]},
    });
    can_watch.then(|| {
        Request::new(
            0.into(),
            RegisterCapability::METHOD.to_owned(),
            json!({"registrations": [registration]}),
        )
    })
}

pub fn supports_snippets(client: &InitializeParams) -> bool {
    let completion = client
        .capabilities
        .text_document
        .as_ref()
        .and_then(|capabilities| capabilities.completion.as_ref());
    completion
        .and_then(|capabilities| capabilities.completion_item.as_ref()?.snippet_support)
        .unwrap_or_default()
}

/// Returns the UTF-16 offset of `position`, as the editor queries take it.
pub fn convert_to_offset(index: &LineIndex, position: Position) -> u32 {
    let byte = index.offset_of_utf16_position(position.line, position.character);
    index.utf16_range((byte..byte).into()).start
}

/// Returns the character count before a position. As in [`LineIndex`], columns begin after a byte
/// order mark, and one that is past its line's end means that end.
pub fn count_characters_before(text: &Rope, Position { line, character }: Position) -> usize {
    let Some(content) = text.get_line(line as usize) else {
        return text.len_chars();
    };
    let bom_length = usize::from(line == 0 && content.get_char(0) == Some(BOM));
    let backwards = content.chars_at(content.len_chars()).reversed();
    let line_end = backwards.take_while(|c| matches!(c, '\r' | '\n')).count();
    let column = (character as usize + bom_length).min(content.len_utf16_cu() - line_end);
    text.line_to_char(line as usize) + content.utf16_cu_to_char(column)
}

pub fn convert_range(index: &LineIndex, range: Utf16Range) -> Range {
    let [start, end] =
        [range.start, range.end].map(|offset| index.utf16_position(index.offset_of_utf16(offset)));
    create_range([start, end])
}

pub fn convert_file_range(file_range: &FileRange) -> Range {
    create_range(file_range.ends)
}

#[expect(
    clippy::mutable_key_type,
    reason = "the protocol's own map; a URI's hash never changes"
)]
pub fn create_workspace_edit(edits: impl Iterator<Item = (Uri, TextEdit)>) -> WorkspaceEdit {
    let mut changes = HashMap::<_, Vec<_>>::new();
    for (uri, edit) in edits {
        changes.entry(uri).or_default().push(edit);
    }
    WorkspaceEdit::new(changes)
}

fn create_range(ends: [(u32, u32); 2]) -> Range {
    let [start, end] = ends.map(|(line, character)| Position { line, character });
    Range { start, end }
}
