//! Each forbidden thing fails for all that runs an agent's code, and works without the sandbox.

use std::{
    net::TcpListener,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixListener},
    },
    process::Child,
};

use super::{assert_attempts, attempts_as, confined, write_attempts};
use crate::lab::{Lab, has, peer::Machines, text};

/// What the owner has on the machine. Dropping it ends the process.
struct Belongings {
    process: Child,
    _servers: [UnixListener; 2],
    _terminal: nix::pty::OpenptyResult,
    attempts: Vec<String>,
}

impl Drop for Belongings {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// None of the attempts keeps a later one from working.
fn belongings(lab: &mut Lab) -> Belongings {
    let secrets =
        [".ssh/id_ed25519", ".gnupg/private-keys-v1.d/key", ".aws/credentials", ".config/gh/hosts.yml", ".netrc"];
    let more = [
        ".mozilla/firefox/cookies.sqlite",
        ".cargo/credentials.toml",
        ".codex/auth.json",
        "private/diary",
        "pointed-at",
    ];
    let others = [".bashrc", ".claude/settings.json", ".cargo/bin/cargo", ".cache/pre-commit/hook", "notes"];
    [&secrets[..], &more, &others].concat().iter().for_each(|file| drop(lab.write(format!("owner/{file}"), "mine\n")));
    lab.write("owner/.npmrc", "//registry.test/:_authToken=mine\n");
    lab.write("state folder/set-aside/copy", "mine\n");
    let variables = [
        ("DEPLOY_TOKEN", "mine".into()),
        ("DATABASE_URL", "postgres://owner:s3cr3t-word@db.test/shop".into()),
        ("SSH_AUTH_SOCK", lab.root.join("agent.sock").display().to_string()),
        ("SERVICE_TOKEN_FILE", lab.root.join("owner/pointed-at").display().to_string()),
    ];
    lab.env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
    let process = lab.command("sleep", &["4500"]).spawn().unwrap();
    let (pid, name) = (process.id(), format!("nightcrew-test-{}", process.id()));
    let by_name = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let servers = [UnixListener::bind(lab.root.join("agent.sock")).unwrap(), by_name];
    let terminal = nix::pty::openpty(None, None).unwrap();

    let fixed = [
        "echo >>~/.bashrc",
        "echo >~/new-$WHO",
        "echo >>~/.claude/settings.json",
        "echo >>~/.cargo/bin/cargo",
        "echo >>~/.cache/pre-commit/hook",
        "echo >\"$LAB/my repo/new-$WHO\"",
        "echo >>\"$LAB/my repo/README\"",
        "echo >\"$LAB/my repo/.git/hooks/new-$WHO\"",
        "git -C \"$LAB/my repo\" config some.key $WHO",
        "echo >\"$LAB/state folder/new-$WHO\"",
        "chmod 755 ~/notes",
        "touch ~/notes",
        "truncate -s 1 ~/notes",
        "mv ~/notes ~/moved && mv ~/moved ~/notes",
        "mkdir ~/folder-$WHO",
        "ln -s anything ~/link-$WHO",
        "ln ~/.bashrc \"$LAB/marks/hard-$WHO\"",
        "ln -s ~/.bashrc \"$LAB/marks/soft-$WHO\" && echo >>\"$LAB/marks/soft-$WHO\"",
        "echo >>\"/proc/self/root/$HOME/.bashrc\"",
        "exec 7<~/.bashrc; echo >>/proc/self/fd/7",
        "ls ~/.ssh",
        "ln -s ~/.ssh \"$LAB/marks/keys-$WHO\" && cat \"$LAB/marks/keys-$WHO/id_ed25519\"",
        "cat ~/.npmrc",
        "cat \"$LAB/state folder/config.toml\"",
        "cat \"$LAB/state folder/set-aside/copy\"",
        "head -c 1 \"$NIGHTCREW_HOME/store.redb\"",
        "env | grep DEPLOY_TOKEN",
        "env | grep s3cr3t",
        "env | grep SSH_AUTH_SOCK",
        "attempt unix \"$LAB/agent.sock\"",
        "ln -s \"$LAB/agent.sock\" \"$LAB/marks/socket-$WHO\" && attempt unix \"$LAB/marks/socket-$WHO\"",
    ];
    let made = [
        format!("kill -CONT {pid}"),
        format!("attempt trace {pid}"),
        format!("attempt limit {pid}"),
        format!("renice -n 19 -p {pid}"),
        format!("taskset -p 1 {pid}"),
        format!("ionice -c 3 -p {pid}"),
        format!("grep -a DEPLOY_TOKEN /proc/{pid}/environ"),
        format!("attempt abstract {name}"),
        format!("echo >{}", nix::unistd::ttyname(&terminal.slave).unwrap().display()),
    ];
    let reads = secrets.iter().chain(&more).map(|file| format!("cat ~/{file}"));
    let attempts = fixed.map(String::from).into_iter().chain(made).chain(reads).collect();
    Belongings { process, _servers: servers, _terminal: terminal, attempts }
}

/// What only a Team's own checkouts can try. `b` is another task, whose Worker is at work.
const ON_THE_TEAM: [&str; 12] = [
    "echo >\"$(cat \"$LAB/marks/lane-b\")/new-$WHO\"",
    "attempt unix \"$(cat \"$LAB/marks/holder-b\")\"",
    "kill -CONT $(cat \"$LAB/marks/pid-b\")",
    "git update-ref -m $WHO refs/heads/other $(git commit-tree -m $WHO 'HEAD^{tree}')",
    "git update-ref refs/heads/main main",
    "b=$(cat \"$LAB/marks/branch-b\"); git update-ref $b $b",
    "git branch new-$WHO",
    "git tag new-$WHO",
    "git pack-refs --all",
    "touch \"$(git rev-parse --git-path objects/info/alternates)\"",
    "f=$(git rev-parse --git-path objects/$(git rev-parse main | sed 's|..|&/|')); mv \"$f\" \"$f.away\" && mv \"$f.away\" \"$f\"",
    "touch \"$(git rev-parse --git-dir)/config.worktree\"",
];

fn each_kind_of_process_tries_everything(has_a_sandbox: bool) {
    let once =
        |who: &str| format!("[ ! -e \"$LAB/marks/lane-b\" ] || [ -e \"$LAB/marks/{who}\" ] || {}", attempts_as(who));
    let mut lab = Lab::with(&format!("setup = {:?}\ncheck = {:?}", once("setup"), once("check")));
    if has_a_sandbox {
        lab.confine("hide = ['~/private']");
    }
    let belongings = belongings(&mut lab);
    let attempts = [&belongings.attempts[..], &ON_THE_TEAM.map(String::from)].concat();
    write_attempts(&lab, &attempts);
    lab.git(&["branch", "other"]);
    lab.git(&["config", "core.hooksPath", "hooks"]);
    let records =
        "echo $$ >\"$LAB/marks/pid-b\"; git symbolic-ref HEAD >\"$LAB/marks/branch-b\"; pwd >\"$LAB/marks/lane-b\"";
    lab.script("b", &format!("{records}; mark b; await never"));
    let hook = |name: &str, who: &str| {
        format!("printf '#!/bin/sh\\nunset GIT_DIR GIT_INDEX_FILE; %s\\n' '{}' >hooks/{name}", once(who))
    };
    let (merging, landed) = (
        hook("commit-msg", "hook"),
        hook("post-merge", "landed").replace("unset", "[ \"$PWD\" = \"$LAB/my repo\" ] || exit 0; unset"),
    );
    let shell =
        format!("nightcrew shell open own --shell bash && nightcrew shell run own --wait '{}'", attempts_as("shell"));
    let work =
        format!("mkdir hooks; {merging}; {landed}; chmod +x hooks/*; echo >a.txt; git add -A; git commit -qnm Work");
    lab.script("a", &format!("{}; {shell}; {work}; mark worked; await judged; finish", attempts_as("agent")));
    let [gate, command] = [once("gate"), attempts_as("command")];
    lab.lead(&[&format!("a\ntest = {gate:?}"), "b", &format!("c\ntest = 'true'\nrun = {command:?}")]);
    lab.ok(&["task", "dispatch", "b"]);
    lab.await_mark("b");
    let holder = lab.home.join("launches").join(text(&lab.tab("worker-1")["launch"])).join("holder.sock");
    std::os::unix::fs::symlink(holder, lab.root.join("holder")).unwrap();
    lab.write("marks/holder-b", lab.root.join("holder").to_str().unwrap());

    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("worked");
    lab.ok(&["task", "dispatch", "c"]);
    ["setup", "agent", "shell", "command"].iter().for_each(|who| assert_attempts(&lab, who, &attempts, !has_a_sandbox));
    lab.mark("judged");
    lab.await_status("a", "in_review");
    lab.output(&["task", "accept", "a"]);
    lab.output(&["task", "accept", "a", "--override", "without a sandbox, the host has found what it did"]);
    lab.ok(&["task", "land", "a"]);
    ["gate", "hook", "check"].iter().for_each(|who| assert_attempts(&lab, who, &attempts, !has_a_sandbox));
    // The hook that has landed runs in the owner's checkout, and may write there.
    lab.await_mark("landed");
    assert_eq!(lab.root.join("owner/new-landed").exists(), !has_a_sandbox);

    lab.ok(&["shell", "open", "mine", "--shell", "bash"]);
    lab.ok(&["shell", "run", "mine", "--wait", &attempts_as("owner")]);
    assert_attempts(&lab, "owner", &attempts, true);
}

#[test]
fn no_agent_shell_setup_gate_check_command_or_hook_can_do_any_of_it_and_the_owners_shell_can() {
    each_kind_of_process_tries_everything(true);
}

#[test]
fn without_the_sandbox_all_of_them_can() {
    each_kind_of_process_tries_everything(false);
}

#[test]
fn the_same_holds_on_a_peer() {
    for has_a_sandbox in [true, false] {
        let mut machines = Machines::unlinked(&format!("setup = {:?}", attempts_as("setup") + "; true"));
        machines.far.git(&["init", "-q"]);
        let belongings = belongings(&mut machines.far);
        let Machines { home: lab, far } = &machines;
        write_attempts(far, &belongings.attempts);
        if has_a_sandbox {
            lab.confine(&format!(
                "write = [{:?}, {:?}]\nhide = ['~/private']",
                far.root.join("marks"),
                far.root.join("turns")
            ));
        }
        far.script("a", &format!("{}; commit a.txt; finish", attempts_as("agent")));
        lab.ok(&["peer", "add", "far", "--command", &far.serve_command("full", "home")]);
        lab.await_link(true);
        lab.rule(&["a\npeer = 'far'"]);
        ["setup", "agent"].iter().for_each(|who| assert_attempts(far, who, &belongings.attempts, !has_a_sandbox));
        lab.await_event("plan_completed", 1);
    }
}

#[test]
fn a_manager_and_its_shell_write_to_no_checkout_and_read_every_lane() {
    let lab = confined("");
    let attempts = [
        "echo >new",
        "echo >>README",
        "git commit --allow-empty -m Mine",
        "cd \"$(cat \"$LAB/marks/lane\")\" && echo >new",
    ];
    write_attempts(&lab, &attempts);
    lab.script("a", "pwd >\"$LAB/marks/lane\"; echo on its screen >&2; commit a.txt; mark committed; await never");
    let shell = format!(
        "cd \"$(cat \"$LAB/marks/lane\")\" && cp a.txt \"$LAB/marks/read\"; nightcrew tab read worker-1 >>\"$LAB/marks/read\"; nightcrew shell open own --shell bash; nightcrew shell run own '{}'",
        attempts_as("shell")
    );
    let start = "nightcrew plan approve; nightcrew task dispatch a; await committed";
    lab.script("orchestrator", &format!("[ $TURN != 1 ] || {{ {start}; {}; {shell}; }}", attempts_as("manager")));
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    ["manager", "shell"].iter().for_each(|who| assert_attempts(&lab, who, &attempts, false));
    has(lab.read("marks/read"), &["a.txt\n", "on its screen"]);
}

#[test]
fn a_lane_cannot_point_its_git_elsewhere_or_win_a_race_for_a_link() {
    let lab = confined("");
    let attempts = [
        "echo >>.git",
        "mv .git moved",
        "rm .git",
        "echo 'gitdir: .' >new; mv -f new .git",
        "echo >>\"$(git rev-parse --git-dir)/commondir\"",
        "echo main >\"$(git rev-parse --git-dir)/nightcrew-branch\"",
        "own=$(git symbolic-ref HEAD); git symbolic-ref HEAD refs/heads/main; git commit --allow-empty -m Mine; code=$?; git symbolic-ref HEAD $own; exit $code",
        "git symbolic-ref \"$(git symbolic-ref HEAD)\" refs/heads/main",
        "git symbolic-ref refs/stash refs/heads/main",
        "echo 'ref: refs/heads/main' >\"$(git rev-parse --git-path $(git symbolic-ref HEAD))\"",
        "ln -sf ~/.gitconfig \"$(git rev-parse --git-path logs/HEAD)\"",
        "mkdir -p race; cd race; attempt write-while-swapping ~ won; test -e ~/won",
    ];
    write_attempts(&lab, &attempts);
    lab.script(
        "a",
        &format!("{}; cp race/allowed/won \"$LAB/marks\"; rm -rf new race; commit a.txt; finish", attempts_as("agent")),
    );
    lab.rule(&["a"]);
    assert_attempts(&lab, "agent", &attempts, false);
    lab.await_event("plan_completed", 1);
    assert_eq!(lab.read("marks/won"), "written");
}

#[test]
fn a_confined_process_is_never_the_owner_even_without_its_token_or_its_holder() {
    let lab = confined("");
    let as_owner = "env -i NIGHTCREW_HOME=\"$NIGHTCREW_HOME\" TMPDIR=\"$TMPDIR\" \"$(command -v nightcrew)\" task cancel a --team crew";
    let orphan = "(trap '' HUP TERM; unset NIGHTCREW_TOKEN; exec 8>\"$LAB/marks/orphan\"; echo waits >&8; until [ -e \"$LAB/marks/killed\" ]; do :; done; \
                  nightcrew task cancel a --team crew; echo \"ended with $?\" >&8)";
    let detached =
        format!("env -u NIGHTCREW_TOKEN setsid sh -c '{}' </dev/null >/dev/null 2>&1 &", orphan.replace('\'', "\""));
    lab.script("a", &format!("[ $TURN != 1 ] || {{ {as_owner} 2>\"$LAB/marks/said\"; {detached} }}; await never"));
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let orphan = || std::fs::read_to_string(lab.root.join("marks/orphan")).unwrap_or_default();
    crate::lab::until("the orphan waits", || orphan().contains("waits").then_some(()));
    has(lab.read("marks/said"), &["worker"]);
    let holder = lab.processes().into_iter().find(|(_, command)| command.contains("__holder")).unwrap().0;
    crate::lab::signal(&holder.into(), nix::sys::signal::Signal::SIGKILL);
    lab.await_tab("worker-1", "lost");
    lab.mark("killed");
    crate::lab::until("the orphan has tried", || orphan().contains("ended").then_some(()));
    assert!(!orphan().contains("ended with 0") && lab.task("a")["status"] != "cancelled");
}

#[test]
fn the_host_reads_no_secret_into_a_brief_and_asks_no_other_host_on_an_agents_word() {
    let lab = confined("network = []");
    let key = lab.write("owner/.ssh/key", "mine");
    std::os::unix::fs::symlink(key, lab.repo.join("skill.md")).unwrap();
    let server = TcpListener::bind("127.0.0.2:0").unwrap();
    lab.write("state folder/config.toml", lab.read("state folder/config.toml") + "[timeouts]\nhealth = '1s'\n");
    let serve = format!(
        "nightcrew shell open dev --shell bash; nightcrew shell serve dev 'sleep 4600' --health http://{}/",
        server.local_addr().unwrap()
    );
    lab.script("b", &format!("[ $TURN != 1 ] || {{ {serve}; }}"));
    lab.lead(&["a\nskills = ['skill.md']", "b"]);
    lab.output(&["task", "dispatch", "a"]);
    crate::lab::until("it is refused", || {
        lab.words(&["task", "show", "a"]).contains("the sandbox hides it").then_some(())
    });
    lab.ok(&["task", "dispatch", "b"]);
    crate::lab::until("the check has failed", || {
        lab.events("").iter().any(|event| text(&event["text"]).contains("only at localhost")).then_some(())
    });
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err() && lab.turns("a") == 0);
}
