//! `nightcrew init`: finds a project's setup and test commands, tries them, and writes them to the config.
//! `doctor --trial` and a repository's first `run` use it too.
//!
//! Nothing is written before the trial has passed, and no line of an existing file is changed.

mod file_texts;
mod projects;
mod trial;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use clap::Args;
use nightcrew_core::{
    api::{Code, NewTeam},
    state::{Environment, Settings},
};
use nightcrew_workers::{
    git::{Git, INCLUDE_FILE, UnusableRepository, UsableRepository, check_repository},
    sandbox,
};
use serde::Serialize;

use self::{
    file_texts::{included_file, with_lines_on_top, with_sandbox},
    projects::{CommittedFiles, Recognised},
    trial::{Trial, TrialStep},
};
use super::{
    context::CommandContext,
    repository::{git_refusal, missing_hooks, with_git},
};
use crate::{
    error::{Result, io_failure},
    files::config::{self, REPOSITORY_FILE},
    output::print_stderr,
};

const ABOUT_SETUP: &str =
    "# Runs in each new lane, a fresh checkout, and again when a manifest or a lock file changes there.\n";
const ABOUT_PATH: &str = "# Folders of each lane that go first on PATH, for agents and tests.\n";
const ABOUT_CHECK: &str = "# The whole test suite. It has to pass on the merged result before any work lands.\n";
const ABOUT_STRICT: &str =
    "# A test that passes without the work, a bent test and a changed check script are red, not warnings.\n";
const ABOUT_WARM_LANES: &str = "# This many lanes keep their installed packages and build output for later tasks.\n";

#[derive(Args, Default)]
pub struct InitArgs {
    /// Try this command for installing what a lane needs, in place of the one that would be proposed
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// Try this command as the whole test suite
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
}

#[derive(Serialize)]
struct Initialised {
    projects: Vec<String>,
    /// The projects that `setup` and `check` do not cover.
    left_out: Vec<String>,
    setup: Option<String>,
    check: Option<String>,
    /// What was added to `.worktreeinclude`.
    included: Vec<String>,
    /// The trial has run in the sandbox.
    sandbox: bool,
    trial: Vec<TrialStep>,
    written: Vec<PathBuf>,
}

/// A repository, with its settings as they are.
struct Project {
    repository: UsableRepository,
    environment: Environment,
    settings: Settings,
    /// The keys that the repository's own config file sets, even to a blank value.
    keys_in_its_file: Vec<String>,
    /// One of the config files says whether the sandbox is enabled.
    has_decided_on_a_sandbox: bool,
    /// The text of `.worktreeinclude`, if there is one.
    included: Option<String>,
}

fn read_if_there(file: &Path) -> Result<Option<String>> {
    file.exists().then(|| fs::read_to_string(file)).transpose().map_err(io_failure(file.display()))
}

impl Project {
    fn at(context: &CommandContext, folder: &Path) -> Result<Self> {
        context.client.require_owner()?;
        let environment = context.locations.inherited_environment();
        let repository = with_git(folder, &environment, async |git| {
            check_repository(git).await.map_err(|unfit| git_refusal(unfit, folder))
        })?;
        let config = config::read(&context.locations.config, &repository.checkout, &environment, Default::default())?;
        let own_file = repository.checkout.join(REPOSITORY_FILE);
        let has_decided_on_a_sandbox = config.sources.by_key.contains_key("sandbox.enabled");
        let keys_in_its_file = config.sources.by_key.into_iter().filter(|(_, source)| Path::new(source) == own_file);
        let included = read_if_there(&repository.checkout.join(INCLUDE_FILE))?;
        let keys_in_its_file = keys_in_its_file.map(|(key, _)| key).collect();
        Ok(Self {
            repository,
            environment,
            settings: config.settings,
            keys_in_its_file,
            has_decided_on_a_sandbox,
            included,
        })
    }

    fn with_git<T>(&self, work: impl AsyncFnOnce(&Git) -> Result<T>) -> Result<T> {
        with_git(&self.repository.checkout, &self.environment, work)
    }

    /// The kinds of project in the repository, and the ignored files that its lanes probably need.
    fn recognise(&self) -> Result<(Recognised, Vec<String>)> {
        let top = &self.repository.checkout;
        let failed = |error| git_refusal(UnusableRepository::Git(error), top);
        let (committed, ignored) = self.with_git(async |git| {
            Ok((git.tracked_in(top).await.map_err(failed)?, git.ignored_in(top).await.map_err(failed)?))
        })?;
        let repository = CommittedFiles { top, committed: &committed, path_variable: self.environment.get("PATH") };
        Ok((repository.recognise(), projects::worth_including(&ignored)))
    }

