//! Keeps queued messages true: one that is moot is dropped, and one that describes the state is worded anew as it goes
//! out.

use crate::{
    ids::{TabId, TaskId},
    prompts,
    rules::{landing, messages, step::Step, tabs},
    state::{Message, MessageKind, Occasion},
};

pub fn drop_moot_messages(step: &mut Step) {
    let team = &step.team;
    // Worded anew, the later message would say the same.
    let is_repeated = |message: &Message| {
        matches!(message.occasion, Some(Occasion::Draft | Occasion::PlanChange | Occasion::Standstill))
            && team.queued_for(message.to).any(|later| later.id > message.id && later.occasion == message.occasion)
    };
    for id in team.queue.keys_where(|message| team.is_moot(message) || is_repeated(message)) {
        tabs::withdraw(step, id);
    }
}

pub(super) fn bring_up_to_date(step: &mut Step, tab: TabId) {
    let texts = step.team.queued_for(tab).filter_map(|message| Some((message.id, present_text(step, message)?)));
    for (id, text) in texts.collect::<Vec<_>>() {
        messages::reword(step, id, text);
    }
}

/// `None` for a message whose words stay as they were written.
fn present_text(step: &Step, message: &Message) -> Option<String> {
    let team = &step.team;
    let task = || team.tasks.current().get(message.task.as_ref()?);
    let holds_it =
        || team.task_held_by(&team.tabs[&message.to]).filter(|held| message.task.as_ref() == Some(&held.spec.id));
    Some(match (&message.occasion, message.kind) {
        (Some(Occasion::Standstill), _) => prompts::standstill_reminder(team),
        (Some(Occasion::Neglect(ids)), _) => {
            let ids: Vec<TaskId> = ids.iter().filter(|id| team.curator.neglected.contains_key(id)).cloned().collect();
            prompts::neglect_reminder(team, &ids)
        }
        (Some(Occasion::Draft | Occasion::PlanChange), _) => prompts::plan_changed(team),
        (Some(Occasion::SpecChange { by, before }), _) => {
            prompts::spec_changed(team, &team.tabs[&message.to], by, before)
        }
        (Some(Occasion::Landings(ids)), _) => landing::describe_landings(step, ids),
        (None, MessageKind::Report) => prompts::report(team, task()?),
        (None, MessageKind::Brief) => prompts::brief(team, holds_it()?),
        (None, MessageKind::Heartbeat) => prompts::heartbeat(&prompts::digest(team, step.now).text),
        _ => return None,
    })
}
