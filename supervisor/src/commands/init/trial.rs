//! Runs `setup` and `check` in a temporary lane, made as a Team would make it, to see whether they work.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use nightcrew_core::{
    api::{Code, Refusal},
    state::{Environment, Settings},
};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    checkout::{Checkout, Limit, Setup, Usage},
    command_verdict::{Purpose, Symptom, Verdict},
    git::{Git, GitError, INCLUDE_FILE, UsableRepository},
    home::Home,
    program::Program,
    sandbox::Boundary,
};
use serde::Serialize;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use crate::{
    error::{Result, io_failure},
    output::print_stderr,
    presentation::text::{escape_controls, first_line, indented},
};

/// The most files in each list of a failure's message.
const LISTED: usize = 15;

pub struct Trial<'a> {
    pub home: &'a Home,
    pub owners_file: &'a Path,
    pub repository: &'a UsableRepository,
    pub environment: &'a Environment,
    /// These hold the `setup` and the `check` to try.
    pub settings: &'a Settings,
    /// The text of `.worktreeinclude`.
    pub included: &'a str,
}

/// A step that has passed.
#[derive(Serialize)]
pub struct TrialStep {
    pub step: &'static str,
    pub seconds: f32,
}

fn limit(time: Wait, setting: &str) -> Limit {
    Limit { time: time.into(), name: format!("{time} ({setting})") }
}

fn git_failure(error: GitError) -> Refusal {
    Code::GitFailed
        .because(format!("The trial lane cannot be made or read: {error}"), "See whether git worktree add works here.")
}

