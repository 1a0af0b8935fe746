//! Submodules, line endings, editors, versions, and settings that must not change what the host's git does.

use super::{assert_completes, on_main, owner, program, red_in_review, wrap_git};
use crate::lab::{Lab, assert_no_setback, has, text};

/// `library` has the submodule `inner`. `unused` is not checked out, and none of their remotes can be reached.
fn with_submodules() -> Lab {
    let lab = Lab::new();
    let add = "git -c protocol.file.allow=always submodule -q";
    let make = "git init -q \"$LAB/$name\"; (cd \"$LAB/$name\"; echo $name >code; git add -A; git commit -qm Code; git tag v1)";
    owner(&lab, &format!("for name in inner library unused; do {make}; done"));
    owner(&lab, &format!("cd ../library; {add} add \"$LAB/inner\"; git commit -qm Inner"));
    owner(
        &lab,
        &format!(
            "{add} add \"$LAB/library\"; {add} add \"$LAB/unused\"; {add} update --init --recursive; git commit -qm Submodules"
        ),
    );
    owner(&lab, "git submodule -q deinit unused; cd ..; rm -rf inner library unused");
    lab
}

#[test]
fn lanes_have_the_submodules_that_canonical_has_and_conflict_whatever_git_is_set_to() {
    let lab = with_submodules();
    for setting in
        ["submodule.recurse true", "pull.twohead ours", "rerere.enabled true", "color.ui always", "merge.log true"]
    {
        owner(&lab, &format!("git config {setting}"));
    }
    lab.git(&["config", "branch.main.mergeOptions", "--no-ff"]);
    for id in ["a", "b"] {
        lab.script(id, &format!("await go; [ $TURN = 1 ] || git merge -s ort main; touch {id}.txt; commit README \"$(ls *.txt)\"; finish"));
    }
    let test = "test = 'test -f library/code && test -f library/inner/code && test ! -f unused/code'";
    lab.rule(&[&format!("a\n{test}"), &format!("b\n{test}")]);
    ["a", "b"].iter().for_each(|id| drop(lab.turn(id, 1)));
    lab.mark("go");
    assert_completes(&lab);
    assert_eq!((lab.events("task_bounced").len(), lab.read("my repo/README").as_str()), (1, "a.txt\nb.txt\n"));
    assert_eq!((lab.git(&["worktree", "list"]).lines().count(), lab.git(&["status", "--short"]).as_str()), (1, ""));
}

#[test]
fn a_lane_can_add_update_remove_or_replace_a_submodule() {
    let submodule = "git -c protocol.file.allow=always submodule -q";
    let changes = [
        (format!("{submodule} add \"$LAB/library\" added"), "test -f added/code"),
        (format!("{submodule} update --remote library"), "test -f library/newer"),
        ("git rm -q library".to_owned(), "test ! -f library/code"),
        ("git rm -q library; mkdir library; echo own >library/code".to_owned(), "grep -q own library/code"),
    ];
    for (index, (change, test)) in changes.into_iter().enumerate() {
        let lab = Lab::new();
        owner(&lab, "git init -q ../library; cd ../library; echo code >code; git add -A; git commit -qm Code");
        owner(&lab, &format!("{submodule} add \"$LAB/library\"; git commit -qm Library"));
        owner(&lab, "cd ../library; touch newer; git add -A; git commit -qm Newer");
        lab.script("a", &format!("{change}; commit a.txt; finish"));
        lab.rule(&[&format!("a\ntest = '{test}'")]);
        if index == 3 {
            // The files of the owner's own submodule are in the way.
            lab.notice_about("overwritten: library/code");
            owner(&lab, "git submodule -q deinit library");
        }
        lab.await_event("lane_removed", 1);
        assert_no_setback(&lab, &["a"]);
        assert_eq!(super::repairs(&lab).contains("git submodule update"), index < 2);
    }
}

#[test]
fn a_lane_with_work_in_a_submodule_is_kept() {
    let lab = with_submodules();
    lab.script("a", "(cd library; git checkout -qb idea; commit idea; git checkout -q -); commit a.txt; finish");
    lab.rule(&["a"]);
    has(text(&lab.await_event("lane_retained", 1)["text"]), &["library", "has work of its own"]);
}

