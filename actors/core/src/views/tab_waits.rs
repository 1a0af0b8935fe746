//! What a tab waits for.

use nightcrew_schedules::Moment;

use super::waiting::{Until, Waiting, effect_ends, owner, seat};
use crate::{
    rules::{spending, tabs},
    state::{Activity, Down, Effect, Health, ProviderTrouble, ProviderWait, Role, Tab, Team},
};

/// Why an idle agent is not getting its next turn.
fn held_back(team: &Team, tab: &Tab) -> Option<Waiting> {
    let rest = tab.resting_until.map(|moment| ("rests after a failed turn".into(), Until::Time(moment)));
    match team.spending.limits.get(&tab.provider) {
        _ if tab.shell.is_some() || (!tab.cut_short && team.queued_for(tab.id).next().is_none()) => rest,
        _ if team.spending.is_spent => {
            Some(("gets no turn until the budget is raised: `nightcrew budget`".into(), owner()))
        }
        _ if team.is_held_by_pause(tab) => Some(("gets no turn until `nightcrew plan resume`".into(), owner())),
        Some(&ProviderWait { until: Some(until), trouble, .. }) => Some(match trouble {
            ProviderTrouble::UsageLimit => {
                (format!("waits for the usage limit of {} to reset", tab.provider), Until::Date(until))
            }
            _ => (format!("waits for {}, which {}", tab.provider, trouble.in_words()), Until::Date(until)),
        }),
        Some(&ProviderWait { first_resumed: Some((_, since)), .. }) => {
            Some(("is resumed after another agent".into(), Until::Time(spending::HEAD_START.after(since))))
        }
        _ => rest,
    }
}

/// `None` for a tab that is idle with nothing to do.
pub(super) fn tab_waits(team: &Team, tab: &Tab, now: Moment) -> Option<Waiting> {
    if let Some(waiting) = peer_waits(team, tab) {
        return Some(waiting);
    }
    let Some(launch) = tab.live() else {
        return Some(match tab.down {
            Some(Down::Stopped) => return None,
            Some(Down::Parked) => ("is not started again, after too many failures".into(), owner()),
            Some(Down::AwaitsRoom(_)) => {
                ("waits for room on its peer".into(), Until::MoveOf(tab.remote.as_ref()?.peer.clone()))
            }
            Some(Down::Until(moment)) => ("is started again after a failure".into(), Until::Time(moment)),
            None if let Some(lane) = tab.builders_lane().filter(|lane| !lane.is_ready) => {
                ("waits for its lane".into(), effect_ends(team, |effect| effect.is_for_lane(&lane.holder), now))
            }
            None => (
                "is about to start".into(),
                effect_ends(team, |effect| matches!(effect, Effect::PrepareCanonical), now),
            ),
        });
    };
    let text = match launch.activity {
        Activity::Waiting => return Some(("is at a dialog".into(), owner())),
        Activity::Unknown => return Some(("is in an unknown state".into(), owner())),
        Activity::Idle if tab.delivery.is_none() => {
            let asked = team.has_asked(tab.id).then(|| ("waits for the answer to its question".into(), owner()));
            return held_back(team, tab).or(asked);
        }
        Activity::Idle => "has to confirm a message",
        Activity::Working if tab.runs_a_command() => {
            return Some((
                "runs its command".into(),
                Until::Time(team.config.settings.timeouts.command.after(launch.since)),
            ));
        }
        Activity::Starting => "is starting",
        Activity::Working => "is in a turn",
        Activity::Background => "waits for a background job",
    };
    Some(match launch.overdue {
        true if tab.role == Role::Orchestrator || launch.activity == Activity::Starting => {
            (format!("{text}, and is overdue"), owner())
        }
        true => (format!("{text}, and has stalled"), seat(team)),
        false => (text.into(), Until::Time(tabs::activity_deadline(team, launch, now))),
    })
}

/// The outer `None` means that the tab is no shell with a started command. `Some(None)` is a server that is ready.
pub(super) fn shell_waits(team: &Team, tab: &Tab) -> Option<Option<Waiting>> {
    let shell = tab.shell.as_ref()?;
    let current = shell.current.as_ref().filter(|_| shell.typed.is_none());
    let started = shell.typed.as_ref().or_else(|| current?.started.as_ref())?;
    let (text, opener) = (format!("runs {}", started.command), Until::MoveOf(shell.opener.to_string()));
    Some(match current.filter(|_| shell.is_serving()).map(|current| current.health) {
        Some(Health::Passed) => {
            (!shell.queue.is_empty()).then(|| (format!("{text}, with commands queued behind it"), opener))
        }
        Some(Health::Unproven { is_overdue: true, .. }) => Some((format!("{text}, which is not ready"), opener)),
        Some(_) => Some((
            format!("{text}, which is not ready yet"),
            Until::Time(team.config.settings.timeouts.health.after(started.seen)),
        )),
        None => Some((text, shell.bound.map_or(opener, |bound| Until::Time(bound.after(started.seen))))),
    })
}

pub(super) fn peer_waits(team: &Team, tab: &Tab) -> Option<Waiting> {
    let remote = tab.remote.as_ref()?;
    if let Some((pod, why)) = tab.pod().zip(team.wait_of_pod(tab)) {
        let is_told =
            team.notices.values().any(|notice| notice.subject == crate::state::Subject::Pool(pod.pool.clone()));
        return Some((
            format!("waits for a pod of the pool {}: {why}", pod.pool),
            if is_told { owner() } else { Until::MoveOf("kubernetes".into()) },
        ));
    }
    let list = if crate::state::pool_and_pod(&remote.peer).is_some() {
        "`nightcrew pool list`"
    } else {
        "`nightcrew peer list`"
    };
    let (peer, notice_at) =
        (&remote.peer, remote.cut_off_since.map(|since| team.config.settings.timeouts.unreachable.after(since)));
    match notice_at {
        Some(moment) => Some((format!("its peer {peer} is unreachable: {list}"), Until::Either(peer.clone(), moment))),
        None => {
            remote.transfer.as_ref().map(|_| ("its transfer waits for the receipt".into(), Until::MoveOf(peer.clone())))
        }
    }
}
