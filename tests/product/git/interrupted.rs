//! A landing that is cut off finishes by itself, and the owner's edits stay as they were.

use std::fs;

use super::{assert_completes, hook, on_main, owner, program, repairs, wrap_git};
use crate::lab::{Lab, assert_no_setback, has, text, until};

const PRUNE_THE_MERGE: &str = r#"rm -r "$NIGHTCREW_HOME"/teams/*/stage; git worktree prune
    git reflog expire --expire=now --all; git gc -q --prune=now"#;

/// Gives the owner edits of every kind, and returns a function that describes them. It writes nothing, unlike `git diff`,
/// so it works on a full disk and takes no lock from the host.
fn with_edits(lab: &Lab) -> impl Fn() -> String {
    ["edited", "staged", "deleted"].iter().for_each(|file| lab.commit(file, "committed\n"));
    owner(
        lab,
        "echo mine >>edited; echo mine >>staged; git add staged; echo more >>staged; rm deleted; mkdir -p new; echo mine >new/own",
    );
    || {
        let status = "git --no-optional-locks status --short --untracked-files=all";
        owner(lab, &format!("{status}; git diff-files -p; git diff-index --cached -p HEAD; cat edited staged new/own"))
    }
}

/// Counts the host's git commands while the file `fault` exists, and runs that file in place of the one it names.
/// It also ends a time with a full disk, after a number of commands.
const FAULTY_GIT: &str = r#"
[ -e "$LAB/disk/ballast" ] && [ "$(wc -l <"$LAB/steps")" -ge "$(cat "$LAB/full until")" ] && rm -f "$LAB/disk/ballast"
[ -e "$LAB/disk/ballast" ] && echo "$*" >>"$LAB/steps"
if [ -e "$LAB/fault" ] && [ "$1" = -C ]; then
    echo "$*" >>"$LAB/steps"
    if [ "$(wc -l <"$LAB/steps")" -ge "$(cat "$LAB/step")" ] && mv "$LAB/fault" "$LAB/fired"; then
        unset GIT_TRACE2_EVENT
        . "$LAB/fired"
    fi
fi"#;

