//! A second lab as the first one's peer, over a pipe that a test can cut.

use std::{fs, process::Command};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{BINARY, Lab, list, until};

/// Two labs, of which `far` is the peer. `home` is dropped first, because its daemon must be gone before the peer is
/// checked for leftover processes.
pub struct Machines {
    pub home: Lab,
    pub far: Lab,
}

impl Lab {
    /// A script that serves a link as this lab, and notes its pid. With the mark `cut` it fails instead.
    pub fn serve_command(&self, access: &str, caller: &str) -> String {
        let variables: String = self.env.iter().map(|(name, value)| format!("'{name}={value}' ")).collect();
        let script = format!(
            "cd '{}'; echo $$ >door.pid; [ -e marks/cut ] && {{ echo no route >&2; exit 255; }}\n\
             exec env -i {variables}'{BINARY}' peer serve --access {access} --name {caller}\n",
            self.root.display()
        );
        format!("sh {}", self.write(format!("door-{access}-{caller}"), script).display())
    }

    #[track_caller]
    pub fn await_link(&self, is_up: bool) {
        until(&format!("the link is up: {is_up}"), || {
            (list(&self.ok(&["peer", "list"]))[0]["free"].is_number() == is_up).then_some(())
        });
    }
}

impl Machines {
    pub fn unlinked(config: &str) -> Self {
        let machines = Self { home: Lab::with(config), far: Lab::new() };
        // The peer has no clone of the repository, and no git identity.
        fs::remove_dir_all(machines.far.repo.join(".git")).unwrap();
        fs::remove_file(machines.far.root.join("owner/.gitconfig")).unwrap();
        machines
    }

    pub fn linked(config: &str) -> Self {
        let machines = Self::unlinked(config);
        machines.home.ok(&["peer", "add", "far", "--command", &machines.far.serve_command("full", "home")]);
        machines.home.await_link(true);
        machines
    }

    pub fn cut(&self) {
        self.far.mark("cut");
        kill(Pid::from_raw(self.far.read("door.pid").trim().parse().unwrap()), Signal::SIGKILL).unwrap();
        self.home.await_link(false);
    }

    pub fn mend(&self) {
        fs::remove_file(self.far.root.join("marks/cut")).unwrap();
        self.home.await_link(true);
    }

    /// The checkouts that the peer keeps for others.
    pub fn copies(&self) -> Vec<String> {
        let found = Command::new("find").arg(self.far.home.join("guests")).args(["-name", "README"]).output().unwrap();
        String::from_utf8(found.stdout).unwrap().lines().map(|file| file.replace("/README", "")).collect()
    }
}
