//! From a label to a merged pull request, while the daemon is killed and replies are lost at every step.

use std::{
    collections::BTreeSet,
    fs,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use super::{
    relay::Fault,
    site::{Kind, Site},
};
use crate::lab::{
    has,
    model::{Model, Step, bash},
    programs::Program,
    text, until,
};

super::on_both_forges!(a_label_becomes_a_merged_pull_request_exactly_once);

const RESOLVE: &str = "git merge $(nightcrew task show merge.1 | grep -o '[0-9a-f]\\{40\\}' | head -1); echo both >a.txt; git commit -qam 'Merge, fixes #2'";
const KILLS: [&str; 9] = [
    "intake-took",
    "ran-forge_comment",
    "ran-forge_push",
    "ran-forge_open",
    "ran-forge_read",
    "ran-forge_describe",
    "ran-forge_merge",
    "decided-TeamClosing",
    "ran-forge_remove_branch",
];

pub fn a_label_becomes_a_merged_pull_request_exactly_once(kind: Kind) -> Site {
    let site = Site::new(kind, "merge = 'when-green'");
    site.lab.confine("");
    site.lab.script(
        "a",
        "cat ~/token >\"$LAB/marks/token\"; echo one >a.txt; git add -A; git commit -qm 'Write it, fixes #2'; finish",
    );
    site.lab.script("merge.1", &format!("{RESOLVE}; finish"));
    go_the_whole_way(&site, || site.lab.turns("orchestrator"), |number| site.lab.turn("orchestrator", number));
    assert_eq!(site.lab.read("marks/token"), "");
    site
}

#[test]
#[ignore = "needs Gitea and Claude Code; run .ci/isolated"]
fn the_real_claude_code_goes_the_whole_way_on_gitea() {
    let model = Model::start(|asked| {
        let task = asked.prompt.split("# Task ").nth(1).and_then(|rest| rest.split([':', ' ', '\n']).next());
        let work = match task.filter(|_| asked.prompt.contains("] brief from")) {
            Some("merge.1") => RESOLVE.into(),
            Some(id) => format!("echo one >{id}.txt; git add -A; git commit -qm 'Write it, fixes #2'"),
            None => {
                let message = format!("cat >\"$TMPDIR/message\" <<'END'\n{}\nEND\n", asked.prompt);
                return vec![
                    bash(message + "MESSAGE=$TMPDIR/message sh \"$LAB/scripts/orchestrator\"; true"),
                    Step::Say("Done.".into()),
                ];
            }
        };
        vec![bash(work + "; nightcrew report done --summary written")]
    });
    let site = Site::around(Program::Claude.lab(&model, "[timeouts]\nstartup = '5m'", ""), Kind::Gitea);
    let config = site.lab.read("state folder/config.toml");
    site.lab.write("state folder/config.toml", format!("{config}\n{}", site.forge_table("merge = 'when-green'")));
    site.lab.confine("");
    let turns = || {
        model
            .turns_with("[nightcrew ")
            .into_iter()
            .filter(|asked| asked.system.contains("You are the Orchestrator"))
            .collect::<Vec<_>>()
    };
    go_the_whole_way(
        &site,
        || turns().len(),
        |number| until("a turn", || Some(turns().get(number - 1)?.prompt.clone())),
    );
}

/// Starts the daemon again after each kill, since its own revival waits longer each time.
fn go_the_whole_way(site: &Site, turns: impl Fn() -> usize, turn: impl Fn(usize) -> String) {
    thread::scope(|scope| {
        let (_keep_going, stop) = mpsc::channel::<()>();
        scope.spawn(move || {
            while stop.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout) {
                site.lab.output(&["daemon", "start"]);
            }
        });
        take_each_step(site, turns, turn);
    });
}

