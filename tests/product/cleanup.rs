//! A lane that looks finished but still holds work is kept, and `lane clean` removes only build output.

use std::{fs, os::unix::fs::symlink, path::Path};

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, text};

const INNER: &str = "mkdir target; git init -q target/inner; cd target/inner";

/// Runs each script as a Worker, closes the Team, and returns each lane's entry in the close's inventory.
fn closed_after(lab: &Lab, cases: &[(&str, &str)]) -> Vec<Value> {
    lab.commit(".gitignore", "target\n");
    lab.lead(&cases.iter().map(|(id, _)| *id).collect::<Vec<_>>());
    for (id, work) in cases {
        lab.script(id, &format!("set -e; {work}; mark {id}; await never"));
        lab.ok(&["task", "dispatch", id]);
        lab.await_mark(id);
    }
    list(&lab.ok(&["team", "close", "--force", "--yes"])["lanes"]).to_vec()
}

#[test]
fn a_lane_that_holds_work_in_any_way_is_kept() {
    let (inner_commit, inner_file) = (format!("{INNER}; commit work"), format!("{INNER}; echo x >work"));
    let cases = [
        ("staged", "echo x >work; git add work; rm work", "uncommitted changes: work"),
        ("untracked", "git config status.showUntrackedFiles no; echo x >work", "uncommitted changes: work"),
        ("skipped", "git update-index --skip-worktree README; echo x >README", "overlook changes to README"),
        ("elsewhere", "commit work; git checkout -q --detach main", "its branch has commits"),
        ("other-branch", "git checkout -qb other; commit work", "its HEAD has commits"),
        ("left-behind", "git checkout -q --detach; commit lost; git checkout -q -", "left behind on a detached HEAD"),
        ("reverted", "commit work; git revert --no-edit HEAD", "its branch has commits"),
        ("replaced", "commit fake; git replace --graft main HEAD", "its branch has commits"),
        ("rebasing", "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD", "unfinished (rebase-merge)"),
        (
            "own-ref",
            "commit kept; git update-ref refs/worktree/mine HEAD; git reset -q --hard HEAD~",
            "refs/worktree/mine",
        ),
        ("inner-commit", &inner_commit, "target/inner in it has work of its own"),
        ("inner-file", &inner_file, "target/inner in it has work of its own"),
        (
            "inner-bare",
            "git init -q --bare target/b; git push -q target/b HEAD:main",
            "target/b in it has work of its own",
        ),
        (
            "inner-hidden",
            "git clone -q . target/c; cd target/c; git update-index --assume-unchanged README; echo x >README",
            "overlook changes",
        ),
        (
            "taken-away",
            "git switch -q --detach; git worktree add -q \"$LAB/away\" @{-1}",
            "its branch is checked out at",
        ),
        ("locked", "git worktree lock .", "it is locked"),
        (
            "moved",
            "echo x >work; git worktree move . \"$LAB/moved\"; ln -s \"$LAB/moved\" \"$PWD\"",
            "no longer the worktree",
        ),
    ];
    let lab = Lab::with("max_workers = 20\nmax_agents = 20");
    let lanes = closed_after(&lab, &cases.map(|(id, work, _)| (id, work)));
    assert_eq!(lanes.len(), cases.len());
    for ((id, _, reason), lane) in cases.iter().zip(&lanes) {
        assert_eq!(lane["outcome"], "retained", "{id}");
        has(text(&lane["reason"]), &[reason]);
        assert!(Path::new(text(&lane["path"])).join("README").exists(), "{id}");
        lab.git(&["rev-parse", "--verify", text(&lane["branch"])]);
    }
    for lane in
        list(&lab.ok(&["lane", "list"])).iter().filter(|lane| lane["task"] == "locked" || lane["task"] == "staged")
    {
        assert!(lab.command("sh", &["-c", text(&lane["command"])]).output().unwrap().status.success());
        assert!(
            !Path::new(text(&lane["path"])).exists()
                && lab.git(&["branch", "--list", text(&lane["branch"])]).is_empty()
        );
    }
}