/// Lands one task after another. The first has a fault at the landing's first git command, the second at its second, and
/// so on until a landing has no such command. `NIGHTCREW_SEED` picks which fault each step gets.
fn interrupt_every_step(lab: &Lab, faults: &[&str]) {
    let mut seed: u64 = std::env::var("NIGHTCREW_SEED").map_or(1, |seed| seed.parse().unwrap());
    lab.commit("large", "");
    let edits = with_edits(lab);
    let before = edits();
    wrap_git(lab, FAULTY_GIT);
    let ids: Vec<String> = (1..=150).map(|step| format!("t{step}")).collect();
    lab.lead(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    for (step, id) in (1..).zip(&ids) {
        let work = "git rm -qf --ignore-unmatch 't*.txt'; mkdir -p new; seq $N 9000 >large; seq $N 9000 >new/$N; commit t$N.txt; finish";
        lab.script(id, &format!("N={step}; {work}"));
        lab.work_and_accept(&[id]);
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let fault = faults[(seed >> 33) as usize % faults.len()];
        [("steps", ""), ("step", &step.to_string()), ("fault", fault)]
            .iter()
            .for_each(|(file, text)| _ = lab.write(file, text));
        lab.output(&["task", "land"]);
        let context = || format!("{fault} at {:?}", lab.read("steps").lines().last());
        until(&context(), || Some(lab.task(id)).filter(|task| task["landed"] == true && task["lane"].is_null()));
        // After a fault at one of the last steps, too few commands follow to end the time with a full disk.
        _ = fs::remove_file(lab.root.join("disk/ballast"));
        assert_eq!(edits(), before, "{}", context());
        assert_eq!(lab.git(&["rev-list", "--count", "--merges", "main"]), step.to_string(), "{}", context());
        assert_eq!(lab.turns(id), 1, "{}", context());
        if lab.root.join("fault").exists() {
            has(lab.read("steps"), &["--no-ff", "--ff-only", "update-ref -d"]);
            return assert_eq!((lab.events("task_landed").len(), lab.notices().len()), (step, 0));
        }
    }
    panic!("a landing has more steps than there are tasks");
}

#[test]
fn a_kill_at_any_git_step_ends_in_one_landing() {
    // Before the command, at its first write, in the middle of a large file, and after the command.
    let limited = ["0", "16", "unlimited"]
        .map(|blocks| format!("ulimit -c 0; ulimit -f {blocks}; \"$GIT\" \"$@\"; kill -KILL $$"));
    interrupt_every_step(&Lab::new(), &["kill -KILL $$", &limited[0], &limited[1], &limited[2]]);
}

#[test]
fn a_write_that_fails_at_any_git_step_ends_in_one_landing() {
    interrupt_every_step(&Lab::new(), &["trap '' XFSZ; ulimit -f 0", "trap '' XFSZ; ulimit -f 16"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_record_that_cannot_be_written_around_a_gate_is_not_the_works_fault() {
    let lab = Lab::new();
    let link = lab.repo.join(".git/worktrees/stage/nightcrew.new");
    let filling = hook(&lab, "commit-msg", &format!("case $PWD in */stage) ln -sf /dev/full {link:?};; esac"));
    lab.rule(&["a"]);
    until("the wave has ended", || [lab.events("task_held_up"), lab.events("task_bounced")].concat().pop());
    assert_no_setback(&lab, &["a"]);
    [filling, link].iter().for_each(|file| fs::remove_file(file).unwrap());
    lab.ok(&["notice", "answer", &lab.notice_about("No space left"), "retry"]);
    lab.await_event("plan_completed", 1);
}

/// The disk has the repository, the lanes and the stage.
#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_at_any_git_step_ends_in_one_landing() {
    require_own_mounts();
    let lab = Lab::new();
    owner(
        &lab,
        r#"cd ..; mkdir disk; mount -t tmpfs -o size=24m tmpfs disk; cp -a "my repo" disk/repo; mkdir disk/teams
        mkdir -p -m 700 "$NIGHTCREW_HOME"; mkdir -p "$NIGHTCREW_HOME/teams"
        mount --bind disk/repo "my repo"; mount --bind disk/teams "$NIGHTCREW_HOME/teams""#,
    );
    let fill = r#"cat /dev/zero >"$LAB/disk/ballast" 2>/dev/null; truncate -s -$FREE "$LAB/disk/ballast"
        echo $(($(wc -l <"$LAB/steps") + $MORE)) >"$LAB/full until"; "$GIT" "$@"; code=$?
        [ $MORE != 0 ] || rm -f "$LAB/disk/ballast"; exit $code"#;
    let faults = [(0, 0), (16384, 0), (0, 4)].map(|(free, more)| format!("FREE={free} MORE={more}; {fill}"));
    interrupt_every_step(&lab, &faults.each_ref().map(String::as_str));
    owner(&lab, r#"cd ..; umount -l "$NIGHTCREW_HOME/teams" "my repo" disk"#);
}

fn require_own_mounts() {
    let is_isolated = std::env::var_os("NIGHTCREW_TEST_MOUNTS").is_some();
    assert!(is_isolated, "this test mounts a file system, and needs a namespace of its own");
}

/// A wave that adds many files has been accepted, and its fast-forward will stop in the middle of them.
fn stop_in_the_middle(lab: &Lab) {
    let stop =
        r#"if [ "$PWD" = "$LAB/my repo" ] && mkdir "$LAB/once"; then touch "$LAB/marks/writing"; sleep 600; fi; cat"#;
    lab.git(&["config", "filter.stop.smudge", &format!("'{}'", program(lab, "stop", stop).display())]);
    lab.commit(".gitattributes", "many/25 filter=stop\n");
    lab.script(
        "a",
        "mkdir many; for n in $(seq 10 50); do seq $n 999 >many/$n; done; echo changed >README; commit a.txt; finish",
    );
}

#[test]
fn a_reboot_in_the_middle_of_the_fast_forward_is_finished_and_edits_made_since_are_kept() {
    let lab = Lab::new();
    stop_in_the_middle(&lab);
    let edits = with_edits(&lab);
    let before = edits();
    lab.rule(&["a"]);
    lab.await_mark("writing");
    lab.reboot();
    assert!(lab.repo.join(".git/index.lock").exists() && !lab.repo.join("many/50").exists());
    owner(
        &lab,
        "truncate -s 0 many/10; truncate -s 77 many/11; truncate -s 100 many/12; truncate -s 2000 many/12; echo mine >>many/13",
    );
    let edited = lab.read("my repo/many/13");
    lab.ok(&["daemon", "start"]);
    has(text(&lab.await_notice()["text"]), &["nothing of yours was touched", "overwritten: many/13\n"]);
    assert_eq!([lab.read("my repo/many/13"), owner(&lab, "ls many; cat README")], [&edited, "13\nstart"]);
    owner(&lab, "rm many/13; echo mine >a.txt");
    lab.notice_about("overwritten: a.txt\n");
    owner(&lab, "rm a.txt");
    lab.await_event("plan_completed", 1);
    assert_eq!((edits(), lab.events("task_landed").len()), (before, 1));
    has(repairs(&lab), &["index.lock", "was cut off"]);
}

#[test]
fn a_half_written_landing_whose_merge_is_gone_is_finished() {
    let lab = Lab::new();
    stop_in_the_middle(&lab);
    lab.rule(&["a"]);
    lab.await_mark("writing");
    lab.reboot();
    owner(&lab, &format!("truncate -s 0 many/10; {PRUNE_THE_MERGE}"));
    lab.ok(&["daemon", "start"]);
    assert_completes(&lab);
    assert_eq!((lab.git(&["status", "--short"]).as_str(), lab.events("wave_started").len()), ("", 2));
}

#[test]
fn edits_made_once_the_branch_has_moved_stay_and_what_a_power_cut_has_lost_is_written_again() {
    for reboots in [false, true] {
        let lab = Lab::new();
        let waits = r#"touch "$LAB/marks/moved"; until [ -e "$LAB/marks/edited" ]; do sleep 0.02; done"#;
        hook(&lab, "post-merge", &format!(r#"[ "$PWD" != "$LAB/my repo" ] || {{ {waits}; }}"#));
        lab.script("a", "seq 9 >shortened; seq 9 >deleted; seq 9 >zeroed; commit a.txt; finish");
        lab.rule(&["a"]);
        lab.await_mark("moved");
        owner(&lab, "sed -i 9d shortened; rm deleted");
        if reboots {
            lab.reboot();
            owner(&lab, "head -c 18 /dev/zero >zeroed");
            lab.ok(&["daemon", "start"]);
        }
        lab.mark("edited");
        assert_completes(&lab);
        assert_eq!(lab.git(&["diff", "--name-only"]), "deleted\nshortened");
        assert_eq!(repairs(&lab).is_empty(), !reboots);
    }
}

#[test]
fn an_edit_that_is_the_same_as_the_landings_outlasts_a_refusal_and_is_not_in_the_way() {
    let lab = Lab::new();
    for id in ["a", "b"] {
        lab.script(id, &format!("for file in README staged new; do echo same >$file; done; commit {id}.txt; finish"));
    }
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a", "b"]);
    owner(
        &lab,
        "for file in README staged new; do echo same >$file; done; git add staged; mkdir a.txt; echo mine >a.txt/own",
    );
    let edits = || owner(&lab, "git --no-optional-locks status --short; cat README staged new");
    let before = edits();
    lab.refused("landing_waits", &["task", "land", "a"]);
    lab.ok(&["task", "cancel", "a"]);
    assert_eq!(edits(), before);
    owner(&lab, "rm -r a.txt");
    lab.ok(&["task", "land", "b"]);
    assert_eq!(edits(), "same\nsame\nsame");
}

#[test]
fn a_reboot_between_the_index_and_the_branch_is_finished() {
    let lab = Lab::new();
    let edits = with_edits(&lab);
    let before = edits();
    let moves_main = r#"[ "$1" = prepared ] && grep -q refs/heads/main && mkdir "$LAB/once""#;
    hook(&lab, "reference-transaction", &format!("if {moves_main}; then touch \"$LAB/marks/moving\"; sleep 600; fi"));
    lab.rule(&["a"]);
    lab.await_mark("moving");
    lab.reboot();
    lab.ok(&["daemon", "start"]);
    assert_completes(&lab);
    assert_eq!(edits(), before);
}

#[test]
fn a_half_written_landing_says_so_and_is_taken_back_if_its_task_is_cancelled() {
    let lab = Lab::new();
    let filter =
        program(&lab, "filter", r#"[ "$PWD" != "$LAB/my repo" ] || [ -e "$LAB/marks/mended" ] || exit 1; cat"#);
    owner(
        &lab,
        &format!(
            "git config filter.f.smudge {filter:?}; git config filter.f.clean cat; git config filter.f.required true"
        ),
    );
    lab.commit(".gitattributes", "z filter=f\n");
    lab.commit("z", "old\n");
    lab.script("a", "echo new >z; commit a.txt; finish");
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a"]);
    lab.refused("landing_waits", &["task", "land"]);
    lab.notice_about("was cut off");
    lab.ok(&["task", "cancel", "a"]);
    lab.mark("mended");
    lab.ok(&["team", "close", "--force", "--yes"]);
    assert_eq!([lab.git(&["status", "--short"]), lab.read("my repo/z")], ["", "old\n"]);
}

#[test]
fn a_waiting_wave_whose_merge_is_gone_is_merged_again() {
    let lab = Lab::new();
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    lab.write("my repo/a.txt", "the owner's");
    lab.refused("landing_waits", &["task", "land"]);
    lab.ok(&["daemon", "stop"]);
    owner(&lab, &format!("rm a.txt; {PRUNE_THE_MERGE}"));
    lab.ok(&["daemon", "start"]);
    lab.await_event("task_landed", 1);
    assert_eq!((on_main(&lab).as_str(), lab.events("wave_started").len()), ("README a.txt", 2));
}

#[test]
fn a_lock_that_a_dead_process_left_in_a_lane_is_cleared_and_a_living_ones_is_not() {
    let lab = Lab::new();
    let locks = "touch \"$(git rev-parse --git-path index.lock)\" \"$(git rev-parse --git-path $(git symbolic-ref HEAD).lock)\"";
    lab.script("a", &format!("[ $TURN != 1 ] || {locks}; commit a.txt; finish"));
    lab.rule(&["a"]);
    assert_completes(&lab);
    assert_eq!((lab.turns("a"), repairs(&lab).matches("a dead process").count()), (2, 2));

    let lab = Lab::new();
    lab.script("a", "commit a.txt; mark committed; await locked; finish");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("committed");
    let editor =
        program(&lab, "editor", r#"touch "$LAB/marks/locked"; until [ -e "$LAB/marks/saved" ]; do sleep 0.02; done"#);
    let mut amend = lab.command("git", &["commit", "-q", "--all", "--amend"]);
    let mut amend = amend.env("GIT_EDITOR", editor).current_dir(lab.lane("a")).spawn().unwrap();
    lab.await_status("a", "in_review");
    lab.mark("saved");
    assert!(amend.wait().unwrap().success());
    assert_eq!(repairs(&lab), "");
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_disk_that_fills_while_many_files_are_checked_out_gets_a_short_notice_and_then_a_whole_lane() {
    require_own_mounts();
    let lab = Lab::new();
    owner(&lab, "for n in $(seq 300); do seq $n 2000 >$n.num; done; git add -A; git commit -qm Numbers");
    lab.ok(&["daemon", "start"]);
    let teams = r#""$NIGHTCREW_HOME/teams""#;
    owner(&lab, &format!("mkdir -p {teams}; mount -t tmpfs -o size=16m,mode=700 tmpfs {teams}"));
    owner(&lab, &format!("head -c 15000000 /dev/zero >{teams}/ballast"));
    lab.script("a", r#"cat *.num | cksum >"$LAB/marks/seen"; commit a.txt; finish"#);
    lab.rule(&["a"]);
    let notice = lab.await_notice();
    has(text(&notice["text"]), &["This machine is at fault", "unable to write"]);
    assert!(text(&notice["text"]).lines().count() < 10, "{notice}");
    fs::remove_file(lab.home.join("teams/ballast")).unwrap();
    lab.ok(&["notice", "answer", text(&notice["id"]), "retry"]);
    lab.await_event("plan_completed", 1);
    owner(&lab, r#"cat *.num | cksum | cmp - "$LAB/marks/seen""#);
    assert_no_setback(&lab, &["a"]);
    owner(&lab, &format!("umount --lazy {teams}"));
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_disk_that_fills_during_the_fast_forward_is_waited_out() {
    require_own_mounts();
    let lab = Lab::new();
    owner(
        &lab,
        "mkdir many; mount -t tmpfs -o size=1m tmpfs many; head -c 900000 /dev/zero >many/ballast; echo ballast >.git/info/exclude",
    );
    let edits = with_edits(&lab);
    let before = edits();
    lab.script("a", "mkdir many; for n in $(seq 20); do seq $n 5000 >many/$n; done; commit a.txt; finish");
    lab.rule(&["a"]);
    has(text(&lab.await_notice()["text"]), &["unable to write"]);
    fs::remove_file(lab.repo.join("many/ballast")).unwrap();
    lab.await_event("plan_completed", 1);
    assert_eq!(edits(), before);
    assert_no_setback(&lab, &["a"]);
    owner(&lab, "umount many");
}
