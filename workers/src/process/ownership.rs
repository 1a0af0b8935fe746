//! Finds the tab, job or daemon that started a process, by walking up its parents.
//!
//! Each of those registers itself in the state folder as a [`ProcessOwner`]. Holders and job runners are subreapers, so
//! what they start stays below them and is found whatever it does to its environment. A process below none of them
//! belongs to the owner, the person who runs nightcrew.

use std::{
    fs, io,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
};

use nix::{
    errno::Errno,
    sys::signal::{Signal, kill},
    unistd::{Pid, getpid, setsid},
};
use serde::{Deserialize, Serialize};

use super::{anchors, finding, marks};
use crate::{
    home::{Home, LaunchFolder, private_folder},
    platform::{self, Process},
};

/// The variable that tells a launch's processes its token, a random value that no other launch has.
pub const TOKEN_VARIABLE: &str = "NIGHTCREW_TOKEN";

static IS_SUBREAPER: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessOwner {
    /// A holder, with the token of its launch.
    Launch(String),
    Job,
    /// The daemon, which has git and its hooks below it.
    Daemon,
}

#[derive(Serialize, Deserialize)]
struct OwnerFile {
    started: String,
    #[serde(rename = "keeper")]
    owner: ProcessOwner,
}

/// Keeps this process registered as a process owner, until it is dropped.
pub struct Registration(PathBuf, Vec<u8>);

impl Registration {
    /// Writes the file again if it has been deleted.
    pub fn put_back(&self) -> io::Result<()> {
        if self.0.exists() { Ok(()) } else { self.write() }
    }

    fn write(&self) -> io::Result<()> {
        self.0.parent().map_or(Ok(()), private_folder)?;
        fs::write(&self.0, &self.1)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // A file that stays behind is harmless: a later process with this pid has another start time.
        let _ = fs::remove_file(&self.0);
    }
}

pub fn register(home: &Home, owner: ProcessOwner) -> io::Result<Registration> {
    let own = platform::process(getpid().as_raw())
        .ok_or_else(|| io::Error::other("cannot read this process's start time"))?;
    private_folder(&home.process_owners())?;
    if owner == ProcessOwner::Daemon {
        sweep(home)?;
        // Searching all processes takes as long as the rest of the start, so it is left out after a clean stop.
        if fs::remove_file(home.clean_stop()).is_err() {
            finding::resume_job_runners(home);
            anchors::end_those_left_behind(home);
        }
        anchors::mark_with(home);
    }
    let path = home.process_owners().join(own.pid.to_string());
    let registration = Registration(path, serde_json::to_vec(&OwnerFile { started: own.started, owner })?);
    registration.write().map(|()| registration)
}

/// For a daemon that is about to exit and has ended its git commands. It spares the next one the search for them.
pub fn note_clean_stop(home: &Home) {
    finding::resume_job_runners(home);
    let _ = fs::write(home.clean_stop(), "");
}

