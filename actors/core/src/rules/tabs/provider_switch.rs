//! Giving a tab another provider. Its folder, task and queue stay, and it begins a new conversation.

use super::{KEY, launch_and_resume::relaunch};
use crate::{
    api::EventKind,
    ids::TabId,
    rules::step::Step,
    state::{Memory, ProviderAndModel},
};

pub fn switch_provider(step: &mut Step, id: TabId, next: ProviderAndModel) {
    let (tab, session) = (step.team.tabs[&id].clone(), step.new_session());
    let text = match step.team.spending.limits.get(&tab.provider).filter(|wait| wait.until.is_some()) {
        Some(wait) => {
            format!("{} goes on with {}, since {} {}", tab.name, next.provider, tab.provider, wait.trouble.in_words())
        }
        None => format!("{} goes back to {}", tab.name, next.provider),
    };
    step.tab_event(id, EventKind::ProviderSwitched, text);
    if tab.launch.is_some() {
        relaunch(step, id);
    }
    let (first, tab) = (tab.first_choice(), &mut step.team.tabs_mut(KEY)[&id]);
    tab.stands_in_for = (first.provider != next.provider).then_some(first);
    (tab.provider, tab.model, tab.session) = (next.provider, next.model, session);
    if tab.memory != Memory::New {
        tab.memory = Memory::Cleared;
    }
}
