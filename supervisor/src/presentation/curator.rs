//! The Curator's schedule, and its past rounds.

use nightcrew_core::{
    api::view::{CuratorMode, CuratorView},
    state::{CuratorFinding, RoundRecord},
};

use super::{
    text::indented,
    time::{Clock, local_time},
    tone::Tone,
};

/// When the next round or heartbeat is, by the time of day.
pub fn schedule(curator: &CuratorView) -> String {
    let next = curator
        .next_at
        .map_or("suspended until the plan moves".into(), |at| format!("next at {}", local_time(at, "%a %R")));
    match (curator.mode, curator.running) {
        (_, Some(number)) => format!("Curator: round {number} is running; see `nightcrew tab watch curator`"),
        (CuratorMode::Curator, _) => format!("Curator: {next}"),
        (CuratorMode::Heartbeat, _) => format!("Heartbeat every {}: {next}", curator.every),
        (CuratorMode::Fallback, _) => {
            format!("Curator: FALLBACK to a heartbeat every {}, since a round failed; {next}", curator.every)
        }
    }
}

/// When the next round or heartbeat is, by the time that is left, for a display that is redrawn.
pub fn countdown(curator: &CuratorView, clock: &Clock) -> (String, Tone) {
    let next = curator.next_at.map_or("when the plan moves".into(), |at| clock.until(at));
    match (curator.running, curator.mode) {
        (Some(number), _) => (format!("Curator: round {number} is running"), Tone::Busy),
        (_, CuratorMode::Curator | CuratorMode::Heartbeat) if curator.next_at.is_none() => {
            ("Oversight rests until the plan moves".into(), Tone::Faint)
        }
        (_, CuratorMode::Curator) => (format!("Next Curator round {next}"), Tone::Plain),
        (_, CuratorMode::Heartbeat) => (format!("Next heartbeat {next}"), Tone::Plain),
        (_, CuratorMode::Fallback) => {
            (format!("FALLBACK to a heartbeat every {}; next Curator round {next}", curator.every), Tone::Bad)
        }
    }
}

pub fn round(round: &RoundRecord, is_full: bool) -> String {
    let finding = |CuratorFinding { verdict, result }: &CuratorFinding| {
        let part = |before: &str, text: &Option<String>| {
            text.as_ref().map(|text| format!("{before}{text}")).unwrap_or_default()
        };
        let (to, task, text) = (part(" ", &verdict.to), part(", task ", &verdict.task), part(": ", &verdict.text));
        format!("{}{to}{task}{text}{}\n", verdict.kind, part(" -> ", result))
    };
    let mut body: String = round.verdicts.iter().map(finding).collect();
    body.extend(round.refused.iter().map(|why| format!("refused: {why}\n")));
    if !round.why.is_empty() {
        body += &format!("Why: {}\nNext in {}\n", round.why, round.cadence.wait());
    }
    for (title, text) in [("Digest", &round.digest), ("Output", &round.output)] {
        if is_full && !text.trim().is_empty() {
            body += &format!("{title}\n{}", indented(text, 2));
        }
    }
    let agent: String = round.provider.iter().chain(&round.model).map(|name| format!(", {name}")).collect();
    format!(
        "Round {} ({}{agent}): {}\n{}",
        round.number,
        local_time(round.at, "%F %T"),
        round.outcome,
        indented(&body, 2)
    )
}
