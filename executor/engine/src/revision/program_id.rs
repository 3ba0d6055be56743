//! Assigns each program the id under which its revisions and answers are stored.
//!
//! A program has one id in every interface. The first interface that stores it chooses the id: the
//! file name without its extension if the source is a file, otherwise the program's name. A numeric
//! suffix distinguishes programs that would get the same id.

use std::path::{Component, Path, PathBuf};

use nexa_core::open::CheckOptions;
use nexa_core::open::program::Program;
use nexa_store::{Store, StoreError, Transaction};
use serde::{Deserialize, Serialize};

use crate::revision::read_current_revision;
use crate::table::Table;

const REGISTRATIONS: Table<Registration> = Table::new("program");

/// Associates a program id with the program that owns it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Registration {
    pub program_id: String,
    program_name: String,
    /// Relative to the store's directory, so that it survives a move of the project.
    source_path: Option<PathBuf>,
}

impl Registration {
    /// Returns the registration of `program`. It is not stored until [`Self::save_if_changed`].
    ///
    /// `source_file` is the file that it was read from. Without one, the path in its plan is used,
    /// only as a label: no file is opened.
    pub fn for_program(
        store: &Store,
        program: &Program,
        source_file: Option<&Path>,
    ) -> Result<Self, StoreError> {
        let directory = store.path().parent().unwrap_or(Path::new("/"));
        let path = source_file.or_else(|| get_source_label(program).map(Path::new));
        let lookup = Lookup {
            program,
            directory,
            source_file,
            source_path: path.and_then(|path| make_relative(path, directory)),
        };
        store.read(|db| lookup.resolve_registration(db))
    }

    pub fn save_if_changed(&self, db: &Transaction) -> Result<(), StoreError> {
        if REGISTRATIONS.get(db, &self.program_id)?.as_ref() == Some(self) {
            return Ok(());
        }
        REGISTRATIONS.set(db, &self.program_id, self)
    }
}

/// Returns the id that `name` denotes: itself, or the id of the only program with that program
/// name or file name.
pub(crate) fn find_program_id(db: &Transaction, name: &str) -> Result<String, StoreError> {
    if read_current_revision(db, name)?.is_some() {
        return Ok(name.to_owned());
    }
    let mut matches = REGISTRATIONS.list_all(db)?;
    matches.retain(|registration| {
        let file_stem = registration
            .source_path
            .as_deref()
            .and_then(Path::file_stem);
        registration.program_name == name || file_stem.is_some_and(|stem| stem == name)
    });
    Ok(match matches.as_slice() {
        [only] => only.program_id.clone(),
        _ => name.to_owned(),
    })
}

struct Lookup<'a> {
    program: &'a Program,
    directory: &'a Path,
    source_file: Option<&'a Path>,
    source_path: Option<PathBuf>,
}

impl Lookup<'_> {
    fn resolve_registration(&self, db: &Transaction) -> Result<Registration, StoreError> {
        let program_id = match self.find_registration(db)? {
            Some(registration) if self.source_file.is_none() => return Ok(registration),
            Some(registration) => registration.program_id,
            None => self.choose_new_id(db)?,
        };
        Ok(Registration {
            program_id,
            program_name: self.program.name.clone(),
            source_path: self.source_path.clone(),
        })
    }

    fn find_registration(&self, db: &Transaction) -> Result<Option<Registration>, StoreError> {
        let mut registrations = REGISTRATIONS.list_all(db)?;
        let has_same_name =
            |registration: &Registration| registration.program_name == self.program.name;
        let same_source = registrations.iter().find(|registration| {
            registration.source_path == self.source_path
                && (self.source_file.is_some() || has_same_name(registration))
        });
        if let Some(registration) = same_source {
            return Ok(Some(registration.clone()));
        }
        registrations.retain(has_same_name);
        if self.source_file.is_some() {
            // The file was moved, or the program has so far been sent only as a plan.
            return Ok(registrations.into_iter().find(|registration| {
                registration
                    .source_path
                    .as_ref()
                    .is_none_or(|path| !self.directory.join(path).exists())
            }));
        }
        if self.source_path.is_none() && registrations.len() == 1 {
            return Ok(registrations.pop());
        }
        for registration in registrations {
            let revision = read_current_revision(db, &registration.program_id)?;
            if revision.is_some_and(|(_, revision)| {
                revision.program.compute_digest() == self.program.compute_digest()
            }) {
                return Ok(Some(registration));
            }
        }
        Ok(None)
    }

    fn choose_new_id(&self, db: &Transaction) -> Result<String, StoreError> {
        let file_stem = self.source_file.and_then(Path::file_stem);
        let preferred = file_stem.map_or(self.program.name.clone(), |stem| {
            stem.to_string_lossy().into()
        });
        // Revisions without a registration were stored under an explicit id, or by Nexa 3.1.0.
        for id in [&preferred, &self.program.name] {
            if REGISTRATIONS.get(db, id)?.is_none()
                && let Some((_, revision)) = read_current_revision(db, id)?
                && (revision.program.name == self.program.name
                    || get_source_label(&revision.program)
                        .is_some_and(|label| Some(Path::new(label)) == self.source_file))
            {
                return Ok(id.clone());
            }
        }
        let (mut id, mut suffix) = (preferred.clone(), 1);
        while REGISTRATIONS.get(db, &id)?.is_some() || read_current_revision(db, &id)?.is_some() {
            suffix += 1;
            id = format!("{preferred}-{suffix}");
        }
        Ok(id)
    }
}

/// Returns the path that `program` was checked under, unless it is the checker's placeholder.
fn get_source_label(program: &Program) -> Option<&str> {
    let label: &str = &program.goals.first()?.span.path;
    (label != CheckOptions::default().path).then_some(label)
}

/// Returns `path` relative to `directory`, computed lexically.
fn make_relative(path: &Path, directory: &Path) -> Option<PathBuf> {
    let (path, directory) = (normalize_path(path)?, normalize_path(directory)?);
    let common = directory
        .ancestors()
        .find(|ancestor| path.starts_with(ancestor))?;
    let parent_count = directory.strip_prefix(common).ok()?.components().count();
    let parents: PathBuf = std::iter::repeat_n(Component::ParentDir, parent_count).collect();
    Some(parents.join(path.strip_prefix(common).ok()?.to_string_lossy().as_ref()))
}

fn normalize_path(path: &Path) -> Option<PathBuf> {
    let mut normalized = PathBuf::new();
    for component in std::path::absolute(path).ok()?.components() {
        if component == Component::ParentDir {
            normalized.pop();
        } else {
            normalized.push(component);
        }
    }
    Some(normalized)
}
