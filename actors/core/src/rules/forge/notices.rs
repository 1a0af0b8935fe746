//! The notices about a pull request. Each mirrors the state, and closes when its cause is gone.

use std::collections::BTreeSet;

use super::{checks, own, own_mut};
use crate::{
    prompts,
    rules::{notices, step::Step},
    state::{Choice, ForgeTopic, Hold, Lead, Subject},
};

pub(super) fn sync(step: &mut Step) {
    for topic in [ForgeTopic::Refusal, ForgeTopic::Outage, ForgeTopic::Checks, ForgeTopic::Review, ForgeTopic::Branch] {
        let text = text_on(step, topic).filter(|text| own(step).dismissed.get(&topic) != Some(text));
        notices::keep_in_sync(step, Subject::Forge(topic), text);
    }
}

fn text_on(step: &Step, topic: ForgeTopic) -> Option<String> {
    let (team, own) = (&step.team, own(step));
    let troubles = |is_an_outage: bool| {
        let all = own.troubles.values().map(|(trouble, _)| trouble);
        let worthy = all.filter(|trouble| trouble.is_an_outage() == is_an_outage && trouble.is_worth_a_notice());
        let reasons: BTreeSet<&str> = worthy.map(|trouble| trouble.failure.reason()).collect();
        (!reasons.is_empty()).then(|| Vec::from_iter(reasons).join("\n"))
    };
    let seen = own.seen.as_ref().filter(|_| own.end.is_none() && team.merge_under_way().is_none());
    match topic {
        ForgeTopic::Refusal => {
            troubles(false).map(|reasons| format!("The pull request is held up, and the host keeps trying: {reasons}"))
        }
        ForgeTopic::Outage => troubles(true)
            .map(|reasons| format!("The forge has been unavailable for long, and the host keeps trying: {reasons}")),
        ForgeTopic::Checks => {
            let red = checks::to_mend(step, own.fresh()?);
            (!red.is_empty()).then(|| prompts::checks_stay_red(team, own, &red))
        }
        ForgeTopic::Review => {
            let open: Vec<_> = own.remarks.iter().filter(|remark| remark.answer.is_none()).collect();
            (!open.is_empty() && team.leader().is_none() && own.end.is_none())
                .then(|| prompts::review_notice(own, &open))
        }
        ForgeTopic::Branch => match seen? {
            seen if seen.lead == Lead::Lost => Some(prompts::branch_is_lost(team, own, seen.remote.as_deref())),
            seen if seen.hold == Some(Hold::OtherBase) => Some(prompts::base_was_changed(own)),
            seen if own.fresh().is_some() && seen.lead == Lead::Remote => {
                Some(prompts::merge_was_dropped(team, own, "the commits that others have pushed"))
            }
            seen if own.fresh().is_some() && seen.conflicts && own.merged_in.contains(&seen.base) => {
                Some(prompts::merge_was_dropped(team, own, &own.forge.base))
            }
            _ => None,
        },
    }
}

pub fn answer_notice(step: &mut Step, topic: ForgeTopic, choice: Choice) {
    let (now, text) = (step.awake, text_on(step, topic));
    let own = own_mut(step);
    match (topic, choice) {
        (ForgeTopic::Refusal | ForgeTopic::Outage, _) => {
            own.troubles.clear();
            own.next_reading = now;
        }
        (ForgeTopic::Checks, Choice::Retry) => {
            (own.fixes.rounds, own.seen, own.next_reading) = (0, None, now);
            own.fixes.told.clear();
        }
        (ForgeTopic::Review, _) => own.remarks.retain(|remark| remark.answer.is_some()),
        (ForgeTopic::Checks | ForgeTopic::Branch, _) => own.dismissed.extend(text.map(|text| (topic, text))),
    }
}