#[test]
fn a_stash_and_a_dropped_commit_outlive_their_lane_and_a_plain_clone_is_build_output() {
    let lab = Lab::new();
    let cases = [
        ("stashed", "echo x >README; git stash -q"),
        ("reset", "commit dropped; git reset -q --hard HEAD~"),
        ("clone", "git clone -q . target/dependency"),
    ];
    assert!(closed_after(&lab, &cases).iter().all(|lane| lane["outcome"] == "removed"));
    lab.git(&["gc", "-q", "--prune=now"]);
    has(lab.git(&["log", "-g", "--format=%s", "refs/nightcrew/dropped"]), &["Write dropped"]);
    assert_eq!(lab.git(&["show", "stash:README"]), "x");
}

#[test]
fn a_copy_of_the_work_on_the_destination_is_no_merge_and_neither_is_one_that_was_undone() {
    let lab = Lab::new();
    let lanes = closed_after(&lab, &[("squashed", "commit one"), ("undone", "commit two"), ("merged", "commit three")]);
    let branch = |index: usize| text(&lanes[index]["branch"]);
    lab.git(&["merge", "-q", "--squash", branch(0)]);
    lab.git(&["commit", "-qm", "Squash"]);
    lab.git(&["merge", "-q", "--no-edit", branch(2)]);
    lab.git(&["merge", "-q", "--no-edit", branch(1)]);
    let outcomes =
        |view: Value| list(&view["lanes"]).iter().map(|lane| text(&lane["outcome"]).to_owned()).collect::<Vec<_>>();
    assert_eq!(outcomes(lab.ok(&["lane", "clean"])), ["retained", "removed", "removed"]);
    assert_eq!(list(&lab.ok(&["lane", "list"])).len(), 3);
    lab.git(&["reset", "-q", "--hard", "HEAD~"]);
    assert_eq!(outcomes(lab.ok(&["lane", "clean", "--yes"])), ["retained", "retained", "removed"]);
    assert_eq!(
        lanes.iter().map(|lane| Path::new(text(&lane["path"])).exists()).collect::<Vec<_>>(),
        [true, true, false]
    );
}

#[test]
fn a_lane_that_cannot_be_deleted_is_listed_with_its_path_and_the_error() {
    let lab = Lab::new();
    let git = which::which("git").unwrap();
    fs::remove_file(lab.root.join("tools/git")).unwrap();
    let refusing = format!(
        "#!/bin/sh\ncase \"$*\" in *'worktree remove'*) echo 'error: Device or resource busy' >&2; exit 255;; esac\nexec {git:?} \"$@\""
    );
    fs::set_permissions(lab.write("tools/git", refusing), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let lanes = closed_after(&lab, &[("a", "true")]);
    has(lab.words(&["closed"]), &["Lane a: kept", "Device or resource busy", text(&lanes[0]["path"])]);
}

#[test]
fn cleaning_previews_first_and_removes_stray_build_output_but_no_source_and_nothing_behind_a_link() {
    let lab = Lab::new();
    let outside = ["outside/target/keep", "outside/node_modules/keep"].map(|file| lab.write(file, "keep"));
    lab.script("a", "mark a; await never");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("a");
    let root = lab.lane("a").parent().unwrap().to_owned();
    let stays = [
        "a/target/live",
        "mixed/src/main.rs",
        "mixed/src/target/mod.rs",
        "mixed/build/script",
        "note",
        "cloned/target/x/.git/HEAD",
    ];
    let goes = ["mixed/target/debug/big", "mixed/web/node_modules/x/index.js", "only/target/big", "mixed/out/object"];
    stays.iter().chain(&goes).for_each(|file| drop(lab.write(root.join(file), "x")));
    lab.write(root.join("mixed/out/CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n");
    for link in ["linked", "mixed/node_modules", "only/target/link"] {
        symlink(lab.root.join("outside"), root.join(link)).unwrap();
    }
    let exists = |file: &&str| root.join(file).exists();

    has(lab.words(&["lane", "clean"]), &["would do this", "mixed/target", "because it is a link", "lane clean --yes"]);
    assert!(goes.iter().all(exists));
    let preview = lab.ok(&["lane", "clean"]);
    let done = lab.ok(&["lane", "clean", "--yes"]);
    assert_eq!((&preview["strays"], &done["applied"]), (&done["strays"], &json!(true)));
    assert!(stays.iter().all(exists) && !goes.iter().any(exists) && !root.join("only").exists());
    assert!(outside.iter().all(|file| fs::read(file).unwrap() == b"keep"));
}