    fn run_trial(&self, context: &CommandContext) -> Result<Vec<TrialStep>> {
        let trial = Trial {
            home: &context.locations.home,
            owners_file: &context.locations.config,
            repository: &self.repository,
            environment: &self.environment,
            settings: &self.settings,
            included: self.included.as_deref().unwrap_or_default(),
        };
        self.with_git(async |git| trial.run(&git.clone().with_path(&self.settings.path)).await)
    }

    /// Sets `configured` to the command for `key`: the flag, or else the configured one, or else the proposed one.
    /// Returns the line to add to the repository's file, unless that file has the key already.
    fn choose_command(
        &self,
        key: &str,
        flag: Option<String>,
        configured: &mut Option<String>,
        proposed: Option<String>,
    ) -> Result<Option<String>> {
        let flag = flag.map(|command| Some(command).filter(|command| !command.trim().is_empty()));
        if !self.keys_in_its_file.iter().any(|own| own == key) {
            *configured = flag.unwrap_or(configured.take().or(proposed));
            return Ok(configured.as_deref().map(|command| format!("{key} = {}\n\n", toml::Value::from(command))));
        }
        if flag.is_some_and(|command| command != *configured) {
            let hint = "Change it there, and prove it with `nightcrew doctor --trial`.";
            return Err(Code::BadFile
                .because(format!("{REPOSITORY_FILE} has another {key} already, and init overwrites nothing."), hint));
        }
        Ok(None)
    }
}

impl InitArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let folder = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
        context.output.show(&self.initialise(context, &folder)?, words);
        Ok(())
    }

    fn initialise(self, context: &CommandContext, folder: &Path) -> Result<Initialised> {
        let mut project = Project::at(context, folder)?;
        let (found, mut included) = project.recognise()?;
        let mut settings = project.settings.clone();
        let setup = project.choose_command("setup", self.setup, &mut settings.setup, found.setup)?;
        let check = project.choose_command("check", self.check, &mut settings.check, found.check)?;
        if settings.setup.is_none() && settings.check.is_none() {
            let reason = "No project of a kind that init knows is committed here: Cargo, npm, pnpm, yarn, uv, Poetry, pip, Go, or Make with a test target.";
            return Err(Code::UnknownProject
                .because(reason, "Name the commands: `nightcrew init --setup COMMAND --check COMMAND`."));
        }
        let adds_path = setup.is_some()
            && settings.path.is_empty()
            && !found.path.is_empty()
            && !project.keys_in_its_file.iter().any(|key| key == "path");
        let path = adds_path.then(|| format!("path = {}\n\n", toml::Value::from(found.path.clone())));
        if adds_path {
            settings.path = found.path;
        }
        let unless_set = |name: &str, value: &str| {
            (!project.keys_in_its_file.iter().any(|key| key == name)).then(|| format!("{name} = {value}\n\n"))
        };
        let lines = [
            (ABOUT_SETUP, setup),
            (ABOUT_PATH, path),
            (ABOUT_CHECK, check),
            (ABOUT_STRICT, unless_set("strict", "true")),
            (ABOUT_WARM_LANES, unless_set("warm_lanes", "4")),
        ]
        .map(|(about, line)| line.map(|line| format!("{about}{line}")));
        let lines: String = lines.into_iter().flatten().collect();
        match project.included {
            Some(_) => included.clear(),
            None => project.included = included_file(&included),
        }
        // An owner who has written `enabled = false` has decided.
        let adds_sandbox = !project.has_decided_on_a_sandbox
            && match sandbox::obstacle(Some(&project.repository.git_folder), &project.environment) {
                Some(why) => {
                    print_stderr(&format!("warning: there will be no sandbox, since {why}."));
                    false
                }
                None => true,
            };
        settings.sandbox.enabled |= adds_sandbox;
        project.settings = settings;
        confirm(
            context,
            &proposal(&found.kinds, &project.settings, &included),
            !lines.is_empty() || !included.is_empty() || adds_sandbox,
        )?;

        crate::files::sandbox::print_warnings(&project.settings.sandbox, None, &project.environment);
        let trial = project.run_trial(context)?;
        if let Some((fault, fix)) = project.with_git(async |git| Ok(missing_hooks(git).await))? {
            print_stderr(&format!("warning: {fault}. {fix}"));
        }
        let (top, mut written) = (&project.repository.checkout, Vec::new());
        let mut write = |name: &str, text: String| {
            written.push(top.join(name));
            fs::write(top.join(name), text).map_err(io_failure(format!("{name} cannot be written")))
        };
        if !lines.is_empty() || adds_sandbox {
            let text = with_lines_on_top(read_if_there(&top.join(REPOSITORY_FILE))?, &lines);
            write(REPOSITORY_FILE, if adds_sandbox { with_sandbox(text) } else { text })?;
        }
        included_file(&included).map_or(Ok(()), |text| write(INCLUDE_FILE, text))?;
        let Settings { setup, check, sandbox, .. } = project.settings;
        Ok(Initialised {
            projects: found.kinds,
            left_out: found.left_out,
            setup,
            check,
            included,
            sandbox: sandbox.enabled,
            trial,
            written,
        })
    }
}

