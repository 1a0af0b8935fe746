//! The launches of guests. Each runs as a local launch does, and has a record beside it that holds its binding.
//!
//! A launch's folder has the caller's name in its own, so no caller can name another's launch, or one of this
//! machine's. The record is read, written and removed under the lock of that folder, so no request sees a binding that
//! is not on the disk yet, or a folder that is half removed.

use std::{
    fs::{self, File},
    io::{self, Write},
};

use super::lanes::GuestCheckout;
use crate::tabs::TabSandbox;
use nightcrew_core::{
    api::{Code, Refusal, view::GuestView},
    ids::Nonce,
    state::{COMMAND_PROVIDER, Guest, LaunchOrder, Receipt},
};
use nightcrew_workers::{
    holder_client,
    home::{LaunchFolder, private_folder},
    journal,
    protocol::{Access, HolderRequest},
    sandbox::Writes,
    stray_output_cleanup::children,
};
use tokio::{io::AsyncReadExt, time::timeout};

use super::session::{Session, require_word};
use crate::{
    blocking::{off_thread, remove_tree},
    faults,
    peers::{
        handing_over::HandedOver,
        io_refusal,
        protocol::{Facts, GuestOrder, LONG_POLL},
    },
    role_profile::RoleProfile,
    tabs::{Launch, LocalHost, Program, TabHost},
};

/// Stands in a guest's token where a Team's id would.
pub const GUEST: &str = "guest";
const FACTS_PER_REPLY: usize = 8;

/// The guests whose holder runs.
pub fn guests(home: &nightcrew_workers::home::Home) -> Vec<GuestView> {
    let folders = children(&home.launches()).unwrap_or_default().into_iter().map(LaunchFolder);
    let about = |folder: LaunchFolder| {
        let about = serde_json::from_slice(&fs::read(folder.about_guest()).ok()?).ok()?;
        holder_client::is_alive(&folder).ok()?.then_some(about)
    };
    let mut all: Vec<GuestView> = folders.filter_map(about).collect();
    all.sort_by(|one, other| (&one.caller, &one.team, &one.tab).cmp(&(&other.caller, &other.team, &other.tab)));
    all
}

/// `folder` if it is in the checkout, and else the checkout's top.
fn within(checkout: &std::path::Path, folder: std::path::PathBuf) -> std::path::PathBuf {
    folder.canonicalize().ok().filter(|folder| folder.starts_with(checkout)).unwrap_or(checkout.to_owned())
}

fn read_record(folder: &LaunchFolder) -> Result<Guest, Refusal> {
    match fs::read(folder.guest()) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(io_refusal),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Code::UnknownSession.because("The peer runs no such Worker for you.", "See `nightcrew status`."))
        }
        Err(error) => Err(io_refusal(error)),
    }
}

/// Replaces the record in one step, and returns once it is on the disk.
async fn write_record(folder: LaunchFolder, guest: Guest) -> Result<(), Refusal> {
    let write = move || {
        private_folder(&folder.0)?;
        let fresh = folder.guest().with_extension("new");
        let mut file = File::create(&fresh)?;
        file.write_all(&serde_json::to_vec(&guest)?)?;
        file.sync_all()?;
        fs::rename(fresh, folder.guest())?;
        File::open(&folder.0)?.sync_all()
    };
    off_thread(write).await.map_err(io_refusal)
}

/// The holder's other requests are for hooks, viewers and this machine's own daemon.
fn is_allowed_for_a_caller(request: &HolderRequest) -> bool {
    matches!(
        request,
        HolderRequest::Interrupt | HolderRequest::Permit { .. } | HolderRequest::Pulse | HolderRequest::LastOutput
    )
}

impl Session {
    fn host(&self, launch: &Nonce) -> Result<LocalHost, Refusal> {
        if let Some(own) =
            HandedOver::read(&self.home.launch(require_word(&launch.0)?)).filter(|own| own.caller == self.grant.name)
        {
            self.capacity.add_guest(launch.0.clone());
            return Ok(LocalHost::new(&self.home, &own.from, launch.0.clone()));
        }
        Ok(LocalHost::new(&self.home, GUEST, format!("{}-{}", self.grant.name, require_word(&launch.0)?)))
    }

    /// Refused unless the caller has started this launch here.
    pub(super) async fn guest(&self, launch: &Nonce) -> Result<(LocalHost, Guest), Refusal> {
        let host = self.host(launch)?;
        let _record = self.callers.lock(&host.folder.0).await;
        read_record(&host.folder).map(|guest| (host, guest))
    }

