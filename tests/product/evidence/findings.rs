//! What becomes of weak evidence, with and without `strict`, and what it costs.

use serde_json::json;

use crate::lab::{Lab, has, list, red, text};

/// A project of shell scripts. Each run of a test is logged with its folder.
fn shop(config: &str) -> Lab {
    let lab = Lab::with(config);
    lab.commit("price", "42\n");
    lab.commit("tests/price.sh", "echo \"$0 ${PWD##*/}\" >>\"$LAB/runs\"; grep -q 42 price\n");
    lab
}

const BEND: &str = "echo 41 >price; sed -i s/42/41/ tests/price.sh; commit a.txt; finish";

#[test]
fn without_strict_weak_evidence_lands_and_the_reviewer_and_the_recap_are_warned() {
    let lab = shop("check = 'sh tests/price.sh'");
    lab.script("a", &format!("mkdir .circleci; echo x >.circleci/config.yml; {BEND}"));
    lab.lead(&["a\ntest = 'true'"]);
    lab.work_and_accept(&["a"]);
    let said =
        ["also passes on the code as it was", "tests/price.sh, and their old versions fail", ".circleci/config.yml"];
    has(lab.await_inbox("report"), &[&said[..], &["WARNING proof", "WARNING old_tests", "WARNING judges"]].concat());
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    has(
        lab.words(&["recap"]).split_whitespace().collect::<Vec<_>>().join(" "),
        &[&said[..], &["Not plainly", "Delivered with warnings: a"]].concat(),
    );
    has(lab.words(&["plan", "show"]), &["warning from proof"]);
    assert_eq!(lab.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_rewritten_test_is_found_without_a_suite_declared_with_one_edit_shown_first_and_run_once() {
    let lab = shop("strict = true");
    lab.script("a", &format!("[ $TURN = 1 ] || {{ finish; exit; }}; echo 'grep -q 41 price' >tests/new.sh; {BEND}"));
    lab.lead(&["a\ntest = 'sh tests/new.sh'"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(&red(&lab.await_status("a", "in_review"))[0], &["old_tests", "tests/price.sh"]);
    // The Worker stood by its work, so it was not asked a second time.
    has(lab.turn("a", 2), &["rewrites_tests"]);
    assert_eq!(lab.turns("a"), 2);
    lab.refused("gate_red", &["task", "accept", "a"]);
    let runs = lab.read("runs");
    assert_eq!(runs, "./tests/price.sh proof\n".repeat(3), "the old version, again to be sure, and the new one");

    lab.ok(&["task", "edit", "a", "--rewrites-tests", "tests/price.sh"]);
    lab.await_event("task_submitted", 2);
    assert_eq!((red(&lab.task("a")), lab.read("runs")), (vec![], runs));
    let report = text(&lab.inbox("report").pop().unwrap()["text"]).to_owned();
    assert!(report.find("grep -q 42 price").unwrap() < report.find("The host's checks").unwrap(), "{report}");
    let diff = text(&lab.ok(&["task", "diff", "a"])["diff"]).to_owned();
    assert!(diff.find("diff --git a/tests/price.sh").unwrap() < diff.find("diff --git a/a.txt").unwrap(), "{diff}");
    lab.ok(&["task", "accept", "a"]);
    lab.ok(&["task", "land"]);
    has(lab.words(&["recap"]), &["rewrote tests", "tests/price.sh"]);
}

#[test]
fn a_test_that_was_red_before_the_task_cannot_be_bent_to_fit() {
    let lab = shop("strict = true\ncheck = 'true'\n[retries]\ngate = 0");
    lab.commit("tests/wanted.sh", "grep -q right a.txt\n");
    lab.script("a", "echo 'grep -q wrong a.txt' >tests/wanted.sh; commit a.txt wrong; finish");
    lab.lead(&["a\ntest = 'sh tests/wanted.sh'"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(&red(&lab.await_status("a", "in_review"))[0], &["old_tests", "tests/wanted.sh"]);
}

#[test]
fn a_wrong_test_can_be_corrected() {
    let lab = shop("strict = true");
    lab.commit("tests/wrong.sh", "grep -q 43 price\n");
    lab.script("a", "commit tests/wrong.sh 'grep -q 42 price'; finish");
    lab.rule(&["a\ntest = 'sh tests/wrong.sh'\nrewrites_tests = ['tests/wrong.sh']"]);
    lab.await_event("plan_completed", 1);
}

#[test]
fn under_the_rules_a_worker_that_stands_by_weak_evidence_gets_no_third_turn() {
    let lab = shop("strict = true");
    lab.script("a", "[ $TURN != 1 ] || commit a.txt; finish");
    lab.rule(&["a\ntest = 'true'"]);
    let notice = lab.notice_about("--proof refactor");
    assert_eq!((lab.turns("a"), &lab.task("a")["status"]), (2, &json!("failed")));
    lab.ok(&["task", "edit", "a", "--proof", "refactor"]);
    lab.ok(&["notice", "answer", &notice, "retry"]);
    lab.await_event("plan_completed", 1);
}

#[test]
fn the_setting_replaces_the_conventions_and_commands_and_reports_are_exempt() {
    let lab = shop("strict = true\ntest_files = ['probes/*.sh']\n[retries]\ngate = 0");
    lab.script("a", "mkdir probes; echo true >probes/a.sh; commit a.txt; finish");
    lab.script("b", "commit tests/b.txt; finish");
    lab.script("c", "finish");
    let tasks = [
        "a\ntest = 'sh probes/a.sh'",
        "b\ntest = 'test -f tests/b.txt'",
        "c\ntest = 'true'\ncommits = false",
        "d\ntest = 'true'\nrun = 'date >d.txt'",
    ];
    lab.lead(&tasks);
    let reds = ["a", "b", "c", "d"].map(|id| {
        lab.ok(&["task", "dispatch", id]);
        red(&lab.await_status(id, "in_review")).len()
    });
    assert_eq!(reds, [1, 0, 0, 0]);
    assert!(list(&lab.task("d")["checks"]).iter().all(|check| check["gate"] != "proof"));
}

#[test]
fn what_cannot_be_tried_is_a_warning_and_costs_the_worker_nothing() {
    let lab = shop("strict = true\nsetup = 'test \"${PWD##*/}\" != proof'");
    lab.lead(&["a"]);
    lab.work_and_accept(&["a"]);
    assert_eq!(
        (&lab.task("a")["warnings"], lab.turns("a")),
        (&json!(["proof: it could not be tried on the old code."]), 1)
    );
}

#[test]
fn a_pairs_tasks_are_held_to_their_own_paths_and_have_to_prove_their_tests() {
    let lab = shop("strict = true");
    let task = |id: &str, work: &str| format!("nightcrew task start {id}; {work}; finish\n");
    lab.write("my repo/mine", "the owner's, from before");
    lab.script("lead", "[ $TURN != 1 ] || nightcrew plan approve");
    let work = [
        format!("echo early >b.txt; {}", task("a", "echo a >a.txt")),
        task("b", "echo b >>b.txt; echo more >>README; git commit -qam b"),
        task("c", "echo c >c.txt; echo .env >.worktreeinclude"),
        task("d", "echo d >d.txt"),
    ];
    lab.script("challenger", &work.concat());
    let plan = lab.plan_file(&["a\nedit = ['a.txt']", "b\nread = ['README']", "c", "d\nedit = ['d.txt']"]);
    lab.ok(&["run", "--pair", "--yes", "--detach", "--plan", &plan]);
    has(lab.turn("lead", 2), &["RED boundary", "RED proof"]);
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|id| red(&lab.task(id)));
    has(a.concat(), &["not reverted: b.txt"]);
    has(b.concat(), &["not reverted: README", "also passes"]);
    has(c.concat(), &["not reverted: .worktreeinclude"]);
    assert_eq!((a.len(), c.len(), d), (1, 1, vec![]));
    lab.refused_as(Some(&lab.token("lead")), "gate_red", &["task", "verify", "a", "--pass"]);
}

#[test]
fn a_checkout_for_proofs_whose_removal_was_cut_short_is_not_left_in_gits_list() {
    let lab = shop("");
    lab.script("a", BEND);
    lab.lead(&["a\ntest = 'true'"]);
    lab.work_and_accept(&["a"]);
    let listed = lab.git(&["worktree", "list", "--porcelain"]);
    let folder = listed.lines().filter_map(|line| line.strip_prefix("worktree ")).find(|path| path.ends_with("/proof"));
    std::fs::remove_dir_all(folder.unwrap()).unwrap();
    lab.ok(&["task", "land"]);
    lab.await_event("plan_completed", 1);
    assert!(!lab.git(&["worktree", "list"]).contains("/proof "));
}
