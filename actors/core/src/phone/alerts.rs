//! The things that belong on the owner's phone now.

use jiff::Timestamp;

use crate::{api::view::NoticeView, ids::TeamId, state::Team, views};

#[derive(Clone, Debug)]
pub struct Alert {
    /// The same for as long as the alert lasts, and for no other.
    pub(super) key: String,
    pub(super) kind: AlertKind,
    pub(super) notice: NoticeView,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum AlertKind {
    /// A notice of this Team, which a tap can answer.
    Notice(TeamId),
    /// A notice that is in no Team's rows, and has no choices.
    Fault,
    /// This Team's last word. It stays on the phone until the owner removes it.
    Word(TeamId),
}

/// A closed Team has only its last word.
pub fn alerts_of(team: &Team) -> Vec<Alert> {
    let (id, name) = (&team.config.id, &team.config.name);
    // A restore from a backup can give a notice's number out again, so the time is part of the key.
    let alert =
        |kind: AlertKind, notice: NoticeView| Alert { key: format!("{id} {} {}", notice.id, notice.at), kind, notice };
    let notices = if team.is_open() { views::notices(team) } else { Vec::new() };
    let word = team.last_word.iter().map(|word| NoticeView {
        team: name.clone(),
        at: word.at,
        text: word.text.clone(),
        only_informs: true,
        ..NoticeView::default()
    });
    let notices = notices.into_iter().map(|notice| alert(AlertKind::Notice(id.clone()), notice));
    notices.chain(word.map(|word| alert(AlertKind::Word(id.clone()), word))).collect()
}

impl Alert {
    /// For the notice of a parked Team, an intake or the daemon.
    pub fn of_fault(notice: NoticeView) -> Self {
        Self { key: notice.id.clone(), kind: AlertKind::Fault, notice }
    }

    pub(super) fn needs_owner(&self) -> bool {
        !self.notice.only_informs
    }

    pub(super) fn is_word(&self) -> bool {
        matches!(self.kind, AlertKind::Word(_))
    }

    /// Questions come first, since an agent waits for each, and then the oldest.
    pub(super) fn order(&self) -> (bool, Timestamp) {
        (self.notice.asker.is_none(), self.notice.at)
    }
}
