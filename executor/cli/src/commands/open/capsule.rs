//! `nexa open capsule`: exports and imports capsules.

use std::path::PathBuf;

use clap::Subcommand;
use nexa_engine::ops::{Capsule, CapsuleOrigin};

use super::print_result;
use crate::CommandResult;
use crate::args::StateFlag;

#[derive(Subcommand)]
pub enum Command {
    /// Write an activity's accepted result to a new file
    Export {
        /// The capsule file to create
        path: PathBuf,
        /// The activity's id, or a unique prefix
        #[arg(long, value_name = "ID")]
        activity: String,
        /// The origin of the result, such as a project URL
        #[arg(long, value_name = "TEXT")]
        source: String,
        /// The author's name
        #[arg(long, value_name = "NAME")]
        creator: String,
        /// The license under which others may use the capsule
        #[arg(long, value_name = "NAME")]
        license: String,
        #[command(flatten)]
        state: StateFlag,
    },
    /// Store a capsule for use with `nexa run --capsule ID`. Its evidence is not trusted
    Import {
        /// The capsule file to read
        path: PathBuf,
        #[command(flatten)]
        state: StateFlag,
    },
}

impl Command {
    pub fn run_command(self) -> CommandResult {
        match self {
            Self::Export {
                path,
                activity,
                source,
                creator,
                license,
                state,
            } => {
                let engine = state.open_engine()?;
                let capsule = engine.export_capsule(
                    &activity,
                    CapsuleOrigin {
                        source,
                        creator,
                        license,
                    },
                )?;
                capsule.write_file(&path)?;
                print_result(engine.import_capsule(&capsule)?)
            }
            Self::Import { path, state } => print_result(
                state
                    .open_engine()?
                    .import_capsule(&Capsule::read_file(&path)?)?,
            ),
        }
    }
}
