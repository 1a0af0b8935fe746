//! Simulates several Teams landing on one destination, while the owner's files get in the way and the daemon restarts.

use nightcrew_core::{
    Context,
    api::{Caller, LandingRequest, NewTeam, SettingsRequest},
    create_team, decide,
    ids::TeamId,
    input::*,
    state::{Effect, Pending, PlanState, Seat, TabAction, Team, TurnEnd, WaveStep},
    views,
};
use nightcrew_schedules::{Moment, Wait};

use super::dice::Dice;
use crate::{
    bench::{change, context, from_rows, new_team, plan, rows_of},
    outcomes::{failure_of, success_of},
};

const NAMES: [&str; 3] = ["one", "two", "three"];

struct World {
    dice: Dice,
    teams: Vec<Team>,
    awake: Moment,
    /// The destination's tip, as the number of waves that have landed.
    tip: usize,
    /// The Teams that wait for their turn, in order of arrival, tracked independently of their tickets.
    line: Vec<usize>,
    /// How often a wave that had waited for the owner was tried again during another Team's turn.
    late_retries: usize,
}

impl World {
    /// Each Team has two command tasks, one after the other, which the rules orchestrate.
    fn new(seed: u64) -> Self {
        let team = |name: &str| {
            let mut file = plan(&["a", "b"]);
            file.tasks.iter_mut().for_each(|task| task.run = Some("true".into()));
            file.tasks[1].needs = Some(vec![file.tasks[0].id.clone().unwrap()]);
            let new = NewTeam { name: Some(name.into()), ..new_team(Seat::Rules, false, file) };
            create_team(new, TeamId(name.into()), name.into(), &[], Default::default(), context(Moment::default(), 0))
                .unwrap()
                .team
        };
        Self {
            dice: Dice(seed),
            teams: NAMES.map(team).into(),
            awake: Moment::default(),
            tip: 0,
            line: Vec::new(),
            late_retries: 0,
        }
    }

    fn apply(&mut self, index: usize, input: Input) {
        let before = self.teams[index].clone();
        let rivals = self.teams.iter().filter_map(|team| team.as_rival_of(&before)).collect();
        let context = Context { rivals, ..context(self.awake, self.dice.roll().into()) };
        let Ok(decision) = decide(&before, input, context.clone()) else { return };
        let team = decision.team;
        let is_landing =
            |team: &Team| team.has_effect(|effect| matches!(effect, Effect::Stage { .. } | Effect::Advance { .. }));
        let is_new = |pending: &&Pending| before.effects.get(&pending.id).is_none();
        let started = team.effects.values().filter(is_new).map(|pending| &pending.effect);
        let (was_staging, was_retrying) = (
            before.waves.step == WaveStep::Staging,
            matches!(before.waves.step, WaveStep::Advancing { obstacle: Some(_), .. }),
        );
        for effect in started.filter(|effect| matches!(effect, Effect::Stage { .. } | Effect::Advance { .. })) {
            assert!(
                (0..NAMES.len()).all(|other| other == index || !is_landing(&self.teams[other])),
                "two Teams land at once"
            );
            let has_not_landed = team.waves.queue.front() == before.waves.queue.front();
            let goes_on =
                if matches!(effect, Effect::Advance { .. }) { was_staging } else { was_retrying && has_not_landed };
            assert!(goes_on || self.line.first().is_none_or(|first| *first == index), "a Team jumps the line");
        }
        let ticket = |team: &Team| team.waves.in_line.as_ref().map(|place| place.ticket);
        if ticket(&team) != ticket(&before) {
            self.line.retain(|waiting| *waiting != index);
            self.line.extend(ticket(&team).map(|_| index));
            self.late_retries +=
                usize::from(ticket(&team).is_some() && matches!(before.waves.step, WaveStep::Waiting { .. }));
        }
        if let Some(place) = &team.waves.in_line {
            let waits = views::why(&team, None, &context).unwrap();
            assert!(
                waits.iter().any(|wait| wait.text.contains(&format!("after Team {}", place.behind))),
                "why is silent"
            );
            assert!(decision.wake_at.is_some(), "a Team in the line has no timer");
        }
        self.teams[index] = team;
    }

    fn finish_effect(&mut self, index: usize, is_stormy: bool) {
        let Some(pending) = self.teams[index].effects.values().next().cloned() else { return };
        let outcome = match (&pending.effect, success_of(&pending.effect)) {
            (_, Outcome::Landing(LandingOutcome::Stage(Ok(wave)))) => {
                Outcome::Landing(LandingOutcome::Stage(Ok(StagedWave { base: self.tip.to_string(), ..wave })))
            }
            (Effect::Advance { base, .. }, _) if *base != self.tip.to_string() => {
                Outcome::Landing(LandingOutcome::Advance(Err(AdvanceFailure::Outdated)))
            }
            (effect @ Effect::Advance { .. }, _) if is_stormy && self.dice.percent(50) => {
                failure_of(effect, "files are in the way")
            }
            (Effect::Advance { .. }, done) => {
                self.tip += 1;
                done
            }
            (_, done) => done,
        };
        self.apply(index, Input::Done { effect: pending.id, outcome });
        let Effect::Tab { tab, launch, action } = pending.effect else { return };
        let facts = match action {
            TabAction::Launch(_) => vec![Fact::Ready],
            TabAction::Deliver { id, .. } => vec![
                Fact::TurnStarted,
                Fact::Taken { delivery: id },
                Fact::TurnEnded { end: TurnEnd::Completed, reply: String::new() },
            ],
            _ => vec![Fact::Ended { end: LaunchEnd::Halted, output: Output::Empty }],
        };
        for fact in facts {
            let cursor = self.teams[index].tabs[&tab].launch.as_ref().map_or(0, |launch| launch.cursor + 1);
            self.apply(index, Input::Fact { tab, launch: launch.clone(), cursor, fact });
        }
    }

    fn step(&mut self, is_stormy: bool) {
        let index = self.dice.below(NAMES.len());
        match self.dice.below(20) {
            0 if is_stormy => self.teams[index] = from_rows(rows_of(&self.teams[index])),
            1 if is_stormy => self.apply(
                index,
                Input::Request { caller: Caller::Owner, request: change(LandingRequest::TaskLand { ids: Vec::new() }) },
            ),
            2 if is_stormy => {
                let id = self.teams[index].counter.notices.to_string();
                self.apply(
                    index,
                    Input::Request {
                        caller: Caller::Owner,
                        request: change(SettingsRequest::NoticeAnswer { id, choice: "retry".into(), text: None }),
                    },
                );
            }
            0..6 => {
                self.awake = Wait::seconds(1).after(self.awake);
                self.apply(index, Input::Tick);
            }
            _ => self.finish_effect(index, is_stormy),
        }
    }
}

#[test]
fn teams_land_one_at_a_time_in_the_order_they_came_also_when_they_retry() {
    let mut late_retries = 0;
    for seed in 0..100 {
        let mut world = World::new(seed);
        (0..200).for_each(|_| world.step(true));
        let is_done = |world: &World| world.teams.iter().all(|team| team.plan.state == PlanState::Complete);
        let has_ended = (0..2000).any(|_| {
            world.step(false);
            is_done(&world)
        });
        assert!(has_ended && world.tip == 2 * NAMES.len(), "seed {seed} has landed {} waves", world.tip);
        late_retries += world.late_retries;
    }
    assert!(late_retries > 0, "no retry ever met another Team's turn");
}
