//! Running the owner's `setup` in a checkout, and knowing when it has to run again.

use std::{fs, path::PathBuf};

use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::{Checkout, Limit};
use crate::{
    command_verdict::{Purpose, Verdict},
    git::{Git, Leftovers, Result},
};

/// Dependency manifests and lock files. A change to one, in any folder, makes `setup` run again.
#[rustfmt::skip]
const MANIFESTS: [&str; 36] = [
    "package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-lock.yaml", "pnpm-workspace.yaml",
    "yarn.lock", ".yarnrc.yml", "bun.lock", "bun.lockb", "deno.json", "deno.lock", "pyproject.toml", "setup.py",
    "setup.cfg", "*requirements*.txt", "requirements/*.txt", "constraints*.txt", "uv.lock", "poetry.lock", "Pipfile*",
    "environment.yml", "Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "go.work", "Gemfile*", "composer.*", "mix.*",
    "pom.xml", "*.gradle*", "*.csproj", "CMakeLists.txt", "Makefile", ".gitmodules",
];

pub struct Setup {
    pub command: Option<String>,
    /// More paths and globs that `setup` depends on, besides the manifests and the files that its command names.
    pub inputs: Vec<String>,
    pub limit: Limit,
    /// The `.worktreeinclude` file, whose patterns say what is copied in. It need not exist.
    pub included: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// A checkout that holds no one's work and has just been reset, such as the stage.
    Scratch,
    /// The stage before its merges, whose hooks may need `setup`. It is skipped if the last run still fits.
    BeforeMerging,
    /// A lane in which no one has worked yet.
    NewLane,
    /// A lane that may hold work.
    Lane,
}

impl Usage {
    /// What becomes of the changes that `setup` makes. They are not recorded in a checkout that holds no work.
    fn leftovers(self) -> Option<Leftovers> {
        match self {
            Self::Scratch | Self::BeforeMerging => None,
            Self::NewLane => Some(Leftovers::StayUncommitted),
            Self::Lane => Some(Leftovers::Stay),
        }
    }
}

impl Checkout {
    /// Copies the ignored hooks and the included files, runs `setup`, and then the filters and the hook that needed it.
    /// `setup` is skipped in a lane that has had it, unless one of its inputs has changed. `git` runs in the owner's
    /// checkout.
    pub async fn set_up(
        &self,
        git: &Git,
        setup: &Setup,
        usage: Usage,
        cancelled: watch::Receiver<bool>,
    ) -> Result<Verdict> {
        git.copy_hooks_to(&self.path).await?;
        let verdict = self.run_setup(git, setup, usage, cancelled).await?;
        let leftovers = usage.leftovers();
        if verdict.ok
            && let Err(error) = git.finish_checkout(&self.path, leftovers).await
        {
            git.note_if_a_write_failed(&error.0);
            return Ok(Verdict::failed(error.0));
        }
        Ok(verdict)
    }

    async fn run_setup(
        &self,
        git: &Git,
        setup: &Setup,
        usage: Usage,
        cancelled: watch::Receiver<bool>,
    ) -> Result<Verdict> {
        if setup.command.is_none() && !setup.included.exists() {
            return Ok(Verdict::passed("there is no setup"));
        }
        if usage != Usage::Scratch && Git::setup_digest(&self.path) == Some(self.digest(git, setup).await?) {
            return Ok(Verdict::passed("it is set up"));
        }
        if let Err(error) = self.copy_included(git, &setup.included, usage != Usage::Lane).await {
            git.note_if_a_write_failed(&error.0);
            return Ok(Verdict::failed(error.0));
        }
        Git::set_setup_digest(&self.path, None)?;
        if let Some(leftovers) = usage.leftovers() {
            git.begin_host_command(&self.path, leftovers).await?;
        }
        let mut verdict = Verdict::passed("there is no setup");
        if let Some(command) = &setup.command {
            verdict = self.run(command, Purpose::Setup, &setup.limit, cancelled).await;
            if !verdict.ok {
                verdict.note = format!("the setup command ({command}) failed: {}", verdict.note);
            }
        }
        git.end_host_command(&self.path).await?;
        // Taken afterwards, since setup may rewrite a lock file.
        let digest = if verdict.ok { Some(self.digest(git, setup).await?) } else { None };
        Git::set_setup_digest(&self.path, digest)?;
        Ok(verdict)
    }

    /// Git's pathspecs for the files here that the setup depends on.
    pub fn inputs_of(&self, setup: &Setup) -> Vec<String> {
        let words = setup
            .command
            .iter()
            .flat_map(|command| command.split(|letter: char| letter.is_whitespace() || ";&|()<>='\"".contains(letter)));
        let named =
            words.filter(|word| !word.starts_with('/') && !word.contains("..") && self.path.join(word).is_file());
        let manifests = MANIFESTS.iter().map(|name| format!(":(glob)**/{name}"));
        let patterns = manifests.chain(named.map(|word| format!(":(literal){word}")));
        patterns.chain(setup.inputs.iter().map(|input| format!(":(glob){input}"))).collect()
    }

    /// Hashes the setup command and every file that it depends on.
    async fn digest(&self, git: &Git, setup: &Setup) -> Result<String> {
        let (command, patterns) = (setup.command.clone().unwrap_or_default(), self.inputs_of(setup));
        let (files, included) = (git.files_matching(&self.path, &patterns).await?, setup.included.clone());
        let digest = self.off_thread(move |checkout| {
            let mut digest = Sha256::new_with_prefix(command);
            for file in
                files.iter().map(|file| checkout.path.join(file)).chain([included]).filter(|file| file.is_file())
            {
                digest.update(file.as_os_str().as_encoded_bytes());
                digest.update(fs::read(file)?);
            }
            Ok(digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
        });
        Ok(digest.await?)
    }
}
