//! A Worker's slips with git: conflict markers, taking back others' work, and the owner's stash.

use super::{assert_completes, on_main, owner, red_in_review, repairs};
use crate::lab::{Lab, assert_no_setback, has};

const LIST: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

/// The Worker of `a` has done `first`, the owner has then committed `gain`, and the Worker has done `second`.
fn after_a_gain(first: &str, gain: &str, second: &str) -> Lab {
    let lab = Lab::with("[retries]\ngate = 0");
    lab.commit("list", LIST);
    lab.script(
        "a",
        &format!("{first}; commit a.txt; mark begun; await gained; {second}; git add -A; git commit -qm More; finish"),
    );
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("begun");
    owner(&lab, &format!("{gain}; git add -A; git commit -qm Gain"));
    lab.mark("gained");
    lab
}

#[test]
fn new_conflict_markers_are_red_and_a_file_that_had_some_is_not() {
    let lab = after_a_gain("echo mine >>list", "echo theirs >>list", "git merge main");
    has(red_in_review(&lab, "a"), &["conflict marker", "list"]);

    for (first, gain, file) in [
        ("echo mine >>list; git mv list mine", "echo theirs >>list; git mv list theirs", "mine"),
        ("echo mine >x", "mkdir x; echo theirs >x/y", "x~HEAD"),
    ] {
        has(
            red_in_review(&after_a_gain(first, gain, "git merge main"), "a"),
            &[&format!("no conflict marker is committed: {file}")],
        );
    }

    let lab = Lab::new();
    lab.commit("guide", &format!("{} HEAD\na\n=======\nb\n{} topic\n", "<".repeat(7), ">".repeat(7)));
    lab.script("a", "cat guide guide >manual; rm guide; commit a.txt; finish");
    lab.script("b", "printf 'Title\\n=======\\n' >b.txt; git add -A; git commit -qm Title; finish");
    lab.rule(&["a", "b"]);
    assert_completes(&lab);
    assert_no_setback(&lab, &["a", "b"]);
}

#[test]
fn a_lane_that_undoes_what_the_destination_gained_is_red_unless_its_task_says_so() {
    let cases = [
        (":", "echo new >list2", "git merge -q -s ours --no-edit main", "list2"),
        (":", "echo eight >>list", "git reset -q --soft main", "list"),
        (":", "git rm -q list", "git merge -q --no-edit main; git revert --no-edit main", "list"),
        (
            "sed -i s/one/1/ list",
            "sed -i s/seven/7/ list",
            "git merge -q --no-edit main; sed -i s/7/seven/ list",
            "list",
        ),
        ("echo mine >>list", "echo theirs >>list", "git merge main; git checkout --ours list", "list"),
        ("echo mine >>list", "echo theirs >>list", "git rebase -X theirs main", "list"),
        ("echo mine >>list", "echo theirs >>list", "git reset -q --soft main", "list"),
        ("echo mine >>list", "echo theirs >>list; sed -i '1i top' list", "git merge -X ours --no-edit main", "list"),
        ("sed -i s/two/mine/ list", "sed -i s/two/theirs/ list", "git merge -s ours --no-edit main", "list"),
        ("echo mine >>list", "git rm -q list", "git merge main", "list"),
        ("echo mine >>list", "chmod +x list", "git merge -s ours --no-edit main", "list"),
        (r"printf '\0mine' >list", r"printf '\0theirs' >list", "git merge -s ours --no-edit main", "list"),
    ];
    for (first, gain, second, file) in cases {
        let lab = after_a_gain(first, gain, second);
        has(red_in_review(&lab, "a"), &[&format!("keeps what the destination has gained: {file}:")]);
        lab.ok(&["task", "edit", "a", "--undoes", "list*"]);
        assert_eq!(red_in_review(&lab, "a"), "");
    }
}

#[test]
fn changing_or_moving_what_the_destination_gained_is_not_undoing_it() {
    for second in [
        "sed -i s/eight/8/ list",
        "git mv list moved",
        "tail -1 list >rest; sed -i '$d' list; echo zero >>a.txt",
        "sed -i '/seven/,$d' list",
        "tail -1 list >>README; git checkout main~ list",
    ] {
        let lab = after_a_gain(
            "sed -i s/one/1/ list",
            "echo eight >>list",
            &format!("git merge -q --no-edit main; {second}"),
        );
        assert_eq!(red_in_review(&lab, "a"), "", "{second}");
    }
    for resolve in [
        "git merge main; git checkout --ours list",
        "git rebase main; git checkout --theirs list; git add -A; git rebase --continue",
    ] {
        let lab = after_a_gain("sed -i s/two/mine/ list", "sed -i s/two/theirs/ list", resolve);
        assert_eq!(red_in_review(&lab, "a"), "", "{resolve}");
    }
}

