//! Simulates providers that go down or refuse the account, and Workers that loop.

use nightcrew_core::{
    api::{Event, EventKind},
    ids::TabId,
    input::Fact,
    state::{Author, Effect, MessageKind, PlanState, Subject, TabAction, Team, Tokens, TurnEnd, Used},
};

use super::world::World;

impl World {
    /// How every turn of the tab ends at present, if its provider does not serve.
    pub fn refusal_for(&self, tab: TabId) -> Option<TurnEnd> {
        self.down_providers.get(&self.team.tabs[&tab].provider).copied()
    }

    pub fn change_providers(&mut self) {
        let name = self.dice.pick(&["resuming", "resuming", "forgetful", "spare"]).unwrap().to_owned();
        match self.dice.below(8) {
            0..3 => _ = self.down_providers.insert(name, TurnEnd::Unavailable),
            3 => _ = self.down_providers.insert(name, TurnEnd::Denied),
            4..6 => self.down_providers.clear(),
            _ => self.let_looping_workers_spend(),
        }
    }

    fn let_looping_workers_spend(&mut self) {
        let tokens = Some(Tokens { input: 400_000, cached: 0, output: 1 });
        for holder in self.holders.values_mut().filter(|holder| holder.is_looping()) {
            holder.journal.push(Fact::Used(Used { tokens, cost: None }));
        }
    }

    /// Whether a Worker loops, and the owner has not been told of it.
    pub fn has_a_silent_loop(&self) -> bool {
        let looping = self.holders.values().filter(|holder| holder.is_looping());
        let mut tasks = looping.filter_map(|holder| self.team.task_held_by(&self.team.tabs[&holder.tab]));
        tasks.any(|task| {
            let is_told =
                self.team.notices.values().any(|notice| notice.subject == Subject::Runaway(task.spec.id.clone()));
            task.is_being_worked() && task.spec.run.is_none() && !is_told
        })
    }
}

/// What must hold between one state and the next.
pub fn check(before: &Team, after: &Team, events: &[Event]) {
    if events
        .iter()
        .any(|event| event.kind == EventKind::TurnEnded && ["turn unavailable", "turn denied"].contains(&&*event.text))
    {
        let costs = |team: &Team| {
            let of_tasks = team.tasks.current().values().map(|task| task.corrections + task.failures);
            of_tasks.chain(team.tabs.current().values().map(|tab| tab.failures)).sum::<u32>()
        };
        assert!(costs(after) <= costs(before), "a provider's trouble costs a retry");
    }
    for pending in after.effects.values().filter(|pending| before.effects.get(&pending.id).is_none()) {
        if let (Effect::Tab { tab, action: TabAction::Deliver { .. }, .. }, PlanState::Paused) =
            (&pending.effect, after.plan.state)
        {
            let is_owners = after
                .queued_for(*tab)
                .any(|message| message.from == Author::Owner && message.kind != MessageKind::Bounce);
            assert!(is_owners || after.tabs[tab].asked_by == Some(Author::Owner), "a paused plan starts a turn");
        }
    }
}
