//! The commands that review, revise, reject, approve, apply and undo a proposal.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use nexa_core::error::Failure;
use nexa_engine::ops::{
    DEFAULT_GRANT_SECONDS, Engine, EnvironmentOrigin, Journal, LoadedEnvironment, ReviseRequest,
    StoredProposal,
};

use super::print_result;
use crate::args::{BuildFlags, EnvironmentFlags, StateFlag};
use crate::{CommandResult, approval, output, progress, runtime};

#[derive(Subcommand)]
pub enum Command {
    /// Print a proposal's diff, which `git apply` accepts
    Diff(ProposalArgs),
    /// Show a proposal's evidence, and whether it is still valid
    Evidence {
        #[command(flatten)]
        args: ProposalWithEnvironmentArgs,
        /// Print JSON even if stdout is a terminal
        #[arg(long)]
        json: bool,
    },
    /// Grant permission to write exactly this proposal
    Approve {
        #[command(flatten)]
        args: ProposalArgs,
        /// The approver's name
        #[arg(long, value_name = "NAME")]
        actor: String,
        /// The grant's lifetime
        #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_GRANT_SECONDS, allow_negative_numbers = true)]
        expires_in: f64,
    },
    /// Close a proposal without applying it, and revoke its grants
    Reject(ProposalArgs),
    /// Revoke a grant
    Revoke {
        /// The grant's id, or a unique prefix
        grant: String,
        #[command(flatten)]
        state: StateFlag,
    },
    /// Write a proposal to its repository, under a grant
    Apply {
        #[command(flatten)]
        args: ProposalWithEnvironmentArgs,
        /// The grant's id, or a unique prefix
        #[arg(long, value_name = "ID")]
        grant: String,
        /// Finish an apply that was interrupted
        #[arg(long)]
        resume: bool,
    },
    /// After a crash during apply, restore each file to its complete old or new content
    Recover(ProposalArgs),
    /// Revert an applied patch from its backups
    Undo(ProposalArgs),
}

#[derive(Args)]
pub struct ProposalArgs {
    /// The proposal's id, or a unique prefix
    proposal: String,
    #[command(flatten)]
    state: StateFlag,
}

/// A proposal id, and the environment against which its evidence is validated.
#[derive(Args)]
#[command(mut_arg("environment", |flag| flag.help("The environment file [default: the one that the proposal was made with]")))]
pub struct ProposalWithEnvironmentArgs {
    #[command(flatten)]
    proposal_args: ProposalArgs,
    #[command(flatten)]
    environment: EnvironmentFlags,
}

impl Command {
    pub fn run_command(self) -> CommandResult {
        match self {
            Self::Diff(args) => {
                let diff = args.load_proposal()?.1.proposal.diff;
                if io::stdout().is_terminal() {
                    output::print_line(approval::format_diff(&diff))?;
                } else {
                    output::print_raw(&diff)?;
                }
                Ok(ExitCode::SUCCESS)
            }
            Self::Evidence { args, json } => {
                let (engine, stored, environment) = args.load_proposal()?;
                let review = engine.review_proposal(&stored, environment)?;
                if json || !io::stdout().is_terminal() {
                    return print_result(review);
                }
                output::print_line(approval::format_review(&review))?;
                Ok(ExitCode::SUCCESS)
            }
            Self::Approve {
                args,
                actor,
                expires_in,
            } => {
                let (engine, stored) = args.load_proposal()?;
                print_result(engine.approve_proposal(&stored, &actor, expires_in)?)
            }
            Self::Reject(args) => {
                let (engine, stored) = args.load_proposal()?;
                print_result(engine.reject_proposal(&stored)?)
            }
            Self::Revoke { grant, state } => {
                print_result(state.open_engine()?.revoke_grant(&grant)?)
            }
            Self::Apply {
                args,
                grant,
                resume,
            } => {
                let (engine, stored, environment) = args.load_proposal()?;
                run_uninterruptible(|| engine.apply_proposal(&stored, &grant, resume, environment))
            }
            Self::Recover(args) => {
                let (engine, stored) = args.load_proposal()?;
                run_uninterruptible(|| engine.recover_proposal(&stored))
            }
            Self::Undo(args) => {
                let (engine, stored) = args.load_proposal()?;
                run_uninterruptible(|| engine.undo_proposal(&stored))
            }
        }
    }
}

/// Requests a revision of the proposal `id`, and offers it for approval at a terminal.
pub fn revise_proposal(id: &str, description: String, mut flags: BuildFlags) -> CommandResult {
    let engine = flags.project.state.open_engine()?;
    let stored = engine.find_proposal(id)?;
    let origin = &stored.proposal.environment;
    flags.project.environment = add_origin_defaults(flags.project.environment, origin);
    let request = ReviseRequest {
        description,
        is_from_owner: true,
        excluded_paths: Vec::new(),
        refresh: flags.get_refresh_policy(),
    };
    runtime::block_on(async |cancel| {
        let listener = Some(progress::create_activity_listener());
        let context =
            flags.create_context_at(&origin.source, flags.get_mode(), listener, cancel)?;
        let report = engine
            .revise_proposal(&stored, &request, context.clone())
            .await?;
        approval::present_report(&engine, context, report, &flags).await
    })
}

/// Fills in the `flags` that the user omitted from the proposal's `origin`.
fn add_origin_defaults(flags: EnvironmentFlags, origin: &EnvironmentOrigin) -> EnvironmentFlags {
    EnvironmentFlags {
        environment: flags.environment.or(origin.named.clone()),
        docker_context: flags.docker_context.or(origin.docker_context.clone()),
    }
}

/// Runs `write` with the first signal deferred, so that Ctrl-C cannot leave a patch partly applied.
fn run_uninterruptible(write: impl FnOnce() -> Result<Journal, Failure>) -> CommandResult {
    print_result(runtime::block_on(async |_| write())?)
}

impl ProposalArgs {
    fn load_proposal(&self) -> Result<(Engine, StoredProposal), Failure> {
        let engine = self.state.open_engine()?;
        let stored = engine.find_proposal(&self.proposal)?;
        Ok((engine, stored))
    }
}

impl ProposalWithEnvironmentArgs {
    fn load_proposal(self) -> Result<(Engine, StoredProposal, LoadedEnvironment), Failure> {
        let (engine, stored) = self.proposal_args.load_proposal()?;
        let origin = &stored.proposal.environment;
        let environment =
            add_origin_defaults(self.environment, origin).load_environment(&origin.source)?;
        Ok((engine, stored, environment))
    }
}
