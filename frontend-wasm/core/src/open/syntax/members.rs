//! The file, the program and its members.

use winnow::combinator::{delimited, opt, preceded, terminated};
use winnow::prelude::*;

use super::input::{
    Input, ParseError, ParseResult, consume_as, expect_keyword, expect_name, expect_punctuation,
    expect_text, is_at_keyword_line, is_at_member, parse_string, reject_unknown_keyword,
    report_parse_error, report_problem, skip_until,
};
use super::spans::{FileReference, HandlerSpans, ProgramSpans, RecordSpans};
use super::types::{parse_fields, parse_type};
use super::{Kind, Role, goal};
use crate::diagnostic::find_closest_match;
use crate::error::ErrorCode;
use crate::open::Target;
use crate::open::diagnostics::DiagnosticKind;
use crate::open::program::{Handler, LANGUAGE_VERSION, Program, SCHEMA_VERSION};
use crate::open::types::TypeDefinition;
use crate::source::{Location, Span};

const MEMBERS: [&str; 8] = [
    "goal",
    "target",
    "type",
    "on",
    "include",
    "environment",
    "sandbox",
    "acceptance",
];
const LIBRARY_MEMBERS: [&str; 4] = ["goal", "type", "include", "target"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Program,
    /// Types and goals without a `program` block.
    Library,
}

struct ProgramBuilder<'a> {
    program: Program,
    spans: ProgramSpans,
    settings: Vec<&'a str>,
}

pub fn parse_file(input: &mut Input, kind: FileKind) -> (Program, ProgramSpans) {
    let program = Program {
        schema_version: SCHEMA_VERSION,
        language_version: LANGUAGE_VERSION.to_owned(),
        name: String::new(),
        parameters: Vec::new(),
        environment: "developer".to_owned(),
        sandbox: "repository_image".to_owned(),
        acceptance: "repo_maintenance".to_owned(),
        goals: Vec::new(),
        handlers: Vec::new(),
        types: Vec::new(),
        target: Target::default(),
    };
    let mut builder = ProgramBuilder {
        program,
        spans: ProgramSpans::default(),
        settings: Vec::new(),
    };
    match parse_version(input) {
        // Another version has another grammar, so further errors would be spurious.
        Ok(false) => return (builder.program, builder.spans),
        Ok(true) => {}
        Err(error) => {
            report_parse_error(input, error);
            skip_until(input, input.previous_span(), |input| {
                input.peek_text(0) == "program" || is_at_member(input)
            });
        }
    }
    if kind == FileKind::Library {
        parse_library_members(input, &mut builder);
        return (builder.program, builder.spans);
    }
    parse_outer_records(input, &mut builder);
    let start = input.next_span();
    let header = parse_header(input, &mut builder);
    if let Err(error) = header {
        builder.spans.has_syntax_error = true;
        report_parse_error(input, error);
        while !is_at_member(input)
            && input.get_text(input.previous_span()) != "{"
            && consume_as(input, Role::Plain).is_ok()
        {}
    }
    parse_members(input, &mut builder);
    if let Err(error) = expect_text("}", Role::Block).parse_next(input)
        && header.is_ok()
    {
        report_parse_error(input, error);
    }
    builder.spans.whole = input.span_from(start);
    parse_outer_records(input, &mut builder);
    // Members after an extra `}` are still parsed, so that references to them resolve.
    if !input.is_at_end()
        && input
            .state
            .diagnostics
            .iter()
            .all(|found| found.code != ErrorCode::SyntaxError)
    {
        report_parse_error(
            input,
            ParseError::Unexpected("the end of the file after the program's closing `}`"),
        );
    }
    while !input.is_at_end() {
        if is_at_member(input) {
            parse_members(input, &mut builder);
        } else if consume_as(input, Role::Plain).is_err() {
            break;
        }
    }
    (builder.program, builder.spans)
}

/// Parses the `language` line, and returns whether the source uses the 3.0 grammar.
fn parse_version(input: &mut Input) -> ParseResult<bool> {
    if opt(expect_text("language", Role::Head))
        .parse_next(input)?
        .is_none()
    {
        let first = input.next_span();
        let line = format!(
            "language \"{LANGUAGE_VERSION}\"{}",
            crate::source::detect_line_ending(input.source())
        );
        let diagnostic = DiagnosticKind::MissingLanguage.with_span(first).with_fix(
            "Add the `language` line",
            first.at_start(),
            line,
        );
        input.state.add_diagnostic(diagnostic);
        return Ok(matches!(
            input.peek_text(0),
            "program" | "goal" | "type" | "include"
        ));
    }
    let (version, span) = parse_string(input, "a version in double quotes", Role::Plain)?;
    let is_supported = version == LANGUAGE_VERSION;
    if !is_supported {
        report_problem(input, DiagnosticKind::UnsupportedLanguage { version }, span);
    }
    Ok(is_supported)
}

