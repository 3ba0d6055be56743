//! `nexa init --agent`: adds Nexa to the configuration of coding agents. It only appends, so the
//! files retain their content, comments and formatting.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use jsonc_parser::cst::{CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::environment::FILE_NAME;
use nexa_core::source::BOM;
use nexa_fs::user_file::{FileError, read_text, replace_file};

use super::Init;
use crate::output::{self, BOLD, escape_control_chars};
use crate::{CommandResult, discovery};

const INSTRUCTIONS: &str = include_str!("../../../templates/agent/AGENTS.md");
const CASES: &str = include_str!("../../../templates/agent/slug.jsonl");
const INSTRUCTIONS_HEADING: &str = "## Nexa";

/// Returns a file's new text, or the reason that its current text cannot be extended.
type Update = fn(&str, &Layout) -> Result<String, String>;

/// Each file, the directory that must exist for it to be written, and its update.
const FILES: [(&str, &str, Update); 7] = [
    ("AGENTS.md", ".", add_instructions),
    (".mcp.json", ".", add_server),
    (".claude/settings.json", ".", add_deny_rules),
    (".cursor/mcp.json", ".cursor", add_server),
    (".cursorignore", ".cursor", add_ignore_patterns),
    (".gemini/settings.json", ".gemini", add_server),
    (".geminiignore", ".gemini", add_ignore_patterns),
];

impl Init {
    /// Creates a project whose sample goal is open, and configures the agents.
    pub(super) fn create_agent_project(&self) -> CommandResult {
        if self.repository {
            return self
                .create_repository_project()
                .and_then(|_| configure_agents(&self.directory));
        }
        let checks_directory = self.directory.join("checks");
        fs::create_dir_all(&checks_directory).map_err(FileError::from_write(&checks_directory))?;
        self.create_files(&[
            (
                "main.nx",
                self.render_open_source().replace(FILE_NAME, "checks/"),
            ),
            (
                FILE_NAME,
                self.render_environment("{\n  \"checks\": []\n}\n")?,
            ),
            ("checks/slug.jsonl", CASES.to_owned()),
        ])?;
        configure_agents(&self.directory)
    }
}

/// The settings that depend on where the project's programs are.
struct Layout {
    server_arguments: Vec<String>,
    /// The paths that can contain frozen expected values, as gitignore patterns.
    hidden_patterns: Vec<String>,
}

impl Layout {
    fn detect_in(directory: &Path) -> Self {
        let programs = list_programs(directory);
        let mut server_arguments = vec!["mcp".to_owned()];
        // The server finds a program by itself only in its working directory.
        if let [program] = programs.as_slice()
            && program.components().count() > 1
        {
            server_arguments.push(program.display().to_string());
        }
        let mut parents: BTreeSet<&Path> = programs
            .iter()
            .filter_map(|program| program.parent())
            .collect();
        if parents.is_empty() {
            parents.insert(Path::new(""));
        }
        let paths = parents
            .iter()
            .flat_map(|parent| [parent.join("checks/**"), parent.join(FILE_NAME)]);
        Self {
            server_arguments,
            hidden_patterns: paths
                .map(|path| path.display().to_string())
                .chain([".nexa/**".to_owned()])
                .collect(),
        }
    }
}

/// Returns the `.nx` files under `directory`, relative to it.
fn list_programs(directory: &Path) -> Vec<PathBuf> {
    let prefix = directory.strip_prefix(".").unwrap_or(directory);
    let sources = discovery::walk_sources(directory).flatten();
    let programs = sources.filter(|source| {
        source
            .extension()
            .is_some_and(|extension| extension == "nx")
    });
    programs
        .filter_map(|program| Some(program.strip_prefix(prefix).ok()?.to_owned()))
        .collect()
}

/// Returns whether `directory` already has an environment file or a program.
pub fn has_project(directory: &Path) -> bool {
    directory.join(FILE_NAME).exists() || !list_programs(directory).is_empty()
}

/// Updates the agents' files in `directory`. Writes nothing if one of them is invalid.
pub fn configure_agents(directory: &Path) -> CommandResult {
    let layout = Layout::detect_in(directory);
    let mut changes = Vec::new();
    for (name, required_directory, update) in FILES {
        if directory.join(required_directory).is_dir() {
            changes.extend(plan_change(directory, name, update, &layout)?);
        }
    }
    for Change { path, target, text } in changes {
        replace_file(&target, &text)?;
        output::print_line(format_args!(
            "Wrote {}",
            escape_control_chars(&path.to_string_lossy())
        ))?;
    }
    output::print_line(format_args!(
        "\nNext, start your coding agent in the project's directory, and ask it to implement the goals.\n\
         {BOLD}nexa task{BOLD:#} lists them."
    ))?;
    Ok(ExitCode::SUCCESS)
}