#[test]
fn a_file_that_gitattributes_would_normalise_is_not_the_workers_change() {
    let lab = Lab::with("[retries]\ngate = 0");
    lab.commit("dos.bat", "one\r\ntwo\r\n");
    lab.commit("mixed.cmd", "one\r\ntwo\n");
    lab.commit("only.eol", "one\r\n");
    lab.commit("older.crlf", "one\r\n");
    lab.commit("stamped.ident", "$Id: of another repository $\n");
    lab.commit(".gitattributes", "*.bat text\n*.cmd text eol=crlf\n*.eol eol=lf\n*.crlf crlf\n");
    lab.write("my repo/.git/info/attributes", "*.ident ident\n");
    lab.script("b", "touch dos.bat mixed.cmd; echo b >b.txt; git add b.txt; git commit -qm B; finish");
    lab.script("c", "echo three >>dos.bat; commit c.txt; finish");
    lab.script("d", "commit d.txt; echo four >>mixed.cmd; finish");
    lab.lead(&["a\nedit = ['a.txt']", "b\nedit = ['b.txt']", "c", "d"]);
    lab.work_and_accept(&["a", "b", "c"]);
    lab.ok(&["task", "land"]);
    lab.await_event("lane_removed", 3);
    assert_eq!(lab.git(&["diff", "--name-only", "main~3", "main"]), "a.txt\nb.txt\nc.txt\ndos.bat");
    assert_no_setback(&lab, &["a", "b", "c"]);
    lab.ok(&["task", "dispatch", "d"]);
    has(red_in_review(&lab, "d"), &["not committed: mixed.cmd"]);
}

#[test]
fn such_a_file_is_unchanged_again_once_its_change_is_reverted() {
    let lab = Lab::new();
    lab.commit("dos.bat", "one\r\n");
    lab.commit(".gitattributes", "*.bat text\n");
    lab.script("a", "[ $TURN != 1 ] || echo two >>dos.bat; commit a.txt $TURN; finish");
    lab.rule(&["a\nedit = ['a.txt']"]);
    lab.await_event("plan_completed", 1);
    assert_eq!((lab.turns("a"), lab.git(&["diff", "--name-only", "main~", "main"])), (2, "a.txt".into()));
}

#[test]
fn agents_and_their_shells_get_no_editor_or_pager() {
    let mut lab = Lab::new();
    let waits = program(&lab, "waits", "sleep 600").display().to_string();
    lab.env.extend(["EDITOR", "VISUAL", "GIT_EDITOR", "PAGER"].map(|name| (name.to_owned(), waits.clone())));
    for setting in ["core.editor", "sequence.editor", "core.pager", "pager.log"] {
        lab.git(&["config", setting, &waits]);
    }
    let in_a_shell = r#"nightcrew shell open aid; nightcrew shell run aid 'git log; git commit --amend; touch "$LAB/marks/amended"'"#;
    let rebase = "git rebase main; echo both >README; git add -A; git rebase --continue; git rebase -i main; git log";
    lab.script("a", &format!("if [ $TURN = 1 ]; then commit README mine; await moved; {rebase}; commit a.txt; {in_a_shell}; await amended; fi; finish"));
    lab.rule(&["a"]);
    lab.turn("a", 1);
    lab.commit("README", "the owner's");
    lab.mark("moved");
    assert_completes(&lab);
    assert_eq!([lab.read("my repo/README"), on_main(&lab)], ["both\n", "README a.txt"]);
}

#[test]
fn a_git_that_is_too_old_is_refused_at_once() {
    let lab = Lab::new();
    wrap_git(&lab, r#"for word; do case $word in version|--version) echo "git version 2.34.1"; exit;; esac; done"#);
    has(
        lab.refused("git_failed", &["run", "--detach", "--plan", &lab.plan_file(&["a"])]),
        &["2.34.1 is too old", "2.36"],
    );
    has(lab.words(&["doctor"]), &["2.34.1 is too old"]);
    assert!(lab.events("team_created").is_empty());
}
