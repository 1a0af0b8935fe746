//! A default success and a default failure for each effect, for the fake machines.

use nightcrew_core::{
    input::*,
    state::{Blame, Cause, Check, Effect, ForgeFailure, LaneAction, TabAction},
};

pub fn success_of_action(action: &TabAction) -> TabOutcome {
    use TabAction::*;
    match action {
        Launch(_) => TabOutcome::Launch(Ok(())),
        ReadOutput => TabOutcome::ReadOutput(Output::Empty),
        Probe => TabOutcome::Probe(None),
        Health { .. } => TabOutcome::Health(Ok(())),
        CheckAccess => TabOutcome::CheckAccess(Ok(())),
        Rebind { .. } => TabOutcome::Rebind(Ok(None)),
        Deliver { .. } | Interrupt | Permit { .. } | Stop | Shell(_) | Vacate { .. } | AllowPushes { .. } => {
            TabOutcome::Sent
        }
    }
}

pub fn success_of(effect: &Effect) -> Outcome {
    let green = || Check::new("test", "true", true, String::new());
    let lane = LaneFacts { head: "head".into(), ahead: 1, changes_files: true, ..LaneFacts::default() };
    match effect {
        Effect::Tab { action, .. } => Outcome::Tab(success_of_action(action)),
        Effect::Lane { action, .. } => Outcome::Lane(match action {
            LaneAction::Prepare { .. } => LaneOutcome::Prepare(Ok(Preparation::Ready(Prepared::default()))),
            LaneAction::SetUp { .. } => LaneOutcome::SetUp(Ok(())),
            LaneAction::Confine { .. } => LaneOutcome::Confine(Ok(Confined::default())),
            LaneAction::Check { .. } => LaneOutcome::Check(Ok(Checked {
                lane,
                commands: vec![green()],
                diff: Some(Ok("+x".into())),
                ..Checked::default()
            })),
            LaneAction::TryMerge { .. } => LaneOutcome::TryMerge(None),
            LaneAction::Fetch => LaneOutcome::Fetch,
            LaneAction::Recall { .. } => LaneOutcome::Recall(Ok(())),
            LaneAction::Inspect { .. } => LaneOutcome::Inspect(Ok(lane)),
            LaneAction::Remove { keeps_output: true, .. } => LaneOutcome::KeptWarm(2),
            LaneAction::Remove { .. } => LaneOutcome::Remove(Removal::Removed),
        }),
        Effect::Stage { lanes, .. } => {
            let merges = lanes.iter().map(|lane| (lane.task.clone(), Merge::Made("merge".into()))).collect();
            let wave = StagedWave { base: "base".into(), head: "merge".into(), merges, checks: vec![green()] };
            Outcome::Landing(LandingOutcome::Stage(Ok(wave)))
        }
        Effect::Advance { .. } => Outcome::Landing(LandingOutcome::Advance(Ok(()))),
        Effect::ReleaseGate { .. } => {
            Outcome::Landing(LandingOutcome::ReleaseGate(Ok(Released { commit: "merge".into(), check: green() })))
        }
        Effect::ReadTip => Outcome::Landing(LandingOutcome::ReadTip(Ok("base".into()))),
        Effect::RemoveStage => Outcome::Landing(LandingOutcome::RemoveStage),
        Effect::WarmUp { .. } => Outcome::Team(TeamOutcome::WarmUp(Some(1))),
        Effect::GiveUpWarmLanes { .. } => Outcome::Team(TeamOutcome::GiveUpWarmLanes),
        Effect::PrepareCanonical => Outcome::Team(TeamOutcome::PrepareCanonical(Ok(()))),
        Effect::RemoveCanonical => Outcome::Team(TeamOutcome::RemoveCanonical(Removal::Removed)),
        Effect::Test { .. } => Outcome::Team(TeamOutcome::Test(Vec::new())),
        Effect::Notify { .. } => Outcome::Team(TeamOutcome::Notify(Ok(()))),
        Effect::Forge(_) => Outcome::Forge(Ok(ForgeDone::Done)),
        Effect::Forget { .. } => Outcome::Team(TeamOutcome::Forget),
        Effect::HandOver { .. } => Outcome::Team(TeamOutcome::HandOver(Ok(()))),
        Effect::Snapshot { .. } => Outcome::Team(TeamOutcome::Snapshot(Ok("files".into()))),
        Effect::Survey { .. } => Outcome::Team(TeamOutcome::Survey(Default::default())),
        Effect::CountCommits { tasks } => {
            Outcome::Team(TeamOutcome::CountCommits(tasks.iter().map(|(id, ..)| (id.clone(), 1)).collect()))
        }
    }
}

