//! What the owner asks of the daemon. Each errand has a thread, and ends in an outcome or a refusal.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use jiff::tz::TimeZone;
use nightcrew_core::{
    api::{
        Closing, Code, Refusal, Request,
        view::{CleanView, RestoredView, TeamView},
    },
    ids::{Nonce, TeamId},
    state::{Inventory, RunRecord, Scope},
};
use nightcrew_workers::holder::client::read_screen;
use serde::Deserialize;
use serde_json::Value;

use super::{
    app::{Row, Sheet},
    feed::{Feed, Line, News, Want},
    form::Form,
    text::{BAD, BUSY, GOOD, PLAIN, STRONG, Text},
};
use crate::{
    error::{Result, io_failure},
    places::{HOME_VARIABLE, Places},
    presentation,
    wire::requests::{self, USUAL_RECAP_PERIOD},
};

const HISTORY: usize = 10_000;

#[derive(Clone)]
pub enum Errand {
    /// `done` is what the footer says afterwards.
    Call {
        team: Option<TeamId>,
        request: Request,
        done: String,
    },
    /// Unconfirmed, it ends in the question.
    Close {
        team: Option<TeamId>,
        folder: PathBuf,
        closing: Closing,
    },
    Restore(Request),
    Clean {
        confirmed: bool,
    },
    Diff {
        team: TeamId,
        task: String,
    },
    History {
        launch: Nonce,
        name: String,
    },
    Runs {
        team: TeamId,
        name: String,
    },
    Recap,
    Start {
        goal: String,
        folder: PathBuf,
        flags: Vec<String>,
    },
}

pub enum Outcome {
    Said(String),
    Sheet(Box<Sheet>),
    Select(Row),
}

pub fn start(errand: Errand, form: Option<Form>, feed: &Feed, places: &Places) {
    // The demo's state is not where the environment says.
    let (line, names_home) = (feed.line.clone(), places.config.starts_with(places.home.path()));
    thread::spawn(move || {
        line.tell(News::Outcome(errand.run(&line, names_home), form));
        line.want(Want::Everything);
    });
}

impl Errand {
    fn run(self, line: &Line, names_home: bool) -> Result<Outcome> {
        let sheet = match self {
            Self::Call { team, request, done } => {
                return line.client_of(team.as_ref()).call::<Value>(request).map(|_| Outcome::Said(done));
            }
            Self::Close { team, folder, closing } => return close(line, team, folder, closing),
            Self::Start { goal, folder, flags } => {
                let team = run_command(line, names_home, &goal, &folder, &flags)?;
                return Ok(Outcome::Select(Row::Team(team.id)));
            }
            Self::Restore(request) => match line.client.call::<RestoredView>(request)? {
                restored if restored.warnings.is_empty() && restored.stopped_shells.is_empty() => {
                    return Ok(Outcome::Said(presentation::close::restored(&restored)));
                }
                restored => Sheet::new("Restored", Text::plain(presentation::close::restored(&restored))),
            },
            Self::Clean { confirmed } => {
                let view: CleanView = line.client.call(Request::LaneClean { confirmed })?;
                let sheet = Sheet::new("Clean up", Text::plain(presentation::lane::clean_up(&view)));
                if presentation::lane::needs_confirmation(&view) {
                    sheet.asking("clean up", Self::Clean { confirmed: true })
                } else {
                    sheet
                }
            }
            Self::Diff { team, task } => {
                let diff = presentation::task::diff(
                    &line.client_of(Some(&team)).call(Request::TaskDiff { id: task.clone() })?,
                );
                Sheet::new(format!("Diff of {task}"), diff.lines().fold(Text::default(), diff_line)).wide()
            }
            Self::History { launch, name } => {
                let text = read_screen(&line.client.home.launch(&launch.0), HISTORY)
                    .map_err(io_failure("Its history cannot be read"))?;
                Sheet { top: usize::MAX, ..Sheet::new(format!("History of {name}"), Text::plain(text)).wide() }
            }
            Self::Runs { team, name } => {
                let mut runs: Vec<RunRecord> =
                    line.client_of(Some(&team)).call(Request::BlueprintHistory { name: name.clone(), last: 10 })?;
                runs.reverse();
                Sheet::new(format!("Runs of {name}"), Text::plain(presentation::blueprint::history(&runs))).wide()
            }
            Self::Recap => {
                let words = presentation::recap::text(
                    &line.client.call(requests::recap(USUAL_RECAP_PERIOD))?,
                    &TimeZone::system(),
                );
                let styled = |text: Text, line: &str| {
                    text.with(format!("{line}\n"), if line.starts_with("    ") { PLAIN } else { STRONG })
                };
                Sheet::new("Recap", words.lines().fold(Text::default(), styled)).wide()
            }
        };
        Ok(Outcome::Sheet(Box::new(sheet)))
    }
}

fn diff_line(text: Text, line: &str) -> Text {
    let styles = [("diff ", STRONG), ("@@", BUSY), ("+", GOOD), ("-", BAD)];
    text.with(
        format!("{line}\n"),
        styles.into_iter().find(|(start, _)| line.starts_with(start)).map_or(PLAIN, |(_, style)| style),
    )
}

/// With no Team it is the folder's workspace. What is confirmed is exactly what was shown.
fn close(line: &Line, team: Option<TeamId>, folder: PathBuf, closing: Closing) -> Result<Outcome> {
    let scope = if team.is_some() { Scope::Team } else { Scope::Workspace };
    let client = crate::wire::client::Client { folder: Some(folder.clone()), ..line.client_of(team.as_ref()) };
    let inventory: Inventory = match client.call(Request::close(scope, closing.clone())) {
        Err(refusal) if refusal.code == Code::TeamBusy && !closing.confirmed && !closing.force => {
            return close(line, team, folder, Closing { force: true, ..closing });
        }
        answer => answer?,
    };
    if closing.confirmed {
        return Ok(Outcome::Select(Row::Closed));
    }
    let confirmed = Closing { confirmed: true, agreed: Some(inventory.stakes()), ..closing };
    let (warning, verb) = match closing.force {
        true => ("Workers are at work. They would be killed, and their tasks return to pending.\n\n", "kill and close"),
        false => ("", "close"),
    };
    let text = Text::default()
        .with(warning, BAD)
        .with(presentation::close::describe(&inventory), PLAIN)
        .with("\nThis can be undone.", PLAIN);
    Ok(Outcome::Sheet(Box::new(
        Sheet::new("Close?", text).asking(verb, Errand::Close { team, folder, closing: confirmed }),
    )))
}

/// The command `run` itself, with all its flags and checks.
fn run_command(line: &Line, names_home: bool, goal: &str, folder: &Path, flags: &[String]) -> Result<TeamView> {
    #[derive(Deserialize)]
    struct Refused {
        error: Refusal,
    }

    let (home, failed) = (&line.client.home, || io_failure(format!("No Team can be started in {}", folder.display())));
    let mut command = Command::new(home.program());
    command.args(["run", "--detach", "--json"]).args((!goal.is_empty()).then_some("-")).args(flags).current_dir(folder);
    command.envs(names_home.then_some((HOME_VARIABLE, home.path())));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(failed())?;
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
