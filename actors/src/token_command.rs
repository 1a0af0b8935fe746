//! Runs a `token_command` of the owner's config.

use std::{path::Path, time::Duration};

use nightcrew_core::state::Environment;
use nightcrew_workers::{
    excerpt::excerpt,
    process::{Lifetime, Policy, ProcessSpec},
};

const LONGEST_COMMAND: Duration = Duration::from_secs(60);

/// Runs it in the folder of `owners_file`. The error completes a sentence that begins with the setting's name.
pub async fn run(command: &str, owners_file: &Path, environment: &Environment) -> Result<String, String> {
    // The command goes through the environment, since it may spell the token out.
    let shell = ProcessSpec::new("/bin/sh", Policy::Host(Lifetime::Supervised))
        .args(["-c", r#"eval "$NIGHTCREW_TOKEN_COMMAND""#])
        .folder(owners_file.parent().unwrap_or(Path::new("/")))
        .envs(environment)
        .envs([("NIGHTCREW_TOKEN_COMMAND", command)])
        .capture();
    let running = async { shell.start()?.output(Some(LONGEST_COMMAND)).await };
    let output = running.await.map_err(|error| format!("did not finish: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr).replace(command, "[the command]");
        return Err(format!("ended with {}: {}", output.status, excerpt(&said, 500, environment)));
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    let token = printed.trim_start_matches('\u{feff}').trim().lines().next().unwrap_or_default().trim();
    match !token.is_empty() && token.chars().all(|letter| letter.is_ascii_graphic()) {
        true => Ok(token.to_owned()),
        false => Err("did not print a token alone on its first line".into()),
    }
}
