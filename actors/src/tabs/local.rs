//! A launch whose holder runs on this machine. It serves this daemon's own tabs, and the guests that it runs for
//! others.

use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

use nightcrew_core::state::{Receipt, ShellOrder};
use nightcrew_workers::{
    checkout::Checkout,
    git::PushGuard,
    holder_client,
    home::{Home, LaunchFolder},
    journal,
    process::ownership,
    protocol::HolderRequest,
};
use tokio::{io::AsyncReadExt, time::sleep};

use super::{
    facts::FactSender,
    host::{Launched, TabHost},
    launch::Launch,
    shell,
};
use crate::{
    blocking::{off_thread, remove_tree},
    shutdown,
    supervision::back_off,
};

/// An agent that has just become ready may not have drawn its screen yet, so a failed check of its access is repeated
/// for this long.
const ACCESS_CHECK_TIME: Duration = Duration::from_secs(5);

pub struct LocalHost {
    home: Home,
    /// The name of the launch's folder.
    pub name: String,
    pub folder: LaunchFolder,
    /// Identifies the launch in the environment of its processes, and in their calls to the daemon.
    token: String,
}

impl LocalHost {
    /// `parent` is the id of the launch's Team, or the word that marks a guest.
    pub fn new(home: &Home, parent: &str, name: String) -> Self {
        Self { home: home.clone(), folder: home.launch(&name), token: format!("{parent}.{name}"), name }
    }

    /// Whether no holder has been started for the launch yet.
    pub fn is_new(&self) -> bool {
        !self.folder.journal().exists()
    }

    /// Sends the holder one request, once, and returns its answer.
    pub async fn request(&self, request: HolderRequest) -> io::Result<String> {
        holder_client::ask(&self.folder, request).await.map(|(answer, _)| answer)
    }

    /// Repeats an idempotent request until the holder takes it or is gone.
    pub async fn request_until_taken(&self, request: HolderRequest) -> io::Result<()> {
        let mut failures = 0;
        while self.request(request.clone()).await.is_err() && holder_client::is_alive(&self.folder)? {
            failures += 1;
            back_off(failures).await;
        }
        Ok(())
    }

    /// Kills the processes that a holder has left behind because it was killed itself.
    pub async fn kill_orphans(&self) {
        let token = self.token.clone();
        off_thread(move || ownership::kill_orphans_of_launch(&token)).await;
    }

    /// Sends the journal's new facts. Returns whether the launch has ended, or has gone to a Team on another machine.
    async fn send_new_facts(&self, facts: &mut FactSender) -> bool {
        if self.folder.guest().exists() {
            return true;
        }
        let (path, applied) = (self.folder.journal(), facts.cursor);
        let entries = journal::read(&path, applied).inspect_err(|error| {
            tracing::warn!(%error, launch = %facts.launch, "a journal cannot be read");
            holder_client::ask_to_put_files_back(&self.folder);
        });
        let has_ended = facts.send_entries(entries.unwrap_or_default()).await;
        journal::release(&path, applied, facts.cursor);
        has_ended
    }

    /// Ends a launch whose holder is gone without having recorded an end.
    async fn report_lost_holder(&self, facts: &mut FactSender) {
        shutdown::wait_out(&facts.config.environment).await;
        self.kill_orphans().await;
        if let Ok(Some(line)) = journal::torn_end(&self.folder.journal(), facts.cursor) {
            facts.send_torn_line(&line).await;
        }
        facts.send_end_without_holder(facts.killed_end("lost its holder")).await;
    }
}

impl TabHost for LocalHost {
    async fn launch(&self, launch: Launch<'_>) -> io::Result<Launched> {
        if let Some(replaced) = &launch.order.replaces {
            // The folder is gone already if this effect runs for the second time.
            let _ = remove_tree(self.home.launch(&replaced.0).0).await;
        }
        holder_client::start(&launch.into_spec(&self.home, self.name.clone(), self.token.clone()).await?).await?;
        Ok(Launched::Started)
    }

    async fn deliver(&self, id: String, text: String, as_user: bool) -> io::Result<()> {
        self.request_until_taken(HolderRequest::Deliver { id, text, as_user }).await
    }

    async fn interrupt(&self) -> io::Result<()> {
        self.request(HolderRequest::Interrupt).await.map(drop)
    }

    async fn permit(&self, question: String, allows: bool) -> io::Result<()> {
        self.request_until_taken(HolderRequest::Permit { question, allows }).await
    }

    async fn last_output(&self) -> io::Result<String> {
        self.request(HolderRequest::LastOutput).await
    }

    async fn pulse(&self) -> io::Result<Option<u64>> {
        holder_client::pulse(&self.folder).await.map(Some)
    }

    async fn check_access(&self) -> io::Result<()> {
        let began = Instant::now();
        loop {
            match self.request(HolderRequest::CheckAccess).await {
                Err(_) if began.elapsed() < ACCESS_CHECK_TIME => sleep(Duration::from_millis(100)).await,
                answer => return answer.map(drop),
            }
        }
    }

    async fn stop(&self) -> io::Result<()> {
        holder_client::stop(&self.folder).await
    }

    async fn order_shell(&self, order: ShellOrder) -> io::Result<()> {
        self.request_until_taken(shell::holder_request(order)).await
    }

    async fn check_health(&self, checkout: Checkout, check: String, folder: &Path) -> io::Result<()> {
        shell::check_health(&self.home, &checkout, check, folder).await
    }

    /// Only a remote tab can be transferred.
    async fn rebind(&self, _transfer: String, _from: u64) -> io::Result<Option<Receipt>> {
        Ok(None)
    }

    /// A local Worker without a lane reads canonical, and has no checkout of its own.
    async fn vacate(&self, _peer: &str, _reading: &str) -> io::Result<()> {
        Ok(())
    }

    fn push_guard(&self) -> Option<PushGuard> {
        Some(PushGuard(self.folder.0.clone()))
    }

    async fn follow(self, mut facts: FactSender) {
        for failures in 1.. {
            if let Ok((_, mut holder)) = holder_client::ask(&self.folder, HolderRequest::Follow).await {
                facts.was_seen_alive = true;
                loop {
                    if self.send_new_facts(&mut facts).await {
                        return;
                    }
                    // The holder writes a byte whenever its journal has grown.
                    if !matches!(holder.read(&mut [0; 256]).await, Ok(1..)) {
                        break;
                    }
                }
            }
            // The journal is read after this check, so that an end which the holder recorded as it exited is not
            // missed.
            let is_gone = holder_client::is_alive(&self.folder).is_ok_and(|is_alive| !is_alive);
            if self.send_new_facts(&mut facts).await {
                return;
            }
            if is_gone {
                return self.report_lost_holder(&mut facts).await;
            }
            back_off(failures).await;
        }
    }
}
