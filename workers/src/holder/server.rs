//! The holder's event loop: it serves clients, moves terminal output, calls the driver and reaps children.

use std::{
    fs, io,
    os::fd::AsFd,
    thread,
    time::{Duration, Instant},
};

use nix::poll::PollFlags;

use super::{
    connection::{ClientRole, Connection},
    own_files::OwnFiles,
};
use crate::{
    home::LaunchFolder,
    process::{
        crash_recovery,
        ownership::ProcessOwner,
        signals::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGURG, Signals, wait_for},
        tree,
    },
    protocol::{Access, Answer, End, Fact, HolderRequest, Kind, LaunchSpec, RequestLine, SHUTDOWN_SPREAD, VERSION},
    providers::{driver::Driver, driver_for},
    tab::Tab,
    terminal::{Painter, Size},
};

const MOST_CLIENTS: usize = 64;
const KEPT_LINES: usize = 2000;
/// How often a holder that no daemon follows checks whether its state folder still exists, and whether the daemon
/// crashed.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Server {
    tab: Tab,
    driver: Box<dyn Driver>,
    files: OwnFiles,
    clients: Vec<Connection>,
    children: Signals,
    stop: Signals,
    /// Sent by a process that has found one of this holder's files missing.
    file_missed: Signals,
    last_check: Instant,
}

impl Server {
    pub fn new(spec: LaunchSpec, folder: LaunchFolder, files: OwnFiles) -> io::Result<Self> {
        let (children, stop) = (Signals::catch(&[SIGCHLD])?, Signals::catch(&[SIGTERM, SIGHUP, SIGINT])?);
        let file_missed = Signals::catch(&[SIGURG])?;
        let driver = driver_for(&spec.agent);
        Ok(Self {
            tab: Tab::open(spec, folder)?,
            driver,
            files,
            clients: Vec::new(),
            children,
            stop,
            file_missed,
            last_check: Instant::now(),
        })
    }

    pub fn serve(mut self) -> io::Result<()> {
        if let Err(error) = self.tab.start_sandbox().and_then(|()| self.driver.start(&mut self.tab)) {
            self.tab.died(format!("could not be started: {error}"));
        }
        let end = loop {
            self.publish();
            if let Some(end) = self.tab.end.clone() {
                break end;
            }
            if let Err(error) = self.poll_once() {
                self.tab.died(format!("lost its holder: {error}"));
            }
        };
        self.shut_down(end)
    }

    fn poll_once(&mut self) -> io::Result<()> {
        let flags = |writes: bool| if writes { PollFlags::POLLIN | PollFlags::POLLOUT } else { PollFlags::POLLIN };
        let mut wanted: Vec<_> =
            self.clients.iter().map(|client| (client.stream.as_fd(), flags(client.has_output()))).collect();
        wanted.push((self.tab.pty.fd(), flags(self.tab.pty.has_input())));
        let read_only =
            [self.children.as_fd(), self.stop.as_fd(), self.files.listener.as_fd(), self.file_missed.as_fd()];
        wanted.extend(read_only.map(|fd| (fd, flags(false))));
        wanted.extend(self.driver.pipes().into_iter().map(|(fd, writes)| (fd, flags(writes))));
        let is_alone = !self.clients.iter().any(|client| matches!(client.role, ClientRole::Following { .. }));
        let next_check = (is_alone || self.tab.journal.is_behind()).then(|| self.last_check + CHECK_INTERVAL);
        let wake_at = self.driver.wake_at().into_iter().chain(next_check).min();
        let ready = wait_for(&wanted, wake_at.map(|moment| moment.saturating_duration_since(Instant::now())))?;
        let (clients, own) = ready.split_at(self.clients.len());

        if own[0] && self.tab.read_output() {
            self.driver.printed(&mut self.tab);
        }
        if own[5..].contains(&true) {
            self.driver.service_pipes(&mut self.tab);
        }
        if own[2] && self.stop.take() {
            self.tab.end.get_or_insert(End::Signalled);
        }
        if own[1] && self.children.take() {
            self.collect_children();
        }
        if own[3] || (own[4] && self.file_missed.take()) {
            self.put_files_back();
        }
        for index in (0..clients.len()).filter(|index| clients[*index]) {
            self.clients[index].receive().into_iter().for_each(|line| self.handle_line(index, &line));
        }
        if own[3] {
            self.accept_client();
        }
        self.run_timers(next_check);
        Ok(())
    }

