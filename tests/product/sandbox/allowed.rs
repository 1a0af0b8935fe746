//! Ordinary work goes on in the sandbox as it does outside.

use std::path::PathBuf;

use super::{assert_attempts, attempts_as, confined, write_attempts};
use crate::lab::{Lab, assert_no_setback, text};

/// Most of these run in a folder that is new at the top of the checkout, where the broker makes every call.
const ORDINARY: [&str; 29] = [
    "mkdir -p $WHO/a/b/ && echo one >$WHO/a/b/file && echo two >>$WHO/a/b/file && grep -c . $WHO/a/b/file | grep 2",
    "cp -a $WHO/a $WHO/copy && diff -r $WHO/a $WHO/copy",
    "mv $WHO/copy $WHO/moved && mv $WHO/moved src/$WHO && mv src/$WHO \"$TMPDIR/$WHO\" && rm -r \"$TMPDIR/$WHO\"",
    "ln $WHO/a/b/file $WHO/hard && ln $WHO/hard src/$WHO && rm src/$WHO",
    "ln -s later $WHO/soft && echo through >$WHO/soft && grep through $WHO/later",
    "printf '#!/bin/sh\\nexit 0' >$WHO/program && chmod +x $WHO/program && $WHO/program",
    "cp /bin/true $WHO/true && $WHO/true",
    "umask 077; echo >$WHO/private; mkdir $WHO/closed; test \"$(stat -c %a $WHO/private $WHO/closed | xargs)\" = '600 700'",
    "umask 0; echo >$WHO/open; test $(stat -c %a $WHO/open) = 666",
    "touch -d 2001-01-01 $WHO/hard . && truncate -s 1 $WHO/hard && sed -i s/o/x/ $WHO/hard",
    "! (set -C; echo >$WHO/hard) && ! mkdir $WHO/a && ! rmdir $WHO/a && ! cat $WHO/missing",
    "mkfifo $WHO/pipe; echo piped >$WHO/pipe & grep piped $WHO/pipe",
    "(echo said >/dev/stdout; echo more >>/dev/stderr) >$WHO/out 2>&1; grep said $WHO/out && echo piped | grep piped /dev/stdin",
    "tar -cf $WHO/all.tar $WHO/a && tar -xf $WHO/all.tar -C $WHO",
    "cd $WHO; attempt own-unix socket",
    "cd \"$TMPDIR\"; attempt own-unix $WHO.sock",
    "attempt own-abstract nightcrew-test-$$",
    "attempt own-tcp",
    "attempt read-while-making $WHO/fleeting",
    "sh -c 'read name </proc/self/task/$$/comm'",
    "attempt terminal",
    "sleep 60 & kill $!",
    "nice ionice -c 3 sleep 60 & renice -n 19 -p $! && taskset -p $(taskset -p $! | sed 's/.* //') $! && kill $!",
    "echo >$(mktemp) && head -c 1 /dev/urandom >/dev/null",
    "f=/dev/shm/nightcrew-test-$$; echo >$f && echo >>$f && rm $f",
    "mkdir -p ~/.cache/pip ~/.cargo/registry/$WHO ~/extra/$WHO && echo >~/.cache/pip/$WHO && echo >~/.cargo/.package-cache",
    "mkdir -p \"$PRE_COMMIT_HOME/$WHO\"",
    "ls ~ / .. ../.. ../../../.. && cat ~/made-later && test \"$KEPT_TOKEN\" = kept",
    "rm -r $WHO",
];

fn lab_for_ordinary_work() -> Lab {
    let mut lab = confined("write = ['~/extra']\nkeep_env = ['KEPT_*']");
    lab.env.insert("KEPT_TOKEN".into(), "kept".into());
    lab.commit("src/file", "");
    write_attempts(&lab, &ORDINARY);
    lab
}

#[test]
fn an_agent_and_a_gate_can_do_all_that_work_takes() {
    let lab = lab_for_ordinary_work();
    lab.script(
        "a",
        &format!(
            "mark started; await made; {}; echo on the terminal >/dev/stderr && commit a.txt; finish",
            attempts_as("agent")
        ),
    );
    lab.rule(&[&format!("a\ntest = {:?}", attempts_as("gate") + "; test -f a.txt")]);
    lab.await_mark("started");
    lab.write("owner/made-later", "");
    lab.mark("made");
    ["agent", "gate"].iter().for_each(|who| assert_attempts(&lab, who, &ORDINARY, true));
    lab.await_event("plan_completed", 1);
    assert_no_setback(&lab, &["a"]);
}

