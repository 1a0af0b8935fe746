//! The queue of one git repository, in which the changes of all Teams to it take turns.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{sync::Mutex, time::timeout};

/// Git's own locks keep the repository whole, and the queue only spares it their collisions. So work that takes longer
/// than this, usually in a hook, goes on beside the next.
const TURN: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub struct Repo {
    turn: Arc<Mutex<()>>,
}

impl Repo {
    /// Runs `work` after all that was queued before it has had its turn.
    pub async fn queue<T>(&self, work: impl Future<Output = T>) -> T {
        let (turn, mut work) = (self.turn.lock().await, pin!(work));
        if let Ok(result) = timeout(TURN, &mut work).await {
            return result;
        }
        drop(turn);
        work.await
    }
}
