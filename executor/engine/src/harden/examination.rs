//! Examines one function without a model: measures its strength, and selects questions.

use std::collections::{BTreeSet, HashSet};

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_sandbox::{HashSeed, SourceEdit};

use super::alternatives::Suggestions;
use super::function::FunctionUnderTest;
use super::measurement::Measurement;
use super::mutation_score::{find_property_kills, retain_surviving};
use super::observation::{Observation, Observer, list_inputs};
use super::overfitting::find_suspected_input;
use super::questions::QuestionWriter;
use super::report::{GoalHardening, HardenQuestion};
use super::selection::Selector;
use crate::exploration::explorer::{ExploredCall, Explorer};
use crate::exploration::shrinker::compute_complexity;
use crate::result::UnboundCandidate;
use crate::target::{describe_impure_calls, instrument_code, list_mutants};

/// How much work an examination does.
#[derive(Clone, Copy)]
pub struct SearchLimits {
    /// The number of generated inputs in each round. Inputs with a new path seed the next round.
    pub round_sizes: &'static [usize],
    /// The number of inputs that surviving mutants run on.
    pub mutant_input_count: usize,
    /// Whether questions are shrunk and confirmed, so that they can be shown.
    pub refines_questions: bool,
    pub max_questions: usize,
    pub max_slow_calls: usize,
}

impl SearchLimits {
    pub const FOR_BUILD: Self = Self {
        round_sizes: &[200],
        mutant_input_count: 80,
        refines_questions: false,
        max_slow_calls: 3,
        max_questions: DEFAULT_MAX_QUESTIONS,
    };
    pub const FULL: Self = Self {
        round_sizes: &[900, 600],
        mutant_input_count: 500,
        refines_questions: true,
        max_slow_calls: 15,
        max_questions: DEFAULT_MAX_QUESTIONS,
    };
}

pub const DEFAULT_MAX_QUESTIONS: usize = 5;
/// Code that needs more than this many seconds for a case gets fewer inputs and mutants.
const SLOW_CALL_SECONDS: f64 = 0.01;
const SLOW_CODE_LIMIT: usize = 20;

pub async fn examine_function(
    function: &FunctionUnderTest<'_>,
    alternatives: &[UnboundCandidate],
    suggestions: &Suggestions,
    search_limits: SearchLimits,
) -> Result<GoalHardening, Failure> {
    let FunctionUnderTest {
        session,
        task,
        implementation,
        ..
    } = function;
    let mut explorer = Explorer::new(session, task, implementation);
    let (limits, case_calls) = function.calibrate_limits(&mut explorer).await?;
    if search_limits.refines_questions {
        session
            .sandboxes()
            .prewarm_sandbox(task.types.target, HashSeed::Alternate);
    }
    let size_limit = if limits.seconds > SLOW_CALL_SECONDS {
        SLOW_CODE_LIMIT
    } else {
        usize::MAX
    };
    let instrumented = instrument_code(task.types.target, &implementation.body);
    let mut observer = Observer {
        function,
        explorer,
        alternatives: alternatives
            .iter()
            .map(|alternative| Explorer::new(session, task, &alternative.implementation))
            .collect(),
        instrumented: Some(instrumented.edit),
        mutants: Vec::new(),
        limits,
        max_slow_calls: search_limits.max_slow_calls,
    };
    let cases = observe_cases(&mut observer, &case_calls).await?;
    let branches = if observer.instrumented.is_some() {
        instrumented.branches
    } else {
        Vec::new()
    };
    let mutants = list_mutants(task.types.target, &implementation.body);
    let mutants: Vec<_> = mutants
        .iter()
        .step_by(mutants.len().div_ceil(size_limit).max(1))
        .cloned()
        .collect();
    let mutant_count = mutants.len();
    observer.mutants = retain_surviving(&mut observer, mutants, &case_calls).await?;

    let mut selector = Selector::new(function, &cases, !alternatives.is_empty());
    let mut pool = explore_inputs(
        &mut observer,
        &selector,
        alternatives,
        suggestions,
        search_limits,
        size_limit,
    )
    .await?;
    if let Some(requires) = &suggestions.requires {
        selector.doubtful_inputs =
            find_violating_inputs(&mut observer.explorer, requires, &pool).await?;
    }

    let property_kills = find_property_kills(&mut observer, &pool).await?;
    for observation in &mut pool {
        observation
            .mutants
            .retain(|(index, _)| !property_kills.contains(index));
    }
    let tested = cases
        .iter()
        .chain(pool.iter().filter(|_| !task.goal.properties.is_empty()));
    let measurement = Measurement {
        input_count: cases.len() + pool.len(),
        branches: &branches,
        covered_branches: tested
            .flat_map(|observation| observation.branches.iter().copied())
            .filter(|index| *index < branches.len())
            .collect(),
        mutant_count,
        killed_count: mutant_count - observer.mutants.len() + property_kills.len(),
        survivors: list_survivors(&observer, &pool),
    };
    let code = &implementation.body;
    let (strength, marks) = (measurement.compute_strength(), measurement.list_marks(code));
    let writer = QuestionWriter {
        function,
        alternatives,
        branches: &branches,
    };
    Ok(GoalHardening {
        goal: task.goal.name.clone(),
        strength: Some(strength),
        code: Some(code.clone()),
        marks,
        questions: select_questions(&mut observer, selector, &writer, pool, search_limits).await?,
        notes: describe_impure_calls(task.types.target, &implementation.body),
        suggested_requires: suggestions.requires.clone(),
        failure: None,
    })
}

