//! A goal and its clauses.

use winnow::combinator::opt;
use winnow::prelude::*;

use super::input::{
    Input, ParseError, ParseResult, consume_as, expect_keyword, expect_name, expect_punctuation,
    expect_text, is_at_clause_or_member, is_at_keyword_line, is_at_member, parse_dotted_name,
    parse_list, parse_string, reject_unknown_keyword, report_parse_error, report_problem,
    skip_until,
};
use super::literal::parse_literal;
use super::spans::{ExampleSpans, FileReference, GoalSpans, PropertySpans, Requirement};
use super::types::{parse_fields, parse_type};
use super::{Kind, Role};
use crate::diagnostic::find_closest_match;
use crate::open::Target;
use crate::open::diagnostics::DiagnosticKind;
use crate::open::program::{Capability, Example, Expected, Goal, Implementation, Property, Stage};
use crate::open::types::Type;
use crate::source::{Location, Span};

/// The keywords that begin a clause.
const CLAUSES: [&str; 11] = [
    "intent",
    "stage",
    "context",
    "capabilities",
    "depends",
    "implementation",
    "example",
    "ensure",
    "review",
    "requires",
    "property",
];

const EXPRESSION: &str = "an expression in double quotes";

pub fn is_repeatable(clause: &str) -> bool {
    matches!(
        clause,
        "example" | "ensure" | "review" | "requires" | "property"
    )
}

struct GoalBuilder {
    goal: Goal,
    spans: GoalSpans,
    /// Whether tokens were skipped, which may have included the closing brace.
    has_skipped_tokens: bool,
}

impl GoalBuilder {
    fn new(name: &str, span: Span) -> Self {
        let goal = Goal {
            name: name.to_owned(),
            parameters: Vec::new(),
            return_type: Type::Json,
            intent: String::new(),
            stage: Stage::Build,
            context: Vec::new(),
            capabilities: Vec::new(),
            checks: Vec::new(),
            reviews: Vec::new(),
            depends_on: Vec::new(),
            implementation: None,
            examples: Vec::new(),
            requires: Vec::new(),
            properties: Vec::new(),
            span: Location::default(),
        };
        Self {
            goal,
            has_skipped_tokens: false,
            spans: GoalSpans {
                name: span,
                ..GoalSpans::default()
            },
        }
    }

    fn record_error(&mut self, input: &mut Input, error: ParseError) {
        (self.spans.has_syntax_error, self.has_skipped_tokens) = (true, true);
        report_parse_error(input, error);
    }
}

pub fn parse_goal(input: &mut Input) -> ParseResult<(Goal, GoalSpans)> {
    let head = consume_as(input, Role::Head)?;
    let name_span = expect_name("the goal's name", Role::GoalName).parse_next(input)?;
    let first_diagnostic = input.state.diagnostics.len();
    let mut builder = GoalBuilder::new(input.get_text(name_span), name_span);
    if let Err(error) = parse_signature(input, &mut builder) {
        builder.record_error(input, error);
        let can_resume =
            |input: &Input| is_at_clause_or_member(input) || input.is_at(Kind::OpenBrace);
        skip_until(input, head, can_resume);
        builder.spans.open = opt(expect_text("{", Role::Block)).parse_next(input)?;
    }
    if builder.spans.open.is_some() || is_at_clause_or_member(input) && !is_at_member(input) {
        parse_clauses(input, &mut builder);
    }
    builder.spans.whole = input.span_from(head);
    for diagnostic in input.state.diagnostics.iter_mut().skip(first_diagnostic) {
        diagnostic.obligation.clone_from(&builder.goal.name);
    }
    Ok((builder.goal, builder.spans))
}

fn parse_signature(
    input: &mut Input,
    GoalBuilder { goal, spans, .. }: &mut GoalBuilder,
) -> ParseResult<()> {
    parse_fields(
        input,
        "(",
        ")",
        Role::Parameter,
        &mut goal.parameters,
        &mut spans.parameters,
    )?;
    expect_punctuation("->")
        .parse_next(input)
        .map_err(|_| ParseError::Expected("`->` and the result's type"))?;
    (goal.return_type, spans.return_type) = parse_type(input)?;
    spans.open = Some(expect_text("{", Role::Block).parse_next(input)?);
    Ok(())
}

