//! `nexa init`: creates a project from a template.

mod coding_agent;
mod repository;
mod sandbox;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Quoted;
use nexa_core::open::Target;
use nexa_core::open::environment::{Environment, FILE_NAME};
use nexa_core::provider::Preset;
use nexa_fs::user_file::{self, FileError};
use nexa_sandbox::GENERATED_REQUIREMENTS_NAME;

use self::repository::TestSetup;
use self::sandbox::select_image;
use crate::output::{self, BOLD, escape_control_chars};
use crate::{CommandResult, runtime};

const SOURCE: &str = include_str!("../../templates/main.nx");
const EXPLICIT_PYTHON: &str = include_str!("../../templates/explicit-python.txt");
const EXPLICIT_TYPESCRIPT: &str = include_str!("../../templates/explicit-typescript.txt");
const ENVIRONMENT: &str = include_str!("../../templates/nexa.json");
const REPOSITORY_SOURCE: &str = include_str!("../../templates/repository/maintain.nx");
const REPOSITORY_PACKAGES: &str = include_str!("../../templates/repository/nexa-requirements.txt");
/// The `--provider` values that are protocols, not presets. Their URL comes from a variable.
const PROTOCOLS: [&str; 2] = ["chat", "responses"];

#[derive(Args)]
pub struct Init {
    /// The project directory
    #[arg(default_value = ".")]
    directory: PathBuf,
    /// Configure coding agents to write the code. An existing project is otherwise unchanged
    #[arg(long)]
    agent: bool,
    /// The language of the goals' code [default: python]
    #[arg(long, conflicts_with = "repository", value_parser = create_target_parser())]
    target: Option<Target>,
    /// The service that runs the model
    #[arg(long, requires = "model", value_parser = create_provider_parser())]
    provider: Option<String>,
    /// The model's name, as the service knows it
    #[arg(long, requires = "provider")]
    model: Option<String>,
    /// A Docker image with Python, and for TypeScript with Node.js, as NAME@sha256:… [default: the embedded sandbox if it starts, else a pinned image]
    #[arg(long)]
    image: Option<String>,
    /// Set up patching for an existing Python or JavaScript repository: write a handler and a check that runs its tests
    #[arg(long)]
    repository: bool,
}

fn create_provider_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(
        Preset::ALL
            .iter()
            .map(|preset| preset.get_service().name)
            .chain(PROTOCOLS),
    )
}

fn create_target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::ALL.map(Target::get_keyword))
        .map(|keyword| Target::from_keyword(&keyword).unwrap_or_default())
}

impl Init {
    pub fn run_command(mut self) -> CommandResult {
        if self.agent && !self.repository && coding_agent::has_project(&self.directory) {
            return coding_agent::configure_agents(&self.directory);
        }
        // Selecting a sandbox can pull an image, so a conflicting file is reported first.
        require_absent(&self.directory.join(FILE_NAME))?;
        let target = self.target.unwrap_or_default();
        if self.image.is_none() {
            self.image = runtime::block_on(async |cancel| {
                let selection = cancel.run_until_cancelled(select_image(target)).await;
                selection.ok_or_else(Failure::cancelled)
            })?;
        }
        if self.agent {
            return self.create_agent_project();
        }
        if self.repository {
            return self.create_repository_project();
        }
        let mut source = self.render_open_source();
        if self.provider.is_none() {
            let implementation = match target {
                Target::Python => EXPLICIT_PYTHON,
                Target::TypeScript => EXPLICIT_TYPESCRIPT,
            };
            source = source.replace("        implementation open\n", implementation);
        }
        self.create_files(&[
            ("main.nx", source),
            (FILE_NAME, self.render_environment(ENVIRONMENT)?),
        ])?;
        output::print_line(format_args!(
            "\nNext{}:\n  {BOLD}nexa build{BOLD:#}\n  \
             {BOLD}nexa run --goal slug --input-json '{{\"title\": \"Hello, Nexa\"}}'{BOLD:#}",
            self.format_directory_hint()
        ))?;
        Ok(ExitCode::SUCCESS)
    }

