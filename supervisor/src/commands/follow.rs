//! Following a Team's events as live progress, and summing up at the end.

use std::{
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use nightcrew_core::{
    api::{
        EventKind, LoggedEvent, Request,
        view::{LaneState, LaneView, StatusView, TabState, TaskStatus, TeamView},
    },
    limits,
    state::{PlanState, Seat},
};
use serde::{Serialize, de::DeserializeOwned};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

use super::{lane, notice, plan};
use crate::{
    Result,
    output::{Output, aside, brief, indented, io_failure, local_time, safe, suite_words},
    wire::client::Client,
};

/// The pause after a reading of the status, as a multiple of its time. So a large plan is read less often.
const PAUSE_FACTOR: u32 = 30;
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Runs `last` and exits, when the owner presses Ctrl-C or the process is told to end.
pub fn on_interrupt(last: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(io_failure("Ctrl-C cannot be caught"))?;
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            last();
            std::process::exit(128 + signal);
        }
    });
    Ok(())
}

#[derive(Serialize)]
pub struct Ending {
    #[serde(flatten)]
    pub team: TeamView,
    pub lanes: Vec<LaneView>,
}

impl Ending {
    pub fn is_success(&self) -> bool {
        self.team.plan.state == PlanState::Complete && self.team.plan.tasks.iter().all(|task| task.landed)
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

pub struct Follower {
    client: Client,
    output: Output,
    /// One line under the progress, drawn only on a terminal.
    now: ProgressBar,
}

impl Follower {
    pub fn new(client: &Client, team: &TeamView, output: Output) -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}").expect("the template is a constant");
        let now = ProgressBar::new_spinner().with_style(style);
        if !now.is_hidden() {
            now.enable_steady_tick(Duration::from_millis(200));
        }
        Self { client: Client { team: Some(team.id.0.clone()), ..client.clone() }, output, now }
    }

    /// With `--json`, stdout is kept for the one document at the end.
    pub fn say(&self, text: &str) {
        self.now.suspend(|| if self.output.json { aside(text) } else { self.output.show(&(), |()| text.to_owned()) });
    }

    pub fn until(self, is_over: impl Fn(&TeamView) -> bool) -> Result<Ending> {
        let mut after = 0;
        loop {
            let events: Vec<LoggedEvent> = self.ask(&Request::Events { after, wait: true })?;
            events.iter().filter_map(progress).for_each(|line| self.say(&line));
            after = events.last().map_or(after, |event| event.seq);
            if events.len() == limits::EVENT_PAGE && self.has_news(after)? {
                continue;
            }
            let began = Instant::now();
            let team = self.ask::<StatusView>(&Request::Status)?.teams.remove(0);
            self.now.set_message(safe(&present(&team)));
            if is_over(&team) && !self.has_news(after)? {
                self.now.finish_and_clear();
                return Ok(Ending { team, lanes: self.client.call(Request::LaneList)? });
            }
            thread::sleep((began.elapsed() * PAUSE_FACTOR).min(LONGEST_PAUSE));
        }
    }

    fn has_news(&self, after: u64) -> Result<bool> {
        Ok(!self.client.call::<Vec<LoggedEvent>>(Request::Events { after, wait: false })?.is_empty())
    }

    fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        self.client.call_when_running(request, || {
            self.say(
                "The daemon is away. After a crash it comes back by itself; after a stop, with `nightcrew daemon start`.",
            )
        })
    }
}

fn present(team: &TeamView) -> String {
    let tasks = &team.plan.tasks;
    let mut parts = match team.plan.state {
        PlanState::Active => {
            let word = if team.orchestrator == Seat::Lead { "confirmed" } else { "landed" };
            vec![format!("{} of {} {word}", tasks.iter().filter(|task| task.landed).count(), tasks.len())]
        }
        state => vec![format!("plan {state}")],
    };
    parts.extend((!team.notices.is_empty()).then(|| "NEEDS YOU".to_owned()));
    parts.extend(
        team.tabs.iter().filter(|tab| tab.state != TabState::Idle).map(|tab| format!("{} {}", tab.name, tab.state)),
    );
    parts.join(" | ")
}

/// The events that tell the story. `nightcrew events` has them all.
fn progress(LoggedEvent { event, .. }: &LoggedEvent) -> Option<String> {
    use EventKind::*;
    let text = match event.kind {
        NoticeRaised => format!("NEEDS YOU\n{}", indented(&event.text, 11).trim_end()),
        InboxMessage => format!("to your inbox: {}", brief(&event.text)),
        TabLaunched if event.task.is_some() || matches!(event.tab.as_deref(), Some("curator" | "advisor")) => {
            return None;
        }
        TeamCreated | TaskAcknowledged | GatesChecked | LaneReady | LaneRemoved | TabReady | TabWaiting
        | TabUnknown | TabClosed | WorkerLost | SessionChanged | TurnStarted | TurnResumed | TurnEnded
        | MessageQueued | MessageDelivered | NoticeClosed | CommandStarted | BoundChanged | Used | ChecklistChanged
        | GoAsked | BudgetSpent | BudgetLow => return None,
        _ => brief(&event.text),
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

pub fn summary(ending: &Ending) -> String {
    let (team, tasks) = (&ending.team, &ending.team.plan.tasks);
    let merged = tasks.iter().filter(|task| task.merge.is_some()).count();
    let done = tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
    let (name, state, count) = (&team.name, team.plan.state, tasks.len());
    let mut text = match team.orchestrator {
        Seat::Lead => format!(
            "\nPair {name}: plan {state}. {done} of {count} confirmed. For a next plan: `nightcrew send lead TEXT --team {name}`\n"
        ),
        _ => {
            format!("\nTeam {name}: plan {state}. {done} of {count} done, {merged} merged into {}.\n", team.destination)
        }
    };
    text += &indented(&plan::tasks(tasks), 2);
    text += &format!("{}\n", suite_words(team.plan.check.as_deref(), team.plan.suite.as_ref()));
    text += &plan::release(&team.plan);
    text += &format!("Used in {}: {}.\n", team.spending.elapsed(), team.spending.usage);
    let kept: String = ending.lanes.iter().filter(|lane| lane.state != LaneState::Active).map(lane::words).collect();
    for (title, body) in
        [("Lanes that were kept", kept), ("Needs you", team.notices.iter().map(notice::words).collect())]
    {
        if !body.is_empty() {
            text += &format!("{title}\n{}", indented(&body, 2));
        }
    }
    text
}
