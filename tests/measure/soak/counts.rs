//! Counts what the soak test has lost, doubled or left behind.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use serde_json::Value;

use super::owner::{Owner, task_ids};
use crate::{
    forge::site::Site,
    lab::{Lab, list, text},
};

/// How often each note came as a new message. One that is shown again after a cut-off turn is marked as that.
fn notes_taken(lab: &Lab) -> BTreeMap<String, usize> {
    let mut taken = BTreeMap::new();
    for turn in fs::read_dir(lab.root.join("turns")).unwrap() {
        let text = fs::read_to_string(turn.unwrap().path()).unwrap();
        let notes = text
            .lines()
            .zip(text.lines().skip(1))
            .filter_map(|(header, line)| Some((header, &line[line.find("note-")?..])));
        for (header, note) in notes {
            *taken.entry(note.to_owned()).or_default() += usize::from(header.ends_with("] message from owner"));
        }
    }
    taken
}

fn pulls(site: &Site) -> Vec<Value> {
    let pages = (1..).map(|page| list(&site.get(&format!("/pulls?state=all&page={page}"))).to_vec());
    pages.take_while(|page| !page.is_empty()).flatten().collect()
}

/// Prints the first few of each kind.
pub fn count(site: &Site, owner: &Owner) -> Vec<(&'static str, usize)> {
    let lab = &site.lab;
    // Git's maintenance would go on in the background, and be counted as a stray process.
    lab.git(&["fetch", "-q", "--no-auto-maintenance", "origin"]);
    let log = |format: &str| lab.git(&["log", &format!("--format={format}"), "main", "origin/main"]);
    let (taken, commits, subjects, pulls) = (notes_taken(lab), log("%H"), log("%s"), pulls(site));
    let commits: BTreeSet<&str> = commits.lines().collect();
    let mut merges: BTreeMap<String, usize> =
        owner.teams.keys().flat_map(|team| task_ids(team)).map(|id| (id, 0)).collect();
    for id in subjects.lines().filter_map(|line| line.strip_prefix("Merge task ")?.split(' ').next()) {
        *merges.entry(id.to_owned()).or_default() += 1;
    }
    let has_one_merged_pull = |team: &str| {
        let own = pulls.iter().filter(|pull| text(&pull["head"]["label"]).contains(&format!("/{team}-")));
        own.map(|pull| &pull["merged"]).eq([true].iter())
    };
    let is_the_daemons =
        |command: &str| command.contains("nightcrew __daemon") || command.contains("nightcrew __sentinel");
    let keys = |all: &BTreeMap<String, usize>, is_wrong: fn(usize) -> bool| {
        all.iter().filter(|(_, times)| is_wrong(**times)).map(|(key, _)| key.clone()).collect()
    };
    let teams = || owner.teams.iter();
    let found: [(&str, Vec<String>); 11] = [
        ("messages lost", owner.accepted.iter().filter(|note| !taken.contains_key(*note)).cloned().collect()),
        ("messages doubled", keys(&taken, |times| times > 1)),
        (
            "commits lost",
            lab.read("marks/commits").lines().filter(|commit| !commits.contains(commit)).map(Into::into).collect(),
        ),
        ("tasks landed twice", keys(&merges, |times| times > 1)),
        ("tasks not landed", keys(&merges, |times| times == 0)),
        (
            "Teams on the forge without exactly one merged pull request",
            teams()
                .filter(|(name, team)| team.is_on_the_forge() && !has_one_merged_pull(name))
                .map(|(name, _)| name.clone())
                .collect(),
        ),
        (
            "Teams that stood still without a notice",
            teams().filter(|(_, team)| team.has_stood_still).map(|(name, _)| name.clone()).collect(),
        ),
        ("Teams that are still parked", list(&lab.ok(&["status"])["parked"]).iter().map(ToString::to_string).collect()),
        (
            "stray processes",
            lab.processes()
                .into_iter()
                .map(|(_, command)| command)
                .filter(|command| !is_the_daemons(command))
                .collect(),
        ),
        ("stray worktrees", lab.git(&["worktree", "list"]).lines().skip(1).map(Into::into).collect()),
        (
            "changed files in the owner's checkout",
            lab.git(&["status", "--porcelain"]).lines().map(Into::into).collect(),
        ),
    ];
    for (what, all) in &found {
        all.iter().take(10).for_each(|one| println!("among the {what}: {one}"));
    }
    found.map(|(what, all)| (what, all.len())).into()
}