    fn put_files_back(&mut self) {
        if self.files.is_abandoned(&self.tab) {
            self.tab.end.get_or_insert(End::Stopped);
        } else if self.files.put_back(&mut self.tab) {
            // A follower that could not read the journal has to try again.
            for client in &mut self.clients {
                if let ClientRole::Following { is_behind } = &mut client.role {
                    *is_behind = true;
                }
            }
        }
    }

    fn run_timers(&mut self, next_check: Option<Instant>) {
        let now = Instant::now();
        if self.driver.wake_at().is_some_and(|moment| moment <= now) {
            self.driver.wake(&mut self.tab);
        }
        if next_check.is_some_and(|moment| moment <= now) {
            self.last_check = now;
            if self.files.is_abandoned(&self.tab) {
                self.tab.end.get_or_insert(End::Stopped);
                return;
            }
            // If this fails, the next check tries again.
            let _ = crash_recovery::revive_if_crashed(&self.tab.spec.home);
        }
    }

    fn collect_children(&mut self) {
        let (program, interface, mut ended, mut has_lost_interface) =
            (self.tab.program, self.tab.interface, None, false);
        tree::reap(|pid, exit| {
            has_lost_interface |= Some(pid.unsigned_abs()) == interface;
            if Some(pid.unsigned_abs()) == program {
                ended = Some(exit);
            }
        });
        if has_lost_interface {
            self.tab.interface = None;
            self.driver.interface_exited(&mut self.tab);
        }
        if let Some(exit) = ended {
            self.tab.program = None;
            self.tab.drain_output();
            self.driver.exited(&mut self.tab, exit);
        }
    }

    fn accept_client(&mut self) {
        let Ok(client) =
            self.files.listener.accept().and_then(|(stream, _)| Connection::new(stream, &self.tab.spec.home))
        else {
            return;
        };
        if self.clients.len() >= MOST_CLIENTS {
            let silent = self.clients.iter().position(|client| matches!(client.role, ClientRole::Asking));
            let viewer = || self.clients.iter().position(|client| matches!(client.role, ClientRole::Viewing { .. }));
            self.clients.remove(silent.or_else(viewer).unwrap_or(0));
        }
        self.clients.push(client);
    }

    fn handle_line(&mut self, index: usize, line: &[u8]) {
        let answer = match serde_json::from_slice::<RequestLine>(line) {
            Ok(line) if line.version > VERSION => Some(Err(format!("this holder speaks version {VERSION}"))),
            Ok(line) if !self.permits(&self.clients[index], &line.ask) => Some(Err(match line.ask {
                _ if self.tab.spec.agent.is_sealed => "this tab is read-only",
                HolderRequest::Deliver { .. }
                | HolderRequest::Shell(_)
                | HolderRequest::Interrupt
                | HolderRequest::Permit { .. } => "only the daemon may do that to a tab",
                _ => "only the owner, from outside every tab, may do that to a tab",
            }
            .to_owned())),
            Ok(line) => self.act(index, line.ask),
            Err(error) => Some(Err(format!("the request cannot be read: {error}"))),
        };
        if let Some(answer) = answer {
            self.clients[index].answer(&answer);
        }
    }

    /// Whether this client may make this request. Otherwise an agent could type as the owner, or send another agent's
    /// hooks.
    fn permits(&self, client: &Connection, ask: &HolderRequest) -> bool {
        match ask {
            HolderRequest::Read { .. }
            | HolderRequest::CheckAccess
            | HolderRequest::Pulse
            | HolderRequest::LastOutput
            | HolderRequest::View { typing: false, .. }
            | HolderRequest::Resize(_) => true,
            HolderRequest::Hook(_) | HolderRequest::Spool { .. } => {
                matches!(&client.process_owner, Some(ProcessOwner::Launch(token)) if *token == self.tab.spec.token)
            }
            HolderRequest::Keys(_) => matches!(client.role, ClientRole::Viewing { typing: true, .. }),
            HolderRequest::Shell(_)
            | HolderRequest::Deliver { .. }
            | HolderRequest::Interrupt
            | HolderRequest::Permit { .. } => client.is_daemon,
            HolderRequest::View { typing: true, .. } => {
                client.process_owner.is_none() && !self.tab.spec.agent.is_sealed
            }
            HolderRequest::Follow | HolderRequest::Stop => client.process_owner.is_none(),
        }
    }

