//! Estimates the probability that the user considers an input valid.

use std::collections::{BTreeSet, HashMap, HashSet};

use nexa_core::json::Json;

use super::function::FunctionUnderTest;
use crate::exploration::classes::{ClassKind, InputClass, classify_input};

/// The risk of the other new classes of an input that was answered as out of domain.
const SUSPECT_CLASS_RISK: f64 = 0.6;

pub struct DomainModel {
    known_classes: HashSet<InputClass>,
    /// The risks that answers have raised.
    learned_risks: HashMap<InputClass, f64>,
    rejected_class_sets: HashSet<BTreeSet<InputClass>>,
    /// Multiplies each default risk. It is low if the contract states its domain, or has few cases.
    risk_scale: f64,
}

impl DomainModel {
    pub fn new(function: &FunctionUnderTest) -> Self {
        let classify =
            |input: &Json| classify_input(input, &function.parameters, function.task.types);
        let evidence = (function.known_inputs.len() as f64 / 3.0).min(1.0);
        let mut model = Self {
            known_classes: function.known_inputs.iter().flat_map(classify).collect(),
            learned_risks: HashMap::new(),
            rejected_class_sets: function.out_of_domain.iter().map(classify).collect(),
            risk_scale: if function.task.goal.requires.is_empty() {
                evidence
            } else {
                0.2
            },
        };
        for classes in &model.rejected_class_sets {
            let suspects = classes
                .iter()
                .filter(|class| !model.known_classes.contains(class));
            let highest_risk = suspects.clone().map(get_default_risk).fold(0.0, f64::max);
            for class in suspects {
                let risk = if get_default_risk(class) >= highest_risk {
                    1.0
                } else {
                    SUSPECT_CLASS_RISK
                };
                let learned = model.learned_risks.entry(class.clone()).or_default();
                *learned = learned.max(risk);
            }
        }
        model
    }

    /// Returns a probability from 0 to 1 for an input with `classes`.
    pub fn estimate_validity(&self, classes: &BTreeSet<InputClass>) -> f64 {
        if self.rejected_class_sets.contains(classes) {
            return 0.0;
        }
        let new_classes = classes
            .iter()
            .filter(|class| !self.known_classes.contains(class));
        let get_risk = |class| {
            self.learned_risks
                .get(class)
                .copied()
                .unwrap_or_else(|| get_default_risk(class) * self.risk_scale)
        };
        new_classes.map(|class| 1.0 - get_risk(class)).product()
    }
}

/// Returns the probability that `class` makes an input invalid, given that no case has it. The
/// values follow the preconditions in the tuning half of the false-accept benchmark.
fn get_default_risk(class: &InputClass) -> f64 {
    use ClassKind as Kind;
    match (class.kind, class.is_nested()) {
        (Kind::AboveLength, _) => 0.75,
        (Kind::Negative, false) => 0.65,
        (Kind::AtLength, _) => 0.4,
        (Kind::Empty, false) => 0.35,
        (Kind::Shorter | Kind::Longer | Kind::BelowLength, _) | (Kind::Null, false) => 0.3,
        (Kind::Ragged, _) => 0.25,
        (Kind::Zero | Kind::Fractional, false) | (Kind::Null | Kind::Control, _) => 0.2,
        (Kind::Less | Kind::Greater | Kind::Unsorted, _) => 0.15,
        (Kind::Empty | Kind::Fractional | Kind::NonAscii, _) => 0.1,
        (Kind::Single, _) | (Kind::Pair | Kind::Long | Kind::Negative, true) => 0.07,
        _ => 0.02,
    }
}
