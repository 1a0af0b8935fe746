//! What has to hold on macOS, where an orphan leaves its holder's tree.

use crate::lab::{Lab, assert_no_setback, has, until};

fn lab() -> Lab {
    let mut lab = Lab::new();
    lab.has_subreapers = false;
    lab
}

fn runs(lab: &Lab, words: &str) -> bool {
    lab.processes().iter().any(|(_, command)| command.starts_with(words))
}

#[test]
fn a_process_that_detaches_does_not_pass_for_the_owner_and_ends_with_its_tab() {
    let lab = lab();
    let orphan = r#"until [ "$(ps -o ppid= -p $$)" -ne "$1" ]; do sleep 0.02; done; env -u NIGHTCREW_TOKEN nightcrew --json daemon stop >"$LAB/answer$2"; : >"$LAB/marks/asked$2"; exec sleep 4021"#;
    lab.write("orphan.sh", orphan);
    // The first has left its session, and the second has dropped its variables.
    lab.script("a", r#"sh -c 'env -u NIGHTCREW_TOKEN setsid sh "$LAB/orphan.sh" $$ 1 &'
        sh -c 'env -i LAB="$LAB" PATH="$PATH" NIGHTCREW_HOME="$NIGHTCREW_HOME" sh "$LAB/orphan.sh" $$ 2 &'; await never"#);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    for number in [1, 2] {
        lab.await_mark(&format!("asked{number}"));
        has(lab.read(format!("answer{number}")), &["not_owner"]);
    }
    lab.ok(&["tab", "close", "worker-1", "--yes"]);
    until("the orphans have ended", || (!runs(&lab, "sleep 4021")).then_some(()));
}

#[test]
fn a_gate_ends_although_a_child_keeps_its_output_and_each_turn_gets_the_terminal() {
    let lab = lab();
    lab.script("a", "true </dev/tty && commit a.txt $TURN; finish");
    // This one is out of reach, and ends by itself with the test.
    let beyond = r#"(cd /; env -i setsid sh -c 'while [ -e "$0" ]; do sleep 0.1; done' "$LAB/marks/stay" &)"#;
    lab.mark("stay");
    lab.lead(&[&format!("a\ntest = '''(setsid sleep 4022 &); (env -i sleep 4022 &); {beyond}; test -f a.txt'''")]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    assert!(!runs(&lab, "sleep 4022"));
    assert_no_setback(&lab, &["a"]);
    lab.ok(&["task", "bounce", "a", "--reason", "again", "--evidence", "none"]);
    lab.await_event("task_submitted", 2);
    assert_eq!(lab.read(lab.lane("a").join("a.txt")), "2\n");
    std::fs::remove_file(lab.root.join("marks/stay")).unwrap();
}
