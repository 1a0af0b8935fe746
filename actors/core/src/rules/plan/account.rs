//! The closing account, and telling the owner that the plan has ended.
//!
//! The plan's end never waits for an account. Only the word to the owner does, and only while the leader is able to give
//! one. The leader is asked at most once in a plan's life, and not if it has already ended a turn with no work left.

use nightcrew_schedules::Wait;

use super::KEY;
use crate::{
    api::{Caller, EventKind, NewAccount, Refusal},
    ids::TabId,
    limits, prompts,
    refusal::Code,
    rules::{
        messages, notices,
        preconditions::not_active,
        step::{Answer, Step},
        tabs,
    },
    state::{Account, Activity, Author, LastWords, MessageKind, PlanState, Status, Subject, Tab, Task, Untold},
    text::clipped,
};

/// How long the word to the owner waits for an account.
const PATIENCE: Wait = Wait::minutes(2);
/// Bytes in an account's text, and how many caveats and pointers it may have of each.
const ACCOUNT_TEXT: usize = 8000;
const REMARKS: usize = 20;
/// Characters of a reply that are kept as last words.
const LAST_WORDS: usize = 2000;

/// Stores the account, in place of any earlier one, and puts it into the owner's inbox.
pub(super) fn give_account(step: &mut Step, caller: &Caller, new: NewAccount) -> Result<Answer, Refusal> {
    if step.team.plan.state == PlanState::Draft {
        return Err(not_active(step));
    }
    require_readable(&new)?;
    let (author, NewAccount { text, met, caveats, look_at }) = (caller.author(&step.team)?, new);
    let (by, given_with) = (author.to_string(), step.team.plan_progress());
    let account = Account { at: step.now, by, text, met, caveats, look_at, given_with };
    let words = prompts::account_in_full(&account);
    step.team.plan_mut(KEY).end.account = Some(account);
    step.event(EventKind::PlanAccounted, &words);
    messages::tell_owner(step, author, MessageKind::Account, None, words);
    Ok(Answer::Plan)
}

fn require_readable(new: &NewAccount) -> Result<(), Refusal> {
    let retry = "`nightcrew plan account TEXT --caveat TEXT --look-at TEXT`";
    if new.text.len() > ACCOUNT_TEXT || new.caveats.len().max(new.look_at.len()) > REMARKS {
        let reason =
            format!("An account has at most {ACCOUNT_TEXT} bytes, {REMARKS} caveats and {REMARKS} things to look at.");
        return Err(Code::TooLarge.because(reason, format!("Keep what the owner needs most: {retry}")));
    }
    limits::require_text("account", &new.text, retry)?;
    new.caveats.iter().try_for_each(|text| limits::require_line("caveat", text, retry))?;
    new.look_at.iter().try_for_each(|text| limits::require_line("thing to look at", text, retry))
}

/// Keeps the reply of the leader's completed turn, if that turn has left no work open.
pub fn keep_last_words(step: &mut Step, tab: TabId, reply: &str) {
    let team = &step.team;
    let is_settled = |task: &Task| task.is_final() || matches!(task.status, Status::Failed { .. });
    let is_closing = || match team.plan.state {
        PlanState::Active => team.currently_planned().all(is_settled),
        _ => team.plan.end.untold.is_some(),
    };
    if team.leader().is_some_and(|leader| leader.id == tab) && is_closing() {
        let words = LastWords { text: clipped(reply.trim(), LAST_WORDS), given_with: team.plan_progress() };
        step.team.plan_mut(KEY).end.last_words = Some(words);
    }
}

/// The plan has just ended, and the owner is to be told.
pub(super) fn note_the_end(step: &mut Step) {
    let team = &step.team;
    // The leader of a failed plan has had a turn about the failure.
    let may_ask = team.plan.state == PlanState::Complete
        && team.plan.end.at.is_none()
        && team.planned().any(|task| task.attempts > 0);
    let end = &mut step.team.plan_mut(KEY).end;
    (end.untold, end.at) = (Some(Untold { deadline: PATIENCE.after(step.awake), may_ask }), Some(step.now));
}

/// Tells the owner of the plan's end, as soon as there is an account or none is to be expected.
pub fn follow_the_end(step: &mut Step) {
    if !step.team.plan.state.has_ended() {
        notices::drop_failed_word_of_end(step);
        step.team.plan_mut(KEY).end.untold = None;
        return;
    }
    let Some(Untold { deadline, may_ask }) = step.team.plan.end.untold else { return };
    // After a failure, a pair's lead may go on to write a next plan, or else the owner gets a notice.
    let is_accounted = step.team.plan.state == PlanState::Complete && step.team.current_account().is_some();
    let Some(leader) = step.team.leader().filter(|leader| !is_accounted && can_answer(step, leader)) else {
        return tell_of_the_end(step);
    };
    let (id, is_moving) = (leader.id, tabs::is_moving(step, leader));
    let asks = may_ask && !is_moving && step.team.current_last_words().is_none();
    if !(is_moving || asks) || step.due_or_schedule(deadline) {
        return tell_of_the_end(step);
    }
    if asks {
        step.team.plan_mut(KEY).end.untold = Some(Untold { deadline, may_ask: false });
        messages::queue(step, Author::Host, id, MessageKind::Account, None, prompts::ASK_FOR_ACCOUNT.into());
    }
}

/// Whether the leader is in a turn that can end by itself, or could be given one at once.
fn can_answer(step: &Step, leader: &Tab) -> bool {
    let is_well = leader
        .live()
        .is_some_and(|launch| !launch.overdue && !matches!(launch.activity, Activity::Waiting | Activity::Unknown));
    is_well
        && leader.resting_until.is_none()
        && !step.team.spending.is_spent
        && step.team.spending.limited_until(&leader.provider).is_none()
}

/// For a Team that is being closed. Its Orchestrator may close it before the host has tidied up and ended the plan.
pub fn tell_of_the_end_before_close(step: &mut Step) {
    let team = &step.team;
    let is_about_to_end = team.plan.state == PlanState::Active && team.currently_planned().all(Task::is_final);
    if team.plan.end.untold.is_some() || is_about_to_end {
        tell_of_the_end(step);
    }
}

pub(super) fn tell_of_the_end(step: &mut Step) {
    step.team.plan_mut(KEY).end.untold = None;
    if let Some(leader) = step.team.leader().filter(|_| step.team.current_account().is_none()) {
        let (id, author) = (leader.id, Author::Tab(leader.name.clone()));
        step.tab_event(id, EventKind::PlanAccounted, "gave no closing account");
        if let Some(words) = step.team.words_in_place_of_account().map(prompts::no_account) {
            messages::tell_owner(step, author, MessageKind::Account, None, words);
        }
    }
    let failure = step.team.notices.values().find(|notice| notice.subject == Subject::Plan);
    let text = prompts::plan_ended(&step.team, failure.map(|notice| notice.text.as_str()));
    notices::push_word_of_end(step, text);
}
