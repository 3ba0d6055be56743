//! Limits on an operation's model calls, tokens and time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

pub use nexa_core::open::environment::Budget;
use nexa_core::open::environment::BudgetError;
use nexa_model::Endpoint;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::environment::LoadedEnvironment;
use crate::error::EngineError;

const DEFAULT_MODEL_CALLS: u32 = 4;
/// The default token budget of a goal, as a multiple of the default output cap.
const DEFAULT_TOKENS_PER_OUTPUT_CAP: u64 = 12;
/// How far the default output cap may grow when a model is cut off while reasoning.
const MAX_OUTPUT_CAP_GROWTH: u64 = 4;

/// The limits of one goal: the environment's `budget`, or else the provider's defaults.
#[derive(Clone, Copy)]
struct GoalLimits {
    model_calls: u32,
    tokens: u64,
    output_tokens: u64,
    timeout: Duration,
}

impl GoalLimits {
    /// `scale` multiplies the defaults, but not a limit that the user set.
    fn new(
        loaded_environment: &LoadedEnvironment,
        scale: u32,
        min_default_timeout: Duration,
    ) -> Self {
        let budget = loaded_environment.environment().budget;
        let defaults = loaded_environment
            .endpoint()
            .map(Endpoint::get_default_limits)
            .unwrap_or_default();
        let output_tokens = budget
            .max_output_tokens
            .unwrap_or(defaults.max_output_tokens);
        let default_tokens = output_tokens
            .max(defaults.max_output_tokens)
            .saturating_mul(DEFAULT_TOKENS_PER_OUTPUT_CAP * u64::from(scale));
        Self {
            model_calls: budget
                .max_model_calls
                .unwrap_or(DEFAULT_MODEL_CALLS * scale),
            tokens: budget.max_tokens.unwrap_or(default_tokens),
            output_tokens,
            timeout: budget.timeout_seconds.map_or(
                defaults.timeout.max(min_default_timeout) * scale,
                Duration::from_secs_f64,
            ),
        }
    }
}

impl LoadedEnvironment {
    /// Returns `operator_budget` lowered to `client_budget`. Where the operator set no limit, the
    /// client may request at most the limits of `goal_count` goals together.
    pub fn apply_client_budget(
        &self,
        operator_budget: Budget,
        client_budget: Budget,
        goal_count: usize,
    ) -> Result<Budget, BudgetError> {
        client_budget.validate_ranges()?;
        let goal_count = u32::try_from(goal_count.max(1)).unwrap_or(u32::MAX);
        let limits = GoalLimits::new(self, 1, Duration::ZERO);
        let ceiling = operator_budget.with_defaults(Budget {
            max_model_calls: Some(limits.model_calls.saturating_mul(goal_count)),
            max_tokens: Some(limits.tokens.saturating_mul(goal_count.into())),
            max_output_tokens: Some(limits.output_tokens),
            timeout_seconds: Some(limits.timeout.as_secs_f64() * f64::from(goal_count)),
        });
        match client_budget.find_excess(&ceiling) {
            Some((field, limit)) => Err(BudgetError::AboveOperatorLimit { field, limit }),
            None => Ok(client_budget.with_defaults(operator_budget)),
        }
    }
}

/// A timeout, and the instant at which it expires.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    pub expires_at: Instant,
    timeout: Duration,
}

impl Deadline {
    fn from_now(timeout: Duration) -> Self {
        Self {
            expires_at: Instant::now() + timeout,
            timeout,
        }
    }

    /// Returns the error for expiring during `step`, such as "waiting for the model".
    pub fn create_error(self, step: &'static str) -> EngineError {
        EngineError::Timeout {
            step,
            timeout: self.timeout,
        }
    }
}

/// The limits that all goals of one operation share.
pub(crate) struct SharedBudget {
    calls: Option<Arc<CallBudget>>,
    tokens: Option<Arc<TokenBudget>>,
    output_tokens: Option<u64>,
    deadline: Option<Deadline>,
}

impl SharedBudget {
    pub fn new(budget: Budget) -> Result<Self, BudgetError> {
        budget.validate_ranges()?;
        let from_now = |seconds| Deadline::from_now(Duration::from_secs_f64(seconds));
        Ok(Self {
            calls: budget.max_model_calls.map(CallBudget::new),
            tokens: budget.max_tokens.map(TokenBudget::new),
            output_tokens: budget.max_output_tokens,
            deadline: budget.timeout_seconds.map(from_now),
        })
    }

    /// Returns the deadline of the operation, if its budget has a timeout.
    pub fn deadline(&self) -> Option<Deadline> {
        self.deadline
    }

