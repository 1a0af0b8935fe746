//! Simulates failures that are no Worker's fault, and an owner who changes the config of a running Team.

use nightcrew_core::{
    api::{Caller, Code, EventKind, SettingsRequest},
    input::{GitReport, Input, LandingOutcome, LaneFailure, LaneOutcome, Outcome},
    state::{Blame, Cause, ConfigSources, Effect, LaneAction, LoadedConfig, SandboxSettings, Settings, Subject, Team},
};

use super::world::World;

impl World {
    /// The outcome of an effect that runs into the present outage.
    pub fn holdup_of(&mut self, effect: &Effect) -> Option<Outcome> {
        let cause = self.outage?;
        let is_git = cause == Cause::Host;
        let blame = Blame { cause, reason: "an outage".into(), is_git, tip: Some(self.repository.tip()) };
        let breaks_setup = |task| cause != Cause::Destination && self.team.tasks[task].in_place.is_none();
        Some(match effect {
            Effect::Lane { action: LaneAction::Prepare { .. }, task, .. } if breaks_setup(task) => {
                Outcome::Lane(LaneOutcome::Prepare(Err(LaneFailure::HeldUp(blame))))
            }
            Effect::Lane { action: LaneAction::SetUp { .. }, task, .. } if breaks_setup(task) => {
                Outcome::Lane(LaneOutcome::SetUp(Err(LaneFailure::HeldUp(blame))))
            }
            Effect::Lane { action: LaneAction::Check { .. }, .. } => {
                Outcome::Lane(LaneOutcome::Check(Err(LaneFailure::HeldUp(blame))))
            }
            Effect::Lane { action: LaneAction::Confine { .. }, .. } if is_git => {
                Outcome::Lane(LaneOutcome::Confine(Err(LaneFailure::HeldUp(blame))))
            }
            Effect::Stage { .. } => Outcome::Landing(LandingOutcome::Stage(Err(blame))),
            _ => return None,
        })
    }

    pub fn change_surroundings(&mut self) {
        match self.dice.below(10) {
            8 | 9 => self.report_from_git(),
            0..3 => self.outage = self.dice.pick(&[Cause::Destination, Cause::Environment, Cause::Host]),
            3 => {
                self.outage = None;
                self.repository.commit_as_owner();
            }
            4 | 5 => self.edit_config(),
            6 => drop(self.ask(Caller::Owner, SettingsRequest::ConfigReload)),
            _ => {
                let setup = self.dice.roll().to_string();
                let _ = self.ask(Caller::Owner, SettingsRequest::ConfigPropose { setup, reason: None });
            }
        }
    }

    fn report_from_git(&mut self) {
        let working = self.team.effects.iter().filter(|(_, pending)| pending.effect.is_work());
        let effects: Vec<_> = working.map(|(id, _)| *id).collect();
        let slow = GitReport::Slow { command: "git merge".into(), left: std::time::Duration::from_secs(570) };
        let report = self.dice.pick(&[
            slow.clone(),
            slow,
            GitReport::NoLongerSlow,
            GitReport::Repair("a lock".into()),
            GitReport::WaitsForGates(true),
        ]);
        if let Some((effect, report)) = self.dice.pick(&effects).zip(report) {
            self.apply(Input::Git { effect, report }).unwrap();
        }
    }

    fn edit_config(&mut self) {
        let (own, word) = (self.team.config.settings.clone(), self.dice.roll().to_string());
        let check = own.check.as_ref().map(|_| word.clone());
        let (max_workers, autorun) = (1 + self.dice.below(3), self.dice.percent(50));
        let sandbox = SandboxSettings { enabled: self.dice.percent(60), ..own.sandbox.clone() };
        let settings = Settings {
            warm_lanes: self.dice.below(3) as u8,
            check,
            setup: Some(word.clone()),
            max_workers,
            autorun,
            sandbox,
            ..own.clone()
        };
        let config =
            Box::new(LoadedConfig { settings, sources: ConfigSources { digest: word, ..ConfigSources::default() } });
        let config =
            if self.dice.percent(20) { Err(Code::BadFile.because("It is broken.", "Mend it.")) } else { Ok(config) };
        let missing_program = self.dice.percent(20).then(|| "/gone".into());
        self.apply(Input::Surroundings { config, missing_program }).unwrap();
        assert!(self.team.config.settings == own, "settings change without the owner's word");
    }
}

/// What must hold between one state and the next.
pub fn check(before: &Team, after: &Team, kinds: &[EventKind]) {
    let is_slow = after.effects.values().any(|pending| pending.slow_git.is_some());
    assert!(
        is_slow || after.notices.values().all(|notice| notice.subject != Subject::SlowGit),
        "a notice outlasts its command"
    );
    for task in after.tasks.current().values() {
        let (Some(holdup), Some(earlier)) = (&task.holdup, before.tasks.get(&task.spec.id)) else { continue };
        let costs = |task: &nightcrew_core::state::Task| (task.corrections, task.bounces, task.failures);
        // A Worker can also die while its check is held up, before or after it is ready.
        let has_another_cause = [EventKind::TaskDispatched, EventKind::WorkerLost, EventKind::TabLost]
            .iter()
            .any(|kind| kinds.contains(kind));
        // And it can end a turn of its own without a report.
        let is_for_its_turn = kinds.contains(&EventKind::TurnEnded) && task.is_being_worked();
        assert!(costs(task) == costs(earlier) || has_another_cause || is_for_its_turn, "a holdup costs a retry");
        let notices = after.notices.values().filter(|notice| notice.subject == Subject::Holdup(holdup.blame.cause));
        assert!(notices.count() == 1 || !after.is_open(), "a task is held up in silence");
    }
}
