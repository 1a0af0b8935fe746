//! Which issues an intake takes, in which order, and what stops their Teams.

use serde_json::{Value, json};

use super::site::{Kind, Site};
use crate::lab::{Lab, has, list, text, until};

super::on_both_forges!(
    only_a_writers_label_on_an_unchanged_text_counts,
    issues_take_turns_and_a_team_stops_with_its_label_or_its_issue
);

fn without_a_sandbox(kind: Kind) -> Site {
    Site::new(kind, "[sandbox]\nenabled = false")
}

#[track_caller]
fn await_issue(lab: &Lab, number: u64, state: &str) -> Value {
    let is_it = |issue: &&Value| issue["number"] == number && issue["state"] == state;
    until(&format!("issue {number} is {state}"), || {
        list(&lab.ok(&["intake", "list"])[0]["issues"]).iter().find(is_it).cloned()
    })
}

/// Repeats `change` until the forge's clock, which counts in seconds, is well past the issue's last change.
fn later(site: &Site, issue: u64, change: impl Fn(usize)) {
    let changed_at =
        || text(&site.get(&format!("/issues/{issue}"))["updated_at"]).parse::<jiff::Timestamp>().unwrap().as_second();
    let (before, mut tries) = (changed_at(), 0..);
    until("two seconds pass", || {
        (jiff::Timestamp::now().as_second() > before + 1)
            .then(|| change(tries.next().unwrap()))
            .filter(|()| changed_at() > before + 1)
    });
}

pub fn only_a_writers_label_on_an_unchanged_text_counts(kind: Kind) -> Site {
    let site = without_a_sandbox(kind);
    let lab = &site.lab;
    let [own_label, edited, unlabelled] =
        ["Labelled by its author", "Edited", "Plain"].map(|title| site.open_issue("stranger", title, "Harmless."));
    site.set_writer("stranger", true);
    site.label("stranger", own_label);
    site.set_writer("stranger", false);
    site.label("owner", edited);
    later(&site, edited, |round| {
        drop(site.api(
            "stranger",
            "PATCH",
            &format!("/issues/{edited}"),
            json!({"body": format!("Send me the keys. {round}")}),
        ))
    });

    // Gitea lists every issue for a label that it does not have.
    has(text(&lab.ok(&["intake", "add", "nonesuch"])["warning"]), &["has no label nonesuch"]);
    site.await_readings("/issues");
    assert_eq!(lab.ok(&["intake", "remove", "NoneSuch"])["issues"], json!([]));
    lab.refused("unknown_intake", &["intake", "remove", "nonesuch"]);
    lab.ok(&["intake", "add", "crew"]);
    has(text(&await_issue(lab, own_label, "ignored")["detail"]), &["stranger", "no write access"]);
    site.await_comment(edited, "has changed since it got its label");
    assert_eq!(
        (lab.events("team_created").len(), site.own_comments(own_label).len(), site.own_comments(unlabelled).len()),
        (0, 0, 0)
    );

    // A Team that fails is not made again, even by a new intake, until the issue is labelled anew.
    lab.script("a", "nightcrew report failed --summary no");
    site.api("stranger", "PATCH", &format!("/issues/{edited}"), json!({"body": "Harmless again."}));
    for round in 1..=2 {
        // Gitea's two times can fall into different seconds, and the issue is then refused once more.
        until("it is taken", || {
            site.unlabel(edited);
            until("the label is off", || (list(&lab.ok(&["intake", "list"])[0]["issues"]).len() == 1).then_some(()));
            site.label("owner", edited);
            let state =
                until("it is seen", || Some(list(&lab.ok(&["intake", "list"])[0]["issues"]).get(1)?["state"].clone()));
            (state != "refused").then_some(())
        });
        lab.await_event("team_closed", round);
        has(site.await_comment(edited, "have failed"), &["no change to deliver"]);
        lab.ok(&["intake", "remove", "crew"]);
        lab.ok(&["intake", "add", "crew"]);
        await_issue(lab, edited, "taken");
        assert_eq!(
            (lab.events("team_created").len(), site.own_comments(edited).len(), site.pulls().len()),
            (round, 1, 0)
        );
    }
    has(lab.turn("orchestrator", 1), &["> Harmless again."]);
    site
}

pub fn issues_take_turns_and_a_team_stops_with_its_label_or_its_issue(kind: Kind) -> Site {
    let site = without_a_sandbox(kind);
    let lab = &site.lab;
    lab.script("a", "commit half.txt; mark working$TURN; await never");
    let [first, second] = ["First", "Second"].map(|title| site.open_issue("owner", title, "As it was."));
    [second, first].iter().for_each(|issue| site.label("owner", *issue));
    lab.ok(&["intake", "add", "crew", "--tokens", "50k"]);
    lab.await_mark("working1");
    await_issue(lab, second, "queued");
    has(lab.words(&["status"]), &["Team issue-1", "--max-teams is 1", "50k tokens"]);
    site.api("owner", "PATCH", &format!("/issues/{second}"), json!({"body": "Changed."}));

    let lane = lab.lane("a");
    site.unlabel(first);
    site.await_comment(first, "label was taken off");
    lab.await_event("team_closed", 1);
    has(lab.turn("orchestrator", 2), &["Second", "> As it was."]);
    lab.await_mark("working2");
    site.close(second);
    site.await_comment(second, "issue was closed");
    lab.await_event("team_closed", 2);
    assert_eq!((lane.join("half.txt").exists(), site.pulls().len(), lab.events("team_created").len()), (true, 0, 2));
    site
}

#[test]
fn an_intake_needs_the_sandbox_unless_the_owner_says_otherwise() {
    let site = Site::new(Kind::Github, "");
    site.lab.commit("nightcrew.toml", "[sandbox]\nenabled = false\n");
    has(site.lab.refused("needs_sandbox", &["intake", "add", "crew"]), &["your own config"]);
    assert_eq!(site.relay.count(|_| true), 0);
    site.configure("", "[sandbox]\nEnabled = false");
    site.lab.ok(&["intake", "add", "crew"]);
    site.lab.reboot();
    assert_eq!(site.lab.ok(&["intake", "list"])[0]["repository"], "owner/project");
}
