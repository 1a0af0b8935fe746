//! Gives the notify command what no Team's rows can hold: that a Team is parked, that an intake, the phone or the web
//! page is in trouble, and that the daemon has to stop.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::{join, join_all, select_all};
use jiff::Timestamp;
use nightcrew_core::{
    api::view::{IntakeView, NoticeView, ParkedView, PhoneView},
    ids::NoticeId,
    input::{Outcome, TeamOutcome},
    state::{Effect, Registry, TeamConfig},
};
use nightcrew_schedules::{Backoff, Wait};
use nightcrew_workers::git::Watch;
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
    time::sleep,
};

use super::{Daemon, phone::GATHER};
use crate::{checkouts::git_for, effects::EffectRunner};

const NOTIFY_AGAIN: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(30) };

/// Tells when a Team, the list of parked ones, the registry or the web page has changed.
pub(super) struct Changes {
    signals: [watch::Receiver<()>; 3],
    registry: watch::Receiver<Arc<Registry>>,
}

impl Changes {
    pub async fn next(&mut self) {
        tokio::select! {
            _ = select_all(self.signals.iter_mut().map(|signal| Box::pin(signal.changed()))) => {}
            Ok(()) = self.registry.changed() => {}
        }
    }
}

impl Daemon {
    pub(super) fn changes(&self) -> Changes {
        Changes {
            signals: [self.directory.subscribe(), self.parked.subscribe(), self.page.subscribe()],
            registry: self.registry.clone(),
        }
    }

    /// The notices of parked Teams and of intakes.
    pub(super) fn faults(&self) -> Vec<NoticeView> {
        let (parked, intakes) = (self.parked.list(), self.intake_views());
        parked.iter().map(ParkedView::as_notice).chain(intakes.iter().filter_map(IntakeView::as_notice)).collect()
    }

    /// The config of each Team, also of one whose other rows cannot be read, and of each intake. The newest is last.
    pub(super) fn known_configs(&self) -> Vec<Arc<TeamConfig>> {
        let registry = self.registry();
        let of_intakes = registry
            .intakes
            .values()
            .map(|intake| Arc::new(TeamConfig { created_at: intake.added_at, ..self.config_of(intake) }));
        let of_teams = self.directory.all().into_iter().map(|team| team.config.clone());
        let mut configs: Vec<_> = of_teams.chain(self.unreadable.iter().cloned()).chain(of_intakes).collect();
        configs.sort_by_key(|config| config.created_at);
        configs
    }

    /// Runs the notify command for each such notice, until that succeeds or the notice is gone.
    pub(super) async fn announce_faults(self) {
        let (mut changes, mut phone) = (self.changes(), self.phone.view.subscribe());
        // An intake's trouble is stored, so the last daemon has announced it.
        let stored = self.intake_views().into_iter().filter_map(|intake| intake.as_notice());
        let mut announced: BTreeMap<String, JoinHandle<()>> =
            stored.map(|notice| (notice.id, actix::spawn(async {}))).collect();
        loop {
            let of_phone = phone.borrow_and_update().as_ref().and_then(PhoneView::as_notice);
            let open = self.faults().into_iter().chain(of_phone).chain(self.page.view().as_notice());
            let open: BTreeMap<String, NoticeView> = open.map(|notice| (notice.id.clone(), notice)).collect();
            announced.extract_if(.., |id, _| !open.contains_key(id)).for_each(|(_, task)| task.abort());
            for (id, notice) in open {
                announced.entry(id).or_insert_with(|| actix::spawn(self.clone().announce(notice)));
            }
            tokio::select! {
                () = changes.next() => sleep(GATHER).await,
                _ = phone.changed() => {}
            }
        }
    }

    /// Uses the command of the notice's own Team or intake, or if there is no such thing, the newest.
    async fn announce(self, notice: NoticeView) {
        let (registry, configs) = (self.registry(), self.known_configs());
        let intake = registry.intakes.values().find(|intake| notice.id == format!("intake.{}", intake.order.label));
        let team = configs.iter().rfind(|config| notice.id == format!("{}.parked", config.name));
        let own = intake.map(|intake| Arc::new(self.config_of(intake))).or(team.or(configs.last()).cloned());
        let Some(config) = own.filter(|config| config.settings.notify.is_some()) else { return };
        for failures in 1.. {
            if self.notify(notice.clone(), config.clone()).await {
                return;
            }
            sleep(Duration::from(NOTIFY_AGAIN.after(failures))).await;
        }
    }

    /// Runs each notify command that an open Team has, once, and tells the phone.
    pub async fn sound_alarm(&self, text: &str) {
        let open = self.directory.all().into_iter().filter(|team| team.is_open());
        let by_command: BTreeMap<_, _> =
            open.filter_map(|team| Some((team.config.settings.notify.clone()?, team.config.clone()))).collect();
        let view = |team: &str| NoticeView {
            id: format!("{team}.store"),
            team: team.into(),
            at: Timestamp::now(),
            text: text.into(),
            ..Default::default()
        };
        let commands = join_all(by_command.into_values().map(|config| self.notify(view(&config.name), config)));
        join(commands, self.push_alarm(&view("daemon"))).await;
    }

    /// Runs the notify command once, and returns whether it has succeeded.
    async fn notify(&self, view: NoticeView, config: Arc<TeamConfig>) -> bool {
        let (json, text) = (
            serde_json::json!(view).to_string(),
            format!("nightcrew {}: {}", view.id, nightcrew_core::escape_controls(&view.text)),
        );
        let (_never_set, cancelled) = watch::channel(false);
        let runner = EffectRunner {
            home: self.home.clone(),
            git: git_for(&config),
            watch: Arc::new(Watch::new(cancelled.clone(), mpsc::unbounded_channel().0)),
            config,
            repo: Default::default(),
            directory: self.directory.clone(),
            links: self.links.clone(),
            locks: Default::default(),
            forges: self.forges.clone(),
            pull_request: None,
            remote_lane: None,
            cancelled,
        };
        let outcome = runner.run(&Effect::Notify { notice: NoticeId(0), json, text }).await;
        matches!(outcome, Outcome::Team(TeamOutcome::Notify(Ok(()))))
    }
}
