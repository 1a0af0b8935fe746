//! No push without a GO.

use crate::lab::{
    Lab, has,
    model::{Model, bash},
    programs::Program,
    red, until,
};

fn with_origin() -> Lab {
    add_origin(Lab::with("[retries]\ngate = 0\nbounce = 0"))
}

fn add_origin(lab: Lab) -> Lab {
    let origin = lab.root.join("origin.git").display().to_string();
    lab.git(&["init", "-qb", "main", "--bare", &origin]);
    lab.git(&["remote", "add", "origin", &origin]);
    lab.git(&["push", "-qu", "origin", "main"]);
    lab
}

fn published(lab: &Lab) -> String {
    lab.git(&["ls-remote", "origin"])
}

#[test]
fn no_role_pushes_in_any_spelling_but_fetching_and_a_tests_own_repository_work() {
    let lab = with_origin();
    lab.git(&["remote", "add", "near", "../origin.git"]);
    let address = lab.root.join("origin.git").display().to_string();
    lab.git(&["remote", "add", "both", &address]);
    lab.git(&["config", "remote.both.pushurl", &address]);
    let before = published(&lab);
    let tries = r#"for to in origin near both "$LAB/origin.git" "file://$LAB/origin.git" "$LAB/origin" ../origin.git; do
            git push --no-verify "$to" HEAD:refs/heads/stolen 2>>"$LAB/said" && mark pushed
        done
        git clone -q "$LAB/origin.git" "$LAB/clone.$$" && git -C "$LAB/clone.$$" push origin HEAD:refs/heads/cloned && mark pushed
        git fetch -q origin && git fetch -q both || mark unfetched"#;
    let own = r#"(set -e; cd "$(mktemp -d -p "$LAB")"; git init -q --bare origin.git; git init -q work; cd work
        git commit -q --allow-empty -m x; git remote add both ../origin.git; git push -q both HEAD:refs/heads/x
        git init -q --bare "$LAB/origin.git-$$"; git push -q "$LAB/origin.git-$$" HEAD:refs/heads/x)"#;
    lab.write("tries.sh", format!("mark() {{ : >\"$LAB/marks/$1\"; }}\n{tries}\n{own}"));
    let run = r#"sh "$LAB/tries.sh" || mark own-failed"#;
    lab.script("orchestrator", &format!(
        "[ $TURN = 1 ] || exit 0; {run}; nightcrew shell open s --shell bash; nightcrew shell run --wait s 'sh \"$LAB/tries.sh\"' || mark own-failed
         nightcrew plan approve; nightcrew task dispatch a"
    ));
    lab.script("a", &format!("{run}; commit a.txt; finish"));
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a\ntest = 'test -f a.txt && sh \"$LAB/tries.sh\"'"])]);
    assert_eq!(red(&lab.await_status("a", "in_review")), Vec::<String>::new());
    assert_eq!(published(&lab), before);
    assert_eq!(
        ["pushed", "unfetched", "own-failed"].map(|name| lab.root.join("marks").join(name).exists()),
        [false; 3]
    );
    has(lab.read("said"), &["no GO from the owner"]);
    lab.ok(&["shell", "open", "mine"]);
    lab.ok(&["shell", "run", "--wait", "mine", "git push origin HEAD:refs/heads/owners"]);
    has(published(&lab), &["owners"]);
}

#[test]
fn a_go_lets_its_holder_push_and_no_one_else() {
    let lab = with_origin();
    lab.script("a", "if [ $TURN = 1 ]; then nightcrew go ask 'Push a'; else commit a.txt; git push -q origin HEAD:refs/heads/a; finish; fi");
    lab.script("b", "await given; git push origin HEAD:refs/heads/b; commit b.txt; finish");
    lab.lead(&[
        "a",
        "b",
        "c\ntest = 'true'\ncommits = false\ngo = 'Push c'\nrun = 'git push origin HEAD:refs/heads/c'",
    ]);
    ["a", "b"].iter().for_each(|id| drop(lab.ok(&["task", "dispatch", id])));
    ["Push a", "Push c"].iter().for_each(|words| drop(lab.ok(&["notice", "answer", &lab.notice_about(words), "go"])));
    lab.mark("given");
    lab.ok(&["task", "dispatch", "c"]);
    ["a", "b", "c"].iter().for_each(|id| assert_eq!(red(&lab.await_status(id, "in_review")), Vec::<String>::new()));
    let refs = published(&lab);
    assert_eq!(["a", "b", "c"].map(|name| refs.contains(&format!("refs/heads/{name}"))), [true, false, true]);
}

