//! The loop that keeps the owner's phone up to date, and acts on its taps.
//!
//! It reads the Teams from the directory and waits for no actor, so a parked Team cannot silence it.

use std::{panic::AssertUnwindSafe, path::PathBuf, sync::Arc, time::Duration};

use futures_util::FutureExt;
use jiff::Timestamp;
use nightcrew_core::{
    api::{
        Caller, SettingsRequest, TeamChange,
        view::{NoticeView, PhoneView},
    },
    input::Input,
    phone::{Alert, Message, Outgoing, Tap, alerts_of},
    state::Environment,
};
use nightcrew_schedules::Wait;
use tokio::{
    sync::{Notify, oneshot, watch},
    time::{sleep, timeout},
};

use super::{
    Daemon,
    phone_link::{PhoneLink, Saved},
    restarted,
};
use crate::{inputs::Apply, ntfy::Client, root::FindTeams, supervision::back_off};

/// The wait after a change, in which a burst gathers and a notice that closes at once is never pushed.
pub(super) const GATHER: Duration = Duration::from_secs(1);
/// How long a tap or a status waits for the other side. A Team still acts on a tap that it has been given.
const PATIENCE: Duration = Duration::from_secs(8);

/// What the loop shares with the rest of the daemon.
#[derive(Default)]
pub(super) struct PhoneHandle {
    pub view: watch::Sender<Option<PhoneView>>,
    /// Those who wait for the loop to read the config and try again.
    askers: std::cell::RefCell<Vec<oneshot::Sender<()>>>,
    asked: Notify,
}

fn random() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl Daemon {
    pub(super) async fn run_phone(self) {
        for failures in 1.. {
            let _ = AssertUnwindSafe(self.serve_phone()).catch_unwind().await;
            back_off(failures).await;
        }
    }

    pub(super) async fn phone_status(&self) -> Option<PhoneView> {
        let (done, tried) = oneshot::channel();
        self.phone.askers.borrow_mut().push(done);
        self.phone.asked.notify_one();
        let _ = timeout(PATIENCE, tried).await;
        self.phone.view.borrow().clone()
    }

    async fn serve_phone(&self) {
        let (mut link, mut changes) = (None, self.changes());
        loop {
            let askers = self.phone.askers.take();
            let misread = self.follow_settings(&mut link).err();
            let mut wake_at = None;
            if let Some(link) = &mut link {
                askers.iter().for_each(|_| link.try_now());
                wake_at = self.catch_up(link).await;
            }
            self.show_phone(link.as_ref(), misread);
            drop(askers);
            let due = async { sleep(Wait::spanning(Timestamp::now(), wake_at?).into()).map(Some).await };
            let heard = async { Some(link.as_mut()?.hear().await) };
            let body = tokio::select! {
                Some(body) = heard => body,
                () = changes.next() => sleep(GATHER).map(|()| None).await,
                () = self.phone.asked.notified() => None,
                Some(()) = due => None,
            };
            if let Some((body, link)) = body.zip(link.as_mut()) {
                self.take_tap(&body, link).await;
            }
        }
    }

    /// The owner's config file and the environment, as the newest Team or intake has them.
    fn phones_owner(&self) -> Option<(PathBuf, Environment)> {
        match self.known_configs().pop() {
            Some(config) => Some(((self.installation.config_files)(&config)[0].clone(), config.environment.clone())),
            None => Some((Saved::read(&self.home)?.owners_file, Environment::new())),
        }
    }

    /// While the file cannot be read, the link stays as it is.
    fn follow_settings(&self, link: &mut Option<PhoneLink>) -> Result<(), String> {
        let Some((file, environment)) = self.phones_owner() else { return Ok(()) };
        let settings = (self.installation.read_ntfy)(&file).map_err(|refusal| refusal.message)?;
        if link.as_ref().map(|link| &link.settings) != settings.as_ref() {
            *link = settings.map(|settings| PhoneLink::open(&self.home, settings, file));
        }
        if let Some(link) = link {
            link.environment = Arc::new(environment);
        }
        Ok(())
    }

    fn show_phone(&self, link: Option<&PhoneLink>, misread: Option<String>) {
        // A Team has a notice of its own for a config file that cannot be read.
        let unread = misread
            .filter(|_| self.home.phone().exists())
            .map(|why| PhoneView { trouble: Some(why), ..PhoneView::default() });
        let view = link.map(PhoneLink::view).or(unread);
        self.phone.view.send_if_modified(|old| std::mem::replace(old, view.clone()) != view);
    }

    fn alerts(&self) -> Vec<Alert> {
        let faults = self.faults().into_iter().chain(self.page.view().as_notice()).map(Alert::of_fault);
        self.directory.all().iter().flat_map(|team| alerts_of(team)).chain(faults).collect()
    }

    /// Sends all that is due. Returns when there is more to do.
    async fn catch_up(&self, link: &mut PhoneLink) -> Option<Timestamp> {
        loop {
            let held_until = link.phone.update(&self.alerts(), Timestamp::now(), &mut random);
            link.keep_listening().await;
            if !link.send_next(self.page.view().address.as_deref()).await {
                link.save().await;
                return held_until.into_iter().chain(link.retry_at()).min();
            }
        }
    }

    async fn take_tap(&self, body: &str, link: &mut PhoneLink) {
        let Some(tap) = link.phone.tap(body, &self.alerts(), &mut random) else { return };
        let refusal = timeout(PATIENCE, self.answer_tap(&tap)).await.unwrap_or(Ok(())).err();
        link.phone.answered(
            &tap,
            refusal.as_ref().map(|refusal| refusal.message.as_str()),
            &self.alerts(),
            &mut random,
        );
    }

    async fn answer_tap(&self, tap: &Tap) -> Result<(), nightcrew_core::api::Refusal> {
        let (_, team) = self.root.send(FindTeams::Named(tap.team.0.clone())).await.map_err(restarted)??.remove(0);
        let answer = SettingsRequest::NoticeAnswer { id: tap.notice.clone(), choice: tap.choice.clone(), text: None };
        let input = Input::Request { caller: Caller::Owner, request: TeamChange::Settings(answer) };
        team.send(Apply { request: Some(tap.request.clone()), input }).await.map_err(restarted)?.map(drop)
    }

    /// One try, for a daemon that is about to stop.
    pub(super) async fn push_alarm(&self, notice: &NoticeView) -> Option<()> {
        let (file, environment) = self.phones_owner()?;
        let client = Client::new(&(self.installation.read_ntfy)(&file).ok()??, &file, &environment).await.ok()?;
        let message = Message::plain(random(), "nightcrew has stopped", &notice.text, true);
        client.send(&Outgoing::Publish(message), None).await.ok()
    }
}
