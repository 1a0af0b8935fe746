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

    /// Makes the manager start the daemon at each login. It does not start it now, unless the manager always does that.
    pub fn enable(&self, file: &Path) -> io::Result<()> {
        match self.manager {
            Manager::Systemd => run("systemctl", &["--user", "daemon-reload"])
                .and_then(|_| run("systemctl", &["--user", "enable", &self.name])),
            Manager::Launchd => {
                let domain = format!("gui/{}", nix::unistd::getuid());
                // It fails unless an earlier version of the file is loaded.
                let _ = run("launchctl", &["bootout", &format!("{domain}/{}", self.name)]);
                run("launchctl", &["bootstrap", &domain, &file.to_string_lossy()])
            }
        }
        .map(drop)
    }

    /// Lets the service run while its user is logged out. launchd has no such thing for an agent.
    pub fn outlast_logout(&self) -> io::Result<()> {
        if self.manager == Manager::Systemd {
            run("loginctl", &["enable-linger", "--no-ask-password"]).map(drop)
        } else {
            Ok(())
        }
    }

    /// Starts the daemon through the service manager, so that the manager goes on supervising it.
    pub fn start(&self) -> io::Result<()> {
        let target = format!("gui/{}/{}", nix::unistd::getuid(), self.name);
        let (program, arguments) = match self.manager {
            Manager::Systemd => ("systemctl", ["--user", "restart", &self.name]),
            Manager::Launchd => ("launchctl", ["kickstart", "-k", &target]),
        };
        run(program, &arguments).map(drop)
    }
}

/// Runs a program of the service manager's, and returns what it printed.
pub fn run(program: &str, arguments: &[&str]) -> io::Result<String> {
    let command = ProcessSpec::new(program, Policy::Host(Lifetime::Attached)).args(arguments).envs(std::env::vars_os());
    let output = command.output_blocking().map_err(|error| io::Error::other(format!("{program}: {error}")))?;
    let [printed, said] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
    if output.status.success() { Ok(printed) } else { Err(io::Error::other(said)) }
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
         <key>ProcessType</key><string>Interactive</string>\n\
         </dict>\n</plist>\n",
        arguments.iter().map(string).collect::<String>()
    )
}
