//! Completion, hover, document symbols and semantic tokens.

use lsp_types::{
    CompletionItem, CompletionItemKind, DocumentSymbol, DocumentSymbolParams, Hover, HoverContents,
    InsertTextFormat, MarkupContent, MarkupKind, Position, Range, SemanticToken, SemanticTokenType,
    SemanticTokens, SymbolKind, TextDocumentIdentifier, TextDocumentPositionParams, TextEdit,
};
use nexa_core::editor::{Category, DocumentSymbol as Symbol, File};
use nexa_core::source::{LineIndex, Utf16Range};

use crate::{Server, protocol};

/// Returns the token type, completion kind and symbol kind of `category`.
fn get_lsp_kinds(category: Category) -> (SemanticTokenType, CompletionItemKind, SymbolKind) {
    use {CompletionItemKind as Item, SemanticTokenType as Token};
    match category {
        Category::Keyword => (Token::KEYWORD, Item::KEYWORD, SymbolKind::KEY),
        Category::Comment => (Token::COMMENT, Item::TEXT, SymbolKind::STRING),
        Category::String | Category::Python | Category::TypeScript => {
            (Token::STRING, Item::TEXT, SymbolKind::STRING)
        }
        Category::Number => (Token::NUMBER, Item::VALUE, SymbolKind::NUMBER),
        Category::Constant | Category::Capability => {
            (Token::ENUM_MEMBER, Item::ENUM_MEMBER, SymbolKind::CONSTANT)
        }
        Category::Operator => (Token::OPERATOR, Item::OPERATOR, SymbolKind::OPERATOR),
        Category::Program => (Token::NAMESPACE, Item::MODULE, SymbolKind::MODULE),
        Category::Function => (Token::FUNCTION, Item::FUNCTION, SymbolKind::FUNCTION),
        Category::Agent => (Token::CLASS, Item::CLASS, SymbolKind::CLASS),
        Category::Type => (Token::TYPE, Item::STRUCT, SymbolKind::STRUCT),
        Category::Parameter => (Token::PARAMETER, Item::VARIABLE, SymbolKind::VARIABLE),
        Category::Variable => (Token::VARIABLE, Item::VARIABLE, SymbolKind::VARIABLE),
        Category::Property => (Token::PROPERTY, Item::PROPERTY, SymbolKind::FIELD),
        Category::Check => (Token::PROPERTY, Item::REFERENCE, SymbolKind::PROPERTY),
        Category::Event => (Token::EVENT, Item::EVENT, SymbolKind::EVENT),
        Category::Decorator => (Token::DECORATOR, Item::KEYWORD, SymbolKind::KEY),
    }
}