impl Trial<'_> {
    /// Runs the trial. Its lane is removed afterwards, also after Ctrl-C.
    pub async fn run(&self, git: &Git) -> Result<Vec<TrialStep>> {
        let failed = || io_failure("The trial's folder cannot be made");
        let state = self.home.create().map_err(failed())?;
        let folder = tempfile::Builder::new().prefix("trial-").tempdir_in(state.path()).map_err(failed())?;
        // The trial gets its own state folder, so that it needs no daemon and disturbs none.
        let home = Home::at(folder.path().to_owned());
        Program::install(&home)
            .and_then(|_| fs::write(home.path().join(INCLUDE_FILE), self.included))
            .map_err(failed())?;
        let (lane, (cancel, cancelled)) = (home.path().join("lane"), watch::channel(false));
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signal, cancel) = (signal(kind).map_err(io_failure("Ctrl-C cannot be caught"))?, cancel.clone());
            tokio::spawn(async move { signal.recv().await.map(|()| cancel.send_replace(true)) });
        }
        let boundary = self.settings.sandbox.enabled.then(|| {
            Arc::new(Boundary {
                home: home.clone(),
                program: home.program(),
                limits: nightcrew_actors::limits_of(&self.settings.sandbox),
                owners: vec![self.repository.checkout.clone()],
                git_folder: self.repository.git_folder.clone(),
                destination: self.repository.branch.clone().unwrap_or_default(),
                private: vec![state.path().into(), self.owners_file.into()],
                environment: Arc::new(self.environment.clone()),
            })
        });
        let git = &git.clone().confined_by(boundary.clone());
        let checkout =
            Checkout::new(&home, &lane, vec![self.repository.checkout.clone()], Arc::new(self.environment.clone()))
                .with_path(&self.settings.path)
                .confined_by(boundary);
        let steps = self.steps(git, &checkout, home.path().join(INCLUDE_FILE), cancelled).await;
        git.discard_worktree(&lane).await.map_err(git_failure)?;
        steps
    }

    async fn steps(
        &self,
        git: &Git,
        lane: &Checkout,
        included: PathBuf,
        cancelled: watch::Receiver<bool>,
    ) -> Result<Vec<TrialStep>> {
        let settings = self.settings;
        let setup = Setup {
            command: settings.setup.clone(),
            inputs: settings.setup_inputs.clone(),
            limit: limit(settings.timeouts.setup, "timeouts.setup"),
            included,
        };
        let checking_out =
            async { git.reset_stage(&lane.path, &self.repository.head).await.map(|()| Verdict::passed("")) };
        let setting_up = async {
            let verdict = lane.set_up(git, &setup, Usage::Scratch, cancelled.clone()).await?;
            let leak = if verdict.ok { lane.find_leak().await? } else { None };
            Ok(leak
                .map_or(verdict, |leak| Verdict::failed(format!("{leak}, so a test would run your checkout's code"))))
        };
        let mut steps = vec![
            self.step(git, lane, "lane", "a fresh checkout of HEAD", checking_out).await?,
            self.step(git, lane, "setup", settings.setup.as_deref().unwrap_or("(none)"), setting_up).await?,
        ];
        if let Some(check) = &settings.check {
            let limit = limit(settings.timeouts.gate, "timeouts.gate");
            let checking = async { Ok(lane.run(check, Purpose::Check, &limit, cancelled.clone()).await) };
            steps.push(self.step(git, lane, "check", check, checking).await?);
        }
        Ok(steps)
    }

    async fn step(
        &self,
        git: &Git,
        lane: &Checkout,
        step: &'static str,
        command: &str,
        work: impl Future<Output = std::result::Result<Verdict, GitError>>,
    ) -> Result<TrialStep> {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}").expect("the template is a constant");
        let (label, began) = (format!("{step:5}  {}", first_line(command)), Instant::now());
        let progress = ProgressBar::new_spinner().with_style(style).with_message(escape_controls(&label));
        match progress.is_hidden() {
            true => print_stderr(&format!("...          {label}")),
            false => progress.enable_steady_tick(Duration::from_millis(100)),
        }
        let verdict = work.await;
        progress.finish_and_clear();
        let (verdict, seconds) = (verdict.map_err(git_failure)?, began.elapsed().as_secs_f32());
        print_stderr(&format!("{:4} {seconds:6.1}s {label}", if verdict.ok { "ok" } else { "FAIL" }));
        if verdict.ok {
            return Ok(TrialStep { step, seconds });
        }
        if let Some(Symptom::Denied(_)) = verdict.symptom {
            let hint = format!(
                "Put that setting in {}, or set enabled = false under [sandbox] there to do without one.",
                self.owners_file.display()
            );
            return Err(Code::TrialFailed.because(format!("The trial's {step} failed: {}", verdict.note), hint));
        }
        let cause = lane
            .suspect(command, &verdict.note, verdict.symptom.as_ref(), None)
            .map(|cause| format!("The likely cause: {}.\n", cause.fault));
        let lacking = self.lacking(git, &lane.path).await.map_err(git_failure)?;
        let reason = format!("The trial's {step} failed: {}\n\n{}{lacking}", verdict.note, cause.unwrap_or_default());
        let hint = "Name what is missing in .worktreeinclude, or try other commands: `nightcrew init --setup COMMAND --check COMMAND`.";
        Err(Code::TrialFailed.because(reason.trim_end(), hint))
    }

    /// Lists the files that are in the owner's checkout but not in the lane, as likely causes of a failure.
    async fn lacking(&self, git: &Git, lane: &Path) -> std::result::Result<String, GitError> {
        let checkout = &self.repository.checkout;
        let mut ignored = git.ignored_in(checkout).await?;
        ignored.retain(|path| !lane.join(path).exists() && !path.contains("__pycache__"));
        ignored.sort_by_key(|path| path.trim_end_matches('/').matches('/').count());
        let uncommitted = git.lane_state(checkout, "HEAD").await?.dirty;
        let list = |title: &str, paths: &[String]| {
            let more = (paths.len() > LISTED).then(|| format!("and {} more", paths.len() - LISTED));
            let lines: Vec<String> = paths.iter().take(LISTED).cloned().chain(more).collect();
            if paths.is_empty() { String::new() } else { format!("{title}\n{}", indented(&lines.join("\n"), 2)) }
        };
        let lists = list("Missing in the lane, since git ignores them:", &ignored)
            + &list("Missing in the lane, since they are not committed:", &uncommitted);
        Ok(if lists.is_empty() { "The lane lacks no file that your checkout has.".into() } else { lists })
    }
}
