//! Transfers a lane to another machine and back, as git packs.
//!
//! A lane's **state** is a commit of the lane's files, committed or not, on top of its HEAD. Its author and time are
//! fixed, so two identical checkouts have the same state.

use std::{
    fs::{self, File},
    path::Path,
};

use super::{Git, GitError, Result, safe_lane_removal::DROPPED};

/// Checks a commit id from another machine, so that it cannot act as an option or a revision expression.
pub(super) fn require_id(id: &str) -> Result<&str> {
    let is_id = matches!(id.len(), 40 | 64) && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    if is_id { Ok(id) } else { Err(GitError(format!("{id:.80} is no commit's id"))) }
}

/// The properties of a repository that a copy on another machine must share.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct RepositoryProperties {
    object_format: String,
    name: String,
    email: String,
    /// The commits at which a shallow clone is cut off.
    shallow: String,
}

impl RepositoryProperties {
    /// The repository is bare if `git_folder` is the folder of `git`.
    pub(super) async fn apply_to(&self, git: &Git, git_folder: &Path) -> Result<()> {
        if !git_folder.join("HEAD").exists() {
            let kind = if git_folder == git.folder { "--bare" } else { "--no-bare" };
            git.run(&["init", "-q", kind, &format!("--object-format={}", self.object_format)]).await?;
        }
        for (key, value) in [("user.name", &self.name), ("user.email", &self.email)] {
            git.run(&["config", "--", key, value]).await?;
        }
        if !self.shallow.is_empty() {
            fs::write(git_folder.join("shallow"), &self.shallow)?;
        }
        Ok(())
    }
}

impl Git {
    /// For a bare repository that nightcrew has made itself, which `safe.bareRepository` need not guard against.
    pub fn in_own_bare_repository(&self) -> Self {
        self.with_settings(["safe.bareRepository=all".to_owned()])
    }

    pub async fn likeness(&self) -> Result<RepositoryProperties> {
        let author = self.run(&["var", "GIT_AUTHOR_IDENT"]).await?;
        let (name, rest) = author.split_once(" <").unwrap_or_default();
        Ok(RepositoryProperties {
            object_format: self.run(&["rev-parse", "--show-object-format"]).await?,
            name: name.into(),
            email: rest.split('>').next().unwrap_or_default().into(),
            shallow: fs::read_to_string(self.common_folder().await?.join("shallow")).unwrap_or_default(),
        })
    }

