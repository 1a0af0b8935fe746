//! The web page's address, its login link and its sessions.

use nightcrew_core::{api::view::WebView, counted};

use super::{
    text::{indented, table},
    time::local_time,
};

pub fn login(view: &WebView) -> String {
    let (url, until) =
        (view.url.as_deref().unwrap_or_default(), view.expires_at.map(|at| local_time(at, "%R")).unwrap_or_default());
    let is_local = ["http://127.", "http://[::1]", "http://localhost"].iter().any(|start| url.starts_with(start));
    let reach = if is_local {
        "\nOnly this machine reaches it. For a phone, put Tailscale or a proxy in front, and name that with --url."
    } else {
        ""
    };
    format!("{url}\nThis link logs one browser in, until {until}. `nightcrew web start` makes another.{reach}")
}

pub fn summary(view: &WebView) -> String {
    match (view.as_notice(), &view.address) {
        (Some(notice), _) => notice.text + "\n",
        (None, Some(address)) => {
            format!("The web page is at {address}, with {}.\n", counted(view.sessions.len(), "session"))
        }
        (None, None) => "The web page is not served. `nightcrew web start` starts it.\n".into(),
    }
}

pub fn status(view: &WebView) -> String {
    let listen = view.listen.iter().filter(|_| view.running).map(|listen| format!("The daemon listens on {listen}.\n"));
    let sessions = view.sessions.iter().map(|session| {
        [
            session.id.to_string(),
            format!("since {}", local_time(session.since, "%F %R")),
            format!("until {}", local_time(session.expires_at, "%F")),
            session.browser.clone(),
        ]
    });
    summary(view) + &listen.collect::<String>() + &indented(&table(sessions), 2)
}