impl Server<'_> {
    pub(crate) fn list_completions(
        &self,
        position: TextDocumentPositionParams,
    ) -> Option<Vec<CompletionItem>> {
        let (_, analysis, offset) = self.resolve_position(&position)?;
        let completions = analysis.document.get_completions(offset);
        let range = protocol::convert_range(analysis.document.root().index, completions.range);
        let items = completions
            .items
            .into_iter()
            .enumerate()
            .map(|(rank, item)| {
                let snippet = item.snippet.filter(|_| self.supports_snippets);
                CompletionItem {
                    kind: Some(get_lsp_kinds(item.kind).1),
                    detail: Some(item.detail).filter(|detail| !detail.is_empty()),
                    sort_text: Some(format!("{rank:06}")),
                    insert_text_format: snippet.is_some().then_some(InsertTextFormat::SNIPPET),
                    text_edit: Some(
                        TextEdit::new(range, snippet.unwrap_or_else(|| item.label.clone())).into(),
                    ),
                    label: item.label,
                    ..CompletionItem::default()
                }
            });
        Some(items.collect())
    }

    pub(crate) fn get_hover(&self, position: TextDocumentPositionParams) -> Option<Hover> {
        let (open, analysis, offset) = self.resolve_position(&position)?;
        let lock = self.workspace.read_lock(open);
        let hover = analysis.document.get_hover(offset, lock.as_ref())?;
        let File { text, index, .. } = analysis.document.root();
        let name = text.get(
            index.offset_of_utf16(hover.range.start)..index.offset_of_utf16(hover.range.end),
        )?;
        let strength = lock
            .filter(|_| hover.code.is_some())
            .and_then(|lock| self.workspace.describe_strength(open, &lock, name));
        let mut parts = vec![format_code_block("nexa", &hover.signature)];
        parts.extend(
            hover
                .documentation
                .iter()
                .chain(&hover.evidence)
                .chain(&strength)
                .map(|text| escape_markdown(text)),
        );
        parts.extend(
            hover
                .code
                .map(|code| format_code_block(code.language, &code.text)),
        );
        Some(Hover {
            contents: HoverContents::Markup(MarkupContent {
                kind: MarkupKind::Markdown,
                value: parts.join("\n\n"),
            }),
            range: Some(protocol::convert_range(
                analysis.document.root().index,
                hover.range,
            )),
        })
    }

    pub(crate) fn list_symbols(&self, params: DocumentSymbolParams) -> Option<Vec<DocumentSymbol>> {
        let document = &self
            .workspace
            .get_analysis(self.workspace.find_document(&params.text_document.uri)?)
            .document;
        Some(convert_symbols(
            document.get_symbols(),
            document.root().index,
        ))
    }

    pub(crate) fn list_semantic_tokens(
        &self,
        identifier: &TextDocumentIdentifier,
        range: Option<Range>,
    ) -> Option<SemanticTokens> {
        let document = &self
            .workspace
            .get_analysis(self.workspace.find_document(&identifier.uri)?)
            .document;
        let File { text, index, .. } = document.root();
        let range = range.map(|range| Utf16Range {
            start: protocol::convert_to_offset(index, range.start),
            end: protocol::convert_to_offset(index, range.end),
        });
        let (mut data, mut last) = (Vec::new(), Position::default());
        for highlight in document.get_highlights(range) {
            let token_type = (0..)
                .zip(protocol::TOKEN_TYPES)
                .find(|(_, cached)| *cached == get_lsp_kinds(highlight.kind).0)?
                .0;
            let [mut start, end] = [highlight.range.start, highlight.range.end]
                .map(|offset| index.offset_of_utf16(offset));
            // Few editors support multiline tokens.
            for part in text.get(start..end)?.split(['\n', '\r']) {
                let (line, character) = index.utf16_position(start);
                let length = index.utf16_position(start + part.len()).1 - character;
                start += part.len() + 1;
                if length > 0 {
                    let delta_start =
                        character - if line == last.line { last.character } else { 0 };
                    data.push(SemanticToken {
                        delta_line: line - last.line,
                        delta_start,
                        length,
                        token_type,
                        token_modifiers_bitset: 0,
                    });
                    last = Position { line, character };
                }
            }
        }
        Some(SemanticTokens {
            result_id: None,
            data,
        })
    }
}

#[expect(
    deprecated,
    reason = "the protocol's struct has no default for its `deprecated` field"
)]
fn convert_symbols(symbols: Vec<Symbol>, index: &LineIndex) -> Vec<DocumentSymbol> {
    // Editors reject the entire outline if a name is empty, as in `test "" {}`.
    let named = symbols
        .into_iter()
        .filter(|symbol| !symbol.name.trim().is_empty());
    let translated = named.map(|symbol| DocumentSymbol {
        name: symbol.name,
        detail: Some(symbol.detail),
        kind: get_lsp_kinds(symbol.kind).2,
        tags: None,
        deprecated: None,
        range: protocol::convert_range(index, symbol.range),
        selection_range: protocol::convert_range(index, symbol.name_range),
        children: Some(convert_symbols(symbol.children, index)),
    });
    translated.collect()
}

/// Returns a Markdown code block whose fence does not occur in `code`.
fn format_code_block(language: &str, code: &str) -> String {
    let longest_run_length = code
        .split(|c| c != '`')
        .map(str::len)
        .max()
        .unwrap_or_default();
    let fence = "`".repeat(longest_run_length.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}

/// Returns untrusted `text` as Markdown that cannot contain a link, an image or HTML.
fn escape_markdown(text: &str) -> String {
    if text.contains(['[', '<']) {
        format_code_block("text", text)
    } else {
        text.to_owned()
    }
}
