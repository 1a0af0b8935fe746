//! What the end of a turn means, by the tab's role and by how the turn ended.

use crate::{
    api::EventKind,
    ids::TabId,
    prompts,
    rules::{
        messages, notices, oversight, plan, repository, second_review, spending, steering, step::Step, tabs,
        tabs::EndedTurn, tasks,
    },
    state::{Activity, Author, Mandate, MessageKind, PairPhase, ProviderTrouble, Record, Role, Subject, Turn, TurnEnd},
    text::clipped,
};

/// Characters of a reply that a turn's record keeps.
const KEPT_REPLY: usize = 70_000;

pub(super) fn turn_ended(step: &mut Step, id: TabId, end: TurnEnd, reply: String) {
    // A fallback that fails before its first answer is probably set up wrongly, which is not the agent's fault.
    let is_fallbacks_fault = end == TurnEnd::Failed && step.team.tabs[&id].has_an_untried_fallback();
    let end = if is_fallbacks_fault { TurnEnd::Unavailable } else { end };
    let has_reported = step.team.tabs[&id].live().is_some_and(|launch| launch.has_reported);
    let reading = if end == TurnEnd::Completed { tasks::read_toolless_reply(step, id, &reply) } else { None };
    // Only now, since the reply of a Worker without tools holds files, which have to be written as they are.
    let reply = step.redacted(&reply);
    let was_overdue = step.team.tabs[&id].live().is_some_and(|launch| launch.overdue);
    tabs::set_activity(step, id, Activity::Idle, EventKind::TurnEnded, &format!("turn {end}"));
    tasks::check_boundary_after_turn(step, id);
    repository::turn_ended(step, id);
    if step.team.tabs[&id].runs_a_command() {
        return tasks::command_task_ended(step, id, end, was_overdue, &reply);
    }
    let tab = &step.team.tabs[&id];
    let was_a_round = matches!(tab.steering.mandate, Mandate::Round(_))
        && tab.unfinished.iter().all(|message| message.kind == MessageKind::Round);
    let EndedTurn { is_postponed, asked_by } = tabs::end_turn(step, id, end);
    match end {
        TurnEnd::Completed => {
            spending::turn_completed(step, id);
            spending::warn_if_unmetered(step, id);
        }

        TurnEnd::Limited => spending::wait_for_provider(step, id, ProviderTrouble::UsageLimit, &reply),
        TurnEnd::Unavailable => spending::wait_for_provider(step, id, ProviderTrouble::Outage, &reply),
        TurnEnd::Denied => spending::wait_for_provider(step, id, ProviderTrouble::Account, &reply),
        TurnEnd::Failed | TurnEnd::Interrupted => {}
    }
    steering::turn_ended(step, id, end, is_postponed);
    if end == TurnEnd::Completed {
        steering::want_suggestion(step, id, &reply);
        plan::keep_last_words(step, id, &reply);
        crate::rules::forge::keep_last_words(step, id, &reply);
    }
    let tab = &step.team.tabs[&id];
    let at_work = step.team.task_held_by(tab).filter(|task| task.is_being_worked());
    match (end, at_work.map(|task| task.spec.id.clone())) {
        _ if tab.role == Role::Curator => oversight::curator_turn_ended(step, id, end, &reply),
        _ if tab.role == Role::Advisor => steering::advisor_turn_ended(step, id, end, &reply),
        _ if tab.role == Role::Reviewer => second_review::reviewer_turn_ended(step, end, &reply),
        // All that the provider has cut off is the closing remark, and a limit can last for days.
        (_, Some(task))
            if end.is_provider_trouble() && has_reported && step.team.tasks[&task].open_claim().is_some() =>
        {
            tabs::forget_unfinished(step, id, |_| true);
            tasks::judge_turn(step, &task, id, TurnEnd::Completed, "");
        }
        _ if is_postponed => {}
        (TurnEnd::Interrupted, _)
            if tab.role == Role::Challenger
                && !step.team.plan.state.has_ended()
                && step.team.plan.pair.as_ref().is_some_and(|pair| pair.phase == PairPhase::Executing) =>
        {
            notices::raise(
                step,
                Subject::Attention(id),
                prompts::attention(&step.team, tab, "was interrupted in its plan, and waits for your next word"),
            );
        }
        (TurnEnd::Interrupted, Some(_)) => {
            let what = "was interrupted in its task, and waits for your next word";
            notices::raise(step, Subject::Attention(id), prompts::attention(&step.team, tab, what));
        }
        (_, Some(task)) => match reading {
            Some(reading) => tasks::act_on_toolless_reply(step, &task, id, reading, &reply),
            None => tasks::judge_turn(step, &task, id, end, &reply),
        },
        // A failed round is not repeated. The goal's next round takes its place.
        (TurnEnd::Failed, None) if was_a_round => tabs::forget_failed_turn(step, id),
        (TurnEnd::Failed, None) if !tab.role.takes_tasks() => tabs::retry_failed_turn(step, id, &reply),
        (_, None) => pass_on_reply(step, id, asked_by, &reply),
    }
    if end == TurnEnd::Completed {
        notices::close(step, &Subject::Parked(id));
    }
    step.record(Record::Turn { tab: id, turn: Turn { at: step.now, end, reply: clipped(&reply, KEPT_REPLY) } });
}

/// Forwards a reply only if the owner asked, or a Worker or a challenger replies. Forwarding a manager's reply to an
/// agent could start an endless exchange.
fn pass_on_reply(step: &mut Step, id: TabId, asked_by: Option<Author>, reply: &str) {
    let tab = &step.team.tabs[&id];
    let asker =
        asked_by.filter(|asker| *asker == Author::Owner || tab.role.takes_tasks() || tab.role == Role::Challenger);
    if let Some(asker) = asker.filter(|_| !reply.trim().is_empty()) {
        messages::tell_author(
            step,
            &asker,
            Author::Tab(tab.name.clone()),
            MessageKind::Answer,
            tab.task.clone(),
            reply.to_owned(),
        );
    }
}