fn parse_header(input: &mut Input, builder: &mut ProgramBuilder) -> ParseResult<Span> {
    let name_parser = expect_name("the program's name", Role::ProgramName);
    builder.spans.name =
        preceded(expect_text("program", Role::Head), name_parser).parse_next(input)?;
    builder.program.name = input.get_text(builder.spans.name).to_owned();
    if input.is_at(Kind::OpenParen) {
        parse_fields(
            input,
            "(",
            ")",
            Role::ProgramParameter,
            &mut builder.program.parameters,
            &mut builder.spans.parameters,
        )?;
    }
    expect_text("{", Role::Block).parse_next(input)
}

fn parse_library_members<'a>(input: &mut Input<'a>, builder: &mut ProgramBuilder<'a>) {
    while !input.is_at_end() {
        if LIBRARY_MEMBERS.contains(&input.peek_text(0)) {
            parse_member(input, builder);
            continue;
        }
        builder.spans.has_syntax_error = true;
        let expected =
            "`goal`, `type`, `include` or `target`, which are all that a library contains";
        if reject_unknown_keyword(input, &LIBRARY_MEMBERS, expected).is_err() {
            while !is_at_member(input) && consume_as(input, Role::Plain).is_ok() {}
        }
    }
}

/// Parses the types and includes before or after the program's block.
fn parse_outer_records<'a>(input: &mut Input<'a>, builder: &mut ProgramBuilder<'a>) {
    while matches!(input.peek_text(0), "type" | "include") {
        parse_member(input, builder);
    }
}

fn parse_members<'a>(input: &mut Input<'a>, builder: &mut ProgramBuilder<'a>) {
    while !input.is_at_end() && !input.is_at(Kind::CloseBrace) {
        parse_member(input, builder);
    }
}

fn parse_member<'a>(input: &mut Input<'a>, builder: &mut ProgramBuilder<'a>) {
    let word = input.peek_text(0);
    let start = input.next_span();
    let result = match word {
        "goal" => goal::parse_goal(input).map(|(goal, spans)| {
            builder.spans.has_invalid_goal |= spans.has_syntax_error;
            builder.program.goals.push(goal);
            builder.spans.goals.push(spans);
        }),
        "type" => parse_record(input, builder),
        "include" => parse_include(input, builder),
        "on" => parse_handler(input, builder),
        "environment" | "sandbox" | "acceptance" | "target" => parse_setting(input, builder),
        _ => {
            builder.spans.has_syntax_error |= word != ";";
            reject_unknown_keyword(input, &MEMBERS, "`goal`, `type`, `on` or `}`")
        }
    };
    if let Err(error) = result {
        report_parse_error(input, error);
        skip_until(input, start, |input| {
            is_at_member(input)
                || is_at_keyword_line(input, &["goal", "type", "on", "program"])
                    && input.peek_text(1) != ":"
        });
    }
}

fn parse_setting<'a>(input: &mut Input<'a>, builder: &mut ProgramBuilder<'a>) -> ParseResult<()> {
    let head = consume_as(input, Role::Head)?;
    let word = input.get_text(head);
    let value = expect_name("a name", Role::Constant).parse_next(input)?;
    if builder.settings.contains(&word) {
        report_problem(
            input,
            DiagnosticKind::RepeatedClause {
                keyword: word.to_owned(),
            },
            head,
        );
        return Ok(());
    }
    builder.settings.push(word);
    if word == "target" {
        set_target(input, builder, value);
        return Ok(());
    }
    *match word {
        "environment" => &mut builder.program.environment,
        "sandbox" => &mut builder.program.sandbox,
        _ => &mut builder.program.acceptance,
    } = input.get_text(value).to_owned();
    Ok(())
}

