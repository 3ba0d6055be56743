//! Builds a source and activates it as a revision.

use std::collections::BTreeMap;
use std::path::Path;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_store::{StoreError, Transaction};

use crate::build::{Build, BuildOptions, build_program};
use crate::revision::answer::{Answer, group_answers_by_goal};
use crate::revision::loaded::LoadedRevision;
use crate::revision::program_id::Registration;
use crate::revision::question::record_questions;
use crate::revision::{
    ExpectedRevision, Head, commit_revision, read_current_revision, set_head, validate_program_id,
};
use crate::session::Session;

/// The transaction that makes a source the active revision: begin, build, then activate.
pub struct RevisionTransaction<'a> {
    session: &'a Session,
    program_id: String,
    /// `None` if the caller chose the id.
    registration: Option<Registration>,
    program: &'a CheckedProgram,
    /// The revision that was current when the transaction began.
    base_revision: Option<Digest>,
    answers: Vec<Answer>,
}

impl<'a> RevisionTransaction<'a> {
    /// Begins the transaction. Fails before any model call if the current revision is not
    /// `expected`.
    pub fn begin_revision(
        session: &'a Session,
        program: &'a CheckedProgram,
        source_file: Option<&Path>,
        program_id: Option<String>,
        expected: &ExpectedRevision,
    ) -> Result<Self, Failure> {
        let (program_id, registration) = match program_id {
            Some(program_id) => (program_id, None),
            None => {
                let registration =
                    Registration::for_program(session.store(), program, source_file)?;
                (registration.program_id.clone(), Some(registration))
            }
        };
        validate_program_id(&program_id)?;
        let (base_revision, revision) = session
            .store()
            .read(|db| read_current_revision(db, &program_id))?
            .unzip();
        expected.ensure_matches(&program_id, base_revision)?;
        Ok(Self {
            session,
            program_id,
            registration,
            program,
            base_revision,
            answers: revision
                .map(|revision| revision.answers)
                .unwrap_or_default(),
        })
    }

    /// Returns the author's answers, by goal name.
    pub fn group_answers(&self) -> BTreeMap<String, Vec<String>> {
        group_answers_by_goal(&self.answers, self.program)
    }

    /// Builds the program with the author's answers, and stores any new questions.
    pub async fn build_program(&self, mut options: BuildOptions) -> Result<Build, Failure> {
        options.answers = self.group_answers();
        let mut build = build_program(self.session, self.program, &options).await?;
        if build
            .artifact
            .results
            .iter()
            .any(|result| !result.clarification.is_empty())
        {
            self.session
                .store()
                .write(|db| self.save_registration(db))?;
        }
        record_questions(
            self.session.store(),
            &self.program_id,
            self.program,
            &mut build,
        )?;
        Ok(build)
    }

    fn save_registration(&self, db: &Transaction) -> Result<(), StoreError> {
        self.registration
            .iter()
            .try_for_each(|registration| registration.save_if_changed(db))
    }

    /// Commits and activates the revision. Fails if a different one was committed since `begin`.
    pub fn activate_revision(self, build: &Build) -> Result<(Head, LoadedRevision), Failure> {
        let lock = build.lock.as_ref().map_err(Failure::clone)?;
        let environment = self.session.compute_environment_digest().to_string();
        let head = self.session.store().write(|db| {
            self.save_registration(db)?;
            let current = read_current_revision(db, &self.program_id)?;
            // A concurrent build of the same source and answers is not a conflict.
            let identical_revision = current.filter(|(_, revision)| {
                revision.matches_source(self.program, &environment)
                    && revision.answers == self.answers
            });
            let expected = match self.base_revision {
                Some(base_revision) => ExpectedRevision::Revision(base_revision.to_string()),
                None => ExpectedRevision::Absent,
            };
            let revision = match identical_revision {
                Some((revision, _)) => revision,
                None => {
                    commit_revision(db, &self.program_id, self.program, environment, &expected)?
                }
            };
            set_head(db, &self.program_id, revision, lock).map_err(Failure::from)
        })?;
        let loaded_revision = LoadedRevision {
            program_id: self.program_id,
            revision: head.revision,
            program: self.program.clone(),
            lock: Some(lock.clone()),
            answers: self.answers,
        };
        Ok((head, loaded_revision))
    }
}