fn proposal(kinds: &[String], settings: &Settings, included: &[String]) -> String {
    let found = if kinds.is_empty() { String::new() } else { format!("Found: {}\n", kinds.join(", ")) };
    let [setup, check] = [&settings.setup, &settings.check].map(|command| command.as_deref().unwrap_or("(none)"));
    let copied = if included.is_empty() { String::new() } else { format!("  copy   {}\n", included.join(", ")) };
    let confined = if settings.sandbox.enabled { "  all in the sandbox\n" } else { "" };
    format!("{found}  setup  {setup}\n  check  {check}\n{copied}{confined}")
}

fn confirm(context: &CommandContext, proposal: &str, would_write: bool) -> Result<()> {
    if context.confirmed || !would_write {
        print_stderr(proposal.trim_end());
        return Ok(());
    }
    let question = format!("{proposal}These run in a trial lane. If they pass, they are added to {REPOSITORY_FILE}.");
    match context.ask_to_confirm(&format!("{question}\n")) {
        true => Ok(()),
        false if context.can_ask() => {
            let hint = "To try other commands: `nightcrew init --setup COMMAND --check COMMAND`.";
            Err(Code::NeedsConfirmation.because("Nothing was run or written.", hint))
        }
        false => Err(Code::NeedsConfirmation.because(question, "Confirm with `nightcrew init --yes`.")),
    }
}

fn words(done: &Initialised) -> String {
    let names: Vec<String> =
        done.written.iter().filter_map(|file| Some(file.file_name()?.display().to_string())).collect();
    let written = match names.is_empty() {
        true => "The settings work as they are, and nothing was written.".to_owned(),
        false => format!("Wrote {}, for you to read and commit.", names.join(" and ")),
    };
    let unguarded = if done.check.is_none() {
        "\nNo test suite was found. Once there is one: `nightcrew init --check COMMAND`"
    } else {
        ""
    };
    let left_out: String =
        done.left_out.iter().map(|project| format!("\nNot covered, unless your check runs it: {project}")).collect();
    format!("Lanes work. {written}{unguarded}{left_out}\nNext: `nightcrew run GOAL`")
}

/// Runs the trial with the configured settings, and returns a line on the steps that passed.
pub fn try_configured(context: &CommandContext, folder: &Path) -> Result<String> {
    let project = Project::at(context, folder)?;
    if project.settings.setup.is_none() && project.settings.check.is_none() {
        return Err(Code::TrialFailed.because("there is no setup and no check to try", "Run `nightcrew init`."));
    }
    let steps: Vec<String> =
        project.run_trial(context)?.iter().map(|step| format!("{} in {:.1}s", step.step, step.seconds)).collect();
    Ok(format!("passed: {}", steps.join(", ")))
}

/// Offers to run `init` before a Team starts in a repository without config, and warns if it is not run. The owner is
/// asked once for each repository. Returns whether `init` ran and passed.
pub fn offer_before_run(context: &CommandContext, new: &NewTeam) -> Result<bool> {
    let top = &new.place.repository;
    if new.settings.setup.is_some() || new.settings.check.is_some() || top.join(REPOSITORY_FILE).exists() {
        return Ok(false);
    }
    let asked = context.locations.home.path().join("init-offered").join(new.place.fingerprint());
    if context.can_ask()
        && !context.confirmed
        && !asked.exists()
        && !Project::at(context, top)?.recognise()?.0.kinds.is_empty()
    {
        print_stderr(&format!(
            "This repository has no {REPOSITORY_FILE}, so lanes would have nothing installed, and no suite would run."
        ));
        match InitArgs::default().initialise(context, top) {
            Err(refusal) if refusal.code == Code::NeedsConfirmation => {}
            result => return result.map(|_| true),
        }
        let remember = context.locations.home.create().and_then(|_| fs::create_dir_all(&asked));
        remember.map_err(io_failure("The state folder cannot be written"))?;
    }
    print_stderr(&format!(
        "warning: there is no {REPOSITORY_FILE}, so lanes get no setup and no suite runs; `nightcrew init` writes one."
    ));
    Ok(false)
}
