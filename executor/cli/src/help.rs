//! The top-level help, which groups the commands by task.

use std::collections::BTreeMap;

use clap::Command;

/// Each heading with its commands, in display order.
const GROUPS: [(&str, &[&str]); 7] = [
    (
        "Main commands",
        &["init", "check", "build", "test", "run", "show"],
    ),
    ("Finding wrong code", &["harden", "case", "diff"]),
    ("Results and patches", &["export", "open"]),
    ("Coding agents", &["mcp", "task", "submit"]),
    ("Setup", &["doctor", "prepare", "completions", "help"]),
    (
        "Editors and tools",
        &["fmt", "serve", "lsp", "author", "schema"],
    ),
    (
        "Agent programs (language 2.4)",
        &[
            "agent",
            "intent",
            "validate",
            "lint",
            "harness-check",
            "inspect",
            "cache",
        ],
    ),
];

/// Returns `cli` with a help template that lists its visible subcommands under the headings of
/// [`GROUPS`], because clap supports only one heading for subcommands. It reads only names and
/// summaries, so no subcommand's deferred flags are built.
pub fn group_commands(cli: Command) -> Command {
    let mut summaries: BTreeMap<&str, String> = cli
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .map(|command| {
            let summary = command.get_about().map(ToString::to_string);
            (command.get_name(), summary.unwrap_or_default())
        })
        .collect();
    // clap adds this subcommand only when it parses.
    summaries.insert("help", "Print the help of a command".to_owned());

    let grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.contains(name));
    let ungrouped: Vec<&str> = summaries
        .keys()
        .copied()
        .filter(|name| !grouped(name))
        .collect();
    let width = summaries.keys().map(|name| name.len()).max().unwrap_or(0);
    let (header, literal) = (
        cli.get_styles().get_header(),
        cli.get_styles().get_literal(),
    );
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n\n".to_owned();
    for (heading, names) in GROUPS
        .into_iter()
        .chain([("Other commands", ungrouped.as_slice())])
    {
        if names.is_empty() {
            continue;
        }
        template += &format!("{header}{heading}:{header:#}\n");
        for (name, summary) in names
            .iter()
            .filter_map(|name| summaries.get_key_value(name))
        {
            template += &format!("  {literal}{name:width$}{literal:#}  {summary}\n");
        }
        template += "\n";
    }
    template += &format!("{header}Options:{header:#}\n{{options}}");
    cli.help_template(template)
}
