//! Lines of the event log.

use nightcrew_core::api::{EventKind, LoggedEvent};

use super::{
    text::{first_line, indented},
    time::local_time,
};

pub fn line(logged: &LoggedEvent) -> String {
    let event = &logged.event;
    let about = [Some(&event.team), event.task.as_ref().map(|task| &task.0), event.tab.as_ref()];
    let about = about.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ");
    format!("{:>5} {} {about}: {}\n", logged.seq, local_time(event.at, "%m-%d %T"), first_line(&event.text))
}

/// The line for a run that is being followed. `None` for routine events, which `nightcrew events` still shows.
pub fn progress_line(LoggedEvent { event, .. }: &LoggedEvent) -> Option<String> {
    use EventKind::*;
    let text = match event.kind {
        NoticeRaised => format!("NEEDS YOU\n{}", indented(&event.text, 11).trim_end()),
        InboxMessage => format!("to your inbox: {}", first_line(&event.text)),
        TabLaunched if event.task.is_some() || matches!(event.tab.as_deref(), Some("curator" | "advisor")) => {
            return None;
        }
        TeamCreated | TaskAcknowledged | GatesChecked | LaneReady | LaneRemoved | TabReady | TabWaiting
        | TabUnknown | TabClosed | WorkerLost | SessionChanged | TurnStarted | TurnResumed | TurnEnded
        | MessageQueued | MessageDelivered | NoticeClosed | CommandStarted | BoundChanged | Used | ChecklistChanged
        | GoAsked | BudgetSpent | BudgetLow | PlanAccounted | PlanOffered | QuestionAsked | TaskNoted
        | MessageDropped | WarmLaneReady => {
            return None;
        }
        _ => first_line(&event.text),
    };
    let about = event
        .task
        .as_ref()
        .map(|task| &task.0)
        .or(event.tab.as_ref())
        .map(|name| format!("{name}: "))
        .unwrap_or_default();
    Some(format!("{}  {about}{text}", local_time(event.at, "%T")))
}
