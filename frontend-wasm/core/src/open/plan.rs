//! A program that is known to pass every rule, and its serialized form.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::{Expected, Goal, Handler, LANGUAGE_VERSION, Program, SCHEMA_VERSION};
use super::rules::{self, NodePath, RuleResults};
use super::types::{TypeDefinition, Types, is_dotted_name, is_identifier};
use crate::diagnostic::Severity;
use crate::digest::Digest;
use crate::error::{Coded, ErrorCode, Failure};
use crate::json::Json;

pub const PLAN_VERSION: u32 = 1;

/// A checked program as JSON. Its receiver validates it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub plan_version: u32,
    pub program: Program,
}

/// A program that passed the checker, which is its only constructor. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct CheckedProgram(Arc<CheckedProgramInner>);

#[derive(Debug)]
struct CheckedProgramInner {
    program: Arc<Program>,
    types: Types,
    order: Vec<usize>,
    by_name: OnceLock<HashMap<String, Indexed>>,
    digest: OnceLock<Digest>,
}

#[derive(Debug)]
struct Indexed {
    position: usize,
    digest: OnceLock<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPlan {
    #[error("the plan was made for another version of Nexa")]
    Version,
    #[error("the plan holds {0:?}, which no source could have produced there")]
    Malformed(String),
    #[error("{subject} breaks the rule `{}`: {}", fault.code, fault.message)]
    Rule { subject: String, fault: Failure },
}

impl Coded for InvalidPlan {
    fn code(&self) -> ErrorCode {
        ErrorCode::PlanInvalid
    }

    fn hint(&self) -> Option<String> {
        Some("compile the source again, with the version of Nexa that is to build it".to_owned())
    }
}

impl CheckedProgram {
    pub fn find_goal(&self, name: &str) -> Option<&Goal> {
        self.find_indexed_goal(name).map(|(goal, _)| goal)
    }

    pub fn find_handler(&self, event: &str) -> Option<&Handler> {
        self.handlers.iter().find(|handler| handler.event == event)
    }

    pub fn types(&self) -> &Types {
        &self.0.types
    }

    /// Returns the goals in dependency order, and otherwise in source order.
    pub fn iter_in_dependency_order(&self) -> impl DoubleEndedIterator<Item = &Goal> {
        self.0
            .order
            .iter()
            .filter_map(|index| self.goals.get(*index))
    }

    /// Returns the distinct goals in the `depends` of `goal`.
    pub fn list_dependencies<'a>(&'a self, goal: &'a Goal) -> impl Iterator<Item = &'a Goal> {
        let mut seen = HashSet::new();
        goal.depends_on
            .iter()
            .filter(move |name| seen.insert(*name))
            .filter_map(|name| self.find_goal(name))
    }

    pub fn get_digest(&self) -> Digest {
        *self
            .0
            .digest
            .get_or_init(|| self.0.program.compute_digest())
    }

    /// Returns the contract digest of `goal`. It is cached for the program's goals, and computed
    /// for a modified copy.
    pub fn get_goal_digest(&self, goal: &Goal) -> Digest {
        let digest = || goal.compute_digest(self.types());
        match self.find_indexed_goal(&goal.name) {
            Some((own, indexed)) if std::ptr::eq(own, goal) => *indexed.digest.get_or_init(digest),
            Some(_) | None => digest(),
        }
    }

    pub fn to_plan(&self) -> Plan {
        Plan {
            plan_version: PLAN_VERSION,
            program: Program::clone(self),
        }
    }

    fn find_indexed_goal(&self, name: &str) -> Option<(&Goal, &Indexed)> {
        let entry = |(position, goal): (usize, &Goal)| {
            let digest = OnceLock::new();
            (goal.name.clone(), Indexed { position, digest })
        };
        let index = || self.goals.iter().enumerate().map(entry).collect();
        let indexed = self.0.by_name.get_or_init(index).get(name)?;
        Some((self.goals.get(indexed.position)?, indexed))
    }

    pub(super) fn to_shared(&self) -> Arc<Program> {
        Arc::clone(&self.0.program)
    }