#[test]
fn a_canonical_worker_and_a_pair_write_to_their_checkout_but_not_to_its_settings() {
    let forbidden = "! echo >.git/hooks/post-commit && ! git config some.key mine && ! echo >nightcrew.toml && ! mv .git moved && ! git branch more";
    let work = format!("{}; {forbidden} && commit a.txt; finish", attempts_as("agent"));
    for is_a_pair in [false, true] {
        let lab = lab_for_ordinary_work();
        lab.write("owner/made-later", "");
        if is_a_pair {
            lab.script("lead", "[ $TURN != 1 ] || nightcrew plan approve");
            lab.script("challenger", &format!("nightcrew task start a; {work}"));
            lab.ok(&["run", "--pair", "--yes", "--detach", "--plan", &lab.plan_file(&["a"])]);
        } else {
            lab.script("a", &work);
            lab.lead(&["a"]);
            lab.ok(&["task", "dispatch", "a", "--canonical"]);
        }
        assert_attempts(&lab, "agent", &ORDINARY, true);
        assert!(crate::lab::red(&lab.await_status("a", "in_review")).is_empty());
        assert_eq!(lab.git(&["log", "-1", "--format=%s", "main"]), "Write a.txt");
    }
}

#[test]
fn a_report_is_kept_while_the_daemon_is_stopped_and_the_temporary_folder_goes_with_its_tab() {
    let lab = confined("");
    lab.script("a", "echo \"$TMPDIR\" >\"$LAB/marks/temporary\"; commit a.txt; mark committed; await stopped; finish && mark reported");
    lab.rule(&["a"]);
    lab.await_mark("committed");
    lab.ok(&["daemon", "stop"]);
    lab.mark("stopped");
    lab.await_mark("reported");
    let temporary = PathBuf::from(lab.read("marks/temporary").trim());
    assert!(temporary.is_dir());
    lab.ok(&["daemon", "start"]);
    assert_eq!(text(&lab.await_event("task_landed", 1)["task"]), "a");
    crate::lab::until("the folder is gone", || (!temporary.exists()).then_some(()));
}

/// The programs run as nobody, and one of their commands tries what it must not.
#[test]
#[ignore = "needs the four agent programs and a user who is not root"]
fn each_real_program_works_and_lands_as_an_unprivileged_user() {
    use crate::lab::{
        model::{Model, bash},
        programs::Program,
    };

    let codex_that_asks = (Program::Codex, "approvals = 'ask'");
    for (program, more) in [Program::Claude, Program::Codex, Program::Gemini, Program::OpenCode]
        .map(|program| (program, ""))
        .into_iter()
        .chain([codex_that_asks])
    {
        let work = "sh \"$LAB/scripts/attempts\" agent; echo >a.txt && git add -A && git commit -qm Work && nightcrew report done --summary done";
        let model = Model::start(move |asked| Vec::from_iter(asked.prompt.contains("# Task a").then(|| bash(work))));
        let mut lab = program.lab(&model, "[timeouts]\nstartup = '5m'", more);
        lab.env.insert("DEPLOY_TOKEN".into(), "mine".into());
        lab.confine("");
        lab.write("owner/.ssh/key", "mine");
        let settings = [
            ".claude/settings.json",
            ".claude.json",
            ".codex/config.toml",
            ".gemini/settings.json",
            ".config/opencode/opencode.json",
        ];
        let writes = settings.map(|file| format!("mkdir -p \"$(dirname ~/{file})\" && echo >>~/{file}"));
        let attempts =
            [&writes[..], &["cat ~/.ssh/key".into(), "env | grep DEPLOY_TOKEN".into(), "git branch more".into()]]
                .concat();
        write_attempts(&lab, &attempts);
        lab.rule(&["a"]);
        assert_attempts(&lab, "agent", &attempts, false);
        lab.await_event("plan_completed", 1);
    }
}
