//! One tab: its terminal, which cannot be typed in, and its last turns. The Curator's has its rounds instead.

use std::sync::Arc;

use axum::extract::Path;
use nightcrew_core::{
    api::{
        Query,
        view::{TabState, TabView},
    },
    state::{Role, RoundRecord, Turn},
};
use serde_json::{Value, json};

use super::needs::takes_messages;
use crate::{
    presentation,
    web::reader::{Page, Reader, clock},
};

const TURNS: usize = 5;
const ROUNDS: usize = 20;
const SCREEN_LINES: usize = 50;

pub async fn tab(reader: Reader, Path((team, name)): Path<(String, String)>) -> Page {
    let team = reader.team(&team)?;
    // The Curator has a tab only once it has had a round.
    let tab: Option<Arc<TabView>> = match reader.read(Some(team), Query::TabShow { tab: name.clone() }).await {
        Err(_) if name == "curator" => None,
        found => Some(found?),
    };
    let mut values = json!({"team": {"id": team.id, "name": team.name}, "name": name});
    if tab.as_ref().is_none_or(|tab| tab.role == Role::Curator) {
        let rounds: Arc<Vec<RoundRecord>> = reader.read(Some(team), Query::CuratorRounds { last: ROUNDS }).await?;
        let round = |round: &RoundRecord| {
            let text = presentation::curator::round(round, false);
            let body: Vec<&str> = text.lines().skip(1).map(str::trim_start).collect();
            json!({"number": round.number, "when": clock().date(round.at), "outcome": round.outcome.to_string(), "text": body.join("\n"), "digest": round.digest})
        };
        values["curator"] = json!({"schedule": presentation::curator::countdown(&team.curator, &clock()).0, "rounds": rounds.iter().rev().map(round).collect::<Vec<_>>()});
    } else {
        let turns: Arc<Vec<Turn>> = reader.read(Some(team), Query::TabTurns { tab: name.clone(), last: TURNS }).await?;
        let turn = |turn: &Turn| json!({"when": clock().ago(turn.at), "end": turn.end, "reply": turn.reply});
        values["turns"] = turns.iter().rev().filter(|turn| !turn.reply.trim().is_empty()).map(turn).collect();
    }
    if let Some(tab) = tab {
        let is_open = team.tabs.iter().any(|own| own.id == tab.id);
        values["tab"] = shown(&tab, is_open);
        if !reader.is_update {
            values["screen"] = json!(
                *reader
                    .read::<Option<String>>(Some(team), Query::TabScreen { tab: name.clone(), lines: SCREEN_LINES })
                    .await?
            );
        }
    }
    reader.page("tab.html", &format!("{name} · {}", team.name), values)
}

fn shown(tab: &TabView, is_open: bool) -> Value {
    let (sign, tone) = presentation::tab::sign(tab);
    let facts = [
        Some(tab.provider.clone()),
        tab.model.clone(),
        tab.peer.as_ref().map(|peer| format!("on {peer}")),
        tab.pod.as_ref().map(presentation::pool::pod),
        presentation::tab::queued(tab),
    ];
    json!({
        "label": {"sign": sign, "tone": tone, "word": presentation::tab::state(tab)},
        "facts": facts.into_iter().flatten().collect::<Vec<_>>(),
        "task": tab.task,
        "launch": tab.launch,
        // A launch has an id before it has a holder, so the page connects again when this changes.
        "is_starting": tab.state == TabState::Starting,
        "about_screen": presentation::tab::about_its_screen(tab),
        "goal": tab.goal.as_ref().map(|view| format!("{}: {}", presentation::goal::state(view), view.goal.text)),
        "takes_messages": is_open && takes_messages(tab),
        "can_interrupt": takes_messages(tab) && tab.state == TabState::Working,
    })
}