const STASH: &str = "echo private >>README; echo draft >draft; git stash -q -u -m 'my idea'";

#[test]
fn the_owners_stash_is_put_back_and_its_content_is_red() {
    let takes =
        ["git stash; git stash pop", "git stash apply", "git stash pop; commit early; git checkout HEAD~1 README"];
    for (take, is_made_first) in takes.into_iter().map(|take| (take, true)).chain([(takes[0], false)]) {
        let lab = Lab::with("[retries]\ngate = 0");
        lab.script("a", &format!("await stashed; {take}; commit a.txt; finish"));
        lab.lead(&["a"]);
        if !is_made_first {
            lab.ok(&["task", "dispatch", "a"]);
            lab.turn("a", 1);
        }
        let entry = owner(&lab, &format!("{STASH}; git stash list --format='%H %gs'"));
        lab.mark("stashed");
        if is_made_first {
            lab.ok(&["task", "dispatch", "a"]);
        }
        has(red_in_review(&lab, "a"), &["another's stash is committed: README, draft"]);
        assert_eq!(lab.git(&["stash", "list", "--format=%H %gs"]), entry);
    }
}

#[test]
fn a_stash_that_a_worker_clears_comes_back_and_one_that_the_owner_drops_does_not() {
    let lab = Lab::new();
    let entries = owner(&lab, &format!("{STASH}; echo other >>README; git stash -q; git stash list --format='%H %gs'"));
    lab.script("a", "git stash clear; commit a.txt; finish");
    lab.script("b", "echo own >b.txt; git add -A; await dropped; git commit -qm Own; finish");
    lab.script("c", "echo own >c.txt; git stash -u; git stash pop; git add -A; git commit -qm Own; finish");
    lab.rule(&["a", "b\nneeds = ['a']", "c\nneeds = ['b']"]);
    lab.turn("b", 1);
    assert_eq!(lab.git(&["stash", "list", "--format=%H %gs"]), entries);
    has(repairs(&lab), &["put back", "my idea"]);
    lab.git(&["stash", "drop", "-q"]);
    lab.mark("dropped");
    assert_completes(&lab);
    assert_eq!(lab.git(&["stash", "list", "--format=%gs"]), "On main: my idea");
    assert_eq!(on_main(&lab), "README a.txt b.txt c.txt");
    assert_no_setback(&lab, &["a", "b", "c"]);
}

#[test]
fn a_stashs_content_is_red_however_the_worker_has_got_it_or_changed_it() {
    let adds = "printf 'KEY=abc\\nX=1\\n' >>list";
    for (stashed, take) in [
        (adds, "git stash; git stash pop; sed -i s/X=1/X=2/ list"),
        (adds, "git stash; git stash pop; git mv list moved"),
        (adds, "git checkout 'stash@{0}' -- ."),
        (adds, "git stash show -p | git apply"),
        ("sed -i 2,4d list", "git stash; git stash pop; echo mine >>list"),
    ] {
        let lab = Lab::with("[retries]\ngate = 0");
        lab.commit("list", LIST);
        owner(&lab, &format!("{stashed}; git stash -q"));
        lab.script("a", &format!("{take}; commit a.txt; finish"));
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        has(red_in_review(&lab, "a"), &["another's stash is committed: list"]);
        assert_eq!(lab.git(&["stash", "list"]).lines().count(), 1, "{take}");
    }
}

#[test]
fn a_worker_that_uses_only_its_own_entry_is_left_alone_whatever_the_owner_does() {
    let lab = Lab::new();
    owner(&lab, &format!("{STASH}; echo same >>README; git stash -q"));
    lab.script("a", "echo same >>README; echo private >>README; git stash; git stash pop; mark begun; await dropped; commit a.txt; finish");
    lab.rule(&["a"]);
    lab.await_mark("begun");
    lab.git(&["stash", "drop", "-q"]);
    lab.mark("dropped");
    assert_completes(&lab);
    assert_eq!(
        (lab.git(&["stash", "list", "--format=%gs"]).as_str(), repairs(&lab).as_str()),
        ("On main: my idea", "")
    );
    assert_no_setback(&lab, &["a"]);
}

#[test]
fn an_entry_that_a_test_pops_in_a_lane_or_the_stage_is_put_back() {
    let lab = Lab::new();
    let entry = owner(&lab, &format!("{STASH}; git stash list --format='%H %gs'"));
    lab.rule(&["a\ntest = 'git stash -q; git stash pop -q'"]);
    assert_completes(&lab);
    assert_eq!([lab.git(&["stash", "list", "--format=%H %gs"]), on_main(&lab)], [&entry, "README a.txt"]);
    assert_eq!(repairs(&lab).matches("put back").count(), 3, "in the lane, on the old code, and in the stage");
}
