//! Tells open pages when to look again, and shares the daemon's answers among them.
//!
//! All of it exists only while a page listens. So the daemon is read once for each **tick**, however many pages are open,
//! and not at all while none is.

use std::{
    any::Any,
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, Instant},
};

use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{sleep, timeout},
};

use crate::error::Result;

/// The least time between two ticks. Slow answers lengthen it, so that pages take at most a tenth of the daemon's time.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A tick comes this often without an event too. It shows that the connection is alive, and moves the times on.
pub const HEARTBEAT: Duration = Duration::from_secs(20);

/// When it was asked for, and the answer.
type Kept = Option<(Instant, Arc<dyn Any + Send + Sync>)>;

#[derive(Default)]
pub struct LiveSlot(Mutex<Weak<Live>>);

pub struct Live {
    pub ticks: watch::Receiver<Instant>,
    shared: Arc<Shared>,
    ticker: JoinHandle<()>,
}

#[derive(Default)]
struct Shared {
    answers: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Kept>>>>,
    /// How long the daemon has taken to answer since the last pause.
    spent: Mutex<Duration>,
}

impl LiveSlot {
    pub fn current(&self) -> Option<Arc<Live>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).upgrade()
    }

    pub fn watching(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).strong_count()
    }

    pub fn join(&self, newest_event: watch::Receiver<u64>) -> Arc<Live> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let live = slot.upgrade().unwrap_or_else(|| {
            let ((sender, ticks), shared) = (watch::channel(Instant::now()), Arc::<Shared>::default());
            Arc::new(Live { ticks, ticker: tokio::spawn(tick(newest_event, sender, shared.clone())), shared })
        });
        *slot = Arc::downgrade(&live);
        live
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.ticker.abort();
    }
}

async fn tick(mut newest_event: watch::Receiver<u64>, ticks: watch::Sender<Instant>, shared: Arc<Shared>) {
    while !matches!(timeout(HEARTBEAT, newest_event.changed()).await, Ok(Err(_))) {
        let is_of_use = |kept: &Arc<tokio::sync::Mutex<Kept>>| {
            kept.try_lock().map_or(true, |kept| kept.as_ref().is_some_and(|(at, _)| at.elapsed() < HEARTBEAT))
        };
        shared.answers.lock().unwrap_or_else(PoisonError::into_inner).retain(|_, kept| is_of_use(kept));
        ticks.send_replace(Instant::now());
        sleep(SHORTEST_PAUSE).await;
        let spent = std::mem::take(&mut *shared.spent.lock().unwrap_or_else(PoisonError::into_inner));
        sleep((spent * 10).min(LONGEST_PAUSE).saturating_sub(SHORTEST_PAUSE)).await;
    }
}

impl Live {
    /// The answer under `key`, if it was asked for at `not_before` or later. Otherwise `ask` runs, and others wait for it.
    pub async fn shared<T: Send + Sync + 'static>(
        &self,
        key: String,
        not_before: Instant,
        ask: impl Future<Output = Result<T>>,
    ) -> Result<Arc<T>> {
        let slot = self.shared.answers.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut kept = slot.lock().await;
        if let Some(answer) =
            kept.clone().filter(|(at, _)| *at >= not_before).and_then(|(_, answer)| answer.downcast().ok())
        {
            return Ok(answer);
        }
        let began = Instant::now();
        let answer = Arc::new(ask.await?);
        *self.shared.spent.lock().unwrap_or_else(PoisonError::into_inner) += began.elapsed();
        *kept = Some((began, answer.clone()));
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn fifty_pages_cost_one_answer_for_each_tick_and_none_once_they_are_closed() {
        let (slot, (events, newest), asked) = (LiveSlot::default(), watch::channel(0), Cell::new(0));
        let pages: Vec<Arc<Live>> = (0..50).map(|_| slot.join(newest.clone())).collect();
        let mut ticks = pages[0].ticks.clone();
        for round in 1..=2 {
            events.send_replace(round);
            ticks.changed().await.unwrap();
            let ask = || async {
                tokio::task::yield_now().await;
                Ok(asked.replace(asked.get() + 1) + 1)
            };
            let tick = *ticks.borrow();
            let answers = join_all(pages.iter().map(|page| page.shared("status".into(), tick, ask()))).await;
            assert!(answers.into_iter().all(|answer| *answer.unwrap() == round));
        }
        assert_eq!(slot.watching(), 50);
        drop((pages, newest));
        events.closed().await;
        assert!(slot.current().is_none());
    }
}
