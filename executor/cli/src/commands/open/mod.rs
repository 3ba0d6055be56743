//! `nexa open`: manages revisions, activities, questions, proposals and capsules.

mod capsule;
mod lists;
mod proposal;
mod schema;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use nexa_core::error::{ErrorCode, Failure};
use nexa_engine::ops::ExpectedRevision;
use serde::Serialize;

use crate::args::{EnvironmentFlags, RevisionFlags, StateFlag};
use crate::{CommandResult, output, progress, runtime};

const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(Subcommand)]
pub enum Open {
    /// Build a source as its program's active revision, or with --request continue from a proposal
    Revise {
        /// The program [default: the only .nx file in this directory], or with --request a proposal's id
        #[arg(value_name = "FILE|ID")]
        file: Option<PathBuf>,
        /// What to change about the proposal
        #[arg(long, value_name = "TEXT", requires = "file")]
        #[arg(conflicts_with_all = ["expected_revision", "program_id", "lock"])]
        request: Option<String>,
        #[command(flatten)]
        flags: Box<RevisionFlags>,
    },
    /// Show a program's active revision
    Status {
        /// The program's id
        program: String,
        #[command(flatten)]
        state: StateFlag,
    },
    /// After a crash, mark activities whose process has exited as interrupted
    Resume {
        /// The program's id
        program: String,
        #[command(flatten)]
        flags: RecordFlags,
    },
    /// List the runs of goals, newest first, or show one
    Activities(lists::Activities),
    /// Stop a running activity, from any process
    Cancel {
        /// The activity's id, or a unique prefix
        activity: String,
        #[command(flatten)]
        flags: RecordFlags,
    },
    /// List the model's questions
    Questions(lists::ListFlags),
    /// Answer a question. Later builds and runs reuse the answer
    Answer {
        /// The question's id, or a unique prefix
        question: String,
        /// The text of the answer
        answer: String,
        /// Fail unless this is the program's current revision
        #[arg(long, value_name = "ID")]
        expected_revision: Option<String>,
        #[command(flatten)]
        state: StateFlag,
    },
    /// List the proposed patches, newest first
    Proposals(lists::ListFlags),
    #[command(flatten)]
    Proposal(proposal::Command),
    /// Export an accepted result as a capsule, or import one
    #[command(subcommand)]
    Capsule(capsule::Command),
    /// Remove old activities, questions and proposals
    Clear {
        /// Remove only records at least this many days old
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        older_than: u32,
        /// Also remove applied proposals and their backups, after which they cannot be undone
        #[arg(long)]
        originals: bool,
        #[command(flatten)]
        state: StateFlag,
    },
    /// Print the JSON Schema of a file or record
    Schema {
        /// The schema's name, such as `environment`, `lock` or `capsule`
        name: String,
    },
    #[command(hide = true)]
    Migrate(IgnoredArgs),
    #[command(hide = true)]
    Compiler(IgnoredArgs),
}

/// The arguments of a command of the reference implementation, which fails with
/// `unsupported_feature`.
#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct IgnoredArgs {
    #[arg(allow_hyphen_values = true)]
    _arguments: Vec<OsString>,
}

// The flags of a command that reads only the store. It accepts and ignores the environment flags,
// because the reference implementation requires `--environment` and its command lines must work.
#[derive(Args)]
#[command(
    mut_arg("environment", |flag| flag.hide(true)),
    mut_arg("docker_context", |flag| flag.hide(true))
)]
pub struct RecordFlags {
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    _environment: EnvironmentFlags,
}

impl Open {
    pub fn run_command(self) -> CommandResult {
        match self {
            Self::Revise {
                file: Some(id),
                request: Some(request),
                flags,
            } => proposal::revise_proposal(&id.to_string_lossy(), request, flags.build),
            Self::Revise { file, flags, .. } => revise_program(file, *flags),
            Self::Status { program, state } => {
                print_result(state.open_engine()?.get_active_revision(&program)?)
            }
            Self::Resume { program, flags } => {
                print_result(flags.state.open_engine()?.resume_program(&program)?)
            }
            Self::Activities(command) => command.run_command(),
            Self::Cancel { activity, flags } => {
                let engine = flags.state.open_engine()?;
                print_result(runtime::block_on(async |_| {
                    engine.cancel_activity(&activity).await
                })?)
            }
            Self::Questions(flags) => flags.list_questions(),
            Self::Answer {
                question,
                answer,
                expected_revision,
                state,
            } => {
                let expected = ExpectedRevision::from(expected_revision);
                print_result(
                    state
                        .open_engine()?
                        .answer_question(None, &question, &answer, &expected)?,
                )
            }
            Self::Proposals(flags) => flags.list_proposals(),
            Self::Proposal(command) => command.run_command(),
            Self::Capsule(command) => command.run_command(),
            Self::Clear {
                older_than,
                originals,
                state,
            } => {
                let seconds = f64::from(older_than) * SECONDS_PER_DAY;
                print_result(state.open_engine()?.clear_records(seconds, originals)?)
            }
            Self::Schema { name } => print_result(schema::get_schema(&name)?),
            Self::Migrate(_) => Err(create_unsupported_error("migrate")),
            Self::Compiler(_) => Err(create_unsupported_error("compiler")),
        }
    }
}

fn create_unsupported_error(command: &str) -> Failure {
    let message = format!("`nexa open {command}` is not supported by this implementation of Nexa");
    Failure::new(ErrorCode::UnsupportedFeature, message)
        .with_hint("docs/how-to/migrate.md lists the unsupported features and the migration steps")
}

fn revise_program(file: Option<PathBuf>, mut flags: RevisionFlags) -> CommandResult {
    let source = flags.build.read_source(file)?;
    let request = flags.create_request(&source, source.require_program()?);
    print_result(runtime::block_on(async |cancel| {
        let build = &flags.build;
        let context = build.create_context(
            &source,
            build.get_mode(),
            progress::create_listener(true),
            cancel,
        )?;
        build
            .project
            .state
            .open_engine()?
            .activate_program(&request, context)
            .await
    })?)
}

fn print_result(result: impl Serialize) -> CommandResult {
    output::print_json(&result).map(|()| ExitCode::SUCCESS)
}
