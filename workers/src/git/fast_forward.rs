//! Moves the destination to a tested merge, without touching the owner's work.
//!
//! Git writes a checkout's files, then its index, then the branch, and can be cut off anywhere. So an **intent** is
//! stored first. Whoever finds an intent takes back what that try has written, and the landing then starts afresh.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Git, GitError, Report, Result, half_written_checkout::SameEdits, lane_state::SUBMODULE_MODE, lock_wait::LockWait,
    merging::SURVIVES_A_POWER_CUT, some_of,
};
use crate::{blocking::off_thread, folders::children};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advance {
    /// The branch has the merge, and so has its checkout.
    Done,
    /// Someone else moved the branch first, or git has pruned the merge.
    Outdated,
    /// Nothing was changed, for this reason.
    Obstructed(String),
    /// The checkout has part of a landing, which cannot be taken back now, for this reason.
    HalfWritten(String),
}

enum Settled {
    All,
    OneIsUnderWay,
}

/// The folder of the intents, in the repository's git folder.
const INTENTS: &str = "nightcrew-landings";

#[derive(Serialize, Deserialize)]
struct Intent {
    branch: String,
    checkout: Option<PathBuf>,
    base: String,
    head: String,
    #[serde(default)]
    same_edits: SameEdits,
}

impl Intent {
    /// Returns the file, which is locked for as long as this try goes on.
    async fn store(&self, path: &Path) -> Result<File> {
        let (path, bytes) = (path.to_owned(), serde_json::to_vec(self).map_err(std::io::Error::from)?);
        let storing = off_thread(move || {
            let folder = path.parent().expect("an intent is in a folder");
            fs::create_dir_all(folder)?;
            let mut file = File::create(&path)?;
            file.lock()?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            File::open(folder)?.sync_all().map(|()| file)
        });
        storing.await.map_err(|error| GitError(format!("the landing cannot be recorded: {error}")))
    }
}

impl Git {
    /// Moves `branch` from `base` to `head`.
    pub async fn advance(&self, branch: &str, base: &str, head: &str) -> Advance {
        let advancing = async {
            let folder = self.common_folder().await?.join(INTENTS);
            let mut tried = Ok(());
            let mut settled = self.settle_intents(&folder, branch, Some((base, head))).await;
            if let Ok(Settled::All) = settled {
                tried = self.try_advance(branch, base, head, &folder.join(head)).await;
                settled = self.settle_intents(&folder, branch, None).await;
            }
            // The branch counts, and not the exit code: a hook may hang after the move, or move the branch back.
            let (tip, has_head) = (self.tip(branch).await?, self.has_commit(head).await?);
            if has_head && self.is_ancestor(head, &tip).await? {
                self.forgive_trouble();
                self.mention_submodules(branch, base, head).await?;
                return Ok(Advance::Done);
            }
            match settled {
                Err(GitError(reason)) => {
                    let cause = tried.err().map(|error| format!("{error}\n")).unwrap_or_default();
                    Ok(Advance::HalfWritten(format!("{cause}{reason}")))
                }
                Ok(Settled::OneIsUnderWay) => Err(GitError("another Team's landing is still writing its files".into())),
                Ok(Settled::All) if !has_head || tip != base => Ok(Advance::Outdated),
                Ok(Settled::All) => tried.and(Err(GitError(format!(
                    "git reported success, but {branch} has not moved; a hook may undo it"
                )))),
            }
        };
        advancing.await.unwrap_or_else(|GitError(reason)| Advance::Obstructed(reason))
    }

    /// Like `git pull`, a landing leaves the files of the owner's submodules alone.
    async fn mention_submodules(&self, branch: &str, base: &str, head: &str) -> Result<()> {
        let changes = self.changes(base, head).await?.into_iter();
        let moved: Vec<String> =
            changes.filter(|change| change.modes[1] == SUBMODULE_MODE).map(|change| change.path).collect();
        if !moved.is_empty() {
            let text = format!(
                "{branch} has new commits of submodules ({}), so its checkout needs: git submodule update --init",
                some_of(&moved)
            );
            self.report(Report::Repair(text));
        }
        Ok(())
    }

    /// The base and the head of each landing that may have written only part of its files in the checkout.
    pub(super) fn landings_under_way(git_folder: &Path, checkout: &Path) -> Vec<(String, String)> {
        let read = |path: PathBuf| serde_json::from_slice::<Intent>(&fs::read(path).ok()?).ok();
        let intents = children(&git_folder.join(INTENTS)).unwrap_or_default().into_iter().filter_map(read);
        intents
            .filter(|intent| intent.checkout.as_deref() == Some(checkout))
            .map(|intent| (intent.base, intent.head))
            .collect()
    }

    /// Takes back what is left of a landing that is no longer wanted.
    pub async fn take_back_landings(&self, branch: &str) -> Result<()> {
        self.settle_intents(&self.common_folder().await?.join(INTENTS), branch, None).await.map(drop)
    }

