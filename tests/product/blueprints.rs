//! Saving and running Blueprints, including the three examples in the manual.

use serde_json::{Value, json};

use crate::lab::{Lab, has, list, plan, text, until};

fn add(lab: &Lab, name: &str, file: &str) -> Value {
    lab.ok(&["blueprint", "add", name, &lab.write("blueprint.toml", file).display().to_string()])
}

fn team_with(lab: &Lab, name: &str, file: &str) {
    lab.ok(&["run", "--orchestrator", "rules", "--name", "crew"]);
    add(lab, name, file);
}

fn from_the_manual(number: usize) -> &'static str {
    include_str!("../../docs/blueprints.md").split("```toml\n").nth(number).unwrap().split("```").next().unwrap()
}

fn small_crate(lab: &Lab, dependencies: &str, source: &str) {
    lab.commit("Cargo.toml", &format!("[package]\nname = \"shop\"\nversion = \"1.2.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n[dependencies]\n{dependencies}"));
    lab.commit("src/lib.rs", source);
    lab.commit(".gitignore", "target\n");
    assert!(lab.command("cargo", &["generate-lockfile"]).output().unwrap().status.success());
    lab.commit("Cargo.lock", &lab.read("my repo/Cargo.lock"));
}

fn phases(run: &Value) -> Vec<String> {
    list(&run["phases"]).iter().map(|phase| format!("{} {}", text(&phase["kind"]), text(&phase["status"]))).collect()
}

fn await_no_lane(lab: &Lab) {
    until("no lane is left", || list(&lab.ok(&["lane", "list"])).is_empty().then_some(()));
}

