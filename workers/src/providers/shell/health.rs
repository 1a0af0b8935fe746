//! The HTTP health check of a dev server that runs in a utility shell.

use std::time::Duration;

/// Whether a health check is a URL, and not a command.
pub fn is_url(check: &str) -> bool {
    check.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("http://"))
}

/// Passes on any status below 400. A redirect is not followed, since it shows already that the server answers.
pub async fn get(url: String, limit: Duration) -> Result<(), String> {
    let ask = move || {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().timeout_global(Some(limit)).proxy(None).max_redirects(0).build().into();
        agent.get(&url).call().map(drop).map_err(|error| format!("{url}: {error}"))
    };
    tokio::task::spawn_blocking(ask).await.map_err(|error| error.to_string())?
}
