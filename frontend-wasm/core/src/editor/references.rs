//! References and renaming, on the names that either language reports.

use std::collections::HashSet;

use super::{Document, FileRange, RenameError};
use crate::language::Language;
use crate::open::types::is_identifier;
use crate::source::Span;

/// Two occurrences with the same text in one namespace refer to the same symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    /// Goals, or all the declarations of an agent program.
    Global,
    Types,
    Checks,
    /// The keys of map patterns that also bind a variable of their name.
    Keys,
    ProgramParameters,
    /// The parameters of the goal, or the names that the handler binds, with this index.
    Local(usize),
    /// The parameters and variables of the flow or tool with this file index and span.
    Variables(usize, Span),
}

#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    pub file: usize,
    pub span: Span,
    pub namespace: Namespace,
    pub declares: bool,
}

impl Document {
    /// Returns every reference to the symbol at `offset`, its declaration included.
    pub fn find_references(&self, offset: u32) -> Vec<FileRange> {
        self.find_references_from(self.root().path, offset)
    }

    /// Like [`Self::find_references`], for an `offset` in the root or included file at `path`.
    pub fn find_references_from(&self, path: &str, offset: u32) -> Vec<FileRange> {
        let occurrence = self.find_occurrence_in_file(path, offset);
        occurrence
            .into_iter()
            .flat_map(|occurrence| self.find_same_symbol(occurrence))
            .filter_map(|other| self.locate_occurrence(other))
            .collect()
    }

    /// The name at `offset`, if it can be renamed.
    pub fn prepare_rename(&self, offset: u32) -> Result<FileRange, RenameError> {
        self.locate_occurrence(self.find_renamable_occurrence(self.root().path, offset)?)
            .ok_or(RenameError::Nothing)
    }

    /// Returns the ranges to replace with `name`.
    pub fn rename_symbol(&self, offset: u32, name: &str) -> Result<Vec<FileRange>, RenameError> {
        self.rename_from(self.root().path, offset, name)
    }

    /// Like [`Self::rename_symbol`], for an `offset` in the file at `path`.
    pub fn rename_from(
        &self,
        path: &str,
        offset: u32,
        name: &str,
    ) -> Result<Vec<FileRange>, RenameError> {
        let occurrence = self.find_renamable_occurrence(path, offset)?;
        if !is_identifier(name) || self.service.is_reserved(name, occurrence.namespace) {
            return Err(RenameError::Invalid(name.to_owned()));
        }
        // In an agent program a variable shadows a declaration of its name.
        let shadows = self.language == Language::Agent;
        let collides = |other: &Occurrence| {
            other.namespace == occurrence.namespace
                || shadows && [other.namespace, occurrence.namespace].contains(&Namespace::Global)
        };
        let mut occurrences = self.list_occurrences().iter();
        if name != self.get_name(occurrence)
            && (occurrences
                .any(|other| other.declares && collides(other) && self.get_name(other) == name)
                || self.service.is_used_in_code(
                    self.get_name(occurrence),
                    name,
                    occurrence.namespace,
                ))
        {
            return Err(RenameError::Taken(name.to_owned()));
        }
        Ok(self.find_references_from(path, offset))
    }

    fn find_renamable_occurrence(
        &self,
        path: &str,
        offset: u32,
    ) -> Result<&Occurrence, RenameError> {
        let occurrence = self
            .find_occurrence_in_file(path, offset)
            .ok_or(RenameError::Nothing)?;
        let bundled = |file| {
            self.service
                .get_file(file)
                .is_some_and(|file| file.path.starts_with("<stdlib>"))
        };
        if !self
            .find_same_symbol(occurrence)
            .any(|other| other.declares)
            || self
                .find_same_symbol(occurrence)
                .any(|other| bundled(other.file))
        {
            return Err(RenameError::NotOurs(self.get_name(occurrence).to_owned()));
        }
        let keys = self.find_same_symbol(&Occurrence {
            namespace: Namespace::Keys,
            ..*occurrence
        });
        let keys: HashSet<_> = keys.map(|key| (key.file, key.span)).collect();
        if self
            .find_same_symbol(occurrence)
            .any(|other| keys.contains(&(other.file, other.span)))
        {
            return Err(RenameError::AlsoAKey(self.get_name(occurrence).to_owned()));
        }
        self.service
            .has_valid_syntax()
            .then_some(occurrence)
            .ok_or(RenameError::Unreadable)
    }

    fn list_occurrences(&self) -> &[Occurrence] {
        self.occurrences.get_or_init(|| {
            let mut occurrences = self.service.list_occurrences();
            occurrences.sort_by_key(|occurrence| (occurrence.file, occurrence.span.start));
            occurrences.dedup_by_key(|occurrence| {
                (occurrence.file, occurrence.span, occurrence.namespace)
            });
            occurrences
        })
    }

    fn find_occurrence_in_file(&self, path: &str, offset: u32) -> Option<&Occurrence> {
        self.find_occurrence(self.files().position(|file| **file.path == *path)?, offset)
    }

    pub(super) fn find_occurrence(&self, file: usize, offset: u32) -> Option<&Occurrence> {
        let offset = self.service.get_file(file)?.index.offset_of_utf16(offset);
        self.list_occurrences()
            .iter()
            .find(|occurrence| occurrence.file == file && occurrence.span.contains_offset(offset))
    }

    pub(super) fn get_name(&self, occurrence: &Occurrence) -> &str {
        self.service
            .get_file(occurrence.file)
            .map_or("", |file| occurrence.span.get_text(file.text))
    }

    pub(super) fn find_same_symbol(
        &self,
        occurrence: &Occurrence,
    ) -> impl Iterator<Item = &Occurrence> + use<'_> {
        let (namespace, name) = (occurrence.namespace, self.get_name(occurrence));
        self.list_occurrences()
            .iter()
            .filter(move |other| other.namespace == namespace && self.get_name(other) == name)
    }

    pub(super) fn locate_occurrence(&self, occurrence: &Occurrence) -> Option<FileRange> {
        let file = self.service.get_file(occurrence.file)?;
        Some(FileRange {
            declares: occurrence.declares,
            ..FileRange::new(file.path, file.index, occurrence.span)
        })
    }
}
