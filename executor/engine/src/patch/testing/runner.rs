//! Recognizes test runners, and adds the arguments that make them report per test.

use nexa_core::open::environment::{Environment, RepositoryCase};
use nexa_sandbox::{Command, FileWrite, REPORT_DIRECTORY, SUPPORT_DIRECTORY};

/// The variable that tells any other command where to write its JUnit XML files.
const REPORT_VARIABLE: &str = "NEXA_JUNIT_DIR";
/// Jest has no JUnit reporter, and the one of Node.js omits the failure of a test with subtests.
const REPORTER_MODULES: [(&str, &str); 3] = [
    ("junit.cjs", include_str!("reporters/junit.cjs")),
    ("jest.cjs", include_str!("reporters/jest.cjs")),
    ("node.cjs", include_str!("reporters/node.cjs")),
];
const NODE_PROGRAMS: [&str; 6] = ["node", "npm", "npx", "vitest", "jest", "mocha"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TestRunner {
    Pytest,
    Node,
    Vitest,
    Jest,
    Mocha,
}

/// Returns whether a repository check of `environment` runs a program of Node.js.
pub(crate) fn has_node_command(environment: &Environment) -> bool {
    let checks = environment
        .checks
        .iter()
        .filter(|check| check.is_repository());
    let mut programs = checks
        .flat_map(|check| &check.cases)
        .filter_map(|case| case.argv.as_ref()?.first());
    programs.any(|program| NODE_PROGRAMS.contains(&program.as_str()))
}

/// Returns whether `case` expects success only, so that its tests can decide it one by one.
fn accepts_test_reports(case: &RepositoryCase) -> bool {
    case.expected_output.is_none() && case.expected_exit == 0
}

impl TestRunner {
    pub fn from_command(case: &RepositoryCase) -> Option<Self> {
        let mut words = case
            .argv
            .iter()
            .map(String::as_str)
            .skip_while(|word| *word == "npx");
        let program = words.next()?.rsplit('/').next()?;
        let arguments: Vec<&str> = words.collect();
        let has_reporter = arguments
            .iter()
            .any(|word| word.starts_with("--test-reporter"));
        let runs_pytest = arguments.windows(2).any(|pair| pair == ["-m", "pytest"]);
        match program {
            _ if !accepts_test_reports(case) => None,
            "pytest" | "py.test" => Some(Self::Pytest),
            _ if program.starts_with("python") && runs_pytest => Some(Self::Pytest),
            "node" if arguments.contains(&"--test") && !has_reporter => Some(Self::Node),
            "vitest" => Some(Self::Vitest),
            "jest" => Some(Self::Jest),
            "mocha" | "_mocha" => Some(Self::Mocha),
            _ => None,
        }
    }

    /// Returns the arguments that write a report, and run every test even after a failure.
    fn format_report_arguments(self) -> String {
        let report = format!("{REPORT_DIRECTORY}/report.xml");
        match self {
            Self::Pytest => format!(
                "--junitxml={report} --override-ini=junit_family=xunit1 --maxfail=0 \
                 --continue-on-collection-errors"
            ),
            Self::Node => format!(
                "--test-reporter=spec --test-reporter-destination=stdout \
                 --test-reporter={SUPPORT_DIRECTORY}/node.cjs --test-reporter-destination={report}"
            ),
            Self::Vitest => {
                format!("--reporter=default --reporter=junit --outputFile.junit={report} --bail=0")
            }
            Self::Jest => format!(
                "--reporters=default --reporters={SUPPORT_DIRECTORY}/jest.cjs --bail=0 --ci"
            ),
            Self::Mocha => format!("--reporter=xunit --reporter-option=output={report} --no-bail"),
        }
    }

    fn configure_command(self, command: &mut Command, selected_tests: &[String]) {
        remove_bail_arguments(&mut command.argv);
        let separator_index = command.argv.iter().position(|word| word == "--");
        let index = match self {
            // Node.js reads options only before the first file.
            Self::Node => command.argv.iter().position(|word| word == "--test"),
            Self::Pytest | Self::Vitest | Self::Jest | Self::Mocha => separator_index,
        };
        let index = index.unwrap_or(command.argv.len());
        let arguments = self.format_report_arguments();
        command.argv.splice(
            index..index,
            arguments.split_whitespace().map(str::to_owned),
        );
        if self == Self::Pytest {
            command.argv.extend_from_slice(selected_tests);
            return;
        }
        let files = selected_tests.iter().filter_map(|id| id.split("::").next());
        command.argv.extend(files.map(str::to_owned));
        command.files.extend(REPORTER_MODULES.map(|(name, source)| {
            FileWrite::from_text(format!("{SUPPORT_DIRECTORY}/{name}"), source.to_owned())
        }));
        if self == Self::Vitest {
            // Otherwise a missing snapshot is written, and its test passes.
            command.env.entry("CI".into()).or_insert("true".into());
        }
    }
}

/// Removes `--bail` and its count from `argv`, because Vitest rejects a repeated option.
fn remove_bail_arguments(argv: &mut Vec<String>) {
    let mut follows_flag = false;
    argv.retain(|word| {
        let is_count = follows_flag && word.parse::<u32>().is_ok();
        follows_flag = word == "--bail";
        !(is_count || follows_flag || word.starts_with("--bail="))
    });
}

/// Returns the command of `case`. A recognized runner runs only `selected_tests`, if there are any.
pub(crate) fn create_command(case: &RepositoryCase, selected_tests: &[String]) -> Command {
    let mut command = Command {
        argv: case.argv.clone(),
        env: case.env.clone(),
        stdin: case.input_text.clone(),
        files: Vec::new(),
        collects_reports: accepts_test_reports(case),
    };
    if command.collects_reports {
        command
            .env
            .insert(REPORT_VARIABLE.into(), REPORT_DIRECTORY.into());
    }
    if let Some(runner) = TestRunner::from_command(case) {
        runner.configure_command(&mut command, selected_tests);
    }
    command
}
