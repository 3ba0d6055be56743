//! The harness rules: advice on keeping agents bounded and checked. The runtime enforces its
//! limits regardless of them.

use std::collections::HashSet;

use crate::agent::file_diagnostic::{Category, FileDiagnostic, FileDiagnostics};
use crate::agent::names::MERGE_STRATEGIES;
use crate::agent::program::{Declared, Program};
use crate::agent::tree::{
    Block, DeclarationKind, Expr, ExprKind, Hook, Name, Settings, Stage, Statement, StatementKind,
    Tool,
};
use crate::agent::walk::Node;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::ErrorCode;
use crate::source::Span;

/// A rule's id, message and hint.
struct Rule(ErrorCode, &'static str, &'static str);

#[rustfmt::skip]
mod rules {
    use super::{ErrorCode, Rule};

    pub const UNBOUNDED_LOOP: Rule = Rule(ErrorCode::HarnessUnboundedLoop, "this autoloop has neither `max_steps` nor `exit_when`", "add one of them");
    pub const LONG_LOOP: Rule = Rule(ErrorCode::HarnessLongLoop, "`max_steps` is over 1000", "lower it");
    pub const UNTIMED_LOOP: Rule = Rule(ErrorCode::HarnessUntimedLoop, "this autoloop has no `timeout`", "add `timeout: SECONDS`");
    pub const UNREFLECTED_CORRECTION: Rule = Rule(ErrorCode::HarnessUnreflectedCorrection, "this `catch_correction` has no `reflect`", "add `reflect \"…\"` to tell the agent what to change");
    pub const UNDESCRIBED_TOOL: Rule = Rule(ErrorCode::HarnessUndescribedTool, "this tool's description is blank", "say what the tool does, since models choose by it");
    pub const UNAPPROVED_TOOL: Rule = Rule(ErrorCode::HarnessUnapprovedTool, "this high-risk tool lacks `requires_approval`", "add `requires_approval: true`");
    pub const UNISOLATED_TOOL: Rule = Rule(ErrorCode::HarnessUnisolatedTool, "this high-risk tool lacks `sandbox`", "add `sandbox: true`");
    pub const UNTYPED_TOOL: Rule = Rule(ErrorCode::HarnessUntypedTool, "this tool has no return type", "add `: TYPE` after its parameters");
    pub const UNSIZED_CONTEXT: Rule = Rule(ErrorCode::HarnessUnsizedContext, "this `with_context` has no `max_tokens`", "add `max_tokens: N`");
    pub const HUGE_CONTEXT: Rule = Rule(ErrorCode::HarnessHugeContext, "`max_tokens` is over 200000", "lower it");
    pub const POLICY_WITHOUT_STRATEGY: Rule = Rule(ErrorCode::HarnessPolicyWithoutStrategy, "this `context_policy` has no `strategy`", "add `strategy: sliding_window` or `strategy: strict`");
    pub const SCHEMA_MISMATCH: Rule = Rule(ErrorCode::HarnessSchemaMismatch, "this agent's `input_schema` is not the previous one's `output_schema`", "name one schema in both `context` blocks");
    pub const UNKNOWN_SNAPSHOT: Rule = Rule(ErrorCode::HarnessUnknownSnapshot, "no snapshot of this name is taken", "assign `snapshot()` to it first");
    pub const LONE_BRANCH: Rule = Rule(ErrorCode::HarnessLoneBranch, "this fork has fewer than two branches", "add a branch, or drop the fork");
    pub const UNKNOWN_STRATEGY: Rule = Rule(ErrorCode::HarnessUnknownStrategy, "this is no merge strategy", "use `best`, `first`, `all` or `vote`");
    pub const EMPTY_HOOK: Rule = Rule(ErrorCode::HarnessEmptyHook, "this hook is empty", "remove it");
    pub const EMPTY_REFLECTION: Rule = Rule(ErrorCode::HarnessEmptyReflection, "this `reflect` is empty", "say what the agent should reconsider");
    pub const VAGUE_VERIFY: Rule = Rule(ErrorCode::HarnessVagueVerify, "this condition is under 10 characters", "state it in full");
    pub const UNVERIFIED_LOOP: Rule = Rule(ErrorCode::HarnessUnverifiedLoop, "the program has an autoloop but no `verify`", "verify what the loop produced");
    pub const UNEXPLAINED_ESCAPE: Rule = Rule(ErrorCode::HarnessUnexplainedEscape, "this `unharnessed` gives no reason", "write `unharnessed(\"why\")`");
    pub const LONG_ESCAPE: Rule = Rule(ErrorCode::HarnessLongEscape, "this `unharnessed` holds more than 5 statements", "keep only what must be in it");
}
use rules::*;

