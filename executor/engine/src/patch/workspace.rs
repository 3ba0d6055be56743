//! The [`Workspace`] through which the resolver and the model access a snapshot.

use futures_util::future::BoxFuture;
use nexa_core::error::Failure;
use nexa_core::json::{Json, Object};
use nexa_core::open::environment::Check;

use crate::error::EngineError;
use crate::evidence::record::CaseReport;
use crate::patch::conversation::{ContextSize, RepositoryConversation};
use crate::patch::testing::checks::{CheckRun, CheckRunner};
use crate::patch::testing::evidence::TestEvidence;
use crate::repository::draft::Draft;
use crate::repository::edits::parse_edits;
use crate::repository::error::RepositoryError;
use crate::repository::patch::{Change, Patch};
use crate::repository::snapshot::Snapshot;
use crate::task::{ModelAction, Workspace};

pub(crate) struct RepositoryWorkspace<'a> {
    pub snapshot: &'a Snapshot,
    pub request: &'a str,
    /// Whether the goal has `sandbox.exec`, so that its answer may be Python code.
    pub can_execute: bool,
    pub role: Role<'a>,
}

pub(crate) enum Role<'a> {
    /// The handler's goal.
    Patcher {
        check_runner: &'a CheckRunner<'a>,
        baseline_runs: &'a [CheckRun],
        /// The changes of the proposal that is being revised.
        initial_changes: &'a [Change],
    },
    /// A dependency of the handler's goal. It may read files, and returns a value of its declared
    /// type.
    Reader,
}

impl Role<'_> {
    pub fn get_initial_changes(&self) -> &[Change] {
        match self {
            Self::Patcher {
                initial_changes, ..
            } => initial_changes,
            Self::Reader => &[],
        }
    }
}

impl RepositoryWorkspace<'_> {
    /// Returns the test evidence for the accepted `changes`.
    pub fn load_test_evidence(&self, changes: &[Change]) -> Result<TestEvidence, Failure> {
        match self.role {
            Role::Patcher { check_runner, .. } => check_runner.load_evidence(changes),
            Role::Reader => Ok(TestEvidence::default()),
        }
    }

    fn parse_patch(&self, output: &Json) -> Result<Patch, RepositoryError> {
        Patch::from_output(self.snapshot, output)
    }
}

impl Workspace for RepositoryWorkspace<'_> {
    fn start_conversation(&self, contract: &str, size: ContextSize) -> RepositoryConversation<'_> {
        RepositoryConversation::new(self, contract, size)
    }

    fn interpret_edits(&self, body: &str) -> ModelAction {
        let draft = Draft::from_changes(self.snapshot, []);
        match parse_edits(body).and_then(|edits| draft.apply_edits(&edits)?.create_patch()) {
            Ok(patch) => ModelAction::Propose(patch.to_implementation()),
            Err(error) => ModelAction::Refused(Failure::from(error).to_string()),
        }
    }

    /// Adds the snapshot's text files to `inputs`. The repository's host path is not exposed.
    fn create_program_inputs(&self, inputs: &Json) -> Json {
        let create_entry = |path: &str, content: Option<&str>, mode: u32| {
            Json::object([
                ("path", path.into()),
                ("content", content.into()),
                ("mode", i64::from(mode).into()),
            ])
        };
        let (mut files, mut digests) = (Object::new(), Object::new());
        for (path, file) in self.snapshot.files() {
            if let Some(text) = file.as_text() {
                let entry = create_entry(path.as_str(), Some(text), file.fingerprint.mode);
                files.insert(path.to_string(), entry);
                digests.insert(path.to_string(), file.fingerprint.digest.to_string().into());
            }
        }
        for path in self.snapshot.creatable_paths() {
            files.insert(
                path.to_owned(),
                create_entry(path, None, Change::get_mode(None)),
            );
            digests.insert(path.to_owned(), Json::Null);
        }
        let repository = Json::object([
            ("root", ".".into()),
            ("device", 0.into()),
            ("inode", 0.into()),
            ("files", Json::Array(files.into_values().collect())),
        ]);
        let mut members = inputs.as_object().cloned().unwrap_or_default();
        members.insert("repository".to_owned(), repository);
        members.insert("file_digests".to_owned(), digests.into());
        members.into()
    }

    fn validate_output(&self, output: &Json) -> Result<(), Failure> {
        match self.role {
            Role::Patcher { .. } => Ok(self.parse_patch(output).map(drop)?),
            Role::Reader => Ok(()),
        }
    }

    fn describe_output(&self, output: &Json) -> String {
        let diff = |patch: Patch| patch.format_diff(self.snapshot);
        self.parse_patch(output)
            .map_or_else(|_| output.to_canonical(), diff)
    }

    fn run_check<'a>(
        &'a self,
        check: &'a Check,
        output: &'a Json,
    ) -> BoxFuture<'a, Result<Vec<CaseReport>, Failure>> {
        Box::pin(async move {
            match self.role {
                Role::Patcher { check_runner, .. } => {
                    check_runner
                        .run_check(check, &self.parse_patch(output)?.changes)
                        .await
                }
                Role::Reader => Err(EngineError::RepositoryCheck(check.name.clone()).into()),
            }
        })
    }

    fn is_change_untested<'a>(&'a self, output: &'a Json) -> BoxFuture<'a, Result<bool, Failure>> {
        Box::pin(async move {
            match self.role {
                Role::Patcher { check_runner, .. } if !check_runner.checks().is_empty() => {
                    let evidence =
                        check_runner.load_evidence(&self.parse_patch(output)?.changes)?;
                    Ok(evidence.fixed.is_empty())
                }
                Role::Patcher { .. } | Role::Reader => Ok(false),
            }
        })
    }
}
