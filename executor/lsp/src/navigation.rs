//! Definitions, references and renaming.

use lsp_types::{
    DocumentHighlight, Location, Range, ReferenceParams, RenameParams, TextDocumentPositionParams,
    TextEdit, WorkspaceEdit,
};
use nexa_core::editor::{Document, EnvironmentFile, FileRange, RenameError};
use nexa_core::error::Failure;
use nexa_core::language::Language;

use crate::workspace::{Analysis, OpenDocument};
use crate::{Server, protocol};

impl Server<'_> {
    /// Returns the document that `position` is in, its analysis and the UTF-16 offset.
    pub(crate) fn resolve_position(
        &self,
        position: &TextDocumentPositionParams,
    ) -> Option<(&OpenDocument, &Analysis, u32)> {
        let open = self.workspace.find_document(&position.text_document.uri)?;
        let analysis = self.workspace.get_analysis(open);
        Some((
            open,
            analysis,
            protocol::convert_to_offset(analysis.document.root().index, position.position),
        ))
    }

    pub(crate) fn find_definition(&self, position: TextDocumentPositionParams) -> Option<Location> {
        let (
            _,
            Analysis {
                document,
                environment,
            },
            offset,
        ) = self.resolve_position(&position)?;
        let environment = environment.as_ref().map(|environment| EnvironmentFile {
            path: &environment.path,
            text: &environment.text,
        });
        self.convert_location(&document.find_definition(offset, environment)?)
    }

    pub(crate) fn find_occurrences(
        &self,
        position: TextDocumentPositionParams,
    ) -> Option<Vec<DocumentHighlight>> {
        let (open, analysis, offset) = self.resolve_position(&position)?;
        let in_document = analysis
            .document
            .find_references(offset)
            .into_iter()
            .filter(|file_range| *file_range.path == open.path);
        Some(
            in_document
                .map(|file_range| DocumentHighlight {
                    range: protocol::convert_file_range(&file_range),
                    kind: None,
                })
                .collect(),
        )
    }

    pub(crate) fn find_references(&self, params: ReferenceParams) -> Option<Vec<Location>> {
        let (_, analysis, offset) = self.resolve_position(&params.text_document_position)?;
        let find = |document: &Document, path: &str, offset| {
            Ok(document.find_references_from(path, offset))
        };
        let ranges = self
            .search_all_programs(&analysis.document, offset, &find)
            .ok()?;
        let requested = ranges
            .iter()
            .filter(|file_range| params.context.include_declaration || !file_range.declares);
        Some(
            requested
                .filter_map(|file_range| self.convert_location(file_range))
                .collect(),
        )
    }

    pub(crate) fn prepare_rename(
        &self,
        position: TextDocumentPositionParams,
    ) -> Result<Range, Failure> {
        let (_, analysis, offset) = self
            .resolve_position(&position)
            .ok_or(RenameError::Nothing)?;
        Ok(protocol::convert_file_range(
            &analysis.document.prepare_rename(offset)?,
        ))
    }

    pub(crate) fn rename_symbol(&self, params: RenameParams) -> Result<WorkspaceEdit, Failure> {
        let (_, analysis, offset) = self
            .resolve_position(&params.text_document_position)
            .ok_or(RenameError::Nothing)?;
        let name = &params.new_name;
        let ranges =
            self.search_all_programs(&analysis.document, offset, &|document, path, offset| {
                document.rename_from(path, offset, name)
            })?;
        let locations = ranges
            .iter()
            .filter_map(|file_range| self.convert_location(file_range));
        Ok(protocol::create_workspace_edit(locations.map(|location| {
            (location.uri, TextEdit::new(location.range, name.clone()))
        })))
    }

    /// Runs `find` on `document` and on each program that includes the declaring file.
    fn search_all_programs(
        &self,
        document: &Document,
        offset: u32,
        find: &Finder,
    ) -> Result<Vec<FileRange>, RenameError> {
        let mut ranges = find(document, document.root().path, offset)?;
        if let Some(declared) = document
            .find_definition(offset, None)
            .filter(|_| document.language() == Language::Agent)
        {
            for includer in self.workspace.find_includers(&declared.path) {
                ranges.extend(find(&includer, &declared.path, declared.range.start)?);
            }
        }
        ranges.sort_by(|a, b| (&a.path, a.range.start).cmp(&(&b.path, b.range.start)));
        ranges.dedup_by(|a, b| (&a.path, a.range) == (&b.path, b.range));
        Ok(ranges)
    }

    fn convert_location(&self, file_range: &FileRange) -> Option<Location> {
        Some(Location::new(
            self.workspace.get_uri(&file_range.path)?,
            protocol::convert_file_range(file_range),
        ))
    }
}

type Finder<'a> = dyn Fn(&Document, &str, u32) -> Result<Vec<FileRange>, RenameError> + 'a;
