//! The copies of a caller's repositories and lanes. One is overwritten or removed only in a state that the caller has.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use nightcrew_core::{api::Refusal, limits};
use nightcrew_workers::{
    checkout::{Checkout, Limit, Setup, Usage, release_slots},
    git::{Git, Likeness},
    home::private_folder,
    strays::children,
};
use tokio::sync::{Mutex, watch};

use super::{Host, require_word};
use crate::peers::{
    failed,
    link::CHUNK,
    protocol::{Adoption, READING, Spot},
};

/// A pack that is older was left by a caller that crashed.
const PACK_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

impl Host {
    fn own_folder(&self) -> PathBuf {
        self.shared.home.guests().join(&self.grant.name)
    }

    fn repository(&self, spot: &Spot) -> Result<(Git, PathBuf), Refusal> {
        let folder = self.own_folder().join(require_word(&spot.repository)?);
        Ok((
            Git::new(&folder.join("repository.git"), Arc::new(self.grant.environment.clone()), limits::GIT.into()),
            folder,
        ))
    }

    pub(super) fn checkout(&self, spot: &Spot) -> Result<PathBuf, Refusal> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
        if !spot.branch.starts_with(|first: char| first.is_ascii_alphanumeric()) || !spot.branch.chars().all(is_plain) {
            return Err(failed(format!("{:.80} is no branch of a lane", spot.branch)));
        }
        Ok(self.repository(spot)?.1.join("lanes").join(spot.branch.replace('/', "+")))
    }

    pub(super) fn turn_at(&self, path: &Path) -> Rc<Mutex<()>> {
        let mut turns = self.shared.guests.turns.borrow_mut();
        turns.retain(|_, turn| Rc::strong_count(turn) > 1);
        turns.entry(path.to_owned()).or_default().clone()
    }

    fn pack(&self, name: &str) -> Result<PathBuf, Refusal> {
        let folder = self.own_folder().join("packs");
        private_folder(&folder).map_err(failed)?;
        Ok(folder.join(require_word(name)?))
    }

    pub(super) fn sweep_packs(&self) {
        let is_old = |pack: &PathBuf| {
            pack.metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > PACK_LIFE))
        };
        children(&self.own_folder().join("packs"))
            .unwrap_or_default()
            .into_iter()
            .filter(is_old)
            .for_each(|pack| _ = fs::remove_file(pack));
    }

    pub(super) fn put(&self, pack: &str, offset: u64, bytes: &[u8]) -> Result<(), Refusal> {
        File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.pack(pack)?)
            .and_then(|file| file.write_all_at(bytes, offset))
            .map_err(failed)
    }

    /// Reading its end removes it.
    pub(super) fn get(&self, pack: &str, offset: u64) -> Result<Vec<u8>, Refusal> {
        let (path, mut chunk) = (self.pack(pack)?, vec![0; CHUNK]);
        let length = if path.exists() {
            File::open(&path).and_then(|file| file.read_at(&mut chunk, offset)).map_err(failed)?
        } else {
            0
        };
        if length == 0 {
            let _ = fs::remove_file(path);
        }
        chunk.truncate(length);
        Ok(chunk)
    }

    pub(super) async fn prepare(&self, spot: &Spot, like: &Likeness) -> Result<Vec<String>, Refusal> {
        let (git, folder) = self.repository(spot)?;
        let turn = self.turn_at(&folder);
        let _turn = turn.lock().await;
        private_folder(&folder).map_err(failed)?;
        git.become_a_copy(like).await.map_err(failed)?;
        git.tips().await.map_err(failed)
    }

    pub(super) async fn adopt(
        &self,
        Adoption { spot, pack, state, expected, destination, setup, setup_inputs }: Adoption,
    ) -> Result<(), Refusal> {
        let ((git, folder), path, pack) = (self.repository(&spot)?, self.checkout(&spot)?, self.pack(&pack)?);
        let [lane_turn, repository_turn] = [&path, &folder].map(|path| self.turn_at(path));
        let (_lane, repository) = (lane_turn.lock().await, repository_turn.lock().await);
        if pack.exists() {
            git.unpack(&pack, false).await.and_then(|()| Ok(fs::remove_file(&pack)?)).map_err(failed)?;
        }
        git.set_ref(&format!("refs/heads/{}", destination.0), Some(&destination.1)).await.map_err(failed)?;
        let now = if path.exists() { Some(git.state_of(&path, false).await.map_err(failed)?) } else { None };
        match (now, expected) {
            (None, _) => {
                git.check_out_state(&path, &spot.branch, &state).await.map_err(failed)?;
            }
            (Some(now), expected) if expected.as_ref() == Some(&now) || spot.branch.starts_with(READING) => {
                git.take_state(&path, &state).await.map_err(failed)?
            }
            (Some(now), Some(expected)) if now != state && expected != state => {
                return Err(failed("the lane has changed on the peer since its turn ended"));
            }
            // It is as it should be, or was made when this was first asked.
            _ => {}
        }
        let head = git.tip(&spot.branch).await.map_err(failed)?;
        let has_work = git.merge_base(&head, &destination.1).await.map_err(failed)? != head;
        drop(repository);
        let Some((command, time)) = setup else { return Ok(()) };
        let limit = Limit { time: time.into(), name: format!("{time} (timeouts.setup)") };
        let setup = Setup { command: Some(command), inputs: setup_inputs, limit, included: PathBuf::new() };
        let (_keep, cancelled) = watch::channel(false);
        match self.as_checkout(&path).set_up(&git, &setup, Usage::Lane, cancelled).await.map_err(failed)? {
            // Once there is work, the home machine runs setup on it too, and finds out whose fault a failure is.
            verdict if verdict.ok || has_work => Ok(()),
            verdict => Err(failed(verdict.note.replacen("failed:", "failed on the peer:", 1))),
        }
    }

    pub(super) fn as_checkout(&self, path: &Path) -> Checkout {
        Checkout::new(&self.shared.home, path, Vec::new(), Arc::new(self.grant.environment.clone()))
    }

    pub(super) async fn collect(&self, spot: &Spot, known: &[String], pack: &str) -> Result<Option<String>, Refusal> {
        let ((git, _), path) = (self.repository(spot)?, self.checkout(spot)?);
        let turn = self.turn_at(&path);
        let _turn = turn.lock().await;
        if !path.exists() {
            return Ok(None);
        }
        let state = git.state_of(&path, false).await.map_err(failed)?;
        if !known.contains(&state) {
            git.pack(&[&state], known, &self.pack(pack)?).await.map_err(failed)?;
        }
        Ok(Some(state))
    }

    pub(super) async fn discard(&self, spot: &Spot, state: Option<String>) -> Result<(), Refusal> {
        let ((git, folder), path) = (self.repository(spot)?, self.checkout(spot)?);
        let [lane_turn, repository_turn] = [&path, &folder].map(|path| self.turn_at(path));
        let _turns = (lane_turn.lock().await, repository_turn.lock().await);
        if !folder.exists() {
            return Ok(());
        }
        if state.is_some() && path.exists() && git.state_of(&path, false).await.ok() != state {
            return Err(failed("the lane has changed on the peer since it was brought home"));
        }
        git.discard_worktree(&path).await.map_err(failed)?;
        release_slots(&self.shared.home).await;
        git.set_ref(&format!("refs/heads/{}", spot.branch), None).await.map_err(failed)
    }
}
