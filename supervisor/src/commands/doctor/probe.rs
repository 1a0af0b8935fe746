//! Runs a program briefly to ask it something, such as its version.

use std::{io, time::Duration};

use nightcrew_core::state::Environment;
use nightcrew_workers::process::{Lifetime, Policy, ProcessSpec};

use crate::presentation::text::first_line;

/// How long a program may take to print its version, or whether it is logged in.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Runs the command, and returns whether it succeeded and what it printed.
pub async fn ask(command: &[String], environment: &Environment) -> std::result::Result<(bool, String), String> {
    let process = ProcessSpec::new(&command[0], Policy::Host(Lifetime::Attached)).args(&command[1..]);
    let running = process.envs(environment).capture().start().map_err(|error| error.to_string())?;
    let output = running.output(Some(TIMEOUT)).await.map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => "it does not answer".to_owned(),
        _ => error.to_string(),
    })?;
    let printed = if output.stdout.is_empty() { &output.stderr } else { &output.stdout };
    Ok((output.status.success(), String::from_utf8_lossy(printed).trim().to_owned()))
}

pub async fn version(command: &[String], environment: &Environment) -> std::result::Result<String, String> {
    let (is_ok, printed) = ask(&[command, &["--version".to_owned()]].concat(), environment).await?;
    let mut numbers = printed.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let number = numbers.find(|word| word.contains('.') && word.starts_with(|first: char| first.is_ascii_digit()));
    number.filter(|_| is_ok).map(str::to_owned).ok_or_else(|| format!("--version gives: {}", first_line(&printed)))
}
