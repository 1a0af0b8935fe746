//! Prints a Team's events as they come until its plan ends, for `run` and `demo`.

use std::{
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use nightcrew_core::{
    api::{
        Code, EventKind, LoggedEvent, Overview, Query, Refusal, Request,
        view::{LaneState, LaneView, PlanView, StatusView, TeamView},
    },
    limits,
    state::PlanState,
};
use serde::{Serialize, de::DeserializeOwned};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

use super::{approval_prompt, context::CommandContext};
use crate::{
    error::{Result, io_failure},
    output::{Printer, print_stderr},
    presentation::{self, text::escape_controls},
    wire::client::Client,
};

/// After reading the status, the follower pauses this many times as long as the read took. So a large plan is read less
/// often.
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

/// A Team whose plan has ended, with its lanes. This is what `run --json` prints.
#[derive(Serialize)]
pub struct FinishedRun {
    #[serde(flatten)]
    pub team: TeamView,
    pub lanes: Vec<LaneView>,
}

impl FinishedRun {
    pub fn is_success(&self) -> bool {
        self.team.pull_request.as_ref().is_none_or(|own| own.number.is_some())
            && self.team.plan.state == PlanState::Complete
            && self.team.plan.tasks.iter().all(|task| task.landed)
    }

    pub fn summary(&self) -> String {
        presentation::run::summary(&self.team, &self.lanes)
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

pub struct RunFollower {
    client: Client,
    output: Printer,
    /// The line below the events, which is drawn only on a terminal.
    status_line: ProgressBar,
    /// Set if the owner can be asked here to approve the plan.
    terminal: Option<CommandContext>,
}

impl RunFollower {
    pub fn new(client: &Client, team: &TeamView, output: Printer) -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}").expect("the template is a constant");
        let status_line = ProgressBar::new_spinner().with_style(style);
        if !status_line.is_hidden() {
            status_line.enable_steady_tick(Duration::from_millis(200));
        }
        Self { client: Client { team: Some(team.id.0.clone()), ..client.clone() }, output, status_line, terminal: None }
    }

    pub fn asking_on(self, context: &CommandContext) -> Self {
        let own = || CommandContext { client: self.client.clone(), ..context.clone() };
        Self { terminal: context.can_ask().then(own), ..self }
    }

    /// Prints a line of progress. With `--json` it goes to stderr, since stdout is for the one document at the end.
    pub fn say(&self, text: &str) {
        self.status_line.suspend(|| {
            if self.output.json { print_stderr(text) } else { self.output.show(&(), |()| text.to_owned()) }
        });
    }

    /// Follows the Team until `is_over`, and then until its closing account has come or is given up on.
    pub fn until(self, is_over: impl Fn(&TeamView) -> bool) -> Result<FinishedRun> {
        let mut after = 0;
        let mut shown = String::new();
        let mut seen: Option<TeamView> = None;
        let team = loop {
            let events: Vec<LoggedEvent> = self.ask(&Overview::Events { after, wait: true }.into())?;
            events.iter().filter_map(presentation::events::progress_line).for_each(|line| self.say(&line));
            let notices = events.iter().filter(|logged| logged.event.kind == EventKind::NoticeRaised);
            notices.for_each(|logged| shown.clone_from(&logged.event.text));
            after = events.last().map_or(after, |event| event.seq);
            if events.len() == limits::EVENT_PAGE && self.has_events_after(after)? {
                continue;
            }
            let began = Instant::now();
            let team = match self.ask::<StatusView>(&Overview::Status.into()) {
                Ok(mut status) => status.teams.remove(0),
                Err(refusal) => break self.closed_after_its_end(seen, refusal)?,
            };
            self.status_line.set_message(escape_controls(&presentation::run::status_line(&team)));
            if is_over(&team) && !team.plan.closing.account_awaited && !self.has_events_after(after)? {
                break team;
            }
            if let Some(terminal) = self.terminal.as_ref().filter(|_| team.plan.awaits_approval)
                && !self.has_events_after(after)?
            {
                self.status_line.suspend(|| approval_prompt::ask(terminal, shown.clone()))?;
            }
            seen = Some(team);
            thread::sleep((began.elapsed() * PAUSE_FACTOR).min(LONGEST_PAUSE));
        };
        self.status_line.finish_and_clear();
        let mut lanes: Vec<LaneView> = self.client.call(Overview::LaneList)?;
        // Programs take a lane in this list for work that is left.
        lanes.retain(|lane| lane.state != LaneState::Warm);
        Ok(FinishedRun { team, lanes })
    }

    /// A Team that was closed right after its plan ended has still finished its run. Any other refusal is returned.
    fn closed_after_its_end(&self, seen: Option<TeamView>, refusal: Refusal) -> Result<TeamView> {
        let Some(seen) = seen.filter(|_| refusal.code == Code::TeamClosed) else { return Err(refusal) };
        let plan: PlanView = self.client.call(Query::PlanShow)?;
        if plan.state.has_ended() {
            Ok(TeamView { plan, tabs: Vec::new(), notices: Vec::new(), ..seen })
        } else {
            Err(refusal)
        }
    }

    fn has_events_after(&self, after: u64) -> Result<bool> {
        Ok(!self.client.call::<Vec<LoggedEvent>>(Overview::Events { after, wait: false })?.is_empty())
    }

    fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        self.client.call_when_running(request, || {
            self.say(
                "The daemon is away. After a crash it comes back by itself; after a stop, with `nightcrew daemon start`.",
            )
        })
    }
}