fn set_target(input: &mut Input, builder: &mut ProgramBuilder, span: Span) {
    let name = input.get_text(span);
    let suggestion = match name {
        "ts" | "js" | "javascript" | "node" => Some(Target::TypeScript.get_keyword()),
        _ => find_closest_match(&name.to_lowercase(), Target::ALL.map(Target::get_keyword)),
    };
    if suggestion != Some(name) {
        let name = name.to_owned();
        report_problem(
            input,
            DiagnosticKind::UnknownTarget { name, suggestion },
            span,
        );
    }
    // The closest target applies, so that the misspelling is the only error reported.
    builder.program.target = suggestion
        .and_then(Target::from_keyword)
        .unwrap_or_default();
    builder.spans.target = Some(span);
}

fn parse_include(input: &mut Input, builder: &mut ProgramBuilder) -> ParseResult<()> {
    consume_as(input, Role::Head)?;
    let (name, span) = parse_string(input, "a path in double quotes", Role::Plain)?;
    builder.spans.includes.push(FileReference { name, span });
    Ok(())
}

fn parse_record(input: &mut Input, builder: &mut ProgramBuilder) -> ParseResult<()> {
    let head = consume_as(input, Role::Head)?;
    let name_span = expect_name("the type's name", Role::RecordName).parse_next(input)?;
    let mut record = TypeDefinition {
        name: input.get_text(name_span).to_owned(),
        fields: Vec::new(),
        alias: None,
    };
    let mut spans = RecordSpans {
        name: name_span,
        ..RecordSpans::default()
    };
    let result = expect_punctuation("=").parse_next(input).and_then(|_| {
        // `{Key: Value}` is parsed as a record. The linker decides whether it is a map.
        let has_enum_key = input.peek_text(1).starts_with('"') && input.peek_text(2) == "|";
        if input.is_at(Kind::OpenBrace) && !has_enum_key {
            return parse_fields(
                input,
                "{",
                "}",
                Role::Field,
                &mut record.fields,
                &mut spans.fields,
            );
        }
        (record.alias, spans.alias) = Some(parse_type(input)?).unzip();
        Ok(())
    });
    spans.whole = input.span_from(head);
    builder.spans.has_invalid_record |= result.is_err();
    builder.program.types.push(record);
    builder.spans.records.push(spans);
    result
}

fn parse_handler(input: &mut Input, builder: &mut ProgramBuilder) -> ParseResult<()> {
    let head = |word| expect_text(word, Role::Head);
    let argument = || {
        delimited(
            expect_punctuation("("),
            expect_name("a name", Role::BindingUse),
            expect_punctuation(")"),
        )
    };
    let start = consume_as(input, Role::Head)?;
    let event = terminated(
        expect_name("an event's name", Role::Event),
        expect_keyword("as"),
    )
    .parse_next(input)?;
    let parameter = terminated(
        expect_name("a name", Role::Binding),
        expect_text("{", Role::Block),
    )
    .parse_next(input)?;
    let result = delimited(
        head("let"),
        expect_name("a name", Role::Binding),
        expect_punctuation("="),
    )
    .parse_next(input)?;
    let goal = preceded(
        expect_keyword("resolve"),
        expect_name("a goal's name", Role::GoalUse),
    )
    .parse_next(input)?;
    let request = argument().parse_next(input)?;
    let repository = expect_name("a repository's name", Role::ProgramParameterUse);
    let repository = delimited(
        head("propose"),
        repository,
        (expect_punctuation("."), expect_keyword("apply")),
    )
    .parse_next(input)?;
    let applied = argument().parse_next(input)?;
    (
        expect_keyword("requires"),
        expect_keyword("human"),
        expect_punctuation("."),
        expect_keyword("approval"),
    )
        .parse_next(input)?;
    let whole = start.extend_to(expect_text("}", Role::Block).parse_next(input)?);

    let source = input.source();
    let owned = |span: Span| span.get_text(source).to_owned();
    for (used, bound) in [(request, parameter), (applied, result)] {
        if used.get_text(source) != bound.get_text(source) {
            let mut diagnostic = DiagnosticKind::WrongBinding {
                found: owned(used),
                bound: owned(bound),
            }
            .with_span(used);
            diagnostic.obligation = owned(goal);
            input.state.add_diagnostic(diagnostic);
        }
    }
    builder.program.handlers.push(Handler {
        event: owned(event),
        parameter: owned(parameter),
        goal: owned(goal),
        result: owned(result),
        repository: owned(repository),
        span: Location::default(),
    });
    builder.spans.handlers.push(HandlerSpans {
        whole,
        event,
        goal,
        result,
        repository,
    });
    Ok(())
}
