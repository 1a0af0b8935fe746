//! The sandbox. Every file, process and server that these tests try it on is one that they have made.

mod allowed;
mod denials;
mod forbidden;
mod git;
mod network;
mod settings;

use crate::lab::Lab;

const ATTEMPT: &str = env!("CARGO_BIN_EXE_attempt");

fn confined(more: &str) -> Lab {
    let lab = Lab::new();
    lab.confine(more);
    lab
}

/// Writes a script that runs each command by itself, and records under the name in `$1` which of them succeed.
fn write_attempts(lab: &Lab, commands: &[impl AsRef<str>]) {
    let attempt = |(number, command): (usize, &str)| {
        let command = command.replace("attempt ", &format!("'{ATTEMPT}' "));
        format!("({command}\n) >\"$TO.{number}.said\" 2>&1 && : >\"$TO.{number}\"\n")
    };
    let all: String = commands.iter().map(AsRef::as_ref).enumerate().map(attempt).collect();
    lab.write("scripts/attempts", format!("WHO=$1 TO=\"$LAB/marks/$1\"\n{all}: >\"$TO\"\n"));
}

fn attempts_as(who: &str) -> String {
    format!("sh \"$LAB/scripts/attempts\" {who}")
}

/// Waits for that run of the script, and asserts that every command has succeeded, or that none has.
#[track_caller]
fn assert_attempts(lab: &Lab, who: &str, commands: &[impl AsRef<str>], succeed: bool) {
    lab.await_mark(who);
    let differs = |(number, _): &(usize, _)| lab.root.join(format!("marks/{who}.{number}")).exists() != succeed;
    let said =
        |(number, command): (usize, &str)| format!("{command}\n  {}", lab.read(format!("marks/{who}.{number}.said")));
    let wrong: Vec<String> = commands.iter().map(AsRef::as_ref).enumerate().filter(differs).map(said).collect();
    assert!(
        wrong.is_empty(),
        "as {who}, these should {}:\n{}",
        if succeed { "work" } else { "fail" },
        wrong.join("\n")
    );
}
