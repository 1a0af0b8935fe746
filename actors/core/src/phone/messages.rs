//! The notifications for an alert: their words and their buttons.

use serde::{Deserialize, Serialize};

use super::alerts::{Alert, AlertKind};
use crate::text::{clipped, escape_controls};

/// ntfy allows no more on one notification, so further choices get one of their own.
const BUTTONS: usize = 3;
/// Bytes of a notice's text. ntfy takes 4,095, and twice that in a request, where each byte may be escaped.
const TEXT: usize = 2500;
/// These permit what the text says, so they are offered only with all of it.
const NEED_THE_WHOLE_TEXT: [&str; 3] = ["allow", "go", "take"];
/// The most notices that a summary lists.
const LISTED: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// A later message with this id replaces it on the phone.
    pub sequence: String,
    pub title: String,
    pub text: String,
    /// The path of its page.
    pub page: String,
    pub buttons: Vec<Button>,
    pub sounds: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub choice: String,
    /// What a tap sends. Without one, the button opens the page.
    pub nonce: Option<String>,
}

impl Message {
    /// A message without buttons.
    pub fn plain(sequence: String, title: &str, text: &str, sounds: bool) -> Self {
        Self { sequence, title: title.into(), text: text.into(), page: "/".into(), buttons: Vec::new(), sounds }
    }
}

/// `remark` says why the alert is pushed again. Such a push makes no sound, since the owner has just tapped.
pub(super) fn for_alert(
    alert: &Alert,
    sequence: &str,
    remark: Option<&str>,
    random: &mut dyn FnMut() -> String,
) -> Vec<Message> {
    let notice = &alert.notice;
    let whole = escape_controls(&notice.text_beside_buttons());
    let shown = &whole[..whole.floor_char_boundary(TEXT)];
    let is_cut = shown.len() < whole.len();
    let is_withheld = |choice: &str| is_cut && notice.asker.is_none() && NEED_THE_WHOLE_TEXT.contains(&choice);
    let button = |choice: &String| Button {
        choice: choice.clone(),
        nonce: (!notice.needs_text(choice) && !is_withheld(choice)).then(&mut *random),
    };
    let buttons: Vec<Button> = notice.choices.iter().map(button).collect();

    let mut text =
        remark.map(|remark| format!("{}\n\n", clipped(&escape_controls(remark), 120))).unwrap_or_default() + shown;
    if is_cut {
        text += "\n[cut: the rest is on the page, and in `nightcrew notice list`]";
    }
    if let Some(Button { choice, .. }) = buttons.iter().find(|button| button.nonce.is_none()) {
        let words = if notice.needs_text(choice) { " TEXT" } else { "" };
        text += &format!("\n\nTo {choice}, use the page or `nightcrew notice answer {} {choice}{words}`.", notice.id);
    }
    let page = match &alert.kind {
        AlertKind::Word(team) => format!("/team/{team}"),
        AlertKind::Notice(_) => format!("/#notice-{}", notice.id),
        AlertKind::Fault => "/".into(),
    };
    let mut rows = buttons.chunks(BUTTONS).map(<[Button]>::to_vec);
    let first = Message {
        sequence: sequence.into(),
        title: title(alert),
        text,
        page,
        buttons: rows.next().unwrap_or_default(),
        sounds: alert.needs_owner() && remark.is_none(),
    };
    let further = rows.zip(2..).map(|(buttons, part)| Message {
        sequence: format!("{sequence}-{part}"),
        text: format!("More choices for: {}", headline(alert)),
        buttons,
        sounds: false,
        ..first.clone()
    });
    // The phone shows the newest on top.
    further.collect::<Vec<_>>().into_iter().rev().chain([first]).collect()
}

fn title(alert: &Alert) -> String {
    let (notice, team) = (&alert.notice, &alert.notice.team);
    match &notice.asker {
        Some(_) => format!("{team} has a question"),
        None if notice.is_a_plan_to_approve() => format!("{team} has a plan to approve"),
        None if alert.needs_owner() => format!("{team} needs you"),
        None => format!("{team} has news"),
    }
}

fn headline(alert: &Alert) -> String {
    clipped(&escape_controls(alert.notice.text.lines().next().unwrap_or_default()), 80)
}

/// One notification for the alerts that have none of their own.
pub(super) fn summary(alerts: &[&Alert], sequence: &str, sounds: bool) -> Message {
    let lines = alerts.iter().take(LISTED).map(|alert| format!("{}: {}\n", alert.notice.team, headline(alert)));
    let rest = if alerts.len() > LISTED { format!("and {} more\n", alerts.len() - LISTED) } else { String::new() };
    let text = format!("{}{rest}\nEach gets its buttons as you answer the others.", lines.collect::<String>());
    Message::plain(sequence.into(), &crate::counted(alerts.len(), "more notice"), &text, sounds)
}