    async fn try_advance(&self, branch: &str, base: &str, head: &str, record: &Path) -> Result<()> {
        if self.tip(branch).await? != base || !self.has_commit(head).await? {
            return Ok(());
        }
        let checkout = self.checkout_of(branch).await?;
        let mut intent = Intent {
            branch: branch.into(),
            checkout: checkout.clone(),
            base: base.into(),
            head: head.into(),
            same_edits: SameEdits::default(),
        };
        let git = self.with_settings([SURVIVES_A_POWER_CUT.to_owned(), format!("branch.{branch}.mergeOptions=")]);
        // A lock from before the intent is not this landing's, and must never be taken for it.
        self.wait_for_locks(checkout.as_deref(), branch).await?;
        let Some(checkout) = checkout else {
            let _intent = intent.store(record).await?;
            // Unlike update-ref, fetch also refuses a branch that is being rebased or bisected.
            let target = format!("{head}:refs/heads/{branch}");
            let fetch = ["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", ".", &target];
            return git.run(&fetch).await.map(drop).map_err(|error| match error.0.contains("refusing to fetch") {
                true => GitError(format!("a rebase or a bisection of {branch} is under way: {error}")),
                false => error,
            });
        };
        let (git, changes) = (git.inside(&checkout).await?, self.changes(base, head).await?);
        let (edited, same_edits) = git.edits_among(base, head).await?;
        if !edited.is_empty() {
            return Err(GitError(format!(
                "{} has uncommitted changes that would be overwritten: {}",
                checkout.display(),
                some_of(&edited)
            )));
        }
        intent.same_edits = same_edits;
        let _intent = intent.store(record).await?;
        git.stage_same_edits(base, head, &intent.same_edits).await?;
        git.hide_phantom_changes(|file| changes.iter().any(|change| change.path == *file)).await?;
        let merge = ["merge", "-q", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", head];
        git.run(&merge).await.map(drop)
    }

    /// The owner's own git commands hold a lock for a while.
    async fn wait_for_locks(&self, checkout: Option<&Path>, branch: &str) -> Result<()> {
        let mut wait = LockWait::new();
        while let Some(lock) = self.locks_of(checkout, Some(branch)).await?.first() {
            if !wait.pause(self).await {
                let lock = lock.display();
                return Err(GitError(format!("another git holds {lock}. If none is running, delete that file.")));
            }
        }
        Ok(())
    }

    /// Deals with every try on `branch` that has ended, whichever Team made it.
    ///
    /// If git has pruned a try's merge, its intent is kept until the wave has been merged again. The base and head of that
    /// `next` try then stand in for its own.
    async fn settle_intents(&self, folder: &Path, branch: &str, next: Option<(&str, &str)>) -> Result<Settled> {
        for path in children(folder)? {
            let Ok(file) = File::open(&path) else { continue };
            let is_under_way = !is_unlocked(&file).await;
            match serde_json::from_reader::<_, Intent>(&file) {
                Ok(intent) if intent.branch != branch => continue,
                Ok(intent) if is_under_way => match self.is_ancestor(&intent.head, &self.tip(branch).await?).await? {
                    true => continue,
                    false => return Ok(Settled::OneIsUnderWay),
                },
                Ok(intent) if self.has_commit(&intent.head).await? => self.settle(&intent).await?,
                Ok(intent) => match next {
                    Some((base, head)) if self.has_commit(head).await? => {
                        self.settle(&Intent { base: base.into(), head: head.into(), ..intent }).await?
                    }
                    _ => continue,
                },
                Err(_) if is_under_way => continue,
                // It was cut off while it was stored, and so before git began.
                Err(_) => {}
            }
            fs::remove_file(path)?;
        }
        // Left in place if another intent is in it.
        let _ = fs::remove_dir(folder);
        Ok(Settled::All)
    }

    async fn settle(&self, Intent { branch, checkout, base, head, same_edits }: &Intent) -> Result<()> {
        let checkout = checkout.as_deref().filter(|checkout| checkout.exists());
        let place = checkout.unwrap_or(&self.folder).to_owned();
        self.remove_unless_held(self.locks_of(checkout, Some(branch)).await?, vec![place]).await?;
        let Some(checkout) = checkout else { return Ok(()) };
        let git = self.inside(checkout).await?;
        git.rebuild_an_empty_index().await?;
        let count = match self.is_ancestor(head, &self.tip(branch).await?).await? {
            true => git.mend_after_landing(base, head).await?,
            false => git.take_back(base, head, same_edits).await?,
        };
        if count > 0 {
            let text =
                format!("a landing in {} was cut off, and its files were put right ({count})", checkout.display());
            self.report(Report::Repair(text));
        }
        Ok(())
    }
}

/// A process that is just being started holds a copy of every open file, and with it the lock, for a moment.
async fn is_unlocked(file: &File) -> bool {
    for _ in 0..50 {
        if file.try_lock().is_ok() {
            return true;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    false
}
