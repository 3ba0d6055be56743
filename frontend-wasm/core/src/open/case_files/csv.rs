//! A CSV file has a column for each parameter, and `expected` or `raises`.

use crate::diagnostic::find_closest_match;
use crate::json::Object;
use crate::open::environment::Case;
use crate::open::program::Goal;
use crate::open::types::{Parameter, Types};
use crate::source::normalize_text;
use csv::{ReaderBuilder, StringRecord};

use super::cells::{CellError, parse_cell};
use super::{CaseEntry, CaseFileError, validate_entry};

#[derive(Clone, Copy, PartialEq)]
enum Column<'a> {
    Argument(&'a Parameter),
    Expected,
    Raises,
    Note,
    /// A column without a heading, as spreadsheets add. Its cells must be empty.
    Unnamed,
}

pub(super) fn parse_rows(
    text: &str,
    goal: &Goal,
    types: &Types,
    add_entry: &mut dyn FnMut(CaseEntry),
) -> Result<(), CaseFileError> {
    let text = normalize_text(text);
    let (delimiter, table) = detect_delimiter(&text);
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(table.as_bytes());
    let (mut record, mut header) = (StringRecord::new(), None);
    let (mut row_number, mut offset) = (0, 0);
    // The input is UTF-8 in memory and rows may have any length, so reading cannot fail.
    while reader.read_record(&mut record).unwrap_or(false) {
        let end = reader.position().byte() as usize;
        let written = table
            .get(std::mem::replace(&mut offset, end)..end)
            .unwrap_or_default();
        // The reader skips empty lines, which are rows in a spreadsheet.
        row_number += 1 + written.len() - written.trim_start_matches('\n').len();
        let row = Row {
            record: &record,
            number: row_number,
        };
        if has_unclosed_quote(written, delimiter) {
            return Err(
                row.create_error(None, "a quoted cell has no closing quote".to_owned().into())
            );
        }
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        match &header {
            None => header = Some(row.parse_header(goal)?),
            Some(columns) => add_entry(row.parse_case(columns, goal, types)?),
        }
    }
    Ok(())
}

/// Returns the delimiter that Excel's `sep=` line names or that the header uses, and the table.
fn detect_delimiter(text: &str) -> (u8, &str) {
    if let Some((first_line, rest)) = text.split_once('\n')
        && let Some(&[delimiter]) = first_line.strip_prefix("sep=").map(str::as_bytes)
    {
        return (delimiter, rest);
    }
    // A heading is a name, so it contains none of the delimiters.
    let header = text.lines().find(|line| line.contains(char::is_alphabetic));
    let contains = |delimiter: &u8| header.is_some_and(|line| line.as_bytes().contains(delimiter));
    (b",;\t".iter().copied().find(contains).unwrap_or(b','), text)
}

/// Returns whether the row `written` ends inside quotes, so that it has absorbed later rows.
fn has_unclosed_quote(written: &str, delimiter: u8) -> bool {
    let (mut is_quoted, mut may_open) = (false, true);
    for byte in written.bytes() {
        if byte == b'"' && (is_quoted || may_open) {
            (is_quoted, may_open) = (!is_quoted, true);
        } else {
            may_open = byte == delimiter || byte == b'\n';
        }
    }
    is_quoted
}

struct Row<'a> {
    record: &'a StringRecord,
    number: usize,
}