    /// `rule_results` must be the result of checking `program`.
    pub(super) fn from_rule_results(
        program: Arc<Program>,
        rule_results: RuleResults,
    ) -> Result<Self, InvalidPlan> {
        let RuleResults {
            findings,
            types,
            order,
        } = rule_results;
        match findings
            .into_iter()
            .find(|(_, problem)| problem.severity() == Severity::Error)
        {
            Some((node_path, problem)) => Err(InvalidPlan::Rule {
                subject: describe_node(&program, node_path),
                fault: problem.into(),
            }),
            None => Ok(Self(Arc::new(CheckedProgramInner {
                program,
                types,
                order,
                by_name: OnceLock::new(),
                digest: OnceLock::new(),
            }))),
        }
    }
}

impl Deref for CheckedProgram {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0.program
    }
}

impl TryFrom<Plan> for CheckedProgram {
    type Error = InvalidPlan;

    fn try_from(plan: Plan) -> Result<Self, InvalidPlan> {
        if plan.plan_version != PLAN_VERSION {
            return Err(InvalidPlan::Version);
        }
        plan.program.try_into()
    }
}

impl TryFrom<Program> for CheckedProgram {
    type Error = InvalidPlan;

    fn try_from(program: Program) -> Result<Self, InvalidPlan> {
        if program.schema_version != SCHEMA_VERSION || program.language_version != LANGUAGE_VERSION
        {
            return Err(InvalidPlan::Version);
        }
        if let Some(text) = find_invalid_name(&program) {
            return Err(InvalidPlan::Malformed(text.chars().take(80).collect()));
        }
        let rule_results = rules::check_program(&program, None, &|_| false);
        Self::from_rule_results(Arc::new(program), rule_results)
    }
}

/// Returns the first text that the grammar would reject. Names reach code, prompts and file names.
fn find_invalid_name(program: &Program) -> Option<&String> {
    let goals = || program.goals.iter();
    let fields = program.types.iter().flat_map(|record| &record.fields);
    let properties = goals().flat_map(|goal| &goal.properties);
    let variables = properties.flat_map(|property| &property.variables);
    let parameters = program
        .parameters
        .iter()
        .chain(fields)
        .chain(goals().flat_map(|goal| &goal.parameters))
        .chain(variables);
    let mut names = [
        &program.name,
        &program.environment,
        &program.sandbox,
        &program.acceptance,
    ]
    .into_iter()
    .chain(parameters.map(|parameter| &parameter.name))
    .chain(program.types.iter().map(|record| &record.name))
    .chain(goals().map(|goal| &goal.name))
    .chain(
        program
            .handlers
            .iter()
            .flat_map(|handler| [&handler.event, &handler.parameter, &handler.result]),
    );
    let exceptions = goals()
        .flat_map(|goal| &goal.examples)
        .filter_map(|example| match &example.expected {
            Expected::Raises(class) => Some(class),
            Expected::Returns(_) => None,
        });
    let values = goals()
        .flat_map(|goal| &goal.implementation)
        .filter(|code| !code.kind.is_executable());
    let is_canonical =
        |body: &str| Json::parse(body).is_ok_and(|value| value.to_canonical() == body);
    names
        .find(|name| !is_identifier(name))
        .or_else(|| {
            goals()
                .flat_map(|goal| &goal.checks)
                .chain(exceptions)
                .find(|name| !is_dotted_name(name))
        })
        .or_else(|| goals().find_map(|goal| goal.context.get(1)))
        .or_else(|| {
            let is_malformed = |definition: &&TypeDefinition| {
                let mut fields = definition.fields.iter();
                fields.any(|field| definition.alias.is_some() || field.default.is_some())
            };
            Some(&program.types.iter().find(is_malformed)?.name)
        })
        .or_else(|| {
            values
                .map(|value| &value.body)
                .find(|body| !is_canonical(body))
        })
}

fn describe_node(program: &Program, node_path: NodePath) -> String {
    let (kind, name) = match node_path {
        NodePath::Parameter(..) => ("program", Some(&program.name)),
        NodePath::Record(index, _) | NodePath::Alias(index) => {
            ("type", program.types.get(index).map(|record| &record.name))
        }
        NodePath::Goal(index, _) => ("goal", program.goals.get(index).map(|goal| &goal.name)),
        NodePath::Handler(index, _) => (
            "the handler of",
            program.handlers.get(index).map(|handler| &handler.event),
        ),
    };
    format!("{kind} `{}`", name.map_or("", String::as_str))
}
