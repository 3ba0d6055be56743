//! What an input shows about the code that the cases may not, and how much that is worth.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::function::FunctionUnderTest;
use super::observation::Observation;
use crate::exploration::classes::{ClassKind, InputClass, classify_result};
use crate::verify::execution::CallOutcome;

/// In the order in which they explain a question.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    /// The alternative with this index has another outcome.
    Alternative(usize),
    Nondeterminism,
    /// The code raises the exception with this class, or fails with this error.
    Error(String),
    Branch(usize),
    Input(InputClass),
    Result(InputClass),
    /// The surviving mutant with this index has another outcome.
    Mutant(usize),
    /// The set of executed branches.
    Path(Vec<usize>),
    /// The hash of a class of input together with the classes of the result.
    Combination(u64),
}

impl Feature {
    /// The weights were fitted on the tuning half of the false-accept benchmark.
    pub fn get_weight(&self) -> f64 {
        match self {
            Self::Alternative(_) | Self::Nondeterminism => 30.0,
            Self::Error(_) => 3.0,
            Self::Branch(_) => 1.5,
            Self::Input(class) if class.is_nested() => get_class_weight(class.kind) / 2.0,
            Self::Input(class) => get_class_weight(class.kind),
            Self::Result(_) => 0.5,
            Self::Mutant(_) => 1.5,
            Self::Path(_) => 1.5,
            Self::Combination(_) => 0.1,
        }
    }
}

fn get_class_weight(kind: ClassKind) -> f64 {
    use ClassKind as Kind;
    match kind {
        Kind::Variant => 3.0,
        Kind::Negative
        | Kind::Zero
        | Kind::Empty
        | Kind::Duplicates
        | Kind::Null
        | Kind::EvenLength
        | Kind::OddLength
        | Kind::Equal => 1.5,
        Kind::Even
        | Kind::Odd
        | Kind::Large
        | Kind::Pair
        | Kind::Long
        | Kind::Distinct
        | Kind::Control => 0.5,
        _ => 1.0,
    }
}

pub fn extract_features(
    function: &FunctionUnderTest,
    observation: &Observation,
    classes: BTreeSet<InputClass>,
) -> Vec<Feature> {
    let task = function.task;
    let mut features: Vec<Feature> = observation
        .alternatives
        .iter()
        .map(|(index, _)| Feature::Alternative(*index))
        .collect();
    features.extend(
        observation
            .second_outcome
            .iter()
            .map(|_| Feature::Nondeterminism),
    );
    let mut result_classes = BTreeSet::new();
    match &observation.outcome {
        CallOutcome::Returned(value) => {
            result_classes = classify_result(value, &task.goal.return_type, task.types)
        }
        CallOutcome::Raised(raised) => {
            features.push(Feature::Error(format!("raises {}", raised.class)))
        }
        CallOutcome::Mistyped(..) => {
            features.push(Feature::Error("returns a value of another type".to_owned()))
        }
        CallOutcome::Failed(failure) => {
            features.push(Feature::Error(format!("fails with {}", failure.code)))
        }
    }
    result_classes.retain(|class| !class.is_nested() && get_class_weight(class.kind) >= 1.0);
    features.extend(
        observation
            .branches
            .iter()
            .map(|branch| Feature::Branch(*branch)),
    );
    features.push(Feature::Path(observation.branches.clone()));
    features.extend(
        observation
            .mutants
            .iter()
            .map(|(index, _)| Feature::Mutant(*index)),
    );
    let shape: Vec<ClassKind> = result_classes.iter().map(|class| class.kind).collect();
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let combinations = classes.iter().map(|class| hasher.hash_one((class, &shape)));
    features.extend(combinations.map(Feature::Combination));
    features.extend(classes.into_iter().map(Feature::Input));
    features.extend(result_classes.into_iter().map(Feature::Result));
    features
}