    /// Returns the sample program, whose goal is open.
    fn render_open_source(&self) -> String {
        match self.target.filter(|target| !target.is_default()) {
            Some(target) => {
                let header = format!("program Main {{\n    target {}\n\n", target.get_keyword());
                SOURCE.replace("program Main {\n", &header)
            }
            None => SOURCE.to_owned(),
        }
    }

    fn create_repository_project(&self) -> CommandResult {
        let setup = TestSetup::detect_in(&self.directory)?;
        let mut files = vec![
            ("maintain.nx", REPOSITORY_SOURCE.to_owned()),
            (
                FILE_NAME,
                self.render_environment(&setup.format_environment())?,
            ),
        ];
        if setup.requirements == GENERATED_REQUIREMENTS_NAME {
            files.push((GENERATED_REQUIREMENTS_NAME, REPOSITORY_PACKAGES.to_owned()));
        } else if self.image.is_some() {
            output::print_stderr(format_args!(
                "{BOLD}warning{BOLD:#}: the tests need an `image` that has both `node` and `python`"
            ));
        }
        self.create_files(&files)?;
        let command = escape_control_chars(&setup.argv.join(" ")).to_string();
        output::print_line(format_args!("The tests run with `{command}`."))?;
        let model = match self.provider {
            Some(_) => "",
            None => r#", once nexa.json has a "model", a "provider" and "allow_model": true"#,
        };
        output::print_line(format_args!(
            "\nNext{}{model}:\n  {BOLD}nexa prepare{BOLD:#}\n  \
             {BOLD}nexa run maintain.nx --repository . --include . --request \"What to change\"{BOLD:#}",
            self.format_directory_hint()
        ))?;
        Ok(ExitCode::SUCCESS)
    }

    /// Returns `template` with the image and model fields inserted before its other fields.
    fn render_environment(&self, template: &str) -> Result<String, Failure> {
        let mut prefix = "{\n".to_owned();
        if let Some(image) = &self.image {
            prefix += &format!("  \"image\": {},\n", Quoted(image));
        }
        if let (Some(provider), Some(model)) = (&self.provider, &self.model) {
            let field = if PROTOCOLS.contains(&provider.as_str()) {
                "protocol"
            } else {
                "preset"
            };
            prefix += &format!(
                "  \"model\": {},\n  \"allow_model\": true,\n",
                Quoted(model)
            );
            prefix += &format!("  \"provider\": {{ \"{field}\": {} }},\n", Quoted(provider));
        }
        let text = template.replacen("{\n", &prefix, 1);
        Environment::parse(&text)?;
        Ok(text)
    }

    fn format_directory_hint(&self) -> &'static str {
        if self.directory.as_os_str() == "." {
            ""
        } else {
            ", in that directory"
        }
    }

    /// Writes `files` and adds the store to `.gitignore`. Writes nothing if any of `files` exists.
    fn create_files(&self, files: &[(&str, String)]) -> Result<(), Failure> {
        let paths: Vec<PathBuf> = files
            .iter()
            .map(|(name, _)| self.directory.join(name))
            .collect();
        paths.iter().try_for_each(|path| require_absent(path))?;
        fs::create_dir_all(&self.directory).map_err(FileError::from_write(&self.directory))?;
        for (path, (_, content)) in paths.iter().zip(files) {
            user_file::create_file(path, content)?;
            output::print_line(format_args!(
                "Wrote {}",
                escape_control_chars(&path.display().to_string())
            ))?;
        }
        let gitignore = self.directory.join(".gitignore");
        Ok(add_store_to_gitignore(&gitignore).map_err(FileError::from_write(&gitignore))?)
    }
}

fn require_absent(path: &Path) -> Result<(), Failure> {
    if path.symlink_metadata().is_ok() {
        let failure = Failure::new(
            ErrorCode::FileExists,
            format!("{} already exists", path.display()),
        );
        return Err(failure.with_hint("name an empty directory: `nexa init my-project`"));
    }
    Ok(())
}

fn add_store_to_gitignore(gitignore: &Path) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(gitignore)?;
    let content = fs::read(gitignore)?;
    let rules = String::from_utf8_lossy(&content);
    if rules
        .lines()
        .any(|rule| rule.trim().trim_matches('/') == ".nexa")
    {
        return Ok(());
    }
    let separator = if rules.is_empty() || rules.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    writeln!(file, "{separator}.nexa/")
}
