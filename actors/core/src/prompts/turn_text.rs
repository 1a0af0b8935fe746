//! The text of one turn: the queued messages, each under its true author.

use super::{CUT_SHORT, after_lost_context, block_quoted, role};
use crate::state::{Author, Delivery, Memory, Message, MessageKind, Tab, Team};

/// The text of one turn. Each header has `mark`, which is new for every delivery, so no message can forge a header.
pub(crate) fn delivery(team: &Team, tab: &Tab, delivery: &Delivery, messages: &[&Message]) -> String {
    let mark = &delivery.id;
    let part = |kind: &str, from: &Author, text: &str| format!("[nightcrew {mark}] {kind} from {from}\n{text}\n");
    let held = team.task_held_by(tab);
    if tab.runs_a_command() {
        return held.and_then(|task| task.spec.run.clone()).unwrap_or_default();
    }
    let mut parts = Vec::new();
    if !team.provider_of(tab).system_prompt && tab.memory != Memory::Whole {
        parts.push(part("role", &Author::Host, &role(team, tab)));
    }
    let has = |kind: MessageKind| messages.iter().any(|message| message.kind == kind);
    if !has(MessageKind::Brief) {
        parts.extend(after_lost_context(team, tab).iter().map(|(kind, text)| part(kind, &Author::Host, text)));
    }
    if tab.cut_short && tab.memory != Memory::New && !has(MessageKind::Resume) && !has(MessageKind::Brief) {
        parts.push(part("resume", &Author::Host, CUT_SHORT));
    }
    let is_answered = |message: &&Message| tab.unfinished.iter().all(|other| other.id != message.id);
    let words: String = tab
        .owners_words
        .iter()
        .filter(is_answered)
        .map(|message| format!("\n\n{}", block_quoted(&message.text)))
        .collect();
    if tab.memory == Memory::Cleared && !words.is_empty() {
        let text = format!(
            "In your earlier conversation the owner wrote this. It was answered then, so only keep to what still holds:{words}"
        );
        parts.push(part("earlier", &Author::Host, &text));
    }
    let unfinished: Vec<&Message> = tab.unfinished.iter().filter(|message| !team.is_moot(message)).collect();
    let may_have_forgotten = tab.cut_short && !team.provider_of(tab).keeps_own_history();
    if (may_have_forgotten || tab.memory == Memory::Cleared) && !unfinished.is_empty() {
        let earlier = unfinished
            .iter()
            .map(|message| format!("\n{} by {}:\n{}", message.kind, message.from, block_quoted(&message.text)));
        parts.push(part(
            "unfinished",
            &Author::Host,
            &format!("The turn that was cut short was about this:{}", earlier.collect::<String>()),
        ));
    }
    let breaches = held.and_then(|task| task.attempt.as_ref()).into_iter().flat_map(|attempt| &attempt.watch.breaches);
    parts.extend(breaches.map(|breach| part("boundary", &Author::Host, &format!("You made {breach}"))));
    parts.extend(tab.untold.iter().take(delivery.untold).map(|news| part("news", &Author::Host, news)));
    parts.extend(messages.iter().map(|message| part(&message.kind.to_string(), &message.from, &message.text)));
    let asks_for_work =
        [MessageKind::Correction, MessageKind::Bounce, MessageKind::Resume, MessageKind::Plan].into_iter().any(has);
    if asks_for_work && !team.provider_of(tab).tools && !tab.role.only_answers() {
        let text = "You run no command. Reply with a NIGHTCREW FILE block for each file that changes, and then NIGHTCREW REPORT.";
        parts.push(part("reminder", &Author::Host, text));
    }
    parts.join("\n")
}
