//! Identifies the npm packages that code is verified with.

use serde_json::{Map, Value};

use crate::digest::Digest;

/// Returns the digest of the `packages` of an npm lockfile. It is independent of the registry's URL,
/// and of the project's own name and version.
pub fn compute_packages_digest(packages: &Map<String, Value>) -> Digest {
    let mut installed: Vec<(&String, Value)> = (packages.iter())
        .filter(|(path, _)| !path.is_empty())
        .map(|(path, package)| (path, package.clone()))
        .collect();
    for members in installed
        .iter_mut()
        .filter_map(|(_, package)| package.as_object_mut())
    {
        members.remove("resolved");
    }
    Digest::from_value(&installed)
}
