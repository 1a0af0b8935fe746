//! `nightcrew ntfy`, and the `[ntfy]` table.

use super::server::{Ntfy, TOKEN};
use crate::{
    lab::{Lab, has, text},
    web::visitor::{own_port, scan},
};

#[test]
#[ignore = "needs ntfy and zbarimg"]
fn setup_shows_a_topic_that_a_running_team_uses_at_once_and_a_new_one_ends_the_old_buttons() {
    let (mut ntfy, lab) = (Ntfy::start(), Lab::new());
    lab.script("orchestrator", "[ $TURN != 1 ] || nightcrew ask Which? --choice this --choice that");
    lab.ok(&["run", "Goal", "--detach"]);
    lab.notice_about("Which?");
    let words = lab.words(&["ntfy", "setup", "--server", &ntfy.url()]);
    has(&words, &["Whoever can read the topic"]);
    let topic_of = |url: &str| url.rsplit('/').next().unwrap().to_owned();
    ntfy.topic = topic_of(&scan(&lab, &words));
    ntfy.showing("will come here");
    let old = ntfy.showing("Which?");
    assert!(ntfy.topic.len() > 40 && scan(&lab, &lab.words(&["ntfy", "setup", "--android"])).starts_with("ntfy://"));
    has(lab.words(&["doctor"]), &["ok       ntfy"]);

    ntfy.topic = topic_of(text(&lab.ok(&["ntfy", "setup", "--new"])["url"]));
    let new = ntfy.showing("Which?");
    ntfy.post(text(&new["actions"][0]["url"]), text(&old["actions"][0]["body"]));
    ntfy.tap(&new, "that");
    has(lab.turn("orchestrator", 2), &["owner\nthat"]);
    assert_eq!(lab.notices().len(), 0);
}

#[test]
#[ignore = "needs ntfy"]
fn a_server_that_takes_no_anonymous_answer_is_named_with_its_fix() {
    let ntfy = Ntfy::closed("");
    let lab = Lab::with(&format!("{}\ntoken_command = 'echo {TOKEN}'", ntfy.table()));
    has(lab.refused("ntfy_failed", &["ntfy", "test"]), &["ntfy access everyone notices-answers write-only"]);
}

#[test]
fn setup_keeps_the_file_as_it_was_saved_and_says_if_the_server_is_away() {
    let (lab, server) = (Lab::new(), format!("http://{}", own_port()));
    lab.refused("no_ntfy", &["ntfy", "test"]);
    let before = format!("\u{feff}# mine\r\n{}", lab.read("state folder/config.toml").trim_end().replace('\n', "\r\n"));
    lab.write("state folder/config.toml", &before);
    lab.refused("bad_request", &["ntfy", "setup", "--server", "example.org"]);
    let made = lab.ok(&["ntfy", "setup", "--server", &format!("{server}/"), "--token-command", "echo \"a'b\""]);
    has(text(&made["trouble"]), &["cannot be reached"]);
    let after = lab.read("state folder/config.toml");
    assert!(after.starts_with(&before) && !after.replace("\r\n", "").contains('\n'), "{after:?}");
    assert_eq!(lab.ok(&["ntfy", "setup"])["url"], made["url"]);
    lab.refused("name_taken", &["ntfy", "setup", "--server", "http://127.0.0.1:1"]);
    assert_eq!(lab.read("state folder/config.toml"), after);
    assert_eq!(lab.ok(&["ntfy", "setup", "--token-command", "echo other"])["url"], made["url"]);
    let changed = lab.read("state folder/config.toml");
    assert!(
        changed.ends_with("\"\r\ntoken_command = \"echo other\"\r\n") && changed.matches("token_command").count() == 1,
        "{changed:?}"
    );
}

#[test]
fn a_bad_url_is_named_and_the_repository_has_no_say() {
    let lab = Lab::new();
    for (url, problem) in [
        ("topic", "https://"),
        ("http://127.0.0.1:1", "no topic"),
        ("http://127.0.0.1:1/a.b", "64 letters"),
        ("http://u:p@127.0.0.1:1/a", "token_command"),
    ] {
        lab.configure(&format!("[NTFY]\nURL = '{url}'"));
        has(lab.refused("bad_file", &["run", "Goal", "--detach"]), &[problem, "ntfy setup"]);
    }
    lab.configure("");
    lab.commit("nightcrew.toml", "[ntfy]\nurl = 'http://127.0.0.1:1/theirs'\ntoken_command = 'touch $LAB/ran'\n");
    lab.script("orchestrator", "nightcrew ask Which?");
    has(lab.words(&["run", "Goal", "--detach"]), &["ignored for ntfy.url, ntfy.token_command"]);
    lab.await_notice();
    assert!(lab.call("ntfy_status", serde_json::Value::Null).is_null() && !lab.root.join("ran").exists());
}
