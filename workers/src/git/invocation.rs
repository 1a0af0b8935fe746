//! Running one git command: its options, its environment, its policy and its deadline.

use std::{
    ffi::OsStr,
    fs::File,
    os::unix::fs::FileExt,
    process::{Output, Stdio},
};

use super::{
    Git, GitError, Input, Result, TroubleKind, confinement,
    slow_commands::{Trace, Watched},
    watch::is_write_failure,
};
use crate::{
    Environment,
    process::{Lifetime, Policy, ProcessSpec, Running},
    sandbox::wrapper,
};
use std::path::Path;

/// The first arguments of the commands that run no hook, filter or diff driver, as they are used here. These need no
/// anchor (see `ProcessSpec`), which would cost each call a few milliseconds.
const RUNS_NO_PROGRAM: [&[&str]; 21] = [
    &["cat-file", "blob"],
    &["cat-file", "-e"],
    &["check-attr"],
    &["check-ref-format"],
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
    &["version"],
    &["worktree", "list"],
];

/// Settings that no configuration of the owner's may change for the host's commands.
const SETTINGS: [&str; 12] = [
    // Background maintenance would outlive the command, and overlap the next one.
    "gc.auto=0",
    "maintenance.auto=false",
    // A file monitor, or a loose comparison of file times, can miss a change.
    "core.fsmonitor=false",
    "core.trustctime=true",
    "core.checkStat=default",
    // A merge has to be the plain merge of what was reviewed.
    "rerere.enabled=false",
    "pull.twohead=ort",
    // These would make a command fail, or change what it prints.
    "submodule.recurse=false",
    "core.safecrlf=false",
    "color.ui=false",
    "log.showSignature=false",
    // Reflogs tell a lane's own commits from those that were taken off the destination.
    "core.logAllRefUpdates=true",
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

/// The kind of trouble that a failed command had, if it was not simply refused.
fn trouble_of(verb: &str, output: &Output) -> Option<TroubleKind> {
    let said = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => None,
        // An anchor reports a program that it cannot start as 126 or 127, and a signal as 128 and its number.
        None | Some(126 | 127 | 130..=192) if verb != "hook" => Some(TroubleKind::Machine),
        _ if is_write_failure(&said) || said.contains("died of signal") => Some(TroubleKind::Machine),
        _ if verb == "commit-tree" || said.contains("failed to write commit object") => Some(TroubleKind::Helper),
        // Git does not always say why.
        _ if ["unable to write", "couldn't write", "could not write"]
            .iter()
            .any(|words| said.to_lowercase().contains(words)) =>
        {
            Some(TroubleKind::Machine)
        }
        _ => None,
    }
}

impl Git {
    /// At the deadline, or when the future is dropped, git is ended with all that its hooks started.
    pub(super) async fn invoke(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Output> {
        let verb = arguments.first().map(|verb| verb.as_ref().to_string_lossy()).unwrap_or_default();
        let trace = matches!(policy_for(arguments), Policy::Agent(_)).then(Trace::new).flatten();
        let in_trouble = |kind: TroubleKind, text: String| {
            self.note_trouble(kind, &text);
            GitError(text)
        };
        let running = self
            .start(arguments, trace.as_ref())
            .map_err(|error| in_trouble(TroubleKind::Machine, format!("git could not be started: {error}")))?;
        let mut watched = Watched { git: self, verb: &verb, trace, is_reported: false };
        let mut output =
            running.output_unless(watched.overdue()).await?.map_err(|why| in_trouble(TroubleKind::Ended, why))?;
        let is_denied =
            self.boundary.is_some() && !output.status.success() && confinement::explain_denials(&mut output);
        match trouble_of(&verb, &output).or(is_denied.then_some(TroubleKind::Helper)) {
            Some(kind) => Err(in_trouble(kind, self.failure(arguments, &output).0)),
            None => Ok(output),
        }
    }

    fn start(&self, arguments: &[impl AsRef<OsStr>], trace: Option<&Trace>) -> Result<Running> {
        // Given a bare name and another PATH, std would fork the whole daemon instead of using posix_spawn.
        let program = which::which_in("git", self.environment.get("PATH"), &self.folder)
            .map_err(|error| GitError(error.to_string()))?;
        let settings = SETTINGS.into_iter().chain(self.settings.iter().map(String::as_str));
        let folders = self.programs.iter().map(|folder| self.folder.join(folder).display().to_string());
        let path: Vec<String> = folders.chain(self.environment.get("PATH").cloned()).collect();
        let words: Vec<&OsStr> = arguments.iter().map(AsRef::as_ref).collect();
        let (mut policy, mut environment) = (policy_for(arguments), Environment::clone(&self.environment));
        let own = [("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_EDITOR", "true")];
        let trace = trace.map(Trace::file);
        let files = [("GIT_INDEX_FILE", &self.index), ("GIT_TRACE2_EVENT", &trace)];
        environment.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
        environment.extend(
            files.iter().filter_map(|(name, file)| Some(((*name).to_owned(), file.as_ref()?.display().to_string()))),
        );
        let with_path =
            |environment: Environment| environment.into_iter().chain([("PATH".into(), path.join(":"))]).collect();
        let git = match &self.boundary {
            None => {
                environment = with_path(environment);
                ProcessSpec::new(program, policy)
            }
            Some(boundary)
                if let Some(checkout) =
                    self.confining_checkout(boundary, &words, matches!(policy, Policy::Host(_))) =>
            {
                let files: Vec<&Path> = files.iter().filter_map(|(_, file)| file.as_deref()).collect();
                environment = Self::wrapper_environment(boundary, checkout, words[0], with_path(environment), &files)?;
                policy = Policy::Agent(Lifetime::Supervised);
                ProcessSpec::new(&boundary.program, policy).args([wrapper::SUBCOMMAND, "--"]).arg(program)
            }
            // The setting below would hide the owner's own from `git config`.
            Some(_) if matches!(policy, Policy::Host(_)) => ProcessSpec::new(program, policy),
            Some(_) => ProcessSpec::new(program, policy).args(["-c", "core.hooksPath=/dev/null"]),
        };
        let git = git
            .arg("-C")
            .arg(&self.folder)
            .args(settings.flat_map(|setting| ["-c", setting]))
            // A replacement object can make any commit look like an ancestor.
            .arg("--no-replace-objects")
            .args(words)
            .envs(environment)
            .stdin(self.stdin()?)
            .stdout(self.stdout()?)
            .stderr(Stdio::piped());
        Ok(git.start()?.keeping_at_most(self.kept_output))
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
    async fn a_git_that_is_frozen_is_ended_too() {
        let hooked = Hooked::new("pre-commit", "kill -STOP $PPID; echo >&9; kill -STOP $$").await;
        let error = hooked.commit(SHORT).await.await.unwrap_err();
        assert!(error.0.contains("waiting for the pre-commit hook"), "{error}");
        assert!(!hooked.is_any_process_left());
    }

    #[tokio::test]
    async fn a_git_that_succeeds_neither_waits_for_what_its_hook_started_nor_ends_it() {
        let script = "(while [ -p fifo ]; do sleep 0.01; done) & echo >&9";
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
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b"refused\n"[..]));
        assert_eq!(hooked.git.fed(b" a \n").run(&["stripspace"]).await.unwrap(), " a");
    }
}