    /// Makes this folder a bare repository that can take the original's commits, and commits under the same name.
    pub async fn init_as_copy(&self, like: &RepositoryProperties) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        like.apply_to(self, &self.folder).await
    }

    /// The lane's state. With `committed`, its uncommitted changes are left out.
    pub async fn state_of(&self, path: &Path, committed: bool) -> Result<String> {
        let lane = self.inside(path).await?;
        let tree = if committed { lane.run(&["rev-parse", "HEAD^{tree}"]).await? } else { lane.snapshot().await?.tree };
        let parents = [
            Some(lane.run(&["rev-parse", "HEAD"]).await?),
            lane.answer(&["rev-parse", "-q", "--verify", "MERGE_HEAD"]).await?,
        ];
        self.state(&tree, parents.into_iter().flatten()).await
    }

    /// The state of a clean checkout of `commit`.
    pub async fn state_at(&self, commit: &str) -> Result<String> {
        self.state(&self.run(&["rev-parse", &format!("{commit}^{{tree}}")]).await?, [commit.to_owned()]).await
    }

    async fn state(&self, tree: &str, parents: impl IntoIterator<Item = String>) -> Result<String> {
        let parents: String = parents.into_iter().map(|parent| format!("parent {parent}\n")).collect();
        let who = "nightcrew <nightcrew@localhost> 0 +0000";
        let commit = format!("tree {tree}\n{parents}author {who}\ncommitter {who}\n\nA lane as it stood\n");
        self.fed(commit.as_bytes()).run(&["hash-object", "-t", "commit", "-w", "--stdin"]).await
    }

    /// Makes the checkout match `state`. Ignored files stay, and its uncommitted changes are saved in a reflog.
    pub async fn take_state(&self, path: &Path, state: &str) -> Result<()> {
        let (lane, state) = (self.inside(path).await?, require_id(state)?);
        let (before, head) =
            (self.state_of(path, false).await?, self.run(&["rev-parse", "--verify", &format!("{state}^1")]).await?);
        if before == state {
            return Ok(());
        }
        if !lane.uncommitted().await?.is_empty() {
            self.run(&["update-ref", "--create-reflog", "-m", "replaced by the lane's other copy", DROPPED, &before])
                .await?;
        }
        lane.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", state]).await?;
        lane.run(&["clean", "-fdq"]).await?;
        lane.run(&["reset", "-q", &head, "--"]).await?;
        if let Some(merging) = self.answer(&["rev-parse", "-q", "--verify", &format!("{state}^2")]).await? {
            fs::write(
                lane.run(&["rev-parse", "--path-format=absolute", "--git-path", "MERGE_HEAD"]).await?,
                merging + "\n",
            )?;
        }
        Ok(())
    }

    /// Gives `branch` a checkout at `path` that has this state.
    pub async fn check_out_state(&self, path: &Path, branch: &str, state: &str) -> Result<()> {
        self.ensure_checkout(path, branch, &format!("{}^1", require_id(state)?)).await?;
        self.take_state(path, state).await
    }

    pub async fn tips(&self) -> Result<Vec<String>> {
        Ok(self.run(&["for-each-ref", "--format=%(objectname)"]).await?.lines().map(str::to_owned).collect())
    }

    pub async fn find_ref(&self, name: &str) -> Result<Option<String>> {
        self.answer(&["rev-parse", "-q", "--verify", name]).await
    }

    /// With no commit, the ref is deleted.
    pub async fn set_ref(&self, name: &str, commit: Option<&str>) -> Result<()> {
        match commit {
            Some(commit) => self.run(&["update-ref", "--", name, require_id(commit)?]).await.map(drop),
            None => self.run(&["update-ref", "-d", "--", name]).await.map(drop),
        }
    }

    /// Writes a pack of all that is reachable from `wanted` and not from `known`. Ids in `known` that this repository
    /// lacks are ignored.
    pub async fn pack(&self, wanted: &[&str], known: &[String], file: &Path) -> Result<()> {
        let known = known.iter().map(|id| require_id(id).map(|id| format!("{id}\n"))).collect::<Result<String>>()?;
        let found = self.fed(known.as_bytes()).run(&["cat-file", "--batch-check=%(objectname)"]).await?;
        let ends = found.lines().filter(|line| !line.contains(' ')).map(|id| format!("^{id}\n"));
        let revisions: String = wanted.iter().map(|id| format!("{id}\n")).chain(ends).collect();
        let git = Self { output_file: Some(file.to_owned()), ..self.fed(revisions.as_bytes()) };
        git.run(&["pack-objects", "-q", "--revs", "--stdout", "--delta-base-offset"]).await.map(drop)
    }

    /// Adds a pack's objects. With `strictly`, git validates each one, as for an untrusted source.
    pub async fn unpack(&self, file: &Path, strictly: bool) -> Result<()> {
        // A small pack becomes loose objects and a large one stays a pack, since many of either kind slow git down.
        let verb: &[&str] = if File::open(file)?.metadata()?.len() < 1 << 20 {
            &["unpack-objects", "-q"]
        } else {
            &["index-pack", "--stdin"]
        };
        let git = Self { input: Some(super::Input::File(file.to_owned())), ..self.clone() };
        git.run(&[verb, if strictly { &["--strict"] } else { &[] }].concat()).await.map(drop)
    }
}
