//! The one write path. The core decides, and the whole decision is committed before anyone sees or acts on any of it.

use std::sync::Arc;

use nightcrew_core::{
    Decision,
    api::{Refusal, Reply},
    decide,
    ids::TeamId,
    input::Input,
    state::Team,
};
use nightcrew_schedules::Moment;
use nightcrew_workers::home::Home;

use crate::{
    capacity::Capacity,
    directory::TeamDirectory,
    faults,
    inputs::Apply,
    peers::Links,
    store::{Batch, Store, Write},
};

/// What is needed to decide about a Team and to store the decision.
#[derive(Clone)]
pub struct WritePath {
    pub home: Home,
    pub store: Store,
    pub directory: TeamDirectory,
    pub capacity: Capacity,
    pub links: Links,
}

/// A decision that has been stored.
pub(super) struct Applied {
    pub team: Arc<Team>,
    pub reply: Reply,
    pub wake_at: Option<Moment>,
}

/// Builds what has to be stored of a decision. Its events and records are moved out.
pub fn batch(decision: &mut Decision, old: Option<&Team>, clock: Moment, request: Option<String>) -> Batch {
    Batch {
        team: decision.team.config.id.clone(),
        clock,
        rows: decision.team.changes_since(old),
        events: std::mem::take(&mut decision.events),
        records: std::mem::take(&mut decision.records),
        receipt: request.map(|id| (id, decision.reply.clone())),
    }
}

impl WritePath {
    pub async fn commit(&self, writes: Vec<Write>) -> Result<(), Refusal> {
        let batches = writes.iter().filter_map(|write| if let Write::Team(batch) = write { Some(batch) } else { None });
        let events = batches.flat_map(|batch| &batch.events);
        let logged = events.inspect(|event| tracing::info!(team = event.team, kind = ?event.kind, tab = event.tab));
        let kinds: Vec<_> = logged.map(|event| event.kind).collect();
        let point = |when: &str| kinds.iter().for_each(|kind| faults::point(&self.home, || format!("{when}-{kind:?}")));
        point("decided");
        self.store.commit(writes).await?;
        point("stored");
        Ok(())
    }

    /// Reads a Team from the store. What is armed has no row, and only a restart of the daemon may disarm it, so that
    /// comes from the directory.
    pub async fn reload(&self, id: &TeamId) -> Result<Team, Refusal> {
        let armed = self.directory.get(id).map(|known| known.armed.clone()).unwrap_or_default();
        Ok(Team { armed, ..self.store.team(id.clone()).await?.0 })
    }

    /// Decides on one input and commits the result. If `team` may be stale, it is read from the store first.
    pub(super) async fn apply(
        self,
        mut team: Arc<Team>,
        awake: Moment,
        may_be_stale: bool,
        message: Apply,
    ) -> Result<Applied, Refusal> {
        let (id, Apply { request, mut input }) = (team.config.id.clone(), message);
        faults::store(&self.home)?;
        if may_be_stale {
            team = Arc::new(self.reload(&id).await?);
        }
        if !Arc::ptr_eq(&team.peers, &self.links.peers()) {
            Arc::make_mut(&mut team).peers = self.links.peers();
        }
        let mut earlier_reply = None;
        if let Some(request) = request.clone() {
            earlier_reply = self.store.read(move |database| database.receipt(&request)).await?;
        }
        if earlier_reply.is_some() {
            input = Input::Tick;
        }
        // The context is read anew for each try, and nothing awaits between the last try and the directory's update. So no
        // other Team can take the same place for an agent, or the same turn to land.
        let deciding = |team: &Team| decide(team, input.clone(), self.capacity.context_for(&id, awake));
        let mut decision = self.store.with_archives(&team, deciding).await??;
        let batch = batch(&mut decision, Some(&team), awake, request.filter(|_| earlier_reply.is_none()));
        self.directory.insert(Arc::new(decision.team.clone()));
        if !(batch.rows.is_empty() && batch.events.is_empty() && batch.records.is_empty()) {
            self.commit(vec![Write::Team(batch)]).await?;
        }
        decision.team.committed();
        let next = Arc::new(decision.team);
        self.directory.insert(next.clone());
        Ok(Applied { team: next, reply: earlier_reply.unwrap_or(decision.reply), wake_at: decision.wake_at })
    }
}
