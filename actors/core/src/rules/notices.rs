//! Notices for the owner.

use super::{Answer, json, step::Step};
use crate::{
    api::{Code, EventKind, Refusal, query},
    ids::NoticeId,
    prompts::listed,
    state::{Author, Choice, Notice, Role, Subject},
};

impl Step {
    pub(super) fn has_notice(&self, subject: &Subject) -> bool {
        self.team.notices.values().any(|notice| notice.subject == *subject)
    }

    /// Does nothing while the subject has an open notice.
    pub(super) fn raise_notice(&mut self, subject: Subject, text: String) {
        if self.has_notice(&subject) {
            return;
        }
        self.team.counter.notices += 1;
        let notice = Notice { id: NoticeId(self.team.counter.notices), at: self.now, subject, text };
        let shown = query::notice(&self.team, &notice).id;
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

    pub(super) fn answer_notice(&mut self, shown: &str, answer: &str) -> Result<Answer, Refusal> {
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
        // The disk's notice closes by itself, in this very step, if there is room.
        if notice.subject != Subject::Disk {
            self.close_notice(&notice.subject);
        }
        match notice.subject {
            Subject::Landing => self.retry_wave(),
            Subject::Lull if choice == Choice::Pause => drop(self.pause_plan(&Author::Owner)?),
            Subject::Lull => self.remind(),
            Subject::Attention(tab) if choice == Choice::Restart => {
                self.relaunch(tab);
                self.team.tabs[&tab].cut_short |= self.team.tabs[&tab].role == Role::Worker;
            }
            Subject::Parked(tab) => {
                let tab = &mut self.team.tabs[&tab];
                tab.cut_short |= tab.down.is_none();
                (tab.failures, tab.down, tab.resting_until) = (0, None, None);
            }
            _ => {}
        }
        Ok(Answer::Value(json(query::notice(&self.team, &notice))))
    }
}
