//! The one write path: decide, and commit the whole decision, before anyone sees or acts on any of it.

use std::sync::Arc;

use nightcrew_core::{
    Decision,
    api::{Refusal, Reply},
    decide,
    input::Input,
    state::Team,
};
use nightcrew_schedules::Moment;

use super::Apply;
use crate::{
    faults,
    shared::Shared,
    store::{Batch, Write, with_archives},
};

pub(super) struct Applied {
    pub team: Arc<Team>,
    pub reply: Reply,
    pub wake_at: Option<Moment>,
}

/// Takes from a decision what has to be stored.
pub fn batch(decision: &mut Decision, old: Option<&Team>, clock: Moment, request: Option<String>) -> Batch {
    Batch {
        team: decision.team.charter.id.clone(),
        clock,
        rows: decision.team.changes_since(old),
        events: std::mem::take(&mut decision.events),
        records: std::mem::take(&mut decision.records),
        receipt: request.map(|id| (id, decision.reply.clone())),
    }
}

pub async fn commit(shared: &Shared, writes: Vec<Write>) -> Result<(), Refusal> {
    let batches = writes.iter().filter_map(|write| if let Write::Team(batch) = write { Some(batch) } else { None });
    let events = batches.flat_map(|batch| &batch.events);
    let logged = events.inspect(|event| tracing::info!(team = event.team, kind = ?event.kind, tab = event.tab));
    let kinds: Vec<_> = logged.map(|event| event.kind).collect();
    let point = |when: &str| kinds.iter().for_each(|kind| faults::point(&shared.home, || format!("{when}-{kind:?}")));
    point("decided");
    shared.store.commit(writes).await?;
    point("stored");
    Ok(())
}

pub(super) async fn apply(
    shared: Shared,
    mut team: Arc<Team>,
    awake: Moment,
    in_doubt: bool,
    message: Apply,
) -> Result<Applied, Refusal> {
    let (id, Apply { request, mut input }) = (team.charter.id.clone(), message);
    if in_doubt {
        // What is armed has no row, and only a restart of the daemon is to disarm it.
        let armed = shared.team(&id).map(|known| known.armed.clone()).unwrap_or_default();
        team = Arc::new(Team { armed, ..shared.store.team(id.clone()).await?.0 });
    }
    if !Arc::ptr_eq(&team.peers, &shared.links.now()) {
        Arc::make_mut(&mut team).peers = shared.links.now();
    }
    let mut earlier_reply = None;
    if let Some(request) = request.clone() {
        earlier_reply = shared.store.read(move |database| database.receipt(&request)).await?;
    }
    if earlier_reply.is_some() {
        input = Input::Tick;
    }
    let mut decision = with_archives(async { decide(&team, input, shared.context_for(&id, awake)) }).await??;
    let batch = batch(&mut decision, Some(&team), awake, request.filter(|_| earlier_reply.is_none()));
    shared.enter(&Arc::new(decision.team.clone()));
    if !(batch.rows.is_empty() && batch.events.is_empty() && batch.records.is_empty()) {
        commit(&shared, vec![Write::Team(batch)]).await?;
    }
    decision.team.committed(&shared.store.archive_of(&id));
    let next = Arc::new(decision.team);
    shared.enter(&next);
    Ok(Applied { team: next, reply: earlier_reply.unwrap_or(decision.reply), wake_at: decision.wake_at })
}
