//! `spawn`, `pass` and `await`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use nexa_core::agent::tree::{Argument, Expr, Name};
use nexa_core::source::Span;
use nexa_model::Message;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::arguments::Arguments;
use super::callbacks::Callbacks;
use super::error::{FlowError, FlowResult, Outcome};
use super::frame::Frame;
use super::limits::MAX_CONCURRENCY;
use super::threads;
use super::turn::LiveAgent;
use super::value::Handle;
use crate::stdlib::allocation::Reservation;
use crate::{Agent, AgentError, Output, RunOptions, RunStatus};

/// The mailbox capacity. `pass` blocks while the mailbox is full.
const MAILBOX_CAPACITY: usize = 64;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// The actors of one call of a flow.
#[derive(Default)]
pub(super) struct Actors {
    active: IndexMap<u64, Actor>,
    /// Cancels all of the actors. The first `spawn` creates it.
    cancel: Option<CancellationToken>,
    first_failure: Arc<OnceLock<FlowError>>,
}

struct Actor {
    live_agent: Arc<LiveAgent>,
    spawn_span: Span,
    mailbox: mpsc::Sender<(Message, Reservation)>,
    task: JoinHandle<FlowResult<Output>>,
}

impl Actors {
    fn check_failures(&self) -> FlowResult<()> {
        self.first_failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Frame {
    pub fn spawn_actor(&mut self, name: &Name, arguments: &[Argument]) -> Outcome {
        self.actors.check_failures()?;
        if self.actors.active.len() == MAX_CONCURRENCY {
            let message = format!("cannot spawn more than {MAX_CONCURRENCY} active actors");
            return Err(FlowError::new("ActorError", message)
                .with_hint("`await` an actor before the next `spawn`")
                .into());
        }
        let live_agent = self.get_agent(name)?;
        let (input, reservation) = self.evaluate_arguments(arguments)?.into_message()?;
        let agent = self.context.get_conversation(&live_agent)?;
        let input = self.add_reflections(input);

        let mut callbacks = self.create_callbacks();
        let cancel = self
            .actors
            .cancel
            .get_or_insert_with(|| self.context.cancel.child_token());
        callbacks.context.cancel = cancel.clone();
        let first_failure = Arc::clone(&self.actors.first_failure);
        let (mailbox, messages) = mpsc::channel(MAILBOX_CAPACITY);
        let task = tokio::spawn(async move {
            let result = run_actor_loop(&agent, input, messages, &callbacks).await;
            drop(reservation);
            callbacks.convert_run_result(result).inspect_err(|error| {
                first_failure.get_or_init(|| error.clone());
                callbacks.context.cancel.cancel();
            })
        });
        let actor = Actor {
            live_agent,
            spawn_span: name.span,
            mailbox,
            task,
        };
        let id = NEXT_ID.fetch_add(1, Relaxed);
        self.actors.active.insert(id, actor);
        Ok(Handle::Actor(id).into())
    }

    pub fn send_to_actor(&mut self, message: &Expr, actor: &Name) -> Outcome<()> {
        let (message, reservation) =
            Arguments::from(self.evaluate_expression(message)?).into_message()?;
        let id = self.get_actor_id(actor)?;
        let actor = self
            .actors
            .active
            .get(&id)
            .ok_or_else(|| create_finished_error(actor))?;
        let delivery = actor
            .mailbox
            .send((self.add_reflections(message), reservation));
        // Only a failed actor closes its mailbox, and `check_failures` or `await` reports that.
        if threads::block_until_cancelled(&self.context.cancel, delivery)?.is_err() {
            debug!(agent = actor.live_agent.name(), "actor mailbox is closed");
        }
        Ok(self.actors.check_failures()?)
    }

    pub fn await_actor(&mut self, name: &Name) -> FlowResult {
        let id = self.get_actor_id(name)?;
        let actor = self
            .actors
            .active
            .shift_remove(&id)
            .ok_or_else(|| create_finished_error(name))?;
        drop(actor.mailbox);
        let result = threads::block_on(actor.task).map_err(|_| threads::create_panic_error())?;
        self.actors.check_failures()?;
        self.context.convert_output(&actor.live_agent, &result?)
    }

    /// Stops the actors that were never awaited, and fails if there are any.
    pub fn stop_unawaited_actors(&mut self) -> FlowResult<()> {
        let Some((_, unawaited_actor)) = self.actors.active.first() else {
            return Ok(());
        };
        let error = self.actors.check_failures().err().unwrap_or_else(|| {
            let message = format!(
                "the actor of {} is never awaited",
                unawaited_actor.live_agent.name()
            );
            FlowError::new("ActorError", message)
        });
        let error = self.attach_span(error, unawaited_actor.spawn_span);
        if let Some(cancel) = &self.actors.cancel {
            cancel.cancel();
        }
        for (_, actor) in self.actors.active.drain(..) {
            // Joining the task prevents a running tool from outliving the flow.
            let succeeded = matches!(threads::block_on(actor.task), Ok(Ok(_)));
            debug!(
                agent = actor.live_agent.name(),
                succeeded, "stopped an unawaited actor"
            );
        }
        Err(error)
    }

    fn get_actor_id(&self, name: &Name) -> FlowResult<u64> {
        let value = self.look_up_name(&name.text)?;
        match value.as_handle() {
            Some(Handle::Actor(id)) => Ok(*id),
            _ => Err(value.create_type_error("be used as an actor")),
        }
    }
}

fn create_finished_error(actor: &Name) -> FlowError {
    let message = format!(
        "actor `{}` was already awaited, or belongs to another flow",
        actor.text
    );
    FlowError::new("ActorError", message)
}

async fn run_actor_loop(
    agent: &Agent,
    first_message: Message,
    mut messages: mpsc::Receiver<(Message, Reservation)>,
    callbacks: &Callbacks,
) -> Result<Output, AgentError> {
    let scope = callbacks.create_scope();
    let mut state = agent
        .run_isolated(first_message, RunOptions::default(), &scope)
        .await?;
    while state.status == RunStatus::Completed
        && let Some(Some((message, _reservation))) =
            scope.cancel.run_until_cancelled(messages.recv()).await
    {
        state = agent.send_follow_up(state, message, &scope).await?;
    }
    agent.get_output(&state)
}
