//! Runs blocking work on another thread, because all Teams share the daemon's one.
//!
//! Other tasks run while the caller waits, and the work goes on if the caller is dropped. A caller that needs the work
//! to be atomic holds a lock across the call.

use std::{fs, io, panic::resume_unwind, path::PathBuf};

/// A panic in `work` continues in the caller, as if the work had run there.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and drops the caller next.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Removes a folder with all that is in it. It tries twice, because the daemon's thread may add a file meanwhile, such
/// as a remote launch's last screen.
pub async fn remove_tree(folder: PathBuf) -> io::Result<()> {
    off_thread(move || match fs::remove_dir_all(&folder) {
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => fs::remove_dir_all(&folder),
        removed => removed,
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::{panic::AssertUnwindSafe, sync::mpsc, time::Duration};

    use actix::System;
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn the_callers_thread_runs_other_tasks_while_the_work_blocks() {
        System::new().block_on(async {
            let (sender, receiver) = mpsc::channel();
            actix::spawn(async move { sender.send(()) });
            assert_eq!(off_thread(move || receiver.recv_timeout(Duration::from_secs(10))).await, Ok(()));
        });
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        let work = AssertUnwindSafe(off_thread(|| panic!("asked to panic"))).catch_unwind();
        assert_eq!(System::new().block_on(work).unwrap_err().downcast_ref(), Some(&"asked to panic"));
    }
}
