//! Notices for the owner.

use nightcrew_schedules::{Backoff, Wait};

use super::{Answer, json, step::Step};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, Outcome},
    ids::NoticeId,
    prompts::{clipped, listed},
    state::{Author, Choice, Notice, Push, Subject},
};

/// The notify command is tried for as long as its notice is open.
const PUSH_AGAIN: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(30) };
/// Characters of a notice that the notify command gets.
const PUSHED_TEXT: usize = 4000;

impl Step {
    pub(super) fn has_notice(&self, subject: &Subject) -> bool {
        self.team.notices.values().any(|notice| notice.subject == *subject)
    }

    /// Does nothing while the subject has an open notice.
    pub(super) fn raise_notice(&mut self, subject: Subject, text: String) {
        self.propose(subject, text, None);
    }

    /// For a notice that follows from the state: it is open, with this text, for exactly as long as there is one.
    pub(super) fn keep_notice(&mut self, subject: Subject, text: Option<String>) {
        let Some(text) = text else { return self.close_notice(&subject) };
        for id in self.team.notices.keys_where(|notice| notice.subject == subject && notice.text != text) {
            self.team.notices[&id].text.clone_from(&text);
        }
        self.raise_notice(subject, text);
    }

    pub(super) fn next_notice_name(&self) -> String {
        format!("{}.{}", self.team.charter.name, self.team.counter.notices + 1)
    }

    pub(super) fn propose(&mut self, subject: Subject, text: String, proposed: Option<Choice>) {
        if self.has_notice(&subject) {
            return;
        }
        self.team.counter.notices += 1;
        let push = self.team.charter.settings.notify.as_ref().map(|_| Push { failures: 0, next_try: self.awake });
        let notice = Notice { id: NoticeId(self.team.counter.notices), at: self.now, subject, text, proposed, push };
        let shown = crate::api::view::NoticeView::new(&self.team.charter.name, &notice).id;
        let retry = format!("\nTo try again now: `nightcrew notice answer {shown} retry`");
        let retry = if notice.subject.choices().contains(&Choice::Retry) { retry.as_str() } else { "" };
        self.event(EventKind::NoticeRaised, format!("{}{retry}", notice.text));
        self.team.notices.insert(notice.id, notice);
    }

    pub(super) fn close_notice(&mut self, subject: &Subject) {
        for id in self.team.notices.keys_where(|notice| notice.subject == *subject) {
            self.team.notices.remove(&id);
            self.event(EventKind::NoticeClosed, format!("notice {}.{id} is closed", self.team.charter.name));
        }
    }

    pub(super) fn settle_pushes(&mut self) {
        for id in self.team.notices.keys_where(|notice| notice.push.is_some()) {
            let is_running =
                self.team.has_effect(|effect| matches!(effect, Effect::Notify { notice, .. } if *notice == id));
            let push = self.team.notices[&id].push;
            if !is_running && push.is_some_and(|push| self.is_due(push.next_try)) {
                let mut view = crate::api::view::NoticeView::new(&self.team.charter.name, &self.team.notices[&id]);
                view.text = clipped(&view.text, PUSHED_TEXT).replace('\0', "");
                let text = format!("nightcrew {}: {}", view.id, view.text);
                self.start(Effect::Notify { notice: id, json: json(view).to_string(), text });
            }
        }
    }

    pub(super) fn notified(&mut self, id: NoticeId, outcome: &Outcome) {
        let Some(Push { failures, .. }) = self.team.notices.get(&id).and_then(|notice| notice.push) else { return };
        let Outcome::Failed(why) = outcome else { return self.team.notices[&id].push = None };
        self.team.notices[&id].push =
            Some(Push { failures: failures + 1, next_try: PUSH_AGAIN.after(failures + 1).after(self.awake) });
        if failures == 0 {
            self.event(EventKind::NotifyFailed, format!("the notify command failed, and is tried again: {why}"));
        }
    }

    pub(super) fn answer_notice(&mut self, shown: &str, answer: &str, text: Option<String>) -> Result<Answer, Refusal> {
        let Some(id) = self.notice_id(shown) else {
            let reason = format!("There is no open notice {shown:.80}.");
            return Err(Code::UnknownNotice.because(reason, "See `nightcrew notice list`."));
        };
        let notice = self.team.notices[&id].clone();
        let choices = notice.subject.choices();
        let Some(&choice) = choices.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(answer)) else {
            let reason = format!("Notice {shown} has no choice {answer:.80}. Choices: {}.", listed(choices));
            return Err(
                Code::UnknownChoice.because(reason, format!("Try `nightcrew notice answer {shown} {}`.", choices[0]))
            );
        };
        // These close by themselves, once their cause is seen to be gone.
        if !matches!(notice.subject, Subject::Disk | Subject::Holdup(_) | Subject::Program) {
            self.close_notice(&notice.subject);
        }
        match notice.subject {
            Subject::Blocker(number) => self.answer_blocker(number, choice, text)?,
            Subject::Stuck(ref task) if choice == Choice::Retry || text.is_none() => {
                self.answer_stuck(task.clone(), choice, text)?
            }
            _ if text.is_some() => {
                let hint = "To write to the Orchestrator: `nightcrew send orchestrator TEXT`.";
                return Err(Code::BadRequest.because(format!("Notice {shown} takes no text."), hint));
            }
            Subject::Fallback if choice == Choice::Retry => {
                // So that another failure is told too.
                self.team.curator.has_failed = false;
                self.run_round()?;
            }
            Subject::Landing => self.retry_wave(),
            Subject::Holdup(cause) if choice == Choice::Bounce => self.bounce_held_up(cause)?,
            Subject::Holdup(cause) => self.retry_holdups(|blame| blame.cause == cause),
            Subject::Config if choice == Choice::Take => drop(self.reload_config()?),
            Subject::Config => self.team.surroundings.is_change_dismissed = true,
            Subject::Setup => self.answer_proposal(choice == Choice::Take)?,
            Subject::Stage => drop(self.land(&[])?),
            Subject::Peer(ref peer) => self.put_off_peer_notice(peer),
            Subject::Access => self.check_access_again(),
            Subject::Goal(tab) if choice == Choice::Retry => {
                self.move_goal(
                    &crate::Caller::Owner,
                    &self.team.tabs[&tab].name.clone(),
                    crate::state::GoalState::Active,
                )?;
            }
            Subject::Go(number) => self.answer_go(number, choice == Choice::Go),
            Subject::Blueprint(ref name) if choice == Choice::Retry => drop(self.run_blueprint(Author::Owner, name)?),
            Subject::Budget => self.extend_budget()?,
            Subject::Limit(ref provider) if choice == Choice::Retry => self.try_limit_now(provider),
            Subject::Permission(tab) => self.permit(tab, choice),
            Subject::Lull if choice == Choice::Pause => drop(self.pause_plan(&Author::Owner)?),
            Subject::Lull => self.remind(),
            Subject::Attention(tab) if choice == Choice::Restart => {
                self.relaunch(tab);
                self.team.tabs[&tab].cut_short |= self.team.tabs[&tab].role.takes_tasks();
            }
            Subject::Parked(tab) => {
                let tab = &mut self.team.tabs[&tab];
                tab.cut_short |= tab.down.is_none();
                (tab.failures, tab.down, tab.resting_until) = (0, None, None);
            }
            _ => {}
        }
        Ok(Answer::Value(json(crate::api::view::NoticeView::new(&self.team.charter.name, &notice))))
    }
}