    /// Returns the budget of one goal. `scale` multiplies the defaults, for a goal with more to read.
    pub fn create_goal_budget(
        &self,
        loaded_environment: &LoadedEnvironment,
        scale: u32,
        min_default_timeout: Duration,
    ) -> GoalBudget {
        let limits = GoalLimits::new(loaded_environment, scale, min_default_timeout);
        let explicit_output_cap = self
            .output_tokens
            .or(loaded_environment.environment().budget.max_output_tokens);
        GoalBudget {
            calls: self
                .calls
                .clone()
                .unwrap_or_else(|| CallBudget::new(limits.model_calls)),
            tokens: self
                .tokens
                .clone()
                .unwrap_or_else(|| TokenBudget::new(limits.tokens)),
            output_tokens: explicit_output_cap.unwrap_or(limits.output_tokens),
            max_output_tokens: explicit_output_cap
                .unwrap_or(limits.output_tokens.saturating_mul(MAX_OUTPUT_CAP_GROWTH)),
            deadline: self
                .deadline
                .unwrap_or_else(|| Deadline::from_now(limits.timeout)),
        }
    }
}

pub(crate) struct GoalBudget {
    calls: Arc<CallBudget>,
    tokens: Arc<TokenBudget>,
    output_tokens: u64,
    /// The value up to which `output_tokens` may be raised.
    max_output_tokens: u64,
    pub deadline: Deadline,
}

/// The size of a prompt in tokens.
#[derive(Clone, Copy)]
pub(crate) struct PromptSize {
    pub estimate: u64,
    pub upper_bound: u64,
}

impl GoalBudget {
    pub fn has_calls(&self) -> bool {
        self.calls.remaining.load(Ordering::Relaxed) > 0
    }

    pub fn get_output_cap(&self) -> u64 {
        self.output_tokens
    }

    /// Doubles the output cap, unless the user set it or it is at its maximum. Returns the new cap.
    pub fn raise_output_cap(&mut self) -> Option<u64> {
        let raised_cap = self
            .output_tokens
            .saturating_mul(2)
            .min(self.max_output_tokens);
        (std::mem::replace(&mut self.output_tokens, raised_cap) < raised_cap).then_some(raised_cap)
    }

    /// Reserves one call and its tokens.
    ///
    /// Requests run concurrently only while their worst cases all fit in the budget. Otherwise this
    /// waits for the others to finish, and caps the reply at the remaining tokens.
    pub async fn reserve_request(&self, prompt: PromptSize) -> Result<Reservation, EngineError> {
        let mut changes = self.tokens.counters.subscribe();
        loop {
            if !self.has_calls() {
                return Err(EngineError::CallBudget {
                    limit: self.calls.limit,
                });
            }
            changes.mark_unchanged();
            if let Some(reservation) = self.try_reserve(prompt)? {
                return self.calls.consume_call().map(|()| reservation);
            }
            // The sender outlives this borrow, so the channel cannot close.
            let _ = changes.changed().await;
        }
    }

    fn try_reserve(&self, prompt: PromptSize) -> Result<Option<Reservation>, EngineError> {
        let mut outcome = Ok(None);
        self.tokens.counters.send_if_modified(|counters| {
            let remaining = self.tokens.limit.saturating_sub(counters.spent);
            let reserved_tokens = prompt.upper_bound.saturating_add(self.output_tokens);
            if counters.reserved > 0
                && counters.reserved.saturating_add(reserved_tokens) > remaining
            {
                return false;
            }
            outcome = match remaining.saturating_sub(prompt.estimate) {
                0 => Err(EngineError::TokenBudget {
                    used: counters.spent,
                    limit: self.tokens.limit,
                }),
                available => {
                    counters.reserved += reserved_tokens;
                    Ok(Some(Reservation {
                        tokens: Arc::clone(&self.tokens),
                        reserved_tokens,
                        output_tokens: available.min(self.output_tokens),
                    }))
                }
            };
            // No waiter needs a notification when more tokens are reserved.
            false
        });
        outcome
    }
}

/// Tokens reserved for a request in flight. Dropping the reservation releases them.
pub(crate) struct Reservation {
    tokens: Arc<TokenBudget>,
    reserved_tokens: u64,
    pub output_tokens: u64,
}

impl Reservation {
    /// Charges the actual `cost`. The reply is used even if that exceeds the limit, because the
    /// provider has already billed it; the next reservation then fails.
    pub fn commit_usage(self, cost: u64) {
        self.tokens
            .counters
            .send_modify(|counters| counters.spent = counters.spent.saturating_add(cost));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.tokens
            .counters
            .send_modify(|counters| counters.reserved -= self.reserved_tokens);
    }
}

struct CallBudget {
    limit: u32,
    remaining: AtomicU32,
}

impl CallBudget {
    fn new(limit: u32) -> Arc<Self> {
        Arc::new(Self {
            limit,
            remaining: limit.into(),
        })
    }

    fn consume_call(&self) -> Result<(), EngineError> {
        self.remaining
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |remaining| {
                remaining.checked_sub(1)
            })
            .map(drop)
            .map_err(|_| EngineError::CallBudget { limit: self.limit })
    }
}

struct TokenBudget {
    limit: u64,
    counters: watch::Sender<TokenCounters>,
}

#[derive(Default)]
struct TokenCounters {
    spent: u64,
    reserved: u64,
}

impl TokenBudget {
    fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self {
            limit,
            counters: watch::Sender::default(),
        })
    }
}