pub(super) struct HarnessChecker<'a> {
    program: &'a Program,
    severity: Severity,
    findings: FileDiagnostics,
    file: usize,
    snapshots: HashSet<&'a str>,
    first_autoloop: Option<(usize, Span)>,
    has_verify: bool,
}

impl<'a> HarnessChecker<'a> {
    pub fn new(program: &'a Program, severity: Severity) -> Self {
        Self {
            program,
            severity,
            findings: FileDiagnostics::default(),
            file: 0,
            snapshots: HashSet::new(),
            first_autoloop: None,
            has_verify: false,
        }
    }

    /// Starts checking `declared`, whose code is then passed to [`Self::check_node`] in source order.
    pub fn check_declaration(&mut self, declared: Declared<'_>) {
        self.file = declared.file_index;
        self.snapshots.clear();
        if let DeclarationKind::Tool(tool) = declared.kind() {
            self.check_tool(&declared.declaration.name, tool);
        }
    }

    pub fn check_node(&mut self, node: Node<'a>) {
        match node {
            Node::Statement(statement) => self.check_statement(statement),
            Node::Expr(expr) => self.check_expr(expr),
            Node::Block(_) | Node::Pattern(_) => {}
        }
    }

    pub fn into_findings(mut self) -> Vec<FileDiagnostic> {
        if let Some((file, span)) = self.first_autoloop {
            self.file = file;
            self.report_if(!self.has_verify, UNVERIFIED_LOOP, span);
        }
        self.findings.items
    }

    fn check_tool(&mut self, name: &Name, tool: &Tool) {
        let Name { text, span } = &tool.description;
        self.report_if(text.trim().is_empty(), UNDESCRIBED_TOOL, *span);
        self.report_if(tool.function.returns.is_none(), UNTYPED_TOOL, name.span);
        if tool.is_high_risk() {
            let lacks = |option| !tool.options.is_enabled(option);
            self.report_if(lacks("requires_approval"), UNAPPROVED_TOOL, name.span);
            self.report_if(lacks("sandbox"), UNISOLATED_TOOL, name.span);
        }
    }

