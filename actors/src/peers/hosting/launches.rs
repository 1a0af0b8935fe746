//! The holders of guests. A launch's folder has the caller's name in its own, so no caller can name another's, or one of
//! this machine's.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::fd::AsRawFd,
    rc::Rc,
    time::Duration,
};

use nightcrew_core::{
    api::{Code, Refusal},
    effect::LaunchOrder,
    ids::Nonce,
    state::{Guest, RUNNER, Receipt},
};
use nightcrew_workers::{
    holder::{
        client, journal,
        protocol::{Ask, SHUTDOWN_SPREAD},
    },
    home::{LaunchFolder, private_folder},
    process::keeper,
    socket,
};
use nix::sys::socket::{Shutdown, shutdown};
use tokio::{io::AsyncReadExt, net::UnixStream, time::timeout};

use super::{GUEST, Host, require_word};
use crate::{
    faults,
    peers::{
        failed,
        protocol::{Facts, GuestOrder, Spot},
    },
    tabs::{
        self,
        launch::{Casting, Machine, Program},
    },
};

/// A question that waits for news is answered after this long, so that none outlasts its link for ever.
const LONG_WAIT: Duration = Duration::from_secs(30);
/// In one answer.
const FACTS: usize = 8;

/// It is on the disk before anyone hears of it.
fn store(folder: &LaunchFolder, guest: &Guest) -> io::Result<()> {
    private_folder(&folder.0)?;
    let fresh = folder.guest().with_extension("new");
    let mut file = File::create(&fresh)?;
    file.write_all(&serde_json::to_vec(guest)?)?;
    file.sync_all()?;
    fs::rename(fresh, folder.guest())?;
    File::open(&folder.0)?.sync_all()
}

impl Host {
    fn name_of(&self, launch: &Nonce) -> Result<String, Refusal> {
        Ok(format!("{}-{}", self.grant.name, require_word(&launch.0)?))
    }

    fn guest(&self, launch: &Nonce) -> Result<(LaunchFolder, Guest), Refusal> {
        let folder = self.shared.home.launch(&self.name_of(launch)?);
        match fs::read(folder.guest()) {
            Ok(bytes) => Ok((folder, serde_json::from_slice(&bytes).map_err(failed)?)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(Code::UnknownSession.because("The peer runs no such Worker for you.", "See `nightcrew status`."))
            }
            Err(error) => Err(failed(error)),
        }
    }

    pub(super) async fn launch(
        &self,
        launch: &Nonce,
        binding: u64,
        provider: &str,
        spot: &Spot,
        casting: Casting,
        order: LaunchOrder,
    ) -> Result<(), Refusal> {
        let (name, home, settings) = (self.name_of(launch)?, &self.shared.home, &self.grant.settings);
        if provider != RUNNER && !settings.providers.contains_key(provider) {
            return Err(Code::UnknownProvider
                .because(format!("The peer has no provider {provider:.80} installed."), "See `nightcrew peer list`."));
        }
        let turn = self.turn_at(&home.guests());
        let _turn = turn.lock().await;
        if self.guest(launch).is_err() {
            if self.free() == 0 {
                return Err(Code::AtCapacity.because("The peer is at its max_agents.", "See `nightcrew peer list`."));
            }
            store(&home.launch(&name), &Guest { launch: launch.clone(), binding, transfer: None }).map_err(failed)?;
        }
        self.guest(launch)?.1.obeys(binding)?;
        let order = LaunchOrder { folder: self.checkout(spot)?, ..order };
        let environment = self.as_checkout(&order.folder).environment().await.map_err(failed)?;
        let machine = Machine { home, environment: &environment, permissions: settings.permissions };
        let spec = machine.spec(
            Program::Agent(settings.provider(provider)),
            name.clone(),
            format!("{GUEST}.{name}"),
            casting,
            order,
        );
        let is_new = !home.launch(&name).journal().exists();
        client::start(&spec).await.map_err(failed)?;
        self.shared.guests.alive.borrow_mut().extend(is_new.then_some(name));
        Ok(())
    }

