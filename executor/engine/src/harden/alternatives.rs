//! Asks models for other implementations of a goal and for difficult inputs, and caches the replies.

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::open::program::Implementation;
use nexa_store::{Store, StoreError};
use serde::{Deserialize, Serialize};

use super::function::FunctionUnderTest;
use crate::environment::LoadedEnvironment;
use crate::event::Purpose;
use crate::exploration::explorer::{CallLimits, Explorer};
use crate::result::{BuildUsage, UnboundCandidate};
use crate::synthesis::model_client::{BudgetedModelClient, is_budget_error};
use crate::synthesis::prompt::{
    Conversation, create_implementation_prompt, create_suggestion_prompt,
};
use crate::synthesis::reply::{ModelReply, create_suggestion_schema};
use crate::table::Table;
use crate::target::create_candidate;
use crate::task::Task;

const REPLIES: Table<CachedReplies> = Table::new("harden/replies");
/// A model whose first candidate fails a case is asked once more.
const MAX_SAMPLES_PER_MODEL: usize = 2;
const MAX_SUGGESTED_INPUTS: usize = 30;

/// The replies for one signature and intent. They outlive new cases.
#[derive(Default, Serialize, Deserialize)]
struct CachedReplies {
    samples: Vec<Sample>,
    suggestions: Option<Suggestions>,
}

#[derive(Serialize, Deserialize)]
struct Sample {
    model: String,
    /// `None` if the reply had no code.
    implementation: Option<Implementation>,
    /// Whether it passed the cases at the time of its request.
    was_accepted: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Suggestions {
    pub inputs: Vec<Json>,
    pub requires: Option<String>,
}

/// What models contributed to the hardening of one goal.
#[derive(Default)]
pub struct ModelContribution {
    /// The candidates that pass every case, and differ from the locked code.
    pub alternatives: Vec<UnboundCandidate>,
    pub suggestions: Suggestions,
    /// A description of each request that failed.
    pub notes: Vec<String>,
    pub usage: BuildUsage,
}

/// Returns the cached alternatives of the goal of `task`, which may fail its cases.
pub fn list_cached_alternatives(
    store: &Store,
    task: &Task,
) -> Result<Vec<UnboundCandidate>, StoreError> {
    let samples = load_replies(store, task)?.samples.into_iter();
    Ok(samples
        .filter_map(|sample| {
            Some(UnboundCandidate {
                implementation: sample.implementation?,
                origin: sample.model,
            })
        })
        .collect())
}

fn load_replies(store: &Store, task: &Task) -> Result<CachedReplies, StoreError> {
    Ok(store
        .read(|db| REPLIES.get(db, compute_cache_key(task)))?
        .unwrap_or_default())
}

fn compute_cache_key(task: &Task) -> Digest {
    let goal = task.goal;
    Digest::from_value(&(
        task.types.target,
        goal.format_signature(),
        &goal.intent,
        goal.compute_type_digest(task.types),
        &goal.depends_on,
    ))
}

/// Sends the requests whose replies are not cached, as far as the budget allows. A failed request
/// becomes a note.
pub async fn consult_models(
    function: &FunctionUnderTest<'_>,
) -> Result<ModelContribution, Failure> {
    let FunctionUnderTest { session, task, .. } = function;
    let environment = session.loaded_environment();
    let configured = &session.environment().harden.models;
    let environments = match configured.as_slice() {
        [] if environment.require_model().is_err() => Vec::new(),
        [] => vec![environment.clone()],
        models => models
            .iter()
            .map(|model| environment.with_model(model))
            .collect(),
    };
    let budget = session.create_scaled_budget(task, environments.len().max(1) as u32);
    let client = BudgetedModelClient::new(session, &task.goal.name, budget);
    let mut consultation = Consultation {
        function,
        client,
        replies: load_replies(session.store(), task)?,
    };
    let mut notes = Vec::new();
    for environment in &environments {
        let result = consultation.request_alternative(environment).await;
        notes.extend(describe_failure(
            result,
            &format!("code from {}", environment.environment().model),
        )?);
    }
    let suggester = Some(environment)
        .filter(|environment| environment.require_model().is_ok())
        .or(environments.first());
    if let Some(environment) = suggester.filter(|_| consultation.replies.suggestions.is_none()) {
        notes.extend(describe_failure(
            consultation.request_suggestions(environment).await,
            "difficult inputs",
        )?);
    }
    let mut alternatives: Vec<UnboundCandidate> = Vec::new();
    for alternative in list_cached_alternatives(session.store(), task)? {
        let is_new = alternatives
            .iter()
            .all(|other| other.implementation != alternative.implementation);
        if is_new && passes_cases(function, &alternative.implementation).await? {
            alternatives.push(alternative);
        }
    }
    let suggestions = validate_suggestions(
        function,
        consultation.replies.suggestions.unwrap_or_default(),
    )
    .await?;
    Ok(ModelContribution {
        alternatives,
        suggestions,
        notes,
        usage: consultation.client.usage,
    })
}

fn describe_failure(result: Result<(), Failure>, request: &str) -> Result<Option<String>, Failure> {
    match result {
        Err(failure) if failure.code == ErrorCode::Cancelled => Err(failure),
        Err(failure) if !is_budget_error(&failure) => {
            Ok(Some(format!("the request for {request} failed: {failure}")))
        }
        Ok(()) | Err(_) => Ok(None),
    }
}

struct Consultation<'a> {
    function: &'a FunctionUnderTest<'a>,
    client: BudgetedModelClient<'a>,
    replies: CachedReplies,
}

