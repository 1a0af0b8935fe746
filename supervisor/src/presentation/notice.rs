//! Notices, which ask something of the owner.

use nightcrew_core::api::view::{NoticeView, StatusView};
use sha2::{Digest, Sha256};

use super::{text::indented, time::local_time};

pub fn describe(notice: &NoticeView) -> String {
    let choices =
        if notice.choices.is_empty() { String::new() } else { format!("; choices: {}", notice.choices.join(", ")) };
    let at = local_time(notice.at, "%F %T");
    format!("{} ({at}{choices})\n{}", notice.id, indented(&notice.text, 2))
}

/// The headline for this many notices and moves, with no full stop.
pub fn needs_you(count: usize) -> String {
    match count {
        0 => "Nothing needs you".into(),
        1 => "1 thing needs you".into(),
        _ => format!("{count} things need you"),
    }
}

/// Questions come first. Then notices come oldest first, so that a new one does not move the one that is being read.
pub fn in_order(status: &StatusView) -> Vec<NoticeView> {
    let of_teams = status.teams.iter().flat_map(|team| team.notices.clone());
    let mut notices: Vec<NoticeView> = of_teams.chain(status.other_notices()).collect();
    notices.sort_by_key(|notice| (notice.asker.is_none(), notice.at));
    notices
}

/// How many notices and moves wait for the owner.
pub fn count(status: &StatusView) -> usize {
    status.teams.iter().map(|team| team.notices.len() + team.moves.len()).sum::<usize>()
        + status.other_notices().count()
}

/// For a choice that cannot be taken back: what to call it, and what to show before it is made.
pub fn confirmation<'a>(notice: &'a NoticeView, choice: &str) -> Option<(&'static str, &'a str)> {
    Some(match choice {
        // A question's choices are the agent's words, whatever they are.
        _ if notice.asker.is_some() => return None,
        "allow" => ("allow", &notice.text),
        "go" => ("give the GO", &notice.text),
        "approve" => ("approve the plan", notice.text.lines().next().unwrap_or_default()),
        "cancel" if notice.is_a_plan_to_approve() => ("cancel the plan", "Its tasks are cancelled."),
        "cancel" => ("cancel the task", &notice.text),
        "restart" => ("restart", &notice.text),
        "extend" => ("extend", &notice.text),
        _ => return None,
    })
}

/// Stands for the notice's text in a form, so that an answer to an older text can be told.
pub fn fingerprint(notice: &NoticeView) -> String {
    Sha256::digest(&notice.text).iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}
