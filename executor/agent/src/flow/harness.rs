//! `autoloop`, context limits and snapshots.

use std::sync::Arc;
use std::time::Instant;

use nexa_core::agent::tree::{Block, Expr, Name, Settings, Statement, StatementKind};
use nexa_core::agent::walk::Node;
use nexa_model::Message;

use super::error::{FlowError, FlowResult, Outcome};
use super::frame::Frame;
use super::turn::LiveAgent;
use super::value::{ENTRY_BYTES, Entries, Handle, Value};
use crate::agent::ConversationSnapshot;
use crate::{ContextLimit, ContextStrategy};

const DEFAULT_MAX_STEPS: f64 = 50.0;
const DEFAULT_MAX_TOKENS: f64 = 100_000.0;

pub(super) struct Snapshot {
    variables: Entries,
    conversations: Vec<(Arc<LiveAgent>, ConversationSnapshot)>,
}

impl Snapshot {
    pub fn iter_values(&self) -> impl Iterator<Item = &Value> {
        self.variables.values()
    }

    /// Estimates the size of the conversations and variable names. The variables' values are
    /// shared.
    pub fn estimate_bytes(&self) -> usize {
        let histories = self
            .conversations
            .iter()
            .map(|(_, conversation)| estimate_history_bytes(&conversation.messages));
        let names = self.variables.keys().map(|name| name.len() + ENTRY_BYTES);
        histories.chain(names).sum()
    }
}

fn estimate_history_bytes(history: &[Message]) -> usize {
    let estimate_bytes = |message: &Message| {
        let image_bytes: usize = message.images.iter().map(String::len).sum();
        size_of::<Message>() + message.content.len() + image_bytes
    };
    history.iter().map(estimate_bytes).sum()
}

impl Frame {
    pub fn run_autoloop(&mut self, options: &Settings, body: &Block) -> Outcome<()> {
        let start_time = Instant::now();
        let check_timeout = || match options.get_number("timeout") {
            Some(seconds) if start_time.elapsed().as_secs_f64() > seconds => {
                let message = format!("the autoloop exceeded its timeout of {seconds} s");
                Err(FlowError::new("TimeoutError", message)
                    .with_hint("increase the autoloop's `timeout`"))
            }
            _ => Ok(()),
        };
        let exit_condition = options.get_text("exit_when").zip(find_last_assigned(body));
        for _ in 0..options.get_number("max_steps").unwrap_or(DEFAULT_MAX_STEPS) as u64 {
            check_timeout()?;
            let has_break = self.run_iteration(body)?.is_break();
            check_timeout()?;
            if has_break
                || exit_condition
                    .is_some_and(|(expected, variable)| self.has_status(variable, expected))
            {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the `status` field of `variable`, or else its entire text, equals
    /// `expected`, ignoring case and surrounding whitespace.
    fn has_status(&self, variable: &Name, expected: &str) -> bool {
        self.variables.get(&variable.text).is_some_and(|value| {
            let actual = match value.get("status").unwrap_or(value) {
                Value::Variant(variant) => variant.name.clone(),
                // Lowercasing never shrinks a string to a quarter of its bytes.
                Value::Text(text) if text.trim().len() > expected.len() * 4 => return false,
                Value::Text(text) => text.trim().to_owned(),
                status => match status.to_text() {
                    Ok(text) if text.len() <= expected.len() * 4 => text,
                    _ => return false,
                },
            };
            actual.trim().to_lowercase() == expected.trim().to_lowercase()
        })
    }

    pub fn execute_with_context(&mut self, options: &Settings, body: &Block) -> Outcome<()> {
        let outer_limit = self.context.context_limit;
        self.limit_context(options)?;
        let outcome = self.execute_block(body);
        self.context.context_limit = outer_limit;
        outcome.map(drop)
    }

    pub fn limit_context(&mut self, options: &Settings) -> FlowResult<()> {
        let strategy = match options.get_text("strategy") {
            None | Some("sliding_window") => ContextStrategy::SlidingWindow,
            Some("importance_weighted") => ContextStrategy::ImportanceWeighted,
            Some("strict") => ContextStrategy::Strict,
            Some(other) => {
                let error = FlowError::value_error(format!("`{other}` is no context strategy"));
                return Err(
                    error.with_hint("use `sliding_window`, `importance_weighted` or `strict`")
                );
            }
        };
        let requested_bytes = options
            .get_number("max_tokens")
            .unwrap_or(DEFAULT_MAX_TOKENS) as usize;
        let outer_max_bytes = self
            .context
            .context_limit
            .map_or(usize::MAX, |limit| limit.max_bytes);
        let max_bytes = requested_bytes.min(outer_max_bytes);
        self.context.context_limit = Some(ContextLimit {
            max_bytes,
            strategy,
        });
        Ok(())
    }

    pub fn take_snapshot(&self) -> FlowResult {
        let mut variables = self.variables.clone();
        variables.retain(|_, value| is_restorable(value));
        let declarations = self.context.program().list_declarations();
        let declared = declarations
            .filter_map(|declared| self.context.interpreter.find_live_agent(declared.name()));
        let clones = variables.values().filter_map(|value| value.as_agent().ok());
        let conversations = declared.chain(clones).map(|live_agent| {
            let conversation = self.context.get_conversation(&live_agent)?.take_snapshot();
            Ok((live_agent, conversation))
        });
        let snapshot = Snapshot {
            conversations: conversations.collect::<FlowResult<_>>()?,
            variables,
        };
        self.context.budget.count_bytes(snapshot.estimate_bytes());
        Ok(Handle::Snapshot(snapshot).into())
    }

    pub fn restore_snapshot(&mut self, name: &Name, condition: Option<&Expr>) -> Outcome<()> {
        if let Some(condition) = condition
            && !self.evaluate_expression(condition)?.is_truthy()
        {
            return Ok(());
        }
        let value = self.look_up_name(&name.text)?;
        let Some(Handle::Snapshot(snapshot)) = value.as_handle() else {
            return Err(value.create_type_error("be restored").into());
        };
        for (name, value) in self
            .variables
            .iter_mut()
            .filter(|(_, value)| is_restorable(value))
        {
            *value = snapshot.variables.get(name).cloned().unwrap_or_default();
        }
        for (live_agent, conversation) in &snapshot.conversations {
            let agent = self.context.get_conversation(live_agent)?;
            agent
                .restore_snapshot(conversation)
                .map_err(FlowError::from)?;
        }
        Ok(())
    }
}

/// Returns whether `restore` overwrites `value`. It preserves snapshots so that they can be
/// restored again, and actors so that they can be awaited.
fn is_restorable(value: &Value) -> bool {
    !matches!(
        value.as_handle(),
        Some(Handle::Snapshot(_) | Handle::Actor(_))
    )
}

fn find_last_assigned(body: &Block) -> Option<&Name> {
    let mut last = None;
    Node::Block(body).visit_descendants(&mut |node| {
        if let Node::Statement(Statement {
            kind: StatementKind::Assign(name, ..),
            ..
        }) = node
        {
            last = Some(name);
        }
    });
    last
}