impl Consultation<'_> {
    async fn request_alternative(
        &mut self,
        environment: &LoadedEnvironment,
    ) -> Result<(), Failure> {
        let (task, model) = (self.function.task, &environment.environment().model);
        self.client.select_model(environment.clone());
        loop {
            let samples = self
                .replies
                .samples
                .iter()
                .filter(|sample| sample.model == *model);
            if !self.client.budget.has_calls()
                || samples.clone().count() >= MAX_SAMPLES_PER_MODEL
                || samples.clone().any(|sample| sample.was_accepted)
            {
                return Ok(());
            }
            let packages = environment
                .sandboxes()
                .with_target(task.types.target)
                .list_packages()
                .await?;
            let prompt = create_implementation_prompt(task, &packages, &Conversation::default());
            let implementation = match self
                .client
                .request_candidate(Purpose::Compare, prompt, &[task.types.target.get_keyword()])
                .await?
            {
                ModelReply::Code { body, .. } => {
                    Some(create_candidate(&body, task.goal, task.types))
                }
                ModelReply::Question(_) | ModelReply::Unusable(_) => None,
            };
            let was_accepted = match &implementation {
                Some(implementation) => passes_cases(self.function, implementation).await?,
                None => false,
            };
            self.replies.samples.push(Sample {
                model: model.clone(),
                implementation,
                was_accepted,
            });
            self.save_replies()?;
        }
    }

    async fn request_suggestions(
        &mut self,
        environment: &LoadedEnvironment,
    ) -> Result<(), Failure> {
        if !self.client.budget.has_calls() {
            return Ok(());
        }
        self.client.select_model(environment.clone());
        let prompt = create_suggestion_prompt(self.function.task);
        let reply = self
            .client
            .request_json(Purpose::Suggest, prompt, create_suggestion_schema())
            .await?
            .unwrap_or_default();
        let items = reply
            .get("inputs")
            .and_then(Json::as_array)
            .unwrap_or_default();
        // Models send each input as the requested JSON text, or as a value.
        let parse_item = |item: &Json| {
            item.as_str()
                .map_or_else(|| Some(item.clone()), |text| Json::parse(text).ok())
        };
        let requires = reply.get("requires").and_then(Json::as_str).map(str::trim);
        self.replies.suggestions = Some(Suggestions {
            inputs: items
                .iter()
                .take(MAX_SUGGESTED_INPUTS)
                .filter_map(parse_item)
                .collect(),
            requires: requires
                .filter(|text| !["", "True", "true"].contains(text))
                .map(str::to_owned),
        });
        Ok(self.save_replies()?)
    }

    fn save_replies(&self) -> Result<(), StoreError> {
        self.function
            .session
            .store()
            .write(|db| REPLIES.set(db, compute_cache_key(self.function.task), &self.replies))
    }
}

async fn passes_cases(
    function: &FunctionUnderTest<'_>,
    implementation: &Implementation,
) -> Result<bool, Failure> {
    let task = function.task;
    let limits = CallLimits {
        allows_large_results: true,
        ..CallLimits::for_exploration(1.0, 1)
    };
    let calls = Explorer::new(function.session, task, implementation)
        .call_candidate(&function.known_inputs, limits)
        .await?;
    Ok(calls.iter().zip(&function.cases).all(|(call, case)| {
        call.outcome
            .as_ref()
            .is_some_and(|outcome| case.matches_outcome(task, outcome))
    }))
}

/// Removes mistyped inputs, and a precondition that is invalid or that a case violates.
async fn validate_suggestions(
    function: &FunctionUnderTest<'_>,
    mut suggestions: Suggestions,
) -> Result<Suggestions, Failure> {
    let task = function.task;
    let names: Vec<&str> = function
        .parameters
        .iter()
        .map(|parameter| parameter.name.as_str())
        .collect();
    for input in &mut suggestions.inputs {
        task.types.complete_inputs(input, &task.goal.parameters);
    }
    suggestions.inputs.retain(|input| {
        input
            .as_object()
            .is_some_and(|members| members.len() == names.len())
            && task
                .types
                .check_inputs(input, task.goal.list_arguments())
                .is_ok()
    });
    let requires = suggestions.requires.take().filter(|requires| {
        task.goal.requires.is_empty()
            && task.types.target.check_expression(requires, &names).is_ok()
    });
    if let Some(requires) = requires {
        let mut explorer = Explorer::new(function.session, task, function.implementation);
        let validity = explorer
            .test_conditions(std::slice::from_ref(&requires), &function.known_inputs)
            .await?;
        suggestions.requires = validity
            .iter()
            .all(|is_valid| *is_valid)
            .then_some(requires);
    }
    Ok(suggestions)
}
