//! One sandbox while it is in use: its temporary folder, its proxy and its signer, and starting processes in it.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    panic::resume_unwind,
    path::{Path, PathBuf},
    thread,
};

use nix::{
    errno::Errno,
    sys::signal::kill,
    unistd::{Pid, geteuid},
};

#[cfg(target_os = "linux")]
use super::linux::Enforcer;
#[cfg(not(target_os = "linux"))]
use super::seatbelt::Enforcer;
use super::{
    Access, Denial, Policy,
    denials::Denials,
    places,
    policy::{MARK, real},
    proxy, signer,
};
use crate::{Environment, folders::children, home::private_folder, process::ProcessSpec, secrets};

const GIT_SETTINGS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
/// Each of these would write outside the lane's own files.
const GIT_SETTINGS: &str = "'gc.auto=0' 'maintenance.auto=false' 'rerere.enabled=false' 'core.fsmonitor=false'";

/// By this process's own word, so nothing may be allowed on the strength of it.
pub fn is_inside() -> bool {
    std::env::var_os(MARK).is_some()
}

/// The process that makes one has to be a subreaper and to outlive all that it starts there.
pub(crate) struct Sandbox {
    enforcer: Enforcer,
    folder: OwnFolder,
    withheld: Vec<String>,
    added: Environment,
    git_settings: String,
    denials: Denials,
}

/// A folder with a short path, since programs put sockets there. It is named by this process's id.
struct OwnFolder(PathBuf);

impl OwnFolder {
    /// Also removes the folders of processes that were killed.
    fn create(environment: &Environment) -> io::Result<Self> {
        let temporary = places::place("$TMPDIR", environment).filter(|folder| folder.is_dir()).unwrap_or("/tmp".into());
        let all = real(&temporary).join(format!("nightcrew-{}", geteuid()));
        private_folder(&all)?;
        if !all.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == geteuid().as_raw()) {
            return Err(io::Error::other(format!(
                "{} belongs to another user; remove it, or set TMPDIR",
                all.display()
            )));
        }
        let own = all.join(std::process::id().to_string());
        for folder in children(&all)? {
            let pid = folder.file_name().and_then(|name| name.to_str()?.parse().ok()).map(Pid::from_raw);
            if folder == own || pid.is_some_and(|pid| kill(pid, None) == Err(Errno::ESRCH)) {
                let _ = fs::remove_dir_all(folder);
            }
        }
        let own = Self(own);
        private_folder(&own.temporary()).map(|()| own)
    }

    fn temporary(&self) -> PathBuf {
        self.0.join("tmp")
    }
}

impl Drop for OwnFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Sandbox {
    /// `owners` is the owner's own environment, for the signer and the proxy. It must not lead into a lane.
    pub fn start(mut policy: Policy, owners: &Environment) -> io::Result<Self> {
        let (folder, denials) = (OwnFolder::create(owners)?, Denials::default());
        policy.set(folder.0.parent().unwrap_or(&folder.0), Access::Hidden);
        policy.set(&folder.0, Access::Read);
        policy.set(folder.temporary(), Access::Write);
        policy.allow_socket(&folder.0);

        let temporary =
            ["TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR", "SQLITE_TMPDIR", "CLAUDE_CODE_TMPDIR", "BUN_TMPDIR"];
        let mut added: Environment =
            temporary.map(|name| (name.to_owned(), folder.temporary().display().to_string())).into();
        added.insert("TMPPREFIX".into(), folder.temporary().join("zsh").display().to_string());
        added.extend(
            places::place(places::PRE_COMMIT_HOME, owners)
                .map(|own| ("PRE_COMMIT_HOME".into(), own.display().to_string())),
        );
        added.insert(MARK.into(), policy.checkout.display().to_string());
        if let Some(hosts) = &policy.hosts {
            added.extend(proxy::start(hosts.clone(), denials.clone(), owners.clone())?);
        }
        let withheld = policy.withheld.iter().cloned().collect();
        let (enforcer, signing) = if policy.signs_nothing {
            (Enforcer::new(policy, denials.clone()), Ok(String::new()))
        } else {
            let (git_folder, has_go) = (policy.git_folder.clone(), policy.has_go);
            // Each takes some milliseconds of a launch.
            thread::scope(|scope| {
                let enforcer = scope.spawn(|| Enforcer::new(policy, denials.clone()));
                let signing = signer::start(&git_folder, has_go, &folder.0, owners);
                (enforcer.join().unwrap_or_else(|panic| resume_unwind(panic)), signing)
            })
        };
        let (enforcer, git_settings) = (enforcer?, format!("{GIT_SETTINGS}{}", signing?));
        Ok(Self { enforcer, folder, withheld, added, git_settings, denials })
    }

    pub fn temporary_folder(&self) -> PathBuf {
        self.folder.temporary()
    }

    /// Lets the processes open this terminal by its name.
    pub fn allow_terminal(&self, terminal: &Path) {
        self.enforcer.allow_terminal(terminal);
    }

    /// Makes the process start inside, with `environment` less its secrets.
    pub fn confine(&self, process: ProcessSpec, environment: &Environment) -> io::Result<ProcessSpec> {
        let inherited = environment.get(GIT_SETTINGS_VARIABLE).map(|own| format!("{own} ")).unwrap_or_default();
        let mut inside = environment.clone();
        self.withheld.iter().for_each(|name| secrets::withhold(&mut inside, name));
        inside.extend(self.added.clone());
        inside.insert(GIT_SETTINGS_VARIABLE.into(), inherited + &self.git_settings);
        // Java ignores TMPDIR. The owner's own options come later, and win.
        let java = inside.entry("JAVA_TOOL_OPTIONS".into()).or_default();
        *java = format!("-Djava.io.tmpdir=\"{}\" {java}", self.temporary_folder().display());
        self.enforcer.confine(process.envs(&inside), &inside)
    }

    /// What has been refused since the last call, the newest first, and the variables that are always withheld.
    pub fn take_denials(&self) -> Vec<Denial> {
        self.denials.take().into_iter().chain(self.withheld.iter().cloned().map(Denial::Variable)).collect()
    }
}
