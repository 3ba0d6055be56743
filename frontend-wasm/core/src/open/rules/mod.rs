//! The static rules. They see only a program's data, so they apply to both sources and plans.

mod environment;
mod goal;
mod graph;
mod names;
mod property;
mod types;

use std::collections::{HashMap, HashSet};

use super::diagnostics::DiagnosticKind;
use super::environment::Environment;
use super::program::{Goal, Handler, Program, Stage};
use super::types::{Type, Types};
use crate::diagnostic::{DiagnosticLimiter, find_closest_match};
use crate::error::Coded;
pub(super) use types::collect_types;

/// Searching for misspellings ends after this many comparisons, which keeps checking linear.
const SUGGESTION_BUDGET: usize = 40_000;

/// The part of a program that a problem is about. Numbers index the program's lists.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NodePath {
    Parameter(usize, FieldPart),
    Record(usize, Option<(usize, FieldPart)>),
    Alias(usize),
    Goal(usize, GoalPart),
    Handler(usize, HandlerPart),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum FieldPart {
    Name,
    Type,
    Default,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum GoalPart {
    Name,
    Parameter(usize, FieldPart),
    ReturnType,
    Intent,
    Context,
    Capability(usize),
    Check(usize),
    Review(usize),
    Dependency(usize),
    Implementation,
    ExampleInput(usize),
    ExampleResult(usize),
    Requires(usize),
    Property(usize),
    /// The index of a property, and of its variable.
    Variable(usize, usize, FieldPart),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum HandlerPart {
    Event,
    Goal,
    Result,
    Repository,
}

/// The problems that the rules found, and the data that they computed.
pub(crate) struct RuleResults {
    pub findings: Vec<(NodePath, DiagnosticKind)>,
    pub types: Types,
    /// Goals by index, dependencies first.
    pub order: Vec<usize>,
}

/// Applies every rule. `has_case_file` returns whether a check has a file beside the source.
pub(crate) fn check_program(
    program: &Program,
    environment: Option<&Environment>,
    has_case_file: &dyn Fn(&str) -> bool,
) -> RuleResults {
    let (types, alias_problems) = collect_types(&program.types);
    let types = types.with_target(program.target);
    let repositories = program
        .parameters
        .iter()
        .filter(|parameter| parameter.ty == Type::Repository);
    let mut rules = Rules {
        program,
        types: &types,
        goals: index_first_occurrences(program.goals.iter().map(|goal| goal.name.as_str())),
        definitions: index_first_occurrences(
            program.types.iter().map(|record| record.name.as_str()),
        ),
        repositories: repositories
            .map(|parameter| parameter.name.as_str())
            .collect(),
        findings: Vec::new(),
        limiter: DiagnosticLimiter::default(),
        remaining_comparisons: SUGGESTION_BUDGET,
    };
    rules.check_fields(&program.parameters, &NodePath::Parameter, |name| {
        DiagnosticKind::DuplicateParameter { name }
    });
    for (index, problem) in alias_problems {
        rules.report_problem(NodePath::Alias(index), problem);
    }
    rules.check_records();
    rules.check_names();
    for (index, goal) in program.goals.iter().enumerate() {
        rules.check_goal(index, goal);
    }
    let order = rules.sort_goals();
    let events = index_first_occurrences(
        program
            .handlers
            .iter()
            .map(|handler| handler.event.as_str()),
    );
    for (index, handler) in program.handlers.iter().enumerate() {
        if events.get(handler.event.as_str()) != Some(&index) {
            rules.report_problem(
                NodePath::Handler(index, HandlerPart::Event),
                DiagnosticKind::DuplicateHandler {
                    event: handler.event.clone(),
                },
            );
        }
        rules.check_handler(index, handler);
    }
    if let Some(environment) = environment {
        rules.check_environment(environment, has_case_file);
    }
    let findings = rules.findings;
    RuleResults {
        findings,
        types,
        order,
    }
}

struct Rules<'a> {
    program: &'a Program,
    types: &'a Types,
    goals: HashMap<&'a str, usize>,
    definitions: HashMap<&'a str, usize>,
    repositories: HashSet<&'a str>,
    findings: Vec<(NodePath, DiagnosticKind)>,
    limiter: DiagnosticLimiter,
    remaining_comparisons: usize,
}

impl<'a> Rules<'a> {
    fn report_problem(&mut self, node_path: NodePath, problem: DiagnosticKind) {
        if self.limiter.try_add(problem.code(), problem.severity()) {
            self.findings.push((node_path, problem));
        }
    }

    fn suggest_name(
        &mut self,
        name: &str,
        candidates: &mut dyn Iterator<Item = &str>,
    ) -> Option<String> {
        let candidates: Vec<&str> = candidates.take(self.remaining_comparisons).collect();
        self.remaining_comparisons -= candidates.len();
        find_closest_match(name, candidates)
            .filter(|_| self.remaining_comparisons > 0)
            .map(str::to_owned)
    }

    fn find_goal(&self, name: &str) -> Option<&'a Goal> {
        self.program.goals.get(*self.goals.get(name)?)
    }

    fn suggest_goal(&mut self, name: &str, except: &str) -> Option<String> {
        let names = self.program.goals.iter().map(|goal| goal.name.as_str());
        self.suggest_name(name, &mut names.filter(|other| *other != except))
    }

    fn suggest_repository(&mut self, name: &str) -> Option<String> {
        let repositories = self
            .program
            .parameters
            .iter()
            .filter(|parameter| parameter.ty == Type::Repository);
        self.suggest_name(
            name,
            &mut repositories.map(|parameter| parameter.name.as_str()),
        )
    }

    fn sort_goals(&mut self) -> Vec<usize> {
        let goals = &self.program.goals;
        let targets = |goal: &Goal| {
            goal.depends_on
                .iter()
                .map(|name| self.goals.get(name.as_str()).copied())
                .collect()
        };
        let edges: Vec<_> = goals.iter().map(targets).collect();
        let (order, cycles) = graph::sort_topologically(&edges, &|index| {
            goals.get(index).map_or("", |goal| &goal.name)
        });
        for cycle in cycles {
            let node_path = NodePath::Goal(cycle.node, GoalPart::Dependency(cycle.edge));
            self.report_problem(
                node_path,
                DiagnosticKind::GoalCycle {
                    cycle: cycle.description,
                },
            );
        }
        order
    }

    fn check_handler(&mut self, index: usize, handler: &Handler) {
        let node_path = |part| NodePath::Handler(index, part);
        if handler.result == handler.parameter {
            self.report_problem(
                node_path(HandlerPart::Result),
                DiagnosticKind::BindingConflict {
                    name: handler.result.clone(),
                },
            );
        }
        if let Some(goal) = self.find_goal(&handler.goal) {
            if goal.stage != Stage::Runtime {
                self.report_problem(
                    node_path(HandlerPart::Goal),
                    DiagnosticKind::HandlerNeedsRuntime {
                        goal: goal.name.clone(),
                    },
                );
            }
            let takes_request =
                matches!(goal.parameters.as_slice(), [only] if only.ty == Type::ChangeRequest);
            if !takes_request || goal.return_type != Type::Patch {
                self.report_problem(
                    node_path(HandlerPart::Goal),
                    DiagnosticKind::HandlerSignature {
                        signature: goal.format_signature(),
                    },
                );
            }
        } else {
            let suggestion = self.suggest_goal(&handler.goal, "");
            self.report_problem(
                node_path(HandlerPart::Goal),
                DiagnosticKind::UnknownGoal {
                    name: handler.goal.clone(),
                    suggestion,
                },
            );
        }
        if !self.repositories.contains(handler.repository.as_str()) {
            let suggestion = self.suggest_repository(&handler.repository);
            self.report_problem(
                node_path(HandlerPart::Repository),
                DiagnosticKind::UnknownRepository {
                    name: handler.repository.clone(),
                    suggestion,
                },
            );
        }
    }
}

/// Returns the index at which each name first occurs.
fn index_first_occurrences<'a>(
    names: impl DoubleEndedIterator<Item = &'a str> + ExactSizeIterator,
) -> HashMap<&'a str, usize> {
    names
        .enumerate()
        .rev()
        .map(|(index, name)| (name, index))
        .collect()
}

/// Returns each name that has occurred before, with its index.
fn find_duplicates<'a>(
    names: impl ExactSizeIterator<Item = &'a str>,
) -> impl Iterator<Item = (usize, &'a str)> {
    let (has_multiple, mut seen) = (names.len() > 1, HashSet::new());
    names
        .enumerate()
        .filter(move |(_, name)| has_multiple && !seen.insert(*name))
}