/// Removes the files of process owners that were killed. Only the daemon starts them, so none can appear meanwhile.
fn sweep(home: &Home) -> io::Result<()> {
    for entry in fs::read_dir(home.process_owners())?.flatten() {
        let pid = entry.file_name().to_string_lossy().parse().map(Pid::from_raw);
        if pid.is_ok_and(|pid| kill(pid, None) == Err(Errno::ESRCH)) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

/// Starts a new session, becomes a subreaper, and registers this process.
pub(crate) fn become_process_owner(home: &Home, owner: ProcessOwner) -> io::Result<Registration> {
    setsid()?;
    become_subreaper()?;
    register(home, owner)
}

pub(crate) fn become_subreaper() -> io::Result<()> {
    platform::adopt_orphans().map(|()| IS_SUBREAPER.store(true, Ordering::Relaxed))
}

/// Whether this process is a holder, a job runner or a sandbox's wrapper, and so ends all that it starts.
pub(super) fn is_subreaper() -> bool {
    IS_SUBREAPER.load(Ordering::Relaxed)
}

/// The nearest process owner above `pid`. A process that cannot be traced gives an error, so that it is never trusted
/// as one of the owner's.
pub fn process_owner_of(home: &Home, pid: i32) -> io::Result<Option<ProcessOwner>> {
    // An ancestor may exit during the walk. Its children then have a new parent, so the walk starts over.
    'walk: for _ in 0..8 {
        let Some(mut process) = platform::process(pid) else { break };
        // Any process can pose as a holder by its command line. So that counts only if no registered holder or job
        // runner is above it, and then the topmost counts.
        let mut holder =
            unregistered_holder(home, pid).or_else(|| finding::is_a_sandbox_wrapper(pid).then_some(ProcessOwner::Job));
        // A holder or a wrapper makes the connections of the processes in its sandbox, so it counts as one of them.
        if let Some(launch @ ProcessOwner::Launch(_)) = registered(home, &process) {
            return Ok(Some(launch));
        }
        // A holder's program leads its own session, so the owner may be one step further up.
        let by_marks = |process: &Process| {
            marks::forebears(process.pid).iter().find_map(|own| {
                let parent =
                    || registered(home, &platform::process(own.parent)?).filter(|owner| *owner != ProcessOwner::Daemon);
                registered(home, own).or_else(parent)
            })
        };
        let mut adopted = by_marks(&process);
        while process.parent > 1 {
            let Some(parent) = platform::process(process.parent) else {
                if platform::process(process.pid).is_some_and(|now| now.parent == process.parent) {
                    // The parent exists but is hidden from this user, so it is not one of ours.
                    return Ok(adopted.or(holder));
                }
                continue 'walk;
            };
            match registered(home, &parent) {
                Some(ProcessOwner::Daemon) => return Ok(holder.or(Some(ProcessOwner::Daemon))),
                Some(owner) => return Ok(Some(owner)),
                None => holder = unregistered_holder(home, parent.pid).or(holder),
            }
            adopted = adopted.or_else(|| by_marks(&parent));
            process = parent;
        }
        return Ok(adopted.or(holder));
    }
    Err(io::Error::other(format!("process {pid} cannot be traced")))
}

/// Whether the process is the daemon itself.
pub fn is_daemon(home: &Home, pid: i32) -> bool {
    platform::process(pid).and_then(|process| registered(home, &process)) == Some(ProcessOwner::Daemon)
}

/// The launches whose holders are running, each with its token.
pub fn live_launches(home: &Home) -> Vec<(LaunchFolder, String)> {
    let with_token = |(process, launch): (Process, LaunchFolder)| match registered(home, &process)
        .or_else(|| unregistered_holder(home, process.pid))?
    {
        ProcessOwner::Launch(token) => Some((launch, token)),
        ProcessOwner::Job | ProcessOwner::Daemon => None,
    };
    finding::holders(home).into_iter().filter_map(with_token).collect()
}

/// Recognises a holder whose file has been deleted, by its command line and the token in its environment.
fn unregistered_holder(home: &Home, pid: i32) -> Option<ProcessOwner> {
    finding::launch_held_by(home, pid)?;
    platform::variable(pid, TOKEN_VARIABLE).map(ProcessOwner::Launch)
}

/// Kills the processes that a killed holder left behind. Only those that still have the launch's token can be found.
pub fn kill_orphans_of_launch(token: &str) {
    let entry = format!("{TOKEN_VARIABLE}={token}");
    // Repeated, because a process may fork before the signal reaches it.
    for _ in 0..20 {
        let mut orphans = platform::all_pids();
        orphans.retain(|pid| platform::has_variable(*pid, &entry));
        if orphans.is_empty() {
            return;
        }
        orphans.into_iter().for_each(|orphan| _ = kill(Pid::from_raw(orphan), Signal::SIGKILL));
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

fn registered(home: &Home, process: &Process) -> Option<ProcessOwner> {
    let entry: OwnerFile =
        serde_json::from_slice(&fs::read(home.process_owners().join(process.pid.to_string())).ok()?).ok()?;
    (entry.started == process.started).then_some(entry.owner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{Lifetime, Policy, ProcessSpec};

    const ATTACHED: Policy = Policy::Host(Lifetime::Attached);

    #[test]
    fn a_new_daemon_removes_the_files_of_dead_process_owners_only() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().into());
        let mut dead = ProcessSpec::new("/bin/sh", ATTACHED).start_blocking().unwrap();
        dead.wait().unwrap();
        let entries =
            [dead.id(), std::os::unix::process::parent_id()].map(|pid| home.process_owners().join(pid.to_string()));
        private_folder(&home.process_owners()).unwrap();
        entries.iter().for_each(|entry| fs::write(entry, "").unwrap());
        register(&home, ProcessOwner::Daemon).unwrap();
        assert_eq!(entries.map(|entry| entry.exists()), [false, true]);
    }

    #[test]
    fn a_recycled_pid_is_not_taken_for_a_process_owner() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().into());
        let mut child =
            ProcessSpec::new("/bin/sh", ATTACHED).stdin(std::process::Stdio::piped()).start_blocking().unwrap();
        let registration = register(&home, ProcessOwner::Launch("token".into())).unwrap();
        assert_eq!(process_owner_of(&home, child.id() as i32).unwrap(), Some(ProcessOwner::Launch("token".into())));

        let earlier = OwnerFile { started: "another time".into(), owner: ProcessOwner::Job };
        fs::write(&registration.0, serde_json::to_vec(&earlier).unwrap()).unwrap();
        assert_eq!(process_owner_of(&home, child.id() as i32).unwrap(), None);

        drop(child.stdin.take());
        child.wait().unwrap();
        assert!(process_owner_of(&home, child.id() as i32).is_err());
    }
}