struct Change {
    path: PathBuf,
    /// `path` without symbolic links, so that a link such as `AGENTS.md` to `CLAUDE.md` is retained.
    target: PathBuf,
    text: String,
}

/// Returns the change to the file `name`, or `None` if it is already configured.
fn plan_change(
    directory: &Path,
    name: &str,
    update: Update,
    layout: &Layout,
) -> Result<Option<Change>, Failure> {
    let path = directory.join(name);
    let create_failure = |reason: &str| {
        let message = format!("cannot update {}: {reason}", path.display());
        Failure::new(ErrorCode::ConfigInvalid, message)
            .with_hint("correct or move that file, then run `nexa init --agent` again")
    };
    let target = resolve_links(&path).map_err(FileError::from_write(&path))?;
    // A link in a cloned repository must not redirect the write to the user's other files.
    if !target.starts_with(resolve_links(directory).map_err(FileError::from_write(directory))?) {
        return Err(create_failure("it links to a path outside the project"));
    }
    let old_text = match read_text(&path) {
        Err(error) if error.is_missing() => String::new(),
        result => result?,
    };
    let content = old_text.trim_start_matches(BOM);
    let updated = update(content, layout).map_err(|reason| create_failure(&reason))?;
    let byte_order_mark = old_text.strip_suffix(content).unwrap_or_default();
    let text = format!("{byte_order_mark}{updated}");
    Ok((text != old_text).then_some(Change { path, target, text }))
}

/// Returns the canonical form of `path`, whose last components need not exist.
fn resolve_links(path: &Path) -> std::io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if path.symlink_metadata().is_err() => {
            Ok(resolve_links(parent)?.join(name))
        }
        _ => fs::canonicalize(path),
    }
}

fn add_instructions(text: &str, _: &Layout) -> Result<String, String> {
    if text.contains("submit_candidate") && text.lines().any(|line| line == INSTRUCTIONS_HEADING) {
        return Ok(text.to_owned());
    }
    let separator = (!text.is_empty()).then_some("");
    Ok(append_lines(
        text,
        separator.into_iter().chain(INSTRUCTIONS.lines()),
    ))
}

fn add_ignore_patterns(text: &str, layout: &Layout) -> Result<String, String> {
    let is_missing = |pattern: &&str| text.lines().all(|line| line != *pattern);
    Ok(append_lines(
        text,
        layout
            .hidden_patterns
            .iter()
            .map(String::as_str)
            .filter(is_missing),
    ))
}

/// Returns `text` followed by `lines`, with the line endings of `text`.
fn append_lines<'a>(text: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut result = text.to_owned();
    for line in lines {
        if !result.is_empty() && !result.ends_with('\n') {
            result += newline;
        }
        result.extend([line, newline]);
    }
    result
}

/// Adds the server `nexa`. An existing entry is retained, because it may have the user's flags.
fn add_server(text: &str, layout: &Layout) -> Result<String, String> {
    edit_object(text, |root| {
        let servers = root
            .object_value_or_create("mcpServers")
            .ok_or("`mcpServers` is not an object")?;
        if servers.get("nexa").is_none() {
            let arguments = layout.server_arguments.clone();
            servers.append("nexa", json!({"command": "nexa", "args": arguments}));
        }
        Ok(())
    })
}

/// Adds Claude Code's rules that deny reading and editing the hidden paths.
fn add_deny_rules(text: &str, layout: &Layout) -> Result<String, String> {
    edit_object(text, |root| {
        let permissions = root
            .object_value_or_create("permissions")
            .ok_or("`permissions` is not an object")?;
        let rules = permissions
            .array_value_or_create("deny")
            .ok_or("`permissions.deny` is not an array")?;
        let existing: Vec<String> = rules
            .elements()
            .iter()
            .filter_map(|rule| rule.as_string_lit()?.decoded_value().ok())
            .collect();
        rules.ensure_multiline();
        for pattern in &layout.hidden_patterns {
            for rule in [format!("Read(./{pattern})"), format!("Edit(./{pattern})")] {
                if !existing.contains(&rule) {
                    rules.append(rule.into());
                }
            }
        }
        Ok(())
    })
}

fn edit_object(
    text: &str,
    edit: impl FnOnce(CstObject) -> Result<(), &'static str>,
) -> Result<String, String> {
    let root = CstRootNode::parse(text, &ParseOptions::default())
        .map_err(|error| format!("it is not JSON: {error}"))?;
    edit(
        root.object_value_or_create()
            .ok_or("it is not a JSON object")?,
    )?;
    Ok(root.to_string())
}
