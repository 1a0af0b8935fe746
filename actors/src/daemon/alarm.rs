//! Tells the owner that the daemon has to stop. A notice cannot do that, since it would have to be stored.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use jiff::Timestamp;
use nightcrew_core::{
    api::view::NoticeView,
    ids::NoticeId,
    state::{Effect, TeamConfig},
};
use nightcrew_workers::git::Watch;
use tokio::sync::{mpsc, watch};

use super::Daemon;
use crate::{checkouts::git_for, effects::EffectRunner};

impl Daemon {
    /// Runs each notify command that an open Team has, once.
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
        join_all(by_command.into_values().map(|config| self.notify(view(&config.name), config))).await;
    }

    /// Runs the notify command once, for a notice that is in no Team's rows.
    pub(super) async fn notify(&self, view: NoticeView, config: Arc<TeamConfig>) {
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
            links: self.links.clone(),
            locks: Default::default(),
            forges: self.forges.clone(),
            pull_request: None,
            cancelled,
        };
        runner.run(&Effect::Notify { notice: NoticeId(0), json, text }).await;
    }
}