#[test]
fn dependency_updates_call_an_agent_only_when_they_break_something() {
    let lab = Lab::new().with_cargo();
    let release = |function: &str| {
        lab.write("prices/Cargo.toml", "[package]\nname = \"prices\"\nversion = \"1.0.0\"\nedition = \"2021\"\n");
        lab.write("prices/src/lib.rs", format!("pub fn {function}() {{}}\n"));
        [&["init", "-q"][..], &["add", "."], &["commit", "-qm", function]]
            .map(|words| lab.git(&[&["-C", "../prices"], words].concat()))
    };
    release("net");
    small_crate(
        &lab,
        &format!("prices = {{ git = \"file://{}/prices\" }}", lab.root.display()),
        "#[test]\nfn sums() { prices::net() }\n",
    );
    team_with(&lab, "deps", from_the_manual(1));
    let quiet = lab.ok(&["blueprint", "run", "deps", "--wait"]);
    assert_eq!((&quiet["detail"], &quiet["usage"]["turns"]), (&json!("it changed nothing"), &json!(0)));

    release("gross");
    lab.script("deps.2-mend", "git -C \"$LAB/my repo\" rev-parse main >\"$LAB/before\"; nightcrew turn used --cost 0.25; sed -i s/net/gross/ src/lib.rs; git commit -qam Mend; finish");
    let (before, run) = (lab.git(&["rev-parse", "main"]), lab.ok(&["blueprint", "run", "deps", "--wait"]));
    assert_eq!(phases(&run), ["command done", "agent done", "acceptance done"]);
    assert_eq!((lab.read("before").trim(), &run["phases"][1]["usage"]["cost"]), (before.as_str(), &json!(0.25)));
    assert_eq!(lab.git(&["diff", "--name-only", &before, "main"]), "Cargo.lock\nsrc/lib.rs");
    has(
        lab.words(&["blueprint", "history", "deps", "--last", "2"]),
        &["Run 1 of deps: accepted", "no model turn", "ok  run: cargo update", "$0.25"],
    );
    await_no_lane(&lab);
    assert_eq!(lab.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn tidying_lands_what_the_tools_mend() {
    let lab = Lab::new().with_cargo();
    small_crate(&lab, "", "pub fn one( ) -> u8 { return 1; }\n#[test] fn is_one() { assert_eq!(one(), 1) }\n");
    team_with(&lab, "tidy", from_the_manual(2));
    assert_eq!(lab.ok(&["blueprint", "run", "tidy", "--wait"])["usage"]["turns"], 0);
    has(lab.read("my repo/src/lib.rs"), &["pub fn one() -> u8 {\n    1\n}"]);
}

#[test]
fn a_release_is_tagged_only_after_the_go() {
    let lab = Lab::new().with_cargo();
    small_crate(&lab, "", "#[test]\nfn works() {}\n");
    team_with(&lab, "release", from_the_manual(3));
    lab.script("release.1-notes", "commit CHANGELOG.md '## 1.2.0'; finish");
    lab.ok(&["blueprint", "run", "release"]);
    let notice = lab.await_notice();
    assert_eq!(lab.git(&["tag"]), "");
    lab.ok(&["notice", "answer", text(&notice["id"]), "go"]);
    has(text(&lab.await_event("blueprint_ended", 1)["text"]), &["accepted"]);
    assert_eq!(
        [lab.git(&["tag", "--merged", "main"]), lab.git(&["show", "v1.2.0:CHANGELOG.md"])],
        ["v1.2.0", "## 1.2.0"]
    );
}

#[test]
fn a_run_that_fails_its_acceptance_lands_nothing_and_keeps_its_branch() {
    let lab = Lab::new();
    team_with(
        &lab,
        "job",
        "acceptance = 'test -e \"$LAB/marks/fine\" || { echo too slow; false; }'\n[[task]]\nid = 'lock'\nrun = 'touch made'",
    );
    let (code, run) = lab.ask(None, &["blueprint", "run", "job", "--wait"], "");
    assert_eq!((code, phases(&run)), (1, vec!["command done".to_owned(), "acceptance failed".to_owned()]));
    let notice = lab.await_notice();
    has(text(&notice["text"]), &["too slow"]);
    let kept = until("its branch is kept", || {
        list(&lab.ok(&["lane", "list"])).iter().find(|lane| lane["state"] == "branch_only").cloned()
    });
    assert_eq!(
        [lab.git(&["ls-tree", "--name-only", text(&kept["branch"])]), lab.git(&["ls-files"])],
        ["README\nmade", "README"]
    );

    lab.mark("fine");
    lab.ok(&["notice", "answer", text(&notice["id"]), "retry"]);
    lab.await_event("blueprint_ended", 2);
    assert_eq!((lab.git(&["ls-files"]).as_str(), lab.notices().len()), ("README\nmade", 0));
    has(
        lab.words(&["recap"]),
        &["Blueprint runs", "run 1 of Blueprint job: failed", "run 2 of Blueprint job: accepted"],
    );
}

#[test]
fn a_run_goes_on_beside_an_agents_plan_and_across_a_close_without_that_agent_hearing_of_it() {
    let lab = Lab::new();
    lab.script("orchestrator", "[ $TURN != 1 ] || nightcrew plan approve");
    lab.ok(&["run", "--name", "crew", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_event("plan_approved", 1);
    add(&lab, "job", &plan(&["x\nrun = 'touch x.txt'", "y\nneeds = ['x']"]));
    lab.script("job.1-y", "[ $TURN = 1 ] && { mark working; await never; }; commit y.txt; finish");
    lab.ok(&["blueprint", "run", "job"]);
    lab.await_mark("working");
    lab.refused("blueprint_running", &["blueprint", "run", "job"]);
    lab.refused_as(Some(&lab.token("orchestrator")), "not_yours", &["task", "cancel", "job.1-y"]);
    lab.refused("not_yours", &["task", "complete", "job.1", "--note", "trust me"]);
    assert_eq!([&lab.team()["plan"]["tasks"], &lab.team()["side_tasks"]].map(|tasks| list(tasks).len()), [1, 3]);
    lab.await_rest("orchestrator");

    lab.ok(&["team", "close", "--force", "--yes"]);
    let warnings = lab.ok(&["undo"])["warnings"].to_string();
    assert!(!warnings.contains("lane"), "{warnings}");
    has(text(&lab.await_event("blueprint_ended", 1)["text"]), &["accepted"]);
    assert_eq!((lab.git(&["ls-files"]).as_str(), lab.turns("orchestrator")), ("README\nx.txt\ny.txt", 1));
    assert_eq!(lab.team()["plan"]["state"], "active");
    await_no_lane(&lab);
}

#[test]
fn a_cron_fires_a_blueprint_once_across_a_kill_and_close_and_undo_keep_what_is_enabled() {
    for point in ["decided-CronFired", "stored-CronFired"] {
        let lab = Lab::new();
        let file = "acceptance = 'true'\n[[task]]\nid = 'a'\nrun = 'echo run >>log'";
        team_with(&lab, "job", file);
        let fault = lab.write(lab.home.join("faults").join(point), "kill");
        let line = jiff::Timestamp::now()
            .checked_add(jiff::SignedDuration::from_secs(5))
            .unwrap()
            .strftime("%S %M %H %d %m *")
            .to_string();
        lab.ok(&["cron", "add", "once", &line, "--tz", "UTC", "--blueprint", "JOB"]);
        add(&lab, "other", file);
        lab.ok(&["blueprint", "disable", "other"]);
        lab.await_event("blueprint_ended", 1);
        assert_eq!(
            (fault.exists(), lab.read("my repo/log").as_str(), lab.events("blueprint_started").len()),
            (false, "run\n", 1)
        );
        assert_eq!(lab.team()["crons"][0]["last"]["outcome"], "accepted");

        let closed = lab.ok(&["team", "close", "--yes"]);
        assert_eq!(
            closed["teams"][0]["blueprints"],
            json!([{"name": "job", "enabled": true}, {"name": "other", "enabled": false}])
        );
        assert_eq!(lab.ok(&["blueprint", "list"]), json!([]));
        lab.ok(&["undo"]);
        assert_eq!(
            list(&lab.ok(&["blueprint", "list"])).iter().map(|each| each["enabled"] == true).collect::<Vec<_>>(),
            [true, false]
        );
        lab.refused("blueprint_disabled", &["blueprint", "run", "other"]);
        lab.ok(&["cron", "add", "off", "@every 1s", "--blueprint", "other"]);
        has(text(&lab.await_event("cron_skipped", 1)["text"]), &["is disabled"]);
        has(lab.refused("wrong_status", &["blueprint", "remove", "other"]), &["cron remove off"]);
    }
}

#[test]
fn a_blueprint_with_faults_is_refused_with_all_of_them_and_a_run_can_be_cancelled() {
    let lab = Lab::new();
    team_with(&lab, "job", "acceptance = 'true'\n[[task]]\nid = 'a'\nrun = 'touch \"$LAB/marks/running\"; sleep 4200'");
    let file = lab
        .write(
            "bad.toml",
            "[[task]]\nid = 'a'\nrun = 'true'\nneeds = ['a']\n[[task]]\nid = 'b'\nrun = 'true'\ngates = ['lint']",
        )
        .display()
        .to_string();
    has(
        lab.refused("invalid_plan", &["blueprint", "add", "bad", &file]),
        &["unknown gate lint", "cycle: a -> a", "no acceptance criterion"],
    );
    lab.refused("unknown_blueprint", &["cron", "add", "c", "@daily", "--blueprint", "bad"]);
    lab.ok(&["blueprint", "run", "job"]);
    lab.await_mark("running");
    assert_eq!(lab.ok(&["blueprint", "cancel", "job"])["last"]["state"], "cancelled");
    await_no_lane(&lab);
    assert!(lab.notices().is_empty() && lab.processes().iter().all(|(_, command)| !command.contains("4200")));
    assert_eq!(lab.git(&["branch", "--format=%(refname:short)"]), "main");
}
