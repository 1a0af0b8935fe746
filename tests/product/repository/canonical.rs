//! Which of canonical's files count as touched while a Worker was at work.

use std::collections::BTreeSet;

use crate::{
    git::{hook, owner},
    lab::{Lab, list, text, until},
};

/// The last thing that each watched Worker does. It shows that a reading has come after all else.
const STRAY: &str = r#"touch "$LAB/my repo/stray"; commit a.txt; finish"#;
const ADD_SUBMODULE: &str = r#"git init -q ../library; (cd ../library; for n in 1 2; do echo $n >code; git add -A; git commit -qm $n; done)
    git -c protocol.file.allow=always submodule -q add "$LAB/library"; git commit -qm Library"#;

fn paths_in(note: &str) -> BTreeSet<&str> {
    note.lines()
        .filter(|line| line.contains(" in canonical "))
        .flat_map(|line| line.rsplit(": ").next().unwrap().split(", "))
        .collect()
}

/// The check of the task `a` names exactly `stray` and these paths. Returns what the recap's events name.
#[track_caller]
fn assert_noted(lab: &Lab, paths: &[&str]) -> String {
    let task = lab.await_status("a", "in_review");
    let check = list(&task["checks"]).iter().find(|check| check["gate"] == "canonical").expect("there is a note");
    assert_eq!(paths_in(text(&check["note"])), paths.iter().copied().chain(["stray"]).collect());
    until("the recap has the stray file", || {
        let events = lab.events("repository_changed");
        let all: String = events.iter().map(|event| format!("{}\n", text(&event["text"]))).collect();
        all.contains("stray").then_some(all)
    })
}

#[track_caller]
fn assert_reported(lab: &Lab, paths: &[&str]) {
    assert_eq!(paths_in(&assert_noted(lab, paths)), paths.iter().copied().chain(["stray"]).collect());
}

#[test]
fn what_a_hook_or_setup_changed_before_the_first_turn_is_not_the_workers() {
    for settings in ["", r#"setup = 'touch "$LAB/my repo/by-setup"'"#] {
        let lab = Lab::with(settings);
        hook(&lab, "post-checkout", r#"git config hook.ran yes; touch "$LAB/my repo/by-hook""#);
        lab.write("my repo/by-owner", "mine");
        lab.script("a", STRAY);
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        assert_noted(&lab, &[]);
        assert_eq!(["by-hook", "by-setup"].map(|file| lab.repo.join(file).exists()), [true, !settings.is_empty()]);
    }
}

#[test]
fn the_owners_uncommitted_work_is_named_if_it_is_destroyed_or_changed_below_a_folder() {
    let lab = Lab::new();
    owner(&lab, ADD_SUBMODULE);
    owner(
        &lab,
        "mkdir -p notes/deep gone kept; for file in README draft notes/deep/a gone/a kept/a library/code; do echo mine >>$file; done",
    );
    let harm = "git checkout -q README; rm -r draft gone; echo x >>notes/deep/a; echo x >library/code";
    lab.script("a", &format!("(cd \"$LAB/my repo\"; {harm}); {STRAY}"));
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    assert_reported(&lab, &["README", "draft", "gone/", "library", "notes/"]);
}

/// The landing has more paths than a reading takes.
#[test]
fn a_landing_that_is_half_written_is_not_reported() {
    let lab = Lab::new();
    lab.commit(".gitattributes", "*.slow filter=slow\n");
    let wait = r#"[ "$PWD" != "$LAB/my repo" ] || { touch "$LAB/marks/writing"; until [ -e "$LAB/marks/go" ]; do sleep 0.02; done; }; cat"#;
    lab.git(&["config", "filter.slow.smudge", wait]);
    lab.script("lands", "mkdir new; touch new/file lands.txt $(seq 1100); echo more >>README; commit z.slow; finish");
    lab.script("a", &format!("await writing; {STRAY}"));
    lab.lead(&["lands", "a"]);
    ["lands", "a"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    lab.turn("a", 1);
    lab.await_status("lands", "in_review");
    lab.ok(&["task", "accept", "lands"]);
    std::thread::scope(|scope| {
        scope.spawn(|| lab.ok(&["task", "land"]));
        let asserted = scope.spawn(|| assert_reported(&lab, &[])).join();
        let was_half_written = lab.repo.join("new/file").exists() && !lab.repo.join("z.slow").exists();
        lab.mark("go");
        assert!(asserted.is_ok() && was_half_written);
    });
}

#[test]
fn a_path_that_only_a_landing_or_a_commit_has_brought_onto_gits_list_or_off_it_is_not_reported() {
    let lab = Lab::new();
    owner(&lab, ADD_SUBMODULE);
    lab.commit(".gitignore", "shown\n");
    owner(&lab, "mkdir notes; touch shown hidden notes/mine; echo mine >>README");
    let script = "git -C library checkout -q HEAD~; mkdir notes; touch notes/theirs lands.txt; echo more >>README; commit .gitignore hidden; finish";
    lab.script("lands", script);
    lab.script("a", &format!("await landed; {STRAY}"));
    lab.lead(&["lands", "a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.turn("a", 1);
    lab.git(&["commit", "-qam", "Mine"]);
    lab.ok(&["task", "dispatch", "lands"]);
    lab.await_status("lands", "in_review");
    lab.ok(&["task", "accept", "lands"]);
    lab.ok(&["task", "land"]);
    assert_eq!(owner(&lab, "git status --porcelain"), " M library\n?? notes/mine\n?? shown");
    lab.mark("landed");
    assert_reported(&lab, &[]);
}
