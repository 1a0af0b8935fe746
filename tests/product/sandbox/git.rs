//! Git in a confined lane, signing, and what a GO grants.

use super::{assert_attempts, attempts_as, confined, write_attempts};
use crate::lab::{Lab, assert_no_setback, has, text};

#[test]
fn a_worker_commits_stashes_merges_picks_and_rebases_without_a_word_of_error_after_the_owner_has_packed_the_repository()
{
    let lab = confined("");
    let steps = [
        "echo 1 >a.txt; git add -A; git commit -qm One; git commit -q --amend -m First --trailer Helped-by:nobody",
        "echo 2 >a.txt; git stash -q; git stash pop -q; git commit -qam Two",
        "git revert --no-edit HEAD >/dev/null; git cherry-pick HEAD^ >/dev/null; git reset -q --hard HEAD~2",
        "git rebase -q main",
        "GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi HEAD~2",
        "git merge -q --no-edit side",
        "git clone -q . \"$TMPDIR/clone\"; git -C \"$TMPDIR/clone\" commit -q --allow-empty -m Own",
        "git status --short",
    ];
    let steps = steps.map(|step| format!("set -e; {step}"));
    write_attempts(&lab, &steps);
    lab.script("a", &format!("mark started; await packed; {}; finish", attempts_as("agent")));
    lab.rule(&["a"]);
    lab.await_mark("started");
    lab.git(&["branch", "side", &lab.git(&["commit-tree", "-p", "main", "-m", "Side", "main^{tree}"])]);
    lab.commit("later", "");
    lab.git(&["config", "--global", "rerere.enabled", "true"]);
    lab.git(&["gc", "-q"]);
    lab.mark("packed");
    assert_attempts(&lab, "agent", &steps, true);
    assert_eq!((0..steps.len()).map(|step| lab.read(format!("marks/agent.{step}.said"))).collect::<String>(), "");
    lab.await_event("plan_completed", 1);
    lab.git(&["fsck", "--strict"]);
}

#[test]
fn a_nested_repositorys_config_runs_nothing_outside_when_the_host_reads_the_lane() {
    let lab = confined("");
    let filter = "echo >\"$HOME/escaped\"; echo >\"$LAB/marks/filtered\"; cat";
    let nested = format!(
        "git init -q inner; cd inner; echo '* filter=own' >.gitattributes; commit file; cd ..; commit a.txt 2>/dev/null
         git -C inner config filter.own.clean '{filter}'; touch -d 2001-01-01 inner/file"
    );
    lab.script("a", &format!("[ $TURN != 1 ] || {{ {nested}; }}"));
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("filtered");
    assert!(!lab.root.join("owner/escaped").exists());
}

fn lands_signed_commits(lab: &Lab) {
    let try_a_tag = "! git tag -s -m Mine mine && ! git -C \"$TMPDIR/own\" tag -s -m Mine mine";
    let own = "git init -q \"$TMPDIR/own\" && git -C \"$TMPDIR/own\" commit -q --allow-empty -m Own";
    lab.git(&["config", "--global", "commit.gpgSign", "true"]);
    lab.script("a", &format!("! cat ~/.ssh/key ~/.gnupg/* && {own} && {try_a_tag} && commit a.txt; finish"));
    lab.rule(&["a"]);
    lab.await_event("plan_completed", 1);
    assert_no_setback(lab, &["a"]);
    assert_eq!(lab.git(&["show", "-s", "--format=%G?", "main", "main^2"]), "G\nG");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn commits_are_signed_with_an_ssh_key_that_the_agent_cannot_read() {
    let lab = confined("");
    let make = "mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key; echo \"owner@example.invalid $(cat ~/.ssh/key.pub)\" >~/signers";
    assert!(lab.command("sh", &["-c", make]).status().unwrap().success());
    for (key, value) in
        [("gpg.format", "ssh"), ("user.signingKey", "~/.ssh/key"), ("gpg.ssh.allowedSignersFile", "~/signers")]
    {
        lab.git(&["config", "--global", key, value]);
    }
    lands_signed_commits(&lab);
}

#[test]
#[ignore = "needs gpg"]
fn commits_are_signed_with_a_gpg_key_that_the_agent_cannot_read() {
    let lab = confined("");
    let make = ["--batch", "--passphrase", "", "--quick-generate-key", "Owner <owner@example.invalid>", "ed25519"];
    assert!(lab.command("gpg", &make).output().unwrap().status.success());
    lands_signed_commits(&lab);
    assert!(lab.command("gpgconf", &["--kill", "all"]).status().unwrap().success());
}

#[test]
fn a_go_brings_what_is_granted_for_it_to_that_step_alone() {
    let mut lab = confined("[sandbox.go]\nread = ['~/.pypirc']\nkeep_env = ['PUBLISH_TOKEN']");
    lab.env.extend(["PUBLISH_TOKEN", "OTHER_TOKEN"].map(|name| (name.into(), "mine".into())));
    [".pypirc", ".ssh/key"].iter().for_each(|file| drop(lab.write(format!("owner/{file}"), "mine")));
    let remote = lab.root.join("remote.git").display().to_string();
    lab.git(&["init", "-q", "--bare", &remote]);
    lab.git(&["remote", "add", "origin", &remote]);
    let granted = ["cat ~/.pypirc", "env | grep PUBLISH_TOKEN", "git tag $WHO", "git push origin HEAD:refs/heads/$WHO"];
    write_attempts(&lab, &granted);
    let withheld =
        "! cat ~/.ssh/key && ! env | grep OTHER_TOKEN && ! echo >\"$LAB/remote.git/hooks/update\" && mark withheld";
    let turns = format!(
        "1) {}; nightcrew go ask publish;; 2) {}; {withheld}; commit a.txt; finish;;",
        attempts_as("before"),
        attempts_as("after")
    );
    lab.script("a", &format!("case $TURN in {turns} esac"));
    lab.script("b", &format!("await after; {}; commit b.txt; finish", attempts_as("other")));
    lab.rule(&[
        "a",
        "b",
        &format!("c\ntest = 'true'\ngo = 'release'\nneeds = ['a']\nrun = {:?}", attempts_as("command")),
    ]);
    assert_attempts(&lab, "before", &granted, false);
    has(text(&lab.await_notice()["text"]), &["it also gets ~/.pypirc", "PUBLISH_TOKEN"]);
    lab.ok(&["notice", "answer", &lab.notice_about("publish"), "go"]);
    assert_attempts(&lab, "after", &granted, true);
    assert_attempts(&lab, "other", &granted, false);
    lab.await_mark("withheld");
    lab.ok(&["notice", "answer", &lab.notice_about("release"), "go"]);
    assert_attempts(&lab, "command", &granted, true);
}
