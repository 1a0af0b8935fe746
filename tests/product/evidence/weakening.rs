//! Edits that make a dispatched task easier to pass.

use crate::lab::{Lab, has, list, plan, text};

/// A Team with an agent Orchestrator, whose task `a` is in review with a red test. Returns the Orchestrator's token.
fn red_task(config: &str) -> (Lab, String) {
    let lab = Lab::with(&format!("{config}\n[retries]\ngate = 0\n[gates]\nlint = 'true'"));
    lab.script("a", "commit a.md; finish");
    lab.script("orchestrator", "[ $TURN != 1 ] || { nightcrew plan approve; nightcrew task dispatch a; }");
    let plan =
        lab.plan_file(&["a\ngates = ['lint']\nedit = ['*.md', 'docs']\nread = ['docs/api']\nfiles = ['a.md']", "b"]);
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &plan]);
    lab.await_status("a", "in_review");
    let token = lab.token("orchestrator");
    (lab, token)
}

fn as_agent(lab: &Lab, token: &str, words: &[&str]) {
    let (code, answer) = lab.ask(Some(token), words, "");
    assert_eq!(code, 0, "{words:?}: {answer}");
}

#[test]
fn a_weakened_test_is_shown_with_its_old_value_and_a_task_without_work_is_counted_apart() {
    let (lab, token) = red_task("");
    as_agent(&lab, &token, &["task", "edit", "b", "--test", "test -f other"]);
    as_agent(&lab, &token, &["task", "edit", "a", "--test", "true"]);
    lab.await_event("task_submitted", 2);
    for words in [&["task", "accept", "a"][..], &["task", "land"], &["task", "complete", "b", "--note", "no need"]] {
        as_agent(&lab, &token, words);
    }
    let said = "orchestrator changed its test after a red check, from `test -f a.txt` to `true`";
    for view in [&["task", "show", "a"][..], &["plan", "show"], &["recap"]] {
        has(lab.words(view).split_whitespace().collect::<Vec<_>>().join(" "), &[said]);
    }
    assert!(list(&lab.task("b")["weakenings"]).is_empty(), "it was never dispatched");
    let recap = lab.ok(&["recap"])["teams"][0].take();
    has(
        text(&recap["outcome"]["verdict"]["text"]),
        &["1 of 2 tasks delivered, 1 completed without work", "Checks weakened after dispatch: a"],
    );
    assert_eq!([&recap["tasks_merged"], &recap["tasks_without_work"]], [1, 1]);
    assert_eq!(recap["landed"][0]["weakenings"][0]["old"], "`test -f a.txt`");
}

#[test]
fn under_strict_only_the_owner_weakens_a_task_that_has_been_red() {
    let (lab, token) = red_task("strict = true");
    let weaker: [&[&str]; 14] = [
        &["--test", "true"],
        &["--test", "test -f a.txt || true"],
        &["--test", "test -f a.txt && false; true"],
        &["--gate"],
        &["--file"],
        &["--criterion", "anything"],
        &["--edit"],
        &["--edit", "**"],
        &["--edit", "docs", "--edit", "docs/api/a.md"],
        &["--read"],
        &["--undoes", "."],
        &["--commits", "false"],
        &["--proof", "refactor"],
        &["--unless", "true"],
    ];
    for flags in weaker {
        has(
            lab.refused_as(Some(&token), "needs_owner", &[&["task", "edit", "a"], flags].concat()),
            &["only the owner"],
        );
    }
    let (_, imported) = lab.ask(Some(&token), &["plan", "import", "-"], &plan(&["a\ntest = 'true'"]));
    assert_eq!(imported["error"]["code"], "needs_owner");

    let stronger: [&[&str]; 4] = [
        &["--test", "test -f a.txt && test -s a.txt"],
        &["--criterion", "a is written", "--criterion", "and more"],
        &["--edit", "*.md", "--edit", "docs/guide/*.md"],
        &["--brief", "Try again"],
    ];
    stronger.iter().for_each(|flags| as_agent(&lab, &token, &[&["task", "edit", "a"], *flags].concat()));
    // Those edits have cleared its checks, which must not open a way.
    lab.refused_as(Some(&token), "needs_owner", &["task", "edit", "a", "--test", "true"]);
    assert!(list(&lab.task("a")["weakenings"]).is_empty());
    as_agent(&lab, &token, &["task", "edit", "a", "--rewrites-tests", "tests"]);
    lab.ok(&["task", "edit", "a", "--test", "test -f a.md"]);
    let made: Vec<_> = list(&lab.task("a")["weakenings"])
        .iter()
        .map(|each| format!("{} {}", text(&each["by"]), text(&each["field"])))
        .collect();
    assert_eq!(made, ["orchestrator rewrites_tests", "owner test"]);
}
