//! A tab: its state, its row in a table, and its past turns.

use nightcrew_core::{
    api::view::{TabState, TabView},
    state::Turn,
};

use super::{
    text::{first_line, indented},
    time::local_time,
    tone::Tone,
};

pub fn state(tab: &TabView) -> String {
    match tab.reachable {
        Some(false) => "unreachable".into(),
        _ if let Some(pod) = tab.pod.as_ref().filter(|_| tab.reachable.is_none()) => super::pool::pod_state(pod),
        _ if tab.transferring => "transferring".into(),
        _ => tab.state.to_string(),
    }
}

/// One character for the state.
pub fn sign(tab: &TabView) -> (&'static str, Tone) {
    match tab.state {
        TabState::Working => ("●", Tone::Busy),
        TabState::Idle => ("○", Tone::Faint),
        TabState::Starting => ("◌", Tone::Busy),
        TabState::Waiting => ("!", Tone::Urgent),
        TabState::Limited => ("‖", Tone::Waiting),
        TabState::Unknown => ("?", Tone::Bad),
        TabState::Lost => ("✗", Tone::Bad),
        TabState::Stopped => ("■", Tone::Faint),
    }
}

/// How many messages or commands wait for the tab, if any do.
pub fn queued(tab: &TabView) -> Option<String> {
    (tab.queued > 0).then(|| format!("{} queued", tab.queued))
}

/// Whether a shell's dev server passes its health check. `None` if the tab runs no server.
pub fn readiness(tab: &TabView) -> Option<&'static str> {
    tab.ready.map(|is_ready| if is_ready { "ready" } else { "not ready" })
}

pub fn row(tab: &TabView) -> [String; 5] {
    let server = readiness(tab).map(|word| format!("{word}: ")).unwrap_or_default();
    let command = tab.command.as_deref().map(|command| format!("{server}{}", first_line(command)));
    let task = tab.task.as_ref().map(ToString::to_string).or(command).or(tab.failure.clone()).unwrap_or_default();

    let pod = tab.pod.as_ref().and_then(|pod| {
        pod.detail
            .as_deref()
            .map(|why| first_line(why).to_string())
            .or(pod.name.as_ref().map(|name| format!("in the pod {name}")))
    });
    let notes: Vec<String> = queued(tab).into_iter().chain(pod).collect();
    [tab.name.clone(), state(tab), tab.provider.clone(), task, notes.join("; ")]
}

pub fn turn(turn: &Turn) -> String {
    format!("{} {}\n{}", local_time(turn.at, "%F %T"), turn.end, indented(&turn.reply, 4))
}

/// Why the tab's screen is not live, if it is not.
pub fn about_its_screen(tab: &TabView) -> Option<(&'static str, Tone)> {
    match tab.state {
        _ if tab.reachable == Some(false) => Some(("Its peer is unreachable. It may well be at work.", Tone::Bad)),
        _ if tab.pod.is_some() && tab.reachable.is_none() => {
            Some(("It has no pod now, and so no terminal.", Tone::Faint))
        }
        TabState::Lost => Some(("Its process has died. This was its last screen.", Tone::Bad)),
        TabState::Stopped => Some(("It is stopped. This was its last screen.", Tone::Faint)),
        _ => tab.launch.is_none().then_some(("It has no terminal yet.", Tone::Faint)),
    }
}

pub fn interrupt_question(name: &str) -> String {
    format!("End the turn of {name}? It keeps its conversation.")
}