/// Returns the inputs in `pool` for which the precondition `requires` is not true.
async fn find_violating_inputs(
    explorer: &mut Explorer<'_>,
    requires: &str,
    pool: &[Observation],
) -> Result<HashSet<Json>, Failure> {
    let inputs = list_inputs(pool);
    let validity = explorer
        .test_conditions(&[requires.to_owned()], &inputs)
        .await?;
    let pairs = inputs.into_iter().zip(validity);
    Ok(pairs
        .filter_map(|(input, is_valid)| (!is_valid).then_some(input))
        .collect())
}

/// Returns the mutants that differ from the code on an input in `pool`.
fn list_survivors<'a>(observer: &'a Observer, pool: &[Observation]) -> Vec<&'a SourceEdit> {
    let differences = pool.iter().flat_map(|observation| &observation.mutants);
    let indexes: BTreeSet<usize> = differences.map(|(index, _)| *index).collect();
    let mutants = indexes
        .into_iter()
        .filter_map(|index| observer.mutants.get(index));
    mutants.flatten().collect()
}

/// Runs the cases with coverage probes, and removes the probes if they change an outcome.
async fn observe_cases(
    observer: &mut Observer<'_>,
    plain_calls: &[ExploredCall],
) -> Result<Vec<Observation>, Failure> {
    let function = observer.function;
    let cases = observer.observe_code(function.known_inputs.clone()).await?;
    let is_unchanged = |(case, call): (&Observation, &ExploredCall)| {
        case.outcome.exceeds_limit()
            || call
                .outcome
                .as_ref()
                .is_none_or(|outcome| function.are_outcomes_equal(outcome, &case.outcome))
    };
    if cases.iter().zip(plain_calls).all(is_unchanged) {
        return Ok(cases);
    }
    observer.instrumented = None;
    observer.observe_code(function.known_inputs.clone()).await
}

/// Returns the observations of generated inputs, except those that answers have ruled out.
async fn explore_inputs(
    observer: &mut Observer<'_>,
    selector: &Selector<'_>,
    alternatives: &[UnboundCandidate],
    suggestions: &Suggestions,
    search_limits: SearchLimits,
    size_limit: usize,
) -> Result<Vec<Observation>, Failure> {
    let function = observer.function;
    let mut generator = function.create_generator(
        &observer.explorer,
        alternatives
            .iter()
            .map(|alternative| &alternative.implementation),
    );
    let mut inputs = observer
        .explorer
        .retain_valid(suggestions.inputs.clone())
        .await?;
    inputs
        .iter()
        .for_each(|input| generator.add_known_input(input));
    let (mut pool, mut paths) = (Vec::new(), HashSet::new());
    for count in search_limits.round_sizes {
        inputs.extend(
            observer
                .explorer
                .generate_valid_inputs(&mut generator, size_limit.min(*count))
                .await?,
        );
        inputs.retain(|input| !function.answered.contains(input));
        inputs.sort_by_cached_key(compute_complexity);
        for observation in observer.observe_code(std::mem::take(&mut inputs)).await? {
            if paths.insert(observation.branches.clone()) {
                generator.add_seed(&observation.input);
            }
            if !selector.is_ruled_out(&observation.input) {
                pool.push(observation);
            }
        }
    }
    observer.add_alternative_outcomes(&mut pool).await?;
    // An evenly spaced sample comes first, because the mutants run only on that.
    let step = pool.len().div_ceil(search_limits.mutant_input_count).max(1);
    let (sample, others): (Vec<_>, Vec<_>) =
        pool.into_iter()
            .enumerate()
            .partition(|(index, observation)| {
                index % step == 0
                    || !observation.alternatives.is_empty()
                        && *index < search_limits.mutant_input_count
            });
    let mut pool: Vec<Observation> = sample
        .into_iter()
        .map(|(_, observation)| observation)
        .collect();
    observer.add_mutant_outcomes(&mut pool).await?;
    if search_limits.refines_questions {
        observer.add_second_outcomes(&mut pool).await?;
    }
    pool.extend(others.into_iter().map(|(_, observation)| observation));
    Ok(pool)
}

async fn select_questions(
    observer: &mut Observer<'_>,
    mut selector: Selector<'_>,
    writer: &QuestionWriter<'_>,
    pool: Vec<Observation>,
    search_limits: SearchLimits,
) -> Result<Vec<HardenQuestion>, Failure> {
    let mut questions = Vec::new();
    if let Some((input, reason)) = find_suspected_input(observer.function)? {
        for observation in observer.observe_code(vec![input]).await? {
            questions.push(writer.create_question(&observation, reason.clone()));
            selector.mark_covered(&selector.score_observation(observation));
        }
    }
    let mut pool = pool
        .into_iter()
        .map(|observation| selector.score_observation(observation))
        .collect();
    // A question that its confirmation refutes counts as an attempt too.
    for _ in 0..2 * search_limits.max_questions {
        let best = selector
            .take_best(&mut pool)
            .filter(|_| questions.len() < search_limits.max_questions);
        let Some(mut best) = best else {
            break;
        };
        if search_limits.refines_questions {
            let shrunk = selector.shrink_question(observer, best.clone()).await?;
            let confirmed = observer.confirm_observation(shrunk.observation).await?;
            match confirmed.map(|observation| selector.score_observation(observation)) {
                Some(confirmed) if selector.list_new_features(&confirmed).next().is_some() => {
                    best = confirmed
                }
                _ => continue,
            }
        }
        questions.push(writer.create_question(
            &best.observation,
            writer.describe_features(selector.list_new_features(&best)),
        ));
        selector.mark_covered(&best);
    }
    questions.truncate(search_limits.max_questions);
    Ok(questions)
}
