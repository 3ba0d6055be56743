//! Step and turn limits, which stop a program that does not terminate.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::error::{FlowError, FlowResult};
use crate::Host;

pub(super) const MAX_CALL_DEPTH: usize = 1000;

/// The maximum number of parallel agent runs, `fork` branches or actors that run concurrently.
pub(super) const MAX_CONCURRENCY: usize = 8;

/// Copying or comparing this many bytes counts as one step.
const BYTES_PER_STEP: usize = 1024;

const STEPS_VARIABLE: &str = "NEXA_MAX_STEPS";
const TURNS_VARIABLE: &str = "NEXA_MAX_LOOP_TURNS";

#[derive(Clone, Copy)]
pub(super) struct Limits {
    max_steps: u64,
    max_loop_turns: u64,
}

impl Limits {
    pub fn from_host(host: &Host) -> Self {
        Self {
            max_steps: read_limit(host, STEPS_VARIABLE, 10_000_000),
            max_loop_turns: read_limit(host, TURNS_VARIABLE, 1000),
        }
    }
}

/// Counts steps and model turns since the last line of user input, so that an interactive program
/// can run indefinitely.
pub(super) struct Budget {
    limits: Limits,
    step_count: AtomicU64,
    turn_count: AtomicU64,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            step_count: AtomicU64::new(0),
            turn_count: AtomicU64::new(0),
        }
    }

    pub fn reset_counters(&self) {
        self.step_count.store(0, Relaxed);
        self.turn_count.store(0, Relaxed);
    }

    /// Counts one loop iteration or call, and fails at the step limit.
    pub fn count_step(&self) -> FlowResult<()> {
        let limit = self.limits.max_steps;
        if self.step_count.fetch_add(1, Relaxed) < limit {
            return Ok(());
        }
        let message = format!("the program exceeded the limit of {limit} steps");
        Err(create_limit_error(message, STEPS_VARIABLE))
    }

    /// Counts one step for every [`BYTES_PER_STEP`] of `byte_count`.
    pub fn count_bytes(&self, byte_count: usize) {
        if byte_count >= BYTES_PER_STEP {
            self.step_count
                .fetch_add((byte_count / BYTES_PER_STEP) as u64, Relaxed);
        }
    }

    pub fn count_turn(&self) {
        self.turn_count.fetch_add(1, Relaxed);
    }

    pub fn turn_count(&self) -> u64 {
        self.turn_count.load(Relaxed)
    }

    /// Fails if an unbounded loop has reached the turn limit. `initial_turn_count` is the value of
    /// [`Self::turn_count`] when the loop started.
    pub fn check_loop_turns(&self, initial_turn_count: u64) -> FlowResult<()> {
        let limit = self.limits.max_loop_turns;
        if self.turn_count().saturating_sub(initial_turn_count) < limit {
            return Ok(());
        }
        let message = format!("the loop reached the limit of {limit} model turns");
        Err(create_limit_error(message, TURNS_VARIABLE))
    }
}

/// Reads the environment variable `name`. Returns `default` if it is unset or invalid.
fn read_limit(host: &Host, name: &str, default: u64) -> u64 {
    let Some(value) = host.variables.get(name) else {
        return default;
    };
    value.parse().unwrap_or_else(|_| {
        let warning =
            format!("{name} must be a non-negative integer, got `{value:.40}`; using {default}");
        host.operator.print_warning(&warning);
        default
    })
}

fn create_limit_error(message: String, variable: &str) -> FlowError {
    let hint = format!("check the loop's condition, or raise {variable}");
    FlowError::limit_error("RunawayError", message).with_hint(hint)
}