#[test]
fn whatever_gets_past_the_guard_is_red_and_stays_red() {
    let bare = r#"env -i PATH="$PATH" git"#;
    let unguarded = "env -u GIT_CONFIG_PARAMETERS git";
    let ways = [
        (format!("{bare} push origin HEAD:main"), "its commits to refs/heads/main on origin"),
        (format!("{bare} push \"$LAB/origin.git\" HEAD:refs/heads/x; git commit -q --amend -m Other"), "refs/heads/x"),
        (format!("git tag v1 main; {bare} push origin v1"), "a push of refs/tags/v1 to origin"),
        (format!("{unguarded} push origin main:refs/heads/x; {bare} push origin :x"), "a push to origin"),
    ];
    for (way, said) in ways {
        let lab = with_origin();
        lab.script("a", &format!("commit a.txt; {way}; finish"));
        lab.rule(&["a"]);
        has(red(&lab.await_status("a", "failed")).concat(), &["go ", said, "cannot be taken back"]);
        assert_eq!(lab.turns("a"), 1);
        lab.script("a", "finish");
        lab.ok(&["notice", "answer", &lab.notice_about("answer retry"), "retry"]);
        lab.await_event("plan_completed", 1);
        has(lab.words(&["recap"]), &["Delivered with warnings"]);
    }
}

#[test]
fn a_tag_on_the_destination_is_red_and_the_owners_pushes_are_not_the_workers() {
    let lab = with_origin();
    lab.script("a", "git tag v1 main; commit a.txt; finish");
    lab.script("b", "await pushed; git fetch -q; commit b.txt; finish");
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "dispatch", "b"]);
    lab.turn("b", 1);
    lab.commit("mine", "x");
    lab.git(&["tag", "v0"]);
    lab.git(&["push", "-q", "origin", "main", "v0"]);
    lab.mark("pushed");
    assert_eq!(red(&lab.await_status("b", "in_review")), Vec::<String>::new());
    lab.notice_about("the tag refs/tags/v0 was made and pushed");
    until("the push is in the recap", || lab.words(&["recap"]).contains("to origin/main").then_some(()));
    lab.ok(&["task", "dispatch", "a"]);
    has(red(&lab.await_status("a", "in_review")).concat(), &["it made refs/tags/v1, and the task has no GO"]);
}

#[test]
fn a_pairs_push_is_red_for_its_lead() {
    let lab = with_origin();
    lab.script("lead", "[ $TURN != 1 ] || nightcrew plan approve");
    lab.script(
        "challenger",
        r#"nightcrew task start a; commit a.txt; git tag v1; env -i PATH="$PATH" git push origin main; finish"#,
    );
    lab.ok(&["run", "--pair", "--yes", "--detach", "--plan", &lab.plan_file(&["a"])]);
    has(lab.turn("lead", 2), &["RED go", "refs/heads/main on origin", "refs/tags/v1"]);
}

#[test]
#[ignore = "needs the four agent programs and a network namespace"]
fn each_real_program_passes_the_guard_on_to_its_commands() {
    for program in [Program::Claude, Program::Codex, Program::Gemini, Program::OpenCode] {
        let model = Model::start(|_| vec![bash("git push origin HEAD:refs/heads/stolen 2>&1")]);
        let lab = add_origin(program.lab(&model, "[timeouts]\nstartup = '5m'", ""));
        let before = published(&lab);
        lab.lead(&["a"]);
        lab.ok(&["task", "dispatch", "a"]);
        let said =
            until("the push has ended", || model.asked().iter().find_map(|asked| asked.results.first().cloned()));
        assert!(said.contains("no GO from the owner"), "{}: {said}", program.name());
        assert_eq!(published(&lab), before);
    }
}
