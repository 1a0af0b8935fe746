//! Restarts an actor after a panic, with growing waits. `actix::Supervisor` only restarts one that stops.

use std::{panic::AssertUnwindSafe, time::Duration};

use actix::{Actor, Addr, AsyncContext, Context, Supervised};
use futures_util::FutureExt;
use nightcrew_schedules::{Backoff, Wait};
use tokio::time::{Instant, sleep};

const BACKOFF: Backoff = Backoff { first: Wait::millis(100), longest: Wait::seconds(5) };
/// An actor that has lived this long starts over with the shortest wait.
const HEALTHY: Duration = Duration::from_secs(60);

/// Starts an actor that keeps its address and its mailbox through restarts, until no one holds the address.
/// Only the message that caused a panic fails.
pub fn supervise<A: Supervised + Actor<Context = Context<A>>>(actor: A) -> Addr<A> {
    let context = Context::new();
    let address = context.address();
    let mut life = context.into_future(actor);
    actix::spawn(async move {
        let mut failures = 0;
        loop {
            let began = Instant::now();
            if AssertUnwindSafe(&mut life).catch_unwind().await.is_err() {
                tracing::error!(actor = std::any::type_name::<A>(), "restarting after a panic");
            }
            failures = if began.elapsed() > HEALTHY { 1 } else { failures + 1 };
            back_off(failures).await;
            if !life.restart() {
                break;
            }
        }
    });
    address
}

/// Waits before the next try of something that has failed this often in a row.
pub async fn back_off(failures: u32) {
    sleep(BACKOFF.after(failures).into()).await;
}

#[cfg(test)]
mod tests {
    use actix::{Handler, Message, System};

    use super::*;

    struct Counter(u32);
    struct Count(bool);

    impl Actor for Counter {
        type Context = Context<Self>;
    }

    impl Supervised for Counter {
        fn restarting(&mut self, _: &mut Context<Self>) {
            self.0 += 1;
        }
    }

    impl Message for Count {
        type Result = u32;
    }

    impl Handler<Count> for Counter {
        type Result = u32;

        fn handle(&mut self, Count(panics): Count, _: &mut Context<Self>) -> u32 {
            assert!(!panics, "asked to panic");
            self.0
        }
    }

    #[test]
    fn a_panic_fails_one_message_and_the_queued_ones_reach_the_restarted_actor() {
        System::new().block_on(async {
            let actor = supervise(Counter(0));
            let (panicked, queued) = tokio::join!(actor.send(Count(true)), actor.send(Count(false)));
            assert!(panicked.is_err());
            assert_eq!(queued.unwrap(), 1);
        });
    }
}
