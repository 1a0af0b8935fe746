//! Answers `run --pr` and the requests about intakes. The forge is asked here, beforehand, so that the Root never waits
//! for it.

use std::{path::Path, sync::Arc};

use jiff::Timestamp;
use nightcrew_core::{
    api::{Call, Code, NewTeam, Refusal, Reply, view::IntakeView},
    ids::TeamId,
    registry,
    state::{ConfigSources, Environment, ForgeFailure, Intake, IntakeOrder, Place, Settings, TeamConfig},
    views,
};

use super::{Daemon, json};
use crate::{checkouts::workplace_of, forge::Session, root::RegistryChange};

fn refusal(failure: ForgeFailure) -> Refusal {
    match failure {
        ForgeFailure::Refused(reason) => {
            Code::ForgeRefused.because(reason, "`nightcrew doctor` checks the forge and the token.")
        }
        ForgeFailure::Unavailable { reason, .. } => {
            Code::ForgeUnavailable.because(reason, "Try again later. `nightcrew doctor` checks the forge.")
        }
    }
}

impl Daemon {
    /// The configuration with which git and the notify command run where there is no Team.
    pub(super) fn config_without_a_team(
        &self,
        place: &Place,
        settings: &Settings,
        sources: &Option<ConfigSources>,
        environment: &Environment,
    ) -> TeamConfig {
        let (place, settings, sources, environment) =
            (place.clone(), settings.clone(), sources.clone(), environment.clone());
        TeamConfig {
            id: TeamId("intake".into()),
            name: "intake".into(),
            created_at: Timestamp::now(),
            folder: self.home.team("intake"),
            place,
            settings,
            sources,
            environment,
        }
    }

    /// `environment` loses the variables that hold the token.
    async fn find_forge(
        &self,
        config: &TeamConfig,
        base: Option<String>,
        environment: &mut Environment,
    ) -> Result<Session, Refusal> {
        let unknown = |reason| {
            Code::NoForge.because(reason, "Add a remote, or set that under [forge]. `nightcrew doctor` checks it.")
        };
        let mut session = Session::discover(&self.forges, &config.settings.forge, base, workplace_of(config))
            .await
            .map_err(unknown)?
            .map_err(refusal)?;
        session.withhold_token(environment).await.map_err(refusal)?;
        Ok(session)
    }

    pub(super) async fn make_team(&self, call: &Call, mut new: NewTeam) -> Reply {
        if let Some(mut order) = new.pull_request.take() {
            if let Some(reply) = self.receipt(call).await? {
                return reply;
            }
            let config = self.config_without_a_team(&new.place, &new.settings, &new.sources, &new.environment);
            let session = self.find_forge(&config, order.base.clone(), &mut new.environment).await?;
            let issue = match order.issue {
                Some(number) => Some(session.issue(number).await.map_err(refusal)?),
                None => None,
            };
            new.tip = Some(session.base_tip().await.map_err(refusal)?);
            order.found = Some((session.forge, issue));
            new.pull_request = Some(order);
        }
        self.write_registry(call, RegistryChange::CreateTeam(Box::new(new))).await
    }

    pub(super) async fn add_intake(&self, call: &Call, mut order: IntakeOrder) -> Reply {
        registry::require_sound_intake(&order)?;
        let config = self.config_without_a_team(&order.place, &order.settings, &order.sources, &order.environment);
        let session = self.find_forge(&config, order.base.clone(), &mut order.environment).await?;
        session.base_tip().await.map_err(refusal)?;
        let has_label = session.has_label(order.label.clone()).await.map_err(refusal)?;
        let warning = (!has_label)
            .then(|| format!("{} has no label {} of its own so far.", session.forge.repository, order.label));
        let key = Intake::key_of(&order.place.git_folder, &order.label);
        self.write_registry(call, RegistryChange::AddIntake(Box::new((order, session.forge)))).await?;
        json(self.registry().intakes.get(&key).map(|intake| IntakeView { warning, ..self.intake_view(intake) }))
    }

    pub(super) async fn remove_intake(&self, call: &Call, label: &str, git_folder: Option<&Path>) -> Reply {
        let stored = self.registry();
        let intake = registry::intake_named(&stored, label, git_folder)?;
        self.write_registry(call, RegistryChange::RemoveIntake(intake.key())).await?;
        json(self.intake_view(intake))
    }

    pub(super) fn intake_view(&self, intake: &Intake) -> IntakeView {
        let all = self.directory.all();
        views::intake(intake, &self.registry(), &all.iter().map(Arc::as_ref).collect::<Vec<_>>(), Timestamp::now())
    }

    pub(super) fn intake_views(&self) -> Vec<IntakeView> {
        self.registry().intakes.values().map(|intake| self.intake_view(intake)).collect()
    }

    /// Keeps only the variables that a Team or an intake has had to do without.
    pub(super) fn remember_forge_variables(&self, environment: &Environment) {
        let (teams, stored) = (self.directory.all(), self.registry());
        let forges = teams
            .iter()
            .filter_map(|team| Some(&team.pull_request.as_ref()?.forge))
            .chain(stored.intakes.values().map(|intake| &intake.forge));
        let names = forges.flat_map(|forge| forge.withheld.keys());
        self.forges.remember(names.filter_map(|name| Some((name.clone(), environment.get(name)?.clone()))).collect());
    }
}
