//! The prompts, hints and docs stay true to the command line.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use clap::{Command, CommandFactory, Parser, error::ErrorKind};
use nightcrew::Cli;
use regex::Regex;

use crate::lab::{Lab, has};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Each `nightcrew ...` in backticks, and each line that begins with one, with a value for every placeholder.
fn commands_in(source: &str) -> Vec<Vec<String>> {
    let pattern = |source: &str| Regex::new(source).unwrap();
    let joined = pattern(r"\\\n\s*").replace_all(source, "");
    let filled = pattern(r"\{\{[^}]*\}\}|\{[a-z_]*\}|\b(?:N|SEQ)\b").replace_all(&joined, "1");
    let found = pattern(r"(?m)`(nightcrew [^`]*)`|^(nightcrew [^#\n]*)(?:#.*)?$");
    let is_prose = |line: &str| line.trim_end().ends_with(['.', ',']) || line.split(' ').count() > 14;
    let lines = found
        .captures_iter(&filled)
        .filter_map(|found| found.get(1).or(found.get(2).filter(|line| !is_prose(line.as_str()))));
    lines
        .map(|line| {
            shlex::split(line.as_str()).unwrap().into_iter().take_while(|word| !word.starts_with(['>', '|'])).collect()
        })
        .collect()
}

#[test]
fn every_command_in_a_prompt_a_hint_or_the_docs_parses() {
    let sources = [
        "actors/core/templates",
        "actors/core/src",
        "actors/src",
        "workers/src",
        "supervisor/src",
        "docs",
        "README.md",
    ];
    let mut count = 0;
    for file in sources
        .iter()
        .flat_map(|source| files_under(&Path::new(ROOT).join(source)))
        .filter(|file| !file.ends_with("commands.md") && file.extension().is_none_or(|ending| ending != "png"))
    {
        let source = fs::read_to_string(&file).unwrap();
        let source: String = source.split_inclusive('\n').filter(|line| !line.starts_with("//!")).collect();
        for command in commands_in(&source) {
            let failure = Cli::try_parse_from(&command).err().filter(|error| error.kind() != ErrorKind::DisplayHelp);
            assert!(failure.is_none(), "{}: {command:?}\n{}", file.display(), failure.unwrap());
            count += 1;
        }
    }
    assert!(count > 100, "only {count} commands were found");
}

#[test]
fn the_plan_in_the_prompts_can_be_imported_and_approved() {
    let prompt = fs::read_to_string(Path::new(ROOT).join("actors/core/templates/plan_format.md")).unwrap();
    let example = prompt.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    let lab = Lab::new();
    lab.ok(&["run", "--orchestrator", "owner", "--detach"]);
    assert_eq!(lab.ask(None, &["plan", "import", "-"], example).0, 0);
    lab.ok(&["plan", "approve"]);
}

/// Rendering builds a command's deferred arguments. `Command::build` would also copy the global ones into each.
fn undeferred(command: Command) -> Command {
    command.mut_subcommands(|inner| {
        let mut inner = inner.disable_help_flag(true).disable_help_subcommand(true);
        inner.render_usage();
        undeferred(inner)
    })
}

#[test]
fn the_command_reference_is_the_generated_one() {
    let options =
        clap_markdown::MarkdownOptions::new().title("Commands".into()).show_footer(false).show_table_of_contents(false);
    let header = "<!-- Generated from the command line's own help. To renew it: UPDATE_DOCS=1 cargo test command_reference -->\n";
    let generated = format!(
        "{header}{}\n",
        clap_markdown::help_markdown_command_custom(&undeferred(Cli::command()), &options).trim_end()
    );
    let generated = generated.replace("\n\n  Default value: `false`", "");
    let path = Path::new(ROOT).join("docs/commands.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == generated, "{header}");
}

#[test]
fn completions_load_in_bash_and_offer_no_hidden_command() {
    let lab = Lab::new();
    let script = lab.words(&["completions", "bash"]);
    assert!(!script.contains("__holder"));
    lab.write("completions", script);
    let complete = "source ../completions; COMP_WORDS=(nightcrew task re); COMP_CWORD=2; _nightcrew nightcrew re task; echo ${COMPREPLY[@]}";
    has(
        String::from_utf8(lab.command("bash", &["-c", complete]).output().unwrap().stdout).unwrap(),
        &["respawn reassign"],
    );
}

#[test]
fn wrong_usage_exits_with_2_and_is_json_when_that_was_asked_for() {
    let (code, json) = Lab::new().ask(None, &["task", "bounce", "a", "--reason", "no evidence"], "");
    assert_eq!((code, json["error"]["code"].as_str()), (2, Some("usage")));
}