impl Row<'_> {
    fn parse_header<'g>(&self, goal: &'g Goal) -> Result<Vec<Column<'g>>, CaseFileError> {
        let arguments = goal
            .list_arguments()
            .map(|parameter| (parameter.name.as_str(), Column::Argument(parameter)));
        let outcomes = [
            ("expected", Column::Expected),
            ("raises", Column::Raises),
            ("note", Column::Note),
        ];
        let known: Vec<(&str, Column)> = arguments.chain(outcomes).collect();
        let mut columns = Vec::new();
        for (index, heading) in self.record.iter().map(str::trim).enumerate() {
            let name = heading.replace([' ', '-'], "_");
            let unused = || known.iter().filter(|(_, column)| !columns.contains(column));
            // Parameters such as `n` and `N` differ only in case.
            let found = unused()
                .find(|(known, _)| *known == name)
                .or_else(|| unused().find(|(known, _)| known.eq_ignore_ascii_case(&name)));
            columns.push(match found {
                Some((_, column)) => *column,
                None if heading.is_empty() => Column::Unnamed,
                None => {
                    let names = || known.iter().map(|(name, _)| *name);
                    let problem = if names().any(|known| known.eq_ignore_ascii_case(&name)) {
                        format!("the heading {heading:?} occurs twice")
                    } else {
                        format!(
                            "the heading {heading:?} is not a parameter of `{}`",
                            goal.name
                        )
                    };
                    let hint = match find_closest_match(&name, unused().map(|(name, _)| *name)) {
                        Some(nearest) => format!("did you mean `{nearest}`?"),
                        None => format!(
                            "the first row names the columns: `{}`",
                            names().collect::<Vec<_>>().join("`, `")
                        ),
                    };
                    return Err(self.create_error(
                        Some((index, "")),
                        CellError {
                            problem,
                            hint: Some(hint),
                        },
                    ));
                }
            });
        }
        let is_missing = |parameter: &&Parameter| {
            parameter.default.is_none() && !columns.contains(&Column::Argument(parameter))
        };
        let problem = if let Some(parameter) = goal.list_arguments().find(is_missing) {
            format!(
                "the header has no column for the parameter `{}`",
                parameter.name
            )
        } else if !columns.contains(&Column::Expected) && !columns.contains(&Column::Raises) {
            "the header has neither `expected` nor `raises`".to_owned()
        } else {
            return Ok(columns);
        };
        Err(self.create_error(None, problem.into()))
    }

    fn parse_case(
        &self,
        columns: &[Column],
        goal: &Goal,
        types: &Types,
    ) -> Result<CaseEntry, CaseFileError> {
        let (mut input, mut case, mut expected_cell) = (Object::new(), Case::default(), None);
        let mut is_truncated = false;
        for index in 0..columns.len().max(self.record.len()) {
            let cell = self.record.get(index).unwrap_or_default();
            let is_blank = cell.trim().is_empty();
            match columns.get(index).copied().unwrap_or(Column::Unnamed) {
                Column::Argument(parameter) if cell.is_empty() && parameter.default.is_some() => {}
                Column::Argument(parameter) => {
                    is_truncated |= index >= self.record.len();
                    let value = parse_cell(cell, &parameter.ty, types).map_err(|error| {
                        self.create_error(Some((index, &parameter.name)), error)
                    })?;
                    input.insert(parameter.name.clone(), value);
                }
                Column::Expected => {
                    expected_cell = self.record.get(index).map(|cell| (index, cell))
                }
                Column::Raises if !is_blank => case.raises = Some(cell.trim().to_owned()),
                Column::Unnamed if !is_blank => {
                    let error = CellError {
                        problem: format!("{cell:?} is in a column without a heading"),
                        hint: Some(
                            "put a value that contains the delimiter in double quotes".to_owned(),
                        ),
                    };
                    return Err(self.create_error(Some((index, "")), error));
                }
                Column::Raises | Column::Note | Column::Unnamed => {}
            }
        }
        if is_truncated || (expected_cell.is_none() && case.raises.is_none()) {
            let problem = format!(
                "the row has no outcome, or fewer cells than the header's {}",
                columns.len()
            );
            return Err(self.create_error(None, problem.into()));
        }
        if let Some((index, cell)) =
            expected_cell.filter(|(_, cell)| case.raises.is_none() || !cell.trim().is_empty())
        {
            let value = parse_cell(cell, &goal.return_type, types);
            case.expected =
                Some(value.map_err(|error| self.create_error(Some((index, "expected")), error))?);
        }
        case.input = Some(input.into());
        let entry = CaseEntry::Frozen(case);
        validate_entry(&entry, goal, types)
            .map_err(|problem| self.create_error(None, problem.into()))?;
        Ok(entry)
    }

    /// `column` is an index and a heading.
    fn create_error(&self, column: Option<(usize, &str)>, error: CellError) -> CaseFileError {
        let column = match column {
            Some((index, "")) => format!(", column {}", index + 1),
            Some((index, heading)) => format!(", column {} (`{heading}`)", index + 1),
            None => String::new(),
        };
        CaseFileError {
            line: self.number.try_into().unwrap_or(u32::MAX),
            position: format!("row {}{column}", self.number),
            problem: error.problem,
            hint: error.hint,
        }
    }
}
