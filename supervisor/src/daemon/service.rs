//! Installs the daemon as a user service: a systemd unit or a launchd agent.
//!
//! Both restart the daemon after a crash but not after a stop, and both leave the holders running when it ends.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use clap::ValueEnum;
use nightcrew_core::api::Code;
use nightcrew_workers::{
    home::Home,
    process::{Lifetime, Policy, ProcessSpec, crash_recovery::SUBCOMMAND},
};
use sha2::{Digest, Sha256};

use crate::{
    error::{Result, io_failure},
    locations,
};

/// The daemon's flag for a start by a service manager.
pub const MANAGED: &str = "managed";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

pub struct Service {
    manager: Manager,
    /// Each state folder has a service of its own.
    name: String,
}

impl Service {
    pub fn of(home: &Home, manager: Option<Manager>) -> Self {
        let digest = Sha256::digest(home.path().as_os_str().as_encoded_bytes());
        let native = if cfg!(target_os = "macos") { Manager::Launchd } else { Manager::Systemd };
        Self {
            manager: manager.unwrap_or(native),
            name: format!("nightcrew-{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2]),
        }
    }

    /// Writes the service's file, and returns its path and the commands that switch it on.
    pub fn install(&self, binary: &Path, home: &Home) -> Result<(PathBuf, Vec<String>)> {
        let arguments =
            [&binary.display().to_string(), SUBCOMMAND, &format!("--{MANAGED}"), &home.path().display().to_string()]
                .map(str::to_owned);
        if arguments.iter().any(|word| word.contains(char::is_control)) {
            return Err(Code::BadName.because(
                "A service cannot name a path with a control character.",
                "Move the binary or the state folder.",
            ));
        }
        let name = &self.name;
        let (path, text, start) = match self.manager {
            Manager::Systemd => {
                let start = vec![
                    "systemctl --user daemon-reload".into(),
                    format!("systemctl --user enable --now {name}"),
                    "loginctl enable-linger".into(),
                ];
                (
                    locations::config_base()?.join(format!("systemd/user/{name}.service")),
                    systemd_unit(&arguments),
                    start,
                )
            }
            Manager::Launchd => {
                let file = format!("Library/LaunchAgents/{name}.plist");
                (
                    locations::user_folder()?.join(&file),
                    launchd_plist(name, &arguments),
                    vec![format!("launchctl bootstrap gui/$(id -u) ~/{file}")],
                )
            }
        };
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.map_err(io_failure(format!("{} cannot be written", path.display())))?;
        Ok((path, start))
    }

    /// Starts the daemon through the service manager, so that the manager goes on supervising it.
    pub fn start(&self) -> io::Result<()> {
        let target = format!("gui/{}/{}", nix::unistd::getuid(), self.name);
        let (program, arguments) = match self.manager {
            Manager::Systemd => ("systemctl", ["--user", "restart", &self.name]),
            Manager::Launchd => ("launchctl", ["kickstart", "-k", &target]),
        };
        let manager = ProcessSpec::new(program, Policy::Host(Lifetime::Attached)).args(arguments);
        let output = manager.envs(std::env::vars_os()).output_blocking()?;
        output
            .status
            .success()
            .then_some(())
            .ok_or_else(|| io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}

fn systemd_unit(arguments: &[String]) -> String {
    let quoted = |word: &String| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"));
    // The colon after `ExecStart=` turns off systemd's expansion of variables.
    format!(
        "[Unit]\nDescription=nightcrew daemon\nStartLimitIntervalSec=0\n\n\
         [Service]\nExecStart=:{}\nKillMode=process\nOOMPolicy=continue\nRestart=on-failure\nRestartSec=2\n\n\
         [Install]\nWantedBy=default.target\n",
        arguments.iter().map(quoted).collect::<Vec<_>>().join(" ")
    )
}

fn launchd_plist(name: &str, arguments: &[String]) -> String {
    let string = |word: &String| {
        format!("<string>{}</string>", word.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\">\n<dict>\n\
         <key>Label</key><string>{name}</string>\n\
         <key>ProgramArguments</key><array>{}</array>\n\
         <key>RunAtLoad</key><true/>\n\
         <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n\
         <key>AbandonProcessGroup</key><true/>\n\
         </dict>\n</plist>\n",
        arguments.iter().map(string).collect::<String>()
    )
}
