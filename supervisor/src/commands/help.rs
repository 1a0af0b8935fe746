//! The first page of the help. It leads with what a newcomer needs, and only names the rest, in groups.

use clap::Command;

const FIRST: [&str; 7] = ["demo", "init", "run", "status", "why", "recap", "doctor"];
const GROUPS: [(&str, &[&str]); 7] = [
    ("Have your say", &["notice", "send", "inbox", "plan", "task", "go", "budget"]),
    ("Look closer", &["tab", "events", "lane", "web", "ntfy"]),
    ("More ways to work", &["worker", "planner", "goal", "next", "map", "shell", "curator"]),
    ("On a schedule", &["cron", "blueprint", "intake"]),
    ("Close and restore", &["team", "workspace", "closed", "restore", "undo"]),
    ("Machines", &["config", "daemon", "store", "peer", "pool", "mcp", "completions"]),
    ("For agents", &["report", "ask", "checklist", "pr", "turn"]),
];

pub fn with_groups(cli: Command) -> Command {
    let about = |name: &str| {
        cli.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string).unwrap_or_default()
    };
    let line = |name: &str| {
        textwrap::fill(
            &about(name),
            textwrap::Options::new(98).initial_indent(&format!("  {name:8}")).subsequent_indent("          "),
        ) + "\n"
    };
    let groups: String = GROUPS.iter().map(|(title, names)| format!("  {title:19}{}\n", names.join(", "))).collect();
    let first: String = FIRST.map(line).concat();
    cli.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\nStart here:\n{first}\nThe other commands, each with its own --help:\n{groups}\nOptions:\n{{options}}"
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    #[test]
    fn every_command_is_named_once() {
        let named: Vec<&str> =
            super::FIRST.iter().chain(super::GROUPS.iter().flat_map(|(_, names)| *names)).copied().collect();
        let cli = crate::Cli::command();
        let all: BTreeSet<&str> = cli.get_subcommands().map(clap::Command::get_name).collect();
        assert_eq!((named.len(), BTreeSet::from_iter(named)), (all.len(), all));
    }
}
