//! Runs the command of a repository case on a snapshot with some changes.

use std::collections::BTreeMap;
use std::time::Instant;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::limits::Limits;
use nexa_core::open::environment::{Check, RepositoryCase};
use nexa_sandbox::{
    Command, FileWrite, PythonProject, SYMLINK_MODE, SandboxPool, TreeFile, TreeSandbox,
};
use tokio::sync::Mutex;

use crate::patch::testing::results::CaseResults;
use crate::patch::testing::runner::create_command;
use crate::repository::draft::Draft;
use crate::repository::patch::Change;
use crate::repository::path::RepoPath;
use crate::repository::snapshot::Snapshot;

/// Changes up to this size are sent with each command, so that one sandbox serves every attempt.
/// Larger ones would count against the command's limits, so they get a sandbox of their own.
const MAX_OVERLAY_BYTES: usize = 1 << 20;

pub(crate) struct CaseExecutor<'a> {
    snapshot: &'a Snapshot,
    sandbox_pool: &'a SandboxPool,
    /// The most recent sandbox, keyed by the changes in its tree and by its limits.
    cached_sandbox: Mutex<Option<((Digest, Limits), TreeSandbox)>>,
}

impl<'a> CaseExecutor<'a> {
    pub fn new(snapshot: &'a Snapshot, sandbox_pool: &'a SandboxPool) -> Self {
        Self {
            snapshot,
            sandbox_pool,
            cached_sandbox: Mutex::new(None),
        }
    }

    /// Runs `case` of `check` with `changes`. An empty `selected_tests` runs every test.
    pub async fn run_case(
        &self,
        check: &Check,
        case: &RepositoryCase,
        changes: &[&Change],
        selected_tests: &[String],
    ) -> Result<CaseResults, Failure> {
        tracing::debug!(
            check = check.name,
            change_count = changes.len(),
            "running a repository case"
        );
        let contents = changes.iter().filter_map(|change| change.content.as_ref());
        let is_overlay = contents.map(String::len).sum::<usize>() <= MAX_OVERLAY_BYTES;
        let (overlay, tree_changes) = changes.split_at(if is_overlay { changes.len() } else { 0 });
        let mut command = create_command(case, selected_tests);
        command.files.extend(overlay.iter().map(|change| FileWrite {
            path: change.path.to_string(),
            content: change.content.clone(),
            mode: self.get_mode(&change.path),
        }));
        self.install_project(&mut command, changes);

        let limits = self.sandbox_pool.limits().with(&check.limits);
        let key = (Digest::from_value(&tree_changes), limits);
        let cached = self.cached_sandbox.lock().await.take();
        let mut sandbox = match cached.filter(|(cached_key, _)| *cached_key == key) {
            Some((_, sandbox)) => sandbox,
            None => {
                let sandbox_pool = self.sandbox_pool.with_limits(limits);
                sandbox_pool
                    .start_with_tree(&self.build_tree(tree_changes))
                    .await?
            }
        };
        let start_time = Instant::now();
        let run = sandbox.run_command(&command).await?;
        let elapsed = start_time.elapsed();
        tracing::debug!(?elapsed, command_elapsed = ?run.elapsed, "ran a repository case");
        let results = CaseResults::from_run(case, &run, elapsed);
        if !results.aborts_remaining_cases {
            *self.cached_sandbox.lock().await = Some((key, sandbox));
        }
        Ok(results)
    }

    /// Makes a Python project importable by `command`, with the metadata of the changed tree.
    fn install_project(&self, command: &mut Command, changes: &[&Change]) {
        let draft = Draft::from_changes(self.snapshot, changes.iter().copied());
        let installation = match PythonProject::from_files(&draft) {
            Ok(project) => project.create_installation(),
            Err(error) => return tracing::debug!(%error, "the project is not installed"),
        };
        command.files.extend(installation.files);
        let configured_path = command.env.remove("PYTHONPATH");
        let paths: Vec<String> = configured_path
            .into_iter()
            .chain(installation.import_paths)
            .collect();
        if !paths.is_empty() {
            command.env.insert("PYTHONPATH".into(), paths.join(":"));
        }
    }

    fn get_mode(&self, path: &RepoPath) -> u32 {
        Change::get_mode(self.snapshot.files().get(path).map(|file| file.fingerprint))
    }

    fn build_tree(&self, changes: &[&Change]) -> Vec<TreeFile> {
        let files = self.snapshot.files().iter();
        let mut contents: BTreeMap<&RepoPath, _> = files
            .map(|(path, file)| (path, file.content.clone()))
            .collect();
        for Change { path, content, .. } in changes {
            match content {
                Some(content) => contents.insert(path, content.clone().into()),
                None => contents.remove(path),
            };
        }
        let files = contents.into_iter().map(|(path, content)| TreeFile {
            path: path.to_string(),
            content,
            mode: self.get_mode(path),
        });
        let symlinks = self
            .snapshot
            .symlinks()
            .iter()
            .map(|(path, target)| TreeFile {
                path: path.to_string(),
                content: self.snapshot.to_sandbox_path(target).into(),
                mode: SYMLINK_MODE,
            });
        files.chain(symlinks).collect()
    }
}
