//! Running one git command: its options, its environment, its policy and its deadline.

use std::{
    ffi::OsStr,
    fs::File,
    io::ErrorKind,
    os::unix::fs::FileExt,
    process::{Output, Stdio},
};

use super::{Git, GitError, Input, Result};
use crate::process::{Lifetime, Policy, ProcessSpec};

/// The first arguments of the commands that run no hook, filter or diff driver, as they are used here. These need no
/// anchor (see `ProcessSpec`), which would cost each call a few milliseconds.
const RUNS_NO_PROGRAM: [&[&str]; 19] = [
    &["cat-file"],
    &["check-ref-format"],
    &["cherry"],
    &["config"],
    &["diff-tree"],
    &["for-each-ref"],
    &["hash-object"],
    &["index-pack"],
    &["log"],
    &["ls-files"],
    &["ls-tree"],
    &["merge-base"],
    &["pack-objects"],
    &["rev-list"],
    &["rev-parse"],
    &["symbolic-ref"],
    &["unpack-objects"],
    &["var"],
    &["worktree", "list"],
];

fn policy_for(arguments: &[impl AsRef<OsStr>]) -> Policy {
    let begins_with =
        |words: &[&str]| arguments.iter().map(AsRef::as_ref).take(words.len()).eq(words.iter().map(OsStr::new));
    match RUNS_NO_PROGRAM.into_iter().any(begins_with) {
        true => Policy::Host(Lifetime::Supervised),
        // A hook or a filter may come from a lane, or run the lane's files.
        false => Policy::Agent(Lifetime::Supervised),
    }
}

fn not_started(error: impl std::fmt::Display) -> GitError {
    GitError(format!("git could not be started: {error}"))
}