    fn check_statement(&mut self, statement: &'a Statement) {
        let start = statement.span.range().start;
        let keyword = |word: &str| Span::new(start, start + word.len());
        match &statement.kind {
            StatementKind::Autoloop(options, _) => {
                let (span, lacks) = (keyword("autoloop"), |name| options.get(name).is_none());
                self.first_autoloop.get_or_insert((self.file, span));
                self.report_if(
                    lacks("max_steps") && lacks("exit_when"),
                    UNBOUNDED_LOOP,
                    span,
                );
                self.report_if(lacks("timeout"), UNTIMED_LOOP, span);
                self.report_if_above(options, "max_steps", 1000.0, LONG_LOOP);
            }
            StatementKind::Try(_, catches) => {
                for catch in catches {
                    if let Some(error_type) = &catch.error_type {
                        self.report_if(
                            !contains_reflect(&catch.body),
                            UNREFLECTED_CORRECTION,
                            error_type.span,
                        );
                    }
                }
            }
            StatementKind::WithContext(options, _) => {
                let is_missing = options.get("max_tokens").is_none();
                self.report_if(is_missing, UNSIZED_CONTEXT, keyword("with_context"));
                self.report_if_above(options, "max_tokens", 200_000.0, HUGE_CONTEXT);
            }
            StatementKind::ContextPolicy(options) => {
                let is_missing = options.get("strategy").is_none();
                self.report_if(
                    is_missing,
                    POLICY_WITHOUT_STRATEGY,
                    keyword("context_policy"),
                );
            }
            StatementKind::Assign(name, _, value) if matches!(value.kind, ExprKind::Snapshot) => {
                self.snapshots.insert(&name.text);
            }
            StatementKind::Restore(name, _) => {
                let is_declared = self.snapshots.contains(name.text.as_str());
                self.report_if(!is_declared, UNKNOWN_SNAPSHOT, name.span);
            }
            StatementKind::Hook(Hook::BeforeStep | Hook::AfterStep, body) => {
                self.report_if(body.statements.is_empty(), EMPTY_HOOK, statement.span);
            }
            StatementKind::Reflect(advice) => {
                self.report_if(advice.text.trim().is_empty(), EMPTY_REFLECTION, advice.span);
            }
            StatementKind::VerifyType(..) => self.has_verify = true,
            StatementKind::VerifyThat(Name { text, span }, _) => {
                self.has_verify = true;
                self.report_if(text.trim().chars().count() < 10, VAGUE_VERIFY, *span);
            }
            StatementKind::Unharnessed(reason, body) => {
                let is_blank = reason
                    .as_ref()
                    .is_none_or(|reason| reason.text.trim().is_empty());
                self.report_if(is_blank, UNEXPLAINED_ESCAPE, keyword("unharnessed"));
                self.report_if(
                    body.statements.len() > 5,
                    LONG_ESCAPE,
                    keyword("unharnessed"),
                );
            }
            _ => {}
        }
    }

    fn check_expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Fork(branches, strategy) => {
                let known = MERGE_STRATEGIES.contains(&strategy.text.as_str());
                self.report_if(branches.len() < 2, LONE_BRANCH, expr.span);
                self.report_if(!known, UNKNOWN_STRATEGY, strategy.span);
            }
            ExprKind::Pipeline(input, stages) => {
                let first = input.get_stage_agent();
                let mut output_schema =
                    first.and_then(|agent| self.get_schema_name(&agent, "output_schema"));
                for stage in stages {
                    let Stage::Agent(agent) = stage else {
                        output_schema = None;
                        continue;
                    };
                    let pair = output_schema.zip(self.get_schema_name(agent, "input_schema"));
                    self.report_if(
                        pair.is_some_and(|(a, b)| a != b),
                        SCHEMA_MISMATCH,
                        agent.span,
                    );
                    output_schema = self.get_schema_name(agent, "output_schema");
                }
            }
            _ => {}
        }
    }

    fn get_schema_name(&self, agent: &Name, setting_name: &str) -> Option<&'a str> {
        match self.program.get(&agent.text)?.kind() {
            DeclarationKind::Agent(agent) => agent.context.as_ref()?.get_text(setting_name),
            _ => None,
        }
    }

    fn report_if_above(&mut self, options: &Settings, name: &str, max_value: f64, rule: Rule) {
        if let (Some(setting), Some(number)) = (options.get(name), options.get_number(name)) {
            self.report_if(number > max_value, rule, setting.span);
        }
    }

    fn report_if(&mut self, is_violated: bool, Rule(id, message, suggestion): Rule, span: Span) {
        if is_violated {
            let diagnostic = Diagnostic {
                severity: self.severity,
                ..Diagnostic::warning(id, span, message).with_hint(suggestion)
            };
            self.findings
                .add_diagnostic(self.file, Category::Harness, diagnostic);
        }
    }
}

fn contains_reflect(body: &Block) -> bool {
    let mut has_reflect = false;
    Node::Block(body).visit_descendants(&mut |node| {
        has_reflect |=
            matches!(node, Node::Statement(statement) if matches!(statement.kind, StatementKind::Reflect(_)));
    });
    has_reflect
}
