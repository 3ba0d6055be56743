//! Ranks files by their relevance to the request and to the failing output. Each clue has a score,
//! which the files that match it share, so a clue that matches many files counts for little.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use regex::bytes::Regex;

use crate::repository::path::RepoPath;
use crate::repository::snapshot::Snapshot;

/// Each term that is searched for in all contents is one pass over the snapshot.
const MAX_CONTENT_TERMS: usize = 12;
const MAX_DEFINITION_TERMS: usize = 200;
const MIN_TERM_BYTES: usize = 3;
/// A term in more files than this does not distinguish them.
const MAX_FILES_PER_TERM: usize = 50;
const SOURCE_EXTENSIONS: [&str; 9] = ["py", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// The factor for the score of a file that is not source code, unless its path is mentioned.
const OTHER_FILE_WEIGHT: f64 = 0.2;
/// The score from which a file is worth including in the first prompt.
pub(crate) const MENTIONED_SCORE: f64 = 0.5;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Clue<'a> {
    Path(&'a str),
    /// The name of a function, class or constant that the file defines.
    Definition(&'a [u8]),
    Stem(&'a str),
    Content(&'a str),
    Directory(&'a str),
}

impl Clue<'_> {
    fn get_score(&self) -> f64 {
        match self {
            Self::Path(_) => 4.0,
            Self::Definition(_) => 3.0,
            Self::Stem(_) => 2.0,
            Self::Content(_) => 1.0,
            Self::Directory(_) => 0.4,
        }
    }
}

/// Returns the files of `snapshot` with their scores, the most relevant first.
pub(crate) fn rank_files<'a>(
    snapshot: &'a Snapshot,
    request: &str,
    failures: &str,
) -> Vec<(&'a RepoPath, f64)> {
    let text = format!("{request}\n{failures}");
    let terms = list_terms(&text);
    let mut files_by_clue = BTreeMap::<Clue, BTreeSet<&RepoPath>>::new();
    let clues = (find_path_clues(snapshot, &text).into_iter())
        .chain(find_definition_clues(snapshot, &terms))
        .chain(find_content_clues(snapshot, &terms));
    for (clue, path) in clues {
        files_by_clue.entry(clue).or_default().insert(path);
    }
    let mut scores = BTreeMap::<&RepoPath, f64>::new();
    for (clue, paths) in &files_by_clue {
        for path in paths {
            let has_full_weight = is_source(path) || matches!(clue, Clue::Path(_));
            let weight = if has_full_weight {
                1.0
            } else {
                OTHER_FILE_WEIGHT
            };
            *scores.entry(path).or_default() += weight * clue.get_score() / paths.len() as f64;
        }
    }
    let paths = snapshot.files().keys();
    let mut files: Vec<_> = paths
        .map(|path| (path, scores.get(path).copied().unwrap_or(0.0)))
        .collect();
    files.sort_by_key(|(path, _)| !is_source(path));
    files.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    files
}

/// Returns the distinct words of `text`, those that look like identifiers first.
fn list_terms(text: &str) -> Vec<&str> {
    let mut seen_terms = HashSet::new();
    let mut terms: Vec<&str> = text
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|term| term.len() >= MIN_TERM_BYTES && seen_terms.insert(*term))
        .collect();
    let is_identifier =
        |term: &str| term.contains('_') || term.chars().skip(1).any(char::is_uppercase);
    terms.sort_by_key(|term| !is_identifier(term));
    terms
}

fn find_path_clues<'a>(snapshot: &'a Snapshot, text: &str) -> Vec<(Clue<'a>, &'a RepoPath)> {
    let words: HashSet<String> = split_words(text).collect();
    let has_all_words = |name: &&str| {
        let mut name_words = split_words(name).peekable();
        name_words.peek().is_some() && name_words.all(|word| words.contains(&word))
    };
    let find_clue = |path: &'a RepoPath| {
        let name = path.file_name();
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let clue = if !has_all_words(&stem) {
            Clue::Directory(path.as_str().rsplit('/').skip(1).find(has_all_words)?)
        } else if text.contains(path.as_str()) {
            Clue::Path(path.as_str())
        } else {
            Clue::Stem(stem)
        };
        Some((clue, path))
    };
    snapshot.files().keys().filter_map(find_clue).collect()
}

fn find_definition_clues<'a>(
    snapshot: &'a Snapshot,
    terms: &[&str],
) -> Vec<(Clue<'a>, &'a RepoPath)> {
    let names = Vec::from_iter(terms.iter().copied().take(MAX_DEFINITION_TERMS)).join("|");
    let pattern = Regex::new(&format!(
        r"(?:def|class|function|const) (?:{names})(?-u:\b)"
    ));
    let (Ok(pattern), false) = (pattern, terms.is_empty()) else {
        return Vec::new();
    };
    let sources = snapshot.files().iter().filter(|(path, _)| is_source(path));
    let clues = sources.flat_map(|(path, file)| {
        let definitions = pattern.find_iter(&file.content);
        definitions.map(move |definition| (Clue::Definition(definition.as_bytes()), path))
    });
    clues.collect()
}

fn find_content_clues<'a: 't, 't>(
    snapshot: &'a Snapshot,
    terms: &[&'t str],
) -> Vec<(Clue<'t>, &'a RepoPath)> {
    let mut clues = Vec::new();
    for term in terms.iter().take(MAX_CONTENT_TERMS) {
        let Ok(pattern) = Regex::new(term) else {
            continue;
        };
        let matching = snapshot
            .files()
            .iter()
            .filter(|(_, file)| pattern.is_match(&file.content));
        let matching: Vec<_> = matching.take(MAX_FILES_PER_TERM + 1).collect();
        if matching.len() <= MAX_FILES_PER_TERM {
            clues.extend(
                matching
                    .into_iter()
                    .map(|(path, _)| (Clue::Content(term), path)),
            );
        }
    }
    clues
}

fn is_source(path: &RepoPath) -> bool {
    let extension = path.file_name().rsplit_once('.').unwrap_or_default().1;
    SOURCE_EXTENSIONS.contains(&extension)
}

fn split_words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}