    fn act(&mut self, index: usize, ask: HolderRequest) -> Option<Answer> {
        match ask {
            HolderRequest::Follow => self.clients[index].role = ClientRole::Following { is_behind: false },
            HolderRequest::Deliver { id, text, as_user } => {
                let deliver = if as_user { Driver::deliver_as_user } else { Driver::deliver };
                if let Err(error) = deliver(&mut *self.driver, &mut self.tab, id, text) {
                    self.tab.died(format!("could not be given its message: {error}"));
                }
            }
            HolderRequest::Interrupt => self.driver.interrupt(&mut self.tab),
            HolderRequest::Permit { question, allows } => self.driver.permit(&mut self.tab, &question, allows),
            HolderRequest::Hook(event) => return Some(Ok(self.driver.hook(&mut self.tab, event))),
            HolderRequest::Read { lines } => return Some(Ok(self.tab.screen.text(lines))),
            HolderRequest::Spool { id, body } => {
                let stored = self.tab.journal.add_durably(&Fact::Spooled { id, body });
                return Some(stored.map(|()| String::new()).map_err(|error| error.to_string()));
            }
            HolderRequest::Shell(order) => self.driver.order(&mut self.tab, order),
            HolderRequest::Pulse => return Some(Ok(self.driver.progress_counter(&self.tab).to_string())),
            HolderRequest::CheckAccess => {
                let agent = &self.tab.spec.agent;
                let lack = (agent.access != Access::Full || agent.asks).then(|| "it was started without it".to_owned());
                return Some(lack.or_else(|| self.driver.missing_access(&self.tab)).map_or(Ok(String::new()), Err));
            }
            HolderRequest::LastOutput => return Some(Ok(self.tab.last_output())),
            HolderRequest::View { size, footer, typing, fits } => {
                let fits = typing || (fits && self.clients[index].process_owner.is_none());
                self.clients[index].role =
                    ClientRole::Viewing { painter: Painter::new(size, &footer, typing), typing, fits };
            }
            HolderRequest::Keys(keys) => {
                if keys.contains(&b'\r') && !matches!(self.tab.spec.agent.kind, Kind::Shell | Kind::Command) {
                    self.tab.record(Fact::Typed);
                }
                self.driver.typed(&mut self.tab, &keys);
                return None;
            }
            HolderRequest::Resize(size) => {
                if let ClientRole::Viewing { painter, .. } = &mut self.clients[index].role {
                    painter.resize(size);
                }
                return None;
            }
            HolderRequest::Stop => drop(self.tab.end.get_or_insert(End::Stopped)),
        }
        Some(Ok(String::new()))
    }

    /// Flushes the journal, and updates each client that has read all that it was sent.
    fn publish(&mut self) {
        let has_news = self.tab.journal.flush();
        self.clients.retain(|client| !client.is_closed);
        let sizes = self.clients.iter().filter_map(|client| match &client.role {
            ClientRole::Viewing { painter, typing, fits: true } => Some((*typing, painter.area())),
            _ => None,
        });
        self.tab.resize(sizes.max_by_key(|(typing, _)| *typing).map_or(Size::DEFAULT, |(_, size)| size));
        for client in &mut self.clients {
            client.send(&[]);
            let is_free = !client.has_output();
            let update = match &mut client.role {
                ClientRole::Following { is_behind } => {
                    *is_behind |= has_news;
                    (is_free && std::mem::take(is_behind)).then(|| "\n".to_owned())
                }
                ClientRole::Viewing { painter, .. } if is_free => painter.paint(&self.tab.screen),
                _ => None,
            };
            client.send(update.unwrap_or_default().as_bytes());
        }
    }

    fn is_part_of_a_shutdown(&self) -> bool {
        let began = Instant::now();
        while let Some(left) = SHUTDOWN_SPREAD.checked_sub(began.elapsed()) {
            if self.stop.take() || wait_for(&[(self.stop.as_fd(), PollFlags::POLLIN)], Some(left)).is_err() {
                return true;
            }
        }
        self.stop.take()
    }

    fn shut_down(mut self, mut end: End) -> io::Result<()> {
        if matches!(end, End::Died { .. }) && self.is_part_of_a_shutdown() {
            end = End::Signalled;
        }
        self.tab.drain_output();
        let (screen, output) = (self.tab.screen.text(KEPT_LINES), self.tab.last_output());
        let output = if matches!(end, End::Died { .. }) { self.tab.with_denials(output) } else { output };
        tree::end_descendants(|| self.tab.drain_output());
        self.driver.finish(&mut self.tab);
        self.put_files_back();
        // Errors are ignored, so that the final fact is always written.
        let _ = fs::remove_dir_all(self.tab.folder.scratch());
        self.tab.sandbox = None;
        let _ = fs::write(self.tab.folder.last_screen(), screen);
        self.tab.record(Fact::Ended { end, output });
        while !self.tab.journal.flush() && self.tab.folder.journal().exists() {
            thread::sleep(CHECK_INTERVAL);
        }
        fs::remove_file(self.tab.folder.socket())
    }
}
