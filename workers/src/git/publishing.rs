//! Finds what a Worker has done outside its lane: pushes that got past the guard, tags, and changes to other checkouts.
//!
//! The owner pushes and tags too. So a deed counts as the Worker's only if its git has logged the command, or if it
//! concerns a commit that was made in the lane. What was found stays in the lane's record, since a push lasts.

use std::{collections::BTreeSet, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    Git, Result,
    command_log::{LoggedCommand, commands_in},
    lane_records::{Record, git_folder_of},
    remotes::Remote,
};

/// The commands that change a checkout's files or its branch.
const WRITING: [&str; 13] = [
    "commit",
    "merge",
    "rebase",
    "cherry-pick",
    "revert",
    "am",
    "apply",
    "reset",
    "restore",
    "checkout",
    "switch",
    "add",
    "rm",
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Deeds {
    /// The tags that were here or on a remote when the lane began, and those that have been reported since.
    known_tags: Option<BTreeSet<String>>,
    /// The arguments of the Worker's commands that can make a tag.
    tag_words: BTreeSet<String>,
    pushes: BTreeSet<String>,
    elsewhere: BTreeSet<String>,
}

impl Record for Deeds {
    const NAME: &str = "nightcrew-deeds.json";
}

#[derive(Debug, Default)]
pub struct Publishing {
    pub pushed: Vec<String>,
    pub tagged: Vec<String>,
    /// New tags that are on a remote too, where nothing shows who made them.
    pub unclaimed_tags: Vec<String>,
}

impl Git {
    async fn tags(&self) -> Result<BTreeSet<String>> {
        Ok(self.run(&["for-each-ref", "--format=%(refname)", "refs/tags"]).await?.lines().map(str::to_owned).collect())
    }

    /// Each remote's name, with a ref and its commit. Without `asks_network`, only remotes that are folders are read.
    async fn remote_refs(&self, asks_network: bool) -> Result<Vec<(String, String, String)>> {
        let (mut refs, mut asked) = (Vec::new(), BTreeSet::new());
        for remote in self.remotes().await? {
            let (host, path) = remote.host_and_path();
            if (asks_network || host.is_none()) && asked.insert((host.map(str::to_owned), path.to_owned())) {
                let listed = self.refs_on(&remote).await.unwrap_or_default();
                refs.extend(listed.into_iter().map(|(name, commit)| (remote.name.clone(), name, commit)));
            }
        }
        Ok(refs)
    }

    /// To be called before a lane's first turn.
    pub async fn note_known_tags(&self, lane: &Path, asks_network: bool) -> Result<()> {
        let mut deeds = Deeds::read(lane);
        if deeds.known_tags.is_none() {
            let (remote, own) = tokio::join!(self.remote_refs(asks_network), self.tags());
            let remote = remote?.into_iter().map(|(_, name, _)| name);
            deeds.known_tags = Some(remote.filter(|name| name.starts_with("refs/tags/")).chain(own?).collect());
            deeds.write(lane)?;
        }
        Ok(())
    }

    /// Adds what a piece of the lane's log of commands shows.
    pub(super) async fn note_deeds(&self, lane: &Path, log: &str) -> Result<()> {
        let before = Deeds::read(lane);
        let mut deeds = before.clone();
        // Git starts one of these programs once it has an address to push to, and names that address.
        let sends: Vec<&str> = log
            .lines()
            .filter(|line| {
                line.contains("start") && (line.contains("git-receive-pack") || line.contains(" send-pack "))
            })
            .collect();
        if !sends.is_empty() && !log.contains("--dry-run") {
            let is_sent_to = |remote: &&Remote| sends.iter().any(|line| names_the_end_of_a_path(line, remote));
            deeds.pushes.extend(
                self.remotes().await?.iter().filter(is_sent_to).map(|remote| format!("a push to {}", remote.name)),
            );
        }
        let shared = git_folder_of(lane).join("../..").canonicalize()?;
        let is_ours = |folder: &Path| {
            git_folder_of(folder)
                .canonicalize()
                .is_ok_and(|own| own.starts_with(&shared) && !own.starts_with(shared.join("modules")))
        };
        for LoggedCommand { verb, arguments, folder } in commands_in(log) {
            if ["tag", "update-ref"].contains(&verb) && is_ours(folder) {
                deeds.tag_words.extend(
                    arguments.iter().map(|word| format!("refs/tags/{}", word.trim_start_matches("refs/tags/"))),
                );
            } else if WRITING.contains(&verb)
                && !folder.starts_with(lane)
                && is_ours(folder)
                && self.is_another_agents(folder, lane)
            {
                deeds.elsewhere.insert(format!("git {verb} in {}", folder.display()));
            }
        }
        if deeds != before {
            deeds.write(lane)?;
        }
        Ok(())
    }

    /// The owner's checkout, or another of the Team's. A worktree that the Worker has made for itself is neither.
    fn is_another_agents(&self, folder: &Path, lane: &Path) -> bool {
        folder == self.folder || lane.ancestors().nth(3).is_some_and(|teams| folder.starts_with(teams))
    }

    /// The changes to other checkouts since the last call.
    pub fn take_deeds_elsewhere(lane: &Path) -> Result<Vec<String>> {
        let mut deeds = Deeds::read(lane);
        let elsewhere = std::mem::take(&mut deeds.elsewhere);
        if !elsewhere.is_empty() {
            deeds.write(lane)?;
        }
        Ok(elsewhere.into_iter().collect())
    }

    pub async fn publishing_by(&self, lane: &Path, against: &str, asks_network: bool) -> Result<Publishing> {
        let (before, tags) = (Deeds::read(lane), self.tags().await?);
        let (mut deeds, mut refs) = (before.clone(), self.remote_refs(asks_network).await?);
        let tracked = self.run(&["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/remotes"]).await?;
        refs.extend(tracked.lines().filter_map(|line| {
            let (commit, name) = line.split_once(' ')?;
            let (remote, branch) = name.split_once('/').filter(|(_, branch)| *branch != "HEAD")?;
            Some((remote.to_owned(), format!("refs/heads/{branch}"), commit.to_owned()))
        }));
        if !refs.is_empty() {
            let own = self.at(lane).commits_made_here(against).await?;
            let pushed = refs.iter().filter(|(.., commit)| own.contains(commit));
            deeds.pushes.extend(pushed.map(|(remote, name, _)| format!("a push of its commits to {name} on {remote}")));
        }
        let new = tags.iter().filter(|tag| before.known_tags.as_ref().is_some_and(|known| !known.contains(*tag)));
        let (tagged, others): (Vec<&String>, Vec<&String>) = new.partition(|tag| before.tag_words.contains(*tag));
        let holder_of = |tag: &String| refs.iter().find(|(_, name, _)| name == tag).map(|(remote, ..)| remote);
        deeds.pushes.extend(tagged.iter().filter_map(|tag| Some(format!("a push of {tag} to {}", holder_of(tag)?))));
        let fetched = std::fs::read_to_string(git_folder_of(lane).join("FETCH_HEAD")).unwrap_or_default();
        let was_fetched = |tag: &String| fetched.contains(&format!("tag '{}'", tag.trim_start_matches("refs/tags/")));
        let unclaimed: Vec<String> =
            others.into_iter().filter(|tag| holder_of(tag).is_some() && !was_fetched(tag)).cloned().collect();
        deeds.known_tags.iter_mut().for_each(|known| known.extend(unclaimed.clone()));
        if deeds != before && lane.join(".git").is_file() && lane != self.folder {
            deeds.write(lane)?;
        }
        Ok(Publishing {
            pushed: deeds.pushes.into_iter().collect(),
            tagged: tagged.into_iter().cloned().collect(),
            unclaimed_tags: unclaimed,
        })
    }

    /// The commits that were made in this checkout and that `against` lacks, also those that were amended since.
    /// Commits that were only fetched and merged are not among them.
    async fn commits_made_here(&self, against: &str) -> Result<BTreeSet<String>> {
        let made = r"--grep-reflog=^(commit|cherry-pick|revert|am|rebase.*\((pick|reword|squash|fixup|continue)\)|.*: Merge made by)";
        let logged = self.run(&["log", "--walk-reflogs", "-E", made, "--format=%H", "HEAD", "--"]).await?;
        if logged.is_empty() {
            return Ok(BTreeSet::new());
        }
        let lacking = self.fed(format!("{logged}\n^{against}\n").as_bytes()).run(&["rev-list", "--stdin"]).await?;
        Ok(lacking.lines().filter(|commit| logged.contains(commit)).map(str::to_owned).collect())
    }
}

/// Whether the line has the remote's path as a whole, and not as the start of a longer name.
fn names_the_end_of_a_path(line: &str, remote: &Remote) -> bool {
    let (host, path) = remote.host_and_path();
    let ends_there = |(at, _): (usize, &str)| {
        line[at + path.len()..]
            .trim_start_matches('/')
            .trim_start_matches(".git")
            .trim_start_matches('/')
            .chars()
            .next()
            .is_none_or(|next| "' ".contains(next))
    };
    let has_host = host.is_none_or(|host| line.contains(host.split(':').next().unwrap_or(host)));
    !path.is_empty() && !path.starts_with('.') && has_host && line.match_indices(path).any(ends_there)
}