/// An effect that cannot report a failure gets its success outcome.
pub fn failure_of(effect: &Effect, reason: &str) -> Outcome {
    let (host, unusable) = (HostFailure(reason.into()), UnusableLane(reason.into()));
    match effect {
        Effect::Lane { action, .. } => Outcome::Lane(match action {
            LaneAction::Prepare { .. } => LaneOutcome::Prepare(Err(LaneFailure::Unusable(unusable))),
            LaneAction::SetUp { .. } => LaneOutcome::SetUp(Err(LaneFailure::Unusable(unusable))),
            LaneAction::Confine { .. } => LaneOutcome::Confine(Err(LaneFailure::Unusable(unusable))),
            LaneAction::Check { .. } => LaneOutcome::Check(Err(LaneFailure::Unusable(unusable))),
            LaneAction::TryMerge { .. } => LaneOutcome::TryMerge(None),
            LaneAction::Fetch => LaneOutcome::Fetch,
            LaneAction::Recall { .. } => LaneOutcome::Recall(Err(PeerFailure(reason.into()))),
            LaneAction::Inspect { .. } => LaneOutcome::Inspect(Err(unusable)),
            LaneAction::Remove { .. } => LaneOutcome::Remove(Removal::Failed(host)),
        }),
        Effect::Stage { .. } => Outcome::Landing(LandingOutcome::Stage(Err(Blame {
            cause: Cause::Environment,
            reason: reason.into(),
            is_git: true,
            tip: None,
        }))),
        Effect::Advance { .. } => {
            Outcome::Landing(LandingOutcome::Advance(Err(AdvanceFailure::Obstructed(reason.into()))))
        }
        Effect::ReleaseGate { .. } => Outcome::Landing(LandingOutcome::ReleaseGate(Err(host))),
        Effect::ReadTip => Outcome::Landing(LandingOutcome::ReadTip(Err(host))),
        Effect::PrepareCanonical => Outcome::Team(TeamOutcome::PrepareCanonical(Err(host))),
        Effect::RemoveCanonical => Outcome::Team(TeamOutcome::RemoveCanonical(Removal::Failed(host))),
        Effect::Notify { .. } => Outcome::Team(TeamOutcome::Notify(Err(ProgramFailure(reason.into())))),
        Effect::CountCommits { .. } => Outcome::Team(TeamOutcome::CountCommits(Vec::new())),
        Effect::Snapshot { .. } => Outcome::Team(TeamOutcome::Snapshot(Err(host))),
        Effect::HandOver { .. } => Outcome::Team(TeamOutcome::HandOver(Err(PeerFailure(reason.into())))),
        Effect::Forge(_) => Outcome::Forge(Err(ForgeFailure::Refused(reason.into()))),
        Effect::WarmUp { .. } => Outcome::Team(TeamOutcome::WarmUp(None)),
        Effect::GiveUpWarmLanes { .. }
        | Effect::Survey { .. }
        | Effect::Tab { .. }
        | Effect::RemoveStage
        | Effect::Test { .. }
        | Effect::Forget { .. } => success_of(effect),
    }
}
