//! Detects how a Python or JavaScript repository runs its tests.

use std::collections::BTreeMap;
use std::path::Path;

use nexa_core::error::Failure;
use nexa_sandbox::{
    GENERATED_LOCKFILE_NAME, GENERATED_REQUIREMENTS_NAME, PythonProject, Requirements,
    read_manifest,
};
use serde_json::{Value, json};

const ENVIRONMENT: &str = include_str!("../../../templates/repository/nexa.json");
const PYTHON_MARKERS: [&str; 4] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
];
const NPM_LOCKFILES: [&str; 2] = ["npm-shrinkwrap.json", "package-lock.json"];
const JAVASCRIPT_RUNNERS: [&str; 3] = ["vitest", "jest", "mocha"];
/// The flags of a test script that measure coverage, watch files or choose the output's format.
const OMITTED_FLAGS: [&str; 7] = [
    "--coverage",
    "--experimental-test-coverage",
    "--test-coverage",
    "--watch",
    "--reporter",
    "--test-reporter",
    "-R",
];
const MAX_SCRIPT_DEPTH: usize = 5;

pub struct TestSetup {
    pub requirements: &'static str,
    pub argv: Vec<String>,
    env: BTreeMap<String, String>,
}

impl TestSetup {
    /// A repository with both kinds of manifest is treated as Python.
    pub fn detect_in(directory: &Path) -> Result<Self, Failure> {
        let has_file = |name: &&str| directory.join(name).exists();
        if !has_file(&"package.json") || PYTHON_MARKERS.iter().any(has_file) {
            return Self::for_python(directory);
        }
        let is_installable = |name: &&str| {
            let path = directory.join(name);
            let bytes = nexa_fs::user_file::read_bytes(&path);
            bytes.is_ok_and(|bytes| Requirements::from_file(&path, &bytes).is_ok())
        };
        let manifest = read_manifest(directory)?;
        let mut setup = find_in_script(&manifest, "test", 0).unwrap_or_else(|| {
            let is_dependency = |name: &&str| {
                manifest
                    .pointer(&format!("/devDependencies/{name}"))
                    .is_some()
            };
            match JAVASCRIPT_RUNNERS.into_iter().find(is_dependency) {
                Some(runner) => Self::from_runner(runner, &[]),
                None => Self::from_runner("node", &["--test".to_owned()]),
            }
        });
        setup.requirements = NPM_LOCKFILES
            .into_iter()
            .find(is_installable)
            .unwrap_or(GENERATED_LOCKFILE_NAME);
        Ok(setup)
    }

    fn for_python(directory: &Path) -> Result<Self, Failure> {
        let mut env = BTreeMap::new();
        // The sandbox finds the source directories of an installable project itself.
        if PythonProject::from_files(&directory)?.find_name().is_none() {
            env.insert("PYTHONPATH".to_owned(), "src".to_owned());
        }
        let argv = ["python3", "-m", "pytest", "-q", "--tb=short"];
        Ok(Self {
            requirements: GENERATED_REQUIREMENTS_NAME,
            argv: argv.map(String::from).into(),
            env,
        })
    }

    /// Returns the setup that runs `runner` once, with the relevant ones of `arguments`.
    fn from_runner(runner: &str, arguments: &[String]) -> Self {
        let mut argv = vec![runner.to_owned()];
        let mut arguments = arguments.iter().peekable();
        if runner == "vitest" {
            arguments.next_if(|word| ["run", "watch", "dev"].contains(&word.as_str()));
            argv.push("run".to_owned());
        }
        while let Some(argument) = arguments.next() {
            if !OMITTED_FLAGS.iter().any(|flag| argument.starts_with(flag)) {
                argv.push(argument.clone());
            } else if !argument.contains('=') && (argument == "-R" || argument.contains("reporter"))
            {
                arguments.next();
            }
        }
        Self {
            requirements: GENERATED_LOCKFILE_NAME,
            argv,
            env: BTreeMap::new(),
        }
    }

    pub fn format_environment(&self) -> String {
        let mut case = json!({"argv": self.argv, "env": self.env});
        if let Some(members) = case.as_object_mut().filter(|_| self.env.is_empty()) {
            members.remove("env");
        }
        let case = format!("{case:#}").replace('\n', "\n        ");
        ENVIRONMENT
            .replace("REQUIREMENTS", self.requirements)
            .replace("\"CASE\"", &case)
    }
}

/// Returns the first command of a known runner in the npm script `name`, or in a script that it runs.
fn find_in_script(manifest: &Value, name: &str, depth: usize) -> Option<TestSetup> {
    let script = manifest
        .get("scripts")?
        .get(name)?
        .as_str()
        .filter(|_| depth < MAX_SCRIPT_DEPTH)?;
    let words = shlex::split(script)?;
    let mut commands = words.split(|word| ["&&", "||", ";", "|", ">"].contains(&word.as_str()));
    commands.find_map(|command| {
        find_in_command(command).or_else(|| {
            let is_package_manager =
                |word: &String| ["npm", "pnpm", "yarn"].contains(&word.as_str());
            let arguments = command.get(command.iter().position(is_package_manager)? + 1..)?;
            let name = arguments
                .iter()
                .find(|word| *word != "run" && !word.starts_with('-'))?;
            find_in_script(manifest, name, depth + 1)
        })
    })
}

/// Finds a runner in the `words` of a command, after any variables and wrappers such as `c8`.
fn find_in_command(words: &[String]) -> Option<TestSetup> {
    let (index, runner) = words.iter().enumerate().find_map(|(index, word)| {
        let name = word
            .rsplit('/')
            .next()?
            .trim_start_matches('_')
            .trim_end_matches(".js");
        let is_node_runner = name == "node" && words.iter().any(|word| word == "--test");
        let is_script_name = index > 0 && words.get(index - 1)? == "run";
        ((JAVASCRIPT_RUNNERS.contains(&name) || is_node_runner) && !is_script_name)
            .then_some((index, name))
    })?;
    let (prefix, command) = words.split_at(index);
    let mut setup = TestSetup::from_runner(runner, command.get(1..)?);
    let assignments = prefix
        .iter()
        .filter(|word| !word.starts_with('-'))
        .filter_map(|word| word.split_once('='));
    setup
        .env
        .extend(assignments.map(|(name, value)| (name.to_owned(), value.to_owned())));
    if let Some(flag) = prefix
        .iter()
        .find(|word| *word == "--experimental-vm-modules")
    {
        setup.env.insert("NODE_OPTIONS".to_owned(), flag.clone());
    }
    Some(setup)
}
