//! What the sandbox can enforce on this machine.

use std::{fs, io, path::Path};

#[cfg(target_os = "linux")]
use super::linux::gaps;
#[cfg(not(target_os = "linux"))]
use super::seatbelt::gaps;
use super::{
    Access, Policy,
    wrapper::{self, Reports},
};
use crate::{
    Environment,
    process::{self, Lifetime, ProcessSpec},
};

const LIMITS: [&str; 6] = ["writes", "secrets", "sockets", "tracing", "signals", "a network list"];
/// Writes one file that is allowed and one that is not, and reads a hidden one. Only the first may work.
const PROBE: &str = r#"echo >"$1/open/new" && ! (echo >"$1/new") && ! (read -r line <"$1/hidden")"#;

pub struct Enforcement {
    pub enforced: Vec<String>,
    /// Each with the reason.
    pub not_enforced: Vec<String>,
}

/// By the kernel's own word. [`obstacle`] tries it.
pub fn enforcement() -> Enforcement {
    match gaps() {
        Ok(gaps) => Enforcement {
            enforced: LIMITS
                .iter()
                .filter(|limit| !gaps.iter().any(|(own, _)| own == *limit))
                .map(ToString::to_string)
                .collect(),
            not_enforced: gaps.iter().map(|(limit, why)| format!("{limit}, since {why}")).collect(),
        },
        Err(why) => Enforcement { enforced: Vec::new(), not_enforced: vec![format!("anything, since {why}")] },
    }
}

/// Runs a command in a sandbox, and says why that does not work here, if it does not. `git_folder` is the repository's.
pub fn obstacle(git_folder: Option<&Path>, environment: &Environment) -> Option<String> {
    if git_folder.is_some_and(|folder| folder.join("reftable").is_dir()) {
        let cure = "`git refs migrate --ref-format=files` changes that";
        return Some(format!(
            "this repository keeps all branches in one reftable, so a lane cannot be held to its own; {cure}"
        ));
    }
    probe(environment).err().map(|error| error.to_string())
}

fn probe(environment: &Environment) -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let (open, hidden) = (folder.path().join("open"), folder.path().join("hidden"));
    fs::create_dir(&open).and_then(|()| fs::write(&hidden, "\n"))?;
    let mut policy = Policy { git_folder: folder.path().into(), ..Policy::default() };
    policy.set(&open, Access::Write);
    // On Linux, this leaves the allowed write to the broker, so that is tried too.
    policy.set(open.join("closed"), Access::Read);
    policy.set(&hidden, Access::Hidden);
    let output = ProcessSpec::new(std::env::current_exe()?, process::Policy::Host(Lifetime::Attached))
        .args([wrapper::SUBCOMMAND, "--", "/bin/sh", "-c", PROBE, "nightcrew"])
        .arg(folder.path())
        .envs(wrapper::environment(environment, policy, Environment::new())?)
        .output_blocking()?;
    let mut reports = Reports::default();
    String::from_utf8_lossy(&output.stderr).lines().for_each(|line| _ = reports.take_from(line));
    match reports.not_started {
        _ if output.status.success() => Ok(()),
        Some(why) => Err(io::Error::other(why)),
        None if open.join("new").exists() => Err(io::Error::other("a confined command could do what it must not")),
        None => Err(io::Error::other(
            "nightcrew may not look into the processes that it starts, as with kernel.yama.ptrace_scope above 1",
        )),
    }
}
