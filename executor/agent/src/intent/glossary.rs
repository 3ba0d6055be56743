//! User-defined terms, such as `it names {city}`, and their expansion.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::tokenizer::strip_quotes;

const MAX_DEPTH: usize = 10;
const MAX_TERMS: usize = 1000;
const MAX_TERM_BYTES: usize = 1 << 20;

static PLACEHOLDER: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r"\{([A-Za-z_][A-Za-z0-9_]*)\}"));

#[derive(Debug, Default)]
pub(super) struct Glossary(Vec<Entry>);

#[derive(Debug)]
struct Entry {
    pattern: Regex,
    meanings: Vec<String>,
}

impl Glossary {
    /// Adds a `row` of the Markdown table. The header and delimiter rows are ignored.
    pub fn add_row(&mut self, row: &str) -> Result<(), String> {
        let cells = row.strip_prefix('|').unwrap_or(row);
        let (term, meaning) = cells
            .strip_suffix('|')
            .unwrap_or(cells)
            .split_once('|')
            .ok_or("a glossary row must have the form `| term | meaning |`")?;
        let (term, meaning) = (term.trim(), meaning.trim().replace("\\|", "|"));
        if term.eq_ignore_ascii_case("term")
            || term.chars().all(|character| "-: ".contains(character))
        {
            return Ok(());
        }
        let placeholder = PLACEHOLDER.as_ref().map_err(ToString::to_string)?;
        let mut groups = placeholder
            .captures_iter(term)
            .map(|captures| format!("(?<{}>.+?)", captures.extract::<1>().1.concat()));
        let pattern: String = placeholder
            .split(term)
            .map(|literal| regex::escape(literal) + &groups.next().unwrap_or_default())
            .collect();
        let pattern = Regex::new(&format!("(?i)^{pattern}$"))
            .map_err(|_| "the term repeats a `{name}`, or is too long")?;
        self.0.push(Entry {
            pattern,
            meanings: split_terms(&meaning),
        });
        Ok(())
    }

    /// Expands `text` recursively into terms that the glossary does not define.
    pub fn expand_term(&self, text: &str) -> Result<Vec<String>, String> {
        let placeholder = PLACEHOLDER.as_ref().map_err(ToString::to_string)?;
        let mut terms = Vec::new();
        let mut pending_terms = vec![(text.to_owned(), 0)];
        let mut expansion_count = 0;
        while let Some((term, depth)) = pending_terms.pop() {
            let Some((entry, arguments)) = self
                .0
                .iter()
                .find_map(|entry| Some((entry, entry.pattern.captures(&term)?)))
            else {
                terms.push(term);
                continue;
            };
            // A term with an empty meaning never adds to `terms`, so expansions are limited
            // separately.
            expansion_count += 1;
            if depth == MAX_DEPTH
                || terms.len() > MAX_TERMS
                || expansion_count > MAX_TERMS * MAX_DEPTH
                || term.len() > MAX_TERM_BYTES
            {
                return Err(format!(
                    "the glossary expansion exceeds {MAX_DEPTH} levels, {MAX_TERMS} terms or \
                     {MAX_TERM_BYTES} bytes per term; check for a recursive definition"
                ));
            }
            let substitute_argument = |captures: &Captures| {
                let (placeholder_text, [name]) = captures.extract();
                arguments
                    .name(name)
                    .map_or(placeholder_text, |argument| strip_quotes(argument.as_str()))
                    .to_owned()
            };
            pending_terms.extend(entry.meanings.iter().rev().map(|meaning| {
                (
                    placeholder
                        .replace_all(meaning, substitute_argument)
                        .into_owned(),
                    depth + 1,
                )
            }));
        }
        Ok(terms)
    }
}

/// Splits `[a, b]` or `a → b` into terms, ignoring separators inside quotes.
fn split_terms(text: &str) -> Vec<String> {
    let list_body = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let mut is_quoted = false;
    let parts = list_body.unwrap_or(text).split(|character| {
        is_quoted ^= character == '"';
        !is_quoted && (character == '→' || (character == ',' && list_body.is_some()))
    });
    parts
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_term(rows: &[&str], text: &str) -> Result<Vec<String>, String> {
        let mut glossary = Glossary::default();
        rows.iter().for_each(|row| glossary.add_row(row).unwrap());
        glossary.expand_term(text)
    }

    #[test]
    fn nested_terms_expand_with_their_arguments() {
        let rows = [
            "| Term | Means |",
            "|---|:--|",
            r#"| it offers {city} (nicely) | [it names {city}, output contains "a, b" → no errors] |"#,
            r"| it names {place} | output matches {place}\|x{2} |",
        ];
        let terms = [
            "output matches Faro, PT|x{2}",
            r#"output contains "a, b""#,
            "no errors",
        ];
        assert_eq!(
            expand_term(&rows, r#"It offers "Faro, PT" (nicely)"#).unwrap(),
            terms
        );
    }

    #[test]
    fn exponential_expansion_to_no_terms_is_an_error() {
        let row = |index| format!("| t{index} | [{}] |", format!("t{},", index + 1).repeat(50));
        let rows: Vec<_> = (0..8).map(row).chain(["| t8 | [] |".into()]).collect();
        let rows: Vec<_> = rows.iter().map(String::as_str).collect();
        assert!(expand_term(&rows, "t0").is_err());
    }

    #[test]
    fn recursive_term_is_an_error() {
        assert!(
            expand_term(&["| a | [b, a] |"], "a")
                .unwrap_err()
                .contains("10 levels")
        );
    }
}