fn parse_clauses(input: &mut Input, builder: &mut GoalBuilder) {
    let mut seen = Vec::new();
    while let Some(head) = input
        .peek_ahead(0)
        .filter(|token| token.kind != Kind::CloseBrace && !is_at_member(input))
    {
        let word = input.peek_text(0);
        let result = if !CLAUSES.contains(&word) {
            reject_unknown_keyword(
                input,
                &CLAUSES,
                "a clause, such as `intent` or `example`, or `}`",
            )
        } else if seen.contains(&word) {
            report_problem(
                input,
                DiagnosticKind::RepeatedClause {
                    keyword: word.to_owned(),
                },
                head.span,
            );
            parse_clause(input, &mut GoalBuilder::new("", head.span))
        } else {
            if !is_repeatable(word) {
                seen.push(word);
            }
            parse_clause(input, builder)
        };
        if let Err(error) = result {
            builder.record_error(input, error);
            skip_until(input, head.span, is_at_any_clause);
        }
    }
    if let Err(error) = expect_text("}", Role::Block).parse_next(input)
        && !builder.has_skipped_tokens
    {
        report_parse_error(input, error);
    }
}

/// Returns whether parsing can resume at a clause, even one with an invalid or missing operand.
fn is_at_any_clause(input: &Input) -> bool {
    is_at_clause_or_member(input) || is_at_keyword_line(input, &CLAUSES)
}

fn parse_clause(input: &mut Input, builder: &mut GoalBuilder) -> ParseResult<()> {
    let head = consume_as(input, Role::Head)?;
    let GoalBuilder { goal, spans, .. } = builder;
    match input.get_text(head) {
        "intent" => {
            let (intent, span) = parse_string(input, "the intent, in double quotes", Role::Plain)?;
            (goal.intent, spans.intent) = (intent, Some(span));
        }
        "stage" => parse_stage(input, builder)?,
        "context" => {
            let (context, span) = parse_dotted_name(
                input,
                "a context, such as `repo.snapshot`",
                Role::ProgramParameterUse,
            )?;
            goal.context.push(context);
            spans.context = Some(span);
        }
        "capabilities" => {
            builder.spans.capability_list = Some(parse_list(input, "[", "]", &mut |input| {
                parse_capability(input, builder)
            })?);
        }
        "depends" => {
            parse_list(input, "[", "]", &mut |input| {
                let span = expect_name("a goal's name", Role::GoalUse).parse_next(input)?;
                goal.depends_on.push(input.get_text(span).to_owned());
                spans.depends_on.push(span);
                Ok(())
            })?;
        }
        "ensure" => {
            let (check, value) = parse_dotted_name(input, "a check's name", Role::Check)?;
            goal.checks.push(check);
            spans.checks.push(Requirement {
                clause: head.extend_to(value),
                value,
            });
        }
        "review" => {
            (expect_keyword("model"), expect_punctuation("(")).parse_next(input)?;
            let (criterion, value) =
                parse_string(input, "what to review, in double quotes", Role::Plain)?;
            let clause = head.extend_to(expect_punctuation(")").parse_next(input)?);
            goal.reviews.push(criterion);
            spans.reviews.push(Requirement { clause, value });
        }
        "example" => parse_example(input, builder)?,
        "requires" => {
            let (expression, span) = parse_string(input, EXPRESSION, Role::Code)?;
            goal.requires.push(expression);
            spans.requires.push(span);
        }
        "property" => parse_property(input, builder)?,
        _ => parse_implementation(input, builder)?,
    }
    Ok(())
}

