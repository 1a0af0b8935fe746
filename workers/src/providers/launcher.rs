//! Tells the part of a provider's `command` that starts its program from the arguments that the program gets.

/// Splits the command before the first flag of the program called `name`. A wrapper can have flags of its own, as in
/// `npx -y @openai/codex`.
pub fn split<'a>(command: &'a [String], name: &str) -> (&'a [String], &'a [String]) {
    let names_it =
        |word: &String| !word.contains('=') && word.rsplit('/').next().is_some_and(|file| file.starts_with(name));
    let program = command.iter().position(names_it).unwrap_or(0);
    let is_argument = |place: &usize| command[*place].starts_with('-') || command[*place] == "acp";
    command.split_at((program + 1..command.len()).find(is_argument).unwrap_or(command.len()))
}