    pub(super) async fn order(&self, launch: &Nonce, binding: u64, order: GuestOrder) -> Result<String, Refusal> {
        let (folder, guest) = self.guest(launch)?;
        guest.obeys(binding)?;
        let done = |()| String::new();
        match order {
            GuestOrder::Check => Ok(String::new()),
            GuestOrder::Deliver { id, text } => tabs::deliver(&folder, Ask::Deliver { id, text }).await.map(done),
            GuestOrder::Holder(ask @ (Ask::Interrupt | Ask::Permit { .. } | Ask::Pulse | Ask::LastOutput)) => {
                client::ask(&folder, ask).await.map(|(text, _)| text)
            }
            GuestOrder::Holder(_) => Err(io::Error::other("that is no order for a guest")),
            GuestOrder::Stop => client::stop(&folder).await.map(done),
            GuestOrder::Forget => {
                client::stop(&folder).await.map_err(failed)?;
                self.shared.guests.alive.borrow_mut().remove(&self.name_of(launch)?);
                let screen = fs::read_to_string(folder.last_screen()).unwrap_or_default();
                fs::remove_dir_all(&folder.0).map(|()| screen)
            }
        }
        .map_err(failed)
    }

    pub(super) fn rebind(&self, launch: &Nonce, from: u64, transfer: &str) -> Result<Receipt, Refusal> {
        let (folder, mut guest) = self.guest(launch)?;
        let receipt = guest.rebind(from, transfer)?;
        store(&folder, &guest).map_err(failed)?;
        faults::point(&self.shared.home, || "stored-rebinding".into());
        Ok(receipt)
    }

    pub(super) async fn facts(&self, launch: &Nonce, cursor: u64) -> Result<Facts, Refusal> {
        let ((folder, _), name) = (self.guest(launch)?, self.name_of(launch)?);
        let read =
            || journal::read(&folder.journal(), cursor).unwrap_or_default().into_iter().take(FACTS).collect::<Vec<_>>();
        let holder = client::ask(&folder, Ask::Follow).await;
        let is_gone = holder.is_err() && !client::is_alive(&folder).map_err(failed)?;
        match holder {
            _ if !read().is_empty() => {}
            Ok((_, mut holder)) => drop(timeout(LONG_WAIT, holder.read(&mut [0; 256])).await),
            Err(_) => tokio::time::sleep(SHUTDOWN_SPREAD).await,
        }
        let entries = read();
        journal::release(&folder.journal(), cursor, entries.last().map_or(cursor, |(after, _)| *after));
        if !is_gone || !entries.is_empty() {
            return Ok(Facts { entries, vanished: None });
        }
        let token = format!("{GUEST}.{name}");
        let _ = tokio::task::spawn_blocking(move || keeper::end_strays(&token)).await;
        Ok(Facts { entries, vanished: Some(self.shared.guests.alive.borrow().contains(&name)) })
    }

    pub(super) async fn send(&self, viewer: String, launch: &Nonce, mut bytes: &[u8]) -> Result<(), Refusal> {
        let known = self.viewers.borrow().get(&viewer).cloned();
        let stream = match known {
            Some(stream) => stream,
            None => {
                let stream = socket::connect(&self.guest(launch)?.0.socket()).map_err(failed)?;
                let stream =
                    Rc::new(stream.set_nonblocking(true).and_then(|()| UnixStream::from_std(stream)).map_err(failed)?);
                self.viewers.borrow_mut().insert(viewer, stream.clone());
                stream
            }
        };
        while !bytes.is_empty() {
            bytes = &bytes
                [stream.async_io(tokio::io::Interest::WRITABLE, || stream.try_write(bytes)).await.map_err(failed)?..];
        }
        Ok(())
    }

    /// `None` once the holder has hung up.
    pub(super) async fn receive(&self, viewer: &str) -> Option<Vec<u8>> {
        let (stream, mut bytes) = (self.viewers.borrow().get(viewer).cloned()?, vec![0; 64 << 10]);
        let read =
            timeout(LONG_WAIT, stream.async_io(tokio::io::Interest::READABLE, || stream.try_read(&mut bytes))).await;
        let length = read.map_or(Some(0), |read| read.ok().filter(|length| *length > 0))?;
        bytes.truncate(length);
        Some(bytes)
    }

    pub(super) fn hang_up(&self, viewer: &str) {
        let _ = self.viewers.borrow_mut().remove(viewer).map(|stream| shutdown(stream.as_raw_fd(), Shutdown::Both));
    }
}
