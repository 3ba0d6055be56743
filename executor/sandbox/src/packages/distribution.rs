//! The metadata of installed wheels, and the consistency of their dependencies.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use fs_err as fs;
use pep508_rs::pep440_rs::{Version, VersionSpecifiers};
use pep508_rs::{MarkerEnvironment, PackageName, VersionOrUrl};

use super::pep508::parse_requirement;

pub struct Distribution {
    pub name: PackageName,
    pub version: Version,
    /// The dependencies that apply to the sandbox, without extras.
    pub dependencies: Vec<Dependency>,
}

pub struct Dependency {
    pub name: PackageName,
    /// This is empty for a URL dependency, which is never followed.
    pub specifiers: VersionSpecifiers,
}

impl Distribution {
    fn parse(metadata: &str, environment: &MarkerEnvironment) -> io::Result<Self> {
        let get_values = |header: &'static str| {
            let headers = metadata.lines().take_while(|line| !line.is_empty());
            headers.filter_map(move |line| Some(line.strip_prefix(header)?.trim()))
        };
        let name = get_values("Name:").next().unwrap_or_default();
        let version = get_values("Version:").next().unwrap_or_default();
        // Some installers accept dependencies that predate PEP 508. Those cannot be checked.
        let dependencies = get_values("Requires-Dist:")
            .filter_map(|text| parse_requirement(text).ok())
            .filter(|requirement| requirement.evaluate_markers(environment, &[]))
            .map(|requirement| Dependency {
                name: requirement.name,
                specifiers: match requirement.version_or_url {
                    Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers,
                    Some(VersionOrUrl::Url(_)) | None => VersionSpecifiers::empty(),
                },
            });
        Ok(Self {
            name: name.parse().map_err(io::Error::other)?,
            version: version.parse().map_err(io::Error::other)?,
            dependencies: dependencies.collect(),
        })
    }

    pub fn format_pin(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }
}

/// Reads the metadata of every wheel installed in `directory`.
pub fn read_distributions(
    directory: &Path,
    environment: &MarkerEnvironment,
) -> io::Result<Vec<Distribution>> {
    let mut distributions = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path
            .extension()
            .is_some_and(|extension| extension == "dist-info")
        {
            let metadata = fs::read(path.join("METADATA"))?;
            distributions.push(Distribution::parse(
                &String::from_utf8_lossy(&metadata),
                environment,
            )?);
        }
    }
    Ok(distributions)
}

/// Describes each dependency whose installed version is outside the required range.
pub fn find_version_conflicts(distributions: &[Distribution]) -> Vec<String> {
    let versions: BTreeMap<_, _> = distributions
        .iter()
        .map(|distribution| (&distribution.name, &distribution.version))
        .collect();
    let mut conflicts = Vec::new();
    for distribution in distributions {
        for Dependency { name, specifiers } in &distribution.dependencies {
            if let Some(version) = versions.get(name)
                && !specifiers.contains(version)
            {
                let dependent = distribution.format_pin();
                conflicts.push(format!(
                    "{dependent} requires {name}{specifiers}, but {name}=={version} is pinned"
                ));
            }
        }
    }
    conflicts.sort();
    conflicts
}