/// `turns` counts the Orchestrator's turns, and `turn` waits for the message of one.
fn take_each_step(site: &Site, turns: impl Fn() -> usize, turn: impl Fn(usize) -> String) {
    let lab = &site.lab;
    let (issue, other) =
        (site.open_issue("owner", "Write a", "We need a.txt."), site.open_issue("owner", "Another", "Stays open."));
    let checkout = || {
        ["rev-parse HEAD", "status --porcelain", "branch --show-current"]
            .map(|words| lab.git(&words.split(' ').collect::<Vec<_>>()))
    };
    lab.commit("unpushed", "the owner's own");
    lab.git(&["tag", "-am", "Mine", "mine", "HEAD~"]);
    lab.git(&["config", "push.followTags", "true"]);
    let before = checkout();
    lab.ok(&["intake", "add", "Crew"]);

    let arm =
        |points: &[&str]| points.iter().for_each(|point| drop(lab.write(lab.home.join("faults").join(point), "kill")));
    arm(&KILLS);
    let mut lost = BTreeSet::new();
    site.relay.set_faults(move |request| {
        (request.method != "GET" && lost.insert((request.method.clone(), request.path.clone())))
            .then_some(Fault::LoseReply)
    });
    site.label("owner", issue);
    has(turn(1), &["Write a", "> We need a.txt."]);
    let pull = site.await_pull();
    site.await_comment(issue, text(&site.pull(pull)["html_url"]));
    has(
        text(&site.pull(pull)["body"]),
        &[
            "Coding agents made",
            "Closes #1",
            "It is written.",
            "a is written",
            "test -f a.txt",
            "Not tried on paper.",
            "## Cost",
        ],
    );

    let (first, at_rest) = (site.head(pull), turns());
    site.await_readings(&format!("/pulls/{pull}"));
    assert_eq!(turns(), at_rest, "waiting has cost a turn");
    arm(&["decided-PullRequestNews", "ran-forge_push"]);
    site.check(&first, "unit tests", Some("ok 1\nFAILED test_price: 41 is not 42"));
    has(turn(at_rest + 1), &["unit tests", "41 is not 42", "fix round 1 of 3"]);

    let (second, at_rest) = (site.await_push(pull, &first), turns());
    arm(&["stored-PullRequestNews", "ran-forge_comment"]);
    site.review("owner", pull, "REQUEST_CHANGES", "One thing.", &["Name it better."]);
    has(turn(at_rest + 1), &["owner requests changes", "owner comments on a.txt:1", "> Name it better."]);
    let third = site.await_push(pull, &second);
    has(site.await_comment(pull, "Renamed"), &[&third, "@\u{200b}owner"]);

    let base = site.push("main", "a.txt", "theirs");
    let fourth = site.await_push(pull, &third);
    assert_eq!(lab.git(&["log", "-1", "--format=%P", &fourth]), format!("{third} {base}"));
    site.check(&fourth, "unit tests", None);
    site.await_wait("a new review by owner");
    site.review("owner", pull, "APPROVE", "Fine.", &[]);

    lab.await_event("team_closed", 1);
    until("the issue is closed", || (site.get(&format!("/issues/{issue}"))["state"] == "closed").then_some(()));
    assert_eq!(
        site.in_a_clone("main", "ls; cat a.txt").split_whitespace().collect::<Vec<_>>(),
        ["README", "a.txt", "fix1.txt", "review.txt", "both"]
    );
    assert_eq!(
        (site.pull(pull)["merged"].as_bool(), site.get(&format!("/issues/{other}"))["state"].as_str()),
        (Some(true), Some("open"))
    );
    assert_eq!(
        [
            site.pulls().len(),
            site.own_comments(issue).len(),
            site.own_comments(pull).len(),
            lab.events("team_created").len(),
            site.branches("owner").len()
        ],
        [1, 1, 2, 1, 2]
    );
    has(&site.own_comments(issue)[0], &["was merged"]);
    site.own_comments(pull).iter().for_each(|answer| has(answer, &[&third]));
    assert_eq!((checkout(), lab.git(&["branch", "--format=%(refname:short)"])), (before, "main".into()));
    assert_eq!(
        fs::read_dir(lab.home.join("faults")).unwrap().flatten().map(|fault| fault.file_name()).collect::<Vec<_>>(),
        [""; 0]
    );
    assert_eq!(lab.events("notice_raised"), [(); 0].map(|()| serde_json::Value::Null));
    has(lab.words(&["recap"]), &[text(&site.pull(pull)["html_url"]), "was merged", "fix round 1"]);
    super::faults::assert_token_is_not_stored(site);
}
