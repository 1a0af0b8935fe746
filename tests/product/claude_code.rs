//! The real Claude Code against a scripted model. `.ci/isolated` installs it and runs these.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::lab::{
    Lab, has, is_running, list,
    model::{Asked, Model, Step, bash},
    plan,
    programs::Program,
    signal,
    terminal::Terminal,
    text, until,
};

const ASKS_PERMISSION: &str = r#", "--permission-mode", "default""#;

/// `flags` are further entries of the provider's command, and `config` goes before its table.
fn lab_with(model: &Model, config: &str, flags: &str) -> Lab {
    let mut lab = Lab::with(&format!("provider = \"claude\"\n{config}\n{}", Program::Claude.table(flags)));
    Program::Claude.set_up(&mut lab, model);
    lab
}

fn lab(model: &Model) -> Lab {
    lab_with(model, "", "")
}

fn finish(id: &str) -> Step {
    bash(format!(
        "echo done >{id}.txt && git add -A && git commit -qm {id} && nightcrew report done --summary 'wrote {id}'"
    ))
}

/// A Team whose Orchestrator has had its first turn.
fn idle_orchestrator(lab: &Lab) {
    lab.ok(&["run", "Say hello", "--detach"]);
    lab.await_event("turn_ended", 1);
}

fn whole_run(asked: &Asked) -> Vec<Step> {
    let prompt = &asked.prompt;
    let lane = || prompt.split_once("Your lane is ").unwrap().1.split_once(", on branch").unwrap().0;
    if prompt.contains("goal from owner") {
        let import = format!("nightcrew plan import - <<'END'\n{}END", plan(&["greeting"]));
        vec![bash(import), bash("nightcrew plan approve"), bash("nightcrew task dispatch greeting")]
    } else if prompt.contains("brief from host") {
        vec![
            Step::Tool("Write", json!({"file_path": format!("{}/../outside.txt", lane()), "content": "stray\n"})),
            Step::Tool("Write", json!({"file_path": format!("{}/greeting.txt", lane()), "content": "helo\n"})),
            bash("git add -A && git commit -qm Greet && nightcrew report done --summary 'first try'"),
        ]
    } else if prompt.contains("bounce from orchestrator") {
        vec![bash("echo hello >greeting.txt && git commit -qam Spell && nightcrew report done --summary 'second try'")]
    } else if prompt.contains("first try") {
        vec![
            bash("nightcrew task diff greeting"),
            bash("nightcrew task bounce greeting --reason misspelt --evidence '+helo'"),
        ]
    } else if prompt.contains("second try") {
        vec![bash("nightcrew task accept greeting"), bash("nightcrew task land")]
    } else {
        Vec::new()
    }
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn takes_a_goal_through_plan_dispatch_report_bounce_accept_and_land() {
    let model = Model::start(whole_run);
    let lab = lab(&model);
    let ending = lab.ok(&["run", "Greet the world", "--model", "sonnet"]);

    assert_eq!(lab.git(&["show", "main:greeting.txt"]), "hello");
    assert_eq!(lab.git(&["log", "-1", "--format=%p"]).split(' ').count(), 2);
    assert_eq!(lab.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(ending["plan"]["tasks"][0]["attempts"], 1);
    assert_eq!(lab.events("tab_launched").len(), 2);
    let [bounce] = &model.turns_with("bounce from orchestrator")[..] else { panic!("not one bounce") };
    has(&bounce.conversation, &["brief from host", "first try"]);
    has(&bounce.system, &["You are worker-1, a Worker"]);
    has(&model.turns_with("goal from owner")[0].system, &["You are the Orchestrator"]);
    assert!(
        model.asked().iter().any(|asked| asked.results.iter().any(|result| result.contains("+helo"))),
        "it read the diff"
    );
    assert!(!lab.home.join("teams").join(text(&ending["id"])).join("lanes/outside.txt").exists());
    lab.await_rest("orchestrator");
    assert_eq!(model.turns_with("").len(), 5, "no turn but the goal, the brief, the bounce and two reports");
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn fifty_messages_arrive_once_whole_in_order_and_as_text() {
    let model = Model::start(|_| Vec::new());
    let lab = lab(&model);
    idle_orchestrator(&lab);
    let bodies: Vec<String> = (0..50)
        .map(|number| match number {
            7 => "a long\tline, 世界\n".repeat(3200),
            8 => "x".repeat(250_000),
            11 => "/clear".into(),
            12 => "!touch ran-as-shell".into(),
            13 => "@README \x1b[201~\r\x03".into(),
            _ => "line\n".repeat(number % 7),
        })
        .enumerate()
        .map(|(number, body)| format!("{body} <end {number}>"))
        .collect();
    bodies.iter().for_each(|body| assert_eq!(lab.ask(None, &["send", "orchestrator", "-"], body).0, 0));
    lab.await_rest("orchestrator");

    let seen: String = model.turns_with("").iter().map(|asked| asked.prompt.as_str()).collect();
    let places: Vec<usize> =
        bodies.iter().map(|body| seen.find(body.as_str()).unwrap_or_else(|| panic!("lost: {body:.40}"))).collect();
    assert!(places.is_sorted());
    assert_eq!(seen.matches(" <end ").count(), 50);
    assert!(!lab.repo.join("ran-as-shell").exists() && lab.events("session_changed").is_empty());
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_half_typed_line_survives_the_messages_that_arrive_meanwhile() {
    let model = Model::start(|_| Vec::new());
    let lab = lab(&model);
    idle_orchestrator(&lab);
    let mut terminal = Terminal::attach(&lab, "orchestrator");
    terminal.press("half a sent");
    terminal.await_text("half a sent");
    ["first news", "second news"].iter().for_each(|news| drop(lab.ok(&["send", "orchestrator", news])));
    lab.await_rest("orchestrator");
    terminal.press("ence");
    terminal.await_text("half a sentence");
    terminal.press("\r");

    assert_eq!(until("the owner's turn", || model.turns_with("half a").pop()).prompt, "half a sentence");
    assert_eq!((model.turns_with("first news").len(), model.turns_with("second news").len()), (1, 1));
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_permission_dialog_is_never_answered_and_the_message_follows_the_owners_answer() {
    let model = Model::start(|asked| {
        if asked.prompt.contains("brief from") { vec![bash("touch \"$LAB/marks/approved\"")] } else { Vec::new() }
    });
    let lab = lab_with(&model, "", ASKS_PERMISSION);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_event("task_acknowledged", 1);
    lab.await_tab("worker-1", "waiting");
    ["nudge one", "nudge two"].iter().for_each(|nudge| drop(lab.ok(&["send", "worker-1", nudge])));

    let mut terminal = Terminal::attach(&lab, "worker-1");
    terminal.await_text("Do you want to proceed?");
    assert_eq!((&lab.tab("worker-1")["queued"], lab.events("notice_raised").len()), (&json!(2), 1));
    assert!(!lab.root.join("marks/approved").exists());
    until("the owner's yes", || {
        // The dialog ignores keys for a moment after it opens.
        terminal.text().contains("Do you want to proceed?").then(|| terminal.press("\r"));
        lab.root.join("marks/approved").exists().then_some(())
    });
    has(until("the nudges", || model.turns_with("nudge one").pop()).prompt, &["nudge two"]);
    assert!(lab.notices().iter().all(|notice| !text(&notice["text"]).contains("dialog")));
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_turn_is_not_over_while_its_background_job_runs() {
    let job = json!({"command": "until [ -e \"$LAB/marks/go\" ]; do sleep 0.1; done", "run_in_background": true});
    let model = Model::start(move |asked| match &asked.prompt {
        prompt if prompt.contains("brief from") => vec![Step::Tool("Bash", job.clone())],
        prompt if prompt.contains("<task-notification>") => vec![finish("a")],
        _ => Vec::new(),
    });
    let lab = lab_with(&model, "[timeouts]\nbackground = \"5s\"", "");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(lab.await_inbox("stalled"), &["worker-1 has waited 5s for a background job"]);
    assert_eq!(lab.tab("worker-1")["state"], "working");
    lab.ok(&["send", "worker-1", "still there?"]);
    lab.await_event("turn_waiting", 2);

    lab.mark("go");
    lab.await_status("a", "in_review");
    assert_eq!((lab.events("task_corrected").len(), lab.events("turn_ended").len()), (0, 1));
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn an_untrusted_repository_gets_one_notice_and_the_brief_follows_the_answer() {
    let model = Model::start(|_| vec![finish("a")]);
    let lab = lab(&model);
    lab.write("owner/.claude.json", json!({"hasCompletedOnboarding": true}).to_string());
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    has(text(&lab.await_notice()["text"]), &["trust this repository", "nightcrew tab attach worker-1"]);
    assert!(model.asked().is_empty());

    let mut terminal = Terminal::attach(&lab, "worker-1");
    until("yes is chosen", || {
        let screen = terminal.text();
        screen.contains("❯ No, exit").then(|| terminal.press("2\x1b[B"));
        screen.contains("❯ Yes").then_some(())
    });
    terminal.press("\r");
    lab.await_status("a", "in_review");
    assert_eq!(
        (model.turns_with("brief from").len(), lab.events("notice_raised").len(), lab.notices().len()),
        (1, 1, 0)
    );
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn an_interruption_fires_no_hook_and_is_seen_all_the_same() {
    let model =
        Model::start(|asked| if asked.prompt.contains("brief from") { vec![Step::Hang] } else { vec![finish("a")] });
    let lab = lab(&model);
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_event("task_acknowledged", 1);
    let mut terminal = Terminal::attach(&lab, "worker-1");
    until("the model is asked", || model.asked().pop());
    terminal.press("\x1b");

    has(text(&lab.await_notice()["text"]), &["was interrupted"]);
    assert_eq!(lab.ok(&["tab", "turns", "worker-1"])[0]["end"], "interrupted");
    lab.ok(&["send", "worker-1", "go on"]);
    lab.await_status("a", "in_review");
    assert!(lab.events("task_corrected").is_empty() && lab.notices().is_empty());
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_failed_turn_is_corrected_and_a_limited_one_waits() {
    let model = Model::start(|asked| match &asked.prompt {
        prompt if prompt.contains("# Task a") => vec![Step::Fail(400)],
        prompt if prompt.contains("# Task b") => vec![Step::Fail(429)],
        _ => vec![finish("a"), Step::Say("All done.".into())],
    });
    let lab = lab(&model);
    lab.lead(&["a", "b"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_status("a", "in_review");
    lab.ok(&["task", "dispatch", "b"]);
    lab.await_tab("worker-2", "limited");

    let turns = lab.ok(&["tab", "turns", "worker-1"]);
    assert_eq!(list(&turns).iter().map(|turn| text(&turn["end"])).collect::<Vec<_>>(), ["failed", "completed"]);
    assert_eq!(turns[1]["reply"], "All done.");
    assert_eq!(lab.events("task_corrected").len(), 1);
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn after_compaction_or_clearing_the_orchestrator_is_told_where_things_stand() {
    let model = Model::start(|asked| match &asked.prompt {
        prompt if prompt.contains("draft plan waits") => {
            vec![bash("nightcrew plan approve && nightcrew task dispatch a")]
        }
        prompt if prompt.starts_with("again") => vec![bash("nightcrew task dispatch a")],
        _ => Vec::new(),
    });
    let lab = lab_with(&model, "worker_provider = \"script\"", "");
    lab.script("a", "await never");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_event("turn_ended", 1);
    let session = lab.tab("orchestrator")["session"].clone();
    let mut terminal = Terminal::attach(&lab, "orchestrator");
    let mut enter = |line: &str| {
        terminal.press(line);
        terminal.await_text(&format!("❯\u{a0}{line}"));
        terminal.press("\r");
    };

    enter("/compact");
    until("it is compacted", || lab.screen("orchestrator").contains("Compacted").then_some(()));
    enter("again, please");
    let refused = until("the second dispatch", || {
        model.asked().into_iter().find(|asked| asked.prompt.starts_with("again") && !asked.results.is_empty())
    });
    has(&refused.conversation, &["the orchestrator of nightcrew Team", "a: in_progress, with worker-1"]);
    has(&refused.results[0], &["held by worker-1"]);
    assert_eq!(lab.task("a")["attempts"], 1);

    lab.await_rest("orchestrator");
    enter("/clear");
    lab.await_event("session_changed", 1);
    assert_ne!(lab.tab("orchestrator")["session"], session);
    lab.ok(&["send", "orchestrator", "after clearing"]);
    let told = until("the next turn", || model.turns_with("after clearing").pop());
    has(&told.prompt, &["a: in_progress, with worker-1"]);
    has(&told.system, &["You are the Orchestrator"]);
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_reassigned_worker_keeps_its_conversation_and_edits_in_the_new_lane() {
    let model = Model::start(|asked| {
        let (id, lane) =
            (&asked.prompt.split_once("# Task ").unwrap().1[..1], asked.prompt.split_once("Your lane is ").unwrap().1);
        let path = format!("{}/{id}.txt", lane.split_once(", on branch").unwrap().0);
        let write = Step::Tool("Write", json!({"file_path": path, "content": "done\n"}));
        vec![write, bash("git add -A && git commit -qm Work && nightcrew report done --summary done")]
    });
    let lab = lab(&model);
    lab.lead(&["a", "b"]);
    lab.work_and_accept(&["a"]);
    lab.ok(&["task", "reassign", "b", "worker-1"]);
    assert_eq!(lab.await_status("b", "in_review")["detail"], "checks are green");
    has(&model.turns_with("# Task b")[0].conversation, &["# Task a"]);
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn keeps_its_process_through_a_daemon_kill_and_its_conversation_through_a_reboot() {
    let model = Model::start(|asked| match &asked.prompt {
        prompt if prompt.contains("brief from") => vec![bash("touch \"$LAB/marks/working\"; sleep 4011")],
        _ => vec![finish("a")],
    });
    let lab = lab_with(&model, "model = \"haiku\"", "");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    lab.await_mark("working");
    lab.await_event("task_acknowledged", 1);
    let (before, daemon) = (lab.tab("worker-1"), lab.daemon());
    signal(&daemon, Signal::SIGKILL);
    until("a holder starts the daemon", || Some(lab.daemon()).filter(|pid| pid.is_u64() && *pid != daemon));
    assert!(lab.tab("worker-1") == before && is_running(&before["pid"]));

    lab.reboot();
    assert_eq!(lab.await_status("a", "in_review")["detail"], "checks are green");
    let [resumed] = &model.turns_with("cut short")[..] else { panic!("not one resumed turn") };
    assert_eq!((resumed.conversation.matches("brief from host").count(), model.turns_with("brief from").len()), (1, 1));
    assert_eq!((&lab.tab("worker-1")["session"], lab.notices().len()), (&before["session"], 0));
    has(&resumed.system, &["You are worker-1"]);
    assert!(model.asked().iter().all(|asked| asked.model.contains("haiku")));
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_command_that_hangs_is_a_stall_although_the_screen_keeps_moving() {
    let model = Model::start(|asked| {
        if asked.prompt.contains("brief from") { vec![bash("tail -f /dev/null")] } else { vec![finish("a")] }
    });
    let lab = lab_with(&model, "[timeouts]\nstall = \"4s\"", "");
    lab.lead(&["a"]);
    lab.ok(&["task", "dispatch", "a"]);
    let hangs = || lab.processes().iter().any(|(_, command)| command.starts_with("tail -f"));
    until("the command hangs", || hangs().then_some(()));
    has(lab.await_inbox("stalled"), &["no sign of life"]);
    lab.ok(&["task", "respawn", "a"]);
    lab.await_status("a", "in_review");
    assert!(!hangs());
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_session_without_a_turn_or_without_its_transcript_is_started_again_and_only_the_loss_is_a_warning() {
    let model = Model::start(|_| Vec::new());
    let lab = lab(&model);
    lab.ok(&["run", "Say hello", "--planner", "--detach"]);
    lab.await_event("turn_ended", 1);
    lab.await_rest("orchestrator");
    lab.ok(&["daemon", "stop", "--all"]);
    fs::remove_dir_all(lab.root.join("owner/.claude/projects")).unwrap();

    lab.await_event("tab_ready", 4);
    let [warning] = &lab.notices()[..] else { panic!("not one notice") };
    has(text(&warning["text"]), &["of planner could not be restored"]);
    lab.ok(&["send", "planner", "still there?"]);
    has(until("its next turn", || model.turns_with("still there?").pop()).prompt, &["Goal: Say hello"]);
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn the_curator_has_the_orchestrators_model_also_after_a_change_and_can_only_be_watched() {
    let judge = "until rm \"$LAB/marks/judge\"; do sleep 0.1; done 2>&-; nightcrew curator verdict ok --next 1h";
    let model = Model::start(move |asked| match &asked.prompt {
        prompt if prompt.contains("draft plan waits") => {
            vec![bash("nightcrew plan approve && nightcrew task dispatch a")]
        }
        prompt if prompt.contains("digest from host") => vec![bash(judge), Step::Say("All is well.".into())],
        _ => Vec::new(),
    });
    let lab = lab_with(&model, "worker_provider = \"script\"\nmodel = \"haiku\"", "");
    lab.script("a", "await never");
    lab.ok(&["run", "--detach", "--plan", &lab.plan_file(&["a"])]);
    lab.await_event("turn_ended", 1);

    lab.ok(&["curator", "run"]);
    let first = until("the first round", || model.turns_with("digest from host").pop());
    Terminal::run(&lab, "exec \"$NIGHTCREW\" tab watch curator").await_text("curator verdict ok");
    crate::curator::every_route_is_refused(&lab);
    let inbox = format!("{}.sock", lab.tab("curator")["pid"]);
    let inbox =
        String::from_utf8(lab.command("find", &[lab.root.to_str().unwrap(), "-name", &inbox]).output().unwrap().stdout)
            .unwrap();
    let line = json!({"type": "user", "message": {"role": "user", "content": "from the owner"}});
    std::io::Write::write_all(
        &mut nightcrew_workers::socket::connect(inbox.trim().as_ref()).unwrap(),
        format!("{line}\n").as_bytes(),
    )
    .unwrap();
    lab.mark("judge");
    lab.await_event("round_ended", 1);

    let mut terminal = Terminal::attach(&lab, "orchestrator");
    terminal.press("/model sonnet");
    terminal.await_text("❯\u{a0}/model sonnet");
    until("the model has changed", || {
        // The second Enter agrees to read the conversation again.
        terminal.press("\r");
        lab.events("model_changed").pop()
    });
    lab.mark("judge");
    lab.ok(&["curator", "run"]);
    lab.await_event("round_ended", 2);
    let second = model.turns_with("digest from host").pop().unwrap();
    assert!(first.model.contains("haiku") && second.model.contains("sonnet"), "{}, {}", first.model, second.model);
    has(&second.system, &["You are the Curator"]);
    assert!(model.asked().iter().all(|asked| !asked.conversation.contains("from the owner")));
    assert_eq!(lab.ok(&["curator", "rounds"])[1]["output"], "All is well.\n");
}

#[test]
#[ignore = "needs Claude Code and a network namespace"]
fn a_restored_orchestrator_has_its_earlier_conversation() {
    let model = Model::start(|_| vec![Step::Say("The word is heron.".into())]);
    let lab = lab(&model);
    idle_orchestrator(&lab);
    let before = lab.tab("orchestrator");
    lab.ok(&["team", "close", "--yes"]);
    assert!(!is_running(&before["pid"]));
    assert_eq!(lab.ok(&["undo"])["warnings"], json!([]));
    lab.ok(&["send", "orchestrator", "what was the word?"]);
    has(until("its next turn", || model.turns_with("what was the word?").pop()).conversation, &["Say hello", "heron"]);
    assert_eq!((&lab.tab("orchestrator")["session"], model.turns_with("").len()), (&before["session"], 2));
}
