//! Adding a tab. It gets its process when the state settles.

use std::path::PathBuf;

use super::KEY;
use crate::{
    ids::TabId,
    refusal::Refusal,
    rules::{preconditions::manager_provider, step::Step},
    state::{Memory, Role, Shell, Tab, Wanted},
};

pub fn open(step: &mut Step, role: Role, provider: String, model: Option<String>, folder: PathBuf) -> TabId {
    let id = TabId(step.next_number());
    let mut name = role.to_string();
    if role == Role::Worker {
        let number = step.count(|counter| &mut counter.workers);
        name = format!("{role}-{number}");
    }
    let tab = Tab {
        id,
        name,
        role,
        provider,
        model,
        stands_in_for: None,
        folder,
        task: None,
        session: step.new_session(),
        memory: Memory::New,
        wanted: Wanted::Running,
        launch: None,
        last_launch: None,
        down: None,
        failures: 0,
        resting_until: None,
        cut_short: false,
        unfinished: Vec::new(),
        owners_words: Vec::new(),
        untold: Vec::new(),
        last_sent: None,
        delivery: None,
        meter: Default::default(),
        asked_by: None,
        shell: None,
        taskless: None,
        remote: None,
        steering: Default::default(),
    };
    step.team.tabs_mut(KEY).insert(tab);
    id
}

pub fn open_manager(step: &mut Step, role: Role) -> Result<(), Refusal> {
    let (provider, model) = step.team.config.settings.provider_for(role, None);
    open(step, role, manager_provider(step, &provider)?, model, step.team.config.canonical());
    Ok(())
}

/// A plain command cannot be kept from writing, so a reviewer of that kind gets a folder with nothing of the project in
/// it. The agent programs can, and would ask whether to trust such a folder.
fn folder_for(step: &Step, role: Role, provider: &String) -> PathBuf {
    let (config, settings) = (&step.team.config, &step.team.config.settings);
    let is_a_command = |name: &String| settings.provider(name).kind == crate::state::ProviderKind::Command;
    let is_kept_away =
        role == Role::Reviewer && is_a_command(provider) && settings.fallbacks_of(role).iter().all(is_a_command);
    if is_kept_away { config.review_folder() } else { config.canonical() }
}

/// Opens the Curator, the advisor or the reviewer. Each reuses its one tab with a new conversation, so that the state does not grow.
pub fn open_for_one_turn(step: &mut Step, role: Role, provider: String, model: Option<String>) -> TabId {
    let folder = folder_for(step, role, &provider);
    let Some(id) = step.team.tabs.current().keys_where(|tab| tab.role == role).pop() else {
        return open(step, role, provider, model, folder);
    };
    let (session, tab) = (step.new_session(), &mut step.team.tabs_mut(KEY)[&id]);
    *tab = Tab {
        provider,
        model,
        folder,
        stands_in_for: None,
        session,
        memory: Memory::New,
        wanted: Wanted::Running,
        failures: 0,
        resting_until: None,
        cut_short: false,
        asked_by: None,
        ..tab.clone()
    };
    id
}

pub fn open_shell(step: &mut Step, name: String, shell: Shell, folder: PathBuf) -> TabId {
    let program = shell.program.rsplit('/').next().unwrap_or_default().to_owned();
    let id = open(step, Role::Shell, program, None, folder);
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    (tab.name, tab.shell) = (name, Some(shell));
    id
}
