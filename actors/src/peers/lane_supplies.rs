//! Sends and fetches what a lane's commits do not hold: large files, submodules, included files, and for a pod its
//! Worker's conversation. Only what the other side lacks travels.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use nightcrew_core::state::{LinkState, TeamConfig, pool_and_pod};
use nightcrew_workers::{
    git::{GitError, INCLUDE_FILE, Result},
    home::private_folder,
    parcel,
};

use super::{
    lane_copy::{LaneCopy, git_error, new_pack},
    protocol::{Parcel, PeerRequest},
};
use crate::blocking::off_thread;

/// Where Claude Code, Codex and Gemini CLI keep conversations, below the home folder. None of these holds a login.
const CONVERSATIONS: [&str; 3] = [".claude/projects", ".codex/sessions", ".gemini/tmp"];

/// Where the conversation of a lane's Worker is kept between two pods. It is never unpacked on this machine.
pub fn conversation_file(config: &TeamConfig, branch: &str) -> PathBuf {
    config.folder.join(format!("conversation-{}.tar", branch.replace('/', "+")))
}

impl LaneCopy<'_> {
    pub(super) fn is_in_a_pod(&self) -> bool {
        pool_and_pod(self.peer).is_some()
    }

    async fn send_parcel(&self, parcel: Parcel, file: &Path) -> Result<()> {
        let (pack, _) = new_pack()?;
        self.links.upload(self.peer, &pack, file).await.map_err(git_error)?;
        self.request(PeerRequest::Unpack { checkout: self.checkout.clone(), parcel, pack }).await
    }

    async fn fetch_parcel(&self, parcel: Parcel, paths: Vec<String>, file: &Path) -> Result<()> {
        let (pack, _) = new_pack()?;
        self.request::<()>(PeerRequest::Pack { checkout: self.checkout.clone(), parcel, paths, pack: pack.clone() })
            .await?;
        self.links.download(self.peer, &pack, file).await.map_err(git_error)
    }

    /// All of it goes before the lane itself, so that a copy which exists is complete.
    pub(super) async fn send_supplies(&self, lane: &Path, commits: [&str; 2], is_new: bool) -> Result<()> {
        if !self.links.runs_commands(self.peer).await {
            return Ok(());
        }
        self.send_large_files(commits).await?;
        self.send_submodules(lane).await?;
        let (patterns, (_, file)) = (self.config.place.repository.join(INCLUDE_FILE), new_pack()?);
        if is_new && patterns.exists() && self.git.pack_included(&patterns, file.path()).await? {
            self.send_parcel(Parcel::Included, file.path()).await?;
        }
        let conversation = conversation_file(self.config, &self.checkout.branch);
        if is_new && self.is_in_a_pod() && conversation.exists() {
            self.send_parcel(Parcel::Conversation, &conversation).await?;
        }
        Ok(())
    }

    /// A pod without the lane's copy has not been sent the conversation either.
    pub async fn fetch_conversation(&self, has_copy: bool) -> Result<()> {
        let peers = self.links.peers();
        let pool = pool_and_pod(self.peer).filter(|_| has_copy).and_then(|(pool, _)| peers.get(pool));
        let Some(LinkState::Pool { carry, .. }) = pool else { return Ok(()) };
        private_folder(&self.config.folder)?;
        let kept = conversation_file(self.config, &self.checkout.branch);
        let (paths, fresh) =
            (CONVERSATIONS.map(String::from).into_iter().chain(carry.clone()), kept.with_extension("new"));
        self.fetch_parcel(Parcel::Conversation, paths.collect(), &fresh).await?;
        Ok(fs::rename(fresh, kept)?)
    }

    /// The objects of Git LFS that the peer has. `None` if none travel.
    async fn large_files_there(&self, commit: &str) -> Result<Option<BTreeSet<String>>> {
        if !self.git.uses_lfs(commit).await? || !self.links.runs_commands(self.peer).await {
            return Ok(None);
        }
        match self.request(PeerRequest::LargeFiles { checkout: self.checkout.clone() }).await? {
            None if self.runs_commands().await => {
                Err(GitError(format!("the repository uses Git LFS, which is not installed on {}", self.peer)))
            }
            there => Ok(there),
        }
    }

    async fn send_large_files(&self, commits: [&str; 2]) -> Result<()> {
        let Some(there) = self.large_files_there(commits[0]).await? else { return Ok(()) };
        let mut wanted = BTreeSet::new();
        for commit in commits {
            wanted.extend(self.git.large_files_of(commit).await?);
        }
        let paths: Vec<String> = wanted.difference(&there).filter_map(|id| parcel::path_of_large_file(id)).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let (objects, (_, file)) = (self.git.lfs_objects().await?, new_pack()?);
        let path = file.path().to_owned();
        off_thread(move || parcel::pack(&objects, &paths, &path)).await?;
        self.send_parcel(Parcel::LargeFiles, file.path()).await
    }

    /// Also fetches those of the Worker's earlier commits, which a push will need.
    pub(super) async fn fetch_large_files(&self, state: &str) -> Result<()> {
        let Some(there) = self.large_files_there(state).await? else { return Ok(()) };
        let (objects, (_, file)) = (self.git.lfs_objects().await?, new_pack()?);
        let paths = there.iter().filter_map(|id| parcel::path_of_large_file(id));
        let paths: Vec<String> = paths.filter(|path| !objects.join(path).exists()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        self.fetch_parcel(Parcel::LargeFiles, paths, file.path()).await?;
        Ok(off_thread(move || parcel::unpack_large_files(file.path(), &objects)).await?)
    }

    async fn send_submodules(&self, lane: &Path) -> Result<()> {
        let mut left = self.git.submodules_in(lane).await?;
        while let Some((path, commit)) = left.pop() {
            let (git, checkout) = (self.git.at(&lane.join(&path)), self.checkout.clone());
            let prepare = PeerRequest::PrepareSubmodule {
                checkout: checkout.clone(),
                path: path.clone(),
                like: git.likeness().await?,
            };
            let known: Vec<String> = self.request(prepare).await?;
            if !known.contains(&commit) && git.has_commit(&commit).await? {
                let (pack, file) = new_pack()?;
                git.pack(&[&commit], &known, file.path()).await?;
                self.links.upload(self.peer, &pack, file.path()).await.map_err(git_error)?;
                self.request::<()>(PeerRequest::TakeSubmodule { checkout, path: path.clone(), commit, pack }).await?;
            }
            left.extend(self.submodules_below(lane, &path).await?);
        }
        Ok(())
    }

    /// Moves each submodule of the lane to the commit that the Worker has recorded for it.
    pub(super) async fn fetch_submodules(&self, lane: &Path) -> Result<()> {
        let mut left = self.git.submodules_in(lane).await?;
        while let Some((path, commit)) = left.pop() {
            let git = self.git.at(&lane.join(&path));
            let head = git.find_ref("HEAD").await?;
            if !git.has_commit(&commit).await? && self.links.runs_commands(self.peer).await {
                let ((pack, file), known) = (new_pack()?, head.iter().cloned().collect());
                let (checkout, path, commit) = (self.checkout.clone(), path.clone(), commit.clone());
                if self
                    .request(PeerRequest::CollectSubmodule { checkout, path, commit, known, pack: pack.clone() })
                    .await?
                {
                    self.links.download(self.peer, &pack, file.path()).await.map_err(git_error)?;
                    git.unpack(file.path(), true).await?;
                }
            }
            if head.as_ref() != Some(&commit) && git.has_commit(&commit).await? {
                git.move_submodule(&commit).await?;
            }
            left.extend(self.submodules_below(lane, &path).await?);
        }
        Ok(())
    }

    async fn submodules_below(&self, lane: &Path, path: &str) -> Result<Vec<(String, String)>> {
        let inner = self.git.submodules_in(&lane.join(path)).await?;
        Ok(inner.into_iter().map(|(name, commit)| (format!("{path}/{name}"), commit)).collect())
    }
}
