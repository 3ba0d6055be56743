//! The line-based parser of intent files.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::source::normalize_text;

use super::tokenizer::{strip_prefix_ignoring_case, strip_quotes};
use super::{Feature, IntentFile, Scenario, Step};

impl IntentFile {
    /// Parses `text`, with `path` for error messages. Unrecognised lines are ignored except in a
    /// scenario, where a mistyped check must be reported.
    pub fn parse(text: &str, path: &str) -> Result<Self, Failure> {
        let mut parser = Parser::default();
        for (line_number, line) in (1..).zip(normalize_text(text).lines()) {
            let create_error = |message| {
                Failure::new(
                    ErrorCode::IntentInvalid,
                    format!("{path}:{line_number}: {message}"),
                )
            };
            parser
                .parse_line(line_number, normalize_spaces(line).trim())
                .map_err(create_error)?;
        }
        if parser.file.features.is_empty() {
            return Err(Failure::new(
                ErrorCode::IntentInvalid,
                format!("{path} has no `Feature:`"),
            ));
        }
        Ok(parser.file)
    }
}

/// Replaces each whitespace character outside quotes with a space. A no-break space would prevent a
/// built-in term from matching, and send it to the judge.
fn normalize_spaces(line: &str) -> String {
    let mut is_quoted = false;
    let normalize = |character: char| {
        is_quoted ^= matches!(character, '"' | '“' | '”');
        if character.is_whitespace() && !is_quoted {
            ' '
        } else {
            character
        }
    };
    line.chars().map(normalize).collect()
}

#[derive(Default)]
struct Parser {
    file: IntentFile,
    in_glossary: bool,
    in_scenario: bool,
}

impl Parser {
    fn parse_line(&mut self, line_number: usize, line: &str) -> Result<(), String> {
        if let Some(name) = strip_prefix_ignoring_case(line, "Feature:") {
            (self.in_glossary, self.in_scenario) = (false, false);
            let id = format!("feature.{}", name.to_lowercase().replace(' ', "_"));
            self.file.features.push(Feature {
                id,
                name: name.to_owned(),
                scenarios: Vec::new(),
            });
        } else if let Some(name) = strip_prefix_ignoring_case(line, "Scenario:") {
            self.in_scenario = true;
            self.get_current_feature()?.scenarios.push(Scenario {
                name: name.to_owned(),
                steps: Vec::new(),
            });
        } else if line.starts_with("---") {
            (self.in_glossary, self.in_scenario) = (false, false);
        } else if line.starts_with('#') || line.starts_with("//") {
            self.in_glossary |=
                strip_prefix_ignoring_case(line.trim_start_matches(['#', ' ']), "Glossary")
                    .is_some();
        } else if self.in_glossary && line.starts_with('|') {
            self.file.glossary.add_row(line)?;
        } else if let Some(text) =
            strip_prefix_ignoring_case(line, "→").or(strip_prefix_ignoring_case(line, "->"))
        {
            self.add_step(Step::Check {
                line: line_number,
                text: text.to_owned(),
            })?;
        } else if self.in_scenario {
            match strip_prefix_ignoring_case(line, "When ") {
                Some(action) => self.add_step(Step::When(action.to_owned()))?,
                None if line.is_empty()
                    || strip_prefix_ignoring_case(line, "description:").is_some() => {}
                None => return Err("each line of a scenario must start with `When` or `→`".into()),
            }
        } else if let Some(id) = strip_prefix_ignoring_case(line, "id:") {
            self.get_current_feature()?.id = strip_quotes(id).to_owned();
        }
        Ok(())
    }

    fn get_current_feature(&mut self) -> Result<&mut Feature, &'static str> {
        self.file
            .features
            .last_mut()
            .ok_or("this line must follow a `Feature:` line")
    }

    fn add_step(&mut self, step: Step) -> Result<(), &'static str> {
        let in_scenario = self.in_scenario;
        let scenario = self
            .get_current_feature()?
            .scenarios
            .last_mut()
            .filter(|_| in_scenario);
        scenario
            .ok_or("a check must follow a `Scenario:` line")?
            .steps
            .push(step);
        Ok(())
    }
}
