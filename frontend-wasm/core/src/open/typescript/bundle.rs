//! Gives a bundler the modules of a program, provided that a build accepted exactly that program.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::Value;

use super::modules::{LinkableCode, ModuleGraph};
use super::packages::compute_packages_digest;
use crate::agent::Sources;
use crate::digest::Digest;
use crate::error::{ErrorCode, Failure};
use crate::open::case_files::{CaseFile, bind_checks};
use crate::open::environment::{Check, Environment};
use crate::open::lock::{AcceptanceSettings, Lock, LockError};
use crate::open::program::{Goal, Stage};
use crate::open::{CheckedProgram, Target};

const BUILD_HINT: &str = "run `nexa build`, and commit the lockfile";

/// The files of a program other than its source.
pub struct BundleInputs<'a> {
    pub source_path: &'a str,
    /// `None` if the lockfile is missing.
    pub lock: Option<&'a Lock>,
    /// `None` for the default environment.
    pub environment_path: Option<&'a str>,
    pub sources: &'a dyn Sources,
}

#[derive(Debug, Serialize)]
pub struct Bundle {
    /// The TypeScript of each module, by its file name.
    pub modules: BTreeMap<String, String>,
    pub declarations: String,
}

/// Returns the modules of `program`. Fails wherever `nexa export` would fail before it runs code.
pub fn bundle_program(program: &CheckedProgram, inputs: &BundleInputs) -> Result<Bundle, Failure> {
    match program.target {
        Target::TypeScript => {}
        Target::Python => {
            let message = "the program's target is Python, which a bundler cannot import";
            return Err(Failure::new(ErrorCode::InvalidArgument, message)
                .with_hint("write `target typescript` in the program, and run `nexa build`"));
        }
    }
    let lock = inputs.lock.ok_or_else(|| {
        Failure::new(ErrorCode::LockInvalid, "the program has no lockfile").with_hint(BUILD_HINT)
    })?;
    lock.verify_digests()?;
    let settings = ProjectSettings::load_from(program, inputs)?;
    if let Some(changes) = lock.describe_changes(program, &settings) {
        let message = format!("the lockfile is out of date: {changes}");
        return Err(Failure::new(ErrorCode::LockMismatch, message).with_hint(BUILD_HINT));
    }
    let entries = lock.index_goals_by_name();
    for goal in program
        .goals
        .iter()
        .filter(|goal| goal.stage == Stage::Build)
    {
        settings.require_checks(goal)?;
        let Some(entry) = entries.get(goal.name.as_str()) else {
            continue;
        };
        if (goal.implementation.as_ref()).is_some_and(|code| *code != entry.to_implementation()) {
            return Err(LockError::Edited.into());
        }
        if let Some(detail) = &entry.inconsistency {
            let message = format!("`{}` cannot be bundled: {detail}", goal.name);
            return Err(Failure::new(ErrorCode::InconsistentCode, message).with_hint(format!(
                "a bundled module is imported once; correct its code and run `nexa build`, or run `nexa build --fresh {}` if a model wrote it",
                goal.name
            )));
        }
    }
    let graph = ModuleGraph::new(program, lock);
    // A bundler erases types, so it needs none of them imported.
    let modules = graph.render_modules(&|goal, locked| LinkableCode {
        code: locked.to_implementation().body,
        free_names: goal.depends_on.clone(),
    });
    Ok(Bundle {
        modules,
        declarations: graph.render_declarations(),
    })
}

struct ProjectSettings {
    /// The environment's checks, with the cases of their files.
    checks: HashMap<String, Check>,
    sandbox_setting_digest: Digest,
    packages_digest: Option<String>,
}

impl ProjectSettings {
    fn load_from(program: &CheckedProgram, inputs: &BundleInputs) -> Result<Self, Failure> {
        let sources = inputs.sources;
        let environment = match inputs.environment_path {
            Some(path) => Environment::parse(&read_file(sources, path)?)
                .map_err(|error| Failure::from(error).with_context(path))?,
            None => Environment::default(),
        };
        let packages_digest = (environment.requirements.as_ref())
            .map(|name| read_packages_digest(name, inputs))
            .transpose()?;
        let find_file = |name: &str| {
            let path = sources.locate_file(Some(inputs.source_path), name)?;
            Some(CaseFile {
                path: name.into(),
                text: read_file(sources, &path),
            })
        };
        let sandbox_setting_digest = environment.compute_sandbox_setting_digest();
        let index_check = |check: Check| (check.name.clone(), check);
        let mut checks: HashMap<_, _> = environment.checks.into_iter().map(index_check).collect();
        let bound_checks = bind_checks(
            |name| checks.get(name),
            &program.goals,
            program.types(),
            &find_file,
        )?;
        checks.extend(bound_checks.into_iter().map(index_check));
        Ok(Self {
            checks,
            sandbox_setting_digest,
            packages_digest,
        })
    }

    fn require_checks(&self, goal: &Goal) -> Result<(), Failure> {
        let mut names = goal.checks.iter();
        let Some(name) = names.find(|name| !self.checks.contains_key(*name)) else {
            return Ok(());
        };
        let message = format!(
            "the check `{name}` of `{}` is in neither the environment file nor a case file",
            goal.name
        );
        Err(Failure::new(ErrorCode::CheckerMissing, message).with_hint(
            "restore its cases, or name the environment file with the plugin's `environment` option",
        ))
    }
}

impl AcceptanceSettings for ProjectSettings {
    fn find_check_with_digest(&self, name: &str) -> Option<(&Check, Digest)> {
        let check = self.checks.get(name)?;
        Some((check, check.compute_digest()))
    }

    fn compute_sandbox_setting_digest(&self) -> Digest {
        self.sandbox_setting_digest
    }

    fn get_packages_digest(&self) -> Option<&str> {
        self.packages_digest.as_deref()
    }
}

/// Returns the digest of the npm lockfile `name`, which is relative to the environment file.
fn read_packages_digest(name: &str, inputs: &BundleInputs) -> Result<String, Failure> {
    let path = inputs.sources.locate_file(inputs.environment_path, name);
    let path = path.ok_or_else(|| {
        let message = format!("the environment's `requirements`, {name}, does not exist");
        Failure::new(ErrorCode::FileMissing, message)
    })?;
    let text = read_file(inputs.sources, &path)?;
    let lockfile: Result<Value, _> =
        serde_json::from_str(text.trim_start_matches(crate::source::BOM));
    let problem = match &lockfile {
        Ok(lockfile) => match lockfile.get("packages").and_then(Value::as_object) {
            Some(packages) => return Ok(compute_packages_digest(packages).to_string()),
            None => "it has no `packages`".to_owned(),
        },
        Err(error) => error.to_string(),
    };
    let message = format!("{name} is not an npm lockfile: {problem}");
    Err(Failure::new(ErrorCode::RequirementsInvalid, message)
        .with_hint("run `npm install` to write it again"))
}

fn read_file(sources: &dyn Sources, path: &str) -> Result<String, Failure> {
    sources.read_file(path).map_err(|cause| {
        Failure::new(
            ErrorCode::FileUnreadable,
            format!("cannot read {path}: {cause}"),
        )
    })
}
