//! `nightcrew peer`: adds and lists other machines, and serves their links to this one.

use std::{
    env, fs,
    io::{self, Read, Write},
    net::Shutdown,
    path::{Path, PathBuf},
    thread,
};

use clap::{ArgGroup, Subcommand, ValueEnum};
use nightcrew_actors::{GREETING, PEER_VERSION};
use nightcrew_core::{
    api::{
        Code, DaemonRequest, Hosting, Refusal,
        view::{DaemonView, PeerView, StatusView},
    },
    ids::is_plain_name,
    state::{Peer, PeerAccess},
};
use nightcrew_workers::process::crash_recovery;
use serde_json::{Value, json};

use super::context::CommandContext;
use crate::{
    error::{Result, io_failure},
    files::{config, providers},
    locations::{HOME_VARIABLE, user_folder},
    presentation,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PeerCommand {
    /// Check the link to another machine and keep it, or replace the peer of that name
    #[command(group(ArgGroup::new("pipe").required(true)))]
    Add {
        name: String,
        /// A destination for ssh, which uses your own configuration
        #[arg(long, group = "pipe", value_name = "HOST")]
        ssh: Option<String>,
        /// Any command whose stdin and stdout reach `nightcrew peer serve --access full` there
        #[arg(long, group = "pipe", value_name = "COMMAND")]
        command: Option<String>,
        /// The private key for ssh to use; its public half goes into the line that is printed
        #[arg(long, value_name = "FILE", conflicts_with = "command")]
        key: Option<PathBuf>,
        /// What to ask for; the other machine decides what it grants
        #[arg(long, default_value = "full", ignore_case = true)]
        access: AccessArg,
    },
    /// Show each peer, and whether it is reachable
    List,
    /// Show the Teams of a peer's own
    Status { name: String },
    /// Forget a peer
    Remove { name: String },
    /// Serve another machine's link on stdin and stdout; this belongs in authorized_keys
    Serve {
        #[arg(long, ignore_case = true)]
        access: AccessArg,
        /// Who the caller is; each machine needs a name of its own
        #[arg(long, default_value = "peer")]
        name: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AccessArg {
    /// It may run agents and commands as you
    Full,
    /// It may see the status of your Teams
    Read,
}

impl From<AccessArg> for PeerAccess {
    fn from(access: AccessArg) -> Self {
        match access {
            AccessArg::Full => Self::Full,
            AccessArg::Read => Self::Read,
        }
    }
}

impl PeerCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Add { name, ssh, command, key, access } => add(context, name, ssh, command, key, access.into()),
            Self::List => context.show(DaemonRequest::PeerList, |peers: &Vec<PeerView>| {
                if peers.is_empty() {
                    "There is no peer. Add one with `nightcrew peer add NAME --ssh HOST`. For pools, see `nightcrew pool list`.".into()
                } else {
                    presentation::peer::rows(peers)
                }
            }),
            Self::Status { name } => {
                context.show(DaemonRequest::PeerStatus { name: name.clone() }, |status: &StatusView| {
                    match status.teams.is_empty() && status.parked.is_empty() && status.guests.is_empty() {
                        true => format!("{name} has no open Team of its own."),
                        false => presentation::status::describe(status),
                    }
                })
            }
            Self::Remove { name } => {
                let remove = |confirmed| {
                    context.show(DaemonRequest::PeerRemove { name: name.clone(), confirmed }, |_: &Value| {
                        format!("The peer {name} is removed.")
                    })
                };
                match remove(context.confirmed) {
                    Err(refusal)
                        if refusal.code == Code::NeedsConfirmation
                            && context.ask_to_confirm(&format!("{} ", refusal.message)) =>
                    {
                        remove(true)
                    }
                    result => result,
                }
            }
            Self::Serve { access, name } => serve(context, access.into(), name.to_lowercase()),
        }
    }
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".into(), Into::into)
}

fn own_name() -> String {
    let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().to_lowercase();
    host.split('.').next().filter(|name| is_plain_name(name)).unwrap_or("peer").to_owned()
}

/// The line for the peer's `authorized_keys` that lets the key run `peer serve` and nothing else.
fn authorized_line(program: &Path, access: PeerAccess, name: &str, key: Option<&Path>) -> String {
    let public = key.and_then(|key| fs::read_to_string(format!("{}.pub", key.display())).ok());
    let forced = format!("{} peer serve --access {access} --name {name}", quoted(&program.to_string_lossy()));
    format!(
        "restrict,command=\"{}\" {}",
        forced.replace('"', "\\\""),
        public.as_deref().map_or("YOUR-PUBLIC-KEY", str::trim)
    )
}

