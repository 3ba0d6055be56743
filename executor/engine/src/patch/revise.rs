//! Derives the change request that continues from a proposal.

use nexa_core::error::Failure;
use nexa_store::Store;

use crate::patch::proposal::{RequestScope, StoredProposal};
use crate::patch::propose::DEFAULT_EVENT;
use crate::repository::error::RepositoryError;
use crate::repository::exclusions::ExclusionPolicy;
use crate::repository::filter::Selection;
use crate::repository::patch::Change;
use crate::repository::snapshot::{Snapshot, filter_readable_paths};

/// Returns the scope of `stored`. Nexa 3.1.0 did not store one, so its proposals may change only the
/// files that they changed, and read only the other files of their snapshot that `policy` allows.
pub(crate) fn load_request_scope(
    store: &Store,
    stored: &StoredProposal,
    policy: &ExclusionPolicy,
) -> Result<RequestScope, Failure> {
    if let Some(scope) = &stored.proposal.scope {
        return Ok(scope.clone());
    }
    let changed_paths = &stored.metadata.paths;
    let other_paths = stored
        .load_baseline(store)?
        .files
        .into_keys()
        .filter(|path| !changed_paths.contains(path))
        .map(|path| path.to_string());
    Ok(RequestScope {
        event: DEFAULT_EVENT.to_owned(),
        selection: Selection {
            include: changed_paths.iter().map(ToString::to_string).collect(),
            read: filter_readable_paths(
                &stored.proposal.repository,
                other_paths.collect(),
                policy,
            )?,
        },
        is_selected_by_owner: true,
    })
}

/// Returns the `changes` of a proposal that `snapshot` does not have yet. Fails if one of their
/// files has other content than before or after the change.
pub(crate) fn rebase_changes(
    snapshot: &Snapshot,
    changes: &[Change],
) -> Result<Vec<Change>, RepositoryError> {
    let mut pending = Vec::new();
    for change in changes {
        let file = snapshot.files().get(&change.path);
        if file.map(|file| file.fingerprint.digest) == change.before_digest {
            pending.push(change.clone());
        } else if file.map(|file| &file.content[..]) != change.content.as_deref().map(str::as_bytes)
        {
            return Err(RepositoryError::from_changed_path(&change.path));
        }
    }
    Ok(pending)
}