impl Git {
    /// At the deadline, or when the future is dropped, git is ended with all that its hooks started.
    pub(super) async fn invoke(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        let (stdin, stdout) = (self.stdin()?, self.stdout()?);
        // Given a bare name and another PATH, std would fork the whole daemon instead of using posix_spawn.
        let program = self.program().map_err(not_started)?;
        let git = ProcessSpec::new(program, policy_for(arguments))
            .arg("-C")
            .arg(&self.folder)
            // Background maintenance would outlive the command, and overlap the next one in the repository's queue.
            .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"])
            // A file monitor, or a loose comparison of file times, can miss a change.
            .args(["-c", "core.fsmonitor=false", "-c", "core.trustctime=true", "-c", "core.checkStat=default"])
            // A replacement object can make any commit look like an ancestor.
            .arg("--no-replace-objects")
            .args(arguments)
            .envs(self.environment.iter())
            .envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_EDITOR", "true")])
            .envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)))
            .stdin(stdin)
            .stdout(stdout)
            .stderr(Stdio::piped());
        git.start().map_err(not_started)?.output(Some(self.deadline)).await.map_err(|error| match error.kind() {
            ErrorKind::TimedOut => GitError("git did not finish in time; a hook may be waiting for input".into()),
            _ => error.into(),
        })
    }

    fn stdin(&self) -> Result<Stdio> {
        Ok(match &self.input {
            None => Stdio::null(),
            Some(Input::File(path)) => File::open(path)?.into(),
            Some(Input::Bytes(bytes)) => {
                let file = tempfile::tempfile()?;
                file.write_all_at(bytes, 0).map(|()| file)?.into()
            }
        })
    }

    fn stdout(&self) -> Result<Stdio> {
        Ok(self.output_file.as_ref().map_or(Ok(Stdio::piped()), |path| File::create(path).map(Stdio::from))?)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::{
        fs,
        io::Read,
        os::{
            fd::AsFd,
            unix::fs::{OpenOptionsExt, PermissionsExt},
        },
        pin::Pin,
        sync::Arc,
        time::{Duration, Instant},
    };

    use nix::{fcntl::OFlag, poll::PollFlags, sys::stat::Mode, unistd::mkfifo};

    use super::*;
    use crate::process::signals::wait_for;

    /// Only a failing test waits this long.
    const TIMEOUT: Duration = Duration::from_secs(30);
    const SHORT: Duration = Duration::from_millis(100);
    /// A process that is hard to end: it is orphaned, has its own session and no environment, and ignores the signals
    /// that ask it to stop.
    const DAEMON: &str =
        r#"(env -i "$(command -v setsid)" /bin/sh -c "trap '' TERM HUP; echo >&9; exec sleep 60" >&- 2>&- &)"#;

    /// A repository with one hook. Every process of the hook holds the FIFO open, so its end means that all are gone.
    struct Hooked {
        folder: tempfile::TempDir,
        git: Git,
        fifo: File,
    }

    impl Hooked {
        async fn new(hook: &str, script: &str) -> Self {
            let folder = tempfile::tempdir().unwrap();
            let environment = [("PATH".to_owned(), std::env::var("PATH").unwrap())].into();
            let git = Git::new(folder.path(), Arc::new(environment), TIMEOUT);
            git.run(&["init", "-q"]).await.unwrap();
            git.run(&["config", "user.name", "Test"]).await.unwrap();
            git.run(&["config", "user.email", "test@example.invalid"]).await.unwrap();
            let [path, hooks] = ["fifo", ".git/hooks"].map(|name| folder.path().join(name));
            mkfifo(&path, Mode::S_IRWXU).unwrap();
            fs::create_dir_all(&hooks).unwrap();
            // Written by another process, since a fork of this one could keep it open and make it busy.
            let write = ["-c", r#"printf '#!/bin/sh\nexec 9>fifo\n%s\n' "$1" >"$0""#, hook, script];
            let writer = ProcessSpec::new("/bin/sh", Policy::Host(Lifetime::Attached)).args(write).folder(&hooks);
            writer.output_blocking().unwrap();
            fs::set_permissions(hooks.join(hook), fs::Permissions::from_mode(0o700)).unwrap();
            let fifo = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path).unwrap();
            Self { folder, git, fifo }
        }

        /// Starts a commit, and returns once the hook has written a line. The deadline cannot fire before that, because
        /// the commit is not polled meanwhile.
        async fn commit(&self, deadline: Duration) -> Pin<Box<impl Future<Output = Result<String>> + use<>>> {
            let git = Git { deadline, ..self.git.clone() };
            let mut commit = Box::pin(async move { git.run(&["commit", "--allow-empty", "-m", "Test"]).await });
            tokio::select! { biased; ended = &mut commit => panic!("{ended:?}"), () = async {} => {} }
            assert_eq!(next_read(&self.fifo), 1);
            commit
        }

        fn is_any_process_left(&self) -> bool {
            (&self.fifo).read(&mut [0]).is_err()
        }
    }

    fn next_read(mut fifo: &File) -> usize {
        let began = Instant::now();
        // A signal can end the wait early.
        while !wait_for(&[(fifo.as_fd(), PollFlags::POLLIN)], Some(TIMEOUT)).unwrap()[0] && began.elapsed() < TIMEOUT {}
        fifo.read(&mut [0]).expect("the hook's processes neither wrote nor ended")
    }

    #[tokio::test]
    async fn a_git_that_times_out_in_a_hook_leaves_no_process() {
        let hooked = Hooked::new("pre-commit", &format!("{DAEMON}; sleep 60")).await;
        let error = hooked.commit(SHORT).await.await.unwrap_err();
        assert!(error.0.contains("did not finish in time"), "{error}");
        assert!(!hooked.is_any_process_left());
        assert!(!hooked.folder.path().join(".git/index.lock").exists());
    }

    #[tokio::test]
    async fn a_git_that_is_cancelled_in_a_hook_leaves_no_process() {
        let hooked = Hooked::new("pre-commit", &format!("{DAEMON}; sleep 60")).await;
        drop(hooked.commit(TIMEOUT).await);
        assert_eq!(tokio::task::spawn_blocking(move || next_read(&hooked.fifo)).await.unwrap(), 0);
    }

    #[tokio::test]
    async fn a_detached_child_that_keeps_the_output_open_after_git_has_exited_is_ended_too() {
        // A process that has exited has no `exe`, even before it is reaped.
        let child = r#"while [ -e /proc/$0/exe ]; do sleep 0.01; done; echo >&9; exec sleep 60"#;
        let hooked = Hooked::new("post-commit", &format!("setsid sh -c '{child}' $PPID &")).await;
        assert!(hooked.commit(SHORT).await.await.is_err());
        assert!(!hooked.is_any_process_left());
    }

    #[tokio::test]
    async fn a_git_that_succeeds_leaves_what_its_hook_started_running() {
        let script = "(while [ -p fifo ]; do sleep 0.01; done) >&- 2>&- & echo >&9";
        let hooked = Hooked::new("post-commit", script).await;
        hooked.commit(TIMEOUT).await.await.unwrap();
        assert!(hooked.is_any_process_left());
        fs::remove_file(hooked.folder.path().join("fifo")).unwrap();
        assert_eq!(next_read(&hooked.fifo), 0);
    }

    #[tokio::test]
    async fn the_anchor_passes_on_both_streams_and_the_exit_code() {
        let hooked = Hooked::new("pre-commit", "echo refused; exit 1").await;
        let output = hooked.git.invoke(&["commit", "--allow-empty", "-m", "Test"]).await.unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b"refused"[..]));
        assert_eq!(hooked.git.fed(b" a \n").run(&["stripspace"]).await.unwrap(), " a");
    }
}
