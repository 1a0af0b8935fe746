//! Carries out a [`DaemonAction`] on a thread of its own, which ends with an outcome or a refusal.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::Stdio,
    thread,
};

use jiff::tz::TimeZone;
use nightcrew_core::{
    api::{
        Closing, Code, DaemonRequest, Query, Refusal, Request,
        view::{CleanView, RestoredView, TeamView},
    },
    ids::TeamId,
    state::{Inventory, RunRecord, Scope},
};
use nightcrew_workers::{
    holder_client::read_screen,
    process::{Lifetime, Policy, ProcessSpec},
};
use serde::Deserialize;
use serde_json::Value;

use super::link::{RefreshRequest, ThreadLink};
use crate::{
    dashboard::{
        daemon_action::DaemonAction,
        form::Form,
        overlay::Dialog,
        row::Row,
        text::{BAD, BUSY, GOOD, PLAIN, STRONG, Text},
        update::{ActionOutcome, Update},
    },
    error::{Result, io_failure},
    locations::{HOME_VARIABLE, Locations},
    presentation,
    wire::{
        client::Client,
        requests::{self, USUAL_RECAP_PERIOD},
    },
};

const HISTORY_LINES: usize = 10_000;

pub fn start(action: DaemonAction, form: Option<Form>, link: &ThreadLink, locations: &Locations) {
    // The demo's state folder is not the one in the environment, so a child command has to be told of it.
    let (link, passes_home) = (link.clone(), locations.config.starts_with(locations.home.path()));
    thread::spawn(move || {
        link.send_update(Update::ActionEnded(perform(action, &link, passes_home), form));
        link.request_refresh(RefreshRequest::Everything);
    });
}

fn perform(action: DaemonAction, link: &ThreadLink, passes_home: bool) -> Result<ActionOutcome> {
    let dialog = match action {
        DaemonAction::Call { team, request, done } => {
            return link.client_of(team.as_ref()).call::<Value>(request).map(|_| ActionOutcome::Message(done));
        }
        DaemonAction::Close { team, folder, closing } => return close(link, team, folder, closing),
        DaemonAction::Start { goal, folder, flags } => {
            let team = run_command(link, passes_home, &goal, &folder, &flags)?;
            return Ok(ActionOutcome::Select(Row::Team(team.id)));
        }
        DaemonAction::Restore(request) => match link.client.call::<RestoredView>(request)? {
            restored if restored.warnings.is_empty() && restored.stopped_shells.is_empty() => {
                return Ok(ActionOutcome::Message(presentation::close::restored(&restored)));
            }
            restored => Dialog::new("Restored", Text::plain(presentation::close::restored(&restored))),
        },
        DaemonAction::Clean { confirmed } => {
            let view: CleanView = link.client.call(DaemonRequest::LaneClean { confirmed })?;
            let dialog = Dialog::new("Clean up", Text::plain(presentation::lane::clean_up(&view)));
            if presentation::lane::needs_confirmation(&view) {
                dialog.asking("clean up", DaemonAction::Clean { confirmed: true })
            } else {
                dialog
            }
        }
        DaemonAction::Diff { team, task } => {
            let diff =
                presentation::task::diff(&link.client_of(Some(&team)).call(Query::TaskDiff { id: task.clone() })?);
            Dialog::new(format!("Diff of {task}"), diff.lines().fold(Text::default(), diff_line)).wide()
        }
        DaemonAction::History { launch, name } => {
            let text = read_screen(&link.client.home.launch(&launch.0), HISTORY_LINES)
                .map_err(io_failure("Its history cannot be read"))?;
            Dialog { top: usize::MAX, ..Dialog::new(format!("History of {name}"), Text::plain(text)).wide() }
        }
        DaemonAction::Runs { team, name } => {
            let mut runs: Vec<RunRecord> =
                link.client_of(Some(&team)).call(Query::BlueprintHistory { name: name.clone(), last: 10 })?;
            runs.reverse();
            Dialog::new(format!("Runs of {name}"), Text::plain(presentation::blueprint::history(&runs))).wide()
        }
        DaemonAction::Recap => {
            let words =
                presentation::recap::text(&link.client.call(requests::recap(USUAL_RECAP_PERIOD))?, &TimeZone::system());
            let styled = |text: Text, line: &str| {
                text.with(format!("{line}\n"), if line.starts_with("    ") { PLAIN } else { STRONG })
            };
            Dialog::new("Recap", words.lines().fold(Text::default(), styled)).wide()
        }
    };
    Ok(ActionOutcome::Dialog(Box::new(dialog)))
}

fn diff_line(text: Text, line: &str) -> Text {
    let styles = [("diff ", STRONG), ("@@", BUSY), ("+", GOOD), ("-", BAD)];
    text.with(
        format!("{line}\n"),
        styles.into_iter().find(|(start, _)| line.starts_with(start)).map_or(PLAIN, |(_, style)| style),
    )
}

/// Closes the Team, or with no Team the workspace at `folder`. The confirmation carries what the preview showed, so
/// that the owner agrees to exactly that.
fn close(link: &ThreadLink, team: Option<TeamId>, folder: PathBuf, closing: Closing) -> Result<ActionOutcome> {
    let scope = if team.is_some() { Scope::Team } else { Scope::Workspace };
    let client = Client { folder: Some(folder.clone()), ..link.client_of(team.as_ref()) };
    let inventory: Inventory = match client.call(Request::close(scope, closing.clone())) {
        Err(refusal) if refusal.code == Code::TeamBusy && !closing.confirmed && !closing.force => {
            return close(link, team, folder, Closing { force: true, ..closing });
        }
        answer => answer?,
    };
    if closing.confirmed {
        return Ok(ActionOutcome::Select(Row::Closed));
    }
    let confirmed = Closing { confirmed: true, agreed: Some(inventory.affected()), ..closing };
    let (warning, verb) = presentation::close::warning_and_verb(closing.force);
    let text = Text::default()
        .with(warning, BAD)
        .with(presentation::close::describe(&inventory), PLAIN)
        .with("\nThis can be undone.", PLAIN);
    Ok(ActionOutcome::Dialog(Box::new(
        Dialog::new("Close?", text).asking(verb, DaemonAction::Close { team, folder, closing: confirmed }),
    )))
}

/// Starts a Team by running the `run` command, so that all of its flags and checks apply.
fn run_command(link: &ThreadLink, passes_home: bool, goal: &str, folder: &Path, flags: &[String]) -> Result<TeamView> {
    #[derive(Deserialize)]
    struct Refused {
        error: Refusal,
    }

    let (home, failed) = (&link.client.home, || io_failure(format!("No Team can be started in {}", folder.display())));
    let mut child = ProcessSpec::new(home.program(), Policy::Host(Lifetime::Attached))
        .args(["run", "--detach", "--json"])
        .args((!goal.is_empty()).then_some("-"))
        .args(flags)
        .folder(folder)
        .envs(std::env::vars_os())
        .envs(passes_home.then_some((HOME_VARIABLE, home.path())))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .start_blocking()
        .map_err(failed())?;
    // A command that refuses its flags does not read the goal.
    let _ = child.stdin.take().expect("it is piped").write_all(goal.as_bytes());
    let output = child.wait_with_output().map_err(failed())?;
    match output.status.success() {
        true => serde_json::from_slice(&output.stdout)
            .map_err(|_| Code::Usage.because("Those flags start no Team.", "See `nightcrew run --help`.")),
        false => Err(serde_json::from_slice::<Refused>(&output.stdout)
            .map_err(io_failure("Its refusal cannot be read"))?
            .error),
    }
}