fn add(
    context: &CommandContext,
    name: String,
    ssh: Option<String>,
    command: Option<String>,
    key: Option<PathBuf>,
    access: PeerAccess,
) -> Result<()> {
    let key = key
        .map(|key| key.canonicalize().map_err(io_failure(format!("The key {} cannot be found", key.display()))))
        .transpose()?;
    let (own_name, mut environment) = (own_name(), context.locations.inherited_environment());
    environment.remove(HOME_VARIABLE);
    let over_ssh = ssh.as_ref().map(|host| {
        let identity = key
            .as_ref()
            .map(|key| format!("-o IdentitiesOnly=yes -i {} ", quoted(&key.to_string_lossy())))
            .unwrap_or_default();
        format!(
            "exec ssh -T -o BatchMode=yes -o RemoteCommand=none {identity}-- {} nightcrew peer serve --access {access} --name {own_name}",
            quoted(host)
        )
    });
    let peer = Peer {
        name: name.to_lowercase(),
        command: over_ssh.or(command).unwrap_or_default(),
        environment,
        access,
        identity: String::new(),
    };
    let view: PeerView =
        context.client.call(DaemonRequest::PeerAdd(Box::new(peer))).map_err(|refusal| match refusal.code {
            Code::PeerUnreachable if ssh.is_some() => {
                let line = authorized_line("/path/to/nightcrew".as_ref(), access, &own_name, key.as_deref());
                Refusal {
                    hint: format!(
                        "{} This line in ~/.ssh/authorized_keys there lets a key in for nothing else:\n{line}",
                        refusal.hint
                    ),
                    ..refusal
                }
            }
            _ => refusal,
        })?;
    let line = authorized_line(
        &view.program.clone().unwrap_or_default(),
        access,
        view.knows_us_as.as_deref().unwrap_or(&own_name),
        key.as_deref(),
    );
    let mut text = presentation::peer::rows(std::slice::from_ref(&view));
    if view.access < Some(access) {
        text += "It grants less than was asked for, and no task can run there.\n";
    }
    if ssh.is_some() {
        text += &format!(
            "For a key that can do nothing else there, this is the line for ~/.ssh/authorized_keys:\n{line}\n"
        );
    }
    let mut shown = json!(view);
    shown["authorized_keys"] = line.into();
    context.output.show(&shown, |_| text);
    Ok(())
}

/// Connects stdin and stdout to this machine's daemon. If the owner has stopped the daemon, a peer does not start it.
fn serve(context: &CommandContext, access: PeerAccess, name: String) -> Result<()> {
    let (client, locations, folder) = (&context.client, &context.locations, user_folder()?);
    if !is_plain_name(&name) {
        return Err(Code::BadName.because(
            "A caller's name has letters, digits, - and _.",
            "Try `nightcrew peer serve --access read --name laptop`.",
        ));
    }
    if locations.home.store().exists() && !crash_recovery::is_wanted(&locations.home) {
        return Err(Code::DaemonUnavailable
            .because("The daemon of this machine has been stopped.", "Start it there with `nightcrew daemon start`."));
    }
    let environment = locations.inherited_environment();
    let mut settings = config::settings(&locations.config, locations.home.path(), &environment)?;
    settings.providers.retain(|_, provider| providers::locate(provider, &folder, &environment).is_some());
    providers::find_programs(&mut settings, &[], &folder, &environment)?;
    let program = env::current_exe().map_err(io_failure("This program cannot be found"))?;
    client.call::<DaemonView>(DaemonRequest::DaemonStatus)?;
    let mut daemon = client
        .open(DaemonRequest::PeerServe(Box::new(Hosting { name, access, program, settings, environment })).into())?;

    let mut to_daemon = daemon.get_ref().try_clone().map_err(io_failure("The link cannot be carried"))?;
    thread::spawn(move || {
        let _ = copy_unbuffered(&mut io::stdin(), &mut to_daemon);
        to_daemon.shutdown(Shutdown::Both)
    });
    // The login may have printed a banner with no newline at its end, and the greeting has to begin a line.
    let greeting = format!("\n{GREETING}{PEER_VERSION}\n");
    let _ = copy_unbuffered(&mut greeting.as_bytes().chain(&mut daemon), &mut io::stdout());
    Ok(())
}

/// Flushes after every read, unlike `io::copy`, so that no part of a frame waits in a buffer.
fn copy_unbuffered(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length]).and_then(|()| to.flush())?,
        }
    }
}
