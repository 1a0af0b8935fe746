//! What the owner is told about the sandbox.

use super::listed;
use crate::state::SandboxSettings;

/// Begins the reason of a failure that the sandbox has caused.
pub(crate) const SANDBOX_REFUSED: &str = "the sandbox refused";

/// A line for the notice that asks for a GO. It is empty without a sandbox.
pub(crate) fn what_a_go_grants(settings: &SandboxSettings) -> String {
    let go = &settings.go;
    let granted: Vec<&String> = [&go.read, &go.write, &go.keep_env, &go.network].into_iter().flatten().collect();
    let more = match granted.is_empty() {
        true => "It gets no login. To grant one, fill in [sandbox.go] in your own config and run `nightcrew config reload` first.".into(),
        false => format!("By [sandbox.go] it also gets {}.", listed(granted)),
    };
    let text = format!("\nWith the GO, its sandbox lets it make tags and reach the repository's remotes. {more}");
    if settings.enabled { text } else { String::new() }
}
