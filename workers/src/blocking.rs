//! Keeping slow file work off the daemon's one thread, which serves every Team.

use std::io;

/// Runs `work` on tokio's pool of blocking threads. It runs to its end even if the future is dropped.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}