    pub(super) async fn launch(
        &self,
        launch: &Nonce,
        binding: u64,
        program: Program<'_>,
        place: &GuestCheckout,
        profile: RoleProfile,
        order: LaunchOrder,
    ) -> Result<(), Refusal> {
        let (host, settings) = (self.host(launch)?, &self.grant.settings);
        let (is_a_shell, provider) = match program {
            Program::Shell(name) => (true, name),
            Program::Agent(name) => (false, name),
        };
        if !is_a_shell && provider != COMMAND_PROVIDER && !settings.providers.contains_key(provider) {
            return Err(Code::UnknownProvider
                .because(format!("The peer has no provider {provider:.80} installed."), "See `nightcrew peer list`."));
        }
        // Guests start one at a time, so that two never take the last free place.
        let _starting = self.callers.lock(&self.home.guests()).await;
        self.admit(&host, launch, binding, is_a_shell).await?;
        let variable = |name: &str| profile.variables.get(name).cloned();
        let about = GuestView {
            caller: self.grant.name.clone(),
            team: variable("NIGHTCREW_TEAM").unwrap_or_default(),
            tab: variable("NIGHTCREW_TAB").unwrap_or_default(),
            task: variable("NIGHTCREW_TASK"),
            provider: provider.into(),
        };
        fs::write(host.folder.about_guest(), serde_json::to_vec(&about).map_err(io_refusal)?).map_err(io_refusal)?;
        let folder = self.lane_path(place)?;
        let has_go = order.sandbox.as_ref().is_some_and(|own| own.has_go);
        let sandbox = if has_go { place.sandbox.clone().with_go() } else { place.sandbox.clone() };
        let sandbox =
            self.boundary(&GuestCheckout { checkout: place.checkout.clone(), sandbox })?.map(|boundary| TabSandbox {
                boundary,
                checkout: folder.clone(),
                writes: if profile.access == Access::Read { Writes::Nothing } else { Writes::AsAnAgent },
                remotes: has_go.then(Default::default),
            });
        let launch = Launch {
            sandbox,
            profile,
            program,
            settings,
            checkout: self.checkout_at(&folder).with_path(&place.checkout.path),
            // The caller has a replaced launch removed with an order of its own. Here its nonce could name any folder.
            order: LaunchOrder {
                folder: if is_a_shell { within(&folder, order.folder.clone()) } else { folder },
                replaces: None,
                ..order
            },
        };
        let is_new = host.is_new();
        host.launch(launch).await.map_err(io_refusal)?;
        if is_new && !is_a_shell {
            self.capacity.add_guest(host.name);
        }
        Ok(())
    }

    /// Gives a new launch its record if there is room, and checks the binding of one that has a record.
    async fn admit(&self, host: &LocalHost, launch: &Nonce, binding: u64, is_a_shell: bool) -> Result<(), Refusal> {
        let _record = self.callers.lock(&host.folder.0).await;
        match read_record(&host.folder) {
            Ok(guest) => guest.obeys(binding),
            Err(_) if !is_a_shell && self.free_places() == 0 => {
                Err(Code::AtCapacity.because("The peer is at its max_agents.", "See `nightcrew peer list`."))
            }
            Err(_) => {
                write_record(host.folder.clone(), Guest { launch: launch.clone(), binding, transfer: None }).await
            }
        }
    }

    pub(super) async fn order(&self, launch: &Nonce, binding: u64, order: GuestOrder) -> Result<String, Refusal> {
        let (host, guest) = self.guest(launch).await?;
        guest.obeys(binding)?;
        let no_text = |()| String::new();
        let answer = match order {
            GuestOrder::Check => Ok(String::new()),
            GuestOrder::Deliver { id, text, as_user } => host.deliver(id, text, as_user).await.map(no_text),
            GuestOrder::Holder(request @ HolderRequest::Shell(_)) => {
                host.request_until_taken(request).await.map(no_text)
            }
            GuestOrder::Holder(request) if is_allowed_for_a_caller(&request) => host.request(request).await,
            GuestOrder::Holder(_) => Err(io::Error::other("that is no order for a guest")),
            GuestOrder::Stop => host.stop().await.map(no_text),
            GuestOrder::Forget => self.forget(host).await,
        };
        answer.map_err(io_refusal)
    }

    pub(super) async fn check_health(
        &self,
        place: &GuestCheckout,
        check: String,
        folder: std::path::PathBuf,
    ) -> Result<(), Refusal> {
        let path = self.lane_path(place)?;
        let checkout = self.checkout_at(&path).with_path(&place.checkout.path).confined_by(self.boundary(place)?);
        crate::tabs::check_health(&self.home, &checkout, check, &within(&path, folder)).await.map_err(io_refusal)
    }

    /// Stops the launch and removes its folder. Returns its last screen.
    async fn forget(&self, host: LocalHost) -> io::Result<String> {
        host.stop().await?;
        let _record = self.callers.lock(&host.folder.0).await;
        self.capacity.forget_guest(&host.name);
        let screen = fs::read_to_string(host.folder.last_screen()).unwrap_or_default();
        remove_tree(host.folder.0).await.map(|()| screen)
    }

    pub(super) async fn rebind(&self, launch: &Nonce, from: u64, transfer: &str) -> Result<Receipt, Refusal> {
        let folder = self.host(launch)?.folder;
        let _record = self.callers.lock(&folder.0).await;
        let mut guest = read_record(&folder)?;
        let receipt = guest.rebind(from, transfer)?;
        write_record(folder, guest).await?;
        faults::point(&self.home, || "stored-rebinding".into());
        Ok(receipt)
    }

    /// Waits for the journal to grow if it has nothing after `cursor`.
    pub(super) async fn facts(&self, launch: &Nonce, cursor: u64) -> Result<Facts, Refusal> {
        let (host, _) = self.guest(launch).await?;
        let path = host.folder.journal();
        let read =
            || journal::read(&path, cursor).unwrap_or_default().into_iter().take(FACTS_PER_REPLY).collect::<Vec<_>>();
        let holder = holder_client::ask(&host.folder, HolderRequest::Follow).await;
        let is_gone = holder.is_err() && !holder_client::is_alive(&host.folder).map_err(io_refusal)?;
        match holder {
            _ if !read().is_empty() => {}
            Ok((_, mut holder)) => drop(timeout(LONG_POLL, holder.read(&mut [0; 256])).await),
            Err(_) => crate::shutdown::wait_out(&self.grant.environment).await,
        }
        let entries = read();
        journal::release(&path, cursor, entries.last().map_or(cursor, |(after, _)| *after));
        if !is_gone || !entries.is_empty() {
            return Ok(Facts { entries, vanished: None });
        }
        host.kill_orphans().await;
        Ok(Facts { entries, vanished: Some(self.capacity.saw_guest_alive(&host.name)) })
    }
}
