//! The owner's phone: its topic, and whether notifications get through.

use std::path::Path;

use nightcrew_core::{api::view::PhoneView, counted};

use super::time::local_time;

pub fn set_up(server: &str, topic: &str, config: &Path) -> String {
    format!(
        "In the ntfy app, subscribe to this topic. A test notification is sent to it.\n  Server: {server}\n  Topic:  {topic}\n\
         Whoever can read the topic sees your notices and can answer them, so keep it as you keep a password. The\n\
         server's operator can too. It is in {}, and holds for running Teams at once.",
        config.display()
    )
}

pub fn status(view: &PhoneView) -> String {
    let Some(trouble) = &view.trouble else {
        let taps = if view.is_listening { ", and the daemon listens for taps" } else { "" };
        return format!("Notices go to your phone through {}{taps}.\n", view.server);
    };
    let again = view.retry_at.map(|at| format!(" The next try is at {}.", local_time(at, "%T"))).unwrap_or_default();
    format!("ntfy is in trouble, with {} to send: {trouble}{again}\n", counted(view.waiting, "message"))
}
