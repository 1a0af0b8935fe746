//! A daemon or a job runner that is frozen, and files deleted under a running daemon.