fn parse_stage(input: &mut Input, builder: &mut GoalBuilder) -> ParseResult<()> {
    let span = expect_name("`build` or `runtime`", Role::Constant).parse_next(input)?;
    let stage_name = input.get_text(span);
    let suggestion = find_closest_match(stage_name, ["build", "runtime"]);
    if suggestion != Some(stage_name) {
        builder.spans.has_syntax_error = true;
        report_problem(
            input,
            DiagnosticKind::UnknownStage {
                name: stage_name.to_owned(),
                suggestion,
            },
            span,
        );
    }
    if suggestion == Some("runtime") {
        builder.goal.stage = Stage::Runtime;
    }
    Ok(())
}

fn parse_capability(input: &mut Input, builder: &mut GoalBuilder) -> ParseResult<()> {
    let (name, span) = parse_dotted_name(
        input,
        "a capability, such as `sandbox.exec`",
        Role::Capability,
    )?;
    // The closest capability is granted, so that the misspelling is the only error reported.
    let suggestion = Capability::from_name(&name).or_else(|| {
        let suggestion = find_closest_match(&name, Capability::ALL.map(Capability::name));
        report_problem(
            input,
            DiagnosticKind::UnknownCapability { name, suggestion },
            span,
        );
        suggestion.and_then(Capability::from_name)
    });
    if let Some(capability) = suggestion {
        builder.goal.capabilities.push(capability);
        builder.spans.capabilities.push(span);
    }
    Ok(())
}

fn parse_example(input: &mut Input, builder: &mut GoalBuilder) -> ParseResult<()> {
    if !input.is_at(Kind::OpenBrace) {
        return Err(ParseError::Expected(
            "the inputs as an object, such as `{\"name\": 1}`",
        ));
    }
    let (inputs, input_span) = parse_literal(input)?;
    let (expected, expected_span) = if opt(expect_keyword("raises")).parse_next(input)?.is_some() {
        let (class, span) =
            parse_dotted_name(input, "an exception, such as `ValueError`", Role::Exception)?;
        (Expected::Raises(class), span)
    } else {
        expect_punctuation("->")
            .parse_next(input)
            .map_err(|_| ParseError::Expected("`->` or `raises`"))?;
        let (value, span) = parse_literal(input)?;
        (Expected::Returns(value), span)
    };
    builder.goal.examples.push(Example {
        input: inputs,
        expected,
    });
    builder.spans.examples.push(ExampleSpans {
        input: input_span,
        expected: expected_span,
    });
    Ok(())
}

fn parse_property(input: &mut Input, builder: &mut GoalBuilder) -> ParseResult<()> {
    let (mut variables, mut variable_spans) = (Vec::new(), Vec::new());
    if input.is_at(Kind::OpenParen) {
        parse_fields(
            input,
            "(",
            ")",
            Role::Variable,
            &mut variables,
            &mut variable_spans,
        )?;
    }
    let (expression, span) = parse_string(input, EXPRESSION, Role::Code)?;
    builder.goal.properties.push(Property {
        variables,
        expression,
    });
    builder.spans.properties.push(PropertySpans {
        variables: variable_spans,
        expression: span,
    });
    Ok(())
}

fn parse_implementation(input: &mut Input, builder: &mut GoalBuilder) -> ParseResult<()> {
    let kind = input.peek_text(0);
    if !matches!(kind, "open" | "value" | "file") && Target::from_keyword(kind).is_none() {
        return Err(ParseError::Expected(
            "`open`, `value`, `python`, `typescript` or `file`",
        ));
    }
    consume_as(input, Role::Keyword)?;
    let (implementation, span) = match kind {
        "value" => {
            let (value, span) = parse_literal(input)?;
            (
                Implementation::from_value(builder.spans.literal.insert(value)),
                span,
            )
        }
        _ if let Some(target) = Target::from_keyword(kind) => {
            let (code, span) = parse_string(input, "code in a string", Role::Code)?;
            (Implementation::from_code(target, code), span)
        }
        "file" => {
            let (name, span) = parse_string(input, "a path in double quotes", Role::Plain)?;
            builder.spans.implementation_file = Some(FileReference { name, span });
            // The linker reads the file, and knows the program's target.
            (Implementation::from_code(Target::default(), ""), span)
        }
        _ => return Ok(()),
    };
    builder.goal.implementation = Some(implementation);
    builder.spans.implementation = Some(span);
    Ok(())
}
